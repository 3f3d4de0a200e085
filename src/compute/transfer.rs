//! Fills and copies as passes.

use bevy::prelude::*;
use bytemuck::Pod;

use super::{ClKernelState, ClSlice, Job, MemoryRef, Run, Scope, Stop, Storage, Work, attach, detach};
use crate::driver::{Buffer, fail};

/// A pass that sets every element of a buffer or range to one value.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = attach::<Self, Self>, on_remove = detach)]
#[require(Job, ClKernelState)]
pub struct ClFill {
    target: ClSlice,
    /// None for zero, which fits any element and images too.
    value: Option<Vec<u8>>,
}

impl ClFill {
    /// Fills `target` with `value`, which has the size of its elements.
    pub fn new<T: Pod>(target: impl Into<ClSlice>, value: T) -> Self {
        Self { target: target.into(), value: Some(bytemuck::bytes_of(&value).to_vec()) }
    }

    /// Zeroes a buffer, a range or an image.
    pub fn zero(target: impl Into<ClSlice>) -> Self {
        Self { target: target.into(), value: None }
    }

    fn target<'a>(&self, storage: &'a Storage) -> Result<MemoryRef<'a>, Stop> {
        let target = storage.get(self.target).map_err(|stop| stop.about("fill"))?;
        match (&target, &self.value) {
            (MemoryRef::Image(..), Some(_)) => {
                Err(fail!(Invalid, "fill: an image can only be zeroed; use `ClFill::zero`").into())
            }
            (MemoryRef::Buffer(buffer), Some(value)) if value.len() != buffer.element.layout.size => Err(fail!(
                Invalid,
                "fill: the value has {} bytes, but the buffer holds `{}`",
                value.len(),
                buffer.element
            )
            .into()),
            _ => Ok(target),
        }
    }
}

impl Work for ClFill {
    fn memory(&self, list: &mut Vec<Entity>) {
        list.push(self.target.entity());
    }

    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        self.target(scope.storage).map(drop)
    }

    fn run(&mut self, run: &mut Run) -> Result<(), Stop> {
        Ok(match self.target(run.storage)? {
            MemoryRef::Buffer(buffer) => {
                run.queue.fill(&buffer.slice()?, self.value.as_deref().unwrap_or(&[0])).enqueue()
            }
            MemoryRef::Image(image, _) => run.queue.fill_bits(image, [0; 4]).enqueue(),
        }?)
    }
}

/// A pass that copies between buffers, ranges or images of the same size in bytes.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = attach::<Self, Self>, on_remove = detach)]
#[require(Job, ClKernelState)]
pub struct ClCopy {
    source: ClSlice,
    target: ClSlice,
}

impl ClCopy {
    /// Copies `source` to `target`.
    pub fn new(source: impl Into<ClSlice>, target: impl Into<ClSlice>) -> Self {
        Self { source: source.into(), target: target.into() }
    }

    fn ends<'a>(&self, storage: &'a Storage) -> Result<[MemoryRef<'a>; 2], Stop> {
        let get = |slice| storage.get(slice).map_err(|stop| stop.about("copy"));
        let ends = [get(self.source)?, get(self.target)?];
        let overlap = match &ends {
            [MemoryRef::Buffer(from), MemoryRef::Buffer(to)] => {
                from.range.start < to.range.end && to.range.start < from.range.end
            }
            [MemoryRef::Image(from, _), MemoryRef::Image(to, _)]
                if (from.size(), from.format()) != (to.size(), to.format()) =>
            {
                return Err(fail!(Invalid, "copy: two images need one size and format").into());
            }
            _ => true,
        };
        match ends.each_ref().map(MemoryRef::bytes) {
            _ if overlap && self.source.entity() == self.target.entity() => {
                Err(fail!(Invalid, "copy: the source and the target overlap; copy through another buffer").into())
            }
            [from, to] if from != to => {
                Err(fail!(Invalid, "copy: the source has {from} bytes, and the target {to}").into())
            }
            _ => Ok(ends),
        }
    }
}

impl Work for ClCopy {
    fn memory(&self, list: &mut Vec<Entity>) {
        list.extend([self.source.entity(), self.target.entity()]);
    }

    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        self.ends(scope.storage).map(drop)
    }

    fn run(&mut self, run: &mut Run) -> Result<(), Stop> {
        use MemoryRef::Image;
        let queue = run.queue;
        let slice = |buffer: super::BufferRef| -> Result<Buffer<u8>, Stop> { Ok(buffer.slice()?) };
        let result = match self.ends(run.storage)? {
            [MemoryRef::Buffer(from), MemoryRef::Buffer(to)] => queue.copy(&slice(from)?, &slice(to)?).enqueue(),
            [MemoryRef::Buffer(from), Image(to, _)] => queue.copy(&slice(from)?, to).enqueue(),
            [Image(from, _), MemoryRef::Buffer(to)] => queue.copy(from, &slice(to)?).enqueue(),
            [Image(from, _), Image(to, _)] => queue.copy(from, to).enqueue(),
        };
        Ok(result.map_err(|error| error.about("copy"))?)
    }
}
