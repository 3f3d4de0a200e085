//! Fast Fourier transforms.

mod complex;
mod transform;

use bevy::prelude::*;
use bevy_opencl::{
    ClField, ClKernelState,
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};

pub(super) use self::transform::Fft;
use super::{
    error::Result,
    pass::{Operands, PassState},
};

/// A pass that takes the Fourier transform of arrays of one to three dimensions, and of any size.
///
/// A complex number is a `Vec2` or a `DVec2`, with its real part in `x`. The forward transform has
/// `exp(-2πi jk/n)` and no scale, and the inverse divides by the size, so a round trip gives the input.
/// Sides with no prime factor above 13 are the fastest, and each new side builds a program.
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClFft {
    is_inverse: bool,
    #[entities]
    spectrum: ClField,
    #[entities]
    samples: Option<ClField>,
    shape: Option<UVec3>,
}

impl ClFft {
    /// Transforms complex numbers in place.
    pub fn forward(data: impl Into<ClField>) -> Self {
        Self { is_inverse: false, spectrum: data.into(), samples: None, shape: None }
    }

    /// Undoes [`forward`](Self::forward).
    pub fn inverse(data: impl Into<ClField>) -> Self {
        Self { is_inverse: true, ..Self::forward(data) }
    }

    /// Transforms `f32` or `f64` samples. Half of their spectrum mirrors the rest, so only the first
    /// `width / 2 + 1` complex numbers of each row are written: see [`spectrum_len`](Self::spectrum_len).
    pub fn forward_real(samples: impl Into<ClField>, spectrum: impl Into<ClField>) -> Self {
        Self { samples: Some(samples.into()), ..Self::forward(spectrum) }
    }

    /// Undoes [`forward_real`](Self::forward_real), and leaves `spectrum` as it is.
    pub fn inverse_real(spectrum: impl Into<ClField>, samples: impl Into<ClField>) -> Self {
        Self { is_inverse: true, ..Self::forward_real(samples, spectrum) }
    }

    /// Sets the size of one array, in which `x` runs fastest; for a real transform, that of the samples.
    /// A longer buffer is a batch of such arrays. With no shape, all of the buffer is one row.
    pub fn with_shape(self, shape: UVec3) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// How many complex numbers the spectrum of one real array of `shape` has.
    pub fn spectrum_len(shape: UVec3) -> usize {
        transform::spectrum_len(shape.to_array().map(|side| side as usize))
    }

    fn plan(&self, operands: &mut Operands) -> Result<Fft> {
        let (spectrum, samples) = match (self.samples, self.is_inverse) {
            (None, _) => (operands.output("data", self.spectrum)?, None),
            (Some(samples), false) => {
                (operands.output("spectrum", self.spectrum)?, Some(operands.input("samples", samples)?))
            }
            (Some(samples), true) => {
                (operands.input("spectrum", self.spectrum)?, Some(operands.output("samples", samples)?))
            }
        };
        Fft::new(self.is_inverse, spectrum, samples, self.shape)
    }
}

impl ClPass for ClFft {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        match (self.samples, self.is_inverse) {
            (None, _) => uses.write(self.spectrum),
            (Some(samples), false) => uses.read(samples).write(self.spectrum),
            (Some(samples), true) => uses.read(self.spectrum).write(samples),
        };
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("fft", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("fft", cx, |operands| self.plan(operands))
    }
}
