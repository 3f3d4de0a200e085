//! Reads on their way to the host.

use std::{any::TypeId, collections::VecDeque};

use bevy::{
    ecs::entity::EntityHashSet,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use crate::driver::{Pending, Result, Staging};

/// Reads that have finished, and when they were enqueued.
pub(crate) struct Arrival {
    pub reads: Vec<Staging>,
    pub frame: u64,
    pub tick: u64,
}

/// The run that a download belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub entity: Entity,
    /// The serial number of its queue.
    pub queue: u64,
    pub frame: u64,
    pub tick: u64,
}

/// When the game gets a download.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// In the first frame that starts after it has finished.
    Later,
    /// At the end of its `Enqueue`, which waits for it. In a browser, before the frame goes on.
    Blocking,
    /// The same, and it brings the events of the main queue along.
    Mirror,
    /// With a mirror, or else later.
    Events,
}

/// Mirrors come first, so that all observers find the components current.
const AWAITED: [Delivery; 3] = [Delivery::Mirror, Delivery::Blocking, Delivery::Events];

type Deliver = Box<dyn FnOnce(&mut World, Arrival) + Send + Sync>;
type FollowUp = Box<dyn FnOnce(&[Staging]) -> Result<Option<Pending<Staging>>> + Send + Sync>;

/// The reads of one run of a pass.
pub(crate) struct Download {
    /// The entity and the type of the pass.
    owner: (Entity, TypeId),
    arrival: Arrival,
    pending: Vec<Pending<Staging>>,
    /// Their queue, if they are in order there with those of the other downloads.
    queue: Option<u64>,
    follow_up: Option<FollowUp>,
    deliver: Deliver,
    delivery: Delivery,
}

impl Download {
    /// `deliver` is called once `reads` are over, if the entity still has its pass `P`.
    pub fn new<P: Component>(
        Origin { entity, queue, frame, tick }: Origin,
        reads: Vec<Pending<Staging>>,
        delivery: Delivery,
        deliver: impl FnOnce(&mut World, Arrival) + Send + Sync + 'static,
    ) -> Self {
        Self {
            owner: (entity, TypeId::of::<P>()),
            arrival: Arrival { reads: Vec::new(), frame, tick },
            pending: reads,
            queue: Some(queue),
            follow_up: None,
            deliver: Box::new(deliver),
            delivery,
        }
    }

    pub fn is_blocking(&self) -> bool {
        matches!(self.delivery, Delivery::Blocking | Delivery::Mirror)
    }

    /// Once the reads are over, `follow_up` may start and flush one more, which is delivered with them.
    pub fn then(
        self,
        follow_up: impl FnOnce(&[Staging]) -> Result<Option<Pending<Staging>>> + Send + Sync + 'static,
    ) -> Self {
        Self { follow_up: Some(Box::new(follow_up)), ..self }
    }
}

struct InFlight {
    download: Download,
    /// How many were started before it.
    number: u64,
    /// Whether a browser's frame is held for it.
    is_awaited: bool,
}

impl InFlight {
    fn is_running(&self) -> bool {
        self.download.pending.iter().rev().any(|read| read.event().poll() == Ok(false))
    }

    /// Waits for the reads, and starts any that follows. Returns whether none does.
    fn advance(&mut self) -> Result<bool> {
        let download = &mut self.download;
        for read in download.pending.drain(..) {
            download.arrival.reads.push(read.wait()?);
        }
        if let Some(follow_up) = download.follow_up.take() {
            download.pending.extend(follow_up(&download.arrival.reads)?);
        }
        download.queue = None;
        Ok(download.pending.is_empty())
    }
}

/// A download that is over.
pub(crate) struct Finished {
    pub owner: (Entity, TypeId),
    pub result: Result<Arrival>,
    pub deliver: Deliver,
}

/// The downloads in flight, oldest first.
#[derive(Default)]
pub(crate) struct Downloads {
    in_flight: VecDeque<InFlight>,
    started: u64,
    /// The passes that were removed, and how many downloads had been started by then.
    cancelled: HashMap<(Entity, TypeId), u64>,
    /// The frames that the last delivered one took.
    pub delay: Option<u64>,
}

impl Downloads {
    pub fn add(&mut self, download: Download) {
        self.in_flight.push_back(InFlight { download, number: self.started, is_awaited: false });
        self.started += 1;
    }

    pub fn cancel(&mut self, owner: (Entity, TypeId)) {
        if !self.in_flight.is_empty() {
            self.cancelled.insert(owner, self.started);
        }
    }

    /// Takes those that are finished, but leaves those of entities that are `paused`.
    pub fn take_finished(&mut self, frame: u64, paused: impl Fn(Entity) -> bool) -> Vec<Finished> {
        // Queues run in order, so after one unfinished read the rest on that queue need no polling.
        let (mut busy_queues, mut behind) = (Vec::new(), EntityHashSet::default());
        self.take(frame, |in_flight| {
            let (entity, queue) = (in_flight.download.owner.0, in_flight.download.queue);
            let is_skipped =
                queue.is_some_and(|queue| busy_queues.contains(&queue)) || paused(entity) || in_flight.is_awaited;
            let is_running = !is_skipped && in_flight.is_running();
            busy_queues.extend(queue.filter(|_| is_running));
            // One that has to wait for an earlier one of its entity can still start its second read.
            let is_next = !behind.contains(&entity);
            let may_advance = !(is_skipped || is_running) && (is_next || in_flight.download.follow_up.is_some());
            let is_over =
                may_advance.then(|| in_flight.advance()).transpose().map(|over| over == Some(true) && is_next);
            behind.extend((is_over == Ok(false)).then_some(entity));
            is_over
        })
    }

    /// The passes that have a blocking download, for each of [`AWAITED`]. `takes_events` says whose events may come
    /// with a mirror.
    fn awaited_passes(&self, takes_events: impl Fn(Entity) -> bool) -> [HashSet<(Entity, TypeId)>; 3] {
        let all = || self.in_flight.iter().map(|in_flight| &in_flight.download);
        let owners = |delivery| HashSet::<_>::from_iter(all().filter(|it| it.delivery == delivery).map(|it| it.owner));
        let mut awaited = AWAITED.map(owners);
        let has_mirror = !awaited[0].is_empty();
        awaited[2].retain(|(entity, _)| has_mirror && takes_events(*entity));
        awaited
    }

    /// Waits for the blocking ones, and for the earlier ones of the same passes.
    pub fn take_blocking(&mut self, frame: u64, takes_events: impl Fn(Entity) -> bool) -> Vec<Finished> {
        let mut finished = Vec::new();
        for owners in self.awaited_passes(takes_events) {
            finished.extend(
                self.take(frame, |it| Ok(owners.contains(&it.download.owner) && (it.advance()? || it.advance()?))),
            );
        }
        finished
    }

    /// For a browser, which cannot wait: marks those that [`Self::take_blocking`] would take.
    pub fn await_blocking(&mut self, takes_events: impl Fn(Entity) -> bool) {
        let passes = self.awaited_passes(takes_events);
        for in_flight in &mut self.in_flight {
            in_flight.is_awaited |= passes.iter().any(|owners| owners.contains(&in_flight.download.owner));
        }
    }

    #[cfg(feature = "render")]
    pub fn has_awaited(&self) -> bool {
        self.in_flight.iter().any(|in_flight| in_flight.is_awaited)
    }

    /// Takes the marked ones together, once all have arrived. One that fails is taken at once.
    #[cfg(feature = "render")]
    pub fn take_awaited(&mut self, frame: u64) -> Vec<Finished> {
        let mut have_arrived = true;
        let mut finished = self.take(frame, |in_flight| {
            if in_flight.is_awaited {
                have_arrived &= !in_flight.is_running() && in_flight.advance()?;
            }
            Ok(false)
        });
        if have_arrived {
            finished.extend(self.take(frame, |it| Ok(it.is_awaited && it.download.delivery == Delivery::Mirror)));
            finished.extend(self.take(frame, |it| Ok(it.is_awaited && it.download.delivery != Delivery::Events)));
            finished.extend(self.take(frame, |it| Ok(it.is_awaited)));
        }
        finished
    }

    fn take(&mut self, now: u64, mut is_over: impl FnMut(&mut InFlight) -> Result<bool>) -> Vec<Finished> {
        let mut finished = Vec::new();
        for _ in 0..self.in_flight.len() {
            let Some(mut in_flight) = self.in_flight.pop_front() else { break };
            if self.cancelled.get(&in_flight.download.owner).is_some_and(|before| in_flight.number < *before) {
                continue;
            }
            match is_over(&mut in_flight) {
                Ok(false) => self.in_flight.push_back(in_flight),
                result => {
                    let Download { owner, deliver, arrival, .. } = in_flight.download;
                    self.delay = Some(now - arrival.frame);
                    finished.push(Finished { owner, result: result.map(|_| arrival), deliver });
                }
            }
        }
        self.cancelled.clear();
        finished
    }
}
