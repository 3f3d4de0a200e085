//! A fill as a pass.

use bevy::{ecs::entity::MapEntities, prelude::*};
use bytemuck::Pod;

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

/// A pass that sets every element of a buffer or range to one value.
#[derive(Component, Clone, Debug, MapEntities)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClFill {
    #[entities]
    target: ClSlice,
    /// None for zero, which fits any element and images too.
    value: Option<Vec<u8>>,
}

impl ClFill {
    /// Fills `target` with `value`, which has the size of its elements.
    pub fn new<T: Pod>(target: impl Into<ClSlice>, value: T) -> Self {
        Self { target: target.into(), value: Some(bytemuck::bytes_of(&value).to_vec()) }
    }

    /// Zeroes a buffer or an image, or a part of one.
    pub fn zero(target: impl Into<ClSlice>) -> Self {
        Self { target: target.into(), value: None }
    }

    fn target<'a>(&self, slots: &'a Slots) -> Result<MemoryRef<'a>> {
        let target = slots.get(self.target).map_err(|error| error.about("fill"))?;
        match (&target, &self.value) {
            (MemoryRef::Image(..), Some(_)) => {
                Err(fail!(Invalid, "fill: an image can only be zeroed; use `ClFill::zero`"))
            }
            (MemoryRef::Buffer(buffer), Some(value)) if value.len() != buffer.element.size() => Err(fail!(
                Invalid,
                "fill: the value has {} bytes, but the buffer holds `{}`",
                value.len(),
                buffer.element
            )),
            _ => Ok(target),
        }
    }
}

impl ClPass for ClFill {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        uses.write(self.target);
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness> {
        self.target(cx.slots).map(|_| Readiness::Ready)
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<()> {
        let value = self.value.as_deref().unwrap_or(&[0]);
        match self.target(cx.slots)? {
            MemoryRef::Buffer(buffer) => cx.queue().fill(&buffer.slice()?, value).enqueue(),
            MemoryRef::Image(image, _) => cx.queue().fill_bits(&image, [0; 4]).enqueue(),
        }
    }
}
