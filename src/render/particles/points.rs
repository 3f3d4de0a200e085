//! Draws points with kernels, into one texture for each entity and camera.

use std::collections::HashMap;

use bevy::prelude::*;

use super::{
    canvas::bcl_canvas,
    cloud::{Cloud, Output},
    component::ClBlend,
    draw::{Flags, Geometry},
    fields::Stamps,
    kernels::{Atomics, TEXEL_BYTES, frame_of},
    visibility::CameraView,
};
use crate::{
    driver::{Arg, Buffer, DeviceType, Queue, Result, WorkSize},
    render::{
        bridge::{Channel, Destination, extent},
        kernels::Kernels,
    },
};

#[derive(Default)]
pub(super) struct Points {
    kernels: Kernels,
    tallies: Option<Tallies>,
    /// By entity and camera.
    layers: HashMap<(Entity, Entity), Layer>,
}

/// `TALLIES` in points.cl. All layers use them in turn, and each leaves them zero.
struct Tallies {
    sums: Buffer<u32>,
    carries: Buffer<u32>,
    ranks: Buffer<u32>,
}

struct Layer {
    size: UVec2,
    texels: wgpu::TextureView,
    channel: Channel,
    /// What the texture shows.
    sent: Option<(Stamps, Mat4, LinearRgba, ClBlend)>,
}

impl Points {
    pub fn prepare(&mut self, output: &mut Output, clouds: &[Cloud]) {
        let mut unused = std::mem::take(&mut self.layers);
        for cloud in clouds {
            for view in &cloud.views {
                let key = (cloud.entity, view.camera);
                match self.draw(output, cloud, view, unused.remove(&key).filter(|layer| layer.size == view.size)) {
                    Ok(layer) => drop(self.layers.insert(key, layer)),
                    Err(error) => output.failures.push((cloud.entity, error)),
                }
            }
        }
        if self.layers.is_empty() {
            self.tallies = None;
        }
    }

    fn draw(&mut self, output: &mut Output, cloud: &Cloud, view: &CameraView, layer: Option<Layer>) -> Result<Layer> {
        self.kernels.load(&cloud.program, output.sharing.queue.device())?;
        let size = view.size;
        let mut layer = match layer {
            Some(layer) => layer,
            None => Layer {
                size,
                texels: output.texture(size, wgpu::TextureFormat::Rg32Uint)?,
                channel: default(),
                sent: None,
            },
        };
        let screen_from_model = view.screen_from_model();
        let canvas = cloud.canvas.as_ref().and_then(|(buffer, layout)| Some((buffer, layout.start_of(view)?)));

        let stamp = Some((cloud.fields.stamps(), screen_from_model, cloud.particles.color, cloud.particles.blend));
        if canvas.is_some() || stamp != layer.sent || layer.channel.has_missed() {
            let (queue, frame) = (output.sharing.queue.clone(), frame_of(size));
            let pitch = frame.z as usize * TEXEL_BYTES;
            let transfer = layer.channel.send(output.sharing, pitch * size.y as usize, |slot| match canvas {
                Some(canvas) => self.resolve_canvas(&queue, cloud, canvas, frame, slot),
                None => self.splat(&queue, cloud, screen_from_model, frame, slot),
            })?;
            let texture = layer.texels.texture().clone();
            output
                .outbox
                .post(transfer, [Destination::Texture { texture, size: extent(size.extend(1)), start: 0, pitch }]);
            layer.sent = stamp;
        }
        output.draws.push(cloud.draw(view, Flags::POINTS, Geometry::Points(layer.texels.clone())));
        Ok(layer)
    }

    /// Fills `slot` with the texels of the part of a canvas that starts at `start`, and zeroes that.
    fn resolve_canvas(
        &mut self,
        queue: &Queue,
        cloud: &Cloud,
        (canvas, start): (&Buffer<bcl_canvas>, usize),
        frame: UVec3,
        slot: &Buffer<u8>,
    ) -> Result<()> {
        let (start, pixels) = (start as u32, frame.y * frame.z);
        let args =
            [canvas.into(), Arg::value(&start), Arg::value(&pixels), Arg::value(&cloud.particles.color), slot.into()];
        // SAFETY: the canvas has the length of its layout, whose part has room for every pixel, as the slot has.
        unsafe { self.kernels.launch(queue, "resolve_canvas", args, self.kernels.at_least(pixels as usize)) }
    }

    /// Fills `slot` with the texels of the cloud's positions.
    fn splat(&mut self, queue: &Queue, cloud: &Cloud, matrix: Mat4, frame: UVec3, slot: &Buffer<u8>) -> Result<()> {
        let (fields, device, pixels) = (&cloud.fields, queue.device(), frame.y as usize * frame.z as usize);
        // Taken, so that tallies which a failure leaves unfinished are not used again.
        let tallies = match self.tallies.take().filter(|tallies| tallies.ranks.len() >= pixels) {
            Some(tallies) => tallies,
            None => {
                let zeroed = |words| Buffer::zeroed(queue.context(), words * pixels);
                Tallies { sums: zeroed(3)?, carries: zeroed(3)?, ranks: zeroed(1)? }
            }
        };
        // A CPU runs a group's work-items one after another, so one reads memory in order.
        let is_cpu = device.device_type() == DeviceType::Cpu && device.has_unified_memory();
        let group = if is_cpu { 1 } else { self.kernels.group };
        // Enough groups to keep the device busy, each long enough to pay for its cache. A work-item
        // gets at most 2^14 points, because llvmpipe cuts longer loops short.
        let share = fields.capacity / (32 * device.limits().compute_units.max(1));
        let run = share.next_power_of_two().clamp(1 << 12, 1 << 16).min((group as u32) << 14);
        let size = WorkSize::new(fields.capacity.div_ceil(run) as usize * group).with_group(group);
        let (frame, tint) = (frame.extend(run), cloud.particles.color);
        let Tallies { sums, carries, ranks } = &tallies;
        let common = || {
            fields.args().chain([Arg::value(&matrix), Arg::value(&frame), sums.into(), carries.into(), ranks.into()])
        };

        let name = super::kernels::tally_kernel(&cloud.particles, fields);
        let is_opaque = u32::from(cloud.particles.blend == ClBlend::Opaque);
        // SAFETY: the fields were checked, and the tallies and the slot have room for every pixel.
        unsafe {
            if is_opaque == 0 {
                self.kernels.launch(queue, name, common(), size)?;
            } else {
                for is_second in &[0u32, 1][..if Atomics::of(device).wide_keys { 1 } else { 2 }] {
                    self.kernels.launch(queue, name, common().chain([Arg::value(is_second)]), size)?;
                }
            }
            let rest = [Arg::value(&tint), Arg::value(&is_opaque), slot.into()];
            self.kernels.launch(queue, "resolve", common().chain(rest), self.kernels.at_least(pixels))?;
        }
        self.tallies = Some(tallies);
        Ok(())
    }
}
