//! The FFT against rustfft in `f64`.

use bevy::math::{DVec2, UVec3};
use fastrand::Rng;
use rustfft::{FftPlanner, num_complex::Complex64};

use super::{Direct, Real, properties::has_doubles, tunings};
use crate::{
    algorithms::{ClFft, forms::fft as plan, tuning::Tuning},
    driver::{DeviceType, Scalar},
};

/// The forward transform of each array of `shape`.
fn reference(data: &[DVec2], shape: UVec3) -> Vec<DVec2> {
    let (mut data, mut stride) = (data.to_vec(), 1);
    for len in shape.to_array().map(|len| len as usize) {
        let fft = FftPlanner::new().plan_fft_forward(len);
        for first in (0..data.len() / len).map(|line| line / stride * stride * len + line % stride) {
            let mut line = Vec::from_iter((0..len).map(|i| data[first + i * stride]).map(|z| Complex64::new(z.x, z.y)));
            fft.process(&mut line);
            line.iter().enumerate().for_each(|(i, z)| data[first + i * stride] = DVec2::new(z.re, z.im));
        }
        stride *= len;
    }
    data
}

/// The error of an FFT grows with the logarithm of its size, and is about one rounding for each halving.
#[track_caller]
fn assert_close<R: Real>(found: &[R], expected: &[f64], shape: UVec3, what: &str) {
    assert_eq!(found.len(), expected.len());
    let error: f64 = found.iter().zip(expected).map(|(found, expected)| (found.widen() - expected).powi(2)).sum();
    let size: f64 = expected.iter().map(|number| number * number).sum();
    let bound = R::EPSILON * (2.0 + f64::from(shape.element_product()).log2());
    assert!(error.sqrt() <= bound * size.sqrt(), "{what} of {shape}: the error is {:e}", (error / size).sqrt());
}

fn check_complex<R: Real>(direct: &mut Direct, shape: impl Into<UVec3>, batch: usize) {
    let shape = shape.into();
    let input = R::random(2 * shape.element_product() as usize * batch);
    let (numbers, exact) = (direct.buffer(&input), R::widen_all(&input));
    let data = numbers.cast::<R::Pair>().unwrap();
    let expected = reference(&Vec::from_iter(exact.chunks(2).map(DVec2::from_slice)), shape);

    direct.algorithms.fft(&direct.queue, &data, shape).unwrap();
    assert_close(&direct.read(&numbers), bytemuck::cast_slice(&expected), shape, "the transform");
    direct.algorithms.inverse_fft(&direct.queue, &data, shape).unwrap();
    assert_close(&direct.read(&numbers), &exact, shape, "the round trip");
}

fn check_real<R: Real>(direct: &mut Direct, shape: impl Into<UVec3>, batch: usize) {
    let shape = shape.into();
    let input = R::random(shape.element_product() as usize * batch);
    let (samples, exact, width) = (direct.buffer(&input), R::widen_all(&input), shape.x as usize);
    let numbers = direct.buffer(&R::poison(2 * ClFft::spectrum_len(shape) * batch));
    let (spectrum, output) = (numbers.cast::<R::Pair>().unwrap(), direct.buffer(&R::poison(input.len())));
    let whole = reference(&Vec::from_iter(exact.iter().map(|&re| DVec2::new(re, 0.0))), shape);
    let expected = Vec::from_iter(whole.chunks(width).flat_map(|row| &row[..=width / 2]).flat_map(DVec2::to_array));

    direct.algorithms.real_fft(&direct.queue, &samples, &spectrum, shape).unwrap();
    direct.algorithms.inverse_real_fft(&direct.queue, &spectrum, &output, shape).unwrap();
    // Reading last shows that neither changes its input.
    assert_close(&direct.read(&samples), &exact, shape, "the samples");
    assert_close(&direct.read(&numbers), &expected, shape, "the real transform");
    assert_close(&direct.read(&output), &exact, shape, "the real round trip");
}

/// Each length and direction in memory is a build, so the shapes share theirs: 60 and 64 along rows and
/// across them, which 17 and 29 are padded to.
#[test]
fn fft_matches_rustfft() {
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        for (shape, batch) in [([1, 1, 1], 3), ([60, 1, 1], 0), ([60, 1, 1], 37), ([17, 1, 1], 5), ([60, 29, 17], 2)] {
            check_complex::<f32>(direct, shape, batch);
        }
        for (shape, batch) in [([1, 1, 1], 2), ([2, 1, 1], 3), ([120, 1, 1], 0), ([34, 1, 1], 9), ([120, 17, 1], 2)] {
            check_real::<f32>(direct, shape, batch);
        }
        check_real::<f32>(direct, [29, 17, 29], 1);
        check_complex::<f32>(direct, [1024, 1, 1], 3);
        check_complex::<f32>(direct, [1, 7 * 11 * 13, 1], 2);
        if has_doubles(direct.queue.context()) {
            check_complex::<f64>(direct, [17, 1, 1], 3);
            check_real::<f64>(direct, [128, 1, 1], 3);
        }
    }
}

#[test]
fn long_transforms_take_several_steps() {
    for tuning in tunings() {
        // Steps of 16 elements, and then of 30.
        let direct = &mut Direct::new(Tuning { fft_points: if tuning.is_serial() { 128 } else { 256 }, ..tuning });
        for shape in [[4096, 1, 1], [65536, 1, 1], [1, 2039, 1], [17, 256, 1]] {
            check_complex::<f32>(direct, shape, 2);
        }
        let direct = &mut Direct::new(Tuning { fft_points: if tuning.is_serial() { 256 } else { 512 }, ..tuning });
        check_complex::<f32>(direct, [1, 1, 900], 3);
    }
}

/// A GPU builds quickly enough for more, and only a GPU shows most races.
#[test]
fn random_shapes_match_rustfft() {
    let direct = &mut Direct::best();
    let is_gpu = direct.queue.device().device_type() == DeviceType::Gpu;
    let mut rng = Rng::with_seed(5);
    for _ in 0..if is_gpu { 6 } else { 1 } {
        check_complex::<f32>(direct, [rng.u32(1..200), rng.u32(1..100), rng.u32(1..4)], rng.usize(1..3));
    }
    for shape in [[8192, 1, 1], [2, 2048, 1], [7 * 7 * 7 * 7, 1, 1], [24_576, 1, 1]].into_iter().filter(|_| is_gpu) {
        check_complex::<f32>(direct, shape, 3);
    }
}

#[test]
fn every_step_fits_its_tuning() {
    for tuning in [Tuning::GPU, Tuning::WEB, Tuning::NVIDIA] {
        for (scalar, stride) in [(Scalar::F32, 1), (Scalar::F32, 5), (Scalar::F64, 1), (Scalar::F64, 5)] {
            for len in (2..20_000).chain([1 << 31, 3usize.pow(19)]).filter(|len| plan::padded_len(*len) == *len) {
                let steps = plan::steps(scalar, len, stride, &tuning);
                assert_eq!(steps.iter().map(|step| step.form.len()).product::<usize>(), len);
                for plan::Step { form, .. } in steps {
                    assert!(form.group_size() <= tuning.max_fft_group, "{form:?}");
                    assert!(form.lines * form.pitch() * scalar.size() <= tuning.local_bytes, "{form:?}");
                }
            }
        }
    }
}

#[test]
fn oclgrind_fft() {
    for tuning in tunings() {
        let direct = &mut Direct::new(Tuning { fft_points: 512, ..tuning });
        check_real::<f32>(direct, [120, 1, 1], 3);
        check_real::<f32>(direct, [17, 1, 1], 1);
        check_complex::<f32>(direct, [1, 1, 900], 1);
    }
}
