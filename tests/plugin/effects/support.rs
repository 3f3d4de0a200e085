//! Playing effects from a test. The clock stands still, except in `play`.

use std::panic::{AssertUnwindSafe, catch_unwind};
pub use std::time::Duration;

use tempfile::TempDir;

pub use crate::compute::support::*;

/// A frame in which halves and quarters of a second are exact.
pub const FRAME: f32 = 1.0 / 64.0;

pub fn effects_app(files: &[(&str, Vec<u8>)]) -> (App, TempDir) {
    let (mut app, folder) = app_for_files(plugin(), files, false);
    app.add_plugins(TransformPlugin).init_asset::<Mesh>();
    start(&mut app);
    app.set_frame_time(Duration::ZERO);
    app.world_mut().resource_mut::<Time<Virtual>>().set_max_delta(Duration::from_secs(10));
    // The first frame takes no time.
    app.update();
    (app, folder)
}

/// Runs each, also after one has failed.
pub fn check_all(app: &mut App, checks: &[fn(&mut App)]) {
    let mut failed = 0;
    for check in checks {
        let run = || {
            check(app);
            app.assert_no_failures();
        };
        failed += usize::from(catch_unwind(AssertUnwindSafe(run)).is_err());
        app.failures();
        let world = app.world_mut();
        let emitters = Vec::from_iter(world.query_filtered::<Entity, With<ClEmitter>>().iter(world));
        app.despawn(emitters);
        // Particles that would live long are taken out with their effects' next limit.
        for (_, effect) in app.world_mut().resource_mut::<Assets<ClEffect>>().iter_mut() {
            *effect = ClEffect::default().with_limit(1);
        }
    }
    assert_eq!(failed, 0);
}

/// Adds it, and waits for its build.
pub fn ready(app: &mut App, effect: ClEffect) -> Handle<ClEffect> {
    let effect = app.world_mut().add_asset(effect);
    app.frames(2);
    app.settle();
    effect
}

pub fn edit(app: &mut App, effect: &Handle<ClEffect>, change: impl FnOnce(ClEffect) -> ClEffect) {
    let mut effects = app.world_mut().resource_mut::<Assets<ClEffect>>();
    let changed = change(effects.get(effect).unwrap().clone());
    effects.insert(effect, changed).unwrap();
}

pub fn play(app: &mut App, frames: usize, seconds_each: f32) {
    app.set_frame_time(Duration::from_secs_f32(seconds_each));
    app.frames(frames);
    app.set_frame_time(Duration::ZERO);
}

#[track_caller]
pub fn living(app: &mut App, effect: &Handle<ClEffect>) -> Vec<ClParticle> {
    let buffers = app.world().resource::<ClEffects>().get(effect).unwrap();
    let count = app.read::<u32>(buffers.count())[0] as usize;
    app.read::<ClParticle>(buffers.particles())[..count].to_vec()
}

pub fn capacity(app: &App, effect: &Handle<ClEffect>) -> usize {
    let buffers = app.world().resource::<ClEffects>().get(effect).unwrap();
    app.world().get::<ClBuffer>(buffers.particles()).unwrap().len()
}

/// Particles that stay where they were born.
pub fn lasting() -> ClEffect {
    ClEffect::default().with_lifetime(1000.0)
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    assert!(found.abs_diff_eq(expected, tolerance), "{found} is not {expected}");
}
