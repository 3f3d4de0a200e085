//! When kernels run, and in which order.

use super::support::*;

fn append_once(app: &mut App, data: Entity, digit: u32) -> Entity {
    app.spawn_with(|app| (app.append(data, digit), ClDispatch::over(data).once()))
}

#[test]
fn kernels_run_by_order_and_then_as_spawned_whatever_their_ids() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let mut entities: Vec<_> = (0..6).map(|_| app.spawn(())).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut entities);
    for (entity, digit) in entities.iter().zip(1..) {
        app.insert(*entity, (app.append(data, digit), ClDispatch::over(data).once()));
    }
    app.insert(entities[0], ClOrder(1));
    app.insert(entities[2], Name::new("in another archetype"));
    app.insert(entities[4], ClOrder(-1));
    assert_eq!(app.read::<u32>(data), [523461]);
}

#[test]
fn a_dispatch_runs_every_frame_once_or_on_request() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let [_, once, asked] = [1, 100, 10_000].map(|amount| app.spawn_with(|app| app.adder(data, amount)));
    app.insert(once, ClDispatch::over(data).once());
    app.insert(asked, ClDispatch::over(data).on_request());
    app.frames(2);
    assert_eq!(app.read::<u32>(data), [103]);
    app.get::<ClDispatch>(asked).request();
    app.frames(1);
    assert_eq!(app.read::<u32>(data), [10_105]);
}

#[test]
fn a_pause_stops_runs_and_keeps_requests() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn_with(|app| app.adder(data, 1));
    app.get::<ClDispatch>(kernel).set_paused(true);
    app.get::<ClDispatch>(kernel).request();
    app.frames(2);
    assert_eq!(app.read::<u32>(data), [0]);
    app.get::<ClDispatch>(kernel).set_paused(false);
    assert_eq!(app.read::<u32>(data), [2]);
}

#[test]
fn each_request_has_the_arguments_and_size_of_its_moment() {
    let mut app = ready_app();
    let data = app.buffer(&[0; 4]);
    let (program, finish) = app.slow_program();
    let kernel = app.spawn((ClKernel::new(program, "append").arg("data", data), ClDispatch::default().on_request()));
    // The first two wait through some frames.
    for (digit, size, frames) in [(1u32, 4, 0), (2, 1, 3), (3, 4, 0)] {
        app.get::<ClKernel>(kernel).set_arg("digit", digit);
        app.get::<ClDispatch>(kernel).set_grid(size);
        app.get::<ClDispatch>(kernel).request();
        app.frames(frames);
    }
    app.get::<ClKernel>(kernel).set_arg("digit", 9u32);
    finish();
    assert_eq!(app.read::<u32>(data), [123, 13, 13, 13]);
}

#[test]
fn an_initialiser_precedes_a_fixed_pipeline_spawned_after_it() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    append_once(&mut app, data, 1);
    app.spawn_with(|app| (ClPipeline::fixed(), related!(ClPasses[(app.append(data, 2), ClDispatch::over(data))])));
    app.set_frame_time(TICK * 2);
    assert_eq!(app.read::<u32>(data), [122]);
}

#[test]
fn a_once_pass_follows_the_writes_before_its_pipelines_run_however_slow_the_build() {
    let mut app = ready_app();
    for frames in [0, 3] {
        let (data, pipeline, (program, finish)) =
            (app.buffer(&[0]), app.spawn(ClPipeline::fixed()), app.slow_program());
        app.spawn((app.append(data, 1), ClDispatch::over(data), ClPassOf(pipeline)));
        let once = ClKernel::new(program, "append").arg("data", data).arg("digit", 2u32);
        app.spawn((once, ClDispatch::over(data).once(), ClPassOf(pipeline)));
        app.get::<ClBuffer>(data).write(0, &[7u32]).unwrap();
        app.ticks(2);
        app.frames(frames);
        finish();
        assert_eq!(app.read::<u32>(data), [7121]);
        app.despawn([pipeline]);
    }
}

#[test]
fn work_waits_for_a_pending_kernel_only_if_it_shares_memory() {
    let mut app = ready_app();
    let [first, second, apart] = [(); 3].map(|()| app.buffer(&[0]));
    let (program, finish) = app.slow_program();
    let slow = ClKernel::new(program, "append").arg("data", first).arg("digit", 4u32);
    let slow = app.spawn((slow, ClDispatch::over(first).once()));
    app.spawn_with(|app| (app.common("next").arg("src", first).arg("dst", second), ClDispatch::default().once()));
    // It shares nothing with the pending kernel, but must not overtake the one that waits for it.
    append_once(&mut app, second, 6);
    append_once(&mut app, apart, 7);
    app.spawn(ClReadback::of(second).once());
    assert_eq!(app.read::<u32>(apart), [7]);
    app.frames(3);
    assert_eq!((app.state(slow), app.results().len()), (ClKernelState::Pending, 0));
    finish();
    assert_eq!(app.wait_for_results(1)[0].to_vec::<u32>(), [56]);
}

#[test]
fn a_write_lands_before_the_next_enqueue_of_either_schedule() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.spawn_with(|app| (ClPipeline::fixed(), related!(ClPasses[app.adder(data, 1), ClReadback::of(data)])));
    app.spawn_with(|app| (app.adder(data, 2), ClReadback::of(data)));
    let write = |step: u32| {
        move |mut buffers: Query<&mut ClBuffer>, mut value: Local<u32>| {
            *value += step;
            buffers.get_mut(data).unwrap().write(0, &[*value]).unwrap();
        }
    };
    app.add_systems(FixedUpdate, write(10)).add_systems(Update, write(100));
    app.set_frame_time(TICK * 2);
    let seen: Vec<u32> = app.wait_for_results(3).iter().flat_map(|done| done.to_vec()).collect();
    assert_eq!(seen[..3], [11, 21, 102]);
}

#[test]
fn over_follows_the_size_and_zero_does_nothing() {
    let mut app = ready_app();
    let data = app.buffer(&[]);
    app.spawn_with(|app| app.adder(data, 1));
    assert_eq!(app.read::<u32>(data), [0u32; 0]);
    app.get::<ClBuffer>(data).resize(1).unwrap();
    assert_eq!(app.read::<u32>(data), [1]);
    app.get::<ClBuffer>(data).resize(4).unwrap();
    assert_eq!(app.read::<u32>(data), [2, 1, 1, 1]);
    app.assert_no_failures();
}

#[test]
fn an_offset_and_a_repeat_index_reach_the_kernel() {
    let mut app = ready_app();
    let data = app.buffer(&[9; 4]);
    let kernel = app.append(data, 0).arg("digit", ClArg::repeat_index());
    app.spawn((kernel, ClDispatch::grid(1).with_offset(2).repeat(3).once()));
    assert_eq!(app.read::<u32>(data), [9, 9, 9012, 9]);
}
