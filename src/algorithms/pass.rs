//! Runs an algorithm as the work of an entity.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    engine::{Algorithm, Engine, Variants},
    operand::Operand,
};
use crate::{
    compute::{ClContext, ClSlice, Run, Scope, Stop, Storage, Work},
    driver::{Buffer, Context, Queue},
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

/// A kernel cannot start partway into a buffer, so such a range is copied to a buffer of its own.
/// A sub-buffer would have to be aligned, and NVIDIA's driver has crashed on releasing them.
struct Detour {
    range: Buffer<u8>,
    copy: Buffer<u8>,
    is_output: bool,
}

pub(super) struct Operands<'a, 'w, 's> {
    storage: &'a Storage<'w, 's>,
    context: &'a Context,
    /// Those of the last run, whose buffers serve again.
    earlier: std::vec::IntoIter<Detour>,
    detours: &'a mut Vec<Detour>,
}

impl Operands<'_, '_, '_> {
    pub fn input(&mut self, role: &'static str, slice: ClSlice) -> Result<Operand, Stop> {
        self.find(role, slice, false).map_err(|stop| stop.about(format_args!("`{role}`")))
    }

    pub fn output(&mut self, role: &'static str, slice: ClSlice) -> Result<Operand, Stop> {
        self.find(role, slice, true).map_err(|stop| stop.about(format_args!("`{role}`")))
    }

    fn find(&mut self, role: &'static str, slice: ClSlice, is_output: bool) -> Result<Operand, Stop> {
        let buffer = self.storage.buffer(slice)?;
        let mut bytes = buffer.slice()?;
        let place = bytes.place();
        if buffer.range.start > 0 {
            let copy = match self.earlier.next().filter(|detour| detour.copy.len() == bytes.len()) {
                Some(detour) => detour.copy,
                None => Buffer::uninitialised(self.context, bytes.len())?,
            };
            self.detours.push(Detour { range: std::mem::replace(&mut bytes, copy.clone()), copy, is_output });
        }
        Ok(Operand { role, bytes, element: buffer.element, place })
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
    detours: Vec<Detour>,
}

impl<P: Pass> From<P> for Runner<P> {
    fn from(pass: P) -> Self {
        Self { pass, background: default(), detours: default() }
    }
}

impl<P: Pass> Runner<P> {
    fn plan(&mut self, storage: &Storage, context: &Context) -> Result<P::Algorithm, Stop> {
        let earlier = std::mem::take(&mut self.detours).into_iter();
        self.pass.plan(&mut Operands { storage, context, earlier, detours: &mut self.detours })
    }

    fn enqueue(&mut self, storage: &Storage, queue: &Queue) -> Result<(), Stop> {
        let (algorithm, engine) = (self.plan(storage, queue.context())?, self.background.engine()?);
        // Outputs go in too, since an algorithm may write only a part of one.
        for Detour { range, copy, .. } in &self.detours {
            queue.copy(range, copy).enqueue()?;
        }
        algorithm.enqueue(engine, queue)?;
        for Detour { range, copy, .. } in self.detours.iter().filter(|detour| detour.is_output) {
            queue.copy(copy, range).enqueue()?;
        }
        Ok(())
    }
}

impl<P: Pass> Work for Runner<P> {
    fn memory(&self, list: &mut Vec<Entity>) {
        list.extend(self.pass.slices().map(|slice| slice.entity()));
    }

    fn check(&mut self, scope: &mut Scope) -> Result<(), Stop> {
        // They may belong to an earlier context.
        self.detours.clear();
        self.plan(scope.storage, scope.context)
            .and_then(|algorithm| self.background.load(scope.context, algorithm.variants()))
            .map_err(|stop| stop.about(P::NAME))
    }

    fn run(&mut self, run: &mut Run) -> Result<(), Stop> {
        self.enqueue(run.storage, run.queue).map_err(|stop| stop.about(P::NAME))
    }

    fn reset(&mut self) {
        (self.background, self.detours) = default();
    }
}
