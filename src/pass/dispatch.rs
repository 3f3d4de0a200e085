//! How large a run is, and when it happens.

use std::sync::Arc;

use bevy::{ecs::entity::MapEntities, platform::collections::HashSet, prelude::*};

use super::{assignments::Assignments, history::History};
use crate::{
    driver::{ElementType, Result, WorkSize, fail},
    memory::{Access, ClSlice, EventSize, MemoryRef, Part, SequenceNumber, Slots, Uses, clone_with_references},
};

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
pub(crate) struct Extent {
    items: Items,
    group: Option<WorkSize>,
    offset: Option<WorkSize>,
    count: Option<ClSlice>,
    /// Of the events that it is over, once it has been looked up.
    event_size: Option<EventSize>,
}

/// What a game can set of a dispatch between two requests.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DispatchSettings {
    pub extent: Extent,
    pub repeat: u32,
    pub is_paused: bool,
}

impl Extent {
    /// Notes whether it is over events, which a run that waits cannot ask later.
    pub fn look_up(&mut self, world: &World) {
        if let Items::Over(slice) = self.items {
            self.event_size = world.get(slice.entity).copied().filter(|_| slice == slice.entity.into());
        }
    }

    pub fn uses(&self, uses: &mut Uses) {
        if let Items::Over(slice) = self.items {
            uses.add(slice.entity, if self.event_size.is_some() { Access::Read } else { Access::Measure });
        }
        if let Some(count) = self.count {
            uses.read(count);
        }
    }

    /// The buffer of events that it is over. Their count is its first word.
    pub fn events(&self, slots: &Slots) -> Option<ClSlice> {
        let Items::Over(slice) = self.items else { return None };
        slots.buffer(slice).is_ok_and(|buffer| buffer.element.is_events()).then_some(slice)
    }

    /// Where the device has the number of work-items, if the size is only the most that there can be.
    pub fn count(&self, slots: &Slots) -> Option<ClSlice> {
        self.count.or_else(|| self.events(slots))
    }

    pub fn check(&self, slots: &Slots) -> Result<()> {
        if let Some(events) = self.events(slots)
            && (self.event_size.is_none() || self.count.is_some() || self.offset.is_some())
        {
            let label = slots.label(events.entity);
            return Err(fail!(
                Invalid,
                "`ClDispatch::over`: {label} has events, so it takes no range, `with_count` or `with_offset`"
            ));
        }
        let Some(count) = self.count else { return Ok(()) };
        let buffer = slots.buffer(count).map_err(|error| error.about("`ClDispatch::with_count`"))?;
        if buffer.element != ElementType::of::<u32>() || buffer.len() == 0 {
            let (label, len, element) = (slots.label(count.entity), buffer.len(), buffer.element);
            return Err(fail!(
                Invalid,
                "`ClDispatch::with_count`: {label} has {len} of `{element}`; give it at least one `u32`"
            ));
        }
        Ok(())
    }

    pub fn resolve(&self, slots: &Slots) -> Result<WorkSize> {
        let size = match self.items {
            Items::Grid(size) => size,
            Items::Over(slice) => match slots.get(slice).map_err(|error| error.about("`ClDispatch::over`"))? {
                MemoryRef::Buffer(buffer) => match self.event_size.filter(|_| buffer.element.is_events()) {
                    Some(size) => size.capacity(buffer.range.len()).into(),
                    None => buffer.len().into(),
                },
                MemoryRef::Image(image, _) => match image.size() {
                    [width, height, 1] => [width, height].into(),
                    size => size.into(),
                },
            },
        };
        let size = match self.items {
            Items::Over(ClSlice { part: Part::Region { origin, .. }, .. }) if origin.z == 0 => {
                size.with_offset(origin.xy())
            }
            Items::Over(ClSlice { part: Part::Region { origin, .. }, .. }) => size.with_offset(origin),
            _ => size,
        };
        if self.count.is_some() && u32::try_from(size.items[0]).is_err() {
            return Err(fail!(
                Invalid,
                "`ClDispatch::with_count` cannot count to {}; use a smaller size",
                size.items[0]
            ));
        }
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
#[component(map_entities, clone_behavior = Custom(clone_with_references::<Self>))]
pub struct ClDispatch {
    pub(crate) shape: DispatchSettings,
    pub(crate) history: History<Self>,
    pub(crate) regular: bool,
    /// The sequence number of a `once` run that is yet to become a command. It is `END` if the job could not start then.
    pub(crate) once: Option<SequenceNumber>,
    /// The requests that are yet to become commands, oldest first.
    pub(crate) requests: Vec<SequenceNumber>,
    pub(crate) swaps: Vec<[Entity; 2]>,
    /// Earlier calls count as made then. It also tells this dispatch from one that replaces it.
    pub(crate) inserted: SequenceNumber,
}

/// A request or a `once` run that is yet to become a command.
#[derive(Clone, Copy)]
pub(crate) struct DispatchCall {
    pub sequence: SequenceNumber,
    /// For a `once` run, when its dispatch was inserted.
    pub once: Option<SequenceNumber>,
}

impl Drop for ClDispatch {
    fn drop(&mut self) {
        let requests = std::mem::take(&mut self.requests);
        self.history.keep_on_drop_with(|| {
            let mut last = self.without_calls();
            (last.once, last.requests) = (self.once, requests);
            last
        });
    }
}

impl MapEntities for ClDispatch {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        for entity in self.swaps.as_flattened_mut() {
            entity.map_entities(mapper);
        }
        if let Items::Over(slice) = &mut self.shape.extent.items {
            slice.map_entities(mapper);
        }
        self.shape.extent.count.map_entities(mapper);
    }
}

impl Default for ClDispatch {
    fn default() -> Self {
        Self::new(Items::Grid(1.into()))
    }
}

impl ClDispatch {
    fn new(items: Items) -> Self {
        let extent = Extent { items, group: None, offset: None, count: None, event_size: None };
        let shape = DispatchSettings { extent, repeat: 1, is_paused: false };
        let (history, requests, swaps) = default();
        Self { shape, history, regular: true, once: None, requests, swaps, inserted: SequenceNumber::now() }
    }

    /// Makes its calls so far count as made now.
    pub(crate) fn restamp(&mut self) {
        self.inserted = SequenceNumber::unique();
        self.once = self.once.map(|_| self.inserted);
    }

    /// Calls `look` with the settings that it had at `sequence`.
    pub(crate) fn at<R>(&self, sequence: SequenceNumber, look: impl FnOnce(&Self) -> R) -> R {
        self.history.at(sequence, self, look)
    }

    fn without_calls(&self) -> Self {
        Self { history: default(), once: None, requests: Vec::new(), swaps: self.swaps.clone(), ..*self }
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.requests.is_empty() || self.once.is_some_and(|at| at != SequenceNumber::END)
    }

    /// Its calls so far, oldest first.
    pub(crate) fn take_calls(&mut self) -> Vec<DispatchCall> {
        let mut calls = Vec::new();
        if let Some(sequence) = self.once.take_if(|at| *at != SequenceNumber::END) {
            calls.push(DispatchCall { sequence: sequence.max(self.inserted), once: Some(self.inserted) });
        }
        for sequence in self.requests.drain(..) {
            calls.push(DispatchCall { sequence: sequence.max(self.inserted), once: None });
        }
        calls
    }

    /// Takes over the settings of the dispatches that it was assigned over, and gives their calls.
    pub(crate) fn inherit(&mut self, entity: Entity, assignments: &Arc<Assignments>) -> Vec<DispatchCall> {
        let (mut calls, mut seen) = (Vec::new(), HashSet::new());
        let assigned = self.history.inherit(entity, assignments, |old, assigned| {
            old.date_calls(assigned, &mut seen);
            calls.extend(old.take_calls());
        });
        if let Some(assigned) = assigned {
            self.date_calls(assigned, &mut seen);
        }
        calls
    }

    /// Makes the calls from before it was `assigned` count as made then. It loses those that are among the `seen`,
    /// which it has as a clone of the dispatch that it replaced.
    fn date_calls(&mut self, assigned: SequenceNumber, seen: &mut HashSet<u64>) {
        self.once = self.once.filter(|at| *at == SequenceNumber::END || seen.insert(at.0));
        self.requests.retain(|at| seen.insert(at.0));
        for at in self.once.iter_mut().chain(&mut self.requests) {
            *at = assigned.max(*at);
        }
    }

    fn reshape(&mut self, change: impl FnOnce(&mut DispatchSettings)) {
        self.history.keep_with(|| self.without_calls());
        change(&mut self.shape);
    }

    fn with_shape(mut self, change: impl FnOnce(&mut DispatchSettings)) -> Self {
        change(&mut self.shape);
        self
    }

    /// One work-item for each element of a buffer or range, or each pixel of an image or region. It follows
    /// their size. A region's origin is the offset.
    ///
    /// Over a [`ClEvents`](crate::ClEvents) or the events of [`ClMessages`](crate::ClMessages), a kernel has one
    /// work-item for each event that was pushed before it in the same frame or tick.
    pub fn over(memory: impl Into<ClSlice>) -> Self {
        Self::new(Items::Over(memory.into()))
    }

    /// A fixed size: a `usize`, `UVec2` or `UVec3`. Zero does nothing.
    pub fn grid(size: impl Into<WorkSize>) -> Self {
        Self::new(Items::Grid(size.into()))
    }

    /// Runs a kernel for only as many work-items along `x` as the first `u32` of `count` says when its turn comes,
    /// and at most for the size. The number stays on the device, and the kernel needs no check of its index.
    ///
    /// The kernel may not ask for its size, offset or group, or use local memory or a barrier.
    pub fn with_count(self, count: impl Into<ClSlice>) -> Self {
        self.with_shape(|shape| shape.extent.count = Some(count.into()))
    }

    /// Sets the size of a work-group, which has to divide the whole. Without it, the kernel's
    /// `reqd_work_group_size` or else the plugin chooses.
    pub fn with_group(self, group: impl Into<WorkSize>) -> Self {
        self.with_shape(|shape| shape.extent.group = Some(group.into()))
    }

    /// Sets the first global id along each axis.
    pub fn with_offset(self, offset: impl Into<WorkSize>) -> Self {
        self.with_shape(|shape| shape.extent.offset = Some(offset.into()))
    }

    /// Runs once, as a [`request`](Self::request) that is made when it is inserted would. If the job has failed, it
    /// runs when that is fixed.
    pub fn once(mut self) -> Self {
        let now = SequenceNumber::unique();
        (self.regular, self.once, self.inserted) = (false, Some(now), now);
        self
    }

    /// Runs only on [`request`](Self::request).
    pub fn on_request(mut self) -> Self {
        (self.regular, self.once) = (false, None);
        self
    }

    /// Makes each run this many launches.
    pub fn repeat(self, times: u32) -> Self {
        self.with_shape(|shape| shape.repeat = times)
    }

    /// After each launch, two buffers or images of one type and size trade contents, at no cost.
    /// Call it again for more pairs.
    pub fn swap_each(mut self, a: Entity, b: Entity) -> Self {
        self.swaps.push([a, b]);
        self
    }

    /// Asks for one more run, with the arguments, sizes, repeats and memory that the job and its passes
    /// have at this moment. Requests wait while the job is `Pending` or paused, and are dropped
    /// while it is `Failed`.
    pub fn request(&mut self) {
        self.requests.push(SequenceNumber::unique());
    }

    /// Changes the size, as [`over`](Self::over) sets it.
    pub fn set_over(&mut self, memory: impl Into<ClSlice>) {
        self.reshape(|shape| shape.extent.items = Items::Over(memory.into()));
    }

    /// Changes the size, as [`grid`](Self::grid) sets it.
    pub fn set_grid(&mut self, size: impl Into<WorkSize>) {
        self.reshape(|shape| shape.extent.items = Items::Grid(size.into()));
    }

    /// Changes how many launches a run is.
    pub fn set_repeat(&mut self, times: u32) {
        self.reshape(|shape| shape.repeat = times);
    }

    /// Stops or resumes all runs.
    pub fn set_paused(&mut self, paused: bool) {
        self.reshape(|shape| shape.is_paused = paused);
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.shape.is_paused
    }
}
