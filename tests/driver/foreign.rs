//! Commands that another library enqueues.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::null_mut,
};

use bevy_opencl::driver::{ClErrorKind::*, *};
use ocl::ffi;

use crate::{double::*, support::*};

/// Copies `source` to `target` behind the crate's back, after `gate`.
fn raw_copy(queue: &Queue, source: &Buffer<u32>, target: &Buffer<u32>, gate: Option<&UserEvent>) {
    let gate = gate.map(|gate| gate.event().as_raw());
    let (count, waits) = gate.as_ref().map_or((0, std::ptr::null()), |gate| (1, gate as *const _));
    let (from, to, bytes) = (source.raw_offset(), target.raw_offset(), source.len() * 4);
    // SAFETY: the handles are alive, and the two views have one length.
    let code = unsafe {
        ffi::clEnqueueCopyBuffer(
            queue.as_raw(),
            source.as_raw(),
            target.as_raw(),
            from,
            to,
            bytes,
            count,
            waits,
            null_mut(),
        )
    };
    assert_eq!(code, 0);
}

fn copying<R>(
    queue: &Queue,
    source: &Buffer<u32>,
    target: &Buffer<u32>,
    enqueue: impl FnOnce() -> R,
) -> Result<R, ClError> {
    // SAFETY: the tests' closures only copy `source` to `target`, on this queue.
    unsafe { queue.foreign(&[MemoryUse::read(source), MemoryUse::write(target)], enqueue) }
}

/// Each queue that foreign commands can be on, with another one.
fn pairs(context: &Context) -> Vec<[Queue; 2]> {
    let (main, second) = (context.queue(), second_queue(context));
    let unordered = Queue::new(context, context.device(), QueueOptions::default().with_out_of_order(true));
    let unordered = unordered.into_iter().flat_map(|queue| [[queue.clone(), main.clone()], [queue.clone(), queue]]);
    unordered.chain([[main.clone(), second.clone()], [second, main.clone()]]).collect()
}

#[test]
fn foreign_commands_wait_for_earlier_ones() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    for [queue, other] in pairs(&context) {
        let (source, target) = (buffer(&context, [1u32; 4]), buffer(&context, [0u32; 4]));
        let gate = UserEvent::new(&context).unwrap();
        other.fill(&source, &[2]).after([gate.event()]).enqueue().unwrap();
        copying(&queue, &source, &target, || raw_copy(&queue, &source, &target, None)).unwrap();
        let copied = queue.read(&target).track().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        gate.complete().unwrap();
        assert_eq!(copied.wait().unwrap(), [2; 4]);
    }
}

#[test]
fn later_commands_wait_for_foreign_ones_even_after_a_panic() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    for ([queue, other], panics) in pairs(&context).into_iter().flat_map(|pair| [(pair.clone(), false), (pair, true)]) {
        let (source, target) = (buffer(&context, [1u32; 4]), buffer(&context, [0u32; 4]));
        let gate = UserEvent::new(&context).unwrap();
        let enqueue = || {
            raw_copy(&queue, &source, &target, Some(&gate));
            assert!(!panics, "a panic that the test expects");
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| copying(&queue, &source, &target, enqueue).unwrap()));
        assert_eq!(outcome.is_err(), panics);
        other.fill(&source, &[9]).enqueue().unwrap();
        let copied = other.read(&target).track().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        gate.complete().unwrap();
        assert_eq!(copied.wait().unwrap(), [1; 4]);
    }
}

#[test]
fn the_closure_may_use_the_crate_and_a_slice_tells_its_offset() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let (queue, data) = (context.queue(), buffer(&context, 0..6u32));
    let (source, target) = (data.slice(4..).unwrap(), data.slice(1..3).unwrap());
    assert_eq!((source.raw_offset(), source.as_raw()), (16, data.as_raw()));
    let inside = copying(&queue, &source, &target, || {
        raw_copy(&queue, &source, &target, None);
        read(&context, &data)
    });
    assert_eq!(inside.unwrap(), [0, 4, 5, 3, 4, 5]);
}

#[test]
fn memory_that_cannot_be_used_keeps_the_closure_from_running() {
    let (context, other) = (context(), context());
    let (queue, data, stranger) = (context.queue(), buffer(&context, [1u32]), buffer(&other, [1u32]));
    refused(copying(&queue, &data, &stranger, || unreachable!()), Invalid, "another context");
    let _mapping = queue.map(&data).wait().unwrap();
    refused(copying(&queue, &data, &data, || unreachable!()), Invalid, "is mapped");
}

#[test]
fn foreign_commands_that_cannot_be_recorded_are_waited_for() {
    run_with_double("foreign::foreign_commands_that_cannot_be_recorded_are_waited_for", &[], |double| {
        let context = context();
        let (queue, source, target) = (second_queue(&context), buffer(&context, [1u32]), buffer(&context, [0u32]));
        let result = copying(&queue, &source, &target, || {
            raw_copy(&queue, &source, &target, None);
            double.fail_next("clEnqueueMarkerWithWaitList", 1, CL_OUT_OF_RESOURCES);
        });
        refused(result, Driver, "clEnqueueMarkerWithWaitList");
        assert_eq!((double.calls_of("clFinish"), read(&context, &target)), (1, vec![1]));
    });
}

#[test]
fn clblast_works_on_a_slice_between_our_commands() {
    type Ptr = *mut c_void;
    type Saxpy = unsafe extern "C" fn(usize, f32, Ptr, usize, usize, Ptr, usize, usize, *mut Ptr, *mut Ptr) -> i32;
    require!(!device().is_builtin(), "OpenCL library");
    // SAFETY: this is the system's CLBlast.
    let Ok(library) = (unsafe { libloading::Library::new("libclblast.so.1") }) else {
        return skip("CLBlast (libclblast1) beside it");
    };
    // It keeps programs until the process ends, so it stays loaded.
    // SAFETY: the signature is that in clblast_c.h.
    let saxpy = *unsafe { Box::leak(Box::new(library)).get::<Saxpy>(b"CLBlastSaxpy") }.unwrap();
    let context = context();
    let queue = second_queue(&context);
    let (x, whole) = (buffer(&context, (0..101).map(|x| x as f32)), buffer(&context, [0f32; 104]));
    let (y, gate) = (whole.slice(3..).unwrap(), UserEvent::new(&context).unwrap());
    context.queue().fill(&whole, &[0.5]).after([gate.event()]).enqueue().unwrap();
    // SAFETY: both vectors have 101 elements, and the closure reads `x` and writes `y` on this queue.
    let status = unsafe {
        queue.foreign(&[MemoryUse::read(&x), MemoryUse::write(&y)], || {
            saxpy(101, 2.0, x.as_raw(), 0, 1, y.as_raw(), y.raw_offset() / 4, 1, &mut queue.as_raw(), null_mut())
        })
    };
    gate.complete().unwrap();
    let expected: Vec<_> = [0.5; 3].into_iter().chain((0..101).map(|x| 2.0 * x as f32 + 0.5)).collect();
    assert_eq!((status.unwrap(), read(&context, &whole)), (0, expected));
}
