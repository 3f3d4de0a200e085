//! A call gives the same whether it runs at once or waits for a build, whatever the game does meanwhile.

use bevy::ecs::entity_disabling::Disabled;

use super::support::*;

/// Plays with a program that is built, and with one that loads until `play` is over. It gives the buffer to read.
#[track_caller]
fn warm_and_cold(expected: &[u32], play: impl Fn(&mut App, Handle<ClProgram>) -> Entity) {
    for is_cold in [false, true] {
        let mut app = ready_app();
        let (slow, finish) = app.slow_program();
        let program = if is_cold { slow } else { app.common_program() };
        let result = play(&mut app, program);
        finish();
        assert_eq!(app.read::<u32>(result), expected, "cold: {is_cold}");
    }
}

fn append(program: &Handle<ClProgram>, data: Entity, digit: u32) -> ClKernel {
    ClKernel::new(program.clone(), "append").arg("data", data).arg("digit", digit)
}

fn once() -> ClDispatch {
    ClDispatch::default().once()
}

#[test]
fn a_run_outlasts_its_job() {
    warm_and_cold(&[1], |app, program| {
        let data = app.buffer(&[0]);
        let job = app.spawn((append(&program, data, 1), once()));
        app.update();
        app.despawn([job]);
        data
    });
}

#[test]
fn a_run_reads_the_buffer_that_was_there() {
    warm_and_cold(&[8], |app, program| {
        let (src, dst) = (app.buffer(&[7]), app.buffer(&[0]));
        app.spawn((ClKernel::new(program, "next").arg("src", src).arg("dst", dst), once()));
        app.update();
        app.insert(src, ClBuffer::from_slice(&[100u32]));
        app.update();
        dst
    });
}

#[test]
fn each_once_dispatch_that_is_inserted_runs() {
    warm_and_cold(&[12], |app, program| {
        let data = app.buffer(&[0]);
        let job = app.spawn(append(&program, data, 0));
        for digit in [1u32, 2] {
            app.get::<ClKernel>(job).set_arg("digit", digit);
            app.insert(job, once());
            app.update();
        }
        data
    });
}

#[test]
fn a_later_pause_does_not_put_a_run_behind_a_write() {
    warm_and_cold(&[5], |app, program| {
        let data = app.buffer(&[0]);
        let job = app.spawn((append(&program, data, 1), once()));
        app.update();
        app.get::<ClBuffer>(data).write(0, &[5u32]).unwrap();
        for is_paused in [true, false] {
            app.get::<ClDispatch>(job).set_paused(is_paused);
            app.update();
        }
        data
    });
}

#[test]
fn runs_outlast_the_removal_of_their_kernel() {
    warm_and_cold(&[11], |app, program| {
        let data = app.buffer(&[0]);
        let job = app.spawn((append(&program, data, 1), once()));
        app.get::<ClDispatch>(job).request();
        app.update();
        app.world_mut().entity_mut(job).remove::<ClKernel>();
        app.update();
        app.insert(job, append(&program, data, 2));
        data
    });
}

#[test]
fn a_clone_has_what_its_originals_initialiser_makes() {
    for is_despawned in [false, true] {
        warm_and_cold(&[41], |app, program| {
            let prefab = app.buffer(&[4]);
            app.insert(prefab, (append(&program, prefab, 1), once()));
            app.update();
            app.insert(prefab, Disabled);
            let clone = app.world_mut().entity_mut(prefab).clone_and_spawn_with_opt_out(|it| _ = it.deny::<Disabled>());
            app.update();
            if is_despawned {
                app.despawn([prefab]);
            }
            clone
        });
    }
}

#[test]
fn a_save_comes_after_an_initialiser_and_a_request() {
    warm_and_cold(&[44], |app, program| {
        let data = app.buffer(&[0]);
        let (job, ring) = (app.spawn((append(&program, data, 4), once())), app.spawn(ClSnapshots::of([data], 1)));
        app.get::<ClDispatch>(job).request();
        app.get::<ClSnapshots>(ring).save(0);
        app.get::<ClDispatch>(job).request();
        app.frames(2);
        app.get::<ClSnapshots>(ring).restore(0).unwrap();
        app.despawn([ring]);
        data
    });
}

#[test]
fn a_request_sees_the_writes_before_it_and_no_others() {
    warm_and_cold(&[2, 3], |app, program| {
        let (src, dst) = (app.buffer(&[0]), app.buffer(&[0, 0]));
        let job = app.spawn((ClKernel::new(program, "next").arg("src", src), ClDispatch::default().on_request()));
        let copy = app
            .spawn((ClCopy::new(ClSlice::new(dst, ..1), ClSlice::new(dst, 1..)), ClDispatch::default().on_request()));
        app.get::<ClKernel>(job).set_arg("dst", dst);
        for (value, requested) in [(2u32, job), (9, copy), (1, job)] {
            app.get::<ClBuffer>(src).write(0, &[value]).unwrap();
            app.get::<ClDispatch>(requested).request();
        }
        app.get::<ClBuffer>(src).write(0, &[50u32]).unwrap();
        dst
    });
}

#[test]
fn no_tick_is_lost_to_a_build() {
    warm_and_cold(&[10], |app, program| {
        let data = app.buffer(&[0]);
        let add = ClKernel::new(program, "add").arg("data", data).arg("amount", 1u32);
        app.spawn((ClPipeline::fixed(), related!(ClPasses[(add, ClDispatch::default())])));
        for count in 1..=4 {
            app.ticks(count);
        }
        data
    });
}

#[test]
fn no_tick_is_lost_to_a_reader_that_builds() {
    warm_and_cold(&[10], |app, program| {
        let (data, copy) = (app.buffer(&[0]), app.buffer(&[0]));
        app.spawn((ClPipeline::fixed(), related!(ClPasses[app.adder(data, 1)])));
        app.spawn((ClKernel::new(program, "next").arg("src", data).arg("dst", copy), once()));
        for count in 1..=4 {
            app.ticks(count);
        }
        data
    });
}

#[test]
fn no_tick_is_lost_to_a_restart_or_a_named_queue() {
    let mut app = ready_app();
    let data = app.buffer(&vec![0; 1_000_003]);
    let pipeline = app.spawn((ClPipeline::fixed(), related!(ClPasses[app.adder(data, 1)])));
    app.ticks(5);
    app.restart(default());
    app.ticks(5);
    app.insert(pipeline, ClQueue::named("simulation"));
    app.ticks(10);
    assert_eq!(app.read::<u32>(ClSlice::new(data, 1_000_002..)), [20]);
}

#[test]
fn a_request_keeps_the_options_and_a_map_the_arguments_of_its_moment() {
    let mut app = app_with(plugin());
    let (data, program) = (app.buffer(&[0]), app.program("kernel void k(global uint *x) { *x = *x * 10 + DIGIT; }"));
    let kernel = app.spawn((ClKernel::new(program, "k").arg("x", data), ClDispatch::default().on_request()));
    let map = ClMap::new("x = x * 10 + digit").arg("x", data).arg("digit", 0u32);
    let map = app.spawn((map, ClDispatch::default().on_request()));
    for digit in [1u32, 3] {
        app.get::<ClKernel>(kernel).set_options(ClBuildOptions::default().define("DIGIT", digit));
        app.get::<ClDispatch>(kernel).request();
        app.get::<ClMap>(map).set_arg("digit", digit + 1);
        app.get::<ClDispatch>(map).request();
    }
    assert_eq!(app.read::<u32>(data), [1234]);
}

#[test]
fn a_map_that_was_built_before_is_ready_at_once() {
    let mut app = app_with(plugin());
    let data = app.buffer(&[0]);
    let map = (ClMap::new("x += 1").arg("x", data), once());
    let first = app.spawn(map.clone());
    app.settle();
    app.despawn([first]);
    app.rest();
    let second = app.spawn(map);
    app.update();
    assert_eq!((app.state(second), app.read::<u32>(data)), (ClKernelState::Ready, vec![2]));
}

#[test]
fn the_job_that_holds_back_too_much_fails_once_and_the_rest_goes_on() {
    let mut app = ready_app();
    let (data, (program, finish)) = (app.buffer(&[0]), app.slow_program());
    let blocker = app.spawn((append(&program, data, 1), ClDispatch::default().on_request(), Name::new("slow")));
    for _ in 0..100_000 {
        app.get::<ClDispatch>(blocker).request();
    }
    app.get::<ClBuffer>(data).write(0, &[5u32]).unwrap();
    assert_eq!(app.read::<u32>(data), [5]);
    app.frames(3);
    app.assert_failed(blocker, ClErrorKind::Invalid, &["slow", "100000 commands"]);

    finish();
    app.until(|world| world.get(blocker) == Some(&ClKernelState::Ready));
    app.get::<ClDispatch>(blocker).request();
    assert_eq!(app.read::<u32>(data), [51]);
}
