//! Programs and kernels on the built-in device.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy_opencl_device::{
    self as device,
    compiler::{self, AddressSpace, ImageAccess, ParameterKind},
};
use smallvec::SmallVec;

use super::{
    guards::with_large_stack,
    handle::Program,
    kernel::{GroupInfo, Passed},
    signature::{Param, ParamKind, Signature},
};
use crate::driver::{
    context::{
        builtin::BuiltInContext,
        handle::Context,
        resource::{Object, Resource},
    },
    sys::{
        error::{Result, fail},
        lock,
    },
};

impl Program {
    pub(super) fn build_builtin(
        context: &Context,
        builtin: &BuiltInContext,
        source: &str,
        options: &str,
    ) -> Result<Self> {
        let checked =
            format!("{options}{}", if builtin.reports.checks.get() == Some(&true) { " -bcl-checks" } else { "" });
        let program = with_large_stack(|| Ok(builtin.device.build("<source>", source, &checked)?))?;
        let signatures = program.kernels().iter().map(|kernel| describe(kernel.signature())).collect();
        // Checking a program takes milliseconds, so its source serves as its binary.
        let object = Object::Program { program: program.into(), binary: format!("{options}\0{source}") };
        Ok(Self { handle: Arc::new(context.0.store.adopt(Resource::of(object))), signatures })
    }

    pub(super) fn load_builtin(context: &Context, builtin: &BuiltInContext, binary: &[u8]) -> Result<Self> {
        let parts = str::from_utf8(binary).ok().and_then(|text| text.split_once('\0'));
        let (options, source) = parts.ok_or_else(|| fail!(Build, "the binary is not one of the built-in device's"))?;
        Self::build_builtin(context, builtin, source, options)
    }

    /// The kernels, if it is the built-in device's.
    pub(crate) fn builtin_kernels(&self) -> Option<&[device::Kernel]> {
        match &self.handle.resource().object {
            Object::Program { program, .. } => Some(program.kernels()),
            _ => None,
        }
    }
}

fn describe(kernel: &compiler::Kernel) -> Signature {
    let params = kernel.parameters.iter().map(|parameter| {
        let (kind, read_only) = match parameter.kind {
            ParameterKind::Value(_) => (ParamKind::Value, false),
            ParameterKind::Pointer { space: AddressSpace::Local, .. } => (ParamKind::Local, false),
            ParameterKind::Pointer { space: AddressSpace::Constant, .. } => (ParamKind::Constant, true),
            ParameterKind::Pointer { is_const, .. } => (ParamKind::Global, is_const),
            ParameterKind::Image(_, access) => (ParamKind::Image, access == ImageAccess::Read),
            ParameterKind::Sampler => (ParamKind::Sampler, false),
        };
        let declared = &parameter.type_name;
        let type_name = declared.strip_suffix('*').unwrap_or(declared).trim().to_owned();
        Param { name: parameter.name.clone(), type_name, kind, read_only }
    });
    Signature { name: kernel.name.clone(), params: Some(params.collect()) }
}

/// An argument as a kernel keeps it.
enum Argument {
    Bytes(SmallVec<[u8; 16]>),
    Buffer(device::Buffer),
    Image(device::Image),
    Sampler(device::Sampler),
    Local(u32),
    Null,
}

impl Argument {
    fn new(passed: Passed<'_>) -> Result<Self> {
        Ok(match passed {
            Passed::Bytes(bytes) => Self::Bytes(bytes.into()),
            Passed::Memory(object, bytes) => match object.builtin_image() {
                Some(image) => Self::Image(image.clone()),
                None => Self::Buffer(object.builtin_buffer()?.prefix(bytes as u64)?),
            },
            Passed::Sampler(sampler) => Self::Sampler(sampler.builtin()),
            Passed::Local(bytes) => Self::Local(bytes as u32),
            Passed::Null => Self::Null,
        })
    }

    fn as_arg(&self) -> device::Arg<'_> {
        match self {
            Self::Bytes(bytes) => device::Arg::Bytes(bytes),
            Self::Buffer(buffer) => device::Arg::Buffer(buffer),
            Self::Image(image) => device::Arg::Image(image),
            Self::Sampler(sampler) => device::Arg::Sampler(*sampler),
            Self::Local(bytes) => device::Arg::Local(*bytes),
            Self::Null => device::Arg::Null,
        }
    }
}

pub(in crate::driver) struct BuiltInKernel {
    kernel: device::Kernel,
    arguments: Vec<Option<Argument>>,
    /// The last launch, which serves again until an argument other than a value changes. A command that is held back
    /// shares it, and so keeps its values.
    launch: Mutex<Option<Arc<device::Launch>>>,
    has_warned: AtomicBool,
}

impl BuiltInKernel {
    pub fn new(kernel: device::Kernel) -> Self {
        let arguments = kernel.signature().parameters.iter().map(|_| None).collect();
        Self { kernel, arguments, launch: Mutex::default(), has_warned: AtomicBool::new(false) }
    }

    pub fn set(&mut self, index: usize, passed: Passed<'_>) -> Result<()> {
        let argument = Argument::new(passed)?;
        match (&argument, &mut *lock(&self.launch)) {
            (Argument::Bytes(bytes), Some(launch)) => Arc::make_mut(launch).set_value(index, bytes)?,
            (_, launch) => {
                self.kernel.check_arg(index, argument.as_arg())?;
                *launch = None;
            }
        }
        self.arguments[index] = Some(argument);
        Ok(())
    }

    pub fn clear(&mut self, index: usize) {
        self.arguments[index] = None;
        *lock(&self.launch) = None;
    }

    /// Whether a launch needs no new pipeline. If it does, that is begun in the background.
    pub fn prepare(&self, context: &BuiltInContext, size: device::WorkSize) -> Result<bool> {
        let known: SmallVec<[_; 8]> = self.arguments.iter().map(|it| it.as_ref().map(Argument::as_arg)).collect();
        match self.kernel.missing_pipeline(&known, size)? {
            Some(make) => context.worker.run(make).map(|()| false),
            None => Ok(true),
        }
    }

    /// A launch with the present arguments, all of which are set. `owner` comes back with its faults.
    pub fn launch(&self, size: device::WorkSize, owner: u64) -> Result<Arc<device::Launch>> {
        let mut last = lock(&self.launch);
        let reusable =
            last.take().and_then(|mut launch| Arc::make_mut(&mut launch).set_size(size).ok().map(|()| launch));
        let mut launch = match reusable {
            Some(launch) => launch,
            None => {
                let args: SmallVec<[_; 8]> = self.arguments.iter().flatten().map(Argument::as_arg).collect();
                let launch = self.kernel.prepare(&args, size)?;
                if launch.lacks_checks() && !self.has_warned.swap(true, Relaxed) {
                    let name = &self.kernel.signature().name;
                    tracing::warn!(
                        "kernel `{name}` is not checked, because its buffers take all of the device's bindings"
                    );
                }
                Arc::new(launch)
            }
        };
        Arc::make_mut(&mut launch).set_tag(owner);
        Ok(last.insert(launch).clone())
    }

    pub fn group_info(&self, max_size: usize) -> GroupInfo {
        const BATCH: usize = 32;
        let signature = self.kernel.signature();
        GroupInfo {
            max_size,
            preferred_multiple: BATCH,
            required_size: signature.required_group_size.map(|size| size.map(|extent| extent as usize)),
            local_memory: signature.local_bytes.into(),
            private_memory: 0,
        }
    }
}
