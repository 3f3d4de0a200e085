//! The tree of the colliders' boxes. A change touches one path of it, but for a rare rebuild of what has got too deep.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

#[derive(Clone, Copy)]
pub(super) enum Content {
    Unused,
    /// The address of a collider.
    Leaf(usize),
    Children([usize; 2]),
}

#[derive(Clone, Copy)]
pub(super) struct TreeNode {
    pub bounds: Aabb3d,
    pub layers: u32,
    pub content: Content,
    parent: Option<usize>,
    height: u32,
    leaves: usize,
}

#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<TreeNode>,
    unused: Vec<usize>,
    root: Option<usize>,
    /// How many leaves have been added since the whole tree was built.
    added: usize,
    changed: Vec<usize>,
}

impl Tree {
    pub fn root(&self) -> Option<usize> {
        self.root
    }

    pub fn node(&self, index: usize) -> &TreeNode {
        &self.nodes[index]
    }

    pub fn leaves(&self) -> usize {
        self.root.map_or(0, |root| self.nodes[root].leaves)
    }

    /// Returns the leaf, which keeps its index for life.
    pub fn insert(&mut self, bounds: Aabb3d, layers: u32, address: usize) -> usize {
        let content = Content::Leaf(address);
        let leaf = self.add(TreeNode { bounds, layers, content, parent: None, height: 0, leaves: 1 });
        self.attach(leaf);
        self.added += 1;
        leaf
    }

    pub fn remove(&mut self, leaf: usize) {
        self.detach(leaf);
        self.release(leaf);
    }

    /// A leaf that has moved gets a wider box, within which it can go on moving for free.
    pub fn update(&mut self, leaf: usize, bounds: Aabb3d, layers: u32) {
        let (old, wider) = (self.nodes[leaf], bounds.grow(0.5 * bounds.half_size()));
        let still_fits = old.bounds.contains(&bounds) && old.bounds.visible_area() <= 2.0 * wider.visible_area();
        if !still_fits || old.layers != layers {
            self.detach(leaf);
            (self.nodes[leaf].bounds, self.nodes[leaf].layers) = (wider, layers);
            self.attach(leaf);
        }
    }

    /// The nodes that have other children than at the last call, or have gone out of use.
    pub fn take_changed(&mut self) -> Vec<usize> {
        // Leaves that are added one by one make a worse tree than a build does.
        if let Some(root) = self.root
            && self.added > self.leaves() / 2
        {
            self.rebuild(root);
            self.added = 0;
        }
        self.changed.sort_unstable();
        self.changed.dedup();
        std::mem::take(&mut self.changed)
    }

    fn add(&mut self, node: TreeNode) -> usize {
        let index = self.unused.pop().unwrap_or(self.nodes.len());
        if index == self.nodes.len() {
            self.nodes.push(node);
        }
        self.nodes[index] = node;
        index
    }

    fn release(&mut self, index: usize) {
        self.nodes[index].content = Content::Unused;
        self.unused.push(index);
        self.changed.push(index);
    }

    /// Pairs a leaf with the node beside which it adds the least area to the tree, as far as one descent can tell.
    fn attach(&mut self, leaf: usize) {
        let Some(mut sibling) = self.root else { return self.replace(None, leaf, leaf) };
        let bounds = self.nodes[leaf].bounds;
        let joint_area = |index: usize| self.nodes[index].bounds.merge(&bounds).visible_area();
        let growth = |index: usize| joint_area(index) - self.nodes[index].bounds.visible_area();
        let least_cost = |index: usize| joint_area(index).min(growth(index) + bounds.visible_area());
        while let Content::Children([left, right]) = self.nodes[sibling].content {
            let better = if least_cost(left) <= least_cost(right) { left } else { right };
            if joint_area(sibling) <= growth(sibling) + least_cost(better) {
                break;
            }
            sibling = better;
        }
        let pair = self.add(self.nodes[sibling]);
        self.replace(self.nodes[sibling].parent, sibling, pair);
        self.join(pair, [sibling, leaf]);
        self.refit(Some(pair));
    }

    fn detach(&mut self, leaf: usize) {
        let Some(pair) = self.nodes[leaf].parent else {
            self.root = None;
            return;
        };
        let TreeNode { content: Content::Children([left, right]), parent, .. } = self.nodes[pair] else { return };
        self.replace(parent, pair, if left == leaf { right } else { left });
        self.release(pair);
        self.refit(parent);
    }

    /// Puts `new` where `old` is among the children of `parent`, or at the root.
    fn replace(&mut self, parent: Option<usize>, old: usize, new: usize) {
        self.nodes[new].parent = parent;
        let Some(parent) = parent else {
            self.root = Some(new);
            return;
        };
        if let Content::Children(children) = &mut self.nodes[parent].content {
            *children = children.map(|child| if child == old { new } else { child });
        }
        self.changed.push(parent);
    }

    fn join(&mut self, index: usize, children: [usize; 2]) {
        for child in children {
            self.nodes[child].parent = Some(index);
        }
        self.nodes[index].content = Content::Children(children);
        self.changed.push(index);
        self.measure(index);
    }

    /// Brings a node up to date with its children.
    fn measure(&mut self, index: usize) {
        let Content::Children([left, right]) = self.nodes[index].content else { return };
        let (left, right, node) = (self.nodes[left], self.nodes[right], &mut self.nodes[index]);
        let (bounds, layers) = (left.bounds.merge(&right.bounds), left.layers | right.layers);
        if (bounds, layers) != (node.bounds, node.layers) {
            self.changed.extend(node.parent);
        }
        let (height, leaves) = (1 + left.height.max(right.height), left.leaves + right.leaves);
        *node = TreeNode { bounds, layers, height, leaves, ..*node };
    }

    /// Measures a node and those above it. None stays more than about twice as high as it has to be.
    fn refit(&mut self, mut next: Option<usize>) {
        while let Some(index) = next {
            self.measure(index);
            if self.nodes[index].height > 2 * self.nodes[index].leaves.ilog2() + 2 {
                self.rebuild(index);
            }
            next = self.nodes[index].parent;
        }
    }

    fn rebuild(&mut self, top: usize) {
        let Content::Children(children) = self.nodes[top].content else { return };
        let (mut leaves, mut stack) = (Vec::new(), children.to_vec());
        while let Some(index) = stack.pop() {
            if let Content::Children(children) = self.nodes[index].content {
                stack.extend(children);
                self.release(index);
            } else {
                leaves.push((self.nodes[index].bounds.center(), index));
            }
        }
        self.split(top, &mut leaves);
    }

    /// Gives a node the two halves of `leaves`, across the axis along which their centres are furthest apart.
    fn split(&mut self, index: usize, leaves: &mut [(Vec3A, usize)]) {
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for (centre, _) in &*leaves {
            (min, max) = (min.min(*centre), max.max(*centre));
        }
        let (axis, middle) = ((max - min).max_position(), leaves.len() / 2);
        leaves.select_nth_unstable_by(middle, |(a, _), (b, _)| a[axis].total_cmp(&b[axis]));
        let (left, right) = leaves.split_at_mut(middle);
        let children = [left, right].map(|half| {
            if let [(_, leaf)] = half {
                return *leaf;
            }
            let child = self.add(TreeNode { parent: Some(index), ..self.nodes[index] });
            self.split(child, half);
            child
        });
        self.join(index, children);
    }
}
