//! Devices on other machines, through PoCL-Remote. `scripts/drivers` starts two servers for these tests.

use std::{env, process::Command, time::Instant};

use super::support::*;

fn app_on_all_devices() -> App {
    warmed(app_with(plugin().with_device_chooser(|devices, _| devices.to_vec())))
}

#[test]
#[ignore = "it needs the servers of scripts/drivers"]
fn two_servers_each_run_their_own_jobs() {
    const FRAMES: u32 = 200;
    let mut app = app_on_all_devices();
    assert_eq!(app.context().devices().len(), 2);
    let (near, far) = (app.buffer(&[0; 1024]), app.buffer(&[0; 1024]));
    app.spawn(app.adder(near, 1));
    let job = (app.common("add").arg("data", far).arg("amount", 2u32), ClDispatch::over(far).on_request());
    // A read from the main queue would move the buffer between the servers, at which PoCL-Remote 6 hangs.
    let job = app.spawn((job, ClQueue::named("far").on_device(1), ClReadback::of(far)));
    app.settle();
    let before = app.read::<u32>(near)[0];
    let began = Instant::now();
    for _ in 0..FRAMES {
        app.get::<ClDispatch>(job).request();
        app.finish_frame();
    }
    println!("a finished frame takes {:?}", began.elapsed() / FRAMES);
    assert!(app.read::<u32>(near).iter().all(|&count| count > before + FRAMES));
    let is_last = |done: &ClReadbackComplete| done.entity == job && done.to_vec::<u32>() == [2 * FRAMES; 1024];
    app.until(|world| world.resource::<crate::app::Results>().0.iter().any(is_last));
    app.assert_no_failures();
}

#[test]
#[ignore = "it needs the servers of scripts/drivers"]
fn a_server_that_dies_is_a_lost_device() {
    // The restart would otherwise take the built-in device.
    let mut app = warmed(app_with(plugin().with_backend(ClBackend::Driver)));
    let data = app.buffer(&[0; 1024]);
    app.spawn((app.adder(data, 1), ClReadback::of(data)));
    app.frames(20);
    let servers = env::var("BEVY_OPENCL_TEST_SERVERS").unwrap();
    assert!(Command::new("sh").args(["-c", "kill -KILL $0", &servers]).status().unwrap().success());
    let began = Instant::now();
    app.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
    println!("lost after {:?}", began.elapsed());
    bevy::prelude::Command::apply(ClRestart::default(), app.world_mut());
    app.frames(3);
    let ClStatus::Unavailable(reason) = app.world().resource::<ClStatus>() else { panic!("it has come back") };
    assert!(!reason.to_string().contains("install"), "{reason}");
}
