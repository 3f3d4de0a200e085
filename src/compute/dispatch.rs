//! How large a run is, and when it happens.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bevy::prelude::*;

use super::{ClSlice, MemoryRef, Stop, Storage};
use crate::driver::WorkSize;

/// Counts requests. A request and a change of an argument are made on two components, with no world
/// at hand, so this alone can tell which came first.
static MOMENT: AtomicU64 = AtomicU64::new(0);

pub(super) fn moment() -> u64 {
    MOMENT.load(Relaxed)
}

impl From<UVec2> for WorkSize {
    fn from(size: UVec2) -> Self {
        size.as_usizevec2().to_array().into()
    }
}

impl From<UVec3> for WorkSize {
    fn from(size: UVec3) -> Self {
        size.as_usizevec3().to_array().into()
    }
}

#[derive(Clone, Copy, Debug)]
enum Items {
    Over(ClSlice),
    Grid(WorkSize),
}

/// The size of a run, before buffers are looked up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    items: Items,
    group: Option<WorkSize>,
    offset: Option<WorkSize>,
}

impl Default for Extent {
    fn default() -> Self {
        Self { items: Items::Grid(1.into()), group: None, offset: None }
    }
}

impl Extent {
    pub fn resolve(&self, storage: &Storage) -> Result<WorkSize, Stop> {
        let size = match self.items {
            Items::Grid(size) => size,
            Items::Over(slice) => match storage.get(slice).map_err(|stop| stop.about("`ClDispatch::over`"))? {
                MemoryRef::Buffer(buffer) => buffer.len().into(),
                MemoryRef::Image(image, _) => match image.size() {
                    [width, height, 1] => [width, height].into(),
                    size => size.into(),
                },
            },
        };
        let size = self.group.map_or(size, |group| size.with_group(group));
        Ok(self.offset.map_or(size, |offset| size.with_offset(offset)))
    }
}

/// The size and timing of a [`ClKernel`](crate::ClKernel), which runs only if it has one. By default
/// it runs every frame, or as a pass whenever its pipeline does.
///
/// On a pipeline, or on any other kind of pass, it sets timing, repeats and swaps alone; start from
/// `ClDispatch::default()`, which for a kernel is a single work-item.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn explode(blast: Single<(&mut ClKernel, &mut ClDispatch)>) {
///     let (mut kernel, mut dispatch) = blast.into_inner();
///     for centre in [Vec2::X, Vec2::Y] {
///         kernel.set_arg("centre", centre);
///         dispatch.request();
///     }
/// }
/// ```
#[derive(Component, Clone, Debug)]
pub struct ClDispatch {
    pub(super) extent: Extent,
    pub(super) regular: bool,
    pub(super) once: bool,
    /// The moment and size of each request.
    pub(super) requests: Vec<(u64, Extent)>,
    pub(super) paused: bool,
    pub(super) repeat: u32,
    pub(super) swaps: Vec<[Entity; 2]>,
}

impl Default for ClDispatch {
    fn default() -> Self {
        let (extent, requests, swaps) = default();
        Self { extent, regular: true, once: false, requests, paused: false, repeat: 1, swaps }
    }
}

impl ClDispatch {
    /// One work-item for each element of a buffer or range, or each pixel of an image. It follows
    /// their size.
    pub fn over(memory: impl Into<ClSlice>) -> Self {
        let mut dispatch = Self::default();
        dispatch.set_over(memory);
        dispatch
    }

    /// A fixed size: a `usize`, `UVec2` or `UVec3`. Zero does nothing.
    pub fn grid(size: impl Into<WorkSize>) -> Self {
        let mut dispatch = Self::default();
        dispatch.set_grid(size);
        dispatch
    }

    /// Sets the size of a work-group, which has to divide the whole. Without it, the kernel's
    /// `reqd_work_group_size` or else the driver chooses.
    pub fn with_group(mut self, group: impl Into<WorkSize>) -> Self {
        self.extent.group = Some(group.into());
        self
    }

    /// Sets the first global id along each axis.
    pub fn with_offset(mut self, offset: impl Into<WorkSize>) -> Self {
        self.extent.offset = Some(offset.into());
        self
    }

    /// Runs once, as soon as it can.
    pub fn once(self) -> Self {
        Self { regular: false, once: true, ..self }
    }

    /// Runs only on [`request`](Self::request).
    pub fn on_request(self) -> Self {
        Self { regular: false, once: false, ..self }
    }

    /// Makes each run this many launches.
    pub fn repeat(self, times: u32) -> Self {
        Self { repeat: times, ..self }
    }

    /// After each launch, two buffers or images of one type and size trade contents, at no cost.
    /// Call it again for more pairs.
    pub fn swap_each(mut self, a: Entity, b: Entity) -> Self {
        self.swaps.push([a, b]);
        self
    }

    /// Asks for one more run, with the arguments and size of this moment. Requests wait while the
    /// kernel is `Pending` or paused, and are dropped while it is `Failed`.
    pub fn request(&mut self) {
        self.requests.push((MOMENT.fetch_add(1, Relaxed), self.extent));
    }

    /// Changes the size, as [`over`](Self::over) sets it.
    pub fn set_over(&mut self, memory: impl Into<ClSlice>) {
        self.extent.items = Items::Over(memory.into());
    }

    /// Changes the size, as [`grid`](Self::grid) sets it.
    pub fn set_grid(&mut self, size: impl Into<WorkSize>) {
        self.extent.items = Items::Grid(size.into());
    }

    /// Changes how many launches a run is.
    pub fn set_repeat(&mut self, times: u32) {
        self.repeat = times;
    }

    /// Stops or resumes all runs.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Whether a `once` run or a request is waiting.
    pub(super) fn is_owed(&self) -> bool {
        self.once || !self.requests.is_empty()
    }
}
