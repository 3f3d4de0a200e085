//! The `bevy_opencl` command.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use bevy_opencl::{
    ClType,
    driver::{Device, Program},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{double, support::*};

/// Where cargo built it, or else beside this test, as on a machine to which both were copied.
fn tool() -> Command {
    let beside = env::current_exe().unwrap().with_file_name(format!("bevy_opencl{}", env::consts::EXE_SUFFIX));
    let built = option_env!("CARGO_BIN_EXE_bevy_opencl").map(PathBuf::from);
    double::child(built.filter(|path| path.exists()).unwrap_or(beside))
}

/// Runs `command`, checks its exit code, and gives its standard output and error.
#[track_caller]
fn run(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{out}{err}");
    (out, err)
}

fn report(command: &mut Command) -> Value {
    serde_json::from_str(&run(command.args(["devices", "--json"]), 0).0).unwrap()
}

fn game(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[track_caller]
fn check(folder: impl AsRef<Path>, args: &[&str], code: i32) -> (String, String) {
    run(tool().current_dir(folder).arg("check").args(args), code)
}

#[track_caller]
fn says(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

type Answers = HashMap<String, String>;

/// What `clinfo --raw` says of each platform and of its devices. It lists the platforms twice: first
/// with their facts, then with their devices, on lines that start with a tag.
fn clinfo() -> Vec<(Answers, Vec<Answers>)> {
    let (mut platforms, mut devices) = (Vec::<Answers>::new(), Vec::<Vec<Answers>>::new());
    for line in run(double::child("clinfo").arg("--raw"), 0).0.lines() {
        let tagged = line.strip_prefix('[').and_then(|line| line.split_once(']'));
        let words = tagged.map_or(line, |(_, rest)| rest).trim();
        let (key, value) = words.split_once(' ').unwrap_or((words, ""));
        match (tagged.is_some(), key) {
            (false, "CL_PLATFORM_NAME") if devices.is_empty() => platforms.push(Answers::new()),
            (true, "CL_PLATFORM_NAME") => devices.push(Vec::new()),
            (true, "CL_DEVICE_NAME") => devices.last_mut().unwrap().push(Answers::new()),
            _ => {}
        }
        if let Some(answers) = devices.last_mut().map_or(platforms.last_mut(), |devices| devices.last_mut()) {
            answers.entry(key.to_owned()).or_insert_with(|| value.trim().to_owned());
        }
    }
    platforms.into_iter().zip(devices).collect()
}

fn expected_device(answers: &Answers) -> Value {
    let text = |key: &str| answers.get(&format!("CL_DEVICE_{key}")).map_or("", String::as_str);
    let number = |key: &str| text(key).parse::<u64>().unwrap();
    let flags = |key, names: &[(&str, &'static str)]| -> Vec<_> {
        names.iter().filter(|(flag, _)| text(key).contains(flag)).map(|(_, name)| *name).collect()
    };
    let extensions: Vec<_> = text("EXTENSIONS").split_whitespace().collect();
    let queues = [text("QUEUE_PROPERTIES"), text("QUEUE_ON_HOST_PROPERTIES")].concat();
    let mut device = json!({
        "name": text("NAME"),
        "vendor": text("VENDOR"),
        "vendor_id": if text("VENDOR_ID") == "0" { "0x0" } else { text("VENDOR_ID") },
        "uuid": answers.get("CL_DEVICE_UUID_KHR").map(|uuid| uuid.replace('-', "")),
        "type": flags("TYPE", &[("GPU", "Gpu"), ("CPU", "Cpu"), ("ACCELERATOR", "Accelerator")])[0],
        "version": text("VERSION"),
        "c_version": text("OPENCL_C_VERSION"),
        "driver_version": answers["CL_DRIVER_VERSION"],
        "profile": text("PROFILE"),
        "compute_units": number("MAX_COMPUTE_UNITS"),
        "clock_mhz": number("MAX_CLOCK_FREQUENCY"),
        "max_group_size": number("MAX_WORK_GROUP_SIZE"),
        "max_group_extent": Value::from_iter(text("MAX_WORK_ITEM_SIZES").split(' ').flat_map(str::parse::<u64>)),
        "global_memory_bytes": number("GLOBAL_MEM_SIZE"),
        "local_memory_bytes": number("LOCAL_MEM_SIZE"),
        "max_constant_bytes": number("MAX_CONSTANT_BUFFER_SIZE"),
        "max_allocation_bytes": number("MAX_MEM_ALLOC_SIZE"),
        "alignment_bytes": number("MEM_BASE_ADDR_ALIGN") / 8,
        "images": text("IMAGE_SUPPORT") == "CL_TRUE",
        "doubles": extensions.contains(&"cl_khr_fp64"),
        "halves": extensions.contains(&"cl_khr_fp16"),
        "unified_memory": text("HOST_UNIFIED_MEMORY") == "CL_TRUE",
        "little_endian": text("ENDIAN_LITTLE") == "CL_TRUE",
        "out_of_order_queues": queues.contains("OUT_OF"),
        "partition_types":
            flags("PARTITION_PROPERTIES", &[("EQUALLY", "Equally"), ("COUNTS", "ByCounts"), ("AFFINITY", "ByAffinity")]),
        "extensions": extensions,
    });
    if device["images"] == true {
        device["max_image_2d"] = Value::from(["IMAGE2D_MAX_WIDTH", "IMAGE2D_MAX_HEIGHT"].map(number));
        device["max_image_3d"] =
            Value::from(["IMAGE3D_MAX_WIDTH", "IMAGE3D_MAX_HEIGHT", "IMAGE3D_MAX_DEPTH"].map(number));
        device["max_image_layers"] = json!(number("IMAGE_MAX_ARRAY_SIZE"));
        device["max_image_buffer"] = json!(number("IMAGE_MAX_BUFFER_SIZE"));
    }
    device
}

#[test]
fn the_report_agrees_with_clinfo() {
    let (report, expected) = (report(&mut tool()), clinfo());
    assert_eq!(report["default_device"], device().name());
    assert_eq!(report["platforms"].as_array().unwrap().len(), expected.len());
    for (platform, (answers, devices)) in report["platforms"].as_array().unwrap().iter().zip(expected) {
        for key in ["name", "vendor", "version", "profile"] {
            assert_eq!(platform[key], answers[&format!("CL_PLATFORM_{}", key.to_uppercase())]);
        }
        assert_eq!(platform["extensions"], Value::from_iter(answers["CL_PLATFORM_EXTENSIONS"].split_whitespace()));
        assert_eq!(platform["devices"].as_array().unwrap().len(), devices.len());
        for (index, answers) in devices.iter().enumerate() {
            for (key, value) in expected_device(answers).as_object().unwrap() {
                let mut pair = [platform["devices"][index][key].clone(), value.clone()];
                // The report keeps the driver's order.
                for list in pair.iter_mut().filter_map(Value::as_array_mut).filter(|_| key == "partition_types") {
                    list.sort_by_key(Value::to_string);
                }
                assert_eq!(pair[0], pair[1], "{key} of {}", answers["CL_DEVICE_NAME"]);
            }
        }
    }
}

#[test]
fn the_text_has_the_same_facts() {
    let (text, device) = (run(tool().arg("devices"), 0).0, device());
    says(&text, &format!("\n    name                  {}\n", device.name()));
    says(&text, &format!("\n    compute_units         {}\n", device.limits().compute_units));
    says(&text, &format!("\n    extensions            {}\n", device.extensions().join(" ")));
}

#[test]
fn a_report_without_devices_is_no_error_and_names_the_hint() {
    let in_mode = |(name, mode)| {
        let mut tool = tool();
        tool.env("BEVY_OPENCL_LIBRARY", double::library_path())
            .env(name, mode)
            .envs([double::NO_BUILT_IN])
            .env_remove("BEVY_OPENCL_DEVICE");
        tool
    };
    says(&run(in_mode(double::NO_DEVICE).arg("devices"), 0).0, "No devices");
    assert_eq!(report(&mut in_mode(double::NO_DEVICE))["platforms"][0]["devices"], json!([]));
    assert_eq!(report(&mut in_mode(double::NO_PLATFORM))["platforms"], json!([]));
    says(report(&mut in_mode(double::NO_PLATFORM))["error"].as_str().unwrap(), "install");
    says(report(&mut in_mode(double::OLD_DEVICE))["error"].as_str().unwrap(), "older than 1.2");
    says(&run(without_library().envs([double::NO_BUILT_IN]).arg("devices"), 1).1, "install");
}

fn without_library() -> Command {
    let mut tool = tool();
    tool.env("BEVY_OPENCL_LIBRARY", "no-such-library").env_remove("BEVY_OPENCL_DEVICE");
    tool
}

#[test]
fn with_no_library_the_built_in_device_is_reported_and_passes_its_selftest() {
    let (report, name) = (report(&mut without_library()), Device::builtin().unwrap().name().to_owned());
    assert_eq!([&report["default_device"], &report["builtin"]["name"]], [&name; 2]);
    says(report["no_driver"].as_str().unwrap(), "install");
    let tested = run(without_library().args(["selftest", "--time-limit", "600"]), 0).0;
    says(&tested, &name);
    says(&tested, "Devices that passed: 1 of 1");
}

const STEP: &str = "#include \"../lib/gravity.h\"\n#import \"lib/gravity.h\"\n#include <bevy_opencl/random.h>
kernel void fall(global float4 *p, float dt) { p[0].y -= GRAVITY * dt; }
kernel void bounce(global float4 *p) { p[0].y = bcl_random_uniform(1, 2, 3).x; }\n";
const GRAVITY: (&str, &str) = ("assets/lib/gravity.h", "#define GRAVITY 9.8f");

#[test]
fn a_file_is_found_by_any_path_to_it() {
    let game = game(&[("assets/my kernels/step.cl", STEP), GRAVITY]);
    let expected = "my kernels/step.cl: ok\n  kernel void bounce(global float4* p)\n  kernel void fall(global float4* p, float dt)\n  built-in device: yes\n";
    assert_eq!(check(&game, &["."], 0).0, expected);
    assert_eq!(check(game.path().join("assets/lib"), &["--assets", "..", "../my kernels/step.cl"], 0).0, expected);
    assert_eq!(check(game.path().join("assets/lib"), &["../my kernels"], 0).0, expected);
    let device = device().name().to_owned();
    let (out, err) = check(&game, &["--assets=assets", "--device", &device, "my kernels/step.cl", "assets/"], 0);
    assert_eq!(out, expected);
    says(&err, &device);
}

#[test]
fn a_folder_is_checked_to_its_end_and_errors_name_their_lines() {
    let game = game(&[
        ("assets/a.cl", "\n#include \"lib/broken.h\"\n"),
        ("assets/b.cl", "#include \"missing.h\"\n"),
        ("assets/lib/broken.h", "// One\n// Two\nint f(void) { return no_such_name; }\n"),
        ("assets/lib/empty.cl", ""),
        ("assets/._a.cl", "\0\u{5}"),
        ("assets/z.CL", "kernel void idle(int unused) {}"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", game.path().join("assets/lib/loop")).unwrap();
    let (out, err) = check(&game, &["assets"], 1);
    let yes = "  built-in device: yes\n";
    assert_eq!(out, format!("lib/empty.cl: ok, no kernels\n{yes}z.CL: ok\n  kernel void idle(int unused)\n{yes}"));
    for words in ["a.cl: ", "lib/broken.h:3:", "no_such_name", "b.cl: ", "missing.h", "2 of 4 did not build"] {
        says(&err, words);
    }
}

#[test]
fn check_says_where_the_built_in_device_runs_a_program_with_no_device_at_all() {
    let named = "#ifdef cl_khr_fp64\n#define REAL \"wide.h\"\n#else\n#define REAL \"narrow.h\"\n#endif\n#include REAL
                 kernel void k(global real *x) { *x = 1; }";
    let game = game(&[
        ("a.cl", named),
        ("wide.h", "typedef double real;"),
        ("narrow.h", "typedef float real;"),
        ("b.cl", "kernel void k(global double *x) { *x = 1; }"),
        ("c.cl", "kernel void k(global long *x) { local long big[3000]; big[*x] = 1; atom_add(x, *big); }"),
        ("d.cl", "\nkernel void k(global int *x) { *x = ({ 1; }); }"),
        ("e.cl", "\n\nkernel void k(global ulong *x) { *(global int *)*x = 1; }"),
    ]);
    let mut alone = without_library();
    let (out, err) = run(alone.envs([double::NO_BUILT_IN]).current_dir(&game).args(["check", "."]), 1);
    let expected = "a.cl: ok\n  built-in device: yes\nb.cl: ok\n  built-in device: only on GPUs that allow doubles
c.cl: ok\n  built-in device: only on GPUs that allow 64-bit atomics, and 24000 bytes of local memory\n";
    assert_eq!(out, expected);
    for words in ["only checking for the built-in device", "d.cl:2:", "e.cl:3:", "2 of 5 did not build"] {
        says(&err, words);
    }
    // A driver that builds the program has the last word.
    let out = check(&game, &["d.cl"], i32::from(device().is_builtin())).0;
    assert_eq!(out.contains("built-in device: no\n    error: statement expressions"), !device().is_builtin(), "{out}");
}

#[test]
fn macros_declarations_and_flags_reach_the_compiler() {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable, ClType)]
    #[repr(C)]
    struct Spark {
        age: f32,
    }
    let source = "#if FAST != 1 || !defined(__FAST_RELAXED_MATH__)\n#error too slow\n#endif
        kernel void NAME(global Spark *sparks) { sparks->age += STEP; }";
    let game = game(&[("k.cl", source), ("types.h", &format!("\u{feff}{}", Spark::declaration()))]);
    let macros = ["k.cl", "-DFAST", "-D", "NAME=grow", "-D", "STEP=(1 == 1)"];
    let args = [&macros[..], &["--declare", "types.h", "--flag", "-cl-fast-relaxed-math"]].concat();
    says(&check(&game, &args, 0).0, "k.cl: ok\n  kernel void grow(global Spark* sparks)\n");
    says(&check(&game, &args[..8], 1).1, "too slow");
}

#[test]
fn the_header_of_types_can_be_given() {
    let source = "#include <bevy_opencl/types.h>\nkernel void die(global DeathEvents *deaths) { bcl_push(deaths, 4); }";
    let game =
        game(&[("k.cl", source), ("types.h", "#include <bevy_opencl/events.h>\ntypedef bcl_events DeathEvents;")]);
    says(
        &check(&game, &["k.cl", "--types", "types.h"], 0).0,
        "k.cl: ok\n  kernel void die(global DeathEvents* deaths)\n",
    );
    says(&check(&game, &["k.cl"], 1).1, "--types");
}

#[test]
fn warnings_are_printed_and_can_be_made_errors() {
    // A driver with a cache of its own may keep no log for a source that it has seen.
    let source =
        || format!("\n#warning mind the gap\nkernel void k(global ulong *x) {{ *x = {}UL; }}", fastrand::u64(..));
    let (game, context) = (game(&[("k.cl", &source())]), context());
    let log = Program::build(&context, &[&source()], "").unwrap().log(context.device()).unwrap();
    require!(log.contains("mind the gap"), "warnings in the log of a good build");
    says(&check(&game, &["k.cl"], 0).1, "k.cl:2:");
    says(&check(&game, &["k.cl", "--flag", "-Werror"], 1).1, "mind the gap");
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let game = game(&[GRAVITY, ("stray.cl", "")]);
    for (args, code, words) in [
        (&["nothing.cl"][..], 1, "nothing.cl: "),
        (&["assets"], 1, "assets holds no .cl file"),
        (&["--assets", "assets", "stray.cl"], 1, "outside the asset folder"),
        (&["--assets", "assets", "assets/../stray.cl"], 1, "outside the asset folder"),
        (&["--assets", "nowhere", "stray.cl"], 1, "nowhere: "),
        (&["--declare", "types.h", "stray.cl"], 1, "types.h: "),
        (&["--device", "an abacus", "stray.cl"], 1, "the devices are"),
        (&["-D", "=1", "stray.cl"], 2, "a macro's name"),
        (&[], 2, "<PATH>"),
    ] {
        says(&check(&game, args, code).1, words);
    }
}

#[test]
fn check_searches_include_folders_within_the_assets() {
    let kernel = "#include <a.h>\n#include <b.h>\nkernel void walk(global T *length) {}";
    let folder = game(&[("assets/k.cl", kernel), ("assets/my lib/a.h", "#define T int"), ("assets/b.h", "")]);
    says(&check(&folder, &["assets"], 1).1, "k.cl:1");
    says(&check(&folder, &["-I", "my lib", "-I.", "assets"], 0).0, "kernel void walk(global int* length)");
}

#[test]
fn check_survives_mistakes_that_crash_a_driver() {
    let deep = format!("kernel void k(global int *a) {{ *a = {}1; }}", "~".repeat(20_000));
    let recursive =
        "int f(int x) { return x < 2 ? x : f(x - 1) + f(x - 2); }\nkernel void k(global int *a) { *a = f(*a); }";
    let folder = game(&[("deep.cl", &deep), ("recursive.cl", recursive)]);
    let refusal = check(&folder, &["deep.cl"], 1).1;
    says(&refusal, "deep.cl:1:");
    says(&refusal, "is nested more than");
    says(&check(&folder, &["--flag", "-D", "recursive.cl"], 1).1, "`-D` lacks its value");
    if ["Portable Computing Language", "rusticl"].contains(&device().platform().name()) {
        says(&check(&folder, &["recursive.cl"], 1).1, "recursive.cl:1: `f` is recursive");
    }
}

fn selftest() -> Command {
    let mut command = tool();
    command.args(["selftest", "--device", device().name(), "--time-limit", "600"]);
    command
}

#[test]
fn selftest_passes_and_names_the_device() {
    let report = run(&mut selftest(), 0).0;
    for words in [device().name(), "java_random.h", "sort", "Devices that passed: 1 of 1"] {
        says(&report, words);
    }
    says(&run(tool().args(["selftest", "--time-limit", "0"]), 1).0, "FAILED: not run within the time limit");
}

#[test]
fn the_algorithms_pass_no_null_buffer() {
    require!(!device().is_builtin(), "OpenCL library");
    let (library, mode) = (double::library_path(), double::NO_NULL_BUFFERS);
    says(&run(selftest().env("BEVY_OPENCL_LIBRARY", library).envs([mode]), 0).0, "Devices that passed: 1 of 1");
}

#[test]
#[cfg(target_os = "linux")]
fn selftest_goes_on_after_a_crash_and_finds_wrong_answers() {
    require!(!device().is_builtin(), "OpenCL library");
    // The real library, except that it copies nothing and crashes on any program.
    let faults = "int clEnqueueCopyBuffer(void) { return 0; }
                  void clCreateProgramWithSource(void) { __builtin_trap(); }";
    let folder = game(&[("faults.c", faults), ("empty.c", "")]);
    let link = |files: &[&str]| run(Command::new("cc").current_dir(&folder).args(["-shared", "-fPIC"]).args(files), 0);
    // The linker only needs the real library's name, and need not know where it is.
    link(&["empty.c", "-o", "empty.so", "-Wl,-soname,libOpenCL.so.1"]);
    link(&["faults.c", "-o", "faults.so", "-Wl,--no-as-needed", "empty.so"]);
    let report = run(selftest().env("BEVY_OPENCL_LIBRARY", folder.path().join("faults.so")), 1).0;
    let result = |name: &str| report.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    says(result("write, copy"), "FAILED: a");
    says(result("map"), "ok");
    for check in ["random.h", "grid"] {
        says(result(check), "FAILED: the process ended with signal");
    }
}
