//! Programs and kernels, which keep the pipelines that have been made of them.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

use bevy_opencl_compiler::{self as compiler, Argument, Specialization};
use parking_lot::Mutex;

use super::{
    argument::{Arg, Arguments, expected_specialization},
    launch::Launch,
    pipeline::{Pipeline, storage_buffers},
    work_size::{Groups, WorkSize},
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
    pipelines: Arc<Mutex<HashMap<Specialization, PipelineCell>>>,
}

/// A pipeline or why there is none, once some thread has tried to make it.
type PipelineCell = Arc<OnceLock<Result<Arc<Pipeline>>>>;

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
        let pipeline = self.pipeline(&specialize(groups, arguments.specialization(self.program.options().checks)))?;
        let bind_group = pipeline.bind(&self.gpu, &arguments)?;
        let (gpu, signature) = (self.gpu.clone(), self.signature.clone());
        Ok(Launch { gpu, signature, pipeline, bind_group, arguments, size, groups, tag: 0 })
    }

    /// The slow part of [`Self::prepare`], to run on another thread. It is `None` once that has been done.
    ///
    /// An argument that is not known yet is taken to be a value, or a buffer that lies apart from the rest.
    pub fn missing_pipeline(
        &self,
        args: &[Option<Arg>],
        size: WorkSize,
    ) -> Result<Option<impl FnOnce() + Send + use<>>> {
        let arguments = expected_specialization(&self.gpu, &self.signature, args, self.program.options().checks)?;
        let specialization = specialize(size.groups(&self.signature, &self.gpu.info)?, arguments);
        if let Some(made) = self.cell(&specialization).get() {
            return made.clone().map(|_| None);
        }
        let kernel = self.clone();
        Ok(Some(move || _ = kernel.pipeline(&specialization)))
    }

    /// Makes the pipeline that a simple kernel nearly always needs: one dimension, and buffers that lie apart. It does
    /// nothing for a kernel with groups, local memory or images, and leaves any error to [`Self::prepare`].
    pub fn warm_up(&self) {
        let unknown = vec![None; self.signature.parameters.len()];
        if !self.signature.uses_groups
            && let Ok(Some(make)) = self.missing_pipeline(&unknown, WorkSize::new([1]))
        {
            make();
        }
    }

    /// The kernel's lock is not held while compiling, so a slow build holds up only the threads that need it.
    fn pipeline(&self, specialization: &Specialization) -> Result<Arc<Pipeline>> {
        let make = || {
            let name = &self.signature.name;
            let mut shader = self.program.lower(name, specialization)?;
            let lacks_checks = self.program.options().checks
                && storage_buffers(&shader) > self.gpu.info.limits.max_storage_buffers_per_shader_stage;
            if lacks_checks {
                shader = self.program.lower_unchecked(name, specialization)?;
            }
            Ok(Arc::new(Pipeline::new(&self.gpu, name, shader, lacks_checks)?))
        };
        // A panic would leave whoever waits for this pipeline waiting for ever.
        let failed =
            |_| Err(Error::Invalid(format!("the compiler failed on `{}`; please report it", self.signature.name)));
        self.cell(specialization).get_or_init(|| catch_unwind(AssertUnwindSafe(make)).unwrap_or_else(failed)).clone()
    }

    fn cell(&self, specialization: &Specialization) -> PipelineCell {
        self.pipelines.lock().entry(specialization.clone()).or_default().clone()
    }
}

fn specialize(groups: Groups, arguments: Vec<Argument>) -> Specialization {
    Specialization { group_size: groups.size, partial_groups: groups.are_partial, arguments }
}
