//! Effects and emitters that change while they play, or while they are being built.

use bevy::ecs::entity_disabling::Disabled;

use super::support::*;

const IDLE: &str = "#include <bevy_opencl/effect.h>
kernel void idle(BCL_EFFECT) {
    bcl_particle it = bcl_begin();
    while (bcl_step(&it)) it.size = 7.0f;
}";

pub fn the_last_good_version_plays_until_the_next_is_built(app: &mut App) {
    let effect = ready(app, ClEffect::default());
    app.spawn(ClEmitter::rate(effect.clone(), 100.0));
    let assert_plays = |app: &mut App, size: f32| {
        play(app, 6, 0.25);
        let all = living(app, &effect);
        assert!((99..=101).contains(&all.len()), "{}", all.len());
        assert!(all.iter().all(|it| it.size == size));
    };
    let (program, finish) = slow_source(app.world(), IDLE);
    edit(app, &effect, |it| it.with_kernel(program.clone(), "idle"));
    assert_plays(app, 1.0);
    finish();
    app.settle();
    assert_plays(app, 7.0);

    edit(app, &effect, |it| it.with_kernel(program, "typo").with_field("float", "heat"));
    app.frames(2);
    app.settle();
    assert_plays(app, 7.0);
    assert_says(&app.failures()[0].1, &["typo"]);
}

pub fn births_during_a_build_keep_their_place(app: &mut App) {
    let (program, finish) = slow_source(app.world(), IDLE);
    let effect = app.world_mut().add_asset(lasting().with_kernel(program, "idle"));
    let rate = || ClEmitter::rate(effect.clone(), 8.0);
    let emitters = [ClEmitter::burst(effect.clone(), 1), rate(), rate(), rate().with_duration(0.25)];
    let mut heights = (0..).map(|y| Transform::from_xyz(0.0, y as f32, 0.0));
    let [gun, stopped, gone, short] = emitters.map(|emitter| app.spawn((emitter, heights.next().unwrap())));
    play(app, 2, 0.25);
    app.get::<Transform>(gun).translation.y = 9.0;
    app.get::<ClEmitter>(gun).emit(3);
    app.get::<ClEmitter>(stopped).stop();
    app.despawn([gone, short]);
    play(app, 2, 0.25);
    finish();
    app.settle();
    let all = living(app, &effect);
    let counts = [0.0, 9.0, 1.0, 2.0, 3.0].map(|y| all.iter().filter(|it| it.position.y == y).count());
    assert_eq!((counts, all.len()), ([1, 3, 4, 4, 2], 14));
}

pub fn particles_go_on_through_a_switch_of_back_end(app: &mut App) {
    let effect = ready(app, ClEffect::default());
    app.spawn(ClEmitter::rate(effect.clone(), 100.0));
    play(app, 6, 0.25);
    let first = app.context().device().clone();
    for restart in [ClRestart::on([other_back_end(app.world())]), ClRestart::on([first])] {
        app.restart(restart);
        play(app, 6, 0.25);
        app.settle();
        let count = living(app, &effect).len();
        assert!((99..=101).contains(&count), "{count}");
    }
}

pub fn children_are_hidden_with_their_emitter(app: &mut App) {
    let child = ready(app, lasting());
    let parent = ready(app, lasting().with_child(ClTrigger::Birth, child.clone(), 1));
    let [first, second] =
        [0.0, 1.0].map(|x| app.spawn((ClEmitter::burst(parent.clone(), 1), Transform::from_xyz(x, 0.0, 0.0))));
    let sizes = |app: &mut App| {
        let all = living(app, &child);
        [0.0, 1.0].map(|x| all.iter().find(|it| it.position.x == x).unwrap().size)
    };
    assert_eq!(sizes(app), [1.0, 1.0]);
    app.insert(second, Disabled);
    assert_eq!(sizes(app), [1.0, 0.0]);
    app.insert(first, Disabled);
    app.world_mut().entity_mut(second).remove::<Disabled>();
    assert_eq!(sizes(app), [0.0, 1.0]);
    app.despawn([first, second]);
    assert_eq!(sizes(app), [0.0, 1.0]);
}

pub fn a_burst_has_its_emitters_velocity_and_scale(app: &mut App) {
    let effect = ready(app, lasting().with_2d(true).with_size(2.0));
    let car = app.spawn(Transform::from_scale(vec3(0.5, 0.5, 1.0)));
    app.spawn((ClEmitter::burst(effect.clone(), 1).with_inherited_velocity(1.0), ChildOf(car)));
    for _ in 0..3 {
        app.get::<Transform>(car).translation.x += 1.0;
        play(app, 1, 0.25);
    }
    let [particle] = living(app, &effect)[..] else { panic!() };
    assert_near(particle.velocity, Vec3::X * 4.0, 1e-3);
    assert_eq!(particle.size, 1.0);
}

pub fn new_births_take_a_new_tint_and_scale(app: &mut App) {
    let effect = ready(app, lasting());
    let emitter = app.spawn(ClEmitter::burst(effect.clone(), 1));
    app.update();
    let mut emitter = app.get::<ClEmitter>(emitter);
    emitter.set_tint(LinearRgba::RED);
    emitter.set_scale(3.0);
    emitter.emit(1);
    let looks = Vec::from_iter(living(app, &effect).iter().map(|it| (it.color, it.size)));
    assert_eq!(looks, [(LinearRgba::WHITE, 1.0), (LinearRgba::RED, 3.0)]);
}

pub fn a_bad_number_stops_only_the_births(app: &mut App) {
    let effect = ready(app, lasting());
    let emitter = app.spawn(ClEmitter::rate(effect.clone(), 4.0));
    let sizes = |app: &mut App| {
        play(app, 1, 0.5);
        Vec::from_iter(living(app, &effect).iter().map(|it| it.size))
    };
    assert_eq!(sizes(app), [1.0; 2]);
    app.get::<Transform>(emitter).translation.x = f32::NAN;
    assert_eq!(sizes(app), [1.0; 2]);
    app.get::<Transform>(emitter).translation.x = 0.0;
    app.get::<ClEmitter>(emitter).set_amount(-0.01);
    assert_eq!(sizes(app), [1.0; 2]);
    app.assert_failed(emitter, ClErrorKind::Invalid, &["rate"]);
}
