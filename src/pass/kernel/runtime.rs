//! Follows a kernel's program through loads, builds and reloads.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use bevy::prelude::*;

use super::{arg::Given, component::ClKernel, instance::Instance};
use crate::{
    driver::{ClError, Device, Result, lock},
    memory::{Access, Uses},
    pass::{
        definition::{ClPass, Readiness},
        history::History,
        prepare::Prepare,
        record::Record,
    },
    program::{ClBuildOptions, ClProgram},
};

/// The native kernels of a [`ClKernel`].
#[derive(Default)]
pub struct Runtime {
    /// The last build that fitted the arguments. It runs on after a bad reload.
    current: Option<Instance>,
    /// A newer one that does not fit them yet.
    candidate: Option<Box<Instance>>,
    /// The newest source. It outlives its asset.
    source: Option<ClProgram>,
    /// What all this was made for: the program, the entry point, the options and the queue's device.
    identity: Option<Box<(AssetId<ClProgram>, String, ClBuildOptions, Device)>>,
}

impl Runtime {
    /// Starts over if the component has become another kernel.
    fn follow(&mut self, kernel: &ClKernel, cx: &Prepare) {
        let (program, device) = (kernel.program().id(), cx.queue.device());
        let now = (program, kernel.name(), kernel.options(), device);
        if self.identity.as_deref().is_none_or(|was| (was.0, was.1.as_str(), &was.2, &was.3) != now) {
            let identity = (program, kernel.name().to_owned(), kernel.options().clone(), device.clone());
            *self = Self { identity: Some(identity.into()), ..default() };
        }
    }

    /// Switches to the build of `source` if that is done and fits the arguments.
    fn adopt(&mut self, source: &ClProgram, kernel: &ClKernel, cx: &mut Prepare) -> Result<Readiness> {
        if let Some(current) = self.current.as_mut().filter(|it| it.build.is_of(source, kernel.options())) {
            return current.prepare(&kernel.args, cx);
        }
        let candidate = self.candidate.take();
        let build = cx.request(source, kernel.options())?;
        let Some(Ok(compiled)) = build.result() else { return Ok(Readiness::Pending) };
        let mut instance = match candidate.filter(|candidate| Arc::ptr_eq(&candidate.build, &build)) {
            Some(candidate) => *candidate,
            None => Instance::new(&build, compiled, kernel.name(), cx.queue)?,
        };
        let readiness = instance.prepare(&kernel.args, cx);
        if readiness == Ok(Readiness::Ready) {
            self.current = Some(instance);
        } else {
            self.candidate = Some(instance.into());
        }
        readiness
    }

    fn update(&mut self, kernel: &ClKernel, cx: &mut Prepare) -> Result<Readiness> {
        self.follow(kernel, cx);
        let loaded = cx.program(kernel.program());
        let last_good = lock(&kernel.last_good).clone();
        self.source = loaded.as_ref().ok().copied().flatten().cloned().or(self.source.take()).or(last_good.clone());
        let Some(source) = self.source.clone() else { return loaded.map(|_| Readiness::Pending) };

        let newest = self.adopt(&source, kernel, cx);
        if newest == Ok(Readiness::Ready) {
            (self.candidate, *lock(&kernel.last_good)) = (None, Some(source));
            return newest;
        }
        let Some(last_good) = last_good.filter(|last_good| !last_good.is_same(&source)) else { return newest };
        let candidate = self.candidate.take();
        let fallback = self.adopt(&last_good, kernel, cx);
        self.candidate = candidate;
        match (newest, fallback) {
            (Ok(_), Ok(Readiness::Ready)) => cx.found.is_rebuilding = true,
            (Err(error), Ok(Readiness::Ready)) => {
                cx.found.warning = Some(self.about(kernel, error).about("the last good build runs on"));
            }
            (_, Ok(Readiness::Pending)) => return Ok(Readiness::Pending),
            (newest, Err(_)) => return newest,
        }
        Ok(Readiness::Ready)
    }

    #[cold]
    fn about(&self, kernel: &ClKernel, error: ClError) -> ClError {
        let path = kernel.program().path().map(ToString::to_string);
        let program = self.source.as_ref().map(ClProgram::name).or(path.as_deref());
        error.about(format_args!("kernel `{}` ({})", kernel.name(), program.unwrap_or("no program")))
    }
}

impl ClPass for ClKernel {
    type State = Runtime;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        for arg in &self.args {
            let access = if arg.is_read_only.load(Relaxed) { Access::Read } else { Access::Write };
            match arg.value.0 {
                Given::Memory(slice) => _ = uses.add(slice.entity, access),
                Given::Len(slice) => _ = uses.add(slice.entity, Access::Measure),
                // It changes with the memory's contents, so it keeps its order with writes.
                Given::Camera(entity, _) => _ = uses.add(entity, Access::Read),
                _ => {}
            }
        }
    }

    fn prepare(&self, runtime: &mut Runtime, cx: &mut Prepare) -> Result<Readiness> {
        runtime.update(self, cx).map_err(|error| runtime.about(self, error))
    }

    fn record(&self, runtime: &mut Runtime, cx: &mut Record) -> Result<()> {
        let launched = runtime.current.as_mut().map_or(Ok(()), |current| current.launch(&self.args, cx));
        launched.map_err(|error| runtime.about(self, error))
    }
}
