//! The textures from which the renderer reads all billboards and ribbons.

use bevy::prelude::*;
use wgpu::TextureFormat;

use super::cloud::Output;
use crate::{
    driver::Result,
    render::bridge::{Destination, ROW_ALIGNMENT, extent},
};

/// A position and a size.
pub(super) const POSITION_BYTES: usize = 16;
/// Four 16-bit floats: a colour, an axis with an angle, or a cell.
pub(super) const ATTRIBUTE_BYTES: usize = 8;
/// The arguments of a draw of triangles, of one of squares and of one of octagons, each in whole `uint4`s.
pub(super) const DRAW_BYTES: usize = 80;

/// How much an atlas holds, or where something starts in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub positions: usize,
    pub attributes: usize,
    pub draws: usize,
}

/// Values row after row, in a texture whose width is a power of two.
pub(super) struct Plane {
    pub view: wgpu::TextureView,
    size: UVec2,
}

pub(super) struct Atlas {
    pub positions: Plane,
    /// It has only those attributes that an entity uses.
    pub attributes: Option<Plane>,
    pub draws: wgpu::Buffer,
}

/// How one transfer fills an atlas. Places are in bytes, and the positions come first.
pub(super) struct Upload {
    pub attributes_at: usize,
    pub draws_at: usize,
    pub bytes: usize,
    pub destinations: Vec<Destination>,
}

fn largest_side(limits: &wgpu::Limits) -> u32 {
    1 << limits.max_texture_dimension_2d.ilog2()
}

impl Plane {
    fn new(output: &Output, len: usize, format: TextureFormat) -> Result<Self> {
        let (least, most) = ((ROW_ALIGNMENT / ATTRIBUTE_BYTES) as u32, largest_side(&output.sharing.renderer.limits()));
        let width = (len.isqrt() as u32 + 1).next_power_of_two().clamp(least, most);
        // An eighth to spare, so that a few more particles need no new one.
        let size = UVec2::new(width, ((len + len / 8).div_ceil(width as usize) as u32).min(most));
        Ok(Self { view: output.texture(size, format)?, size })
    }

    fn suits(&self, len: usize) -> bool {
        len > 0 && (len..=len.max(1024) * 4).contains(&(self.size.element_product() as usize))
    }

    /// The shift that turns a place into a row.
    pub fn row_bits(&self) -> u32 {
        self.size.x.ilog2()
    }

    /// The whole rows that hold `len` values, from byte `start` of a transfer; and the byte after them.
    fn rows(&self, len: usize, value_bytes: usize, start: usize) -> (Destination, usize) {
        let (rows, pitch) = (len.div_ceil(self.size.x as usize), self.size.x as usize * value_bytes);
        let (texture, size) = (self.view.texture().clone(), extent(UVec3::new(self.size.x, rows as u32, 1)));
        (Destination::Texture { texture, size, start, pitch }, start + rows * pitch)
    }
}

impl Atlas {
    /// The most positions, and the most attributes, that the renderer has room for.
    pub fn limit(output: &Output) -> usize {
        let limits = output.sharing.renderer.limits();
        // A quarter of a buffer is left for padding and draws, and the vertices have to be counted in a word.
        u64::from(largest_side(&limits)).pow(2).min(limits.max_buffer_size / 32).min(1 << 29) as usize
    }

    pub fn new(output: &Output, needed: Counts) -> Result<Self> {
        let description = wgpu::BufferDescriptor {
            label: Some("OpenCL particle counts"),
            size: (needed.draws.next_power_of_two() * DRAW_BYTES) as u64,
            usage: output.sharing.indirect_usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let attributes = || Plane::new(output, needed.attributes, TextureFormat::Rgba16Float);
        Ok(Self {
            positions: Plane::new(output, needed.positions, TextureFormat::Rgba32Float)?,
            attributes: (needed.attributes > 0).then(attributes).transpose()?,
            draws: output.sharing.create(|renderer| renderer.create_buffer(&description))?,
        })
    }

    pub fn suits(&self, needed: Counts) -> bool {
        self.positions.suits(needed.positions)
            && self.attributes.as_ref().map_or(needed.attributes == 0, |plane| plane.suits(needed.attributes))
            && self.draws.size() >= (needed.draws * DRAW_BYTES) as u64
    }

    pub fn upload(&self, used: Counts) -> Upload {
        let (positions, attributes_at) = self.positions.rows(used.positions, POSITION_BYTES, 0);
        let (attributes, draws_at) =
            self.attributes.as_ref().map(|plane| plane.rows(used.attributes, ATTRIBUTE_BYTES, attributes_at)).unzip();
        let (draws_at, bytes) = (draws_at.unwrap_or(attributes_at), used.draws * DRAW_BYTES);
        let draws = Destination::Buffer { buffer: self.draws.clone(), offset: 0, start: draws_at, bytes };
        let destinations = [positions, draws].into_iter().chain(attributes).collect();
        Upload { attributes_at, draws_at, bytes: draws_at + bytes, destinations }
    }
}
