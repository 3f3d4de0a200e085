//! Packs all billboards of a frame into one parcel, so that a thousand emitters cost one hand-over.

use bevy::prelude::*;
use wgpu::TextureFormat;

use super::{
    ClBlend,
    draw::{BillboardUniform, Shape},
    field::FieldStamp,
    kernels::{Kernels, at_least},
    scene::{Cloud, Stage, View},
};
use crate::{
    algorithms::Sorter,
    compute::Stop,
    driver::{Arg, Buffer, Queue, Result, fail},
    share::{Channel, Destination, ROW_ALIGNMENT, extent},
};

const PROGRAM: (&str, &str) = ("bevy_opencl/billboards.cl", include_str!("../../kernels/particles/billboards.cl"));
const POSITION_BYTES: usize = 16;
const COLOR_BYTES: usize = 8;
/// The arguments of two indirect draws.
const DRAW_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Billboards {
    kernels: Kernels,
    sorter: Sorter,
    channel: Channel,
    atlas: Option<Atlas>,
    /// What the atlas holds.
    sent: Vec<([FieldStamp; 4], Option<Vec4>)>,
}

/// Particles row after row, in textures whose width is a power of two.
struct Atlas {
    size: UVec2,
    positions: wgpu::TextureView,
    colors: Option<wgpu::TextureView>,
    draws: wgpu::Buffer,
}

/// A cloud's particles in one order, and the views that draw them so.
struct Run<'a> {
    cloud: &'a Cloud<'a>,
    views: &'a [View],
    /// The row of the matrix that gives the depth to sort by.
    view_z: Option<Vec4>,
    first: usize,
}

impl Billboards {
    pub fn prepare(&mut self, stage: &mut Stage, clouds: &[Cloud]) {
        let (runs, total) = self.plan(stage, clouds);
        if runs.is_empty() {
            (self.channel, self.atlas, self.sent) = default();
        } else if let Err(stop) = self.send(stage, &runs, total) {
            stage.stopped.extend(runs.iter().map(|run| (run.cloud.entity, stop.clone())));
        }
    }

    /// Gives each cloud that is ready, and fits, its place. Returns the runs and their particles in all.
    fn plan<'a>(&mut self, stage: &mut Stage, clouds: &'a [Cloud]) -> (Vec<Run<'a>>, usize) {
        let limits = stage.sharing.renderer.limits();
        // Half of a buffer is left for padding and draws, and six vertices each have to be counted in a word.
        let most = u64::from(largest_side(&limits)).pow(2).min(limits.max_buffer_size / 32).min(1 << 29) as usize;
        let (mut runs, mut total) = (Vec::new(), 0);
        for cloud in clouds {
            let is_sorted = cloud.particles.depth_sort && cloud.particles.blend == ClBlend::Alpha;
            let (count, groups) =
                (cloud.fields.capacity as usize, cloud.views.chunks(if is_sorted { 1 } else { usize::MAX }));
            let ready = if total + count * groups.len() > most {
                Err(fail!(OutOfMemory, "the renderer has room for {most} billboards in all; use `ClParticles::points`")
                    .into())
            } else {
                let sorts = if is_sorted { self.sorter.ready(stage.context) } else { Ok(()) };
                self.kernels.ready(stage.context, PROGRAM, |_| default()).and(sorts)
            };
            if let Err(stop) = ready {
                stage.stopped.insert(cloud.entity, stop);
                continue;
            }
            for views in groups {
                runs.push(Run {
                    cloud,
                    views,
                    view_z: is_sorted.then(|| views[0].view_from_model.row(2)),
                    first: total,
                });
                total += count;
            }
        }
        (runs, total)
    }

    fn send(&mut self, stage: &mut Stage, runs: &[Run], total: usize) -> Result<(), Stop> {
        let has_colors = runs.iter().any(|run| run.cloud.fields.colors.is_present());
        let atlas = match self.atlas.take().filter(|atlas| atlas.suits(total, has_colors, runs.len())) {
            Some(atlas) => atlas,
            None => {
                self.sent.clear();
                Atlas::new(stage, total, has_colors, runs.len())?
            }
        };
        let atlas = &*self.atlas.insert(atlas);

        let stamps: Vec<_> = runs.iter().map(|run| (run.cloud.fields.stamps(), run.view_z)).collect();
        if std::mem::take(&mut self.sent) != stamps || self.channel.has_missed() {
            let width = atlas.size.x as usize;
            let (size, texels) =
                (extent(UVec3::new(atlas.size.x, total.div_ceil(width) as u32, 1)), total.next_multiple_of(width));
            let colors_at = texels * POSITION_BYTES;
            let draws_at = colors_at + if has_colors { texels * COLOR_BYTES } else { 0 };
            let (queue, draw_bytes) = (stage.sharing.queue.clone(), runs.len() * DRAW_BYTES);
            let parcel = self.channel.send(stage.sharing, draws_at + draw_bytes, |slot| {
                runs.iter().enumerate().try_for_each(|(index, run)| {
                    let places =
                        [run.first, colors_at / COLOR_BYTES + run.first, (draws_at + index * DRAW_BYTES) / 16, 0];
                    pack(&mut self.kernels, &mut self.sorter, &queue, run, slot, places.map(|place| place as u64))
                })
            })?;
            let texture = |view: &wgpu::TextureView, start, texel_bytes: usize| Destination::Texture {
                texture: view.texture().clone(),
                size,
                start,
                pitch: width * texel_bytes,
            };
            let destinations = [
                Some(texture(&atlas.positions, 0, POSITION_BYTES)),
                atlas.colors.as_ref().map(|colors| texture(colors, colors_at, COLOR_BYTES)),
                Some(Destination::Buffer {
                    buffer: atlas.draws.clone(),
                    offset: 0,
                    start: draws_at,
                    bytes: draw_bytes,
                }),
            ];
            stage.outbox.post(parcel, destinations.into_iter().flatten());
        }
        self.sent = stamps;

        for (index, run) in runs.iter().enumerate() {
            stage.draws.extend(run.views.iter().map(|view| run.cloud.draw(view, atlas.shape(run, index, view))));
        }
        Ok(())
    }
}

/// Writes a run into `slot`, which has room for it at `places`.
fn pack(
    kernels: &mut Kernels,
    sorter: &mut Sorter,
    queue: &Queue,
    run: &Run,
    slot: &Buffer<u8>,
    places: [u64; 4],
) -> Result<()> {
    let (fields, count) = (&run.cloud.fields, run.cloud.fields.capacity as usize);
    let mut order = None;
    if let Some(view_z) = &run.view_z {
        let keys = Buffer::<f32>::uninitialised(queue.context(), count)?;
        let order = &*order.insert(Buffer::<u32>::uninitialised(queue.context(), count)?);
        let args = fields.args().chain([Arg::value(view_z), (&keys).into(), order.into()]);
        // SAFETY: the fields were checked, and both buffers have an element for each particle.
        unsafe { kernels.launch(queue, "depth_keys", args, at_least(count)) }?;
        match sorter.sort(queue, &keys, order) {
            Err(Stop::Fail(error)) => return Err(error),
            // The plan has only runs whose sort is ready, and the order is valid even unsorted.
            Ok(()) | Err(Stop::Wait) => {}
        }
    }
    let is_sorted = u32::from(order.is_some());
    let rest =
        [order.as_ref().map_or(Arg::null(), Arg::from), Arg::value(&is_sorted), slot.into(), Arg::value(&places)];
    // SAFETY: the fields were checked, the order holds their indices, and the slot has room.
    unsafe { kernels.launch(queue, "pack", fields.args().chain(fields.sizes.args()).chain(rest), at_least(count)) }
}

fn largest_side(limits: &wgpu::Limits) -> u32 {
    1 << limits.max_texture_dimension_2d.ilog2()
}

impl Atlas {
    fn new(stage: &Stage, total: usize, has_colors: bool, runs: usize) -> Result<Self> {
        let side = largest_side(&stage.sharing.renderer.limits());
        let width = (total.isqrt() as u32 + 1).next_power_of_two().clamp((ROW_ALIGNMENT / COLOR_BYTES) as u32, side);
        // An eighth to spare, so that a few more particles need no new one.
        let size = UVec2::new(width, ((total + total / 8).div_ceil(width as usize) as u32).min(side));
        let description = wgpu::BufferDescriptor {
            label: Some("OpenCL particle counts"),
            size: (runs.next_power_of_two() * DRAW_BYTES) as u64,
            usage: wgpu::BufferUsages::INDIRECT | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let draws = stage.sharing.create(|renderer| renderer.create_buffer(&description))?;
        let colors = has_colors.then(|| stage.texture(size, TextureFormat::Rgba16Float)).transpose()?;
        Ok(Self { size, positions: stage.texture(size, TextureFormat::Rgba32Float)?, colors, draws })
    }

    fn suits(&self, total: usize, has_colors: bool, runs: usize) -> bool {
        let room = self.size.element_product() as usize;
        (total..=total.max(1024) * 4).contains(&room)
            && self.colors.is_some() == has_colors
            && self.draws.size() >= (runs * DRAW_BYTES) as u64
    }

    fn shape(&self, run: &Run, index: usize, view: &View) -> Shape {
        let Cloud { particles, fields, transform, .. } = run.cloud;
        let radius = 0.5 * particles.size * transform.scale().abs().max_element();
        Shape::Billboards {
            uniform: BillboardUniform {
                clip_from_model: view.clip_from_view * view.view_from_model,
                right: view.clip_from_view.x_axis * radius,
                up: view.clip_from_view.y_axis * radius,
                color: particles.color.to_vec4(),
                places: UVec4::new(run.first as u32, self.size.x - 1, self.size.x.ilog2(), 0),
            },
            positions: self.positions.clone(),
            colors: self.colors.clone().filter(|_| fields.colors.is_present()),
            texture: particles.texture.as_ref().map(Handle::id),
            capacity: fields.capacity,
            counted: fields.count.is_present().then(|| (self.draws.clone().into(), (index * DRAW_BYTES) as u64)),
        }
    }
}
