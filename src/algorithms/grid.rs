//! The uniform grid that `<bevy_opencl/grid.h>` searches.

use bevy::prelude::*;
use bevy_opencl::{
    ClBuffer, ClKernelState, ClSlice,
    driver::{Arg, Queue, Scalar},
    pass::{ClPass, Prepare, Readiness, Record, Uses, clone_with_references},
};

use super::{
    engine::{Algorithm, Engine, Scratch, Variants},
    error::{Result, fail},
    operand::{LiveCount, MAX_LEN, Numeric, Operand, check_len, check_uses},
    pass::{Operands, PassState},
    sort::{Pairs, Sort},
    tuning::Tuning,
    variant::Variant,
};

/// The bounds and the extent, and the start that ends the last cell.
const FIXED_WORDS: usize = 9;
const WORDS_PER_POINT: usize = 4;

/// A pass that sorts points into cubic cells, so that later kernels can find each one's neighbours.
///
/// A kernel includes `<bevy_opencl/grid.h>`, and takes the grid as `global const uint *grid`:
///
/// ```c
/// bcl_neighbours near = bcl_grid_neighbours(grid, positions[self].xyz, radius);
/// while (bcl_next_neighbour(&near)) push -= near.offset;
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClGrid {
    #[entities]
    positions: ClSlice,
    #[entities]
    grid: ClSlice,
    shape: Shape,
    #[entities]
    live: Option<ClSlice>,
}

impl ClGrid {
    /// Builds `grid`, a [`buffer`](Self::buffer), from the `xyz` of the `Vec4`s in `positions`.
    ///
    /// `origin` is the lowest corner of the box, and `cells` counts the cells along each axis, with a
    /// `z` of 1 for a plane. Searches are fastest with a `cell_size` near their radius. Points outside
    /// the box are still found, only more slowly.
    pub fn new(
        positions: impl Into<ClSlice>,
        grid: impl Into<ClSlice>,
        origin: Vec3,
        cell_size: f32,
        cells: UVec3,
    ) -> Self {
        Self { positions: positions.into(), grid: grid.into(), shape: Shape { origin, cell_size, cells }, live: None }
    }

    /// A buffer for a grid of up to `points` points. Until the pass has run it reads as empty.
    pub fn buffer(points: usize, cells: UVec3) -> ClBuffer {
        ClBuffer::zeroed::<u32>(Self::buffer_len(points, cells))
    }

    /// How many `u32` that buffer has, for resizing it or making one with the direct API.
    pub fn buffer_len(points: usize, cells: UVec3) -> usize {
        points.saturating_mul(WORDS_PER_POINT).saturating_add(cell_count(cells).max(1)).saturating_add(FIXED_WORDS)
    }

    /// Takes only as many points as the first `u32` of `count` says when the pass runs, and at most all.
    /// The number stays on the device.
    pub fn with_count(self, count: impl Into<ClSlice>) -> Self {
        Self { live: Some(count.into()), ..self }
    }

    fn plan(&self, operands: &mut Operands) -> Result<Grid> {
        let (positions, grid) = (operands.input("positions", self.positions)?, operands.output("grid", self.grid)?);
        Ok(Grid { live: operands.live_count(self.live)?, ..Grid::new(positions, grid, self.shape)? })
    }
}

impl ClPass for ClGrid {
    type State = PassState;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        self.live.inspect(|live| _ = uses.read(*live));
        uses.read(self.positions).write(self.grid);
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

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub origin: Vec3,
    pub cell_size: f32,
    pub cells: UVec3,
}

pub(super) struct Grid {
    positions: Operand,
    grid: Operand,
    shape: Shape,
    live: LiveCount,
}

impl Grid {
    pub fn new(positions: Operand, grid: Operand, shape: Shape) -> Result<Self> {
        let Shape { origin, cell_size, cells } = shape;
        if !origin.is_finite() {
            return Err(fail!(Invalid, "`origin` is {origin}; give a finite corner"));
        }
        if !(cell_size > 0.0 && cell_size.is_normal()) {
            return Err(fail!(
                Invalid,
                "`cell_size` is {cell_size:?}; give a positive size, such as the search radius"
            ));
        }
        if !(1..MAX_LEN).contains(&cell_count(cells)) {
            return Err(fail!(Invalid, "`cells` is {cells}; give at least 1 along each axis, and under 2^31 in all"));
        }
        positions.numeric("`Vec4`", |numeric| numeric == Numeric { scalar: Scalar::F32, lanes: 4 })?;
        check_len(&positions)?;
        grid.check_is_u32()?;
        let (points, len) = (positions.len(), grid.len());
        if len < ClGrid::buffer_len(points, cells) {
            return Err(fail!(
                Invalid,
                "`grid` has {len} elements, too few for {points} points in {cells} cells; size it with \
                 `ClGrid::buffer` or `ClGrid::buffer_len`"
            ));
        }
        check_uses(&[&positions], &[&grid])?;
        Ok(Self { positions, grid, shape, live: default() })
    }
}

impl Algorithm for Grid {
    fn variants(&self, _: &Tuning) -> Variants {
        Sort::variants_for(Scalar::U32, true).into_iter().chain([Variant::Grid]).collect()
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        let (points, cell_count) = (self.positions.len(), cell_count(self.shape.cells));
        let len = points as u32;
        let (bounds, shape) = (self.shape.origin.extend(self.shape.cell_size.recip()), self.shape.cells.extend(0));
        let common = [
            (&self.positions.bytes).into(),
            Arg::value(&len),
            self.live.arg(),
            Arg::value(&bounds),
            Arg::value(&shape),
        ];

        let bytes = points * size_of::<u32>();
        let mut words = |which| engine.scratch(which, bytes)?.slice(..bytes)?.cast::<u32>();
        let (cells, indices) = (words(Scratch::Cells)?, words(Scratch::Indices)?);
        let args = [&common[..], &[(&cells).into(), (&indices).into()]].concat();
        // SAFETY: there are `len` positions, cells and indices, and the kernel checks its index.
        unsafe { engine.launch(queue, (&Variant::Grid, "assign_cells"), engine.at_least(points), &args) }?;

        let sort = Sort::new(Operand::of("cells", &cells), Some(Operand::of("indices", &indices)))?
            .with_count(self.live.clone());
        let Pairs { keys, values } = sort.enqueue_bits(engine, queue, cell_count.next_power_of_two().ilog2())?;

        let sorted = [(&keys).into(), values.as_ref().map_or(Arg::null(), Arg::from), (&self.grid.bytes).into()];
        let (size, args) = (engine.at_least(points.max(cell_count + 1)), [&common[..], &sorted].concat());
        // SAFETY: as above; each index is below `len`, and `new` has checked the grid's length.
        unsafe { engine.launch(queue, (&Variant::Grid, "fill_grid"), size, &args) }
    }
}
