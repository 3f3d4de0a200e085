
// This follows cull.wgsl, and orders each camera's list from far to near. The `y` of an invocation is its view.

// Beside each place of `visible`.
@group(1) @binding(0) var<storage, read_write> depths: array<f32>;
// In `x`, the bits in which the two places of each pair differ.
@group(1) @binding(1) var<uniform> pairing: vec4<u32>;

// One invocation finds the depth of one listed instance.
@compute @workgroup_size(#{GROUP})
fn measure(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < atomicLoad(&draws[id.y].instances) {
        let place = id.y * frusta.room + id.x;
        depths[place] = dot(frusta.view_z[id.y], center_of(visible[place]));
    }
}

// One step of a bitonic sort: the invocation at the first place of each pair puts the two in order.
@compute @workgroup_size(#{GROUP})
fn exchange(@builtin(global_invocation_id) id: vec3<u32>) {
    let partner = id.x ^ pairing.x;
    if partner < id.x || partner >= atomicLoad(&draws[id.y].instances) {
        return;
    }
    let places = id.y * frusta.room + vec2(id.x, partner);
    let depth = vec2(depths[places.x], depths[places.y]);
    let index = vec2(visible[places.x], visible[places.y]);
    // The index settles a tie, which would otherwise flicker.
    if depth.x > depth.y || (depth.x == depth.y && index.x > index.y) {
        depths[places.x] = depth.y;
        depths[places.y] = depth.x;
        visible[places.x] = index.y;
        visible[places.y] = index.x;
    }
}
