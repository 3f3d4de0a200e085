//! Matrix products.

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    driver::{Arg, Buffer, Queue, Scalar},
    pass::{ClPass, History, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::smallvec;

use super::{
    engine::{Algorithm, Engine, Reals, Variants, groups_of},
    error::{Result, fail},
    forms::MatMulForm,
    operand::{Operand, check_len, check_uses},
    pass::{Operands, PassState},
    tuning::Tuning,
    variant::Variant,
};

/// The sizes and factors of [`Algorithms::mat_mul`](super::Algorithms::mat_mul). By default it multiplies
/// two square matrices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatMulOptions {
    rows: Option<usize>,
    columns: Option<usize>,
    transposed: [bool; 2],
    scale: f64,
    keep: f64,
}

impl Default for MatMulOptions {
    fn default() -> Self {
        Self { rows: None, columns: None, transposed: [false; 2], scale: 1.0, keep: 0.0 }
    }
}

/// A pass that writes `a` times `b` to `product`. All three hold `f32`, or all `f64`, by rows.
///
/// Give the product's rows, its columns, or both, and the other sizes follow from the lengths. With neither,
/// all are square. With both, longer buffers are a batch, in which each has the same number of matrices.
#[derive(Component, Clone, Debug)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClMatMul {
    #[entities]
    a: ClField,
    #[entities]
    b: ClField,
    #[entities]
    product: ClField,
    options: MatMulOptions,
    history: History<Self>,
}

/// Gives the pass and the options the same builders.
macro_rules! builders {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) { $field:ident $([$index:literal])? = $new:expr })*) => {
        impl MatMulOptions {$(
            $(#[$doc])*
            pub fn $name(mut self, $value: $type) -> Self {
                self.$field$([$index])? = $new;
                self
            }
        )*}

        impl ClMatMul {$(
            $(#[$doc])*
            pub fn $name(mut self, $value: $type) -> Self {
                self.options = self.options.$name($value);
                self
            }
        )*}
    };
}

builders! {
    /// Sets the rows of a product, which are those of `a`.
    with_rows(rows: usize) { rows = Some(rows) }
    /// Sets the columns of a product, which are those of `b`.
    with_columns(columns: usize) { columns = Some(columns) }
    /// Multiplies by the transpose of what `a` holds; that is, takes it to be stored by columns.
    with_transposed_a(is_transposed: bool) { transposed[0] = is_transposed }
    /// Multiplies by the transpose of what `b` holds.
    with_transposed_b(is_transposed: bool) { transposed[1] = is_transposed }
    /// Multiplies the result by `scale`.
    with_scale(scale: f64) { scale = scale }
    /// Adds `factor` times what `product` held. With the default of 0, that is not read.
    with_accumulation(factor: f64) { keep = factor }
}

impl ClMatMul {
    /// Multiplies two square matrices, unless it is given sizes.
    pub fn new(a: impl Into<ClField>, b: impl Into<ClField>, product: impl Into<ClField>) -> Self {
        Self { a: a.into(), b: b.into(), product: product.into(), options: default(), history: default() }
    }

    /// As [`with_scale`](Self::with_scale).
    pub fn set_scale(&mut self, scale: f64) {
        self.history.keep(self);
        self.options.scale = scale;
    }

    /// As [`with_accumulation`](Self::with_accumulation).
    pub fn set_accumulation(&mut self, factor: f64) {
        self.history.keep(self);
        self.options.keep = factor;
    }

    fn plan(&self, operands: &mut Operands) -> Result<MatMul> {
        let (a, b) = (operands.input("a", self.a)?, operands.input("b", self.b)?);
        MatMul::new(a, b, operands.output("product", self.product)?, self.options)
    }
}

impl Drop for ClMatMul {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

impl ClPass for ClMatMul {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        uses.read(self.a).read(self.b).write(self.product);
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("matmul", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("matmul", cx, |operands| self.plan(operands))
    }
}

pub(super) struct MatMul {
    scalar: Scalar,
    /// The rows and columns of a product, and the inner size.
    sizes: [usize; 3],
    batch: usize,
    options: MatMulOptions,
    buffers: [Buffer<u8>; 3],
}

impl MatMul {
    pub fn new(a: Operand, b: Operand, product: Operand, options: MatMulOptions) -> Result<Self> {
        let scalar = a.numeric("`f32` or `f64`", |numeric| numeric.is_float() && numeric.lanes == 1)?.scalar;
        b.check_same_type(&a)?;
        product.check_same_type(&a)?;
        [&a, &b, &product].into_iter().try_for_each(check_len)?;
        check_uses(&[&a, &b], &[&product])?;

        let other_side = |side: usize| product.len().checked_div(side).unwrap_or(0).max(1);
        let [rows, columns] = match (options.rows, options.columns) {
            (Some(rows), Some(columns)) => [rows, columns],
            (Some(rows), None) => [rows, other_side(rows)],
            (None, Some(columns)) => [other_side(columns), columns],
            (None, None) if product.len().isqrt().pow(2) == product.len() => [product.len().isqrt(); 2],
            (None, None) => {
                return Err(fail!(Invalid, "{}, which is no square; give its sizes with `with_rows`", product.has()));
            }
        };
        let batch = product.count_matrices(rows, columns)?;
        let inner = a.len().checked_div(batch * rows).unwrap_or(0);
        if batch > 0 && a.len() != batch * rows * inner {
            return Err(fail!(Invalid, "{}, which do not make {} equal rows; resize it", a.has(), batch * rows));
        }
        let needed = (batch * columns).saturating_mul(inner);
        if batch > 0 && b.len() != needed {
            let hint = format!("give it {needed}, for {batch} of {inner} by {columns}");
            return Err(fail!(Invalid, "{}, and the rows of `a` {inner}; {hint}", b.has()));
        }
        Ok(Self { scalar, sizes: [rows, columns, inner], batch, options, buffers: [a.bytes, b.bytes, product.bytes] })
    }

    fn form(&self, tuning: &Tuning) -> MatMulForm {
        MatMulForm::new(self.scalar, self.options.transposed, self.sizes, self.batch, tuning)
    }
}

impl Algorithm for MatMul {
    fn variants(&self, tuning: &Tuning) -> Variants {
        smallvec![Variant::MatMul(self.form(tuning))]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        if self.batch == 0 {
            return Ok(());
        }
        let (form, [rows, columns, _], [a, b, product]) = (self.form(&engine.tuning), self.sizes, &self.buffers);
        let size =
            groups_of(self.batch * rows.div_ceil(form.tile[0]) * columns.div_ceil(form.tile[1]), form.group_size);
        let sizes = self.sizes.map(|size| size as u32);
        let [scale, keep] = [self.options.scale, self.options.keep].map(|factor| Reals::new(self.scalar, [factor]));
        let args = [a.into(), b.into(), product.into(), Arg::value(&sizes), scale.arg(), keep.arg()];
        // SAFETY: `new` has checked that each buffer holds its matrices, and the kernel stays within them.
        unsafe { engine.launch(queue, (&Variant::MatMul(form), "multiply"), size, &args) }
    }
}
