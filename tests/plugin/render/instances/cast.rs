//! Imps twice: as `ClInstances`, and as scenes under Bevy's `AnimationPlayer`.

use std::ops::Range;

use bevy::{animation::AnimationTargetId, camera::visibility::VisibilityRange, prelude::*};
use bevy_opencl::prelude::*;
use tempfile::TempDir;

use super::{
    imp::{self, File},
    twins::{Member, Twins},
};
use crate::{app::TestApp, render::stage::Stage};

pub const WALK: u32 = 0;
pub const ATTACK: u32 = 1;
pub const FALL: u32 = 2;
const DURATIONS: [f32; 3] = [0.8, 0.6, 0.7];

/// Saves `file`, and begins to load it.
pub fn load(stage: &mut Stage, folder: &TempDir, name: &str, file: &File) -> Handle<Gltf> {
    let path = folder.path().join(name);
    std::fs::write(&path, file.to_glb()).unwrap();
    stage.world().resource::<AssetServer>().load_builder().override_unapproved().load(path)
}

/// The range of each level between which `margins` lie.
pub fn ranges(margins: &[Range<f32>]) -> Vec<VisibilityRange> {
    let all = [&[0.0..0.0], margins, &[1e6..1e6]].concat();
    let range = |pair: &[Range<f32>]| VisibilityRange {
        start_margin: pair[0].clone(),
        end_margin: pair[1].clone(),
        use_aabb: false,
    };
    all.windows(2).map(range).collect()
}

pub struct Cast {
    /// Its entities are the meshes of the scenes.
    pub twins: Twins,
    pub poses: Entity,
    /// Each with the index of its member.
    players: Vec<(usize, Entity)>,
    /// The node of each clip, and of each again for the other clip of a blend.
    nodes: Vec<AnimationNodeIndex>,
    rest: Vec<(Entity, Transform)>,
}

impl Cast {
    /// `instances` makes one side from the positions. The other has a scene of each of `levels` for each member.
    pub fn new(
        stage: &mut Stage,
        members: &[Member],
        levels: &[(Handle<Gltf>, VisibilityRange)],
        instances: impl FnOnce(ClField) -> ClInstances,
    ) -> Self {
        imp::register_scene_types(stage.world());
        let place = Transform::from_xyz(0.3, -1.0, -0.5).with_rotation(Quat::from_rotation_y(0.4));
        let buffer = stage.spawn(ClBuffer::from_slice(members));
        let poses = stage.spawn(ClBuffer::zeroed::<ClPose>(members.len()));
        let instances = instances(ClField::of(buffer, |it: &Member| &it.position))
            .with_rotations(ClField::of(buffer, |it: &Member| &it.rotation))
            .with_scales(ClField::of(buffer, |it: &Member| &it.scale));
        let instances = stage.spawn((instances.with_poses(poses), place));
        let parent = stage.spawn((place, Visibility::Hidden));

        stage.until(|world| levels.iter().all(|(model, _)| world.resource::<Assets<Gltf>>().contains(model)));
        let (mut players, mut nodes, mut rest, mut meshes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (model, range) in levels {
            let gltf = stage.world().resource::<Assets<Gltf>>().get(model).unwrap();
            let (scene, clips) = (WorldAssetRoot(gltf.scenes[0].clone()), gltf.animations.clone());
            let graph;
            (graph, nodes) = AnimationGraph::from_clips([clips.clone(), clips].concat());
            let graph = AnimationGraphHandle(stage.world().add_asset(graph));
            let roots = members.iter().map(|it| stage.spawn((scene.clone(), it.transform(), ChildOf(parent))));
            let roots = Vec::from_iter(roots);
            stage.until(|world| roots.iter().all(|root| world.get::<Children>(*root).is_some()));
            let world = stage.world();
            for (member, &root) in roots.iter().enumerate() {
                for entity in Vec::from_iter(world.query::<&Children>().query(world).iter_descendants::<Children>(root))
                {
                    let mut entity = world.entity_mut(entity);
                    if entity.contains::<AnimationPlayer>() {
                        players.push((member, entity.insert(graph.clone()).id()));
                    }
                    if entity.contains::<AnimationTargetId>() {
                        rest.push((entity.id(), *entity.get::<Transform>().unwrap()));
                    }
                    if entity.contains::<Mesh3d>() {
                        meshes.push(entity.insert(range.clone()).id());
                    }
                }
            }
        }
        Self { twins: Twins::of(buffer, instances, parent, meshes), poses, players, nodes, rest }
    }

    /// Gives each member the pose for its index, on both sides.
    pub fn pose(&self, stage: &mut Stage, pose: impl Fn(usize) -> ClPose) {
        let mut poses = stage.get::<ClBuffer>(self.poses);
        let all = Vec::from_iter((0..poses.len()).map(&pose));
        poses.write(0, &all).unwrap();
        // A player leaves alone what it has no curve for.
        for &(entity, transform) in &self.rest {
            *stage.get(entity) = transform;
        }
        for &(member, player) in &self.players {
            let (mut player, pose) = (stage.get::<AnimationPlayer>(player), all[member]);
            player.stop_all();
            let blend = if pose.blend.is_nan() { 0.0 } else { pose.blend.clamp(0.0, 1.0) };
            let both = [(pose.clip, pose.time, 1.0 - blend), (pose.other_clip, pose.other_time, blend)];
            for (nodes, (clip, time, weight)) in self.nodes.chunks(DURATIONS.len()).zip(both) {
                let index = (clip & !ClPose::ONCE) as usize;
                let Some(&duration) = DURATIONS.get(index).filter(|_| time.is_finite()) else { continue };
                let time = if clip & ClPose::ONCE == 0 { time.rem_euclid(duration) } else { time.clamp(0.0, duration) };
                player.play(nodes[index]).set_weight(weight).set_seek_time(time).pause();
            }
        }
    }

    #[track_caller]
    pub fn agree(&mut self, stage: &mut Stage, case: &str, pose: impl Fn(usize) -> ClPose) {
        self.pose(stage, pose);
        self.twins.agree(stage, case);
    }
}
