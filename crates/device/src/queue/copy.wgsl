// Copies one long run. One invocation moves 16 bytes, and the parameters count in those.

struct Parameters {
    source_start: u32,
    destination_start: u32,
    vectors: u32,
}

@group(0) @binding(0) var<uniform> run: Parameters;
@group(0) @binding(1) var<storage> source: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> destination: array<vec4u>;

const GROUP = 128u;

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = id.y * groups.x * GROUP + id.x;
    if index < run.vectors {
        destination[run.destination_start + index] = source[run.source_start + index];
    }
}
