//! The same work as Bevy's own compute shaders. Neither side has a camera, and each frame waits for its
//! own work. Each row fails unless the two sides' results agree.

use bevy::{
    asset::RenderAssetUsages,
    diagnostic::FrameCount,
    prelude::*,
    render::{
        RenderApp,
        gpu_readback::{Readback, ReadbackComplete},
        renderer::{RenderContext, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue},
        storage::ShaderBuffer,
    },
};
use bevy_opencl::{driver::DeviceType, prelude::*};
use wgpu::{BufferUsages, util::DeviceExt};

use super::screen::{Engine, Screen};
use crate::{
    Outcome, Timing,
    builtin::Runner,
    compute::{ADD, BOUNDS, MOUSE, advance, particle_data},
};

#[derive(Resource, Default)]
struct Arrived {
    count: usize,
    last: Vec<u8>,
}

/// Our side, and Bevy's.
fn screens(on: Runner) -> Outcome<[Screen; 2]> {
    let mut plugin = OpenClPlugin::default().with_cache(ClCache::off());
    // The wait for the renderer, which ends each frame, covers the built-in device's work but not a driver's.
    if on == Runner::Driver {
        plugin = plugin.with_frames_in_flight(0);
    }
    let mut ours = Screen::new(Engine::Lean, plugin);
    on.apply(ours.world())?;
    Ok([ours, Screen::new(Engine::Lean, ())])
}

fn compare(ours: &mut Screen, theirs: &mut Screen) -> Outcome<Timing> {
    Timing::interleaved(&ours.device()?, 7, || ours.frame_ms(15), || theirs.frame_ms(15))
}

/// Waits for our builds, with no kernel run.
fn settle(ours: &mut Screen) -> Outcome<()> {
    let pause = |world: &mut World, paused| {
        world.query::<&mut ClDispatch>().iter_mut(world).for_each(|mut dispatch| dispatch.set_paused(paused));
    };
    pause(ours.world(), true);
    ours.warm_up().map(|()| pause(ours.world(), false))
}

struct Gpu {
    device: wgpu::Device,
    queue: RenderQueue,
}

impl Gpu {
    fn of(screen: &mut Screen) -> Self {
        let world = screen.world();
        Self {
            device: world.resource::<RenderDevice>().wgpu_device().clone(),
            queue: world.resource::<RenderQueue>().clone(),
        }
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        let usage = usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    fn pipeline(&self, name: &str) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.device.create_shader_module(wgpu::include_wgsl!("compute.wgsl")),
            entry_point: Some(name),
            compilation_options: default(),
            cache: None,
        })
    }

    fn bind<const N: usize>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: [wgpu::BufferSlice; N],
    ) -> wgpu::BindGroup {
        let entry =
            |(binding, slice): (u32, _)| wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::from(slice) };
        let (layout, entries) = (pipeline.get_bind_group_layout(0), Vec::from_iter((0..).zip(buffers).map(entry)));
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries })
    }

    fn read<T: bytemuck::Pod + Send>(&self, buffer: wgpu::BufferSlice) -> Outcome<Vec<T>> {
        let (sender, read) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(&self.device, &self.queue, &buffer, move |bytes| {
            let _ = sender.send(bytes.map(|bytes| bytemuck::pod_collect_to_vec(&bytes)));
        });
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(read.recv()??)
    }
}

/// Has each frame of `screen` call `record` with one compute pass.
fn each_frame(screen: &mut Screen, mut record: impl FnMut(&mut wgpu::ComputePass) + Send + Sync + 'static) {
    let system =
        move |mut context: RenderContext| record(&mut context.command_encoder().begin_compute_pass(&default()));
    screen.app.sub_app_mut(RenderApp).add_systems(RenderGraph, system.in_set(RenderGraphSystems::Render));
}

fn read_ours<T: bytemuck::Pod + Send + Sync>(screen: &mut Screen, buffer: Entity) -> Outcome<Vec<T>> {
    let native = screen.world().get::<ClBuffer>(buffer).and_then(ClBuffer::native::<T>).ok_or("there is no buffer")?;
    Ok(screen.world().resource::<ClContext>().queue().read(&native).wait()?)
}

fn agreeing(timing: Timing, agree: bool) -> Outcome {
    if agree { Ok(vec![timing]) } else { Err("the two sides' results differ".into()) }
}

pub fn step_versus_wgsl(on: Runner) -> Outcome {
    const GROUP: usize = 256;
    let [mut ours, mut theirs] = screens(on)?;
    let count = if ours.device()?.device_type() == DeviceType::Cpu { 1000 * GROUP } else { 4_000_000 };
    let data = particle_data(count);
    let [motion, look] = data.each_ref().map(|data| ours.world().spawn(ClBuffer::from_slice(data)).id());
    let program = ours.world().add_asset(ClProgram::from_file("assets", "particles.cl"));
    ours.world().spawn((advance(program, motion, look), ClDispatch::over(motion)));
    settle(&mut ours)?;

    let gpu = Gpu::of(&mut theirs);
    let pipeline = gpu.pipeline("advance");
    let settings = gpu.buffer(bytemuck::bytes_of(&[MOUSE, BOUNDS, Vec2::ONE, Vec2::ONE]), BufferUsages::UNIFORM);
    let buffers = data.map(|data| gpu.buffer(bytemuck::cast_slice(&data), BufferUsages::STORAGE));
    let group = gpu.bind(&pipeline, [settings.slice(..), buffers[0].slice(..), buffers[1].slice(..)]);
    each_frame(&mut theirs, move |pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups((count / GROUP) as u32, 1, 1);
    });
    // Rounding soon takes the two apart, so they are compared after one step.
    ours.frame_ms(1).and(theirs.frame_ms(1))?;
    let (a, b) = (read_ours::<Vec4>(&mut ours, motion)?, gpu.read::<Vec4>(buffers[0].slice(..))?);
    agreeing(compare(&mut ours, &mut theirs)?, a.iter().zip(b).all(|(a, b)| a.abs_diff_eq(b, 0.01)))
}

/// 1,000 kernels of 64 items, each with a new argument. Bevy's side uploads all arguments at once.
pub fn dispatch_versus_wgsl(on: Runner) -> Outcome {
    const KERNELS: usize = 1000;
    const DATA: [u32; 64] = [0; 64];
    let [mut ours, mut theirs] = screens(on)?;
    let buffers = [(); KERNELS].map(|()| ours.world().spawn(ClBuffer::from_slice(&DATA)).id());
    let program = ours.world().add_asset(ClProgram::from_source("add.cl", ADD));
    for data in buffers {
        let kernel = ClKernel::new(program.clone(), "add").arg("data", data).arg("amount", 0u32);
        ours.world().spawn((kernel, ClDispatch::over(data)));
    }
    settle(&mut ours)?;
    ours.app.add_systems(Update, |mut kernels: Query<&mut ClKernel>, mut amount: Local<u32>| {
        *amount += 1;
        kernels.iter_mut().for_each(|mut kernel| kernel.set_arg("amount", *amount));
    });

    let gpu = Gpu::of(&mut theirs);
    let (pipeline, queue) = (gpu.pipeline("add"), gpu.queue.clone());
    let stride = u64::from(gpu.device.limits().min_uniform_buffer_offset_alignment);
    let mut amounts = vec![0u32; KERNELS * stride as usize / 4];
    let uniforms = gpu.buffer(bytemuck::cast_slice(&amounts), BufferUsages::UNIFORM);
    let data = [(); KERNELS].map(|()| gpu.buffer(bytemuck::bytes_of(&DATA), BufferUsages::STORAGE));
    let bind = |(index, data): (u64, &wgpu::Buffer)| {
        gpu.bind(&pipeline, [uniforms.slice(index * stride..index * stride + 4), data.slice(..)])
    };
    let groups: Vec<_> = (0..).zip(&data).map(bind).collect();
    each_frame(&mut theirs, move |pass| {
        amounts.iter_mut().step_by(stride as usize / 4).for_each(|amount| *amount += 1);
        queue.write_buffer(&uniforms, 0, bytemuck::cast_slice(&amounts));
        pass.set_pipeline(&pipeline);
        for group in &groups {
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
    });
    let timing = compare(&mut ours, &mut theirs)?;
    agreeing(
        timing,
        read_ours::<u32>(&mut ours, buffers[KERNELS - 1])? == gpu.read::<u32>(data[KERNELS - 1].slice(..))?,
    )
}

/// 16 MiB reach an observer in every frame.
pub fn readback_versus_wgsl(on: Runner) -> Outcome {
    fn note(arrived: &mut Arrived, bytes: &[u8]) {
        (arrived.count, arrived.last) = (arrived.count + 1, bytes[bytes.len() - 64..].to_vec());
    }
    let [mut ours, mut theirs] = screens(on)?;
    let data = Vec::from_iter(0..4u32 << 20);
    let buffer = ours.world().spawn(ClBuffer::from_slice(&data)).id();
    ours.app.init_resource::<Arrived>().world_mut().spawn(ClReadback::of(buffer)).observe(
        |done: On<ClReadbackComplete>, mut arrived: ResMut<Arrived>| note(&mut arrived, done.sources()[0].bytes()),
    );
    let mut buffer = ShaderBuffer::new(bytemuck::cast_slice(&data), RenderAssetUsages::RENDER_WORLD);
    buffer.buffer_description.usage |= BufferUsages::COPY_SRC;
    let buffer = theirs.world().add_asset(buffer);
    theirs
        .app
        .init_resource::<Arrived>()
        .world_mut()
        .spawn(Readback::buffer(buffer))
        .observe(|done: On<ReadbackComplete>, mut arrived: ResMut<Arrived>| note(&mut arrived, &done.data));
    let timing = compare(&mut ours, &mut theirs)?;
    // Each side has had as many frames as the other, and one result for each that is over.
    let frames = ours.world().resource::<FrameCount>().0 as usize;
    let [a, b] = [&ours, &theirs].map(|screen| screen.app.world().resource::<Arrived>());
    println!("  a result arrives after {} frames, and Bevy's after {}", frames - a.count, frames - b.count);
    agreeing(timing, a.last == b.last && a.count.abs_diff(b.count) <= 4)
}
