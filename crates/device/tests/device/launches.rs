//! Launches of any size, and their arguments.

use bevy_opencl_device::{Arg, WorkSize};

use crate::support::{buffer, device, kernel, launch, read, web_device};

#[test]
fn each_work_item_runs_once_whatever_the_size() {
    let source = "kernel void test(global uint *counts) {
        uint index = 0;
        for (int axis = get_work_dim() - 1; axis >= 0; axis--)
            index = index * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        atomic_inc(counts + index);
    }";
    let kernel = kernel(device(), source, "");
    for size in [
        WorkSize::new([0]),
        WorkSize::new([1]),
        WorkSize::new([1009]).with_offset([77]),
        WorkSize::new([37, 11]).with_offset([5, 1 << 30]),
        WorkSize::new([1, 700]),
        WorkSize::new([3, 5, 71]),
        // More groups than a dispatch has.
        WorkSize::new([140_000]).with_group([1]),
        WorkSize::new([2, 66_000]).with_group([1, 1]),
        WorkSize::new([1, 1, 66_000]).with_group([1, 1, 1]),
    ] {
        let items = size.global.iter().product::<u32>() as usize;
        let counts = device().buffer(4 * (items as u64 + 300)).unwrap();
        launch(device(), &kernel, &[Arg::Buffer(&counts)], size);
        assert!(read::<u32>(device(), &counts) == [vec![1; items], vec![0; 300]].concat(), "{size:?}");
    }
}

#[test]
fn a_kernel_that_sees_its_groups_gets_whole_ones() {
    let source = "kernel void test(global uint *out) {
        out[get_group_id(0) * get_local_size(0) + get_local_id(0)] = get_num_groups(0) * get_local_size(0);
    }";
    let kernel = kernel(device(), source, "");
    for items in [7, 24, 1024, 66_001] {
        let out = device().buffer(4 * u64::from(items)).unwrap();
        launch(device(), &kernel, &[Arg::Buffer(&out)], WorkSize::new([items]));
        assert!(read::<u32>(device(), &out) == vec![items; items as usize], "{items}");
    }
}

#[test]
fn launches_and_writes_keep_their_order_and_their_values() {
    let source = "kernel void test(global uint *state, uint next) { state[0] = state[0] * 31 + next + state[1]; }";
    let (queue, state) = (device().queue(), buffer(device(), &[0u32; 2]));
    let args = [Arg::Buffer(&state), Arg::value(&0u32)];
    let mut launch = kernel(device(), source, "").prepare(&args, WorkSize::new([1]).with_group([1])).unwrap();
    let (mut expected, mut written) = (0u32, 0u32);
    // With the padding of each block of parameters, these take more than one submission.
    for next in 0..20_000u32 {
        if next % 1000 == 1 {
            written = next * 3;
            queue.write(&state, 4, &written.to_le_bytes()).unwrap();
        }
        launch.set_value(1, &next.to_le_bytes()).unwrap();
        queue.launch(&launch).unwrap();
        expected = expected.wrapping_mul(31).wrapping_add(next + written);
    }
    assert_eq!(read::<u32>(device(), &state), [expected, written]);
}

#[test]
fn a_new_count_needs_no_new_launch() {
    let kernel = kernel(device(), "kernel void test(global uint *out) { out[get_global_id(0)]++; }", "");
    let out = device().buffer(4000).unwrap();
    let mut launch = kernel.prepare(&[Arg::Buffer(&out)], WorkSize::new([1000])).unwrap();
    for items in [3, 512, 997] {
        launch.set_size(WorkSize::new([items])).unwrap();
        device().queue().launch(&launch).unwrap();
    }
    assert_eq!(read::<u32>(device(), &out), [vec![3; 3], vec![2; 509], vec![1; 485], vec![0; 3]].concat());
}

#[test]
fn arguments_may_be_null_or_share_memory() {
    let source = "kernel void test(global int *out, global const int *in, global const int *optional) {
        out[1] = in[0] + (optional ? *optional : 100);
    }";
    for device in [device(), web_device()] {
        let kernel = kernel(device, source, "");
        let words = device.info().buffer_alignment as usize / 4;
        let parent = buffer(device, &Vec::from_iter(0..3 * words as i32));
        let [second, third] = [1, 2].map(|part| parent.sub_buffer(4 * (part * words) as u64, 8).unwrap());
        let [whole, second, third] = [&parent, &second, &third].map(Arg::Buffer);
        launch(device, &kernel, &[whole, whole, Arg::Null], WorkSize::new([1]));
        launch(device, &kernel, &[third, second, third], WorkSize::new([1]));
        let result = read::<i32>(device, &parent);
        assert_eq!([result[1], result[2 * words + 1]], [100, 3 * words as i32]);
    }
}

#[test]
fn a_null_argument_may_be_indexed_in_code_that_does_not_run() {
    let source = "kernel void test(global int *out, global int *mask, int has_mask) {
        *out = has_mask ? mask[get_global_id(0)] + (mask + has_mask)[1] : 7;
    }";
    let out = buffer(device(), &[0]);
    launch(
        device(),
        &kernel(device(), source, ""),
        &[Arg::Buffer(&out), Arg::Null, Arg::value(&0)],
        WorkSize::new([1]),
    );
    assert_eq!(read::<i32>(device(), &out), [7]);
}

#[test]
fn a_pointer_that_may_be_either_buffer_does_not_stray_into_the_other() {
    let source = "kernel void test(global int *a, global int *b, int first) {
        (first ? a : b)[(int)get_global_id(0) - 5000] = first + 1;
    }";
    let (kernel, [a, b]) = (kernel(device(), source, ""), [(); 2].map(|()| buffer(device(), &[0; 10])));
    for first in [0, 1] {
        launch(device(), &kernel, &[Arg::Buffer(&a), Arg::Buffer(&b), Arg::value(&first)], WorkSize::new([10_000]));
        assert_eq!([&a, &b].map(|buffer| read::<i32>(device(), buffer)), [[2 * first; 10], [1; 10]]);
    }
}

#[test]
fn no_write_leaves_its_buffer() {
    let source = "kernel void test(global int *out, global int *other, global const int *indices) {
        int index = indices[get_global_id(0)];
        out[index] = -1;
        atomic_xchg(out + index, other[0] | -1);
    }";
    let device = device();
    let kernel = kernel(device, source, "");
    let words = device.info().buffer_alignment as usize / 4;
    let far = [1 << 20, 1 << 29, 1 << 30, i32::MAX, i32::MIN];
    let indices = Vec::from_iter((-(words as i32)..2 * words as i32).chain(far));
    let size = WorkSize::new([indices.len() as u32]);
    let (indices, neighbour) = (buffer(device, &indices), buffer(device, &[7; 64]));
    // Whole elements of a binding, part of one, and a binding that another argument shares.
    for (own_words, shares) in [(8, false), (5, false), (8, true)] {
        let parent = buffer(device, &vec![7; 3 * words]);
        let out = parent.sub_buffer(4 * words as u64, 4 * own_words as u64).unwrap();
        let other = if shares { &parent } else { &neighbour };
        launch(device, &kernel, &[Arg::Buffer(&out), Arg::Buffer(other), Arg::Buffer(&indices)], size);
        let expected = [vec![7; words], vec![-1; own_words], vec![7; 2 * words - own_words]].concat();
        assert_eq!(read::<i32>(device, &parent), expected, "{own_words} words, shared: {shares}");
    }
    assert_eq!(read::<i32>(device, &neighbour), [7; 64]);
}
