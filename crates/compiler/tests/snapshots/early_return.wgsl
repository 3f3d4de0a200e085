@group(0) @binding(0) var<uniform> parameters: array<vec4u, 5>;
@group(0) @binding(1) var<storage, read_write> buffer0: array<atomic<u32>>;

@compute @workgroup_size(64, 1, 1)
fn main(
    @builtin(global_invocation_id) global_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {
  var seen_4: u32;
  var skipping_5: u32;
  var v10: u32;
  var v11: u32;
  var v14: u32;
  var v15: u32;
  var v16: u32;
  var v18: u32;
  var v19: u32;
  var v20: u32;
  var v21: u32;
  var v22: u32;
  var v24: u32;
  var v25: u32;
  var v26: u32;
  var v27: u32;
  var v28: u32;
  var v29: u32;
  var v30: u32;
  var v31: u32;
  var v32: u32;
  var v33: u32;
  var v34: u32;
  var v35: u32;
  var v36: bool;
  let v9 = local_id.x >= parameters[4].z;
  skipping_5 = 0u;
  let v49 = skipping_5;
  let v51 = v49 == 0u;
  if v51 {
    switch 0u { default {
      if !v9 {
        skipping_5 = 3u;
        break;
      }
      skipping_5 = 4u;
      break;
    } }
  }
  let v52 = skipping_5;
  let v54 = v52 == 3u;
  if v54 {
    skipping_5 = 0u;
  }
  let v56 = skipping_5;
  let v58 = v56 == 0u;
  if v58 {
    switch 0u { default {
      v10 = parameters[4].z - 1u;
      v11 = v10 - local_id.x;
      v14 = u32(i32(parameters[4].x) >> 2u);
      v15 = u32(i32(v11) >> 2u);
      v16 = v14 + v15;
      v18 = v11 & 3u;
      v19 = v18 << 3u;
      v20 = atomicLoad(&buffer0[v16]);
      v21 = v20 >> v19;
      v22 = v21 & 255u;
    } }
  }
  storageBarrier();
  let v59 = skipping_5;
  let v61 = v59 == 0u;
  if v61 {
    switch 0u { default {
      v24 = u32(i32(local_id.x) >> 2u);
      v25 = v14 + v24;
      v26 = local_id.x & 3u;
      v27 = v26 << 3u;
      v28 = v22 << v27;
      v29 = 255u << v27;
      v30 = atomicLoad(&buffer0[v25]);
      v31 = v30 ^ v28;
      v32 = v31 & v29;
      v33 = atomicXor(&buffer0[v25], v32);
      v34 = v30 ^ v33;
      v35 = v34 & v29;
      v36 = v35 != 0u;
      if v36 {
        let v37 = atomicLoad(&buffer0[v25]);
        seen_4 = v37;
        loop {
          let v38 = seen_4;
          let v39 = v38 ^ v28;
          let v40 = v39 & v29;
          let v41 = v38 ^ v40;
          let v42 = v41 == v38;
          if v42 {
            break;
          }
          var old43 = v38;
          loop {
            let attempt = atomicCompareExchangeWeak(&buffer0[v25], v38, v41);
            old43 = attempt.old_value;
            if attempt.exchanged || attempt.old_value != v38 { break; }
          }
          let v43 = old43;
          seen_4 = v43;
          let v44 = v43 == v38;
          if v44 {
            break;
          }
        }
      }
    } }
  }
  let v62 = skipping_5;
  let v64 = v62 == 4u;
  if v64 {
    skipping_5 = 0u;
  }
}
