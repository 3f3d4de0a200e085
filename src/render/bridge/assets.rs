//! Gives each shared asset the size and format of its memory.

use bevy::{
    asset::{AssetMut, RenderAssetUsages, UntypedAssetId},
    ecs::{entity::EntityHashMap, system::SystemParam},
    platform::collections::HashMap,
    prelude::*,
    render::{renderer::RenderDevice, storage::ShaderBuffer},
};
use wgpu::{Extent3d, TextureDimension, TextureUsages, TextureViewDimension};

use super::{
    materials::Refreshes,
    meshes::{self, RenderMeshSizes},
    mips,
    shared::{ClShared, SharedAsset},
    sharing::ClSharing,
};
use crate::{
    disabling::EvenDisabled,
    driver::{ImageType, Result, fail},
    memory::{ClBuffer, ClImage, ClSlice, texture_formats},
    schedule::{self, Backlog, Preparation},
};

/// For each entity whose asset has loaded: whether that has the memory's shape, or why it cannot.
#[derive(Resource, Default)]
pub(super) struct Fits {
    link: Option<u64>,
    by_entity: EntityHashMap<Result<()>>,
    /// The entity that each asset shows: the first that shared it, for as long as that does and is enabled.
    owners: HashMap<UntypedAssetId, Entity>,
}

impl Fits {
    pub fn of(&self, entity: Entity) -> Option<Result<()>> {
        self.by_entity.get(&entity).cloned()
    }

    fn find_owners(&mut self, enabled: &Query<(Entity, &ClShared)>) {
        self.owners.retain(|asset, owner| enabled.get(*owner).is_ok_and(|(_, shared)| shared.asset.id() == *asset));
        for (entity, shared) in enabled {
            if self.owners.try_insert(shared.asset.id(), entity).is_ok() {
                // It may have been refused while another had the asset.
                if self.by_entity.get(&entity).is_some_and(Result::is_err) {
                    self.by_entity.remove(&entity);
                }
            }
        }
    }
}

#[derive(SystemParam)]
pub(super) struct Targets<'w> {
    images: ResMut<'w, Assets<Image>>,
    buffers: ResMut<'w, Assets<ShaderBuffer>>,
    meshes: ResMut<'w, Assets<Mesh>>,
}

/// Assets are fitted before `ClSystems::Prepare`, so the calls that change sizes are made here.
pub(super) fn prepare_sizes(world: &mut World) {
    schedule::prepare_some(world, |step| step != Preparation::Canvases);
}

pub(super) fn fit_assets(
    sharing: Option<Res<ClSharing>>,
    renderer: Option<Res<RenderDevice>>,
    shared: Query<(Entity, &ClShared, Option<&ClBuffer>, Option<&ClImage>), EvenDisabled>,
    enabled: Query<(Entity, &ClShared)>,
    (all_buffers, backlog): (Query<&ClBuffer, EvenDisabled>, Backlog),
    mut mesh_sizes: ResMut<RenderMeshSizes>,
    mut fits: ResMut<Fits>,
    mut targets: Targets,
    mut refreshes: ResMut<Refreshes>,
) {
    let link = sharing.as_ref().map(|sharing| sharing.id);
    let is_same_link = std::mem::replace(&mut fits.link, link) == link;
    fits.by_entity.retain(|&entity, _| is_same_link && shared.contains(entity));
    // With no OpenCL too, so that the game can still draw what uses the assets.
    let Some(renderer) = renderer.as_ref().map(|renderer| renderer.wgpu_device()) else { return };
    let told_sizes = std::mem::take(&mut mesh_sizes.0);
    fits.find_owners(&enabled);

    for (entity, shared, buffer, image) in &shared {
        if let Some(&owner) = fits.owners.get(&shared.asset.id()).filter(|owner| **owner != entity) {
            let error = fail!(Invalid, "its asset shows the memory of {owner} already; give it an asset of its own");
            fits.by_entity.insert(entity, Err(error));
            continue;
        }
        // The asset keeps what it shows until the hand-over goes on.
        let mut memory = shared.geometry.buffers().map(|slice| slice.entity).chain([entity]);
        if fits.by_entity.contains_key(&entity) && memory.any(|entity| backlog.awaits_write(entity)) {
            continue;
        }
        // None while the asset is loading; else whether it was changed.
        let changed = match (&shared.asset, buffer, image) {
            (SharedAsset::Image(_) | SharedAsset::Buffer(_), ..) if shared.bounds.is_some() => {
                Some(Err(fail!(Invalid, "`with_bounds` is for a mesh; leave it out, or use `ClShared::mesh`")))
            }
            (SharedAsset::Image(handle), None, Some(image)) if !shared.geometry.is_given() => {
                targets.images.get_mut(handle).map(|asset| fit_image(asset, image, shared.has_mips, renderer))
            }
            (SharedAsset::Buffer(_) | SharedAsset::Mesh(_), ..) if shared.has_mips => {
                Some(Err(fail!(Invalid, "only an image has mip levels; leave out `with_mips`")))
            }
            (SharedAsset::Image(_) | SharedAsset::Buffer(_), ..) if shared.geometry.is_given() => {
                Some(Err(fail!(Invalid, "only a mesh has indices and a count; use `ClShared::mesh`")))
            }
            (SharedAsset::Mesh(handle), Some(buffer), _) if shared.geometry.is_given() => {
                // Indices that are missing are reported when the hand-over is prepared.
                let len = |slice: ClSlice| all_buffers.get(slice.entity).map_or(0, |all| slice.len_within(all));
                let (bytes, indices) = (byte_size(buffer), shared.geometry.indices.map(len));
                let resize = |mesh| meshes::resize(mesh, bytes, indices, shared.mesh_bounds(), &renderer.limits());
                targets.meshes.get_mut(handle).map(resize)
            }
            (SharedAsset::Buffer(handle), Some(buffer), _) => {
                targets.buffers.get_mut(handle).map(|asset| fit_buffer(asset, buffer, renderer))
            }
            (SharedAsset::Mesh(handle), Some(buffer), _) => targets.meshes.get(handle).and_then(|mesh| {
                let size = match mesh.try_attributes() {
                    Ok(_) => Some([mesh.count_vertices() as u64, mesh.get_vertex_size()]),
                    Err(_) => {
                        *mesh_sizes.0.entry(handle.id()).or_insert(told_sizes.get(&handle.id()).copied().flatten())
                    }
                };
                Some(meshes::check(mesh, size?, byte_size(buffer)).map(|()| false))
            }),
            (SharedAsset::Image(_), ..) => {
                Some(Err(fail!(Invalid, "`ClShared::image` needs a `ClImage` on its entity, and no `ClBuffer`")))
            }
            _ => Some(Err(fail!(Invalid, "`ClShared::buffer` and `ClShared::mesh` need a `ClBuffer` on their entity"))),
        };
        match (&changed, &shared.asset) {
            (Some(Ok(true)), asset @ (SharedAsset::Image(_) | SharedAsset::Buffer(_))) => {
                refreshes.add(asset.id(), &shared.materials)
            }
            (Some(Err(_)), SharedAsset::Buffer(handle)) => {
                if let Some(asset) = targets.buffers.get_mut(handle) {
                    fill_if_empty(asset, buffer);
                }
            }
            _ => {}
        }
        // An asset that is for the render world alone leaves this one.
        if let Some(changed) = changed {
            fits.by_entity.insert(entity, changed.map(drop));
        }
    }
}

pub(crate) fn extent(size: UVec3) -> Extent3d {
    Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z }
}

/// How `asset` is seen once it has the shape of `image`. A cube stays a cube, because its users could bind nothing else.
fn view_dimension(asset: &Image, image: &ClImage) -> Result<TextureViewDimension> {
    const FACES: u32 = 6;
    let size = image.size_on_device();
    let is_cubes = image.image_type == ImageType::D2Array && size.x == size.y && size.z.is_multiple_of(FACES);
    match (asset.texture_view_descriptor.as_ref().and_then(|view| view.dimension), image.image_type) {
        (Some(TextureViewDimension::Cube), _) if is_cubes && size.z == FACES => Ok(TextureViewDimension::Cube),
        (Some(TextureViewDimension::CubeArray), _) if is_cubes => Ok(TextureViewDimension::CubeArray),
        (Some(TextureViewDimension::Cube | TextureViewDimension::CubeArray), _) => Err(fail!(
            Invalid,
            "the asset is a cube map, but the image measures {size}; use `ClImage::new_2d_array` with six square \
             layers for each cube"
        )),
        (_, ImageType::D3) => Ok(TextureViewDimension::D3),
        (_, ImageType::D2Array) => Ok(TextureViewDimension::D2Array),
        _ => Ok(TextureViewDimension::D2),
    }
}

fn fit_image(mut asset: AssetMut<Image>, image: &ClImage, has_mips: bool, renderer: &wgpu::Device) -> Result<bool> {
    let (size, format, limits) = (image.size_on_device(), image.format(), renderer.limits());
    let flat = UVec2::splat(limits.max_texture_dimension_2d);
    let (dimension, limit) = match image.image_type {
        ImageType::D3 => (TextureDimension::D3, UVec3::splat(limits.max_texture_dimension_3d)),
        ImageType::D2Array => (TextureDimension::D2, flat.extend(limits.max_texture_array_layers)),
        _ => (TextureDimension::D2, flat.extend(1)),
    };
    let view = view_dimension(&asset, image)?;
    let mut usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST | TextureUsages::COPY_SRC;
    let mut levels = 1;
    if has_mips {
        mips::check(image.image_type, format, renderer)?;
        (usage, levels) = (usage | TextureUsages::RENDER_ATTACHMENT, extent(size).max_mips(dimension));
    }
    let now = asset.texture_descriptor.clone();
    if (now.size, now.format, now.dimension, now.mip_level_count) == (extent(size), format, dimension, levels)
        && now.usage.contains(usage)
        && asset.asset_usage == RenderAssetUsages::all()
    {
        return Ok(false);
    }

    let usable = || texture_formats().filter(|format| renderer.features().contains(format.required_features()));
    if !usable().any(|usable| usable == format) {
        return Err(fail!(Unsupported, "{format:?} cannot be shared; use one of {:?}", usable().collect::<Vec<_>>()));
    }
    if size.min_element() == 0 || size.cmpgt(limit).any() {
        return Err(fail!(Invalid, "the renderer's textures measure from 1 to {limit}, unlike {size}"));
    }
    let mut new = Image::new_uninit(extent(size), dimension, format, RenderAssetUsages::all());
    let mut view = wgpu::TextureViewDescriptor { dimension: Some(view), ..default() };
    // Other usages, such as being a camera's target, and a view as sRGB, are kept only for a format that had them.
    if now.format == format && now.dimension == dimension {
        usage |= now.usage;
        new.texture_descriptor.view_formats = now.view_formats;
        if let Some(old) = &asset.texture_view_descriptor {
            (view.format, view.usage) = (old.format, old.usage);
        }
    }
    let description = &mut new.texture_descriptor;
    (description.label, description.usage, description.mip_level_count) = (now.label, usage, levels);
    *asset = Image { sampler: asset.sampler.clone(), texture_view_descriptor: Some(view), ..new };
    Ok(true)
}

fn byte_size(buffer: &ClBuffer) -> u64 {
    (buffer.len_on_device() as u64).saturating_mul(buffer.element.size() as u64)
}

fn fit_buffer(mut asset: AssetMut<ShaderBuffer>, buffer: &ClBuffer, renderer: &wgpu::Device) -> Result<bool> {
    let limits = renderer.limits();
    let (bytes, limit) = (byte_size(buffer), limits.max_storage_buffer_binding_size.min(limits.max_buffer_size));
    if bytes > limit {
        return Err(fail!(OutOfMemory, "{bytes} bytes are more than the renderer's limit of {limit} for a buffer"));
    }
    // A shader cannot bind less than one element.
    let size = bytes.max(buffer.element.size().max(1) as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
    let usage = asset.buffer_description.usage | wgpu::BufferUsages::COPY_DST;
    let now = (asset.buffer_description.size, asset.buffer_description.usage, asset.asset_usage);
    if asset.data.is_none() && now == (size, usage, RenderAssetUsages::all()) {
        return Ok(false);
    }
    (asset.data, asset.asset_usage) = (None, RenderAssetUsages::all());
    (asset.buffer_description.size, asset.buffer_description.usage) = (size, usage);
    Ok(true)
}

/// Bevy ends the game if a material binds an empty buffer, so even an asset that cannot be shared gets some bytes.
fn fill_if_empty(mut asset: AssetMut<ShaderBuffer>, buffer: Option<&ClBuffer>) {
    const LEAST: usize = 256;
    if asset.data.is_none() && asset.buffer_description.size == 0 {
        let element = buffer.map_or(0, |buffer| buffer.element.size());
        asset.buffer_description.size = element.max(1).next_multiple_of(LEAST) as u64;
    }
}
