//! Finds each parameter's argument: by its name, or else by its type.

use std::sync::atomic::Ordering::Relaxed;

use bevy::prelude::*;

use super::{
    arg::Given,
    component::{ClKernel, Named},
    fit::Wanted,
    types::{Binding, ClTypes},
};
use crate::{
    driver::{ClError, Param, ParamKind, Result, Signature, fail, lock},
    memory::{Access, Uses},
    program::ClProgram,
};

/// All that a kernel's parameters can be given.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub named: &'a [Named],
    pub typed: &'a [Binding],
}

/// Where one parameter's argument is among them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Missing,
    Named(usize),
    Typed(usize),
}

impl Binding {
    fn suits(&self, param: &Param) -> bool {
        let is_pointer = matches!(param.kind, ParamKind::Global | ParamKind::Constant);
        let has_sort = if self.arg.memory().is_some() { is_pointer } else { param.kind == ParamKind::Value };
        has_sort && *self.type_name == param.type_name
    }

    /// The type of a parameter that it suits, for an error.
    fn declared_type(&self) -> String {
        let name = &self.type_name;
        if self.arg.memory().is_some() { format!("`global {name}*`") } else { format!("`{name}`") }
    }
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn get(self, origin: Origin) -> Option<&'a Given> {
        match origin {
            Origin::Missing => None,
            Origin::Named(index) => self.named.get(index).map(|arg| &arg.value.0),
            Origin::Typed(index) => self.typed.get(index).map(|binding| &binding.arg.0),
        }
    }

    pub fn find(self, param: &Param) -> Origin {
        if let Some(index) = self.named.iter().position(|arg| *arg.name == *param.name) {
            self.named[index].is_read_only.store(param.read_only, Relaxed);
            return Origin::Named(index);
        }
        self.typed.iter().position(|binding| binding.suits(param)).map_or(Origin::Missing, Origin::Typed)
    }

    /// Refuses an argument that no parameter has the name of.
    pub fn check_names(self, signature: &Signature) -> Result<()> {
        let is_known = |arg: &&Named| signature.params.iter().flatten().any(|param| *param.name == *arg.name);
        match self.named.iter().find(|arg| !is_known(arg)) {
            Some(arg) => Err(fail!(Argument, "there is no argument `{}`; use the names in `{signature}`", arg.name)),
            None => Ok(()),
        }
    }

    /// Refuses to bind `param` by its type, if that could be the wrong thing. `others` are the kernel's other
    /// parameters, with their arguments.
    pub fn check_type<'p>(
        self,
        param: &Param,
        binding: &Binding,
        mut others: impl Iterator<Item = (&'p Param, Origin)>,
    ) -> Result<()> {
        let (name, type_name) = (&param.name, &param.type_name);
        if self.typed.iter().filter(|binding| binding.suits(param)).count() > 1 {
            return Err(fail!(
                Argument,
                "argument `{name}`: two registered types are called `{type_name}`; rename one, or pass it with \
                 `.arg(\"{name}\", …)`"
            ));
        }
        // The second buffer of a step that reads one and writes another is easily forgotten.
        let Some(memory) = binding.arg.memory() else { return Ok(()) };
        match others.find(|(_, origin)| matches!(self.get(*origin), Some(Given::Memory(other)) if *other == memory)) {
            Some((other, _)) => Err(fail!(
                Argument,
                "argument `{name}` would be bound by its type to the buffer that `{}` has too; pass the one that it \
                 should have with `.arg(\"{name}\", …)`",
                other.name
            )),
            None => Ok(()),
        }
    }

    pub fn missing(self, wanted: Wanted) -> ClError {
        let (name, declared, hint) = (&wanted.param.name, wanted.param.declared_type(), wanted.hint());
        let types = Vec::from_iter(self.typed.iter().map(Binding::declared_type)).join(", ");
        let by_type = if types.is_empty() { types } else { format!(". These types need no argument: {types}") };
        fail!(Argument, "argument `{name}` (`{declared}`) is missing; {hint} with `.arg(\"{name}\", …)`{by_type}")
    }
}

impl ClKernel {
    /// Adds the memory that its parameters get by their types. Before its build has told which those are, that is
    /// all that its source may mean, and before that has loaded, all that there is.
    pub(crate) fn uses_by_type(&self, world: &World, uses: &mut Uses) {
        let Some(types) = world.get_resource::<ClTypes>() else { return };
        let memory = || types.bindings.iter().filter_map(|it| Some((it, it.arg.memory()?.entity)));
        if memory().next().is_none() {
            return;
        }
        uses.background = memory().find(|(binding, _)| binding.access == Access::Read).map(|(_, entity)| entity);
        let source = world.get_resource::<Assets<ClProgram>>().and_then(|all| all.get(self.program()));
        if let Some(last_good) = &*lock(&self.last_good) {
            uses.extend(&last_good.uses_by_type);
            if source.is_none_or(|source| source.is_same(&last_good.source)) {
                return;
            }
        }
        uses.is_guess |= source.is_none();
        let mentions = source.and_then(|source| source.parameter_types(self.name(), self.options()));
        for (binding, entity) in memory() {
            if mentions.as_ref().is_none_or(|mentions| mentions.contains(&binding.type_name)) {
                uses.add(entity, binding.access);
            }
        }
    }

    /// For a copy that may run later: keeps the values that resources have now.
    pub(crate) fn keep_resources(&mut self, world: &World) {
        let Some(ClTypes { bindings, .. }) = world.get_resource() else { return };
        if !bindings.iter().any(|binding| matches!(binding.arg.0, Given::Resource(..))) {
            return;
        }
        let keep = |binding: &Binding| {
            let value = if let Given::Resource(_, look_up) = binding.arg.0 { look_up(world) } else { None };
            Binding { arg: value.unwrap_or_else(|| binding.arg.clone()), ..binding.clone() }
        };
        self.kept_bindings = Some(bindings.iter().map(keep).collect());
    }
}
