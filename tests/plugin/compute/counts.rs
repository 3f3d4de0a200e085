//! How a count becomes launches.

use std::collections::BTreeSet;

use super::support::*;

const SOURCE: &str = "
// Counts each visit to a cell of a box, which is larger than any launch.
kernel void visit(global uint *visits, uint4 box) {
    atomic_inc(&visits[(get_global_id(2) * box.y + get_global_id(1)) * box.x + get_global_id(0)]);
}
kernel void describe(global uint4 *out) {
    if (get_global_id(0) == get_global_size(0) - 1)
        *out = (uint4)(get_global_size(0), get_global_offset(0), get_local_size(0), out->w + 1);
}";

#[test]
fn every_item_of_any_size_runs_once_and_no_other_runs() {
    let mut app = app_with(plugin());
    let (program, mut rng) = (app.program(SOURCE), fastrand::Rng::with_seed(11));
    let chosen = [[1, 1, 1], [257, 1, 1], [4096, 1, 1], [100_003, 1, 1], [521, 37, 1], [3, 10_007, 1], [1, 1, 1031]];
    let random = Vec::from_iter((0..12).map(|_| [700, 40, 6].map(|most| rng.usize(1..most))));
    for size in chosen.into_iter().chain(random) {
        let offset = [(); 3].map(|()| rng.usize(..2));
        let [width, height, depth] = std::array::from_fn(|axis| size[axis] + 2);
        let visits = app.spawn(ClBuffer::zeroed::<u32>(width * height * depth));
        let kernel = ClKernel::new(program.clone(), "visit").arg("visits", visits);
        let kernel = kernel.arg("box", UVec4::new(width as u32, height as u32, 0, 0));
        let kernel = app.spawn((kernel, ClDispatch::grid(size).with_offset(offset).once()));
        for (index, count) in app.read::<u32>(visits).into_iter().enumerate() {
            let at = [index % width, index / width % height, index / width / height];
            let is_inside = (0..3).all(|axis| (offset[axis]..offset[axis] + size[axis]).contains(&at[axis]));
            assert_eq!(count, u32::from(is_inside), "{at:?} of {size:?} from {offset:?}");
        }
        app.despawn([kernel, visits]);
    }
    app.assert_no_failures();
}

#[test]
fn a_prime_count_is_a_body_and_tails_and_a_round_one_is_one_launch() {
    doubled(a_prime_count_is_a_body_and_tails_and_a_round_one_is_one_launch, |double| {
        let mut app = ready_app();
        for (count, launches) in [(1 << 16, 1..=1), (65_537, 2..=2), (100_003, 2..=3)] {
            let (data, before) = (app.buffer(&vec![0; count]), double.calls_of("clEnqueueNDRangeKernel"));
            app.spawn((app.append(data, 7), ClDispatch::over(data).once()));
            assert!(app.read::<u32>(data) == vec![7; count]);
            assert!(launches.contains(&(double.calls_of("clEnqueueNDRangeKernel") - before)), "{count}");
        }
    });
}

#[test]
fn a_kernel_that_can_tell_sees_the_launch_that_was_asked_for_and_is_called_slow_once() {
    // The log is the process's own, so this runs in a child.
    doubled(a_kernel_that_can_tell_sees_the_launch_that_was_asked_for_and_is_called_slow_once, |_| {
        let warnings = record_warnings();
        let mut app = app_with(plugin());
        let (out, program) = (app.spawn(ClBuffer::zeroed::<UVec4>(1)), app.program(SOURCE));
        let kernel = ClKernel::new(program, "describe").arg("out", out);
        let kernel = app.spawn((kernel, ClDispatch::default().on_request()));
        let mut groups = BTreeSet::new();
        for (count, runs) in (1000..1040).chain([100_003, 100_019]).zip(1..) {
            assert_eq!(warnings.lock().unwrap().len(), usize::from(count == 100_019));
            app.get::<ClDispatch>(kernel).set_grid(count as usize);
            app.get::<ClDispatch>(kernel).request();
            let seen = app.read::<UVec4>(out)[0];
            assert_eq!((seen.x, seen.y, seen.w), (count, 0, runs));
            groups.insert(seen.z);
        }
        let [warning] = &warnings.lock().unwrap()[..] else { panic!("not one warning") };
        assert!(["`describe`", "100003", "Round the size up"].iter().all(|words| warning.contains(words)), "{warning}");
        // PoCL compiles once for each.
        assert!(groups.len() <= 7 || !app.context().device().platform().name().contains("Portable"), "{groups:?}");
    });
}
