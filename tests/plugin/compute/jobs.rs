//! Components that come, go, are replaced or are disabled, and the queues and builds that go with them.

use bevy::ecs::entity_disabling::Disabled;
use wgpu_types::TextureFormat;

use super::support::*;

fn remove<B: Bundle>(app: &mut App, entity: Entity) {
    app.world_mut().entity_mut(entity).remove::<B>();
}

#[test]
fn a_pass_that_replaces_another_runs_in_its_place() {
    let mut app = ready_app();
    let (source, target) = (app.buffer(&[5]), app.buffer(&[0]));
    let pass = app.spawn(ClFill::new(target, 1u32));
    app.spawn((app.append(target, 2), ClDispatch::default()));
    app.frames(2);
    app.insert(pass, ClCopy::new(source, target));
    remove::<ClFill>(&mut app, pass);
    assert_eq!((app.read::<u32>(target), app.state(pass)), (vec![52], ClKernelState::Ready));
    app.assert_no_failures();
}

#[test]
fn passes_on_one_entity_run_in_the_order_of_insertion_and_its_readback_last() {
    let mut app = ready_app();
    let [data, copy] = [(); 2].map(|()| app.buffer(&[0]));
    let passes = (ClReadback::of(data).and(copy), ClFill::new(data, 1u32), app.append(data, 2));
    let job = app.spawn((passes, ClDispatch::default().once()));
    app.insert(job, ClCopy::new(data, copy));
    let done = app.wait_for_results(1).remove(0);
    assert_eq!([done.to_vec::<u32>(), done.sources()[1].to_vec()], [[12], [12]]);

    let (keys, least) = (app.buffer(&[3, 1, 2]), app.buffer(&[0]));
    app.spawn((ClSort::new(keys), ClReduce::sum(ClSlice::new(keys, ..2), least), ClDispatch::default().once()));
    assert_eq!(app.read::<u32>(least), [3]);
}

#[test]
fn a_readback_gets_only_what_it_asked_for() {
    let mut app = ready_app();
    let (old, new) = (app.buffer(&[1, 1, 1]), app.buffer(&[2]));
    for (removes, source, expected) in
        [(true, new, &[2u32][..]), (false, new, &[2]), (true, old, &[1; 3]), (false, old, &[1; 6])]
    {
        let reader = app.spawn(ClReadback::of(old));
        app.finish_frame();
        if removes {
            remove::<ClReadback>(&mut app, reader);
        }
        app.insert(reader, ClReadback::of(source).once());
        (0..3).for_each(|_| app.finish_frame());
        assert_eq!(Vec::from_iter(app.results().iter().flat_map(|done| done.to_vec::<u32>())), expected);
    }
}

#[test]
fn a_cycle_of_pipelines_fails_until_it_is_broken() {
    let mut app = ready_app();
    let (data, outer) = (app.buffer(&[0]), app.spawn(ClPipeline::per_frame()));
    let inner = app.spawn((ClPassOf(outer), related!(ClPasses[app.adder(data, 1)])));
    app.update();
    app.insert(outer, ClPassOf(inner));
    assert_eq!(app.read::<u32>(data), [1]);
    let ClKernelState::Failed(error) = app.state(outer) else { panic!("{:?}", app.state(outer)) };
    assert_says(&error, &["cycle", "`ClPassOf`"]);
    assert_eq!(app.failures().len(), 3);
    remove::<ClPassOf>(&mut app, outer);
    assert_eq!((app.read::<u32>(data), app.state(outer)), (vec![2], ClKernelState::Ready));
}

#[test]
fn pipelines_nest_to_a_stated_depth() {
    for (depth, runs) in [(64, 1), (65, 0), (20_000, 0)] {
        let mut app = app_with(plugin());
        let (data, root) = (app.buffer(&[0]), app.spawn(ClPipeline::per_frame()));
        let innermost = (1..depth).fold(root, |outer, _| app.spawn((ClPipeline::per_frame(), ClPassOf(outer))));
        app.spawn((ClFill::new(data, 1u32), ClPassOf(innermost)));
        assert_eq!(app.read::<u32>(data), [runs], "{depth}");
        assert_eq!(app.failures().len(), depth - 64);
        if let ClKernelState::Failed(error) = app.state(root) {
            assert_says(&error, &["more than 64 deep"]);
        }
        assert_eq!(app.state(root) == ClKernelState::Ready, runs == 1);
    }
}

#[test]
fn a_build_that_is_superseded_before_its_turn_is_skipped() {
    // It has one entry for each build that was made.
    let folder = tempfile::tempdir().unwrap();
    let mut app = app_with(plugin().with_cache(ClCache::at(folder.path())));
    let (out, program) = (app.buffer(&[0]), app.program(ANSWER));
    let kernel = app.spawn((ClKernel::new(program, "answer").arg("out", out), ClDispatch::default()));
    for answer in 1..=100 {
        app.get::<ClKernel>(kernel).set_options(ClBuildOptions::default().define("ANSWER", answer));
        app.update();
    }
    assert_eq!(app.read::<u32>(out), [100]);
    assert!(std::fs::read_dir(folder.path()).unwrap().count() < 50);
}

#[test]
fn the_last_good_build_outlasts_a_restart() {
    let mut app = app_with(plugin());
    let (out, program) = (app.buffer(&[0]), app.program(&format!("#define ANSWER 4\n{ANSWER}")));
    let kernel = app.spawn((ClKernel::new(program.clone(), "answer").arg("out", out), ClDispatch::default()));
    app.settle();
    let broken = ClProgram::from_source("test.cl", "oops");
    app.world_mut().resource_mut::<Assets<ClProgram>>().insert(&program, broken).unwrap();
    app.until(|world| !world.resource::<crate::app::Failures>().0.is_empty());
    app.restart(default());
    app.get::<ClBuffer>(out).write(0, &[0u32]).unwrap();
    assert_eq!((app.read::<u32>(out), app.state(kernel)), (vec![4], ClKernelState::Ready));
}

#[test]
fn named_queues_go_with_their_jobs() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.update();
    let before = app.context().stats().live_objects;
    for index in 0..50u32 {
        let job = app.spawn((ClFill::new(data, index), ClQueue::named(format!("chunk {index}"))));
        app.update();
        app.despawn([job]);
    }
    assert_eq!(app.read::<u32>(data), [49]);
    app.until(|world| world.resource::<ClContext>().stats().live_objects == before);
}

#[test]
fn a_busy_named_queue_holds_requests_back_on_the_host() {
    doubled(a_busy_named_queue_holds_requests_back_on_the_host, |double| {
        let mut app = ready_app();
        let [source, target, apart] = [(); 3].map(|()| app.buffer(&[0]));
        app.finish_frame();
        // The job has to wait for this write, which makes it as long as the test likes.
        let other = Queue::new(app.context(), app.context().device(), default()).unwrap();
        let gate = hold(&other);
        other.fill(&app.get::<ClBuffer>(target).native::<u32>().unwrap(), &[0]).enqueue().unwrap();
        let kernel = app.common("next").arg("src", source).arg("dst", target);
        let job =
            app.spawn((kernel, ClDispatch::default().on_request(), ClReadback::of(target), ClQueue::named("bake")));
        let launches = double.calls_of("clEnqueueNDRangeKernel");
        for _ in 0..30 {
            app.get::<ClDispatch>(job).request();
            app.update();
        }
        assert_eq!(double.calls_of("clEnqueueNDRangeKernel"), launches + 2);
        // What only reads the job's input goes on.
        app.spawn((app.common("next").arg("src", source).arg("dst", apart), ClDispatch::default()));
        assert_eq!(app.read::<u32>(apart), [1]);
        gate.complete().unwrap();
        assert_eq!(Vec::from_iter(app.wait_for_results(30).iter().map(|done| done.run)), Vec::from_iter(0..30));
    });
}

#[test]
fn a_disabled_job_waits_with_its_requests_and_results() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let job = app.spawn((app.adder(data, 1), ClReadback::of(data)));
    let pass = app.spawn((app.common("no such kernel"), ClDispatch::default(), Disabled));
    let pipeline = app.spawn(related!(ClPasses[app.adder(data, 100)]));
    app.insert(pass, ClPassOf(pipeline));
    app.finish_frame();
    app.insert(job, Disabled);
    app.get::<ClDispatch>(job).request();
    assert_eq!((app.read::<u32>(data), app.results().len()), (vec![201], 0));
    remove::<Disabled>(&mut app, job);
    let seen: Vec<u32> = app.wait_for_results(3)[..3].iter().flat_map(|done| done.to_vec()).collect();
    assert_eq!(seen, [1, 202, 203]);
    app.assert_no_failures();
}

#[test]
fn disabled_memory_keeps_its_contents_and_writes_across_a_restart() {
    let mut app = app_with(plugin());
    let data = app.buffer(&[1, 2]);
    app.update();
    app.get::<ClBuffer>(data).write(0, &[9u32]).unwrap();
    app.insert(data, Disabled);
    app.frames(2);
    app.restart(default());
    app.frames(2);
    remove::<Disabled>(&mut app, data);
    assert_eq!(app.read::<u32>(data), [9, 2]);
    app.assert_no_failures();
}

#[test]
fn a_write_that_the_driver_refuses_is_kept_for_the_next_try() {
    let mut app = app_with(plugin());
    let data = app.buffer(&[1, 2]);
    app.update();
    let (queue, native) = (app.context().queue(), app.get::<ClBuffer>(data).native::<u32>().unwrap());
    let mapping = queue.map(&native).wait().unwrap();
    app.get::<ClBuffer>(data).write(0, &[9u32]).unwrap();
    app.update();
    app.assert_failed(data, ClErrorKind::Invalid, &["mapped"]);
    drop(mapping);
    app.get::<ClBuffer>(data).resize(2).unwrap();
    assert_eq!(app.read::<u32>(data), [9, 2]);
}

#[test]
fn an_images_edits_take_effect_in_order_and_a_refused_one_spoils_no_other() {
    let mut app = app_with(plugin());
    if !has_images(&app) {
        return;
    }
    let mut image = ClImage::new_2d(UVec2::splat(2), TextureFormat::Rgba8Unorm);
    image.write(&[1u32, 2, 3, 4]).unwrap();
    let image = app.spawn(image);
    app.update();
    for is_split in [false, true] {
        app.get::<ClImage>(image).resize(UVec3::new(1 << 20, 1, 1));
        if is_split {
            // Any request between two edits makes a command of each.
            ClDispatch::default().request();
        }
        app.get::<ClImage>(image).write(&vec![0u32; 1 << 20]).unwrap();
        app.update();
        assert_eq!(Vec::from_iter(app.failures().into_iter().map(|(entity, _)| entity)), [image]);
    }
    app.get::<ClImage>(image).resize(UVec3::new(2, 1, 1));
    assert_eq!(app.read::<u32>(image), [1, 2]);
    app.get::<ClImage>(image).resize(UVec3::ONE);
    app.get::<ClImage>(image).resize(UVec3::new(2, 2, 1));
    assert_eq!(app.read::<u32>(image), [1, 0, 0, 0]);
    app.assert_no_failures();
}
