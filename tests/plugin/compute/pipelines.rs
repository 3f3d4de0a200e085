//! Passes, swaps and the fixed clock.

use std::time::Duration;

use bevy::ecs::schedule::{LogLevel, ScheduleBuildSettings};

use super::support::*;

fn append(app: &App, data: Entity, digit: u32) -> impl Bundle + use<> {
    (app.append(data, digit), ClDispatch::over(data))
}

#[test]
fn passes_run_as_listed_and_go_with_their_pipeline() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let last = app.spawn((append(&app, data, 4), ClOrder(-1)));
    let inner = (ClDispatch::default().repeat(2), related!(ClPasses[append(&app, data, 2), append(&app, data, 3)]));
    let pipeline = app.spawn((ClPipeline::per_frame(), related!(ClPasses[append(&app, data, 1), inner])));
    app.insert(last, ClPassOf(pipeline));
    assert_eq!(app.read::<u32>(data), [123234]);
    app.get::<ClPipeline>(pipeline).set_paused(true);
    assert_eq!(app.read::<u32>(data), [123234]);
    app.despawn([pipeline]);
    assert_eq!(app.world_mut().query::<&ClKernelState>().iter(app.world()).count(), 0);
}

#[test]
fn fills_copies_and_readbacks_are_passes() {
    let mut app = ready_app();
    let [a, b] = [(); 2].map(|()| app.buffer(&[5; 4]));
    app.spawn(related!(ClPasses[
        ClFill::new(ClSlice::new(a, 2..), 7u32),
        ClReadback::of(a),
        append(&app, a, 1),
        ClCopy::new(ClSlice::new(a, 1..3), ClSlice::new(b, ..2)),
        ClFill::zero(a),
        ClReadback::of(a).and(b),
    ]));
    let results = app.wait_for_results(2);
    let seen: Vec<Vec<u32>> = results[..2].iter().flat_map(|done| done.sources()).map(|data| data.to_vec()).collect();
    assert_eq!(seen, [[5, 5, 7, 7], [0; 4], [51, 71, 5, 5]]);
}

#[test]
fn a_pipeline_with_a_pass_that_cannot_run_runs_no_pass() {
    let mut app = ready_app();
    let (data, other) = (app.buffer(&[0]), app.buffer(&[0; 4]));
    let part = |range| ClSlice::new(other, range);
    let bad = [
        (app.spawn((app.common("append").arg("data", other), ClDispatch::default())), "`digit`"),
        (app.spawn((app.append(part(1..2), 1), ClDispatch::default())), "multiple of"),
        (app.spawn((app.append(other, 1), ClDispatch::over(other).with_group(3))), "no multiple"),
        (app.spawn((app.append(other, 1), ClDispatch::over(other).swap_each(data, other))), "swap_each"),
        (app.spawn(ClCopy::new(part(0..2), part(1..3))), "overlap"),
        (app.spawn(ClCopy::new(data, other)), "4 bytes"),
        (app.spawn(ClFill::new(other, 1u8)), "`u32`"),
        (app.spawn(ClReadback::of(part(0..5))), "0..5"),
    ];
    let pipelines = bad.map(|(pass, _)| {
        let pipeline = app.spawn(related!(ClPasses[append(&app, data, 1)]));
        app.insert(pass, ClPassOf(pipeline));
        pipeline
    });
    assert_eq!(app.read::<u32>(data), [0]);
    let failures = app.failures();
    assert_eq!(failures.len(), bad.len(), "{failures:#?}");
    for (((pass, words), pipeline), (failed, error)) in bad.into_iter().zip(pipelines).zip(failures) {
        assert_says(&error, &[words]);
        assert_eq!((failed, app.state(pipeline)), (pass, ClKernelState::Failed(error)));
    }

    app.get::<ClKernel>(bad[0].0).set_arg("digit", 1u32);
    app.despawn([bad[1].0]);
    assert_eq!(app.read::<u32>(data), [11]);
    assert_eq!(app.state(pipelines[0]), ClKernelState::Ready);
}

#[test]
fn a_pending_pipeline_keeps_its_ticks_and_requests() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let (program, finish) = app.slow_program();
    let slow = (ClKernel::new(program, "append").arg("data", data).arg("digit", 2u32), ClDispatch::default());
    let passes = related!(ClPasses[append(&app, data, 1), slow]);
    let pipeline = app.spawn((ClPipeline::fixed(), ClDispatch::default(), passes));
    app.get::<ClDispatch>(pipeline).request();
    app.set_frame_time(TICK);
    app.frames(2);
    assert_eq!(app.state(pipeline), ClKernelState::Pending);
    app.set_frame_time(Duration::ZERO);
    finish();
    assert_eq!(app.read::<u32>(data), [121_212]);
    app.set_frame_time(TICK);
    assert_eq!(app.read::<u32>(data), [12_121_212]);
}

#[test]
fn everything_follows_a_swap_of_several_pairs() {
    let mut app = ready_app();
    let [a, b, c, d] = [0, 0, 100, 200].map(|value| app.buffer(&[value]));
    let kernel = app.common("next").arg("src", a).arg("dst", b);
    app.spawn((kernel, ClDispatch::over(a).repeat(3).swap_each(a, b).swap_each(c, d)));
    app.spawn(app.adder(a, 10));
    app.spawn(ClReadback::of(a).and(b).and(c).and(d));
    let values = |done: &ClReadbackComplete| done.sources().iter().flat_map(|data| data.to_vec()).collect();
    let seen: Vec<Vec<u32>> = app.wait_for_results(2).iter().map(values).collect();
    assert_eq!(seen[..2], [[13, 2, 200, 100], [26, 15, 100, 200]]);
}

fn stamp(app: &App, out: Entity) -> impl Bundle + use<> {
    let kernel = app.common("stamp").arg("out", out).arg("dt", ClArg::delta_secs()).arg("time", ClArg::elapsed_secs());
    (kernel.arg("frame", ClArg::frame()).arg("tick", ClArg::tick()), ClDispatch::default(), ClReadback::of(out))
}

#[test]
fn each_tick_and_frame_has_its_own_time() {
    let mut app = ready_app();
    let out = app.spawn(ClBuffer::zeroed::<f32>(4));
    app.spawn((ClPipeline::fixed(), related!(ClPasses[stamp(&app, out)])));
    app.spawn(stamp(&app, out));
    app.set_frame_time(TICK * 3);
    let (results, step) = (app.wait_for_results(4), TICK.as_secs_f32());
    let frame = results[0].frame as f32;
    for (done, tick) in results.iter().zip(0..3) {
        assert_eq!((done.tick, done.run), (tick, tick));
        assert_eq!(done.to_vec::<f32>(), [step, step * (tick + 1) as f32, frame, tick as f32]);
    }
    assert_eq!(results[3].to_vec::<f32>(), [step * 3.0, step * 3.0, frame, 3.0]);
}

#[test]
fn a_requested_step_of_a_fixed_pipeline_is_one_tick_long() {
    let mut app = ready_app();
    let out = app.spawn(ClBuffer::zeroed::<f32>(4));
    let passes = related!(ClPasses[stamp(&app, out)]);
    let pipeline = app.spawn((ClPipeline::fixed(), ClDispatch::default().on_request(), passes));
    app.set_frame_time(TICK / 4);
    app.get::<ClDispatch>(pipeline).request();
    assert_eq!(app.wait_for_results(1)[0].to_vec::<f32>()[0], TICK.as_secs_f32());
}

#[test]
fn the_same_inputs_give_the_same_bytes_at_three_frame_rates() {
    const TICKS: usize = 40;
    let [slow, usual, fast] = [17.0, 60.0, 240.0].map(|rate| {
        let mut app = ready_app();
        let data = app.spawn(ClBuffer::zeroed::<f32>(4));
        let kernel = app.common("drift").arg("data", data).arg("push", 0.0f32);
        let kernel = kernel.arg("dt", ClArg::delta_secs()).arg("time", ClArg::elapsed_secs());
        app.spawn((ClPipeline::fixed(), ClReadback::of(data), related!(ClPasses[(kernel, ClDispatch::over(data))])));
        let mut input = fastrand::Rng::with_seed(7);
        app.add_systems(FixedUpdate, move |mut kernel: Single<&mut ClKernel>| kernel.set_arg("push", input.f32()));
        app.set_frame_time(Duration::from_secs_f64(1.0 / rate));
        app.wait_for_results(TICKS)[..TICKS]
            .iter()
            .map(|done| (done.tick, done.reinterpret::<u8>()))
            .collect::<Vec<_>>()
    });
    assert!(slow.windows(2).all(|pair| pair[0].1 != pair[1].1));
    assert_eq!((&slow, &slow), (&usual, &fast));
}

#[test]
fn the_systems_have_no_ambiguities() {
    let mut app = App::new();
    let assets = AssetPlugin { watch_for_changes_override: Some(true), ..assets() };
    app.add_plugins((MinimalPlugins, assets, plugin(), ClDiagnosticsPlugin::default().with_kernel_times(true)));
    app.configure_schedules(ScheduleBuildSettings { ambiguity_detection: LogLevel::Error, ..default() });
    start(&mut app);
    app.set_frame_time(TICK);
    app.frames(2);
    let schedules = app.world().resource::<Schedules>();
    for schedule in [schedules.get(PreUpdate), schedules.get(FixedPostUpdate), schedules.get(PostUpdate)] {
        let schedule = schedule.unwrap();
        assert!(schedule.systems().is_ok() && schedule.graph().conflicting_systems().is_empty());
    }
}

#[test]
fn a_kernel_that_is_a_child_of_a_pipeline_and_no_pass_gets_one_warning() {
    doubled(a_kernel_that_is_a_child_of_a_pipeline_and_no_pass_gets_one_warning, |_| {
        let (warnings, mut app) = (record_warnings(), ready_app());
        let data = app.buffer(&[0]);
        let stray = (app.adder(data, 1), Name::new("stray"));
        let pipeline = app.spawn((ClPipeline::fixed(), children![stray, ClBuffer::zeroed::<u32>(1)]));
        app.spawn((app.adder(data, 1), ChildOf(pipeline), ClPassOf(pipeline)));
        app.frames(2);
        app.get::<ClBuffer>(data).resize(2).unwrap();
        app.frames(2);
        let [warning] = &warnings.lock().unwrap()[..] else { panic!("not one warning") };
        assert!(warning.contains("`stray`") && warning.contains("ClPasses"), "{warning}");
    });
}
