//! Whole pipelined frames on the built-in device.

use std::time::Duration;

use bevy::prelude::*;
use bevy_opencl::{driver::DeviceType, prelude::*};

use super::{
    crowds,
    screen::{Engine, Screen},
};
use crate::{
    Outcome, Timing,
    builtin::Runner,
    compute::{advance, particle_data},
    median, time_ms,
};

fn screen(on: Runner) -> Outcome<(Screen, bool)> {
    let mut screen = Screen::new(Engine::Game, OpenClPlugin::default().with_cache(ClCache::off()));
    on.apply(screen.world())?;
    let is_gpu = screen.device()?.device_type() == DeviceType::Gpu;
    Ok((screen, is_gpu))
}

/// The particle demo's step, and its points.
fn demo(on: Runner) -> Outcome<Screen> {
    let (mut screen, is_gpu) = screen(on)?;
    screen.add_camera(Camera2d);
    let data = particle_data(if is_gpu { 4_000_000 } else { 100_000 });
    let [motion, look] = data.each_ref().map(|data| screen.world().spawn(ClBuffer::from_slice(data)).id());
    let program = screen.world().add_asset(ClProgram::from_file("assets", "particles.cl"));
    screen.world().spawn((advance(program, motion, look), ClDispatch::over(motion)));
    screen.world().spawn(ClParticles::points(ClField::new::<Vec2>(motion, 0)));
    screen.warm_up().map(|()| screen)
}

/// Lit instances with shadows that a kernel moves, as many as `horde` has.
fn crowd(on: Runner) -> Outcome<Screen> {
    let (screen, is_gpu) = screen(on)?;
    crowds::moving_crowd(screen, if is_gpu { 100_000 } else { 2000 })
}

/// The baseline takes the driver's best route, which on NVIDIA is `external`.
pub fn frames_versus_driver() -> Outcome {
    let mut timings = Vec::new();
    for (case, start) in [("demo", demo as fn(Runner) -> Outcome<Screen>), ("crowd", crowd)] {
        let [ours, theirs] = Runner::BOTH.map(start);
        let (mut ours, mut theirs) = (ours?, theirs?);
        let device = ours.device()?;
        let frames = if device.device_type() == DeviceType::Gpu { 40 } else { 3 };
        let (ours, theirs) = (|| ours.overlapping_frame_ms(frames), || theirs.overlapping_frame_ms(frames));
        timings.push(Timing::interleaved(&device, 5, ours, theirs)?.case(case));
    }
    Ok(timings)
}

/// The longest frame from the spawning of a kernel until it has run, against the longest of as many steady frames.
/// Each is the median of several programs. Frames come at about 200 a second.
pub fn building_versus_steady() -> Outcome {
    let (mut screen, _) = screen(Runner::BuiltIn)?;
    let data = particle_data(1000).map(|data| screen.world().spawn(ClBuffer::from_slice(&data)).id());
    let program = screen.world().add_asset(ClProgram::from_file("assets", "particles.cl"));
    let spawn = |screen: &mut Screen, round: u32| {
        let kernel = advance(program.clone(), data[0], data[1]).define("ROUND", round);
        screen.world().spawn((kernel, ClDispatch::over(data[0]))).id()
    };
    let frame = |screen: &mut Screen| {
        std::thread::sleep(Duration::from_millis(5));
        time_ms(|| {
            screen.app.update();
            Ok(())
        })
    };
    spawn(&mut screen, 0);
    screen.warm_up()?;
    let (mut building, mut steady) = (Vec::new(), Vec::new());
    for round in 1..=9 {
        let (kernel, mut times) = (spawn(&mut screen, round), Vec::new());
        while screen.world().get::<ClKernelState>(kernel) == Some(&ClKernelState::Pending) {
            times.push(frame(&mut screen)?);
        }
        for _ in 0..3 {
            times.push(frame(&mut screen)?);
        }
        let later = times.iter().map(|_| frame(&mut screen)).collect::<Outcome<Vec<_>>>()?;
        building.push(times.into_iter().fold(0.0, f64::max));
        steady.push(later.into_iter().fold(0.0, f64::max));
        screen.world().despawn(kernel);
    }
    screen.warm_up()?;
    Ok(vec![Timing::new(&screen.device()?, median(building), median(steady))])
}
