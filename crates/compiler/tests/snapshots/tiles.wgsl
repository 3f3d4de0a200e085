@group(0) @binding(0) var<uniform> parameters: array<vec4u, 6>;
@group(0) @binding(1) var<storage> buffer0: array<u32>;
@group(0) @binding(2) var<storage, read_write> buffer1: array<u32>;
var<workgroup> tile_array2: array<u32, 64>;

@compute @workgroup_size(64, 1, 1)
fn main(
    @builtin(global_invocation_id) global_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {
  var sum_3: f32;
  var start_4: u32;
  var k_5: u32;
  sum_3 = 0.0f;
  start_4 = 0u;
  loop {
    let v15 = start_4;
    let v16 = v15 < parameters[5].y;
    let v17 = !v16;
    if v17 {
      break;
    }
    let v18 = v15 + local_id.x;
    let v24 = u32(i32(parameters[4].x) >> 2u);
    let v25 = v24 + v18;
    let v27 = buffer0[v25];
    tile_array2[local_id.x] = v27;
    workgroupBarrier();
    k_5 = 0u;
    loop {
      let v29 = k_5;
      let v30 = v29 < 64u;
      let v31 = !v30;
      if v31 {
        break;
      }
      let v34 = tile_array2[v29];
      let v35 = bitcast<f32>(v34);
      let v36 = sum_3;
      let v37 = v36 + v35;
      sum_3 = v37;
      let v38 = v29 + 1u;
      k_5 = v38;
    }
    workgroupBarrier();
    let v39 = v15 + 64u;
    start_4 = v39;
  }
  let v40 = sum_3;
  let v41 = parameters[2].x * 64u;
  let v42 = global_id.x + v41;
  let v43 = v42 + parameters[1].x;
  let v45 = bitcast<u32>(v40);
  let v47 = u32(i32(parameters[4].w) >> 2u);
  let v48 = v47 + v43;
  buffer1[v48] = v45;
}
