//! Random spawning, resizing, sharing, reloading and despawning, with other `App`s coming and going.
//! `SOAK_FRAMES` sets the length.

use bevy::{
    camera::RenderTarget,
    log::LogPlugin,
    prelude::*,
    render::{render_resource::TextureFormat, storage::ShaderBuffer},
};
use bevy_opencl::prelude::*;

use super::renderer::{self, Backend};
use crate::{
    app::{self, TestApp},
    double::{Double, run_with_double},
};

const EPOCHS: usize = 10;
const MOST_THINGS: usize = 12;

struct Game {
    app: App,
    random: fastrand::Rng,
    program: Handle<ClProgram>,
    /// Each is a buffer or image, with the kernel that writes it.
    things: Vec<Entity>,
    has_renderer: bool,
}

fn source(edition: u32) -> ClProgram {
    let source = format!(
        "kernel void write(global float4 *memory) {{ memory[get_global_id(0)] = {edition}; }}
        kernel void paint(write_only image2d_t memory) {{ write_imagef(memory, (int2)(get_global_id(0), get_global_id(1)), {edition}); }}"
    );
    ClProgram::from_source("soak.cl", source)
}

impl Game {
    fn new(seed: u64, has_renderer: bool, cache: &ClCache) -> Self {
        let (mut app, plugin) =
            (App::new(), OpenClPlugin::default().with_cache(cache.clone()).with_pool_budget(8 << 20));
        if has_renderer {
            let bevy = renderer::plugins(Backend::from_env(), None).set(app::assets()).disable::<LogPlugin>();
            let bevy = bevy.disable::<bevy::pbr::PbrPlugin>().disable::<bevy::ui_render::UiRenderPlugin>();
            app.add_plugins((bevy, plugin));
        } else {
            app.add_plugins((MinimalPlugins, app::assets(), plugin));
        }
        renderer::run_systems_in_turn(&mut app);
        app::start(&mut app);
        let program = app.world_mut().add_asset(source(0));
        Self { app, random: fastrand::Rng::with_seed(seed), program, things: Vec::new(), has_renderer }
    }

    fn image_size(&mut self) -> UVec2 {
        // PoCL compiles a kernel anew for each size of group that it picks.
        UVec2::new(1 << self.random.u32(5..8), 1 << self.random.u32(5..8))
    }

    fn spawn(&mut self) {
        let (size, len, is_image) = (self.image_size(), self.random.usize(1..20_000), self.random.u8(..3) == 0);
        let world = self.app.world_mut();
        let thing = world.spawn_empty().id();
        let kernel = ClKernel::new(self.program.clone(), if is_image { "paint" } else { "write" }).arg("memory", thing);
        world.entity_mut(thing).insert((kernel, ClDispatch::over(thing).with_group(1)));
        if is_image {
            world.entity_mut(thing).insert(ClImage::new_2d(size, TextureFormat::Rgba8Unorm));
        } else {
            world.entity_mut(thing).insert(ClBuffer::zeroed::<Vec4>(len));
        }
        self.things.push(thing);
    }

    fn change(&mut self, thing: Entity) {
        let (size, len, choice) = (self.image_size(), self.random.usize(..20_000), self.random.u8(..8));
        let world = self.app.world_mut();
        let is_image = world.entity(thing).contains::<ClImage>();
        match choice {
            0 if is_image => world.get_mut::<ClImage>(thing).unwrap().resize(size.extend(1)),
            0 => world.get_mut::<ClBuffer>(thing).unwrap().resize(len).unwrap(),
            1 => _ = world.entity_mut(thing).insert(ClReadback::of(thing)),
            2 => _ = world.entity_mut(thing).remove::<(ClReadback, ClShared, ClParticles, ClQueue)>(),
            3 => _ = world.entity_mut(thing).insert(ClQueue::named("background")),
            4 | 5 if self.has_renderer => {
                let shared = match is_image {
                    true => ClShared::image(world.add_asset(Image::default())),
                    false => ClShared::buffer(world.add_asset(ShaderBuffer::default())),
                };
                world.entity_mut(thing).insert(shared);
            }
            6 if !is_image => _ = world.entity_mut(thing).insert(ClParticles::points(thing)),
            7 if !is_image && len < 2000 => _ = world.entity_mut(thing).insert(ClParticles::billboards(thing)),
            _ => {}
        }
    }

    fn frame(&mut self) {
        let thing = (!self.things.is_empty()).then(|| self.random.usize(..self.things.len()));
        match (self.random.u32(..400), thing) {
            (0, _) => {
                let program = source(self.random.u32(..3));
                self.app.world_mut().resource_mut::<Assets<ClProgram>>().insert(&self.program, program).unwrap();
            }
            (1..40, _) if self.things.len() < MOST_THINGS => self.spawn(),
            (40..80, Some(index)) => _ = self.app.world_mut().despawn(self.things.swap_remove(index)),
            (80..240, Some(index)) => self.change(self.things[index]),
            _ => {}
        }
        self.app.update();
        self.app.world_mut().resource_mut::<app::Results>().0.clear();
    }

    /// Plays, with a camera for the first tenth of the time.
    fn play(&mut self, frames: usize) {
        let camera = self.has_renderer.then(|| {
            let canvas =
                self.app.world_mut().add_asset(renderer::canvas(UVec2::splat(32), TextureFormat::Rgba8UnormSrgb));
            self.app.spawn((Camera2d, Msaa::Off, RenderTarget::from(canvas)))
        });
        for frame in 0..frames {
            if let Some(camera) = camera.filter(|_| frame == frames / 10) {
                self.app.world_mut().despawn(camera);
            }
            self.frame();
        }
        assert_eq!((self.app.failures(), self.app.should_exit()), (vec![], None));
    }

    /// Despawns everything, and waits until its memory is released.
    fn rest(&mut self) {
        self.things.drain(..).for_each(|thing| _ = self.app.world_mut().despawn(thing));
        self.app.until(|world| {
            let stats = world.resource::<ClContext>().stats();
            (stats.device_bytes, stats.pooled_objects) == (crate::app::IDLE_BYTES, 0)
        });
    }
}

/// Native objects, file descriptors, and MiB of host memory.
fn usage(double: &Double) -> [u64; 3] {
    let pages = std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<u64>().unwrap();
    [double.live_objects(), std::fs::read_dir("/proc/self/fd").unwrap().count() as u64, pages / 256]
}

#[test]
fn nothing_piles_up() {
    run_with_double("render::soak::nothing_piles_up", &[], |double| {
        let frames = std::env::var("SOAK_FRAMES").map_or(3000, |frames| frames.parse::<usize>().unwrap());
        let folder = tempfile::tempdir().unwrap();
        let cache = ClCache::at(folder.path());
        let mut game = Game::new(0, true, &cache);
        let mut history = Vec::new();
        for epoch in 1..=EPOCHS {
            game.play(frames / EPOCHS);
            // Bevy and the graphics driver keep some memory of each renderer, so guests come early.
            for has_renderer in [false, true].into_iter().filter(|_| epoch < EPOCHS / 2) {
                // It ends with work in flight.
                let mut guest = Game::new(epoch as u64, has_renderer, &cache);
                guest.spawn();
                guest.app.settle();
                guest.play(100);
            }
            game.rest();
            history.push(usage(double));
            println!("frame {}: objects, descriptors and MiB {:?}", epoch * frames / EPOCHS, history[epoch - 1]);
        }
        // Programs and pipelines are built when first needed, which leaves some room for chance.
        let (early, late) = history.split_at(EPOCHS / 2);
        for (index, room) in [12, 2, 24].into_iter().enumerate() {
            let most = |part: &[[u64; 3]]| part.iter().map(|usage| usage[index]).max().unwrap();
            assert!(most(late) <= most(early) + room, "{history:?}");
        }
        drop(game);
        assert_eq!(double.live_objects(), 0);
    });
}
