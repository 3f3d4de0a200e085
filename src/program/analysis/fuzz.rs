//! Seeded fuzzing of the preprocessor and what is built on it.

use std::{fs, process::Command};

use bevy_opencl_compiler::{Options, Survey, lex};
use fastrand::Rng;

use super::{Flags, Graph, Kernels, Suspects, branches, check_nesting};
use crate::program::fuzz::{inputs, soup};

#[rustfmt::skip]
const CODE: &[&str] = &[
    "\n#define A ", "\n#define F(x, y) ", "\n#define G(...) ", "\n#undef A\n", "\n#if ", "\n#ifdef X\n", "\n#else\n",
    "\n#elif ", "\n#endif\n", "\n#include ", "defined ", "A ", "F(", "G(", "x ", "y ", "__VA_ARGS__", "##", "#", "(", ")",
    "{", "}", ",", ";", "\n", "\\\n", "\"", "'", "é", "1 ", "0x", "<<", "/", "-", "?", "=", "kernel void k() {", "k();",
    "void f() {", "f();", "typedef ", "__attribute__", "barrier", "9223372036854775807 ",
];

fn survey(text: &str, flags: &str) -> Survey {
    Survey::new(text, &Options { defines: Flags::parse(flags).defines, ..Options::default() })
}

#[test]
fn any_text_is_analysed_or_given_up_on() {
    let mut understood = 0;
    for seed in inputs() {
        let rng = &mut Rng::with_seed(seed);
        let text = String::from_utf8_lossy(&soup(rng, CODE, 24)).into_owned();
        let flags = soup(rng, &["-D", "-I", " ", "A", "=", "\"", "é", "F(x)", "-U"], 5);
        let survey = survey(&text, &String::from_utf8_lossy(&flags));
        assert!(
            survey.tokens().iter().all(|token| token.line as usize <= 1 + text.matches('\n').count()),
            "seed {seed}"
        );
        assert!(check_nesting(&survey, &text).is_ok(), "seed {seed}");
        branches::only_macros(&branches::directives(&text), |_| String::new());
        let Some(graph) = Graph::new(survey.tokens()).filter(|_| survey.is_complete()) else { continue };
        understood += 1;
        assert!(Suspects::find(&graph).is_none() || text.contains("kernel"), "seed {seed}");
        // The checker starts by reading its own headers, which takes milliseconds.
        if text.contains("kernel") && graph.functions.contains("k") {
            assert!(Kernels::of(&survey, 64).splittable().iter().all(|name| name == "k"), "seed {seed}");
        }
    }
    assert!(understood > inputs().end / 10, "{understood}");
}

/// Macros that use each other, some under conditions on `X` and `Y`, and a kernel that uses them.
fn program(rng: &mut Rng) -> String {
    fn words(rng: &mut Rng, depth: usize, params: &[&str]) -> String {
        let word = |_| match rng.u8(..if depth < 2 { 9 } else { 6 }) {
            0..3 if !params.is_empty() => params[rng.usize(..params.len())].to_owned(),
            0..6 => ["A", "B", "F", "G", "bar", "rier", "1", "z"][rng.usize(..8)].to_owned(),
            _ => {
                let name = ["F", "G", "A", "CAT"][rng.usize(..4)];
                format!("{name}({}, {})", words(rng, depth + 1, params), words(rng, depth + 1, params))
            }
        };
        (0..1 + usize::from(depth == 0)).map(word).collect::<Vec<_>>().join(" ")
    }
    let mut text = "#define PASTE(x, y) x ## y\n#define CAT(x, y) PASTE(x, y)\n".to_owned();
    for _ in 0..6 {
        let (name, list, params): (_, _, &[&str]) = [
            ("A", "", &[][..]),
            ("B", "", &[]),
            ("F", "(x, y)", &["x", "y"]),
            ("G", "(x, ...)", &["x", "__VA_ARGS__"]),
        ][rng.usize(..4)];
        let depth = rng.usize(..3);
        let definition = format!("#undef {name}\n#define {name}{list} {}\n", words(rng, depth, params));
        let test = ["1", "2 > 1 && 1", "3 - 3", "defined A", "X", "!defined(Y) || 0", "1", "1"][rng.usize(..8)];
        text += &format!("#if {test}\n{definition}#endif\n");
    }
    text + &format!(
        "kernel void k() {{ {}; CAT({}, {}); }}\n",
        words(rng, 0, &[]),
        words(rng, 2, &[]),
        words(rng, 2, &[])
    )
}

#[test]
fn macros_give_what_the_c_preprocessor_gives() {
    let folder = tempfile::tempdir().unwrap();
    // Each input starts a process, so there are fewer.
    let (count, mut compared) = (inputs().end / 100, 0);
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let text = program(rng);
        let flags = [["-DX", "-DX=0"][rng.usize(..2)], ["-DY", "-UY"][rng.usize(..2)]];
        fs::write(folder.path().join("main.c"), &text).unwrap();
        let mut cc = Command::new("cc");
        let output = cc.current_dir(&folder).args(["-E", "-P", "-w", "main.c"]).args(flags).output().unwrap();
        if !output.status.success() {
            continue;
        }
        let theirs = String::from_utf8(output.stdout).unwrap();
        let theirs = Vec::from_iter(lex(&theirs).map(|token| token.text));
        let ours = Vec::from_iter(survey(&text, &flags.join(" ")).tokens().iter().map(|token| token.text.clone()));
        assert_eq!(ours, theirs, "seed {seed}:\n{text}");
        // Told nothing, it knows that it has to ask.
        assert!(survey(&text, "").is_in_doubt() || !text.contains(['X', 'Y']), "seed {seed}:\n{text}");
        compared += 1;
    }
    assert!(compared > count / 4, "{compared}");
}
