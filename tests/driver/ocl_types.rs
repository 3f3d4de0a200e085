//! The `ocl` feature.

use bevy_opencl::driver::{ClErrorKind::*, *};
use ocl::{MemFlags, ProQue};

use crate::support::*;

fn ocl_buffer(context: &Context, flags: MemFlags, data: &[u32]) -> ocl::Buffer<u32> {
    let context = context.to_ocl().unwrap();
    ocl::Buffer::builder().context(&context).flags(flags).len(data.len()).copy_host_slice(data).build().unwrap()
}

#[test]
fn a_pro_que_kernel_runs_between_two_of_ours() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let (main, queue, data) = (context.queue(), second_queue(&context), buffer(&context, 0..101u32));
    let source = "kernel void twice(global uint *data) { data[get_global_id(0)] *= 2; }";
    let (theirs, shared) = (context.to_ocl().unwrap(), data.to_ocl().unwrap());
    let program = ocl::Program::builder().src(source).build(&theirs).unwrap();
    let pro_que = ProQue::new(theirs, queue.to_ocl().unwrap(), program, Some(shared.len()));
    let twice = pro_que.kernel_builder("twice").arg(&shared).build().unwrap();

    let (add, gate) = (adder(&context, &data, 1), UserEvent::new(&context).unwrap());
    launch(&main, &add, 101).after([gate.event()]).enqueue().unwrap();
    // SAFETY: the kernel runs on this queue, with one work-item for each element of `data`.
    unsafe { queue.foreign(&[MemoryUse::write(&data)], || twice.enq()) }.unwrap().unwrap();
    launch(&main, &add, 101).enqueue().unwrap();
    gate.complete().unwrap();
    assert!(read(&context, &data).into_iter().eq((0..101).map(|x| (x + 1) * 2 + 1)));
}

#[test]
fn a_view_keeps_its_range_or_is_refused() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let step = context.device().limits().alignment / 4;
    let (queue, data) = (context.queue().to_ocl().unwrap(), buffer(&context, 0..step as u32 + 3));
    for view in [data.clone(), data.slice(..2).unwrap(), data.sub_buffer(step..).unwrap()] {
        let shared = view.to_ocl().unwrap();
        let mut seen = vec![0; shared.len()];
        shared.read(&mut seen).queue(&queue).enq().unwrap();
        assert_eq!(seen, read(&context, &view));
    }
    refused(data.slice(1..).unwrap().to_ocl(), Invalid, "`sub_buffer`");
    refused(data.slice(..0).unwrap().to_ocl(), Invalid, "empty");
}

#[test]
fn converting_again_gives_the_same_handles() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let (queue, data) = (context.queue(), buffer(&context, [1u32; 4]));
    for _ in 0..3 {
        assert_eq!(context.to_ocl().unwrap().as_ptr(), context.as_raw());
        assert_eq!(queue.to_ocl().unwrap().as_ptr(), queue.as_raw());
        assert_eq!(Buffer::from_ocl(&context, &data.to_ocl().unwrap()).unwrap(), data);
    }
    let theirs = ocl_buffer(&context, MemFlags::READ_WRITE, &[1]);
    assert_eq!(Buffer::from_ocl(&context, &theirs).unwrap(), Buffer::from_ocl(&context, &theirs).unwrap());
}

#[test]
fn each_side_keeps_the_memory_alive() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let ours = Buffer::from_ocl(&context, &ocl_buffer(&context, MemFlags::READ_WRITE, &[1, 2])).unwrap();
    launch(&context.queue(), &adder(&context, &ours, 10), 2).enqueue().unwrap();
    let (theirs, queue, mut seen) = (ours.to_ocl().unwrap(), context.queue().to_ocl().unwrap(), vec![0; 2]);
    drop((ours, context));
    theirs.read(&mut seen).queue(&queue).enq().unwrap();
    assert_eq!(seen, [11, 12]);
}

#[test]
fn an_imported_sub_buffer_keeps_its_order_with_its_parent() {
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let step = context.device().limits().alignment / 4;
    let whole = ocl_buffer(&context, MemFlags::READ_WRITE, &vec![1; 2 * step]);
    let half = whole.create_sub_buffer(Some(MemFlags::READ_ONLY), step, step).unwrap();
    let gate = UserEvent::new(&context).unwrap();
    // The import is dropped while its command waits.
    let import = |buffer| Buffer::from_ocl(&context, buffer).unwrap();
    second_queue(&context).fill(&import(&whole), &[2]).after([gate.event()]).enqueue().unwrap();
    let part = import(&half);
    let reading = context.queue().read(&part).track().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(20));
    gate.complete().unwrap();
    assert_eq!((reading.wait().unwrap(), part.access()), (vec![2; step], Access::ReadOnly));
    assert!(part.starts_with(&import(&whole).slice(step..).unwrap()));
}

#[test]
fn what_cannot_be_shared_safely_is_refused() {
    require!(!device().is_builtin(), "OpenCL library");
    let (context, other) = (context(), context());
    refused(Buffer::from_ocl(&context, &ocl_buffer(&other, MemFlags::READ_WRITE, &[1])), Invalid, "another context");

    let (host, theirs) = ([0u32; 4], context.to_ocl().unwrap());
    // SAFETY: the slice outlives the buffer, which no command uses.
    let borrowing = unsafe { ocl::Buffer::builder().context(&theirs).len(4).use_host_slice(&host) }.build().unwrap();
    refused(Buffer::from_ocl(&context, &borrowing), Unsupported, "`copy_host_slice`");

    let (queue, data) = (context.queue(), buffer(&context, [1u32]));
    let mapping = queue.map(&data).wait().unwrap();
    refused(data.to_ocl(), Invalid, "is mapped");
    drop(mapping);
    data.to_ocl().unwrap();
    refused(queue.map(&data).wait(), Invalid, "shared with `ocl`");
}

/// `ocl` is linked to these in place of the loader's functions, which they call unless they are told to fail.
#[cfg(target_os = "linux")]
mod counting {
    use std::{cell::Cell, ffi::c_void, sync::LazyLock};

    use libloading::Library;

    use crate::double::CL_OUT_OF_RESOURCES;

    thread_local! {
        /// The functions whose names start with this fail.
        pub static FAILING: Cell<Option<&'static str>> = const { Cell::new(None) };
        pub static FAILURES: Cell<usize> = const { Cell::new(0) };
    }

    // SAFETY: it is the system's loader, which the test is linked with.
    static LOADER: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new("libOpenCL.so.1") }.unwrap());

    macro_rules! stand_ins {
        ($($name:ident)*) => {$(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name(object: *mut c_void) -> i32 {
                let name = stringify!($name);
                if FAILING.get().is_some_and(|start| name.starts_with(start)) {
                    FAILURES.set(FAILURES.get() + 1);
                    return CL_OUT_OF_RESOURCES;
                }
                // SAFETY: the loader's function has this signature, and the caller vouches for the object.
                unsafe { LOADER.get::<unsafe extern "C" fn(*mut c_void) -> i32>(name.as_bytes()).unwrap()(object) }
            }
        )*};
    }
    stand_ins!(clRetainContext clRetainCommandQueue clRetainMemObject clReleaseContext clReleaseCommandQueue clReleaseMemObject);
}

/// A driver may refuse both after a lost device, and `ocl`'s own types then panic.
#[test]
#[cfg(target_os = "linux")]
fn a_retain_or_a_release_that_fails_is_no_panic() {
    use counting::{FAILING, FAILURES};
    require!(!device().is_builtin(), "OpenCL library");
    let context = context();
    let (data, theirs) = (buffer(&context, [1u32; 4]), ocl_buffer(&context, MemFlags::READ_WRITE, &[1]));
    FAILING.set(Some("clRetain"));
    let results = [
        context.to_ocl().map(drop),
        context.queue().to_ocl().map(drop),
        data.to_ocl().map(drop),
        Buffer::from_ocl(&context, &theirs).map(drop),
    ];
    FAILING.set(Some("clRelease"));
    let retains = FAILURES.take();
    let held = (context.queue().to_ocl().unwrap(), data.to_ocl().unwrap());
    drop((Buffer::from_ocl(&context, &theirs).unwrap(), data, context));
    FAILING.set(None);
    drop(held);
    assert!(results.iter().all(Result::is_err), "{results:?}");
    assert_eq!(retains, results.len());
    assert!(FAILURES.get() > 0);
}
