//! The wgpu device of an adapter that was not given one.
//!
//! It is opened once and kept, because NVIDIA's Vulkan driver can hang when threads open and close devices at once.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct OwnDevice {
    adapter: wgpu::Adapter,
    descriptor: wgpu::DeviceDescriptor<'static>,
    open: Mutex<Option<Open>>,
}

#[derive(Debug)]
struct Open {
    handles: (wgpu::Device, wgpu::Queue),
    is_lost: Arc<AtomicBool>,
}

impl OwnDevice {
    pub fn new(adapter: wgpu::Adapter, descriptor: wgpu::DeviceDescriptor<'static>) -> Self {
        Self { adapter, descriptor, open: Mutex::default() }
    }

    /// Opens the device if there is none yet, or the last one is lost.
    pub fn get(&self) -> Result<(wgpu::Device, wgpu::Queue)> {
        let mut open = self.open.lock();
        open.take_if(|open| open.is_lost.load(Relaxed));
        if let Some(open) = &*open {
            return Ok(open.handles.clone());
        }
        let handles = futures_lite::future::block_on(self.adapter.request_device(&self.descriptor))
            .map_err(|error| Error::NoDevice(error.to_string()))?;
        let is_lost = Arc::new(AtomicBool::new(false));
        let flag = is_lost.clone();
        handles.0.set_device_lost_callback(move |_, _| flag.store(true, Relaxed));
        *open = Some(Open { handles: handles.clone(), is_lost });
        Ok(handles)
    }
}
