//! Buffers and images, and guard bands.

use wgpu_types::TextureFormat;

use super::support::*;

#[test]
fn any_writes_and_resizes_give_what_they_give_a_vec() {
    let mut app = app_with(plugin());
    let mut rng = fastrand::Rng::with_seed(3);
    let mut model = vec![7u32; 10];
    let data = app.buffer(&model);
    for round in 0..300 {
        for _ in 0..rng.usize(..6) {
            if rng.bool() {
                model.resize(rng.usize(..200), 0);
                app.get::<ClBuffer>(data).resize(model.len()).unwrap();
            } else {
                let start = rng.usize(..=model.len());
                let part = start..rng.usize(start..=model.len());
                model[part.clone()].fill_with(|| rng.u32(1..));
                app.get::<ClBuffer>(data).write(start, &model[part]).unwrap();
            }
        }
        assert_eq!(app.read::<u32>(data), model, "round {round}");
    }
    app.assert_no_failures();
}

#[test]
fn only_the_changed_ranges_are_uploaded() {
    let mut app = app_with(plugin());
    let data = app.spawn(ClBuffer::zeroed::<u32>(1 << 20));
    app.update();
    app.get::<ClBuffer>(data).write(10, &[1u32, 2]).unwrap();
    app.get::<ClBuffer>(data).write(900_000, &[3u32]).unwrap();
    app.get::<ClBuffer>(data).resize(1 << 21).unwrap();
    app.frames(3);
    assert_eq!(app.context().stats().uploaded_bytes, 12);
    assert_eq!(app.read::<u32>(ClSlice::new(data, 9..13)), [0, 1, 2, 0]);
}

#[test]
fn a_write_past_the_end_or_of_another_type_is_an_error() {
    let mut buffer = ClBuffer::zeroed::<f32>(4);
    assert_says(&buffer.write(3, &[0.0f32; 2]).unwrap_err(), &["past", "`resize`"]);
    assert_says(&buffer.write(usize::MAX, &[0.0f32]).unwrap_err(), &["past"]);
    assert_says(&buffer.write(0, &[0.0f64]).unwrap_err(), &["`f32`", "`f64`"]);
    assert_says(&buffer.write(0, &[0u32]).unwrap_err(), &["`f32`", "`u32`"]);
}

#[test]
fn an_oversized_buffer_fails_at_once_though_unused() {
    let mut app = ready_app();
    let limit = app.context().device().limits().allocation as usize;
    for (len, words) in [(limit / 4 + 1, "limit"), (usize::MAX, "overflows")] {
        let data = app.spawn(ClBuffer::zeroed::<u32>(len));
        app.update();
        app.assert_failed(data, ClErrorKind::OutOfMemory, &[words]);
        let kernel = app.spawn(app.adder(data, 1));
        app.frames(2);
        app.assert_failed(kernel, ClErrorKind::OutOfMemory, &["`add`", "`data`", words]);

        app.get::<ClBuffer>(data).resize(1).unwrap();
        assert_eq!(app.read::<u32>(data), [1]);
        assert_says(&app.get::<ClBuffer>(data).resize(len).unwrap_err(), &[words]);
        assert_eq!(app.read::<u32>(data), [2]);
    }
}

#[test]
fn kernels_can_share_a_buffer_by_ranges() {
    let mut app = ready_app();
    let step = app.context().device().limits().alignment / 4;
    let data = app.spawn(ClBuffer::zeroed::<u32>(step * 3));
    let mut expected = vec![0; step * 3];
    for index in 0..3 {
        let range = index * step..index * step + 4;
        let part = ClSlice::new(data, range.clone());
        app.spawn((app.append(part, 0).arg("digit", ClArg::len(part)), ClDispatch::over(part)));
        expected[range].fill(44);
    }
    app.update();
    app.get::<ClBuffer>(data).resize(step * 4).unwrap();
    assert_eq!(app.read::<u32>(ClSlice::new(data, ..step * 3)), expected);
}

/// NVIDIA's driver has crashed on releasing such a family of sub-buffers.
#[test]
fn ranges_that_overlap_or_repeat_keep_their_order_and_are_released() {
    let mut app = ready_app();
    let moves = [(0..476, 1024..1500), (1024..1500, 0..476), (1024..1030, 2048..2054), (1024..1500, 2048..2524)];
    // The first family goes while the `App` runs, and the second with it.
    for despawns in [true, false] {
        let mut expected = Vec::from_iter(0..3000u32);
        let data = app.buffer(&expected);
        let kernels = moves.clone().map(|(from, to)| {
            expected.copy_within(from.clone(), to.start);
            expected[to.clone()].iter_mut().for_each(|element| *element += 1);
            let [from, to] = [from, to].map(|range| ClSlice::new(data, range));
            app.spawn((app.common("next").arg("src", from).arg("dst", to), ClDispatch::over(to).once()))
        });
        assert_eq!(app.read::<u32>(data), expected);
        if despawns {
            app.despawn(kernels.into_iter().chain([data]));
            app.until(|world| world.resource::<ClContext>().stats().pooled_objects == 0);
        }
    }
    app.assert_no_failures();
}

#[test]
fn a_write_out_of_bounds_names_the_kernel_and_the_buffer() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let mut app = warmed(app_with(plugin().with_guard_bands(true)));
    let data = app.buffer(&[0; 4]);
    let kernel = app.spawn((app.common("poke").arg("data", data).arg("index", 3), ClDispatch::default()));
    assert_eq!(app.read::<u32>(data), [0, 0, 0, 1]);
    app.assert_no_failures();
    for (index, place) in [(4, "just past its end"), (6, "8 bytes past its end"), (-1, "4 bytes before its start")] {
        app.get::<ClKernel>(kernel).set_arg("index", index);
        app.frames(3);
        app.assert_failed(kernel, ClErrorKind::OutOfBounds, &["`poke`", "`data`", &data.to_string(), place]);
    }
    app.get::<ClBuffer>(data).resize(7).unwrap();
    app.get::<ClKernel>(kernel).set_arg("index", 6);
    assert_eq!(app.read::<u32>(data), [0, 0, 0, 1, 0, 0, 1]);
    assert_eq!(app.state(kernel), ClKernelState::Ready);

    app.get::<ClBuffer>(data).resize(0).unwrap();
    app.frames(3);
    app.assert_failed(kernel, ClErrorKind::OutOfBounds, &["24 bytes past its end"]);
}

const FLIP: &str = "
kernel void flip(read_only image2d_t src, sampler_t sampler, write_only image2d_t dst) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(dst, at, read_imagef(src, sampler, (int2)(get_image_width(src) - 1 - at.x, at.y)));
}";

fn image(pixels: [u32; 4]) -> ClImage {
    let mut image = ClImage::new_2d(UVec2::splat(2), TextureFormat::Rgba8Unorm);
    image.write(&pixels).unwrap();
    image
}

#[test]
fn images_are_sampled_written_swapped_and_read_back() {
    let mut app = app_with(plugin());
    if !has_images(&app) {
        return;
    }
    let [a, b] = [[1, 2, 3, 4], [0; 4]].map(|pixels| app.spawn(image(pixels)));
    let sampler = ClArg::sampler(false, Addressing::ClampToEdge, Filter::Nearest);
    let kernel = ClKernel::new(app.program(FLIP), "flip").arg("src", a).arg("sampler", sampler).arg("dst", b);
    let kernel = app.spawn((kernel, ClDispatch::over(b).repeat(3).swap_each(a, b).once()));
    assert_eq!([app.read::<u32>(a), app.read::<u32>(b)], [[2, 1, 4, 3], [1, 2, 3, 4]]);

    let buffer = app.buffer(&[0]);
    app.get::<ClKernel>(kernel).set_arg("src", buffer);
    app.update();
    app.assert_failed(kernel, ClErrorKind::Argument, &["`src`", "a buffer", "`ClImage`"]);
}

#[test]
fn images_are_resized_copied_and_refused() {
    let mut app = app_with(plugin());
    if !has_images(&app) {
        return;
    }
    let (picture, buffer) = (app.spawn(image([1, 2, 3, 4])), app.buffer(&[0; 3]));
    app.get::<ClImage>(picture).resize(UVec3::new(3, 1, 1));
    let passes = related!(ClPasses[ClCopy::new(picture, buffer), ClFill::zero(picture)]);
    app.spawn((ClDispatch::default().once(), passes));
    assert_eq!([app.read::<u32>(buffer), app.read::<u32>(picture)], [[1, 2, 0], [0; 3]]);

    app.get::<ClImage>(picture).resize(UVec3::new(u32::MAX, u32::MAX, 1));
    app.update();
    assert_eq!((app.failures().len(), app.get::<ClImage>(picture).size()), (1, UVec3::new(3, 1, 1)));
    let depth = app.spawn(ClImage::new_2d(UVec2::ONE, TextureFormat::Depth32Float));
    app.update();
    app.assert_failed(depth, ClErrorKind::Unsupported, &["Depth32Float", "Rgba8Unorm"]);
}

#[test]
fn a_kernel_reads_a_volume() {
    const PICK: &str = "kernel void pick(read_only image3d_t volume, global float *out) {
        out[0] = read_imagef(volume, (int4)(1, 2, 3, 0)).x;
    }";
    let mut app = app_with(plugin());
    let mut volume = ClImage::new_3d(UVec3::new(2, 3, 5), TextureFormat::Rgba32Float);
    volume.write(&Vec::from_iter((0..30).map(|index| Vec4::splat(index as f32)))).unwrap();
    let (volume, out) = (app.spawn(volume), app.spawn(ClBuffer::zeroed::<f32>(1)));
    let pick = ClKernel::new(app.program(PICK), "pick").arg("volume", volume).arg("out", out);
    app.spawn((pick, ClDispatch::over(out).once()));
    assert_eq!(app.read::<f32>(out), [23.0]);
    app.assert_no_failures();
}
