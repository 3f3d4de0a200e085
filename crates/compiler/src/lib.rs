//! Compiles OpenCL C 1.2 to WGSL.
#![allow(dead_code, unused, reason = "the stages are not connected yet")]

mod error;
mod options;
mod scalar;
mod shader;
mod signature;
mod source;
mod types;

pub use self::{
    error::{Error, Location, Result},
    options::{Features, Options},
    scalar::Scalar,
    shader::{Argument, Binding, Launch, Print, PrintArgument, Shader, Specialization, Value},
    signature::{Contents, FieldLayout, Kernel, Layout, Parameter, ParameterKind},
    source::{Include, Source},
    types::{AddressSpace, ImageAccess, ImageKind},
};

/// A program that has been checked.
#[derive(Debug)]
pub struct Program {
    kernels: Vec<Kernel>,
}

/// Checks a program.
pub fn compile(source: &Source, options: &Options, find: &mut dyn FnMut(&Include) -> Option<Source>) -> Result<Program> {
    Err(Error::new("the front end is not connected yet"))
}

impl Program {
    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Turns a kernel into WGSL.
    pub fn lower(&self, kernel: &str, specialization: &Specialization) -> Result<Shader> {
        Err(Error::new("the back end is not connected yet"))
    }
}
