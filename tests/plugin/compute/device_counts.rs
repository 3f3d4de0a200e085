//! Kernels whose size is on the device.

use super::support::*;

#[test]
fn oclgrind_a_kernel_runs_for_the_count_and_at_most_for_its_size() {
    let mut app = ready_app();
    let (data, counts) = (app.spawn(ClBuffer::zeroed::<u32>(1031)), app.buffer(&[9, 0]));
    let dispatch = ClDispatch::over(data).with_count(ClSlice::new(counts, 1..)).on_request();
    let (job, mut expected) = (app.spawn((app.append(data, 1), dispatch)), vec![0; 1031]);
    for count in [0, 1, 521, 1031, u32::MAX, 64] {
        app.get::<ClBuffer>(counts).write(1, &[count]).unwrap();
        app.get::<ClDispatch>(job).request();
        for value in expected.iter_mut().take(count as usize) {
            *value = *value * 10 + 1;
        }
    }
    assert_eq!(app.read::<u32>(data), expected);
    app.assert_no_failures();
}

#[test]
fn the_count_is_read_before_each_launch_and_starts_at_the_offset() {
    let mut app = ready_app();
    // The kernel adds to the count too.
    let data = app.buffer(&[2, 0, 0, 0, 0, 0, 0, 0]);
    app.spawn((app.adder(data, 2).0, ClDispatch::over(data).with_count(data).repeat(2).once()));
    assert_eq!(app.read::<u32>(data), [6, 4, 2, 2, 0, 0, 0, 0]);

    let count = app.buffer(&[3]);
    app.spawn((app.adder(data, 1).0, ClDispatch::grid(6).with_offset(2).with_count(count).once()));
    assert_eq!(app.read::<u32>(data), [6, 4, 3, 3, 1, 0, 0, 0]);
}

#[test]
fn it_holds_through_swaps_a_restart_a_clone_and_another_dispatch() {
    let mut app = ready_app();
    let [a, b, count] = [&[0; 3][..], &[0; 3], &[2]].map(|values| app.buffer(values));
    let next = app.common("next").arg("src", a).arg("dst", b);
    let job = app.spawn((next, ClDispatch::over(a).with_count(count).repeat(4).swap_each(a, b).on_request()));
    app.get::<ClDispatch>(job).request();
    app.restart(default());
    let clone = app.world_mut().entity_mut(job).clone_and_spawn();
    app.get::<ClDispatch>(clone).request();
    assert_eq!(app.read::<u32>(a), [8, 8, 0]);
    app.insert(job, ClDispatch::over(a).swap_each(a, b).once());
    assert_eq!(app.read::<u32>(a), [9, 9, 1]);
    app.assert_no_failures();
}

#[test]
fn what_cannot_take_a_count_is_refused() {
    let mut app = ready_app();
    let (data, floats, empty) = (app.buffer(&[1]), app.spawn(ClBuffer::zeroed::<f32>(1)), app.buffer(&[]));
    let counted = |count| ClDispatch::over(data).with_count(count);
    let sized = ClKernel::new(app.program("kernel void size(global uint *out) { *out = get_global_size(0); }"), "size");
    for (kernel, count, words) in [
        (app.append(data, 1), floats, "1 of `f32`"),
        (app.append(data, 1), empty, "0 of `u32`"),
        (sized.arg("out", data), data, "may ask for its size"),
    ] {
        let job = app.spawn((kernel, counted(count)));
        app.settle();
        app.assert_failed(job, ClErrorKind::Invalid, &[words]);
        app.despawn([job]);
    }
    let fill = app.spawn((ClFill::zero(data), counted(data)));
    app.settle();
    app.assert_failed(fill, ClErrorKind::Invalid, &["only a `ClKernel`"]);
    assert_eq!(app.read::<u32>(data), [1]);
}
