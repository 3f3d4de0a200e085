//! Wrong types, shapes and statements for the maths.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::{driver::Addressing, prelude::*};

use super::refusals::refused;
use crate::app::{TestApp, app};

#[test]
fn a_transform_names_what_is_wrong() {
    let app = &mut app();
    let (pairs, floats) = (app.spawn(ClBuffer::zeroed::<Vec2>(12)), app.spawn(ClBuffer::zeroed::<f32>(12)));
    let doubles = app.spawn(ClBuffer::zeroed::<f64>(22));

    refused(app, ClFft::forward(floats), "fft: `data` holds `f32`; use a buffer of `Vec2` or `DVec2`");
    for shape in [UVec3::new(5, 1, 1), UVec3::new(4, 3, 0), UVec3::MAX] {
        let message = format!(
            "fft: `data` has 12 elements, which is no multiple of the shape {shape}; resize it, or change the shape"
        );
        refused(app, ClFft::inverse(pairs).with_shape(shape), &message);
    }
    let message = "fft: `spectrum` has 12 elements; give it 8, as `ClFft::spectrum_len` says";
    refused(app, ClFft::forward_real(floats, pairs).with_shape(UVec3::new(6, 1, 1)), message);
    let message = "fft: `samples` holds `f64`; use a buffer of `f32`, to go with `Vec2`";
    refused(app, ClFft::inverse_real(pairs, doubles), message);
}

#[test]
fn matrices_name_what_is_wrong() {
    let app = &mut app();
    let [four, five, six, other] = [4, 5, 6, 6].map(|len| app.spawn(ClBuffer::zeroed::<f32>(len)));
    let (words, large) = (app.spawn(ClBuffer::zeroed::<u32>(4)), app.spawn(ClBuffer::zeroed::<[f32; 17]>(1)));

    refused(app, ClMatMul::new(words, four, six), "matmul: `a` holds `u32`; use a buffer of `f32` or `f64`");
    refused(app, ClMatMul::new(four, four, four), "matmul: `product` overlaps `a`; give it a buffer of its own");
    let message = "matmul: `product` has 6 elements, which is no square; give its sizes with `with_rows`";
    refused(app, ClMatMul::new(four, four, six), message);
    let message = "matmul: `product` has 6 elements, which is no multiple of 4 by 1; resize it, or change the sizes";
    refused(app, ClMatMul::new(four, four, six).with_rows(4), message);
    refused(
        app,
        ClMatMul::new(five, six, four),
        "matmul: `a` has 5 elements, which do not make 2 equal rows; resize it",
    );
    let message = "matmul: `b` has 5 elements, and the rows of `a` 3; give it 6, for 1 of 3 by 2";
    refused(app, ClMatMul::new(six, five, four), message);

    refused(app, ClTranspose::new(six, six, 2, 3), "transpose: `output` overlaps `input`; give it a buffer of its own");
    let message = "transpose: `input` has 6 elements, which is no multiple of 0 by 3; resize it, or change the sizes";
    refused(app, ClTranspose::new(six, other, 0, 3), message);
    let message = "transpose: `input` holds `[f32; 17]`, of over 64 bytes; transpose indices";
    refused(app, ClTranspose::new(large, large, 1, 1), message);
}

#[test]
fn a_filter_names_what_is_wrong() {
    let app = &mut app();
    let [a, b, wide] =
        [2, 2, 3].map(|width| app.spawn(ClImage::new_2d(UVec2::new(width, 2), TextureFormat::Rgba8Unorm)));
    let counts = app.spawn(ClImage::new_2d(UVec2::splat(2), TextureFormat::Rgba32Uint));
    let buffer = app.spawn(ClBuffer::zeroed::<f32>(4));

    refused(app, ClFilter::sobel(a, a), "filter: `output` is `input`; give it an image of its own");
    refused(
        app,
        ClFilter::sobel(a, wide),
        "filter: `output` has [3, 2] pixels, and `input` [2, 2]; give them one size",
    );
    let message = "filter: `input` holds `Uint32` integers; use a normalised or a float format";
    refused(app, ClFilter::erode(counts, a, 1), message);
    refused(
        app,
        ClFilter::sobel(a, buffer),
        &format!("filter: `output`: {buffer} is a buffer, but an image is needed"),
    );
    for sigma in [-1.0, f32::NAN, 1e9] {
        refused(app, ClFilter::gaussian(a, b, sigma), &format!("filter: `sigma` is {sigma}; give one from 0 to 300"));
    }
    refused(app, ClFilter::box_blur(a, b, u32::MAX), "filter: `radius` is 4294967295; give at most 1024");
    let message = "filter: a window of [3, 3] has 2 weights; give it 9";
    refused(app, ClFilter::convolve(a, b, UVec2::splat(3), [1.0; 2]), message);
    refused(
        app,
        ClFilter::convolve(a, b, UVec2::ZERO, []),
        "filter: `size` is [0, 0]; give a window of 1 to 16384 pixels",
    );
    let message = "filter: it reads beyond the edges; give it another `Addressing` than `None`";
    refused(app, ClFilter::sobel(a, b).with_edges(Addressing::None), message);
}

#[test]
fn a_map_names_what_is_wrong() {
    let app = &mut app();
    let [x, y, short] = [8, 8, 7].map(|len| app.spawn(ClBuffer::zeroed::<f32>(len)));
    let map = |statement| ClMap::new(statement).arg("y", y).arg("x", x);

    refused(app, map("y == x"), "map: `y == x` assigns to none of its buffers; write one, as in `y = 2 * x`");
    refused(app, map("y = x").arg("x", short), "map: `x` has 7 elements, and `y` 8; give them one length");
    refused(app, map("y = x").arg("x", y), "map: `y` overlaps `x`; give it a buffer of its own");
    let message = "map: a `return` would lose what the statement has assigned; use `if`, or `break`";
    refused(app, map("y = x; return"), message);
    let message = "map: an argument is called `2 x`; give each a name of its own, as in C";
    refused(app, map("y = x").arg("2 x", 1f32), message);
    let message = "map: `x` is only for kernels; give a buffer, a value or a time";
    refused(app, map("y = x").arg("x", ClArg::local::<f32>(4)), message);
    let message = "map: `x` is of `[f32; 5]`, which OpenCL C lacks; use a number, a vector or a struct";
    refused(app, map("y = x[0]").arg("x", [0f32; 5]), message);
}

#[test]
fn a_mistake_in_a_statement_is_quoted_once_and_can_be_fixed() {
    let mut app = app();
    let y = app.spawn(ClBuffer::zeroed::<f32>(2));
    let map = app.spawn(ClMap::new("y = 1;\ny += gain").arg("y", y));
    app.settle();
    app.frames(3);
    let [(_, error)] = &app.failures()[..] else { panic!("it did not fail exactly once") };
    let text = error.to_string();
    assert!(
        error.kind() == ClErrorKind::Build && text.contains("statement:2:6") && text.matches(" y += gain").count() == 1,
        "{text}"
    );

    app.get::<ClMap>(map).set_arg("gain", 2f32);
    app.settle();
    assert_eq!(app.read::<f32>(y), [3.0; 2]);
}
