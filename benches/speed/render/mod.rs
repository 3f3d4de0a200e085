//! Whole frames at 1920×1080: the step, sharing, drawing, and waiting for the GPU.

mod animated;
mod builtin;
mod canvas;
mod capture;
mod crowds;
mod effects;
mod hanabi;
#[path = "../../../examples/common/imp/mod.rs"]
mod imp;
mod particles;
#[path = "../../../examples/common/renderer.rs"]
#[allow(dead_code, reason = "the examples use the rest")]
pub mod renderer;
pub mod screen;
mod sharing;
mod sprites;
mod wgsl;

use screen::Engine;

use crate::{Row, builtin::Runner};

pub const ROWS: &[Row] = &[
    Row::new("step_vs_wgsl", || wgsl::step_versus_wgsl(Runner::Driver)),
    Row::new("dispatch_vs_wgsl", || wgsl::dispatch_versus_wgsl(Runner::Driver)),
    Row::new("readback_vs_wgsl", || wgsl::readback_versus_wgsl(Runner::Driver)),
    Row::new("builtin_step_vs_wgsl", || wgsl::step_versus_wgsl(Runner::BuiltIn)),
    Row::new("builtin_dispatch_vs_wgsl", || wgsl::dispatch_versus_wgsl(Runner::BuiltIn)),
    Row::new("builtin_readback_vs_wgsl", || wgsl::readback_versus_wgsl(Runner::BuiltIn)),
    Row::new("builtin_frame_vs_driver", builtin::frames_versus_driver),
    Row::new("builtin_building_vs_steady", builtin::building_versus_steady),
    Row::new("share_vs_copy", sharing::share_versus_copy),
    Row::new("gl_vs_external", sharing::gl_versus_external),
    Row::new("copy_vs_read", sharing::copy_versus_read),
    Row::new("capture_vs_readback", capture::capture_versus_readback),
    Row::new("texture_vs_still", sharing::texture_versus_still),
    Row::new("billboards_vs_hanabi", particles::billboards_versus_hanabi),
    Row::new("points_vs_hanabi", || particles::points_versus_hanabi(Engine::Lean)),
    Row::new("points_vs_raw", particles::points_versus_raw),
    Row::new("instances_vs_entities", crowds::instances_versus_entities),
    Row::new("animated_vs_entities", animated::animated_versus_entities),
    Row::new("lod_vs_full", animated::levels_versus_full),
    Row::new("sprites_vs_entities", sprites::sprites_versus_entities),
    Row::new("culled_vs_visible", crowds::culled_versus_visible),
    Row::new("interpolated_vs_plain", crowds::interpolated_versus_plain),
    Row::new("counted_vs_exact", crowds::counted_versus_exact),
    Row::new("stock_billboards_vs_hanabi", particles::stock_billboards_versus_hanabi),
    Row::new("emitters_vs_hanabi", effects::emitters_versus_hanabi),
    Row::new("bursts_vs_hanabi", effects::bursts_versus_hanabi),
    Row::new("effect_vs_hanabi", effects::effect_versus_hanabi),
    Row::new("canvas_vs_step", canvas::canvas_versus_step),
    Row::report("stock_points_vs_hanabi", || particles::points_versus_hanabi(Engine::Stock)),
    Row::report("points_growth_vs_raw", particles::points_growth),
];
