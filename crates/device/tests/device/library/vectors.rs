//! What is particular to vectors: masks, mixed arguments, loads, stores and shuffles.

use crate::support::run;

/// Runs statements that fill `int4 result` from `int16 n` = 0, 1, 2, … and `float4 f` = 0, 1, 2, 3.
fn evaluate(statements: &str) -> Vec<i32> {
    let source = format!(
        "kernel void test(global int4 *out, global const int *in) {{
            int16 n = vload16(0, in);
            float4 f = convert_float4(n.lo.lo);
            int4 result = 0;
            {statements};
            *out = result;
        }}"
    );
    run(&source, "", &[&Vec::from_iter(0..32)], 4, 1)
}

fn check(cases: &[(&str, [i32; 4])]) {
    for (statements, expected) in cases {
        assert_eq!(evaluate(statements), expected, "{statements}");
    }
}

#[test]
fn tests_give_masks_and_selection_reads_top_bits() {
    check(&[
        ("result = isnan(sqrt(f - 2))", [-1, -1, 0, 0]),
        ("result = isgreater(f, f.wzyx)", [0, 0, -1, -1]),
        ("result = select(n.lo.lo, n.hi.hi, n.lo.lo - 2)", [12, 13, 2, 3]),
        ("result = convert_int4(select(f, -f, as_uint4(n.lo.lo) << 31))", [0, -1, 2, -3]),
        ("result = (int4)(any(n), any(n - 1), all(n - 15), all(n.s012 - 3))", [0, 1, 0, 1]),
    ]);
}

#[test]
fn scalars_spread_and_pointers_advance() {
    check(&[
        ("result = convert_int4(clamp(f, 1.0f, 2.0f))", [1, 1, 2, 2]),
        ("result = convert_int4(ldexp(f, 3) + step(2.0f, f))", [0, 8, 17, 25]),
        ("frexp(f, &result)", [0, 1, 2, 2]),
        ("float4 whole; fract(f * -0.5f, &whole); result = convert_int4(whole)", [0, -1, -1, -2]),
        ("result = convert_int4(convert_uchar4_sat_rtp(f * 100.25f - 1.0f))", [0, 100, 200, 255]),
    ]);
}

#[test]
fn loads_and_stores_count_in_vectors() {
    check(&[
        ("result.xyz = vload3(2, in + 1)", [7, 8, 9, 0]),
        ("result = vload8(1, in + 3).odd", [12, 14, 16, 18]),
        (
            "char bytes[20] = {0}; vstore3((char3)(1, 2, -3), 2, bytes + 1); result = convert_int4(vload4(2, bytes))",
            [2, -3, 0, 0],
        ),
        (
            "ushort8 h = 0; vstore_half3(f.yzw, 1, (half *)&h); result = convert_int4(vload_half4(1, (half *)&h))",
            [2, 3, 0, 0],
        ),
        (
            "ushort8 h = 0x4500; vstorea_half3(f.yzw, 1, (half *)&h); result = convert_int4(vloada_half4(1, (half *)&h))",
            [1, 2, 3, 5],
        ),
    ]);
}

#[test]
fn shuffles_use_the_low_bits_of_the_mask() {
    check(&[
        ("result = shuffle(n * 2, as_uint4(n.lo.lo) * 7)", [0, 14, 28, 10]),
        ("result = shuffle2(n.s45, n.s89, as_uint4(n.sfedc))", [9, 8, 5, 4]),
        ("result = convert_int4(shuffle(f, as_uint8(n.hi)).even)", [0, 2, 0, 2]),
    ]);
}
