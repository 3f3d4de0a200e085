//! An OpenCL device that needs only wgpu. It runs OpenCL C 1.2, which [`bevy_opencl_compiler`] turns into WGSL.
//!
//! ```
//! use bevy_opencl_device::{Arg, Device, WorkSize};
//!
//! let device = Device::open()?;
//! let source = "kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }";
//! let kernel = device.build("scale.cl", source, "")?.kernel("scale")?;
//! let data = device.buffer(12)?;
//! let launch = kernel.prepare(&[Arg::Buffer(&data), Arg::value(&2f32)], WorkSize::new([3]))?;
//!
//! let queue = device.queue();
//! queue.write(&data, 0, bytemuck::bytes_of(&[1f32, 2.0, 3.0]))?;
//! queue.launch(&launch)?;
//! let readback = queue.read(&data, 0, 12)?;
//! queue.finish()?;
//! assert_eq!(readback.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), bevy_opencl_device::Error>(())
//! ```
//!
//! Nothing here starts a thread. Once a device is open, only [`Queue::wait`] and [`Queue::finish`] wait for the GPU.

mod adapter;
mod device;
mod error;
mod gpu;
mod info;
mod memory;
#[cfg(not(target_family = "wasm"))]
mod own_device;
mod program;
mod queue;

pub use bevy_opencl_compiler::{self as compiler, FaultKind};

pub use self::{
    adapter::{Adapter, Capabilities},
    device::Device,
    error::{Error, Result},
    info::Info,
    memory::{
        buffer::{Buffer, Rows},
        format::{ChannelOrder, ChannelType, Format},
        image::{Image, Region},
        sampler::{Addressing, Sampler},
    },
    program::{
        argument::Arg,
        fault::Fault,
        kernel::{Kernel, Program},
        launch::Launch,
        work_size::WorkSize,
    },
    queue::{
        event::{Event, Readback},
        submit::Queue,
        timestamp::Timestamp,
    },
};
