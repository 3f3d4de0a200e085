//! The `gl` route on Bevy's GL back end: OpenCL shares buffers of wgpu's own GL context.

use std::cell::RefCell;

use wgpu::hal::api::Gles;

use super::route::{ClRoute, Direction, Route, RouteMemory, Work, slot_description};
use crate::driver::{Access, Context, Device, Event, GlContext, GlObject, Queue, QueueOptions, Result, fail};

const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

thread_local! {
    /// While this thread has wgpu's GL context, the buffers that wait to be dropped.
    static DOOMED: RefCell<Option<Vec<wgpu::Buffer>>> = const { RefCell::new(None) };
}

/// Keeps a GL buffer until OpenCL's view of it is released. That can happen inside [`with_gl`],
/// where deleting the buffer would take wgpu's lock a second time.
struct Owner(Option<wgpu::Buffer>);

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = DOOMED.try_with(|doomed| doomed.borrow_mut().as_mut().map(|doomed| doomed.extend(self.0.take())));
    }
}

/// Runs `work` with the renderer's context current. It must not call wgpu.
fn with_gl<T>(renderer: &wgpu::Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: nothing here destroys what wgpu owns, or changes GL's state.
    let device = unsafe { renderer.as_hal::<Gles>() };
    let device = device.ok_or_else(|| fail!(Unsupported, "the renderer does not run on GL"))?;
    let current = device.context().lock();
    DOOMED.set(Some(Vec::new()));
    let result = work();
    drop(current);
    drop(DOOMED.take());
    result
}

pub(super) fn context(renderer: &wgpu::Device, devices: &[Device], options: QueueOptions) -> Result<Context> {
    // SAFETY: the OpenCL context is given the renderer's device to hold, and with it the GL context.
    with_gl(renderer, || unsafe { Context::from_gl_with_options(devices, GlContext::current()?, options) })
        .inspect(|context| context.keep_gl_alive(renderer.clone()))
}

/// wgpu tells a buffer's GL name only in its debug text. The trial at start-up shows that it is right.
fn gl_name(buffer: &wgpu::Buffer) -> Option<u32> {
    // SAFETY: the buffer is only printed.
    let text = format!("{:?}", *unsafe { buffer.as_hal::<Gles>() }?);
    text.split_once("NativeBuffer(")?.1.split_once(')')?.0.parse().ok()
}

pub(super) struct BackendGl {
    renderer: wgpu::Device,
    context: Context,
}

struct GlBuffer {
    object: GlObject,
    buffer: wgpu::Buffer,
    renderer: wgpu::Device,
}

impl BackendGl {
    pub fn new(renderer: &wgpu::Device, context: &Context) -> Self {
        Self { renderer: renderer.clone(), context: context.clone() }
    }
}

impl Route for BackendGl {
    fn name(&self) -> ClRoute {
        ClRoute::Gl
    }

    fn allocate(&self, bytes: usize, _: Direction) -> Result<Box<dyn RouteMemory>> {
        let Self { renderer, context } = self;
        let buffer = create_unzeroed(renderer, &slot_description(bytes))?;
        let name = gl_name(&buffer).ok_or_else(|| fail!(Unsupported, "wgpu does not tell a buffer's GL name"))?;
        let owner = Box::new(Owner(Some(buffer.clone())));
        // SAFETY: `owner` keeps the GL buffer, and the renderer uses it only while OpenCL does not.
        let object =
            with_gl(renderer, || unsafe { GlObject::owned_buffer(context, name, Access::ReadWrite, Some(owner)) })?;
        Ok(Box::new(GlBuffer { object, buffer, renderer: renderer.clone() }))
    }
}

/// wgpu would zero a buffer of its own making at its first read, over what OpenCL wrote.
fn create_unzeroed(renderer: &wgpu::Device, description: &wgpu::BufferDescriptor) -> Result<wgpu::Buffer> {
    let raw = wgpu::hal::BufferDescriptor {
        label: description.label,
        size: description.size,
        usage: wgpu::BufferUses::COPY_SRC | wgpu::BufferUses::COPY_DST,
        memory_flags: wgpu::hal::MemoryFlags::empty(),
    };
    // SAFETY: both descriptions agree, the buffer is of this device, and it is written before each read.
    unsafe {
        let device = renderer.as_hal::<Gles>().ok_or_else(|| fail!(Unsupported, "the renderer does not run on GL"))?;
        let buffer = wgpu::hal::Device::create_buffer(&*device, &raw)
            .map_err(|error| fail!(OutOfMemory, "GL has no room for a buffer ({error})"))?;
        Ok(renderer.create_buffer_from_hal::<Gles>(buffer, description))
    }
}

impl RouteMemory for GlBuffer {
    fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    fn lend(&mut self, queue: &Queue, _: usize, work: Work) -> Result<Event> {
        // These drivers wait for the queue at the release, and wgpu panics if its lock is held for long.
        if matches!(queue.device().vendor_id(), AMD | INTEL) {
            queue.marker().wait()?;
        }
        with_gl(&self.renderer, || {
            let acquired = queue.acquire_gl([&self.object])?;
            work(acquired.buffer(&self.object)?)?;
            acquired.release_unflushed()
        })
        .and_then(|released| queue.flush().map(|()| released))
    }
}
