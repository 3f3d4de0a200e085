//! What the render world knows of each [`ClInstances`].

use bevy::{
    camera::{primitives::Aabb, visibility::VisibilityRange},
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
    pack::{Instances, Packed},
    proxy::CulledOnDevice,
};
use crate::driver::lock;

/// One entity's instances.
pub(super) struct Crowd {
    /// None while there is nothing to draw. Bevy's own draw of the entity is held back all the same.
    pub instances: Option<Instances>,
    pub mesh: AssetId<Mesh>,
    /// Of one instance.
    pub bounds: Option<Aabb>,
    /// False if the game has given the entity `NoFrustumCulling`.
    pub is_culled: bool,
    pub range: Option<VisibilityRange>,
    pub tag: Option<u32>,
    pub transform: Affine3A,
    pub previous_transform: Affine3A,
    /// All but the index of its range.
    pub flags: MeshFlags,
}

#[derive(Resource, Default)]
pub(super) struct Crowds(pub MainEntityHashMap<Crowd>);

/// An item that Bevy has queued for a crowd, in one phase of one view.
pub(super) struct Item {
    pub view: RetainedViewEntity,
    pub entity: MainEntity,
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
                (Option<&Aabb>, Has<CulledOnDevice>, Option<&VisibilityRange>, Option<&MeshTag>),
                (&GlobalTransform, Option<&PreviousGlobalTransform>),
                (Has<NotShadowReceiver>, Has<TransmittedShadowReceiver>),
            ),
            With<ClInstances>,
        >,
    >,
    packed: Extract<Res<Packed>>,
    mut crowds: ResMut<Crowds>,
    mut queued: ResMut<Queued>,
) {
    let mut packed = lock(&packed.0);
    queued.0.clear();
    crowds.0.clear();
    for (entity, mesh, settings, (transform, previous), (is_unshadowed, transmits_shadows)) in &entities {
        let (bounds, is_culled, range, tag) = settings;
        let transform = transform.affine();
        let mut flags = MeshFlags::empty();
        flags.set(MeshFlags::SHADOW_RECEIVER, !is_unshadowed);
        flags.set(MeshFlags::TRANSMITTED_SHADOW_RECEIVER, transmits_shadows);
        flags.set(MeshFlags::SIGN_DETERMINANT_MODEL_3X3, transform.matrix3.determinant().is_sign_positive());
        let crowd = Crowd {
            instances: packed.remove(&entity),
            mesh: mesh.id(),
            bounds: bounds.copied(),
            is_culled,
            range: range.cloned(),
            tag: tag.map(|tag| tag.0),
            transform,
            previous_transform: previous.map_or(transform, |previous| previous.0),
            flags,
        };
        crowds.0.insert(entity.into(), crowd);
    }
}
