//! The compute pipelines, and the copies of Bevy's pipelines that draw instances.

use bevy::{
    mesh::VertexBufferLayout,
    pbr::{MATERIAL_BIND_GROUP_INDEX, MeshUniform},
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::{binding_types::*, *},
    shader::{Shader, ShaderDefVal, ShaderRef},
};

use super::{
    crowd::{Crowds, Item, Queued},
    pack::GROUP,
};

/// How many views one dispatch culls for. Their lists together are smaller than the instances, so
/// they fit in a binding.
pub(super) const VIEWS: usize = 8;
/// The bind group in which Bevy's shaders look for meshes.
pub(super) const MESH_GROUP: usize = 2;

#[derive(Resource)]
pub(super) struct Shaders {
    vertex: Handle<Shader>,
    cull: Handle<Shader>,
    records: Handle<Shader>,
    dither: Handle<Shader>,
    /// The others import these.
    _modules: [Handle<Shader>; 2],
}

impl Shaders {
    pub fn new(shaders: &mut Assets<Shader>) -> Self {
        let mut add =
            |source: &'static str, name| shaders.add(Shader::from_wgsl(source, format!("bevy_opencl/{name}")));
        Self {
            vertex: add(include_str!("vertex.wgsl"), "vertex.wgsl"),
            cull: add(concat!(include_str!("cull.wgsl"), include_str!("sort.wgsl")), "cull.wgsl"),
            records: add(include_str!("records.wgsl"), "records.wgsl"),
            dither: add(include_str!("dither.wgsl"), "dither.wgsl"),
            _modules: [
                add(include_str!("instance.wgsl"), "instance.wgsl"),
                add(include_str!("pose.wgsl"), "pose.wgsl"),
            ],
        }
    }
}

/// What a draw needs that Bevy's pipeline does not know of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub is_posed: bool,
    pub range_fades: bool,
    pub level_fades: bool,
}

#[derive(Resource)]
pub(super) struct Pipelines {
    pub cull_layout: BindGroupLayoutDescriptor,
    pub draw_layout: BindGroupLayoutDescriptor,
    /// The same with a rig.
    pub posed_layout: BindGroupLayoutDescriptor,
    pub records_layout: BindGroupLayoutDescriptor,
    pub sort_layout: BindGroupLayoutDescriptor,
    /// Those of `cull`, `describe`, `measure` and `exchange`. None until there is a crowd, so that other games never
    /// compile them.
    pub compute: Option<[CachedComputePipelineId; 4]>,
    /// Ours for each of Bevy's. One that reads its vertices by itself has none.
    pub draws: HashMap<(CachedRenderPipelineId, Variant), Option<CachedRenderPipelineId>>,
}

impl Default for Pipelines {
    fn default() -> Self {
        let (read, write) = (storage_buffer_read_only_sized(false, None), storage_buffer_sized(false, None));
        let cull = (uniform_buffer_sized(false, None), read, write, write);
        let [rows, placement] = [read, uniform_buffer_sized(false, None)].map(|it| it.visibility(ShaderStages::VERTEX));
        let records = storage_buffer_read_only::<MeshUniform>(false);
        Self {
            cull_layout: BindGroupLayoutDescriptor::new(
                "OpenCL instance culling",
                &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, cull),
            ),
            draw_layout: BindGroupLayoutDescriptor::new(
                "OpenCL instances",
                &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, (records, rows, placement)),
            ),
            posed_layout: BindGroupLayoutDescriptor::new(
                "OpenCL posed instances",
                &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, (records, rows, placement, rows)),
            ),
            records_layout: BindGroupLayoutDescriptor::new(
                "OpenCL instance records",
                &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (write, read)),
            ),
            sort_layout: BindGroupLayoutDescriptor::new(
                "OpenCL instance sort",
                &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (write, uniform_buffer_sized(true, None))),
            ),
            compute: None,
            draws: default(),
        }
    }
}

pub(super) fn derive_pipelines(
    crowds: Res<Crowds>,
    queued: Res<Queued>,
    shaders: Res<Shaders>,
    pipelines: ResMut<Pipelines>,
    mut cache: ResMut<PipelineCache>,
) {
    let Pipelines { cull_layout, draw_layout, posed_layout, records_layout, sort_layout, compute, draws } =
        pipelines.into_inner();
    let key = |item: &Item| (item.pipeline, crowds.0[&item.entity].variant(item.is_shadow));
    if queued.0.iter().all(|item| draws.contains_key(&key(item))) {
        return;
    }
    // The cache shows a descriptor only once it has taken it from its queue.
    cache.process_queue();
    for (pipeline, variant) in queued.0.iter().map(key) {
        draws.entry((pipeline, variant)).or_insert_with(|| {
            let original = cache.get_render_pipeline_descriptor(pipeline).clone();
            let layout = if variant.is_posed { &*posed_layout } else { &*draw_layout };
            let has_vertices = !original.vertex.buffers.is_empty();
            has_vertices.then(|| cache.queue_render_pipeline(for_instances(original, variant, &shaders, layout)))
        });
    }
    let queue = |shader: &Handle<Shader>, entry_point: &'static str, layout: &[&BindGroupLayoutDescriptor]| {
        cache.queue_compute_pipeline(ComputePipelineDescriptor {
            label: Some(format!("OpenCL instances: {entry_point}").into()),
            layout: layout.iter().copied().cloned().collect(),
            shader: shader.clone(),
            shader_defs: vec![number("INSTANCE_GROUP", 0), number("VIEWS", VIEWS as u32), number("GROUP", GROUP)],
            entry_point: Some(entry_point.into()),
            zero_initialize_workgroup_memory: true,
            ..default()
        })
    };
    compute.get_or_insert_with(|| {
        [
            queue(&shaders.cull, "cull", &[cull_layout]),
            queue(&shaders.records, "describe", &[records_layout]),
            queue(&shaders.cull, "measure", &[cull_layout, sort_layout]),
            queue(&shaders.cull, "exchange", &[cull_layout, sort_layout]),
        ]
    });
}

fn number(name: &str, value: u32) -> ShaderDefVal {
    ShaderDefVal::UInt(name.into(), value)
}

/// Bevy's prepasses that write only depth do not fade. They have no fragment stage, or one that tests an alpha mask.
fn make_depth_fade(pipeline: &mut RenderPipelineDescriptor, shaders: &Shaders) {
    let Some(fragment) = &mut pipeline.fragment else {
        let (shader, shader_defs) = (shaders.dither.clone(), pipeline.vertex.shader_defs.clone());
        pipeline.fragment = Some(FragmentState { shader, shader_defs, ..default() });
        return;
    };
    let ShaderRef::Path(standard) = StandardMaterial::prepass_fragment_shader() else { return };
    if fragment.shader.path() == Some(&standard) && !fragment.shader_defs.contains(&"PREPASS_FRAGMENT".into()) {
        fragment.shader = shaders.dither.clone();
        fragment.shader_defs.push("ALPHA_MASKED".into());
    }
}

/// Replaces the vertex stage and the mesh's bind group, and keeps all that makes the material's look.
fn for_instances(
    mut pipeline: RenderPipelineDescriptor,
    variant: Variant,
    shaders: &Shaders,
    layout: &BindGroupLayoutDescriptor,
) -> RenderPipelineDescriptor {
    pipeline.label = Some("OpenCL instances".into());
    pipeline.layout[MESH_GROUP] = layout.clone();
    // A pass that writes only depth has an empty group for the material. With none, it accepts any.
    if pipeline.layout.len() == MATERIAL_BIND_GROUP_INDEX + 1 {
        pipeline.layout.pop_if(|material| material.entries.is_empty());
    }
    if variant.level_fades {
        make_depth_fade(&mut pipeline, shaders);
    }
    let dither = (variant.range_fades || variant.level_fades).then(|| ShaderDefVal::from("VISIBILITY_RANGE_DITHER"));
    if let Some(fragment) = &mut pipeline.fragment {
        fragment.shader_defs.extend(dither.clone());
        // Instances with a lightmap are refused, but Bevy's pipeline for them is still queued.
        fragment.shader_defs.retain(|def| *def != "LIGHTMAP".into());
        fragment.shader_defs.push("VERTEX_COLORS".into());
    }

    let vertex = &mut pipeline.vertex;
    (vertex.shader, vertex.entry_point) = (shaders.vertex.clone(), None);
    vertex.shader_defs.extend(dither.into_iter().chain(variant.is_posed.then(|| "POSED".into())));
    let is_prepass = vertex.shader_defs.contains(&"PREPASS_PIPELINE".into());
    // Where Bevy puts each attribute, if the pass uses it.
    let names = ["NORMAL", "UV", "SECOND_UV", "TANGENT", "COLOR", "JOINTS", "WEIGHTS"];
    let locations = if is_prepass { [3, 1, 2, 4, 7, 5, 6] } else { [1, 2, 3, 4, 5, 6, 7] };
    let used: Vec<_> =
        vertex.buffers.iter().flat_map(|buffer| &buffer.attributes).map(|it| it.shader_location).collect();
    let present = names.into_iter().zip(locations).filter(|(_, location)| used.contains(location));
    vertex.shader_defs.extend(present.map(|(name, location)| number(&format!("{name}_LOCATION"), location)));

    let shader_location = used.iter().max().map_or(0, |last| last + 1);
    vertex.shader_defs.extend([number("INDEX_LOCATION", shader_location), number("INSTANCE_GROUP", MESH_GROUP as u32)]);
    vertex.buffers.push(VertexBufferLayout {
        array_stride: VertexFormat::Uint32.size(),
        step_mode: VertexStepMode::Instance,
        attributes: vec![VertexAttribute { format: VertexFormat::Uint32, offset: 0, shader_location }],
    });
    pipeline
}
