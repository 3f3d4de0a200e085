// Describes each instance as Bevy describes a mesh entity.

#import bevy_opencl::instance::{instance_count, load_instance, previous_position, rotate}
#import bevy_pbr::mesh_types::{Mesh, MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT}

// The entity's, and then one for each instance.
@group(0) @binding(0) var<storage, read_write> records: array<Mesh>;

// Bevy stores an affine matrix by its rows.
fn within(parent: mat3x4<f32>, axes: mat3x3<f32>, position: vec3<f32>) -> mat3x4<f32> {
    return transpose(mat4x4(vec4(axes[0], 0.0), vec4(axes[1], 0.0), vec4(axes[2], 0.0), vec4(position, 1.0))) * parent;
}

// One invocation writes the record of one instance.
@compute @workgroup_size(#{GROUP})
fn describe(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= instance_count() {
        return;
    }
    let instance = load_instance(id.x);
    let axes = mat3x3(
        rotate(instance.rotation, vec3(instance.scale.x, 0.0, 0.0)),
        rotate(instance.rotation, vec3(0.0, instance.scale.y, 0.0)),
        rotate(instance.rotation, vec3(0.0, 0.0, instance.scale.z)),
    );
    var record = records[0];
    record.world_from_local = within(record.world_from_local, axes, instance.position);
    record.previous_world_from_local = within(record.previous_world_from_local, axes, previous_position(id.x));

    let world = transpose(record.world_from_local);
    let volume = dot(world[0], cross(world[1], world[2]));
    let normals = mat3x3(cross(world[1], world[2]), cross(world[2], world[0]), cross(world[0], world[1])) * (1.0 / volume);
    record.local_from_world_transpose_a = mat2x4(vec4(normals[0], normals[1].x), vec4(normals[1].yz, normals[2].xy));
    record.local_from_world_transpose_b = normals[2].z;
    record.flags &= ~MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT;
    record.flags |= select(0u, MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT, volume >= 0.0);
    records[1u + id.x] = record;
}
