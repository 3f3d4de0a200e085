//! A shader as a wgpu pipeline, and its bind groups.

use std::num::NonZeroU64;

use bevy_opencl_compiler::{Binding, Shader};
use wgpu::{BindingResource, BindingType, BufferBindingType, BufferUsages};

use super::argument::Arguments;
use crate::{
    error::{Result, check_limit},
    gpu::{Gpu, UPLOAD_BYTES},
};

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub shader: Shader,
    pub raw: wgpu::ComputePipeline,
    pub lacks_checks: bool,
    layout: wgpu::BindGroupLayout,
    constants: Option<wgpu::Buffer>,
}

impl Pipeline {
    pub fn new(gpu: &Gpu, kernel: &str, shader: Shader, lacks_checks: bool) -> Result<Self> {
        let types = Vec::from_iter(shader.bindings.iter().map(binding_type));
        check_limits(gpu, kernel, &shader)?;
        let mut constants = None;
        for binding in &shader.bindings {
            if let Binding::Constants(bytes) = binding {
                let buffer = gpu.create_buffer(bytes.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
                gpu.catch(|| gpu.queue.write_buffer(&buffer, 0, bytes))?;
                constants = Some(buffer);
            }
        }
        let (raw, layout) = create_pipeline(gpu, kernel, &shader.wgsl, &types)?;
        Ok(Self { shader, raw, lacks_checks, layout, constants })
    }

    pub fn bind(&self, gpu: &Gpu, arguments: &Arguments) -> Result<wgpu::BindGroup> {
        let resources = self.shader.bindings.iter().filter_map(|binding| match *binding {
            Binding::Parameters => Some(bind_range(&gpu.uploads, 0, self.shader.parameter_bytes.into())),
            Binding::Constants(_) => self.constants.as_ref().map(wgpu::Buffer::as_entire_binding),
            Binding::Messages => Some(gpu.messages.as_entire_binding()),
            Binding::Buffer { allocation, .. } => {
                let allocation = &arguments.allocations[allocation as usize];
                let bytes = &allocation.bytes;
                Some(bind_range(&allocation.buffer, bytes.start, bytes.end - bytes.start))
            }
        });
        create_bind_group(gpu, &self.layout, resources)
    }
}

/// A pipeline whose entry point is `main`, and the layout of its one bind group.
pub(crate) fn create_pipeline(
    gpu: &Gpu,
    label: &str,
    wgsl: &str,
    types: &[BindingType],
) -> Result<(wgpu::ComputePipeline, wgpu::BindGroupLayout)> {
    let (device, label) = (&gpu.device, Some(label));
    let entries = Vec::from_iter(types.iter().zip(0..).map(|(&ty, binding)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    }));
    // Counting each loop's rounds doubles the time of a tight one.
    let force_loop_bounding = gpu.info.adapter.backend != wgpu::Backend::Vulkan;
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding, ..wgpu::ShaderRuntimeChecks::checked() };
    gpu.catch(|| {
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(wgsl.into()) };
        // SAFETY: Bounds checks stay on. wgpu counts rounds because the C++ compilers of Metal and DirectX may take an
        // endless loop to be unreachable, and there it still does. SPIR-V has no such rule.
        let module = unsafe { device.create_shader_module_trusted(source, checks) };
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        (pipeline, layout)
    })
}

pub(crate) fn create_bind_group<'a>(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    resources: impl IntoIterator<Item = BindingResource<'a>>,
) -> Result<wgpu::BindGroup> {
    let entries = resources.into_iter().zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
    let entries = Vec::from_iter(entries);
    gpu.catch(|| gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }))
}

pub(crate) fn bind_range(buffer: &wgpu::Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZeroU64::new(size) })
}

/// The binding of a dispatch's parameters, which lie anywhere in [`Gpu::uploads`].
pub(crate) const PARAMETERS: BindingType =
    BindingType::Buffer { ty: BufferBindingType::Uniform, has_dynamic_offset: true, min_binding_size: None };

pub(crate) const fn storage(read_only: bool) -> BindingType {
    let ty = BufferBindingType::Storage { read_only };
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn binding_type(binding: &Binding) -> BindingType {
    match *binding {
        Binding::Parameters => PARAMETERS,
        Binding::Constants(_) => {
            BindingType::Buffer { ty: BufferBindingType::Uniform, has_dynamic_offset: false, min_binding_size: None }
        }
        Binding::Buffer { writable, .. } => storage(!writable),
        Binding::Messages => storage(false),
    }
}

pub(crate) fn storage_buffers(shader: &Shader) -> u32 {
    shader.bindings.iter().filter(|binding| matches!(binding, Binding::Buffer { .. } | Binding::Messages)).count()
        as u32
}

/// wgpu checks most of these too, but does not speak of kernels.
fn check_limits(gpu: &Gpu, kernel: &str, shader: &Shader) -> Result<()> {
    let limits = &gpu.info.limits;
    let largest_parameters = limits.max_uniform_buffer_binding_size.min(UPLOAD_BYTES) as u32;
    for (what, wanted, limit) in [
        ("bytes of local memory", shader.local_bytes.into(), limits.max_compute_workgroup_storage_size),
        ("bytes of arguments", shader.parameter_bytes.into(), largest_parameters),
        ("buffers and images", storage_buffers(shader).into(), limits.max_storage_buffers_per_shader_stage),
    ] {
        check_limit(format_args!("kernel `{kernel}`: the number of {what}"), wanted, limit)?;
    }
    Ok(())
}
