//! A runtime that the game ships.

use std::{env, fs, path::Path, process::Command};

use super::support::*;
use crate::double::{library_path, run_with_double};

const NO_LIBRARY: (&str, &str) = ("BEVY_OPENCL_LIBRARY", "no-such-library.so");

fn assert_computes(app: &mut App) {
    let program = app.program(&format!("#define ANSWER 42\n{ANSWER}"));
    assert_eq!(app.answer(program), Ok(42));
}

fn mapped_file(name: &str) -> Option<String> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    maps.split_whitespace().find(|word| word.contains(name)).map(String::from)
}

#[test]
fn pocl_runs_from_a_folder_beside_the_game() {
    const IN_GAME: &str = "BEVY_OPENCL_TEST_GAME";
    if let Ok(game) = env::var(IN_GAME) {
        assert!(Device::all().is_err(), "the system's drivers are not hidden");
        let shipping = plugin().with_fallback_library("runtime/absent.so");
        let mut app = app_with(shipping.with_fallback_library("runtime/lib/pocl/libpocl.so.2"));
        assert_computes(&mut app);
        app.restart(ClRestart::default());
        assert_computes(&mut app);
        assert_eq!(Device::all().unwrap(), app.context().devices());
        return assert!(mapped_file("libpocl").unwrap().starts_with(&game));
    }

    Device::all().unwrap();
    // Debian's build looks for its parts in `pocl` beside it, and in `../../share/pocl`.
    let installed = mapped_file("/libpocl.so").filter(|path| path.starts_with("/usr/lib/"));
    let Some(installed) = installed.as_deref().map(Path::new) else { return skip("PoCL from Debian beside it") };
    let program = env::current_exe().unwrap();
    let folder = tempfile::tempdir_in(program.parent().unwrap()).unwrap();
    let at = |path: &str| folder.path().canonicalize().unwrap().join(path);
    for path in ["no-drivers", "runtime/lib/pocl", "runtime/share"] {
        fs::create_dir_all(at(path)).unwrap();
    }
    for (from, to) in [
        (installed, "runtime/lib/pocl/libpocl.so.2"),
        (&installed.with_file_name("pocl"), "runtime/lib/pocl"),
        (Path::new("/usr/share/pocl"), "runtime/share"),
    ] {
        assert!(Command::new("cp").arg("-r").arg(from).arg(at(to)).status().unwrap().success());
    }
    fs::hard_link(program, at("game")).unwrap();
    let mut game = Command::new(at("game"));
    game.args(["--exact", name_of(pocl_runs_from_a_folder_beside_the_game)]);
    game.env(IN_GAME, at("")).env("OCL_ICD_VENDORS", at("no-drivers"));
    let output = game.env_remove("OCL_ICD_FILENAMES").env_remove("BEVY_OPENCL_DEVICE").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
}

#[test]
fn a_whole_library_stands_in_for_a_missing_one() {
    run_with_double(name_of(a_whole_library_stands_in_for_a_missing_one), &[NO_LIBRARY], |double| {
        assert_computes(&mut app_with(plugin().with_fallback_library(library_path())));
        assert!(double.calls_of("clEnqueueNDRangeKernel") > 0);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_library_that_cannot_build_gives_way_to_the_next() {
    let env = [NO_LIBRARY, crate::double::CLVK_WITHOUT_CLSPV];
    run_with_double(name_of(a_library_that_cannot_build_gives_way_to_the_next), &env, |double| {
        // SAFETY: this is the system's loader.
        let _loader = unsafe { libloading::Library::new("libOpenCL.so.1") }.unwrap();
        let working = mapped_file("/libOpenCL.so").unwrap();
        assert_computes(&mut app_with(plugin().with_fallback_library(library_path()).with_fallback_library(working)));
        assert!(double.calls_of("clBuildProgram") > 0 && double.calls_of("clEnqueueNDRangeKernel") == 0);
    });
}

#[test]
fn apps_that_start_at_once_share_the_games_library() {
    run_with_double(name_of(apps_that_start_at_once_share_the_games_library), &[NO_LIBRARY], |_| {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_computes(&mut app_with(plugin().with_fallback_library(library_path()))));
            }
        });
    });
}

#[test]
fn the_systems_device_comes_first() {
    let system = ("BEVY_OPENCL_LIBRARY", "libOpenCL.so.1");
    run_with_double(name_of(the_systems_device_comes_first), &[system], |double| {
        drop(app_with(plugin().with_fallback_library(library_path())));
        assert_eq!(double.calls(), 0);
    });
}

#[test]
fn each_library_that_fails_is_named_with_its_reason() {
    for device in ["", "radeon"] {
        let env = [NO_LIBRARY, ("BEVY_OPENCL_DEVICE", device)];
        run_with_double(name_of(each_library_that_fails_is_named_with_its_reason), &env, |_| {
            let libc = mapped_file("/libc.so").unwrap();
            let mut app = App::new();
            app.add_plugins((
                MinimalPlugins,
                assets(),
                plugin().with_fallback_library("absent.so").with_fallback_library(libc),
            ));
            start(&mut app);
            let ClStatus::Unavailable(reason) = app.world().resource::<ClStatus>() else { panic!("it is available") };
            assert_says(reason, &["install", "absent.so: no OpenCL library", "neither an OpenCL library nor an ICD"]);
        });
    }
}
