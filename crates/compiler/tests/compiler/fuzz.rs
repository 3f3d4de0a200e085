//! Changes real programs at random. Each result is either refused, or becomes valid WGSL.
//!
//! For a long run: `SEEDS=0..1000000 cargo test --release -p bevy_opencl_compiler fuzz`.

use std::{env, fs, ops::Range, panic};

use fastrand::Rng;

use crate::support::{BROWSER, DESKTOP, files, path, shaders, validate};

/// Pieces that are likely to reach a corner of the preprocessor or the parser. Spaces part them.
const PIECES: &str = "\n#define\t \n#if\t \n#ifdef\t \n#else\n \n#elif\t \n#endif\n \n#undef\t \n#include\t \n#pragma\t \
    \n#line\t # ## defined __VA_ARGS__ __LINE__ __FILE__ _Pragma ... \\\n \\ /* */ // \" ' \0 é \u{feff} \r ( ) { } [ ] ; , \
    ? : * & -> . = ++ sizeof typedef struct union enum goto case default switch const volatile constant local global \
    kernel void bool half long double float3 char16 image2d_t sampler_t event_t __attribute__((packed)) \
    __attribute__((aligned(64))) 0 -1 0x 1e 1e999 0x1p-149f 0xffffffff 2147483648 18446744073709551616 '\\x' \"text\" \
    INFINITY NAN .xyz .s7 .hi barrier(1); return; break; continue;";

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SEEDS") else { return 0..600 };
    let (start, end) = text.split_once("..").expect("SEEDS is a range");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Words and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len()).max(first.len_utf8());
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

/// Tokens of one class can often stand in for each other, which lets the change reach the later stages.
fn class(token: &str) -> u8 {
    let types = ["char", "short", "int", "long", "float", "bool"];
    match token.chars().next() {
        _ if types.iter().any(|name| token.trim_start_matches('u').starts_with(name)) => 0,
        Some('0'..='9') => 1,
        Some('a'..='z' | 'A'..='Z' | '_') => 2,
        Some('+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '<' | '>') => 3,
        _ => 4,
    }
}

fn mutate(text: &str, rng: &mut Rng) -> String {
    let mut tokens = tokens(text);
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..tokens.len()), rng.usize(..tokens.len()));
        let run = |start: usize, rng: &mut Rng| start..(start + rng.usize(1..12)).min(tokens.len() - 1);
        match rng.u32(..10) {
            0 => drop(tokens.drain(run(at, rng))),
            1 => drop(tokens.splice(at..at, tokens[run(other, rng)].to_vec())),
            2 | 3 => tokens.insert(at, rng.choice(Vec::from_iter(PIECES.split(' '))).unwrap()),
            4 => {
                let mut lines = Vec::from_iter(tokens.split_inclusive(|token| *token == "\n"));
                lines.insert(rng.usize(..lines.len()), lines[rng.usize(..lines.len())]);
                tokens = lines.concat();
            }
            _ => {
                let wanted = rng.u8(..4);
                let similar = Vec::from_iter((0..tokens.len()).filter(|&index| class(tokens[index]) == wanted));
                if let (Some(&to), Some(&from)) = (rng.choice(&similar), rng.choice(&similar)) {
                    tokens[to] = tokens[from];
                }
            }
        }
    }
    tokens.concat()
}

#[test]
fn changed_programs_are_refused_or_become_valid_wgsl() {
    let folders = ["assets", "crates/compiler/tests/snapshots", "crates/device/tests/device/language"];
    let paths = folders.into_iter().flat_map(|folder| files(&path(folder), ".cl"));
    let programs = Vec::from_iter(paths.map(|file| fs::read_to_string(file).unwrap()));
    let (mut accepted, mut failures) = (0, Vec::new());
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let text = mutate(rng.choice(&programs).unwrap(), &mut rng);
        let features = if rng.bool() { BROWSER } else { DESKTOP };
        let flags = if rng.bool() { "-bcl-checks" } else { "" };
        let outcome = panic::catch_unwind(|| match shaders(&text, flags, features) {
            Ok(shaders) => {
                for shader in &shaders {
                    validate(shader, features);
                }
                !shaders.is_empty()
            }
            Err(error) => {
                assert!(error.location().is_some(), "no place: {error}");
                false
            }
        });
        accepted += usize::from(matches!(outcome, Ok(true)));
        if outcome.is_err() {
            failures.push(env::temp_dir().join(format!("fuzz_{seed}.cl")));
            fs::write(&failures[failures.len() - 1], text).unwrap();
        }
    }
    println!("{accepted} of {} programs were accepted", seeds().count());
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(accepted > 0, "no change reached the back end");
}
