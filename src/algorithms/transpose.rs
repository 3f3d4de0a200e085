//! Transposing matrices.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Queue},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::smallvec;

use super::{
    engine::{Algorithm, Engine, Variants},
    error::{Result, fail},
    operand::{Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::{Variant, transpose_tile},
};

/// A tile of larger elements would not fit in local memory.
const MAX_ELEMENT_BYTES: usize = 64;

/// A pass that writes the transpose of a matrix to another buffer of the same type and length. An
/// element is any type of up to 64 bytes.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClTranspose {
    #[entities]
    input: ClField,
    #[entities]
    output: ClField,
    sizes: [usize; 2],
}

impl ClTranspose {
    /// `input` holds a matrix of `rows` by `columns`, by rows. A longer buffer is a batch of them.
    pub fn new(input: impl Into<ClField>, output: impl Into<ClField>, rows: usize, columns: usize) -> Self {
        Self { input: input.into(), output: output.into(), sizes: [rows, columns] }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Transpose> {
        Transpose::new(operands.input("input", self.input)?, operands.output("output", self.output)?, self.sizes)
    }
}

impl ClPass for ClTranspose {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        uses.read(self.input).write(self.output);
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("transpose", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("transpose", cx, |operands| self.plan(operands))
    }
}

pub(super) struct Transpose {
    input: Operand,
    output: Operand,
    sizes: [usize; 2],
    batch: usize,
}

impl Transpose {
    pub fn new(input: Operand, output: Operand, sizes: [usize; 2]) -> Result<Self> {
        let element = input.element;
        if element.size() > MAX_ELEMENT_BYTES {
            return Err(fail!(
                Invalid,
                "`input` holds `{element}`, of over {MAX_ELEMENT_BYTES} bytes; transpose indices"
            ));
        }
        check_len(&input)?;
        output.check_same_type(&input)?;
        output.check_same_len(&input)?;
        check_uses(&[&input], &[&output])?;
        Ok(Self { batch: input.count_matrices(sizes[0], sizes[1])?, input, output, sizes })
    }
}

impl Algorithm for Transpose {
    fn variants(&self, _: &Tuning) -> Variants {
        smallvec![Variant::Transpose(self.input.element.size())]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        if self.batch == 0 {
            return Ok(());
        }
        let bytes = self.input.element.size();
        let [down, across] = self.sizes.map(|size| size.div_ceil(transpose_tile(bytes, &engine.tuning)));
        let (size, [rows, columns]) = (engine.groups(self.batch * down * across), self.sizes.map(|size| size as u32));
        let args = [(&self.input.bytes).into(), (&self.output.bytes).into(), Arg::value(&rows), Arg::value(&columns)];
        // SAFETY: both buffers hold the batch, and the kernel stays within each matrix.
        unsafe { engine.launch(queue, (&Variant::Transpose(bytes), "transpose"), size, &args) }
    }
}
