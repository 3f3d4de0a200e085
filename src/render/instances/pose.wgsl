// Moves a vertex as the joints of a model do. model/sampling.rs lays the rig out, and poses.cl the pose.
#define_import_path bevy_opencl::pose

#import bevy_opencl::instance::rotate

// The rows have, in this order:
//   for each clip and then the rest pose, one: its first frame's row, its frames less one, and 1 / its duration
//   for each joint, four: its inverse bind matrix, and its node
//   the frames
// A frame has three rows for each joint, its matrix; and three for each node, a `Node`.
struct Rig {
    clips: u32,
    joints: u32,
    frame_rows: u32,
    rows: array<vec4<u32>>,
}

@group(#{INSTANCE_GROUP}) @binding(3) var<storage> rig: Rig;

const REST_POSE: vec4<u32> = vec4(0x7fff7fffu, 0u, 0u, 0u);
const ONCE: u32 = 0x8000u;
// Among the `curves` of a frame's first node: something jumps before the next frame, so this one stays until then.
const HOLDS: u32 = 8u;
const NO_NODE: u32 = 0xffffffffu;

// A moment between the frame at `row` and the next.
struct Moment {
    row: u32,
    fraction: f32,
}

// A transform in the space of the parent.
struct Node {
    translation: vec3<f32>,
    rotation: vec4<f32>,
    scale: vec3<f32>,
    // A bit for each of those three that the clip has a curve for.
    curves: u32,
    parent: u32,
}

fn seek(clip: u32, time: f32) -> Moment {
    let entry = rig.rows[min(clip & (ONCE - 1u), rig.clips)];
    let turns = time * bitcast<f32>(entry.z);
    let frame = select(fract(turns), saturate(turns), (clip & ONCE) != 0u) * f32(entry.y);
    let whole = min(u32(frame), entry.y - 1u);
    let row = entry.x + whole * rig.frame_rows;
    let fraction = frame - f32(whole);
    // Rounding may put the time of a frame just before it.
    return Moment(row, select(fraction, step(0.999, fraction), (rig.rows[row + 3u * rig.joints].w & HOLDS) != 0u));
}

fn floats(row: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(rig.rows[row]);
}

// The row that lies `offset` into the frame of `moment`.
fn value_at(moment: Moment, offset: u32) -> vec4<f32> {
    return mix(floats(moment.row + offset), floats(moment.row + rig.frame_rows + offset), moment.fraction);
}

// Matrices are affine, and are kept by their rows.
fn joint_at(moment: Moment, joint: u32) -> mat3x4<f32> {
    return mat3x4(value_at(moment, 3u * joint), value_at(moment, 3u * joint + 1u), value_at(moment, 3u * joint + 2u));
}

fn node_at(moment: Moment, node: u32) -> Node {
    let at = 3u * (rig.joints + node);
    return Node(
        value_at(moment, at).xyz,
        normalize(value_at(moment, at + 1u)),
        value_at(moment, at + 2u).xyz,
        rig.rows[moment.row + at].w,
        rig.rows[moment.row + at + 2u].w,
    );
}

fn slerp(start: vec4<f32>, end: vec4<f32>, share: f32) -> vec4<f32> {
    let cosine = dot(start, end);
    // Between rotations that are nearly the same the sines vanish, and a line is as good.
    var shares = vec2(1.0 - share, share);
    if abs(cosine) < 0.99 {
        shares = sin(shares * acos(abs(cosine)));
    }
    return normalize(start * shares.x + end * select(shares.y, -shares.y, cosine < 0.0));
}

// Blends each node from the joint up to the root, as Bevy does. A blend of the joint's matrices would shrink the limbs.
fn blended_joint(first: Moment, second: Moment, blend: f32, joint: u32) -> mat3x4<f32> {
    let at = rig.clips + 1u + 4u * joint;
    var columns = transpose(mat3x4(floats(at), floats(at + 1u), floats(at + 2u)));
    var node = rig.rows[at + 3u].x;
    while node != NO_NODE {
        let a = node_at(first, node);
        let b = node_at(second, node);
        // What only one of the clips has a curve for follows that one.
        let bits = vec3(1u, 2u, 4u);
        let in_second = (vec3(b.curves) & bits) != vec3(0u);
        let in_one = (vec3(a.curves ^ b.curves) & bits) != vec3(0u);
        let shares = select(vec3(blend), vec3<f32>(in_second), in_one);
        let rotation = slerp(a.rotation, b.rotation, shares.y);
        let scale = mix(a.scale, b.scale, shares.z);
        columns = mat4x3(
            rotate(rotation, scale * columns[0]),
            rotate(rotation, scale * columns[1]),
            rotate(rotation, scale * columns[2]),
            rotate(rotation, scale * columns[3]) + mix(a.translation, b.translation, shares.x),
        );
        node = a.parent;
    }
    return transpose(columns);
}

// From the mesh's space into the model's, for a vertex that has these joints.
fn skin(pose: vec4<u32>, joints: vec4<u32>, weights: vec4<f32>) -> mat3x4<f32> {
    let first = seek(pose.x & 0xffffu, bitcast<f32>(pose.y));
    let blend = bitcast<f32>(pose.w);
    var sum = mat3x4<f32>();
    if blend == 0.0 {
        for (var index = 0; index < 4; index++) {
            if weights[index] != 0.0 {
                sum += joint_at(first, joints[index]) * weights[index];
            }
        }
        return sum;
    }
    let second = seek(pose.x >> 16u, bitcast<f32>(pose.z));
    for (var index = 0; index < 4; index++) {
        if weights[index] != 0.0 {
            sum += blended_joint(first, second, blend, joints[index]) * weights[index];
        }
    }
    return sum;
}
