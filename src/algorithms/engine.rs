//! The kernels and scratch memory that algorithms run with, for passes and the direct API alike.

use smallvec::SmallVec;

use super::{tuning::Tuning, variant::Variant};
use crate::{
    driver::{Arg, Buffer, ClError, Context, Kernel, Program, Queue, Result, WorkSize, fail},
    program::{ClBuildOptions, ClProgram},
};

/// One use of an algorithm, whose buffers have passed its checks.
pub(super) trait Algorithm {
    /// The programs that it needs.
    fn variants(&self) -> Variants;

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()>;
}

pub(super) type Variants = SmallVec<[Variant; 3]>;

/// The scratch buffers that can be in use at once.
#[derive(Clone, Copy)]
pub(super) enum Scratch {
    /// One result for each group.
    Partials,
    DigitCounts,
    SpareKeys,
    SpareValues,
    Cells,
    Indices,
}

pub(super) struct Engine {
    pub tuning: Tuning,
    context: Context,
    kernels: Vec<(Variant, Vec<Kernel>)>,
    scratch: [Option<Buffer<u8>>; Scratch::Indices as usize + 1],
}

impl Engine {
    pub fn new(context: &Context) -> Self {
        let tuning = Tuning::for_devices(context.devices());
        Self { tuning, context: context.clone(), kernels: Vec::new(), scratch: Default::default() }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Makes the kernels of `variant`, unless it has them, from what `build` gives.
    pub fn load<E: From<ClError>>(
        &mut self,
        variant: Variant,
        build: impl FnOnce(&Context, &ClProgram, &ClBuildOptions) -> Result<Program, E>,
    ) -> Result<(), E> {
        if self.kernels.iter().any(|(loaded, _)| *loaded == variant) {
            return Ok(());
        }
        let lacking = self.context.devices().iter().find(|device| variant.needs_doubles() && !device.has_doubles());
        if let Some(device) = lacking {
            return Err(fail!(Unsupported, "{} cannot compute with `f64`; use `f32`", device.name()).into());
        }
        let program = build(&self.context, variant.program(), &variant.options(&self.tuning))?;
        self.kernels.push((variant, program.kernels()?));
        Ok(())
    }

    /// At least `bytes` bytes, with whatever the last run left in them.
    pub fn scratch(&mut self, which: Scratch, bytes: usize) -> Result<Buffer<u8>> {
        let slot = &mut self.scratch[which as usize];
        let buffer = match slot.take().filter(|buffer| buffer.len() >= bytes) {
            Some(buffer) => buffer,
            None => Buffer::uninitialised(&self.context, bytes).map_err(|error| error.about("scratch memory"))?,
        };
        Ok(slot.insert(buffer).clone())
    }

    /// The size of a launch of `count` groups.
    pub fn groups(&self, count: usize) -> WorkSize {
        WorkSize::new(count * self.tuning.group_size).with_group(self.tuning.group_size)
    }

    /// Enqueues a kernel of a loaded variant.
    ///
    /// # Safety
    /// `args` have to be of the sorts of the kernel's parameters, and to meet what [`Queue::launch`] asks.
    pub unsafe fn launch(
        &mut self,
        queue: &Queue,
        (variant, name): (Variant, &str),
        size: WorkSize,
        args: &[Arg],
    ) -> Result<()> {
        let kernels = self.kernels.iter_mut().filter(|(loaded, _)| *loaded == variant);
        let kernel = kernels.flat_map(|(_, kernels)| kernels).find(|kernel| kernel.signature().name == name);
        let kernel = kernel.ok_or_else(|| fail!(Build, "the kernel `{name}` has not been built"))?;
        let mut set = 0;
        let result = args.iter().try_for_each(|arg| {
            // SAFETY: the caller vouches for the sort.
            unsafe { kernel.set_arg_unchecked(set, *arg) }.map(|()| set += 1)
        });
        // SAFETY: the caller vouches for the accesses.
        let result = result.and_then(|()| unsafe { queue.launch(kernel, size) }.enqueue());
        // The kernel would keep the caller's buffers alive.
        (0..set).for_each(|index| kernel.clear_arg(index));
        result
    }
}
