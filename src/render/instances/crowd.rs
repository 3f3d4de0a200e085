//! What the render world knows of each mesh of a [`ClInstances`].

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, VisibilityRange},
    },
    light::{NotShadowReceiver, TransmittedShadowReceiver},
    math::Affine3A,
    mesh::MeshTag,
    pbr::{MeshFlags, PreviousGlobalTransform},
    prelude::*,
    render::{
        Extract,
        render_resource::CachedRenderPipelineId,
        sync_world::{MainEntity, MainEntityHashMap},
        view::RetainedViewEntity,
    },
};

use super::{
    component::ClInstances,
    levels::Band,
    pack::{Instances, Packed},
    parts::{Part, Skin},
    pipelines::Variant,
    proxy::CulledOnDevice,
};
use crate::driver::lock;

/// The entity of a [`ClInstances`], and one of its levels of detail.
pub(super) type LevelId = (Entity, usize);

/// The instances of one mesh: that of the entity itself, or of one of its parts.
pub(super) struct Crowd {
    /// None while there is nothing to draw. Bevy's own draw of the entity is held back all the same.
    pub instances: Option<Instances>,
    pub mesh: AssetId<Mesh>,
    pub skin: Option<Skin>,
    pub level: LevelId,
    /// Where that level shows.
    pub level_band: Band,
    /// Of one instance.
    pub bounds: Option<Aabb>,
    /// False if the game has given the entity `NoFrustumCulling`.
    pub is_culled: bool,
    /// That of the game's `VisibilityRange`.
    pub range_band: Band,
    pub range_uses_center: bool,
    pub tag: Option<u32>,
    pub transform: Affine3A,
    pub previous_transform: Affine3A,
    /// All but the index of its range.
    pub flags: MeshFlags,
}

impl Crowd {
    /// Bevy's shadows do not fade.
    pub fn variant(&self, is_shadow: bool) -> Variant {
        Variant {
            is_posed: self.skin.is_some(),
            range_fades: !is_shadow && self.range_band.is_fading(),
            level_fades: !is_shadow && self.level_band.is_fading(),
        }
    }
}

#[derive(Resource, Default)]
pub(super) struct Crowds(pub MainEntityHashMap<Crowd>);

/// An item that Bevy has queued for a crowd, in one phase of one view.
pub(super) struct Item {
    pub view: RetainedViewEntity,
    pub entity: MainEntity,
    pub is_shadow: bool,
    /// What Bevy would draw one mesh with.
    pub pipeline: CachedRenderPipelineId,
}

/// This frame's items.
#[derive(Resource, Default)]
pub(super) struct Queued(pub Vec<Item>);

pub(super) fn any_crowds(crowds: Res<Crowds>) -> bool {
    !crowds.0.is_empty()
}

pub(super) fn extract_crowds(
    entities: Extract<
        Query<
            (
                Entity,
                &Mesh3d,
                (Option<&Part>, Option<&ChildOf>, Option<&Aabb>, Option<&MeshTag>),
                (&GlobalTransform, Option<&PreviousGlobalTransform>),
                (Has<NotShadowReceiver>, Has<TransmittedShadowReceiver>),
            ),
            Or<(With<ClInstances>, With<Part>)>,
        >,
    >,
    owners: Extract<Query<(&ClInstances, Has<CulledOnDevice>, Option<&VisibilityRange>)>>,
    given_bounds: Extract<Query<Option<&Aabb>, With<NoAutoAabb>>>,
    packed: Extract<Res<Packed>>,
    mut crowds: ResMut<Crowds>,
    mut queued: ResMut<Queued>,
) {
    let mut packed = lock(&packed.0);
    queued.0.clear();
    crowds.0.clear();
    for (entity, mesh, settings, (transform, previous), (is_unshadowed, transmits_shadows)) in &entities {
        let (part, parent, bounds, tag) = settings;
        let (owner, level) = part.zip(parent).map_or((entity, 0), |(part, parent)| (parent.0, part.level));
        // The part of a disabled entity has no instances.
        let (margins, is_culled, range) =
            owners.get(owner).map_or((&[][..], false, None), |(it, is_culled, range)| (&it.margins, is_culled, range));
        let transform = transform.affine();
        let mut flags = MeshFlags::empty();
        flags.set(MeshFlags::SHADOW_RECEIVER, !is_unshadowed);
        flags.set(MeshFlags::TRANSMITTED_SHADOW_RECEIVER, transmits_shadows);
        flags.set(MeshFlags::SIGN_DETERMINANT_MODEL_3X3, transform.matrix3.determinant().is_sign_positive());
        let crowd = Crowd {
            instances: packed.remove(&entity),
            mesh: mesh.id(),
            skin: part.and_then(|part| part.skin.clone()),
            level: (owner, level),
            level_band: Band::of_level(margins, level),
            bounds: given_bounds.get(owner).unwrap_or(bounds).copied(),
            is_culled,
            range_band: range.map_or(Band::EVERYWHERE, Band::of_range),
            range_uses_center: range.is_some_and(|range| range.use_aabb),
            tag: tag.map(|tag| tag.0),
            transform,
            previous_transform: previous.map_or(transform, |previous| previous.0),
            flags,
        };
        crowds.0.insert(entity.into(), crowd);
    }
}
