//! Owning one reference to a driver's object.

use super::{
    api::{Ptr, Raw},
    call::call,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ObjectKind {
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
    /// The reference belongs to something else, which releases it.
    Borrowed,
}

/// One reference to a native object, released when this is dropped.
#[derive(Debug)]
pub(crate) struct Native(Raw, ObjectKind);

impl Native {
    /// Takes over the reference that creating `raw` gave.
    pub fn new(raw: Raw, kind: ObjectKind) -> Self {
        Self(raw, kind)
    }

    pub fn raw(&self) -> Ptr {
        self.0.get()
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        let raw = self.raw();
        // SAFETY: this value owns one reference to an object of its kind, and is dropped once.
        let released = unsafe {
            match self.1 {
                ObjectKind::Device => call!(clReleaseDevice(raw)),
                ObjectKind::Context => call!(clReleaseContext(raw)),
                ObjectKind::Queue => call!(clReleaseCommandQueue(raw)),
                ObjectKind::Memory => call!(clReleaseMemObject(raw)),
                ObjectKind::Sampler => call!(clReleaseSampler(raw)),
                ObjectKind::Program => call!(clReleaseProgram(raw)),
                ObjectKind::Kernel => call!(clReleaseKernel(raw)),
                ObjectKind::Event => call!(clReleaseEvent(raw)),
                ObjectKind::Borrowed => Ok(()),
            }
        };
        if let Err(error) = released {
            tracing::debug!("{error}");
        }
    }
}
