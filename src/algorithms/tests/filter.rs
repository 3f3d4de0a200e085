//! Image filters against plain loops in `f64`.

use bevy::math::{DVec4, IVec2, UVec2, Vec4};
use bytemuck::{cast_slice, pod_collect_to_vec};

use super::{Direct, Real, tunings};
use crate::{
    algorithms::ImageFilter,
    driver::{Addressing, ChannelOrder, ChannelType, Image, ImageFormat, ImageType},
};

const EDGES: [Addressing; 4] =
    [Addressing::ClampToEdge, Addressing::Clamp, Addressing::Repeat, Addressing::MirroredRepeat];

/// Gives the pixel at an offset from the one that is being worked out.
type Read<'a> = &'a dyn Fn(i32, i32) -> DVec4;

fn check(
    direct: &mut Direct,
    size: [i32; 2],
    edges: Addressing,
    filter: ImageFilter,
    expected: impl Fn(Read) -> DVec4,
) {
    let ([width, height], format) = (size, ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float32));
    let pixels: Vec<Vec4> = pod_collect_to_vec(&f32::random(4 * (width * height) as usize));
    let [input, output] = [(); 2].map(|()| {
        Image::zeroed(direct.queue.context(), ImageType::D2, format, [width as usize, height as usize, 1]).unwrap()
    });
    direct.queue.write(&input, cast_slice(&pixels)).enqueue().unwrap();
    let filter = filter.with_edges(edges);
    direct.algorithms.filter(&direct.queue, &input, &output, &filter).unwrap();
    let found: Vec<Vec4> = pod_collect_to_vec(&direct.queue.read(&output).wait().unwrap());

    let place = |at: i32, len: i32| match edges {
        Addressing::ClampToEdge => Some(at.clamp(0, len - 1)),
        Addressing::Repeat => Some(at.rem_euclid(len)),
        Addressing::MirroredRepeat => Some(at.rem_euclid(2 * len).min((-1 - at).rem_euclid(2 * len))),
        _ => (0..len).contains(&at).then_some(at),
    };
    for (i, found) in (0..).zip(found) {
        let at = IVec2::new(i % width, i / width);
        let read = |dx, dy| match place(at.x + dx, width).zip(place(at.y + dy, height)) {
            Some((x, y)) => pixels[(y * width + x) as usize].as_dvec4(),
            None => DVec4::ZERO,
        };
        let expected = expected(&read);
        assert!(
            found.as_dvec4().abs_diff_eq(expected, 5e-6),
            "{filter:?} at {at} of {size:?}: {found}, not {expected}"
        );
    }
}

fn window(radius: i32) -> impl Iterator<Item = (i32, i32)> {
    (-radius..=radius).flat_map(move |y| (-radius..=radius).map(move |x| (x, y)))
}

fn gaussian(sigma: f64, radius: i32) -> impl Fn(Read) -> DVec4 {
    let weights =
        Vec::from_iter(window(radius).map(|(x, y)| (-f64::from(x * x + y * y) / (2.0 * sigma * sigma)).exp()));
    let total: f64 = weights.iter().sum();
    move |read| window(radius).zip(&weights).map(|((x, y), weight)| read(x, y) * *weight).sum::<DVec4>() / total
}

fn mean(radius: i32) -> impl Fn(Read) -> DVec4 {
    move |read| window(radius).map(|(x, y)| read(x, y)).sum::<DVec4>() / window(radius).count() as f64
}

fn extreme(radius: i32, of_two: fn(DVec4, DVec4) -> DVec4) -> impl Fn(Read) -> DVec4 {
    move |read| window(radius).map(|(x, y)| read(x, y)).reduce(of_two).unwrap()
}

fn sobel(read: Read) -> DVec4 {
    let weighted =
        |along: fn(i32, i32) -> i32| window(1).map(|(x, y)| read(x, y) * f64::from(along(x, y))).sum::<DVec4>();
    let (dx, dy) = (weighted(|x, y| x * (2 - y.abs())), weighted(|x, y| y * (2 - x.abs())));
    (dx * dx + dy * dy).map(f64::sqrt).with_w(read(0, 0).w)
}

fn check_windows(direct: &mut Direct, size: [i32; 2], edges: Addressing) {
    check(direct, size, edges, ImageFilter::sobel(), sobel);
    let lopsided = ImageFilter::convolve(UVec2::new(3, 2), [1.0, 0.0, -2.0, 0.0, 0.5, 0.25]);
    check(direct, size, edges, lopsided, |read| {
        read(-1, -1) - 2.0 * read(1, -1) + 0.5 * read(0, 0) + 0.25 * read(1, 0)
    });
}

#[test]
fn filters_match_plain_loops_with_every_edge() {
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        for (edges, size) in EDGES.into_iter().flat_map(|edges| [[1, 1], [131, 11], [3, 131]].map(|size| (edges, size)))
        {
            check(direct, size, edges, ImageFilter::gaussian(1.2), gaussian(1.2, 4));
            check(direct, size, edges, ImageFilter::gaussian(0.0), |read| read(0, 0));
            check(direct, size, edges, ImageFilter::box_blur(4), mean(4));
            check(direct, size, edges, ImageFilter::erode(1), extreme(1, DVec4::min));
            check_windows(direct, size, edges);
        }
        check(direct, [19, 9], EDGES[2], ImageFilter::dilate(0), |read| read(0, 0));
    }
}

#[test]
fn wide_filters_match_plain_loops() {
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        // The first has weights in both of the kernel's vectors, and the others go through a scratch image.
        check(direct, [97, 9], EDGES[3], ImageFilter::gaussian(6.5), gaussian(6.5, 20));
        check(direct, [9, 7], EDGES[0], ImageFilter::gaussian(11.0), gaussian(11.0, 36));
        check(direct, [70, 2], EDGES[1], ImageFilter::box_blur(32), mean(32));
        check(direct, [2, 90], EDGES[2], ImageFilter::dilate(32), extreme(32, DVec4::max));
    }
}

#[test]
fn a_pixel_that_has_no_weight_has_no_say() {
    let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float32);
    let mut pixels = [Vec4::ONE; 11 * 11];
    pixels[5 * 11 + 5] = Vec4::INFINITY;
    let cross = ImageFilter::convolve(UVec2::splat(3), [0.0, 0.25, 0.0, 0.25, 0.0, 0.25, 0.0, 0.25, 0.0]);
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        let [input, output] =
            [(); 2].map(|()| Image::zeroed(direct.queue.context(), ImageType::D2, format, [11, 11, 1]).unwrap());
        direct.queue.write(&input, cast_slice(&pixels)).enqueue().unwrap();
        for (filter, reached) in [(ImageFilter::gaussian(0.0), 1), (ImageFilter::gaussian(0.1), 9), (cross.clone(), 4)]
        {
            direct.algorithms.filter(&direct.queue, &input, &output, &filter).unwrap();
            let found: Vec<Vec4> = pod_collect_to_vec(&direct.queue.read(&output).wait().unwrap());
            let count = |value: Vec4| found.iter().filter(|pixel| **pixel == value).count();
            assert_eq!((count(Vec4::INFINITY), count(Vec4::ONE)), (reached, pixels.len() - reached), "{filter:?}");
        }
    }
}

#[test]
fn oclgrind_filter() {
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        check(direct, [9, 10], EDGES[0], ImageFilter::gaussian(1.2), gaussian(1.2, 4));
        check(direct, [2, 3], EDGES[2], ImageFilter::box_blur(32), mean(32));
        check_windows(direct, [5, 3], EDGES[3]);
    }
}
