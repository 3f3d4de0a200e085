//! Generated programs give the same integers here as on PoCL. `SEEDS=100..200` tries others.

mod expressions;
mod program;
mod types;

use std::{env, fs};

use bevy_opencl_device::{Arg, Device, WorkSize};
use program::{GROUP, OWNED};

use crate::support::{buffer, device, read, web_device};

const ITEMS: usize = 4 * GROUP;
const OUTPUTS: usize = ITEMS * OWNED + 1;

fn seeds() -> Vec<u64> {
    // NVIDIA's driver gets 24 wrong if a `long` is WGSL's `u64`.
    let Ok(text) = env::var("SEEDS") else { return (0..8).chain([24]).collect() };
    let (start, end) = text.split_once("..").expect("SEEDS is a range");
    (start.parse().unwrap()..end.parse().unwrap()).collect()
}

fn on_pocl(source: &str, input: &[u64]) -> ocl::Result<Vec<u64>> {
    let is_pocl = |platform: &ocl::Platform| platform.name().is_ok_and(|name| name.contains("Portable"));
    let platform = ocl::Platform::list().into_iter().find(is_pocl).expect("PoCL is installed");
    let mut program = ocl::Program::builder();
    program.src(source).cmplr_opt("-w -D ONE_ENTRY");
    let queue = ocl::ProQue::builder().platform(platform).prog_bldr(program).dims(ITEMS).build()?;
    let mut output = vec![0; OUTPUTS];
    let out = queue.buffer_builder::<u64>().len(OUTPUTS).copy_host_slice(&output).build()?;
    let input = queue.buffer_builder::<u64>().copy_host_slice(input).build()?;
    let kernel = queue.kernel_builder("test").arg(&out).arg(&input).local_work_size(GROUP).build()?;
    // SAFETY: A generated program stays inside both buffers.
    unsafe { kernel.enq()? };
    out.read(&mut output).enq()?;
    Ok(output)
}

fn on_builtin(device: &Device, source: &str, input: &[u64]) -> bevy_opencl_device::Result<Vec<u64>> {
    let kernel = device.build("generated.cl", source, "")?.kernel("test")?;
    let (out, input) = (buffer(device, &[0u64; OUTPUTS]), buffer(device, input));
    let size = WorkSize::new([ITEMS as u32]).with_group([GROUP as u32]);
    device.queue().launch(&kernel.prepare(&[Arg::Buffer(&out), Arg::Buffer(&input)], size)?)?;
    Ok(read(device, &out))
}

#[test]
fn generated_programs_match_pocl() {
    let mut failures = Vec::new();
    for seed in seeds() {
        let source = program::generate(seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let input = Vec::from_iter((0..ITEMS).map(|_| rng.u64(..)));
        let expected = on_pocl(&source, &input).unwrap_or_else(|error| panic!("{source}\nseed {seed}: {error}"));
        // Every other program gets only what a browser has.
        let device = if seed % 2 == 0 { device() } else { web_device() };
        let problem = match on_builtin(device, &source, &input) {
            Ok(actual) if actual == expected => continue,
            Ok(actual) => format!("element {:?} differs", actual.iter().zip(&expected).position(|(a, b)| a != b)),
            Err(error) => error.to_string(),
        };
        let path = env::temp_dir().join(format!("generated_{seed}.cl"));
        fs::write(&path, source).unwrap();
        failures.push(format!("{}: {problem}", path.display()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
