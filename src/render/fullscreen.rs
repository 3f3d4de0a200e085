//! Drawing one texture from another, with a fragment shader.

use bevy::prelude::{Vec4, default};
use wgpu::util::DeviceExt;

const NUMBERS: &str = "@group(0) @binding(1) var<uniform> numbers: vec4<f32>;";

const VERTEX: &str = "
// One triangle that covers the target.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}";

pub(crate) struct Fullscreen {
    label: &'static str,
    pipeline: wgpu::RenderPipeline,
}

impl Fullscreen {
    /// `fragment` is WGSL that loads from `source`, a 2D texture of floats, and draws to `format`. If it
    /// `has_numbers`, it also reads `numbers`, a `vec4<f32>` that each draw gives.
    pub fn new(
        device: &wgpu::Device,
        name: &'static str,
        fragment: &str,
        multisampled: bool,
        has_numbers: bool,
        format: wgpu::TextureFormat,
    ) -> Self {
        let (label, texture) = (Some(name), if multisampled { "texture_multisampled_2d" } else { "texture_2d" });
        let text = format!("@group(0) @binding(0) var source: {texture}<f32>;\n{NUMBERS}\n{fragment}{VERTEX}");
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let (sample_type, view_dimension) =
            (wgpu::TextureSampleType::Float { filterable: false }, wgpu::TextureViewDimension::D2);
        let ty = wgpu::BindingType::Texture { sample_type, view_dimension, multisampled };
        let entry =
            wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::FRAGMENT, ty, count: None };
        let mut entries = vec![entry];
        if has_numbers {
            let ty = wgpu::BufferBindingType::Uniform;
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            entries.push(wgpu::BindGroupLayoutEntry { binding: 1, ty, ..entry });
        }
        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&group)], ..default() };
        let targets = &[Some(format.into())];
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: default(), buffers: &[] },
            fragment: Some(wgpu::FragmentState { module, entry_point: None, compilation_options: default(), targets }),
            primitive: default(),
            depth_stencil: None,
            multisample: default(),
            multiview_mask: None,
            cache: None,
        });
        Self { label: name, pipeline }
    }

    pub fn draw(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::TextureView,
        numbers: Option<Vec4>,
        target: &wgpu::TextureView,
    ) {
        let label = Some(self.label);
        let numbers = numbers.map(|numbers| {
            let (contents, usage) = (bytemuck::bytes_of(&numbers), wgpu::BufferUsages::UNIFORM);
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label, contents, usage })
        });
        let mut entries =
            vec![wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(source) }];
        if let Some(numbers) = &numbers {
            entries.push(wgpu::BindGroupEntry { binding: 1, resource: numbers.as_entire_binding() });
        }
        let layout = &self.pipeline.get_bind_group_layout(0);
        let group = wgpu::BindGroupDescriptor { label, layout, entries: &entries };
        let target =
            wgpu::RenderPassColorAttachment { view: target, depth_slice: None, resolve_target: None, ops: default() };
        let description = wgpu::RenderPassDescriptor { label, color_attachments: &[Some(target)], ..default() };
        let mut pass = encoder.begin_render_pass(&description);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &device.create_bind_group(&group), &[]);
        pass.draw(0..3, 0..1);
    }
}
