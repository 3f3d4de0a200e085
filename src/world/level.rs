//! The host's picture of the world's buffer.

use std::sync::Arc;

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    prelude::*,
};

use super::{
    layout::{COLLIDER_RECORDS, Child, Collider, Link, MAX_COLLIDERS, NODE_RECORDS},
    placement::Placement,
    shapes::{ShapeKey, Shapes},
    space::Space,
    tree::{Content, Tree},
    upload::{RootWrite, Upload},
};
use crate::{
    driver::{Result, fail},
    gameplay::Patcher,
    memory::ClBuffer,
};

/// All [`ClCollider`](crate::ClCollider)s, as they are on the device.
#[derive(Resource)]
pub struct ClWorld {
    buffer: Entity,
    pub(super) level: Level,
}

impl ClWorld {
    pub(super) fn new(buffer: Entity) -> Self {
        Self { buffer, level: default() }
    }

    /// The buffer that a `global const bcl_world *` gets. A [`ClPass`](crate::ClPass) of your own names it among what
    /// it reads. The game leaves it alone.
    pub fn buffer(&self) -> Entity {
        self.buffer
    }
}

/// A collider that kernels can hit.
pub(super) struct Present {
    pub records: Collider,
    address: usize,
    leaf: usize,
}

#[derive(Default)]
pub(super) struct Level {
    pub shapes: Shapes,
    pub space: Space,
    pub present: EntityHashMap<Present>,
    /// The shape of each collider that has one. A disabled collider keeps its own.
    pub keys: EntityHashMap<ShapeKey>,
    tree: Tree,
    /// The address of each node of the tree that has children.
    node_addresses: Vec<Option<usize>>,
    unsent: EntityHashSet,
    /// What the buffer has been given.
    root: Link,
    len: usize,
}

impl Level {
    /// How many records the buffer should have.
    pub fn buffer_len(&self) -> usize {
        self.len
    }

    pub fn set_shape(&mut self, entity: Entity, key: Option<ShapeKey>) {
        if let Some(old) = self.keys.remove(&entity) {
            self.shapes.remove_user(old, entity);
        }
        if let Some(key) = key {
            self.shapes.add_user(&key, entity);
            self.keys.insert(entity, key);
        }
    }

    pub fn place(&mut self, entity: Entity, Placement { records, bounds }: Placement) -> Result<()> {
        if let Some(present) = self.present.get_mut(&entity) {
            // A new mesh may have the address of the old one, so the box can change alone.
            self.tree.update(present.leaf, bounds, records.layers);
            if std::mem::replace(&mut present.records, records) == records {
                return Ok(());
            }
        } else if self.tree.leaves() < MAX_COLLIDERS {
            let address = self.space.take(COLLIDER_RECORDS);
            let leaf = self.tree.insert(bounds, records.layers, address);
            self.present.insert(entity, Present { records, address, leaf });
        } else {
            return Err(fail!(Invalid, "there are {MAX_COLLIDERS} already; merge some into one mesh"));
        }
        self.unsent.insert(entity);
        Ok(())
    }

    pub fn remove(&mut self, entity: Entity) {
        if let Some(Present { address, leaf, .. }) = self.present.remove(&entity) {
            self.tree.remove(leaf);
            self.space.give_back(address, COLLIDER_RECORDS);
        }
    }

    /// Gives the buffer all that has changed since the last call. It may have up to `limit` records.
    pub fn send(&mut self, buffer: &mut ClBuffer, patcher: &Patcher, limit: usize) -> Result<()> {
        let mut upload = Upload::default();
        self.shapes.send(&mut self.space, &mut upload);
        for entity in self.unsent.drain() {
            if let Some(present) = self.present.get(&entity) {
                upload.write(present.address, &present.records);
            }
        }
        self.send_nodes(&mut upload);

        let (end, root, old) = (self.space.end(), self.tree.root(), (self.root, self.len));
        self.root = root.map_or(default(), |root| self.link(root));
        if end > self.len || end < self.len / 2 {
            // Room to spare saves a copy of the buffer at each spawn.
            self.len = (end + end / 8).min(limit).max(end);
        }
        let resized = if buffer.len() == self.len { Ok(()) } else { buffer.resize(self.len) };
        let sent = resized.and_then(|()| upload.send(buffer, patcher));
        if old != (self.root, self.len) {
            buffer.push_operation(Arc::new(RootWrite { root: self.root, len: self.len }));
        }
        sent
    }

    fn send_nodes(&mut self, upload: &mut Upload) {
        let changed = self.tree.take_changed();
        for &index in &changed {
            self.node_addresses.resize(self.node_addresses.len().max(index + 1), None);
            let address = &mut self.node_addresses[index];
            if let Content::Children(_) = self.tree.node(index).content {
                address.get_or_insert_with(|| self.space.take(NODE_RECORDS));
            } else if let Some(address) = address.take() {
                self.space.give_back(address, NODE_RECORDS);
            }
        }
        for index in changed {
            if let (Content::Children(children), Some(address)) =
                (self.tree.node(index).content, self.node_addresses[index])
            {
                let child = |index| {
                    let node = self.tree.node(index);
                    Child::new(node.bounds, self.link(index), node.layers)
                };
                upload.write(address, &children.map(child));
            }
        }
    }

    fn link(&self, index: usize) -> Link {
        match self.tree.node(index).content {
            Content::Leaf(address) => Link::collider(address),
            _ => self.node_addresses[index].map_or(default(), Link::node),
        }
    }
}
