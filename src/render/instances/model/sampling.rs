//! Samples clips into the rows that pose.wgsl describes.

use bevy::{
    animation::{animated_field, animation_curves::AnimatedField},
    prelude::*,
};

use super::{
    super::parts::Rig,
    bounds::Sweep,
    scene::{Node, Skeleton},
};
use crate::driver::{Result, fail};

/// The least that a second has. Keys at 30 or 60 a second fall on frames.
const FRAMES_PER_SEC: f32 = 60.0;
/// A frame is sampled this late, so that a step which rounding puts just after it is still in it.
const SLACK_SECS: f32 = 1e-5;
/// What any renderer can bind.
const MOST_BYTES: usize = 128 << 20;
/// A packed pose has 15 bits for a clip, and the last value is the rest pose.
const MOST_CLIPS: usize = 0x7fff;
/// `curves` in pose.wgsl, of a node that has all three.
const ALL_CURVES: u32 = 0b111;
/// As in pose.wgsl.
const HOLDS: u32 = 0b1000;
/// A value that changes by less between two frames has not jumped.
const LEAST_JUMP: f32 = 1e-3;

/// The frames of a clip, less one. The first is at its start, and the last at its end.
fn intervals(duration: f32) -> u32 {
    (((duration - SLACK_SECS) * FRAMES_PER_SEC).ceil() as u32).max(1)
}

fn frame_rows(skeleton: &Skeleton) -> usize {
    3 * (skeleton.joints.len() + skeleton.nodes.len())
}

pub(super) fn check_size(skeleton: &Skeleton, clips: &[&AnimationClip]) -> Result<()> {
    // Three more frames have room for the rest pose and the tables.
    let frames = 3.0 + clips.iter().map(|clip| f64::from(intervals(clip.duration())) + 1.0).sum::<f64>();
    let bytes = (frames * frame_rows(skeleton) as f64 + clips.len() as f64 + 2.0) * size_of::<UVec4>() as f64;
    if bytes > MOST_BYTES as f64 || clips.len() > MOST_CLIPS {
        return Err(fail!(
            Invalid,
            "its {} clips would take {:.0} MiB, and the limits are {MOST_CLIPS} and {} MiB; name fewer in `with_clips`",
            clips.len(),
            bytes / f64::from(1 << 20),
            MOST_BYTES >> 20
        ));
    }
    Ok(())
}

/// The rig, and what its frames do with each node.
pub(super) fn sample(skeleton: &Skeleton, clips: &[&AnimationClip]) -> (Rig, Vec<Sweep>) {
    let mut rows = vec![UVec4::ZERO; clips.len() + 1];
    for joint in &skeleton.joints {
        rows.extend(matrix_rows(joint.node_from_mesh));
        rows.push(UVec4::splat(joint.node as u32));
    }
    let mut sweeps = Vec::from_iter(skeleton.nodes.iter().map(|node| Sweep::of(node.rest)));
    for (index, clip) in clips.iter().copied().map(Some).chain([None]).enumerate() {
        let duration = clip.map_or(0.0, AnimationClip::duration);
        let (intervals, rate) = (intervals(duration), if duration > SLACK_SECS { duration.recip() } else { 0.0 });
        rows[index] = UVec4::new(rows.len() as u32, intervals, rate.to_bits(), 0);
        let mut frame = Vec::from_iter(skeleton.nodes.iter().map(|node| (node.rest, ALL_CURVES)));
        for step in 0..=intervals {
            if let Some(clip) = clip {
                let times =
                    [step.saturating_sub(1), step].map(|it| duration * it as f32 / intervals as f32 + SLACK_SECS);
                let mut has_jumped = false;
                for (index, node) in skeleton.nodes.iter().enumerate() {
                    let before = frame[index].0;
                    frame[index] = node_at(node, clip, times[1], before.rotation);
                    sweeps[index].add(frame[index].0);
                    has_jumped |= step > 0 && jumps(node, clip, times, [before, frame[index].0]);
                }
                if has_jumped {
                    let first_node = rows.len() - 3 * skeleton.nodes.len();
                    rows[first_node].w |= HOLDS;
                }
            }
            push_frame(&mut rows, skeleton, &frame);
        }
    }
    rows.insert(0, UVec4::new(clips.len() as u32, skeleton.joints.len() as u32, frame_rows(skeleton) as u32, 0));
    (Rig(rows), sweeps)
}

/// The node's transform, and the bits of those parts of it that the clip has a curve for.
fn node_at(node: &Node, clip: &AnimationClip, time: f32, last_rotation: Quat) -> (Transform, u32) {
    let translation = clip.sample_clamped(animated_field!(Transform::translation), node.target, time);
    let rotation = clip.sample_clamped(animated_field!(Transform::rotation), node.target, time);
    let scale = clip.sample_clamped(animated_field!(Transform::scale), node.target, time);
    let curves = BVec3::new(translation.is_some(), rotation.is_some(), scale.is_some()).bitmask();
    let rotation = Quat::from_vec4(Vec4::from(rotation.unwrap_or(node.rest.rotation)).normalize_or(Vec4::W));
    let transform = Transform {
        translation: translation.unwrap_or(node.rest.translation),
        // The shader goes straight from one frame's to the next.
        rotation: if rotation.dot(last_rotation) < 0.0 { -rotation } else { rotation },
        scale: scale.unwrap_or(node.rest.scale),
    };
    (transform, curves)
}

/// Whether a part of the node's transform goes from one of `ends` to the other with no value between, as a `STEP` curve
/// does.
fn jumps(node: &Node, clip: &AnimationClip, [from, until]: [f32; 2], ends: [Transform; 2]) -> bool {
    let parts = |it: Transform| [it.translation.extend(0.0), it.rotation.into(), it.scale.extend(0.0)];
    let [start, end] = ends.map(parts);
    let mut candidates = [0, 1, 2].map(|part| !start[part].abs_diff_eq(end[part], LEAST_JUMP));
    for share in [0.5, 0.01, 0.99] {
        if !candidates.contains(&true) {
            return false;
        }
        let between = parts(node_at(node, clip, from + (until - from) * share, ends[0].rotation).0);
        for part in 0..3 {
            candidates[part] &= between[part] == start[part] || between[part] == end[part];
        }
    }
    candidates.contains(&true)
}

fn push_frame(rows: &mut Vec<UVec4>, skeleton: &Skeleton, frame: &[(Transform, u32)]) {
    let mut model_from_node: Vec<Mat4> = Vec::new();
    for (node, (transform, _)) in skeleton.nodes.iter().zip(frame) {
        let above = node.parent.map_or(Mat4::IDENTITY, |parent| model_from_node[parent]);
        model_from_node.push(above * transform.to_matrix());
    }
    for joint in &skeleton.joints {
        rows.extend(matrix_rows(model_from_node[joint.node] * joint.node_from_mesh));
    }
    for (node, &(Transform { translation, rotation, scale }, curves)) in skeleton.nodes.iter().zip(frame) {
        let parent = node.parent.map_or(u32::MAX, |parent| parent as u32);
        rows.push(bytemuck::cast::<_, UVec3>(translation).extend(curves));
        rows.push(bytemuck::cast(rotation));
        rows.push(bytemuck::cast::<_, UVec3>(scale).extend(parent));
    }
}

fn matrix_rows(matrix: Mat4) -> [UVec4; 3] {
    [0, 1, 2].map(|row| bytemuck::cast(matrix.row(row)))
}
