//! Effects with no renderer. Their kernels take long to build, so each `App` has many checks.

mod changes;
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
        children::a_million_parents_lose_no_child_and_give_their_memory_back,
        changes::the_last_good_version_plays_until_the_next_is_built,
        changes::births_during_a_build_keep_their_place,
        changes::children_are_hidden_with_their_emitter,
        changes::a_burst_has_its_emitters_velocity_and_scale,
        changes::new_births_take_a_new_tint_and_scale,
        changes::a_bad_number_stops_only_the_births,
        children::particles_outlast_a_restart,
        changes::particles_go_on_through_a_switch_of_back_end,
    ];
    check_all(&mut app, &checks);
}

#[test]
fn effects_collide_and_take_kernels() {
    let mut app = effects_app(&[]).0;
    check_all(&mut app, &[collisions::particles_bounce_rest_and_splash, collisions::a_kernel_adds_to_birth_and_step]);
}
