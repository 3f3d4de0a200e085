//! An `App` with a renderer, and pictures of what it draws.

use std::{path::PathBuf, sync::Mutex};

use bevy::{
    camera::{Hdr, RenderTarget},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    log::{
        Level, LogPlugin,
        tracing::{Event, Subscriber, field::Field},
        tracing_subscriber::{Layer, layer::Context},
    },
    prelude::*,
    render::{
        render_resource::TextureFormat,
        renderer::RenderAdapter,
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
};
use bevy_opencl::prelude::*;

use super::renderer::{self, Backend};
use crate::{
    app::{self, TestApp},
    double::{self, Double, run_with_double},
    skips::skip,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// `mapped` on a device that works in host memory, and `external` on one that does not. On a GPU that can
    /// share with a hidden GL context, run the tests with `BEVY_OPENCL_SHARING=gl` for that route.
    Vulkan,
    VulkanCopy,
    /// The built-in device on the renderer's.
    Direct,
    /// The double has the extension.
    Gl,
    /// The driver does not have it, or refuses EGL.
    GlCopy,
    /// The same on GL 3.3, which has no compute shaders.
    OldGl,
    /// A device with no 64-bit atomics.
    NoExtensions,
    /// A device that says it is Intel's GPU.
    IntelGpu,
    /// As `Gl`, on a device that says it is Intel's.
    IntelGl,
    /// A driver that refuses null buffers, as clvk does.
    NoNullBuffers,
}

/// No multiple of a row's alignment.
pub const SIZE: UVec2 = UVec2::new(100, 60);

static LOG: Mutex<Vec<(Level, String)>> = Mutex::new(Vec::new());

struct Recorder;

impl<S: Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut text = event.metadata().target().to_owned();
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| text += &format!(" {value:?}"));
        LOG.lock().unwrap().push((*event.metadata().level(), text));
    }
}

/// It keeps the lines for [`logged`].
pub fn log_plugin() -> LogPlugin {
    LogPlugin { custom_layer: |_| Some(Box::new(Recorder)), filter: "naga=warn".into(), ..default() }
}

/// The lines logged so far at `level` that contain `words`.
pub fn logged(level: Level, words: &str) -> Vec<String> {
    let log = LOG.lock().unwrap();
    log.iter().filter(|line| line.0 == level && line.1.contains(words)).map(|line| line.1.clone()).collect()
}

pub struct Stage {
    app: App,
    pub way: Way,
    pub double: Double,
    pub canvas: Handle<Image>,
}

fn is_gl_preferred() -> bool {
    std::env::var("BEVY_OPENCL_SHARING").is_ok_and(|route| route == "gl")
}

pub fn run(module: &str, name: &str, way: Way, test: fn(&mut Stage)) {
    run_with(module, name, way, |_| {}, test);
}

/// The same, in an `App` that also has `plugin`.
pub fn run_with(module: &str, name: &str, way: Way, plugin: fn(&mut App), test: fn(&mut Stage)) {
    let setting = match way {
        Way::Vulkan if is_gl_preferred() => ("BEVY_OPENCL_SHARING", "gl"),
        Way::Vulkan | Way::GlCopy | Way::OldGl => ("BEVY_OPENCL_SHARING", ""),
        Way::VulkanCopy => ("BEVY_OPENCL_SHARING", "copy"),
        Way::Direct => ("BEVY_OPENCL_SHARING", ""),
        Way::Gl => double::GL,
        Way::NoExtensions => double::NO_EXTENSIONS,
        Way::IntelGpu => double::INTEL_GPU,
        Way::IntelGl => double::INTEL_GL,
        Way::NoNullBuffers => double::NO_NULL_BUFFERS,
    };
    let is_gl = matches!(way, Way::Gl | Way::IntelGl | Way::GlCopy | Way::OldGl);
    let validate = if is_gl { "0" } else { "1" };
    let mut env = vec![
        setting,
        ("WGPU_BACKEND", if is_gl { "gl" } else { "vulkan" }),
        ("WGPU_VALIDATION", validate),
        ("WGPU_DEBUG", validate),
    ];
    match way {
        Way::Direct => env.push(double::BUILT_IN),
        Way::Vulkan | Way::VulkanCopy | Way::GlCopy if double::is_on_built_in() => env.push(double::BUILT_IN),
        Way::OldGl => env.extend([
            ("MESA_GL_VERSION_OVERRIDE", "3.3"),
            ("MESA_GLSL_VERSION_OVERRIDE", "330"),
            ("MESA_EXTENSION_OVERRIDE", "-GL_ARB_compute_shader"),
        ]),
        Way::NoExtensions | Way::NoNullBuffers => env.push(("BEVY_OPENCL_SHARING", "copy")),
        _ => {}
    }
    run_with_double(&format!("{}::{name}", module.split_once("::").unwrap().1), &env, |&double| {
        let mut app = App::new();
        app.add_plugins(renderer::plugins(Backend::from_env(), None).set(app::assets()).set(log_plugin()));
        app.add_plugins(app::plugin());
        app.add_plugins(bevy::sprite_render::Material2dPlugin::<super::shares::Stripes>::default());
        plugin(&mut app);
        let mut stage = Stage::new(app, way, double);
        stage.check_route();
        if renderer::misbinds(stage.world().resource::<RenderAdapter>()) {
            skip("GL that wgpu can draw with");
        } else {
            test(&mut stage);
        }
        // Before its first frame, Bevy's render thread is not waited for, and may outlive the Vulkan library.
        stage.frames(1);
        stage.check_route();
        assert_eq!(stage.failures(), []);
        assert_eq!(stage.app.should_exit(), None);
        if !is_gl && cfg!(target_os = "linux") {
            let libraries = std::fs::read_to_string("/proc/self/maps").unwrap();
            assert!(libraries.contains("libVkLayer_khronos_validation"), "Vulkan's validation layer is not installed");
        }
        drop(stage);
        // An older layer does not know all the features that wgpu asks a new driver for, nor WGSL.
        let mut reports = logged(Level::ERROR, "VALIDATION");
        let unknown = ["VUID-VkDeviceCreateInfo-pNext-pNext", "Invalid source language operand: 10"];
        reports.retain(|line| !unknown.iter().any(|words| line.contains(words)));
        assert_eq!(reports, [""; 0]);
        assert_eq!(double.live_objects(), 0, "objects outlive the App");
    });
}

impl TestApp for Stage {
    fn app(&mut self) -> &mut App {
        &mut self.app
    }
}

/// Linear colours, row after row.
#[derive(Clone)]
pub struct Picture {
    pub size: UVec2,
    pub pixels: Vec<Vec3>,
}

impl Picture {
    pub fn at(&self, x: u32, y: u32) -> Vec3 {
        self.pixels[(y * self.size.x + x) as usize]
    }

    /// Writes it to a file that outlasts the test, to look at after a failure.
    pub fn save(&self) -> PathBuf {
        let path = tempfile::Builder::new().suffix(".png").tempfile().unwrap().keep().unwrap().1;
        let pixel = |x, y| image::Rgb(Srgba::from(LinearRgba::from_vec3(self.at(x, y))).to_u8_array_no_alpha());
        image::RgbImage::from_fn(self.size.x, self.size.y, pixel).save(&path).unwrap();
        path
    }

    /// Compares each pixel with `expected`, within the renderer's rounding. `misses` of them may differ.
    #[track_caller]
    pub fn check(&self, misses: usize, expected: impl Fn(u32, u32) -> Vec3) {
        let places = (0..self.size.y).flat_map(|y| (0..self.size.x).map(move |x| (x, y)));
        let compared = places.map(|(x, y)| (x, y, self.at(x, y), expected(x, y)));
        let is_near = |seen: Vec3, wanted: Vec3| seen.abs_diff_eq(wanted, 0.01 + 0.02 * wanted.max_element());
        let wrong: Vec<_> = compared.filter(|&(.., seen, wanted)| !is_near(seen, wanted)).collect();
        assert!(
            wrong.len() <= misses,
            "{} pixels of {:?} are wrong (x, y, seen, wanted): {:?}",
            wrong.len(),
            self.save(),
            &wrong[..wrong.len().min(6)]
        );
    }
}

#[derive(Component)]
struct Shot(Image);

impl Stage {
    /// Starts `app`, which has its plugins.
    pub fn new(mut app: App, way: Way, double: Double) -> Self {
        app::start(app.insert_resource(ClearColor(Color::BLACK)));
        let canvas = renderer::canvas(SIZE, TextureFormat::Rgba16Float);
        Self { canvas: app.world_mut().add_asset(canvas), app, way, double }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn check_route(&mut self) {
        let world = self.app.world();
        let (sharing, device) = (world.resource::<ClSharing>(), world.resource::<ClContext>().device());
        let route = match self.way {
            Way::Direct | Way::Vulkan if device.is_builtin() => ClRoute::Direct,
            Way::Vulkan if is_gl_preferred() => ClRoute::Gl,
            Way::Vulkan | Way::IntelGpu if device.has_unified_memory() => ClRoute::Mapped,
            Way::Vulkan | Way::IntelGpu => ClRoute::External,
            Way::Gl | Way::IntelGl => ClRoute::Gl,
            _ => ClRoute::Copy,
        };
        assert_eq!(sharing.route(), route);
        assert!(route == ClRoute::Copy || sharing.host_bytes() == 0);
    }

    /// A camera that draws linear light to the canvas as it is.
    pub fn camera(&mut self, kind: impl Bundle) -> Entity {
        let target = RenderTarget::from(self.canvas.clone());
        self.spawn((kind, target, Hdr, Msaa::Off, Tonemapping::None, DebandDither::Disabled))
    }

    /// Runs frames until all is built, and the renderer has its pipelines.
    #[track_caller]
    pub fn warm_up(&mut self) {
        self.settle();
        self.until(|world| {
            let mut particles = world.query::<(&ClParticles, &InheritedVisibility)>();
            particles.iter(world).all(|(particles, visibility)| particles.is_drawn() || !visibility.get())
        });
        self.until(|world| {
            let mut instances = world.query::<(&ClInstances, &InheritedVisibility)>();
            let mut sprites = world.query::<(&ClSprites, &InheritedVisibility)>();
            instances.iter(world).all(|(instances, visibility)| instances.is_drawn() || !visibility.get())
                && sprites.iter(world).all(|(sprites, visibility)| sprites.is_drawn() || !visibility.get())
        });
        self.frames(3);
    }

    /// How many triangles the opaque pass has, once all is drawn. It needs `RenderDiagnosticsPlugin`.
    pub fn triangles_drawn(&mut self) -> u32 {
        let path = DiagnosticPath::const_new("render/main_opaque_pass_3d/clipper_invocations");
        self.warm_up();
        // The device has finished a frame whose picture has arrived, and its figures follow.
        self.shoot();
        self.shoot();
        self.world().resource::<DiagnosticsStore>().get_measurement(&path).unwrap().value as u32
    }

    /// What the very next frame draws.
    #[track_caller]
    pub fn shoot(&mut self) -> Picture {
        let shot = self.spawn(Screenshot::image(self.canvas.clone()));
        self.world().entity_mut(shot).observe(|shot: On<ScreenshotCaptured>, mut commands: Commands| {
            commands.spawn(Shot(shot.image.clone()));
        });
        self.until(|world| world.query::<&Shot>().iter(world).next().is_some());
        let world = self.world();
        let holder = world.query_filtered::<Entity, With<Shot>>().single(world).unwrap();
        let Shot(image) = world.entity_mut(holder).take().unwrap();
        let size = image.size();
        let color = |index| image.get_color_at(index % size.x, index / size.x).unwrap().to_linear().to_vec3();
        Picture { size, pixels: (0..size.element_product()).map(color).collect() }
    }

    /// Takes pictures until one is `done`. The deadline only ends a hang.
    #[track_caller]
    pub fn shoot_until(&mut self, done: impl Fn(Picture) -> bool) {
        let start = std::time::Instant::now();
        while !done(self.shoot()) {
            assert!(start.elapsed().as_secs() < 180, "it was never drawn");
        }
    }

    pub fn despawn(&mut self, entities: impl IntoIterator<Item = Entity>) {
        entities.into_iter().for_each(|entity| assert!(self.world().despawn(entity)));
    }

    /// Asserts that `entity` fails, once, with these words, and despawns it.
    #[track_caller]
    pub fn refused(&mut self, entity: Entity, words: &[&str]) {
        self.frames(4);
        let failures: Vec<_> = self.failures().into_iter().map(|(entity, error)| (entity, error.to_string())).collect();
        let is_it =
            |(failed, error): &(Entity, String)| *failed == entity && words.iter().all(|words| error.contains(words));
        assert_eq!(failures.iter().filter(|failure| is_it(failure)).count(), 1, "{words:?} in {failures:#?}");
        assert!(failures.iter().all(|(failed, _)| *failed == entity), "{failures:#?}");
        self.despawn([entity]);
    }
}
