//! What `scripts/web test` checks inside a browser. The page's address names one check, as in `?selftest`. A check
//! logs "passed" at its end, and panics if it fails.

mod failures;
mod frames;
mod selftest;
#[path = "../../../tests/common/simulation.rs"]
mod simulation;

use bevy::{asset::AssetMetaCheck, diagnostic::FrameCount, log::LogPlugin, prelude::*};
use bevy_opencl::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> AppExit {
    let query = web_sys::window().and_then(|window| window.location().search().ok()).unwrap_or_default();
    let check = query.trim_start_matches('?');
    let assets = AssetPlugin { meta_check: AssetMetaCheck::Never, ..default() };
    let mut app = App::new();
    if check == "no_renderer" {
        app.add_plugins((MinimalPlugins, LogPlugin::default(), assets));
    } else {
        app.add_plugins(DefaultPlugins.set(assets));
    }
    app.add_plugins(OpenClPlugin::default().with_checks(true));
    match check {
        "selftest" => app.add_systems(Startup, selftest::start),
        "simulation" => app.add_plugins(simulation::plugin).add_systems(Update, compare_digest),
        "frames" => app.add_plugins(frames::plugin),
        "failures" => app.add_plugins(failures::plugin),
        "no_renderer" => app.add_systems(Update, play_on),
        _ => panic!("there is no check `{check}`"),
    };
    app.run()
}

fn compare_digest(trace: Res<simulation::Trace>) {
    if trace.is_over && trace.is_changed() {
        assert_eq!(trace.digest, simulation::DIGEST);
        info!("passed, with {} messages", trace.deaths);
    }
}

/// A game with no device goes on, and knows why it has none.
fn play_on(status: Res<ClStatus>, frame: Res<FrameCount>) {
    let ClStatus::Unavailable(reason) = &*status else { panic!("the status is {status:?}") };
    if frame.0 == 20 {
        info!("passed: {reason}");
    }
}
