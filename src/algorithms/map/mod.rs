//! Element-wise maths.

mod launch;
mod text;

use std::sync::Arc;

use bevy::{ecs::entity::MapEntities, prelude::*};
use bevy_opencl::{
    ClArg, ClBuildOptions, ClKernelState, ClType,
    pass::{ClPass, History, IntoArg, Prepare, Readiness, Record, Uses, clone_with_references},
};
use smallvec::SmallVec;

pub(super) use self::launch::Map;
pub use self::launch::MapArg;
use self::{
    launch::Given,
    text::{assigns_to, tokens},
};
use super::{
    error::{Result, fail},
    pass::{Operands, PassState},
};

/// A pass that runs a statement of OpenCL C for each element of its buffers, which have one length.
///
/// A buffer's name stands for its element, and `index` for that element's number. The buffers that the
/// statement assigns to are written. Like any kernel, it is native code.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// # let [positions, velocities] = [Entity::PLACEHOLDER; 2];
/// let fall = ClMap::new("v.y -= 9.81f * dt; p += v * dt")
///     .arg("p", positions)
///     .arg("v", velocities)
///     .arg("dt", ClArg::delta_secs());
/// ```
#[derive(Component, Clone, Debug)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClMap {
    statement: Arc<str>,
    #[entities]
    args: Vec<NamedArg>,
    options: ClBuildOptions,
    history: History<Self>,
}

#[derive(Clone, Debug, MapEntities)]
struct NamedArg {
    name: Arc<str>,
    #[entities]
    arg: ClArg,
    is_assigned: bool,
}

impl ClMap {
    /// `statement` may be several, and needs no last semicolon.
    pub fn new(statement: impl AsRef<str>) -> Self {
        Self { statement: statement.as_ref().into(), args: Vec::new(), options: default(), history: default() }
    }

    /// Names a buffer, a range, a field, a value, or one of [`ClArg`]'s times and counts of frames, ticks and repeats.
    /// It has the type that it is given; a time is a `float`, and a count a `uint`.
    pub fn arg(mut self, name: &str, arg: impl IntoArg) -> Self {
        self.set(name, arg.into());
        self
    }

    /// Adds or replaces an argument. One of the same type needs no new build.
    pub fn set_arg(&mut self, name: &str, arg: impl IntoArg) {
        self.history.keep(self);
        self.set(name, arg.into());
    }

    fn set(&mut self, name: &str, arg: ClArg) {
        match self.args.iter_mut().find(|known| *known.name == *name) {
            Some(known) => known.arg = arg,
            None => {
                let is_assigned = assigns_to(&tokens(&self.statement), name);
                self.args.push(NamedArg { name: name.into(), arg, is_assigned });
            }
        }
    }

    /// Declares a struct that an argument holds.
    pub fn declare<T: ClType>(mut self) -> Self {
        self.options = std::mem::take(&mut self.options).declare::<T>();
        self
    }

    /// Replaces the build's options, such as macros, and the includes and functions that the statement uses.
    pub fn with_options(mut self, options: ClBuildOptions) -> Self {
        self.options = options;
        self
    }

    /// `values` has the bytes of each argument that is a value, or none before a run.
    fn plan(&self, operands: &mut Operands, values: Vec<SmallVec<[u8; 64]>>) -> Result<Map> {
        let mut values = values.into_iter();
        let resolve = |NamedArg { name, arg, is_assigned }: &NamedArg| {
            let given = match (arg.field(), arg.value_type()) {
                (Some(field), _) if *is_assigned => Given::Buffer(operands.output(name.to_string(), field)?),
                (Some(field), _) => Given::Buffer(operands.input(name.to_string(), field)?),
                (_, Some(element)) => Given::value(element, values.next().unwrap_or_default()),
                _ => return Err(fail!(Invalid, "`{name}` is only for kernels; give a buffer, a value or a time")),
            };
            Ok(MapArg { name: name.clone(), given })
        };
        Map::new(self.statement.clone(), self.args.iter().map(resolve).collect::<Result<_>>()?, &self.options)
    }
}

impl Drop for ClMap {
    fn drop(&mut self) {
        self.history.keep_on_drop(self);
    }
}

impl ClPass for ClMap {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn history(&self) -> Option<&History<Self>> {
        Some(&self.history)
    }

    fn uses(&self, uses: &mut Uses) {
        for NamedArg { arg, is_assigned, .. } in &self.args {
            match arg.field() {
                Some(field) if *is_assigned => uses.write(field),
                Some(field) => uses.read(field),
                None => continue,
            };
        }
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("map", cx, |operands| self.plan(operands, Vec::new()))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        let values = self.args.iter().filter_map(|named| Some(SmallVec::from_slice(&cx.value(&named.arg)?))).collect();
        state.record("map", cx, |operands| self.plan(operands, values))
    }
}
