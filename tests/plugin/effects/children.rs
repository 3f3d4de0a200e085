//! Births that the device asks for.

use super::support::*;

/// Waits for those that had no room, and then for any that would come twice.
#[track_caller]
fn assert_count_becomes(app: &mut App, effect: &Handle<ClEffect>, expected: usize) {
    let count = app.world().resource::<ClEffects>().get(effect).unwrap().count();
    for _ in 0..8 {
        app.finish_frame();
    }
    assert_eq!(app.read::<u32>(count), [expected as u32]);
}

pub fn children_start_where_their_parents_were(app: &mut App) {
    let [flash, ash] = [(); 2].map(|()| ready(app, lasting()));
    let star = ClEffect::default().with_lifetime(0.25).with_parent_velocity(0.5);
    let star = ready(app, star.with_child(ClTrigger::Death, ash.clone(), 2));
    let rocket = ClEffect::default().with_lifetime(0.3).with_cone(Dir3::Y, 0.0).with_speed(10.0);
    let rocket = rocket.with_child(ClTrigger::Birth, flash.clone(), 1).with_child(ClTrigger::Death, star.clone(), 3);
    let rocket = ready(app, rocket);
    app.spawn((ClEmitter::burst(rocket.clone(), 101).with_tint(LinearRgba::RED), Transform::from_xyz(7.0, 0.0, 0.0)));
    play(app, 1, 0.25);
    let flashes = living(app, &flash);
    assert!(flashes.len() == 101 && flashes.iter().all(|it| it.position == Vec3::X * 7.0));
    play(app, 2, 0.25);
    let stars = living(app, &star);
    assert_eq!((living(app, &rocket).len(), stars.len()), (0, 303));
    assert_near(stars[302].position, vec3(7.0, 3.0 + 5.0 * 0.2, 0.0), 1e-3);
    play(app, 1, 0.25);
    let ashes = living(app, &ash);
    assert_eq!((ashes.len(), ashes[605].color), (606, LinearRgba::RED));
    assert_near(ashes[605].position, vec3(7.0, 3.0 + 5.0 * 0.25, 0.0), 1e-3);
}

pub fn a_million_parents_lose_no_child_and_give_their_memory_back(app: &mut App) {
    let child = ready(app, ClEffect::default());
    let parent = ready(app, ClEffect::default().with_lifetime(0.25).with_child(ClTrigger::Death, child.clone(), 1));
    app.spawn(ClEmitter::burst(parent, 1_000_003));
    play(app, 2, 0.3);
    assert_count_becomes(app, &child, 1_000_003);
    play(app, 1, 1.5);
    let particles = app.world().resource::<ClEffects>().get(&child).unwrap().particles();
    app.until(|world| world.get::<ClBuffer>(particles).unwrap().len() == 1024);
}

const PUSH: &str = "#include <bevy_opencl/events.h>
kernel void push(global bcl_events *hits) {
    global float4 *hit = bcl_push(hits, sizeof(float4));
    if (hit) *hit = (float4)(get_global_id(0), 2, 3, 4);
}";

pub fn events_of_frames_and_ticks_start_bursts(app: &mut App) {
    let (effect, hits) = (app.world_mut().add_asset(lasting()), app.spawn(()));
    let push = ClKernel::new(app.program(PUSH), "push").arg("hits", hits);
    let emitter = app.spawn(ClEmitter::on_events(effect.clone(), ClField::of(hits, |place: &Vec4| place), 24));
    app.insert(hits, ClEvents::growing::<Vec4>());
    // Nothing of this is built yet.
    app.spawn((push.clone(), ClDispatch::grid(1).once()));
    app.settle();
    assert_count_becomes(app, &effect, 24);

    app.spawn((push.clone(), ClDispatch::grid(2).once()));
    let all = living(app, &effect);
    assert_eq!((all.len(), all.iter().filter(|it| it.position == vec3(1.0, 2.0, 3.0)).count()), (72, 24));

    let ticking = app.spawn((ClPipeline::fixed(), related!(ClPasses[(push.clone(), ClDispatch::grid(1))])));
    app.settle();
    play(app, 1, 3.0 * FRAME);
    app.despawn([ticking]);
    assert_count_becomes(app, &effect, 6 * 24);

    // Far more than there is room for.
    app.spawn((push.clone(), ClDispatch::grid(2003).once()));
    assert_count_becomes(app, &effect, 2009 * 24);
    assert_eq!(living(app, &effect).iter().filter(|it| it.position == vec3(2002.0, 2.0, 3.0)).count(), 24);

    app.get::<ClEmitter>(emitter).set_paused(true);
    app.spawn((push, ClDispatch::grid(1).once()));
    assert_count_becomes(app, &effect, 2009 * 24);

    let wrong = app.spawn(ClEmitter::on_events(effect, ClField::of(hits, |it: &[f32; 4]| &it[1]), 1));
    app.frames(3);
    app.assert_failed(wrong, ClErrorKind::Invalid, &["`f32` is no position"]);
}

pub fn particles_outlast_a_restart(app: &mut App) {
    let effect = ready(app, lasting().with_shape(Cylinder::default()));
    let emitter = app.spawn(ClEmitter::burst(effect.clone(), 50));
    let before = living(app, &effect);
    app.restart(ClRestart::on([app.context().device().clone()]));
    app.get::<ClEmitter>(emitter).emit(5);
    app.frames(2);
    app.settle();
    let after = living(app, &effect);
    assert_eq!((after.len(), &after[..50]), (55, &before[..]));
}
