//! Bringing results to the host.

use std::{collections::VecDeque, fmt};

use bevy::{ecs::entity::EntityHashSet, prelude::*};
use bytemuck::Pod;

use super::{ClSlice, Job, MemoryRef, Stop, Storage, failure::Reporter, job::Clock};
use crate::driver::{Pending, Queue, Result, Sealed, Staging};

/// Reads buffers or images, and triggers [`ClReadbackComplete`] on its entity when they arrive: in
/// the next frame, if the work is finished by then.
///
/// On a kernel or pipeline it follows each run. As a pass it reads at its place. Anywhere else it
/// follows the frame's work. Results arrive once each and in order; despawning cancels them.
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
#[derive(Component, Clone, Debug)]
#[require(Job)]
pub struct ClReadback {
    sources: Vec<ClSlice>,
    once: bool,
    spent: bool,
    blocking: bool,
}

impl ClReadback {
    /// Reads a buffer, a range of one, or an image.
    pub fn of(source: impl Into<ClSlice>) -> Self {
        Self { sources: vec![source.into()], once: false, spent: false, blocking: false }
    }

    /// Reads another source at the same point, and delivers all together.
    pub fn and(mut self, source: impl Into<ClSlice>) -> Self {
        self.sources.push(source.into());
        self
    }

    /// Reads only the first time.
    pub fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// Waits for the result, which so arrives within the frame or tick, before the systems that are
    /// ordered after [`ClSystems::Enqueue`](crate::ClSystems::Enqueue).
    pub fn blocking(self) -> Self {
        Self { blocking: true, ..self }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = Entity> {
        self.sources.iter().filter(|_| !self.spent).map(ClSlice::entity)
    }

    pub(super) fn check(&self, storage: &Storage) -> Result<(), Stop> {
        let mut sources = self.sources.iter().filter(|_| !self.spent);
        sources.try_for_each(|source| storage.get(*source).map(drop).map_err(|stop| stop.about("readback")))
    }
}

/// What one source of a readback held.
#[derive(Clone)]
pub struct ClReadbackData(Staging);

impl ClReadbackData {
    /// The bytes, without a copy. An image's rows have no padding.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The bytes as elements of `T`. Any that are left over are dropped.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        let bytes = self.bytes();
        match bytes.len().checked_rem(size_of::<T>()) {
            Some(left_over) => bytemuck::pod_collect_to_vec(&bytes[..bytes.len() - left_over]),
            None => Vec::new(),
        }
    }
}

impl fmt::Debug for ClReadbackData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.bytes().len())
    }
}

/// The result of a [`ClReadback`].
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClReadbackComplete {
    /// The entity that has the readback.
    pub entity: Entity,
    /// The frame in which it was enqueued, from 0.
    pub frame: u64,
    /// The fixed tick in which it was enqueued, from 0; outside one, how many had passed.
    pub tick: u64,
    /// Which run of its entity it followed, from 0.
    pub run: u64,
    sources: Vec<ClReadbackData>,
}

impl ClReadbackComplete {
    /// The first source as elements of `T`.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        self.sources[0].to_vec()
    }

    /// Each source, in the order in which they were named.
    pub fn sources(&self) -> &[ClReadbackData] {
        &self.sources
    }
}

struct InFlight {
    result: ClReadbackComplete,
    reads: Vec<Pending<Staging>>,
    /// Tells queues apart.
    queue: usize,
    blocking: bool,
}

/// The readbacks in flight, oldest first.
#[derive(Default)]
pub(super) struct Readbacks {
    in_flight: VecDeque<InFlight>,
    /// The frames that the last delivered one took.
    pub delay: Option<u64>,
}

impl Readbacks {
    pub fn start(
        &mut self,
        entity: Entity,
        readback: &mut ClReadback,
        queue: &Queue,
        storage: &Storage,
        Clock { frame, tick, .. }: Clock,
        run: u64,
    ) -> Result<(), Stop> {
        if readback.spent {
            return Ok(());
        }
        let read = |source: &ClSlice| -> Result<_, Stop> {
            Ok(match storage.get(*source)? {
                MemoryRef::Buffer(buffer) => queue.stage(buffer.slice()?.view()).track_unflushed()?,
                MemoryRef::Image(image, _) => queue.stage(image.view()).track_unflushed()?,
            })
        };
        let reads =
            readback.sources.iter().map(read).collect::<Result<_, _>>().map_err(|stop| stop.about("readback"))?;
        let result = ClReadbackComplete { entity, frame, tick, run, sources: Vec::new() };
        self.in_flight.push_back(InFlight {
            result,
            reads,
            queue: queue.as_raw() as usize,
            blocking: readback.blocking,
        });
        readback.spent = readback.once;
        Ok(())
    }

    pub fn is_awaited(&self) -> bool {
        self.in_flight.iter().any(|readback| readback.blocking)
    }

    /// Triggers those that are finished, and waits for the blocking ones.
    pub fn deliver(&mut self, frame: u64, is_wanted: impl Fn(Entity) -> bool, reporter: &mut Reporter) {
        let blocking = self.in_flight.iter().filter(|readback| readback.blocking);
        let awaited: EntityHashSet = blocking.map(|readback| readback.result.entity).collect();
        // Queues run in order, so after one unfinished read the rest on that queue need no polling.
        let (mut busy_queues, mut behind) = (Vec::new(), EntityHashSet::default());
        for readback in std::mem::take(&mut self.in_flight) {
            let entity = readback.result.entity;
            if !is_wanted(entity) {
                continue;
            }
            if !awaited.contains(&entity) {
                // Only the blocking ones are delivered in the middle of a frame.
                let skipped = !awaited.is_empty() || behind.contains(&entity) || busy_queues.contains(&readback.queue);
                if skipped || readback.reads.last().is_some_and(|read| read.event().poll() == Ok(false)) {
                    busy_queues.extend((!skipped).then_some(readback.queue));
                    behind.insert(entity);
                    self.in_flight.push_back(readback);
                    continue;
                }
            }
            match readback.reads.into_iter().map(|read| read.wait().map(ClReadbackData)).collect() {
                Ok(sources) => {
                    self.delay = Some(frame - readback.result.frame);
                    let result = ClReadbackComplete { sources, ..readback.result };
                    // An observer of an earlier result may have despawned the entity.
                    reporter.commands.queue(move |world: &mut World| {
                        if world.get::<ClReadback>(entity).is_some() {
                            world.trigger(result);
                        }
                    });
                }
                Err(error) => reporter.report(entity, error.about("readback")),
            }
        }
    }
}
