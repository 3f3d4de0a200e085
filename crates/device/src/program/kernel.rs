//! Programs and kernels, which keep the pipelines that have been made of them.

use std::{collections::HashMap, sync::Arc};

use bevy_opencl_compiler::{self as compiler, Specialization};
use parking_lot::Mutex;

use super::{
    argument::{Arg, Arguments},
    launch::Launch,
    pipeline::{Pipeline, storage_buffers},
    work_size::WorkSize,
};
use crate::{
    error::{Error, Result},
    gpu::Gpu,
};

/// A program that the compiler has checked.
#[derive(Clone, Debug)]
pub struct Program {
    kernels: Vec<Kernel>,
}

impl Program {
    pub(crate) fn new(gpu: &Arc<Gpu>, program: compiler::Program) -> Self {
        let program = Arc::new(program);
        let kernels = program.kernels().iter().map(|signature| Kernel {
            gpu: gpu.clone(),
            program: program.clone(),
            signature: Arc::new(signature.clone()),
            pipelines: Arc::default(),
        });
        Self { kernels: kernels.collect() }
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.kernels.iter().find(|kernel| kernel.signature.name == name).cloned().ok_or_else(|| {
            let names = Vec::from_iter(self.kernels.iter().map(|kernel| &kernel.signature.name));
            Error::Invalid(format!("there is no kernel `{name}`; the program has {names:?}"))
        })
    }
}

/// A kernel of a program. Clones share their pipelines.
#[derive(Clone, Debug)]
pub struct Kernel {
    gpu: Arc<Gpu>,
    program: Arc<compiler::Program>,
    signature: Arc<compiler::Kernel>,
    pipelines: Arc<Mutex<HashMap<Specialization, Arc<Pipeline>>>>,
}

impl Kernel {
    /// Its name and its parameters.
    pub fn signature(&self) -> &compiler::Kernel {
        &self.signature
    }

    /// Checks that an argument suits the parameter at this index.
    pub fn check_arg(&self, index: usize, arg: Arg) -> Result<()> {
        arg.check(&self.signature, index)
    }

    /// Makes a launch, on any thread.
    ///
    /// This takes milliseconds if it needs a new pipeline, and microseconds otherwise. A pipeline fixes the size of a
    /// group, the sizes of `local` arguments, the formats of images, and which buffers are null or share memory.
    pub fn prepare(&self, args: &[Arg], size: WorkSize) -> Result<Launch> {
        let arguments = Arguments::new(&self.gpu, &self.signature, args)?;
        let groups = size.groups(&self.signature, &self.gpu.info)?;
        let specialization = Specialization {
            group_size: groups.size,
            partial_groups: groups.are_partial,
            arguments: arguments.specialization(self.program.options().checks),
        };
        let pipeline = self.pipeline(specialization)?;
        let bind_group = pipeline.bind(&self.gpu, &arguments)?;
        let (gpu, signature) = (self.gpu.clone(), self.signature.clone());
        Ok(Launch { gpu, signature, pipeline, bind_group, arguments, size, groups, tag: 0 })
    }

    /// The lock is not held while compiling, so that a slow build holds up no other thread.
    fn pipeline(&self, specialization: Specialization) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = self.pipelines.lock().get(&specialization) {
            return Ok(pipeline.clone());
        }
        let name = &self.signature.name;
        let mut shader = self.program.lower(name, &specialization)?;
        let lacks_checks = self.program.options().checks
            && storage_buffers(&shader) > self.gpu.info.limits.max_storage_buffers_per_shader_stage;
        if lacks_checks {
            shader = self.program.lower_unchecked(name, &specialization)?;
        }
        let pipeline = Arc::new(Pipeline::new(&self.gpu, name, shader, lacks_checks)?);
        Ok(self.pipelines.lock().entry(specialization).or_insert(pipeline).clone())
    }
}
