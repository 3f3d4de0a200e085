//! Cuts a shape into segments, triangles or boxes, among which a kernel picks by their length, area or volume.

use std::collections::BTreeMap;

use bevy::prelude::*;
use bevy_mesh::{Mesh, PrimitiveTopology};

use super::{
    Result, invalid,
    layout::{Piece, ShapeKind},
};

/// The inside of a mesh is found in so many columns along `x` and along `y`.
const COLUMNS: u32 = 64;
/// Corners that are nearer than this share of a mesh's size are one.
const WELD: f32 = 1e-5;

type Triangle = [Vec3; 3];

/// A shape as the device has it.
#[derive(Default)]
pub(super) struct Pieces {
    pub kind: ShapeKind,
    /// Of a shape that has no pieces.
    pub half_size: Vec3,
    pub pieces: Vec<Piece>,
}

impl Pieces {
    pub fn exact(kind: ShapeKind, half_size: Vec3) -> Self {
        Self { kind, half_size, pieces: Vec::new() }
    }

    pub fn of_segments(segments: &[[Vec3; 2]]) -> Self {
        Self::weighted(ShapeKind::Segments, segments.iter().map(|&[a, b]| ([a, b, b], a.distance(b))))
    }

    /// What a mesh encloses, or with `is_surface`, what bounds that. An open one encloses only its own triangles, and
    /// one in the plane of `x` and `y` is bounded by its outline.
    pub fn of_mesh(mesh: &Mesh, is_surface: bool) -> Result<Self> {
        let triangles = triangles_of(mesh)?;
        let corners = || triangles.as_flattened().iter().copied();
        let (low, high) = (corners().fold(Vec3::MAX, Vec3::min), corners().fold(Vec3::MIN, Vec3::max));
        let outline = outline(&triangles, WELD * (high - low).max_element());
        if is_surface && low.z == high.z && !outline.is_empty() {
            return Ok(Self::of_segments(&outline));
        }
        let boxes = if !is_surface && outline.is_empty() { columns(&triangles, low, high) } else { Vec::new() };
        if !boxes.is_empty() {
            return Ok(Self::weighted(ShapeKind::Boxes, boxes.into_iter().map(|[a, b]| ([a, b, b], b.z - a.z))));
        }
        let with_area = |&[a, b, c]: &Triangle| ([a, b, c], (b - a).cross(c - a).length());
        Ok(Self::weighted(ShapeKind::Triangles, triangles.iter().map(with_area)))
    }

    fn weighted(kind: ShapeKind, all: impl Iterator<Item = (Triangle, f32)> + Clone) -> Self {
        let total = all.clone().map(|(_, weight)| f64::from(weight)).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut pieces, mut so_far) = (Vec::new(), 0.0);
        for ([a, b, c], weight) in all {
            so_far += f64::from(weight);
            pieces.push(Piece([a.extend((so_far / total) as f32), b.extend(0.0), c.extend(0.0)]));
        }
        Self { kind, half_size: Vec3::ZERO, pieces }
    }
}

/// There is at least one.
fn triangles_of(mesh: &Mesh) -> Result<Vec<Triangle>> {
    let Some(positions) = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok().and_then(|all| all.as_float3()) else {
        return Err(invalid("the mesh has no positions in the main world; add `MAIN_WORLD` to its `asset_usage`"));
    };
    let indices = mesh.try_indices().map_or_else(|_| Vec::from_iter(0..positions.len()), |all| all.iter().collect());
    let stride = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => 3,
        PrimitiveTopology::TriangleStrip => 1,
        other => return Err(invalid(format!("the mesh is a `{other:?}`; use one of triangles"))),
    };
    let corner = |index: usize| positions.get(index).map(|it| Vec3::from(*it)).filter(|it| it.is_finite());
    let all =
        indices.windows(3).step_by(stride).filter_map(|it| Some([corner(it[0])?, corner(it[1])?, corner(it[2])?]));
    let triangles = Vec::from_iter(all);
    if triangles.is_empty() { Err(invalid("the mesh has no triangles")) } else { Ok(triangles) }
}

/// The edges that an odd number of triangles have. A closed mesh has none.
fn outline(triangles: &[Triangle], weld: f32) -> Vec<[Vec3; 2]> {
    let mut edges = BTreeMap::new();
    for &[a, b, c] in triangles {
        for edge in [[a, b], [b, c], [c, a]] {
            let mut ends = edge.map(|end| (end / weld).round().as_i64vec3().to_array());
            ends.sort_unstable();
            if ends[0] != ends[1] && edges.remove(&ends).is_none() {
                edges.insert(ends, edge);
            }
        }
    }
    edges.into_values().collect()
}

/// The boxes that fill a closed mesh: each lies between two of the places where the middle of a column crosses it.
fn columns(triangles: &[Triangle], low: Vec3, high: Vec3) -> Vec<[Vec3; 2]> {
    // A little off the middle, so that none runs through the edges of a regular mesh.
    const MIDDLE: Vec2 = Vec2::new(0.5013, 0.4971);
    let cell = (high - low).xy() / COLUMNS as f32;
    let mut crossings = BTreeMap::<[u32; 2], Vec<f32>>::new();
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| (corner - low).xy() / cell - MIDDLE);
        let last = a.max(b).max(c).as_uvec2().min(UVec2::splat(COLUMNS - 1));
        let first = a.min(b).min(c).ceil().as_uvec2();
        for (x, y) in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| (x, y))) {
            let [a, b, c] = [a, b, c].map(|corner| corner - UVec2::new(x, y).as_vec2());
            let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            if weights.min_element() > 0.0 || weights.max_element() < 0.0 {
                let depth = weights.dot(triangle.map(|corner| corner.z).into()) / weights.element_sum();
                crossings.entry([x, y]).or_default().push(depth);
            }
        }
    }
    let mut boxes = Vec::new();
    for (column, mut depths) in crossings.into_iter().filter(|(_, depths)| depths.len().is_multiple_of(2)) {
        depths.sort_by(f32::total_cmp);
        let corner = low.xy() + UVec2::from(column).as_vec2() * cell;
        for &[near, far] in depths.as_chunks().0.iter().filter(|[near, far]| near < far) {
            boxes.push([corner.extend(near), (corner + cell).extend(far)]);
        }
    }
    boxes
}
