//! Packs all billboards and ribbons of a frame into one transfer, so that a thousand emitters cost one hand-over.

use bevy::prelude::*;

use super::{
    atlas::{ATTRIBUTE_BYTES, Atlas, Counts, DRAW_BYTES, Plane, Upload},
    cloud::{Cloud, Output},
    component::{ClBlend, ParticleForm},
    draw::{Draw, Flags, Geometry, ParticleUniform, Quads},
    fields::Stamps,
    visibility::CameraView,
};
use crate::{
    driver::{Arg, Buffer, Queue, Result, fail, lock},
    render::{bridge::Channel, kernels::Kernels},
};

/// Up to this many pixels across, a billboard's vertices cost more than its pixels.
const SMALL_PIXELS: f32 = 4.0;
/// A GPU shades the pixels along an edge between two triangles twice. An octagon pays for its longer ones only if it
/// saves so many pixels for each of its width.
const OCTAGON_PIXELS: f32 = 8.0;

#[derive(Default)]
pub(super) struct Billboards {
    kernels: Kernels,
    channel: Channel,
    atlas: Option<Atlas>,
    /// What the atlas holds.
    sent: Vec<(Stamps, Option<Vec4>, f32, UVec4)>,
}

/// A cloud's particles in one order, and the views that draw them so.
struct Batch<'a> {
    cloud: &'a Cloud,
    views: &'a [CameraView],
    /// The row of the matrix that gives the depth to sort by.
    view_z: Option<Vec4>,
    start: Counts,
    /// Where its colours, its axes and its cells start among the attributes.
    attributes: [usize; 3],
}

impl Billboards {
    pub fn prepare(&mut self, output: &mut Output, clouds: &[Cloud]) {
        let (batches, total) = plan(output, clouds);
        if batches.is_empty() {
            (self.channel, self.atlas, self.sent) = default();
        } else if let Err(error) = self.send(output, &batches, total) {
            output.failures.extend(batches.iter().map(|batch| (batch.cloud.entity, error.clone())));
        }
    }

    fn send(&mut self, output: &mut Output, batches: &[Batch], total: Counts) -> Result<()> {
        self.kernels.load(&batches[0].cloud.program, output.sharing.queue.device())?;
        let atlas = match self.atlas.take().filter(|atlas| atlas.suits(total)) {
            Some(atlas) => atlas,
            None => {
                self.sent.clear();
                Atlas::new(output, total)?
            }
        };
        let atlas = &*self.atlas.insert(atlas);

        let stamp = |it: &Batch| (it.cloud.fields.stamps(), it.view_z, it.cloud.particles.stretch_secs, it.settings());
        let stamps: Vec<_> = batches.iter().map(stamp).collect();
        if std::mem::take(&mut self.sent) != stamps || self.channel.has_missed() {
            let (queue, upload) = (output.sharing.queue.clone(), atlas.upload(total));
            let transfer = self.channel.send(output.sharing, upload.bytes, |slot| {
                batches.iter().try_for_each(|batch| batch.pack(&mut self.kernels, &queue, slot, &upload))
            })?;
            output.outbox.post(transfer, upload.destinations);
        }
        self.sent = stamps;

        for batch in batches {
            output.draws.extend(batch.views.iter().map(|view| batch.draw(atlas, view)));
        }
        Ok(())
    }
}

/// Gives each cloud that fits its place. Returns the batches, and what they take in all.
fn plan<'a>(output: &mut Output, clouds: &'a [Cloud]) -> (Vec<Batch<'a>>, Counts) {
    let (mut batches, mut total, most) = (Vec::new(), Counts::default(), Atlas::limit(output));
    for cloud in clouds {
        let (is_sorted, count, flags) = (cloud.sorter.is_some(), cloud.fields.capacity as usize, flags(cloud));
        let groups = cloud.views.chunks(if is_sorted { 1 } else { usize::MAX });
        let lens = [Flags::COLORS, Flags::AXES, Flags::FLIPBOOK].map(|it| count * usize::from(flags.intersects(it)));
        let attributes = total.attributes + lens.iter().sum::<usize>() * groups.len();
        if attributes.max(total.positions + count * groups.len()) > most {
            let error =
                fail!(OutOfMemory, "the renderer has room for {most} billboards in all; use `ClParticles::points`");
            output.failures.push((cloud.entity, error));
            continue;
        }
        for views in groups {
            let (view_z, start) = (is_sorted.then(|| views[0].view_from_model.row(2)), total);
            let attributes = lens.map(|len| {
                total.attributes += len;
                total.attributes - len
            });
            batches.push(Batch { cloud, views, view_z, start, attributes });
            total.positions += count;
            total.draws += 1;
        }
    }
    (batches, total)
}

fn flags(Cloud { particles, fields, .. }: &Cloud) -> Flags {
    let flags = [
        (Flags::RIBBONS, particles.kind != ParticleForm::Billboards),
        (Flags::COLORS, fields.colors.is_present()),
        (Flags::ROTATION, fields.rotations.is_present()),
        (Flags::STRETCH, fields.velocities.is_present()),
        (Flags::FLIPBOOK, fields.frames.is_present()),
        (Flags::TEXTURE, particles.texture.is_some()),
        (Flags::SOFT, particles.softness > 0.0 && particles.blend != ClBlend::Opaque),
        (Flags::LIT, particles.lighting),
    ];
    flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect()
}

impl Batch<'_> {
    /// `settings` of `pack` in billboards.cl.
    fn settings(&self) -> UVec4 {
        let strip_len = if let ParticleForm::Ribbons(len) = self.cloud.particles.kind { len } else { 0 };
        self.cloud.particles.grid.extend(strip_len).extend(self.view_z.is_some().into())
    }

    /// Writes it into `slot`, which has room for the whole of `upload`.
    fn pack(&self, kernels: &mut Kernels, queue: &Queue, slot: &Buffer<u8>, upload: &Upload) -> Result<()> {
        let (fields, size) = (&self.cloud.fields, kernels.at_least(self.cloud.fields.capacity as usize));
        let mut order = None;
        if let (Some(view_z), Some(sorter)) = (&self.view_z, &self.cloud.sorter) {
            let keys = Buffer::<f32>::uninitialised(queue.context(), fields.capacity as usize)?;
            let order = &*order.insert(Buffer::<u32>::uninitialised(queue.context(), keys.len())?);
            let args = fields.args().chain([Arg::value(view_z), (&keys).into(), order.into()]);
            // SAFETY: the fields were checked, and both buffers have an element for each particle.
            unsafe { kernels.launch(queue, "depth_keys", args, size) }?;
            lock(sorter).sort(queue, &keys, order)?;
        }
        let [colors, axes, cells] = self.attributes.map(|first| upload.attributes_at / ATTRIBUTE_BYTES + first);
        let places = [self.start.positions, colors, axes, cells].map(|place| place as u64);
        let draws = ((upload.draws_at + self.start.draws * DRAW_BYTES) / size_of::<UVec4>()) as u64;
        let settings = self.settings();
        let rest = [
            Arg::value(&self.cloud.particles.stretch_secs),
            Arg::value(&settings),
            // Without an order, the kernel does not read this.
            order.as_ref().map_or(fields.stand_in(), Arg::from),
            slot.into(),
            Arg::value(&places),
            Arg::value(&draws),
        ];
        // SAFETY: the fields were checked, the order holds their indices, and the slot has room.
        unsafe { kernels.launch(queue, "pack", fields.args().chain(fields.shape_args()).chain(rest), size) }
    }

    fn draw(&self, atlas: &Atlas, view: &CameraView) -> Draw {
        let Cloud { particles, fields, transform, outline, .. } = self.cloud;
        let pixels = self.likely_pixels(view);
        let [colors, axes, cells] = self.attributes.map(|first| first as u32);
        let mut draw = self.cloud.draw(
            view,
            flags(self.cloud),
            Geometry::Quads(Quads {
                positions: atlas.positions.view.clone(),
                attributes: atlas.attributes.as_ref().map(|plane| plane.view.clone()),
                texture: particles.texture.as_ref().map(Handle::id),
                counted: (fields.count.is_present())
                    .then(|| (atlas.draws.clone().into(), (self.start.draws * DRAW_BYTES) as u64)),
                seem_small: pixels <= SMALL_PIXELS,
                suit_octagons: outline.cut_share() * pixels >= OCTAGON_PIXELS,
            }),
        );
        draw.uniform = ParticleUniform {
            color: draw.uniform.color * particles.color.to_vec4(),
            places: UVec4::new(self.start.positions as u32, colors, axes, cells),
            row_bits: UVec2::new(atlas.positions.row_bits(), atlas.attributes.as_ref().map_or(0, Plane::row_bits)),
            cell_size: particles.grid.as_vec2().recip(),
            capacity: fields.capacity,
            strip_len: self.settings().z,
            radius: 0.5 * particles.size * transform.scale().abs().max_element(),
            softness: particles.softness,
            rectangle: outline.rectangle(),
            octagon: outline.corners().map(|corner| corner.extend(0.0).extend(0.0)),
            ..draw.uniform
        };
        draw
    }

    /// A guess at a billboard's width on the screen, on which only speed depends.
    fn likely_pixels(&self, view: &CameraView) -> f32 {
        if self.cloud.fields.sizes.is_present() {
            // Only the device knows. At this width they would just cover the view.
            return (view.size.element_product() as f32 / self.cloud.fields.capacity as f32).sqrt();
        }
        let screen = view.screen_from_model();
        let width = self.cloud.particles.size * view.view_from_model.x_axis.length();
        (width * view.clip_from_view.x_axis.x * view.size.x as f32 / 2.0 / screen.w_axis.w).abs()
    }
}
