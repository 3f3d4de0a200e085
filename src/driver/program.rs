//! Compiled OpenCL C.

use std::{
    collections::BTreeSet,
    ffi::{CString, c_void},
    fmt,
    ptr::{null, null_mut},
    sync::Arc,
};

use opencl_sys as cl;

use super::{
    ClErrorKind, Context, Device, Kernel, Param, Result, Signature, fail,
    ffi::{Ptr, Raw, call, create, query},
    store::{Handle, Kind, Object},
};

/// Makes the driver keep the names and types of parameters.
const DESCRIBE: &str = "-cl-kernel-arg-info";

/// A program that is built for all devices of its context. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    handle: Arc<Handle>,
    signatures: Arc<[Signature]>,
}

impl Program {
    /// Compiles `sources` as one file, and waits for it. `options` are the compiler's, such as
    /// `-D COUNT=4`. A failed build's error holds each device's log.
    ///
    /// Includes are not resolved here; [`ClProgram::build`](crate::ClProgram::build) does that.
    pub fn build(context: &Context, sources: &[&str], options: &str) -> Result<Self> {
        // The last newline also keeps the source from being empty, which OpenCL refuses.
        let source = sources.join("\n") + "\n";
        let program = Self::compile_described(context, &source, options)?;
        program.refuse_hidden_samplers(context, &source, options)?;
        Ok(program)
    }

    /// As [`Self::build`], for a source whose kernels have passed that already, or are the crate's own.
    pub(crate) fn compile_described(context: &Context, source: &str, options: &str) -> Result<Self> {
        match Self::compile(context, source, &format!("{DESCRIBE} {options}")) {
            Err(error) if context.device().is_nvidia() && error.to_string().contains("ptxas") => {
                Self::compile_with_twin(context, source, options).map_err(|_| error)
            }
            built => built,
        }
    }

    /// Drivers describe a `typedef` of `sampler_t` as they do a number, and PoCL crashes on it even when
    /// given a sampler. So the compiler is asked, and answers in the group size of a kernel for each type.
    fn refuse_hidden_samplers(&self, context: &Context, source: &str, options: &str) -> Result<()> {
        let params = self.signatures.iter().flat_map(|signature| signature.params.iter().flatten());
        let names: BTreeSet<_> = params.filter_map(Param::value_typedef).collect();
        let may_name_it = |text: &str| text.contains("sampler_t") || text.contains("#include");
        if names.is_empty() || !(may_name_it(source) || may_name_it(options)) {
            return Ok(());
        }
        let ask = |name| {
            format!(
                "kernel __attribute__((reqd_work_group_size(1 + __builtin_types_compatible_p({name}, sampler_t), 1, 1)))
                void bcl__is_sampler_{name}(int bcl__unused) {{}}\n"
            )
        };
        let questions: String = names.iter().map(ask).collect();
        let answers = match Self::compile(context, &format!("{source}{questions}"), &format!("{options} -w")) {
            // Only Clang is known to understand the question.
            Err(error) if error.kind() == ClErrorKind::Build => return Ok(()),
            built => built?,
        };
        for name in names {
            let group = answers.kernel(&format!("bcl__is_sampler_{name}"))?.group_info(context.device())?;
            if group.required_size == Some([2, 1, 1]) {
                return Err(fail!(
                    Build,
                    "a kernel takes a `{name}`, which is a `typedef` of `sampler_t`. Drivers take that for a number, \
                     and some crash. Declare the parameter as `sampler_t`"
                ));
            }
        }
        Ok(())
    }

    fn compile(context: &Context, source: &str, options: &str) -> Result<Self> {
        let source = c_string(source, "source")?;
        // SAFETY: the context is alive, and the list is one string that ends in a zero.
        let raw = unsafe { create!(clCreateProgramWithSource(context.as_raw(), 1, &source.as_ptr(), null())) }?;
        Self::finish(context, raw, options, None)
    }

    /// NVIDIA's assembler rejects the description of a kernel without parameters. So the program is
    /// built undescribed, and takes its descriptions from a twin in which those kernels have one.
    fn compile_with_twin(context: &Context, source: &str, options: &str) -> Result<Self> {
        let mut program = Self::compile(context, source, options)?;
        let is_bare = |signature: &&Signature| signature.params.as_ref().is_some_and(Vec::is_empty);
        if program.signatures.iter().any(|signature| signature.params.is_none()) {
            let bare = || program.signatures.iter().filter(is_bare);
            let macros: String =
                bare().map(|Signature { name, .. }| format!("#define {name}(none) {name}(int unused)\n")).collect();
            let twin = Self::compile(context, &(macros + source), &format!("{DESCRIBE} {options} -w"))?;
            let described = |of: &Signature| bare().chain(&*twin.signatures).find(|it| it.name == of.name).cloned();
            program.signatures = program.signatures.iter().filter_map(described).collect();
        }
        Ok(program)
    }

    /// Loads what [`Self::binary`] gave: one binary for each of the context's devices, in order.
    ///
    /// # Safety
    /// Drivers do not check binaries, and may crash on one that is damaged or from another device.
    /// No kernel in them may take a `typedef` of `sampler_t`, which [`Self::build`] refuses.
    pub unsafe fn from_binaries(context: &Context, binaries: &[&[u8]]) -> Result<Self> {
        // SAFETY: the caller vouches for the binaries.
        unsafe { Self::from_described_binaries(context, binaries, None) }
    }

    /// As [`Self::from_binaries`], with the signatures that the source had.
    ///
    /// # Safety
    /// As there; the signatures have to be those of the binaries.
    pub(crate) unsafe fn from_described_binaries(
        context: &Context,
        binaries: &[&[u8]],
        signatures: Option<Vec<Signature>>,
    ) -> Result<Self> {
        let devices: Vec<Ptr> = context.devices().iter().map(Device::as_raw).collect();
        if binaries.len() != devices.len() || binaries.iter().any(|binary| binary.is_empty()) {
            return Err(fail!(Invalid, "each of the context's {} devices needs a binary", devices.len()));
        }
        let (starts, lengths): (Vec<_>, Vec<_>) = binaries.iter().map(|binary| (binary.as_ptr(), binary.len())).unzip();
        let count = devices.len() as u32;
        // SAFETY: the three lists have one entry for each device, and the caller vouches for the binaries.
        let raw = unsafe {
            create!(clCreateProgramWithBinary(
                context.as_raw(),
                count,
                devices.as_ptr(),
                lengths.as_ptr(),
                starts.as_ptr(),
                null_mut()
            ))
        }?;
        Self::finish(context, raw, DESCRIBE, signatures)
    }

    fn finish(context: &Context, raw: Raw, options: &str, signatures: Option<Vec<Signature>>) -> Result<Self> {
        let handle = Arc::new(context.0.store.adopt(Object::new(raw, Kind::Program)));
        let mut program = Self { handle, signatures: Arc::default() };
        let options = c_string(options.trim_end(), "build options")?;
        // SAFETY: the program is alive, and the options end in a zero.
        match unsafe { call!(clBuildProgram(raw.get(), 0, null(), options.as_ptr(), null_mut(), null_mut())) } {
            Err(error) if error.code() == Some(cl::CL_BUILD_PROGRAM_FAILURE) => {
                let mut logs: Vec<_> = context.devices().iter().filter_map(|device| program.log(device).ok()).collect();
                logs.retain(|log| !log.is_empty());
                logs.dedup();
                return Err(if logs.is_empty() {
                    fail!(Build, "{error}, and left no log")
                } else {
                    fail!(Build, "{}", logs.join("\n"))
                });
            }
            built => built?,
        }
        program.signatures = signatures.map_or_else(|| program.describe(), Ok)?.into();
        Ok(program)
    }

    fn describe(&self) -> Result<Vec<Signature>> {
        // SAFETY: the program is alive.
        let info = |name| unsafe { query!(clGetProgramInfo(self.as_raw(), name)) };
        if info(cl::CL_PROGRAM_NUM_KERNELS)?.get::<usize>() == 0 {
            return Ok(Vec::new());
        }
        let names = info(cl::CL_PROGRAM_KERNEL_NAMES)?.text();
        let describe = |name| {
            let kernel = self.create_kernel(name)?;
            // SAFETY: `kernel` is alive.
            unsafe { Signature::describe(name, kernel.raw()) }
        };
        names.split(';').filter(|name| !name.is_empty()).map(describe).collect()
    }

    fn create_kernel(&self, name: &str) -> Result<Handle> {
        let name = c_string(name, "kernel's name")?;
        // SAFETY: the program is alive, and the name ends in a zero.
        let raw = unsafe { create!(clCreateKernel(self.as_raw(), name.as_ptr())) }?;
        Ok(self.handle.store.adopt(Object::new(raw, Kind::Kernel)))
    }

    /// What its kernels take.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// A new instance of a kernel, with arguments of its own.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let Some(index) = self.signatures.iter().position(|signature| signature.name == name) else {
            let names: Vec<_> = self.signatures.iter().map(|signature| format!("`{}`", signature.name)).collect();
            let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(fail!(Invalid, "the program has no kernel `{name}`; it has {has}"));
        };
        Ok(Kernel::new(self.create_kernel(name)?, self.clone(), index))
    }

    /// A new instance of each kernel.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.signatures.iter().map(|signature| self.kernel(&signature.name)).collect()
    }

    /// What the compiler said for `device`, such as warnings.
    pub fn log(&self, device: &Device) -> Result<String> {
        self.check_built_for(device)?;
        // SAFETY: the program is alive, and the device is one of its own.
        Ok(unsafe { query!(clGetProgramBuildInfo(self.as_raw(), device.as_raw(), cl::CL_PROGRAM_BUILD_LOG)) }?.text())
    }

    /// The compiled program for `device`.
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        self.check_built_for(device)?;
        // SAFETY: the program is alive.
        let info = |name| unsafe { query!(clGetProgramInfo(self.as_raw(), name)) };
        let listed: Vec<usize> = info(cl::CL_PROGRAM_DEVICES)?.list();
        let mut binaries: Vec<_> =
            info(cl::CL_PROGRAM_BINARY_SIZES)?.list().into_iter().map(|size| vec![0u8; size]).collect();
        let mut starts: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, value) = (size_of_val(&*starts), starts.as_mut_ptr().cast());
        // SAFETY: each pointer has room for the size that the driver named for it.
        unsafe { call!(clGetProgramInfo(self.as_raw(), cl::CL_PROGRAM_BINARIES, size, value, null_mut())) }?;
        // PoCL lists a sub-device's root in its place.
        let index = std::iter::successors(Some(device), |device| device.parent())
            .find_map(|device| listed.iter().position(|&raw| raw == device.as_raw() as usize));
        index
            .and_then(|index| binaries.into_iter().nth(index))
            .filter(|binary| !binary.is_empty())
            .ok_or_else(|| fail!(Unsupported, "the driver gives no binary for {}", device.name()))
    }

    pub(super) fn check_built_for(&self, device: &Device) -> Result<()> {
        if self.handle.store.devices.contains(device) {
            Ok(())
        } else {
            Err(fail!(Invalid, "the program was not built for {}", device.name()))
        }
    }

    /// The `cl_program`, for other OpenCL bindings.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.raw()
    }
}

fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|_| fail!(Build, "there is a zero byte in the {what}"))
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.signatures).finish()
    }
}
