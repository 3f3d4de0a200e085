//! Buffers and images, with no kernel.

use bevy_opencl::driver::{Buffer, Context, Image, ImageFormat, ImageType};

use super::{
    checks::{Check, Skipped, checks, expect},
    result_of,
};
use crate::Result;

pub const CHECKS: &[Check] = checks! {
    "write, copy, read" => copies,
    "fill" => fills,
    "map" => maps,
    "images" => images,
};

async fn copies(context: &Context) -> Result<()> {
    let (queue, bytes) = (context.queue(), Buffer::from_slice(context, &Vec::from_iter(0..=255u8))?);
    expect("a range", &result_of(queue.read(&bytes.slice(26..184)?)).await?, &Vec::from_iter(26..184))?;

    let data = Vec::from_iter(0..1_000_003u32);
    let (first, second) = (Buffer::zeroed(context, data.len())?, Buffer::zeroed(context, data.len())?);
    queue.write(&first, data.clone()).enqueue()?;
    queue.copy(&first, &second).enqueue()?;
    expect("a copy", &result_of(queue.read(&second)).await?, &data)
}

async fn fills(context: &Context) -> Result<()> {
    let (queue, buffer) = (context.queue(), Buffer::<u32>::zeroed(context, 4099)?);
    expect("a new buffer", &result_of(queue.read(&buffer)).await?, &[0; 4099])?;
    queue.fill(&buffer.slice(..12)?, &[1, 2, 3, 4]).enqueue()?;
    expect("a pattern", &result_of(queue.read(&buffer.slice(..13)?)).await?, &[1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 0])
}

async fn maps(context: &Context) -> Result<()> {
    let (queue, buffer) = (context.queue(), Buffer::from_slice(context, &[1u32, 2, 3])?);
    let mut mapping = result_of(queue.map_mut(&buffer)).await?;
    expect("a mapping", &mapping[..], &[1, 2, 3])?;
    mapping[1] = 20;
    drop(mapping);
    expect("a write through a mapping", &result_of(queue.read(&buffer)).await?, &[1, 20, 3])
}

async fn images(context: &Context) -> Result<()> {
    const RED: [u8; 4] = [255, 0, 0, 255];
    const BLUE: [u8; 4] = [0, 0, 255, 255];
    if !context.device().has_images() {
        return Err(Skipped("images").into());
    }
    let (queue, image) = (context.queue(), Image::zeroed(context, ImageType::D2, ImageFormat::RGBA8, [1920, 1080, 1])?);
    queue.fill_image(&image.region([0; 3], [960, 1080, 1])?, [1.0f32, 0.0, 0.0, 1.0]).enqueue()?;
    queue.write(&image.region([960, 0, 0], [960, 1080, 1])?, BLUE.repeat(960 * 1080)).enqueue()?;
    let left = result_of(queue.read(&image.region([10, 10, 0], [500, 1024, 1])?)).await?;
    expect("a filled region", &left, &RED.repeat(500 * 1024))?;
    let right = result_of(queue.read(&image.region([1000, 20, 0], [512, 512, 1])?)).await?;
    expect("a written region", &right, &BLUE.repeat(512 * 512))
}
