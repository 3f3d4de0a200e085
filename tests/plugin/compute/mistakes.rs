//! Mistakes that would end the process inside a driver, and their harmless look-alikes.

use super::support::*;

/// What `ANSWER` comes to after `head`. It can use `n`, which is 5 and unknown to the compiler.
#[track_caller]
fn answer(app: &mut App, head: &str, expression: &str) -> Result<u32, ClError> {
    let program = app.program(&format!(
        "{head}\nkernel void answer(global uint *out) {{ uint n = *out + 5; *out = {expression}; }}"
    ));
    app.answer(program)
}

fn cached_app() -> (App, tempfile::TempDir) {
    // Storing a binary makes PoCL compile every kernel, which is where it would crash.
    let cache = tempfile::tempdir().unwrap();
    (app_with(plugin().with_cache(ClCache::at(cache.path()))), cache)
}

fn is_pocl(app: &App) -> bool {
    app.context().device().platform().name() == "Portable Computing Language"
}

const FIB: &str = "uint fib(uint x) {\nreturn x < 2 ? x : fib(x - 1) + fib(x - 2);\n}";

#[test]
fn recursion_is_refused_by_name() {
    let (mut app, _cache) = cached_app();
    if !is_pocl(&app) {
        return skip("compiler that is known to crash on recursion");
    }
    let mutual =
        "static uint odd(uint x);\nstatic inline uint even(uint x) { return x ? odd(x - 1) * odd(x / 2) + 1 : 1; }
                  static uint odd(uint x) { return x ? even(x - 1) * even(x / 3) + 2 : 0; }";
    let made = "#define MAKE(T) T fib_##T(T x) { return x < 2 ? x : fib_##T(x - 1) + fib_##T(x - 2); }\nMAKE(uint)";
    let uneven = format!("#ifdef __OPENCL_VERSION__\nvoid f(void) {{\n#else\nvoid g(void) {{\n#endif\n}}\n{FIB}");
    let kernel = "kernel void walk(global uint *a) { if (*a) { walk(a + 1); walk(a + 2); *a = 0; } }";
    let cases: [(&str, _, &[&str]); 6] = [
        (FIB, "fib(n)", &["test.cl:2", "fib -> fib", "write a loop"]),
        (FIB, "0; local uint tile[2]; tile[n & 1] = fib(n); *out = tile[1]", &["fib -> fib"]),
        (mutual, "even(n)", &["even -> odd", "odd -> even"]),
        (made, "fib_uint(n)", &["test.cl:2", "fib_uint -> fib_uint"]),
        (&uneven, "fib(n)", &["test.cl:8", "fib -> fib"]),
        (kernel, "n", &["walk -> walk"]),
    ];
    for (head, expression, words) in cases {
        assert_says(&answer(&mut app, head, expression).unwrap_err(), words);
    }
    assert_says(&answer(&mut app, FIB, "fib(oops)").unwrap_err(), &["test.cl:4", "oops"]);
}

#[test]
fn what_only_looks_recursive_still_builds() {
    let (mut app, _cache) = cached_app();
    let dead = format!("#if __OPENCL_VERSION__ < 100\n{FIB}\n#else\nuint fib(uint x) {{ return x; }}\n#endif");
    let unreachable = format!("{FIB}\nuint unused(void) {{ return fib(9); }}");
    let overloads = "__attribute__((overloadable)) uint twice(float x) { return 2 * x; }
                     __attribute__((overloadable, noinline)) uint twice(uint x) { return twice((float)x); }";
    let tail = "uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }";
    for (head, expression, wanted) in
        [(&*dead, "fib(n)", 5), (&unreachable, "n", 5), (overloads, "twice(n)", 10), (tail, "gcd(35, 3 * n)", 5)]
    {
        let answer = answer(&mut app, head, expression);
        // PoCL 7 itself refuses recursion that no kernel reaches.
        let is_refused_by_driver = answer.as_ref().is_err_and(|error| error.to_string().contains("Recursion detected"));
        if is_builtin() && [&*unreachable, tail].contains(&head) {
            assert_says(&answer.unwrap_err(), &["calls itself", "loop"]);
            continue;
        }
        assert!(answer == Ok(wanted) || head == unreachable && is_refused_by_driver, "{head}: {answer:?}");
    }
}

#[test]
fn a_flag_that_lacks_its_value_is_named() {
    let mut app = app_with(plugin());
    for (flags, flag) in [("-D", "`-D`"), ("-w -I ", "`-I`"), ("-D -DANSWER=1", "`-D`")] {
        let kernel = ClKernel::new(app.program(ANSWER), "answer").with_options(ClBuildOptions::default().flag(flags));
        assert_says(&app.output::<u32>(kernel, 1).unwrap_err(), &[flag, "lacks its value"]);
        assert_says(&Program::build(app.context(), &[ANSWER], flags).unwrap_err(), &[flag, "lacks its value"]);
    }
}

#[test]
fn an_image_behind_a_typedef_is_refused_where_it_would_crash() {
    let (mut app, _cache) = cached_app();
    if !is_pocl(&app) {
        return skip("driver that misreads such an image");
    }
    let head = "typedef image2d_t picture;\nkernel void width(global uint *out, picture image) { *out = get_image_width(image); }";
    assert_eq!(answer(&mut app, head, "n"), Ok(5));
    let kernel = ClKernel::new(app.program(head), "width");
    assert_says(&app.output::<u32>(kernel, 1).unwrap_err(), &["`image`", "`picture`", "typedef"]);
}

#[test]
fn nesting_is_refused_only_past_the_limits() {
    let mut app = app_with(plugin());
    let table = format!("constant int TABLE[] = {{ {} }};", "-(1 + 1), ".repeat(11_000));
    assert_eq!(answer(&mut app, &table, "-TABLE[n]"), Ok(2));
    let arms = format!("1; {}", "if (n) *out = 1; else ".repeat(10_001));
    // The built-in device's compiler has other limits, and tests of its own for them.
    if is_builtin() {
        return assert_says(&answer(&mut app, "", &arms).unwrap_err(), &["test.cl:", "4096 branches"]);
    }
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} + M{n}\n", n + 1)).collect();
    for (head, expression, words) in [
        ("", "~".repeat(10_001) + "n", "more than 10000 deep"),
        ("", "(uint)".repeat(10_001) + "n", "more than 10000 deep"),
        ("", "n ? 1 : ".repeat(10_001) + "n", "more than 10000 deep"),
        ("", arms, "more than 10000 deep"),
        ("#define F(x) x", "F(".repeat(10_001) + "n" + &")".repeat(10_001), "more than 10000 deep"),
        ("", "n + ".repeat(100_001) + "n", "more than 100000 operators"),
        (&doubling, "M40".to_owned(), "more than 100000 operators"),
    ] {
        assert_says(&answer(&mut app, head, &expression).unwrap_err(), &["test.cl:", words]);
    }
    // Other drivers may compile on a stack of their own.
    if is_pocl(&app) {
        assert_eq!(answer(&mut app, "", &("(uint)".repeat(9_990) + "n")), Ok(5));
    }
}
