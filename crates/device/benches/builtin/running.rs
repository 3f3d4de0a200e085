//! Kernels on the device, beside hand-written shaders that go straight to wgpu with all of its checks off.

use bevy_opencl_device::{
    Arg, Buffer, Device, Launch, WorkSize,
    compiler::{Options, Source},
};
use wgpu::util::DeviceExt;

use crate::{PARTICLES, Result, find_header, medians};

/// A kernel whose arguments are buffers of floats and then values, and a shader with one uniform and then the buffers.
struct Case {
    name: &'static str,
    opencl: &'static str,
    wgsl: &'static str,
    floats: Vec<u32>,
    values: Vec<Vec<u8>>,
    uniform: Vec<u8>,
    size: WorkSize,
    /// The shader's groups. The kernel's are left to the device, unless `size` has them.
    groups: [u32; 2],
    launches: u32,
}

fn case(name: &'static str, floats: Vec<u32>, value: u32, size: WorkSize, launches: u32) -> Case {
    let (opencl, wgsl) = (include_str!("kernels.cl"), include_str!("kernels.wgsl"));
    let (uniform, group) = (value.to_le_bytes().to_vec(), size.group.unwrap_or([256, 1, 1]));
    let groups = [0, 1].map(|axis| size.global[axis] / group[axis]);
    Case { name, opencl, wgsl, floats, values: vec![uniform.clone()], uniform, size, groups, launches }
}

/// `shrink` makes them small enough for a software adapter.
fn cases(shrink: u32) -> [Case; 4] {
    let (particles, bodies, side) = (15_728_640 / shrink / shrink, 65_536 / shrink, 2048 / shrink);
    let bytes = |floats: &[f32]| bytemuck::cast_slice(floats).to_vec();
    let step = Case {
        opencl: PARTICLES,
        wgsl: include_str!("../../../../benches/speed/render/compute.wgsl"),
        values: [&[30.0, 20.0][..], &[1.0], &[0.5], &[2.0], &[640.0, 400.0]].map(bytes).to_vec(),
        uniform: bytes(&[30.0, 20.0, 640.0, 400.0, 1.0, 0.5, 2.0, 0.0]),
        ..case("advance", vec![4 * particles; 2], 0, WorkSize::new([particles]), 20)
    };
    [
        step,
        case("all_pairs", vec![4 * bodies; 2], bodies, WorkSize::new([bodies]), 2),
        case("tiled_product", vec![side * side; 3], side, WorkSize::new([side; 2]).with_group([16; 2]), 4),
        case("add", vec![256], 1, WorkSize::new([256]), 1000),
    ]
}

pub fn report() -> Result {
    let device = Device::open()?;
    let adapter = &device.info().adapter;
    println!("{}, {}: milliseconds a launch", adapter.name, adapter.backend);
    println!("{:<38}{:>10}{:>10}{:>7}", "Kernel", "OpenCL C", "WGSL", "Ratio");
    for case in cases(if adapter.device_type == wgpu::DeviceType::Cpu { 16 } else { 1 }) {
        for options in ["", "-cl-fast-relaxed-math"] {
            let [ours, baseline] = compare(&device, &case, options)?.map(|time| time / f64::from(case.launches));
            println!("{:<38}{ours:>10.4}{baseline:>10.4}{:>7.2}", format!("{} {options}", case.name), ours / baseline);
        }
    }
    Ok(())
}

fn compare(device: &Device, case: &Case, options: &str) -> Result<[f64; 2]> {
    let (queue, (raw_device, raw_queue)) = (device.queue(), device.raw());
    let buffers = case
        .floats
        .iter()
        .map(|&floats| device.buffer(4 * u64::from(floats)))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let launch = prepare_kernel(device, case, options, &buffers)?;
    let (pipeline, bind_group) = prepare_shader(raw_device, case, &buffers);
    let ours = |launches: u32| -> Result {
        for _ in 0..launches {
            queue.launch(&launch)?;
        }
        Ok(queue.finish()?)
    };
    let baseline = |launches: u32| -> Result {
        let mut encoder = raw_device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        for _ in 0..launches {
            pass.dispatch_workgroups(case.groups[0], case.groups[1], 1);
        }
        drop(pass);
        raw_queue.submit([encoder.finish()]);
        raw_device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    };

    let (actual, expected) = (results(device, &buffers, &|| ours(1))?, results(device, &buffers, &|| baseline(1))?);
    let is_close = |(actual, expected): (&f32, &f32)| (actual - expected).abs() <= 1e-2 * expected.abs().max(1.0);
    // A value at the edge of a comparison may fall either way.
    let different = actual.iter().zip(&expected).filter(|&pair| !is_close(pair)).count();
    if different > actual.len() / 1000 {
        return Err(format!("{}: {different} results differ from the shader's", case.name).into());
    }
    medians([&|| ours(case.launches), &|| baseline(case.launches)])
}

/// The start of each buffer, after a run on fixed contents.
fn results(device: &Device, buffers: &[Buffer], run: &dyn Fn() -> Result) -> Result<Vec<f32>> {
    let (queue, mut rng) = (device.queue(), fastrand::Rng::with_seed(0));
    for buffer in buffers {
        let floats = Vec::from_iter((0..buffer.size() / 4).map(|_| rng.f32()));
        queue.write(buffer, 0, bytemuck::cast_slice(&floats))?;
    }
    queue.finish()?;
    run()?;
    let mut results = Vec::new();
    for buffer in buffers {
        let readback = queue.read(buffer, 0, buffer.size().min(1 << 20))?;
        queue.finish()?;
        results.extend(readback.to_vec::<f32>()?);
    }
    Ok(results)
}

fn prepare_kernel(device: &Device, case: &Case, options: &str, buffers: &[Buffer]) -> Result<Launch> {
    let source = Source { name: "bench.cl".into(), text: case.opencl.into() };
    let program = device.build_with(&source, &Options::parse(options, device.info().features)?, &mut find_header)?;
    let args = buffers.iter().map(Arg::Buffer).chain(case.values.iter().map(|bytes| Arg::Bytes(bytes)));
    Ok(program.kernel(case.name)?.prepare(&Vec::from_iter(args), case.size)?)
}

fn prepare_shader(device: &wgpu::Device, case: &Case, buffers: &[Buffer]) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let source = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(case.wgsl.into()) };
    // SAFETY: The shaders' loops end, and each case's sizes keep them inside its buffers.
    let module = unsafe { device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked()) };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: Some(case.name),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    let usage = wgpu::BufferUsages::UNIFORM;
    let uniform =
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents: &case.uniform, usage });
    let resources = [&uniform].into_iter().chain(buffers.iter().map(Buffer::raw)).map(wgpu::Buffer::as_entire_binding);
    let entries =
        Vec::from_iter(resources.zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }));
    let layout = pipeline.get_bind_group_layout(0);
    (pipeline, device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries }))
}
