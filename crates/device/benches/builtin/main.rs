//! `cargo bench -p bevy_opencl_device`: times the compiler, and kernels beside the same in WGSL written by hand.

mod compiling;
mod running;

use std::{error::Error, time::Instant};

use bevy_opencl_device::compiler::{Include, Source};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PARTICLES: &str = include_str!("../../../../assets/particles.cl");
const ROUNDS: usize = 21;

fn main() -> Result {
    running::report()?;
    compiling::report()
}

/// The headers of [`PARTICLES`].
fn find_header(include: &Include) -> Option<Source> {
    let text = match include.path.rsplit('/').next()? {
        "color.h" => include_str!("../../../../kernels/include/color.h"),
        "random.h" => include_str!("../../../../kernels/include/random.h"),
        _ => return None,
    };
    Some(Source { name: include.path.into(), text: text.into() })
}

fn milliseconds(run: &dyn Fn() -> Result) -> Result<f64> {
    let start = Instant::now();
    run()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The median milliseconds of each. They take turns, so that a change of clock speed affects both.
fn medians(runs: [&dyn Fn() -> Result; 2]) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (times, run) in times.iter_mut().zip(runs) {
            times.push(milliseconds(run)?);
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}
