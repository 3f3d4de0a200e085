//! The tests that each driver is expected to skip. Any other skip fails its test, so that a device which has lost a
//! feature does not look like one that has passed.

use std::{io::Write, sync::OnceLock};

use bevy_opencl::driver::{Context, Device};

const POCL: &str = "Portable Computing Language";
/// Only a machine with a second driver has it.
const NEIGHBOUR: &str = "neighbour on another platform";
const POCL_FAULTS: [&str; 2] = ["compiler that is known to crash on recursion", "driver that misreads such an image"];
const DEBIANS_POCL: &str = "PoCL from Debian beside it";
const CLBLAST: &str = "CLBlast (libclblast1) beside it";
const GL_SHARING: &str = "cl_khr_gl_sharing";
const GL_FOR_WGPU: &str = "GL that wgpu can draw with";
const SUB_DEVICES: &str = "sub-devices";

/// What the tests may find missing on `device`.
fn expected(device: &Device) -> Vec<&'static str> {
    let mut missing = match device.platform().name() {
        POCL if device.driver_version().at_least(7, 0) => vec![GL_SHARING, NEIGHBOUR, DEBIANS_POCL],
        POCL => vec![GL_SHARING, NEIGHBOUR],
        "rusticl" => vec![
            GL_SHARING,
            SUB_DEVICES,
            "doubles",
            "out-of-order queues",
            "buffers beyond 4 GiB",
            "warnings in the log of a good build",
            "loops of over 65,535 turns",
        ],
        "Oclgrind" => vec![],
        "Built-in" => vec![
            "OpenCL library",
            GL_SHARING,
            SUB_DEVICES,
            "out-of-order queues",
            "buffers beyond 4 GiB",
            "warnings in the log of a good build",
        ],
        "Intel(R) OpenCL" => vec![GL_SHARING, NEIGHBOUR, DEBIANS_POCL],
        "NVIDIA CUDA" => vec![SUB_DEVICES, CLBLAST, "driver that finds hangs by waiting", GL_FOR_WGPU],
        _ => vec![],
    };
    if device.platform().name() != POCL {
        missing.extend(POCL_FAULTS);
    }
    if device.is_builtin() && device.name().contains("llvmpipe") {
        missing.push("loops of over 65,535 turns");
    }
    if device.is_builtin() && device.name().contains("NVIDIA") {
        missing.push(GL_FOR_WGPU);
    }
    if device.is_builtin() && std::env::var_os("BEVY_OPENCL_WEBGPU").is_some() {
        missing.push("doubles");
    }
    if cfg!(windows) {
        missing.extend([CLBLAST, DEBIANS_POCL]);
    }
    missing
}

/// Notes that a test leaves out what needs `what`, and fails it unless that is expected of the device.
#[track_caller]
pub fn skip(what: &str) {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    let device = DEVICE.get_or_init(|| Context::best().unwrap().device().clone());
    let platform = device.platform().name();
    assert!(
        expected(device).contains(&what),
        "the device has no {what}; if that is right for `{platform}`, add it to tests/common/skips.rs"
    );
    // This gets past the harness's capture, so that a skip shows in every run.
    let line = format!("{} skipped: the device has no {what}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
