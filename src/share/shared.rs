//! The component that shows a buffer or image to the renderer as an asset.

use bevy::{
    asset::UntypedAssetId,
    ecs::{entity::EntityHashMap, system::SystemParam},
    prelude::*,
    render::storage::ShaderBuffer,
};

use super::{Channel, ClSharing, Outbox, Stamp, assets::extent, delivery::Addressee, materials::Material};
use crate::{
    compute::{MemoryRef, Reporter, Stop, Storage},
    driver::ClError,
};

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
#[derive(Component, Clone, Debug)]
pub struct ClShared {
    pub(super) asset: SharedAsset,
    pub(super) materials: Vec<Material>,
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
        Self { asset, materials: Vec::new() }
    }

    /// Shows a `ClImage` as `image`, which takes its size and format and keeps its own sampler.
    pub fn image(image: Handle<Image>) -> Self {
        Self::new(SharedAsset::Image(image))
    }

    /// Shows a `ClBuffer` as `buffer`, which takes its size.
    pub fn buffer(buffer: Handle<ShaderBuffer>) -> Self {
        Self::new(SharedAsset::Buffer(buffer))
    }

    /// Shows a `ClBuffer` as the vertices of `mesh`. It has to hold all of them, laid out as
    /// [`Mesh::create_packed_vertex_buffer_data`] gives them. Bevy culls by the mesh's own
    /// positions, so add `NoFrustumCulling` where the vertices move far.
    pub fn mesh(mesh: Handle<Mesh>) -> Self {
        Self::new(SharedAsset::Mesh(mesh))
    }

    /// Refreshes `material` when the asset changes size. Materials that are registered with
    /// `register_asset_reflect`, as Bevy's own are, are found without this.
    pub fn with_material<M: Asset>(mut self, material: &Handle<M>) -> Self {
        self.materials.push(Material::new(material.id()));
        self
    }
}

#[derive(Default)]
pub(super) struct Share {
    /// Whether the asset has the memory's shape, or why it cannot.
    pub fit: Option<Result<(), ClError>>,
    channel: Channel,
    sent: Option<(UntypedAssetId, Stamp)>,
    /// Whether it waits for a job on another queue.
    postponed: bool,
    reported: Option<ClError>,
}

#[derive(Resource, Default)]
pub(super) struct Shares {
    pub link: Option<u64>,
    pub by_entity: EntityHashMap<Share>,
}

#[derive(SystemParam)]
pub(super) struct Sender<'w, 's> {
    sharing: If<ResMut<'w, ClSharing>>,
    storage: Storage<'w, 's>,
    outbox: ResMut<'w, Outbox>,
}

impl Sender<'_, '_> {
    fn send(&mut self, entity: Entity, asset: &SharedAsset, share: &mut Share) -> Result<(), Stop> {
        share.postponed = false;
        share.fit.clone().ok_or(Stop::Wait)??;
        // Memory that has failed has had its own report.
        let memory = self.storage.get(entity.into()).map_err(|_| Stop::Wait)?;
        let now = Some((asset.id(), Stamp::of(&memory)));
        if now == share.sent && !share.channel.has_missed() || memory.bytes() == 0 {
            return Ok(());
        }
        share.sent = None;
        if memory.whole().is_written_elsewhere() {
            share.postponed = true;
            return Ok(());
        }
        let (parcel, pitch) = share.channel.send_memory(&mut self.sharing, &memory)?;
        let addressee = match (asset, &memory) {
            (SharedAsset::Image(handle), &MemoryRef::Image(image, format)) => {
                let size = extent(UVec3::from_array(image.size().map(|side| side as u32)));
                Addressee::Image { id: handle.id(), size, format, pitch }
            }
            (SharedAsset::Buffer(handle), MemoryRef::Buffer(_)) => Addressee::Buffer(handle.id()),
            (SharedAsset::Mesh(handle), MemoryRef::Buffer(_)) => Addressee::Mesh(handle.id()),
            _ => return Err(Stop::Wait),
        };
        self.outbox.post_to_asset(parcel, addressee);
        share.sent = now;
        Ok(())
    }
}

/// Catches the result of a job on another queue, before the job starts again.
pub(super) fn send_postponed(mut shares: ResMut<Shares>, shared: Query<&ClShared>, mut sender: Sender) {
    for (&entity, share) in shares.by_entity.iter_mut().filter(|(_, share)| share.postponed) {
        if let Ok(shared) = shared.get(entity) {
            // `send_shares` meets any error again, and reports it.
            let _ = sender.send(entity, &shared.asset, share);
        }
    }
}

#[derive(SystemParam)]
pub(super) struct Uploads<'w, 's> {
    images: MessageReader<'w, 's, AssetEvent<Image>>,
    buffers: MessageReader<'w, 's, AssetEvent<ShaderBuffer>>,
    meshes: MessageReader<'w, 's, AssetEvent<Mesh>>,
}

/// The assets that Bevy is about to upload anew, over what was shared.
fn uploaded<'a, A: Asset>(events: &'a mut MessageReader<AssetEvent<A>>) -> impl Iterator<Item = UntypedAssetId> + 'a {
    events.read().filter_map(|event| match event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id.untyped()),
        _ => None,
    })
}

pub(super) fn send_shares(
    mut shares: ResMut<Shares>,
    shared: Query<(Entity, &ClShared)>,
    mut uploads: Uploads,
    mut sender: Sender,
    mut reporter: Reporter,
) {
    let _span = tracing::debug_span!("OpenCL share").entered();
    let Uploads { images, buffers, meshes } = &mut uploads;
    let overwritten: std::collections::HashSet<_> =
        uploaded(images).chain(uploaded(buffers)).chain(uploaded(meshes)).collect();
    for (entity, ClShared { asset, .. }) in &shared {
        let Some(share) = shares.by_entity.get_mut(&entity) else { continue };
        share.sent.take_if(|(id, _)| overwritten.contains(id));
        let error = match sender.send(entity, asset, share) {
            Err(Stop::Fail(error)) => Some(error.about(format_args!("`ClShared` on {entity}"))),
            _ => None,
        };
        reporter.report_new(entity, error.as_ref(), &mut share.reported);
    }
}
