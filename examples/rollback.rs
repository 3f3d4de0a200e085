//! Rollback networking with `bevy_ggrs`, with no window and no network. GGRS's sync test goes back in time in
//! every frame, and fails if a replay gives another checksum of the device's state.

#[path = "rollback/game.rs"]
mod game;

use std::time::Duration;

use bevy::{app::ScheduleRunnerPlugin, prelude::*};
use bevy_ggrs::{LoadWorld, RollbackFrameCount, SyncTestMismatch};
use bevy_opencl::prelude::*;
use clap::Parser;

#[derive(Parser)]
struct Options {
    /// How many motes there are at most.
    #[arg(long, value_name = "N", default_value_t = 2000)]
    count: usize,
    /// How many frames are played.
    #[arg(long, value_name = "N", default_value_t = 120)]
    frames: i32,
}

fn main() -> AppExit {
    let Options { count, frames } = Options::parse();
    let runner = ScheduleRunnerPlugin::run_loop(Duration::from_millis(5));
    let end = move |frame: Res<RollbackFrameCount>, digest: Res<game::Digest>, mut exit: MessageWriter<AppExit>| {
        if frame.0 >= frames {
            println!("no mismatch in {} frames; the checksum is {:016x}", frame.0, digest.0);
            exit.write(AppExit::Success);
        }
    };
    App::new()
        .add_plugins((MinimalPlugins.set(runner), AssetPlugin::default(), game::opencl(OpenClPlugin::default())))
        .add_plugins(game::Game { count })
        .add_systems(LoadWorld, game::restore)
        .add_systems(Update, end)
        .add_observer(|mismatch: On<SyncTestMismatch>, mut exit: MessageWriter<AppExit>| {
            eprintln!("the replay of frames {:?} differed", mismatch.mismatched_frames);
            exit.write(AppExit::error());
        })
        .add_observer(|failed: On<ClFailed>, mut exit: MessageWriter<AppExit>| {
            eprintln!("{}", failed.error);
            exit.write(AppExit::error());
        })
        .run()
}
