@group(0) @binding(0) var<uniform> parameters: array<vec4u, 6>;
@group(0) @binding(1) var<storage, read_write> buffer0: array<vec4u>;
@group(0) @binding(2) var<storage> buffer1: array<vec4u>;

@compute @workgroup_size(64, 1, 1)
fn main(
    @builtin(global_invocation_id) global_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {
  let v16 = parameters[2].x * 64u;
  let v17 = global_id.x + v16;
  let v18 = v17 >= parameters[0].x;
  if !v18 {
    let v19 = bitcast<f32>(parameters[5].y);
    let v20 = v17 + parameters[1].x;
    let v26 = u32(i32(parameters[4].w) >> 4u);
    let v27 = v26 + v20;
    let words29 = buffer1[v27];
    let v29 = words29.x;
    let v30 = words29.y;
    let v31 = words29.z;
    let v32 = words29.w;
    let v33 = bitcast<f32>(v29);
    let v34 = bitcast<f32>(v30);
    let v35 = bitcast<f32>(v31);
    let v36 = bitcast<f32>(v32);
    let v37 = v33 * v19;
    let v38 = v34 * v19;
    let v39 = v35 * v19;
    let v40 = v36 * v19;
    let v44 = u32(i32(parameters[4].x) >> 4u);
    let v45 = v44 + v20;
    let words46 = buffer0[v45];
    let v46 = words46.x;
    let v47 = words46.y;
    let v48 = words46.z;
    let v49 = words46.w;
    let v50 = bitcast<f32>(v46);
    let v51 = bitcast<f32>(v47);
    let v52 = bitcast<f32>(v48);
    let v53 = bitcast<f32>(v49);
    let v54 = v50 + v37;
    let v55 = v51 + v38;
    let v56 = v52 + v39;
    let v57 = v53 + v40;
    let v58 = bitcast<u32>(v54);
    let v59 = bitcast<u32>(v55);
    let v60 = bitcast<u32>(v56);
    let v61 = bitcast<u32>(v57);
    buffer0[v45] = vec4u(v58, v59, v60, v61);
  }
}
