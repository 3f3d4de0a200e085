//! What `scripts/web test` checks inside a browser. The page's address names one check, as in `?selftest`. A check
//! logs "passed" at its end, and panics if it fails.

#[path = "../../../tests/common/exact.rs"]
mod exact;
mod failures;
mod frames;
mod own_ticks;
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
    let opencl = OpenClPlugin::default().with_checks(true);
    app.add_plugins(if check == "own_ticks" { opencl.with_tick_schedule(own_ticks::OwnTick) } else { opencl });
    match check {
        "selftest" => app.add_systems(Startup, selftest::start),
        "simulation" => app.add_plugins(simulation::plugin).add_systems(Update, compare_digest),
        "exact" => app.add_plugins(exact::plugin).add_systems(Update, count_frames),
        "own_ticks" => app.add_plugins(own_ticks::plugin),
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

fn count_frames(account: Res<exact::Account>) {
    if account.frames == 30 {
        assert!(account.ticks > 25, "there were only {} ticks", account.ticks);
        info!("passed");
    }
}

/// A game with no device goes on, and knows why it has none.
fn play_on(status: Res<ClStatus>, frame: Res<FrameCount>) {
    let ClStatus::Unavailable(reason) = &*status else { panic!("the status is {status:?}") };
    if frame.0 == 20 {
        info!("passed: {reason}");
    }
}
