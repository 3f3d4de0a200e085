//! Compaction: keeping the elements that are flagged.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Queue},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::{Result, fail},
    operand::{LiveCount, Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::Variant,
};

const WORD: usize = size_of::<u32>();

/// A pass that copies the elements whose flag is not zero to the front of another buffer, in order.
///
/// Their number stays on the device, where [`ClDispatch::with_count`](crate::ClDispatch::with_count) gives it to
/// later kernels.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClCompact {
    #[entities]
    flags: ClField,
    #[entities]
    count: ClField,
    #[entities]
    moves: Vec<[ClField; 2]>,
    #[entities]
    live: Option<ClField>,
}

impl ClCompact {
    /// Compacts by `flags`, and writes how many are set to the first element of `count`. Both hold
    /// `u32`. Name what to compact with [`with`](Self::with).
    pub fn new(flags: impl Into<ClField>, count: impl Into<ClField>) -> Self {
        Self { flags: flags.into(), count: count.into(), moves: Vec::new(), live: None }
    }

    /// Compacts `input`, which has an element for each flag, into `output`, which is another buffer
    /// of its type and at least its length. The rest of `output` stays as it was. Elements may be of
    /// any type whose size is a multiple of four bytes. Call it again for more buffers.
    pub fn with(mut self, input: impl Into<ClField>, output: impl Into<ClField>) -> Self {
        self.moves.push([input.into(), output.into()]);
        self
    }

    /// Looks at only as many flags as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device. It may be the `count` that this pass writes.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Compact> {
        let (flags, count) = (operands.input("flags", self.flags)?, operands.output("count", self.count)?);
        let moves =
            self.moves.iter().map(|&[from, to]| Ok([operands.input("input", from)?, operands.output("output", to)?]));
        let compact = Compact::new(flags, count, moves.collect::<Result<_>>()?)?;
        Ok(Compact { live: operands.live_count(self.live)?, ..compact })
    }
}

impl ClPass for ClCompact {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        if let Some(live) = self.live {
            uses.read(live);
        }
        uses.read(self.flags).write(self.count);
        for &[input, output] in &self.moves {
            uses.read(input).write(output);
        }
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("compact", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("compact", cx, |operands| self.plan(operands))
    }
}

pub(super) struct Compact {
    flags: Operand,
    count: Operand,
    moves: Vec<[Operand; 2]>,
    live: LiveCount,
}

impl Compact {
    pub fn new(flags: Operand, count: Operand, moves: Vec<[Operand; 2]>) -> Result<Self> {
        flags.check_is_u32()?;
        check_len(&flags)?;
        count.check_is_u32()?;
        count.check_holds(1)?;
        if moves.is_empty() {
            return Err(fail!(Invalid, "it has nothing to compact; add `.with(input, output)`"));
        }
        let (mut inputs, mut outputs) = (vec![&flags], vec![&count]);
        for [input, output] in &moves {
            let (element, size) = (input.element, input.element.size());
            if !size.is_multiple_of(WORD) {
                return Err(fail!(
                    Invalid,
                    "`input` holds `{element}`, of size {size}; pad it to a multiple of 4 bytes"
                ));
            }
            input.check_same_len(&flags)?;
            output.check_same_type(input)?;
            output.check_holds(input.len())?;
            inputs.push(input);
            outputs.push(output);
        }
        check_uses(&inputs, &outputs)?;
        Ok(Self { flags, count, moves, live: default() })
    }
}

fn variant_for(input: &Operand) -> Variant {
    Variant::Compact { words: input.element.size() / WORD }
}

impl Algorithm for Compact {
    fn variants(&self, _: &Tuning) -> Variants {
        self.moves.iter().map(|[input, _]| variant_for(input)).collect()
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        let tuning = engine.tuning;
        let groups = self.flags.len().div_ceil(tuning.compact_block).clamp(1, tuning.max_scan_groups);
        let counts = engine.scratch(Scratch::Partials, tuning.max_scan_groups * WORD)?;
        let (size, len) = (engine.groups(groups), self.flags.len() as u32);
        let [live, has_live] = self.live.args(&self.flags.bytes);
        for (index, [input, output]) in self.moves.iter().enumerate() {
            let args = [
                (&self.flags.bytes).into(),
                Arg::value(&len),
                live,
                has_live,
                (&counts).into(),
                (&input.bytes).into(),
                (&output.bytes).into(),
                (&self.count.bytes).into(),
            ];
            // SAFETY: flags, input and output have `len` elements, `counts` has one for each group, and
            // `count` has one.
            unsafe {
                if index == 0 && groups > 1 {
                    engine.launch(queue, (&variant_for(input), "count_kept"), size, &args[..5])?;
                }
                engine.launch(queue, (&variant_for(input), "move_kept"), size, &args)?;
            }
        }
        Ok(())
    }
}
