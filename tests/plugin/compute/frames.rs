//! What a frame waits for, and what it costs in driver calls.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use super::support::*;

#[test]
fn a_frame_waits_only_when_too_many_are_in_flight() {
    for allowed in [0, 2, 5] {
        let mut app = warmed(app_with(plugin().with_frames_in_flight(allowed)));
        let data = app.buffer(&[0]);
        app.spawn((app.adder(data, 1), ClReadback::of(data)));
        app.finish_frame();
        let gate = hold(&app.context().queue());
        app.frames(allowed);
        assert!(app.results().len() <= 1);

        let opened = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                // Gives a frame that fails to wait the time to show it.
                thread::sleep(Duration::from_millis(100));
                opened.store(true, SeqCst);
                gate.complete().unwrap();
            });
            app.update();
            assert!(opened.load(SeqCst), "{allowed} allowed");
        });
        assert_eq!(app.read::<u32>(data), [allowed as u32 + 3]);
    }
}

#[test]
fn a_frame_with_nothing_to_do_makes_no_driver_call() {
    doubled(a_frame_with_nothing_to_do_makes_no_driver_call, |double| {
        // Each frame waits for its own work, so none is left to poll.
        let mut app = warmed(app_with(plugin().with_frames_in_flight(0)));
        let data = app.buffer(&[0]);
        app.spawn((app.append(data, 1), ClDispatch::default().once(), ClReadback::of(data)));
        app.spawn((app.append(data, 2), ClDispatch::default().once(), ClQueue::named("other")));
        app.spawn((app.common("unknown"), ClDispatch::default()));
        let paused = app.spawn((ClPipeline::fixed(), related!(ClPasses[app.adder(data, 1)])));
        app.get::<ClPipeline>(paused).set_paused(true);
        app.add_systems(Update, |mut kernels: Query<&mut ClKernel>| {
            kernels.iter_mut().for_each(|mut k| k.set_changed())
        });
        app.set_frame_time(TICK);
        assert_eq!(app.read::<u32>(data), [12]);
        app.until(|world| world.resource::<ClContext>().stats().pooled_objects == 0);

        let before = double.calls();
        app.frames(100);
        assert_eq!(double.calls(), before);
    });
}

#[test]
fn a_busy_frame_binds_only_what_changed_and_flushes_once() {
    doubled(a_busy_frame_binds_only_what_changed_and_flushes_once, |double| {
        let mut app = ready_app();
        let data = app.buffer(&[0]);
        let kernels: Vec<_> = (0..50).map(|_| app.spawn(app.adder(data, 1))).collect();
        app.update();
        let counts = || ["clEnqueueNDRangeKernel", "clSetKernelArg", "clFlush"].map(|name| double.calls_of(name));
        let [launches, bindings, flushes] = counts();
        app.get::<ClKernel>(kernels[0]).set_arg("amount", 2u32);
        app.get::<ClKernel>(kernels[1]).set_arg("amount", 1u32);
        app.update();
        assert_eq!(counts(), [launches + 50, bindings + 1, flushes + 1]);
    });
}
