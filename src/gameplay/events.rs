//! Events from kernels to observers.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use crate::{
    disabling::EvenDisabled,
    driver::{ClError, Result, Sealed, Staging, fail, lock},
    memory::{
        Allocation, Allocator, ClBuffer, Derived, EventRoom, EventSize, HEADER_BYTES, MemoryRef, Operation, bcl_events,
        label,
    },
    pass::{Arrival, ClPass, Delivery, Download, Prepare, Readiness, Record, Uses},
    program::ElementType,
    schedule::{self, ClContext, Preparation},
};

/// At least this much is read with the count, so that a few events need no second read.
const FIRST_READ_BYTES: usize = 1024;

/// A buffer to which kernels append events with `bcl_push` of `<bevy_opencl/events.h>`. Pass its entity for a
/// `global bcl_events *`, and observe [`ClEventsReceived`] on it. A [`ClMessagePlugin`](crate::ClMessagePlugin) has
/// one of these for a type, which needs no capacity and no argument.
///
/// After each frame's and each tick's work the events leave for the host, and the buffer is empty again. With a
/// [`ClPassOf`](crate::ClPassOf) that happens at its place in the pipeline instead. If a job on a
/// [`ClQueue`](crate::ClQueue) pushes, give this entity that queue too, or the frame waits for the job.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn listen(commands: &mut Commands) {
///     commands.spawn(ClEvents::new::<Vec2>(256)).observe(|hits: On<ClEventsReceived>| {
///         println!("hits at {:?}", hits.to_vec::<Vec2>());
///     });
/// }
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = add_buffer)]
#[require(Derived)]
pub struct ClEvents {
    element: ElementType,
    capacity: usize,
    /// With this, the capacity is only the one that it starts with.
    room: Option<EventRoom>,
}

impl ClEvents {
    /// Room for `capacity` events of type `T` in each frame or tick. Insert another to change that; no event is lost.
    pub fn new<T: Pod>(capacity: usize) -> Self {
        Self { element: ElementType::of::<T>(), capacity, room: None }
    }

    /// Room for one event from each work-item of the kernels that may push, up to 64 MiB, as a message has. Past that,
    /// `dropped` counts them and the room grows.
    pub fn growing<T: Pod>() -> Self {
        let room = EventRoom::new(EventSize(size_of::<T>().max(1)));
        Self { room: Some(room), ..Self::new::<T>(EventRoom::MIN_CAPACITY) }
    }

    /// The type of its events.
    pub fn element(&self) -> ElementType {
        self.element
    }

    fn header(&self) -> Result<bcl_events> {
        const MOST: usize = bcl_events::MAX_CAPACITY;
        let (element, capacity) = (self.element, self.capacity);
        match u32::try_from(element.size()) {
            Ok(size @ 1..) if capacity <= MOST => {
                Ok(bcl_events { capacity: capacity as u32, size, ..Zeroable::zeroed() })
            }
            Ok(1..) => Err(fail!(Invalid, "a capacity of {capacity} is more than the limit of {MOST}")),
            _ => Err(fail!(Invalid, "`{element}` has no size, so it cannot be an event; use a `u32`")),
        }
    }

    fn buffer_len(&self) -> usize {
        1 + self.capacity.saturating_mul(self.element.size()).div_ceil(HEADER_BYTES)
    }

    fn empty_buffer(&self) -> ClBuffer {
        let Ok(header) = self.header() else { return ClBuffer::zeroed::<bcl_events>(1) };
        let mut buffer = ClBuffer::zeroed::<bcl_events>(self.buffer_len());
        // A size that overflows fails the buffer itself.
        let _ = buffer.write(0, &[header]);
        buffer
    }
}

/// What an entity's buffer was made for, and what has been said about it.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
struct Made {
    element: ElementType,
    /// The last wrong size that was reported.
    wrong_size: u32,
    has_dropped: bool,
}

/// Writes the capacity in a header, and leaves the events so far.
struct SetCapacity(u32);

impl Operation for SetCapacity {
    fn apply(&self, memory: MemoryRef, allocator: &Allocator) -> Result<()> {
        let MemoryRef::Buffer(buffer) = memory else { return Ok(()) };
        bcl_events::set_capacity(&allocator.queue, buffer.whole, self.0)
    }
}

fn add_buffer(mut world: DeferredWorld, hook: HookContext) {
    schedule::prepare_with(&mut world, Preparation::Events, renew_after_loss);
    world.commands().entity(hook.entity).queue_silenced(|mut entity: EntityWorldMut| {
        let Some(events) = entity.get::<ClEvents>().cloned() else { return };
        let is_same_type = entity.get::<Made>().is_some_and(|made| made.element == events.element);
        // One that grows has no capacity to advise.
        let made = Made { element: events.element, wrong_size: 0, has_dropped: events.room.is_some() };
        entity.insert((made, EventSize(events.element.size())));
        match events.room.clone() {
            Some(room) => entity.insert(room),
            None => entity.remove::<EventRoom>(),
        };
        // The buffer may have events, so it is kept, and it does not shrink.
        if let (true, Ok(header), Some(mut buffer)) = (is_same_type, events.header(), entity.get_mut::<ClBuffer>())
            && let len = buffer.len().max(events.buffer_len())
            && buffer.resize(len).is_ok()
        {
            return buffer.push_operation(Arc::new(SetCapacity(header.capacity)));
        }
        entity.insert(events.empty_buffer());
    });
}

/// Memory comes back zeroed from a loss, and a zeroed header takes no events.
fn renew_after_loss(
    context: Option<Res<ClContext>>,
    mut all: Query<(&ClEvents, &mut ClBuffer), EvenDisabled>,
    mut epoch: Local<Option<u64>>,
) {
    let now = context.map(|context| context.epoch);
    if std::mem::replace(&mut *epoch, now) != now {
        for (events, mut buffer) in &mut all {
            *buffer = events.empty_buffer();
        }
    }
}

/// What a [`ClEvents`] has sent.
#[derive(Default)]
pub struct Drained {
    /// The count of writes that its buffer had when it was emptied.
    writes: Option<u64>,
    /// How many bytes of events arrived last.
    last_bytes: Arc<AtomicUsize>,
    /// The frame that it was last emptied in, and what has arrived of that.
    latest: Option<(u64, Arc<Mutex<Gathered>>)>,
    /// Earlier memory whose events have been read. Allocating a large buffer for each tick would be slow.
    spare: Arc<Mutex<Option<Allocation>>>,
}

/// The events of one frame's ticks and work. They are told of together, if they arrive so.
#[derive(Default)]
struct Gathered {
    /// The reads that are still on their way.
    awaited: usize,
    bytes: Vec<u8>,
    dropped: usize,
}

impl ClPass for ClEvents {
    type State = Drained;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        uses.write_own();
    }

    fn prepare(&self, _: &mut Drained, cx: &mut Prepare) -> Result<Readiness> {
        let checked = self.header().and_then(|_| cx.buffer::<bcl_events>(cx.entity())?.slice(..1));
        checked.map(|_| Readiness::Ready).map_err(|error| error.about("`ClEvents`"))
    }

    fn record(&self, drained: &mut Drained, cx: &mut Record) -> Result<()> {
        self.drain(drained, cx).map_err(|error| error.about("`ClEvents`"))
    }
}

impl ClEvents {
    /// Reads the count with about as many events as came last time. The entity gets other memory, so that the
    /// rest can still be read once the count is known.
    fn drain(&self, drained: &mut Drained, cx: &mut Record) -> Result<()> {
        let (entity, queue, element) = (cx.entity(), cx.queue(), self.element);
        let buffer = cx.slots.buffer(entity.into())?;
        let (full, mut header) = (buffer.whole.clone(), self.header()?);
        if let Some(room) = &self.room {
            room.note_emptied();
            header.capacity = EventSize(element.size()).capacity(full.len()) as u32;
        }
        if drained.writes == Some(full.view().writes()) {
            return Ok(());
        }
        let guess = drained.last_bytes.load(Relaxed);
        let first = (HEADER_BYTES + (guess + guess / 4).max(FIRST_READ_BYTES)).min(full.len());
        let read = queue.stage(full.slice(..first)?.view()).track_unflushed()?;
        let spare = lock(&drained.spare).take().filter(|spare| spare.data.len() == full.len());
        let empty = spare.map_or_else(|| cx.allocator.allocate(full.len(), false), Ok)?;
        queue.write(&empty.data.slice(..HEADER_BYTES)?, bytemuck::bytes_of(&header)).enqueue()?;
        drained.writes = Some(empty.data.view().writes());
        cx.outputs.replaced = Some(empty);

        let (last_bytes, later) = (drained.last_bytes.clone(), queue.clone());
        let (room, spare, bands) = (self.room.clone(), drained.spare.clone(), buffer.bands.cloned().map(Box::new));
        let read_rest = move |start: &[Staging]| {
            let bcl_events { count, dropped, .. } = header_of(start);
            let end = (HEADER_BYTES + count as usize * element.size()).min(full.len());
            last_bytes.store(end - HEADER_BYTES, Relaxed);
            let rest = (end > first).then(|| later.stage(full.slice(first..end)?.view()).track()).transpose();
            if let Some(room) = room {
                room.note_pushed((count as usize).saturating_add(dropped as usize));
                *lock(&spare) = Some(Allocation { bands, ..Allocation::of(full) });
            }
            rest
        };
        drained.latest.take_if(|(frame, _)| *frame != cx.frame());
        let gathered = drained.latest.get_or_insert_with(|| (cx.frame(), default())).1.clone();
        lock(&gathered).awaited += 1;
        let deliver = move |world: &mut World, arrival: Arrival| receive(world, entity, element, &gathered, arrival);
        let download = Download::new::<Self>(cx.origin(), vec![read], Delivery::Events, deliver);
        cx.outputs.downloads.push(download.then(read_rest));
        Ok(())
    }
}

fn header_of(reads: &[Staging]) -> bcl_events {
    bytemuck::pod_read_unaligned(&reads[0].bytes()[..HEADER_BYTES])
}

fn receive(world: &mut World, entity: Entity, element: ElementType, gathered: &Mutex<Gathered>, arrival: Arrival) {
    let (header, reads) = (header_of(&arrival.reads), &arrival.reads);
    let mut so_far = lock(gathered);
    let end = so_far.bytes.len() + header.count as usize * element.size();
    so_far.bytes.extend_from_slice(&reads[0].bytes()[HEADER_BYTES..]);
    so_far.bytes.extend_from_slice(reads.get(1).map_or(&[], Staging::bytes));
    so_far.bytes.truncate(end);
    so_far.dropped += header.dropped as usize;
    so_far.awaited -= 1;
    let Gathered { bytes, dropped, .. } = if so_far.awaited == 0 { std::mem::take(&mut *so_far) } else { default() };
    drop(so_far);

    tell_of_mistakes(world, entity, element, header);
    if !bytes.is_empty() || dropped > 0 {
        world.trigger(ClEventsReceived { entity, frame: arrival.frame, dropped, element, bytes });
    }
}

fn tell_of_mistakes(world: &mut World, entity: Entity, element: ElementType, header: bcl_events) {
    let bcl_events { count, dropped, wrong_size, .. } = header;
    let Some(mut made) = world.get_mut::<Made>(entity) else { return };
    let is_first_drop = dropped > 0 && !std::mem::replace(&mut made.has_dropped, true);
    let is_new_size = wrong_size != 0 && std::mem::replace(&mut made.wrong_size, wrong_size) != wrong_size;
    if is_first_drop {
        let (name, needed) = (label(entity, world.get(entity)), u64::from(count) + u64::from(dropped));
        tracing::warn!("`ClEvents` {name} dropped {dropped} events; a capacity of {needed} would have fitted them");
    }
    if is_new_size {
        let size = element.size();
        let error =
            fail!(Argument, "a kernel pushed {wrong_size} bytes, but a `{element}` has {size}; pass its `sizeof`");
        schedule::report(entity, error.about("`ClEvents`")).apply(world);
    }
}

/// The events that kernels pushed to a [`ClEvents`] in one frame, in no promised order. A frame with none
/// triggers nothing. When a tick writes an exact mirror, the events so far arrive with the components.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClEventsReceived {
    /// The entity that has the `ClEvents`.
    pub entity: Entity,
    /// The frame in which they were pushed, from 0.
    pub frame: u64,
    /// How many more were pushed than there was room for.
    pub dropped: usize,
    element: ElementType,
    bytes: Vec<u8>,
}

impl ClEventsReceived {
    /// The events. If `T` is not their type, that is logged and there are none.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        self.try_to_vec().inspect_err(|error| tracing::error!("{error}")).unwrap_or_default()
    }

    /// The events, if `T` is their type.
    pub fn try_to_vec<T: Pod>(&self) -> Result<Vec<T>, ClError> {
        self.element.read(&self.bytes)
    }
}
