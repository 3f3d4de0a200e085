//! How kernels read between and beyond an image's pixels.

use std::{ffi::c_void, fmt, sync::Arc};

use crate::driver::{
    context::{
        handle::Context,
        resource::Resource,
        store::{Backend, Handle},
    },
    sys::{
        call::{constants, create},
        error::{Result, fail},
        native::ObjectKind,
    },
};

constants! {
    /// What a read beyond the edge gives.
    Addressing: u32 {
        /// The kernel never reads there.
        None = CL_ADDRESS_NONE,
        /// The border colour.
        Clamp = CL_ADDRESS_CLAMP,
        /// The nearest pixel.
        ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE,
        /// The image tiled. It needs normalised coordinates.
        Repeat = CL_ADDRESS_REPEAT,
        /// The image tiled, with every other tile flipped. It needs normalised coordinates.
        MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT,
    }
}

constants! {
    /// What a read between pixels gives.
    Filter: u32 {
        Nearest = CL_FILTER_NEAREST,
        Linear = CL_FILTER_LINEAR,
    }
}

/// A `sampler_t` argument.
#[derive(Clone)]
pub struct Sampler {
    pub(in crate::driver) handle: Arc<Handle>,
    normalized: bool,
    addressing: Addressing,
    filter: Filter,
}

impl Sampler {
    /// A sampler whose coordinates run from 0 to 1 if `normalized`, and otherwise count pixels.
    pub fn new(context: &Context, normalized: bool, addressing: Addressing, filter: Filter) -> Result<Self> {
        if !context.device().has_images() {
            return Err(fail!(Unsupported, "{} has no images or samplers", context.device().name()));
        }
        if !normalized && matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            return Err(fail!(Invalid, "a sampler that repeats needs normalised coordinates"));
        }
        let resource = match context.backend() {
            Backend::Native(native) => {
                // SAFETY: the context is alive.
                let raw = unsafe {
                    create!(clCreateSampler(native.raw(), normalized.into(), addressing.raw(), filter.raw()))
                }?;
                Resource::new(raw, ObjectKind::Sampler)
            }
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(_) => Resource::of(crate::driver::context::resource::Object::Plain),
        };
        Ok(Self { handle: Arc::new(context.0.store.adopt(resource)), normalized, addressing, filter })
    }

    /// Whether coordinates run from 0 to 1.
    pub fn is_normalized(&self) -> bool {
        self.normalized
    }

    /// What a read beyond the edge gives.
    pub fn addressing(&self) -> Addressing {
        self.addressing
    }

    /// What a read between pixels gives.
    pub fn filter(&self) -> Filter {
        self.filter
    }

    /// The `cl_sampler`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.as_raw()
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.normalized).field(&self.addressing).field(&self.filter).finish()
    }
}
