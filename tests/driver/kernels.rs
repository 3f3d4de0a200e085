//! Arguments and work sizes.

use bevy::math::{IVec2, Mat4, Quat, Vec3};
use bevy_opencl::driver::{ClErrorKind::*, *};
use bytemuck::{Pod, Zeroable};

use crate::support::*;

/// Passes `value` as a `c_type`, and checks that its bytes arrive.
fn echo<T: Pod + Send + Sync + PartialEq + std::fmt::Debug>(
    program: &Program,
    context: &Context,
    c_type: &str,
    value: T,
) {
    let (mut echo, out) =
        (program.kernel(&format!("echo_{c_type}")).unwrap(), Buffer::<T>::zeroed(context, 1).unwrap());
    echo.set_arg("value", Arg::value(&value)).unwrap();
    echo.set_arg("out", &out).unwrap();
    launch(&context.queue(), &echo, 1).enqueue().unwrap();
    assert_eq!(read(context, &out), [value], "{c_type}");
}

const ECHO: &str = "#define ECHO(T) kernel void echo_##T(T value, global T *out) { *out = value; }";

#[test]
fn scalars_vectors_and_structs_arrive() {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[repr(C)]
    struct Body {
        mass: f32,
        id: u32,
        flags: [u16; 2],
    }
    let context = context();
    let source = "typedef struct { float mass; uint id; ushort flags[2]; } Body;
        ECHO(char) ECHO(ushort) ECHO(long) ECHO(float) ECHO(int2) ECHO(float4) ECHO(short8) ECHO(float16) ECHO(Body)";
    let program = Program::build(&context, &[ECHO, source], "").unwrap();
    echo(&program, &context, "char", -3i8);
    echo(&program, &context, "ushort", 60_000u16);
    echo(&program, &context, "long", i64::MIN + 5);
    echo(&program, &context, "float", 0.25f32);
    echo(&program, &context, "int2", [1i32, -2]);
    echo(&program, &context, "float4", [1f32, 2.0, 3.0, 4.0]);
    echo(&program, &context, "short8", [1i16, 2, 3, 4, 5, 6, 7, 8]);
    echo(&program, &context, "float16", std::array::from_fn::<_, 16, _>(|index| index as f32));
    echo(&program, &context, "int2", IVec2::new(3, -4));
    echo(&program, &context, "float4", Quat::from_rotation_y(1.0));
    echo(&program, &context, "float16", Mat4::from_translation(Vec3::X));
    echo(&program, &context, "Body", Body { mass: 1.5, id: 7, flags: [8, 9] });
}

#[test]
fn a_vector_of_three_takes_the_room_of_four() {
    let context = context();
    let mut sum = kernel(&context, "kernel void sum(float3 v, global float *out) { *out = v.x + v.y + v.z; }");
    let out = buffer(&context, [0f32]);
    sum.set_arg("v", Arg::value(&Vec3::new(1.0, 2.0, 4.0).extend(8.0))).unwrap();
    sum.set_arg("out", &out).unwrap();
    launch(&context.queue(), &sum, 1).enqueue().unwrap();
    assert_eq!(read(&context, &out), [7.0]);
}

#[test]
fn doubles_arrive() {
    let context = context();
    require!(context.device().has_doubles(), "doubles");
    echo(&Program::build(&context, &[ECHO, "ECHO(double)"], "").unwrap(), &context, "double", std::f64::consts::PI);
}

#[test]
fn null_and_local_memory_arrive() {
    let context = context();
    let source = "kernel void reverse(global int *data, global int *extra, local int *shared) {
        size_t id = get_local_id(0);
        shared[id] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = shared[get_local_size(0) - 1 - id] + (extra ? 100 : 0);
    }";
    let (mut reverse, data) = (kernel(&context, source), buffer(&context, 0..8i32));
    reverse.set_arg("data", &data).unwrap();
    reverse.set_arg("extra", Arg::null()).unwrap();
    refused(reverse.set_arg("shared", Arg::local::<i32>(usize::MAX)), Argument, "local memory");
    reverse.set_arg("shared", Arg::local::<i32>(4)).unwrap();
    launch(&context.queue(), &reverse, WorkSize::new(8).with_group(4)).enqueue().unwrap();
    assert_eq!(read(&context, &data), [3, 2, 1, 0, 7, 6, 5, 4]);
}

#[test]
fn wrong_and_missing_arguments_are_named() {
    let context = context();
    let (mut add, data) = (kernel(&context, ADD), buffer(&context, [0u32]));
    refused(add.set_arg("data", Arg::value(&1u64)), Argument, "argument `data`: it is `global uint*`");
    refused(add.set_arg("amount", &data), Argument, "given a buffer");
    refused(add.set_arg("amount", Arg::null()), Argument, "given null");
    refused(add.set_arg("size", &data), Argument, "size");
    refused(add.set_arg(2, &data), Argument, "no parameter");
    let error = add.set_arg("amount", Arg::bytes(&[0; 8])).unwrap_err();
    if context.device().is_builtin() {
        refused(Err::<(), _>(error), Argument, "4 bytes");
    } else {
        assert_eq!((error.call(), error.code_name()), (Some("clSetKernelArg"), Some("CL_INVALID_ARG_SIZE")));
    }
    add.set_arg("data", &data).unwrap();
    refused(launch(&context.queue(), &add, 1).enqueue(), Argument, "`amount` of `add` is not set");
}

#[test]
fn work_has_dimensions_offsets_and_groups() {
    let context = context();
    let source = "kernel void last(global uint *out) {
        for (uint axis = 0; axis < get_work_dim(); axis++) atomic_max(out + axis, (uint)get_global_id(axis));
        atomic_inc(out + 3);
        atomic_max(out + 4, (uint)get_work_dim());
    }";
    let (queue, mut last) = (context.queue(), kernel(&context, source));
    for (size, expected) in [
        (WorkSize::new(0), [0; 5]),
        (WorkSize::new(1), [0, 0, 0, 1, 1]),
        (WorkSize::new(7).with_offset(10), [16, 0, 0, 7, 1]),
        (WorkSize::new([6, 4]).with_group([3, 2]), [5, 3, 0, 24, 2]),
        (WorkSize::new([2, 3, 4]).with_offset([1, 2]), [2, 4, 3, 24, 3]),
    ] {
        let out = buffer(&context, [0u32; 5]);
        last.set_arg(0, &out).unwrap();
        launch(&queue, &last, size).enqueue().unwrap();
        assert_eq!(read(&context, &out), expected, "{size:?}");
    }
    refused(launch(&queue, &last, WorkSize::new(10).with_group(4)).enqueue(), Invalid, "no multiple");
    refused(launch(&queue, &last, WorkSize::new(10).with_group(0)).enqueue(), Invalid, "no multiple");
    refused(launch(&queue, &last, [usize::MAX, 2]).enqueue(), Invalid, "overflows");
}

#[test]
fn a_global_id_beyond_an_int_is_right_or_refused() {
    let context = context();
    let mut note = kernel(&context, "kernel void note(global ulong *id) { *id = get_global_id(0); }");
    let id = buffer(&context, [0u64]);
    note.set_arg(0, &id).unwrap();
    match launch(&context.queue(), &note, WorkSize::new(1).with_offset(1 << 31)).wait() {
        Ok(()) => assert_eq!(read(&context, &id), [1 << 31]),
        error => refused(error, Unsupported, "global ids"),
    }
}

#[test]
fn a_kernel_tells_what_its_groups_need() {
    let context = context();
    let device = context.device();
    let free = kernel(&context, ADD).group_info(device).unwrap();
    assert!((1..=device.limits().group_size).contains(&free.max_size) && free.preferred_multiple > 0);
    assert_eq!(free.required_size, None);
    assert!(free.private_memory < 1 << 20, "{free:?}");
    let fixed = kernel(&context, &format!("__attribute__((reqd_work_group_size(4, 2, 1))) {ADD}"));
    assert_eq!(fixed.group_info(device).unwrap().required_size, Some([4, 2, 1]));
}

#[test]
fn cleared_arguments_keep_no_memory_alive() {
    let context = context();
    let mut add = adder(&context, &buffer(&context, [0u32]), 1);
    add.clear_args();
    assert_eq!(context.stats().device_bytes, 0);
    refused(launch(&context.queue(), &add, 1).enqueue(), Argument, "`data` of `add` is not set");
}

#[test]
fn a_size_tells_its_parts() {
    let size = WorkSize::new([6, 4]).with_group(3).with_offset(5);
    assert_eq!((size.items(), size.group(), size.offset()), ([6, 4, 1], Some([3, 1, 1]), [5, 0, 0]));
    assert_eq!(WorkSize::new(6).group(), None);
}

#[test]
fn numbers_of_another_type_are_refused_unless_they_come_as_bytes() {
    let context = context();
    let source = "kernel void scale(global float *data, float by, global const float3 *unused) { *data *= by; }";
    let (mut scale, data, words) = (kernel(&context, source), buffer(&context, [3f32; 4]), buffer(&context, [0u32; 4]));
    refused(scale.set_arg("by", Arg::value(&2)), Argument, "it is `float`, but was given a value of `i32`");
    refused(scale.set_arg("by", Arg::value(&2.0)), Argument, "`f64`; use `f32`");
    refused(scale.set_arg("data", &words), Argument, "`global float*`, but was given a buffer of `u32`");
    let rows = buffer(&context, [[[1u32; 5]; 2]]);
    refused(scale.set_arg("data", &rows), Argument, "`global float*`, but was given a buffer of `[[u32; 5]; 2]`");
    refused(scale.set_arg("unused", &buffer(&context, [[0f32; 3]])), Argument, "`[f32; 3]`; use `Vec4`");

    scale.set_arg("data", &data.cast::<[f32; 2]>().unwrap()).unwrap();
    scale.set_arg("by", Arg::bytes(&2f32.to_bits().to_ne_bytes())).unwrap();
    scale.set_arg("unused", &words.bytes()).unwrap();
    launch(&context.queue(), &scale, 1).enqueue().unwrap();
    assert_eq!(read(&context, &data)[0], 6.0);
}
