//! Atomic functions, and copies that a work-group makes together.

use bevy_opencl_device::{Arg, WorkSize};

use crate::support::{buffer, device, kernel, launch, read, run};

#[test]
fn atomic_functions_lose_no_update() {
    let source = "kernel void test(global int *out) {
        int i = get_global_id(0);
        atomic_add(out, i);
        atomic_sub(out + 1, 2);
        atomic_inc(out + 2);
        atom_dec(out + 3);
        atomic_min(out + 4, 5 - i);
        atomic_max((global uint *)out + 5, (uint)(5 - i));
        atomic_or(out + 6, 1 << i % 8);
        atomic_xor(out + 7, i + 1);
        if (atomic_cmpxchg(out + 8, 0, 7) == 0) atomic_inc(out + 9);
        if (atomic_xchg((global float *)out + 10, 2.0f) == 0.0f) atomic_inc(out + 11);
    }";
    let out: Vec<i32> = run::<i32, _>(source, "", &[], 12, 100);
    assert_eq!(out, [4950, -200, 100, -100, -94, -1, 255, 100, 7, 1, 2f32.to_bits() as i32, 1]);
}

#[test]
fn a_group_gathers_and_scatters_through_local_memory() {
    let source = "kernel void test(global short2 *out, global const short2 *in) {
        local short2 tile[21];
        event_t event = async_work_group_strided_copy(tile, in + get_group_id(0), 21, 2, 0);
        wait_group_events(1, &event);
        if (get_local_id(0) == 0 && get_local_id(1) == 0) tile[20] = -tile[20];
        barrier(CLK_LOCAL_MEM_FENCE);
        event = async_work_group_copy(out + 21 * get_group_id(0), tile, 21, 0);
        wait_group_events(1, &event);
    }";
    let device = device();
    let pairs = Vec::from_iter((0..42i16).map(|i| [i, 100 + i]));
    let (input, out) = (buffer(device, &pairs), buffer(device, &[[0i16; 2]; 42]));
    let size = WorkSize::new([8, 2]).with_group([4, 2]);
    launch(device, &kernel(device, source, ""), &[Arg::Buffer(&out), Arg::Buffer(&input)], size);
    let mut expected = Vec::from_iter((0..42).map(|i| pairs[i % 21 * 2 + i / 21]));
    for last in [20, 41] {
        expected[last] = expected[last].map(|value| -value);
    }
    assert_eq!(read::<[i16; 2]>(device, &out), expected);
}
