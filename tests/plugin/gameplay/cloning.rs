//! Clones own their memory, and name each other's.

use bevy::ecs::entity_disabling::Disabled;
use wgpu::TextureFormat;

use crate::compute::support::*;

fn clone_tree(app: &mut App, root: Entity) -> Entity {
    app.world_mut().entity_mut(root).clone_and_spawn_with_opt_out(|cloner| _ = cloner.linked_cloning(true))
}

#[test]
fn a_cloned_prefab_is_independent() {
    let mut app = ready_app();
    let original = app.buffer(&[4]);
    app.insert(original, (app.append(original, 1), ClDispatch::over(original).on_request()));
    app.get::<ClDispatch>(original).request();
    app.frames(1);
    let downloaded = app.context().stats().downloaded_bytes;
    let clone = app.world_mut().entity_mut(original).clone_and_spawn();
    app.get::<ClDispatch>(clone).request();
    app.frames(2);
    assert_eq!(app.context().stats().downloaded_bytes, downloaded);
    assert_eq!([original, clone].map(|it| app.read::<u32>(it)), [[41], [411]]);
    app.assert_no_failures();
}

#[test]
fn a_cloned_closure_works_on_the_cloned_memory() {
    let mut app = ready_app();
    let original = app.buffer(&[4]);
    let fill = ClClosure::new(move |cx| cx.queue().fill(&cx.buffer::<u32>(original)?, &[7]).enqueue());
    app.insert(original, (fill.writes(original), ClDispatch::default().on_request()));
    let first = app.world_mut().entity_mut(original).clone_and_spawn();
    let second = app.world_mut().entity_mut(first).clone_and_spawn();
    app.get::<ClDispatch>(second).request();
    assert_eq!([original, first, second].map(|it| app.read::<u32>(it)), [[4], [4], [7]]);
    app.assert_no_failures();
}

#[test]
fn a_clone_of_a_prefab_that_was_disabled_during_its_build_is_initialised() {
    let mut app = ready_app();
    let (prefab, (program, finish)) = (app.buffer(&[4]), app.slow_program());
    let append = ClKernel::new(program, "append").arg("data", prefab).arg("digit", 1u32);
    app.insert(prefab, (append, ClDispatch::over(prefab).once()));
    app.frames(1);
    app.insert(prefab, Disabled);
    app.frames(1);
    let clone = app.world_mut().entity_mut(prefab).clone_and_spawn_with_opt_out(|cloner| _ = cloner.deny::<Disabled>());
    finish();
    assert_eq!(app.read::<u32>(clone), [41]);
}

#[test]
fn a_clone_has_the_contents_of_its_moment_whatever_becomes_of_the_original() {
    let mut app = ready_app();
    for frames in [0, 2] {
        let original = app.buffer(&[1, 2]);
        app.frames(frames);
        app.get::<ClBuffer>(original).write(0, &[3u32]).unwrap();
        let first = app.world_mut().entity_mut(original).clone_and_spawn();
        app.get::<ClBuffer>(original).write(1, &[4u32]).unwrap();
        let [second, of_first] = [original, first].map(|it| app.world_mut().entity_mut(it).clone_and_spawn());
        app.despawn([original]);
        assert_eq!([first, second, of_first].map(|it| app.read::<u32>(it)), [[3, 2], [3, 4], [3, 2]]);
    }
    if has_images(&app) {
        let original = app.spawn(ClImage::new_2d(UVec2::new(2, 1), TextureFormat::R32Uint));
        app.get::<ClImage>(original).write(&[5u32, 6]).unwrap();
        let clone = app.world_mut().entity_mut(original).clone_and_spawn();
        app.spawn(ClFill::zero(original));
        assert_eq!([original, clone].map(|it| app.read::<u32>(it)), [[0, 0], [5, 6]]);
    }
    app.assert_no_failures();
}

#[test]
fn a_cloned_pipeline_has_its_passes_and_shares_memory_from_outside() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let passes =
        related!(ClPasses[(app.append(data, 1), ClDispatch::default()), (app.append(data, 2), ClDispatch::default())]);
    let original = app.spawn((passes, ClDispatch::default().on_request()));
    app.frames(1);
    let clone = clone_tree(&mut app, original);
    app.despawn([original]);
    app.get::<ClDispatch>(clone).request();
    assert_eq!(app.read::<u32>(data), [12]);
    app.assert_no_failures();
}

#[test]
fn references_within_a_cloned_tree_follow_in_every_kind_of_pass() {
    let mut app = ready_app();
    let root = app.spawn(ClDispatch::default().on_request());
    let [data, copy, total] =
        [&[3u32, 1, 2][..], &[0; 3], &[0]].map(|it| app.spawn((ClBuffer::from_slice(it), ChildOf(root))));
    let passes = related!(ClPasses[
        app.adder(data, 1),
        ClCopy::new(data, copy),
        ClSort::new(copy),
        ClFill::new(ClSlice::new(copy, ..1), 10u32),
        ClMap::new("x *= 2").arg("x", copy),
        ClReduce::sum(copy, total),
    ]);
    app.insert(root, (passes, ClReadback::of(total)));
    app.settle();
    let clone = clone_tree(&mut app, root);
    app.get::<ClDispatch>(clone).request();
    let done = app.wait_for_results(1).remove(0);
    assert_eq!((done.entity, done.to_vec::<u32>()), (clone, vec![2 * (10 + 3 + 4)]));
    assert_eq!([data, copy, total].map(|it| app.read::<u32>(it)), [&[3, 1, 2][..], &[0; 3], &[0]]);
    app.assert_no_failures();
}

#[test]
fn memory_that_moves_to_another_entity_keeps_its_contents() {
    let mut app = ready_app();
    let (from, to) = (app.buffer(&[1, 2]), app.spawn(()));
    app.frames(1);
    app.get::<ClBuffer>(from).write(1, &[7u32]).unwrap();
    app.world_mut().entity_mut(from).move_components::<ClBuffer>(to);
    assert_eq!(app.read::<u32>(to), [1, 7]);
    app.assert_no_failures();
}

#[test]
fn a_clone_has_the_order_of_its_originals_passes() {
    let mut app = ready_app();
    let [fills_first, fills_last] = [(); 2].map(|()| app.spawn((ClBuffer::from_slice(&[0u32]), ClDispatch::default())));
    app.insert(fills_first, ClFill::new(fills_first, 7u32));
    for job in [fills_first, fills_last] {
        app.insert(job, app.append(job, 1));
    }
    app.insert(fills_last, ClFill::new(fills_last, 7u32));
    let clones = [fills_first, fills_last].map(|job| clone_tree(&mut app, job));
    assert_eq!(clones.map(|job| app.read::<u32>(job)[0]), [71, 7]);
}

#[test]
fn a_clone_has_the_last_good_build() {
    let mut app = ready_app();
    let (prefab, program) = (app.buffer(&[4]), app.common_program());
    app.insert(prefab, (app.append(prefab, 1), ClDispatch::default().on_request()));
    app.update();
    let mut programs = app.world_mut().resource_mut::<Assets<ClProgram>>();
    programs.insert(&program, ClProgram::from_source("test.cl", "no program")).unwrap();
    app.until(|world| !world.resource::<crate::app::Failures>().0.is_empty());
    let clone = clone_tree(&mut app, prefab);
    app.get::<ClDispatch>(clone).request();
    assert_eq!(app.read::<u32>(clone), [41]);
}

#[test]
fn the_clone_of_a_one_shot_readback_in_flight_is_despawned_too() {
    let mut app = ready_app();
    let data = app.buffer(&[1]);
    let reader = app.spawn(ClReadback::of(data).once_then_despawn());
    app.update();
    let clone = clone_tree(&mut app, reader);
    app.rest();
    assert!(app.world().get_entity(clone).is_err());
}
