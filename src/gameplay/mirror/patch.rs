//! Scattered changes to a buffer, each made by one launch however many elements it touches.

use std::sync::{Arc, LazyLock, Mutex};

use bevy::prelude::*;

use crate::{
    driver::{Arg, Buffer, Kernel, Program, Queue, Result, WorkSize, fail, lock},
    memory::{Allocator, Backup, MemoryRef, Operation},
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    program::ClProgram,
};

/// The kernels of all mirrors and of the colliders, once their build is over. As a pass it only has them built.
#[derive(Resource, Clone, Default)]
pub(crate) struct Patcher(Arc<Mutex<Option<Result<Kernels>>>>);

struct Kernels {
    copy_elements: Kernel,
    write_words: Kernel,
    edit_words: Kernel,
    group: usize,
}

impl Kernels {
    /// None until they can be launched with no wait.
    fn new(program: &Program, queue: &Queue) -> Result<Option<Self>> {
        let (mut copy_elements, write_words) = (program.kernel("copy_elements")?, program.kernel("write_words")?);
        let (edit_words, mut group) = (program.kernel("edit_words")?, 64);
        for kernel in [&copy_elements, &write_words, &edit_words] {
            group = kernel.group_info(queue.device())?.max_size.clamp(1, group);
        }
        let (size, mut is_ready) = (WorkSize::new(group).with_group(group), true);
        if queue.device().is_builtin() {
            for kernel in [&copy_elements, &write_words, &edit_words] {
                is_ready &= kernel.prepare(size)?;
            }
            // A move copies within one buffer.
            let buffer = Buffer::<u32>::uninitialised(queue.context(), 4)?;
            copy_elements.set_arg("source", &buffer)?;
            copy_elements.set_arg("target", &buffer)?;
            is_ready &= copy_elements.prepare(size)?;
            copy_elements.clear_args();
        }
        Ok(is_ready.then_some(Self { copy_elements, write_words, edit_words, group }))
    }
}

/// Takes the kernels away with their context.
#[derive(Default)]
pub(crate) struct Loaded(Option<Patcher>);

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Some(patcher) = &self.0 {
            *lock(&patcher.0) = None;
        }
    }
}

impl ClPass for Patcher {
    type State = Loaded;

    fn uses(&self, _: &mut Uses) {}

    fn prepare(&self, loaded: &mut Loaded, cx: &mut Prepare) -> Result<Readiness> {
        static PROGRAM: LazyLock<ClProgram> = LazyLock::new(|| {
            ClProgram::from_source("bevy_opencl/mirror.cl", include_str!("../../../kernels/gameplay/mirror.cl"))
        });
        loaded.0 = Some(self.clone());
        let program = cx.build(&PROGRAM, &default()).transpose();
        let kernels = program.and_then(|program| {
            let kernels = program.and_then(|program| Kernels::new(&program, cx.queue));
            kernels.map_err(|error| error.about("mirrors")).transpose()
        });
        let state = match &kernels {
            None => Ok(Readiness::Pending),
            Some(kernels) => kernels.as_ref().map(|_| Readiness::Ready).map_err(Clone::clone),
        };
        *lock(&self.0) = kernels;
        state
    }

    fn record(&self, _: &mut Loaded, _: &mut Record) -> Result<()> {
        Ok(())
    }
}

pub(crate) enum PatchKind {
    /// Copies elements within the buffer, by pairs of indices.
    Move,
    /// Copies them to a backup, which is then as long as the list.
    Park(Arc<Backup>),
    /// Copies them from one.
    Unpark(Arc<Backup>),
    /// Writes words, by pairs of an index and a value.
    Write,
    /// Makes `WordEdit`s, which are sorted by their element.
    Edit,
}

pub(crate) struct Patch {
    pub patcher: Patcher,
    pub kind: PatchKind,
    pub data: Vec<u32>,
}

impl Operation for Patch {
    fn is_ready(&self) -> bool {
        lock(&self.patcher.0).is_some()
    }

    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        let (MemoryRef::Buffer(buffer), Some(kernels)) = (memory, &mut *lock(&self.patcher.0)) else {
            return Err(fail!(Invalid, "a mirror's buffer was replaced"));
        };
        let Kernels { copy_elements, write_words, edit_words, group } =
            kernels.as_mut().map_err(|error| error.clone())?;
        let len = self.data.len() / if matches!(self.kind, PatchKind::Edit) { 4 } else { 2 };
        let (queue, data, count) = (&allocator.queue, buffer.whole, len as u32);
        let list = Buffer::from_slice(queue.context(), &self.data)?;
        let launch = |kernel: &mut Kernel, items: usize, rest: &[Arg]| {
            let mut args = [(&list).into(), Arg::value(&count)].into_iter().chain(rest.iter().copied()).enumerate();
            let size = WorkSize::new(items.next_multiple_of(*group)).with_group(*group);
            // SAFETY: the kernels check each index against the lengths, which are those of their buffers.
            let launched = args
                .try_for_each(|(index, arg)| kernel.set_arg(index, arg))
                .and_then(|()| unsafe { queue.launch(kernel, size) }.enqueue());
            kernel.clear_args();
            launched
        };
        let words_of = |buffer: &Buffer<u8>| buffer.len() as u64 / 4;
        let element_words = buffer.element.size() as u32 / 4;
        let mut copy = |source: &Buffer<u8>, target: &Buffer<u8>| {
            let [from, to] = [source, target].map(words_of);
            let args = [Arg::value(&element_words), source.into(), Arg::value(&from), target.into(), Arg::value(&to)];
            launch(copy_elements, len * element_words as usize, &args)
        };
        match &self.kind {
            PatchKind::Move => copy(data, data),
            PatchKind::Park(backup) => {
                backup.store(allocator.for_backups(), len * buffer.element.size(), |to| copy(data, to))
            }
            PatchKind::Unpark(backup) => copy(&backup.load(allocator.for_backups())?, data),
            PatchKind::Write => launch(write_words, len, &[data.into(), Arg::value(&words_of(data))]),
            PatchKind::Edit => {
                launch(edit_words, len, &[Arg::value(&element_words), data.into(), Arg::value(&words_of(data))])
            }
        }
    }
}
