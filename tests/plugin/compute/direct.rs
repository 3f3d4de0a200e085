//! Where components meet the direct API, other queues and other devices.

use wgpu_types::TextureFormat;

use super::support::*;

#[test]
fn a_system_enqueues_on_a_components_buffer_in_order_with_the_frame() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.spawn((app.append(data, 2), ClDispatch::default()));
    let fill = move |context: Res<ClContext>, buffers: Query<&ClBuffer>| {
        context.queue().fill(&buffers.get(data).unwrap().native::<u32>().unwrap(), &[1]).enqueue().unwrap();
    };
    app.add_systems(PostUpdate, fill.after(ClSystems::Prepare).before(ClSystems::Enqueue));
    app.frames(2);
    let native = app.get::<ClBuffer>(data).native::<u32>().unwrap();
    assert_eq!(app.context().queue().read(&native).wait().unwrap(), [12]);
}

#[test]
fn a_direct_buffer_becomes_a_component_unless_it_is_of_another_context() {
    let mut app = ready_app();
    let native = Buffer::from_slice(app.context(), &[1u32, 2, 3, 4]).unwrap();
    let data = app.spawn(ClBuffer::from_native(&native).unwrap());
    app.spawn(app.adder(data, 10));
    app.update();
    assert_eq!(app.context().queue().read(&native).wait().unwrap(), [11, 12, 13, 14]);

    let foreign = Buffer::<u32>::zeroed(&Context::best().unwrap(), 1).unwrap();
    let stranger = app.spawn(ClBuffer::from_native(&foreign).unwrap());
    app.frames(2);
    app.assert_failed(stranger, ClErrorKind::Invalid, &["another context", "`ClContext`"]);
    let kernel = app.spawn(app.adder(stranger, 1));
    app.update();
    app.assert_failed(kernel, ClErrorKind::Invalid, &["`data`", "another context"]);

    // Neither it nor one that has not been looked at yet holds up a switch.
    app.spawn(ClBuffer::from_native(&foreign).unwrap());
    let before = Context::clone(app.context());
    app.restart(ClRestart::default());
    assert!(before != **app.context());
    assert_eq!(app.read::<u32>(stranger).len(), 1);
}

#[test]
fn a_long_job_on_another_queue_does_not_hold_up_the_frames() {
    let mut app = ready_app();
    let (slow, quick) = (app.buffer(&[0]), app.buffer(&[0]));
    app.finish_frame();
    // The job has to wait for this write, which makes it as long as the test likes.
    let other = Queue::new(app.context(), app.context().device(), default()).unwrap();
    let gate = hold(&other);
    other.fill(&app.get::<ClBuffer>(slow).native::<u32>().unwrap(), &[100]).enqueue().unwrap();
    app.spawn((ClQueue::named("long"), ClReadback::of(slow), related!(ClPasses[app.adder(slow, 1)])));
    app.spawn(app.adder(quick, 1));
    app.frames(19);
    assert_eq!((app.read::<u32>(quick), app.results().len()), (vec![20], 0));
    gate.complete().unwrap();
    let results = app.wait_for_results(2);
    assert_eq!([results[0].to_vec::<u32>(), results[1].to_vec()], [[101], [102]]);
    assert!(results[1].frame >= results[0].frame + 20);
}

/// Passes one buffer back and forth between the main queue and `queue`.
fn relay(app: &mut App, queue: &ClQueue) {
    const LEN: usize = 1 << 16;
    let data = app.spawn(ClBuffer::zeroed::<u32>(LEN));
    let kernels = [1, 2, 3, 4].map(|digit| app.spawn((app.append(data, digit), ClDispatch::over(data).on_request())));
    app.insert(kernels[1], queue.clone());
    app.insert(kernels[3], queue.clone());
    for round in 1..20 {
        app.get::<ClBuffer>(data).write(0, &vec![round; LEN]).unwrap();
        kernels.iter().for_each(|kernel| app.get::<ClDispatch>(*kernel).request());
        assert!(app.read::<u32>(data) == vec![round * 10_000 + 1234; LEN], "round {round}");
    }
    app.assert_no_failures();
}

#[test]
fn queues_that_share_memory_keep_their_order() {
    relay(&mut ready_app(), &ClQueue::named("other"));
}

#[test]
fn a_kernel_runs_on_another_device_of_the_context() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    let kernel = app.spawn((app.adder(data, 1), ClQueue::named("far").on_device(1)));
    app.update();
    app.assert_failed(kernel, ClErrorKind::Invalid, &["`far`", "device 1"]);
    app.despawn([kernel]);

    let halves = |device: &Device| device.split(Partition::ByCounts(vec![1, 1])).ok();
    let Some(halves) = Device::all().unwrap().iter().find_map(halves) else { return skip("sub-devices") };
    app.restart(ClRestart::on(halves));
    relay(&mut app, &ClQueue::named("far").on_device(1));
}

#[test]
fn switching_device_rebuilds_programs_and_keeps_contents() {
    let mut app = ready_app();
    let data = app.buffer(&[1; 4]);
    let kernel = app.spawn((app.append(data, 2), ClDispatch::over(data).on_request(), ClReadback::of(data)));
    let picture = has_images(&app).then(|| app.spawn(ClImage::new_2d(UVec2::ONE, TextureFormat::Rgba8Unorm)));
    picture.inspect(|picture| app.get::<ClImage>(*picture).write(&[9u32]).unwrap());
    let mut devices = Device::all().unwrap();
    devices.retain(|device| device.has_images() || picture.is_none());
    for device in devices {
        app.get::<ClBuffer>(data).write(0, &[1u32; 4]).unwrap();
        app.get::<ClDispatch>(kernel).request();
        app.update();
        // A readback is in flight, and a write and a request are waiting.
        app.get::<ClBuffer>(data).write(3, &[5u32]).unwrap();
        app.get::<ClDispatch>(kernel).request();
        let before = Context::clone(app.context());
        app.restart(ClRestart::on([device.clone()]));
        assert!(before != **app.context() && *app.context().device() == device);
        let seen: Vec<Vec<u32>> = app.wait_for_results(2).iter().map(|done| done.to_vec()).collect();
        assert_eq!(seen, [[12; 4], [122, 122, 122, 52]]);
        picture.inspect(|picture| assert_eq!(app.read::<u32>(*picture), [9]));
    }
    app.assert_no_failures();
}

#[test]
fn a_switch_that_fails_leaves_the_working_context() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.spawn(app.adder(data, 1));
    app.update();
    app.restart(ClRestart::on([]));
    assert_eq!(app.read::<u32>(data), [2]);
}

#[test]
fn an_unsettled_user_event_does_not_hold_up_the_exit() {
    let app = app_with(plugin());
    let context = app.world().resource::<ClContext>();
    let (gate, queue) =
        (UserEvent::new(context).unwrap(), Queue::new(context, context.device(), QueueOptions::default()).unwrap());
    let held = queue.marker().after([gate.event()]).track().unwrap();
    drop(app);
    assert!(held.wait().is_err() && gate.complete().is_err());
}
