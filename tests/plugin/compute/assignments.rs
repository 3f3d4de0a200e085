//! `*component = other` is a call like any other: the requests before it keep the old value.

use super::support::*;

/// A job that appends a 1 to `data` on request, and has been through a frame.
fn appender(app: &mut App, data: Entity) -> Entity {
    let job = app.spawn((app.append(data, 1), ClDispatch::over(data).on_request()));
    app.update();
    job
}

#[test]
fn each_request_has_the_kernel_of_its_moment() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let job = appender(&mut app, data);
    for kernel in [2, 3, 4].map(|digit| app.append(data, digit)) {
        app.get::<ClDispatch>(job).request();
        app.get::<ClKernel>(job).set_arg("digit", 9u32);
        app.get::<ClDispatch>(job).request();
        *app.get::<ClKernel>(job) = kernel;
    }
    assert_eq!(app.read::<u32>(data), [192_939]);
    app.get::<ClDispatch>(job).request();
    assert_eq!(app.read::<u32>(data), [1_929_394]);
    app.assert_no_failures();
}

#[test]
fn jobs_keep_their_own_kernels_while_bevy_moves_them() {
    let mut app = ready_app();
    let buffers = [(); 2].map(|()| app.buffer(&[0]));
    let jobs = buffers.map(|data| appender(&mut app, data));
    for digit in 2..=5 {
        for (job, data) in jobs.into_iter().zip(buffers) {
            app.get::<ClDispatch>(job).request();
            let kernel = app.append(data, digit);
            *app.get::<ClKernel>(job) = kernel;
        }
        if digit % 2 == 0 {
            app.insert(jobs[0], Name::new("in another table"));
        } else {
            app.world_mut().entity_mut(jobs[0]).remove::<Name>();
        }
    }
    assert_eq!(buffers.map(|data| app.read::<u32>(data)), [[1234], [1234]]);
    app.assert_no_failures();
}

#[test]
fn a_dispatch_that_is_assigned_over_keeps_its_calls_and_their_sizes() {
    let mut app = ready_app();
    let data = app.buffer(&[0; 3]);
    let job = appender(&mut app, data);
    app.get::<ClDispatch>(job).request();
    *app.get::<ClDispatch>(job) = ClDispatch::grid(2).once();
    *app.get::<ClDispatch>(job) = ClDispatch::grid(1).repeat(2).once();
    let mut paused = ClDispatch::grid(3);
    paused.set_paused(true);
    *app.get::<ClDispatch>(job) = paused;
    assert_eq!(app.read::<u32>(data), [1111, 11, 1]);
    app.assert_no_failures();
}

#[test]
fn a_changed_clone_of_a_dispatch_does_not_repeat_its_request() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let job = appender(&mut app, data);
    let mut dispatch = app.get::<ClDispatch>(job);
    dispatch.request();
    *dispatch = dispatch.clone().repeat(2);
    dispatch.request();
    assert_eq!(app.read::<u32>(data), [111]);
}

#[test]
fn a_pipelines_request_has_the_passes_of_its_moment() {
    let mut app = ready_app();
    let data = app.buffer(&[0; 2]);
    let pipeline = app.spawn((ClPipeline::per_frame(), ClDispatch::default().on_request()));
    let set_first = |value: u32| {
        let first = ClSlice::new(data, ..1);
        ClClosure::new(move |cx| cx.queue().fill(&cx.buffer::<u32>(first)?, &[value]).enqueue()).writes(data)
    };
    let closure = app.spawn((set_first(7), ClPassOf(pipeline)));
    let kernel = app.spawn((app.append(data, 1), ClDispatch::over(data), ClPassOf(pipeline)));
    app.get::<ClDispatch>(pipeline).request();
    let other = app.append(data, 2);
    *app.get::<ClClosure>(closure) = set_first(8);
    *app.get::<ClKernel>(kernel) = other;
    *app.get::<ClDispatch>(kernel) = ClDispatch::grid(1).on_request();
    *app.get::<ClDispatch>(pipeline) = ClDispatch::default().on_request();
    app.despawn([pipeline]);
    assert_eq!(app.read::<u32>(data), [71, 1]);
    app.assert_no_failures();
}

#[test]
fn a_kernel_that_was_taken_out_has_no_part_in_later_requests() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let job = appender(&mut app, data);
    let other = app.append(data, 2);
    let old = std::mem::replace(&mut *app.get::<ClKernel>(job), other);
    app.get::<ClDispatch>(job).request();
    drop(old);
    assert_eq!(app.read::<u32>(data), [2]);
}
