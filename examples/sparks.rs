//! Fireworks. Sparks are born, die and are compacted on the device, and only the device knows how
//! many there are.

mod common;

use bevy::{camera::Hdr, core_pipeline::tonemapping::Tonemapping, post_process::bloom::Bloom, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};
use clap::Parser;
use common::Cursor;

/// Fireworks. Click, or hold the button.
#[derive(Parser, Resource)]
struct Options {
    /// How many sparks there is room for. A burst takes a tenth.
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    #[command(flatten)]
    common: common::Options,
}

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Spark {
    color: LinearRgba,
    position: Vec2,
    velocity: Vec2,
    size: f32,
    /// Negative while it waits to set off.
    age: f32,
    lifetime: f32,
    brightness: f32,
}

#[derive(Component)]
struct Emitter;

const SECONDS_BETWEEN_BURSTS: f32 = 0.35;

fn main() -> AppExit {
    let options = Options::parse();
    common::app("Sparks", UVec2::new(1280, 720), options.common.clone())
        .insert_resource(options)
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, launch)
        .run()
}

fn setup(mut commands: Commands, options: Res<Options>, assets: Res<AssetServer>) {
    let capacity = options.count as usize;
    let [sparks, spare] = [(); 2].map(|()| commands.spawn(ClBuffer::zeroed::<Spark>(capacity)).id());
    let [alive, count] = [capacity, 1].map(|len| commands.spawn(ClBuffer::zeroed::<u32>(len)).id());

    let program = assets.load("sparks.cl");
    let kernel =
        |name| ClKernel::new(program.clone(), name).declare::<Spark>().arg("sparks", sparks).arg("alive", alive);
    let emit = kernel("emit").arg("count", count).arg("capacity", ClArg::len(sparks));
    let emit = emit.arg("seed", ClArg::tick()).arg("origin", Vec2::ZERO);
    commands.spawn((
        ClPipeline::fixed(),
        related!(ClPasses[
            ClFill::zero(alive),
            (kernel("burn").arg("dt", ClArg::delta_secs()), ClDispatch::over(sparks).with_count(count)),
            (emit, ClDispatch::grid(0), Emitter),
            // Moves the living to the front of `spare`, which then becomes `sparks`.
            (ClCompact::new(alive, count).with(sparks, spare), ClDispatch::default().swap_each(sparks, spare)),
        ]),
    ));

    commands.spawn(
        ClParticles::billboards(ClField::of(sparks, |spark: &Spark| &spark.position))
            .with_colors(ClField::of(sparks, |spark: &Spark| &spark.color))
            .with_sizes(ClField::of(sparks, |spark: &Spark| &spark.size))
            .with_count(count),
    );
    commands.spawn((Camera2d, Hdr, Msaa::Off, Tonemapping::TonyMcMapface, Bloom::NATURAL));
    commands.spawn((Text::new("Click anywhere"), Node { margin: px(12).all(), ..default() }));
}

fn launch(
    emitter: Single<(&mut ClKernel, &mut ClDispatch), With<Emitter>>,
    options: Res<Options>,
    cursor: Res<Cursor>,
    time: Res<Time>,
    mut wait: Local<f32>,
) {
    let (mut kernel, mut dispatch) = emitter.into_inner();
    *wait = if cursor.is_pressed { *wait - time.delta_secs() } else { 0.0 };
    if let Some(origin) = cursor.position.filter(|_| *wait < 0.0) {
        *wait = SECONDS_BETWEEN_BURSTS;
        kernel.set_arg("origin", origin);
        dispatch.set_grid(options.count.div_ceil(10) as usize);
    } else {
        dispatch.set_grid(0);
    }
}
