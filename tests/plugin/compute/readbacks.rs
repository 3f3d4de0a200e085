//! Bringing results to the host.

use super::support::*;

#[test]
fn a_finished_readback_arrives_in_the_next_frame_before_update() {
    let mut app = ready_app();
    let data = app.buffer(&[1]);
    app.spawn((app.adder(data, 1), ClReadback::of(data)));
    app.add_systems(Update, |results: Res<Results>, mut frames: Local<usize>| {
        assert_eq!(results.0.len(), *frames);
        *frames += 1;
    });
    (0..5).for_each(|_| app.finish_frame());
    assert_eq!(app.results().iter().flat_map(|done| done.to_vec()).collect::<Vec<u32>>(), [2, 3, 4, 5]);
}

#[test]
fn each_arrives_once_and_in_order_after_the_last_repeat() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.adder(data, 1), ClReadback::of(data)));
    app.get::<ClDispatch>(kernel).set_repeat(3);
    app.frames(200);
    app.get::<ClDispatch>(kernel).set_paused(true);
    app.finish_frame();
    app.frames(3);
    let results = app.results();
    assert_eq!(results.len(), 200);
    for (done, run) in results.iter().zip(0..) {
        assert_eq!((done.entity, done.run, done.frame - results[0].frame), (kernel, run, run));
        assert_eq!(done.to_vec::<u32>(), [(run as u32 + 1) * 3]);
    }
}

#[test]
fn one_of_its_own_follows_the_frames_work_though_spawned_first() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.insert(data, ClReadback::of(data).once());
    app.spawn((app.adder(data, 5), ClOrder(9)));
    (0..3).for_each(|_| app.finish_frame());
    assert_eq!(app.results().iter().map(|done| done.to_vec()).collect::<Vec<Vec<u32>>>(), [[5]]);
}

#[test]
fn ranges_and_several_sources_arrive_together() {
    let mut app = ready_app();
    let bytes = app.spawn(ClBuffer::from_slice(&Vec::from_iter(0..=255u8)));
    let count = app.buffer(&[3]);
    let before = app.context().stats().downloaded_bytes;
    app.spawn(ClReadback::of(count).and(ClSlice::new(bytes, 26..184)).and(ClSlice::new(bytes, 9..9)).once());
    let done = app.wait_for_results(1).remove(0);
    assert_eq!(done.to_vec::<u32>(), [3]);
    assert_eq!(done.sources()[1].bytes(), Vec::from_iter(26..=183));
    assert_eq!(done.sources()[1].reinterpret::<u32>().len(), 39);
    assert!(done.sources()[2].bytes().is_empty());
    assert_eq!(app.context().stats().downloaded_bytes - before, 4 + 158);
}

#[test]
fn a_blocking_one_arrives_within_its_tick() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.spawn((ClPipeline::fixed(), ClReadback::of(data).blocking(), related!(ClPasses[app.adder(data, 1)])));
    let check = |results: Res<Results>, mut ticks: Local<u32>| {
        *ticks += 1;
        assert_eq!(results.0.last().unwrap().to_vec::<u32>(), [*ticks]);
    };
    app.add_systems(FixedPostUpdate, check.after(ClSystems::Enqueue));
    app.set_frame_time(TICK * 3);
    app.update();
    assert_eq!(app.results().len(), 3);
}

#[test]
fn despawning_its_entity_cancels_it_and_despawning_its_source_does_not() {
    let mut app = ready_app();
    let data = app.buffer(&[8]);
    let [cancelled, kept] = [(); 2].map(|()| app.spawn(ClReadback::of(data).once()));
    app.update();
    app.despawn([cancelled, data]);
    app.finish_frame();
    app.update();
    assert_eq!(Vec::from_iter(app.results().iter().map(|done| (done.entity, done.to_vec()))), [(kept, vec![8u32])]);
    app.assert_no_failures();
}

#[test]
fn a_result_keeps_its_bytes_after_the_app_is_gone() {
    let mut app = ready_app();
    let data = app.buffer(&[0; 4]);
    app.spawn((app.adder(data, 1), ClReadback::of(data)));
    let first = app.wait_for_results(1).remove(0);
    app.wait_for_results(20);
    drop(app);
    assert_eq!(first.to_vec::<u32>(), [1; 4]);
}
