//! `convert_*` and the half forms of `vload` and `vstore`, in every rounding mode.

use std::cmp::Ordering;

use bevy_opencl_device::Device;
use bytemuck::Pod;
use fastrand::Rng;
use half::f16;

use super::numbers::{INTEGERS, Real, in_both_precisions, random_real, special_values};
use crate::support::{device, run, run_on, web_device};

const CASES: usize = 1500;
const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// For each input, which is `x`, a row with the value of each expression.
fn table<I: Pod>(
    device: &Device,
    input_type: &str,
    x_type: &str,
    inputs: &[I],
    expressions: &[String],
) -> Vec<Vec<u64>> {
    let count = expressions.len();
    let stores = String::from_iter(expressions.iter().map(|expression| format!("*out++ = ({expression});\n")));
    let source = format!(
        "kernel void test(global ulong *out, global const {input_type} *in) {{
            {x_type} x = in[get_global_id(0)];
            ushort stored;
            out += {count} * get_global_id(0);
            {stores}
        }}"
    );
    let out: Vec<u64> = run_on(device, &source, "", &[inputs], inputs.len() * count, inputs.len());
    out.chunks(count).map(<[u64]>::to_vec).collect()
}

/// The bits of a rounded number, from those of the nearest and how the nearest's magnitude compares with the exact one.
fn directed(mode: &str, nearest: u64, negative: bool, comparison: Ordering) -> u64 {
    let outwards = match mode {
        "_rtz" => false,
        "_rtp" => !negative,
        "_rtn" => negative,
        _ => return nearest,
    };
    match comparison {
        Ordering::Less if outwards => nearest + 1,
        Ordering::Greater if !outwards => nearest - 1,
        _ => nearest,
    }
}

/// Numbers of all sizes, but no denormals, which a device may flush.
fn reals<T: Real>() -> Vec<f64> {
    let mut rng = Rng::with_seed(3);
    let mut values = special_values::<T>();
    values.extend((0..CASES).map(|_| random_real::<T>(&mut rng)));
    for integer in INTEGERS {
        for end in [integer.min() as f64, integer.max() as f64] {
            values.extend([-1.0, -0.5, 0.0, 0.5, 1.0, -T::ulp(end) / 2.0].map(|offset| T::round(end + offset)));
        }
    }
    values.retain(|&value| value == 0.0 || value.is_nan() || value.abs() >= T::MIN_NORMAL);
    values
}

#[test]
fn integers_wrap_saturate_and_round() {
    let mut rng = Rng::with_seed(4);
    for source in INTEGERS {
        let values = Vec::from_iter((0..CASES).map(|_| source.random(&mut rng)));
        let inputs = Vec::from_iter(values.iter().map(|&value| value as u64));
        for device in [device(), web_device()] {
            let results = |x: i128| {
                let mut results = Vec::new();
                for target in INTEGERS {
                    results.push((["convert_", target.name, "(x)"], target.wrap(x) as u64));
                    results.push((["convert_", target.name, "_sat(x)"], target.saturate(x) as u64));
                }
                for mode in MODES {
                    let round = |bits: u64, nearest: i128| directed(mode, bits, x < 0, nearest.abs().cmp(&x.abs()));
                    let (float, double) = (x as f32, x as f64);
                    results
                        .push((["as_uint(convert_float", mode, "(x))"], round(float.to_bits().into(), float as i128)));
                    if device.info().features.doubles {
                        results
                            .push((["as_ulong(convert_double", mode, "(x))"], round(double.to_bits(), double as i128)));
                    }
                }
                results
            };
            let expressions = Vec::from_iter(results(0).iter().map(|(parts, _)| parts.concat()));
            for (&x, row) in values.iter().zip(table(device, "ulong", source.name, &inputs, &expressions)) {
                for ((parts, expected), actual) in results(x).into_iter().zip(row) {
                    assert_eq!(actual, expected, "{} of the {} {x}", parts.concat(), source.name);
                }
            }
        }
    }
}

fn check_conversions_to_integers<T: Real>(device: &Device) {
    let roundings = [f64::trunc, f64::round_ties_even, f64::trunc, f64::ceil, f64::floor];
    let values = reals::<T>();
    let inputs = Vec::from_iter(values.iter().map(|&value| T::nearest(value)));
    for saturation in ["", "_sat"] {
        let forms = Vec::from_iter(INTEGERS.into_iter().flat_map(|target| (0..5).map(move |mode| (target, mode))));
        let expressions = Vec::from_iter(
            forms.iter().map(|&(target, mode)| format!("convert_{}{saturation}{}(x)", target.name, MODES[mode])),
        );
        for (&x, row) in values.iter().zip(table(device, T::NAME, T::NAME, &inputs, &expressions)) {
            for ((&(target, mode), expression), actual) in forms.iter().zip(&expressions).zip(row) {
                let whole = roundings[mode](x) as i128;
                let defined = saturation == "_sat" || (!x.is_nan() && target.saturate(whole) == whole);
                if defined {
                    assert_eq!(actual, target.saturate(whole) as u64, "{expression} of the {} {x}", T::NAME);
                }
            }
        }
    }
}

#[test]
fn reals_round_and_saturate_to_integers() {
    check_conversions_to_integers::<f32>(web_device());
    in_both_precisions(
        || check_conversions_to_integers::<f32>(device()),
        || check_conversions_to_integers::<f64>(device()),
    );
}

/// The half nearest to `x`, found by rounding once.
fn nearest_half(x: f64) -> f16 {
    let spacing = libm::scalbn(1.0, libm::ilogb(x).clamp(-14, 15) - 10);
    f16::from_f64((x / spacing).round_ties_even() * spacing)
}

fn check_narrowing<T: Real>() {
    let mut values = reals::<T>();
    // Ties between halves, and their neighbours.
    for bits in (0..0x7bff).step_by(37).chain([0x3ff]) {
        let tie = f16::from_bits(bits).to_f64().midpoint(f16::from_bits(bits + 1).to_f64());
        values.extend([tie, -tie, tie + T::ulp(tie), tie - T::ulp(tie)]);
    }
    values.extend([65504.0, 65519.0, 65520.0, -65536.0]);
    let inputs = Vec::from_iter(values.iter().map(|&value| T::nearest(value)));
    let to_half = MODES.map(|mode| format!("vstore_half{mode}(x, 0, (half *)&stored), stored"));
    let to_float = MODES.map(|mode| format!("as_uint(convert_float{mode}(x))"));
    for (&x, row) in values.iter().zip(table(device(), T::NAME, T::NAME, &inputs, &[to_half, to_float].concat())) {
        for (index, mode) in MODES.into_iter().enumerate() {
            let (half, float) = (row[index], row[MODES.len() + index]);
            if x.is_nan() {
                assert!(f16::from_bits(half as u16).is_nan() && f32::from_bits(float as u32).is_nan());
                continue;
            }
            let round = |bits: u64, nearest: f64| directed(mode, bits, x < 0.0, nearest.abs().total_cmp(&x.abs()));
            assert_eq!(half, round(nearest_half(x).to_bits().into(), nearest_half(x).into()), "half{mode} of {x:e}");
            let flushed = x.abs() < f32::MIN_NORMAL && f32::from_bits(float as u32) == 0.0;
            assert!(flushed || float == round((x as f32).to_bits().into(), (x as f32).into()), "float{mode} of {x:e}");
        }
    }
}

#[test]
fn reals_round_to_narrower_ones() {
    in_both_precisions(check_narrowing::<f32>, check_narrowing::<f64>);
}

#[test]
fn every_half_loads_exactly() {
    let halves = Vec::from_iter(0..=u16::MAX);
    let source = "kernel void test(global float4 *out, global const half *in) {
        size_t i = get_global_id(0);
        out[i] = i % 2 ? vload_half4(i, in) : vloada_half4(i, in);
    }";
    let out: Vec<f32> = run(source, "", &[&halves], halves.len(), halves.len() / 4);
    for (bits, actual) in halves.into_iter().zip(out) {
        let expected = f16::from_bits(bits).to_f32();
        assert!(
            actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan()),
            "{bits:#x}: {actual}"
        );
    }
}
