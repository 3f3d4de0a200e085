//! The depth sort of particles.

use bevy_opencl::{
    driver::{Buffer, Context, Queue, Scalar},
    pass::{Prepare, Readiness},
};

use super::{
    engine::{Algorithm, Engine},
    error::Result,
    operand::Operand,
    sort::Sort,
};

/// Sorts `f32` keys with `u32` values, as a part of another pass.
pub(crate) struct Sorter(Engine);

impl Sorter {
    pub fn new(context: &Context) -> Self {
        Self(Engine::new(context))
    }

    /// Starts the builds, and says whether [`Self::sort`] can run.
    pub fn prepare(&mut self, cx: &mut Prepare) -> Result<Readiness> {
        let variants = |_: &_| Sort::variants_for(Scalar::F32, true);
        let loaded = self.0.load(variants, |program, options| cx.build(program, options))?;
        if loaded == Readiness::Pending || !cx.context().device().is_builtin() {
            return Ok(loaded);
        }
        // Any length needs the same pipelines.
        let keys = Buffer::<f32>::uninitialised(cx.context(), 2)?;
        let values = Buffer::<u32>::uninitialised(cx.context(), 2)?;
        let sort = Sort::new(Operand::of("keys", &keys), Some(Operand::of("values", &values)))?;
        self.0.prepare(&sort, &cx.context().queue())
    }

    /// Sorts both in place, by ascending key.
    pub fn sort(&mut self, queue: &Queue, keys: &Buffer<f32>, values: &Buffer<u32>) -> Result<()> {
        Sort::new(Operand::of("keys", keys), Some(Operand::of("values", values)))?.enqueue(&mut self.0, queue)
    }
}
