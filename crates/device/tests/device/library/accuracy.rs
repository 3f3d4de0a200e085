//! Measures an expression's error in ulps, by the rules of the specification's chapter on numerical compliance.

use fastrand::Rng;

use super::numbers::{Real, random_real, special_values};
use crate::support::run;

const RANDOM_CASES: usize = 12_000;

/// The variables that an expression may use. `n` is an `int`, and the others have the type under test.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
}

/// An expression in OpenCL C, its limit in ulps, and its true value. It may write to `T part` and `int count`.
pub type Check = (&'static str, f64, fn(Case) -> f64);

/// Every pair of special values, and random cases.
fn cases<T: Real>() -> Vec<Case> {
    let mut rng = Rng::with_seed(1);
    let special = special_values::<T>();
    let mut cases = Vec::new();
    for &x in &special {
        for &y in &special {
            for n in [rng.i32(-3..=3), [i32::MIN, i32::MAX][rng.usize(..2)]] {
                cases.push(Case { x, y, z: special[rng.usize(..special.len())], n });
            }
        }
    }
    for _ in 0..RANDOM_CASES {
        let [x, mut y, mut z] = [(); 3].map(|()| random_real::<T>(&mut rng));
        // A power near the ends of the range magnifies errors the most, and so does a sum that cancels.
        if rng.u32(..4) == 0 {
            y = T::round((2.0 * rng.f64() - 1.0) * T::MAX.ln() / x.abs().ln());
        }
        if rng.u32(..4) == 0 {
            z = T::round(-x * y);
        }
        cases.push(Case { x, y, z, n: rng.i32(..) >> rng.u32(..32) });
    }
    cases
}

/// How many ulps `actual` is from `exact`. A wrong NaN, infinity or sign of zero is infinitely far.
pub fn ulps<T: Real>(actual: f64, exact: f64) -> f64 {
    let rounded = T::round(exact);
    if (actual.is_nan() && exact.is_nan()) || (actual.is_infinite() && actual == rounded) {
        return 0.0;
    }
    let wrong_zero = exact == 0.0 && actual.to_bits() != exact.to_bits();
    if wrong_zero || !actual.is_finite() || !exact.is_finite() {
        return f64::INFINITY;
    }
    (actual - exact).abs() / T::ulp(exact)
}

/// The error on a device that may take denormal arguments and results for zeros of either sign.
fn ulps_with_flushing<T: Real>(actual: f64, case: Case, reference: fn(Case) -> f64) -> f64 {
    let is_denormal = |value: f64| value != 0.0 && value.abs() < T::MIN_NORMAL;
    let readings = |value: f64| if is_denormal(value) { vec![value, 0.0, -0.0] } else { vec![value] };
    let any_flushed = [case.x, case.y, case.z].into_iter().any(is_denormal);
    let mut least = f64::INFINITY;
    for x in readings(case.x) {
        for y in readings(case.y) {
            for z in readings(case.z) {
                let exact = reference(Case { x, y, z, n: case.n });
                let flushed = actual == 0.0 && (is_denormal(exact) || (exact == 0.0 && any_flushed));
                least = least.min(if flushed { 0.0 } else { ulps::<T>(actual, exact) });
            }
        }
    }
    least
}

/// Fails with the worst case of each expression that is past its limit.
pub fn check<T: Real>(checks: &[Check]) {
    let cases = cases::<T>();
    let arguments = Vec::from_iter(cases.iter().flat_map(|case| [case.x, case.y, case.z].map(T::nearest)));
    let integers = Vec::from_iter(cases.iter().map(|case| case.n));
    let inputs: [&[u32]; 2] = [bytemuck::cast_slice(&arguments), bytemuck::cast_slice(&integers)];
    let mut failures = Vec::new();
    for &(expression, limit, reference) in checks {
        let source = format!(
            "kernel void test(global T *out, global const T *arguments, global const int *integers) {{
                size_t i = get_global_id(0);
                T x = arguments[3 * i], y = arguments[3 * i + 1], z = arguments[3 * i + 2], part;
                int n = integers[i], count;
                out[i] = ({expression});
            }}"
        );
        let results: Vec<T> = run(&source, &format!("-D T={}", T::NAME), &inputs, cases.len(), cases.len());
        let mut worst = (0.0, cases[0], 0.0);
        for (&case, result) in cases.iter().zip(results) {
            let mut error = ulps::<T>(result.into(), reference(case));
            if error > 0.5_f64.min(limit) {
                error = ulps_with_flushing::<T>(result.into(), case, reference);
            }
            if error > worst.0 {
                worst = (error, case, result.into());
            }
        }
        let (error, case, actual) = worst;
        println!("{} {expression}: {error:.2} ulp of {limit}", T::NAME);
        if error > limit {
            failures.push(format!("{expression} is {actual:?}, not {:?} ({error:.1} ulp): {case:?}", reference(case)));
        }
    }
    assert!(failures.is_empty(), "in {}:\n{}", T::NAME, failures.join("\n"));
}
