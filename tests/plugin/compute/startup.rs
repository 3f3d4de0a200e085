//! A game starts, and plays on, wherever OpenCL is missing.

use std::time::Instant;

use super::support::*;
use crate::double::{NO_DEVICE, NO_PLATFORM, OLD_DEVICE, run_with_double};

#[test]
fn without_a_usable_driver_the_status_says_why_and_the_game_plays_on() {
    let cases: [(_, &[&str]); 5] = [
        (("BEVY_OPENCL_LIBRARY", "no-such-library.so"), &["library", "install"]),
        (NO_PLATFORM, &["no OpenCL platform", "install"]),
        (NO_DEVICE, &["has no device", "install"]),
        (OLD_DEVICE, &["older than 1.2", "install"]),
        (("BEVY_OPENCL_DEVICE", "no such device"), &["BEVY_OPENCL_DEVICE", "the devices are"]),
    ];
    for (setting, words) in cases {
        let test = name_of(without_a_usable_driver_the_status_says_why_and_the_game_plays_on);
        run_with_double(test, &[setting], |_| {
            let mut app = App::new();
            app.add_plugins((MinimalPlugins, assets(), plugin(), ClDiagnosticsPlugin::default()));
            let began = Instant::now();
            start(&mut app);
            println!("{}: settled in {:?}", setting.1, began.elapsed());
            let status = app.world().resource::<ClStatus>().clone();
            let ClStatus::Unavailable(reason) = status else { panic!("{status:?}") };
            assert_says(&reason, words);

            app.add_systems(Update, (|| -> () { panic!("there is no OpenCL") }).run_if(opencl_available));
            let (data, program) = (app.buffer(&[0]), app.program(COMMON));
            let kernel = app.spawn((ClKernel::new(program, "add"), ClDispatch::over(data), ClReadback::of(data)));
            app.frames(3);
            app.get::<ClBuffer>(data).write(0, &[1u32]).unwrap();
            app.frames(3);
            app.assert_failed(kernel, ClErrorKind::Unavailable, words);
            assert_eq!(app.state(kernel), ClKernelState::Failed(reason));
        });
    }
}

#[test]
fn without_assets_the_status_says_what_to_add() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, plugin(), ClDiagnosticsPlugin::default()));
    start(&mut app);
    app.spawn((ClKernel::new(default(), "add"), ClDispatch::default()));
    app.frames(2);
    let ClStatus::Unavailable(reason) = app.world().resource::<ClStatus>() else { panic!("it is available") };
    assert_says(reason, &["`AssetPlugin`"]);
}

#[test]
fn a_game_that_chose_no_device_can_start_one_later() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin().with_device_chooser(|_, _| Vec::new())));
    start(&mut app);
    let (data, program) = (app.spawn(ClBuffer::zeroed::<u32>(1)), app.program(COMMON));
    app.spawn((ClKernel::new(program, "add").arg("data", data).arg("amount", 3u32), ClDispatch::default().once()));
    app.frames(2);
    app.restart(ClRestart::on(Context::best().unwrap().devices()));
    assert_eq!(app.read::<u32>(data), [3]);
}
