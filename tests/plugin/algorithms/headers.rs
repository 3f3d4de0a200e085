//! The kernel headers, all included together, against Bevy's maths and published numbers.

use std::{fmt::Debug, sync::LazyLock};

use bevy::prelude::*;
use bevy_opencl::{
    driver::{Buffer, Context, Program},
    prelude::*,
};
use bytemuck::{Pod, Zeroable, cast, cast_slice};
use fastrand::Rng;

use super::properties::{Element, has_doubles};
use crate::app::{TestApp, app};

const SOURCE: &str = include_str!("headers.cl");

static BUILT: LazyLock<(Context, Program)> = LazyLock::new(|| {
    let (context, options) = (Context::best().unwrap(), ClBuildOptions::default().flag("-Werror"));
    let program = ClProgram::from_source("headers.cl", SOURCE).build(&context, &options, &ClCache::off()).unwrap();
    (context, program)
});

pub fn run<In: Element, Out: Element>(name: &str, inputs: &[In]) -> Vec<Out> {
    let (context, program) = &*BUILT;
    let (mut kernel, outputs) = (program.kernel(name).unwrap(), Buffer::<Out>::zeroed(context, inputs.len()).unwrap());
    kernel.set_arg("inputs", &Buffer::from_slice(context, inputs).unwrap()).unwrap();
    // Java has no unsigned numbers, so some answers are compared by their bits.
    kernel.set_arg("outputs", &outputs.bytes()).unwrap();
    let queue = context.queue();
    // SAFETY: each work-item has an input and an output, of the kernel's types.
    unsafe { queue.launch(&kernel, inputs.len()) }.enqueue().unwrap();
    queue.read(&outputs).wait().unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, about: impl Debug) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(close, "{about:?}: number {index} is {found}, not {expected}");
    }
}

fn signed(rng: &mut Rng) -> Vec4 {
    Vec4::from_array([(); 4].map(|()| rng.f32() * 2.0 - 1.0))
}

/// The `philox4x32 10` lines of Random123's `kat_vectors`: counter, key and result.
const PHILOX: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([!0; 4], [!0; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

#[test]
fn oclgrind_philox_gives_the_published_vectors() {
    for (counter, [low, high], bits) in PHILOX {
        assert_eq!(run::<_, [u32; 4]>("philox", &[[counter, [low, high, 0, 0]]]), [bits]);

        let ([item, draw], seed) = (cast::<_, [u64; 2]>(counter), cast([low, high]));
        for bound in [0, 1, 6, u32::MAX.into()] {
            let below = ((u128::from(bits[0]) << 32 | u128::from(bits[1])) * u128::from(bound)) >> 64;
            assert_eq!(
                run::<_, [[u32; 4]; 2]>("random_bits", &[[seed, item, draw, bound]]),
                [[bits, [below as u32; 4]]]
            );
        }
        let uniform = run::<_, [[f32; 4]; 4]>("random_floats", &[[seed, item, draw, 0]])[0][0];
        assert_eq!(uniform, bits.map(|bits| (bits >> 8) as f32 / (1 << 24) as f32));
    }
}

#[test]
fn oclgrind_random_draws_have_the_right_moments() {
    let draws: Vec<[Vec4; 4]> = run("random_floats", &Vec::from_iter((0..8192u64).map(|item| [5, item, 9, 0])));
    let mean =
        |term: &dyn Fn(&[Vec4; 4]) -> Vec4| (draws.iter().map(term).sum::<Vec4>() / draws.len() as f32).to_array();
    let expected = [
        ("uniform", [0.5, 1.0 / 3.0, 0.25, 0.2], 0.015),
        ("Gaussian", [0.0, 1.0, 0.0, 3.0], 0.1),
        ("on a sphere", [0.0, 1.0 / 3.0, 0.0, 0.2], 0.02),
    ];
    for (kind, (name, moments, tolerance)) in expected.into_iter().enumerate() {
        let lanes = if kind == 2 { 3 } else { 4 };
        for (power, moment) in (1..).zip(moments) {
            let found = mean(&|draw| draw[kind].map(|lane| lane.powi(power)));
            assert_close(&found[..lanes], &[moment; 4][..lanes], tolerance, (name, power));
        }
    }
    assert_close(&mean(&|draw| draw[1] * draw[1].yzwx()), &[0.0; 4], 0.04, "neighbouring Gaussians");
    assert_close(&mean(&|draw| draw[1] * draw[1].zwxy()), &[0.0; 4], 0.04, "paired Gaussians");
    assert!(draws.iter().all(|draw| (draw[2].length() - 1.0).abs() < 1e-5));
}

/// The numbers are OpenJDK 17's, for the calls that the kernels make.
#[test]
fn oclgrind_java_random_matches_java() {
    let first: [i64; 8] = run("java_first", &[42i64])[0];
    assert_eq!(first[..7], [1, 234785527, 96, 42535, 5694868678511409995, 0.27707845f32.to_bits().into(), 0]);
    assert_eq!(
        run::<_, i64>("java_hash", &[42, -1, i64::MIN, 0x0123_4567_89ab_cdef]),
        [-6452323949702167801, -5787402999128597158, -513417859129896261, 6342449937628303788]
    );

    if has_doubles(&BUILT.0) {
        assert_eq!(cast::<_, f64>(first[7]), 0.7077105889551186);
        let mut state = [0, 0, 42f64.to_bits()];
        for expected in [1.1419053154730547, 0.9194079489827879, -0.9498666368908959, -1.1069902863993377] {
            state = run("java_gaussian", &[state])[0];
            assert!((f64::from_bits(state[2]) - expected).abs() < 1e-14, "{state:?}");
        }
    }
}

/// The hash is of the bits of OpenJDK 17's first 20,000.
#[test]
fn java_gaussians_match_to_the_last_bit() {
    if has_doubles(&BUILT.0) {
        assert_eq!(run::<_, u64>("java_gaussian_hash", &[42i64]), [0x6d91_0b9a_c3d0_71c2]);
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Transforms {
    /// Far from singular.
    a: Mat4,
    /// Affine.
    b: Mat4,
    p: Quat,
    q: Quat,
    v: Vec4,
}

/// Checks the `N` numbers that a kernel makes of each of many random transforms.
fn check_transforms<const N: usize>(name: &str, expected: impl Fn(usize, Transforms) -> Vec<f32>) {
    let mut rng = Rng::with_seed(3);
    let mut draw = || {
        let [a, b] = [(); 2].map(|()| cast::<_, Mat4>([(); 4].map(|()| signed(&mut rng))));
        let [p, q] = [(); 2].map(|()| Quat::from_vec4(signed(&mut rng).normalize()));
        let b = Mat4::from_mat3_translation(Mat3::from_mat4(b), b.w_axis.xyz());
        Transforms { a: a + Mat4::IDENTITY * 5.0, b, p, q, v: signed(&mut rng) }
    };
    let inputs = [(); 48].map(|()| draw());
    for (index, (found, input)) in run::<_, [f32; N]>(name, &inputs).into_iter().zip(inputs).enumerate() {
        assert_close(&found, &expected(index, input), 1e-4, input);
    }
}

#[test]
fn oclgrind_mat3_matches_bevy() {
    check_transforms::<{ 11 * 9 + 10 }>("mat3", |index, Transforms { a, b, p, q, v }| {
        let (a, b) = (Mat3::from_mat4(a), Mat3::from_mat4(b));
        let matrices = [
            a,
            Mat3::IDENTITY,
            Mat3::from_cols(v.xyz(), p.xyz(), q.xyz()),
            Mat3::from_diagonal(v.xyz()),
            Mat3::from_quat(q),
            a + b,
            a * b,
            a * v.w,
            a.transpose(),
            a.inverse() * a.determinant(),
            a.inverse(),
        ];
        let vectors = [a.col(index % 3), a.row(index % 3), a * v.xyz()];
        [cast_slice(&matrices), cast_slice(&vectors), &[a.determinant()]].concat()
    });
}

#[test]
fn oclgrind_mat4_matches_bevy() {
    check_transforms::<{ 10 * 16 + 6 * 4 }>("mat4", |index, Transforms { a, b, p, q, v }| {
        let matrices = [
            Mat4::IDENTITY,
            Mat4::from_cols(v, p.into(), q.into(), -v),
            Mat4::from_diagonal(v),
            Mat4::from_scale_rotation_translation(v.xyz(), q, p.xyz()),
            a + b,
            a * b,
            a * v.w,
            a.transpose(),
            a.inverse() * a.determinant(),
            a.inverse(),
        ];
        let vectors = [
            a.col(index % 4),
            a.row(index % 4),
            a * v,
            b.transform_point3(v.xyz()).extend(a.determinant()),
            b.transform_vector3(v.xyz()).extend(0.0),
            a.project_point3(v.xyz()).extend(0.0),
        ];
        [cast_slice(&matrices), cast_slice(&vectors)].concat()
    });
}

#[test]
fn oclgrind_quat_matches_bevy() {
    check_transforms::<{ 7 * 4 }>("quat", |_, Transforms { p, q, v, .. }| {
        let turn = Quat::from_axis_angle(v.xyz().normalize(), 4.0 * v.w);
        let turned = Quat::from_vec4((q * v.xyz()).extend(0.0));
        cast_slice(&[Quat::IDENTITY, turn, p * q, turned, q.inverse(), p.slerp(q, v.w.abs()), p]).to_vec()
    });
}

#[test]
fn oclgrind_matrices_are_arguments_and_give_the_known_inverse() {
    let a = Mat3::from_cols_array(&[23.0, -3.0, 10.4, 5.0, -8.0, 2.22, -1.0, 0.0, 34.0]).transpose();
    let (b, q) = (Mat4::from_cols_array(&std::array::from_fn(|index| index as f32)), Quat::from_rotation_y(1.0));
    let mut app = app();
    let (program, out) = (app.program(SOURCE), app.spawn(ClBuffer::zeroed::<f32>(13)));
    let kernel = ClKernel::new(program, "by_value").arg("out", out).arg("a", a).arg("b", b).arg("q", q);
    app.spawn((kernel, ClDispatch::default().once()));
    let expected = [&Mat3::IDENTITY.to_cols_array()[..], &(b * Vec4::from(q)).to_array()].concat();
    assert_close(&app.read(out), &expected, 1e-4, app.failures());
}

#[test]
fn oclgrind_noise_is_bounded_smooth_and_free_of_divergence() {
    const STEP: f32 = 1.0 / 256.0;
    let mut rng = Rng::with_seed(4);
    // Every other point is on the face of a cell, where a seam would show.
    let point =
        |index| (signed(&mut rng) * 5.0).map(|at| if index % 2 == 0 && at > 1.0 { at.floor() } else { at }).with_w(7.0);
    let points = Vec::from_iter((0..64).map(point));
    let at =
        |moved: &dyn Fn(Vec4) -> Vec4| run::<_, [f32; 8]>("noise", &Vec::from_iter(points.iter().copied().map(moved)));
    let (here, reseeded, whole) = (at(&|point| point), at(&|point| point.with_w(8.0)), at(&Vec4::floor));
    let sides = [Vec4::X, Vec4::Y, Vec4::Z].map(|axis| [STEP, -STEP].map(|step| at(&|point| point + axis * step)));

    for (index, point) in points.iter().enumerate() {
        let slope =
            |axis: usize, lane: usize| (sides[axis][0][index][lane] - sides[axis][1][index][lane]) / (2.0 * STEP);
        assert!(here[index][..2].iter().all(|noise| noise.abs() <= 1.0), "{point}");
        assert!((0..3).all(|axis| slope(axis, 1).abs() < 4.0), "{point}");
        assert_eq!(whole[index][..2], [0.0; 2]);
        assert_close(&here[index][2..4], &[slope(1, 0), -slope(0, 0)], 0.005, point);
        assert_close(&[slope(0, 4) + slope(1, 5) + slope(2, 6)], &[0.0], 0.02, point);
    }
    for lane in 0..7 {
        let dot = |a: &[[f32; 8]], b: &[[f32; 8]]| a.iter().zip(b).map(|(a, b)| a[lane] * b[lane]).sum::<f32>();
        assert!(dot(&here, &here) > 1.0 && dot(&here, &reseeded).abs() < 0.5 * dot(&here, &here), "lane {lane}");
    }
}

#[test]
fn oclgrind_colours_match_bevy() {
    let mut rng = Rng::with_seed(5);
    let mut colours =
        Vec::from_iter((0..200).map(|_| signed(&mut rng)).map(|v| v.abs().powf(2.0).with_w(v.w * 1000.0)));
    // Black, white, the primaries and the secondaries, at the hues where the formula changes.
    colours.extend(
        (0..8u8).map(|bits| {
            Vec4::from([bits & 1, bits >> 1 & 1, bits >> 2, bits].map(f32::from)) * vec4(1.0, 1.0, 1.0, 60.0)
        }),
    );
    for (found, &[x, y, z, hue]) in
        run::<_, [f32; 16]>("color", &colours).iter().zip(cast_slice::<_, [f32; 4]>(&colours))
    {
        let expected = [
            LinearRgba::from(Srgba::rgb(x, y, z)).to_f32_array_no_alpha(),
            Srgba::from(LinearRgba::rgb(x, y, z)).to_f32_array_no_alpha(),
            Hsva::from(Srgba::rgb(x, y, z)).to_f32_array_no_alpha(),
            Srgba::from(Hsva::hsv(hue.rem_euclid(360.0), x, y)).to_f32_array_no_alpha(),
        ];
        assert_close(&found[..12], expected.as_flattened(), 1e-4, [x, y, z, hue]);
    }
}

#[test]
fn oclgrind_a_grid_that_was_never_built_is_empty() {
    let zeros = vec![[0u32; 4]; ClGrid::buffer_len(0, UVec3::ONE).div_ceil(4)];
    assert_eq!(run::<_, u32>("unbuilt_grid", &zeros), vec![0; zeros.len()]);
}
