//! `cl_khr_gl_sharing`: kernels on GL's buffers, textures and renderbuffers.

use std::{any::Any, sync::Arc};

use crate::driver::{
    context::{
        event::Event,
        gl_context::GlContext,
        handle::Context,
        hazards::{History, UseKind},
        native_queue::QueueOptions,
        resource::Resource,
    },
    device::info::Device,
    memory::{
        buffer::Buffer,
        image::Image,
        object::{Access, MemObject},
        view::Sealed,
    },
    queue::handle::Queue,
    sys::{
        api::Ptr,
        call::{created, query},
        cl,
        error::{Result, fail},
        library::api,
        native::ObjectKind,
    },
};

impl Device {
    /// A context that was created proves nothing: PoCL accepts GL's properties, then ends the process at the first
    /// shared object. NVIDIA's data-centre drivers share without saying so.
    pub(crate) fn shares_with_gl(&self) -> bool {
        self.has_extension("cl_khr_gl_sharing") || self.has_extension("cl_APPLE_gl_sharing") || self.is_nvidia()
    }
}

impl Context {
    /// A context that shares objects with `gl`, which has to be current on this thread.
    ///
    /// # Safety
    /// The GL context has to outlive this context and all that is made from it.
    pub unsafe fn from_gl(devices: &[Device], gl: GlContext) -> Result<Self> {
        // SAFETY: the caller vouches for the GL context.
        unsafe { Self::from_gl_with_options(devices, gl, QueueOptions::default()) }
    }

    /// # Safety
    /// As for [`Self::from_gl`].
    pub(crate) unsafe fn from_gl_with_options(
        devices: &[Device],
        gl: GlContext,
        options: QueueOptions,
    ) -> Result<Self> {
        gl.check_current()?;
        if let Some(device) = devices.iter().find(|device| !device.shares_with_gl()) {
            return Err(fail!(Unsupported, "{} does not have cl_khr_gl_sharing", device.name()));
        }
        let system = gl.system;
        Self::create(devices, Some(gl), options)
            .map_err(|error| error.about(format_args!("the driver refused the {system} context")))
    }

    /// Keeps the owner of the GL context until this context and all its objects are released.
    #[cfg(all(feature = "render", not(target_vendor = "apple")))]
    pub(crate) fn keep_gl_alive(&self, owner: impl Any + Send + Sync) {
        *crate::driver::sys::lock(&self.0.store.gl_owner) = Some(Box::new(owner));
    }

    /// Looks at that owner, if it is an `O`.
    #[cfg(all(feature = "render", not(target_vendor = "apple")))]
    pub(crate) fn with_gl_owner<O: Any, T>(&self, look: impl FnOnce(&O) -> T) -> Option<T> {
        crate::driver::sys::lock(&self.0.store.gl_owner).as_ref()?.downcast_ref().map(look)
    }

    #[cfg(feature = "render")]
    pub(crate) fn shares_with_gl(&self) -> bool {
        self.0.gl.is_some()
    }

    fn gl(&self) -> Result<&GlContext> {
        self.0
            .gl
            .as_ref()
            .ok_or_else(|| fail!(Unsupported, "the context does not share with GL; make it with `Context::from_gl`"))
    }
}

/// Which part of a GL texture to share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlTarget {
    /// A `GL_TEXTURE_2D`.
    D2,
    /// All layers of a `GL_TEXTURE_2D_ARRAY`.
    D2Array,
    /// A `GL_TEXTURE_3D`.
    D3,
    /// One face of a cube map, from 0 to 5 in GL's order: +X, −X, +Y, −Y, +Z, −Z.
    CubeFace(u8),
}

/// A GL object as OpenCL sees it. Its [`Buffer`] or [`Image`] is reached only through [`Acquired`].
#[derive(Debug)]
pub struct GlObject(GlMemory);

#[derive(Debug)]
enum GlMemory {
    Buffer(Buffer<u8>),
    Image(Image),
}

type Owner = Option<Box<dyn Any + Send + Sync>>;

impl GlObject {
    /// Shares the GL buffer `name`.
    ///
    /// # Safety
    /// The GL object must not be deleted, and its storage not replaced, until this object, its views and
    /// their mappings are dropped and its commands are over. GL must leave it alone while it is acquired.
    pub unsafe fn buffer(context: &Context, name: u32, access: Access) -> Result<Self> {
        // SAFETY: the caller vouches for the GL object.
        unsafe { Self::owned_buffer(context, name, access, None) }
    }

    /// As [`Self::buffer`], and drops `owner` after the release.
    ///
    /// # Safety
    /// As there.
    pub(crate) unsafe fn owned_buffer(context: &Context, name: u32, access: Access, owner: Owner) -> Result<Self> {
        let create = api()?.clCreateFromGLBuffer.map(|create| {
            // SAFETY: `share` has checked the context, and the caller vouches for the GL object.
            move |code| unsafe { create(context.as_raw(), access.raw(), name, code) }
        });
        let memory = share(context, "clCreateFromGLBuffer", create, access, owner)?;
        // SAFETY: `memory` keeps the object alive.
        let bytes = unsafe { query!(clGetMemObjectInfo(memory.raw(), cl::CL_MEM_SIZE)) }?.get();
        Ok(Self(GlMemory::Buffer(Buffer::over(memory, bytes))))
    }

    /// Shares one mip level of the GL texture `name`, which has to be complete.
    ///
    /// # Safety
    /// As for [`Self::buffer`].
    pub unsafe fn texture(
        context: &Context,
        name: u32,
        target: GlTarget,
        mip_level: u8,
        access: Access,
    ) -> Result<Self> {
        let target = match target {
            GlTarget::D2 => 0x0DE1,
            GlTarget::D2Array => 0x8C1A,
            GlTarget::D3 => 0x806F,
            GlTarget::CubeFace(face @ 0..6) => 0x8515 + u32::from(face),
            GlTarget::CubeFace(face) => return Err(fail!(Invalid, "a cube has faces 0 to 5, not {face}")),
        };
        let create = api()?.clCreateFromGLTexture.map(|create| {
            // SAFETY: `share` has checked the context, and the caller vouches for the GL object.
            move |code| unsafe { create(context.as_raw(), access.raw(), target, mip_level.into(), name, code) }
        });
        Ok(Self(GlMemory::Image(Image::describe(share(context, "clCreateFromGLTexture", create, access, None)?)?)))
    }

    /// Shares the GL renderbuffer `name`.
    ///
    /// # Safety
    /// As for [`Self::buffer`].
    pub unsafe fn renderbuffer(context: &Context, name: u32, access: Access) -> Result<Self> {
        let create = api()?.clCreateFromGLRenderbuffer.map(|create| {
            // SAFETY: `share` has checked the context, and the caller vouches for the GL object.
            move |code| unsafe { create(context.as_raw(), access.raw(), name, code) }
        });
        Ok(Self(GlMemory::Image(Image::describe(share(context, "clCreateFromGLRenderbuffer", create, access, None)?)?)))
    }

    fn memory(&self) -> &MemObject {
        match &self.0 {
            GlMemory::Buffer(buffer) => buffer.view().object,
            GlMemory::Image(image) => image.view().object,
        }
    }
}

fn share(
    context: &Context,
    call: &'static str,
    create: Option<impl FnOnce(*mut i32) -> Ptr>,
    access: Access,
    owner: Owner,
) -> Result<MemObject> {
    context.gl()?.check_current()?;
    let raw = created(call, create.ok_or_else(|| fail!(Unsupported, "the OpenCL library has no {call}"))?)?;
    let mut resource = Resource {
        after: owner,
        history: Some(Arc::new(History::released(context.id()))),
        ..Resource::new(raw, ObjectKind::Memory)
    };
    // So that it counts against the pool's budget while it waits for its release.
    // SAFETY: `resource` keeps it alive.
    resource.bytes = unsafe { query!(clGetMemObjectInfo(raw.get(), cl::CL_MEM_SIZE)) }?.get::<usize>() as u64;
    Ok(MemObject::new(&context.0.store, resource, access))
}

/// GL objects that OpenCL may use. A view that outlives this guard is refused by every command.
/// Dropping it gives the objects back, and waits until GL may use them. Drop their mappings first: while
/// one lives, nothing can be given back, and the objects stay acquired.
#[derive(Debug)]
pub struct Acquired<'a> {
    queue: &'a Queue,
    objects: Vec<&'a GlObject>,
    /// With `cl_khr_gl_event` the driver orders the work of the current GL context and the queue.
    driver_orders: bool,
}

impl Queue {
    /// Takes `objects` from GL, after the GL commands so far. The GL context has to be current.
    pub fn acquire_gl<'a>(&'a self, objects: impl IntoIterator<Item = &'a GlObject>) -> Result<Acquired<'a>> {
        let gl = self.context.gl()?;
        let mut unique: Vec<&GlObject> = Vec::new();
        for object in objects {
            if !unique.iter().any(|seen| std::ptr::eq(*seen, object)) {
                unique.push(object);
            }
        }
        let driver_orders = self.device().has_extension("cl_khr_gl_event");
        if driver_orders { gl.check_current() } else { gl.finish() }?;
        self.acquire(unique, driver_orders)
    }

    /// As [`Self::acquire_gl`], on any thread.
    ///
    /// # Safety
    /// GL has to have finished all its commands on `object`.
    #[cfg(all(feature = "render", not(target_vendor = "apple")))]
    pub(crate) unsafe fn acquire_idle_gl<'a>(&'a self, object: &'a GlObject) -> Result<Acquired<'a>> {
        self.acquire(vec![object], false)
    }

    fn acquire<'a>(&'a self, objects: Vec<&'a GlObject>, driver_orders: bool) -> Result<Acquired<'a>> {
        let memories = objects.iter().map(|object| object.memory()).collect();
        let function = api().map(|api| api.clEnqueueAcquireGLObjects);
        self.hand_over("clEnqueueAcquireGLObjects", function, memories, UseKind::Acquire).enqueue()?;
        Ok(Acquired { queue: self, objects, driver_orders })
    }
}

impl Acquired<'_> {
    fn shape(&self, object: &GlObject) -> Result<&GlMemory> {
        let found = self.objects.iter().find(|held| std::ptr::eq(**held, object));
        found.map(|held| &held.0).ok_or_else(|| fail!(Invalid, "the GL object is not among those acquired"))
    }

    /// The bytes of an acquired GL buffer.
    pub fn buffer(&self, object: &GlObject) -> Result<&Buffer<u8>> {
        match self.shape(object)? {
            GlMemory::Buffer(buffer) => Ok(buffer),
            GlMemory::Image(_) => Err(fail!(Invalid, "the GL object is an image, not a buffer")),
        }
    }

    /// The pixels of an acquired texture or renderbuffer.
    pub fn image(&self, object: &GlObject) -> Result<&Image> {
        match self.shape(object)? {
            GlMemory::Image(image) => Ok(image),
            GlMemory::Buffer(_) => Err(fail!(Invalid, "the GL object is a buffer, not an image")),
        }
    }

    /// Gives the objects back without waiting. GL may use them once the event is complete.
    pub fn release(self) -> Result<Event> {
        let queue = self.queue;
        self.release_unflushed().and_then(|released| queue.flush().map(|()| released))
    }

    /// As [`Self::release`], for callers that flush before anything waits.
    pub(crate) fn release_unflushed(mut self) -> Result<Event> {
        self.give_back()
    }

    fn give_back(&mut self) -> Result<Event> {
        let memories = self.objects.iter().map(|object| object.memory()).collect();
        let function = api().map(|api| api.clEnqueueReleaseGLObjects);
        // After a failure the objects stay listed, so that dropping the guard tries once more.
        let released = self
            .queue
            .hand_over("clEnqueueReleaseGLObjects", function, memories, UseKind::Release)
            .track_unflushed()?;
        self.objects.clear();
        Ok(released.into_event())
    }
}

impl Drop for Acquired<'_> {
    fn drop(&mut self) {
        if self.objects.is_empty() {
            return;
        }
        let ordered = self.driver_orders && self.queue.context.gl().and_then(GlContext::check_current).is_ok();
        let flushed = self.give_back().and_then(|released| self.queue.flush().map(|()| released));
        if let Err(error) = flushed.and_then(|released| if ordered { Ok(()) } else { released.wait() }) {
            tracing::warn!("{error}");
        }
    }
}
