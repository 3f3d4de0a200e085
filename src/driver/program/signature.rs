//! What a kernel takes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::numeric::Numeric;
use crate::driver::sys::{api::Ptr, call::query, cl, error::Result};

/// What the type of a pipe starts with. Drivers give only the type of its packets.
const PIPE: &str = "pipe ";

/// What sort of argument a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ParamKind {
    /// A number, vector or struct.
    Value,
    /// A buffer, as a `global` pointer.
    Global,
    /// A buffer, as a `constant` pointer.
    Constant,
    /// An amount of local memory.
    Local,
    /// An image.
    Image,
    /// A sampler.
    Sampler,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: String,
    /// Its type without qualifiers; for a pointer, the type that it points to.
    pub type_name: String,
    /// What sort of argument it takes.
    pub kind: ParamKind,
    /// Whether the kernel has declared that it does not write the buffer or image.
    pub read_only: bool,
}

/// A kernel's name and parameters. It prints as OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The kernel's name.
    pub name: String,
    /// Its parameters. Some drivers do not describe those of a program made from binaries.
    pub params: Option<Vec<Param>>,
}

impl Signature {
    /// # Safety
    /// `kernel` has to be a live kernel.
    pub(in crate::driver) unsafe fn describe(name: &str, kernel: Ptr) -> Result<Self> {
        // SAFETY: the caller vouches for the kernel.
        let count: u32 = unsafe { query!(clGetKernelInfo(kernel, cl::CL_KERNEL_NUM_ARGS)) }?.get();
        let param = |index| -> Result<Param> {
            // SAFETY: as above.
            let info = |name| unsafe { query!(clGetKernelArgInfo(kernel, index, name)) };
            let mut declared = info(cl::CL_KERNEL_ARG_TYPE_NAME)?.text();
            let access: u32 = info(cl::CL_KERNEL_ARG_ACCESS_QUALIFIER)?.get();
            let qualifiers: u64 = info(cl::CL_KERNEL_ARG_TYPE_QUALIFIER)?.get();
            let is_const = qualifiers & u64::from(cl::CL_KERNEL_ARG_TYPE_CONST) != 0;
            if qualifiers & u64::from(cl::CL_KERNEL_ARG_TYPE_PIPE) != 0 {
                declared.insert_str(0, PIPE);
            }
            let (kind, read_only) = match info(cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.get() {
                _ if declared.starts_with(PIPE) => (ParamKind::Value, false),
                _ if declared == "sampler_t" => (ParamKind::Sampler, false),
                _ if access != cl::CL_KERNEL_ARG_ACCESS_NONE && !declared.ends_with('*') => {
                    (ParamKind::Image, access == cl::CL_KERNEL_ARG_ACCESS_READ_ONLY)
                }
                cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => (ParamKind::Global, is_const),
                cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => (ParamKind::Constant, true),
                cl::CL_KERNEL_ARG_ADDRESS_LOCAL => (ParamKind::Local, false),
                _ => (ParamKind::Value, false),
            };
            let type_name = declared.strip_suffix('*').unwrap_or(&declared).trim().to_owned();
            Ok(Param { name: info(cl::CL_KERNEL_ARG_NAME)?.text(), type_name, kind, read_only })
        };
        let params = match (0..count).map(param).collect::<Result<Vec<_>>>() {
            Err(error) if error.code() == Some(cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE) => None,
            // Apple's driver may answer every question with nothing.
            params => Some(params?).filter(|params| params.iter().all(|param| !param.type_name.is_empty())),
        };
        Ok(Self { name: name.to_owned(), params })
    }
}

impl Param {
    /// The name of its type, if it seems to be a value and that name is the program's own.
    pub(in crate::driver) fn value_typedef(&self) -> Option<&str> {
        let name = self.type_name.as_str();
        let is_number = Numeric::from_c_name(name).is_some();
        // `struct Body` and `enum Side` say what they are.
        (self.kind == ParamKind::Value && !is_number && !name.contains(' ') && !self.is_unsupported()).then_some(name)
    }

    /// Whether it takes one of OpenCL 2.0's objects. They look like values, but a driver follows them as handles.
    pub(in crate::driver) fn is_unsupported(&self) -> bool {
        self.type_name == "queue_t" || self.type_name.starts_with(PIPE)
    }

    /// Its type as a kernel declares it.
    pub(crate) fn declared_type(&self) -> String {
        let name = &self.type_name;
        match (self.kind, self.read_only) {
            (ParamKind::Global, true) => format!("global const {name}*"),
            (ParamKind::Global, false) => format!("global {name}*"),
            (ParamKind::Constant, _) => format!("constant {name}*"),
            (ParamKind::Local, _) => format!("local {name}*"),
            (ParamKind::Image, true) => format!("read_only {name}"),
            (ParamKind::Image, false) => format!("write_only {name}"),
            (ParamKind::Value | ParamKind::Sampler, _) => name.clone(),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(params) = &self.params else { return write!(f, "kernel void {}(…)", self.name) };
        let params: Vec<_> = params.iter().map(|param| format!("{} {}", param.declared_type(), param.name)).collect();
        write!(f, "kernel void {}({})", self.name, params.join(", "))
    }
}
