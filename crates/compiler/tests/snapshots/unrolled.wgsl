@group(0) @binding(0) var<uniform> parameters: array<vec4u, 5>;
@group(0) @binding(1) var<storage, read_write> buffer0: array<u32>;

@compute @workgroup_size(64, 1, 1)
fn main(
    @builtin(global_invocation_id) global_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {
  let v15 = parameters[2].x * 64u;
  let v16 = global_id.x + v15;
  let v17 = v16 >= parameters[0].x;
  if !v17 {
    let v19 = u32(i32(parameters[4].x) >> 2u);
    let v20 = buffer0[v19];
    let v23 = v19 + 1u;
    let v24 = buffer0[v23];
    let v27 = v19 + 2u;
    let v28 = buffer0[v27];
    buffer0[v19] = v28;
    buffer0[v23] = v24;
    buffer0[v27] = v20;
  }
}
