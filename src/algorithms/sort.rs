//! Stable radix sort.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Buffer, Queue, Scalar},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::smallvec;

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::{Result, fail},
    operand::{LiveCount, Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::Variant,
};

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
const WORD: usize = size_of::<u32>();

/// A pass that sorts `u32`, `i32` or `f32` keys in place, lowest first. Equal keys keep their order,
/// and floats compare as in [`f32::total_cmp`].
///
/// It keeps scratch memory of about the size of what it sorts.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClSort {
    #[entities]
    keys: ClField,
    #[entities]
    values: Option<ClField>,
    #[entities]
    live: Option<ClField>,
}

impl ClSort {
    /// Sorts `keys`.
    pub fn new(keys: impl Into<ClField>) -> Self {
        Self { keys: keys.into(), values: None, live: None }
    }

    /// Moves a four-byte value, such as an index, with each key. There have to be as many of each.
    pub fn with_values(self, values: impl Into<ClField>) -> Self {
        Self { values: Some(values.into()), ..self }
    }

    /// Sorts only as many keys as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device. The rest stay as they were.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Sort> {
        let keys = operands.output("keys", self.keys)?;
        let values = self.values.map(|values| operands.output("values", values)).transpose()?;
        Ok(Sort::new(keys, values)?.with_count(operands.live_count(self.live)?))
    }
}

impl ClPass for ClSort {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        if let Some(live) = self.live {
            uses.read(live);
        }
        uses.write(self.keys);
        if let Some(values) = self.values {
            uses.write(values);
        }
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("sort", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("sort", cx, |operands| self.plan(operands))
    }
}

/// Keys, and their values if they have any.
#[derive(Clone)]
pub(super) struct Pairs {
    pub keys: Buffer<u8>,
    pub values: Option<Buffer<u8>>,
}

impl Pairs {
    /// For a kernel's parameter of values, which it leaves alone if there are none. clvk refuses a null buffer.
    pub fn values_or_keys(&self) -> &Buffer<u8> {
        self.values.as_ref().unwrap_or(&self.keys)
    }
}

pub(super) struct Sort {
    key: Scalar,
    len: usize,
    pairs: Pairs,
    live: LiveCount,
}

impl Sort {
    pub fn new(keys: Operand, values: Option<Operand>) -> Result<Self> {
        let key = keys.numeric("`u32`, `i32` or `f32`", |key| key.scalar.size() == WORD && key.lanes == 1)?.scalar;
        check_len(&keys)?;
        match &values {
            None => check_uses(&[], &[&keys])?,
            Some(values) if values.element.size() == WORD => {
                values.check_same_len(&keys)?;
                check_uses(&[], &[&keys, values])?;
            }
            Some(Operand { element, .. }) => {
                return Err(fail!(
                    Invalid,
                    "`values` holds `{element}`, but a value has four bytes; sort `u32` indices, and look each up"
                ));
            }
        }
        Ok(Self {
            key,
            len: keys.len(),
            pairs: Pairs { keys: keys.bytes, values: values.map(|values| values.bytes) },
            live: default(),
        })
    }

    pub fn with_count(self, live: LiveCount) -> Self {
        Self { live, ..self }
    }

    pub fn variants_for(key: Scalar, with_values: bool) -> Variants {
        smallvec![Variant::Sort { key, with_values }]
    }

    /// Sorts by the lowest `bits` of the keys. Each digit moves them to scratch memory or back, so
    /// it returns where they end up.
    pub fn enqueue_bits(&self, engine: &mut Engine, queue: &Queue, bits: u32) -> Result<Pairs> {
        let mut source = self.pairs.clone();
        if self.len < 2 {
            return Ok(source);
        }
        let with_values = source.values.is_some();
        let mut target = Pairs {
            keys: engine.scratch(Scratch::Spare, self.len * WORD)?,
            values: with_values.then(|| engine.scratch(Scratch::SpareValues, self.len * WORD)).transpose()?,
        };
        let blocks = self.len.div_ceil(engine.tuning.sort_block);
        let span_blocks = blocks.div_ceil(engine.tuning.max_sort_spans);
        let spans = blocks.div_ceil(span_blocks);
        let in_span = engine.scratch(Scratch::DigitCounts, blocks * DIGITS * WORD)?;
        let in_all = engine.scratch(Scratch::Partials, spans * DIGITS * WORD)?;
        let variant = &Variant::Sort { key: self.key, with_values };
        let [per_span, per_digit, per_block] = [spans, DIGITS, blocks].map(|count| engine.groups(count));
        let [len, span_blocks, spans] = [self.len, span_blocks, spans].map(|number| number as u32);

        for shift in (0..bits).step_by(DIGIT_BITS as usize) {
            let [live, has_live] = self.live.args(&source.keys);
            let args = [
                (&source.keys).into(),
                Arg::value(&len),
                live,
                has_live,
                Arg::value(&shift),
                Arg::value(&span_blocks),
                (&in_span).into(),
                (&in_all).into(),
                (&target.keys).into(),
                source.values_or_keys().into(),
                target.values_or_keys().into(),
            ];
            // SAFETY: there are `len` of all keys and values, and a count for each digit of each block and span.
            // `scatter` keeps to those even if another thread changes the keys after they are counted.
            unsafe {
                engine.launch(queue, (variant, "count_digits"), per_span, &args[..8])?;
                engine.launch(queue, (variant, "add_up_counts"), per_digit, &[(&in_all).into(), Arg::value(&spans)])?;
                engine.launch(queue, (variant, "scatter"), per_block, &args)?;
            }
            std::mem::swap(&mut source, &mut target);
        }
        Ok(source)
    }
}

impl Algorithm for Sort {
    fn variants(&self, _: &Tuning) -> Variants {
        Self::variants_for(self.key, self.pairs.values.is_some())
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        // An even number of digits ends in the caller's buffers.
        self.enqueue_bits(engine, queue, u32::BITS).map(drop)
    }
}
