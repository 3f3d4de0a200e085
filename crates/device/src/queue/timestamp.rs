//! Reading the device's clock between commands.

use std::time::Duration;

use wgpu::{BufferUsages, QUERY_SIZE};

use super::{event::Readback, submit::Queue};
use crate::error::{Error, Result};

/// A reading of the device's clock, on its way to the host.
#[derive(Debug)]
pub struct Timestamp {
    ticks: Readback,
    nanoseconds_per_tick: f32,
}

impl Timestamp {
    /// The time since some moment that is the same for the whole device. It fails if the reading is not here yet.
    pub fn get(&self) -> Result<Duration> {
        let ticks: u64 = self.ticks.with_bytes(bytemuck::pod_read_unaligned)?;
        Ok(Duration::from_nanos((ticks as f64 * f64::from(self.nanoseconds_per_tick)) as u64))
    }
}

/// What all readings share, since Metal has few query sets. Each reading is copied out before the next is taken.
#[derive(Clone)]
pub(super) struct Clock {
    query_set: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Queue {
    /// Reads the clock once the commands so far have run. It arrives with them.
    pub fn timestamp(&self) -> Result<Timestamp> {
        let gpu = &self.gpu;
        if !gpu.info.has_timestamps {
            return Err(Error::Invalid(format!("{} has no clock that can be read", gpu.info.adapter.name)));
        }
        let Clock { query_set, resolved } = &self.clock()?;
        let ticks = self.record(0, |batch| {
            let writes = wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: Some(0),
            };
            let pass = wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) };
            drop(batch.encoder().begin_compute_pass(&pass));
            batch.encoder().resolve_query_set(query_set, 0..1, resolved, 0);
            batch.read(resolved, 0..QUERY_SIZE.into())
        })??;
        Ok(Timestamp { ticks, nanoseconds_per_tick: gpu.queue.get_timestamp_period() })
    }

    fn clock(&self) -> Result<Clock> {
        let (gpu, mut clock) = (&self.gpu, self.clock.lock());
        if let Some(clock) = &*clock {
            return Ok(clock.clone());
        }
        let description = wgpu::QuerySetDescriptor { label: Some("OpenCL"), ty: wgpu::QueryType::Timestamp, count: 1 };
        let query_set = gpu.catch(|| gpu.device.create_query_set(&description))?;
        let resolved = gpu.create_buffer(QUERY_SIZE.into(), BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        Ok(clock.insert(Clock { query_set, resolved }).clone())
    }
}
