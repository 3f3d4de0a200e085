//! The triangles and trees that colliders share.

use std::sync::Arc;

use bevy::{ecs::entity::EntityHashSet, math::bounding::Aabb3d, platform::collections::HashMap, prelude::*};
use bevy_mesh::Mesh;

use super::{
    layout::{Record, padded},
    mesh_tree,
    space::Space,
    triangles::Triangle,
    upload::Upload,
};
use crate::driver::{Result, fail};

/// Colliders with one key have the same triangles.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum ShapeKey {
    Mesh { id: AssetId<Mesh>, is_flat: bool },
    Generated(Arc<str>),
}

/// A mesh that has its room in the buffer.
pub(super) struct MeshShape {
    pub address: usize,
    pub bounds: Aabb3d,
    count: usize,
    #[cfg(feature = "gizmos")]
    pub triangles: Vec<Triangle>,
}

impl MeshShape {
    pub fn triangles_address(&self) -> usize {
        self.address + mesh_tree::node_records(self.count)
    }
}

struct Shared {
    /// None if it has no triangles, or has not loaded.
    mesh: Result<Option<MeshShape>>,
    users: EntityHashSet,
}

#[derive(Default)]
pub(super) struct Shapes {
    all: HashMap<ShapeKey, Shared>,
    /// Those that have lost their last user. They stay until the next upload, in case that is replaced.
    abandoned: Vec<ShapeKey>,
    unsent: HashMap<ShapeKey, Vec<Triangle>>,
}

impl Shapes {
    pub fn get(&self, key: &ShapeKey) -> Option<&Result<Option<MeshShape>>> {
        self.all.get(key).map(|shared| &shared.mesh)
    }

    /// Gives new triangles room, if the buffer then has no more than `limit` records.
    pub fn add(&mut self, key: ShapeKey, triangles: Result<Vec<Triangle>>, space: &mut Space, limit: usize) {
        let mesh = triangles.and_then(|triangles| {
            let (count, records) = (triangles.len(), mesh_tree::records(triangles.len()));
            if count == 0 {
                return Ok(None);
            }
            let address = space.take(records);
            if address + records > limit {
                space.give_back(address, records);
                let bytes = limit * size_of::<Record>();
                return Err(fail!(
                    OutOfMemory,
                    "its {count} triangles take the colliders past the limit of {bytes} bytes; use a simpler mesh"
                ));
            }
            let mesh = MeshShape {
                address,
                bounds: padded(mesh_tree::bounds_of(&triangles)),
                count,
                #[cfg(feature = "gizmos")]
                triangles: triangles.clone(),
            };
            self.unsent.insert(key.clone(), triangles);
            Ok(Some(mesh))
        });
        self.all.insert(key, Shared { mesh, users: default() });
    }

    pub fn add_user(&mut self, key: &ShapeKey, entity: Entity) {
        if let Some(shared) = self.all.get_mut(key) {
            shared.users.insert(entity);
        }
    }

    pub fn remove_user(&mut self, key: ShapeKey, entity: Entity) {
        if let Some(shared) = self.all.get_mut(&key)
            && shared.users.remove(&entity)
            && shared.users.is_empty()
        {
            self.abandoned.push(key);
        }
    }

    /// Returns its users, which have to be placed again before the next upload.
    pub fn remove(&mut self, key: &ShapeKey, space: &mut Space) -> EntityHashSet {
        let Some(Shared { mesh, users }) = self.all.remove(key) else { return default() };
        if let Ok(Some(mesh)) = mesh {
            space.give_back(mesh.address, mesh_tree::records(mesh.count));
        }
        self.unsent.remove(key);
        users
    }

    /// Drops the shapes that are not used, and begins the builds of the new ones.
    pub fn send(&mut self, space: &mut Space, upload: &mut Upload) {
        for key in std::mem::take(&mut self.abandoned) {
            if self.all.get(&key).is_some_and(|shared| shared.users.is_empty()) {
                self.remove(&key, space);
            }
        }
        for (key, triangles) in std::mem::take(&mut self.unsent) {
            if let Some(Ok(Some(mesh))) = self.get(&key) {
                upload.build(mesh.address, move || mesh_tree::build(triangles));
            }
        }
    }
}
