//! Making a program from source or from binaries.

use std::{
    collections::BTreeSet,
    ptr::{null, null_mut},
    sync::Arc,
};

use super::{
    guards::{check_options, with_large_stack},
    handle::{Program, c_string},
    names,
    numeric::Numeric,
    ptx::fix_parameter_loads,
    signature::{Param, ParamKind, Signature},
};
use crate::driver::{
    context::{handle::Context, resource::Resource, store::Backend},
    device::info::Device,
    sys::{
        api::{Ptr, Raw},
        call::{call, create, query},
        cl,
        error::{ClErrorKind, Result, fail},
        native::ObjectKind,
    },
};

/// Makes the driver keep the names and types of parameters.
const DESCRIBE: &str = "-cl-kernel-arg-info";

impl Program {
    /// Compiles `sources` as one file, and waits for it. `options` are the compiler's, such as
    /// `-D COUNT=4`. A failed build's error holds each device's log.
    ///
    /// [`ClProgram::build`](crate::ClProgram::build) also resolves includes, and refuses the recursion and nesting
    /// that would crash a driver. This does neither.
    pub fn build(context: &Context, sources: &[&str], options: &str) -> Result<Self> {
        // The last newline also keeps the source from being empty, which OpenCL refuses.
        let source = sources.join("\n") + "\n";
        let program = Self::compile_described(context, &source, options)?;
        if !context.device().is_builtin() {
            program.refuse_hidden_handles(context, &source, options)?;
        }
        if context.device().is_nvidia() { program.fixed_for_nvidia(context, options) } else { Ok(program) }
    }

    /// The program, or if it has the fault that [`fix_parameter_loads`] finds, a fixed one.
    fn fixed_for_nvidia(self, context: &Context, options: &str) -> Result<Self> {
        let mut params = self.signatures.iter().flat_map(|signature| signature.params.iter().flatten());
        if !params.any(|param| param.kind == ParamKind::Value && Numeric::from_c_name(&param.type_name).is_none()) {
            return Ok(self);
        }
        let mut binaries = context.devices().iter().map(|device| self.binary(device)).collect::<Result<Vec<_>>>()?;
        let mut is_fixed = false;
        for binary in &mut binaries {
            if let Some(fixed) = str::from_utf8(binary).ok().and_then(fix_parameter_loads) {
                (*binary, is_fixed) = (fixed.into_bytes(), true);
            }
        }
        if !is_fixed {
            return Ok(self);
        }
        let binaries: Vec<_> = binaries.iter().map(Vec::as_slice).collect();
        // SAFETY: these are the driver's own binaries for these devices, with the same kernels.
        unsafe { Self::from_described_binaries(context, &binaries, options, Some(self.signatures.to_vec())) }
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

    /// Drivers describe a `typedef` of `sampler_t` or `queue_t` as they do a number, and PoCL crashes on one even
    /// when given a sampler. So the compiler is asked, and answers in the group size of a kernel for each type.
    fn refuse_hidden_handles(&self, context: &Context, source: &str, options: &str) -> Result<()> {
        let params = self.signatures.iter().flat_map(|signature| signature.params.iter().flatten());
        let names: BTreeSet<_> = params.filter_map(Param::value_typedef).collect();
        let may_name_one = |text: &str| ["sampler_t", "queue_t", "#include"].iter().any(|word| text.contains(word));
        if names.is_empty() || !(may_name_one(source) || may_name_one(options)) {
            return Ok(());
        }
        const QUEUE: &str = "#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)
            #define BCL__QUEUE queue_t
            #else
            #define BCL__QUEUE sampler_t
            #endif\n";
        let ask = |name| {
            format!(
                "kernel __attribute__((reqd_work_group_size(1 + __builtin_types_compatible_p({name}, sampler_t),
                    1 + __builtin_types_compatible_p({name}, BCL__QUEUE), 1)))
                void bcl__is_handle_{name}(int bcl__unused) {{}}\n"
            )
        };
        let questions: String = names.iter().map(ask).collect();
        let answers = match Self::compile(context, &format!("{source}{QUEUE}{questions}"), &format!("{options} -w")) {
            // Only Clang is known to understand the question.
            Err(error) if error.kind() == ClErrorKind::Build => {
                return Err(fail!(
                    Build,
                    "the compiler cannot say whether {names:?} hide a `sampler_t`, on which some drivers crash. Declare \
                     those parameters without a `typedef`, as in `struct Body body`"
                ));
            }
            built => built?,
        };
        for name in names {
            let group = answers.kernel(&format!("bcl__is_handle_{name}"))?.group_info(context.device())?;
            let (hidden, hint) = match group.required_size {
                Some([1, 1, 1]) => continue,
                Some([1, 2, 1]) => ("queue_t", "This crate has no device queues"),
                _ => ("sampler_t", "Declare the parameter as `sampler_t`"),
            };
            return Err(fail!(
                Build,
                "a kernel takes a `{name}`, which is a `typedef` of `{hidden}`. Drivers take that for a number, \
                 and some crash. {hint}"
            ));
        }
        Ok(())
    }

    fn compile(context: &Context, source: &str, options: &str) -> Result<Self> {
        check_options(options)?;
        let text = c_string(source, "source")?;
        match context.backend() {
            Backend::Native(native) => {
                // SAFETY: the context is alive, and the list is one string that ends in a zero.
                let raw = unsafe { create!(clCreateProgramWithSource(native.raw(), 1, &text.as_ptr(), null())) }?;
                Self::finish(context, raw, source, options, None)
            }
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(builtin) => Self::build_builtin(context, builtin, source, options),
        }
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

    /// Loads what [`Self::binary`] gave: one binary for each of the context's devices, in order. `options` are those that
    /// the program was built with. AMD's driver may compile a binary again, and would lose them otherwise.
    ///
    /// # Safety
    /// Drivers do not check binaries, and may crash on one that is damaged or from another device.
    /// No kernel in them may take a `typedef` of `sampler_t`, which [`Self::build`] refuses.
    pub unsafe fn from_binaries_with_options(context: &Context, binaries: &[&[u8]], options: &str) -> Result<Self> {
        // SAFETY: the caller vouches for the binaries.
        unsafe { Self::from_described_binaries(context, binaries, options, None) }
    }

    /// As [`Self::from_binaries_with_options`], with the signatures that the source had.
    ///
    /// # Safety
    /// As there; the signatures have to be those of the binaries.
    pub(crate) unsafe fn from_described_binaries(
        context: &Context,
        binaries: &[&[u8]],
        options: &str,
        signatures: Option<Vec<Signature>>,
    ) -> Result<Self> {
        let devices = context.devices();
        if binaries.len() != devices.len() || binaries.iter().any(|binary| binary.is_empty()) {
            return Err(fail!(Invalid, "each of the context's {} devices needs a binary", devices.len()));
        }
        #[cfg(feature = "builtin")]
        if let Backend::BuiltIn(builtin) = context.backend() {
            return Self::load_builtin(context, builtin, binaries[0]);
        }
        let devices: Vec<Ptr> = devices.iter().map(Device::as_raw).collect();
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
        Self::finish(context, raw, "", &format!("{DESCRIBE} {options}"), signatures)
    }

    fn finish(
        context: &Context,
        raw: Raw,
        source: &str,
        options: &str,
        signatures: Option<Vec<Signature>>,
    ) -> Result<Self> {
        let handle = Arc::new(context.0.store.adopt(Resource::new(raw, ObjectKind::Program)));
        let mut program = Self { handle, signatures: Arc::default() };
        let options = c_string(options.trim_end(), "build options")?;
        // SAFETY: the program is alive, and the options end in a zero.
        let build = || unsafe { call!(clBuildProgram(raw.get(), 0, null(), options.as_ptr(), null_mut(), null_mut())) };
        match with_large_stack(build) {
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
        program.signatures = signatures.map_or_else(|| program.describe(source), Ok)?.into();
        Ok(program)
    }

    fn describe(&self, source: &str) -> Result<Vec<Signature>> {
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
        let mut signatures =
            names.split(';').filter(|name| !name.is_empty()).map(describe).collect::<Result<Vec<_>>>()?;
        if self.is_on_pocl() {
            names::restore(&mut signatures, source);
        }
        Ok(signatures)
    }
}
