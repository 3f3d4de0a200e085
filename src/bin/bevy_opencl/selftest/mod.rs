//! Runs checks with known answers on each device, and prints a report.
//!
//! A driver can crash or hang, so each device is tested by a process of its own: this program, started again. It
//! prints one line for each check. If it dies, another takes up from the next check.

mod algorithms;
mod checks;
mod headers;
mod transfers;

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use bevy::tasks::block_on;
use bevy_opencl::driver::{self, Context, Device};

use self::checks::{Check, Skipped};
use crate::Result;

/// Starts a line that holds a result, since drivers print too.
const MARK: &str = "selftest: ";

#[derive(clap::Args)]
pub struct Options {
    /// Part of the name of a device or of its platform [default: every device]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// How long the checks may take in all
    #[arg(long, value_name = "SECONDS", default_value_t = 55)]
    time_limit: u32,
    /// The index of a device and of its first check, for the process that runs them
    #[arg(long, hide = true, num_args = 2)]
    worker: Vec<usize>,
}

fn all_checks() -> Vec<Check> {
    [transfers::CHECKS, headers::CHECKS, algorithms::CHECKS].concat()
}

/// How the checks get a command's result. The page that runs them in a browser has its own.
async fn result_of<R>(command: driver::Command<'_, R>) -> Result<R> {
    Ok(command.wait()?)
}

pub fn run(options: &Options) -> Result<()> {
    // Khronos's loader cuts its list of drivers short as it reads it, so the workers get the variables of before.
    let variables: Vec<_> = env::vars_os().collect();
    let deadline = Instant::now() + Duration::from_secs(options.time_limit.into());
    let devices = match &options.device {
        Some(name) => vec![Device::named(name)?],
        None => match (Device::all(), Device::builtin()) {
            (Err(error), Err(_)) => return Err(error.into()),
            (drivers, builtin) => drivers.into_iter().flatten().chain(builtin).collect(),
        },
    };
    if let [device, first] = options.worker[..] {
        return work(devices.get(device).ok_or("the device is gone")?, first);
    }

    let out = &mut io::stdout().lock();
    writeln!(out, "bevy_opencl {} on {} {}", env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH)?;
    let failed = thread::scope(|scope| -> Result<usize> {
        let variables = &variables;
        let tests = (0..devices.len()).map(|index| scope.spawn(move || test(options, index, variables, deadline)));
        let mut failed = 0;
        for (device, test) in devices.iter().zip(tests.collect::<Vec<_>>()) {
            let platform = device.platform();
            writeln!(out, "\n{} ({:?})", device.name(), device.device_type())?;
            writeln!(out, "  {}, {}, driver {}", platform.name(), device.version(), device.driver_version())?;
            let results = test.join().map_err(|_| "a test panicked")??;
            for ((name, _), result) in all_checks().iter().zip(&results) {
                writeln!(out, "  {name:24}{result}")?;
            }
            failed += usize::from(results.iter().any(|result| result.starts_with("FAILED")));
        }
        Ok(failed)
    })?;
    writeln!(out, "\nDevices that passed: {} of {}", devices.len() - failed, devices.len())?;
    if failed == 0 { Ok(()) } else { Err("some checks failed".into()) }
}

/// The result of each check on one device.
fn test(
    options: &Options,
    device: usize,
    variables: &[(OsString, OsString)],
    deadline: Instant,
) -> io::Result<Vec<String>> {
    let (mut results, count) = (Vec::new(), all_checks().len());
    while results.len() < count && Instant::now() < deadline {
        let mut command = Command::new(env::current_exe()?);
        command.args(["selftest", "--worker", &device.to_string(), &results.len().to_string()]);
        command.args(options.device.iter().map(|name| format!("--device={name}")));
        let mut worker = command.envs(variables.iter().cloned()).stdout(Stdio::piped()).spawn()?;

        let (sender, lines) = mpsc::channel();
        let output = BufReader::new(worker.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        thread::spawn(move || output.split(b'\n').map_while(io::Result::ok).try_for_each(|line| sender.send(line)));
        while results.len() < count {
            match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => results.extend(String::from_utf8_lossy(&line).strip_prefix(MARK).map(str::to_owned)),
                Err(RecvTimeoutError::Disconnected) => {
                    results.push(format!("FAILED: the process ended with {}", worker.wait()?));
                    break;
                }
                Err(RecvTimeoutError::Timeout) => {
                    results.push("FAILED: it was still running at the time limit; see --time-limit".to_owned());
                    break;
                }
            }
        }
        worker.kill()?;
        worker.wait()?;
    }
    results.resize(count, "FAILED: not run within the time limit".to_owned());
    Ok(results)
}

fn work(device: &Device, first: usize) -> Result<()> {
    for (_, check) in all_checks().into_iter().skip(first) {
        let start = Instant::now();
        // A context for each, so that one that is lost takes no other check with it.
        let result = Context::new(std::slice::from_ref(device))
            .map_err(Into::into)
            .and_then(|context| block_on(check(&context)));
        let result = match result {
            Ok(()) => format!("ok ({:.2} s)", start.elapsed().as_secs_f32()),
            Err(error) if error.is::<Skipped>() => format!("skipped: {error}"),
            Err(error) => format!("FAILED: {}", error.to_string().replace('\n', " | ")),
        };
        writeln!(io::stdout(), "\n{MARK}{result}")?;
    }
    Ok(())
}
