//! Programs at the limits compile on a thread's usual stack, and those past them are refused.

use crate::{
    errors::refusal,
    support::{BROWSER, shaders, validate},
};

fn kernel(body: &str) -> String {
    format!("kernel void test(global int *out) {{ int x = *out; {body}; *out = x; }}")
}

/// Things within each other: what opens a level, what lies in the middle, and what closes a level.
const NESTS: &[[&str; 3]] = &[
    ["(", "x", ")"],
    ["{", "x++;", "}"],
    ["x = ", "1", ""],
    ["- ", "x", ""],
    ["(int)", "x", ""],
    ["abs(", "x", ")"],
    ["out[", "0", "]"],
    ["x ? 1 : ", "2", ""],
    ["x + (", "1", ")"],
    ["(x && ", "out[1]++", ")"],
    ["if (out[x++]) ", "x = 0", ""],
    ["while (out[x++]) ", "x--", ""],
    ["switch (out[x]) { case 1: x++; default: ", "x--;", "}"],
    ["", "x", ".x"],
    ["struct { ", "int a;", "} a;"],
    ["int *", "p", ""],
];

#[test]
fn nesting_of_any_depth_is_compiled_or_refused() {
    for [open, middle, close] in NESTS {
        for depth in [10, 25, 40, 59, 62, 120, 126, 5000] {
            let text = kernel(&format!("{}{middle}{}", open.repeat(depth), close.repeat(depth)));
            match shaders(&text, "", BROWSER) {
                Ok(shaders) => drop(validate(&shaders[0], BROWSER)),
                Err(error) => assert!(error.location().is_some(), "{error}"),
            }
        }
    }
}

/// Functions of which each has the one before it in its body, as `F`.
fn calls(count: usize, body: &str) -> String {
    let define = |n: usize| format!("int f{}(int x) {{ {} }}\n", n + 1, body.replace('F', &format!("f{n}")));
    let functions = String::from_iter((0..count).map(define));
    format!("int f0(int x) {{ return x * x + 1; }}\n{functions}{}", kernel(&format!("x = f{count}(x)")))
}

#[test]
fn long_programs_are_not_deep() {
    let arms = String::from_iter((0..1000).map(|n| format!("if (x == {n}) x = out[{n}]; else ")));
    let cases = String::from_iter((0..1000).map(|n| format!("case {n}: x = out[{n}]; break;")));
    for text in [
        kernel(&format!("x = x{}", " + out[x]".repeat(3000))),
        kernel(&format!("x = x{}", " && out[x++]".repeat(300))),
        kernel(&format!("{arms} x = 0")),
        kernel(&format!("switch (x) {{ {cases} }}")),
        calls(60, "return F(x) + 1;"),
        kernel(&format!("{} x += out[i]", r#"_Pragma("unroll") for (int i = 0; i < 60; i++) "#.repeat(4))),
    ] {
        validate(&shaders(&text, "", BROWSER).unwrap()[0], BROWSER);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling = String::from_iter((0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)));
    for (text, cause) in [
        (calls(5000, "return F(x);"), "nested more than"),
        (calls(40, "return F(F(x));"), "operations"),
        (calls(35, "if (x) while (x > 1) x = F(x); return x;"), "branches and loops are nested"),
        (format!("{doubling}M40"), "tokens"),
        (kernel("int a[1 << 20][1 << 20]"), "GiB"),
        (kernel("constant int table[20000] = {1}; x = table[x]"), "64 KiB"),
        (kernel("local int a[100000000]; x = a[x]"), "local memory"),
        ("typedef struct { int a[5000]; } Big; kernel void test(Big big) {}".into(), "pass this one in a buffer"),
        (" ".repeat(33 << 20), "MiB"),
    ] {
        let error = refusal(&text);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
