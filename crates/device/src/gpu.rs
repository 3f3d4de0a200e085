//! The wgpu device that all objects share, and the capture of its errors.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Waker},
};

use parking_lot::Mutex;
use wgpu::{BufferUsages, ErrorFilter};

use crate::{
    error::{Error, Result},
    info::Info,
    queue::{messages::MESSAGE_BYTES, staging::SpareStaging},
};

/// The size of [`Gpu::uploads`]: room for 4,096 small launches in one submission.
pub(crate) const UPLOAD_BYTES: u64 = 1 << 20;

type ErrorScope = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: Info,
    /// The parameters of launches and the data of small writes. Each submission fills it anew, so bind groups last.
    pub uploads: wgpu::Buffer,
    /// What kernels print and report. It is zeros between submissions.
    pub messages: wgpu::Buffer,
    pub spare_staging: Mutex<SpareStaging>,
    /// Set once commands have been lost. Whatever follows them would be wrong, so it is never cleared.
    failure: OnceLock<Error>,
    /// A browser answers an error scope later.
    unanswered: Mutex<Vec<ErrorScope>>,
}

impl Gpu {
    pub fn new(info: Info, device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let unanswered = Mutex::default();
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let uploads = catch(&device, &unanswered, || device.create_buffer(&describe_buffer(UPLOAD_BYTES, usage)))?;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let messages = catch(&device, &unanswered, || device.create_buffer(&describe_buffer(MESSAGE_BYTES, usage)))?;
        Ok(Self {
            device,
            queue,
            info,
            uploads,
            messages,
            spare_staging: Mutex::default(),
            failure: OnceLock::new(),
            unanswered,
        })
    }

    /// Calls wgpu, and returns its error, which would otherwise panic or reach the device's owner.
    pub fn catch<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        catch(&self.device, &self.unanswered, call)
    }

    /// For the two calls of wgpu that report a lost device only by panicking.
    pub fn catch_loss<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call)).map_err(|_| self.fail(Error::Lost))
    }

    pub fn create_buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        self.catch(|| self.device.create_buffer(&describe_buffer(size, usage)))
    }

    /// Stops the device for good, and returns the first reason that it was given.
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// An error that comes late fails the device, since the call that caused it has returned.
    pub fn collect_late_errors(&self) {
        self.unanswered.lock().retain_mut(|scope| {
            let answer = poll_scope(scope);
            let is_pending = answer.is_pending();
            if let Poll::Ready(Some(error)) = answer {
                self.fail(error.into());
            }
            is_pending
        });
    }

    /// wgpu would take an object of another device for one of this device's.
    pub fn check_owns(self: &Arc<Self>, owner: &Arc<Self>) -> Result<()> {
        if !Arc::ptr_eq(self, owner) {
            return Err(Error::Invalid("a buffer, image or launch belongs to another device".into()));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.info.adapter.name)
    }
}

fn describe_buffer(size: u64, usage: BufferUsages) -> wgpu::BufferDescriptor<'static> {
    wgpu::BufferDescriptor { label: Some("OpenCL"), size, usage, mapped_at_creation: false }
}

fn catch<T>(device: &wgpu::Device, unanswered: &Mutex<Vec<ErrorScope>>, call: impl FnOnce() -> T) -> Result<T> {
    // Running out of memory causes validation errors too, so it comes first, to be popped last and be reported.
    let filters = [ErrorFilter::OutOfMemory, ErrorFilter::Internal, ErrorFilter::Validation];
    let [memory, internal, validation] = filters.map(|filter| device.push_error_scope(filter));
    let mut result = Ok(call());
    for scope in [validation, internal, memory] {
        let mut scope: ErrorScope = Box::pin(scope.pop());
        match poll_scope(&mut scope) {
            Poll::Ready(Some(error)) => result = Err(error.into()),
            Poll::Ready(None) => {}
            Poll::Pending => unanswered.lock().push(scope),
        }
    }
    result
}

fn poll_scope(scope: &mut ErrorScope) -> Poll<Option<wgpu::Error>> {
    scope.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}
