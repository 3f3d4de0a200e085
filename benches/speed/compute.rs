//! Frames of the plugin against the same OpenCL calls made by hand.

use std::collections::VecDeque;

use bevy::{platform::cell::SyncCell, prelude::*};
use bevy_opencl::{
    driver::{Device, DeviceType},
    prelude::*,
};
use ocl::core::{self as cl, ArgVal, Event, Float2, Kernel, Mem};

use crate::{
    Outcome, Row, Timing,
    compute_game::{Game, bare_app},
    context_on,
    raw::{NO_WAITS, Raw},
};

#[path = "../../examples/fluid/solver.rs"]
pub mod solver;

pub const ROWS: &[Row] = &[
    Row::new("step_vs_raw", || step_versus(Baseline::Loop)),
    Row::new("step_vs_bare_app", || step_versus(Baseline::BareApp)),
    Row::report("repeated_step_vs_raw", repeated_step_versus_raw),
    Row::new("step_vs_copy", step_versus_copy),
    Row::new("dispatch_vs_raw", dispatch_versus_raw),
    Row::new("pipeline_vs_raw", || pipeline_versus(Baseline::Loop)),
    Row::new("pipeline_vs_bare_app", || pipeline_versus(Baseline::BareApp)),
    Row::report("step_costs", step_costs),
];

const ROUND_MS: f64 = 60.0;

/// Rounds of each side in turn, all of the same number of steps.
fn compare(game: &mut Game, raw: &Raw, mut step: impl FnMut() -> Outcome<()>) -> Outcome<Timing> {
    let device = game.device();
    let mut both = |steps| game.time(steps).and_then(|_| raw.time(steps, &mut step));
    // A first launch may compile.
    both(1)?;
    let steps = (ROUND_MS / both(4)?).ceil().max(4.0) as usize;
    Timing::interleaved(&device, rounds(&device), || game.time(steps), || raw.time(steps, &mut step))
}

/// A CPU shares its cores with all else on the machine, so it takes more.
pub fn rounds(device: &Device) -> usize {
    if device.device_type() == DeviceType::Cpu { 31 } else { 9 }
}

/// Where the calls by hand are made.
#[derive(Clone, Copy)]
enum Baseline {
    Loop,
    /// In a system of the same `App` without the plugin, which flushes once a frame.
    BareApp,
}

impl Baseline {
    fn compare(
        self,
        game: &mut Game,
        raw: &Raw,
        mut step: impl FnMut(&Raw) -> Outcome<()> + Send + 'static,
    ) -> Outcome<Timing> {
        let Self::BareApp = self else { return compare(game, raw, || step(raw)) };
        let (mut app, mut step) = (bare_app()?, SyncCell::new((step, raw.clone())));
        app.add_systems(PostUpdate, move || {
            let (step, raw) = step.get();
            assert!(step(raw).and_then(|()| raw.flush()).is_ok(), "a call of the baseline failed");
        });
        app.finish_plugins();
        compare(game, raw, || {
            app.update();
            Ok(())
        })
    }
}

fn need_gpu() -> Outcome<()> {
    context_on("a GPU", |device| device.device_type() != DeviceType::Cpu).map(drop)
}

pub const MOUSE: Vec2 = Vec2::new(100.0, 50.0);
pub const BOUNDS: Vec2 = Vec2::new(640.0, 360.0);

/// The kernel of the particle demo's step.
pub fn advance(program: Handle<ClProgram>, motion: Entity, look: Entity) -> ClKernel {
    let kernel = ClKernel::new(program, "advance").arg("motion", motion).arg("look", look).arg("mouse", MOUSE);
    kernel.arg("mouse_weight", 1f32).arg("mass_factor", 1f32).arg("speed_factor", 1f32).arg("bounds", BOUNDS)
}

/// Its `motion` and `look`.
pub fn particle_data(count: usize) -> [Vec<[f32; 4]>; 2] {
    let mut random = fastrand::Rng::with_seed(1);
    [200.0, 1.0].map(|scale| Vec::from_iter((0..count).map(|_| [(); 4].map(|()| random.f32() * scale))))
}

/// The particle demo's step, on both sides.
struct Swarm {
    game: Game,
    motion: Entity,
    raw: Raw,
    raw_kernel: Kernel,
    /// `motion` and `look`.
    raw_buffers: [Mem; 2],
}

impl Swarm {
    fn new(count: usize) -> Outcome<Self> {
        let (mut game, program, raw) = Game::with_raw(ClProgram::from_file("assets", "particles.cl"))?;
        let data = particle_data(count);
        let [motion, look] = data.each_ref().map(|data| game.spawn(ClBuffer::from_slice(data)));
        game.spawn((advance(program, motion, look), ClDispatch::over(motion)));
        game.settle()?;

        let raw_buffers = [raw.buffer(data[0].as_flattened())?, raw.buffer(data[1].as_flattened())?];
        let [mouse, bounds] = [MOUSE, BOUNDS].map(|vector| Float2::new(vector.x, vector.y));
        let one = || ArgVal::scalar(&1f32);
        let values = [ArgVal::vector(&mouse), one(), one(), one(), ArgVal::vector(&bounds)];
        let raw_kernel = raw.kernel("advance", raw_buffers.iter().map(ArgVal::mem).chain(values))?;
        Ok(Self { game, motion, raw, raw_kernel, raw_buffers })
    }
}

const PARTICLES: usize = 1 << 20;

fn step_versus(baseline: Baseline) -> Outcome {
    let Swarm { mut game, motion, raw, raw_kernel, raw_buffers } = Swarm::new(PARTICLES)?;
    let timing = baseline.compare(&mut game, &raw, move |raw| raw.launch(&raw_kernel, [PARTICLES, 1]))?;
    game.expect(motion, &raw.read(&raw_buffers[0], PARTICLES * size_of::<Vec4>())?)?;
    Ok(vec![timing])
}

/// As many steps in each frame as make the frame's own cost small.
fn repeated_step_versus_raw() -> Outcome {
    const STEPS: u32 = 64;
    let Swarm { game, raw, raw_kernel, .. } = &mut Swarm::new(PARTICLES)?;
    let world = game.world_mut();
    world.query::<&mut ClDispatch>().single_mut(world)?.set_repeat(STEPS);
    Ok(vec![compare(game, raw, || (0..STEPS).try_for_each(|_| raw.launch(raw_kernel, [PARTICLES, 1])))?])
}

/// A step reads and writes both of its arrays, as a copy of their size does.
fn step_versus_copy() -> Outcome {
    const COUNT: usize = 1 << 24;
    need_gpu()?;
    let Swarm { mut game, raw, .. } = Swarm::new(COUNT)?;
    let data = Vec::from_iter(0..(2 * COUNT * size_of::<Vec4>() / size_of::<u32>()) as u32);
    let (source, target) = (raw.buffer(&data)?, raw.buffer(&data)?);
    Ok(vec![compare(&mut game, &raw, || raw.copy(&source, &target, size_of_val(&*data)))?])
}

/// Where the time of `step_vs_raw` goes. Against its bare loop stand a loop by hand that flushes each
/// step, one that also keeps to two steps in flight as the plugin does, and a frame with no work.
fn step_costs() -> Outcome {
    const STEPS: usize = 400;
    const ROUNDS: usize = 7;
    need_gpu()?;
    let Swarm { game, raw, raw_kernel, .. } = &Swarm::new(PARTICLES)?;
    let (device, launch) = (game.device(), || raw.launch(raw_kernel, [PARTICLES, 1]));
    let (version, mut fences) = (cl::OpenclVersion::new(1, 2), VecDeque::new());
    let mut fenced = || {
        launch()?;
        let mut fence = Event::null();
        cl::enqueue_marker_with_wait_list(&raw.queue, NO_WAITS, Some(&mut fence), Some(&version))?;
        raw.flush()?;
        fences.push_back(fence);
        if fences.len() > 2 {
            fences.pop_front().iter().try_for_each(cl::wait_for_event)?;
        }
        Ok(())
    };
    let mut idle = Game::new(ClCache::off())?;
    let cases: [(_, &mut dyn FnMut() -> Outcome<f64>); 3] = [
        ("flushed", &mut || raw.time(STEPS, || launch().and_then(|()| raw.flush()))),
        ("fenced", &mut || raw.time(STEPS, &mut fenced)),
        ("idle_frame", &mut || idle.time(STEPS)),
    ];
    let versus_bare =
        |(name, case)| Ok(Timing::interleaved(&device, ROUNDS, case, || raw.time(STEPS, launch))?.case(name));
    cases.into_iter().map(versus_bare).collect()
}

pub const ADD: &str = "kernel void add(global uint *data, uint amount) { data[get_global_id(0)] += amount; }";

fn dispatch_versus_raw() -> Outcome {
    const KERNELS: usize = 1000;
    const DATA: [u32; 64] = [0; 64];
    let (mut game, program, raw) = Game::with_raw(ClProgram::from_source("add.cl", ADD))?;
    let buffers = [(); KERNELS].map(|()| game.spawn(ClBuffer::from_slice(&DATA)));
    for data in buffers {
        game.spawn((
            ClKernel::new(program.clone(), "add").arg("data", data).arg("amount", 0u32),
            ClDispatch::over(data),
        ));
    }
    game.settle()?;
    game.add_systems(Update, |mut kernels: Query<&mut ClKernel>, mut amount: Local<u32>| {
        *amount += 1;
        kernels.iter_mut().for_each(|mut kernel| kernel.set_arg("amount", *amount));
    });

    let raw_buffers: Vec<_> = (0..KERNELS).map(|_| raw.buffer(&DATA)).collect::<Outcome<_>>()?;
    let kernels: Vec<_> =
        raw_buffers.iter().map(|data| raw.kernel("add", [ArgVal::mem(data)])).collect::<Outcome<_>>()?;
    let mut amount = 0u32;
    let timing = compare(&mut game, &raw, || {
        amount += 1;
        for kernel in &kernels {
            cl::set_kernel_arg(kernel, 1, ArgVal::scalar(&amount))?;
            raw.launch(kernel, [DATA.len(), 1])?;
        }
        raw.flush()
    })?;
    game.expect(buffers[KERNELS - 1], &raw.read(&raw_buffers[KERNELS - 1], size_of_val(&DATA))?)?;
    Ok(vec![timing])
}

fn pipeline_versus(baseline: Baseline) -> Outcome {
    const SIDE: usize = 512;
    const STROKE: [Vec2; 2] = [Vec2::new(0.4, 0.5), Vec2::new(0.42, 0.51)];
    let (mut game, program, raw) = Game::with_raw(ClProgram::from_file("assets", "fluid.cl"))?;
    let fluid = solver::spawn(&mut game.world_mut().commands(), program, UVec2::splat(SIDE as u32));
    game.world_mut().flush();
    let mut stir = game.world_mut().get_mut::<ClKernel>(fluid.stir).ok_or("the fluid has no `stir`")?;
    stir.set_arg("from", STROKE[0]);
    stir.set_arg("to", STROKE[1]);
    game.settle()?;

    let field = |floats| raw.buffer(&vec![0f32; floats * SIDE * SIDE]);
    let (velocity, dye, pressure) = ([field(2)?, field(2)?], [field(4)?, field(4)?], [field(1)?, field(1)?]);
    let (curl, divergence, canvas) = (field(1)?, field(1)?, raw.image(SIDE)?);
    let [from, to] = STROKE.map(|point| Float2::new(point.x, point.y));
    // Every launch of an even and an odd tick has a kernel of its own, so that no argument is ever set again.
    let tick = |now: usize| {
        let kernel = |name, memory: &[&Mem]| raw.kernel(name, memory.iter().copied().map(ArgVal::mem));
        let (next_velocity, velocity, next_dye, dye) = (&velocity[1 - now], &velocity[now], &dye[1 - now], &dye[now]);
        let stroke = [ArgVal::vector(&from), ArgVal::vector(&to), ArgVal::scalar(&0f32)];
        let before = [
            raw.kernel("stir", [velocity, dye].map(ArgVal::mem).into_iter().chain(stroke)),
            kernel("find_curl", &[velocity, &curl]),
            kernel("swirl", &[velocity, &curl]),
            kernel("find_divergence", &[velocity, &divergence]),
        ];
        let count = solver::PRESSURE_ITERATIONS as usize;
        let newest = |iteration: usize| &pressure[(now * count + iteration) % 2];
        let relax = (0..count).map(|index| kernel("relax", &[&divergence, newest(index), newest(index + 1)]));
        let after = [
            kernel("project", &[velocity, newest(count)]),
            kernel("advect", &[velocity, dye, next_velocity, next_dye]),
            kernel("paint", &[next_dye, &canvas]),
        ];
        before.into_iter().chain(relax).chain(after).collect::<Outcome<Vec<_>>>()
    };
    let mut ticks = [tick(0)?, tick(1)?];
    let timing = baseline.compare(&mut game, &raw, move |raw| {
        ticks[0].iter().try_for_each(|kernel| raw.launch(kernel, [SIDE; 2]))?;
        ticks.swap(0, 1);
        raw.flush()
    })?;
    game.expect(fluid.canvas, &raw.read_image(&canvas, SIDE)?)?;
    Ok(vec![timing])
}
