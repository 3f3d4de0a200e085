//! The one error type of the crate.

use std::{fmt, sync::Arc};

use super::cl;

pub(crate) type Result<T, E = ClError> = std::result::Result<T, E>;

/// Makes a [`ClError`] from a kind and a format string.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        $crate::driver::ClError::new($crate::driver::ClErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use fail;

/// Something that went wrong. Its text names the thing and, where there is one, the hint.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct ClError(Arc<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ClErrorKind,
    message: String,
    call: Option<(&'static str, i32)>,
}

/// The class of a [`ClError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClErrorKind {
    /// There is no usable device.
    Unavailable,
    /// The device lacks a feature.
    Unsupported,
    /// A program could not be read or compiled.
    Build,
    /// A kernel's arguments do not fit its signature.
    Argument,
    /// A size, range, name or entity is wrong.
    Invalid,
    /// Memory ran out, or an object is beyond the device's limits.
    OutOfMemory,
    /// A kernel wrote into a guard band, or failed one of the built-in device's checks.
    OutOfBounds,
    /// The driver refused a call or failed a command.
    Driver,
}

impl ClError {
    /// An error of your own, such as a pass gives for an input that it cannot work with.
    pub fn new(kind: ClErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), call: None }))
    }

    #[cold]
    pub(in crate::driver) fn from_code(call: &'static str, code: i32) -> Self {
        let kind = match code {
            cl::CL_MEM_OBJECT_ALLOCATION_FAILURE | cl::CL_OUT_OF_HOST_MEMORY => ClErrorKind::OutOfMemory,
            cl::CL_IMAGE_FORMAT_NOT_SUPPORTED => ClErrorKind::Unsupported,
            cl::CL_INVALID_BUILD_OPTIONS | cl::CL_INVALID_BINARY => ClErrorKind::Build,
            _ => ClErrorKind::Driver,
        };
        let message = format!("{call} failed with {} ({code})", code_name(code).unwrap_or("an unknown code"));
        Self(Arc::new(Details { kind, message, call: Some((call, code)) }))
    }

    /// Puts what the error is about in front of its text.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = format!("{subject}: {}", details.message);
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ClErrorKind {
        self.0.kind
    }

    /// The OpenCL function that failed, if the error came from the driver.
    pub fn call(&self) -> Option<&'static str> {
        self.0.call.map(|(call, _)| call)
    }

    /// The driver's error code, if the error came from the driver.
    pub fn code(&self) -> Option<i32> {
        self.0.call.map(|(_, code)| code)
    }

    /// The code's name in the specification, such as `CL_INVALID_VALUE`.
    pub fn code_name(&self) -> Option<&'static str> {
        self.code().and_then(code_name)
    }
}

#[cfg(feature = "builtin")]
impl From<bevy_opencl_device::Error> for ClError {
    fn from(error: bevy_opencl_device::Error) -> Self {
        use bevy_opencl_device::Error;
        let (kind, call) = match error {
            Error::NoDevice(_) => (ClErrorKind::Unavailable, None),
            Error::Compile(_) => (ClErrorKind::Build, None),
            Error::Argument { .. } => (ClErrorKind::Argument, None),
            Error::WorkSize(_) | Error::Invalid(_) => (ClErrorKind::Invalid, None),
            Error::Limit { .. } => (ClErrorKind::Unsupported, None),
            Error::OutOfMemory => (ClErrorKind::OutOfMemory, Some(("wgpu", cl::CL_MEM_OBJECT_ALLOCATION_FAILURE))),
            _ => (ClErrorKind::Driver, Some(("wgpu", cl::CL_OUT_OF_RESOURCES))),
        };
        Self(Arc::new(Details { kind, message: error.to_string(), call }))
    }
}

/// The error for asking the built-in device for `what`.
#[cfg(feature = "builtin")]
pub(in crate::driver) fn needs_driver(what: &str) -> ClError {
    fail!(Unsupported, "the built-in device has no {what}; that needs an OpenCL driver, as `ClBackend::Driver` chooses")
}

/// What `as_raw` gives for a handle that may not exist: null, after logging why.
pub(in crate::driver) fn or_null(handle: Result<super::api::Ptr>) -> super::api::Ptr {
    handle.inspect_err(|error| tracing::error!("{error}")).unwrap_or_default()
}

// `main` and `unwrap` print errors with `Debug`, and a build log is unreadable once escaped.
impl fmt::Debug for ClError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

fn code_name(code: i32) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => {
            match code {
                $(cl::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    names! {
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH
        CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        CL_COMPILE_PROGRAM_FAILURE CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE
        CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_VALUE
        CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
        CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR
        CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE
        CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
        CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION
        CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
        CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE
        CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST
        CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE
        CL_INVALID_MIP_LEVEL CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
        CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS
        CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE
        CL_INVALID_SPEC_ID CL_MAX_SIZE_RESTRICTION_EXCEEDED CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR
        CL_PLATFORM_NOT_FOUND_KHR
    }
}
