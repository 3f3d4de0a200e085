//! The `external` route: OpenCL imports memory that Vulkan or DirectX 12 exports.

use super::{
    route::{ClRoute, Direction, Route, RouteMemory, Work},
    vulkan::{Barriers, Exported, Exporter, ids},
};
use crate::{
    driver::{Buffer, Context, Device, Event, HandleType, Queue, Result, fail},
    render::bridge::renderer::Renderer,
};

pub(super) struct External {
    renderer: Renderer,
    context: Context,
    handle_type: HandleType,
    /// None on DirectX 12.
    vulkan: Option<Exporter>,
}

impl External {
    /// Finds a type of handle that the renderer exports and the device imports.
    pub fn new(renderer: &Renderer, context: &Context) -> Result<Self> {
        let imported = context.device().import_handle_types();
        let common = imported.iter().find_map(|&handle_type| match (renderer.backend(), handle_type) {
            // Both are NT handles, and Intel's driver takes a resource as an opaque one.
            (wgpu::Backend::Dx12, HandleType::D3d12Resource | HandleType::OpaqueWin32) => Some((handle_type, None)),
            (_, HandleType::OpaqueFd | HandleType::OpaqueWin32) if !has_one_driver(renderer, context.device()) => None,
            _ => Some((handle_type, Some(Exporter::new(renderer, handle_type).ok()?))),
        });
        let (handle_type, vulkan) = common.ok_or_else(|| {
            fail!(Unsupported, "OpenCL imports {imported:?}, and the renderer exports none that it understands")
        })?;
        Ok(Self { renderer: renderer.clone(), context: context.clone(), handle_type, vulkan })
    }
}

/// Only the driver that made an opaque handle understands it, and only on the same device.
fn has_one_driver(renderer: &Renderer, device: &Device) -> bool {
    let (Some(vulkan), opencl) = (ids(renderer), device.identity()) else { return false };
    // NVIDIA's OpenCL gives the device's UUID for the driver's too.
    opencl.uuid == Some(vulkan.device) && (opencl.driver_uuid == Some(vulkan.driver) || device.is_nvidia())
}

impl Route for External {
    fn name(&self) -> ClRoute {
        ClRoute::External
    }

    fn allocate(&self, bytes: usize, _: Direction) -> Result<Box<dyn RouteMemory>> {
        let (buffer, handle, memory_bytes, barriers) = match &self.vulkan {
            Some(exporter) => {
                let Exported { buffer, handle, memory_bytes, barriers } = exporter.allocate(&self.renderer, bytes)?;
                (buffer, handle, memory_bytes as usize, Some(barriers))
            }
            None => cfg_select! {
                windows => super::dx12::export(&self.renderer, bytes).map(|(buffer, handle)| (buffer, handle, bytes, None))?,
                _ => return Err(fail!(Unsupported, "DirectX 12 is only on Windows")),
            },
        };
        // SAFETY: both sides are the same device, and `buffer` owns the memory.
        let imported =
            unsafe { Buffer::import(&self.context, self.handle_type, handle, memory_bytes, buffer.clone()) }?;
        Ok(Box::new(Imported { imported, buffer, barriers }))
    }
}

struct Imported {
    imported: Buffer<u8>,
    buffer: wgpu::Buffer,
    /// DirectX needs none: its buffers go back to the common state after each submission.
    barriers: Option<Barriers>,
}

impl RouteMemory for Imported {
    fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    fn lend(&mut self, queue: &Queue, _: usize, work: Work) -> Result<Event> {
        queue.acquire_external(&self.imported).enqueue()?;
        let worked = work(&self.imported);
        let released = queue.release_external(&self.imported).track_unflushed();
        worked.and(released).map(|released| released.into_event())
    }

    fn hand_to_renderer(&mut self, before: &mut wgpu::CommandEncoder, after: &mut wgpu::CommandEncoder) -> Result<()> {
        self.barriers.as_ref().map_or(Ok(()), |barriers| barriers.borrow_from_outside(before, after))
    }
}
