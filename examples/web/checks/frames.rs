//! Work that a native game waits for in every frame neither gets lost nor stops the clock. Its kernel has includes
//! that only its build can name.

use bevy::prelude::*;
use bevy_opencl::prelude::*;

const TICKS: u32 = 30;

#[derive(Resource, Default)]
struct Results(u32);

pub fn plugin(app: &mut App) {
    app.init_resource::<Results>().add_systems(Startup, spawn).add_systems(FixedUpdate, count_ticks);
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let total = commands.spawn(ClBuffer::zeroed::<u32>(1)).id();
    let options = ClBuildOptions::default().include_folder("library").define("NAMED", "\"named.h\"");
    let kernel = ClKernel::new(assets.load("frames.cl"), "add").with_options(options).arg("total", total);
    commands.spawn((kernel, ClDispatch::over(total), ClReadback::of(total).blocking())).observe(compare);
}

fn compare(done: On<ClReadbackComplete>, mut results: ResMut<Results>) {
    results.0 += 1;
    assert_eq!(done.to_vec::<u32>(), [results.0 * 42]);
}

/// Counts from the first result on.
fn count_ticks(results: Res<Results>, mut ticks: Local<u32>) {
    *ticks += u32::from(results.0 > 0);
    if *ticks == TICKS {
        info!("passed, with {} results in {TICKS} ticks", results.0);
    }
}
