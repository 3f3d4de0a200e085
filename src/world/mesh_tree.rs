//! The tree of a mesh's triangles. obvhs decides which belong together, and this bounds its size and depth.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use obvhs::{
    aabb::Aabb,
    bvh2::Bvh2,
    ploc::{PlocBuilder, PlocSearchDistance, SortPrecision},
};

use super::{
    layout::{Child, Link, MAX_LEAF_TRIANGLES, MAX_MESH_DEPTH, NODE_RECORDS, Node, Record, padded},
    triangles::Triangle,
};

/// The room is taken before the tree is built. Most trees with two triangles in a leaf need less.
fn max_nodes(triangles: usize) -> usize {
    triangles * 5 / 8 + 1
}

/// How many records come before the triangles.
pub(super) fn node_records(triangles: usize) -> usize {
    max_nodes(triangles) * NODE_RECORDS
}

/// How many records there are in all. It is a whole number of nodes, to keep those aligned.
pub(super) fn records(triangles: usize) -> usize {
    node_records(triangles) + (triangles * size_of::<Triangle>()).div_ceil(size_of::<Node>()) * NODE_RECORDS
}

/// There has to be a triangle.
pub(super) fn bounds_of(triangles: &[Triangle]) -> Aabb3d {
    let mut bounds = Aabb3d { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };
    for &corner in triangles.as_flattened() {
        bounds = Aabb3d { min: bounds.min.min(corner.into()), max: bounds.max.max(corner.into()) };
    }
    bounds
}

/// The bytes of the nodes, with the root first, and of the triangles. There has to be a triangle.
pub(super) fn build(mut triangles: Vec<Triangle>) -> Vec<u8> {
    let count = triangles.len();
    // Clustering many equal boxes takes quadratic time.
    triangles.sort_unstable_by_key(|triangle| bytemuck::cast::<_, [u32; 9]>(*triangle));
    triangles.dedup();
    let clusters = Clusters::new(&triangles);
    let triangles = Vec::from_iter(clusters.order.iter().map(|index| triangles[*index]));

    let mut nodes = Vec::new();
    // Each of these needs fewer nodes than the one before, and the last always fits.
    for (leaf_size, root) in [(2, Some(0)), (MAX_LEAF_TRIANGLES, Some(0)), (MAX_LEAF_TRIANGLES, None)] {
        let mut writer = Writer { clusters: &clusters, triangles: &triangles, leaf_size, nodes: Vec::new() };
        writer.node(0..triangles.len(), root, 1);
        nodes = writer.nodes;
        if nodes.len() <= max_nodes(count) {
            break;
        }
    }
    let mut bytes = bytemuck::cast_slice(&nodes).to_vec();
    bytes.resize(node_records(count) * size_of::<Record>(), 0);
    bytes.extend_from_slice(bytemuck::cast_slice(&triangles));
    bytes
}

/// A tree with one triangle in each leaf.
struct Clusters {
    tree: Bvh2,
    /// How many triangles are below each node.
    sizes: Vec<usize>,
    /// The triangles from left to right, so that those below any node are side by side.
    order: Vec<usize>,
}

impl Clusters {
    fn new(triangles: &[Triangle]) -> Self {
        // obvhs has a version of glam of its own.
        let boxes =
            triangles.chunks(1).map(bounds_of).map(|it| Aabb::new(it.min.to_array().into(), it.max.to_array().into()));
        let (boxes, indices) = (Vec::from_iter(boxes), Vec::from_iter(0..triangles.len() as u32));
        let tree = PlocBuilder::new().build(PlocSearchDistance::Medium, &boxes, indices, SortPrecision::U64, 3);

        let (mut order, mut visited, mut stack) = (Vec::new(), Vec::new(), vec![0]);
        while let Some(index) = stack.pop() {
            let first = tree.nodes[index].first_index as usize;
            if tree.nodes[index].is_leaf() {
                order.push(tree.primitive_indices[first] as usize);
            } else {
                visited.push((index, first));
                stack.extend([first + 1, first]);
            }
        }
        let mut sizes = vec![1; tree.nodes.len()];
        for (index, first) in visited.into_iter().rev() {
            sizes[index] = sizes[first] + sizes[first + 1];
        }
        Self { tree, sizes, order }
    }
}

struct Writer<'a> {
    clusters: &'a Clusters,
    triangles: &'a [Triangle],
    leaf_size: usize,
    nodes: Vec<Node>,
}

impl Writer<'_> {
    /// Writes a node for `range`. It is split as its `cluster` is, or in halves if it has none or would get too deep.
    fn node(&mut self, range: Range<usize>, cluster: Option<usize>, depth: u32) -> (Aabb3d, Link) {
        let has_depth_to_spare = depth + range.len().next_power_of_two().ilog2() < MAX_MESH_DEPTH;
        let (left_len, [left, right]) = match cluster {
            Some(cluster) if has_depth_to_spare && range.len() > 1 => {
                let first = self.clusters.tree.nodes[cluster].first_index as usize;
                (self.clusters.sizes[first], [Some(first), Some(first + 1)])
            }
            _ => (range.len().div_ceil(2), [None; 2]),
        };
        let (index, middle) = (self.nodes.len(), range.start + left_len);
        self.nodes.push(default());
        let (mut bounds, link) = self.child(range.start..middle, left, depth);
        self.nodes[index][0] = Child::new(bounds, link, u32::MAX);
        // A mesh of one triangle has a root too.
        if middle < range.end {
            let (other, link) = self.child(middle..range.end, right, depth);
            self.nodes[index][1] = Child::new(other, link, u32::MAX);
            bounds = bounds.merge(&other);
        }
        (bounds, Link::node(index * NODE_RECORDS))
    }

    fn child(&mut self, range: Range<usize>, cluster: Option<usize>, depth: u32) -> (Aabb3d, Link) {
        if range.len() > self.leaf_size {
            return self.node(range, cluster, depth + 1);
        }
        (padded(bounds_of(&self.triangles[range.clone()])), Link::triangles(range.start, range.len()))
    }
}
