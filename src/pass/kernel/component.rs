//! The kernel component.

use std::{
    fmt::{self, Display},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::{
    arg::{ClArg, IntoArg},
    types::Binding,
};
use crate::{
    driver::lock,
    memory::{Uses, clone_with_references},
    pass::{definition::ClKernelState, history::History},
    program::{ClBuildOptions, ClProgram, ClType},
};

/// One entry point of a program, with its arguments by name. A [`ClDispatch`](crate::ClDispatch) on
/// the same entity runs it. A parameter that has no argument is bound by its type, if that is a mirror's, a
/// message's or a resource's; see [`ClTypePlugin`](crate::ClTypePlugin).
///
/// Arguments are checked against the kernel's signature. What the kernel does with them is not: it
/// is native code, and an index out of bounds can corrupt memory or end the process. See
/// [`with_guard_bands`](crate::OpenClPlugin::with_guard_bands).
#[derive(Component)]
#[component(map_entities, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClKernel {
    pub(super) args: Vec<Named>,
    /// Whether only values have changed since it was last checked. They are the commonest change, and
    /// cannot break a kernel that works.
    pub(crate) is_checked: bool,
    /// Tells it from a kernel that is assigned over it.
    pub(crate) id: u64,
    pub(crate) history: History<Self>,
    program: Handle<ClProgram>,
    name: Arc<str>,
    options: ClBuildOptions,
    /// It is here, and not in the pass's state, so that it outlasts a restart.
    pub(super) last_good: Mutex<Option<LastGood>>,
    /// In a copy: the registered types, with the values that resources had when it was made.
    pub(super) kept_bindings: Option<Arc<[Binding]>>,
}

/// The source that runs, and what its parameters are bound to by their types.
#[derive(Clone)]
pub(super) struct LastGood {
    pub source: ClProgram,
    pub uses_by_type: Uses,
}

#[derive(Debug)]
pub(super) struct Named {
    pub name: Arc<str>,
    pub value: ClArg,
    /// Whether the kernel is known to declare it `const`.
    pub is_read_only: AtomicBool,
}

impl Clone for Named {
    fn clone(&self) -> Self {
        let is_read_only = self.is_read_only.load(Relaxed).into();
        Self { name: self.name.clone(), value: self.value.clone(), is_read_only }
    }
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl ClKernel {
    /// The kernel `name` of `program`.
    pub fn new(program: Handle<ClProgram>, name: impl Into<String>) -> Self {
        let (name, (args, options, last_good, history, kept_bindings)) = (name.into().into(), default());
        Self { args, is_checked: false, id: new_id(), history, program, name, options, last_good, kept_bindings }
    }

    /// Sets an argument.
    pub fn arg(mut self, name: impl Into<String>, value: impl IntoArg) -> Self {
        self.set(&name.into(), value.into());
        self
    }

    /// Defines a macro for its build. Kernels with the same program and options share one build.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.replace_options(self.options.clone().define(name, value));
        self
    }

    /// Declares the struct `T` for its build.
    pub fn declare<T: ClType>(mut self) -> Self {
        self.replace_options(self.options.clone().declare::<T>());
        self
    }

    /// Replaces its macros, compiler flags and declarations.
    pub fn with_options(mut self, options: ClBuildOptions) -> Self {
        self.replace_options(options);
        self
    }

    /// Changes an argument for the runs from now on.
    pub fn set_arg(&mut self, name: impl AsRef<str>, value: impl IntoArg) {
        self.history.keep(self);
        self.set(name.as_ref(), value.into());
    }

    fn set(&mut self, name: &str, value: ClArg) {
        let Some(arg) = self.args.iter_mut().find(|arg| *arg.name == *name) else {
            self.is_checked = false;
            return self.args.push(Named { name: name.into(), value, is_read_only: false.into() });
        };
        if !arg.value.is_like(&value) {
            self.is_checked = false;
        }
        arg.value = value;
    }

    /// Changes its build. It is `Pending` until the new one is done.
    pub fn set_options(&mut self, options: ClBuildOptions) {
        self.history.keep(self);
        self.replace_options(options);
    }

    fn replace_options(&mut self, options: ClBuildOptions) {
        if options != self.options {
            (self.options, self.is_checked, self.last_good) = (options, false, default());
            for arg in &mut self.args {
                arg.is_read_only = false.into();
            }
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

    pub(crate) fn args(&self) -> impl Iterator<Item = (&str, &ClArg)> {
        self.args.iter().map(|arg| (&*arg.name, &arg.value))
    }
}

impl MapEntities for ClKernel {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        for arg in &mut self.args {
            arg.value.map_entities(mapper);
        }
        self.is_checked = false;
    }
}

impl Clone for ClKernel {
    fn clone(&self) -> Self {
        Self {
            args: self.args.clone(),
            is_checked: false,
            id: new_id(),
            history: default(),
            program: self.program.clone(),
            name: self.name.clone(),
            options: self.options.clone(),
            last_good: lock(&self.last_good).clone().into(),
            kept_bindings: None,
        }
    }
}

impl Drop for ClKernel {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

impl fmt::Debug for ClKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClKernel").field("name", &self.name).field("args", &self.args).finish_non_exhaustive()
    }
}
