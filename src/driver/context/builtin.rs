//! A context on the built-in device, and its events.
//!
//! The device has one queue, which runs in order. So a command that waits for an event has only to be recorded after
//! that event's command. One that waits for a user event stays on the host until then, with all that follow it.

use std::{
    mem::MaybeUninit,
    sync::{Arc, LazyLock, Mutex, OnceLock},
    thread,
    time::Duration,
};

use bevy_opencl_device as device;

use super::{hazards::QueueId, worker::Worker};
use crate::driver::sys::{
    api::Raw,
    error::{ClError, Result, fail},
    lock,
    shallow::Shallow,
};

/// Records a command. It gives the bytes that it reads for the host, if any.
pub(crate) type Action = Box<dyn FnOnce(&device::Queue) -> device::Result<Option<Download>> + Send>;

/// Bytes for the host, and where they go. That memory is kept alive, and left alone, until the command is over.
pub(crate) struct Download(pub device::Readback, pub Raw);

pub(crate) struct BuiltInContext {
    /// Makes pipelines. It is dropped first, and waits for the one that it has begun.
    pub worker: Worker,
    pub device: Shallow<device::Device>,
    pub reports: Arc<Reports>,
    /// In the order of their calls.
    held: Mutex<Vec<Held>>,
}

/// A command that waits for a user event, or behind one that does.
struct Held {
    queue: QueueId,
    after: Vec<Arc<Progress>>,
    action: Action,
    progress: Arc<Progress>,
}

impl BuiltInContext {
    pub fn new(adapter: &device::Adapter) -> Result<Self> {
        let device = Shallow::from(adapter.open()?);
        device.queue().prepare_transfers()?;
        Ok(Self { worker: Worker::default(), device, reports: Arc::default(), held: Mutex::default() })
    }

    /// The progress of a command that has not been recorded, or of a user event.
    pub fn new_progress(&self, is_timed: bool) -> Arc<Progress> {
        let (device, reports) = (self.device.clone(), self.reports.clone());
        let is_timed = is_timed && device.info().has_timestamps;
        Arc::new(Progress { device, reports, is_timed, state: Mutex::new(State::Held).into() })
    }

    /// Records a command, or holds it back. `progress` follows it, if the caller wants an event.
    pub fn issue<'a>(
        &self,
        queue: QueueId,
        after: impl Iterator<Item = &'a Arc<Progress>>,
        action: Action,
        progress: Option<&Arc<Progress>>,
    ) -> Result<()> {
        let mut held = lock(&self.held);
        let after: Vec<_> = after.filter(|earlier| earlier.is_held()).cloned().collect();
        if after.is_empty() && held.iter().all(|earlier| earlier.queue != queue) {
            return match progress {
                Some(progress) => progress.record(action),
                None => Ok(action(self.device.queue()).map(drop)?),
            };
        }
        let progress = progress.cloned().unwrap_or_else(|| self.new_progress(false));
        held.push(Held { queue, after, action, progress });
        Ok(())
    }

    /// Completes a user event, and starts the commands that nothing else holds back.
    pub fn settle(&self, user_event: &Progress) {
        let mut held = lock(&self.held);
        *lock(&user_event.state) = State::Over(Ok(None));
        let mut stopped_queues = Vec::new();
        for command in std::mem::take(&mut *held) {
            if stopped_queues.contains(&command.queue) || command.after.iter().any(|earlier| earlier.is_held()) {
                if !stopped_queues.contains(&command.queue) {
                    stopped_queues.push(command.queue);
                }
                held.push(command);
            } else if let Err(error) = command.progress.record(command.action) {
                tracing::warn!("a command that waited for a user event failed: {error}");
                *lock(&command.progress.state) = State::Over(Err(error));
            }
        }
        drop(held);
        // If this fails, so does each of the commands.
        let _ = self.device.queue().flush();
    }

    /// Waits for all commands that are not held back. A browser can only start them.
    pub fn finish(&self) -> Result<()> {
        cfg_select! {
            target_family = "wasm" => self.device.queue().flush()?,
            _ => self.device.queue().finish()?,
        }
        self.reports.collect(&self.device)
    }
}

/// What becomes of the text that kernels print, and of their faults.
#[derive(Default)]
pub(crate) struct Reports {
    /// Whether programs are built with checks. It is set once an `App` takes the faults.
    pub checks: OnceLock<bool>,
    /// With no `App` to tell, a fault fails every later command, since its results are wrong.
    fault: OnceLock<ClError>,
}

impl Reports {
    /// Looks at the launches that are over.
    pub fn collect(&self, device: &device::Device) -> Result<()> {
        for line in device.queue().take_printed()?.lines() {
            tracing::info!(target: "bevy_opencl::printf", "{line}");
        }
        if self.checks.get().is_none()
            && let Some(fault) = device.queue().take_faults()?.first()
        {
            self.fault.get_or_init(|| fault_error(fault));
        }
        self.fault.get().cloned().map_or(Ok(()), Err)
    }
}

pub(crate) fn fault_error(fault: &device::Fault) -> ClError {
    match fault.kind {
        device::FaultKind::LoopLimit => fail!(Unsupported, "{fault}"),
        _ => fail!(OutOfBounds, "{fault}"),
    }
}

/// How far one command has come.
pub(crate) struct Progress {
    device: Shallow<device::Device>,
    reports: Arc<Reports>,
    is_timed: bool,
    state: Shallow<Mutex<State>>,
}

enum State {
    Held,
    Recorded {
        event: device::Event,
        download: Option<Download>,
        timestamps: Option<Box<[device::Timestamp; 2]>>,
    },
    /// With its start and its end, if it was timed.
    Over(Result<Option<[Duration; 2]>>),
}

impl Progress {
    fn record(&self, action: Action) -> Result<()> {
        let queue = self.device.queue();
        let start = self.is_timed.then(|| queue.timestamp()).transpose()?;
        let download = action(queue)?;
        let timestamps = match start {
            Some(start) => Some(Box::new([start, queue.timestamp()?])),
            None => None,
        };
        *lock(&self.state) = State::Recorded { event: queue.event()?, download, timestamps };
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        matches!(*lock(&self.state), State::Held)
    }

    /// Makes sure that the device starts on the command, unless it is held back.
    pub fn submit(&self) {
        let is_unflushed = matches!(&*lock(&self.state), State::Recorded { event, .. } if !event.is_submitted());
        if is_unflushed {
            // A failure ends the command, which `poll` then reports.
            let _ = self.device.queue().flush();
        }
    }

    /// Whether the command is complete. By then the host has what it read.
    pub fn poll(&self) -> Result<bool> {
        let state = &mut *lock(&self.state);
        match state {
            State::Held => Ok(false),
            State::Over(result) => result.clone().map(|_| true),
            State::Recorded { event, download, timestamps } => {
                let has_run = self.has_run(event);
                if has_run == Ok(false) {
                    return has_run;
                }
                let result = has_run
                    .and_then(|_| self.reports.collect(&self.device))
                    .and_then(|()| receive(download.as_ref(), timestamps.as_deref()));
                *state = State::Over(result.clone());
                result.map(|_| true)
            }
        }
    }

    fn has_run(&self, event: &device::Event) -> Result<bool> {
        if event.is_submitted() && !event.is_complete()? {
            self.device.queue().poll()?;
        }
        Ok(event.is_complete()?)
    }

    /// When a complete command began and ended.
    pub fn times(&self) -> Result<[Duration; 2]> {
        match *lock(&self.state) {
            State::Over(Ok(Some(times))) => Ok(times),
            _ => Err(fail!(Unsupported, "{} has no timestamps", self.device.info().adapter.name)),
        }
    }
}

fn receive(download: Option<&Download>, timestamps: Option<&[device::Timestamp; 2]>) -> Result<Option<[Duration; 2]>> {
    if let Some(Download(readback, host)) = download {
        readback.with_bytes(|bytes| {
            // SAFETY: a download's memory has room for its bytes, and is kept for it alone until the caller has ended it.
            copy_on_threads(bytes, unsafe { std::slice::from_raw_parts_mut(host.get().cast(), bytes.len()) })
        })??;
    }
    let Some([start, end]) = timestamps else { return Ok(None) };
    Ok(Some([start.get()?, end.get()?]))
}

/// wgpu frees a mapping when its device is lost, so the bytes have to be copied out. One core copies at a quarter of
/// the speed at which they arrive. A task pool would run other tasks here, under the caller's locks.
fn copy_on_threads(source: &[u8], target: &mut [MaybeUninit<u8>]) -> Result<()> {
    const LEAST_PART: usize = 2 << 20;
    static THREADS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, |it| it.get().min(4)));
    let part = source.len().div_ceil(*THREADS).max(LEAST_PART);
    let mut parts = source.chunks(part).zip(target.chunks_mut(part));
    thread::scope(|scope| {
        let own = parts.next();
        for (source, target) in parts {
            thread::Builder::new()
                .spawn_scoped(scope, || _ = target.write_copy_of_slice(source))
                .map_err(|error| fail!(OutOfMemory, "no thread could be started for a large read: {error}"))?;
        }
        if let Some((source, target)) = own {
            target.write_copy_of_slice(source);
        }
        Ok(())
    })
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}
