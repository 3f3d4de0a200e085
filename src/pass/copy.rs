//! A copy as a pass.

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::{
    definition::{ClKernelState, ClPass, Readiness},
    prepare::Prepare,
    record::Record,
};
use crate::{
    driver::{Result, fail},
    memory::Uses,
    memory::{ClSlice, MemoryRef, Slots, clone_with_references},
};

/// A pass that copies between buffers, images or parts of them, of the same size in bytes.
#[derive(Component, Clone, Debug, MapEntities)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClCopy {
    #[entities]
    source: ClSlice,
    #[entities]
    target: ClSlice,
}

impl ClCopy {
    /// Copies `source` to `target`.
    pub fn new(source: impl Into<ClSlice>, target: impl Into<ClSlice>) -> Self {
        Self { source: source.into(), target: target.into() }
    }

    fn ends<'a>(&self, slots: &'a Slots) -> Result<[MemoryRef<'a>; 2]> {
        let get = |slice| slots.get(slice).map_err(|error| error.about("copy"));
        let ends = [get(self.source)?, get(self.target)?];
        let overlap = match &ends {
            [MemoryRef::Buffer(from), MemoryRef::Buffer(to)] => {
                from.range.start < to.range.end && to.range.start < from.range.end
            }
            [MemoryRef::Image(from, _), MemoryRef::Image(to, _)]
                if (from.size(), from.format()) != (to.size(), to.format()) =>
            {
                return Err(fail!(Invalid, "copy: two images need one size and format"));
            }
            _ => true,
        };
        match ends.each_ref().map(MemoryRef::bytes) {
            _ if overlap && self.source.entity == self.target.entity => {
                Err(fail!(Invalid, "copy: the source and the target overlap; copy through another buffer"))
            }
            [from, to] if from != to => Err(fail!(Invalid, "copy: the source has {from} bytes, and the target {to}")),
            _ => Ok(ends),
        }
    }
}

impl ClPass for ClCopy {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        uses.read(self.source).write(self.target);
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness> {
        self.ends(cx.slots).map(|_| Readiness::Ready)
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<()> {
        use MemoryRef::{Buffer, Image};
        let queue = cx.queue();
        let result = match self.ends(cx.slots)? {
            [Buffer(from), Buffer(to)] => queue.copy(&from.slice()?, &to.slice()?).enqueue(),
            [Buffer(from), Image(to, _)] => queue.copy(&from.slice()?, &*to).enqueue(),
            [Image(from, _), Buffer(to)] => queue.copy(&*from, &to.slice()?).enqueue(),
            [Image(from, _), Image(to, _)] => queue.copy(&*from, &*to).enqueue(),
        };
        result.map_err(|error| error.about("copy"))
    }
}
