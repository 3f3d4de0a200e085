//! Kernels, their arguments and their launches.

use std::{
    env,
    ffi::{CStr, c_char, c_void},
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    ptr,
    sync::Arc,
};

use bevy_opencl_device::{
    Arg, WorkSize,
    compiler::{AddressSpace, ImageAccess, ParameterKind},
};
use opencl_sys::*;
use parking_lot::Mutex;

use crate::{
    call::*,
    context::check_same,
    device::{check_device, device},
    event::Command,
    memory::Memory,
    object::{Handled, Shared, get, register},
    program::Program,
    sampler::Sampler,
};

pub struct Kernel {
    kernel: bevy_opencl_device::Kernel,
    program: Shared<Program>,
    /// Tells the program that it has kernels.
    _built: Arc<bevy_opencl_device::Program>,
    arguments: Mutex<Vec<Option<Argument>>>,
}

impl Handled for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

/// An [`Arg`] that owns what it names.
enum Argument {
    Bytes(Vec<u8>),
    Memory(Shared<Memory>),
    Plain(Arg<'static>),
}

impl Argument {
    unsafe fn new(kind: &ParameterKind, size: usize, data: *const c_void) -> Result<Self> {
        let handle = || {
            require(size == size_of::<usize>(), CL_INVALID_ARG_SIZE)?;
            Ok::<_, cl_int>(if data.is_null() { ptr::null_mut() } else { data.cast::<*mut c_void>().read_unaligned() })
        };
        if !matches!(kind, ParameterKind::Pointer { .. }) {
            require(!data.is_null(), CL_INVALID_ARG_VALUE)?;
        }
        Ok(match kind {
            ParameterKind::Value(layout) => {
                require(size == layout.size as usize, CL_INVALID_ARG_SIZE)?;
                Self::Bytes(bytes(data, size)?.to_vec())
            }
            ParameterKind::Pointer { space: AddressSpace::Local, .. } => {
                require(data.is_null(), CL_INVALID_ARG_VALUE)?;
                require(size > 0, CL_INVALID_ARG_SIZE)?;
                Self::Plain(Arg::Local(size.try_into().or(Err(CL_INVALID_ARG_SIZE))?))
            }
            ParameterKind::Pointer { .. } if handle()?.is_null() => Self::Plain(Arg::Null),
            ParameterKind::Pointer { .. } | ParameterKind::Image(..) => Self::Memory(get(handle()?)?),
            ParameterKind::Sampler => Self::Plain(Arg::Sampler(get::<Sampler>(handle()?)?.settings)),
        })
    }

    fn borrow(&self) -> Arg<'_> {
        match self {
            Self::Bytes(bytes) => Arg::Bytes(bytes),
            Self::Memory(memory) => memory.image.as_ref().map_or(Arg::Buffer(&memory.buffer), Arg::Image),
            Self::Plain(arg) => *arg,
        }
    }
}

fn new(program: &Shared<Program>, kernel: bevy_opencl_device::Kernel) -> Result<cl_kernel> {
    let arguments = Mutex::new(kernel.signature().parameters.iter().map(|_| None).collect());
    Ok(register(Kernel { kernel, program: program.clone(), _built: program.built()?, arguments }).handle())
}

pub unsafe extern "C" fn create(program: cl_program, name: *const c_char, error: *mut cl_int) -> cl_kernel {
    created(error, || {
        let program = get::<Program>(program)?;
        let built = program.built()?;
        require(!name.is_null(), CL_INVALID_VALUE)?;
        new(&program, or_code(built.kernel(&CStr::from_ptr(name).to_string_lossy()), CL_INVALID_KERNEL_NAME)?)
    })
}

pub unsafe extern "C" fn create_all(
    program: cl_program,
    room: cl_uint,
    to: *mut cl_kernel,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        let program = get::<Program>(program)?;
        let built = program.built()?;
        if !to.is_null() {
            require(room as usize >= built.kernels().len(), CL_INVALID_VALUE)?;
            for (index, kernel) in built.kernels().iter().enumerate() {
                to.add(index).write(new(&program, kernel.clone())?);
            }
        }
        store(count, built.kernels().len() as cl_uint);
        Ok(())
    })
}

pub unsafe extern "C" fn set_arg(kernel: cl_kernel, index: cl_uint, size: usize, data: *const c_void) -> cl_int {
    status(|| {
        let (kernel, index) = (get::<Kernel>(kernel)?, index as usize);
        let parameter = kernel.kernel.signature().parameters.get(index).ok_or(CL_INVALID_ARG_INDEX)?;
        let argument = Argument::new(&parameter.kind, size, data)?;
        or_code(kernel.kernel.check_arg(index, argument.borrow()), CL_INVALID_MEM_OBJECT)?;
        if let (ParameterKind::Image(_, access), Argument::Memory(image)) = (&parameter.kind, &argument) {
            let forbidden = if *access == ImageAccess::Read { CL_MEM_WRITE_ONLY } else { CL_MEM_READ_ONLY };
            require(image.flags & forbidden == 0, CL_INVALID_ARG_VALUE)?;
        }
        kernel.arguments.lock()[index] = Some(argument);
        Ok(())
    })
}

pub unsafe extern "C" fn info(handle: cl_kernel, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let kernel = get::<Kernel>(handle)?;
        let signature = kernel.kernel.signature();
        let attribute = signature.required_group_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})"));
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => text(&signature.name),
            CL_KERNEL_NUM_ARGS => value(signature.parameters.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => kernel.reference_count(),
            CL_KERNEL_CONTEXT => pointer(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => pointer(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES => text(attribute.unwrap_or_default()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn arg_info(
    handle: cl_kernel,
    index: cl_uint,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        use ParameterKind::{Image, Pointer};
        let kernel = get::<Kernel>(handle)?;
        let parameter = kernel.kernel.signature().parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        require(kernel.program.has_argument_info(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        Ok(match name {
            CL_KERNEL_ARG_NAME => text(&parameter.name),
            CL_KERNEL_ARG_TYPE_NAME => text(&parameter.type_name),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => value(match parameter.kind {
                Pointer { space: AddressSpace::Local, .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
                Pointer { space: AddressSpace::Constant, .. } => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                Pointer { .. } | Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => value(match parameter.kind {
                Image(_, ImageAccess::Read) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                Image(_, ImageAccess::Write) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => value(match parameter.kind {
                Pointer { is_const, is_volatile, .. } => {
                    u64::from(u32::from(is_const) * CL_KERNEL_ARG_TYPE_CONST)
                        + u64::from(u32::from(is_volatile) * CL_KERNEL_ARG_TYPE_VOLATILE)
                }
                _ => CL_KERNEL_ARG_TYPE_NONE.into(),
            }),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn group_info(
    handle: cl_kernel,
    on: cl_device_id,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        let (kernel, info) = (get::<Kernel>(handle)?, device()?.info());
        if !on.is_null() {
            check_device(on)?;
        }
        let signature = kernel.kernel.signature();
        let mut local_bytes = u64::from(signature.local_bytes);
        for argument in kernel.arguments.lock().iter() {
            if let Some(Argument::Plain(Arg::Local(bytes))) = argument {
                local_bytes += u64::from(*bytes);
            }
        }
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => value(info.limits.max_compute_invocations_per_workgroup as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                value(signature.required_group_size.unwrap_or([0; 3]).map(|side| side as usize))
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => value(info.adapter.subgroup_max_size as usize),
            CL_KERNEL_LOCAL_MEM_SIZE => value(local_bytes),
            CL_KERNEL_PRIVATE_MEM_SIZE => value(0u64),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn launch(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    group: *const usize,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(CL_COMMAND_NDRANGE_KERNEL, |context| {
        let kernel = get::<Kernel>(kernel)?;
        check_same(context, &kernel.program.context)?;
        require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let axes = |given: *const usize, missing: u32, error: cl_int| {
            let mut axes = [missing; 3];
            for (axis, &size) in axes.iter_mut().zip(list(given, dimensions, error)?) {
                *axis = size.try_into().or(Err(error))?;
            }
            Ok::<_, cl_int>(axes)
        };
        let size = WorkSize {
            dimensions,
            global: axes(global, 1, CL_INVALID_GLOBAL_WORK_SIZE)?,
            offset: if offset.is_null() { [0; 3] } else { axes(offset, 0, CL_INVALID_GLOBAL_OFFSET)? },
            group: if group.is_null() { None } else { Some(axes(group, 1, CL_INVALID_WORK_GROUP_SIZE)?) },
        };
        let arguments = kernel.arguments.lock();
        let args: Option<Vec<Arg>> = arguments.iter().map(|argument| argument.as_ref().map(Argument::borrow)).collect();
        let launch = or_code(kernel.kernel.prepare(&args.ok_or(CL_INVALID_KERNEL_ARGS)?, size), CL_OUT_OF_RESOURCES)?;
        if let Some(folder) = env::var_os("BEVY_OPENCL_WGSL") {
            save(folder.as_ref(), &kernel.kernel.signature().name, launch.wgsl());
        }
        or_code(device()?.queue().launch(&launch), CL_OUT_OF_RESOURCES)
    })
}

pub unsafe extern "C" fn launch_one(
    queue: cl_command_queue,
    kernel: cl_kernel,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    launch(queue, kernel, 1, ptr::null(), &1, &1, count, waits, event)
}

fn save(folder: &Path, kernel: &str, wgsl: &str) {
    let mut hasher = DefaultHasher::new();
    wgsl.hash(&mut hasher);
    let path = folder.join(format!("{kernel}-{:016x}.wgsl", hasher.finish()));
    if let Err(error) = fs::write(&path, wgsl) {
        eprintln!("bevy_opencl: {}: {error}", path.display());
    }
}
