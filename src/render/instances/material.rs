//! A material of any type.

use std::any::TypeId;

use bevy::{prelude::*, shader::ShaderRef};

#[derive(Clone, Debug)]
pub(super) struct AnyMaterial {
    pub handle: UntypedHandle,
    /// How often the game has set one. Even the same handle then replaces a `MeshMaterial3d` of the game's own.
    pub changes: u32,
    pub kind: MaterialType,
}

impl AnyMaterial {
    pub fn new<M: Material>(handle: Handle<M>, changes: u32) -> Self {
        Self { handle: handle.untyped(), changes, kind: MaterialType::of::<M>() }
    }
}

impl PartialEq for AnyMaterial {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle && self.changes == other.changes
    }
}

/// What depends on a material's type. The functions work on an entity's `MeshMaterial3d`.
#[derive(Clone, Debug)]
pub(super) struct MaterialType {
    pub id: TypeId,
    pub name: ShortName<'static>,
    pub has_vertex_shader: bool,
    pub get: fn(&World, Entity) -> Option<UntypedHandle>,
    pub insert: fn(&mut EntityWorldMut, UntypedHandle),
    pub remove: fn(&mut EntityWorldMut),
}

impl MaterialType {
    pub fn of<M: Material>() -> Self {
        let vertex_shaders = [M::vertex_shader(), M::prepass_vertex_shader(), M::deferred_vertex_shader()];
        Self {
            id: TypeId::of::<M>(),
            name: ShortName::of::<M>(),
            has_vertex_shader: vertex_shaders.iter().any(|shader| !matches!(shader, ShaderRef::Default)),
            get: |world, entity| Some(world.get::<MeshMaterial3d<M>>(entity)?.0.clone().untyped()),
            insert: |entity, handle| _ = entity.insert(MeshMaterial3d(handle.typed::<M>())),
            remove: |entity| _ = entity.remove::<MeshMaterial3d<M>>(),
        }
    }
}
