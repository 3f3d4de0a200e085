//! Runs an algorithm as the work of an entity.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    engine::{Algorithm, Engine, Variants},
    operand::Operand,
};
use crate::{
    compute::{ClContext, ClSlice, Run, Scope, Stop, Storage, Work},
    driver::Buffer,
    program::Build,
};

/// A component that stands for an algorithm.
pub(super) trait Pass: Send + Sync + 'static {
    type Algorithm: Algorithm;
    const NAME: &str;

    fn slices(&self) -> impl Iterator<Item = ClSlice>;

    /// Looks its buffers up as they are now, and checks them.
    fn plan(&self, operands: &mut Operands) -> Result<Self::Algorithm, Stop>;
}

/// Ranges with their sub-buffers, which cost driver calls to make and to release.
type SubBuffers = Vec<(Buffer<u8>, Buffer<u8>)>;

pub(super) struct Operands<'a, 'w, 's> {
    storage: &'a Storage<'w, 's>,
    sub_buffers: &'a mut SubBuffers,
}

impl Operands<'_, '_, '_> {
    pub fn get(&mut self, role: &'static str, slice: ClSlice) -> Result<Operand, Stop> {
        self.find(role, slice).map_err(|stop| stop.about(format_args!("`{role}`")))
    }

    fn find(&mut self, role: &'static str, slice: ClSlice) -> Result<Operand, Stop> {
        let buffer = self.storage.buffer(slice)?;
        let range = buffer.slice()?;
        let bytes = match self.sub_buffers.iter().find(|(known, _)| *known == range) {
            Some((_, sub_buffer)) => sub_buffer.clone(),
            None => {
                let sub_buffer = buffer.sub_buffer()?;
                self.sub_buffers.push((range, sub_buffer.clone()));
                sub_buffer
            }
        };
        Ok(Operand { role, bytes, element: buffer.element, place: (buffer.whole.as_raw().addr(), buffer.range) })
    }
}

/// An engine whose programs are built off the main thread.
#[derive(Default)]
pub(super) struct Background {
    engine: Option<Engine>,
    /// The builder forgets builds that nothing holds.
    awaited: Vec<Arc<Build>>,
}

impl Background {
    /// Starts over if the context is another, starts the builds, and waits until all are done.
    pub fn load(&mut self, context: &mut ClContext, variants: Variants) -> Result<(), Stop> {
        self.engine.take_if(|engine| engine.context().id() != context.id());
        let engine = self.engine.get_or_insert_with(|| Engine::new(context));
        let mut awaited = Vec::new();
        for variant in variants {
            let loaded = engine.load(variant, |_, program, options| {
                // Asking for a build that the driver failed would start it again, and hide the error.
                if let Some(error) = self.awaited.iter().find_map(|build| build.get()?.as_ref().err()) {
                    return Err(Stop::Fail(error.clone()));
                }
                let build = context.builder.request(program, options);
                match build.get() {
                    Some(result) => Ok(result.as_ref().map_err(Clone::clone)?.program.clone()),
                    None => {
                        awaited.push(build.clone());
                        Err(Stop::Wait)
                    }
                }
            });
            if let Err(Stop::Fail(_)) = loaded {
                self.awaited.clear();
                return loaded;
            }
        }
        self.awaited = awaited;
        if self.awaited.is_empty() { Ok(()) } else { Err(Stop::Wait) }
    }

    pub fn engine(&mut self) -> Result<&mut Engine, Stop> {
        self.engine.as_mut().filter(|_| self.awaited.is_empty()).ok_or(Stop::Wait)
    }
}

/// The work of a [`Pass`].
pub(super) struct Runner<P> {
    pass: P,
    background: Background,
    sub_buffers: SubBuffers,
}

impl<P: Pass> From<P> for Runner<P> {
    fn from(pass: P) -> Self {
        Self { pass, background: default(), sub_buffers: default() }
    }
}

impl<P: Pass> Runner<P> {
    fn plan(&mut self, storage: &Storage) -> Result<P::Algorithm, Stop> {
        self.pass.plan(&mut Operands { storage, sub_buffers: &mut self.sub_buffers })
    }
}

impl<P: Pass> Work for Runner<P> {
    fn memory(&self, list: &mut Vec<Entity>) {
        list.extend(self.pass.slices().map(|slice| slice.entity()));
    }

    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        // They would keep alive the memory of buffers that were resized or despawned.
        self.sub_buffers.clear();
        self.plan(scope.storage)
            .and_then(|algorithm| self.background.load(scope.context, algorithm.variants()))
            .map_err(|stop| stop.about(P::NAME))
    }

    fn run(&mut self, run: &mut Run) -> Result<(), Stop> {
        self.plan(run.storage)
            .and_then(|algorithm| Ok(algorithm.enqueue(self.background.engine()?, run.queue)?))
            .map_err(|stop| stop.about(P::NAME))
    }

    fn reset(&mut self) {
        (self.background, self.sub_buffers) = default();
    }
}
