//! A dedicated server: an epidemic on the fixed clock, with no window and no renderer. It prints a
//! census each simulated second, and ends when nobody is sick. Every run on one device prints the same.

use std::time::Duration;

use bevy::{app::ScheduleRunnerPlugin, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
use clap::Parser;

#[derive(Parser, Resource)]
struct Options {
    /// How many walkers there are.
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    count: usize,
}

/// Cells along each edge of the world.
const SIDE: usize = 80;
const TICKS_A_SECOND: u64 = 30;
const SEED: u64 = 2026;

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Walker {
    position: Vec2,
    illness_left: f32,
    health: u32,
}

fn main() -> AppExit {
    let runner = ScheduleRunnerPlugin::run_loop(Duration::from_millis(10));
    App::new()
        .add_plugins((MinimalPlugins.set(runner), AssetPlugin::default(), OpenClPlugin::default()))
        .insert_resource(Options::parse())
        .insert_resource(Time::<Fixed>::from_hz(TICKS_A_SECOND as f64))
        .add_systems(Startup, setup)
        .add_observer(|failed: On<ClFailed>, mut exit: MessageWriter<AppExit>| {
            eprintln!("{}", failed.error);
            exit.write(AppExit::error());
        })
        .run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, options: Res<Options>) {
    let walkers = commands.spawn(ClBuffer::zeroed::<Walker>(options.count)).id();
    let sick = commands.spawn(ClBuffer::zeroed::<u32>(SIDE * SIDE)).id();
    let census = commands.spawn(ClBuffer::zeroed::<u32>(3)).id();

    let program = assets.load("server.cl");
    let kernel = |name| {
        let kernel = ClKernel::new(program.clone(), name).declare::<Walker>().define("SIDE", SIDE);
        kernel.arg("walkers", walkers).arg("seed", SEED)
    };
    let step = |name| kernel(name).arg("sick", sick).arg("tick", ClArg::tick()).arg("dt", ClArg::delta_secs());

    commands.spawn((kernel("populate"), ClDispatch::over(walkers).once()));
    commands
        .spawn((
            ClPipeline::fixed(),
            ClReadback::of(census),
            related!(ClPasses[
                ClFill::zero(sick),
                ClFill::zero(census),
                (step("walk"), ClDispatch::over(walkers)),
                (step("infect").arg("census", census), ClDispatch::over(walkers)),
            ]),
        ))
        .observe(report);
}

fn report(done: On<ClReadbackComplete>, mut commands: Commands, mut exit: MessageWriter<AppExit>) {
    let [susceptible, sick, recovered] = done.to_vec::<u32>()[..] else { return };
    if done.tick.is_multiple_of(TICKS_A_SECOND) || sick == 0 {
        println!("tick {:4}: {susceptible:5} susceptible, {sick:5} sick, {recovered:5} recovered", done.tick);
    }
    if sick == 0 {
        // This also cancels the readbacks of later ticks.
        commands.entity(done.entity).despawn();
        exit.write(AppExit::Success);
    }
}
