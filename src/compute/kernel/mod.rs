//! The kernel component.

mod arg;
mod fit;
mod instance;
mod runtime;

use std::fmt::{self, Display};

use bevy::prelude::*;

pub use arg::ClArg;

use self::runtime::Runtime;
use super::{ClKernelState, Job, dispatch::moment};
use crate::program::{ClBuildOptions, ClProgram, ClType};

/// One entry point of a program, with its arguments by name. A [`ClDispatch`](crate::ClDispatch) on
/// the same entity runs it.
///
/// Arguments are checked against the kernel's signature. What the kernel does with them is not: it
/// is native code, and an index out of bounds can corrupt memory or end the process. See
/// [`with_guard_bands`](crate::OpenClPlugin::with_guard_bands).
#[derive(Component)]
#[require(Job, ClKernelState)]
pub struct ClKernel {
    program: Handle<ClProgram>,
    name: String,
    options: ClBuildOptions,
    args: Vec<Named>,
    runtime: Runtime,
}

/// An argument, with the earlier values that waiting requests need.
#[derive(Clone, Debug)]
struct Named {
    name: String,
    value: ClArg,
    /// The first request that sees `value`.
    since: u64,
    history: Vec<(std::ops::Range<u64>, ClArg)>,
}

impl Named {
    fn at(&self, moment: Option<u64>) -> &ClArg {
        let earlier = moment.and_then(|moment| self.history.iter().find(|(span, _)| span.contains(&moment)));
        earlier.map_or(&self.value, |(_, value)| value)
    }
}

impl ClKernel {
    /// The kernel `name` of `program`.
    pub fn new(program: Handle<ClProgram>, name: impl Into<String>) -> Self {
        Self { program, name: name.into(), options: default(), args: Vec::new(), runtime: default() }
    }

    /// Sets an argument.
    pub fn arg(mut self, name: impl Into<String>, value: impl Into<ClArg>) -> Self {
        self.set_arg(name.into(), value);
        self
    }

    /// Defines a macro for its build. Kernels with the same program and options share one build.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.set_options(self.options.clone().define(name, value));
        self
    }

    /// Declares the struct `T` for its build.
    pub fn declare<T: ClType>(mut self) -> Self {
        self.set_options(self.options.clone().declare::<T>());
        self
    }

    /// Replaces its macros, compiler flags and declarations.
    pub fn with_options(mut self, options: ClBuildOptions) -> Self {
        self.set_options(options);
        self
    }

    /// Changes an argument for the runs from now on.
    pub fn set_arg(&mut self, name: impl AsRef<str>, value: impl Into<ClArg>) {
        self.set(name.as_ref(), value.into());
    }

    fn set(&mut self, name: &str, value: ClArg) {
        let now = moment();
        let Some(arg) = self.args.iter_mut().find(|arg| arg.name == name) else {
            self.runtime.fits = false;
            return self.args.push(Named { name: name.to_owned(), value, since: 0, history: Vec::new() });
        };
        self.runtime.fits &= arg.value.is_like(&value);
        let earlier = std::mem::replace(&mut arg.value, value);
        if arg.since != now {
            arg.history.push((arg.since..now, earlier));
            arg.since = now;
        }
    }

    /// Changes its build. It is `Pending` until the new one is done.
    pub fn set_options(&mut self, options: ClBuildOptions) {
        if options != self.options {
            (self.options, self.runtime) = (options, default());
        }
    }

    /// Its macros, compiler flags and declarations.
    pub fn options(&self) -> &ClBuildOptions {
        &self.options
    }

    /// The name of its entry point.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its program.
    pub fn program(&self) -> &Handle<ClProgram> {
        &self.program
    }

    /// Whether it has passed a check that no change to it since could have altered.
    pub(super) fn still_fits(&self) -> bool {
        self.runtime.fits
    }

    /// Keeps only the earlier values that the requests of these moments need.
    pub(super) fn forget_history(&mut self, requested: &[u64]) {
        for arg in &mut self.args {
            arg.history.retain(|(span, _)| requested.iter().any(|moment| span.contains(moment)));
        }
    }
}

impl Clone for ClKernel {
    fn clone(&self) -> Self {
        Self { options: self.options.clone(), args: self.args.clone(), ..Self::new(self.program.clone(), &self.name) }
    }
}

impl fmt::Debug for ClKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClKernel").field("name", &self.name).field("args", &self.args).finish_non_exhaustive()
    }
}
