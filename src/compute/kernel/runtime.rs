//! Follows a kernel's program through loads, builds and reloads.

use std::sync::Arc;

use bevy::{asset::LoadState, prelude::*};

use super::{ClKernel, arg::Given, instance::Instance};
use crate::{
    compute::{Run, Scope, Stop, Work},
    driver::{ClErrorKind, fail},
    program::{Build, ClProgram},
};

#[derive(Default)]
pub(super) struct Runtime {
    context_id: u64,
    /// The newest source, and its build.
    newest: Option<(ClProgram, Arc<Build>)>,
    /// Whether the driver, not the source, failed that build. That may pass, so the next check starts another.
    rebuild: bool,
    /// The last build that fitted the arguments. It runs on after a bad reload.
    current: Option<Instance>,
    /// A newer one that does not fit them yet.
    candidate: Option<Instance>,
    /// Whether the newest build passed the last check, and only the values of arguments have changed since.
    pub fits: bool,
}

impl ClKernel {
    fn about(&self, stop: Stop) -> Stop {
        let path = self.program.path().map(ToString::to_string);
        let program = self.runtime.newest.as_ref().map(|(program, _)| program.name()).or(path.as_deref());
        stop.about(format_args!("kernel `{}` ({})", self.name, program.unwrap_or("no program")))
    }

    /// The build of the newest source, which is started if need be.
    fn newest_build(&mut self, scope: &mut Scope) -> Result<Arc<Build>, Stop> {
        let (rebuild, newest) = (std::mem::take(&mut self.runtime.rebuild), &mut self.runtime.newest);
        if let Some(program) = scope.programs.get(&self.program)
            && newest.as_ref().is_none_or(|(known, _)| rebuild || !known.is_same(program))
        {
            *newest = Some((program.clone(), scope.context.builder.request(program, &self.options)));
        }
        match newest {
            Some((_, build)) => Ok(build.clone()),
            None => Err(match scope.server.load_state(&self.program) {
                LoadState::Failed(error) => fail!(Build, "the program could not be loaded: {error}").into(),
                LoadState::NotLoaded => fail!(Build, "its handle names no `ClProgram`; load or add one").into(),
                _ => Stop::Wait,
            }),
        }
    }

    /// Switches to `build` if it is done and fits the arguments.
    fn adopt(&mut self, build: &Arc<Build>, scope: &mut Scope) -> Result<(), Stop> {
        let candidate = self.runtime.candidate.take().filter(|candidate| Arc::ptr_eq(&candidate.build, build));
        let compiled = match build.get().ok_or(Stop::Wait)? {
            Ok(compiled) => compiled,
            Err(error) => {
                self.runtime.rebuild = error.kind() != ClErrorKind::Build && self.runtime.current.is_none();
                return Err(error.clone().into());
            }
        };
        let mut candidate = match candidate {
            Some(candidate) => candidate,
            None => Instance::new(build, compiled, &self.name, scope.context)?,
        };
        let result = candidate.check(&self.args, scope);
        *if result.is_ok() { &mut self.runtime.current } else { &mut self.runtime.candidate } = Some(candidate);
        result
    }

    fn check_current(&mut self, scope: &Scope) -> Option<Result<(), Stop>> {
        Some(self.runtime.current.as_mut()?.check(&self.args, scope))
    }

    fn update(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        if self.runtime.context_id != scope.context.id() {
            self.runtime = Runtime { context_id: scope.context.id(), ..default() };
        }
        let build = self.newest_build(scope)?;
        if self.runtime.current.as_ref().is_some_and(|current| Arc::ptr_eq(&current.build, &build)) {
            self.runtime.candidate = None;
            return self.check_current(scope).unwrap_or(Ok(()));
        }
        let Err(stop) = self.adopt(&build, scope) else { return Ok(()) };
        if !matches!(self.check_current(scope), Some(Ok(()))) {
            return Err(stop);
        }
        match self.about(stop) {
            Stop::Wait => scope.polling = true,
            Stop::Fail(error) => scope.remark = Some(error.about("the last good build runs on")),
        }
        Ok(())
    }
}

impl Work for ClKernel {
    fn memory(&self, list: &mut Vec<Entity>) {
        let values = self.args.iter().flat_map(|arg| arg.history.iter().map(|(_, value)| value).chain([&arg.value]));
        list.extend(
            values.filter_map(|value| if let Given::Memory(slice) = &value.0 { Some(slice.entity()) } else { None }),
        );
    }

    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        let result = self.update(scope).map_err(|stop| self.about(stop));
        self.runtime.fits = result.is_ok() && !scope.polling && scope.remark.is_none();
        result
    }

    fn run(&mut self, run: &mut Run) -> Result<(), Stop> {
        let result = self.runtime.current.as_mut().ok_or(Stop::Wait)?.launch(&self.args, run);
        result.map_err(|stop| self.about(stop))
    }

    fn reset(&mut self) {
        self.runtime = default();
    }
}
