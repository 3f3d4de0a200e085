//! The built-in kernels that read the game's buffers for the renderer.

use crate::{
    driver::{Arg, Device, Kernel, Program, Queue, Result, WorkSize, fail},
    pass::Readiness,
};

/// A `LazyLock` of the program in some files under `kernels`, after fields.cl.
macro_rules! embedded {
    ($file:literal $(, $more:literal)*) => {
        std::sync::LazyLock::new(|| {
            let source = concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/fields.cl")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $file)),
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $more))),*
            );
            $crate::program::ClProgram::from_source(concat!("bevy_opencl/", $file), source)
        })
    };
}
pub(crate) use embedded;

/// The kernels of one of the renderer's programs.
#[derive(Default)]
pub(crate) struct Kernels {
    kernels: Vec<Kernel>,
    /// The largest group, up to 256, that every one of them can have.
    pub group: usize,
}

impl Kernels {
    /// Makes them, unless it has them.
    pub fn load(&mut self, program: &Program, device: &Device) -> Result<()> {
        if self.kernels.is_empty() {
            let kernels = program.kernels()?;
            let mut limits = kernels.iter().map(|kernel| kernel.group_info(device).map(|info| info.max_size));
            self.group = limits.try_fold(256, |largest, limit| limit.map(|limit| limit.clamp(1, largest)))?;
            self.kernels = kernels;
        }
        Ok(())
    }

    /// At least `items` work-items. The group is the same for any count, so PoCL compiles only once.
    pub fn at_least(&self, items: usize) -> WorkSize {
        WorkSize::new(items.next_multiple_of(self.group)).with_group(self.group)
    }

    /// Whether the kernel `name` can be launched with no wait. `args` are its first arguments, and its other buffers
    /// lie apart. See [`Kernel::prepare`].
    pub fn prepare<'a>(&mut self, name: &str, args: impl IntoIterator<Item = Arg<'a>>) -> Result<Readiness> {
        let size = self.at_least(1);
        let kernel = self.find(name)?;
        let set = args.into_iter().enumerate().try_for_each(|(index, arg)| kernel.set_arg(index, arg));
        let is_ready = set.and_then(|()| kernel.prepare(size));
        kernel.clear_args();
        Ok(if is_ready? { Readiness::Ready } else { Readiness::Pending })
    }

    fn find(&mut self, name: &str) -> Result<&mut Kernel> {
        let kernel = self.kernels.iter_mut().find(|kernel| kernel.signature().name == name);
        kernel.ok_or_else(|| fail!(Driver, "the driver has left out the kernel `{name}`"))
    }

    /// # Safety
    /// `args` have to be the kernel's, in order, and its buffers large enough for them and `size`.
    pub unsafe fn launch<'a>(
        &mut self,
        queue: &Queue,
        name: &str,
        args: impl IntoIterator<Item = Arg<'a>>,
        size: WorkSize,
    ) -> Result<()> {
        let kernel = self.find(name)?;
        // SAFETY: the caller vouches for the arguments and the buffers.
        let launched = unsafe {
            let set = args.into_iter().enumerate().try_for_each(|(index, arg)| kernel.set_arg_unchecked(index, arg));
            set.and_then(|()| queue.launch(kernel, size).enqueue())
        };
        // The kernel would keep the game's buffers alive after they are despawned.
        kernel.clear_args();
        launched
    }
}
