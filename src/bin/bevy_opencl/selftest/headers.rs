//! The kernel headers, against published numbers and Bevy's maths.

use bevy::math::{Mat3, Quat, Vec3};
use bevy_opencl::{
    ClBuildOptions, ClCache, ClProgram,
    driver::{Buffer, Context, Kernel},
};
use bytemuck::Pod;

use super::{
    checks::{Check, Skipped, checks, expect, expect_close},
    result_of,
};
use crate::Result;

pub const CHECKS: &[Check] = checks! {
    "random.h" => random,
    "java_random.h" => java_integers,
    "java_random.h, doubles" => java_doubles,
    "matrix.h, quat.h" => matrices,
    "color.h, noise.h" => colors_and_noise,
};

/// A kernel of `selftest.cl`. Each is built alone, so that one that does not build fails no other.
pub fn kernel(context: &Context, name: &str) -> Result<Kernel> {
    let program = ClProgram::from_source("selftest.cl", include_str!("selftest.cl"));
    let options = ClBuildOptions::default().define(name.to_uppercase(), 1);
    Ok(program.build(context, &options, &ClCache::off())?.kernel(name)?)
}

/// What `items` work-items write to the kernel's `out`, which has as many elements as the kernel's comment says.
async fn output<T: Pod + Send + Sync>(context: &Context, name: &str, items: usize, len: usize) -> Result<Vec<T>> {
    let (queue, out, mut kernel) = (context.queue(), Buffer::zeroed(context, len)?, kernel(context, name)?);
    kernel.set_arg("out", &out)?;
    // SAFETY: each caller in this file gives its kernel the length that it writes.
    unsafe { queue.launch(&kernel, items) }.enqueue()?;
    result_of(queue.read(&out)).await
}

async fn random(context: &Context) -> Result<()> {
    const ITEMS: usize = 10 << 10;
    let out: Vec<u32> = output(context, "random_points", ITEMS, 4 + ITEMS).await?;
    expect("Philox of zeros", &out[..4], &[0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8])?;
    let hits: f64 = out[4..].iter().copied().map(f64::from).sum();
    expect_close("π", &[(4.0 * hits / (ITEMS << 10) as f64) as f32], &[std::f32::consts::PI], 0.002)
}

/// The numbers here and below are OpenJDK 17's.
async fn java_integers(context: &Context) -> Result<()> {
    let wanted = [1, 234785527, 96, 42535, 5694868678511409995, 0.27707845f32.to_bits().into()];
    expect::<i64>("the draws of seed 42", &output(context, "java_integers", 1, 6).await?, &wanted)
}

async fn java_doubles(context: &Context) -> Result<()> {
    if !context.device().has_doubles() {
        return Err(Skipped("doubles").into());
    }
    let wanted = [1.1419053154730547, 0.9194079489827879, -0.9498666368908959, -1.1069902863993377];
    expect::<f64>("the Gaussians of seed 42", &output(context, "java_gaussians", 1, 4).await?, &wanted)
}

async fn matrices(context: &Context) -> Result<()> {
    let out: Vec<f32> = output(context, "matrices", 1, 12).await?;
    expect_close("a matrix times its inverse", &out[..9], &Mat3::IDENTITY.to_cols_array(), 1e-4)?;
    expect_close("a rotation", &out[9..], &(Quat::from_rotation_z(0.5) * Vec3::new(1.0, 2.0, 3.0)).to_array(), 1e-4)
}

async fn colors_and_noise(context: &Context) -> Result<()> {
    let out: Vec<f32> = output(context, "colors_and_noise", 1, 8).await?;
    expect_close("orange", &out[..6], &[1.0, 0.5, 0.0, 1.0, 0.214_041, 0.0], 1e-4)?;
    expect_close("noise at a whole coordinate", &out[6..7], &[0.0], 1e-6)?;
    expect("whether noise between them is within 1, and not 0", &[out[7] != 0.0 && out[7].abs() <= 1.0], &[true])
}
