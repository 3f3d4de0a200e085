//! A drifting cloud, against Hanabi and against the two kernels that points cannot do without.

use bevy::{
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_opencl::{
    driver::{Arg, Buffer, DeviceType, Program},
    prelude::*,
};

use super::{
    hanabi,
    screen::{Engine, SIZE, Screen},
};
use crate::{Outcome, Stop, Timing, median, time_ms};

/// Half the size of the cloud, in pixels.
pub const EXTENT: Vec3 = Vec3::new(900.0, 500.0, 100.0);
/// In pixels a second.
pub const SPEED: f32 = 1.0;
pub const LIGHT: f32 = 0.1;

/// It sees one unit a pixel, so that a square of size one lights as much as a point.
pub fn camera() -> impl Bundle {
    (Camera3d::default(), Projection::from(OrthographicProjection::default_3d()), Transform::from_xyz(0.0, 0.0, 500.0))
}

const SCATTER: &str = "#include <bevy_opencl/random.h>
kernel void scatter(global float4 *positions, global float4 *velocities, float3 extent, float speed) {
    size_t i = get_global_id(0);
    positions[i] = (bcl_random_uniform(1, i, 0) * 2 - 1) * (float4)(extent, 0);
    velocities[i] = (float4)((bcl_random_uniform(1, i, 1).xyz * 2 - 1) * speed, 1);
}";

/// The step reads and writes both arrays, as the demo's does.
const STEP: &str = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
kernel void drift(global float4 *positions, global float4 *velocities) {
    size_t i = get_global_id(0);
    float4 velocity = velocities[i];
    positions[i] += velocity * (1.0f / 60);
    velocities[i] = velocity * 0.9999f;
}

kernel void add(global const float4 *positions, global ulong *pixels, uint2 size) {
    uint2 at = convert_uint2_sat(positions[get_global_id(0)].xy + convert_float2(size) / 2);
    if (all(at < size)) atom_add(pixels + at.y * size.x + at.x, 1);
}";

struct Cloud {
    screen: Screen,
    positions: Entity,
    velocities: Entity,
    scatter: Entity,
    particles: Entity,
}

impl Cloud {
    fn new(engine: Engine) -> Self {
        let mut screen = Screen::new(engine, OpenClPlugin::default());
        screen.add_camera(camera());
        let [positions, velocities] = [(); 2].map(|()| screen.world().spawn(ClBuffer::zeroed::<Vec4>(0)).id());
        let kernel = |screen: &mut Screen, source, name| {
            screen.kernel(source, name).arg("positions", positions).arg("velocities", velocities)
        };

        let scatter = kernel(&mut screen, SCATTER, "scatter").arg("extent", EXTENT).arg("speed", SPEED);
        let drift = kernel(&mut screen, STEP, "drift");
        let scatter = screen.world().spawn((scatter, ClDispatch::over(positions).on_request())).id();
        screen.world().spawn((drift, ClDispatch::over(positions)));
        Self { particles: screen.world().spawn_empty().id(), screen, positions, velocities, scatter }
    }

    /// Starts over with `count` particles, in `spread` times the usual room.
    fn show(&mut self, count: u32, spread: f32, particles: ClParticles) -> Outcome<()> {
        let world = self.screen.world();
        for buffer in [self.positions, self.velocities] {
            world.get_mut::<ClBuffer>(buffer).ok_or("a buffer is gone")?.resize(count as usize)?;
        }
        let (mut kernel, mut dispatch) =
            world.query::<(&mut ClKernel, &mut ClDispatch)>().get_mut(world, self.scatter)?;
        kernel.set_arg("extent", EXTENT * Vec3::new(spread, spread, 1.0));
        dispatch.request();
        world.entity_mut(self.particles).insert(particles.with_color(LinearRgba::gray(LIGHT)));
        self.screen.warm_up()
    }

    /// The step, and one atomic add of each particle into its pixel, with no renderer.
    fn raw_ms(&mut self) -> Outcome<f64> {
        let world = &*self.screen.world();
        let native =
            |entity| world.get::<ClBuffer>(entity).and_then(ClBuffer::native::<Vec4>).ok_or("a buffer is gone");
        let (context, positions, velocities) =
            (world.resource::<ClContext>(), native(self.positions)?, native(self.velocities)?);
        let (program, queue) = (Program::build(context, &[STEP], "")?, context.queue());
        let (mut drift, mut add) = (program.kernel("drift")?, program.kernel("add")?);
        drift.set_arg("positions", &positions)?;
        drift.set_arg("velocities", &velocities)?;
        add.set_arg("positions", &positions)?;
        add.set_arg("pixels", &Buffer::<u64>::zeroed(context, SIZE.element_product() as usize)?)?;
        add.set_arg("size", Arg::value(&SIZE))?;
        let run = || {
            for kernel in [&drift, &add] {
                // SAFETY: each work-item has its element, and `add` checks its pixel.
                unsafe { queue.launch(kernel, positions.len()) }.enqueue()?;
            }
            Ok(queue.finish()?)
        };
        Ok(median((0..9).map(|_| time_ms(run)).collect::<Outcome<_>>()?))
    }
}

/// One cloud that both sides draw.
#[derive(Clone, Copy)]
struct Duel {
    /// For a GPU, and for a software renderer, on which zero skips it.
    counts: [u32; 2],
    /// In pixels, or None for points.
    size: Option<f32>,
    /// Its name, and how fast it darkens from the middle.
    texture: Option<(&'static str, f32)>,
}

const SMALL: [Duel; 2] = [
    Duel { counts: [1_000_000, 100_000], size: Some(1.3), texture: None },
    Duel { counts: [4_000_000, 0], size: Some(1.3), texture: None },
];

/// A grey glow, which is brightest in the middle. With a `slope` of 2 it just fills a disc, and with 1 the corners
/// too. With 3, a sixth of its width is black on each side.
fn glow(slope: f32) -> Image {
    const SIDE: u32 = 32;
    let texel = |index: u32| {
        let offset = (UVec2::new(index % SIDE, index / SIDE).as_vec2() + 0.5) / SIDE as f32 - 0.5;
        LinearRgba::gray((1.0 - slope * offset.length()).max(0.0)).to_u8_array()
    };
    let (size, data) =
        (Extent3d { width: SIDE, height: SIDE, ..default() }, (0..SIDE * SIDE).flat_map(texel).collect());
    Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8Unorm, default())
}

pub fn check_looks(ours: &mut Screen, theirs: &mut Screen) -> Outcome<()> {
    let (ours, theirs) = (ours.coverage_and_brightness()?, theirs.coverage_and_brightness()?);
    println!("  coverage and brightness {ours:.4?}, Hanabi's {theirs:.4?}");
    let is_alike = ours.iter().zip(theirs).all(|(ours, theirs)| (ours / theirs - 1.0).abs() <= 0.05);
    if is_alike { Ok(()) } else { Err("the two scenes differ by more than 5%".into()) }
}

fn versus_hanabi(engine: Engine, duels: &[Duel]) -> Outcome {
    let mut cloud = Cloud::new(engine);
    let device = cloud.screen.device()?;
    let (machine, frames) = if device.device_type() == DeviceType::Gpu { (0, 9) } else { (1, 1) };
    cloud.screen.warm_up()?;
    println!("  a frame with no particles: {:.3} ms", cloud.screen.frame_ms(3 * frames)?);
    let compare = |&Duel { counts, size, texture }: &Duel| {
        let (count, name, texture) = (counts[machine], texture.map(|it| it.0), texture.map(|it| glow(it.1)));
        // Where Hanabi has no texture, a white one makes ours squares too.
        let ours = cloud.screen.world().add_asset(texture.clone().unwrap_or_default());
        let billboards = |size| ClParticles::billboards(cloud.positions).with_texture(ours).with_size(size);
        let (particles, size) = (size.map_or(ClParticles::points(cloud.positions), billboards), size.unwrap_or(1.0));
        cloud.show(count, 1.0, particles)?;
        let mut theirs = hanabi::scene(engine, count, size, texture)?;
        check_looks(&mut cloud.screen, &mut theirs)?;
        let timing = Timing::interleaved(&device, 5, || cloud.screen.frame_ms(frames), || theirs.frame_ms(frames))?;
        Ok(timing.case(name.map_or(count.to_string(), |name| format!("{size}px-{name}"))))
    };
    duels.iter().filter(|duel| duel.counts[machine] > 0).map(compare).collect()
}

pub fn billboards_versus_hanabi() -> Outcome {
    versus_hanabi(Engine::Lean, &SMALL)
}

pub fn stock_billboards_versus_hanabi() -> Outcome {
    // Each covers its part of the view nine times on a GPU, and about once in software.
    let mut duels = SMALL.to_vec();
    for texture in [("square", 1.0), ("round", 2.0), ("margin", 3.0)].map(Some) {
        duels.push(Duel { counts: [256_000, 32_000], size: Some(8.0), texture });
        duels.push(Duel { counts: [16_000, 2000], size: Some(32.0), texture });
    }
    versus_hanabi(Engine::Stock, &duels)
}

pub fn points_versus_hanabi(engine: Engine) -> Outcome {
    versus_hanabi(engine, &[Duel { counts: [4_000_000, 1_000_000], size: None, texture: None }])
}

/// Each case has a name, its share of the usual room, and its particles.
type Case = (&'static str, f32, fn(&Cloud) -> ClParticles);
/// About four pixels by two.
const COLLAPSED: f32 = 0.002;
const SPREAD: Case = ("spread", 1.0, |cloud| ClParticles::points(cloud.positions));

/// All cases are set against the raw kernels on the first one's cloud.
fn versus_raw(powers: &[u32], cases: &[Case]) -> Outcome {
    let mut cloud = Cloud::new(Engine::Lean);
    let device = cloud.screen.device()?;
    if device.device_type() != DeviceType::Gpu {
        return Err(Stop::Skipped("it is for GPUs".into()));
    }
    let fits = |power: &&u32| 16 << **power <= device.limits().allocation.min(device.limits().global_memory / 3);
    let mut timings = Vec::new();
    for power in powers.iter().filter(fits) {
        let mut floor = None;
        for (name, spread, particles) in cases {
            cloud.show(1 << power, *spread, particles(&cloud))?;
            let (ours, raw) = (cloud.screen.frame_ms(15)?, floor.map_or_else(|| cloud.raw_ms(), Ok)?);
            timings.push(Timing::new(&device, ours, *floor.insert(raw)).case(format!("2^{power}/{name}")));
        }
    }
    // Only Linux has this file.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("  the process's peak of host memory: {}", peak.trim());
    }
    Ok(timings)
}

pub fn points_versus_raw() -> Outcome {
    versus_raw(&[28], &[SPREAD])
}

pub fn points_growth() -> Outcome {
    // Velocities serve as colours.
    let colored = |cloud: &Cloud| ClParticles::points(cloud.positions).with_colors(cloud.velocities);
    let opaque = |cloud: &Cloud| ClParticles::points(cloud.positions).with_blend(ClBlend::Opaque);
    let cases: [Case; 6] = [
        SPREAD,
        ("collapsed", COLLAPSED, SPREAD.2),
        ("colours", 1.0, colored),
        ("colours-collapsed", COLLAPSED, colored),
        ("opaque", 1.0, opaque),
        ("opaque-collapsed", COLLAPSED, opaque),
    ];
    versus_raw(&[20, 22, 24, 26, 28, 30], &cases)
}
