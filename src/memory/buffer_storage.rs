//! Giving the device what the game has done to a buffer.

use std::{collections::VecDeque, sync::Arc};

use super::{
    allocator::{Allocation, Allocator},
    edit::{Edit, Size},
    storage::{Contents, Storage},
    view::{BufferRef, MemoryRef},
};
use crate::{
    driver::{Buffer, ClError, Queue, Result, fail},
    program::ElementType,
};

pub(super) struct BufferStorage {
    pub element: ElementType,
    /// Why it can have no memory.
    pub refusal: Option<ClError>,
    pub len: usize,
    /// What the device could not take, for the next try.
    pub edits: VecDeque<Edit>,
    pub memory: Option<Allocation>,
    pub failure: Option<ClError>,
    pub keeps_room: bool,
    /// Whether the last resize was refused. Its failure stands for the writes that counted on it.
    pub is_resize_refused: bool,
}

pub(super) fn byte_size(element: ElementType, len: usize, limit: u64) -> Result<usize> {
    match len.checked_mul(element.size()) {
        _ if element.size() == 0 => Err(fail!(Invalid, "`{element}` has no size, so a buffer cannot hold it")),
        None => Err(fail!(OutOfMemory, "the size of {len} elements of `{element}` overflows")),
        Some(bytes) if bytes as u64 > limit => {
            Err(fail!(OutOfMemory, "{len} elements of `{element}` are more than the device's limit of {limit} bytes"))
        }
        Some(bytes) => Ok(bytes),
    }
}

impl BufferStorage {
    pub fn new(element: ElementType, len: usize) -> Self {
        Self {
            element,
            refusal: None,
            len,
            edits: VecDeque::new(),
            memory: None,
            failure: None,
            keeps_room: false,
            is_resize_refused: false,
        }
    }

    pub fn around(memory: Allocation, element: ElementType, len: usize) -> Self {
        Self { memory: Some(memory), ..Self::new(element, len) }
    }

    /// Applies the first `due` edits, which are writes and resizes.
    fn apply_plain(&mut self, allocator: &Allocator, due: usize) -> Result<()> {
        let mut result = self.fit(allocator, due);
        let Some(Allocation { data, .. }) = self.memory.clone() else {
            self.failure = result.clone().err();
            return result;
        };
        for _ in 0..due {
            // A write that the driver refuses stays, for the next try.
            if let Edit::Write(offset, bytes) = &mut self.edits[0] {
                if !bytes.is_empty() && *offset + bytes.len() > data.len() && !self.is_resize_refused {
                    result = result.and(Err(fail!(Invalid, "a write goes past the length that it has by then")));
                }
                cut(bytes, data.len().saturating_sub(*offset));
                upload(&allocator.queue, &data, *offset, bytes)
                    .inspect_err(|error| self.failure = Some(error.clone()))?;
            }
            self.edits.pop_front();
        }
        result
    }

    /// Gives it the memory that the resizes among the first `due` edits come to, in one step, and cuts
    /// each write to what the resizes after it leave.
    fn fit(&mut self, allocator: &Allocator, due: usize) -> Result<()> {
        let (mut len, mut kept) = (None, usize::MAX);
        for edit in self.edits.range_mut(..due).rev() {
            match edit {
                Edit::Resize([to, ..]) => {
                    (len, kept) = (len.or(Some(*to)), kept.min(to.saturating_mul(self.element.size())));
                }
                Edit::Write(offset, bytes) => cut(bytes, kept.saturating_sub(*offset)),
                _ => {}
            }
        }
        let old = self.memory.as_ref().map(|memory| memory.data.len());
        if len.is_none() && old.is_some() {
            return Ok(());
        }
        let (len, kept) = (len.unwrap_or(self.len), kept.min(old.unwrap_or(0)));
        let result = byte_size(self.element, len, allocator.queue.context().allocation_limit()).and_then(|bytes| {
            if kept == bytes && old == Some(bytes) { Ok(()) } else { self.reallocate(allocator, bytes, kept, due) }
        });
        let Some(memory) = &self.memory else {
            self.len = len;
            return result;
        };
        self.len = memory.data.len() / self.element.size();
        self.is_resize_refused = result.is_err();
        // Once there is memory the resizes are over. A write that fails must not leave them to be done again.
        for edit in self.edits.range_mut(..due).filter(|edit| matches!(edit, Edit::Resize(_))) {
            *edit = Edit::Write(0, Arc::default());
        }
        result
    }

    fn reallocate(&mut self, allocator: &Allocator, bytes: usize, kept: usize, due: usize) -> Result<()> {
        let (in_place, queue) = (self.memory.as_ref().and_then(|old| old.resized(bytes)), &allocator.queue);
        let old = self.memory.as_ref().filter(|_| kept > 0 && in_place.is_none());
        let new = in_place.map_or_else(|| allocator.allocate(bytes, self.keeps_room), Ok)?;
        if let Some(old) = old {
            queue.copy(&old.data.slice(..kept)?, &new.data.slice(..kept)?).enqueue()?;
        }
        let covers_rest =
            |edit: &Edit| matches!(edit, Edit::Write(at, data) if *at <= kept && at + data.len() == bytes);
        if kept < bytes && !self.edits.range(..due).any(covers_rest) {
            queue.fill(&new.data.slice(kept..)?, &[0]).enqueue()?;
        }
        self.memory = Some(new);
        Ok(())
    }
}

impl Storage for BufferStorage {
    fn apply(&mut self, edits: Vec<Edit>, allocator: Option<&Allocator>) -> Result<()> {
        let resized =
            edits.iter().rev().find_map(|edit| if let Edit::Resize([len, ..]) = edit { Some(*len) } else { None });
        let Some(allocator) = allocator else {
            // With no device, edits would pile up for ever.
            self.edits.clear();
            self.len = resized.unwrap_or(self.len);
            return Ok(());
        };
        if resized.is_some() {
            self.failure = None;
        }
        self.edits.extend(edits);
        if self.failure.is_some() {
            self.edits.retain(|edit| !matches!(edit, Edit::Operation(_)));
            return Ok(());
        }
        if self.memory.take_if(|memory| !memory.data.is_of(allocator.queue.context())).is_some() {
            let error = fail!(Invalid, "its native buffer belongs to another context; make it with the `ClContext`");
            return Err(self.failure.insert(error).clone());
        }
        if let Some(error) = &self.refusal {
            return Err(self.failure.insert(error.clone()).clone());
        }

        let mut result = Ok(());
        loop {
            let plain = self.edits.iter().take_while(|edit| !matches!(edit, Edit::Operation(_))).count();
            result = result.and(self.apply_plain(allocator, plain));
            let (Some(Allocation { data, bands, .. }), None) = (&self.memory, &self.failure) else { return result };
            let Some(Edit::Operation(operation)) = self.edits.pop_front() else { return result };
            let buffer =
                BufferRef { whole: data, range: 0..data.len(), element: self.element, bands: bands.as_deref() };
            result = result.and(operation.apply(MemoryRef::Buffer(buffer), allocator));
        }
    }

    fn size(&self) -> Size {
        [self.len, 1, 1]
    }

    fn contents(&self) -> Contents {
        match (&self.failure, &self.memory) {
            (Some(error), _) => Contents::Failed(error.clone()),
            (None, Some(memory)) => Contents::Buffer(memory.clone(), self.element),
            (None, None) => Contents::Missing,
        }
    }

    fn replace(&mut self, contents: &Contents) {
        if let Contents::Buffer(memory, _) = contents {
            (self.memory, self.len) = (Some(memory.clone()), memory.data.len() / self.element.size());
        }
    }

    fn keep_room(&mut self) {
        self.keeps_room = true;
    }

    fn release(&mut self) {
        (self.memory, self.failure) = (None, None);
    }

    fn download(&self, queue: &Queue) -> Result<Option<Edit>> {
        let Some(memory) = self.memory.as_ref().filter(|it| it.data.is_of(queue.context())) else { return Ok(None) };
        Ok(Some(Edit::Write(0, Arc::new(queue.read(&memory.data).wait()?))))
    }

    fn upload_first(&mut self, edit: Edit) {
        self.edits.push_front(edit);
    }
}

fn cut(bytes: &mut Arc<Vec<u8>>, len: usize) {
    if bytes.len() > len {
        Arc::make_mut(bytes).truncate(len);
    }
}

fn upload(queue: &Queue, buffer: &Buffer<u8>, offset: usize, bytes: &Arc<Vec<u8>>) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    queue.write_shared(&buffer.slice(offset..offset + bytes.len())?, bytes.clone()).enqueue()
}
