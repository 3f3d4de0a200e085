//! A material keeps the texture or buffer that it was prepared with, so after a shared asset has
//! changed size, those that use it are marked as changed. A sprite keeps its bounds in the same way.

use bevy::{
    asset::{ReflectAsset, UntypedAssetId},
    camera::{primitives::Aabb, visibility::VisibilityClass},
    prelude::*,
    reflect::ReflectRef,
    render::storage::ShaderBuffer,
};

/// Bevy may prepare a material before the asset in the same frame, so it is marked in the next too.
const FRAMES: u8 = 2;

/// A material that the game has named.
#[derive(Clone, Copy, Debug)]
pub(super) struct Material {
    id: UntypedAssetId,
    mark: fn(&mut World, UntypedAssetId),
}

impl Material {
    pub fn new<M: Asset>(id: AssetId<M>) -> Self {
        let mark = |world: &mut World, id: UntypedAssetId| {
            let Some(mut materials) = world.get_resource_mut::<Assets<M>>() else { return };
            if let Some(material) = materials.get_mut(id.typed_unchecked::<M>()) {
                material.into_inner();
            }
        };
        Self { id: id.untyped(), mark }
    }
}

struct Refresh {
    asset: UntypedAssetId,
    named: Vec<Material>,
    frames: u8,
}

#[derive(Resource, Default)]
pub(super) struct Refreshes(Vec<Refresh>);

impl Refreshes {
    pub(super) fn add(&mut self, asset: UntypedAssetId, named: &[Material]) {
        self.0.push(Refresh { asset, named: named.to_vec(), frames: FRAMES });
    }
}

pub(super) fn any_due(refreshes: Res<Refreshes>) -> bool {
    !refreshes.0.is_empty()
}

pub(super) fn refresh_materials(world: &mut World) {
    let mut due = std::mem::take(&mut world.resource_mut::<Refreshes>().0);
    for material in due.iter().flat_map(|refresh| &refresh.named) {
        (material.mark)(world, material.id);
    }

    let changed: Vec<_> = due.iter().map(|refresh| refresh.asset).collect();
    let registry = world.resource::<AppTypeRegistry>().clone();
    for (_, kind) in registry.read().iter_with_data::<ReflectAsset>() {
        let components = world.components();
        if !components.get_valid_id(kind.assets_resource_type_id()).is_some_and(|id| world.contains_resource_by_id(id))
        {
            continue;
        }
        let is_user = |id: &_| kind.get(world, *id).is_some_and(|asset| uses(asset.as_partial_reflect(), &changed));
        for id in kind.ids(world).filter(is_user).collect::<Vec<_>>() {
            kind.get_mut(world, id);
        }
    }

    if due.iter().any(|refresh| refresh.frames == FRAMES && refresh.asset.try_typed::<Image>().is_ok()) {
        refresh_sprites(world);
    }

    due.retain_mut(|refresh| {
        refresh.frames -= 1;
        refresh.frames > 0
    });
    world.resource_mut::<Refreshes>().0 = due;
}

/// Bevy measures a sprite again when its component changes. This crate does not depend on that type, so it is
/// found as the visibility class of whatever has bounds and no mesh.
fn refresh_sprites(world: &mut World) {
    let mut sprites =
        world.query_filtered::<(Entity, &VisibilityClass), (With<Aabb>, Without<Mesh2d>, Without<Mesh3d>)>();
    let classes = sprites.iter(world).flat_map(|(entity, classes)| classes.iter().map(move |class| (entity, *class)));
    let components = classes.filter_map(|(entity, class)| Some((entity, world.components().get_valid_id(class)?)));
    for (entity, component) in components.collect::<Vec<_>>() {
        if let Some(mut sprite) = world.get_mut_by_id(entity, component) {
            sprite.set_changed();
        }
    }
}

/// Whether `value` holds a handle to one of `assets`.
fn uses(value: &dyn PartialReflect, assets: &[UntypedAssetId]) -> bool {
    /// Longer lists are data, such as vertices.
    const LONGEST_LIST: usize = 4096;
    let image = value.try_downcast_ref::<Handle<Image>>().map(UntypedAssetId::from);
    if let Some(id) = image.or(value.try_downcast_ref::<Handle<ShaderBuffer>>().map(UntypedAssetId::from)) {
        return assets.contains(&id);
    }
    let used = |field| uses(field, assets);
    match value.reflect_ref() {
        ReflectRef::Struct(fields) => fields.iter_fields().any(|(_, field)| used(field)),
        ReflectRef::TupleStruct(fields) => fields.iter_fields().any(used),
        ReflectRef::Enum(variant) => variant.iter_fields().any(|field| used(field.value())),
        ReflectRef::Array(items) if items.len() <= LONGEST_LIST => items.iter().any(used),
        ReflectRef::List(items) if items.len() <= LONGEST_LIST => items.iter().any(used),
        _ => false,
    }
}
