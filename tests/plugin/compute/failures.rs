//! What a mistake stops, and how it is fixed.

use super::support::*;

#[test]
fn a_failed_build_stops_nothing_else() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let broken = ClKernel::new(app.program("kernel void add(global uint *data) {\n  *data = oops;\n}"), "add");
    let broken = app.spawn((broken.arg("data", data), ClDispatch::default()));
    app.spawn((app.append(data, 1), ClDispatch::default().once()));
    assert_eq!(app.read::<u32>(data), [1]);
    app.frames(3);
    app.assert_failed(broken, ClErrorKind::Build, &["`add`", "test.cl:2:", "*data = oops;"]);
}

#[test]
fn a_program_that_does_not_exist_is_named() {
    let mut app = app_with(plugin());
    assert_says(&app.answer(app.load("nowhere.cl")).unwrap_err(), &["`answer`", "nowhere.cl"]);
    assert_says(&app.answer(default()).unwrap_err(), &["`answer`", "names no `ClProgram`"]);
}

#[test]
fn a_despawned_buffer_fails_its_kernels_until_they_get_another() {
    let mut app = ready_app();
    let [first, second] = [0, 10].map(|value| app.buffer(&[value]));
    let kernel = app.spawn((app.adder(first, 1).0, ClDispatch::default()));
    app.update();
    app.despawn([first]);
    app.frames(3);
    app.assert_failed(kernel, ClErrorKind::Invalid, &["`add`", "`data`", &first.to_string(), "despawned"]);
    app.get::<ClKernel>(kernel).set_arg("data", second);
    assert_eq!(app.read::<u32>(second), [11]);
    assert_eq!(app.state(kernel), ClKernelState::Ready);
}

#[test]
fn a_kernel_tries_again_when_its_buffer_comes_or_a_bad_component_goes() {
    let mut app = ready_app();
    let data = app.spawn(());
    let kernel = app.spawn((app.append(data, 1), ClDispatch::default().once()));
    app.update();
    app.assert_failed(kernel, ClErrorKind::Invalid, &["no `ClBuffer`"]);
    app.insert(data, ClBuffer::zeroed::<u32>(1));
    assert_eq!(app.read::<u32>(data), [1]);

    app.insert(kernel, (ClDispatch::default().once(), ClReadback::of(ClSlice::new(data, ..9))));
    app.frames(2);
    app.assert_failed(kernel, ClErrorKind::Invalid, &["readback", "0..9"]);
    app.world_mut().entity_mut(kernel).remove::<ClReadback>();
    assert_eq!(app.read::<u32>(data), [11]);
}

#[test]
fn a_working_kernel_is_checked_again_when_an_argument_changes_type_or_is_added() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let pipeline = app.spawn(ClPipeline::per_frame());
    let [_, last] = [1, 10].map(|amount| app.spawn((app.adder(data, amount), ClPassOf(pipeline))));
    app.update();
    app.get::<ClKernel>(last).set_arg("amount", 20.0f32);
    assert_eq!(app.read::<u32>(data), [11]);
    app.assert_failed(last, ClErrorKind::Argument, &["`amount`", "`f32`"]);
    for (amount, sum) in [(20u32, 32), (30, 63)] {
        app.get::<ClKernel>(last).set_arg("amount", amount);
        assert_eq!(app.read::<u32>(data), [sum]);
    }
    app.get::<ClKernel>(last).set_arg("other", 1u32);
    assert_eq!(app.read::<u32>(data), [63]);
    app.assert_failed(last, ClErrorKind::Argument, &["no argument `other`"]);
}

#[test]
fn requests_are_dropped_while_it_is_failed() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.common("append").arg("data", data), ClDispatch::default().on_request()));
    app.get::<ClDispatch>(kernel).request();
    app.update();
    app.get::<ClKernel>(kernel).set_arg("digit", 1u32);
    app.get::<ClDispatch>(kernel).request();
    assert_eq!(app.read::<u32>(data), [1]);
}
