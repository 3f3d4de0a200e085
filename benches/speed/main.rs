//! `cargo bench --bench speed -- [--json FILE] [ROW…]`: each row times this crate and a baseline in
//! the same run. `BEVY_OPENCL_DEVICE` chooses the device.
//!
//! To add rows, write a module with a table of [`Row`]s, and list that in [`TABLES`].

mod algorithms;
mod builtin;
mod compute;
mod compute_game;
mod compute_stalls;
mod counts;
mod cuda;
mod flock;
mod gameplay;
mod maths;
mod overhead;
mod raw;
mod render;
mod world;

use std::{error::Error, path::PathBuf, process::ExitCode, time::Instant};

use bevy_opencl::driver::{Context, Device};
use clap::{Parser, builder::PossibleValuesParser};
use serde_json::json;

const TABLES: &[&[Row]] = &[
    compute::ROWS,
    overhead::ROWS,
    counts::ROWS,
    compute_stalls::ROWS,
    algorithms::ROWS,
    maths::ROWS,
    gameplay::ROWS,
    flock::ROWS,
    world::ROWS,
    builtin::ROWS,
    render::ROWS,
];

struct Row {
    name: &'static str,
    run: fn() -> Outcome,
    by_default: bool,
}

impl Row {
    const fn new(name: &'static str, run: fn() -> Outcome) -> Self {
        Self { name, run, by_default: true }
    }

    /// A row that runs only when it is named. It may print its own figures, and return none.
    const fn report(name: &'static str, run: fn() -> Outcome) -> Self {
        Self { name, run, by_default: false }
    }
}

/// A row's results: usually one, or one for each size.
type Outcome<T = Vec<Timing>> = Result<T, Stop>;

/// Why a row has no results. Any error converts into it.
enum Stop {
    /// The row does not apply to this machine, for this reason.
    Skipped(String),
    Failed(Box<dyn Error>),
}

impl<E: Into<Box<dyn Error>>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

struct Timing {
    /// Tells a row's results apart. Such a result is called `row/case`.
    case: Option<String>,
    ours_ms: f64,
    baseline_ms: f64,
    device: String,
}

impl Timing {
    fn new(device: &Device, ours_ms: f64, baseline_ms: f64) -> Self {
        Self { case: None, ours_ms, baseline_ms, device: device.name().to_owned() }
    }

    /// The medians of `rounds` times of each side. The sides take turns, so that a busy machine slows
    /// both alike, and a first round warms them up.
    fn interleaved(
        device: &Device,
        rounds: usize,
        mut ours: impl FnMut() -> Outcome<f64>,
        mut baseline: impl FnMut() -> Outcome<f64>,
    ) -> Outcome<Self> {
        let all: Vec<_> = (0..=rounds).map(|_| Ok((ours()?, baseline()?))).collect::<Outcome<_>>()?;
        let (ours, baseline) = all.into_iter().skip(1).unzip();
        Ok(Self::new(device, median(ours), median(baseline)))
    }

    fn case(self, case: impl ToString) -> Self {
        Self { case: Some(case.to_string()), ..self }
    }
}

/// A context on the chosen device, if that `fits` the row.
fn context_on(wanted: &str, fits: impl Fn(&Device) -> bool) -> Outcome<Context> {
    let context = Context::best()?;
    match context.device() {
        device if fits(device) => Ok(context),
        device => Err(Stop::Skipped(format!("it needs {wanted}, not {}", device.name()))),
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}

/// How many milliseconds `work` takes.
fn time_ms(work: impl FnOnce() -> Outcome<()>) -> Outcome<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn rows() -> impl Iterator<Item = &'static Row> {
    TABLES.iter().copied().flatten()
}

/// Times bevy_opencl against baselines.
#[derive(Parser)]
struct Options {
    /// Also writes the results to this file.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The rows to run; by default all but the reports.
    #[arg(value_name = "ROW", value_parser = PossibleValuesParser::new(rows().map(|row| row.name)))]
    rows: Vec<String>,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let options = Options::parse();
    std::sync::LazyLock::force(&compute_stalls::DRIVER_LIST);
    let wanted =
        |row: &&Row| if options.rows.is_empty() { row.by_default } else { options.rows.contains(&row.name.into()) };
    let (mut results, mut status) = (serde_json::Map::new(), ExitCode::SUCCESS);

    println!("{:<36} {:>11} {:>11} {:>7}  device", "row", "ours ms", "baseline ms", "ratio");
    for row in rows().filter(wanted) {
        match (row.run)() {
            Ok(timings) => {
                for Timing { case, ours_ms, baseline_ms, device } in timings {
                    let name = case.map_or(row.name.to_owned(), |case| format!("{}/{case}", row.name));
                    let ratio = ours_ms / baseline_ms;
                    println!("{name:<36} {ours_ms:>11.4} {baseline_ms:>11.4} {ratio:>7.3}  {device}");
                    results.insert(name, json!({ "ours_ms": ours_ms, "baseline_ms": baseline_ms, "ratio": ratio }));
                }
            }
            Err(Stop::Skipped(reason)) => println!("{:<36} skipped: {reason}", row.name),
            Err(Stop::Failed(error)) => {
                println!("{:<36} FAILED: {error}", row.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    if let Some(path) = options.json {
        let text = serde_json::to_string_pretty(&results)? + "\n";
        std::fs::write(&path, text).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(status)
}
