//! Copying all of a buffer or image to a backup and back, for snapshots and clones.

use std::sync::{Arc, OnceLock};

use super::{
    allocator::Allocator,
    backup::Backup,
    edit::{Edit, Operation, Size},
    view::MemoryRef,
};
use crate::driver::{Result, fail};

/// One use of a backup. It may fail, and the backup then still holds what an earlier one saved.
#[derive(Clone, Default)]
pub(crate) struct Save {
    backup: Arc<Backup>,
    /// The size of what it holds, once it is made.
    size: Arc<OnceLock<Size>>,
}

impl Save {
    /// Another save, which takes this one's memory.
    pub fn next(&self) -> Self {
        Self { backup: self.backup.clone(), size: Arc::default() }
    }

    /// The size of what it holds, once it is made.
    pub fn size(&self) -> Option<Size> {
        self.size.get().copied()
    }

    /// The edits that put it back.
    pub(super) fn restore(&self) -> Result<Vec<Edit>> {
        match self.size.get() {
            Some(size) => Ok(vec![Edit::Resize(*size), Edit::Operation(Arc::new(Load(self.backup.clone())))]),
            None => Err(fail!(Invalid, "the copy to restore it from was never made; it had no memory then")),
        }
    }
}

impl Operation for Save {
    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        let queue = &allocator.queue;
        self.backup.store(allocator.for_backups(), memory.bytes(), |backup| match &memory {
            MemoryRef::Buffer(buffer) => queue.copy(buffer.whole, backup).enqueue(),
            MemoryRef::Image(image, _) => queue.copy(&**image, backup).enqueue(),
        })?;
        self.size.get_or_init(|| match &memory {
            MemoryRef::Buffer(buffer) => [buffer.len(), 1, 1],
            MemoryRef::Image(image, _) => image.size(),
        });
        Ok(())
    }
}

struct Load(Arc<Backup>);

impl Operation for Load {
    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        let (backup, queue) = (self.0.load(allocator.for_backups())?, &allocator.queue);
        match &memory {
            _ if memory.bytes() != backup.len() => {
                Err(fail!(Invalid, "it has {} bytes, and the copy to restore it from {}", memory.bytes(), backup.len()))
            }
            MemoryRef::Buffer(buffer) => queue.copy(&backup, buffer.whole).enqueue(),
            MemoryRef::Image(image, _) => queue.copy(&backup, &**image).enqueue(),
        }
    }
}
