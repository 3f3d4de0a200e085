//! Seeded mutation fuzzing of the parsers. `FUZZ_INPUTS` sets how many inputs each one gets.

use fastrand::Rng;

use super::{
    ClBuildOptions, Layout, Numeric,
    cache::format::{self, Contents},
    expand::expand,
    include::{Gatherer, Sources},
    log,
};
use crate::driver::{Param, ParamKind, Signature, fail};

fn inputs() -> std::ops::Range<u64> {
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

fn soup(rng: &mut Rng, pieces: &[&str], most: usize) -> Vec<u8> {
    let mut bytes = (0..rng.usize(..most)).flat_map(|_| pieces[rng.usize(..pieces.len())].bytes()).collect();
    mutate(rng, &mut bytes);
    bytes
}

#[rustfmt::skip]
const SOURCE: &[&str] = &[
    "#include \"a.h\"\n", "#include \"../b.h\"\n", "#import \"lib\\b.h\"\n", "#include <bevy_opencl/quat.h>\n", "#include ",
    "#ifndef A\n#define A\n", "#if !defined(B)\n#define B\n", "#if 0\n", "#else\n", "#endif\n", "#undef A\n", "#pragma once\n",
    "#line 7\n", "#", "/*", "*/", "//", "\\\n", "\\", "\"", "'", "\r\n", "\n", "\u{feff}", "é", "int x;\n", "://", "<", ">",
];

#[test]
fn any_files_expand_or_are_refused() {
    let prelude = ClBuildOptions::default().prelude();
    let mut expanded_count = 0;
    for seed in inputs() {
        let rng = &mut Rng::with_seed(seed);
        let (root, a, b) = (soup(rng, SOURCE, 12), soup(rng, SOURCE, 8), soup(rng, SOURCE, 8));
        let sources = Gatherer::new("lib/main.cl".into(), Ok(&root)).finish(|name| {
            assert!(!name.split('/').any(|part| part == ".."), "seed {seed} left the asset folder: {name}");
            match name {
                "lib/a.h" => Ok(a.clone()),
                "b.h" | "lib/b.h" => Ok(b.clone()),
                _ => Err(fail!(Build, "missing")),
            }
        });
        let Ok(expanded) = expand(&prelude, &sources) else { continue };
        expanded_count += 1;
        assert_eq!(expanded.text.matches('\n').count(), expanded.origins.len(), "seed {seed}");
        for origin in expanded.origins {
            assert!((1..=origin.file.text.split('\n').count()).contains(&origin.line), "seed {seed}");
        }
    }
    assert!(expanded_count > inputs().end / 2);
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
    let contents = Contents {
        signatures: vec![Signature { name: "k".into(), params: Some(vec![param]) }],
        types: [("real".to_owned(), Layout { size: 4, numeric: Numeric::from_c_name("float") })].into(),
        binaries: vec![b"binary"],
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
