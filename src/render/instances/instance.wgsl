// One instance, as pack.cl lays it out.
#define_import_path bevy_opencl::instance

struct Packed {
    count: u32,
    // The rows that an instance takes.
    stride: u32,
    // Which of them has its previous position, and which its pose. The first stands for none.
    previous_row: u32,
    pose_row: u32,
    rows: array<vec4<u32>>,
}

@group(#{INSTANCE_GROUP}) @binding(1) var<storage> instances: Packed;

struct Instance {
    position: vec3<f32>,
    rotation: vec4<f32>,
    scale: vec3<f32>,
    // Four half floats.
    color: vec2<u32>,
}

fn instance_count() -> u32 {
    return instances.count;
}

// The one whose first row is `at`.
fn instance_at(at: u32) -> Instance {
    let first = instances.rows[at];
    let third = instances.rows[at + 2u];
    let rotation = bitcast<vec4<f32>>(instances.rows[at + 1u]);
    return Instance(bitcast<vec3<f32>>(first.xyz), rotation, bitcast<vec3<f32>>(third.xyz), vec2(first.w, third.w));
}

fn load_instance(index: u32) -> Instance {
    return instance_at(index * instances.stride);
}

fn previous_position(index: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(instances.rows[index * instances.stride + instances.previous_row].xyz);
}

fn rotate(rotation: vec4<f32>, v: vec3<f32>) -> vec3<f32> {
    return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v);
}
