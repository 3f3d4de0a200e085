//! Kernels that check themselves, on the corners of the language. See `check.h`.

use std::{fs, path::Path};

use bevy_opencl_device::{Arg, Device, WorkSize};

use crate::support::{buffer, device, launch, read, web_device};

const GROUP: u32 = 64;
const SCRATCH_WORDS: usize = 1024;

fn run_checks(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/device/language").join(name);
    let text = fs::read_to_string(&path).unwrap();
    let lines = Vec::from_iter(text.lines());
    for (device, options) in [(device(), ""), (web_device(), ""), (&Device::open().unwrap(), "-bcl-checks")] {
        let program = device.build(&path.to_string_lossy(), &text, options).unwrap_or_else(|error| panic!("{error}"));
        let outcomes = buffer(device, &vec![0u32; lines.len() + 1]);
        for kernel in program.kernels() {
            let [first, second] = [(); 2].map(|()| buffer(device, &Vec::from_iter(0..SCRATCH_WORDS as u32)));
            let args = [Arg::Buffer(&outcomes), Arg::Buffer(&first), Arg::Buffer(&second), Arg::value(&1)];
            let items = if kernel.signature().uses_groups { GROUP } else { 1 };
            launch(device, kernel, &args, WorkSize::new([items]).with_group([items]));
        }
        device.queue().finish().unwrap();
        let faults = if options.is_empty() { Vec::new() } else { device.queue().take_faults().unwrap() };
        let mut failures = Vec::from_iter(faults.iter().map(ToString::to_string));
        for ((number, line), outcome) in (1..).zip(&lines).zip(&read::<u32>(device, &outcomes)[1..]) {
            if line.contains("CHECK(") && *outcome != 1 {
                failures.push(format!(
                    "{name}:{number} {}: {}",
                    if *outcome == 0 { "never ran" } else { "failed" },
                    line.trim()
                ));
            }
        }
        assert!(failures.is_empty(), "with {:?}:\n{}", device.info().features, failures.join("\n"));
    }
}

#[test]
fn arithmetic() {
    run_checks("arithmetic.cl");
}

#[test]
fn barriers() {
    run_checks("barriers.cl");
}

#[test]
fn contraction() {
    run_checks("contraction.cl");
}

#[test]
fn control_flow() {
    run_checks("control_flow.cl");
}

#[test]
fn pointers() {
    run_checks("pointers.cl");
}

#[test]
fn preprocessor() {
    run_checks("preprocessor.cl");
}

#[test]
fn structs() {
    run_checks("structs.cl");
}
