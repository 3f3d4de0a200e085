//! Hot reload, with real files and Bevy's watcher.

use tempfile::TempDir;

use super::support::*;
use crate::app::Failures;

/// Writes the answer, and counts its runs.
const MAIN: &str = "#include \"lib/outer.h\"\nkernel void run(global uint *out) { out[0] = ANSWER; out[1]++; }";

struct Game {
    app: App,
    folder: TempDir,
    kernel: Entity,
}

impl Game {
    fn new(files: &[(&str, &str)]) -> Self {
        let (mut app, folder) = app_with_files(&[&[("main.cl", MAIN)], files].concat(), true);
        let out = app.buffer(&[0; 2]);
        let kernel = ClKernel::new(app.load("main.cl"), "run").arg("out", out);
        let kernel = app.spawn((kernel, ClDispatch::default(), ClReadback::of(out)));
        Self { app, folder, kernel }
    }

    fn save(&self, name: &str, text: &str) {
        save(self.folder.path(), name, text);
    }

    #[track_caller]
    fn expect(&mut self, answer: u32) {
        self.app
            .until(|world| world.resource::<Results>().0.last().is_some_and(|done| done.to_vec::<u32>()[0] == answer));
    }

    #[track_caller]
    fn expect_error(&mut self, kind: ClErrorKind, words: &[&str]) {
        self.app.until(|world| !world.resource::<Failures>().0.is_empty());
        // Other changes make it check again, and must not make it report again.
        self.app.buffer(&[0]);
        self.app.frames(10);
        self.app.assert_failed(self.kernel, kind, words);
    }

    /// Asserts that it ran in each frame since its first, on the same buffer.
    #[track_caller]
    fn assert_no_run_was_lost(mut self) {
        let results = self.app.results();
        assert!(results.iter().all(|done| u64::from(done.to_vec::<u32>()[1]) == done.frame - results[0].frame + 1));
        self.app.assert_no_failures();
    }
}

#[test]
fn saving_a_kernel_or_a_nested_include_swaps_it_in() {
    let mut game = Game::new(&[("lib/outer.h", "#include \"inner.h\""), ("lib/inner.h", "#define ANSWER 1")]);
    game.expect(1);
    game.save("lib/inner.h", "#define ANSWER 2");
    game.expect(2);
    game.save("main.cl", &MAIN.replace("= ANSWER", "= ANSWER * 10"));
    game.expect(20);
    game.save("lib/new.cl", "#define ANSWER 3");
    game.save("lib/outer.h", "#include \"new.cl\"");
    game.expect(30);
    // Many editors save to another name, and rename.
    game.save("lib/new.cl~", "#define ANSWER 4");
    std::fs::rename(game.folder.path().join("lib/new.cl~"), game.folder.path().join("lib/new.cl")).unwrap();
    game.expect(40);
    game.assert_no_run_was_lost();
}

#[test]
fn files_that_include_each_other_reload() {
    let header = |other: &str, line: &str| format!("#pragma once\n#include \"{other}\"\n{line}");
    let (outer, inner) = (header("inner.h", "#define ANSWER (INNER + 10)"), header("outer.h", "#define INNER 1"));
    let mut game = Game::new(&[("lib/outer.h", &outer), ("lib/inner.h", &inner)]);
    game.expect(11);
    game.save("lib/inner.h", &inner.replace('1', "2"));
    game.expect(12);
    game.save("lib/outer.h", &outer.replace("10", "20"));
    game.expect(22);
    game.assert_no_run_was_lost();
}

#[test]
fn a_bad_save_is_reported_once_while_the_last_good_kernel_runs_on() {
    let mut game = Game::new(&[("lib/outer.h", "#define ANSWER 1")]);
    game.expect(1);
    let with_argument = MAIN.replace("*out)", "*out, uint more)").replace("= ANSWER", "= ANSWER + more");
    for (text, kind, words) in [
        (MAIN.replace("ANSWER", "oops").as_str(), ClErrorKind::Build, "main.cl:2:"),
        ("", ClErrorKind::Invalid, "no kernel `run`"),
        (&with_argument, ClErrorKind::Argument, "`more`"),
    ] {
        game.save("main.cl", text);
        game.expect_error(kind, &[words, "last good build"]);
        assert_eq!(game.app.state(game.kernel), ClKernelState::Ready);
    }
    game.app.get::<ClKernel>(game.kernel).set_arg("more", 5u32);
    game.expect(6);
    game.assert_no_run_was_lost();
}

#[test]
fn a_kernel_that_never_built_starts_when_its_include_appears() {
    let mut game = Game::new(&[("lib/outer.h", "#include \"inner.h\"")]);
    game.expect_error(ClErrorKind::Build, &["lib/inner.h", "no such file"]);
    game.save("lib/inner.h", "#define ANSWER 1");
    game.expect(1);
}
