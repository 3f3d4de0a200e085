//! Images: their transfers, and how kernels see them.

use bevy_opencl_device::{
    Addressing, Arg, ChannelOrder, ChannelType, Format, Image, Region, Sampler, WorkSize, compiler::ImageKind,
};

use crate::support::{buffer, device, kernel, launch, read, receive};

const BYTES: Format = Format { order: ChannelOrder::R, channel: ChannelType::Uint8 };

fn pixels(image: &Image, region: Region) -> Vec<u8> {
    receive(device(), device().queue().read_image(image, region).unwrap())
}

#[test]
fn regions_are_written_filled_and_copied() {
    let (queue, image) = (device().queue(), device().image(ImageKind::Image3d, BYTES, [3, 3, 2]).unwrap());
    let corner = Region { origin: [1, 1, 0], size: [2, 2, 1] };
    queue.write_image(&image, corner, &[1, 2, 3, 4]).unwrap();
    queue.copy_image(&image, corner, &image, [0, 0, 1]).unwrap();
    queue.fill_image(&image, Region { origin: [2, 0, 0], size: [1, 1, 2] }, [300; 4]).unwrap();
    assert_eq!(pixels(&image, image.region()), [0, 0, 255, 0, 1, 2, 0, 3, 4, 1, 2, 255, 3, 4, 0, 0, 0, 0]);
    assert_eq!(pixels(&image, Region { origin: [1, 1, 0], size: [1, 2, 2] }), [1, 3, 4, 0]);
}

#[test]
fn bad_images_and_regions_are_refused() {
    for size in [[0, 1, 1], [1, 1, 2], [u32::MAX, 1, 1], [Image::MAX_SIDE, Image::MAX_SIDE, 1]] {
        assert!(device().image(ImageKind::Image2d, BYTES, size).is_err(), "{size:?}");
    }
    assert!(Image::in_buffer(&device().buffer(3).unwrap(), ImageKind::Image1dBuffer, BYTES, [4, 1, 1]).is_err());
    let image = device().image(ImageKind::Image2d, BYTES, [2, 2, 1]).unwrap();
    assert!(device().queue().write_image(&image, image.region(), &[0; 3]).is_err());
    for origin in [[1, 0, 0], [0, 0, 1], [u32::MAX, 0, 0]] {
        assert!(device().queue().read_image(&image, Region { origin, ..image.region() }).is_err());
    }
}

#[test]
fn a_fill_and_a_kernel_agree_on_every_format() {
    let source = "kernel void test(write_only image2d_t image, TYPE color) { WRITE(image, (int2)(1, 0), color); }";
    let [floats, signed, unsigned] = [("float4", "f"), ("int4", "i"), ("uint4", "ui")]
        .map(|(ty, suffix)| kernel(device(), source, &format!("-D TYPE={ty} -D WRITE=write_image{suffix}")));
    for format in Format::all() {
        use ChannelType::*;
        let (kernel, color) = match format.channel {
            Sint8 | Sint16 | Sint32 => (&signed, [-5, 200, -70_000, 9i32].map(i32::cast_unsigned)),
            Uint8 | Uint16 | Uint32 => (&unsigned, [5, 300, 70_000, 9]),
            _ => (&floats, [0.3, -0.7, 1.5, 0.125].map(f32::to_bits)),
        };
        let [filled, written] = [(); 2].map(|()| device().image(ImageKind::Image2d, format, [3, 1, 1]).unwrap());
        device().queue().fill_image(&filled, Region { origin: [1, 0, 0], size: [1; 3] }, color).unwrap();
        launch(device(), kernel, &[Arg::Image(&written), Arg::value(&color)], WorkSize::new([1]));
        assert_eq!(pixels(&written, written.region()), pixels(&filled, filled.region()), "{format:?}");
    }
}

#[test]
fn kernels_see_each_kind_of_image() {
    let data = buffer(device(), &Vec::from_iter(0..24u8));
    for (kind, size, ty, place, expected) in [
        (ImageKind::Image1d, [24, 1, 1], "image1d_t", "5", 5),
        (ImageKind::Image1dBuffer, [24, 1, 1], "image1d_buffer_t", "7", 7),
        (ImageKind::Image1dArray, [4, 6, 1], "image1d_array_t", "(int2)(1, 5)", 21),
        (ImageKind::Image2d, [6, 4, 1], "image2d_t", "(int2)(1, 3)", 19),
        (ImageKind::Image2dArray, [2, 3, 4], "image2d_array_t", "(int4)(1, 2, 3, 0)", 23),
        (ImageKind::Image3d, [4, 3, 2], "image3d_t", "(int4)(2, 1, 1, 0)", 18),
    ] {
        let source = format!("kernel void test(global uint *out, {ty} in) {{ *out = read_imageui(in, {place}).x; }}");
        let (out, image) = (device().buffer(4).unwrap(), Image::in_buffer(&data, kind, BYTES, size).unwrap());
        launch(device(), &kernel(device(), &source, ""), &[Arg::Buffer(&out), Arg::Image(&image)], WorkSize::new([1]));
        assert_eq!(read::<u32>(device(), &out), [expected], "{kind:?}");
    }
}

#[test]
fn samplers_are_arguments() {
    let source = "kernel void test(global float *out, image1d_t in, sampler_t how, float x) {
        *out = read_imagef(in, how, x).x;
    }";
    let format = Format { order: ChannelOrder::R, channel: ChannelType::Float32 };
    let data = buffer(device(), &[1f32, 2.0, 4.0, 8.0]);
    let image = Image::in_buffer(&data, ImageKind::Image1d, format, [4, 1, 1]).unwrap();
    let (kernel, out) = (kernel(device(), source, ""), device().buffer(4).unwrap());
    for (normalized, addressing, linear, x, expected) in [
        (false, Addressing::None, true, 2f32, 3.0),
        (false, Addressing::ClampToEdge, false, 9.0, 8.0),
        (false, Addressing::Clamp, false, 9.0, 0.0),
        (true, Addressing::Repeat, false, 1.3, 2.0),
        (true, Addressing::MirroredRepeat, false, 1.3, 4.0),
    ] {
        let sampler = Sampler { normalized, addressing, linear };
        let args = [Arg::Buffer(&out), Arg::Image(&image), Arg::Sampler(sampler), Arg::value(&x)];
        launch(device(), &kernel, &args, WorkSize::new([1]));
        assert_eq!(read::<f32>(device(), &out), [expected], "{sampler:?}");
    }
}
