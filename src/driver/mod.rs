//! OpenCL as typed Rust objects. It works inside any system, through
//! [`ClContext`](crate::ClContext), and with no `App` at all.
//!
//! ```
//! use bevy_opencl::driver::{Buffer, Context, Program};
//!
//! let context = Context::best()?;
//! let queue = context.queue();
//! let data = Buffer::from_slice(&context, &[1.0f32, 2.0, 3.0])?;
//! let source = "kernel void twice(global float *data) { data[get_global_id(0)] *= 2; }";
//! let mut twice = Program::build(&context, &[source], "")?.kernel("twice")?;
//! twice.set_arg("data", &data)?;
//! // SAFETY: each work-item touches one element, and there are as many of each.
//! unsafe { queue.launch(&twice, data.len()) }.enqueue()?;
//! assert_eq!(queue.read(&data.slice(1..)?).wait()?, [4.0, 6.0]);
//! # Ok::<(), bevy_opencl::ClError>(())
//! ```
//!
//! Every method of [`Queue`] makes a [`Command`], and all commands are given their details alike:
//!
//! | Detail | How |
//! |---|---|
//! | Offset and size | Pass [`Buffer::slice`] or [`Image::region`] |
//! | Wait list | [`Command::after`] |
//! | No event | End with [`Command::enqueue`] |
//! | An event | End with [`Command::track`] |
//! | Blocking | End with [`Command::wait`] |
//!
//! Commands that touch the same memory are ordered for you, on any queues: a read waits for the
//! last write, and a write for that and the reads since.

// Each folder uses only those before it: sys, device, context, memory, program, queue, interop. What the built-in
// device does in place of a driver is in the `builtin.rs` of each.
mod context;
mod device;
mod interop;
mod memory;
mod program;
mod queue;
mod sys;

pub use context::{
    event::{Event, EventStatus, Timestamps},
    gl_context::GlContext,
    handle::Context,
    native_queue::QueueOptions,
    store::Stats,
    user_event::UserEvent,
};
pub use device::{
    choose::{Preference, rank},
    info::{Device, DeviceType, Limits},
    partition::{AffinityDomain, Partition, PartitionType},
    platform::Platform,
    version::Version,
};
pub use interop::{
    foreign::MemoryUse,
    gl::{Acquired, GlObject, GlTarget},
};
pub use memory::{
    buffer::Buffer,
    format::{ChannelOrder, ChannelType, ImageFormat, ImageType},
    image::Image,
    object::Access,
    sampler::{Addressing, Filter, Sampler},
    view::Memory,
};
pub use program::{
    arg::{Arg, ArgKey},
    element_type::ElementType,
    handle::Program,
    kernel::{GroupInfo, Kernel},
    numeric::Scalar,
    signature::{Param, ParamKind, Signature},
};
pub use queue::{
    command::{Command, Pending},
    fill::FillColor,
    handle::Queue,
    mapping::{Mapping, MappingMut},
    work_size::WorkSize,
};
pub use sys::error::{ClError, ClErrorKind};

pub(crate) use context::reports::{KernelFault, launching_for};
pub(crate) use device::choose::driver_or_builtin;
#[cfg(all(feature = "render", not(any(target_vendor = "apple", target_family = "wasm"))))]
pub(crate) use interop::external::{ExternalHandle, HandleType};
pub(crate) use memory::{
    buffer::within,
    view::{Sealed, View},
};
pub(crate) use program::{
    element_type::with_vectors,
    guards::with_large_stack,
    numeric::{Layout, Numeric},
};
pub(crate) use queue::staging::Staging;
pub(crate) use sys::{
    browser::{IS_BROWSER, run_later},
    cl,
    error::{Result, fail},
    lock,
};
#[cfg(feature = "render")]
pub(crate) use {
    device::identity::{Identity, Likeness},
    queue::host_buffer::HostBuffer,
    sys::browser::cannot_wait,
};
