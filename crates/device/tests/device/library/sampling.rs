//! Reading images, against the specification's formulas for samplers and formats.

use bevy_opencl_device::compiler::ImageKind;
use bevy_opencl_device::{Addressing, Arg, ChannelOrder, ChannelType, Format, Image, Sampler, WorkSize};
use fastrand::Rng;

use crate::support::{buffer, device, kernel, launch, read};

const SIZE: [u32; 3] = [5, 3, 2];

/// The texels that a sampler takes along one axis, each with its weight. One outside the image is the border.
fn taps(sampler: Sampler, coordinate: f32, size: i32) -> Vec<(i32, f32)> {
    let in_first_copy = match sampler.addressing {
        Addressing::Repeat => coordinate - coordinate.floor(),
        Addressing::MirroredRepeat => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs(),
        _ => coordinate,
    };
    let u = if sampler.normalized { in_first_copy * size as f32 } else { coordinate };
    let address = |index: f32| match sampler.addressing {
        Addressing::Clamp => index as i32,
        Addressing::Repeat => (index as i32).rem_euclid(size),
        _ => (index as i32).clamp(0, size - 1),
    };
    if !sampler.linear {
        return vec![(address(u.floor()), 1.0)];
    }
    let first = (u - 0.5).floor();
    let fraction = u - 0.5 - first;
    vec![(address(first), 1.0 - fraction), (address(first + 1.0), fraction)]
}

fn sample(texels: &[f32], kind: ImageKind, sampler: Sampler, at: [f32; 4]) -> f32 {
    let [width, height, depth] = SIZE.map(u32::cast_signed);
    let layer = vec![((at[2].round_ties_even() as i32).clamp(0, depth - 1), 1.0)];
    let mut sum = 0.0;
    for (z, z_weight) in if kind == ImageKind::Image3d { taps(sampler, at[2], depth) } else { layer } {
        for (y, y_weight) in taps(sampler, at[1], height) {
            for (x, x_weight) in taps(sampler, at[0], width) {
                if (0..width).contains(&x) && (0..height).contains(&y) && (0..depth).contains(&z) {
                    sum += x_weight * y_weight * z_weight * texels[(x + width * (y + height * z)) as usize];
                }
            }
        }
    }
    sum
}

#[test]
fn samplers_address_and_filter_volumes_and_layers() {
    let mut rng = Rng::with_seed(6);
    let texels = Vec::from_iter((0..SIZE.iter().product()).map(|_| rng.f32()));
    // Sixty-fourths keep the arithmetic on coordinates exact, so the texels that are taken are certain.
    let places = Vec::from_iter((0..1000).map(|_| [(); 4].map(|()| rng.i32(-128..384) as f32 / 64.0)));
    let device = device();
    let (data, coordinates, out) = (buffer(device, &texels), buffer(device, &places), buffer(device, &[0f32; 1000]));
    let format = Format { order: ChannelOrder::R, channel: ChannelType::Float32 };
    let source = "kernel void test(global float *out, IMAGE image, sampler_t sampler, global const float4 *at) {
        out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
    }";
    for (kind, name) in [(ImageKind::Image3d, "image3d_t"), (ImageKind::Image2dArray, "image2d_array_t")] {
        let kernel = kernel(device, source, &format!("-D IMAGE={name}"));
        let image = Image::in_buffer(&data, kind, format, SIZE).unwrap();
        for (normalized, addressing) in [
            (false, Addressing::Clamp),
            (false, Addressing::ClampToEdge),
            (true, Addressing::Clamp),
            (true, Addressing::Repeat),
            (true, Addressing::MirroredRepeat),
        ] {
            for linear in [false, true] {
                let sampler = Sampler { normalized, addressing, linear };
                let args = [Arg::Buffer(&out), Arg::Image(&image), Arg::Sampler(sampler), Arg::Buffer(&coordinates)];
                launch(device, &kernel, &args, WorkSize::new([places.len() as u32]));
                for (&at, actual) in places.iter().zip(read::<f32>(device, &out)) {
                    let expected = sample(&texels, kind, sampler, at);
                    assert!(
                        (actual - expected).abs() < 1e-5,
                        "{name}, {sampler:?} at {at:?}: {actual}, not {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn texels_and_borders_have_the_colours_of_their_format() {
    use ChannelOrder::*;
    use ChannelType::*;
    let source = "kernel void test(global float4 *out, image2d_t image) {
        const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        for (int x = 0; x < 2; x++) out[x] = convert_float4(READ(image, sampler, (int2)(x, 0)));
    }";
    let bytes = [0x00, 0x80, 0xff, 0x3c, 0xff, 0x7f, 0x00, 0x3c];
    let cases = [
        (Rgba, Unorm8, "f", [0.0, 128.0 / 255.0, 1.0, 60.0 / 255.0], 0.0),
        (Bgra, Unorm8, "f", [1.0, 128.0 / 255.0, 0.0, 60.0 / 255.0], 0.0),
        (Rg, Snorm8, "f", [0.0, -1.0, 0.0, 1.0], 1.0),
        (Rgba, Snorm16, "f", [-1.0, 15615.0 / 32767.0, 1.0, 15360.0 / 32767.0], 0.0),
        (Rg, Float16, "f", [0.0, 1.0 + 255.0 / 1024.0, 0.0, 1.0], 1.0),
        (Rgba, Sint8, "i", [0.0, -128.0, -1.0, 60.0], 0.0),
        (R, Sint16, "i", [-32768.0, 0.0, 0.0, 1.0], 1.0),
        (R, Uint16, "ui", [32768.0, 0.0, 0.0, 1.0], 1.0),
    ];
    let device = device();
    let (data, out) = (buffer::<u8>(device, &bytes), buffer(device, &[0f32; 8]));
    for (order, channel, suffix, colour, border_alpha) in cases {
        let image = Image::in_buffer(&data, ImageKind::Image2d, Format { order, channel }, [1; 3]).unwrap();
        let kernel = kernel(device, source, &format!("-D READ=read_image{suffix}"));
        launch(device, &kernel, &[Arg::Buffer(&out), Arg::Image(&image)], WorkSize::new([1]));
        let (actual, expected) = (read::<f32>(device, &out), [colour, [0.0, 0.0, 0.0, border_alpha]].concat());
        let close = |(a, b): (&f32, &f32)| a == b || (b.fract() != 0.0 && (a - b).abs() < f32::EPSILON);
        assert!(actual.iter().zip(&expected).all(close), "{order:?} {channel:?} is {actual:?}, not {expected:?}");
    }
}
