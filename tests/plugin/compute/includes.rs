//! Includes, and the files and lines that errors name.

use std::path::Path;

use bevy::asset::io::{
    AssetSourceBuilder,
    embedded::EmbeddedAssetRegistry,
    memory::{Dir, MemoryAssetReader},
};

use super::support::*;

/// Loads `main.cl`, which is `head` and then the answering kernel, among `files`.
#[track_caller]
fn answer(head: &str, files: &[(&str, &str)]) -> Result<u32, ClError> {
    let main = format!("{head}\n{ANSWER}");
    let (mut app, _folder) = app_with_files(&[files, &[("kernels/main.cl", &main)]].concat(), false);
    app.answer(app.load("kernels/main.cl"))
}

#[test]
fn each_form_finds_its_file() {
    let head = r#"
        #include "lib/a.h"
        #  include /* with the other slash */ "lib\new\b.h"
        #import "top.h"
        #import "top.h"
        #include \
            <bevy_opencl/random.h>
        #define ANSWER (A + B + C + top() + bcl_random_below(1, 2, 3, 1))"#;
    let files = [
        ("kernels/lib/a.h", "#define A 1\n#include \"../../c.h\""),
        ("kernels/lib/new/b.h", "#define B 20"),
        ("c.h", "#define C 300"),
        ("top.h", "uint top(void) { return 4000; }"),
        ("kernels/top.h", "#error not this one"),
    ];
    assert_eq!(answer(head, &files), Ok(4321));
}

#[test]
fn guards_work_between_headers_that_include_each_other() {
    let head = r#"
        #include "a.h"
        #include "b.h"
        #include "c.h"
        #include "./d.h"
        enum { TIMES = 0
        #include "again.h"
        #include "again.h"
        };
        #define ANSWER (a() + b() + c() + d() + TIMES)"#;
    let files = [
        ("kernels/a.h", "// a\n#ifndef A_H\n#define A_H\n#include \"b.h\"\nuint a(void) { return 1; }\n#endif // A_H"),
        ("kernels/b.h", "#if !defined(B_H)\n#define B_H\n#include \"a.h\"\nuint b(void) { return 20; }\n#endif"),
        ("kernels/c.h", "#pragma once\n#include \"d.h\"\nuint c(void) { return 300; }"),
        ("kernels/d.h", "#pragma once\n#include \"c.h\"\nuint d(void) { return 4000; }"),
        ("kernels/again.h", "+ 10000"),
    ];
    assert_eq!(answer(head, &files), Ok(24321));
}

#[test]
fn an_include_that_is_not_reached_is_not_needed() {
    let head = r#"
        // #include "missing.h"
        /*
        #include "missing.h"
        */
        #if defined(__CUDACC__) || 1 > 2
        #include "missing.h"
        #include <cuda_runtime.h>
        #include "loop.h"
        #include "value.h"
        #endif
        #include "value.h""#;
    let cycle = "#include \"loop.h\"\n".repeat(10);
    let files = [("kernels/loop.h", &*cycle), ("kernels/value.h", "#pragma once\n#define ANSWER 5")];
    assert_eq!(answer(head, &files), Ok(5));
}

#[test]
fn an_include_that_cannot_be_had_names_the_files() {
    let files = [
        ("missing.cl", "#include \"lib/outer.h\""),
        ("lib/outer.h", "\n#include \"gone.h\""),
        ("cycle.cl", "#include \"a.h\""),
        ("a.h", "#include \"b.h\""),
        ("b.h", "#include \"a.h\""),
        ("outside.cl", "#include \"../x.h\""),
        ("system.cl", "#include <stdio.h>"),
        ("macro.cl", "#define NAME \"a.h\"\n#include NAME"),
    ];
    let (mut app, _folder) = app_with_files(&files, false);
    let cases: [(_, &[&str]); 5] = [
        ("missing.cl", &["lib/outer.h:2", "lib/gone.h", "no such file"]),
        ("cycle.cl", &["a.h -> b.h -> a.h", "guards"]),
        ("outside.cl", &["outside.cl:1", "outside the asset folder"]),
        ("system.cl", &["<stdio.h>", "<bevy_opencl/random.h>"]),
        ("macro.cl", &["macro.cl:2", "not a macro"]),
    ];
    for (path, words) in cases {
        assert_says(&app.answer(app.load(path)).unwrap_err(), words);
    }
}

#[test]
fn errors_give_the_real_file_and_line_with_its_text() {
    let noise =
        format!("/* a\n comment */\n#define TWO \\\n  2{}float noise(void) {{ return oops; }}", "\r\n".repeat(8));
    let head = "#include <bevy_opencl/quat.h>\n#import \"lib/noise.h\"\n#line 900\nconstant int x = also; // why\n#define ANSWER 1";
    let error = answer(head, &[("lib/noise.h", &noise)]).unwrap_err();
    assert_eq!(error.kind(), ClErrorKind::Build);
    assert_says(&error, &["lib/noise.h:12:28", "float noise(void) { return oops; }"]);
    // The built-in device's compiler stops at the first error.
    let error = answer(head, &[("lib/noise.h", &noise.replace("oops", "0"))]).unwrap_err();
    // It also quotes a line without its comment.
    let line = if is_builtin() { "constant int x = also;" } else { "constant int x = also; // why" };
    assert_says(&error, &["kernels/main.cl:4:18", line]);
}

#[test]
fn embedded_and_custom_sources_work() {
    let folder = Dir::default();
    let main = format!("#include \"a.h\"\n#import \"b.h\"\n#import \"embedded://game/c.h\"\n{ANSWER}");
    folder.insert_asset_text(Path::new("kernels/main.cl"), &main);
    folder.insert_asset_text(Path::new("kernels/a.h"), "#define ANSWER (1 + B + C)");
    folder.insert_asset_text(Path::new("b.h"), "#define B 20");
    let mut app = App::new();
    let reader = move || Box::new(MemoryAssetReader { root: folder.clone() }) as _;
    app.register_asset_source("pack", AssetSourceBuilder::new(reader));
    app.add_plugins((MinimalPlugins, assets(), plugin()));
    let embedded = app.world().resource::<EmbeddedAssetRegistry>();
    let own = format!("#include \"c.h\"\n#define ANSWER C\n{ANSWER}");
    for (path, text) in [("game/c.h", "#include \"d.h\""), ("game/d.h", "#define C 300"), ("game/own.cl", &own)] {
        embedded.insert_asset(path.into(), Path::new(path), text.as_bytes().to_vec());
    }
    start(&mut app);
    assert_eq!(app.answer(app.load("pack://kernels/main.cl")), Ok(321));
    assert_eq!(app.answer(app.load("embedded://game/own.cl")), Ok(300));
}

#[test]
fn includes_beyond_the_limits_are_refused() {
    let include = |name: String| format!("#include \"{name}.h\"\n");
    let mut files = vec![
        ("large.cl".to_owned(), " ".repeat((8 << 20) + 1)),
        ("deep.cl".to_owned(), include("deep0".into())),
        ("shallow.cl".to_owned(), include("deep10".into()) + ANSWER),
        ("deep70.h".to_owned(), "#define ANSWER 1".to_owned()),
        ("doubling.cl".to_owned(), include("twice0".into())),
        ("twice40.h".to_owned(), String::new()),
        ("bulky.cl".to_owned(), include("bulk".into()).repeat(513)),
        ("bulk.h".to_owned(), "x".repeat(1 << 16)),
        ("many.cl".to_owned(), (0..1025).map(|n| include(format!("many{n}"))).collect()),
    ];
    files.extend((0..70).map(|n| (format!("deep{n}.h"), include(format!("deep{}", n + 1)))));
    files.extend((0..40).map(|n| (format!("twice{n}.h"), include(format!("twice{}", n + 1)).repeat(2))));
    files.extend((0..1025).map(|n| (format!("many{n}.h"), String::new())));
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text)).collect();
    let (mut app, _folder) = app_with_files(&files, false);
    assert_eq!(app.answer(app.load("shallow.cl")), Ok(1));
    for (path, words) in [
        ("large.cl", "8 MiB"),
        ("deep.cl", "64 deep"),
        ("doubling.cl", "65536 includes"),
        ("bulky.cl", "32 MiB"),
        ("many.cl", "1024 files"),
    ] {
        assert_says(&app.answer(app.load(path)).unwrap_err(), &[words]);
    }
}
