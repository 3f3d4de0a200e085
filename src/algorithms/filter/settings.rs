//! What an image filter does, apart from its images.

use std::sync::Arc;

use bevy::math::UVec2;
use bevy_opencl::driver::Addressing;

use crate::algorithms::{
    error::{Result, fail},
    variant::Operation,
};

const MAX_RADIUS: usize = 1024;
const MAX_SIGMA: f32 = 300.0;
const MAX_WEIGHTS: usize = 128 * 128;

/// Each radius is a build, so a Gaussian's grows in steps of this.
const RADIUS_STEP: usize = 4;

#[derive(Clone, Debug, PartialEq)]
enum FilterKind {
    Gaussian(f32),
    Square(Operation, u32),
    Convolution(UVec2, Arc<[f32]>),
    Sobel,
}

/// The work of a [`ClFilter`](crate::ClFilter), or of [`Algorithms::filter`](crate::algorithms::Algorithms::filter).
///
/// It treats each channel alone, as it is stored. Sizes are in pixels, and a radius is at most 1,024.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageFilter {
    kind: FilterKind,
    pub(super) edges: Addressing,
}

/// A filter as the kernels see it.
pub(super) enum Window {
    /// The same along rows and then columns. The weights are by their distance from the middle.
    Separable(Operation, Vec<f32>),
    Weighted(UVec2, Arc<[f32]>),
    Sobel,
}

impl ImageFilter {
    fn new(kind: FilterKind) -> Self {
        Self { kind, edges: Addressing::ClampToEdge }
    }

    /// A Gaussian blur with a standard deviation of `sigma`, from 0 to 300. It reaches three times as
    /// far, rounded up to a multiple of four.
    pub fn gaussian(sigma: f32) -> Self {
        Self::new(FilterKind::Gaussian(sigma))
    }

    /// The mean of the square that reaches `radius` to each side.
    pub fn box_blur(radius: u32) -> Self {
        Self::new(FilterKind::Square(Operation::Sum, radius))
    }

    /// The lowest value in the square that reaches `radius` to each side, which shrinks what is bright.
    pub fn erode(radius: u32) -> Self {
        Self::new(FilterKind::Square(Operation::Min, radius))
    }

    /// The highest value in the square that reaches `radius` to each side, which grows what is bright.
    pub fn dilate(radius: u32) -> Self {
        Self::new(FilterKind::Square(Operation::Max, radius))
    }

    /// The length of each colour's gradient, in which a straight edge from 0 to 1 gives 4. Alpha is copied.
    pub fn sobel() -> Self {
        Self::new(FilterKind::Sobel)
    }

    /// A weighted sum of the window of `size` round each pixel, with up to 16,384 weights. They are by rows
    /// and are laid on the image as written, not flipped, with the one at `size / 2` on the pixel itself.
    pub fn convolve(size: UVec2, weights: impl Into<Vec<f32>>) -> Self {
        Self::new(FilterKind::Convolution(size, weights.into().into()))
    }

    /// Sets what lies beyond the image's edges; by default, the nearest pixel.
    pub fn with_edges(self, edges: Addressing) -> Self {
        Self { edges, ..self }
    }

    pub(super) fn window(&self) -> Result<Window> {
        if self.edges == Addressing::None {
            return Err(fail!(Invalid, "it reads beyond the edges; give it another `Addressing` than `None`"));
        }
        match self.kind {
            FilterKind::Gaussian(sigma @ 0.0..=MAX_SIGMA) => {
                let radius = ((3.0 * sigma).ceil() as usize).max(1).next_multiple_of(RADIUS_STEP);
                let bell = |distance| (-(distance as f64 / f64::from(sigma)).powi(2) / 2.0).exp();
                let total = 1.0 + 2.0 * (1..=radius).map(bell).sum::<f64>();
                let weights = std::iter::once(1.0).chain((1..=radius).map(bell)).map(|weight| (weight / total) as f32);
                // A weight of zero would turn an infinite pixel into NaN, and a GPU may take a tiny one for zero.
                Ok(Window::Separable(Operation::Sum, weights.take_while(|weight| weight.is_normal()).collect()))
            }
            FilterKind::Gaussian(sigma) => Err(fail!(Invalid, "`sigma` is {sigma}; give one from 0 to {MAX_SIGMA}")),
            FilterKind::Square(operation, radius) if radius as usize <= MAX_RADIUS => {
                Ok(Window::Separable(operation, vec![1.0 / (2 * radius + 1) as f32; radius as usize + 1]))
            }
            FilterKind::Square(_, radius) => Err(fail!(Invalid, "`radius` is {radius}; give at most {MAX_RADIUS}")),
            FilterKind::Convolution(size, ref weights) => match size.as_u64vec2().element_product() {
                needed if needed == 0 || needed > MAX_WEIGHTS as u64 => {
                    Err(fail!(Invalid, "`size` is {size}; give a window of 1 to {MAX_WEIGHTS} pixels"))
                }
                needed if needed != weights.len() as u64 => {
                    Err(fail!(Invalid, "a window of {size} has {} weights; give it {needed}", weights.len()))
                }
                _ => Ok(Window::Weighted(size, weights.clone())),
            },
            FilterKind::Sobel => Ok(Window::Sobel),
        }
    }
}
