//! The uniform grid that `<bevy_opencl/grid.h>` searches.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};
use bevy_opencl::{
    ClBuffer, ClField, ClKernelState, ClMatchLen,
    driver::{Arg, Buffer, Queue, Scalar},
    pass::{ClPass, FieldValues, Prepare, Readiness, Record, Uses, clone_with_references},
};

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::{Result, fail},
    operand::{LiveCount, MAX_LEN, Operand, check_uses},
    pass::{Operands, PassState},
    sort::Sort,
    staging::span,
    tuning::Tuning,
    variant::Variant,
};

/// The records that describe the grid, and the start that ends the last slot.
const FIXED_WORDS: usize = 17;
const WORDS_PER_POINT: usize = 4;
const WORD: usize = size_of::<u32>();
/// As in grid.cl.
const ON_GROUND: u32 = 1;
const POINTS_PER_ITEM: usize = 8;

/// A pass that sorts points into cubic cells, so that later kernels can find each one's neighbours.
///
/// A kernel includes `<bevy_opencl/grid.h>`, and takes the grid as `global const uint *grid`:
///
/// ```c
/// bcl_neighbours near = bcl_grid_neighbours(grid, positions[self].xyz, radius);
/// while (bcl_next_neighbour(&near)) push -= near.offset;
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = add_buffer, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClGrid {
    #[entities]
    positions: ClField,
    /// None for that of its own entity.
    #[entities]
    grid: Option<ClField>,
    shape: GridCells,
    #[entities]
    live: Option<ClField>,
}

impl ClGrid {
    /// A grid with no bounds, whose own entity is the argument for kernels. That gets a `ClBuffer`, which grows with
    /// the number of points.
    ///
    /// `positions` are `Vec2`, `Vec3`, or `Vec4` whose `w` is ignored. Searches are fastest with a `cell_size` near
    /// their radius.
    pub fn of(positions: impl Into<ClField>, cell_size: f32) -> Self {
        Self { positions: positions.into(), grid: None, shape: GridCells { cell_size, bounds: None }, live: None }
    }

    /// Builds a grid over a fixed box in `grid`, which is a [`buffer`](Self::buffer).
    ///
    /// `origin` is the lowest corner of the box, and `cells` counts the cells along each axis, with a
    /// `z` of 1 for a plane. Points outside the box are still found, only more slowly.
    pub fn new(
        positions: impl Into<ClField>,
        grid: impl Into<ClField>,
        origin: Vec3,
        cell_size: f32,
        cells: UVec3,
    ) -> Self {
        let shape = GridCells { cell_size, bounds: Some((origin, cells)) };
        Self { positions: positions.into(), grid: Some(grid.into()), shape, live: None }
    }

    /// A buffer for a grid of up to `points` points. Until the pass has run it reads as empty.
    pub fn buffer(points: usize, cells: UVec3) -> ClBuffer {
        ClBuffer::zeroed::<u32>(Self::buffer_len(points, cells))
    }

    /// How many `u32` that buffer has, for resizing it or making one with the direct API.
    pub fn buffer_len(points: usize, cells: UVec3) -> usize {
        words_for(points, cell_count(cells).max(1))
    }

    /// Takes only as many points as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Grid> {
        let positions = Points::of_field(&operands.values("positions", self.positions)?)?;
        let grid = operands.output("grid", self.grid.unwrap_or(operands.inputs.entity().into()))?;
        Ok(Grid { live: operands.live_count(self.live)?, ..Grid::new(positions, grid, self.shape)? })
    }
}

fn add_buffer(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(&ClGrid { positions, grid: None, .. }) = world.get(entity) else { return };
    // It never shrinks, because kernels search the last build until the next, however many points have gone since.
    let most = AtomicUsize::new(world.get::<ClBuffer>(entity).map_or(0, ClBuffer::len));
    let len = ClMatchLen::of(positions.source().entity()).map(move |points| {
        let words = words_for(points, slot_count(points));
        most.fetch_max(words, Relaxed).max(words)
    });
    world.commands().entity(entity).try_insert_if_new(ClBuffer::zeroed::<u32>(0)).try_insert(len);
}

impl ClPass for ClGrid {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        if let Some(live) = self.live {
            uses.read(live);
        }
        match self.grid {
            Some(grid) => uses.read(self.positions).write(grid),
            None => uses.read(self.positions).write_own(),
        };
    }

    fn prepare(&self, state: &mut PassState, cx: &mut Prepare) -> Result<Readiness> {
        state.prepare("grid", cx, |operands| self.plan(operands))
    }

    fn record(&self, state: &mut PassState, cx: &mut Record) -> Result<()> {
        state.record("grid", cx, |operands| self.plan(operands))
    }
}

fn cell_count(cells: UVec3) -> usize {
    cells.to_array().into_iter().fold(1, |count, along| count.saturating_mul(along as usize))
}

/// The slots of a grid with no bounds: a power of two, and about one for each point.
fn slot_count(points: usize) -> usize {
    let bits = points.clamp(256, MAX_LEN / 2).next_power_of_two().ilog2();
    // The sort takes eight bits at a time, and one more is not worth a round.
    1 << if bits % 8 == 1 { bits - 1 } else { bits }
}

fn words_for(points: usize, slots: usize) -> usize {
    points.saturating_mul(WORDS_PER_POINT).saturating_add(slots).saturating_add(FIXED_WORDS)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct GridCells {
    pub cell_size: f32,
    /// The lowest corner, and the cells along each axis.
    pub bounds: Option<(Vec3, UVec3)>,
}

/// Positions, where they lie.
pub(super) struct Points {
    /// Its `bytes` are all of their buffer.
    operand: Operand,
    /// `layout` in grid.cl.
    layout: UVec4,
    len: usize,
}

impl Points {
    pub fn of_buffer(positions: &Buffer<Vec4>) -> Self {
        Self { operand: Operand::of("positions", positions), layout: UVec4::new(0, 0, 4, 4), len: positions.len() }
    }

    fn of_field(values: &FieldValues) -> Result<Self> {
        let &FieldValues { element, start, stride, len, is_on_ground, .. } = values;
        let operand =
            Operand { original: span(values)?, ..Operand::new("positions".into(), values.buffer.clone(), element) };
        let numeric = operand
            .numeric("`Vec2`, `Vec3` or `Vec4`", |it| it.scalar == Scalar::F32 && (2..=4).contains(&it.lanes))?;
        if !(start | stride).is_multiple_of(WORD) {
            return Err(fail!(Invalid, "`positions` do not lie on whole words; pad their struct"));
        }
        let (first, lanes) = ((start / WORD) as u64, if is_on_ground { ON_GROUND } else { numeric.lanes as u32 });
        Ok(Self { operand, layout: UVec4::new(first as u32, (first >> 32) as u32, (stride / WORD) as u32, lanes), len })
    }
}

pub(super) struct Grid {
    positions: Points,
    grid: Operand,
    shape: GridCells,
    slots: usize,
    live: LiveCount,
}

impl Grid {
    pub fn new(positions: Points, grid: Operand, shape: GridCells) -> Result<Self> {
        let (GridCells { cell_size, bounds }, points) = (shape, positions.len);
        if !(cell_size > 0.0 && cell_size.is_normal()) {
            return Err(fail!(
                Invalid,
                "`cell_size` is {cell_size:?}; give a positive size, such as the search radius"
            ));
        }
        if let Some((origin, cells)) = bounds {
            if !origin.is_finite() {
                return Err(fail!(Invalid, "`origin` is {origin}; give a finite corner"));
            }
            if !(1..MAX_LEN).contains(&cell_count(cells)) {
                return Err(fail!(
                    Invalid,
                    "`cells` is {cells}; give at least 1 along each axis, and under 2^31 in all"
                ));
            }
        }
        if points > MAX_LEN {
            return Err(fail!(Invalid, "`positions` has {points} elements; split it into parts of at most {MAX_LEN}"));
        }
        grid.check_is_u32()?;
        let (slots, len) = (bounds.map_or(slot_count(points), |(_, cells)| cell_count(cells)), grid.len());
        match bounds {
            _ if len >= words_for(points, slots) => {}
            Some((_, cells)) => {
                return Err(fail!(
                    Invalid,
                    "`grid` has {len} elements, too few for {points} points in {cells} cells; size it with \
                     `ClGrid::buffer` or `ClGrid::buffer_len`"
                ));
            }
            None => {
                return Err(fail!(
                    Invalid,
                    "its buffer is too short for {points} points; leave its `ClBuffer` and `ClMatchLen` alone, and \
                     give it positions that are not reinterpreted"
                ));
            }
        }
        check_uses(&[&positions.operand], &[&grid])?;
        Ok(Self { positions, grid, shape, slots, live: default() })
    }
}

impl Algorithm for Grid {
    fn variants(&self, _: &Tuning) -> Variants {
        Sort::variants_for(Scalar::U32, true).into_iter().chain([Variant::Grid]).collect()
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        let Points { operand, layout, len: points } = &self.positions;
        let (points, len, (origin, cells)) = (*points, *points as u32, self.shape.bounds.unwrap_or_default());
        let (bounds, shape) = (origin.extend(self.shape.cell_size.recip()), cells.extend(self.slots as u32));
        // clvk refuses the null buffer that stands for an empty one.
        let corners = engine.scratch(Scratch::Corners, 8 * WORD)?;
        let positions = if points > 0 { &operand.bytes } else { &corners };
        let [live, has_live] = self.live.args(positions);
        let common = [
            positions.into(),
            Arg::value(layout),
            Arg::value(&len),
            live,
            has_live,
            Arg::value(&bounds),
            Arg::value(&shape),
            (&corners).into(),
        ];
        // SAFETY: for each launch: there are `len` positions, cells and indices, each index is below `len`, `corners`
        // has room for two cells, `new` has checked the grid's length, and the kernels check their own index.
        let launch = |engine: &mut Engine, name, items, rest: &[Arg]| unsafe {
            engine.launch(
                queue,
                (&Variant::Grid, name),
                engine.at_least(&Variant::Grid, items),
                &[&common, rest].concat(),
            )
        };
        if self.shape.bounds.is_none() {
            queue.fill(&corners.cast()?, &[0u32]).enqueue()?;
            launch(engine, "find_corners", points.div_ceil(POINTS_PER_ITEM), &[])?;
        }

        let bytes = points * WORD;
        let mut words = |which| engine.scratch(which, bytes)?.slice(..bytes)?.cast::<u32>();
        let (slots, indices) = (words(Scratch::Cells)?, words(Scratch::Indices)?);
        launch(engine, "assign_slots", points, &[(&slots).into(), (&indices).into()])?;

        let sort = Sort::new(Operand::of("cells", &slots), Some(Operand::of("indices", &indices)))?
            .with_count(self.live.clone());
        let pairs = sort.enqueue_bits(engine, queue, self.slots.next_power_of_two().ilog2())?;
        let sorted = [(&pairs.keys).into(), pairs.values_or_keys().into(), (&self.grid.bytes).into()];
        launch(engine, "fill_grid", points.max(self.slots + 1), &sorted)
    }
}
