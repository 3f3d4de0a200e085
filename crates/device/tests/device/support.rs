//! The devices that the tests share, and short ways to run a kernel.

use std::sync::LazyLock;

use bevy_opencl_device::{Arg, Buffer, Capabilities, Device, Kernel, Readback, WorkSize};
use bytemuck::Pod;

/// The adapter with all that it has.
pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());
    &DEVICE
}

/// The adapter with only what every browser has: there are no doubles and no 64-bit atomics.
pub fn web_device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open_with(Capabilities::WebGpu).unwrap());
    &DEVICE
}

/// The kernel `test` of a program.
pub fn kernel(device: &Device, source: &str, options: &str) -> Kernel {
    device.build("test.cl", source, options).unwrap_or_else(|error| panic!("{error}")).kernel("test").unwrap()
}

pub fn buffer<T: Pod>(device: &Device, values: &[T]) -> Buffer {
    let buffer = device.buffer(size_of_val(values) as u64).unwrap();
    device.queue().write(&buffer, 0, bytemuck::cast_slice(values)).unwrap();
    buffer
}

pub fn launch(device: &Device, kernel: &Kernel, args: &[Arg], size: WorkSize) {
    device.queue().launch(&kernel.prepare(args, size).unwrap_or_else(|error| panic!("{error}"))).unwrap();
}

pub fn receive<T: Pod>(device: &Device, readback: Readback) -> Vec<T> {
    device.queue().wait(readback.event()).unwrap();
    readback.to_vec().unwrap()
}

pub fn read<T: Pod>(device: &Device, buffer: &Buffer) -> Vec<T> {
    receive(device, device.queue().read(buffer, 0, buffer.size()).unwrap())
}

/// Runs `kernel void test(global O *out, global const I *first, …)` over `items` work-items, and returns `out`.
pub fn run_on<I: Pod, O: Pod>(
    device: &Device,
    source: &str,
    options: &str,
    inputs: &[&[I]],
    output_len: usize,
    items: usize,
) -> Vec<O> {
    let mut buffers = vec![device.buffer((output_len * size_of::<O>()) as u64).unwrap()];
    buffers.extend(inputs.iter().map(|input| buffer(device, input)));
    let args = Vec::from_iter(buffers.iter().map(Arg::Buffer));
    launch(device, &kernel(device, source, options), &args, WorkSize::new([items as u32]));
    read(device, &buffers[0])
}

/// [`run_on`] the usual device.
pub fn run<I: Pod, O: Pod>(source: &str, options: &str, inputs: &[&[I]], output_len: usize, items: usize) -> Vec<O> {
    run_on(device(), source, options, inputs, output_len, items)
}
