//! The time from source to WGSL, and how it grows.

use std::hint::black_box;

use bevy_opencl_device::compiler::{Argument, Options, ParameterKind, Source, Specialization, compile};

use crate::{PARTICLES, Result, find_header, medians};

pub fn report() -> Result {
    let copy = |index| {
        PARTICLES
            .replace("void scatter", &format!("void scatter{index}"))
            .replace("void advance", &format!("void advance{index}"))
    };
    let ten_copies = String::from_iter((0..10).map(copy));
    let [once, tenfold] = medians([&|| to_wgsl(PARTICLES), &|| to_wgsl(&ten_copies)])?;
    println!("\nparticles.cl to WGSL: {once:.2} ms");
    println!("Ten copies of it: {tenfold:.2} ms, {:.1} times as long", tenfold / once);

    // Each line has two branches, so the longer kernel is close to the limit.
    let [short, long] = [200, 2000].map(long_kernel);
    let [once, tenfold] = medians([&|| to_wgsl(&short), &|| to_wgsl(&long)])?;
    println!("One kernel of 200 lines: {once:.2} ms. Ten times the lines take {:.1} times as long", tenfold / once);
    Ok(())
}

fn long_kernel(lines: usize) -> String {
    let line = |index| format!("float v{index} = data[{index}] * sum; if (v{index} > 1) sum += fmin(v{index}, 2);\n");
    format!(
        "kernel void test(global float *data) {{ float sum = 1;\n{} *data = sum; }}",
        String::from_iter((0..lines).map(line))
    )
}

/// Compiles every kernel, as for a browser.
fn to_wgsl(text: &str) -> Result {
    let program =
        compile(&Source { name: "bench.cl".into(), text: text.into() }, &Options::default(), &mut find_header)?;
    for kernel in program.kernels() {
        let arguments = kernel.parameters.iter().zip(0..).map(|(parameter, allocation)| match parameter.kind {
            ParameterKind::Pointer { .. } => Argument::Buffer { allocation, guarded: false },
            _ => Argument::Value,
        });
        let specialization =
            Specialization { group_size: [256, 1, 1], partial_groups: true, arguments: arguments.collect() };
        black_box(program.lower(&kernel.name, &specialization)?);
    }
    Ok(())
}
