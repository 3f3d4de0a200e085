//! Gives commands to an OpenCL driver.

use std::ptr::{null, null_mut};

use smallvec::SmallVec;

use super::{
    operation::{Call, Range},
    work_size::WorkSize,
};
use crate::driver::{
    context::event::{Event, EventObject},
    memory::view::{Location, View},
    sys::{
        api::{Ptr, Raw},
        cl::CL_FALSE,
        error::Result,
        native::{Native, ObjectKind},
    },
};

/// The parameters that all `clEnqueue…` functions share.
#[derive(Clone, Copy)]
pub(crate) struct EnqueueArgs {
    pub queue: Ptr,
    pub wait_count: u32,
    pub waits: *const Ptr,
    pub event: *mut Ptr,
    /// Where a chain that breaks off leaves the event of its last step.
    pub broken_off: *mut Ptr,
}

impl EnqueueArgs {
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
            previous = (!event.is_null()).then(|| Native::new(Raw(event), ObjectKind::Event));
        }
        Ok(())
    }
}

/// Calls a `clEnqueue…` function, given only its own parameters.
macro_rules! enqueue {
    ($at:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let at: &$crate::driver::queue::native::EnqueueArgs = $at;
        $crate::driver::sys::call::call!($name(at.queue, $($arg,)* at.wait_count, at.waits, at.event))
    }};
}
pub(crate) use enqueue;

/// Enqueues `call` after `waits`. A call that fails halfway has an event too, for the part that is in the queue.
#[inline]
pub(super) fn issue<'a>(
    queue: Raw,
    call: &mut Call<'_>,
    waits: impl Iterator<Item = &'a Event>,
    needs_event: bool,
) -> (Option<EventObject>, Result<()>) {
    let list: SmallVec<[Ptr; 4]> = waits.map(Event::as_raw).collect();
    let (mut event, mut broken_off) = (null_mut(), null_mut());
    let at = EnqueueArgs {
        queue: queue.get(),
        wait_count: list.len() as u32,
        waits: if list.is_empty() { null() } else { list.as_ptr() },
        event: if needs_event { &mut event } else { null_mut() },
        broken_off: &mut broken_off,
    };
    // SAFETY: the queue and the events are alive, and a `Call` has passed its checks.
    let result = unsafe { enqueue_call(&at, call) };
    let event = if result.is_ok() { event } else { broken_off };
    ((!event.is_null()).then(|| Raw(event).into()), result)
}

/// # Safety
/// `at` has to hold a live queue and live events.
#[inline]
unsafe fn enqueue_call(at: &EnqueueArgs, call: &mut Call<'_>) -> Result<()> {
    // SAFETY: a call's ranges lie within their memory, and its host memory is kept. The driver copies patterns, colours
    // and sizes, and a kernel keeps its arguments alive.
    unsafe {
        match *call {
            Call::Launch(kernel, WorkSize { dimensions, ref items, ref offset, ref group }) => {
                let offset = if *offset == [0; 3] { null() } else { offset.as_ptr() };
                let group = group.as_ref().map_or(null(), |group| group.as_ptr());
                enqueue!(at, clEnqueueNDRangeKernel(kernel.handle.raw(), dimensions, offset, items.as_ptr(), group))
            }
            Call::Marker => enqueue!(at, clEnqueueMarkerWithWaitList()),
            Call::Barrier => enqueue!(at, clEnqueueBarrierWithWaitList()),
            Call::Fence => {
                if at.wait_count > 0 {
                    enqueue!(&EnqueueArgs { event: null_mut(), ..*at }, clEnqueueBarrierWithWaitList())?;
                }
                if !at.event.is_null() {
                    // With no wait list it follows all earlier commands, on an out-of-order queue too.
                    enqueue!(&EnqueueArgs { wait_count: 0, waits: null_mut(), ..*at }, clEnqueueMarkerWithWaitList())?;
                }
                Ok(())
            }
            Call::Migrate(object, flags) => enqueue!(at, clEnqueueMigrateMemObjects(1, &object.raw(), flags)),
            Call::Read(View { object, bytes, place }, Raw(host)) => match place {
                Location::Offset(offset) => {
                    enqueue!(at, clEnqueueReadBuffer(object.raw(), CL_FALSE, offset, bytes, host))
                }
                Location::Region { origin, size, .. } => {
                    enqueue!(at, clEnqueueReadImage(object.raw(), CL_FALSE, &origin, &size, 0, 0, host))
                }
            },
            Call::Write(View { object, bytes, place }, Raw(host)) => match place {
                Location::Offset(offset) => {
                    enqueue!(at, clEnqueueWriteBuffer(object.raw(), CL_FALSE, offset, bytes, host))
                }
                Location::Region { origin, size, .. } => {
                    enqueue!(at, clEnqueueWriteImage(object.raw(), CL_FALSE, &origin, &size, 0, 0, host))
                }
            },
            Call::Copy(source, target) => copy(at, source, target),
            Call::CopyRows { source, target, size: [row, rows] } => {
                let (src, dst) = (source.object.raw(), target.object.raw());
                let (from, to, size) = ([source.offset, 0, 0], [target.offset, 0, 0], [row, rows, 1]);
                enqueue!(at, clEnqueueCopyBufferRect(src, dst, &from, &to, &size, source.pitch, 0, target.pitch, 0))
            }
            Call::Fill { target: Range { object, offset, bytes }, ref pattern, width } => {
                enqueue!(at, clEnqueueFillBuffer(object.raw(), pattern.as_ptr(), width, offset, bytes))
            }
            Call::Repeat { target, seed, seed_bytes, .. } => repeat(at, target, seed, seed_bytes),
            Call::FillImage { object, origin, size, color } => {
                enqueue!(at, clEnqueueFillImage(object.raw(), &color, &origin, &size))
            }
            Call::Native(ref mut issue) => issue(at),
            #[cfg(all(feature = "builtin", feature = "render"))]
            Call::Encode(_) => Err(crate::driver::fail!(Unsupported, "only the built-in device runs wgpu's commands")),
        }
    }
}

/// # Safety
/// As for [`enqueue_call`]. The views have to be of one size.
unsafe fn copy(at: &EnqueueArgs, source: View<'_>, target: View<'_>) -> Result<()> {
    let (src, dst) = (source.object.raw(), target.object.raw());
    // SAFETY: views lie within their memory, and the caller vouches for the rest.
    unsafe {
        match (source.place, target.place) {
            (Location::Offset(from), Location::Offset(to)) => {
                enqueue!(at, clEnqueueCopyBuffer(src, dst, from, to, source.bytes))
            }
            (Location::Offset(from), Location::Region { origin, size, .. }) => {
                enqueue!(at, clEnqueueCopyBufferToImage(src, dst, from, &origin, &size))
            }
            (Location::Region { origin, size, .. }, Location::Offset(to)) => {
                enqueue!(at, clEnqueueCopyImageToBuffer(src, dst, &origin, &size, to))
            }
            (Location::Region { origin: from, size, .. }, Location::Region { origin: to, .. }) => {
                enqueue!(at, clEnqueueCopyImage(src, dst, &from, &to, &size))
            }
        }
    }
}

/// Writes the seed at the start of the range, and doubles it until the range is full.
///
/// # Safety
/// As for [`enqueue_call`]. The seed has to live until the command is over.
unsafe fn repeat(at: &EnqueueArgs, Range { object, offset, bytes }: Range<'_>, seed: Raw, first: usize) -> Result<()> {
    let next = |&done: &usize| Some(done.saturating_mul(2).max(first)).filter(|&next| next < bytes);
    let memory = object.raw();
    // SAFETY: all ranges lie within the target, and the caller vouches for the seed.
    at.chain(std::iter::successors(Some(0), next), |at, done| unsafe {
        match done {
            0 => enqueue!(at, clEnqueueWriteBuffer(memory, CL_FALSE, offset, first, seed.get())),
            _ => enqueue!(at, clEnqueueCopyBuffer(memory, memory, offset, offset + done, done.min(bytes - done))),
        }
    })
}
