//! One frame's or tick's changes of the world's buffer, as edits that keep their place in the log.

use std::sync::{Arc, OnceLock};

use bevy::tasks::{AsyncComputeTaskPool, TaskPool};
use bytemuck::Pod;

use super::layout::{Link, Record};
use crate::{
    driver::{Result, fail},
    gameplay::{Patch, PatchKind, Patcher},
    memory::{Allocator, ClBuffer, MemoryRef, Operation},
};

/// More ranges than this are written by one launch.
const MAX_WRITES: usize = 8;

#[derive(Default)]
pub(super) struct Upload {
    trees: Vec<TreeWrite>,
    records: Vec<(usize, Record)>,
}

impl Upload {
    /// Writes what `build` returns, which runs on another thread. Later work on the buffer waits for it.
    pub fn build(&mut self, address: usize, build: impl FnOnce() -> Vec<u8> + Send + 'static) {
        let bytes = Arc::new(OnceLock::new());
        self.trees.push(TreeWrite { address, bytes: bytes.clone() });
        AsyncComputeTaskPool::get_or_init(TaskPool::new)
            .spawn(async move { _ = bytes.set(Arc::new(build())) })
            .detach();
    }

    /// No address may be written twice.
    pub fn write(&mut self, address: usize, value: &impl Pod) {
        self.records.extend((address..).zip(bytemuck::cast_slice(bytemuck::bytes_of(value)).iter().copied()));
    }

    pub fn send(mut self, buffer: &mut ClBuffer, patcher: &Patcher) -> Result<()> {
        self.records.sort_unstable_by_key(|(address, _)| *address);
        let ranges = || self.records.chunk_by(|(first, _), (second, _)| first + 1 == *second);
        if ranges().nth(MAX_WRITES).is_none() {
            for range in ranges() {
                buffer.write(range[0].0, &Vec::from_iter(range.iter().map(|(_, record)| *record)))?;
            }
        } else {
            let mut data = Vec::with_capacity(8 * self.records.len());
            for &(address, record) in &self.records {
                let word = 4 * address as u32;
                data.extend([word, record.x, word + 1, record.y, word + 2, record.z, word + 3, record.w]);
            }
            buffer.push_operation(Arc::new(Patch { patcher: patcher.clone(), kind: PatchKind::Write, data }));
        }
        for tree in self.trees {
            buffer.push_operation(Arc::new(tree));
        }
        Ok(())
    }
}

fn write(memory: MemoryRef, address: usize, bytes: Arc<Vec<u8>>, allocator: &Allocator) -> Result<()> {
    let MemoryRef::Buffer(buffer) = memory else { return Err(fail!(Invalid, "the world's buffer was replaced")) };
    let start = address * size_of::<Record>();
    allocator.queue.write_shared(&buffer.whole.slice(start..start + bytes.len())?, bytes).enqueue()
}

struct TreeWrite {
    address: usize,
    bytes: Arc<OnceLock<Arc<Vec<u8>>>>,
}

impl Operation for TreeWrite {
    fn is_ready(&self) -> bool {
        self.bytes.get().is_some()
    }

    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        write(memory, self.address, self.bytes.get().cloned().unwrap_or_default(), allocator)
    }
}

/// Sets the root. If the device had no memory for the buffer to grow, it empties the world instead, so that no kernel
/// follows a link past the end.
pub(super) struct RootWrite {
    pub root: Link,
    pub len: usize,
}

impl Operation for RootWrite {
    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        let is_whole = matches!(&memory, MemoryRef::Buffer(buffer) if buffer.len() >= self.len);
        let root = if is_whole { self.root } else { Link::default() };
        write(memory, 0, Arc::new(bytemuck::bytes_of(&root).to_vec()), allocator)
    }
}
