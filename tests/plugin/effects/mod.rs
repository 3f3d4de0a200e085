//! Effects with no renderer. Their kernels take long to build, so each `App` has many checks.

mod children;
mod collisions;
mod emitters;
mod files;
mod motion;
pub mod support;

use support::*;

#[test]
fn effects_play() {
    let mut app = effects_app(&[]).0;
    let checks = [
        emitters::no_birth_is_lost_in_a_cold_start,
        emitters::births_follow_their_timing,
        emitters::a_fast_emitter_leaves_an_even_trail,
        emitters::emitters_finish_after_their_particles,
        emitters::memory_follows_the_living,
        emitters::mistakes_are_reported_once,
        motion::forces_match_their_formulas,
        motion::particles_start_in_their_shapes,
        motion::particles_follow_their_curves_and_edits,
        motion::local_particles_follow_their_emitter,
        children::children_start_where_their_parents_were,
        children::events_of_frames_and_ticks_start_bursts,
        children::particles_outlast_a_restart,
    ];
    check_all(&mut app, &checks);
}

#[test]
fn effects_collide_and_take_kernels() {
    let mut app = effects_app(&[]).0;
    check_all(&mut app, &[collisions::particles_bounce_rest_and_splash, collisions::a_kernel_adds_to_birth_and_step]);
}
