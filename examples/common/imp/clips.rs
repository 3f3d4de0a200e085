//! How the imp moves. A turn about +X swings a limb back, and leans the trunk forwards.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;

use super::body::{ARMS, HEAD, HIPS, JOINTS, LEGS, SPINE, TAIL};

#[derive(Clone, Copy, Default)]
pub struct Pose {
    /// Each joint's axis times its angle.
    pub turns: [Vec3; JOINTS.len()],
    /// How far the hips have moved.
    pub shift: Vec3,
    /// How much the head has grown.
    pub swell: f32,
}

/// A name, the seconds that it lasts, and its pose at a phase from 0 to 1.
pub type Clip = (&'static str, f32, fn(f32) -> Pose);

pub const ALL: [Clip; 3] = [("walk", 0.8, walk), ("attack", 0.6, attack), ("fall", 0.7, fall)];

fn walk(phase: f32) -> Pose {
    let (mut pose, (sin, cos)) = (Pose::default(), (TAU * phase).sin_cos());
    pose.shift.y = -0.07 * sin * sin;
    pose.turns[HIPS].y = -0.15 * sin;
    pose.turns[SPINE] = vec3(0.3, 0.3 * sin, 0.0);
    pose.turns[HEAD].x = -0.3;
    for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
        pose.turns[LEGS[side]].x = -0.2 - 0.75 * sign * sin;
        pose.turns[LEGS[side] + 1].x = 0.55 + 0.55 * sign * cos;
        pose.turns[ARMS[side]].x = 0.7 * sign * sin - 0.3;
        pose.turns[ARMS[side] + 1].x = -0.7;
    }
    for joint in 0..3 {
        pose.turns[TAIL + joint].y = 0.4 * (TAU * phase - joint as f32).sin();
    }
    pose
}

/// The club comes down at three quarters.
fn attack(phase: f32) -> Pose {
    let mut pose = Pose::default();
    let ramp = |start: f32, end: f32| SmoothStepCurve.sample_clamped((phase - start) / (end - start));
    let (raised, struck) = (ramp(0.0, 0.45) - ramp(0.5, 0.75), ramp(0.5, 0.75) - ramp(0.8, 1.0));
    pose.shift = vec3(0.0, -0.06, 0.15 * struck);
    pose.swell = 0.2 * raised;
    pose.turns[SPINE] = vec3(0.15 - 0.4 * raised + 0.6 * struck, -0.4 * raised + 0.3 * struck, 0.0);
    pose.turns[HEAD].x = -0.1 - 0.4 * struck;
    pose.turns[ARMS[1]].x = -0.6 - 2.0 * raised;
    pose.turns[ARMS[0]] = vec3(0.5 * struck - 0.6 * raised, 0.0, 0.5);
    for (side, stride) in [-0.6, 0.2].into_iter().enumerate() {
        pose.turns[ARMS[side] + 1].x = -0.4 - 0.4 * raised;
        pose.turns[LEGS[side]].x = stride;
        pose.turns[LEGS[side] + 1].x = 0.4;
    }
    pose
}

fn fall(phase: f32) -> Pose {
    let (mut pose, down, flail) = (Pose::default(), phase * phase, (PI * phase).sin());
    pose.shift = vec3(0.0, -0.38 * down, -0.45 * phase);
    pose.turns[HIPS].x = -1.5 * down;
    pose.turns[SPINE].x = -0.4 * flail;
    pose.turns[HEAD].x = -0.5 * flail;
    for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
        pose.turns[ARMS[side]] = vec3(-1.2 * flail, 0.0, 1.3 * sign * phase);
        pose.turns[ARMS[side] + 1].x = -0.6 * flail;
        pose.turns[LEGS[side]] = vec3(-0.6 * flail, 0.0, 0.3 * sign * phase);
        pose.turns[LEGS[side] + 1].x = 0.8 * flail;
    }
    pose
}
