//! Built programs on disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::support::*;
use crate::double::run_with_double;

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_second_run_loads_the_binary_and_a_damaged_entry_is_rebuilt() {
    doubled(a_second_run_loads_the_binary_and_a_damaged_entry_is_rebuilt, |double| {
        let folder = tempfile::tempdir().unwrap();
        let compiles = || {
            let before = double.calls_of("clCreateProgramWithSource");
            let mut app = app_with(plugin().with_cache(ClCache::at(folder.path())));
            let program = app.program("typedef uint word;\nkernel void answer(global word *out) { *out = 1; }");
            assert_eq!(app.answer(program.clone()), Ok(1));
            assert_says(&app.output::<f32>(ClKernel::new(program, "answer"), 1).unwrap_err(), &["use `u32`"]);
            double.calls_of("clCreateProgramWithSource") > before
        };
        assert!(compiles() && !compiles());
        let [entry] = &entries(folder.path())[..] else { panic!("there is not one entry") };
        let mut bytes = fs::read(entry).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        for damaged in [&bytes[..], &bytes[..bytes.len() / 2], &[]] {
            fs::write(entry, damaged).unwrap();
            assert!(compiles() && !compiles());
        }
        double.fail_next("clCreateProgramWithBinary", 1, -42);
        assert!(compiles());
    });
}

#[test]
fn the_key_covers_includes_macros_and_flags() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let (assets, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    save(assets.path(), "main.cl", format!("#include \"value.h\"\n{ANSWER}"));
    let mut app = app_with(plugin().with_cache(ClCache::at(cache.path())));
    let options = ClBuildOptions::default;
    for (value, options, expected) in [
        ("X", options().define("X", 1), 1u32),
        ("X", options().define("X", 2), 2),
        ("X + 1", options().define("X", 2), 3),
        ("X", options().flag("-DX=4"), 4),
        ("X", options().flag("-DX=5"), 5),
    ] {
        save(assets.path(), "value.h", format!("#define ANSWER {value}"));
        let program = app.world().resource::<AssetServer>().add(ClProgram::from_file(assets.path(), "main.cl"));
        assert_eq!(app.output(ClKernel::new(program, "answer").with_options(options), 1), Ok(vec![expected]));
    }
    assert_eq!(entries(cache.path()).len(), 5);
}

fn build(cache: &ClCache, answer: u32) {
    let options = ClBuildOptions::default().define("ANSWER", answer);
    ClProgram::from_source("test.cl", ANSWER).build(&Context::best().unwrap(), &options, cache).unwrap();
}

#[test]
fn the_entries_used_longest_ago_go_and_other_files_stay() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = ClCache::at(folder.path());
    build(&cache, 1);
    let used = entries(folder.path()).remove(0);
    let size = fs::metadata(&used).unwrap().len();
    build(&cache, 2);
    let unused = entries(folder.path()).into_iter().find(|entry| *entry != used).unwrap();
    save(folder.path(), "notes.txt", vec![0; size as usize * 4]);
    for (entry, seconds) in [(&used, 1), (&unused, 2)] {
        let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        fs::File::options().append(true).open(entry).unwrap().set_modified(long_ago).unwrap();
    }
    build(&cache, 1);
    build(&cache.with_limit(size * 5 / 2), 3);
    assert!(used.exists() && !unused.exists() && folder.path().join("notes.txt").exists());
    assert_eq!(entries(folder.path()).len(), 3);
}

#[test]
fn a_folder_that_cannot_be_made_stops_no_build() {
    let file = tempfile::NamedTempFile::new().unwrap();
    build(&ClCache::at(file.path().join("cache")), 1);
    assert_eq!(fs::read(file.path()).unwrap(), [0u8; 0]);
}

#[test]
fn a_variable_moves_it_or_turns_it_off() {
    for (value, expected) in [("off", ClCache::off()), ("elsewhere", ClCache::at("elsewhere"))] {
        let test = name_of(a_variable_moves_it_or_turns_it_off);
        run_with_double(test, &[("BEVY_OPENCL_CACHE", value)], |_| assert_eq!(ClCache::default(), expected));
    }
}
