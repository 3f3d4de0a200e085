//! Matrix products and transposes against plain loops.

use bevy::math::Vec3;

use super::{
    Direct, Real,
    properties::{Element, has_doubles},
    tunings,
};
use crate::algorithms::{MatMulOptions, tuning::Tuning};

/// Checks `2 * a * b + keep * product`, for `[rows, inner, columns, batch]`.
fn check_product<R: Real>(direct: &mut Direct, sizes: [usize; 4], [flip_a, flip_b]: [bool; 2], keep: f64) {
    let [rows, inner, columns, batch] = sizes;
    let [a, b] = [rows * inner, inner * columns].map(|len| R::random(len * batch + 1)[1..].to_vec());
    let b = Vec::from_iter(b.into_iter().rev());
    // What is not kept may be anything.
    let old = if keep == 0.0 { R::poison(rows * columns * batch) } else { R::random(rows * columns * batch) };
    let [a_buffer, b_buffer, product] = [&a, &b, &old].map(|data| direct.buffer(data));
    let options =
        MatMulOptions::default().with_rows(rows).with_columns(columns).with_scale(2.0).with_accumulation(keep);
    let options = options.with_transposed_a(flip_a).with_transposed_b(flip_b);
    direct.algorithms.mat_mul(&direct.queue, &a_buffer, &b_buffer, &product, options).unwrap();

    for (i, found) in direct.read(&product).into_iter().enumerate() {
        let (matrix, row, column) = (i / columns / rows, i / columns % rows, i % columns);
        let term = |k: usize| {
            let of_a = a[matrix * rows * inner + if flip_a { k * rows + row } else { row * inner + k }];
            let of_b = b[matrix * inner * columns + if flip_b { column * inner + k } else { k * columns + column }];
            2.0 * of_a.widen() * of_b.widen()
        };
        let expected = (0..inner).map(term).sum::<f64>() + if keep == 0.0 { 0.0 } else { keep * old[i].widen() };
        let error = (found.widen() - expected).abs();
        assert!(
            error <= 4.0 * R::EPSILON * (inner + 1) as f64,
            "{sizes:?}, {flip_a}, {flip_b}: element {i} is off by {error}"
        );
    }
}

/// With the large tiles at any size, where a tuning has them.
fn product_tunings() -> impl Iterator<Item = Tuning> {
    tunings().into_iter().chain([Tuning { min_large_tiles: Some(0), ..tunings()[0] }])
}

#[test]
fn products_match_plain_loops() {
    for tuning in product_tunings() {
        let direct = &mut Direct::new(tuning);
        for sizes in
            [[1, 1, 1, 1], [3, 0, 5, 1], [0, 0, 5, 1], [3, 2, 5, 0], [7, 3, 5, 11], [261, 19, 131, 1], [5, 1031, 3, 2]]
        {
            check_product::<f32>(direct, sizes, [false, false], 0.0);
            check_product::<f32>(direct, sizes, [true, true], 0.5);
        }
        check_product::<f32>(direct, [132, 20, 68, 2], [false, true], -1.0);
        if has_doubles(direct.queue.context()) {
            check_product::<f64>(direct, [68, 20, 132, 2], [true, false], 1.0);
        }
    }
}

fn check_transpose<T: Element + PartialEq>(
    direct: &mut Direct,
    [rows, columns, batch]: [usize; 3],
    element: fn(usize) -> T,
) {
    let len = rows * columns * batch;
    let (input, output) =
        (direct.buffer(&Vec::from_iter((0..len).map(element))), direct.buffer(&vec![element(len); len]));
    direct.algorithms.transpose(&direct.queue, &input, &output, rows, columns).unwrap();
    let source = |i| i / rows / columns * rows * columns + i % rows * columns + i / rows % columns;
    assert!(direct.read(&output) == Vec::from_iter((0..len).map(source).map(element)), "{rows} by {columns}");
}

#[test]
fn transposes_move_every_element() {
    for tuning in tunings() {
        let direct = &mut Direct::new(tuning);
        for sizes in [[0, 3, 1], [1, 1, 1], [1, 70, 2], [32, 64, 1], [67, 33, 3]] {
            check_transpose(direct, sizes, |i| i as u16);
            check_transpose(direct, sizes, |i| Vec3::new(i as f32, -1.0, 0.5 * i as f32));
        }
    }
}

#[test]
fn oclgrind_matrices() {
    for tuning in product_tunings() {
        let direct = &mut Direct::new(tuning);
        check_product::<f32>(direct, [5, 19, 7, 1], [true, true], 0.5);
        check_product::<f32>(direct, [4, 20, 8, 2], [false, false], 0.0);
        check_transpose(direct, [35, 3, 2], |i| i as u32);
    }
}
