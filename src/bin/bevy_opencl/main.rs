//! The `bevy_opencl` command: a hardware report, a self-test, and a check of `.cl` files for a game's CI.

mod check;
mod devices;
mod files;
mod selftest;
mod warnings;

use std::{error::Error, io, process::ExitCode};

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Tools for games that use bevy_opencl.
#[derive(Parser)]
#[command(name = "bevy_opencl", version)]
enum Tool {
    /// Lists the OpenCL platforms and devices and the built-in device, and what each can do
    Devices(devices::Options),
    /// Builds .cl files as the plugin would, and prints their kernels or their errors
    Check(check::Options),
    /// Tests the transfers, headers and algorithms on each device, and prints a report to attach to a bug
    Selftest(selftest::Options),
}

fn main() -> ExitCode {
    let result = match Tool::parse() {
        Tool::Devices(options) => devices::run(&options),
        Tool::Check(options) => check::run(&options),
        Tool::Selftest(options) => selftest::run(&options),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    // A reader such as `head` that has seen enough wants no complaint.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        eprintln!("error: {error}");
    }
    ExitCode::FAILURE
}
