use std::{collections::BTreeSet, sync::LazyLock};

use super::{Kernels, examine};
use crate::{
    ClBuildOptions, ClCache,
    driver::{Context, Program},
    program::{compile::compile, expand::expand, include::Sources, probe::probe},
};

static CONTEXT: LazyLock<Context> = LazyLock::new(Context::on_driver);

fn kernels_in(sources: &Sources, flags: &str) -> Kernels {
    let prelude = ClBuildOptions::default().prelude();
    examine(&CONTEXT, &expand(&prelude, sources).unwrap().text, flags).unwrap().unwrap_or_default()
}

fn splittable_in(sources: &Sources, flags: &str) -> BTreeSet<String> {
    kernels_in(sources, flags).splittable()
}

/// Whether a kernel with this body, after this text, is splittable.
fn splits(before: &str, body: &str, flags: &str) -> bool {
    let text = format!("{before}\nkernel void k(global int *out) {{\nout[get_global_id(0)] = 1;\n{body};\n}}");
    splittable_in(&Sources::from_text("a.cl".into(), &text), flags).contains("k")
}

const CAT: &str = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n";

#[test]
fn whatever_reveals_the_launch_prevents_splitting() {
    let uses = "get_global_size(0); get_global_offset(0); get_global_linear_id(); get_local_id(0); get_local_size(0); \
        get_local_linear_id(); get_enqueued_local_size(0); get_group_id(0); get_num_groups(0); get_sub_group_id(); \
        get_num_sub_groups(); sub_group_all(1); intel_sub_group_shuffle(1, 0); work_group_reduce_add(1); barrier(0); \
        work_group_barrier(0); async_work_group_copy(a, b, 1, 0); wait_group_events(1, &e); local int a; \
        __local int a; to_local(p); asm(\"\"); __asm__ volatile(\"\"); enqueue_kernel(q, 0, r, b); \
        __nvvm_read_ptx_sreg_tid_x(); __builtin_amdgcn_workitem_id_x(); __attribute__((address_space(3))) int *p; \
        get_lo\\\ncal_id(0)";
    for code in uses.split("; ") {
        assert!(!splits("", code, ""), "{code}");
        let helper = format!("void inner(void) {{ {code}; }}\nvoid outer(void) {{ inner(); }}");
        assert!(!splits(&helper, "outer()", ""), "{code}");
        assert!(splits(&helper, "get_work_dim()", ""), "{code}");
    }
}

#[test]
fn no_indirection_hides_it() {
    let cases = [
        ("kernel void other(global int *out) { barrier(0); }", "other(out)"),
        ("int late(void);\nint early(void) { return late(); }\nint late(void) { return get_local_id(0); }", "early()"),
        ("#define ID get_local_id(0)", "ID"),
        ("#define CALL(f) f(0)", "CALL(get_group_id)"),
        ("#define ID(kind) get_##kind##_id(0)", "ID(local)"),
        ("#define ALL(...) CAT(__VA_ARGS__)", "ALL(get_lo, cal_id)(0)"),
        ("#ifdef __OPENCL_VERSION__\n#define K get_lo\n#else\n#define K get_glob\n#endif", "CAT(K, cal_id)(0)"),
        ("#define A(x) get_local_id(x)\n#ifdef INT_MAX\n#define F A\n#else\n#define F abs\n#endif", "F(0)"),
        ("#ifdef X\n#define get_local_id(x) 0\n#endif", "get_local_id(0)"),
        ("#define DROP(x) 0\n#ifndef X\n#undef DROP\n#endif", "DROP(get_local_id(0))"),
        ("#define MAKE(n) int id_##n(void) { return get_local_id(n); }\nMAKE(0)", "id_0()"),
        ("#define f g\nint f(void) { return get_local_id(0); }\n#undef f", "g()"),
        ("#if CL_VERSION_1_0\n#define N f\n#else\n#define N g\n#endif\nint N(void) { return get_local_id(0); }", "f()"),
        ("#ifndef X\nint f(void)\n#else\nint g(void)\n#endif\n{ return get_local_id(0); }", "f()"),
        (
            "#ifdef __OPENCL_VERSION__\nint f(void) { return get_local_id(0); }\n#else\nint f(void) { return 0; }\n#endif",
            "f()",
        ),
        ("int (f)(void) { return get_local_id(0); }", "f()"),
        ("int f(a) int a; { return get_local_id(a); }", "f(0)"),
        ("int f(void) <% return get_local_id(0); %>", "f()"),
        ("??=define F get_local_id", "F(0)"),
        ("int f(int) __asm__(\"_Z12get_local_idj\");", "f(0)"),
        ("int g(void) { return get_local_id(0); }\nint f(void) __attribute__((alias(\"g\")));", "f()"),
        ("typedef local int shared;", "shared p"),
        ("typedef local struct __attribute__((packed)) { int n; } Tile;", "Tile t"),
        ("#define F get_local_id\n#pragma push_macro(\"F\")\n#undef F\n#pragma pop_macro(\"F\")", "F(0)"),
        ("", "\n#if __OPENCL_VERSION__ > 100\nbarrier(0);\n#endif\n"),
        ("", "\n#ifdef cl_no_such_extension\n#else\nbarrier(0);\n#endif\n"),
        ("", "\n#if -1 > 0u\nbarrier(0);\n#endif\n"),
        ("", "\n#ifndef __OPENCL_VERSION__\n}\nvoid f(void) {\n#endif\nbarrier(0)"),
        ("__attribute__((reqd_work_group_size(8, 1, 1)))", ""),
    ];
    for (before, body) in cases {
        assert!(!splits(&format!("{CAT}{before}"), body, ""), "{before}\n{body}");
    }
    for flags in ["-DID=get_local_id", "-D ID=get_local_id", "-DID(x)=get_group_id(x)", "-include a.h", "-D\"ID=a b\""]
    {
        assert!(!splits("", "ID(0)", flags), "{flags}");
    }
    let local_parameter = Sources::from_text("a.cl".into(), "kernel void k(local int *unused) {}");
    assert!(splittable_in(&local_parameter, "").is_empty());
}

#[test]
fn what_a_kernel_does_not_reach_does_not_count() {
    let cases = [
        ("kernel void other(local int *tile, int n) { barrier(0); }", "int tile, n"),
        ("void other(local int *tile);\nvoid other(local int *tile) { barrier(0); }", "int tile"),
        ("#define UNUSED barrier(0)", "/* barrier(0) */ printf(\"local barrier\")"),
        ("#define ID(kind) get_##kind##_id(0)", "ID(global); CAT(float, 4) v"),
        ("#define MAKE(n, f) int id_##n(void) { return f(0); }\nMAKE(a, get_local_id) MAKE(b, abs)", "id_b()"),
        ("#define TILE 1", "\n#if TILE > 2 * 2 && defined(X) || 0\nbarrier(0);\n#endif\n"),
        ("#ifndef N\n#define N 4\n#endif\n#ifdef X\n#define SQ(x) x * x\n#else\n#define SQ(x) x\n#endif", "SQ(N)"),
        ("#ifdef X\n#define real double\n#else\n#define real float\n#endif\nreal f(local real *p) {}", "real x"),
        ("#include <bevy_opencl/grid.h>\n#include <bevy_opencl/noise.h>\n#include <bevy_opencl/matrix.h>", "0"),
        ("typedef struct { float x; } Body;\n__constant Body B = { 1.0f };", "__global Body *b; B.x"),
        ("#pragma pack(1)\nint exotic(void) { return ({ 1; }) + vendor_magic(); }", "min(get_global_id(0), (size_t)9)"),
    ];
    for (before, body) in cases {
        assert!(splits(&format!("{CAT}{before}"), body, ""), "{before}\n{body}");
    }
    assert!(splits("", "\n#if SLOW\nbarrier(0);\n#endif\nID(0)", "-cl-mad-enable -DSLOW=0 -D ID=get_global_id"));
}

#[test]
fn macros_that_multiply_are_given_up_on() {
    let doubling: String = (0..60).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    assert!(!splits(&doubling, "M60", ""));
    assert!(!splits("#define F(x) x", &format!("{}0{}", "F(".repeat(20_000), ")".repeat(20_000)), ""));
    let chain: String = (0..20_000).map(|n| format!("void f{}(void) {{ f{n}(); }}\n", n + 1)).collect();
    assert!(splits(&format!("void f0(void) {{}}\n{chain}"), "f20000()", ""));
    assert!(!splits(&format!("void f0(void) {{ barrier(0); }}\n{chain}"), "f20000()", ""));
}

/// What the examples declare from Rust.
const DECLARED: [(&str, &str); 2] = [
    ("mesh", "typedef struct { float position[3], normal[3], uv[2], color[4]; } Vertex;"),
    ("server", "#define SIDE 64\ntypedef struct { float2 position; float illness_left; uint health; } Walker;"),
];

#[test]
fn of_the_examples_only_kernels_that_ask_for_their_size_stay_whole() {
    let (mut whole, mut count) = (Vec::new(), 0);
    for name in ["boids", "galaxy", "image_filter", "julia", "mesh", "particles", "scale", "server", "swarm"] {
        let text = std::fs::read_to_string(format!("assets/{name}.cl")).unwrap();
        let declared = DECLARED.iter().find(|(file, _)| *file == name).map_or("", |(_, declared)| declared);
        let splittable = splittable_in(&Sources::from_text("a.cl".into(), &format!("{declared}\n{text}")), "");
        for (kernel, code) in text.split("kernel void ").skip(1).filter_map(|code| code.split_once('(')) {
            let body = code.split("\n}").next().unwrap();
            let asks = body.contains("get_global_size") || body.contains("find_star(");
            assert_eq!(splittable.contains(kernel), !asks, "{name}.cl: {kernel}");
            whole.extend((!splittable.contains(kernel)).then_some(name));
            count += 1;
        }
    }
    assert!(whole == ["galaxy"; 2] && count > 10, "{whole:?} of {count}");
}

#[test]
fn layouts_are_those_that_the_driver_measures() {
    let declarations = [
        "struct { char tag; float3 position; short counts[3]; } T",
        "struct { char tag; size_t count; ptrdiff_t step; } T",
        "struct { char tag; global int *next; bool flag; } T",
        "struct { char bytes[sizeof(void *) + sizeof(sizeof(int))]; enum { RED } colour; } T",
        "struct __attribute__((packed)) { char tag; long wide; } T",
        "struct { char tag; int value __attribute__((packed)); } __attribute__((aligned(2), aligned(16))) T",
        "union { char bytes[5]; short small; } T",
        "int __attribute__((aligned(2))) Loose; typedef struct { char tag; Loose value; } T",
        "\n#if __OPENCL_VERSION__ < 100\nchar\n#else\nushort3\n#endif\nT",
        "uintptr_t T",
    ];
    let declare = |(index, text): (usize, &&str)| {
        let text = text.strip_suffix('T').unwrap();
        format!("typedef {text} T{index};\nkernel void k{index}(global T{index} *p) {{}}\n")
    };
    let text = String::from_iter(declarations.iter().enumerate().map(declare));
    let program = Program::build(&CONTEXT, &[&text], "").unwrap();
    let ours = examine(&CONTEXT, &text, "").unwrap().unwrap().layouts(program.signatures());
    assert_eq!(ours.len(), declarations.len());
    assert_eq!(ours, probe(&CONTEXT, &program, &text, "", Default::default()).unwrap());
}

#[test]
fn the_driver_measures_what_is_not_understood() {
    let kernel = "kernel void k(global T *p) {";
    for (text, size) in [
        (format!("#pragma pack(1)\ntypedef struct {{ char tag; int value; }} T;\n{kernel}}}"), 5),
        (format!("typedef float T __attribute__((ext_vector_type(2)));\n{kernel}}}"), 8),
        (format!("typedef struct {{ short a[3]; }} T;\n{kernel} p->a[0] = ({{ 1; }}); }}"), 6),
    ] {
        let sources = Sources::from_text("a.cl".into(), &text);
        let compiled = compile(&CONTEXT, &sources, &ClBuildOptions::default(), &ClCache::off()).unwrap();
        assert_eq!(compiled.layout("T").unwrap().size, size, "{text}");
    }
}

#[test]
fn the_answer_survives_the_cache() {
    let (context, folder) = (Context::on_driver(), tempfile::tempdir().unwrap());
    let text = "kernel void loose(global int *a) { a[get_global_id(0)] = 1; }
                kernel void bound(global int *a) { a[get_local_id(0)] = 1; }";
    let sources = Sources::from_text("a.cl".into(), text);
    for _ in ["cold", "warm"] {
        let compiled = compile(&context, &sources, &ClBuildOptions::default(), &ClCache::at(folder.path())).unwrap();
        assert_eq!(["loose", "bound", "absent"].map(|name| compiled.is_splittable(name)), [true, false, false]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
