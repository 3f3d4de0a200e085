//! The depth sort of particles.

use super::{engine::Algorithm, operand::Operand, pass::Background, sort::Sort};
use crate::{
    compute::{ClContext, Stop},
    driver::{Buffer, Queue, Scalar},
};

/// Sorts `f32` keys with `u32` values, with programs that are built off the main thread.
#[derive(Default)]
pub(crate) struct Sorter(Background);

impl Sorter {
    /// Starts the builds, and says whether [`Self::sort`] can run on this context.
    pub fn ready(&mut self, context: &mut ClContext) -> Result<(), Stop> {
        self.0.load(context, Sort::variants_for(Scalar::F32, true))
    }

    /// Sorts both in place, by ascending key.
    pub fn sort(&mut self, queue: &Queue, keys: &Buffer<f32>, values: &Buffer<u32>) -> Result<(), Stop> {
        let sort = Sort::new(Operand::of("keys", keys), Some(Operand::of("values", values)))?;
        Ok(sort.enqueue(self.0.engine()?, queue)?)
    }
}
