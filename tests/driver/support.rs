//! What several topics use.

use std::sync::OnceLock;

use bevy_opencl::driver::{ImageType::*, *};
use bytemuck::Pod;

pub use crate::skips::skip;

pub const ADD: &str = "kernel void add(global uint *data, uint amount) { data[get_global_id(0)] += amount; }";

/// A small size for each type of image.
pub const SHAPES: [(ImageType, [usize; 3]); 6] = [
    (D1, [5, 1, 1]),
    (D1Buffer, [5, 1, 1]),
    (D1Array, [5, 4, 1]),
    (D2, [5, 4, 1]),
    (D2Array, [5, 4, 3]),
    (D3, [5, 4, 3]),
];

pub fn context() -> Context {
    Context::best().unwrap()
}

/// The device of [`context`], without a new context each time: that takes long on a GPU.
pub fn device() -> Device {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    DEVICE.get_or_init(|| context().device().clone()).clone()
}

pub fn kernel(context: &Context, source: &str) -> Kernel {
    Program::build(context, &[source], "").unwrap().kernels().unwrap().remove(0)
}

/// A kernel that adds `amount` to each element of `data`.
pub fn adder(context: &Context, data: &Buffer<u32>, amount: u32) -> Kernel {
    let mut add = kernel(context, ADD);
    add.set_arg("data", data).unwrap();
    add.set_arg("amount", Arg::value(&amount)).unwrap();
    add
}

pub fn launch<'a>(queue: &'a Queue, kernel: &'a Kernel, size: impl Into<WorkSize>) -> Command<'a> {
    // SAFETY: each test gives its kernel buffers with room for all its work-items.
    unsafe { queue.launch(kernel, size) }
}

pub fn read<M: Memory>(context: &Context, memory: &M) -> Vec<M::Element> {
    context.queue().read(memory).wait().unwrap()
}

pub fn buffer<T: Pod + Send + Sync>(context: &Context, data: impl IntoIterator<Item = T>) -> Buffer<T> {
    Buffer::from_slice(context, &Vec::from_iter(data)).unwrap()
}

pub fn second_queue(context: &Context) -> Queue {
    Queue::new(context, context.device(), QueueOptions::default()).unwrap()
}

pub fn splits(device: &Device, way: PartitionType) -> bool {
    device.limits().compute_units > 1 && device.partition_types().unwrap().contains(&way)
}

/// Asserts that `result` is an error of `kind` whose text contains `words`.
#[track_caller]
pub fn refused<T>(result: Result<T, ClError>, kind: ClErrorKind, words: &str) {
    let Err(error) = result else { panic!("expected {kind:?}: {words}") };
    assert!(error.kind() == kind && error.to_string().contains(words), "expected {kind:?}: {words}, got {error:?}");
}
