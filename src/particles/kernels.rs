//! The programs that prepare particles.

use std::sync::Arc;

use crate::{
    compute::{ClContext, Stop},
    driver::{Arg, Kernel, Queue, Result, WorkSize, fail},
    program::{Build, ClBuildOptions, ClProgram},
};

/// The kernels of one program, which is built off the main thread when first needed.
#[derive(Default)]
pub(super) struct Kernels {
    program: Option<ClProgram>,
    build: Option<Arc<Build>>,
    kernels: Vec<Kernel>,
}

impl Kernels {
    /// Starts the build, and says whether it is done.
    pub fn ready(
        &mut self,
        context: &mut ClContext,
        (name, source): (&str, &str),
        options: impl FnOnce(&ClContext) -> ClBuildOptions,
    ) -> Result<(), Stop> {
        if !self.kernels.is_empty() {
            return Ok(());
        }
        let fields = include_str!("../../kernels/particles/fields.cl");
        let program = self.program.get_or_insert_with(|| ClProgram::from_source(name, [fields, source].concat()));
        let build = self.build.take().unwrap_or_else(|| {
            let options = options(context);
            context.builder.request(program, &options)
        });
        match build.get() {
            Some(built) => self.kernels = built.as_ref().map_err(Clone::clone)?.program.kernels()?,
            None => self.build = Some(build),
        }
        if self.kernels.is_empty() { Err(Stop::Wait) } else { Ok(()) }
    }

    /// The largest group that every kernel can have.
    pub fn largest_group(&self, queue: &Queue) -> Result<usize> {
        let mut sizes = self.kernels.iter().map(|kernel| kernel.group_info(queue.device()));
        sizes.try_fold(usize::MAX, |largest, info| Ok(largest.min(info?.max_size)))
    }

    /// # Safety
    /// `args` have to be the kernel's, in order, and its buffers large enough for them and `size`.
    pub unsafe fn launch<'a>(
        &mut self,
        queue: &Queue,
        name: &str,
        args: impl IntoIterator<Item = Arg<'a>>,
        size: impl Into<WorkSize>,
    ) -> Result<()> {
        let kernel = self.kernels.iter_mut().find(|kernel| kernel.signature().name == name);
        let kernel = kernel.ok_or_else(|| fail!(Driver, "the driver has left out the kernel `{name}`"))?;
        let mut set = 0;
        let all_set = args.into_iter().try_for_each(|arg| {
            // SAFETY: the caller vouches for the arguments.
            unsafe { kernel.set_arg_unchecked(set, arg) }.map(|()| set += 1)
        });
        // SAFETY: the caller vouches for the buffers.
        let launched = all_set.and_then(|()| unsafe { queue.launch(kernel, size) }.enqueue());
        // The kernel would keep the game's buffers alive after they are despawned.
        (0..set).for_each(|index| kernel.clear_arg(index));
        launched
    }
}

/// At least `items` work-items, in a number for which the driver can choose good groups.
pub(super) fn at_least(items: usize) -> usize {
    items.next_multiple_of(256)
}
