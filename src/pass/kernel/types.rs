//! The types that every kernel can name, and the arguments that they stand for.

use std::sync::Arc;

use bevy::prelude::*;

use super::arg::{ClArg, IntoArg};
use crate::{
    memory::Access,
    program::{ClType, types_header},
};

/// Registers types: it declares them in `<bevy_opencl/types.h>`, and says what a kernel's parameter of such a type
/// gets if it has no argument. The plugins for mirrors, messages and resources do that with this one.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::{ClTypePlugin, prelude::*}, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Tile { height: f32, kind: u32 }
///
/// /// Any kernel can then take a `global const Tile *`.
/// fn map_plugin(app: &mut App) {
///     let tiles = app.world_mut().spawn(ClBuffer::zeroed::<Tile>(256 * 256)).id();
///     app.add_plugins(ClTypePlugin::default().declare::<Tile>().bind("Tile", tiles));
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct ClTypePlugin {
    declarations: Vec<String>,
    bindings: Vec<Binding>,
}

/// The argument of the parameters that have one type.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub type_name: Arc<str>,
    pub arg: ClArg,
    /// The most that a kernel may do with its memory.
    pub access: Access,
}

impl ClTypePlugin {
    /// Declares `T`, and the types of its fields.
    pub fn declare<T: ClType>(self) -> Self {
        self.declare_with(T::declare)
    }

    pub(crate) fn declare_with(mut self, declare: fn(&mut Vec<String>)) -> Self {
        declare(&mut self.declarations);
        self
    }

    /// Adds OpenCL C to the header, such as a `typedef` or an `#include`.
    pub fn declare_source(mut self, source: impl Into<String>) -> Self {
        self.declarations.push(source.into());
        self
    }

    /// Gives `arg` to each parameter that has no argument, and whose type is called `type_name`. A buffer goes to
    /// pointers to that type, and a value to parameters of the type itself.
    pub fn bind(mut self, type_name: impl Into<String>, arg: impl IntoArg) -> Self {
        self.bindings.push(Binding { type_name: type_name.into().into(), arg: arg.into(), access: Access::Write });
        self
    }

    /// Binds memory that kernels only read, so that those which have not loaded need not take turns at it.
    #[cfg(feature = "world")]
    pub(crate) fn bind_for_reading(mut self, type_name: &str, memory: Entity) -> Self {
        self.bindings.push(Binding { type_name: type_name.into(), arg: memory.into(), access: Access::Read });
        self
    }
}

impl Plugin for ClTypePlugin {
    fn build(&self, app: &mut App) {
        let types = app.world_mut().get_resource_or_init::<ClTypes>().into_inner();
        for declaration in &self.declarations {
            if !types.declarations.contains(declaration) {
                types.declarations.push(declaration.clone());
            }
        }
        types.header = types_header(&types.declarations).into();
        types.bindings = types.bindings.iter().chain(&self.bindings).cloned().collect();
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// The types that plugins have registered, with [`ClTypePlugin`].
#[derive(Resource, Debug)]
pub struct ClTypes {
    declarations: Vec<String>,
    pub(in crate::pass) header: Arc<str>,
    pub(super) bindings: Arc<[Binding]>,
}

impl Default for ClTypes {
    fn default() -> Self {
        Self { declarations: Vec::new(), header: types_header(&[]).into(), bindings: default() }
    }
}

impl ClTypes {
    /// The text of `<bevy_opencl/types.h>`, to save for an editor or for `bevy_opencl check --types`.
    pub fn header(&self) -> &str {
        &self.header
    }
}
