//! The cells of a flow field, as `kernels/include/flow.h` reads them.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::driver::{Result, fail};

const MAX_SIDE: u32 = 4096;
/// A walker beside a wall looks for a free cell as far as its radius goes, and one cell more.
const MAX_RADIUS_IN_CELLS: f32 = 7.0;
const HEADER_RECORDS: usize = 2;

/// The field's buffer is made of these, so that a kernel takes no other buffer for one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::world) struct bcl_flow_field([u32; 4]);

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub area: Rect,
    pub cell_size: f32,
    /// The `y` of its plane, or none for that of `x` and `y`.
    pub ground: Option<f32>,
    pub radius: f32,
    pub layers: u32,
}

impl Grid {
    pub fn size(&self) -> UVec2 {
        // An area of a whole number of cells gets no more from rounding.
        (self.area.size() / self.cell_size - 1e-3).ceil().as_uvec2()
    }

    pub fn cells(&self) -> usize {
        self.size().as_u64vec2().element_product() as usize
    }

    pub fn check(&self) -> Result<()> {
        let (Self { area, cell_size, ground, radius, .. }, size) = (*self, self.size());
        if !(cell_size > 0.0 && cell_size.is_normal()) {
            return Err(fail!(Invalid, "`cell_size` is {cell_size:?}; give a positive size"));
        }
        if !(area.min.is_finite() && ground.is_none_or(f32::is_finite)) {
            return Err(fail!(Invalid, "its area or its height is not finite"));
        }
        if size.min_element() == 0 || size.max_element() > MAX_SIDE {
            return Err(fail!(Invalid, "it has {size} cells; give it from 1 to {MAX_SIDE} along each side"));
        }
        if !(radius > 0.0 && radius <= MAX_RADIUS_IN_CELLS * cell_size) {
            return Err(fail!(
                Invalid,
                "the radius is {radius:?}; give a positive one of at most {MAX_RADIUS_IN_CELLS} cells"
            ));
        }
        Ok(())
    }

    /// A grid that fails its check gets a buffer that reads as having no way.
    pub fn buffer_len(&self) -> usize {
        HEADER_RECORDS + self.check().map_or(0, |()| self.cells())
    }

    pub fn header(&self) -> [UVec4; HEADER_RECORDS] {
        let place = [self.area.min.x, self.area.min.y, self.cell_size, self.ground.unwrap_or(0.0)];
        let reach = (self.radius / self.cell_size).ceil() as u32 + 1;
        [
            place.map(f32::to_bits).into(),
            self.size().extend(self.layers).extend(reach << 1 | u32::from(self.ground.is_some())),
        ]
    }
}

/// The centre of each cell that has a way, and the point that this leads to.
#[cfg(feature = "gizmos")]
pub(in crate::world) fn ways(buffer: &[bcl_flow_field]) -> Vec<[Vec3; 2]> {
    /// `BCL__FAR`.
    const NO_WAY: f32 = 1e30;
    let [place, bcl_flow_field([columns @ (1..), _, _, flags]), cells @ ..] = buffer else { return Vec::new() };
    let [x, y, cell_size, height] = place.0.map(f32::from_bits);
    let to_world = |at: Vec2| if flags & 1 == 1 { vec3(at.x, height, at.y) } else { at.extend(height) };
    let mut ways = Vec::new();
    for (index, cell) in (0..).zip(cells) {
        let [distance, _, to_x, to_y] = cell.0.map(f32::from_bits);
        if distance < NO_WAY {
            let centre = vec2(x, y) + (uvec2(index % columns, index / columns).as_vec2() + 0.5) * cell_size;
            ways.push([centre, vec2(to_x, to_y)].map(to_world));
        }
    }
    ways
}
