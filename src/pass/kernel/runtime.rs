//! Follows a kernel's program through loads, builds and reloads.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use bevy::prelude::*;

use super::{
    arg::Given,
    arguments::Arguments,
    component::{ClKernel, LastGood},
    counter::Counter,
    instance::Instance,
    types::{Binding, ClTypes},
};
use crate::{
    driver::{ClError, Device, Result, fail, lock},
    memory::{Access, EventRoom, Uses},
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
    /// What its parameters can get by their types.
    bindings: Arc<[Binding]>,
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
        let (args, is_counted) = (Arguments { named: &kernel.args, typed: &self.bindings }, cx.count().is_some());
        let is_due = |it: &Instance| it.build.is_of(source, kernel.options()) && it.is_counted() == is_counted;
        if let Some(current) = self.current.as_mut().filter(|current| is_due(current)) {
            return current.prepare(args, cx);
        }
        let mut instance = match self.candidate.take().filter(|candidate| is_due(candidate)) {
            Some(candidate) => *candidate,
            None => match new_instance(source, kernel, is_counted, cx)? {
                Some(instance) => instance,
                None => return Ok(Readiness::Pending),
            },
        };
        let readiness = instance.prepare(args, cx);
        if readiness == Ok(Readiness::Ready) {
            self.current = Some(instance);
        } else {
            self.candidate = Some(instance.into());
        }
        readiness
    }

    /// The memory that the kernel is given by type, or that it may push messages to.
    fn find_memory(&self, kernel: &ClKernel, cx: &mut Prepare) -> Uses {
        let (args, mut by_type) = (Arguments { named: &kernel.args, typed: &self.bindings }, Uses::default());
        for (entity, access, is_typed) in self.current.iter().flat_map(|current| current.memory(args)) {
            if is_typed {
                by_type.add(entity, access);
            }
            if let (Access::Write, Some(room)) = (access, cx.world.get::<EventRoom>(entity)) {
                cx.found.pushes.push((entity, room.clone()));
            }
        }
        by_type
    }

    fn update(&mut self, kernel: &ClKernel, cx: &mut Prepare) -> Result<Readiness> {
        self.follow(kernel, cx);
        let registered = || cx.world.resource::<ClTypes>().bindings.clone();
        self.bindings = kernel.kept_bindings.clone().unwrap_or_else(registered);
        let loaded = cx.program(kernel.program());
        let last_good = lock(&kernel.last_good).as_ref().map(|last_good| last_good.source.clone());
        self.source = loaded.as_ref().ok().copied().flatten().cloned().or(self.source.take()).or(last_good.clone());
        let Some(source) = self.source.clone() else { return loaded.map(|_| Readiness::Pending) };

        let (newest, is_new) =
            (self.adopt(&source, kernel, cx), last_good.as_ref().is_none_or(|it| !it.is_same(&source)));
        if newest == Ok(Readiness::Ready) {
            let uses_by_type = self.find_memory(kernel, cx);
            (self.candidate, *lock(&kernel.last_good)) = (None, Some(LastGood { source, uses_by_type }));
            // What it has declared so far came from the text of its source, so it is asked once more.
            cx.found.is_rebuilding |= is_new && !self.bindings.is_empty();
            return newest;
        }
        let Some(last_good) = last_good.filter(|_| is_new) else { return newest };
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
        self.find_memory(kernel, cx);
        Ok(Readiness::Ready)
    }

    #[cold]
    fn about(&self, kernel: &ClKernel, error: ClError) -> ClError {
        let path = kernel.program().path().map(ToString::to_string);
        let program = self.source.as_ref().map(ClProgram::name).or(path.as_deref());
        error.about(format_args!("kernel `{}` ({})", kernel.name(), program.unwrap_or("no program")))
    }
}

/// None while it is being built.
fn new_instance(source: &ClProgram, kernel: &ClKernel, is_counted: bool, cx: &mut Prepare) -> Result<Option<Instance>> {
    let build = cx.request(source, kernel.options())?;
    let Some(Ok(compiled)) = build.result() else { return Ok(None) };
    let mut counter = None;
    if is_counted {
        let signature = compiled.program.kernel(kernel.name())?.signature().clone();
        if !compiled.is_countable(&signature.name) {
            return Err(fail!(
                Invalid,
                "its size comes from the device, but it may ask for its size, offset or group, or use local memory, \
                 a barrier or more than OpenCL C 1.2; do without those, or give it a whole size and the count as an argument"
            ));
        }
        let counted = cx.request(source, &kernel.options().clone().with_appendix(&Counter::source(&signature)))?;
        if !matches!(counted.result(), Some(Ok(_))) {
            return Ok(None);
        }
        counter = Some(Counter::new(signature, counted));
    }
    Instance::new(&build, kernel.name(), counter, cx.queue).map(Some)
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
        let args = Arguments { named: &self.args, typed: &runtime.bindings };
        let launched = runtime.current.as_mut().map_or(Ok(()), |current| current.launch(args, cx));
        launched.map_err(|error| runtime.about(self, error))
    }
}
