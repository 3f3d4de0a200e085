//! Reduction: the sum, product, minimum or maximum of a buffer.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Buffer, Queue},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::smallvec;

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::Result,
    operand::{LiveCount, Numeric, Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::{Operation, Variant, wrapping},
};

/// A pass that combines all elements of `input` into the first element of `result`.
///
/// Both hold one type: a 32-bit or 64-bit integer or float, or a vector of up to four, whose lanes
/// are combined separately. Integers wrap. Floats are combined in an order that is the same on every
/// run, but not on every device.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClReduce {
    operation: Operation,
    #[entities]
    input: ClField,
    #[entities]
    result: ClField,
    #[entities]
    live: Option<ClField>,
}

impl ClReduce {
    /// The sum, which for no elements is 0.
    pub fn sum(input: impl Into<ClField>, result: impl Into<ClField>) -> Self {
        Self { operation: Operation::Sum, input: input.into(), result: result.into(), live: None }
    }

    /// The product, which for no elements is 1.
    pub fn product(input: impl Into<ClField>, result: impl Into<ClField>) -> Self {
        Self { operation: Operation::Product, input: input.into(), result: result.into(), live: None }
    }

    /// The minimum, passing over NaN. For no elements it is the type's highest value, or infinity.
    pub fn min(input: impl Into<ClField>, result: impl Into<ClField>) -> Self {
        Self { operation: Operation::Min, input: input.into(), result: result.into(), live: None }
    }

    /// The maximum, passing over NaN. For no elements it is the type's lowest value, or minus infinity.
    pub fn max(input: impl Into<ClField>, result: impl Into<ClField>) -> Self {
        Self { operation: Operation::Max, input: input.into(), result: result.into(), live: None }
    }

    /// Takes only as many elements as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Reduce> {
        let (input, result) = (operands.input("input", self.input)?, operands.output("result", self.result)?);
        Ok(Reduce { live: operands.live_count(self.live)?, ..Reduce::new(self.operation, input, result)? })
    }
}

impl ClPass for ClReduce {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        if let Some(live) = self.live {
            uses.read(live);
        }
        uses.read(self.input).write(self.result);
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("reduce", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("reduce", cx, |operands| self.plan(operands))
    }
}

pub(super) struct Reduce {
    operation: Operation,
    numeric: Numeric,
    input: Operand,
    result: Operand,
    live: LiveCount,
}

impl Reduce {
    pub fn new(operation: Operation, input: Operand, result: Operand) -> Result<Self> {
        let wanted = "32-bit or 64-bit numbers, or vectors of up to four of them";
        let mut numeric = input.numeric(wanted, |numeric| numeric.scalar.size() >= 4 && numeric.lanes <= 4)?;
        if matches!(operation, Operation::Sum | Operation::Product) {
            numeric.scalar = wrapping(numeric.scalar);
        }
        check_len(&input)?;
        result.check_same_type(&input)?;
        result.check_holds(1)?;
        check_uses(&[&input], &[&result])?;
        Ok(Self { operation, numeric, input, result, live: default() })
    }

    fn variant(&self) -> Variant {
        Variant::Reduce(self.operation, self.numeric)
    }
}

impl Algorithm for Reduce {
    fn variants(&self, _: &Tuning) -> Variants {
        smallvec![self.variant()]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        let (len, tuning) = (self.input.len(), engine.tuning);
        let per_quad = 4 / self.numeric.lanes;
        let groups = len.div_ceil(per_quad * tuning.reduce_block).clamp(1, tuning.max_reduce_groups);
        let reduce =
            |engine: &mut Engine, input: &Buffer<u8>, len: usize, live: &LiveCount, results: &Buffer<u8>, groups| {
                let (len, [live, has_live]) = (len as u32, live.args(input));
                let args = [input.into(), Arg::value(&len), live, has_live, results.into()];
                // SAFETY: each call below has `len` elements in `input`, and room for `groups` in `results`.
                unsafe { engine.launch(queue, (&self.variant(), "reduce"), engine.groups(groups), &args) }
            };
        if groups == 1 {
            return reduce(engine, &self.input.bytes, len, &self.live, &self.result.bytes, 1);
        }
        let partials = engine.scratch(Scratch::Partials, tuning.max_reduce_groups * self.input.element.size())?;
        reduce(engine, &self.input.bytes, len, &self.live, &partials, groups)?;
        reduce(engine, &partials, groups, &LiveCount(None), &self.result.bytes, 1)
    }
}
