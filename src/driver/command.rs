//! The one path by which every command reaches a queue.

use std::{
    any::Any,
    collections::VecDeque,
    ptr::{null, null_mut},
    sync::Arc,
};

use smallvec::SmallVec;

use super::{
    Event, Queue, Result,
    ffi::{Ptr, Raw, call},
    hazards::{Touch, Waits},
    lock,
    memory::Block,
    store::{Kind, Native},
};

/// The parameters that all `clEnqueue…` functions share.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub queue: Ptr,
    pub wait_count: u32,
    pub waits: *const Ptr,
    pub event: *mut Ptr,
    /// Where a chain that breaks off leaves the event of its last step.
    broken_off: *mut Ptr,
}

impl At {
    /// Issues one command as several calls, each of which waits for the one before.
    pub fn chain<T>(
        &self,
        steps: impl Iterator<Item = T>,
        mut issue: impl FnMut(&Self, T) -> Result<()>,
    ) -> Result<()> {
        let (mut steps, mut previous) = (steps.peekable(), None::<Native>);
        while let Some(step) = steps.next() {
            let (mut at, wait, mut event) = (*self, previous.as_ref().map(Native::raw), null_mut());
            if let Some(wait) = &wait {
                (at.wait_count, at.waits) = (1, wait);
            }
            if steps.peek().is_some() {
                at.event = &mut event;
            }
            if let Err(error) = issue(&at, step) {
                // SAFETY: the slot outlives the issuing of the command, and takes over the event.
                unsafe { self.broken_off.write(wait.unwrap_or_default()) };
                std::mem::forget(previous);
                return Err(error);
            }
            previous = (!event.is_null()).then(|| Native::new(Raw(event), Kind::Event));
        }
        Ok(())
    }
}

/// Calls a `clEnqueue…` function, given only its own parameters.
macro_rules! enqueue {
    ($at:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let at: &$crate::driver::command::At = $at;
        $crate::driver::ffi::call!($name(at.queue, $($arg,)* at.wait_count, at.waits, at.event))
    }};
}
pub(super) use enqueue;

/// Host memory that a command reads or writes.
pub(super) type Host = Arc<dyn Any + Send + Sync>;
type Output<R> = Box<dyn FnOnce() -> R + Send + Sync>;
type Issue<'a> = Box<dyn FnMut(&At) -> Result<()> + 'a>;

/// A checked command.
pub(super) struct Plan<'a, R> {
    touches: SmallVec<[(&'a Block, Touch); 6]>,
    issue: Issue<'a>,
    host: Option<Host>,
    /// Runs once the command is in the queue, and gives what runs once it is complete.
    then: Box<dyn FnOnce() -> Output<R> + 'a>,
}

impl<'a> Plan<'a, ()> {
    pub fn new(
        touches: impl IntoIterator<Item = (&'a Block, Touch)>,
        issue: impl FnMut(&At) -> Result<()> + 'a,
    ) -> Self {
        let then = Box::new(|| Box::new(|| ()) as Output<()>);
        Self { touches: touches.into_iter().collect(), issue: Box::new(issue), host: None, then }
    }

    /// OpenCL refuses empty transfers and launches. Here they do nothing, in order.
    pub fn nothing() -> Self {
        // SAFETY: `at` holds a live queue and live events.
        Self::new([], |at| unsafe { enqueue!(at, clEnqueueMarkerWithWaitList()) })
    }

    /// Keeps `host` alive until the command is over.
    pub fn keeping(self, host: impl Any + Send + Sync) -> Self {
        Self { host: Some(Arc::new(host)), ..self }
    }

    pub fn giving<R, F: FnOnce() -> R + Send + Sync + 'static>(self, then: impl FnOnce() -> F + 'a) -> Plan<'a, R> {
        let then = Box::new(|| Box::new(then()) as Output<R>);
        Plan { touches: self.touches, issue: self.issue, host: self.host, then }
    }
}

/// The commands of a context that may not be over yet.
#[derive(Default)]
pub(super) struct InFlight {
    /// How many commands the main queue has been given.
    pub issued: u64,
    transfers: VecDeque<(Event, Host)>,
    /// Commands on the other queues.
    extra: VecDeque<Event>,
}

impl InFlight {
    /// The host memory of finished transfers, to be dropped outside the lock.
    pub fn take_finished(&mut self) -> Vec<Host> {
        self.extra.retain(|event| !event.is_over());
        let (over, running): (VecDeque<_>, _) = self.transfers.drain(..).partition(|(event, _)| event.is_over());
        self.transfers = running;
        over.into_iter().map(|(_, host)| host).collect()
    }

    pub fn is_idle(&self, main_done: u64) -> bool {
        self.issued == main_done && self.extra.iter().all(Event::is_over)
    }

    pub fn events(&self) -> Vec<Event> {
        self.transfers.iter().map(|(event, _)| event).chain(&self.extra).cloned().collect()
    }
}

/// A command that gives an `R`. Nothing happens until [`enqueue`](Self::enqueue),
/// [`track`](Self::track) or [`wait`](Self::wait), which also report any mistake in it.
#[must_use = "a command does nothing until `enqueue`, `track` or `wait`"]
pub struct Command<'a, R = ()> {
    queue: &'a Queue,
    after: SmallVec<[&'a Event; 2]>,
    plan: Result<Plan<'a, R>>,
}

impl Command<'_> {
    /// Puts the command in the queue, and gives no event.
    pub fn enqueue(self) -> Result<()> {
        self.submit(false).map(drop)
    }
}

impl<'a, R> Command<'a, R> {
    pub(super) fn new(queue: &'a Queue, plan: Result<Plan<'a, R>>) -> Self {
        Self { queue, after: SmallVec::new(), plan }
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
    pub(crate) fn track_unflushed(self) -> Result<Pending<R>> {
        let (event, output) = self.submit(true)?;
        let event = event.ok_or_else(|| super::fail!(Driver, "the driver made no event"))?;
        Ok(Pending { event, output })
    }

    /// Runs the command and waits for it.
    pub fn wait(self) -> Result<R> {
        self.track()?.wait()
    }

    fn submit(self, wants_event: bool) -> Result<(Option<Event>, Output<R>)> {
        let Self { queue, after, plan } = self;
        let mut plan = plan?;
        let context = &queue.context;
        after.iter().try_for_each(|event| context.check_owns(event.context_id(), "event"))?;
        plan.touches.iter().try_for_each(|(block, _)| context.check_owns(block.context_id(), "buffer or image"))?;
        // PoCL would wait for ever for an event that has already failed.
        after.iter().try_for_each(|event| event.poll().map(drop).map_err(|error| error.about("the wait list")))?;
        let event = context.retrying(|| issue(queue, &after, &mut plan, wants_event))?;
        let output = (plan.then)();
        // Another queue may wait for this command, which it may only do once it is flushed.
        if !queue.lane.is_main() {
            queue.flush()?;
        }
        Ok((event, output))
    }
}

fn issue<R>(queue: &Queue, after: &[&Event], plan: &mut Plan<'_, R>, wants_event: bool) -> Result<Option<Event>> {
    let (context, lane) = (&queue.context, &*queue.lane);
    // Declared before the lock, so that it is dropped after it.
    let mut finished = Vec::new();
    let mut in_flight = lock(&context.0.in_flight);

    let mut waits = Waits::default();
    for (block, touch) in &plan.touches {
        block.usage.conflicts(*touch, lane, &mut waits)?;
    }
    if waits.main_queue {
        let (main, mut marker) = (&context.0.main, null_mut());
        // SAFETY: the context keeps its main queue alive.
        unsafe { call!(clEnqueueMarkerWithWaitList(main.raw(), 0, null(), &mut marker)) }?;
        waits.events.push(Event::new(Raw(marker), context, false, Vec::new()));
        main.flush()?;
    }
    let list: SmallVec<[Ptr; 4]> = after.iter().copied().chain(&waits.events).map(Event::as_raw).collect();

    let needs_event = wants_event || plan.host.is_some() || !lane.is_main();
    let (mut raw_event, mut broken_off) = (null_mut(), null_mut());
    let issued = (plan.issue)(&At {
        queue: lane.raw(),
        wait_count: list.len() as u32,
        waits: if list.is_empty() { null() } else { list.as_ptr() },
        event: if needs_event { &mut raw_event } else { null_mut() },
        broken_off: &mut broken_off,
    });
    // The part of a failed command that is in the queue still has to be ordered and outlasted.
    match &issued {
        Err(error) if broken_off.is_null() => return Err(error.clone()),
        Err(_) => raw_event = broken_off,
        Ok(()) => {}
    }
    let event = (!raw_event.is_null())
        .then(|| Event::new(Raw(raw_event), context, queue.is_profiling(), Event::gates_of(after)));

    let may_be_cut_short = after.iter().copied().chain(&waits.events).any(Event::is_gated);
    for (block, touch) in &plan.touches {
        if may_be_cut_short {
            block.usage.doubt(&waits.events);
        }
        block.usage.record(*touch, lane, event.as_ref());
    }
    in_flight.issued += u64::from(lane.is_main());
    if let Some(event) = &event {
        // Without an `App` nothing else trims these lists.
        if !lane.is_main() {
            while in_flight.extra.pop_front_if(|event| event.is_over()).is_some() {}
            in_flight.extra.push_back(event.clone());
        }
        if let Some(host) = plan.host.clone() {
            finished.extend(std::iter::from_fn(|| in_flight.transfers.pop_front_if(|(event, _)| event.is_over())));
            in_flight.transfers.push_back((event.clone(), host));
        }
    }
    if issued.is_err() {
        let _ = lane.flush();
    }
    issued.map(|()| event)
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
