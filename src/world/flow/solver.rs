//! The launches of `kernels/world/flow.cl`.

use std::sync::LazyLock;

use bevy::prelude::*;

use super::grid::{Grid, bcl_flow_field};
use crate::{
    driver::{Arg, Buffer, Device, DeviceType, Kernel, Program, Queue, Result, WorkSize, fail},
    pass::{Prepare, Readiness},
    program::{ClBuildOptions, ClProgram},
};

/// As in flow.cl.
const TILE: u32 = 32;
const ABSENT: u32 = u32::MAX;

const GROUP: usize = 64;
const MAX_SPREADING_GROUPS: usize = 256;
/// Devices end a launch that runs long, so one group takes a few rounds at a time. llvmpipe allows only short ones.
const SHORT_LAUNCHES: usize = 32;
const SHORT_ROUNDS: u32 = 8;
const LONG_ROUNDS: u32 = 256;
/// The long launches have twice the rounds of a way that winds through every other row of cells.
const LONG_ROUNDS_PER_TILE: usize = TILE as usize;
/// A GPU moves a tile to and from local memory with this many work-items.
const GPU_LANES: usize = 128;

/// Where the values of a field lie among the words of a buffer.
pub(super) struct Words {
    pub buffer: Buffer<u8>,
    pub start: u32,
    pub stride: u32,
    pub lanes: u32,
    pub len: u32,
}

/// The memory of one run, whose types and lengths have been checked.
pub(super) struct Run {
    pub grid: Grid,
    pub field: Buffer<bcl_flow_field>,
    pub colliders: Buffer<u8>,
    pub goals: Words,
    pub costs: Option<Words>,
    pub count: Option<Words>,
}

/// The kernels and scratch memory of a flow field.
#[derive(Default)]
pub struct Solver(Option<Loaded>);

struct Loaded {
    /// `find_walls`, `place_goals`, `spread` and `find_ways`.
    kernels: [Kernel; 4],
    group: usize,
    lanes: usize,
    /// The lists of tiles.
    work: Buffer<u32>,
    /// Stands in for a buffer that the field does not have, since clvk refuses null.
    nothing: Buffer<u8>,
}

/// A CPU's driver is fastest with one loop over a tile. llvmpipe, under any name, would cut that loop short.
fn lanes_for(device: &Device) -> usize {
    let runs_loops =
        device.device_type() == DeviceType::Cpu && !device.is_builtin() && !device.name().contains("llvmpipe");
    let lanes = if device.device_type() == DeviceType::Gpu { GPU_LANES } else { TILE as usize };
    if runs_loops { 1 } else { device.limits().group_size.min(lanes) }
}

fn tiles_of(grid: &Grid) -> UVec2 {
    grid.size().map(|cells| cells.div_ceil(TILE))
}

impl Solver {
    pub(super) fn prepare(&mut self, run: &Run, cx: &mut Prepare) -> Result<Readiness> {
        static PROGRAM: LazyLock<ClProgram> = LazyLock::new(|| {
            ClProgram::from_source("bevy_opencl/flow.cl", include_str!("../../../kernels/world/flow.cl"))
        });
        let loaded = match &mut self.0 {
            Some(loaded) => loaded,
            None => {
                let lanes = lanes_for(cx.queue.device());
                let Some(program) = cx.build(&PROGRAM, &ClBuildOptions::default().define("LANES", lanes))? else {
                    return Ok(Readiness::Pending);
                };
                self.0.insert(Loaded::new(&program, lanes, cx.queue)?)
            }
        };
        loaded.fit_work(&run.grid, cx.queue)?;
        let mut is_ready = true;
        if cx.queue.device().is_builtin() {
            loaded.for_each_launch(run, |kernel, size| {
                kernel.prepare(size).map(|has_pipeline| is_ready &= has_pipeline)
            })?;
        }
        Ok(if is_ready { Readiness::Ready } else { Readiness::Pending })
    }

    pub(super) fn enqueue(&mut self, run: &Run, queue: &Queue) -> Result<()> {
        let loaded = self.0.as_mut().ok_or_else(|| fail!(Build, "its kernels have not been built"))?;
        loaded.fit_work(&run.grid, queue)?;
        queue.fill(&loaded.work, &[0]).enqueue()?;
        // SAFETY: the kernels check their ids against the grid and the goals. `Run` has room for those, and `work` for
        // the tiles.
        loaded.for_each_launch(run, |kernel, size| unsafe { queue.launch(kernel, size) }.enqueue())
    }
}

impl Loaded {
    fn new(program: &Program, lanes: usize, queue: &Queue) -> Result<Self> {
        let (walls, goals, ways) =
            (program.kernel("find_walls")?, program.kernel("place_goals")?, program.kernel("find_ways")?);
        let mut group = GROUP;
        for kernel in [&walls, &goals, &ways] {
            group = kernel.group_info(queue.device())?.max_size.clamp(1, group);
        }
        let (work, nothing) = (Buffer::uninitialised(queue.context(), 1)?, Buffer::zeroed(queue.context(), 16)?);
        Ok(Self { kernels: [walls, goals, program.kernel("spread")?, ways], group, lanes, work, nothing })
    }

    fn fit_work(&mut self, grid: &Grid, queue: &Queue) -> Result<()> {
        let len = 3 + 3 * tiles_of(grid).element_product() as usize;
        if self.work.len() < len {
            self.work = Buffer::uninitialised(queue.context(), len)?;
        }
        Ok(())
    }

    /// Calls `launch` for each launch of a run, with the kernel's arguments set.
    fn for_each_launch(&mut self, run: &Run, mut launch: impl FnMut(&Kernel, WorkSize) -> Result<()>) -> Result<()> {
        let [find_walls, place_goals, spread, find_ways] = &mut self.kernels;
        let (work, nothing, group, lanes) = (&self.work, &self.nothing, self.group, self.lanes);
        let Run { grid, goals, .. } = run;
        let [place, shape] = grid.header();
        let costs = run.costs.as_ref().map_or(nothing, |costs| &costs.buffer);
        let cost_layout = run.costs.as_ref().map_or(UVec2::ZERO, |costs| uvec2(costs.start, costs.stride));
        let (counts, count_word) = run.count.as_ref().map_or((nothing, ABSENT), |count| (&count.buffer, count.start));
        let second_lane = if goals.lanes > 2 && grid.ground.is_some() { 2 } else { 1 };
        let goal_layout = uvec4(goals.start, goals.stride, second_lane, goals.len);

        let common: [Arg; 5] =
            [(&run.field).into(), Arg::value(&place), Arg::value(&shape), costs.into(), Arg::value(&cost_layout)];
        let mut launch = |kernel: &mut Kernel, items: usize, group: usize, rest: &[Arg]| {
            let mut args = common.iter().chain(rest).enumerate();
            // SAFETY: the arguments are those of flow.cl.
            let set = args.try_for_each(|(index, arg)| unsafe { kernel.set_arg_unchecked(index, *arg) });
            let size = WorkSize::new(items.max(1).next_multiple_of(group)).with_group(group);
            let launched = set.and_then(|()| launch(kernel, size));
            // The kernel would keep the game's buffers alive.
            kernel.clear_args();
            launched
        };
        let (world, goals) = (Arg::from(&run.colliders), [(&goals.buffer).into(), Arg::value(&goal_layout)]);
        let placing = [world, goals[0], goals[1], counts.into(), Arg::value(&count_word), work.into()];

        launch(find_walls, grid.cells(), group, &[world, Arg::value(&grid.radius)])?;
        launch(place_goals, goal_layout.w as usize, group, &[&placing[..], &[Arg::value(&0u32)]].concat())?;
        // How many rounds a field takes depends on its walls. Most are done within those that have many groups, and
        // the last launch goes on until any is.
        let (tiles, mut round) = (tiles_of(grid), 0u32);
        let tile_count = tiles.element_product() as usize;
        let wide = std::iter::repeat_n((tile_count.min(MAX_SPREADING_GROUPS), 1), 2 * tiles.element_sum() as usize);
        let short = std::iter::repeat_n((1, SHORT_ROUNDS), tile_count.min(SHORT_LAUNCHES));
        let long = std::iter::repeat_n((1, LONG_ROUNDS), tile_count * LONG_ROUNDS_PER_TILE / LONG_ROUNDS as usize);
        for (groups, rounds) in wide.chain(short).chain(long).chain([(1, u32::MAX / 2)]) {
            launch(spread, groups * lanes, lanes, &[work.into(), Arg::value(&round), Arg::value(&rounds)])?;
            round += rounds;
        }
        launch(place_goals, goal_layout.w as usize, group, &[&placing[..], &[Arg::value(&1u32)]].concat())?;
        launch(find_ways, grid.cells(), group, &goals)
    }
}
