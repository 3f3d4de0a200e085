//! A request is a whole record of its moment, and a slow build changes nothing but when things happen.

use super::support::*;

fn on_request(app: &mut App) -> Entity {
    app.spawn((ClPipeline::per_frame(), ClDispatch::default().on_request()))
}

#[test]
fn a_pipelines_request_has_the_buffers_sizes_and_repeats_of_its_moment() {
    let mut app = ready_app();
    let (short, long, pipeline) = (app.buffer(&[0; 2]), app.buffer(&[0; 4]), on_request(&mut app));
    let pass = app.spawn((app.adder(short, 0), ClPassOf(pipeline)));
    for (data, size, amount, repeats) in [(short, Some(1), 1u32, 1), (short, None, 10, 2), (long, None, 100, 3)] {
        let mut kernel = app.get::<ClKernel>(pass);
        kernel.set_arg("data", data);
        kernel.set_arg("amount", amount);
        let mut dispatch = app.get::<ClDispatch>(pass);
        dispatch.set_over(data);
        size.inspect(|size| dispatch.set_grid(*size));
        dispatch.set_repeat(repeats);
        app.get::<ClDispatch>(pipeline).request();
    }
    assert_eq!((app.read::<u32>(short), app.read::<u32>(long)), (vec![21, 20], vec![300; 4]));
    app.assert_no_failures();
}

#[test]
fn a_request_that_names_a_despawned_buffer_is_dropped_whole_and_alone() {
    let mut app = ready_app();
    let ([gone, kept, count], pipeline) = ([(); 3].map(|()| app.buffer(&[0])), on_request(&mut app));
    app.spawn((app.adder(count, 1), ClPassOf(pipeline)));
    let pass = app.spawn((app.adder(gone, 1).0, ClDispatch::default(), ClPassOf(pipeline)));
    app.despawn([gone]);
    app.get::<ClDispatch>(pipeline).request();
    app.get::<ClKernel>(pass).set_arg("data", kept);
    for _ in 0..5 {
        app.get::<ClDispatch>(pipeline).request();
        app.update();
    }
    assert_eq!([app.read::<u32>(count), app.read::<u32>(kept)], [[5], [5]]);
    assert_eq!(app.state(pipeline), ClKernelState::Ready);
    app.assert_failed(pass, ClErrorKind::Invalid, &["request was dropped", "`data`", "despawned"]);
}

#[test]
fn a_request_waits_while_a_fixed_pipeline_is_pending() {
    let mut app = ready_app();
    let (out, pipeline, program) = (app.buffer(&[0]), on_request(&mut app), app.program(ANSWER));
    let pass = app.spawn((ClKernel::new(program, "answer").arg("out", out), ClDispatch::default(), ClPassOf(pipeline)));
    app.settle();
    app.assert_failed(pass, ClErrorKind::Build, &["ANSWER"]);
    app.get::<ClKernel>(pass).set_options(ClBuildOptions::default().define("ANSWER", 7));
    app.get::<ClDispatch>(pipeline).request();
    assert_eq!(app.read::<u32>(out), [7]);
}

#[test]
fn ten_thousand_requests_of_one_frame_each_have_their_own_argument() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.adder(data, 0).0, ClDispatch::default().on_request()));
    for amount in 1..=10_000u32 {
        app.get::<ClKernel>(kernel).set_arg("amount", amount);
        app.get::<ClDispatch>(kernel).request();
    }
    assert_eq!(app.read::<u32>(data), [50_005_000]);
}

#[test]
fn a_loaded_save_lands_after_a_slow_initialiser() {
    for (is_pass, replaces) in [(false, false), (true, false), (false, true)] {
        let mut app = ready_app();
        let (data, (program, finish)) = (app.buffer(&[0; 3]), app.slow_program());
        let kernel = ClKernel::new(program, "append").arg("data", data).arg("digit", 1u32);
        let initialiser = app.spawn((kernel, ClDispatch::over(data).once()));
        if is_pass {
            let pipeline = app.spawn(ClPipeline::per_frame());
            app.insert(initialiser, ClPassOf(pipeline));
        }
        app.frames(2);
        match replaces {
            true => app.insert(data, ClBuffer::from_slice(&[7u32, 8, 1])),
            false => app.get::<ClBuffer>(data).write(0, &[7u32, 8]).unwrap(),
        }
        app.frames(2);
        app.restart(default());
        app.frames(2);
        finish();
        assert_eq!(app.read::<u32>(data), [7, 8, 1]);
        app.assert_no_failures();
    }
}

#[test]
fn a_write_does_not_wait_for_ever_for_a_program_that_its_job_has_given_up() {
    let mut app = ready_app();
    let buffers = [(); 2].map(|()| app.buffer(&[0]));
    let [(failed, _never), (gone, _ever)] = buffers.map(|data| slow_initialiser(&mut app, data));
    app.update();
    for data in buffers {
        app.get::<ClBuffer>(data).write(0, &[5u32]).unwrap();
    }
    app.update();
    app.insert(failed, ClKernel::new(default(), "none"));
    app.despawn([gone]);
    assert_eq!(buffers.map(|data| app.read::<u32>(data)), [[5], [5]]);
}

/// Plays random frames of requests, writes, resizes and readbacks. One kernel is built only from frame `built_in`.
fn play(seed: u64, built_in: usize) -> Vec<Vec<u32>> {
    const FRAMES: usize = 12;
    let (mut app, mut rng) = (ready_app(), fastrand::Rng::with_seed(seed));
    let buffers = [(); 3].map(|()| app.buffer(&[0; 4]));
    let (program, finish) = app.slow_program();
    let (mut finish, mut readers) = (Some(finish), Vec::new());
    let kernels = [
        app.common("next").arg("src", buffers[0]).arg("dst", buffers[1]),
        ClKernel::new(program, "append").arg("data", buffers[0]).arg("digit", ClArg::repeat_index()),
        app.common("next").arg("src", buffers[1]).arg("dst", buffers[2]),
        app.append(buffers[2], 0),
    ];
    let kernels = kernels.map(|kernel| app.spawn((kernel, ClDispatch::grid(2).on_request())));
    app.insert(kernels[2], ClQueue::named("other"));
    for frame in 0..=FRAMES {
        if let Some(finish) = finish.take_if(|_| frame == built_in) {
            finish();
            // Frames in which the game does nothing change nothing, unless the backlog is still going out.
            if frame == 0 {
                app.settle();
            }
        }
        for _ in 0..rng.usize(..5) {
            let (buffer, which) = (buffers[rng.usize(..3)], rng.usize(..4));
            match rng.u8(..6) {
                0 => app.get::<ClBuffer>(buffer).write(rng.usize(..2), &[rng.u32(..10)]).unwrap(),
                1 => app.get::<ClBuffer>(buffer).resize(rng.usize(2..8)).unwrap(),
                2 => readers.push(app.spawn(ClReadback::of(buffer).once())),
                _ => {
                    if which % 2 == 1 {
                        app.get::<ClKernel>(kernels[which]).set_arg("digit", rng.u32(..10));
                        app.get::<ClDispatch>(kernels[which]).set_over(buffers[which - 1]);
                    }
                    app.get::<ClDispatch>(kernels[which]).request();
                }
            }
        }
        app.update();
    }
    readers.extend(buffers.map(|buffer| app.spawn(ClReadback::of(buffer).once())));
    let results = app.wait_for_results(readers.len());
    app.assert_no_failures();
    readers.iter().map(|reader| results.iter().find(|done| done.entity == *reader).unwrap().to_vec()).collect()
}

#[test]
fn what_a_game_gets_does_not_depend_on_how_long_a_build_takes() {
    for seed in 0..4 {
        let at_once = play(seed, 0);
        assert!(at_once.concat().iter().any(|value| *value > 9), "seed {seed}");
        assert_eq!((&play(seed, 5), &play(seed, 12)), (&at_once, &at_once), "seed {seed}");
    }
}

#[test]
fn a_request_may_name_a_range_that_a_waiting_resize_makes() {
    let mut app = ready_app();
    let (data, (program, finish)) = (app.buffer(&[0]), app.slow_program());
    app.spawn((ClKernel::new(program, "append").arg("data", data).arg("digit", 1u32), ClDispatch::over(data).once()));
    app.update();
    app.get::<ClBuffer>(data).resize(3).unwrap();
    let fill = app.spawn((ClFill::new(ClSlice::new(data, 2..3), 9u32), ClDispatch::default().on_request()));
    app.get::<ClDispatch>(fill).request();
    app.frames(3);
    finish();
    assert_eq!(app.read::<u32>(data), [1, 0, 9]);
    app.assert_no_failures();
}

#[test]
fn opencl_ready_is_false_whenever_a_job_is_pending() {
    let mut app = ready_app();
    let is_ready = |app: &mut App| app.world_mut().run_system_cached(opencl_ready).unwrap();
    let data = app.buffer(&[0]);
    app.spawn(ClKernel::new(default(), "broken"));
    app.rest();

    let (_, finish) = slow_initialiser(&mut app, data);
    for _ in 0..3 {
        assert!(!is_ready(&mut app));
        app.update();
    }
    finish();
    app.settle();
    assert!(is_ready(&mut app));

    app.restart(default());
    assert!(!is_ready(&mut app));
    app.settle();
    assert!(is_ready(&mut app));
}

/// A `once` run on `data` that waits for its program until the function is called. It appends a 1.
fn slow_initialiser(app: &mut App, data: Entity) -> (Entity, impl FnOnce() + use<>) {
    let (program, finish) = app.slow_program();
    let kernel = ClKernel::new(program, "append").arg("data", data).arg("digit", 1u32);
    (app.spawn((kernel, ClDispatch::over(data).once())), finish)
}

#[test]
fn a_buffer_that_comes_after_prepare_has_its_contents_in_its_first_run() {
    let mut app = ready_app();
    let data = app.spawn(());
    app.spawn((app.append(data, 1), ClDispatch::over(data).once()));
    let insert = move |mut commands: Commands| _ = commands.entity(data).insert(ClBuffer::from_slice(&[7u32]));
    app.add_systems(PostUpdate, insert.run_if(run_once).after(ClSystems::Prepare).before(ClSystems::Enqueue));
    app.frames(2);
    assert_eq!(app.read::<u32>(data), [71]);
    app.assert_no_failures();
}

#[test]
fn requests_between_waiting_resizes_each_have_their_size() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let (_, finish) = slow_initialiser(&mut app, data);
    let kernel = app.spawn((app.append(data, 0), ClDispatch::default().on_request()));
    app.update();
    for len in [2, 3] {
        app.get::<ClBuffer>(data).resize(len).unwrap();
        app.get::<ClKernel>(kernel).set_arg("digit", len as u32);
        app.get::<ClDispatch>(kernel).set_over(ClSlice::new(data, ..len));
        app.get::<ClDispatch>(kernel).request();
        app.update();
    }
    finish();
    assert_eq!(app.read::<u32>(data), [123, 23, 3]);
    app.assert_no_failures();
}

#[test]
fn a_request_of_a_pass_follows_the_waiting_resize_that_came_before_it() {
    let mut app = ready_app();
    let (data, pipeline, (program, finish)) =
        (app.buffer(&[0]), app.spawn(ClPipeline::per_frame()), app.slow_program());
    let kernel = ClKernel::new(program, "append").arg("data", data).arg("digit", 0u32);
    let pass = app.spawn((kernel, ClDispatch::over(data).on_request(), ClPassOf(pipeline)));
    for len in 1..=3 {
        app.get::<ClBuffer>(data).resize(len).unwrap();
        app.get::<ClKernel>(pass).set_arg("digit", len as u32);
        app.get::<ClDispatch>(pass).request();
        app.update();
    }
    finish();
    assert_eq!(app.read::<u32>(data), [123, 23, 3]);
}

#[test]
fn a_dispatch_that_is_assigned_over_a_waiting_one_runs_after_it() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let (kernel, finish) = slow_initialiser(&mut app, data);
    app.update();
    app.get::<ClBuffer>(data).resize(2).unwrap();
    *app.get::<ClDispatch>(kernel) = ClDispatch::grid(2).once();
    app.update();
    finish();
    assert_eq!(app.read::<u32>(data), [11, 1]);
}

#[test]
fn a_kernel_that_replaces_a_waiting_one_finds_the_memory_of_its_own_time() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let (kernel, _never_finished) = slow_initialiser(&mut app, data);
    app.update();
    app.get::<ClBuffer>(data).resize(3).unwrap();
    app.insert(kernel, app.append(data, 2));
    assert_eq!(app.read::<u32>(data), [2, 0, 0]);
}

#[test]
fn another_pass_leaves_the_waiting_requests_of_its_pipeline_as_they_are() {
    let mut app = ready_app();
    let (data, other, (program, finish)) = (app.buffer(&[0; 2]), app.buffer(&[0]), app.slow_program());
    let pipeline = app.spawn((ClPipeline::per_frame(), ClDispatch::default().on_request()));
    let kernel =
        app.spawn((ClKernel::new(program, "append").arg("data", data), ClDispatch::over(data), ClPassOf(pipeline)));
    for digit in [1u32, 2, 3] {
        app.get::<ClKernel>(kernel).set_arg("digit", digit);
        app.get::<ClDispatch>(pipeline).request();
    }
    app.update();
    app.get::<ClBuffer>(data).write(1, &[9u32]).unwrap();
    app.spawn_with(|app| (app.adder(other, 1), ClPassOf(pipeline)));
    app.update();
    finish();
    assert_eq!(app.read::<u32>(data), [123, 9]);
}

#[test]
fn a_kernel_that_is_swapped_out_and_back_is_itself_again() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.append(data, 1), ClDispatch::over(data)));
    let mut spare = app.adder(data, 5).0;
    for _ in 0..3 {
        app.update();
        std::mem::swap(&mut *app.get::<ClKernel>(kernel), &mut spare);
    }
    assert_eq!(app.read::<u32>(data), [66]);
}

#[test]
fn a_waiting_request_keeps_its_place_when_its_job_becomes_a_pass() {
    let mut app = ready_app();
    let (data, pipeline) = (app.buffer(&[0]), app.spawn(ClPipeline::per_frame()));
    let (kernel, finish) = slow_initialiser(&mut app, data);
    app.get::<ClDispatch>(kernel).request();
    app.update();
    app.spawn((app.append(data, 2), ClDispatch::over(data).once(), ClPassOf(pipeline)));
    app.insert(kernel, ClPassOf(pipeline));
    finish();
    app.settle();
    assert_eq!(app.read::<u32>(data), [112]);
}

#[test]
fn a_busy_named_queue_costs_a_job_that_shares_its_memory_no_tick() {
    let mut app = warmed(app_with(plugin().with_frames_in_flight(3)));
    let (data, ticks) = (app.buffer(&[0]), app.spawn(ClPipeline::fixed()));
    app.spawn((app.adder(data, 1), ClPassOf(ticks)));
    let other = app.spawn((app.adder(data, 100).0, ClDispatch::over(data).on_request(), ClQueue::named("other")));
    app.set_frame_time(TICK);
    for _ in 0..40 {
        app.get::<ClDispatch>(other).request();
        app.update();
    }
    app.set_frame_time(default());
    assert_eq!(app.read::<u32>(data), [4040]);
}
