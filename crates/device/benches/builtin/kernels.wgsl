// The same as kernels.cl.

const TILE = 16u;

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> bodies: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> pulls: array<vec4f>;

@compute @workgroup_size(256)
fn all_pairs(@builtin(global_invocation_id) id: vec3u) {
    let position = bodies[id.x].xyz;
    var pull = vec3f();
    for (var other = 0u; other < count; other++) {
        let body = bodies[other];
        let towards = body.xyz - position;
        let nearness = inverseSqrt(dot(towards, towards) + 0.01);
        pull += towards * (body.w * nearness * nearness * nearness);
    }
    pulls[id.x] = vec4f(pull, 0);
}

@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> product: array<f32>;
var<workgroup> a_tile: array<array<f32, TILE>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn tiled_product(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < side; start += TILE) {
        a_tile[at.y][at.x] = a[id.y * side + start + at.x];
        b_tile[at.y][at.x] = b[(start + at.y) * side + id.x];
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            sum += a_tile[at.y][k] * b_tile[k][at.x];
        }
        workgroupBarrier();
    }
    product[id.y * side + id.x] = sum;
}

@group(0) @binding(0) var<uniform> amount: u32;
@group(0) @binding(1) var<storage, read_write> numbers: array<f32>;

@compute @workgroup_size(256)
fn add(@builtin(global_invocation_id) id: vec3u) {
    numbers[id.x] += f32(amount);
}
