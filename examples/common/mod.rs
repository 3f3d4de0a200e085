//! What the examples that draw have in common: their flags, and a window or a picture to draw to.
//! A game needs none of this: `DefaultPlugins` and `OpenClPlugin` are enough.

#![allow(dead_code, reason = "each example uses a part of it")]

mod recording;
mod renderer;

use std::path::PathBuf;

use bevy::{
    camera::RenderTarget, input::InputSystems, post_process::bloom::Bloom, prelude::*,
    render::render_resource::TextureFormat, time::TimeUpdateStrategy,
};
use bevy_opencl::prelude::*;
use renderer::Backend;

#[derive(clap::Parser, Resource, Clone)]
#[group(id = "common")]
pub struct Options {
    /// Draws to a picture, with no window.
    #[arg(long)]
    headless: bool,
    /// Ends after this many frames of one tick each, and prints how long they took.
    #[arg(long, value_name = "N")]
    frames: Option<u32>,
    /// Saves the last frame, and ends.
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Draws with GL on a GLX context, which NVIDIA's OpenCL can share.
    // Bevy reads a screenshot on a thread that does not have the context.
    #[cfg(target_os = "linux")]
    #[arg(long, requires = "headless", conflicts_with = "screenshot")]
    glx: bool,
}

/// The mouse. With no window it follows a curve by itself, with its button held.
#[derive(Resource, Default)]
pub struct Cursor {
    /// In pixels from the centre, with y up. None while it is outside.
    pub position: Option<Vec2>,
    pub is_pressed: bool,
    /// The size of the window or picture.
    pub area: Vec2,
}

/// The command line. A web page has it in its address, as in `?--count=1000&--mode=points`.
pub fn arguments() -> Vec<std::ffi::OsString> {
    cfg_select! {
        target_family = "wasm" => {
            let query = web_sys::window().and_then(|window| window.location().search().ok()).unwrap_or_default();
            let flags = query.split(['?', '&']).filter(|flag| !flag.is_empty());
            ["page"].into_iter().chain(flags).map(Into::into).collect()
        }
        _ => std::env::args_os().collect(),
    }
}

/// An `App` with Bevy's plugins and OpenCL. It ends with a message if there is no OpenCL.
pub fn app(title: &str, size: UVec2, options: Options) -> App {
    let backend = Backend::from_env();
    #[cfg(target_os = "linux")]
    let backend = if options.glx { Backend::Glx } else { backend };
    let window = (!options.headless).then(|| Window { title: title.into(), resolution: size.into(), ..default() });
    let mut app = App::new();
    app.add_plugins((renderer::plugins(backend, window), OpenClPlugin::default()))
        .insert_resource(ClearColor(Color::BLACK))
        .insert_resource(Time::<Fixed>::from_hz(60.0))
        // A slow device runs slow, and does not fall ever further behind.
        .insert_resource(Time::<Virtual>::from_max_delta(std::time::Duration::from_millis(34)))
        .insert_resource(Cursor { area: size.as_vec2(), ..default() })
        .add_systems(Startup, end_without_opencl)
        .add_systems(PreUpdate, track_cursor.after(InputSystems));

    if backend == Backend::Gl {
        // GL ES cannot draw to the format that bloom uses.
        app.add_observer(|bloom: On<Add, Bloom>, mut commands: Commands| {
            _ = commands.entity(bloom.entity).remove::<Bloom>()
        });
    }

    let mut target = RenderTarget::default();
    if options.headless {
        let canvas = renderer::canvas(size, TextureFormat::Rgba8UnormSrgb);
        target = app.world_mut().resource_mut::<Assets<Image>>().add(canvas).into();
        let target = target.clone();
        app.add_observer(move |camera: On<Add, Camera>, mut commands: Commands| {
            commands.entity(camera.entity).insert((target.clone(), IsDefaultUiCamera));
        });
    }
    if options.headless || options.frames.is_some() || options.screenshot.is_some() {
        app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
        recording::plugin(&mut app, options, target);
    }
    app
}

fn end_without_opencl(status: Res<ClStatus>, mut exit: MessageWriter<AppExit>) {
    if let ClStatus::Unavailable(reason) = &*status {
        eprintln!("this example needs OpenCL: {reason}");
        exit.write(AppExit::error());
    }
}

fn track_cursor(
    window: Option<Single<&Window>>,
    buttons: Res<ButtonInput<MouseButton>>,
    time: Res<Time>,
    mut cursor: ResMut<Cursor>,
) {
    if let Some(window) = window {
        cursor.area = window.size();
        cursor.position = window.cursor_position().map(|at| (at - window.size() / 2.0) * Vec2::new(1.0, -1.0));
        cursor.is_pressed = buttons.pressed(MouseButton::Left);
    } else {
        let time = time.elapsed_secs();
        cursor.position = Some(cursor.area * 0.3 * Vec2::new((time * 2.3).cos(), (time * 3.1).sin()));
        cursor.is_pressed = true;
    }
}
