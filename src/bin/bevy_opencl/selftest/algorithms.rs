//! The algorithms, against known answers and the same work on the host.

use bevy::math::{UVec3, Vec3, Vec4};
use bevy_opencl::{
    ClCache,
    algorithms::{Algorithms, ClGrid},
    driver::{Buffer, Context, Queue},
};

use super::{
    checks::{Check, checks, expect},
    headers::kernel,
    result_of,
};
use crate::Result;

pub const CHECKS: &[Check] = checks! {
    "reduce" => reduce,
    "scan" => scan,
    "compact" => compact,
    "sort" => sort,
    "grid, grid.h" => grid,
};

/// A prime, so that no group is full, and large enough for many groups.
const LEN: u32 = 100_003;

fn start(context: &Context) -> (Queue, Algorithms) {
    (context.queue(), Algorithms::new(context, &ClCache::off()))
}

fn scattered() -> Vec<u32> {
    (0..LEN).map(|index| index.wrapping_mul(0x9e37_79b9).rotate_left(13)).collect()
}

async fn reduce(context: &Context) -> Result<()> {
    let ((queue, mut algorithms), result) = (start(context), Buffer::<u32>::zeroed(context, 1)?);
    algorithms.sum(&queue, &Buffer::from_slice(context, &[1; 4097])?, &result)?;
    expect("a sum of ones", &result_of(queue.read(&result)).await?, &[4097])?;
    algorithms.sum(&queue, &Buffer::from_slice(context, &Vec::from_iter(0..12_345))?, &result)?;
    expect("a sum", &result_of(queue.read(&result)).await?, &[76_193_340])?;
    let few = Buffer::from_slice(context, &[1110, 22, 35535, 3, 1])?;
    algorithms.min(&queue, &few, &result)?;
    expect("a minimum", &result_of(queue.read(&result)).await?, &[1])?;
    algorithms.max(&queue, &few, &result)?;
    expect("a maximum", &result_of(queue.read(&result)).await?, &[35535])
}

async fn scan(context: &Context) -> Result<()> {
    let ((queue, mut algorithms), mut sums) = (start(context), scattered());
    let data = Buffer::from_slice(context, &sums)?;
    algorithms.inclusive_scan(&queue, &data, &data)?;
    for at in 1..sums.len() {
        sums[at] = sums[at].wrapping_add(sums[at - 1]);
    }
    expect("the running sums", &result_of(queue.read(&data)).await?, &sums)
}

async fn compact(context: &Context) -> Result<()> {
    let ((queue, mut algorithms), mut data) = (start(context), scattered());
    let flags = Buffer::from_slice(context, &Vec::from_iter(data.iter().map(|element| element % 2)))?;
    let (count, output) = (Buffer::zeroed(context, 1)?, Buffer::zeroed(context, data.len())?);
    algorithms.compact(&queue, &flags, &count, &Buffer::from_slice(context, &data)?, &output)?;
    data.retain(|element| element % 2 == 1);
    expect("the count", &result_of(queue.read(&count)).await?, &[data.len() as u32])?;
    expect("the odd elements", &result_of(queue.read(&output.slice(..data.len())?)).await?, &data)
}

async fn sort(context: &Context) -> Result<()> {
    let ((queue, mut algorithms), mut data, mut order) = (start(context), scattered(), Vec::from_iter(0..LEN));
    let (keys, values) = (Buffer::from_slice(context, &data)?, Buffer::from_slice(context, &order)?);
    algorithms.sort_with_values(&queue, &keys, &values)?;
    order.sort_by_key(|&index| data[index as usize]);
    data.sort_unstable();
    expect("the keys", &result_of(queue.read(&keys)).await?, &data)?;
    expect("the values", &result_of(queue.read(&values)).await?, &order)
}

/// In a cubic lattice, a point finds itself and the next one each way along each axis.
async fn grid(context: &Context) -> Result<()> {
    const SIDE: u32 = 11;
    let ((queue, mut algorithms), cells) = (start(context), UVec3::splat(8));
    let lattice = Vec::from_iter((0..SIDE.pow(3)).map(|at| UVec3::new(at, at / SIDE, at / SIDE / SIDE) % SIDE));
    let points: Vec<Vec4> = lattice.iter().map(|point| point.as_vec3().extend(0.0)).collect();
    let (positions, out) = (Buffer::from_slice(context, &points)?, Buffer::<u32>::zeroed(context, points.len())?);
    let grid = Buffer::zeroed(context, ClGrid::buffer_len(points.len(), cells))?;
    algorithms.grid(&queue, &positions, &grid, Vec3::ZERO, 1.25, cells)?;

    let mut kernel = kernel(context, "count_neighbours")?;
    kernel.set_arg("grid", &grid)?;
    kernel.set_arg("positions", &positions)?;
    kernel.set_arg("out", &out)?;
    // SAFETY: there is a position and an output for each work-item.
    unsafe { queue.launch(&kernel, points.len()) }.enqueue()?;
    let faces =
        |point: &UVec3| point.to_array().iter().filter(|&&along| along == 0 || along == SIDE - 1).count() as u32;
    expect(
        "the neighbours",
        &result_of(queue.read(&out)).await?,
        &Vec::from_iter(lattice.iter().map(|point| 7 - faces(point))),
    )
}
