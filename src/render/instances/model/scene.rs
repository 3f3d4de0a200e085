//! Reads the scene that Bevy's loader has made of a glTF file, so that instances have what a spawned one would.

use std::ops::Range;

use bevy::{
    animation::AnimationTargetId,
    camera::primitives::Aabb,
    ecs::entity::EntityHashMap,
    mesh::skinning::{JointAabb, SkinnedMesh},
    prelude::*,
};

use super::loaded;
use crate::driver::{Result, fail};

#[derive(Clone, PartialEq)]
pub(super) struct Node {
    pub parent: Option<usize>,
    pub rest: Transform,
    pub target: AnimationTargetId,
}

/// What moves vertices: a joint of a skin, or the node of a mesh that has none.
#[derive(Clone, PartialEq)]
pub(super) struct Joint {
    pub node: usize,
    pub node_from_mesh: Mat4,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Skeleton {
    /// Only those that move a joint. Each comes after its parent.
    pub nodes: Vec<Node>,
    pub joints: Vec<Joint>,
}

pub(super) struct Primitive {
    pub mesh: Handle<Mesh>,
    pub material: Handle<StandardMaterial>,
    /// Among those of the skeleton.
    pub joints: Range<usize>,
    /// Each of those that moves vertices, with their bounds in the mesh's space.
    pub boxes: Vec<(usize, JointAabb)>,
}

#[derive(Default)]
pub(super) struct Model {
    pub skeleton: Skeleton,
    pub primitives: Vec<Primitive>,
    has_skin: bool,
    /// The node of each of the scene's entities that has one.
    nodes: EntityHashMap<usize>,
}

impl Model {
    /// Its default scene, or else its first. None while a part of that is loading.
    pub fn read(world: &World, gltf: &Gltf) -> Result<Option<Self>> {
        let no_mesh = || fail!(Invalid, "it has no scene with a mesh; export it with one");
        let scene = gltf.default_scene.as_ref().or(gltf.scenes.first()).ok_or_else(no_mesh)?;
        let Some(WorldAsset { world: scene }) = loaded(world, scene)? else { return Ok(None) };
        type Meshes<'a> = (EntityRef<'a>, &'a Mesh3d, &'a MeshMaterial3d<StandardMaterial>, &'a Aabb, &'a ChildOf);
        let mut meshes = scene.try_query::<Meshes>().ok_or_else(no_mesh)?;

        let mut model = Self::default();
        for (entity, Mesh3d(mesh), MeshMaterial3d(material), bounds, &ChildOf(parent)) in meshes.iter(scene) {
            let mut joints = Vec::new();
            if let Some(skin) = entity.get::<SkinnedMesh>() {
                let Some(matrices) = loaded(world, &skin.inverse_bindposes)? else { return Ok(None) };
                for (&joint, &node_from_mesh) in skin.joints.iter().zip(matrices.iter()) {
                    joints.push(Joint { node: model.node_of(scene, joint), node_from_mesh });
                }
                model.has_skin = true;
            }
            if joints.is_empty() {
                let node_from_mesh = entity.get::<Transform>().map_or(Mat4::IDENTITY, Transform::to_matrix);
                joints.push(Joint { node: model.node_of(scene, parent), node_from_mesh });
            }
            let joints = model.place(joints);
            let boxes = boxes(world.resource::<Assets<Mesh>>().get(mesh), bounds, joints.clone());
            model.primitives.push(Primitive { mesh: mesh.clone(), material: material.clone(), joints, boxes });
        }
        if model.primitives.is_empty() { Err(no_mesh()) } else { Ok(Some(model)) }
    }

    /// Refuses a further level that would stand still while the first one moves.
    pub fn check_moves(&self, clips: &[&AnimationClip]) -> Result<()> {
        let is_moved = |node: &Node| clips.iter().any(|clip| clip.curves_for_target(node.target).is_some());
        if self.has_skin && !clips.is_empty() && !self.skeleton.nodes.iter().any(is_moved) {
            return Err(fail!(Invalid, "no clip of the first model moves its joints; give both the same node names"));
        }
        Ok(())
    }

    fn node_of(&mut self, scene: &World, entity: Entity) -> usize {
        if let Some(&node) = self.nodes.get(&entity) {
            return node;
        }
        let parent_of = |entity: &Entity| scene.get::<ChildOf>(*entity).map(ChildOf::parent);
        let parent = parent_of(&entity).map(|parent| self.node_of(scene, parent));
        // The loader names the targets only in a file that has clips. The scene's own root is no part of a name.
        let path = Vec::from_iter(std::iter::successors(Some(entity), parent_of));
        let target = AnimationTargetId::from_names(path.iter().rev().skip(1).filter_map(|it| scene.get::<Name>(*it)));
        let rest = scene.get::<Transform>(entity).copied().unwrap_or_default();
        self.nodes.insert(entity, self.skeleton.nodes.len());
        self.skeleton.nodes.push(Node { parent, rest, target });
        self.skeleton.nodes.len() - 1
    }

    /// Where the skeleton has `joints`. The primitives of one skin share theirs.
    fn place(&mut self, joints: Vec<Joint>) -> Range<usize> {
        let (all, len) = (&mut self.skeleton.joints, joints.len());
        let start = all.windows(len).position(|known| known == joints).unwrap_or(all.len());
        if start == all.len() {
            all.extend(joints);
        }
        start..start + len
    }
}

/// If the loader has made no bounds for each joint, any of them may move the whole mesh.
fn boxes(mesh: Option<&Mesh>, whole: &Aabb, joints: Range<usize>) -> Vec<(usize, JointAabb)> {
    let Some(bounds) = mesh.and_then(Mesh::skinned_mesh_bounds) else {
        let whole = JointAabb { center: whole.center.into(), half_size: whole.half_extents.into() };
        return joints.map(|joint| (joint, whole)).collect();
    };
    bounds.iter().map(|(joint, bounds)| ((joints.start + usize::from(joint.0)).min(joints.end - 1), *bounds)).collect()
}
