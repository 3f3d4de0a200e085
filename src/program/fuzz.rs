//! Seeded mutation fuzzing of the parsers. `FUZZ_INPUTS` sets how many inputs each one gets.

use std::{fs, process::Command};

use fastrand::Rng;

use super::{
    ClBuildOptions, ClProgram,
    cache::format::{self, Contents},
    expand::expand,
    include::{Gatherer, Sources, Storage},
    log,
};
use crate::driver::{Layout, Numeric, Param, ParamKind, Signature, Version, fail};

pub(super) fn inputs() -> std::ops::Range<u64> {
    0..std::env::var("FUZZ_INPUTS").map_or(20_000, |count| count.parse().unwrap())
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(0..4).min(bytes.len()) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes.insert(at, rng.u8(..)),
            _ => bytes.truncate(at + 1),
        }
    }
}

pub(super) fn soup(rng: &mut Rng, pieces: &[&str], most: usize) -> Vec<u8> {
    let mut bytes = (0..rng.usize(..most)).flat_map(|_| pieces[rng.usize(..pieces.len())].bytes()).collect();
    mutate(rng, &mut bytes);
    bytes
}

#[rustfmt::skip]
const SOURCE: &[&str] = &[
    "#include \"a.h\"\n", "#include \"../b.h\"\n", "#import \"lib\\b.h\"\n", "#include <bevy_opencl/quat.h>\n", "#include ",
    "#ifndef A\n#define A\n", "#if !defined(B)\n#define B\n", "#if 0\n", "#else\n", "#endif\n", "#undef A\n", "#pragma once\n",
    "#line 7\n", "#", "/*", "*/", "//", "\\\n", "\\", "\"", "'", "\r\n", "\n", "\u{feff}", "é", "int x;\n", "://", "<", ">",
    "#include <a.h>\n", "#if __has_include(", "__has_include (\"a.h\")", "(", ")", "#define L __LINE__ __FILE__\n", "L ", "__LINE__",
];

#[test]
fn any_files_expand_or_are_refused() {
    let prelude = ClBuildOptions::default().prelude();
    let mut expanded_count = 0;
    for seed in inputs() {
        let rng = &mut Rng::with_seed(seed);
        let (root, a, b) = (soup(rng, SOURCE, 12), soup(rng, SOURCE, 8), soup(rng, SOURCE, 8));
        let storage = Storage::new(move |name| {
            assert!(!name.split('/').any(|part| part == ".."), "seed {seed} left the asset folder: {name}");
            match name {
                "lib/a.h" => Ok(a.clone()),
                "b.h" | "lib/b.h" => Ok(b.clone()),
                _ => Err(fail!(Build, "missing")),
            }
        });
        let storage = Storage { folders: vec!["lib".into(), "..".into(), String::new()], ..storage };
        let sources = Gatherer::new("lib/main.cl".into(), Ok(&root), storage).finish();
        let Ok(expanded) = expand(&prelude, &sources) else { continue };
        expanded_count += 1;
        assert_eq!(expanded.text.matches('\n').count(), expanded.origins.len(), "seed {seed}");
        for origin in expanded.origins {
            assert!((1..=origin.file.text.split('\n').count()).contains(&origin.line), "seed {seed}");
        }
    }
    assert!(expanded_count > inputs().end / 2);
}

/// A header of words, conditions and includes, with any kind of guard or none.
fn header(rng: &mut Rng, index: usize, count: usize) -> String {
    fn body(rng: &mut Rng, count: usize, depth: usize) -> String {
        let line = |_| {
            let (file, name) = (rng.usize(..count), rng.usize(..count));
            match rng.u8(..if depth < 2 { 12 } else { 10 }) {
                0..3 => format!("#include \"{file}.h\"\n"),
                3 => format!("/*\n#include \"{file}.h\" */ // \\\n#include \"{file}.h\"\n"),
                4 => format!("#define M{name}\n"),
                5 => format!("#undef {}{name}\n", if rng.u8(..4) == 0 { "GUARD" } else { "M" }),
                6..10 => format!("word{}\n", rng.u16(..)),
                _ => {
                    let test = ["ifdef M", "ifndef M", "ifndef GUARD", "if "][rng.usize(..4)];
                    let (yes, no) = (body(rng, count, depth + 1), body(rng, count, depth + 1));
                    format!("#{test}{name}\n{yes}#else\n{no}#endif\n")
                }
            }
        };
        (0..3).map(line).collect()
    }
    // The word keeps two files from being alike, which GCC's `#pragma once` would take for one.
    let text = format!("file{index}\n{}", body(rng, count, 0));
    match rng.u8(..5) {
        0 => text,
        1 | 2 => format!("#pragma once\n{text}"),
        _ => format!("#ifndef GUARD{index}\n#define GUARD{index}\n{text}#endif\n"),
    }
}

#[test]
fn includes_give_what_the_c_preprocessor_gives() {
    const FILES: usize = 4;
    let (folder, prelude) = (tempfile::tempdir().unwrap(), ClBuildOptions::default().prelude());
    let words = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        let flags = ["-E", "-P", "-w", "-Wfatal-errors", name];
        let output = Command::new("cc").current_dir(&folder).args(flags).output().expect("`cc` is installed");
        let text = String::from_utf8_lossy(&output.stdout);
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if output.status.success() { Ok(words) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    };
    // Each input starts two processes, so there are fewer.
    let (count, mut agreed, mut refused) = (inputs().end / 200, 0, 0);
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        for index in 0..FILES {
            fs::write(folder.path().join(format!("{index}.h")), header(rng, index, FILES)).unwrap();
        }
        let theirs = words("main.c", "#include \"0.h\"\n#include \"1.h\"\n#include \"0.h\"\n");
        let sources = ClProgram::from_file(&folder, "main.c").0;
        let expanded = expand(&prelude, &sources).map_err(|error| error.to_string());
        let ours = expanded.and_then(|expanded| words("expanded.c", &expanded.text));
        match (ours, theirs) {
            // Conditions are the compiler's to judge, so a cycle that only a macro ends may be refused.
            (Err(error), Ok(_)) if error.contains("add include guards") => refused += 1,
            (ours, theirs) => {
                assert_eq!(ours.as_ref().ok(), theirs.as_ref().ok(), "seed {seed}: {ours:?}");
                agreed += u64::from(ours.is_ok());
            }
        }
    }
    println!("of {count} inputs, {agreed} gave the same text and {refused} were refused for a cycle");
    assert!(agreed >= count / 2 && refused <= count / 50);
}

#[test]
fn any_text_is_a_version() {
    const PIECES: &[&str] = &["OpenCL ", "C ", "1", "2", "0", ".", "..", "4294967296", " ", "-", "CUDA", "é", "٣"];
    for seed in inputs() {
        let text = String::from_utf8_lossy(&soup(&mut Rng::with_seed(seed), PIECES, 12)).into_owned();
        let version = Version::parse(&text);
        assert!(version.major() == 0 || text.contains(&version.major().to_string()), "seed {seed}");
        assert!(Version::parse(&format!("OpenCL 1.2 {text}")).at_least(1, 2), "seed {seed}");
    }
}

#[rustfmt::skip]
const LOG: &[&str] = &[
    "<kernel>", "/tmp/a b.cl", "cl_kernel.h", ":1:2", ":0:0", ":99999999999999999999:1", ":40:", ":", ": ", "error: ",
    " <Spelling=", ">", "\n", "  ^~~\n", "é", "=",
];

#[test]
fn any_log_is_rewritten_within_bounds() {
    let (prelude, sources) =
        (ClBuildOptions::default().prelude(), Sources::from_text("a.cl".into(), "int é;\n\nint b;"));
    let expanded = expand(&prelude, &sources).unwrap();
    for seed in inputs() {
        let text = String::from_utf8_lossy(&soup(&mut Rng::with_seed(seed), LOG, 300)).into_owned();
        assert!(log::rewrite(&text, &expanded.origins).lines().count() <= 61, "seed {seed}");
    }
}

#[test]
fn logs_of_known_drivers_name_the_real_line() {
    let (prelude, sources) =
        (ClBuildOptions::default().prelude(), Sources::from_text("a.cl".into(), "\n\n  oops; // why"));
    let expanded = expand(&prelude, &sources).unwrap();
    let line = expanded.text.lines().position(|line| line.contains("oops")).unwrap() + 1;
    for file in ["<kernel>", "1", "<program source>", r"C:\Temp\x y\CompileSource", "input.cl"] {
        let text = format!("{file}:{line}:3: error: no\n  oops;\n  ^\n");
        assert_eq!(log::rewrite(&text, &expanded.origins), "a.cl:3:3: error: no\n    oops; // why");
    }
}

#[test]
fn a_damaged_cache_entry_is_never_accepted() {
    let param = Param { name: "data".into(), type_name: "real".into(), kind: ParamKind::Global, read_only: true };
    let age = super::Numbers { path: "age".into(), offset: 8, scalar: crate::driver::Scalar::F32, count: 1 };
    let contents = Contents {
        signatures: vec![Signature { name: "k".into(), params: Some(vec![param]) }],
        types: [("real".to_owned(), Layout { size: 4, numeric: Numeric::from_c_name("float") })].into(),
        binaries: vec![serde_bytes::Bytes::new(b"binary")],
        splittable: ["k".to_owned()].into(),
        fields: [("Spark".to_owned(), vec![age])].into(),
    };
    let (key, payload) = (blake3::hash(b"key"), format::encode(&contents).unwrap());
    assert_eq!(format::decode(&payload), Some(contents));
    let sealed = format::seal(&key, &payload);
    assert_eq!(format::unseal(&blake3::hash(b"other"), &sealed), None);
    for seed in inputs() {
        let (rng, mut damaged, mut raw) = (&mut Rng::with_seed(seed), sealed.clone(), payload.clone());
        mutate(rng, &mut damaged);
        assert_eq!(format::unseal(&key, &damaged).is_some(), damaged == sealed, "seed {seed}");
        mutate(rng, &mut raw);
        if let Some(decoded) = format::decode(&raw) {
            assert!(format::encode(&decoded).unwrap().len() <= raw.len(), "seed {seed}");
        }
    }
}

#[test]
fn a_cache_entry_that_claims_a_huge_list_is_a_miss() {
    // Each zero is an empty list before it, and the rest is a length of 2^63 - 1.
    for empty_lists in 0..5 {
        let payload = [vec![0; empty_lists], vec![0xff; 8], vec![0x7f]].concat();
        assert_eq!(format::decode(&payload), None);
    }
}
