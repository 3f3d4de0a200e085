//! Knowing when a command is over.

use std::{
    ffi::c_void,
    ptr::null_mut,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    thread,
    time::{Duration, Instant},
};

use crate::driver::{
    device::info::{Device, DeviceType},
    sys::{
        api::{Ptr, Raw},
        browser::{IS_BROWSER, cannot_wait, run_later},
        call::{call, query},
        cl,
        error::{ClError, Result, fail, or_null},
        lock,
        native::{Native, ObjectKind},
    },
};

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventStatus {
    /// It is in the queue.
    Queued,
    /// The device has it.
    Submitted,
    /// The device is working on it.
    Running,
    /// It is done.
    Complete,
    /// It was stopped, with this code.
    Failed(i32),
}

/// When a command passed each stage, on the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timestamps {
    /// It was enqueued.
    pub queued: Duration,
    /// It was sent to the device.
    pub submitted: Duration,
    /// It began.
    pub started: Duration,
    /// It ended.
    pub ended: Duration,
}

/// The progress of one command. Releasing an event never stalls, so dropping the last clone does so
/// at once, inside an `App` too.
#[derive(Clone, Debug)]
pub struct Event(Arc<Inner>);

#[derive(Debug)]
pub(crate) enum EventObject {
    Native(Native),
    #[cfg(feature = "builtin")]
    BuiltIn(Arc<super::builtin::Progress>),
}

impl From<Raw> for EventObject {
    fn from(raw: Raw) -> Self {
        Self::Native(Native::new(raw, ObjectKind::Event))
    }
}

#[derive(Debug)]
struct Inner {
    object: EventObject,
    context_id: u64,
    source: EventSource,
    /// Of the user events that it is or waits for. The driver is never told that one failed.
    user_statuses: Vec<UserStatus>,
}

/// What an event has to know of the queue that made it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventSource {
    /// How long a wait polls before it is left to the driver.
    polls_for: Duration,
    /// Not every driver refuses the timestamps of a queue that does not profile.
    pub profiling: bool,
    /// Whether the driver may run commands on only one thread at a time.
    takes_turns: bool,
    /// The length of a tick of the device's clock, in thirds of a nanosecond.
    tick: u32,
}

impl EventSource {
    pub fn new(device: &Device, profiling: bool) -> Self {
        let polls_for = match device.device_type() {
            // A wait inside wgpu would keep the renderer from submitting.
            _ if device.is_builtin() => Duration::MAX,
            // CPU drivers sleep in `clWaitForEvents`, and GPU drivers spin.
            DeviceType::Cpu => Duration::ZERO,
            _ if device.is_nvidia() => Duration::MAX,
            // Intel's driver finds that a GPU has hung only while it waits.
            _ => Duration::from_secs(1),
        };
        // Apple's driver counts in the system's ticks, of which its own chips have 24 million a second.
        let tick = if device.is_apple() && device.vendor() == "Apple" { 125 } else { 3 };
        Self { polls_for, profiling, takes_turns: device.is_oclgrind(), tick }
    }

    /// To be held during a call that may run commands: a flush or a wait.
    pub fn turn(&self) -> Option<MutexGuard<'static, ()>> {
        static RUNNING: Mutex<()> = Mutex::new(());
        self.takes_turns.then(|| lock(&RUNNING))
    }
}

/// The status with which a user event was settled.
pub(crate) type UserStatus = Arc<OnceLock<i32>>;

/// How often to try a call whose failure no caller could fix.
pub(crate) const ATTEMPTS: usize = 4;

fn outcome(status: i32) -> Result<()> {
    if status < 0 { Err(ClError::from_code("a command", status)) } else { Ok(()) }
}

impl Event {
    pub(in crate::driver) fn new(
        object: EventObject,
        context_id: u64,
        source: EventSource,
        user_statuses: Vec<UserStatus>,
    ) -> Self {
        Self(Arc::new(Inner { object, context_id, source, user_statuses }))
    }

    pub(in crate::driver) fn object(&self) -> &EventObject {
        &self.0.object
    }

    /// The `cl_event`.
    #[inline]
    pub(in crate::driver) fn raw(&self) -> Result<Ptr> {
        match self.object() {
            EventObject::Native(native) => Ok(native.raw()),
            #[cfg(feature = "builtin")]
            EventObject::BuiltIn(_) => Err(crate::driver::sys::error::needs_driver("OpenCL handles")),
        }
    }

    pub(in crate::driver) fn context_id(&self) -> u64 {
        self.0.context_id
    }

    /// The user events that a command inherits by waiting for `events`. Those that have completed are left
    /// out, so that a long chain of commands does not collect them.
    pub(in crate::driver) fn user_statuses_of(events: &[&Self]) -> Vec<UserStatus> {
        let all = events.iter().flat_map(|event| &event.0.user_statuses);
        let mut statuses: Vec<_> = all.filter(|status| status.get() != Some(&cl::CL_COMPLETE)).cloned().collect();
        statuses.sort_by_key(Arc::as_ptr);
        statuses.dedup_by(|a, b| Arc::ptr_eq(a, b));
        statuses
    }

    /// The command's status as OpenCL numbers it.
    fn code(&self) -> Result<i32> {
        match self.object() {
            EventObject::Native(native) => {
                let mut status = 0i32;
                let (name, value) = (cl::CL_EVENT_COMMAND_EXECUTION_STATUS, (&raw mut status).cast());
                // SAFETY: the event is alive, and the answer is one `i32`.
                unsafe { call!(clGetEventInfo(native.raw(), name, size_of::<i32>(), value, null_mut())) }?;
                Ok(status)
            }
            #[cfg(feature = "builtin")]
            EventObject::BuiltIn(progress) => Ok(match progress.poll() {
                Ok(true) => cl::CL_COMPLETE,
                Ok(false) if progress.is_held() => cl::CL_QUEUED,
                Ok(false) => cl::CL_SUBMITTED,
                Err(error) => error.code().unwrap_or(cl::CL_INVALID_OPERATION),
            }),
        }
    }

    /// How far the command has come.
    pub fn status(&self) -> Result<EventStatus> {
        let status = self.code()?;
        Ok(match status {
            cl::CL_COMPLETE => {
                let failure = self.0.user_statuses.iter().filter_map(|it| it.get().copied()).find(|&status| status < 0);
                failure.map_or(EventStatus::Complete, EventStatus::Failed)
            }
            cl::CL_RUNNING => EventStatus::Running,
            cl::CL_SUBMITTED => EventStatus::Submitted,
            ..0 => EventStatus::Failed(status),
            _ => EventStatus::Queued,
        })
    }

    /// Whether the command is done. It is an error if the command failed.
    pub fn poll(&self) -> Result<bool> {
        match (self.status()?, self.object()) {
            // It has the reason in words.
            #[cfg(feature = "builtin")]
            (EventStatus::Failed(code), EventObject::BuiltIn(progress)) => {
                progress.poll().and(outcome(code)).map(|()| true)
            }
            (EventStatus::Failed(code), _) => outcome(code).map(|()| true),
            (status, _) => Ok(status == EventStatus::Complete),
        }
    }

    /// Whether the driver says that the command has ended, well or badly.
    pub(crate) fn is_over(&self) -> bool {
        matches!(self.status(), Ok(EventStatus::Complete | EventStatus::Failed(_)))
    }

    /// Waits until the command is done, without spinning a core. In a browser it is an error unless it is done already.
    pub fn wait(&self) -> Result<()> {
        /// A sleep lasts at least about this long, so a shorter wait is better spent polling.
        const SPIN_FOR: Duration = Duration::from_micros(100);
        const NAP: Duration = Duration::from_micros(40);
        const LONGEST_NAP: Duration = Duration::from_millis(1);

        self.submit();
        if IS_BROWSER {
            return if self.poll()? { Ok(()) } else { Err(cannot_wait()) };
        }
        let start = Instant::now();
        loop {
            match start.elapsed() {
                waited if waited >= self.0.source.polls_for => break,
                _ if self.poll()? => return Ok(()),
                waited if waited < SPIN_FOR => std::hint::spin_loop(),
                waited => thread::sleep((waited / 64).clamp(NAP, LONGEST_NAP)),
            }
        }
        let (raw, _turn) = (self.raw()?, self.0.source.turn());
        // SAFETY: the list is one live event.
        let waited = unsafe { call!(clWaitForEvents(1, &raw)) };
        // The event's own code says more than the wait's.
        self.poll().and(waited)
    }

    /// Flushes a command of the built-in device, which may have been left for the renderer to submit. Returns whether
    /// the wgpu queue now has it, so that all later submissions there come after it.
    pub(crate) fn submit(&self) -> bool {
        match self.object() {
            EventObject::Native(_) => false,
            #[cfg(feature = "builtin")]
            EventObject::BuiltIn(progress) => {
                let is_recorded = !progress.is_held();
                progress.submit();
                is_recorded
            }
        }
    }

    /// Waits until the command can no longer touch host memory. A failed wait does not show that, so
    /// it is repeated; a driver that keeps failing it has lost the device, and the command with it.
    pub(in crate::driver) fn wait_until_over(&self) {
        let _ = (0..ATTEMPTS).any(|_| self.wait().is_ok() || self.is_over());
    }

    /// Waits until all the commands are over, and returns the first failure.
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Event>) -> Result<()> {
        events.into_iter().map(Self::wait).fold(Ok(()), Result::and)
    }

    /// When the command passed each stage. It has to be complete, and from a profiling queue.
    pub fn timestamps(&self) -> Result<Timestamps> {
        if !self.0.source.profiling || !self.poll()? {
            return Err(fail!(Invalid, "timestamps need a complete command from a queue made `with_profiling`"));
        }
        let raw = match self.object() {
            EventObject::Native(native) => native.raw(),
            #[cfg(feature = "builtin")]
            EventObject::BuiltIn(progress) => {
                let [started, ended] = progress.times()?;
                return Ok(Timestamps { queued: started, submitted: started, started, ended });
            }
        };
        // SAFETY: the event is alive.
        let at = |name| unsafe { query!(clGetEventProfilingInfo(raw, name)) };
        let at = |name| at(name).map(|info| Duration::from_nanos(info.get()) * self.0.source.tick / 3);
        Ok(Timestamps {
            queued: at(cl::CL_PROFILING_COMMAND_QUEUED)?,
            submitted: at(cl::CL_PROFILING_COMMAND_SUBMIT)?,
            started: at(cl::CL_PROFILING_COMMAND_START)?,
            ended: at(cl::CL_PROFILING_COMMAND_END)?,
        })
    }

    /// Calls `callback` when the command is over. It runs on a thread of its own, so it may block or
    /// use OpenCL, and a panic in it never reaches the driver. In a browser it runs between two frames.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        if IS_BROWSER {
            self.submit();
            self.clone().poll_later(callback);
            return Ok(());
        }
        // PoCL never calls back for an event that fails, so the thread waits by itself.
        let event = self.clone();
        let run = move || {
            event.wait_until_over();
            let result = event.wait();
            drop(event);
            callback(result);
        };
        let spawned = thread::Builder::new().name("OpenCL callback".into()).spawn(run);
        spawned.map(drop).map_err(|error| fail!(OutOfMemory, "no thread could be started for a callback ({error})"))
    }

    fn poll_later(self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        run_later(move || match self.poll() {
            Ok(false) => self.poll_later(callback),
            result => callback(result.map(drop)),
        });
    }

    /// The `cl_event`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        or_null(self.raw())
    }
}
