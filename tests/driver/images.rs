//! Images, their formats, pictures and samplers.

use std::io::Cursor;

use bevy_opencl::driver::{ChannelOrder::*, ChannelType::*, ClErrorKind::*, ImageType::*, *};
use image::DynamicImage;

use crate::{double, double::run_with_double, support::*};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

fn rgba(context: &Context, image_type: ImageType, size: [usize; 3]) -> Image {
    Image::zeroed(context, image_type, ImageFormat::RGBA8, size).unwrap()
}

fn ramp(image: &Image) -> Vec<u8> {
    (0..image.size().iter().product::<usize>() * image.format().pixel_bytes())
        .map(|index| (index % 60 + 1) as u8)
        .collect()
}

#[test]
fn each_half_keeps_its_colour() {
    let context = context();
    require!(context.device().has_images(), "images");
    let (queue, image) = (context.queue(), rgba(&context, D2, [1920, 1080, 1]));
    let part = |[x, y]: [usize; 2], [width, height]: [usize; 2]| image.region([x, y, 0], [width, height, 1]).unwrap();
    queue.fill_image(&part([0, 0], [960, 1080]), [1.0, 0.0, 0.0, 1.0]).enqueue().unwrap();
    queue.fill_image(&part([960, 0], [960, 1080]), [0.0, 0.0, 1.0, 1.0]).enqueue().unwrap();
    assert!(read(&context, &part([10, 10], [500, 1024])) == RED.repeat(500 * 1024));
    assert!(read(&context, &part([1000, 20], [512, 512])) == BLUE.repeat(512 * 512));
    refused(queue.fill_image(&image, [1u32; 4]).enqueue(), Invalid, "[f32; 4]");
}

#[test]
fn every_type_and_format_starts_zeroed_and_keeps_its_bytes() {
    let context = context();
    require!(context.device().has_images(), "images");
    for (image_type, size) in SHAPES {
        let formats = ImageFormat::supported(&context, image_type, Access::ReadWrite).unwrap();
        assert!(formats.contains(&ImageFormat::RGBA8), "{image_type:?}");
        for format in formats {
            let image = Image::zeroed(&context, image_type, format, size).unwrap();
            assert_eq!((image.image_type(), image.format(), image.size()), (image_type, format, size));
            assert_eq!(read(&context, &image), vec![0; ramp(&image).len()], "{image:?}");
            context.queue().write(&image, ramp(&image)).enqueue().unwrap();
            assert_eq!(read(&context, &image), ramp(&image), "{image:?}");
        }
    }
}

#[test]
fn every_type_copies_to_images_and_buffers() {
    let context = context();
    require!(context.device().has_images(), "images");
    let queue = context.queue();
    for (image_type, size) in SHAPES {
        let (first, second) = (rgba(&context, image_type, size), rgba(&context, image_type, size));
        let bytes = ramp(&first);
        let (source, target) =
            (buffer(&context, bytes.clone()), Buffer::<u8>::zeroed(&context, bytes.len() + 16).unwrap());
        let end = target.slice(16..).unwrap();
        if image_type == ImageType::D1Array && context.device().platform().name() == "NVIDIA CUDA" {
            refused(queue.copy(&source, &first).enqueue(), ClErrorKind::Unsupported, "1D array");
            refused(queue.copy(&second, &end).enqueue(), ClErrorKind::Unsupported, "1D array");
            continue;
        }
        for copy in [queue.copy(&source, &first), queue.copy(&first, &second), queue.copy(&second, &end)] {
            copy.enqueue().unwrap();
        }
        assert_eq!(read(&context, &target)[16..], bytes, "{first:?}");
        assert!(first.pitches().unwrap()[0] >= 4 * size[0], "{first:?}");
        refused(queue.copy(&first, &first).enqueue(), Invalid, "overlap");
    }
}

#[test]
fn a_mapped_region_changes_only_its_own_pixels() {
    let context = context();
    require!(context.device().has_images(), "images");
    let queue = context.queue();
    for (image_type, size) in SHAPES {
        let image = rgba(&context, image_type, size);
        let mut expected = ramp(&image);
        queue.write(&image, &*expected).enqueue().unwrap();
        let (origin, part) = (size.map(|len| len.min(2) - 1), size.map(|len| len.min(2)));
        let region = image.region(origin, part).unwrap();
        let rows = || (0..part[2]).flat_map(|z| (0..part[1]).map(move |y| (y, z)));
        let start = |y, z| (((origin[2] + z) * size[1] + origin[1] + y) * size[0] + origin[0]) * 4;

        let mapping = queue.map(&region).wait().unwrap();
        let [row, slice] = mapping.pitches();
        for (y, z) in rows() {
            assert_eq!(mapping[z * slice + y * row..][..8], expected[start(y, z)..][..8], "{image:?}");
        }
        drop(mapping);

        let mut mapping = queue.map_discarding(&region).wait().unwrap();
        let [row, slice] = mapping.pitches();
        for (y, z) in rows() {
            mapping[z * slice + y * row..][..4].copy_from_slice(&RED);
            expected[start(y, z)..][..8].copy_from_slice(&[RED, [0; 4]].concat());
        }
        drop(mapping);
        assert_eq!(read(&context, &image), expected, "{image:?}");
    }
}

#[test]
fn every_type_fills_only_its_region() {
    let context = context();
    require!(context.device().has_images(), "images");
    for (image_type, size) in SHAPES {
        let image = Image::zeroed(&context, image_type, ImageFormat::new(Rgba, Uint8), size).unwrap();
        let last_two = image.region([size[0] - 2, size[1] - 1, size[2] - 1], [2, 1, 1]).unwrap();
        let filled = context.queue().fill_image(&last_two, [1u32, 2, 3, 4]).enqueue();
        if image_type == D1Buffer {
            refused(filled, Unsupported, "`fill` its buffer");
            continue;
        }
        filled.unwrap();
        let expected = [vec![0; ramp(&image).len() - 8], [1, 2, 3, 4].repeat(2)].concat();
        assert_eq!(read(&context, &image), expected, "{image:?}");
    }
}

#[test]
fn an_image_over_part_of_a_buffer_is_right_or_refused() {
    let context = context();
    require!(context.device().has_images(), "images");
    let start = context.device().limits().alignment / 4;
    let pixels = buffer(&context, [vec![[0; 4]; start], vec![RED, BLUE]].concat());
    match Image::from_buffer(&context, &pixels.slice(start..).unwrap(), ImageFormat::RGBA8) {
        Ok(image) => assert_eq!(read(&context, &image.region([1, 0, 0], [1; 3]).unwrap()), BLUE),
        error => refused(error, Unsupported, "from the start"),
    }
}

#[test]
fn an_image_over_a_buffer_shares_its_bytes() {
    let context = context();
    require!(context.device().has_images(), "images");
    let pixels = buffer(&context, [RED, BLUE]);
    let image = Image::from_buffer(&context, &pixels, ImageFormat::RGBA8).unwrap();
    assert_eq!(read(&context, &image), [RED, BLUE].concat());
    let source =
        "kernel void look(read_only image1d_buffer_t image, global float4 *out) { *out = read_imagef(image, 1); }";
    let (mut look, out) = (kernel(&context, source), buffer(&context, [9f32; 4]));
    look.set_arg("image", &image).unwrap();
    look.set_arg("out", &out).unwrap();
    context.queue().write(&pixels.slice(1..).unwrap(), [RED]).enqueue().unwrap();
    drop(pixels);
    launch(&context.queue(), &look, 1).enqueue().unwrap();
    assert_eq!(read(&context, &out), [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_sub_buffer_copies_to_and_from_an_image() {
    let context = context();
    require!(context.device().has_images(), "images");
    let (queue, step) = (context.queue(), context.device().limits().alignment / 4);
    let (whole, image) = (buffer(&context, 0..3 * step as u32), rgba(&context, D2, [2, 2, 1]));
    queue.copy(&whole.sub_buffer(step..step + 4).unwrap(), &image).enqueue().unwrap();
    queue.copy(&image, &whole.sub_buffer(2 * step..).unwrap().slice(4..8).unwrap()).enqueue().unwrap();
    assert_eq!(read(&context, &whole)[2 * step + 4..][..4], [0, 1, 2, 3].map(|index| step as u32 + index));
}

#[test]
fn an_unknown_format_is_skipped() {
    require!(device().has_images(), "images");
    run_with_double("images::an_unknown_format_is_skipped", &[double::EXOTIC], |_| {
        let context = context();
        let formats = ImageFormat::supported(&context, D2, Access::ReadOnly).unwrap();
        assert!(formats.contains(&ImageFormat::RGBA8));
        Image::with_access(&context, D2, formats[0], [1; 3], Access::ReadOnly).unwrap();
    });
}

#[test]
fn every_order_and_type_has_its_size() {
    let orders = [R, A, Intensity, Luminance, Rg, Ra, Rx, Rgb, Rgx, Rgba, Bgra, Argb, Rgbx];
    let sizes = orders.map(|order| ImageFormat::new(order, Unorm8).pixel_bytes());
    assert_eq!(sizes, [1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 4]);
    let types = [Snorm8, Unorm8, Sint8, Uint8, Snorm16, Unorm16, Sint16, Uint16, Float16, Sint32, Uint32, Float32];
    assert_eq!(types.map(|channel| ImageFormat::new(R, channel).pixel_bytes()), [1, 1, 1, 1, 2, 2, 2, 2, 2, 4, 4, 4]);
    assert_eq!([Unorm565, Unorm555, Unorm101010].map(|packed| ImageFormat::new(Rgb, packed).pixel_bytes()), [2, 2, 4]);
}

#[test]
fn what_the_device_cannot_make_is_refused() {
    let context = context();
    require!(context.device().has_images(), "images");
    let make = |format, size| Image::zeroed(&context, D2, format, size);
    for size in [[0, 1, 1], [1, 1, 2], [usize::MAX, 1, 1]] {
        refused(make(ImageFormat::RGBA8, size), Invalid, "not between");
    }
    refused(make(ImageFormat::new(R, Unorm565), [1; 3]), Unsupported, "Unorm565");
    refused(Sampler::new(&context, false, Addressing::Repeat, Filter::Linear), Invalid, "normalised");
}

#[test]
fn pictures_survive_the_device_and_a_file() {
    let context = context();
    require!(context.device().has_images(), "images");
    let eight = DynamicImage::from(image::RgbaImage::from_fn(7, 3, |x, y| [x as u8, y as u8, 9, 200].into()));
    for picture in [eight.clone(), eight.to_rgba16().into(), eight.to_rgba32f().into()] {
        assert_eq!(Image::from_picture(&context, &picture).unwrap().to_picture(&context.queue()).unwrap(), picture);
    }
    let region = Image::from_picture(&context, &eight).unwrap().region([2, 1, 0], [4, 2, 1]).unwrap();
    let mut file = Cursor::new(Vec::new());
    region.to_picture(&context.queue()).unwrap().write_to(&mut file, image::ImageFormat::Png).unwrap();
    assert_eq!(image::load_from_memory(file.get_ref()).unwrap(), eight.crop_imm(2, 1, 4, 2));
    refused(rgba(&context, D3, [2; 3]).to_picture(&context.queue()), Invalid, "flat");
}

#[test]
fn a_kernel_writes_an_image() {
    let context = context();
    require!(context.device().has_images(), "images");
    let source = "kernel void paint(write_only image2d_t image) {
        int x = get_global_id(0);
        write_imagef(image, (int2)(x, 0), (float4)(1 - x, 0, x, 1));
    }";
    let mut paint = kernel(&context, source);
    let image = Image::with_access(&context, D2, ImageFormat::RGBA8, [2, 1, 1], Access::WriteOnly).unwrap();
    refused(paint.set_arg(0, &rgba(&context, D3, [2; 3])), Argument, "image3d_t");
    refused(paint.set_arg(0, &image.region([0; 3], [1; 3]).unwrap()), Argument, "region");
    paint.set_arg(0, &image).unwrap();
    launch(&context.queue(), &paint, 2).enqueue().unwrap();
    assert_eq!((image.access(), read(&context, &image)), (Access::WriteOnly, [RED, BLUE].concat()));
}

#[test]
fn samplers_address_and_filter() {
    use {Addressing::*, Filter::*};
    let context = context();
    require!(context.device().has_images(), "images");
    let source = "kernel void look(read_only image2d_t image, sampler_t sampler, float x, global float *red) {
        *red = read_imagef(image, sampler, (float2)(x, 0.5f)).x;
    }";
    let (mut look, red, image) = (kernel(&context, source), buffer(&context, [0f32]), rgba(&context, D2, [2, 1, 1]));
    context.queue().write(&image, [51, 0, 0, 0, 255, 0, 0, 0]).enqueue().unwrap();
    look.set_arg("image", &image).unwrap();
    look.set_arg("red", &red).unwrap();
    for (normalized, addressing, filter, x, expected) in [
        (false, None, Nearest, 1.5f32, 1.0),
        (false, Clamp, Nearest, 5.0, 0.0),
        (false, ClampToEdge, Nearest, 5.0, 1.0),
        (false, ClampToEdge, Linear, 1.0, 0.6),
        (true, ClampToEdge, Nearest, 0.75, 1.0),
        (true, Repeat, Nearest, 1.25, 0.2),
        (true, MirroredRepeat, Nearest, 1.25, 1.0),
    ] {
        let sampler = Sampler::new(&context, normalized, addressing, filter).unwrap();
        assert_eq!((sampler.is_normalized(), sampler.addressing(), sampler.filter()), (normalized, addressing, filter));
        look.set_arg("sampler", &sampler).unwrap();
        look.set_arg("x", Arg::value(&x)).unwrap();
        launch(&context.queue(), &look, 1).enqueue().unwrap();
        let found = read(&context, &red)[0];
        assert!((found - expected).abs() < 0.01, "{sampler:?} gave {found}");
    }
}

#[test]
fn a_sampler_behind_a_typedef_is_refused() {
    let context = context();
    require!(context.device().has_images(), "images");
    let source = "typedef sampler_t first; typedef first how; typedef ulong wide;
    kernel void look(read_only image2d_t image, const SAMPLER sampler, wide x, global float *red) {
        *red = read_imagef(image, sampler, (int2)(x, 0)).x;
    }";
    let build = |sampler| Program::build(&context, &[source], &format!("-D SAMPLER={sampler}"));
    // Our own compiler sees through it.
    let sampler_type = if context.device().is_builtin() { "how" } else { "sampler_t" };
    if sampler_type != "how" {
        refused(build("how"), ClErrorKind::Build, "`how`, which is a `typedef` of `sampler_t`");
    }

    let mut look = build(sampler_type).unwrap().kernel("look").unwrap();
    let (red, image) = (buffer(&context, [0f32]), rgba(&context, D2, [2, 1, 1]));
    context.queue().write(&image, [0, 0, 0, 0, 255, 0, 0, 0]).enqueue().unwrap();
    let sampler = Sampler::new(&context, false, Addressing::ClampToEdge, Filter::Nearest).unwrap();
    for (index, arg) in [(&image).into(), (&sampler).into(), Arg::value(&5u64), (&red).into()].into_iter().enumerate() {
        look.set_arg(index, arg).unwrap();
    }
    launch(&context.queue(), &look, 1).enqueue().unwrap();
    assert_eq!(read(&context, &red), [1.0]);
}
