//! Image filters.

mod launch;
mod settings;

use bevy::prelude::*;
use bevy_opencl::{
    ClKernelState,
    driver::Addressing,
    pass::{ClPass, History, Prepare, Readiness, Record, Uses, clone_with_references},
};

pub(super) use self::launch::Filter;
pub use self::settings::ImageFilter;
use super::{
    error::Result,
    pass::{Operands, PassState},
};

/// A pass that filters one [`ClImage`](crate::ClImage) into another of the same size. Both have two
/// dimensions, and each any normalised or float format.
///
/// Each new radius builds a program, and the pass is `Pending` meanwhile.
#[derive(Component, Clone, Debug)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClFilter {
    #[entities]
    input: Entity,
    #[entities]
    output: Entity,
    filter: ImageFilter,
    history: History<Self>,
}

impl ClFilter {
    /// Applies any filter.
    pub fn new(input: Entity, output: Entity, filter: ImageFilter) -> Self {
        Self { input, output, filter, history: default() }
    }

    /// Applies [`ImageFilter::gaussian`].
    pub fn gaussian(input: Entity, output: Entity, sigma: f32) -> Self {
        Self::new(input, output, ImageFilter::gaussian(sigma))
    }

    /// Applies [`ImageFilter::box_blur`].
    pub fn box_blur(input: Entity, output: Entity, radius: u32) -> Self {
        Self::new(input, output, ImageFilter::box_blur(radius))
    }

    /// Applies [`ImageFilter::erode`].
    pub fn erode(input: Entity, output: Entity, radius: u32) -> Self {
        Self::new(input, output, ImageFilter::erode(radius))
    }

    /// Applies [`ImageFilter::dilate`].
    pub fn dilate(input: Entity, output: Entity, radius: u32) -> Self {
        Self::new(input, output, ImageFilter::dilate(radius))
    }

    /// Applies [`ImageFilter::sobel`].
    pub fn sobel(input: Entity, output: Entity) -> Self {
        Self::new(input, output, ImageFilter::sobel())
    }

    /// Applies [`ImageFilter::convolve`].
    pub fn convolve(input: Entity, output: Entity, size: UVec2, weights: impl Into<Vec<f32>>) -> Self {
        Self::new(input, output, ImageFilter::convolve(size, weights))
    }

    /// As [`ImageFilter::with_edges`].
    pub fn with_edges(mut self, edges: Addressing) -> Self {
        self.filter = self.filter.clone().with_edges(edges);
        self
    }

    /// Replaces the filter, and with it the edges.
    pub fn set_filter(&mut self, filter: ImageFilter) {
        self.history.keep(self);
        self.filter = filter;
    }

    fn plan(&self, operands: &mut Operands) -> Result<Filter> {
        let image = |role, entity| operands.inputs.image(entity).map_err(|error| error.about(role));
        Filter::new(image("`input`", self.input)?, image("`output`", self.output)?, &self.filter)
    }
}

impl Drop for ClFilter {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

impl ClPass for ClFilter {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        uses.read(self.input).write(self.output);
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("filter", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("filter", cx, |operands| self.plan(operands))
    }
}
