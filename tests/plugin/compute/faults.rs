//! Errors, injected beneath a running `App`.

use wgpu_types::TextureFormat;

use super::support::*;
use crate::{app::Failures, double::*};

/// Runs `attempt` with a fault at its first call, then at its second, and so on until it meets none.
fn at_each_call(double: &Double, what: &str, mut attempt: impl FnMut(&dyn Fn())) {
    // Running out of memory is retried, so it takes two faults to get through.
    for (code, times) in [(CL_MEM_OBJECT_ALLOCATION_FAILURE, 2), (-9999, 1)] {
        let mut points = 0;
        loop {
            let before = double.faults_injected();
            attempt(&|| double.fail_calls(None, points + 1, times, code));
            double.clear_faults();
            if double.faults_injected() == before {
                break;
            }
            points += 1;
        }
        println!("{what}, code {code}: {points} fault points");
        assert!(points > 5);
    }
}

fn is_troubled(world: &World) -> bool {
    !world.resource::<Failures>().0.is_empty() || *world.resource::<ClStatus>() != ClStatus::Ready
}

/// Uses most of the components. It has to end in the right answer or a reported failure.
fn play(app: &mut App) -> Vec<Entity> {
    let step = app.context().device().limits().alignment / 4;
    let (data, a, b) = (app.spawn(ClBuffer::zeroed::<u32>(step + 1)), app.buffer(&[1]), app.buffer(&[0]));
    let part = ClSlice::new(data, step..=step);
    let middle = if app.context().device().has_images() {
        app.spawn(ClImage::new_2d(UVec2::ONE, TextureFormat::Rgba8Unorm))
    } else {
        app.buffer(&[0])
    };
    let passes = related!(ClPasses[
        ClFill::new(part, 3u32),
        (app.append(part, 4), ClDispatch::default()),
        (app.common("next").arg("src", a).arg("dst", b), ClDispatch::default().repeat(2).swap_each(a, b)),
        ClCopy::new(a, middle),
    ]);
    let pipeline = app.spawn((ClDispatch::default().once(), passes));
    let far = app.spawn((app.append(a, 5), ClDispatch::default().once(), ClQueue::named("other")));
    app.update();
    let resized = app.get::<ClBuffer>(data).resize(step + 2);
    let written = app.get::<ClBuffer>(data).write(step + 1, &[6u32]);
    let reader = app.spawn(ClReadback::of(ClSlice::new(data, step..)).and(a).and(middle).once());
    app.until(|world| is_troubled(world) || !world.resource::<Results>().0.is_empty());
    if !is_troubled(app.world()) {
        let seen: Vec<u32> = app.results()[0].sources().iter().flat_map(|data| data.to_vec()).collect();
        assert_eq!((seen, resized, written), (vec![34, 6, 35, 3], Ok(()), Ok(())));
    }
    vec![data, a, b, middle, pipeline, far, reader]
}

/// Clears up, and checks that the `App` is down to `live` objects and still works.
fn recover(app: &mut App, double: &Double, entities: Vec<Entity>, live: usize) {
    double.clear_faults();
    app.despawn(entities);
    app.frames(2);
    if *app.world().resource::<ClStatus>() != ClStatus::Ready {
        app.restart(default());
    }
    app.failures();
    app.results();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.append(data, 1), ClDispatch::default().once()));
    assert_eq!(app.read::<u32>(data), [1]);
    app.assert_no_failures();
    app.despawn([data, kernel]);
    for _ in 0..10 {
        app.finish_frame();
    }
    app.until(|world| world.resource::<ClContext>().stats().live_objects <= live);
}

#[test]
fn a_fault_at_any_call_of_a_frame_is_reported_or_harmless() {
    doubled(a_fault_at_any_call_of_a_frame_is_reported_or_harmless, |double| {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, assets(), plugin(), ClDiagnosticsPlugin::default().with_kernel_times(true)));
        start(&mut app);
        let mut app = warmed(app);
        // The second queue stays once it is made.
        let live = app.context().stats().live_objects + 1;
        let entities = play(&mut app);
        app.assert_no_failures();
        recover(&mut app, double, entities, live);
        at_each_call(double, "frames", |arm| {
            arm();
            let entities = play(&mut app);
            recover(&mut app, double, entities, live);
        });
    });
}

#[test]
fn a_fault_at_any_call_of_a_build_is_reported_or_harmless() {
    doubled(a_fault_at_any_call_of_a_build_is_reported_or_harmless, |double| {
        let folder = tempfile::tempdir().unwrap();
        let mut app = app_with(plugin().with_cache(ClCache::at(folder.path())).with_frames_in_flight(0));
        for (what, is_cached) in [("build", false), ("cached build", true)] {
            at_each_call(double, what, |arm| {
                if !is_cached {
                    std::fs::remove_dir_all(folder.path()).ok();
                }
                // The typedef makes the build ask the compiler for its size.
                let program = app.program("typedef uint word; kernel void answer(global word *out) {}");
                let out = app.buffer(&[0]);
                app.update();
                arm();
                let kernel = app.spawn(ClKernel::new(program, "answer").arg("out", out));
                app.settle();
                double.clear_faults();
                let failures = app.failures();
                // It may have tried again since a failure.
                assert!(!failures.is_empty() || app.state(kernel) == ClKernelState::Ready);
                failures.iter().for_each(|(_, error)| assert_says(error, &["kernel `answer` (test.cl)"]));
                app.despawn([kernel, out]);
                app.until(|world| world.resource::<ClContext>().stats().live_objects == IDLE_OBJECTS);
            });
        }
    });
}

#[test]
fn a_fault_at_any_call_of_a_start_or_a_switch_leaves_a_status_and_the_data() {
    doubled(a_fault_at_any_call_of_a_start_or_a_switch_leaves_a_status_and_the_data, |double| {
        let mut app = app_with(plugin());
        let (data, devices) = (app.buffer(&[7]), app.context().devices().to_vec());
        at_each_call(double, "switch", |arm| {
            assert_eq!(app.read::<u32>(data), [7]);
            arm();
            app.restart(default());
            double.clear_faults();
            assert_eq!(app.read::<u32>(data), [7]);
            if app.context().devices() != devices {
                app.restart(ClRestart::on(&devices[..]));
            }
        });
        app.assert_no_failures();
    });
}

#[test]
fn running_out_of_memory_empties_the_pool_and_then_fails_one_entity() {
    doubled(running_out_of_memory_empties_the_pool_and_then_fails_one_entity, |double| {
        let mut app = app_with(plugin());
        let dropped = app.buffer(&[0; 1000]);
        app.update();
        app.despawn([dropped]);
        app.update();
        assert_eq!(app.context().stats().pooled_objects, 1);
        double.fail_next("clCreateBuffer", 1, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        let kept = app.buffer(&[1]);
        app.update();
        assert_eq!(app.context().stats().pooled_objects, 0);
        app.assert_no_failures();

        double.fail_next("clCreateBuffer", 2, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        let refused = app.buffer(&[2]);
        app.frames(2);
        app.assert_failed(refused, ClErrorKind::OutOfMemory, &["clCreateBuffer"]);
        double.fail_next("clCreateBuffer", 2, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        app.get::<ClBuffer>(kept).resize(5000).unwrap();
        // A write that counted on it is no second failure, even if a request makes it a command of its own.
        ClDispatch::default().request();
        app.get::<ClBuffer>(kept).write(4999, &[3u32]).unwrap();
        app.frames(2);
        app.assert_failed(kept, ClErrorKind::OutOfMemory, &["clCreateBuffer"]);
        app.get::<ClBuffer>(refused).resize(1).unwrap();
        assert_eq!([app.read::<u32>(kept), app.read::<u32>(refused)], [[1], [2]]);
    });
}

#[test]
fn a_failed_event_costs_one_readback() {
    doubled(a_failed_event_costs_one_readback, |double| {
        let mut app = ready_app();
        let data = app.buffer(&[0]);
        app.finish_frame();
        double.fail_next_event(CL_OUT_OF_RESOURCES);
        let kernel = app.spawn((app.adder(data, 1), ClReadback::of(data)));
        assert_eq!(app.wait_for_results(1)[0].to_vec::<u32>(), [2]);
        app.assert_failed(kernel, ClErrorKind::Driver, &["readback", "CL_OUT_OF_RESOURCES"]);
    });
}

#[test]
fn after_a_lost_device_a_restart_brings_buffers_back_zeroed() {
    doubled(after_a_lost_device_a_restart_brings_buffers_back_zeroed, |double| {
        let mut app = ready_app();
        let (data, apart) = (app.buffer(&[50]), app.buffer(&[50]));
        let kernel = app.spawn((app.adder(data, 1), ClReadback::of(data)));
        app.spawn((app.adder(apart, 1), ClReadback::of(apart), ClQueue::named("other")));
        // A game may restart in the very next frame, or after asking the player.
        for frames_without in [0, 3] {
            app.frames(2);
            double.lose_device();
            app.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
            assert!(!app.world().contains_resource::<ClContext>());
            app.frames(frames_without);
            assert!(matches!(app.state(kernel), ClKernelState::Failed(_)));

            app.restart(default());
            app.results();
            app.get::<ClBuffer>(apart).write(0, &[10u32]).unwrap();
            for value in [1u32, 12] {
                app.until(|world| world.resource::<Results>().0.iter().any(|done| done.to_vec::<u32>() == [value]));
            }
            let first = app.results().into_iter().find(|done| done.entity == kernel).unwrap();
            assert_eq!(first.to_vec::<u32>(), [1]);
            assert_eq!(app.state(kernel), ClKernelState::Ready);
        }
    });
}
