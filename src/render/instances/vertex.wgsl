// The vertex stage of every pass. It feeds the material's own fragment stage, so `Varyings` has the
// locations of Bevy's `prepass_io::VertexOutput` or `forward_io::VertexOutput`.

#import bevy_opencl::instance::{instance_at, instances, previous_position, rotate}
#import bevy_pbr::{mesh_functions, mesh_view_bindings::view, view_transformations::position_world_to_clip}
#ifdef POSED
#import bevy_opencl::pose::{REST_POSE, skin}
#endif

// `Placement` in records.rs. Each vertex reads it, which is quicker from a uniform than from the entity's record.
struct Placement {
    world_from_entity: mat4x4<f32>,
    world_from_normal: mat3x3<f32>,
    // Where the level of detail fades in and out, and the same for a `VisibilityRange`.
    level_fades: vec4<f32>,
    range_fades: vec4<f32>,
    stride: u32,
    pose_row: u32,
    has_records: u32,
    // The mesh's joints among those of the rig.
    first_joint: u32,
    last_joint: u32,
}

@group(#{INSTANCE_GROUP}) @binding(2) var<uniform> placement: Placement;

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
#ifdef JOINTS_LOCATION
    @location(#{JOINTS_LOCATION}) joints: vec4<u32>,
    @location(#{WEIGHTS_LOCATION}) weights: vec4<f32>,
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

#ifdef POSED
// From the mesh's space into the instance's, by its rows. `frames_ago` is 0 or 1.
fn model_from_mesh(in: Vertex, frames_ago: u32) -> mat3x4<f32> {
    var pose = REST_POSE;
    if placement.pose_row != 0u {
        pose = instances.rows[in.instance * placement.stride + placement.pose_row + frames_ago];
    }
#ifdef JOINTS_LOCATION
    return skin(pose, min(placement.first_joint + in.joints, vec4(placement.last_joint)), in.weights);
#else
    return skin(pose, vec4(placement.first_joint), vec4(1.0, 0.0, 0.0, 0.0));
#endif
}
#endif

// Bevy's dither level, which goes from -16 to 0 across the first margin, and on to 16 across the second.
fn dither_level(fades: vec4<f32>, away: f32) -> i32 {
    let is_leaving = away >= fades.z;
    let margin = select(fades.xy, fades.zw, is_leaving);
    var level = 16;
    if away < margin.y {
        level = i32(round(saturate((away - margin.x) / (margin.y - margin.x)) * 16.0));
    }
    return level - select(16, 0, is_leaving);
}

@vertex
fn vertex(unposed: Vertex) -> Varyings {
    var in = unposed;
#ifdef POSED
    let posed = model_from_mesh(in, 0u);
    in.position = vec4(in.position, 1.0) * posed;
    let cofactors = mat3x3(
        cross(posed[1].xyz, posed[2].xyz),
        cross(posed[2].xyz, posed[0].xyz),
        cross(posed[0].xyz, posed[1].xyz),
    );
    let mirrored = select(1.0, -1.0, dot(posed[0].xyz, cofactors[0]) < 0.0);
#ifdef NORMAL_LOCATION
    in.normal = mirrored * (in.normal * cofactors);
#endif
#ifdef TANGENT_LOCATION
    in.tangent = vec4(vec4(in.tangent.xyz, 0.0) * posed, mirrored * in.tangent.w);
#endif
#endif

    let instance = instance_at(in.instance * placement.stride);
    let scale = instance.scale;
    var offset = rotate(instance.rotation, scale * in.position);
    let world_from_entity = placement.world_from_entity;
    let handedness = select(1.0, -1.0, scale.x * scale.y * scale.z < 0.0);

    var out: Varyings;
    out.instance_index = select(ENTITY, 1u + in.instance, placement.has_records != 0u);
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
    let world_normal = placement.world_from_normal * rotate(instance.rotation, normal);
    out.world_normal = select(world_normal, normalize(world_normal), any(world_normal != vec3(0.0)));
#endif
#ifdef TANGENT_LOCATION
    let tangent = vec4(rotate(instance.rotation, scale * in.tangent.xyz), handedness * in.tangent.w);
    out.world_tangent = mesh_functions::mesh_tangent_local_to_world(world_from_entity, tangent, ENTITY);
#endif
#ifdef VISIBILITY_RANGE_DITHER
    let away = distance(view.lod_view_world_position, (world_from_entity * vec4(instance.position, 1.0)).xyz);
    let level = dither_level(placement.level_fades, away);
    out.dither = select(level, dither_level(placement.range_fades, away), level == 0);
#endif

#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
#ifdef POSED
    offset = rotate(instance.rotation, scale * (vec4(unposed.position, 1.0) * model_from_mesh(unposed, 1u)));
#endif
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
