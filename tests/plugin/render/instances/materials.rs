//! Materials with shaders of their own.

use bevy::{
    asset::uuid_handle,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};

const VIEWER: Handle<Shader> = uuid_handle!("5f0c61a2-7d0e-4a57-9a55-1c3a4f1e0b01");
const BANDS: Handle<Shader> = uuid_handle!("5f0c61a2-7d0e-4a57-9a55-1c3a4f1e0b02");
const CURIOUS: Handle<Shader> = uuid_handle!("5f0c61a2-7d0e-4a57-9a55-1c3a4f1e0b03");

pub fn plugin(app: &mut App) {
    app.add_plugins((MaterialPlugin::<Viewer>::default(), MaterialPlugin::<Banded>::default()));
    app.add_plugins(MaterialPlugin::<Curious>::default());
    let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
    shaders.insert(&CURIOUS, Shader::from_wgsl(CURIOUS_SOURCE, "curious.wgsl")).unwrap();
    shaders.insert(&VIEWER, Shader::from_wgsl(VIEWER_SOURCE, "viewer.wgsl")).unwrap();
    shaders.insert(&BANDS, Shader::from_wgsl(BANDS_SOURCE, "bands.wgsl")).unwrap();
}

/// Shows what the prepass has behind it.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Viewer {
    /// The weights of depth, normals and motion.
    #[uniform(0)]
    pub shown: Vec4,
}

const VIEWER_SOURCE: &str = "#import bevy_pbr::{forward_io::VertexOutput, prepass_utils}
@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> shown: vec4<f32>;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let depth = vec3(50.0 * prepass_utils::prepass_depth(in.position, 0u));
    let normal = 0.5 + 0.5 * prepass_utils::prepass_normal(in.position, 0u);
    let motion = 20.0 * prepass_utils::prepass_motion_vector(in.position, 0u);
    return vec4(shown.x * depth + shown.y * normal + shown.z * vec3(abs(motion), max(motion.x, 0.0)), 1.0);
}";

impl Material for Viewer {
    fn fragment_shader() -> ShaderRef {
        VIEWER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }
}

pub type Banded = ExtendedMaterial<StandardMaterial, Bands>;

/// Darkens a lit surface in level bands.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Bands {
    #[uniform(100)]
    pub frequency: Vec4,
}

const BANDS_SOURCE: &str = "#import bevy_pbr::{forward_io::VertexOutput, pbr_fragment, pbr_functions}
@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> frequency: vec4<f32>;

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    let lit = pbr_functions::apply_pbr_lighting(pbr_fragment::pbr_input_from_standard_material(in, is_front));
    return vec4(lit.rgb * (0.5 + 0.5 * sin(dot(frequency, in.world_position))), 1.0);
}";

impl MaterialExtension for Bands {
    fn fragment_shader() -> ShaderRef {
        BANDS.into()
    }
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Swaying {}

impl Material for Swaying {
    fn vertex_shader() -> ShaderRef {
        "swaying.wgsl".into()
    }
}

/// Shows the mesh's tag, and the position and normal in the mesh's own space.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Curious {}

const CURIOUS_SOURCE: &str = "#import bevy_pbr::{forward_io::VertexOutput, mesh_functions}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let position = mesh_functions::get_local_from_world(in.instance_index) * in.world_position;
    let up = mesh_functions::mesh_normal_local_to_world(vec3(0.0, 1.0, 0.0), in.instance_index);
    let tag = f32(mesh_functions::get_tag(in.instance_index));
    return vec4(abs(position.xyz) + 0.5 * abs(up) + vec3(tag, 0.0, 0.0), 1.0);
}";

impl Material for Curious {
    fn fragment_shader() -> ShaderRef {
        CURIOUS.into()
    }
}
