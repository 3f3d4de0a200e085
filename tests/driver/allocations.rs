//! What a command costs the host, in allocations.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use bevy_opencl::driver::*;

use crate::support::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn a_launch_allocates_nothing_and_a_tracked_marker_only_its_event() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let (queue, buffers) = (context.queue(), [(); 2].map(|()| buffer(&context, [0u32; 4])));
    let mut add = adder(&context, &buffers[0], 0);
    let launches = allocations(|| {
        for round in 0..10u32 {
            add.set_arg("data", &buffers[round as usize % 2]).unwrap();
            add.set_arg("amount", Arg::value(&round)).unwrap();
            launch(&queue, &add, WorkSize::new(4).with_group(2)).enqueue().unwrap();
        }
    });
    assert_eq!((launches, allocations(|| queue.finish().unwrap())), (0, 1));
    assert_eq!(buffers.map(|buffer| read(&context, &buffer)[3]), [20, 25]);
}
