//! When and where particles are born, and the memory that they take.

use bevy::ecs::entity_disabling::Disabled;

use super::support::*;

pub fn no_birth_is_lost_in_a_cold_start(app: &mut App) {
    let [flash, torch] = [0.1, 1000.0].map(|life| app.world_mut().add_asset(ClEffect::default().with_lifetime(life)));
    let gone = app.spawn(ClEmitter::burst(flash.clone(), 7));
    app.spawn(ClEmitter::burst(flash.clone(), 5003).then_despawn());
    app.spawn(ClEmitter::rate(torch.clone(), 40.0));
    play(app, 1, 0.5);
    app.despawn([gone]);
    app.settle();
    assert_eq!(living(app, &flash).len(), 5010);
    assert_eq!(living(app, &torch).len(), 20);
}

pub fn births_follow_their_timing(app: &mut App) {
    type Case = (fn(Handle<ClEffect>) -> ClEmitter, usize);
    let cases: [Case; 7] = [
        (|it| ClEmitter::rate(it, 10.5), 21),
        (|it| ClEmitter::rate(it, 100.0).with_duration(0.7), 70),
        (|it| ClEmitter::rate(it, 100.0).with_delay(0.5).with_duration(0.1).every(0.4), 40),
        (|it| ClEmitter::burst(it, 3).with_cycles(0.3, 4), 12),
        (|it| ClEmitter::burst(it, 3).every(0.45).with_delay(0.1), 15),
        (|it| ClEmitter::burst(it, 3).with_delay(2.1), 0),
        (|it| ClEmitter::rate(it, 10.0).with_prewarm(3.0), 50),
    ];
    let effect = ready(app, lasting());
    for frames in [1, 32] {
        // Each case has a place of its own.
        let place = |index: usize| Vec3::new(index as f32, frames as f32, 0.0);
        let spawn = |(index, (new, _)): (usize, &Case)| {
            app.spawn((new(effect.clone()), Transform::from_translation(place(index))))
        };
        let emitters = Vec::from_iter(cases.iter().enumerate().map(spawn));
        play(app, frames, 2.0 / frames as f32);
        let all = living(app, &effect);
        let counts =
            (0..cases.len()).map(|index| all.iter().filter(|it| it.position.distance(place(index)) < 0.01).count());
        assert_eq!(Vec::from_iter(counts), cases.map(|case| case.1), "in {frames} frames");
        app.despawn(emitters);
    }

    let effect = ready(app, lasting());
    let emitter = app.spawn(ClEmitter::rate(effect.clone(), 64.0));
    app.get::<ClEmitter>(emitter).set_paused(true);
    assert!(app.get::<ClEmitter>(emitter).is_paused());
    play(app, 4, FRAME);
    app.get::<ClEmitter>(emitter).set_paused(false);
    app.insert(emitter, Disabled);
    play(app, 4, FRAME);
    assert_eq!(living(app, &effect).len(), 0);
    app.world_mut().entity_mut(emitter).remove::<Disabled>();
    app.get::<ClEmitter>(emitter).emit(100);
    app.world_mut().entity_mut(emitter).clone_and_spawn();
    play(app, 4, FRAME);
    assert_eq!(living(app, &effect).len(), 2 * 104);

    // The way that it goes while it is disabled leaves no trail.
    let walker = app.spawn(ClEmitter::distance(effect.clone(), 1.0));
    app.update();
    app.insert(walker, (Disabled, Transform::from_xyz(50.0, 0.0, 0.0)));
    app.update();
    app.world_mut().entity_mut(walker).remove::<Disabled>();
    play(app, 1, FRAME);
    assert_eq!(living(app, &effect).len(), 2 * 105);
}

pub fn a_fast_emitter_leaves_an_even_trail(app: &mut App) {
    let kinds: [fn(Handle<ClEffect>) -> ClEmitter; 2] =
        [|it| ClEmitter::rate(it, 100.0), |it| ClEmitter::distance(it, 1.0)];
    for (new, frames) in kinds.into_iter().zip([2, 16]) {
        let effect = ready(app, lasting());
        let emitter = app.spawn(new(effect.clone()));
        app.update();
        for frame in 1..=frames {
            app.get::<Transform>(emitter).translation.x = 100.0 * frame as f32 / frames as f32;
            play(app, 1, 1.0 / frames as f32);
        }
        let all = living(app, &effect);
        assert_eq!(all.len(), 100);
        for (index, particle) in all.iter().enumerate() {
            assert_near(particle.position(), Vec3::X * (index + 1) as f32, 0.01);
            assert!((particle.age - (99 - index) as f32 / 100.0).abs() < 1e-4);
        }
        app.get::<Transform>(emitter).translation.x = 1000.0;
        app.get::<ClEmitter>(emitter).teleport();
        play(app, 1, 0.25);
        assert!(living(app, &effect)[100..].iter().all(|it| it.position.x == 1000.0));
        app.despawn([emitter]);
    }

    let effect = ready(app, lasting().with_size(2.0));
    let styled =
        ClEmitter::rate(effect.clone(), 4.0).with_inherited_velocity(0.5).with_tint(LinearRgba::RED).with_scale(3.0);
    let emitter = app.spawn(styled);
    app.update();
    app.get::<Transform>(emitter).translation.y = 1.0;
    play(app, 1, 0.25);
    let [particle] = living(app, &effect)[..] else { panic!() };
    assert_eq!((particle.velocity, particle.color, particle.size), (Vec3::Y * 2.0, LinearRgba::RED, 6.0));
}

#[derive(Component, Default)]
struct Finishes(u32);

pub fn emitters_finish_after_their_particles(app: &mut App) {
    let effect = ready(app, ClEffect::default());
    let first = app.spawn(ClEmitter::burst(effect.clone(), 10).then_despawn());
    play(app, 1, 0.25);
    play(app, 2, 0.25);
    let second = app.spawn((ClEmitter::burst(effect.clone(), 10), Finishes(0)));
    app.world_mut().entity_mut(second).observe(|done: On<ClEmitterFinished>, mut all: Query<&mut Finishes>| {
        all.get_mut(done.entity).unwrap().0 += 1;
    });
    play(app, 1, 0.25);
    assert_eq!(living(app, &effect).len(), 20);
    app.frames(5);
    assert!(app.world().get_entity(first).is_ok());
    play(app, 2, 0.25);
    app.until(|world| world.get_entity(first).is_err());
    assert_eq!(app.get::<Finishes>(second).0, 0);
    play(app, 2, 0.25);
    app.until(|world| world.get::<ClEmitter>(second).unwrap().is_finished());
    app.frames(3);
    assert_eq!(app.get::<Finishes>(second).0, 1);

    app.get::<ClEmitter>(second).restart();
    assert_eq!(living(app, &effect).len(), 10);
}

pub fn memory_follows_the_living(app: &mut App) {
    let effect = ready(app, ClEffect::default());
    let buffers = app.world().resource::<ClEffects>().get(&effect).unwrap();
    for _ in 0..1000 {
        app.spawn(ClEmitter::burst(effect.clone(), 31).then_despawn());
    }
    assert_eq!(living(app, &effect).len(), 31_000);
    assert!(capacity(app, &effect) < 70_000);
    play(app, 1, 1.5);
    app.until(|world| world.get::<ClBuffer>(buffers.particles()).unwrap().len() == 1024);
    assert_eq!(app.world_mut().query::<&ClEmitter>().iter(app.world()).count(), 0);

    edit(app, &effect, |it| it.with_limit(1500));
    app.spawn(ClEmitter::burst(effect.clone(), u32::MAX).then_despawn());
    app.spawn(ClEmitter::burst(effect.clone(), 10).then_despawn());
    assert_eq!((living(app, &effect).len(), capacity(app, &effect)), (1500, 1500));

    drop(effect);
    app.frames(3);
    assert!(app.world().get_entity(buffers.particles()).is_ok());
    play(app, 1, 1.5);
    app.until(|world| world.get_entity(buffers.particles()).is_err());
}

pub fn mistakes_are_reported_once(app: &mut App) {
    let effect = ready(app, lasting());
    let emitter = app.spawn(ClEmitter::rate(effect.clone(), f32::NAN));
    app.frames(3);
    app.assert_failed(emitter, ClErrorKind::Invalid, &["rate", "NaN"]);

    let owner = app.world().resource::<ClEffects>().get(&effect).unwrap().particles();
    let cycle = lasting().with_child(ClTrigger::Death, effect.clone(), 1);
    let wrong =
        [(lasting().with_drag(-1.0), "drag"), (lasting().with_field("float", "a; int b"), "name"), (cycle, "4 deep")];
    for (index, (wrong, words)) in wrong.into_iter().enumerate() {
        edit(app, &effect, |_| wrong);
        app.spawn(ClEmitter::burst(effect.clone(), 1));
        app.frames(3);
        app.assert_failed(owner, ClErrorKind::Invalid, &["last good", words]);
        assert_eq!(living(app, &effect).len(), index + 1);
    }

    let missing = app.world().resource::<AssetServer>().load("missing.effect.ron");
    let emitter = app.spawn(ClEmitter::burst(missing, 1).then_despawn());
    app.until(|world| world.get_entity(emitter).is_err());
    assert_says(&app.failures()[0].1, &["missing.effect.ron", "could not be loaded"]);
}
