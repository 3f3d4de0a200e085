//! The one path by which every command reaches a queue.

use std::{iter, sync::atomic::Ordering::Relaxed};

use smallvec::SmallVec;

use super::{
    handle::Queue,
    native,
    operation::{Call, Operation, Output},
};
use crate::driver::{
    context::{
        event::{Event, EventObject},
        handle::Context,
        hazards::{UseKind, Waits},
        in_flight::HostData,
        native_queue::{NativeQueue, QueueObject},
    },
    memory::object::MemObject,
    sys::{
        error::{Result, fail},
        lock,
    },
};

/// A command that gives an `R`. Nothing happens until [`enqueue`](Self::enqueue),
/// [`track`](Self::track) or [`wait`](Self::wait), which also report any mistake in it.
#[must_use = "a command does nothing until `enqueue`, `track` or `wait`"]
pub struct Command<'a, R = ()> {
    queue: &'a Queue,
    after: SmallVec<[&'a Event; 2]>,
    operation: Result<Operation<'a, R>>,
}

impl Command<'_> {
    /// Puts the command in the queue, and gives no event.
    #[inline]
    pub fn enqueue(mut self) -> Result<()> {
        self.submit(false)?;
        self.flush_extra_queue()
    }
}

impl<'a, R> Command<'a, R> {
    #[inline]
    pub(in crate::driver) fn new(queue: &'a Queue, operation: Result<Operation<'a, R>>) -> Self {
        Self { queue, after: SmallVec::new(), operation }
    }

    /// Holds the command back until `events` are complete.
    pub fn after(mut self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        self.after.extend(events);
        self
    }

    /// Puts the command in the queue, flushes it, and returns at once.
    pub fn track(self) -> Result<Pending<R>> {
        let queue = self.queue;
        let pending = self.track_unflushed()?;
        queue.flush()?;
        Ok(pending)
    }

    /// As [`Self::track`], for callers that flush before anything waits.
    pub(crate) fn track_unflushed(mut self) -> Result<Pending<R>> {
        let event = self.submit(true)?;
        let flushed = self.flush_extra_queue();
        // Also after a failed flush, because a mapping has to be undone.
        let output = (self.operation?.then)();
        flushed?;
        Ok(Pending { event: event.ok_or_else(|| fail!(Driver, "the driver made no event"))?, output })
    }

    /// Runs the command and waits for it.
    pub fn wait(self) -> Result<R> {
        self.track()?.wait()
    }

    #[inline]
    fn submit(&mut self, wants_event: bool) -> Result<Option<Event>> {
        let Self { queue, after, operation } = self;
        let Operation { uses, call, host, needs_event, .. } = operation.as_mut().map_err(|error| error.clone())?;
        let context = &queue.context;
        for event in after.iter() {
            context.check_owns(event.context_id(), "event")?;
            // PoCL would wait for ever for an event that has already failed.
            event.poll().map_err(|error| error.about("the wait list"))?;
        }
        uses.iter().try_for_each(|(object, _)| context.check_owns(object.context_id(), "buffer or image"))?;
        context.retrying(|| queue.issue(after, uses, call, host.as_ref(), wants_event || *needs_event))
    }

    /// Another queue may wait for this command, which it may only do once it is flushed. The main queue is
    /// flushed when that happens.
    #[inline]
    fn flush_extra_queue(&self) -> Result<()> {
        if self.queue.native.id.is_main { Ok(()) } else { self.queue.native.flush_for_others() }
    }
}

impl Queue {
    /// Finds what a command has to wait for, gives it to the back end, and records it, all under one lock.
    fn issue(
        &self,
        after: &[&Event],
        uses: &[(&MemObject, UseKind)],
        call: &mut Call<'_>,
        host: Option<&HostData>,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let (context, id) = (&self.context, self.native.id);
        // Declared before the lock, so that it is dropped after it.
        let _finished;
        let mut in_flight = lock(&context.0.in_flight);

        let mut waits = Waits::default();
        for (object, kind) in uses {
            object.history.conflicts(*kind, id, &mut waits)?;
        }
        if waits.main_queue {
            waits.events.push(mark_main_queue(context)?);
        }

        let needs_event = wants_event || host.is_some() || !id.is_main;
        let (event, issued) = send(&self.native, call, after.iter().copied().chain(&waits.events), needs_event);
        match (&issued, &event) {
            (Ok(()), _) => context.0.store.count_traffic(call.traffic()),
            (Err(error), None) => return Err(error.clone()),
            // The part of the command that is in the queue still has to be ordered and waited for.
            (Err(_), Some(_)) => _ = self.flush(),
        }
        let event =
            event.map(|event| Event::new(event, context.id(), self.native.events, Event::user_statuses_of(after)));

        for (object, kind) in uses {
            object.history.record(*kind, id, event.as_ref());
        }
        // The built-in device's queues are one, which the frame submits.
        if id.is_main || self.native.device.is_builtin() {
            context.0.issued.store(context.commands_issued() + 1, Relaxed);
        }
        if let (false, Some(event)) = (id.is_main, &event) {
            in_flight.add_extra(event);
        }
        if let (Some(event), Some(host)) = (&event, host) {
            _finished = in_flight.add_transfer(event, host.clone());
        }
        issued.map(|()| event)
    }
}

/// Gives `call` to the queue's back end. A call that fails halfway has an event too.
#[inline]
fn send<'a>(
    queue: &NativeQueue,
    call: &mut Call<'_>,
    waits: impl Iterator<Item = &'a Event>,
    needs_event: bool,
) -> (Option<EventObject>, Result<()>) {
    match &queue.object {
        QueueObject::Native(raw) => native::issue(*raw, call, waits, needs_event),
        #[cfg(feature = "builtin")]
        QueueObject::BuiltIn(context) => match super::builtin::issue(context, queue, call, waits, needs_event) {
            Ok(event) => (event, Ok(())),
            Err(error) => (None, Err(error)),
        },
    }
}

/// An event for all that the main queue has been given.
fn mark_main_queue(context: &Context) -> Result<Event> {
    let main = &context.0.main;
    let (marker, issued) = send(main, &mut Call::Marker, iter::empty(), true);
    let marker = issued.and_then(|()| marker.ok_or_else(|| fail!(Driver, "the driver made no event")))?;
    let event = Event::new(marker, context.id(), main.events, Vec::new());
    main.flush_for_others().map(|()| event)
}

/// A command in flight. It is safe to drop: the command runs on, and keeps its host memory.
pub struct Pending<R = ()> {
    event: Event,
    output: Output<R>,
}

impl<R> Pending<R> {
    /// The command's event, for polling and for wait lists.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// The command's event, without its result.
    pub fn into_event(self) -> Event {
        self.event
    }

    /// Waits for the command, and gives its result.
    pub fn wait(self) -> Result<R> {
        self.event.wait()?;
        Ok((self.output)())
    }
}

impl<R> std::fmt::Debug for Pending<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pending").field(&self.event).finish()
    }
}
