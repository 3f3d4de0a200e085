//! What the main world asks the render world to draw.

use bevy::{
    camera::visibility::VisibilityClass,
    prelude::*,
    render::{
        MainWorld,
        render_resource::{Buffer, ShaderType},
        sync_world::{MainEntity, RenderEntity},
    },
};

bitflags::bitflags! {
    /// What a shader has to do. Each name is a definition there.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub(in crate::render::particles) struct Flags: u32 {
        /// One triangle over the view shows the texels that kernels drew.
        const POINTS = 1 << 0;
        const RIBBONS = 1 << 1;
        const COLORS = 1 << 2;
        const ROTATION = 1 << 3;
        const STRETCH = 1 << 4;
        const FLIPBOOK = 1 << 5;
        const TEXTURE = 1 << 6;
        const SOFT = 1 << 7;
        const LIT = 1 << 8;
        const ADDITIVE = 1 << 9;
        const OPAQUE = 1 << 10;

        // The render world adds the rest.
        /// Two triangles each, and not one whose excess the fragment shader cuts off.
        const SQUARES = 1 << 11;
        /// The compute shader that sums small billboards, and lists the others.
        const SPLAT = 1 << 12;
        /// One triangle over the view shows those sums.
        const SUMS = 1 << 13;
        /// Only the billboards on that list.
        const LISTED = 1 << 14;
        /// With the bindings of Bevy's meshes: lights, fog and order-independent transparency.
        const SCENE = 1 << 15;
        const SRGB_OUTPUT = 1 << 16;
        const OKLAB_OUTPUT = 1 << 17;
        /// With `SQUARES`: six triangles each, which leave out the corners that their texture does not show in.
        const OCTAGONS = 1 << 18;
    }
}

impl Flags {
    /// Any of these gives each particle an axis among the attributes.
    pub const AXES: Self = Self::RIBBONS.union(Self::ROTATION).union(Self::STRETCH);
}

/// One entity for one camera, both of the main world.
pub(in crate::render::particles) struct Draw {
    pub camera: Entity,
    pub entity: Entity,
    /// In the world.
    pub sort_point: Vec3,
    pub flags: Flags,
    pub uniform: ParticleUniform,
    pub shape: Geometry,
}

pub(in crate::render::particles) enum Geometry {
    Points(wgpu::TextureView),
    Quads(Quads),
}

/// Billboards, or the segments of ribbons.
pub(in crate::render::particles) struct Quads {
    pub positions: wgpu::TextureView,
    pub attributes: Option<wgpu::TextureView>,
    pub texture: Option<AssetId<Image>>,
    /// Where the device has the draws of those alive: as triangles, as squares and as octagons.
    pub counted: Option<(Buffer, u64)>,
    /// Whether they are likely to be only a few pixels across.
    pub seem_small: bool,
    /// Whether they are large enough, and their texture round enough, to gain by having their corners cut off.
    pub suit_octagons: bool,
}

/// `Particles` in common.wgsl.
#[derive(Clone, Default, ShaderType)]
pub(in crate::render::particles) struct ParticleUniform {
    pub world_from_model: Mat4,
    pub color: Vec4,
    pub places: UVec4,
    pub row_bits: UVec2,
    pub cell_size: Vec2,
    pub capacity: u32,
    pub strip_len: u32,
    pub radius: f32,
    pub softness: f32,
    pub rectangle: Vec4,
    pub octagon: [Vec4; 8],
}

/// This frame's draws, in the main world.
#[derive(Resource, Default)]
pub(in crate::render::particles) struct Draws(pub Vec<Draw>);

/// This frame's draws, each with the entities that name it in a phase.
#[derive(Resource, Default)]
pub(super) struct ExtractedDraws(pub Vec<((Entity, MainEntity), Draw)>);

pub(super) fn extract_draws(mut main: ResMut<MainWorld>, mut extracted: ResMut<ExtractedDraws>) {
    let draws = std::mem::take(&mut main.resource_mut::<Draws>().0);
    let name = |draw: Draw| {
        // Bevy would take the item for a mesh or sprite of the same main entity, so then it names none.
        let is_alone = main.get::<VisibilityClass>(draw.entity)?.len() == 1;
        let main_entity = if is_alone { draw.entity } else { Entity::PLACEHOLDER };
        Some(((main.get::<RenderEntity>(draw.entity)?.id(), main_entity.into()), draw))
    };
    extracted.0 = draws.into_iter().filter_map(name).collect();
}
