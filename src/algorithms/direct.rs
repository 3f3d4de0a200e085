//! The algorithms on the buffers of the direct API.

use std::fmt;

use bevy::math::{UVec3, Vec3, Vec4};
use bevy_opencl::{
    ClCache, ClError,
    driver::{Buffer, Context, Queue},
};
use bytemuck::Pod;

use super::{
    compact::Compact,
    engine::{Algorithm, Engine},
    error::fail,
    grid::{Grid, GridCells, Points},
    operand::Operand,
    reduce::Reduce,
    scan::Scan,
    sort::Sort,
    variant::Operation,
};

/// The algorithms for the direct API. Each method takes what its pass does, enqueues the work, and
/// returns without waiting for it.
///
/// The first use of a method with a type builds a program, which blocks. Programs and scratch memory
/// are kept until this is dropped. For a range, pass a [`sub_buffer`](Buffer::sub_buffer).
///
/// ```
/// use bevy_opencl::{ClCache, algorithms::Algorithms, driver::{Buffer, Context}};
///
/// let context = Context::best()?;
/// let (queue, mut algorithms) = (context.queue(), Algorithms::new(&context, &ClCache::off()));
/// let data = Buffer::from_slice(&context, &[3u32, 1, 2])?;
/// algorithms.inclusive_scan(&queue, &data, &data)?;
/// assert_eq!(queue.read(&data).wait()?, [3, 4, 6]);
/// # Ok::<(), bevy_opencl::ClError>(())
/// ```
pub struct Algorithms {
    pub(super) engine: Engine,
    cache: ClCache,
}

impl Algorithms {
    /// For the queues and buffers of `context`. It builds nothing yet.
    pub fn new(context: &Context, cache: &ClCache) -> Self {
        Self { engine: Engine::new(context), cache: cache.clone() }
    }

    /// As [`ClReduce::sum`](super::ClReduce::sum).
    pub fn sum<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.reduce(queue, Operation::Sum, input, result)
    }

    /// As [`ClReduce::product`](super::ClReduce::product).
    pub fn product<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.reduce(queue, Operation::Product, input, result)
    }

    /// As [`ClReduce::min`](super::ClReduce::min).
    pub fn min<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.reduce(queue, Operation::Min, input, result)
    }

    /// As [`ClReduce::max`](super::ClReduce::max).
    pub fn max<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.reduce(queue, Operation::Max, input, result)
    }

    /// As [`ClScan::inclusive`](super::ClScan::inclusive).
    pub fn inclusive_scan<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        output: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.run("scan", queue, Scan::new(true, Operand::of("input", input), Operand::of("output", output)))
    }

    /// As [`ClScan::exclusive`](super::ClScan::exclusive).
    pub fn exclusive_scan<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        input: &Buffer<T>,
        output: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.run("scan", queue, Scan::new(false, Operand::of("input", input), Operand::of("output", output)))
    }

    /// As [`ClSort`](super::ClSort).
    pub fn sort<K: Pod + Send + Sync>(&mut self, queue: &Queue, keys: &Buffer<K>) -> Result<(), ClError> {
        self.run("sort", queue, Sort::new(Operand::of("keys", keys), None))
    }

    /// As [`ClSort::with_values`](super::ClSort::with_values).
    pub fn sort_with_values<K: Pod + Send + Sync, V: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        keys: &Buffer<K>,
        values: &Buffer<V>,
    ) -> Result<(), ClError> {
        self.run("sort", queue, Sort::new(Operand::of("keys", keys), Some(Operand::of("values", values))))
    }

    /// As [`ClCompact`](super::ClCompact), for one buffer.
    pub fn compact<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        flags: &Buffer<u32>,
        count: &Buffer<u32>,
        input: &Buffer<T>,
        output: &Buffer<T>,
    ) -> Result<(), ClError> {
        let moves = vec![[Operand::of("input", input), Operand::of("output", output)]];
        self.run("compact", queue, Compact::new(Operand::of("flags", flags), Operand::of("count", count), moves))
    }

    /// As [`ClGrid::new`](super::ClGrid::new). `grid` has at least [`ClGrid::buffer_len`](super::ClGrid::buffer_len) elements.
    pub fn grid(
        &mut self,
        queue: &Queue,
        positions: &Buffer<Vec4>,
        grid: &Buffer<u32>,
        origin: Vec3,
        cell_size: f32,
        cells: UVec3,
    ) -> Result<(), ClError> {
        let shape = GridCells { cell_size, bounds: Some((origin, cells)) };
        self.run("grid", queue, Grid::new(Points::of_buffer(positions), Operand::of("grid", grid), shape))
    }

    pub(super) fn reduce<T: Pod + Send + Sync>(
        &mut self,
        queue: &Queue,
        operation: Operation,
        input: &Buffer<T>,
        result: &Buffer<T>,
    ) -> Result<(), ClError> {
        self.run("reduce", queue, Reduce::new(operation, Operand::of("input", input), Operand::of("result", result)))
    }

    pub(super) fn run(
        &mut self,
        name: &str,
        queue: &Queue,
        algorithm: Result<impl Algorithm, ClError>,
    ) -> Result<(), ClError> {
        let result = algorithm.and_then(|algorithm| {
            if queue.context() != self.engine.context() {
                return Err(fail!(Invalid, "the queue belongs to another context; make an `Algorithms` for each"));
            }
            self.engine.load(
                |tuning| algorithm.variants(tuning),
                |program, options| program.build(queue.context(), options, &self.cache).map(Some),
            )?;
            algorithm.enqueue(&mut self.engine, queue)
        });
        result.map_err(|error| error.about(name))
    }
}

impl fmt::Debug for Algorithms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Algorithms").field(self.engine.context()).finish()
    }
}
