//! Programs. A binary is a program's options and its source.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::Arc,
};

use bevy_opencl_device::compiler::Options;
use opencl_sys::*;
use parking_lot::Mutex;

use crate::{
    call::*,
    context::Context,
    device::{check_device, device},
    object::{Handled, Shared, get, register},
};

const BINARY_PREFIX: &str = "bevy_opencl\0";

type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;

pub struct Program {
    pub context: Shared<Context>,
    source: String,
    /// For a program that was made from a binary, the options in that.
    fixed_options: Option<String>,
    build: Mutex<Build>,
}

#[derive(Default)]
struct Build {
    options: String,
    /// The program, which each kernel object shares, or the log.
    outcome: Option<std::result::Result<Arc<bevy_opencl_device::Program>, String>>,
}

impl Handled for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Program {
    pub fn built(&self) -> Result<Arc<bevy_opencl_device::Program>> {
        self.build.lock().outcome.clone().and_then(|outcome| outcome.ok()).ok_or(CL_INVALID_PROGRAM_EXECUTABLE)
    }

    pub fn has_argument_info(&self) -> bool {
        self.build.lock().options.contains("-cl-kernel-arg-info")
    }

    fn binary(&self) -> Vec<u8> {
        let options =
            self.fixed_options.clone().or_else(|| self.built().ok().map(|_| self.build.lock().options.clone()));
        options.map_or(Vec::new(), |options| format!("{BINARY_PREFIX}{options}\0{}", self.source).into_bytes())
    }
}

pub unsafe extern "C" fn create(
    context: cl_context,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
    error: *mut cl_int,
) -> cl_program {
    created(error, || {
        let context = get(context)?;
        require(count > 0, CL_INVALID_VALUE)?;
        let mut source = Vec::new();
        for (index, &string) in list(strings, count, CL_INVALID_VALUE)?.iter().enumerate() {
            require(!string.is_null(), CL_INVALID_VALUE)?;
            let length = if lengths.is_null() { 0 } else { *lengths.add(index) };
            source.extend(if length == 0 { CStr::from_ptr(string).to_bytes() } else { bytes(string.cast(), length)? });
        }
        let source = String::from_utf8_lossy(&source).trim_end_matches('\0').to_owned();
        Ok(register(Program { context, source, fixed_options: None, build: Mutex::default() }).handle())
    })
}

pub unsafe extern "C" fn create_from_binary(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *mut *const u8,
    statuses: *mut cl_int,
    error: *mut cl_int,
) -> cl_program {
    created(error, || {
        let context = get(context)?;
        require(count == 1 && !lengths.is_null() && !binaries.is_null() && *lengths > 0, CL_INVALID_VALUE)?;
        check_device(list(devices, count, CL_INVALID_VALUE)?[0])?;
        let binary = String::from_utf8_lossy(bytes((*binaries).cast(), *lengths)?);
        let parts = binary.strip_prefix(BINARY_PREFIX).and_then(|rest| rest.split_once('\0')).ok_or(CL_INVALID_BINARY);
        store(statuses, parts.err().unwrap_or(CL_SUCCESS));
        let (options, source) = parts?;
        let (source, fixed_options) = (source.to_owned(), Some(options.to_owned()));
        Ok(register(Program { context, source, fixed_options, build: Mutex::default() }).handle())
    })
}

pub unsafe extern "C" fn build(
    handle: cl_program,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    notify: Notify,
    data: *mut c_void,
) -> cl_int {
    status(|| {
        let (program, device) = (get::<Program>(handle)?, device()?);
        require(notify.is_some() || data.is_null(), CL_INVALID_VALUE)?;
        for &device in list(devices, count, CL_INVALID_VALUE)? {
            check_device(device)?;
        }
        // The two are the program's own reference and this one.
        let has_kernels = program.built().is_ok_and(|built| Arc::strong_count(&built) > 2);
        require(!has_kernels, CL_INVALID_OPERATION)?;

        let given = if options.is_null() { String::new() } else { CStr::from_ptr(options).to_string_lossy().into() };
        let options = program.fixed_options.as_ref().unwrap_or(&given);
        let outcome = device.build("program.cl", &program.source, options);
        let outcome = outcome.map(Arc::new).map_err(|error| error.to_string());
        let are_options_valid = Options::parse(options, device.info().features).is_ok();
        let result = require(are_options_valid, CL_INVALID_BUILD_OPTIONS)
            .and(require(outcome.is_ok(), CL_BUILD_PROGRAM_FAILURE));
        *program.build.lock() = Build { options: given, outcome: Some(outcome) };
        if let Some(notify) = notify {
            notify(handle, data);
        }
        result
    })
}

pub unsafe extern "C" fn info(handle: cl_program, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let program = get::<Program>(handle)?;
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => program.reference_count(),
            CL_PROGRAM_CONTEXT => pointer(program.context.handle()),
            CL_PROGRAM_NUM_DEVICES => value(1u32),
            CL_PROGRAM_DEVICES => pointer(device()?.handle()),
            CL_PROGRAM_SOURCE => text(&program.source),
            CL_PROGRAM_BINARY_SIZES => value(program.binary().len()),
            // The caller passes a pointer to its room for the binary, and gets that pointer back.
            CL_PROGRAM_BINARIES => {
                let has_pointer = !to.is_null() && room >= size_of::<usize>();
                let (place, binary) = (if has_pointer { *to.cast() } else { ptr::null_mut::<u8>() }, program.binary());
                if !place.is_null() {
                    ptr::copy_nonoverlapping(binary.as_ptr(), place, binary.len());
                }
                pointer(place.cast())
            }
            CL_PROGRAM_NUM_KERNELS => value(program.built()?.kernels().len()),
            CL_PROGRAM_KERNEL_NAMES => {
                let built = program.built()?;
                text(Vec::from_iter(built.kernels().iter().map(|kernel| kernel.signature().name.as_str())).join(";"))
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn build_info(
    handle: cl_program,
    device: cl_device_id,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        let program = get::<Program>(handle)?;
        check_device(device)?;
        let build = program.build.lock();
        Ok(match (name, &build.outcome) {
            (CL_PROGRAM_BUILD_STATUS, None) => value(CL_BUILD_NONE),
            (CL_PROGRAM_BUILD_STATUS, Some(Ok(_))) => value(CL_BUILD_SUCCESS),
            (CL_PROGRAM_BUILD_STATUS, Some(Err(_))) => value(CL_BUILD_ERROR),
            (CL_PROGRAM_BUILD_OPTIONS, _) => text(&build.options),
            (CL_PROGRAM_BUILD_LOG, Some(Err(log))) => text(log),
            (CL_PROGRAM_BUILD_LOG, _) => text(""),
            (CL_PROGRAM_BINARY_TYPE, Some(Ok(_))) => value(CL_PROGRAM_BINARY_TYPE_EXECUTABLE),
            (CL_PROGRAM_BINARY_TYPE, _) => value(CL_PROGRAM_BINARY_TYPE_NONE),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn create_built_in(
    _: cl_context,
    _: cl_uint,
    _: *const cl_device_id,
    _: *const c_char,
    error: *mut cl_int,
) -> cl_program {
    created(error, || Err(CL_INVALID_VALUE))
}

pub extern "C" fn compile(
    _: cl_program,
    _: cl_uint,
    _: *const cl_device_id,
    _: *const c_char,
    _: cl_uint,
    _: *const cl_program,
    _: *mut *const c_char,
    _: Notify,
    _: *mut c_void,
) -> cl_int {
    CL_LINKER_NOT_AVAILABLE
}

pub unsafe extern "C" fn link(
    _: cl_context,
    _: cl_uint,
    _: *const cl_device_id,
    _: *const c_char,
    _: cl_uint,
    _: *const cl_program,
    _: Notify,
    _: *mut c_void,
    error: *mut cl_int,
) -> cl_program {
    created(error, || Err(CL_LINKER_NOT_AVAILABLE))
}

pub extern "C" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

pub extern "C" fn unload_platform_compiler(_: cl_platform_id) -> cl_int {
    CL_SUCCESS
}
