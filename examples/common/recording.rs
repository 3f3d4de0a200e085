//! `--frames` and `--screenshot`: a run of a set length, which starts when everything is built.

use bevy::{
    camera::RenderTarget,
    platform::time::Instant,
    prelude::*,
    render::{
        renderer::RenderAdapterInfo,
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
};
use bevy_opencl::prelude::*;

use super::Options;

const DEFAULT_FRAMES: u32 = 240;
/// The renderer compiles its pipelines in these, so they are not timed.
const WARM_UP: u32 = 4;

#[derive(Resource)]
struct Recording {
    options: Options,
    target: RenderTarget,
    /// Frames since everything was ready.
    frames: u32,
    start: Instant,
}

pub fn plugin(app: &mut App, options: Options, target: RenderTarget) {
    app.insert_resource(Recording { options, target, frames: 0, start: Instant::now() })
        .add_systems(Startup, |mut time: ResMut<Time<Virtual>>| time.pause())
        .add_systems(Last, record)
        // The plugin has logged the error.
        .add_observer(|_: On<ClFailed>, mut exit: MessageWriter<AppExit>| _ = exit.write(AppExit::error()));
}

fn record(
    mut recording: ResMut<Recording>,
    mut time: ResMut<Time<Virtual>>,
    kernels: Query<&ClKernelState>,
    particles: Query<&ClParticles>,
    #[cfg(feature = "pbr")] instances: Query<&ClInstances>,
    (context, sharing, adapter): (If<Res<ClContext>>, If<Res<ClSharing>>, Res<RenderAdapterInfo>),
    mut commands: Commands,
) {
    let is_ready = !kernels.is_empty()
        && kernels.iter().all(|state| *state == ClKernelState::Ready)
        && particles.iter().all(ClParticles::is_drawn);
    #[cfg(feature = "pbr")]
    let is_ready = is_ready && instances.iter().all(ClInstances::is_drawn);
    if recording.frames == 0 && !is_ready {
        return;
    }
    recording.frames += 1;
    if recording.frames == WARM_UP {
        time.unpause();
        recording.start = Instant::now();
    }
    let wanted = recording.options.frames.unwrap_or(DEFAULT_FRAMES).max(1);
    if recording.frames != wanted.saturating_add(WARM_UP) {
        return;
    }
    let summary = format!(
        "device=\"{}\" backend={} route={} host_bytes={} ms_per_frame={:.3}",
        context.device().name(),
        adapter.backend,
        sharing.route(),
        sharing.host_bytes(),
        recording.start.elapsed().as_secs_f64() * 1e3 / f64::from(wanted)
    );
    if cfg!(target_family = "wasm") {
        // A page has no terminal, and its picture is to stay.
        info!("{summary}");
        return time.pause();
    }
    println!("{summary}");
    let Some(path) = recording.options.screenshot.clone() else {
        commands.write_message(AppExit::Success);
        return;
    };
    let save = move |shot: On<ScreenshotCaptured>, mut exit: MessageWriter<AppExit>| {
        let save = || -> Result<(), Box<dyn std::error::Error>> {
            Ok(shot.image.clone().try_into_dynamic()?.to_rgb8().save(&path)?)
        };
        let saved = save().inspect_err(|error| eprintln!("{} was not saved: {error}", path.display()));
        exit.write(if saved.is_ok() { AppExit::Success } else { AppExit::error() });
    };
    commands.spawn(Screenshot(recording.target.clone())).observe(save);
}
