//! The integer functions against `i128`.

use fastrand::Rng;

use super::numbers::{INTEGERS, Integer};
use crate::support::{device, run_on, web_device};

const CASES: usize = 1500;

/// The product's bits above the type's. Only the product of two `ulong`s is too large for `i128`.
fn high_product(integer: Integer, x: i128, y: i128) -> i128 {
    if integer.signed { (x * y) >> integer.bits } else { ((x as u128 * y as u128) >> integer.bits) as i128 }
}

fn rotate(integer: Integer, x: i128, count: i128) -> i128 {
    let (bits, count) = (integer.unsigned(x), count.rem_euclid(integer.bits.into()) as u32);
    integer.wrap(bits << count | bits >> (integer.bits - count))
}

/// Each expression in `T x, y, z`, and its value.
fn results(integer: Integer, [x, y, z]: [i128; 3]) -> Vec<(&'static str, i128)> {
    let mut results = vec![
        ("abs(x)", x.abs()),
        ("abs_diff(x, y)", (x - y).abs()),
        ("add_sat(x, y)", integer.saturate(x + y)),
        ("sub_sat(x, y)", integer.saturate(x - y)),
        ("hadd(x, y)", (x + y) >> 1),
        ("rhadd(x, y)", (x + y + 1) >> 1),
        ("min(x, y)", x.min(y)),
        ("max(x, y)", x.max(y)),
        ("clamp(x, min(y, z), max(y, z))", x.clamp(y.min(z), y.max(z))),
        ("clz(x)", (integer.unsigned(x).leading_zeros() + integer.bits - 128).into()),
        ("popcount(x)", integer.unsigned(x).count_ones().into()),
        ("rotate(x, y)", rotate(integer, x, y)),
        ("mul_hi(x, y)", high_product(integer, x, y)),
        ("mad_hi(x, y, z)", integer.wrap(high_product(integer, x, y) + z)),
        ("mad_sat(x, y, z)", integer.saturate(x.saturating_mul(y).saturating_add(z))),
        ("bitselect(x, y, z)", (x & !z) | (y & z)),
        ("select(x, y, z)", if z != 0 { y } else { x }),
    ];
    if integer.bits < 64 {
        results.push(("upsample(x, abs(y))", x << integer.bits | y.abs()));
    }
    if integer.bits == 32 {
        results.push(("mul24(x >> 8, y >> 8)", integer.wrap((x >> 8) * (y >> 8))));
        results.push(("mad24(x >> 8, y >> 8, z)", integer.wrap((x >> 8) * (y >> 8) + z)));
    }
    results
}

#[test]
fn integer_functions_agree_with_rust() {
    let mut rng = Rng::with_seed(2);
    for integer in INTEGERS {
        let cases = Vec::from_iter((0..CASES).map(|_| [(); 3].map(|()| integer.random(&mut rng))));
        let arguments = Vec::from_iter(cases.iter().flatten().map(|&value| value as u64));
        let expressions = results(integer, [0; 3]);
        let count = expressions.len();
        let stores = String::from_iter(expressions.iter().map(|(expression, _)| format!("*out++ = {expression};\n")));
        let source = format!(
            "kernel void test(global ulong *out, global const ulong *arguments) {{
                size_t i = get_global_id(0);
                T x = arguments[3 * i], y = arguments[3 * i + 1], z = arguments[3 * i + 2];
                out += {count} * i;
                {stores}
            }}"
        );
        for device in [device(), web_device()] {
            let options = format!("-D T={}", integer.name);
            let out: Vec<u64> = run_on(device, &source, &options, &[&arguments], CASES * count, CASES);
            for (&case, row) in cases.iter().zip(out.chunks(count)) {
                for ((expression, expected), &actual) in results(integer, case).into_iter().zip(row) {
                    assert_eq!(actual, expected as u64, "{} {expression} at {case:?}", integer.name);
                }
            }
        }
    }
}
