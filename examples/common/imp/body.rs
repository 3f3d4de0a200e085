//! The imp's skeleton, and the tubes round it. It faces +Z.

use std::f32::consts::TAU;

use bevy::prelude::*;

/// Each joint's name, its parent, and where it is at rest.
pub const JOINTS: [(&str, Option<usize>, Vec3); 20] = [
    ("hips", None, vec3(0.0, 0.55, 0.0)),
    ("spine", Some(0), vec3(0.0, 0.68, 0.0)),
    ("chest", Some(1), vec3(0.0, 0.83, 0.02)),
    ("neck", Some(2), vec3(0.0, 0.95, 0.05)),
    ("head", Some(3), vec3(0.0, 1.03, 0.08)),
    ("tail_root", Some(0), vec3(0.0, 0.52, -0.1)),
    ("tail", Some(5), vec3(0.0, 0.44, -0.28)),
    ("tail_tip", Some(6), vec3(0.0, 0.5, -0.44)),
    ("left_arm", Some(2), vec3(0.19, 0.86, 0.02)),
    ("left_forearm", Some(8), vec3(0.27, 0.68, 0.0)),
    ("left_hand", Some(9), vec3(0.29, 0.5, 0.06)),
    ("right_arm", Some(2), vec3(-0.19, 0.86, 0.02)),
    ("right_forearm", Some(11), vec3(-0.27, 0.68, 0.0)),
    ("right_hand", Some(12), vec3(-0.29, 0.5, 0.06)),
    ("left_thigh", Some(0), vec3(0.09, 0.52, 0.0)),
    ("left_shin", Some(14), vec3(0.12, 0.29, 0.04)),
    ("left_foot", Some(15), vec3(0.12, 0.06, 0.0)),
    ("right_thigh", Some(0), vec3(-0.09, 0.52, 0.0)),
    ("right_shin", Some(17), vec3(-0.12, 0.29, 0.04)),
    ("right_foot", Some(18), vec3(-0.12, 0.06, 0.0)),
];
pub const HIPS: usize = 0;
pub const SPINE: usize = 1;
pub const HEAD: usize = 4;
/// The first of three joints each. Of two, the left comes first.
pub const TAIL: usize = 5;
pub const ARMS: [usize; 2] = [8, 11];
pub const LEGS: [usize; 2] = [14, 17];
pub const RIGHT_HAND: usize = 13;

/// The middle of a ring, its radius, and its joint.
type Ring = (Vec3, f32, usize);

#[derive(Default)]
pub struct Tubes {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub joints: Vec<[u16; 4]>,
    pub weights: Vec<[f32; 4]>,
    pub indices: Vec<u16>,
}

impl Tubes {
    /// Adds a closed tube that ends in a point, `tip` beyond its last ring. With three sides it has every other ring.
    fn add(&mut self, sides: u32, rings: &[Ring], tip: Vec3) {
        let (last, _, last_joint) = rings[rings.len() - 1];
        let rings = Vec::from_iter(rings.iter().copied().step_by(if sides > 3 { 1 } else { 2 }));
        let path = Vec::from_iter(rings.iter().map(|ring| ring.0).chain([last + tip]));
        let (first, backwards) = (self.positions.len() as u16, (path[0] - path[1]).normalize());
        self.vertex(path[0] + 0.7 * rings[0].1 * backwards, backwards, rings[0].2, false);
        for (index, &(middle, radius, joint)) in rings.iter().enumerate() {
            let axis = (path[index + 1] - path[index.saturating_sub(1)]).normalize();
            for side in 0..sides {
                let turn = Quat::from_axis_angle(axis, TAU * side as f32 / sides as f32);
                let outwards = turn * Vec3::X.reject_from(axis).normalize();
                self.vertex(middle + radius * outwards, outwards, joint, middle == JOINTS[joint].2);
            }
        }
        self.vertex(last + tip, tip.normalize(), last_joint, false);

        let (sides, rings, end) = (sides as u16, rings.len() as u16, self.positions.len() as u16 - 1);
        let at = |ring: u16, side: u16| first + 1 + ring * sides + side % sides;
        for side in 0..sides {
            self.indices.extend([first, at(0, side + 1), at(0, side)]);
            for ring in 1..rings {
                let [a, b, c, d] = [at(ring - 1, side), at(ring - 1, side + 1), at(ring, side + 1), at(ring, side)];
                self.indices.extend([a, b, c, a, c, d]);
            }
            self.indices.extend([at(rings - 1, side), at(rings - 1, side + 1), end]);
        }
    }

    /// One that `bends` follows the joint's parent by half.
    fn vertex(&mut self, position: Vec3, normal: Vec3, joint: usize, bends: bool) {
        let parent = JOINTS[joint].1.filter(|_| bends);
        self.positions.push(position);
        self.normals.push(normal);
        self.joints.push([joint as u16, parent.unwrap_or(0) as u16, 0, 0]);
        self.weights.push(if parent.is_some() { [0.5, 0.5, 0.0, 0.0] } else { [1.0, 0.0, 0.0, 0.0] });
    }
}

/// A ring at each joint from `first` on.
fn limb(first: usize, radii: &[f32]) -> Vec<Ring> {
    (first..).zip(radii).map(|(joint, &radius)| (JOINTS[joint].2, radius, joint)).collect()
}

pub fn skin(sides: u32) -> Tubes {
    let (mut tubes, mut trunk) = (Tubes::default(), limb(HIPS, &[0.15, 0.17, 0.19, 0.08, 0.15]));
    trunk.push((vec3(0.0, 1.17, 0.08), 0.15, HEAD));
    tubes.add(sides, &trunk, Vec3::Y * 0.08);
    tubes.add(sides, &limb(TAIL, &[0.05, 0.035, 0.03]), vec3(0.0, 0.14, -0.1));
    for (arm, leg) in ARMS.into_iter().zip(LEGS) {
        tubes.add(sides, &limb(arm, &[0.07, 0.05, 0.055]), vec3(0.0, -0.1, 0.03));
        tubes.add(sides, &limb(leg, &[0.09, 0.06, 0.06]), vec3(0.0, -0.05, 0.18));
    }
    tubes
}

/// The horns and the eyes.
pub fn face(sides: u32) -> Tubes {
    let mut tubes = Tubes::default();
    for x in [1.0, -1.0] {
        tubes.add(sides, &[(vec3(0.09 * x, 1.19, 0.08), 0.05, HEAD)], vec3(0.1 * x, 0.2, 0.02));
        tubes.add(sides, &[(vec3(0.06 * x, 1.11, 0.215), 0.035, HEAD)], Vec3::Z * 0.03);
    }
    tubes
}

/// It is in the space of the hand.
pub fn club(sides: u32) -> Tubes {
    let mut tubes = Tubes::default();
    let rings = [(vec3(0.0, -0.02, -0.06), 0.03, 0), (vec3(0.0, -0.16, 0.4), 0.075, 0)];
    tubes.add(sides, &rings, vec3(0.0, -0.02, 0.06));
    tubes
}
