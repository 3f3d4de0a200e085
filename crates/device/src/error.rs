//! What can go wrong.

/// The result of a call to the device.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no adapter that can run compute shaders.
    #[error("no wgpu device could be opened: {0}")]
    NoDevice(String),
    /// The compiler refused a program, its options or a launch. This displays as a build log.
    #[error(transparent)]
    Compile(#[from] bevy_opencl_compiler::Error),
    /// An argument does not suit its parameter.
    #[error("kernel `{kernel}`: {problem}")]
    Argument {
        /// The kernel's name.
        kernel: String,
        /// Which argument it is, and what is wrong with it.
        problem: String,
    },
    /// A launch's size does not suit the kernel or the device.
    #[error("{0}")]
    WorkSize(String),
    /// Any other mistake of the caller's, such as a range that is not inside its buffer.
    #[error("{0}")]
    Invalid(String),
    /// The device has too little of something.
    #[error("{what} is {wanted}, and this device allows {limit}")]
    Limit {
        /// What was counted.
        what: String,
        /// How much was asked for.
        wanted: u64,
        /// How much there may be.
        limit: u64,
    },
    /// The device has no memory left.
    #[error("the device is out of memory")]
    OutOfMemory,
    /// The device has stopped working.
    #[error("the device is lost")]
    Lost,
    /// wgpu refused something.
    #[error("wgpu: {0}")]
    Wgpu(String),
}

impl From<wgpu::Error> for Error {
    fn from(error: wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory,
            other => Self::Wgpu(other.to_string()),
        }
    }
}

pub(crate) fn check_limit(what: impl std::fmt::Display, wanted: u64, limit: impl Into<u64>) -> Result<()> {
    let limit = limit.into();
    if wanted > limit {
        return Err(Error::Limit { what: what.to_string(), wanted, limit });
    }
    Ok(())
}
