//! What can be passed to a kernel, and the errors for what cannot.

use super::support::*;

const SOURCE: &str = "
#include <bevy_opencl/matrix.h>
kernel void advance(global float3 *points, float dt) { points[get_global_id(0)] += dt; }
kernel void lookup(constant float *table, local float *scratch) { scratch[0] = table[0]; }
kernel void values(global float *out, float2 a, float3 b, float4 c, int3 d, uint2 e, float4 turn, float4 color,
                   bcl_mat3 small, bcl_mat4 large, char tiny, ulong wide, global float *nothing, int len) {
    float all[] = { a.y, b.z, c.w, d.z, e.y, turn.w, color.y, ((float *)&small)[8], ((float *)&large)[15],
                    tiny, wide >> 40, nothing == 0, len };
    for (int i = 0; i < 13; i++) out[i] = all[i];
}
kernel void reverse(global uint *data, local uint *scratch) {
    scratch[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}";

#[test]
fn numbers_vectors_matrices_null_and_lengths_arrive() {
    let mut app = app_with(plugin());
    let counted = app.buffer(&[0; 13]);
    let kernel = ClKernel::new(app.program(SOURCE), "values")
        .arg("len", ClArg::len(counted))
        .arg("a", Vec2::Y)
        .arg("b", Vec3::Z * 2.0)
        .arg("c", Vec4::W * 3.0)
        .arg("d", IVec3::Z * 4)
        .arg("e", UVec2::Y * 5)
        .arg("turn", Quat::from_xyzw(0.0, 0.0, 0.0, 6.0))
        .arg("color", LinearRgba::rgb(0.0, 7.0, 0.0))
        .arg("small", Mat3::from_diagonal(Vec3::Z * 8.0))
        .arg("large", Mat4::from_diagonal(Vec4::W * 9.0))
        .arg("tiny", 10i8)
        .arg("wide", 11u64 << 40)
        .arg("nothing", ClArg::null());
    let expected = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 1.0, 13.0];
    assert_eq!(app.output::<f32>(kernel, 13).unwrap(), expected);
}

#[test]
fn local_memory_is_sized_for_a_group_or_for_each_item() {
    let mut app = app_with(plugin());
    for scratch in [ClArg::local::<u32>(2), ClArg::local_per_item::<u32>(1)] {
        let data = app.buffer(&[1, 2, 3, 4]);
        let kernel = ClKernel::new(app.program(SOURCE), "reverse").arg("data", data).arg("scratch", scratch);
        app.spawn((kernel, ClDispatch::over(data).with_group(2).once()));
        assert_eq!(app.read::<u32>(data), [2, 1, 4, 3]);
    }
}

#[test]
fn a_mistake_gives_one_error_that_names_the_kernel_the_argument_and_the_hint() {
    let mut app = app_with(plugin());
    let program = app.program(SOURCE);
    let (points, packed) = (app.spawn(ClBuffer::zeroed::<Vec4>(1)), app.spawn(ClBuffer::zeroed::<Vec3>(4)));
    let (ints, table) = (app.spawn(ClBuffer::zeroed::<IVec4>(1)), app.spawn(ClBuffer::zeroed::<f32>(1)));
    let limits = app.context().device().limits().clone();
    let nothing = app.spawn(());
    let bare = |name| ClKernel::new(program.clone(), name);
    let advance = || bare("advance").arg("points", points).arg("dt", 1.0f32);
    let lookup = || bare("lookup").arg("table", table).arg("scratch", ClArg::local::<f32>(1));
    let bystander = app.spawn((advance(), ClDispatch::default().on_request()));
    app.settle();

    use ClErrorKind::{Argument, Invalid};
    let mut cases: Vec<(ClKernel, _, &[&str])> = vec![
        (advance().arg("dt", 0.016), Argument, &["`dt` is `float`, but was given an `f64`; write `0.016f32`"]),
        (advance().arg("dt", 1), Argument, &["`dt`", "write `1f32`"]),
        (advance().arg("dt", Vec2::ONE), Argument, &["`dt`", "a `Vec2`", "pass an `f32`"]),
        (advance().arg("dt", points), Argument, &["`dt`", "entity", "pass an `f32`"]),
        (advance().arg("dt", ClArg::frame()), Argument, &["`dt`", "needs an integer"]),
        (advance().arg("points", 1u64), Argument, &["`points`", "`ClBuffer`"]),
        (advance().arg("points", packed), Argument, &["`points`", "`Vec3`", "a buffer of `Vec4`"]),
        (advance().arg("points", ints), Argument, &["`points`", "`IVec4`", "`Vec4`"]),
        (advance().arg("points", nothing), Invalid, &["`points`", "no `ClBuffer`"]),
        (advance().arg("points", ClSlice::new(points, ..2)), Invalid, &["`points`", "0..2"]),
        (advance().arg("delta", 1.0f32), Argument, &["no argument `delta`", "float dt"]),
        (bare("advance").arg("points", points), Argument, &["`dt`", "missing", ".arg(\"dt\""]),
        (bare("advanse"), Invalid, &["no kernel", "`advance`"]),
        (lookup().arg("scratch", table), Argument, &["`scratch`", "ClArg::local::<f32>"]),
        (lookup().arg("scratch", ClArg::local_per_item::<f32>(1)), Argument, &["`scratch`", "with_group"]),
        (lookup().arg("scratch", ClArg::local::<f32>(usize::MAX)), Argument, &["local memory", "use less"]),
    ];
    if limits.constant_buffer + 4 <= limits.allocation.min(256 << 20) {
        let large = app.spawn(ClBuffer::zeroed::<f32>(limits.constant_buffer as usize / 4 + 1));
        cases.push((lookup().arg("table", large), Argument, &["`table`", "`global const`"]));
    }
    for (kernel, kind, words) in cases {
        let about = format!("kernel `{}` (test.cl)", kernel.name());
        let kernel = app.spawn((kernel, ClDispatch::default()));
        app.frames(3);
        app.assert_failed(kernel, kind, &[words, &[&about]].concat());
        assert!(matches!(app.state(kernel), ClKernelState::Failed(_)));
    }
    app.get::<ClDispatch>(bystander).request();
    assert_eq!(app.read::<f32>(points)[..3], [1.0; 3]);
}

#[test]
fn a_size_that_cannot_run_says_why() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    for (dispatch, words) in [
        (ClDispatch::grid(10).with_group(4), "no multiple of the group size"),
        (ClDispatch::grid(10).with_group(0), "no multiple of the group size"),
        (ClDispatch::grid(1 << 20).with_group(1 << 20), "that the device allows"),
        (ClDispatch::grid(UVec3::MAX), "overflows"),
    ] {
        let kernel = app.spawn((app.common("poke").arg("data", data).arg("index", 0), dispatch));
        app.frames(2);
        app.assert_failed(kernel, ClErrorKind::Invalid, &["`poke`", words]);
    }
}
