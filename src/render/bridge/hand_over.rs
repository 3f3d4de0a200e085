//! The pass that sends a shared buffer or image to the renderer.

use std::{collections::HashSet, sync::Mutex};

use bevy::{asset::UntypedAssetId, prelude::*, render::storage::ShaderBuffer};

use super::{
    assets::{Fits, extent},
    channel::Channel,
    delivery::{AssetTarget, Outbox},
    indices::{IndexPacker, SentIndices},
    shared::{ClShared, SharedAsset},
    sharing::ClSharing,
};
use crate::{
    driver::{ClError, Result, lock},
    memory::MemoryRef,
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    render::stamp::Stamp,
    schedule::{self, Stage},
};

/// The state of a [`ClShared`].
#[derive(Default)]
pub struct HandOver {
    packer: IndexPacker,
    sent: Sent,
}

#[derive(Default)]
struct Sent {
    /// The [`ClSharing::id`] that the rest belongs to.
    link: Option<u64>,
    /// When the pass last ran.
    frame: u64,
    channel: Channel,
    last: Option<(UntypedAssetId, Stamp)>,
    indices: Option<(UntypedAssetId, SentIndices)>,
}

/// The assets that Bevy is about to upload anew, over what was shared.
#[derive(Resource, Default)]
pub(super) struct Overwritten(HashSet<UntypedAssetId>);

/// The entities whose memory a job on another queue was still writing.
#[derive(Resource, Default)]
pub(super) struct Postponed(Mutex<Vec<Entity>>);

/// It reads the memory of its own entity, as that is at the end of each frame.
impl ClPass for ClShared {
    type State = HandOver;

    fn uses(&self, uses: &mut Uses) {
        for buffer in self.geometry.buffers() {
            uses.read(buffer);
        }
        uses.read_own();
    }

    fn prepare(&self, state: &mut HandOver, cx: &mut Prepare) -> Result<Readiness> {
        if !self.geometry.is_given() {
            return Ok(Readiness::Ready);
        }
        state.packer.prepare(self.geometry, cx).map_err(about(cx.entity()))
    }

    fn record(&self, state: &mut HandOver, cx: &mut Record) -> Result<()> {
        self.send(state, cx).map_err(about(cx.entity()))
    }
}

fn about(entity: Entity) -> impl Fn(ClError) -> ClError {
    move |error| error.about(format_args!("`ClShared` on {entity}"))
}

impl ClShared {
    fn send(&self, HandOver { packer, sent }: &mut HandOver, cx: &Record) -> Result<()> {
        let (world, entity) = (cx.world(), cx.entity());
        let Some(sharing) = world.get_resource::<ClSharing>() else { return Ok(()) };
        if sent.link != Some(sharing.id) {
            *sent = Sent { link: Some(sharing.id), ..default() };
        }
        // Anything may have happened to the asset while the entity was disabled.
        let last_frame = std::mem::replace(&mut sent.frame, cx.frame());
        let has_missed_frames = last_frame + 1 < cx.frame();
        let overwritten = &world.resource::<Overwritten>().0;
        let is_lost = |id: &_| has_missed_frames || *id != self.asset.id() || overwritten.contains(id);
        sent.last.take_if(|(id, _)| is_lost(id));
        sent.indices.take_if(|(id, _)| is_lost(id));
        // The asset may be loading, and memory that has failed has had its own report.
        let fit = world.resource::<Fits>().of(entity).transpose()?;
        let (Some(()), Ok(memory)) = (fit, cx.slots.get(entity.into())) else { return Ok(()) };
        if let (SharedAsset::Mesh(mesh), true) = (&self.asset, self.geometry.is_given()) {
            // The indices belong with the vertices, so neither goes ahead.
            let mut all = self.geometry.buffers().chain([entity.into()]).flat_map(|slice| cx.slots.get(slice));
            if all.any(|memory| memory.whole().is_written_elsewhere()) {
                lock(&world.resource::<Postponed>().0).push(entity);
                return Ok(());
            }
            let (_, indices) = sent.indices.get_or_insert_with(|| (self.asset.id(), default()));
            packer.send(indices, (mesh.id(), self.geometry, memory.bytes()), sharing, cx)?;
        }
        let now = Some((self.asset.id(), Stamp::of(&memory)));
        // An empty mesh has a count of zero, but a shader can bind no less than one element of a buffer.
        let needs_nothing = memory.bytes() == 0 && !matches!(self.asset, SharedAsset::Buffer(_));
        if now == sent.last && !sent.channel.has_missed() || needs_nothing {
            return Ok(());
        }
        let is_settled = sent.last.take().is_some() && !sent.channel.has_missed() && last_frame < cx.frame();
        if memory.whole().is_written_elsewhere() {
            lock(&world.resource::<Postponed>().0).push(entity);
            return Ok(());
        }
        let (transfer, pitch) = match is_settled {
            true => sent.channel.send_memory_again(sharing, &memory)?,
            false => sent.channel.send_memory(sharing, &memory)?,
        };
        let target = match (&self.asset, &memory) {
            (SharedAsset::Image(handle), &MemoryRef::Image(ref image, format)) => {
                let size = extent(UVec3::from_array(image.size().map(|side| side as u32)));
                AssetTarget::Image { id: handle.id(), size, format, pitch, has_mips: self.has_mips }
            }
            (SharedAsset::Buffer(handle), MemoryRef::Buffer(_)) => AssetTarget::Buffer(handle.id()),
            (SharedAsset::Mesh(handle), MemoryRef::Buffer(_)) => AssetTarget::Mesh(handle.id()),
            _ => return Ok(()),
        };
        world.resource::<Outbox>().post_to_asset(transfer, target);
        sent.last = now;
        Ok(())
    }
}

/// Catches the result of a job on another queue, before the job starts again.
pub(super) fn send_postponed(world: &mut World) {
    let postponed = std::mem::take(&mut *lock(&world.resource::<Postponed>().0));
    if !postponed.is_empty() {
        schedule::run_stage(world, Stage::HandOver, Some(&postponed));
    }
}

pub(super) fn send_shares(world: &mut World) {
    let _span = tracing::debug_span!("OpenCL share").entered();
    schedule::run_stage(world, Stage::HandOver, None);
}

fn uploaded<'a, A: Asset>(events: &'a mut MessageReader<AssetEvent<A>>) -> impl Iterator<Item = UntypedAssetId> + 'a {
    events.read().filter_map(|event| match event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id.untyped()),
        _ => None,
    })
}

pub(super) fn find_overwritten(
    mut images: MessageReader<AssetEvent<Image>>,
    mut buffers: MessageReader<AssetEvent<ShaderBuffer>>,
    mut meshes: MessageReader<AssetEvent<Mesh>>,
    mut overwritten: ResMut<Overwritten>,
) {
    overwritten.0 = uploaded(&mut images).chain(uploaded(&mut buffers)).chain(uploaded(&mut meshes)).collect();
}
