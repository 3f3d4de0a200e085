//! Prefix sums.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Buffer, Queue, Scalar},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::smallvec;

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::Result,
    operand::{LiveCount, Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::{Variant, wrapping},
};

/// A pass that writes the running sums of `input` to `output`, which is the same buffer or another
/// that is at least as long.
///
/// Both hold one type: a 32-bit or 64-bit integer or float. Integers wrap.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClScan {
    inclusive: bool,
    #[entities]
    input: ClField,
    #[entities]
    output: ClField,
    #[entities]
    live: Option<ClField>,
}

impl ClScan {
    /// Each sum includes its own element: 3, 1, 2 gives 3, 4, 6.
    pub fn inclusive(input: impl Into<ClField>, output: impl Into<ClField>) -> Self {
        Self { inclusive: true, input: input.into(), output: output.into(), live: None }
    }

    /// Each sum stops before its own element: 3, 1, 2 gives 0, 3, 4.
    pub fn exclusive(input: impl Into<ClField>, output: impl Into<ClField>) -> Self {
        Self { inclusive: false, input: input.into(), output: output.into(), live: None }
    }

    /// Scans only as many elements as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device. The rest of `output` stays as it was.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Scan> {
        let (input, output) = (operands.input("input", self.input)?, operands.output("output", self.output)?);
        Ok(Scan { live: operands.live_count(self.live)?, ..Scan::new(self.inclusive, input, output)? })
    }
}

impl ClPass for ClScan {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        if let Some(live) = self.live {
            uses.read(live);
        }
        uses.read(self.input).write(self.output);
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("scan", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("scan", cx, |operands| self.plan(operands))
    }
}

pub(super) struct Scan {
    inclusive: bool,
    scalar: Scalar,
    len: usize,
    in_place: bool,
    input: Buffer<u8>,
    output: Buffer<u8>,
    live: LiveCount,
}

impl Scan {
    pub fn new(inclusive: bool, input: Operand, output: Operand) -> Result<Self> {
        let wanted = "`u32`, `i32`, `f32`, `u64`, `i64` or `f64`";
        let numeric = input.numeric(wanted, |numeric| numeric.scalar.size() >= 4 && numeric.lanes == 1)?;
        check_len(&input)?;
        output.check_same_type(&input)?;
        output.check_holds(input.len())?;
        let in_place = input.original.starts_with(&output.original);
        check_uses(&[&input][..usize::from(!in_place)], &[&output])?;
        let (scalar, len) = (wrapping(numeric.scalar), input.len());
        Ok(Self { inclusive, scalar, len, in_place, input: input.bytes, output: output.bytes, live: default() })
    }

    /// Whether it can read its input only once. `scan_once.cl` says why the others cannot.
    fn takes_one_pass(&self, tuning: &Tuning) -> bool {
        self.scalar == Scalar::U32 && !self.in_place && !tuning.is_serial()
    }

    /// Each launch has as many blocks as the scratch memory has room for the posts of.
    fn enqueue_one_pass(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        const POST_BYTES: usize = 2 * size_of::<u32>();
        let Tuning { scan_block, max_scan_groups, .. } = engine.tuning;
        let posts = engine.scratch(Scratch::Partials, max_scan_groups * POST_BYTES)?;
        let (len, inclusive) = (self.len as u32, u32::from(self.inclusive));
        let [live, has_live] = self.live.args(&self.input);
        for start in (0..len).step_by(max_scan_groups * scan_block) {
            let groups = ((len - start) as usize).div_ceil(scan_block).min(max_scan_groups);
            queue.fill(&posts.slice(..groups * POST_BYTES)?.cast()?, &[0u32]).enqueue()?;
            let args = [
                (&self.input).into(),
                Arg::value(&len),
                live,
                has_live,
                (&posts).into(),
                (&self.output).into(),
                Arg::value(&inclusive),
                Arg::value(&start),
            ];
            // SAFETY: the input and the output have `len` scalars, and `posts` has one for each group.
            unsafe { engine.launch(queue, (&Variant::ScanOnce, "scan_once"), engine.groups(groups), &args) }?;
        }
        Ok(())
    }
}

impl Algorithm for Scan {
    fn variants(&self, tuning: &Tuning) -> Variants {
        smallvec![if self.takes_one_pass(tuning) { Variant::ScanOnce } else { Variant::Scan(self.scalar) }]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        if self.takes_one_pass(&engine.tuning) {
            return self.enqueue_one_pass(engine, queue);
        }
        let (variant, tuning) = (Variant::Scan(self.scalar), engine.tuning);
        let groups = self.len.div_ceil(tuning.scan_block_for(self.scalar.size())).min(tuning.max_scan_groups);
        let sums = engine.scratch(Scratch::Partials, tuning.max_scan_groups * self.scalar.size())?;
        let (size, len, inclusive) = (engine.groups(groups), self.len as u32, u32::from(self.inclusive));
        let [live, has_live] = self.live.args(&self.input);
        let args = [
            (&self.input).into(),
            Arg::value(&len),
            live,
            has_live,
            (&sums).into(),
            (&self.output).into(),
            Arg::value(&inclusive),
        ];
        // SAFETY: the input and the output have `len` scalars, and `sums` has one for each group.
        unsafe {
            if groups > 1 {
                engine.launch(queue, (&variant, "sum_spans"), size, &args[..5])?;
            }
            engine.launch(queue, (&variant, "scan_spans"), size, &args)
        }
    }
}
