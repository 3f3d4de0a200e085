//! The way back from the device.

use std::{
    marker::PhantomData,
    sync::{Arc, Mutex},
};

use bevy::{ecs::component::Mutable, prelude::*};
use bytemuck::Pod;

use super::{sync::Mirror, table::Version};
use crate::{
    driver::{Result, Sealed, lock},
    memory::{Allocator, MemoryRef, Operation},
    pass::{Arrival, ClPass, Delivery, Download, Prepare, Readiness, Record, Uses},
};

/// A version of one of a mirror's tables. It gets a new table when the buffer has to be filled anew.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub table: u64,
    pub version: Version,
}

/// What is known of the buffer, as far as the log has come.
#[derive(Default)]
pub(super) struct OnDevice {
    stamp: Option<Stamp>,
    /// Its count of writes when the host last knew all that it holds.
    known_at: Option<u64>,
    /// Whether the host knew that when the batch at hand began.
    was_known: bool,
}

/// Comes before and after each batch of edits, so that the game's own changes are not read back.
pub(super) enum Bracket {
    Begin,
    /// `is_plain` says that the host can work out what the batch does, and `is_whole` that it fills the buffer.
    End {
        stamp: Stamp,
        is_plain: bool,
        is_whole: bool,
    },
}

pub(super) struct Mark(pub Arc<Mutex<OnDevice>>, pub Bracket);

impl Operation for Mark {
    fn apply(&self, memory: MemoryRef, _: &Allocator) -> Result<()> {
        let MemoryRef::Buffer(buffer) = memory else { return Ok(()) };
        let (state, writes) = (&mut *lock(&self.0), Some(buffer.whole.view().writes()));
        match self.1 {
            Bracket::Begin => state.was_known = state.known_at == writes,
            Bracket::End { stamp, is_plain, is_whole } => {
                state.stamp = Some(stamp);
                state.known_at = writes.filter(|_| is_plain && (is_whole || state.was_known));
            }
        }
        Ok(())
    }
}

/// The pass that reads a mirror's buffer: after each frame's work, and for an exact one after each tick's too.
#[derive(Resource)]
pub(super) struct Reader<T, const IS_EXACT: bool> {
    buffer: Entity,
    /// None if nothing is read. Then the pass only reports a buffer that is gone.
    on_device: Option<Arc<Mutex<OnDevice>>>,
    component: PhantomData<fn(T)>,
}

impl<T, const IS_EXACT: bool> Reader<T, IS_EXACT> {
    pub fn new(buffer: Entity, on_device: Option<Arc<Mutex<OnDevice>>>) -> Self {
        Self { buffer, on_device, component: PhantomData }
    }
}

impl<T: Component<Mutability = Mutable> + Pod, const IS_EXACT: bool> ClPass for Reader<T, IS_EXACT> {
    type State = ();

    fn uses(&self, uses: &mut Uses) {
        uses.read(self.buffer);
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness> {
        cx.buffer::<T>(self.buffer).map(|_| Readiness::Ready)
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<()> {
        let Some(state) = &self.on_device else { return Ok(()) };
        let (data, state) = (cx.buffer::<T>(self.buffer)?, &mut *lock(state));
        let writes = Some(data.view().writes());
        let Some(stamp) = state.stamp.filter(|_| state.known_at != writes) else { return Ok(()) };
        let read = cx.queue().stage(data.view()).track_unflushed()?;
        let deliver = move |world: &mut World, arrival: Arrival| {
            let result = arrival.reads[0].bytes();
            world.try_resource_scope(|world, mut mirror: Mut<Mirror<T>>| mirror.write_back(world, result, stamp));
        };
        let delivery = if IS_EXACT { Delivery::Mirror } else { Delivery::Later };
        let download = Download::new::<Self>(cx.origin(), vec![read], delivery, deliver);
        cx.outputs.downloads.push(download);
        state.known_at = writes;
        Ok(())
    }
}
