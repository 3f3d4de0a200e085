//! What the compute shaders know of the views that draw a crowd.

use bevy::{
    camera::primitives::Frustum,
    ecs::system::SystemParam,
    pbr::{ExtractedDirectionalLight, LightEntity, ShadowView},
    platform::collections::HashMap,
    prelude::*,
    render::view::{ExtractedView, RenderShadowLodOrigin, RetainedViewEntity},
};
use bytemuck::{Pod, Zeroable};

use super::{crowd::Crowd, levels::Band, pipelines::VIEWS};

type Planes = [Vec4; 6];

const NEAR_PLANE: usize = 4;
const FAR_PLANE: usize = 5;
/// How far round a point a shadow's filter reads, at most.
const FILTER_TEXELS: f32 = 12.0;

/// A camera, or one face or cascade of a shadow map. All of it is in the world's space.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub id: RetainedViewEntity,
    pub is_shadow: bool,
    planes: Planes,
    /// From where a `VisibilityRange` is measured.
    range_origin: Vec3,
    /// The row of the matrix that gives the depth to sort by.
    view_z: Vec4,
}

#[derive(SystemParam)]
pub(super) struct Views<'w, 's> {
    all: Query<'w, 's, (&'static ExtractedView, &'static Frustum, Has<ShadowView>, Option<&'static LightEntity>)>,
    suns: Query<'w, 's, &'static ExtractedDirectionalLight>,
    shadow_origin: Option<Res<'w, RenderShadowLodOrigin>>,
}

impl Views<'_, '_> {
    pub fn by_id(&self) -> HashMap<RetainedViewEntity, View> {
        let mut views = HashMap::new();
        for (view, frustum, is_shadow, light) in &self.all {
            let (id, view_z) = (view.retained_view_entity, view.world_from_view.to_matrix().inverse().row(2));
            let (mut planes, mut range_origin) = (planes(frustum, is_shadow), view.world_from_view.translation());
            // A cascade goes by its camera, and other shadows by a point that all cameras share.
            if let Some(camera) = is_shadow.then(|| self.camera_of(id)).flatten() {
                range_origin = camera.translation();
                planes[NEAR_PLANE] = self.cascade_end(view, light, camera).unwrap_or(planes[NEAR_PLANE]);
            } else if let Some(origin) = self.shadow_origin.as_ref().filter(|_| is_shadow) {
                range_origin = origin.0;
            }
            views.insert(id, View { id, is_shadow, planes, range_origin, view_z });
        }
        views
    }

    fn camera_of(&self, shadow: RetainedViewEntity) -> Option<&GlobalTransform> {
        let mut cameras = self.all.iter().filter(|(_, _, is_shadow, _)| !is_shadow).map(|(view, ..)| view);
        Some(&cameras.find(|view| view.retained_view_entity.main_entity == shadow.auxiliary_entity)?.world_from_view)
    }

    /// A cascade serves its camera up to some depth, but its map covers far more. Where the light goes away from the
    /// camera, nothing beyond that depth shades anything before it. Returns the plane that cuts it off.
    fn cascade_end(&self, view: &ExtractedView, light: Option<&LightEntity>, camera: &GlobalTransform) -> Option<Vec4> {
        let &LightEntity::Directional { light_entity, cascade_index } = light? else { return None };
        let sun = self.suns.get(light_entity).ok().filter(|sun| sun.soft_shadow_size.is_none())?;
        // Times a point, this gives how far behind the camera that is.
        let behind = camera.to_matrix().inverse().row(2);
        if behind.xyz().dot(*sun.transform.forward()) > 0.0 {
            return None;
        }
        let texel = 2.0 / (view.clip_from_view.x_axis.x * view.viewport.z as f32);
        let margin = texel * (FILTER_TEXELS + sun.shadow_normal_bias.abs()) + sun.shadow_depth_bias.abs();
        let depth = sun.cascade_shadow_config.bounds.get(cascade_index)? + margin * behind.xyz().length();
        Some(behind + Vec4::W * depth).filter(|plane| plane.is_finite())
    }
}

fn planes(frustum: &Frustum, is_shadow: bool) -> Planes {
    // A cascade's near plane is infinitely far, which a shader need not understand.
    let mut planes =
        frustum.half_spaces.map(|side| side.normal_d()).map(|it| if it.is_finite() { it } else { Vec4::W });
    if !is_shadow {
        // Bevy's cameras see past their far plane.
        planes[FAR_PLANE] = Vec4::W;
    }
    planes
}

/// `Frusta` in cull.wgsl, which explains the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Frusta {
    center: Vec3,
    views: u32,
    half_extents: Vec3,
    room: u32,
    range: Vec2,
    level: Vec2,
    has_range: u32,
    range_uses_center: u32,
    padding: UVec2,
    world_from_entity: Mat4,
    planes: [Planes; VIEWS],
    range_origins: [Vec4; VIEWS],
    view_z: [Vec4; VIEWS],
}

impl Frusta {
    pub fn new(crowd: &Crowd, room: u32, views: &[View]) -> Self {
        let world_from_entity = Mat4::from(crowd.transform);
        let mut frusta = Self { views: views.len() as u32, room, world_from_entity, ..Self::zeroed() };
        if let Some(bounds) = crowd.bounds {
            (frusta.center, frusta.half_extents) = (bounds.center.into(), bounds.half_extents.into());
        }
        (frusta.range, frusta.level) = (crowd.range_band.shown(), crowd.level_band.shown());
        frusta.has_range = ([crowd.range_band, crowd.level_band] != [Band::EVERYWHERE; 2]).into();
        frusta.range_uses_center = crowd.range_uses_center.into();
        let into_entity = world_from_entity.transpose();
        for (index, view) in views.iter().enumerate() {
            // Otherwise the planes stay zero, and nothing is behind them.
            if crowd.is_culled && crowd.bounds.is_some() {
                frusta.planes[index] = view.planes.map(|plane| into_entity * plane);
            }
            frusta.range_origins[index] = view.range_origin.extend(1.0);
            frusta.view_z[index] = into_entity * view.view_z;
        }
        frusta
    }
}
