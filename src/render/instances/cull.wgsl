// Lists the instances that each of a few views can see, and counts them into that view's draws.

#import bevy_opencl::instance::{instance_count, load_instance, rotate}

const VIEWS: u32 = #{VIEWS}u;
const PLANES: u32 = 6u;

// `Frusta` in views.rs.
struct Frusta {
    // The mesh's bounds.
    center: vec3<f32>,
    views: u32,
    half_extents: vec3<f32>,
    // The length of each view's part of `visible`.
    room: u32,
    // The distances from which, and up to which, a `VisibilityRange` shows an instance.
    range: vec2<f32>,
    // The same for the level of detail.
    level: vec2<f32>,
    // Whether there is either.
    has_range: u32,
    // Whether the range is measured to the middle of its bounds, and not to its position.
    range_uses_center: u32,
    world_from_entity: mat4x4<f32>,
    // In the entity's space, facing inwards.
    planes: array<vec4<f32>, VIEWS * PLANES>,
    // In the world's space.
    range_origins: array<vec4<f32>, VIEWS>,
    // The rows that give the depth of a point in the entity's space.
    view_z: array<vec4<f32>, VIEWS>,
}

// The arguments of a draw, with indices or without.
struct Draw {
    vertices: u32,
    instances: atomic<u32>,
    rest: array<u32, 3>,
}

@group(0) @binding(0) var<uniform> frusta: Frusta;
// One for each view, and that again for each further mesh of the level.
@group(0) @binding(2) var<storage, read_write> draws: array<Draw>;
@group(0) @binding(3) var<storage, read_write> visible: array<u32>;

// For each view: first how many of the group's instances it sees, then where the next of them goes.
var<workgroup> places: array<atomic<u32>, VIEWS>;

// The middle of an instance's bounds, in the entity's space.
fn center_of(index: u32) -> vec4<f32> {
    let instance = load_instance(index);
    return vec4(instance.position + rotate(instance.rotation, instance.scale * frusta.center), 1.0);
}

fn is_within(range: vec2<f32>, point: vec4<f32>, view: u32) -> bool {
    let away = distance((frusta.world_from_entity * point).xyz, frusta.range_origins[view].xyz);
    return away >= range.x && away < range.y;
}

// A bit for each view that has the instance in range, and whose frustum its box reaches into.
fn views_that_see(index: u32) -> u32 {
    let instance = load_instance(index);
    if all(instance.scale == vec3(0.0)) {
        return 0u;
    }
    let center = center_of(index);
    let origin = vec4(instance.position, 1.0);
    let measured = select(origin, center, frusta.range_uses_center != 0u);
    let reach = instance.scale * frusta.half_extents;
    let axes = mat3x3(
        rotate(instance.rotation, vec3(reach.x, 0.0, 0.0)),
        rotate(instance.rotation, vec3(0.0, reach.y, 0.0)),
        rotate(instance.rotation, vec3(0.0, 0.0, reach.z)),
    );
    var views = 0u;
    for (var view = 0u; view < frusta.views; view++) {
        if frusta.has_range != 0u
            && !(is_within(frusta.range, measured, view) && is_within(frusta.level, origin, view)) {
            continue;
        }
        var depth = 0.0;
        for (var side = 0u; side < PLANES; side++) {
            let plane = frusta.planes[view * PLANES + side];
            depth = min(depth, dot(plane, center) + dot(abs(plane.xyz * axes), vec3(1.0)));
        }
        views |= u32(depth >= 0.0) << view;
    }
    return views;
}

// One invocation tests one instance. A group reserves its places together, because atomics on one
// address of a buffer run one at a time.
@compute @workgroup_size(#{GROUP})
fn cull(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) member: u32) {
    var views = 0u;
    if id.x < instance_count() {
        views = views_that_see(id.x);
    }
    for (var left = views; left != 0u; left &= left - 1u) {
        atomicAdd(&places[firstTrailingBit(left)], 1u);
    }
    workgroupBarrier();
    if member < frusta.views {
        let seen = atomicLoad(&places[member]);
        if seen > 0u {
            atomicStore(&places[member], member * frusta.room + atomicAdd(&draws[member].instances, seen));
            for (var draw = member + VIEWS; draw < arrayLength(&draws); draw += VIEWS) {
                atomicAdd(&draws[draw].instances, seen);
            }
        }
    }
    workgroupBarrier();
    for (var left = views; left != 0u; left &= left - 1u) {
        visible[atomicAdd(&places[firstTrailingBit(left)], 1u)] = id.x;
    }
}
