//! A launch that is ready to run.

use std::sync::Arc;

use bevy_opencl_compiler as compiler;

use super::{
    argument::{Arg, Arguments, Bound, refuse},
    pipeline::Pipeline,
    work_size::{Groups, WorkSize},
};
use crate::{
    error::{Error, Result},
    gpu::Gpu,
};

/// A kernel with its arguments, its pipeline and its bind group. Queueing one makes no object, so keep it for reuse.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) signature: Arc<compiler::Kernel>,
    pub(crate) pipeline: Arc<Pipeline>,
    pub(crate) bind_group: wgpu::BindGroup,
    pub(crate) arguments: Arguments,
    pub(crate) size: WorkSize,
    pub(crate) groups: Groups,
    pub(crate) tag: u64,
}

impl Launch {
    /// Changes an argument that is a value. What has been queued keeps the old one.
    pub fn set_value(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        Arg::Bytes(bytes).check(&self.signature, index)?;
        let Bound::Bytes(kept) = &mut self.arguments.bound[index] else {
            return Err(refuse(&self.signature, format!("argument {index} is not a value")));
        };
        kept.copy_from_slice(bytes);
        Ok(())
    }

    /// Changes the size. It fails if that takes other groups, and so another pipeline: then prepare a new launch.
    pub fn set_size(&mut self, size: WorkSize) -> Result<()> {
        if size != self.size && size.groups(&self.signature, &self.gpu.info)? != self.groups {
            let (name, group) = (&self.signature.name, self.groups.size);
            return Err(Error::WorkSize(format!("kernel `{name}` was prepared for groups of {group:?}, not {size:?}")));
        }
        self.size = size;
        Ok(())
    }

    /// Sets the number that its [`Fault`](crate::Fault) carries, which starts as zero. What is queued keeps the old one.
    pub fn set_tag(&mut self, tag: u64) {
        self.tag = tag;
    }

    /// Whether it runs without the checks that its program was built with, because its buffers take every binding.
    pub fn lacks_checks(&self) -> bool {
        self.pipeline.lacks_checks
    }

    /// The shader that it runs.
    pub fn wgsl(&self) -> &str {
        &self.pipeline.shader.wgsl
    }

    /// Calls `dispatch` with the groups and the parameters of each dispatch. wgpu limits the groups of one.
    pub(crate) fn split(&self, mut dispatch: impl FnMut([u32; 3], &mut [u8]) -> Result<()>) -> Result<()> {
        let (shader, values) = (&self.pipeline.shader, self.arguments.values());
        let most = self.gpu.info.limits.max_compute_workgroups_per_dimension;
        let total = [0, 1, 2].map(|axis| self.size.global[axis].div_ceil(self.groups.size[axis]));
        let starts = |axis: usize| (0..total[axis]).step_by(most as usize);
        for z in starts(2) {
            for y in starts(1) {
                for x in starts(0) {
                    let launch = compiler::Launch {
                        dimensions: self.size.dimensions,
                        global_size: self.size.global,
                        global_offset: self.size.offset,
                        first_group: [x, y, z],
                    };
                    let groups = [0, 1, 2].map(|axis| most.min(total[axis] - launch.first_group[axis]));
                    dispatch(groups, &mut shader.parameters(&launch, &values)?)?;
                }
            }
        }
        Ok(())
    }
}
