//! What a pass can do to get ready.

use std::{ops::Deref, sync::Arc};

use bevy::{asset::LoadState, prelude::*};

use super::{inputs::Inputs, kernel::ClTypes};
use crate::{
    driver::{ClError, Program, Result, fail},
    memory::EventRoom,
    program::{Build, Builder, ClBuildOptions, ClProgram},
};

/// What one round of `prepare` asked for, besides memory.
#[derive(Default)]
pub(crate) struct Dependencies {
    /// A build goes on only while something holds it.
    builds: Vec<Arc<Build>>,
    pub programs: Vec<AssetId<ClProgram>>,
    /// Whether one of those has not loaded yet.
    pub is_loading: bool,
    /// Set by a pass that can run, but has to be prepared again, as when it waits for a newer build.
    pub is_rebuilding: bool,
    /// An error to report that does not stop the pass.
    pub warning: Option<ClError>,
    /// The buffers of messages that the pass at hand may push to.
    pub pushes: Vec<(Entity, EventRoom)>,
}

/// What [`ClPass::prepare`](crate::ClPass::prepare) works with.
pub struct Prepare<'a> {
    pub(crate) inputs: Inputs<'a>,
    pub(crate) builder: &'a mut Builder,
    pub(crate) earlier: &'a Dependencies,
    pub(crate) found: &'a mut Dependencies,
}

impl<'a> Deref for Prepare<'a> {
    type Target = Inputs<'a>;

    fn deref(&self) -> &Inputs<'a> {
        &self.inputs
    }
}

impl<'a> Prepare<'a> {
    /// Builds `program` in the background, through the binary cache, and gives it once it is done.
    /// Until then return `Pending`, and ask again each time: a build that no pass asks for is cancelled.
    pub fn build(&mut self, program: &ClProgram, options: &ClBuildOptions) -> Result<Option<Program>, ClError> {
        let build = self.request(program, options)?;
        if self.found.programs.is_empty() {
            self.builder.keep_without_asset(&build);
        }
        Ok(build.result().and_then(|result| Some(result.as_ref().ok()?.program.clone())))
    }

    /// The asset behind `handle`, once it has loaded. The pass is prepared again when it is reloaded.
    pub fn program(&mut self, handle: &Handle<ClProgram>) -> Result<Option<&'a ClProgram>, ClError> {
        self.found.programs.push(handle.id());
        if let Some(program) = self.world.resource::<Assets<ClProgram>>().get(handle) {
            return Ok(Some(program));
        }
        match self.world.resource::<AssetServer>().load_state(handle) {
            LoadState::Failed(error) => Err(fail!(Build, "the program could not be loaded: {error}")),
            LoadState::NotLoaded => Err(fail!(Build, "its handle names no `ClProgram`; load or add one")),
            _ => {
                self.found.is_loading = true;
                Ok(None)
            }
        }
    }

    /// A build that had not failed when this looked.
    pub(super) fn request(&mut self, program: &ClProgram, options: &ClBuildOptions) -> Result<Arc<Build>> {
        // The builder would start a build that the driver failed anew, before its error was seen.
        let held = self.earlier.builds.iter().find(|build| build.is_of(program, options));
        let types = || self.inputs.world.resource::<ClTypes>().header.clone();
        let build = held.cloned().unwrap_or_else(|| self.builder.request(program, options, types()));
        let error = build.result().and_then(|result| result.as_ref().err()).cloned();
        if error.is_none() || !build.may_pass_later() {
            self.found.builds.push(build.clone());
        }
        error.map_or(Ok(build), Err)
    }
}
