//! The particle demo's step at counts that no group size suits, and at one that only the device knows.

use bevy::prelude::*;
use bevy_opencl::{driver::DeviceType, prelude::*};

use crate::{
    Outcome, Row, Timing,
    compute::{advance, particle_data, rounds},
    compute_game::Game,
};

pub const ROWS: &[Row] = &[
    Row::new("awkward_vs_round", awkward_versus_round),
    Row::new("growing_vs_steady", growing_versus_steady),
    Row::new("counted_vs_sized", counted_versus_sized),
];

/// A game that steps some of `capacity` particles.
struct Stepper {
    game: Game,
    kernel: Entity,
    motion: Entity,
}

impl Stepper {
    fn new(capacity: usize) -> Outcome<Self> {
        let mut game = Game::new(ClCache::off())?;
        let program = game.add(ClProgram::from_file("assets", "particles.cl"));
        let [motion, look] = particle_data(capacity).map(|data| game.spawn(ClBuffer::from_slice(&data)));
        let kernel = game.spawn((advance(program, motion, look), ClDispatch::grid(0)));
        game.settle().map(|()| Self { game, kernel, motion })
    }

    /// The milliseconds of a frame, over one for each of `counts`.
    fn time(&mut self, counts: impl ExactSizeIterator<Item = usize>) -> Outcome<f64> {
        let (frames, mut counts, mut last) = (counts.len(), counts, None);
        self.game.time_with(frames, |world| {
            let count = counts.next().filter(|count| last.replace(*count) != Some(*count));
            count
                .zip(world.get_mut::<ClDispatch>(self.kernel))
                .into_iter()
                .for_each(|(count, mut it)| it.set_grid(count));
        })
    }
}

fn awkward_versus_round() -> Outcome {
    const PRIME: usize = 4_000_037;
    let stepper = std::cell::RefCell::new(Stepper::new(PRIME)?);
    let device = stepper.borrow().game.device();
    let frames = if device.device_type() == DeviceType::Cpu { 3 } else { 300 };
    let time = |count| stepper.borrow_mut().time(std::iter::repeat_n(count, frames));
    Ok(vec![Timing::interleaved(&device, rounds(&device), || time(PRIME), || time(4_000_000))?])
}

/// No count comes twice. The steady one is round, and their mean.
fn growing_versus_steady() -> Outcome {
    const FRAMES: usize = 40;
    let device = bevy_opencl::driver::Context::best()?.device().clone();
    let steady = if device.device_type() == DeviceType::Cpu { 1 << 17 } else { 1 << 22 };
    let spread = (rounds(&device) + 1) * FRAMES * 3;
    let (stepper, mut counts) =
        (std::cell::RefCell::new(Stepper::new(steady + spread)?), (steady - spread / 2..).step_by(3));
    let growing = || stepper.borrow_mut().time(Vec::from_iter(counts.by_ref().take(FRAMES)).into_iter());
    let still = || stepper.borrow_mut().time(std::iter::repeat_n(steady, FRAMES));
    Ok(vec![Timing::interleaved(&device, rounds(&device), growing, still)?])
}

/// A million particles in room for a million, whose count is on the device or on the host.
fn counted_versus_sized() -> Outcome {
    const COUNT: usize = 1_000_000;
    let (mut counted, mut sized) = (Stepper::new(COUNT)?, Stepper::new(COUNT)?);
    let count = counted.game.spawn(ClBuffer::from_slice(&[COUNT as u32]));
    for (stepper, dispatch) in
        [(&mut counted, ClDispatch::grid(COUNT).with_count(count)), (&mut sized, ClDispatch::grid(COUNT))]
    {
        stepper.game.world_mut().entity_mut(stepper.kernel).insert(dispatch);
        stepper.game.settle()?;
    }
    let device = sized.game.device();
    let frames = if device.device_type() == DeviceType::Cpu { 3 } else { 300 };
    let timing =
        Timing::interleaved(&device, rounds(&device), || counted.game.time(frames), || sized.game.time(frames))?;

    let before = particle_data(COUNT);
    counted.game.spawn(ClReadback::of(ClSlice::new(counted.motion, COUNT - 1..)).once());
    if counted.game.next_result()? == bytemuck::bytes_of(&before[0][COUNT - 1]) {
        return Err("the last particle has not moved".into());
    }
    Ok(vec![timing])
}
