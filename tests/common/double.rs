//! Runs a test against the test double in `tests/double`: an OpenCL library that forwards to the real
//! one, and on the way counts calls, checks how objects are used and injects faults.
#![allow(dead_code, reason = "each test binary uses some of the controls")]

use std::{
    env,
    ffi::{CStr, CString, OsStr, OsString, c_char},
    fmt::Debug,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::{self, Command},
    sync::OnceLock,
    thread,
    time::Duration,
};

use libloading::{Library, Symbol};

const MODE: &str = "BEVY_OPENCL_DOUBLE";
/// The loader finds no driver.
pub const NO_PLATFORM: (&str, &str) = (MODE, "no-platform");
/// No platform has a device.
pub const NO_DEVICE: (&str, &str) = (MODE, "no-device");
/// Every device has OpenCL 1.1.
pub const OLD_DEVICE: (&str, &str) = (MODE, "old-device");
/// Devices have no images, out-of-order queues or sub-devices, and kernels' parameters are not described.
pub const PLAIN: (&str, &str) = (MODE, "plain");
/// Devices list no extensions, such as 64-bit atomics.
pub const NO_EXTENSIONS: (&str, &str) = (MODE, "no-extensions");
/// Devices split by L2 cache, of which each compute unit has one, and list an image format that no one knows.
pub const EXOTIC: (&str, &str) = (MODE, "exotic");
/// As on Apple silicon, sub-buffers align to 4,096 bytes, timestamps count at 24 MHz, parameters have empty
/// descriptions, and a fill needs an event.
pub const APPLE: (&str, &str) = (MODE, "apple");
/// Platforms are NVIDIA's, and the sub-buffers of a buffer have to be released newest first.
pub const NVIDIA: (&str, &str) = (MODE, "nvidia");
/// Devices are GPUs, and the commands of a lost one seem to run until one is waited for.
pub const INTEL_GPU: (&str, &str) = (MODE, "intel-gpu");
/// Platforms are rusticl, with no device enabled.
pub const IDLE_RUSTICL: (&str, &str) = (MODE, "idle-rusticl");
/// Once a device is lost, no platform lists one.
pub const REMOTE: (&str, &str) = (MODE, "remote");
/// Each kernel's first parameter is a pipe.
pub const PIPE: (&str, &str) = (MODE, "pipe");
/// Each kernel's second parameter is a `queue_t`.
pub const DEVICE_QUEUE: (&str, &str) = (MODE, "device-queue");
/// As on clvk, a kernel's argument cannot be a null buffer.
pub const NO_NULL_BUFFERS: (&str, &str) = (MODE, "no-null-buffers");
/// Platforms are clvk, whose devices say that they have a compiler and fail every build.
pub const CLVK_WITHOUT_CLSPV: (&str, &str) = (MODE, "clvk-without-clspv");
/// Kernels take groups of at most 64 work-items, whatever the device's limit is.
pub const SMALL_GROUPS: (&str, &str) = (MODE, "small-groups");
/// Buffers are mapped at odd addresses.
pub const UNALIGNED: (&str, &str) = (MODE, "unaligned");
/// Devices have `cl_khr_gl_sharing`, for EGL, and look for GL's functions among the global symbols. The GL
/// context has to be current when the OpenCL context or a view is made, and at each acquire and release, which block.
pub const GL: (&str, &str) = (MODE, "gl");
/// As [`GL`], and devices list `cl_khr_gl_event`.
pub const GL_EVENT: (&str, &str) = (MODE, "gl-event");
/// As [`GL`], and devices are Intel's, whose release waits for the queue. Kernels have to be over before an acquire.
pub const INTEL_GL: (&str, &str) = (MODE, "intel-gl");

/// The first two devices of PoCL answer as two GPUs, of which [`Double::set_renderer`] names one. Those of AMD have
/// no UUID and no external memory, and the integrated one comes first.
pub const AMD_DESKTOP: (&str, &str) = (MODE, "amd-desktop");
/// The same, and the renderer is on the integrated one.
pub const AMD_LAPTOP: (&str, &str) = (MODE, "amd-laptop");
/// Two cards of one name, which tell the handles that they import only when they are asked, and share with GL.
pub const INTEL_ARC: (&str, &str) = (MODE, "intel-arc");
/// The renderer's GPU under a driver that is not the renderer's, and that imports only opaque handles.
pub const OTHER_DRIVER: (&str, &str) = (MODE, "other-driver");
/// The same under the renderer's own driver. It takes a descriptor over, and shares no memory by it.
pub const SAME_DRIVER: (&str, &str) = (MODE, "same-driver");
/// One GPU that works in host memory, after a CPU.
pub const APPLE_SILICON: (&str, &str) = (MODE, "apple-silicon");
/// A device of OpenCLOn12 that has the renderer's name and UUID, before a native one that has only its name.
pub const ON12: (&str, &str) = (MODE, "on12");

/// The child uses the built-in device, and leaves the double alone. Other children have no built-in device.
pub const BUILT_IN: (&str, &str) = ("BEVY_OPENCL_DEVICE", "built-in");
pub const NO_BUILT_IN: (&str, &str) = ("BEVY_OPENCL_BUILTIN", "off");
/// The child may choose the built-in device.
pub const WITH_BUILT_IN: [(&str, &str); 2] = [("BEVY_OPENCL_BUILTIN", ""), ("BEVY_OPENCL_DEVICE", "")];

/// Whether the whole suite has been put on the built-in device.
pub fn is_on_built_in() -> bool {
    env::var(BUILT_IN.0).is_ok_and(|name| name == BUILT_IN.1)
}

pub const CL_MEM_OBJECT_ALLOCATION_FAILURE: i32 = -4;
pub const CL_OUT_OF_RESOURCES: i32 = -5;
pub const CL_OUT_OF_HOST_MEMORY: i32 = -6;
pub const CL_BUILD_PROGRAM_FAILURE: i32 = -11;

/// Tells a child which call of [`run_with_double`] it was started for.
const CHILD: &str = "BEVY_OPENCL_DOUBLE_CHILD";
const PASSED: &str = "double: no breaches";
/// A child that runs for longer than this is taken to hang.
const PATIENCE: Duration = Duration::from_secs(600);

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../double/", $name)))),*] };
}
const SOURCES: &[(&str, &str)] = sources!(
    "double.h" "gl.h" "commands.c" "devices.c" "events.c" "faults.c" "gl_objects.c" "gl_sharing.c" "library.c"
    "mappings.c" "objects.c" "resources.c" "vendors.c"
);

/// Runs `body` in a child process that has the double for its OpenCL library and `env` set, and fails
/// on any breach. `test_name` is the calling test's full path, as `--list` prints it. One test may
/// call this several times, each with another `env`.
pub fn run_with_double(test_name: &str, env: &[(&str, &str)], body: impl FnOnce(&Double)) {
    let key = format!("{test_name} {env:?}");
    let has_built_in = env.contains(&BUILT_IN) || env.contains(&WITH_BUILT_IN[0]);
    match env::var(CHILD) {
        Ok(wanted) if wanted == key => run_as_child(body),
        Ok(_) => {}
        Err(_) if is_on_built_in() && !has_built_in => crate::skips::skip("OpenCL library"),
        Err(_) => {
            let child = child(env::current_exe().unwrap())
                .args(["--exact", test_name, "--nocapture", "--include-ignored"])
                .env(CHILD, &key)
                .env("BEVY_OPENCL_LIBRARY", library_path())
                .envs((!has_built_in).then_some(NO_BUILT_IN))
                .envs(env.iter().copied())
                .output()
                .expect("the test binary starts");
            let (out, err) = (String::from_utf8_lossy(&child.stdout), String::from_utf8_lossy(&child.stderr));
            print!("{out}{err}");
            assert!(child.status.success(), "{key} ended with {}", child.status);
            assert!(out.contains(PASSED) && out.contains(" 1 passed"), "no test is named `{test_name}`");
        }
    }
}

/// Khronos's loader cuts this list short in the process's own environment as it reads it.
const DRIVERS: &str = "OCL_ICD_FILENAMES";
static DRIVERS_AT_START: OnceLock<OsString> = OnceLock::new();

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_drivers() {
        if let Some(list) = env::var_os(DRIVERS) {
            DRIVERS_AT_START.get_or_init(|| list);
        }
    }
    note_drivers
};

/// A child process that finds the same OpenCL drivers as this one.
pub fn child(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.envs(DRIVERS_AT_START.get().map(|list| (DRIVERS, list)));
    command
}

fn run_as_child(body: impl FnOnce(&Double)) {
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        eprintln!("double: the test hangs");
        process::abort();
    });
    // SAFETY: the double runs no code when loaded. It is never unloaded, so it keeps its counts.
    let double = Double(Box::leak(Box::new(unsafe { Library::new(library_path()) }.unwrap())));
    body(&double);
    assert_eq!(double.breaches(), 0, "the double saw breaches; each is a line on stderr");
    println!("{PASSED}");
}

/// The double, built once for each version of its sources. `scripts/windows` names one that it has built itself.
pub fn library_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        if let Some(path) = env::var_os("BEVY_OPENCL_TEST_DOUBLE") {
            return path.into();
        }
        let mut hasher = DefaultHasher::new();
        SOURCES.hash(&mut hasher);
        let path = env::temp_dir().join(format!("bevy_opencl_double_{:016x}.so", hasher.finish()));
        if !path.exists() {
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in SOURCES {
                fs::write(folder.path().join(name), text).unwrap();
            }
            let status = Command::new("cc")
                .current_dir(&folder)
                .args(["-std=gnu17", "-O1", "-Wall", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", "double.so"])
                .args(SOURCES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".c")))
                .args(["-ldl", "-lpthread"])
                .status();
            assert!(status.expect("`cc` is installed").success(), "the double does not compile");
            // A rename is atomic, so another test binary never loads half a file.
            fs::rename(folder.path().join("double.so"), &path).unwrap();
        }
        path
    })
}

/// The double's counters and controls.
#[derive(Clone, Copy)]
pub struct Double(&'static Library);

impl Double {
    /// How many OpenCL calls there have been.
    pub fn calls(&self) -> u64 {
        self.calls_of("")
    }

    /// How many calls of one function there have been, those that were failed included.
    pub fn calls_of(&self, name: &str) -> u64 {
        let name = CString::new(name).unwrap();
        // SAFETY: the signature is that in faults.c, and the name ends in a zero.
        unsafe { self.function::<unsafe extern "C" fn(*const c_char) -> u64>("double_calls")(name.as_ptr()) }
    }

    /// How many objects of any kind, events and contexts too, were made and not released.
    pub fn live_objects(&self) -> u64 {
        self.counter("double_live_objects")
    }

    /// How many kernels were released straight after an older one, which PoCL had to search past them for.
    pub fn kernels_released_late(&self) -> u64 {
        self.counter("double_kernels_released_late")
    }

    /// The options of the latest build.
    pub fn last_build_options(&self) -> String {
        // SAFETY: the signature is that in resources.c, and the text ends in a zero.
        let options =
            unsafe { CStr::from_ptr(self.function::<extern "C" fn() -> *const c_char>("double_last_build_options")()) };
        options.to_string_lossy().into_owned()
    }

    /// Tells the modes that imitate GPUs what the renderer's is called, its UUID, and its driver's.
    pub fn set_renderer(&self, name: &str, [device, driver]: [[u8; 16]; 2]) {
        let name = CString::new(name).unwrap();
        type Set = unsafe extern "C" fn(*const c_char, &[u8; 16], &[u8; 16]);
        // SAFETY: the signature is that in vendors.c, and the name ends in a zero.
        unsafe { self.function::<Set>("double_set_renderer")(name.as_ptr(), &device, &driver) }
    }

    /// Whether those modes have imported a descriptor, and no one else has closed it.
    pub fn has_imported_descriptor(&self) -> bool {
        // SAFETY: the signature is that in vendors.c.
        unsafe { self.function::<extern "C" fn() -> bool>("double_has_imported_descriptor")() }
    }

    /// How many calls broke a rule. Each was refused, and printed.
    pub fn breaches(&self) -> u64 {
        self.counter("double_breaches")
    }

    /// How many planned failures of calls and events have happened.
    pub fn faults_injected(&self) -> u64 {
        self.counter("double_faults_injected")
    }

    /// Fails the `nth` call from now, the next being 1. Releases are neither counted nor failed.
    pub fn fail_call(&self, nth: u64, code: i32) {
        self.fail_calls(None, nth, 1, code);
    }

    /// Fails the next `times` calls of one function.
    pub fn fail_next(&self, name: &str, times: u64, code: i32) {
        self.fail_calls(Some(name), 1, times, code);
    }

    /// Fails `times` calls in a row from the `nth`, of one function or of any, without forwarding
    /// them. It replaces the earlier plan.
    pub fn fail_calls(&self, name: Option<&str>, nth: u64, times: u64, code: i32) {
        let name = CString::new(name.unwrap_or_default()).unwrap();
        type Fail = unsafe extern "C" fn(*const c_char, u64, u64, i32);
        // SAFETY: the signature is that in faults.c, and the name ends in a zero.
        unsafe { self.function::<Fail>("double_fail")(name.as_ptr(), nth - 1, times, code) }
    }

    /// Runs `work` over and over, failing each of its calls in turn: by running out of memory (twice in
    /// a row, since that is retried), and with an unknown code. Each run has to give `expected` or an error.
    pub fn fail_each_call<T: PartialEq + Debug, E: Debug>(&self, expected: T, mut work: impl FnMut() -> Result<T, E>) {
        for (code, times) in [(CL_MEM_OBJECT_ALLOCATION_FAILURE, 2), (-9999, 1)] {
            let mut errors = 0;
            for nth in 1.. {
                let before = self.faults_injected();
                self.fail_calls(None, nth, times, code);
                let result = work();
                self.clear_faults();
                if self.faults_injected() == before {
                    assert_eq!(result.unwrap(), expected, "code {code}, after the last call");
                    println!("code {code}: {} fault points, {errors} errors", nth - 1);
                    break;
                }
                match result {
                    Ok(result) => assert_eq!(result, expected, "code {code} at call {nth}"),
                    Err(_) => errors += 1,
                }
            }
            assert!(errors > 0, "no fault came to light");
        }
    }

    /// Makes the next event that a command makes report `code`, once its work is over.
    pub fn fail_next_event(&self, code: i32) {
        // SAFETY: the signature is that in faults.c.
        unsafe { self.function::<extern "C" fn(i32)>("double_fail_next_event")(code) }
    }

    /// From now on every enqueue, flush, finish, wait and event query on the contexts that exist
    /// fails with `CL_OUT_OF_RESOURCES`. New contexts work.
    pub fn lose_device(&self) {
        // SAFETY: the signature is that in faults.c.
        unsafe { self.function::<extern "C" fn()>("double_lose_device")() }
    }

    /// Cancels the failures that have not happened yet. Lost contexts stay lost.
    pub fn clear_faults(&self) {
        self.fail_calls(None, 1, 0, 0);
        self.fail_next_event(0);
    }

    /// Sets the count of breaches to zero, for a test that commits one on purpose.
    pub fn forgive_breaches(&self) {
        // SAFETY: the signature is that in objects.c.
        unsafe { self.function::<extern "C" fn()>("double_forgive_breaches")() }
    }

    /// Any function of the double, OpenCL's among them.
    ///
    /// # Safety
    /// `F` has to be its type.
    pub unsafe fn function<F>(&self, name: &str) -> Symbol<'static, F> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.0.get(name.as_bytes()) }.unwrap()
    }

    fn counter(&self, name: &str) -> u64 {
        // SAFETY: all counters have this signature.
        unsafe { self.function::<extern "C" fn() -> u64>(name)() }
    }
}
