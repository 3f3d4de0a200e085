//! The `ocl` crate's kernels and buffers among the plugin's.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use super::support::*;

/// Doubles `data` with a kernel of `ocl`.
fn doubler(app: &App, data: ClSlice) -> ClClosure {
    let source = "kernel void twice(global uint *data) { data[get_global_id(0)] *= 2; }";
    let program = ocl::Program::builder().src(source).build(&app.context().to_ocl().unwrap()).unwrap();
    let kernel = ocl::Kernel::builder().program(&program).name("twice").arg(None::<&ocl::Buffer<u32>>).build().unwrap();
    let twice = ClClosure::new(move |cx| {
        let data = cx.ocl_buffer::<u32>(data)?;
        kernel.set_arg(0, &data)?;
        // SAFETY: each work-item touches one element of the buffer that is declared below.
        unsafe { cx.with_ocl(|queue| kernel.cmd().queue(queue).global_work_size(data.len()).enq()) }
    });
    twice.writes(data)
}

#[test]
fn an_ocl_kernel_keeps_its_order_with_other_queues_and_its_range() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    const LEN: usize = 1 << 16;
    let mut app = ready_app();
    let theirs = ocl::Buffer::builder().context(&app.context().to_ocl().unwrap()).len(LEN).build().unwrap();
    let data = app.spawn(ClBuffer::from_ocl::<u32>(app.context(), &theirs).unwrap());
    let jobs = [
        app.spawn((app.append(data, 1), ClDispatch::over(data).on_request(), ClQueue::named("before"))),
        app.spawn((doubler(&app, ClSlice::new(data, LEN / 2..)), ClDispatch::default().on_request())),
        app.spawn((app.append(data, 3), ClDispatch::over(data).on_request(), ClQueue::named("after"))),
    ];
    for round in 1..20 {
        app.get::<ClBuffer>(data).write(0, &vec![round; LEN]).unwrap();
        jobs.iter().for_each(|job| app.get::<ClDispatch>(*job).request());
        let expected = [1, 2].map(|factor| vec![(round * 10 + 1) * factor * 10 + 3; LEN / 2]).concat();
        assert!(app.read::<u32>(data) == expected, "round {round}");
    }
    app.assert_no_failures();

    // Like any other buffer, it moves to a new context.
    app.restart(default());
    assert_eq!(app.read::<u32>(ClSlice::new(data, ..1)), [1913]);
}

#[test]
fn foreign_commands_count_toward_the_frames_in_flight() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let mut app = warmed(app_with(plugin().with_frames_in_flight(1)));
    let data = app.buffer(&[1]);
    app.spawn(doubler(&app, data.into()));
    app.finish_frame();
    let (gate, opened) = (hold(&app.context().queue()), AtomicBool::new(false));
    app.update();
    thread::scope(|scope| {
        scope.spawn(|| {
            // Gives a frame that fails to wait the time to show it.
            thread::sleep(Duration::from_millis(100));
            opened.store(true, SeqCst);
            gate.complete().unwrap();
        });
        app.update();
        assert!(opened.load(SeqCst));
    });
    assert_eq!(app.read::<u32>(data), [16]);
}

#[test]
fn a_buffer_that_ocl_still_holds_is_not_given_to_another_entity() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let mut app = app_with(plugin());
    let first = app.buffer(&[7; 100]);
    app.update();
    let held = app.get::<ClBuffer>(first).native::<u32>().unwrap().to_ocl().unwrap();
    app.despawn([first]);
    app.frames(2);
    let second = app.buffer(&[8; 100]);
    assert_eq!(app.read::<u32>(second), [8; 100]);
    let mut seen = vec![0; 100];
    held.read(&mut seen).queue(&app.context().queue().to_ocl().unwrap()).enq().unwrap();
    assert_eq!(seen, [7; 100]);
}

#[test]
fn converting_for_ocl_makes_an_object_only_for_a_new_length() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let app = app_with(plugin());
    let buffers = [(); 2].map(|()| Buffer::<u32>::zeroed(app.context(), 100).unwrap());
    let before = app.context().stats().pooled_objects;
    for buffer in buffers.iter().cycle().take(10) {
        Buffer::from_ocl(app.context(), &buffer.to_ocl().unwrap()).unwrap();
    }
    assert_eq!(app.context().stats().pooled_objects, before + 1);
}
