//! Products, lengths and directions, over the whole range of the type.

use fastrand::Rng;

use super::accuracy::ulps;
use super::numbers::{Real, in_both_precisions};
use crate::support::run;

/// The specification's later editions allow a little more than this, growing with the width.
const LIMIT: f64 = 4.0;

/// The value of an expression in the first `width` components of each vector, which are `p`.
fn evaluate<T: Real>(expression: &str, width: usize, vectors: &[[f64; 4]]) -> Vec<Vec<f64>> {
    let inputs = Vec::from_iter(vectors.iter().flatten().map(|&value| T::nearest(value)));
    let name = T::NAME;
    let source = format!(
        "kernel void test(global {name}4 *out, global const {name}4 *in) {{
            {name}{width} p = in[get_global_id(0)].{lanes};
            out[get_global_id(0)].{lanes} = {expression};
        }}",
        lanes = &"xyzw"[..width]
    );
    let out: Vec<T> = run(&source, "", &[&inputs], inputs.len(), vectors.len());
    out.chunks(4).map(|vector| vector[..width].iter().map(|&value| value.into()).collect()).collect()
}

fn check_lengths_and_directions<T: Real>() {
    let mut rng = Rng::with_seed(5);
    let range = T::MAX.log2() as i32 - 12;
    let vectors = Vec::from_iter((0..2000).map(|_| {
        let exponent = rng.i32(-range..range);
        [(); 4].map(|()| T::round(libm::scalbn(rng.f64() + 0.5, exponent + rng.i32(-4..4)).copysign(rng.f64() - 0.5)))
    }));
    for width in 2..=4 {
        let lengths = evaluate::<T>("length(p)", width, &vectors);
        let directions = evaluate::<T>("normalize(p)", width, &vectors);
        for ((vector, length), direction) in vectors.iter().zip(lengths).zip(directions) {
            let exact = vector[..width].iter().fold(0f64, |length, &component| length.hypot(component));
            assert!(ulps::<T>(length[0], exact) <= LIMIT, "length of {width} of {vector:?} is {length:?}");
            for (actual, component) in direction.iter().zip(vector) {
                assert!(ulps::<T>(*actual, component / exact) <= LIMIT + 1.0, "{vector:?} points to {direction:?}");
            }
        }
    }

    let special = [[0.0; 4], [f64::NEG_INFINITY, 5.0, 0.0, 0.0], [f64::NAN, 1.0, f64::INFINITY, 0.0]];
    let directions = evaluate::<T>("normalize(p)", 3, &special);
    assert_eq!(directions[..2], [[0.0; 3], [-1.0, 0.0, 0.0]]);
    assert!(directions[2].iter().all(|component| component.is_nan()));
    assert_eq!(evaluate::<T>("length(p)", 2, &special[..2]), [[0.0; 2], [f64::INFINITY; 2]]);
}

#[test]
fn lengths_and_directions_neither_overflow_nor_underflow() {
    in_both_precisions(check_lengths_and_directions::<f32>, check_lengths_and_directions::<f64>);
}

#[test]
fn products_and_fast_forms_have_their_values() {
    let cases = [
        ("dot(p, p.wzyx)", [28.0; 4]),
        ("cross(p, p.wzyx)", [-7.0, 5.0, -2.0, 0.0]),
        ("distance(p.xy, 3 * p.xy)", [2.0 * 10f64.sqrt(); 4]),
        ("fast_length(p.yz)", [5.0; 4]),
        ("fast_distance(p.yz, -p.yz)", [10.0; 4]),
        ("(float4)(fast_normalize(p.yz), fast_normalize(p.xy - p.xy))", [0.6, 0.8, 0.0, 0.0]),
        ("(float4)(normalize(-p.y), length(-p.y), dot(p.y, p.z), 0)", [-1.0, 3.0, 12.0, 0.0]),
    ];
    for (expression, expected) in cases {
        let actual = &evaluate::<f32>(expression, 4, &[[1.0, 3.0, 4.0, 2.0]])[0];
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{expression} is {actual:?}");
    }
}
