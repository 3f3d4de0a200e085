//! What is refused, and how that reads.

use bevy_opencl_compiler::{Error, Options};

use crate::support::{BROWSER, shaders};

#[track_caller]
pub fn refusal(text: &str) -> Error {
    match shaders(text, "", BROWSER) {
        Ok(_) => panic!("this was accepted:\n{}", &text[..text.len().min(500)]),
        Err(error) => error,
    }
}

#[test]
fn an_error_quotes_its_line_and_gives_a_hint() {
    let log = refusal("kernel void test(global float *speed) {\n    *sped = 1;\n}").to_string();
    let expected = "\
error: `sped` is not declared
  --> test.cl:2:6
  |
2 |     *sped = 1;
  |      ^^^^
  |
  = hint: did you mean `speed`?";
    assert_eq!(log, expected);
}

#[test]
fn a_pragma_forbids_dropping_const_from_its_line_on() {
    let pragma = "#pragma clang diagnostic error \"-Wcast-qual\"\n";
    for write in ["*(int *)&fixed = 1;", "int *place = &fixed; *place = 1;", "clear(&fixed);"] {
        let kernel = format!("kernel void test(global int *out) {{ const int fixed = *out; {write} *out = fixed; }}\n");
        let clear = "void clear(int *place) { *place = 0; }\n";
        shaders(&format!("{clear}{kernel}{pragma}"), "", BROWSER).unwrap();
        let error = refusal(&format!("{clear}{pragma}{kernel}"));
        assert!(error.to_string().contains("would lose its `const`"), "{error}");
    }
}

#[test]
fn line_directives_place_an_error() {
    let error = refusal("#line 9 \"a\\\\b.h\"\n\n#line 120\n\nconstant int x = lost;\n#line 1 \"later.h\"\n");
    assert!(error.to_string().contains("--> a\\b.h:121:18\n    |\n121 | constant int x = lost;"), "{error}");
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let clean =
        "#define TWICE(x) \\\n  (2 * (x))\nkernel void test(global int *out) {\n  *out = TWICE(__LINE__); // é\n}\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(shaders(&saved, "", BROWSER).unwrap()[0].wgsl, shaders(clean, "", BROWSER).unwrap()[0].wgsl);
    let place = refusal(&saved.replace("*out =", "*lost =")).location().cloned().unwrap();
    assert_eq!((place.line, place.column), (4, 4));
}

/// Each is the body of a kernel, with `@` where the error is placed, and a part of the log.
const BAD_BODIES: &[(&str, &str)] = &[
    ("int x = @1\n int y;", "expected `;`"),
    ("float4 v = 0; int4 w = @v;", "convert_int4"),
    ("float2 v = 0; v.@z = 1;", "no components `z`"),
    ("float2 v = 0; @v.xx = v;", "one component twice"),
    ("const int x = 1; @x = 2;", "cannot be assigned"),
    ("local int *p = @out;", "address space"),
    ("*out = @1.5f % 2;", "fmod"),
    ("@break;", "not in a loop"),
    ("goto @nowhere;", "no label `nowhere`"),
    ("switch (*out) { case 1: case @1: ; }", "already has this case"),
    ("int sizes[@*out];", "constant"),
    ("@double x = 1;", "double"),
    ("half @x;", "vload_half"),
    ("*out = @min(1, 2.0f, 3);", "there is no function `min(int, float, int)`"),
    ("@atom_inc((global long *)out);", "no atomic functions of 64 bits"),
    ("int x; @atomic_inc(&x);", "needs `global` or `local` memory"),
    ("@**(global int *global *)out = 1;", "does not come from an argument"),
    ("@*(global int *)*out = 1;", "does not come from an argument"),
    ("float @huge[1 << 20]; huge[*out] = 1;", "keep it in a buffer"),
    ("@printf((constant char *)0);", "string literal"),
    ("struct { int bits @: 3; } s;", "bit"),
    ("\n#include @\"missing.h\"\n", "missing.h"),
    ("\n#pragma @pop_macro(\"X\")\n", "`pop_macro` is not supported"),
    ("@_Pragma(\" pack(1)\")", "packed"),
    ("\n#@error stop here\n", "stop here"),
];

#[test]
fn mistakes_are_refused_by_name_and_place() {
    let mut failures = Vec::new();
    for (body, cause) in BAD_BODIES {
        let marked = format!("kernel void test(global int *out) {{\n{body}\n}}");
        let before = marked.split('@').next().unwrap();
        let expected = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
        let error = refusal(&marked.replace('@', ""));
        let place = error.location().map(|place| (&*place.file, (place.line, place.column)));
        if place != Some(("test.cl", expected)) || !error.to_string().contains(cause) {
            failures.push(format!("expected `{cause}` at {expected:?}:\n{error}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn recursion_and_missing_definitions_are_refused() {
    let recursive = "int odd(int); int even(int n) { return odd(n); } int odd(int n) { return even(n); }";
    assert!(refusal(recursive).message().contains("calls itself"));
    assert!(refusal("int f(void); kernel void test(global int *p) { *p = f(); }").message().contains("not defined"));
    let constant = "extern constant int n; kernel void test(global int *p) { *p = n; }";
    assert!(refusal(constant).message().contains("not defined"));
}

#[test]
fn a_bad_option_is_named() {
    for (flags, cause) in [("-cl-std=CL2.0", "`-cl-std=CL2.0`"), ("-D", "needs a value"), ("-D 'A", "not closed")] {
        assert!(Options::parse(flags, BROWSER).unwrap_err().message().contains(cause), "{flags}");
    }
}
