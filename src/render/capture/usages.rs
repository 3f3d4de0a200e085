//! Gives each source the usage that capturing it takes.

use bevy::{
    prelude::*,
    render::{renderer::RenderAdapterInfo, storage::ShaderBuffer},
};
use wgpu::{BufferUsages, TextureUsages};

use super::{receive::Progress, request::Source, shapes::image_shape};

pub(super) fn let_depths_be_read(
    captures: Query<&Progress>,
    mut cameras: Query<(&mut Camera3d, Option<&Msaa>)>,
    adapter: Option<Res<RenderAdapterInfo>>,
) {
    for capture in &captures {
        let Source::Depth(camera) = capture.source else { continue };
        let Ok((mut camera, msaa)) = cameras.get_mut(camera) else { continue };
        // wgpu cannot make such a texture on GL, and the capture is refused.
        let is_gl = adapter.as_ref().is_some_and(|adapter| adapter.backend == wgpu::Backend::Gl);
        let mut usage = TextureUsages::from(camera.depth_texture_usages);
        usage.set(TextureUsages::TEXTURE_BINDING, !is_gl || msaa.is_none_or(|msaa| *msaa == Msaa::Off));
        if usage != camera.depth_texture_usages.into() {
            camera.depth_texture_usages = usage.into();
        }
    }
}

/// Every asset that could be captured gets the usage just before Bevy uploads it. Adding it when a capture comes
/// would have Bevy make the asset anew, without what the renderer has drawn into it.
pub(super) fn let_assets_be_copied(
    mut image_events: MessageReader<AssetEvent<Image>>,
    mut buffer_events: MessageReader<AssetEvent<ShaderBuffer>>,
    mut images: ResMut<Assets<Image>>,
    mut buffers: ResMut<Assets<ShaderBuffer>>,
) {
    for id in uploaded(&mut image_events) {
        let Some(image) = images.bypass_change_detection().get_mut_untracked(id) else { continue };
        if image_shape(image).is_ok() {
            image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        }
    }
    for id in uploaded(&mut buffer_events) {
        let Some(buffer) = buffers.bypass_change_detection().get_mut_untracked(id) else { continue };
        let description = &mut buffer.buffer_description;
        // Bevy goes by the data, which may be about to leave the main world.
        description.size = buffer.data.as_ref().map_or(description.size, |data| data.len() as u64);
        if !description.usage.contains(BufferUsages::MAP_READ) {
            description.usage |= BufferUsages::COPY_SRC;
        }
    }
}

fn uploaded<'a, A: Asset>(events: &'a mut MessageReader<AssetEvent<A>>) -> impl Iterator<Item = AssetId<A>> + 'a {
    events.read().filter_map(|event| match *event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
        _ => None,
    })
}
