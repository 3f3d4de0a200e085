// The vertex stage of every pass. It feeds the material's own fragment stage, so `Varyings` has the
// locations of Bevy's `prepass_io::VertexOutput` or `forward_io::VertexOutput`.

#import bevy_opencl::instance::{load_instance, previous_position, rotate}
#import bevy_pbr::{mesh_bindings::mesh, mesh_functions, view_transformations::position_world_to_clip}

// Bevy's array of meshes starts with the entity here. For some materials each instance follows.
const ENTITY: u32 = 0u;

struct Vertex {
    @location(#{INDEX_LOCATION}) instance: u32,
    @location(0) position: vec3<f32>,
#ifdef NORMAL_LOCATION
    @location(#{NORMAL_LOCATION}) normal: vec3<f32>,
#endif
#ifdef TANGENT_LOCATION
    @location(#{TANGENT_LOCATION}) tangent: vec4<f32>,
#endif
#ifdef UV_LOCATION
    @location(#{UV_LOCATION}) uv: vec2<f32>,
#endif
#ifdef SECOND_UV_LOCATION
    @location(#{SECOND_UV_LOCATION}) uv_b: vec2<f32>,
#endif
#ifdef COLOR_LOCATION
    @location(#{COLOR_LOCATION}) color: vec4<f32>,
#endif
}

#ifdef PREPASS_PIPELINE
struct Varyings {
    // The main pass tests its depth against the prepass's, so both have to round alike.
    @builtin(position) @invariant position: vec4<f32>,
#ifdef UV_LOCATION
    @location(0) uv: vec2<f32>,
#endif
#ifdef SECOND_UV_LOCATION
    @location(1) uv_b: vec2<f32>,
#endif
#ifdef NORMAL_PREPASS_OR_DEFERRED_PREPASS
    @location(2) world_normal: vec3<f32>,
#endif
#ifdef TANGENT_LOCATION
    @location(3) world_tangent: vec4<f32>,
#endif
    @location(4) world_position: vec4<f32>,
#ifdef MOTION_VECTOR_PREPASS
    @location(5) previous_world_position: vec4<f32>,
#endif
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    @location(6) unclipped_depth: f32,
#endif
    @location(7) @interpolate(flat) instance_index: u32,
    @location(8) color: vec4<f32>,
#ifdef VISIBILITY_RANGE_DITHER
    @location(9) @interpolate(flat) dither: i32,
#endif
}
#else
struct Varyings {
    @builtin(position) @invariant position: vec4<f32>,
    @location(0) world_position: vec4<f32>,
    @location(1) world_normal: vec3<f32>,
#ifdef UV_LOCATION
    @location(2) uv: vec2<f32>,
#endif
#ifdef SECOND_UV_LOCATION
    @location(3) uv_b: vec2<f32>,
#endif
#ifdef TANGENT_LOCATION
    @location(4) world_tangent: vec4<f32>,
#endif
    @location(5) color: vec4<f32>,
    @location(6) @interpolate(flat) instance_index: u32,
#ifdef VISIBILITY_RANGE_DITHER
    @location(7) @interpolate(flat) dither: i32,
#endif
}
#endif

@vertex
fn vertex(in: Vertex) -> Varyings {
    let instance = load_instance(in.instance);
    let scale = instance.scale;
    let offset = rotate(instance.rotation, scale * in.position);
    let world_from_entity = mesh_functions::get_world_from_local(ENTITY);
    let handedness = select(1.0, -1.0, scale.x * scale.y * scale.z < 0.0);

    var out: Varyings;
    out.instance_index = select(ENTITY, 1u + in.instance, arrayLength(&mesh) > 1u);
    out.world_position = world_from_entity * vec4(instance.position + offset, 1.0);
    out.position = position_world_to_clip(out.world_position.xyz);
    out.color = vec4(unpack2x16float(instance.color.x), unpack2x16float(instance.color.y));
#ifdef COLOR_LOCATION
    out.color *= in.color;
#endif
#ifdef UV_LOCATION
    out.uv = in.uv;
#endif
#ifdef SECOND_UV_LOCATION
    out.uv_b = in.uv_b;
#endif
#ifdef NORMAL_LOCATION
    // This points as the normal divided by the scale does, and also where an axis is flattened.
    let normal = handedness * scale.yzx * scale.zxy * in.normal;
    out.world_normal = mesh_functions::mesh_normal_local_to_world(rotate(instance.rotation, normal), ENTITY);
#endif
#ifdef TANGENT_LOCATION
    let tangent = vec4(rotate(instance.rotation, scale * in.tangent.xyz), handedness * in.tangent.w);
    out.world_tangent = mesh_functions::mesh_tangent_local_to_world(world_from_entity, tangent, ENTITY);
#endif
#ifdef VISIBILITY_RANGE_DITHER
    let origin = world_from_entity * vec4(instance.position, 1.0);
    out.dither = mesh_functions::get_visibility_range_dither_level(ENTITY, origin);
#endif

#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
    let before = vec4(previous_position(in.instance) + offset, 1.0);
    out.previous_world_position = mesh_functions::get_previous_world_from_local(ENTITY) * before;
#endif
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.unclipped_depth = out.position.z;
    out.position.z = min(out.position.z, 1.0);
#endif
#endif
    return out;
}
