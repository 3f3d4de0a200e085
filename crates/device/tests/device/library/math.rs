//! Each maths, common and relational function against `f64`, within the specification's limit in ulps.

use std::f64::consts::PI;

use super::accuracy::{Case, Check, check};
use super::numbers::{Real, in_both_precisions};
use crate::support::run;

const EXACT: f64 = 0.0;
const ROUNDED: f64 = 0.5;
const HALF_PRECISION: f64 = 8192.0;

fn sin_pi(x: f64) -> f64 {
    let near_zero = libm::remainder(x, 2.0);
    let mirrored = if near_zero.abs() > 0.5 { near_zero.signum() - near_zero } else { near_zero };
    if mirrored == 0.0 { 0f64.copysign(x) } else { (PI * mirrored).sin() }
}

fn cos_pi(x: f64) -> f64 {
    (PI * (0.5 - libm::remainder(x, 2.0).abs())).sin()
}

fn powr(Case { x, y, .. }: Case) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(Case { x, n, .. }: Case) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let exponent = 1.0 / f64::from(n);
    let mut root = x.abs().powf(exponent);
    if root.is_normal() {
        let lost_from_exponent = exponent.mul_add(-f64::from(n), 1.0) * exponent;
        root += root * (x.abs().ln() * lost_from_exponent);
    }
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn fract<T: Real>(Case { x, .. }: Case) -> f64 {
    if x == 0.0 || x.is_infinite() {
        return 0f64.copysign(x);
    }
    T::round(x - x.floor()).clamp(0.0, 1.0 - T::ulp(0.5))
}

fn remquo_quotient(Case { x, y, .. }: Case) -> f64 {
    f64::from(libm::remquo(x, y).1 % 128)
}

fn gamma_sign(Case { x, .. }: Case) -> f64 {
    if x <= 0.0 && x == x.floor() { 0.0 } else { f64::from(libm::lgamma_r(x).1) }
}

/// Whichever of `x` and `y` has the magnitude that `pick` prefers.
fn by_magnitude(Case { x, y, .. }: Case, pick: fn(f64, f64) -> f64) -> f64 {
    let magnitude = pick(x.abs(), y.abs());
    if x.abs() == y.abs() {
        return pick(x, y);
    }
    if magnitude == x.abs() { x } else { y }
}

/// Defines a test that runs a list of checks as `float` and as `double`, which the list calls `T`.
macro_rules! accuracy_test {
    ($name:ident, $checks:expr) => {
        #[test]
        fn $name() {
            fn check_as<T: Real>() {
                check::<T>(&$checks);
            }
            in_both_precisions(check_as::<f32>, check_as::<f64>);
        }
    };
}

accuracy_test!(
    trigonometric_functions_are_within_their_limits,
    [
        ("sin(x)", 4.0, |c| c.x.sin()),
        ("cos(x)", 4.0, |c| c.x.cos()),
        ("tan(x)", 5.0, |c| c.x.tan()),
        ("sincos(x, &part)", 4.0, |c| c.x.sin()),
        ("sincos(x, &part), part", 4.0, |c| c.x.cos()),
        ("sinpi(x)", 4.0, |c| sin_pi(c.x)),
        ("cospi(x)", 4.0, |c| cos_pi(c.x)),
        ("tanpi(x)", 6.0, |c| sin_pi(c.x) / cos_pi(c.x)),
        ("asin(x)", 4.0, |c| c.x.asin()),
        ("acos(x)", 4.0, |c| c.x.acos()),
        ("atan(x)", 5.0, |c| c.x.atan()),
        ("atan2(x, y)", 6.0, |c| c.x.atan2(c.y)),
        ("asinpi(x)", 5.0, |c| c.x.asin() / PI),
        ("acospi(x)", 5.0, |c| c.x.acos() / PI),
        ("atanpi(x)", 5.0, |c| c.x.atan() / PI),
        ("atan2pi(x, y)", 6.0, |c| c.x.atan2(c.y) / PI),
    ]
);

accuracy_test!(
    exponentials_and_logarithms_are_within_their_limits,
    [
        ("exp(x)", 3.0, |c| c.x.exp()),
        ("exp2(x)", 3.0, |c| c.x.exp2()),
        ("exp10(x)", 3.0, |c| 10f64.powf(c.x)),
        ("expm1(x)", 3.0, |c| c.x.exp_m1()),
        ("log(x)", 3.0, |c| c.x.ln()),
        ("log2(x)", 3.0, |c| c.x.log2()),
        ("log10(x)", 3.0, |c| c.x.log10()),
        ("log1p(x)", 2.0, |c| c.x.ln_1p()),
        ("sinh(x)", 4.0, |c| c.x.sinh()),
        ("cosh(x)", 4.0, |c| c.x.cosh()),
        ("tanh(x)", 5.0, |c| c.x.tanh()),
        ("asinh(x)", 4.0, |c| libm::asinh(c.x)),
        ("acosh(x)", 4.0, |c| if c.x < 1.0 { f64::NAN } else { libm::acosh(c.x) }),
        ("atanh(x)", 5.0, |c| libm::atanh(c.x)),
    ]
);

accuracy_test!(
    powers_and_roots_are_within_their_limits,
    [
        ("x / y", if T::NAME == "float" { 2.5 } else { ROUNDED }, |c| c.x / c.y),
        ("x / 3", if T::NAME == "float" { 2.5 } else { ROUNDED }, |c| c.x / 3.0),
        ("sqrt(x)", if T::NAME == "float" { 3.0 } else { ROUNDED }, |c| c.x.sqrt()),
        ("rsqrt(x)", 2.0, |c| 1.0 / c.x.sqrt()),
        ("cbrt(x)", 2.0, |c| libm::cbrt(c.x)),
        ("hypot(x, y)", 4.0, |c| c.x.hypot(c.y)),
        ("pow(x, y)", 16.0, |c| c.x.powf(c.y)),
        ("pown(x, n)", 16.0, |c| c.x.powf(c.n.into())),
        ("powr(x, y)", 16.0, powr),
        ("rootn(x, n)", 16.0, rootn),
    ]
);

accuracy_test!(
    error_and_gamma_functions_are_within_their_limits,
    [
        ("erf(x)", 16.0, |c| libm::erf(c.x)),
        ("erfc(x)", 16.0, |c| libm::erfc(c.x)),
        ("tgamma(x)", 16.0, |c| libm::tgamma(c.x)),
        // The specification sets no limit. Left of zero, the function is held to an absolute error where it is small.
        ("lgamma(fabs(x))", 16.0, |c| libm::lgamma(c.x.abs())),
        ("fabs(lgamma(x) + 500) + 500", 16.0, |c| (libm::lgamma(c.x) + 500.0).abs() + 500.0),
        ("lgamma_r(x, &count), count", EXACT, gamma_sign),
    ]
);

accuracy_test!(
    multiply_add_and_remainders_are_exact,
    [
        ("fma(x, y, z)", EXACT, |c| T::nearest(c.x).fused(T::nearest(c.y), T::nearest(c.z)).into()),
        ("fma((T)1 / 3, (T)3, x)", EXACT, |c| T::nearest(1.0 / 3.0).fused(T::nearest(3.0), T::nearest(c.x)).into()),
        ("fmod(x, y)", EXACT, |c| c.x % c.y),
        ("remainder(x, y)", EXACT, |c| libm::remainder(c.x, c.y)),
        ("remquo(x, y, &count)", EXACT, |c| libm::remainder(c.x, c.y)),
        ("remquo(x, y, &count), count", EXACT, remquo_quotient),
        ("fdim(x, y)", ROUNDED, |c| libm::fdim(c.x, c.y)),
    ]
);

accuracy_test!(
    rounding_and_the_parts_of_numbers_are_exact,
    [
        ("floor(x)", EXACT, |c| c.x.floor()),
        ("ceil(x)", EXACT, |c| c.x.ceil()),
        ("trunc(x)", EXACT, |c| c.x.trunc()),
        ("rint(x)", EXACT, |c| c.x.round_ties_even()),
        ("round(x)", EXACT, |c| c.x.round()),
        ("fract(x, &part)", EXACT, fract::<T>),
        ("fract(x, &part), part", EXACT, |c| c.x.floor()),
        ("modf(x, &part)", EXACT, |c| libm::modf(c.x).0),
        ("modf(x, &part), part", EXACT, |c| c.x.trunc()),
        ("frexp(x, &count)", EXACT, |c| libm::frexp(c.x).0),
        ("frexp(x, &count), count", EXACT, |c| libm::frexp(c.x).1.into()),
        ("ldexp(x, n)", EXACT, |c| T::round(libm::scalbn(c.x, c.n))),
        ("ilogb(x)", EXACT, |c| T::round(if c.x.is_nan() { i32::MAX } else { libm::ilogb(c.x) }.into())),
        ("logb(x)", EXACT, |c| if c.x != 0.0 && c.x.is_finite() { libm::ilogb(c.x).into() } else { c.x.abs().ln() }),
        ("nextafter(x, y)", EXACT, |c| T::nearest(c.x).next_towards(T::nearest(c.y)).into()),
        ("fabs(x)", EXACT, |c| c.x.abs()),
        ("copysign(x, y)", EXACT, |c| c.x.copysign(c.y)),
    ]
);

// Of two zeros, an extreme may be either, so these drop the sign of a zero.
accuracy_test!(
    extremes_and_common_functions_are_within_their_limits,
    [
        ("part = fmin(x, y), isequal(part, 0) ? 1 : part", EXACT, |c| one_for_zero(c.x.min(c.y))),
        ("part = fmax(x, y), isequal(part, 0) ? 1 : part", EXACT, |c| one_for_zero(c.x.max(c.y))),
        ("part = minmag(x, y), isequal(part, 0) ? 1 : part", EXACT, |c| one_for_zero(by_magnitude(c, f64::min))),
        ("part = maxmag(x, y), isequal(part, 0) ? 1 : part", EXACT, |c| one_for_zero(by_magnitude(c, f64::max))),
        ("clamp(x, (T)0.5f, (T)3)", EXACT, |c| if c.x.is_nan() { 0.5 } else { c.x.clamp(0.5, 3.0) }),
        ("degrees(x)", 2.0, |c| c.x.to_degrees()),
        ("radians(x)", 2.0, |c| c.x.to_radians()),
        ("step(x, y)", EXACT, |c| if c.y < c.x { 0.0 } else { 1.0 }),
        ("sign(x)", EXACT, |c| if c.x == 0.0 { c.x } else { f64::from(i8::from(c.x > 0.0) - i8::from(c.x < 0.0)) }),
        ("mix((T)2, (T)6, clamp(x, (T)0, (T)1))", 1.0, |c| 2.0 + 4.0 * c.x.max(0.0).clamp(0.0, 1.0)),
        ("smoothstep((T)1, (T)3, fmax(x, (T)0))", 4.0, |c| {
            let t = (c.x.max(0.0).clamp(1.0, 3.0) - 1.0) / 2.0;
            t * t * (3.0 - 2.0 * t)
        }),
    ]
);

fn one_for_zero(value: f64) -> f64 {
    if value == 0.0 { 1.0 } else { value }
}

/// Truth values as the bits of a number, the first lowest.
fn flags(flags: &[bool]) -> f64 {
    flags.iter().rev().fold(0.0, |number, &flag| 2.0 * number + f64::from(flag))
}

accuracy_test!(
    relations_know_nan,
    [
        (
            "isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * isnormal(x) + 16 * signbit(x)",
            EXACT,
            |Case { x, .. }| {
                let normal = x.is_finite() && x.abs() >= T::MIN_NORMAL;
                flags(&[x.is_nan(), x.is_infinite(), x.is_finite(), normal, x.is_sign_negative()])
            }
        ),
        ("isless(x, y) + 2 * islessequal(x, y) + 4 * isgreater(x, y) + 8 * isgreaterequal(x, y)", EXACT, |c| {
            flags(&[c.x < c.y, c.x <= c.y, c.x > c.y, c.x >= c.y])
        }),
        ("isequal(x, y) + 2 * isnotequal(x, y) + 4 * islessgreater(x, y) + 8 * isordered(x, y)", EXACT, |c| {
            let ordered = c.x.partial_cmp(&c.y).is_some();
            flags(&[c.x == c.y, c.x != c.y, ordered && c.x != c.y, ordered])
        }),
    ]
);

#[test]
fn half_functions_have_eleven_bits() {
    let checks: [Check; 6] = [
        ("half_sin(x)", HALF_PRECISION, |c| c.x.sin()),
        ("half_exp(x)", HALF_PRECISION, |c| c.x.exp()),
        ("half_log(x)", HALF_PRECISION, |c| c.x.ln()),
        ("half_powr(x, y)", HALF_PRECISION, powr),
        ("half_divide(x, y)", HALF_PRECISION, |c| c.x / c.y),
        ("half_recip(x)", HALF_PRECISION, |c| 1.0 / c.x),
    ];
    check::<f32>(&checks);
}

/// The values of `expressions` in `float x`, which the compiler cannot know.
fn evaluate(expressions: &[&str], options: &str, x: f32) -> Vec<f32> {
    let stores = String::from_iter(expressions.iter().map(|expression| format!("*out++ = {expression};")));
    let source = format!("kernel void test(global float *out, global const float *in) {{ float x = *in; {stores} }}");
    run(&source, options, &[&[x]], expressions.len(), 1)
}

#[test]
fn native_and_relaxed_functions_are_close() {
    let x = 0.7f32;
    let functions = [
        ("sin(x)", x.sin()),
        ("cos(x)", x.cos()),
        ("tan(x)", x.tan()),
        ("exp(x)", x.exp()),
        ("exp2(x)", x.exp2()),
        ("exp10(x)", 10f32.powf(x)),
        ("log(x)", x.ln()),
        ("log2(x)", x.log2()),
        ("log10(x)", x.log10()),
        ("sqrt(x)", x.sqrt()),
        ("rsqrt(x)", x.sqrt().recip()),
        ("powr(x, 2.5f)", x.powf(2.5)),
    ];
    for (prefix, options) in [("native_", ""), ("", "-cl-fast-relaxed-math")] {
        let calls = functions.map(|(call, _)| format!("{prefix}{call}"));
        let results = evaluate(&calls.each_ref().map(String::as_str), options, x);
        for ((call, expected), actual) in functions.into_iter().zip(results) {
            assert!((actual - expected).abs() < 1e-3, "{prefix}{call} is {actual}, not {expected}");
        }
    }
    let cube = evaluate(&["pow(-x, 3.0f)"], "-cl-fast-relaxed-math", 2.0)[0];
    assert!((cube + 8.0).abs() < 1e-3, "{cube}");
}

#[test]
fn denormals_are_zero_on_request() {
    let results =
        evaluate(&["x / 2", "-x * 0.25f", "1.5f * x - x", "x + x"], "-cl-denorms-are-zero", f32::MIN_POSITIVE);
    assert_eq!(results, [0.0, 0.0, 0.0, 2.0 * f32::MIN_POSITIVE]);
}

#[test]
fn whole_results_are_exact() {
    let calls =
        ["pow(x, 3.0f)", "pown(-x, 5)", "exp10(x)", "log10(x * x * x)", "cbrt(x * x * x)", "exp2(x)", "tgamma(x / 2)"];
    assert_eq!(evaluate(&calls, "", 10.0), [1e3, -1e5, 1e10, 3.0, 10.0, 1024.0, 24.0]);
}
