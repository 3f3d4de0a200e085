//! Bringing results to the host.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::{
    definition::{ClPass, Readiness},
    downloads::{Arrival, Delivery, Download},
    history::History,
    prepare::Prepare,
    record::Record,
    results::{ClReadbackComplete, ClReadbackData, Elements},
};
use crate::{
    driver::{Result, Sealed},
    memory::Uses,
    memory::{ClSlice, MemoryRef, clone_with_references},
};

/// Reads buffers or images, and triggers [`ClReadbackComplete`] on its entity when they arrive: in
/// the next frame, if the work is finished by then.
///
/// On a kernel or pipeline it follows each run. As a pass it reads at its place. Anywhere else it
/// follows the frame's work. Results arrive once each and in order. Despawning the entity, removing
/// the readback or replacing it by one of other sources cancels them.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn watch(commands: &mut Commands, count: Entity, hits: Entity) {
///     commands.spawn(ClReadback::of(count).and(hits)).observe(|done: On<ClReadbackComplete>| {
///         let (count, hits) = (done.to_vec::<u32>()[0], done.sources()[1].to_vec::<Vec2>());
///         println!("{:?}", hits.get(..count as usize));
///     });
/// }
/// ```
#[derive(Component, Debug)]
#[component(map_entities, clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClReadback {
    sources: Arc<[ClSlice]>,
    pub(crate) once: bool,
    /// It is here, and not in the pass's state, so that it outlasts a restart. Waiting runs share it.
    spent: Arc<AtomicBool>,
    blocking: bool,
    pub(crate) despawns: bool,
    history: History<Self>,
}

impl ClReadback {
    /// Reads a buffer or an image, or a [`ClSlice`] of one.
    pub fn of(source: impl Into<ClSlice>) -> Self {
        let (sources, spent, history) = ([source.into()].into(), default(), default());
        Self { sources, once: false, spent, blocking: false, despawns: false, history }
    }

    /// Reads another source at the same point, and delivers all together.
    pub fn and(mut self, source: impl Into<ClSlice>) -> Self {
        self.sources = self.sources.iter().copied().chain([source.into()]).collect();
        self
    }

    /// Reads only the first time.
    pub fn once(mut self) -> Self {
        self.once = true;
        self
    }

    /// Reads only the first time, and despawns its entity after the result, or after a
    /// [`ClFailed`](crate::ClFailed) of it.
    pub fn once_then_despawn(mut self) -> Self {
        (self.once, self.despawns) = (true, true);
        self
    }

    /// Waits for the result, which so arrives within the frame or tick, before the systems that are
    /// ordered after [`ClSystems::Enqueue`](crate::ClSystems::Enqueue). In a browser it arrives
    /// [a little later](crate::guide::web#frames-are-put-off).
    pub fn blocking(mut self) -> Self {
        self.blocking = true;
        self
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.spent.load(Relaxed)
    }

    /// A copy that is spent when this one is.
    fn twin(&self) -> Self {
        Self { sources: self.sources.clone(), spent: self.spent.clone(), history: default(), ..*self }
    }

    fn wanted(&self) -> &[ClSlice] {
        if self.is_spent() { &[] } else { &self.sources }
    }
}

impl MapEntities for ClReadback {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        for source in Arc::make_mut(&mut self.sources) {
            source.map_entities(mapper);
        }
    }
}

impl Clone for ClReadback {
    fn clone(&self) -> Self {
        // One that despawns after its result would never go, if it had no result to wait for.
        let spent = self.is_spent() && !self.despawns;
        let mut clone = self.twin();
        clone.spent = Arc::new(spent.into());
        clone
    }
}

impl Drop for ClReadback {
    fn drop(&mut self) {
        self.history.keep_on_drop_with(|| self.twin());
    }
}

impl ClPass for ClReadback {
    type State = ();

    fn copy(&self) -> Option<Self> {
        Some(self.twin())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        for source in self.wanted() {
            uses.read(*source);
        }
    }

    fn prepare(&self, _: &mut (), cx: &mut Prepare) -> Result<Readiness> {
        let found = self.wanted().iter().try_for_each(|source| cx.slots.get(*source).map(drop));
        found.map(|()| Readiness::Ready).map_err(|error| error.about("readback"))
    }

    fn record(&self, _: &mut (), cx: &mut Record) -> Result<()> {
        if self.is_spent() {
            return Ok(());
        }
        let queue = cx.queue();
        let read = |source: &ClSlice| match cx.slots.get(*source)? {
            MemoryRef::Buffer(it) => Ok((queue.stage(it.slice()?.view()).track_unflushed()?, Elements::Of(it.element))),
            MemoryRef::Image(it, format) => Ok((queue.stage(it.view()).track_unflushed()?, Elements::Pixels(format))),
        };
        let reads: Result<(_, Vec<_>)> = self.sources.iter().map(read).collect();
        let (reads, elements) = reads.map_err(|error| error.about("readback"))?;
        let (entity, run, asked) = (cx.entity(), cx.run, self.sources.clone());
        let deliver = move |world: &mut World, Arrival { reads, frame, tick }| {
            let Some(readback) = world.get::<Self>(entity).filter(|readback| readback.sources == asked) else { return };
            let despawns = readback.despawns;
            let sources =
                reads.into_iter().zip(elements).map(|(read, elements)| ClReadbackData(read, elements)).collect();
            world.trigger(ClReadbackComplete { entity, frame, tick, run, sources });
            if despawns {
                world.commands().entity(entity).try_despawn();
            }
        };
        let delivery = if self.blocking { Delivery::Blocking } else { Delivery::Later };
        let download = Download::new::<Self>(cx.origin(), reads, delivery, deliver);
        cx.outputs.downloads.push(download);
        self.spent.store(self.once, Relaxed);
        if self.once {
            cx.outputs.changed.push(entity);
        }
        Ok(())
    }
}
