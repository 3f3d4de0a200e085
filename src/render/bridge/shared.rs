//! The component that shows a buffer or image to the renderer as an asset.

use bevy::{
    asset::UntypedAssetId, camera::primitives::Aabb, ecs::entity::MapEntities, math::bounding::Aabb3d, prelude::*,
    render::storage::ShaderBuffer,
};

use super::{bounds::EVERYWHERE, materials::Material};
use crate::memory::{ClSlice, clone_with_references};

/// Shows its entity's [`ClImage`](crate::ClImage) or [`ClBuffer`](crate::ClBuffer) to the renderer
/// as an asset. Each frame draws that frame's results; a frame in which nothing wrote the memory
/// costs nothing. The asset's data in the main world is not updated.
///
/// ```
/// # use {bevy::{prelude::*, render::render_resource::TextureFormat}, bevy_opencl::prelude::*};
/// fn setup(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
///     let texture = images.add(Image::default());
///     let canvas = ClImage::new_2d(UVec2::new(640, 480), TextureFormat::Rgba8Unorm);
///     commands.spawn((canvas, ClShared::image(texture.clone())));
///     commands.spawn(ImageNode::new(texture));
/// }
/// ```
#[derive(Component, Clone, Debug, MapEntities)]
#[component(clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClShared {
    pub(super) asset: SharedAsset,
    pub(super) materials: Vec<Material>,
    pub(super) has_mips: bool,
    #[entities]
    pub(super) geometry: Geometry,
    pub(super) bounds: Option<Aabb3d>,
}

/// What the device decides of a mesh, besides its vertices.
#[derive(Clone, Copy, Debug, Default, MapEntities)]
pub(super) struct Geometry {
    #[entities]
    pub indices: Option<ClSlice>,
    #[entities]
    pub count: Option<ClSlice>,
}

impl Geometry {
    pub fn buffers(self) -> impl Iterator<Item = ClSlice> {
        self.indices.into_iter().chain(self.count)
    }

    pub fn is_given(self) -> bool {
        self.buffers().next().is_some()
    }
}

#[derive(Clone, Debug)]
pub(super) enum SharedAsset {
    Image(Handle<Image>),
    Buffer(Handle<ShaderBuffer>),
    Mesh(Handle<Mesh>),
}

impl SharedAsset {
    pub fn id(&self) -> UntypedAssetId {
        match self {
            Self::Image(handle) => handle.into(),
            Self::Buffer(handle) => handle.into(),
            Self::Mesh(handle) => handle.into(),
        }
    }
}

impl ClShared {
    fn new(asset: SharedAsset) -> Self {
        Self { asset, materials: Vec::new(), has_mips: false, geometry: default(), bounds: None }
    }

    pub(super) fn mesh_bounds(&self) -> Aabb3d {
        self.bounds.unwrap_or(EVERYWHERE)
    }

    pub(crate) fn image_id(&self) -> Option<AssetId<Image>> {
        self.asset.id().try_typed().ok()
    }

    /// Shows a `ClImage` as `image`, which takes its size and format. It keeps its own sampler, and a view as
    /// sRGB or as a cube.
    pub fn image(image: Handle<Image>) -> Self {
        Self::new(SharedAsset::Image(image))
    }

    /// Shows a `ClBuffer` as `buffer`, which takes its size.
    pub fn buffer(buffer: Handle<ShaderBuffer>) -> Self {
        Self::new(SharedAsset::Buffer(buffer))
    }

    /// Shows a `ClBuffer` as the vertices of `mesh`. It has to hold all of them, laid out as
    /// [`Mesh::create_packed_vertex_buffer_data`] gives them. The mesh is not culled, unless it has
    /// [bounds](Self::with_bounds).
    pub fn mesh(mesh: Handle<Mesh>) -> Self {
        Self::new(SharedAsset::Mesh(mesh))
    }

    /// Draws a shared mesh by these `u32` indices. The mesh then gives only the layout of a vertex and the topology:
    /// it takes the sizes of the buffers, and follows them.
    pub fn with_indices(mut self, indices: impl Into<ClSlice>) -> Self {
        self.geometry.indices = Some(indices.into());
        self
    }

    /// Draws only the first so many indices, as the first `u32` of `count` says on the device. With no
    /// [indices](Self::with_indices) it counts vertices, and the mesh follows its buffer in the same way.
    pub fn with_count(mut self, count: impl Into<ClSlice>) -> Self {
        self.geometry.count = Some(count.into());
        self
    }

    /// Promises that a shared mesh stays within a box in its own space, so that Bevy can cull it.
    pub fn with_bounds(mut self, bounds: impl Into<Aabb>) -> Self {
        self.bounds = Some(bounds.into().into());
        self
    }

    /// Gives a shared image all its mip levels, so that it does not shimmer from afar. The renderer draws them
    /// whenever the image has changed. It is for 2D images and arrays, in a format that can be filtered.
    pub fn with_mips(mut self) -> Self {
        self.has_mips = true;
        self
    }

    /// Refreshes `material` when the asset changes size. Materials that are registered with
    /// `register_asset_reflect`, as Bevy's own are, are found without this.
    pub fn with_material<M: Asset>(mut self, material: &Handle<M>) -> Self {
        self.materials.push(Material::new(material.id()));
        self
    }
}
