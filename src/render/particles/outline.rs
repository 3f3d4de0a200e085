//! The part of a billboard that its texture shows in. The rest is not rasterised.

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
};

use bevy::{
    ecs::message::MessageCursor,
    prelude::*,
    render::render_resource::{TextureFormat, TextureUsages},
};

use super::component::{ClBlend, ClParticles, ParticleForm};
use crate::driver::lock;

/// The normals of an octagon's sides, anticlockwise.
const NORMALS: [Vec2; 8] = [
    Vec2::new(1.0, 0.0),
    Vec2::new(1.0, 1.0),
    Vec2::new(0.0, 1.0),
    Vec2::new(-1.0, 1.0),
    Vec2::new(-1.0, 0.0),
    Vec2::new(-1.0, -1.0),
    Vec2::new(0.0, -1.0),
    Vec2::new(1.0, -1.0),
];

/// An octagon within the square from -1 to 1, as how far it reaches along each of the normals.
#[derive(Clone, Copy)]
pub(super) struct Outline([f32; 8]);

impl Outline {
    const WHOLE: Self = Self([1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0]);

    /// The lowest and the highest corner of the rectangle round it.
    pub fn rectangle(&self) -> Vec4 {
        Vec4::new(-self.0[4], -self.0[6], self.0[0], self.0[2])
    }

    pub fn corners(&self) -> [Vec2; 8] {
        std::array::from_fn(|side| {
            let next = (side + 1) % 8;
            self.0[next] * NORMALS[side].perp() - self.0[side] * NORMALS[next].perp()
        })
    }

    /// The share of the square that it has.
    fn share(&self) -> f32 {
        let corners = self.corners();
        (0..8).map(|index| corners[index].perp_dot(corners[(index + 1) % 8])).sum::<f32>() / 8.0
    }

    /// The share of the square that its rectangle has, and it has not.
    pub fn cut_share(&self) -> f32 {
        let rectangle = self.rectangle();
        (rectangle.zw() - rectangle.xy()).element_product() / 4.0 - self.share()
    }

    /// Round the texels that `show`, in all cells of a flipbook. None if none does.
    fn around(
        rows: impl Iterator<Item = impl AsRef<[[u8; 4]]>>,
        cell: UVec2,
        shows: fn(&[u8; 4]) -> bool,
    ) -> Option<Self> {
        let mut reach = [f32::NEG_INFINITY; 8];
        for (y, row) in rows.enumerate() {
            for texels in row.as_ref().chunks(cell.x as usize) {
                let (Some(first), Some(last)) = (texels.iter().position(shows), texels.iter().rposition(shows)) else {
                    continue;
                };
                // Filtering spreads a texel to the middles of its neighbours.
                let y = (y as u32 % cell.y) as f32;
                let [low, high] = [Vec2::new(first as f32 - 0.5, y + 1.5), Vec2::new(last as f32 + 1.5, y - 0.5)]
                    .map(|texel| ((texel / cell.as_vec2() - 0.5) * Vec2::new(2.0, -2.0)).clamp(-Vec2::ONE, Vec2::ONE));
                for (reach, normal) in reach.iter_mut().zip(NORMALS) {
                    *reach = reach.max((normal * low).max(normal * high).element_sum());
                }
            }
        }
        reach[0].is_finite().then_some(Self(reach))
    }

    /// None for an image whose texels the host does not know, or whose smaller levels spread them further.
    fn of(image: &Image, grid: UVec2, black_shows: bool) -> Option<Self> {
        use TextureFormat::{Bgra8Unorm, Rgba8Unorm};
        let (texture, size) = (&image.texture_descriptor, image.size());
        let is_drawn_to = texture.usage.intersects(TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING);
        let is_plain =
            matches!(texture.format.remove_srgb_suffix(), Rgba8Unorm | Bgra8Unorm) && texture.mip_level_count == 1;
        if is_drawn_to || !is_plain || size % grid != UVec2::ZERO || size.min_element() == 0 {
            return None;
        }
        let texels = image.data.as_ref()?.as_chunks::<4>().0;
        let around = |shows| Self::around(texels.chunks(size.x as usize), size / grid, shows);
        let by_alpha = around(|texel| texel[3] > 0)?;
        let by_color = if black_shows { by_alpha } else { around(|texel| texel[..3] != [0; 3])? };
        Some(if by_color.share() < by_alpha.share() { by_color } else { by_alpha })
    }
}

/// The outlines that have been found: by image, flipbook and whether black shows.
#[derive(Resource, Default)]
pub(super) struct Outlines {
    known: Mutex<HashMap<(AssetId<Image>, UVec2, bool), Outline>>,
    events: MessageCursor<AssetEvent<Image>>,
    /// The images that have shown a `ClImage`, whatever texels the host has. Each keeps its last frame.
    pub shared: HashSet<AssetId<Image>>,
}

impl Outlines {
    pub fn of(&self, particles: &ClParticles, images: &Assets<Image>) -> Outline {
        let texture = particles
            .texture
            .as_ref()
            .filter(|it| particles.kind == ParticleForm::Billboards && !self.shared.contains(&it.id()));
        let Some((id, image)) = texture.and_then(|texture| Some((texture.id(), images.get(texture)?))) else {
            return Outline::WHOLE;
        };
        let (grid, black_shows) = (particles.grid, particles.blend != ClBlend::Additive || particles.lighting);
        let find = || Outline::of(image, grid, black_shows).unwrap_or(Outline::WHOLE);
        *lock(&self.known).entry((id, grid, black_shows)).or_insert_with(find)
    }

    pub fn forget_changed(&mut self, events: &Messages<AssetEvent<Image>>) {
        for event in self.events.read(events) {
            if let AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
                lock(&self.known).retain(|(known, ..), _| known != id);
            }
            if let AssetEvent::Unused { id } = event {
                self.shared.remove(id);
            }
        }
    }
}
