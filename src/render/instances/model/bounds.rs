//! Bounds that hold a model in any pose. A blend can reach where neither of its clips does, so the bounds of the frames
//! would not do.

use bevy::{camera::primitives::Aabb, mesh::skinning::JointAabb, prelude::*};

use super::scene::Model;

/// The least and the greatest value along each axis.
#[derive(Clone, Copy)]
struct Span(Vec3, Vec3);

impl Span {
    const EMPTY: Self = Self(Vec3::INFINITY, Vec3::NEG_INFINITY);

    fn with(self, point: Vec3) -> Self {
        Self(self.0.min(point), self.1.max(point))
    }

    fn farthest(self) -> Vec3 {
        self.0.abs().max(self.1.abs())
    }

    fn map(self, transform: impl Fn(Vec3) -> Vec3) -> Self {
        let corner = |bits: u32| Vec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), self.0, self.1);
        (0..8).map(corner).map(transform).fold(Self::EMPTY, Self::with)
    }
}

/// The values that a node's transform takes.
#[derive(Clone)]
pub(super) struct Sweep {
    translation: Span,
    /// None if it turns.
    rotation: Option<Quat>,
    scale: Span,
}

impl Sweep {
    pub fn of(Transform { translation, rotation, scale }: Transform) -> Self {
        Self { translation: Span(translation, translation), rotation: Some(rotation), scale: Span(scale, scale) }
    }

    pub fn add(&mut self, transform: Transform) {
        self.translation = self.translation.with(transform.translation);
        self.rotation = self.rotation.filter(|rotation| rotation.abs_diff_eq(transform.rotation, 1e-5));
        self.scale = self.scale.with(transform.scale);
    }

    /// Takes all that lies within `radius` of `span` into the space of the node's parent.
    fn apply(&self, (span, radius): (Span, f32)) -> (Span, f32) {
        let Span(least, most) = self.scale;
        let corners = [span.0 * least, span.0 * most, span.1 * least, span.1 * most];
        let span = corners.into_iter().fold(Span::EMPTY, Span::with);
        let radius = radius * self.scale.farthest().max_element();
        let (span, radius) = match self.rotation {
            Some(rotation) => (span.map(|corner| rotation * corner), radius),
            None => (Span(Vec3::ZERO, Vec3::ZERO), radius + span.farthest().length()),
        };
        (Span(span.0 + self.translation.0, span.1 + self.translation.1), radius)
    }
}

/// `sweeps` has one for each of the model's nodes.
pub(super) fn of_model(model: &Model, sweeps: &[Sweep]) -> Aabb {
    let mut whole = Span::EMPTY;
    for &(joint, JointAabb { center, half_size }) in model.primitives.iter().flat_map(|it| &it.boxes) {
        let joint = &model.skeleton.joints[joint];
        let span = Span(center - half_size, center + half_size).map(|it| joint.node_from_mesh.transform_point3(it));
        let chain = std::iter::successors(Some(joint.node), |node| model.skeleton.nodes[*node].parent);
        let (span, radius) = chain.fold((span, 0.0), |reach, node| sweeps[node].apply(reach));
        whole = whole.with(span.0 - radius).with(span.1 + radius);
    }
    Aabb::from_min_max(whole.0, whole.1)
}
