//! Each algorithm against plain Rust. The passes are checked with these here, and the direct API
//! with every tuning in the crate's own tests.

use std::{any::type_name, fmt::Debug};

use bevy::math::{DVec4, IVec2, UVec3, Vec2, Vec3, Vec4};
use bevy_opencl::{
    ClBuildOptions, ClCache, ClProgram,
    driver::{Buffer, Context},
};
use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use fastrand::Rng;

use super::cases::{Case, Cases, Number, Op, Pattern};

pub trait Element: Pod + Send + Sync {}
impl<T: Pod + Send + Sync> Element for T {}

/// A way to run the algorithms, from host data to host data.
pub trait Subject {
    fn context(&self) -> &Context;
    fn reduce<T: Element>(&mut self, op: Op, input: &[T]) -> T;
    /// With no `output` it works in place.
    fn scan<T: Element>(&mut self, inclusive: bool, input: &[T], output: Option<&[T]>) -> Vec<T>;
    fn sort<K: Element>(&mut self, keys: &[K]) -> Vec<K>;
    fn sort_with_values<K: Element>(&mut self, keys: &[K], values: &[u32]) -> (Vec<K>, Vec<u32>);
    fn compact<T: Element>(&mut self, flags: &[u32], input: &[T], output: &[T]) -> (u32, Vec<T>);
    fn grid(&mut self, positions: &[Vec4], origin: Vec3, cell_size: f32, cells: UVec3) -> Vec<u32>;
}

/// Passes `has` on. If it is false, that counts as a skip.
fn or_skip(has: bool, what: &str) -> bool {
    if !has {
        super::skips::skip(what);
    }
    has
}

pub fn has_doubles(context: &Context) -> bool {
    or_skip(context.device().has_doubles(), "doubles")
}

pub fn has_long_loops(context: &Context) -> bool {
    or_skip(!context.device().name().contains("llvmpipe"), "loops of over 65,535 turns")
}

/// Names the first difference, where `assert_eq` would print every element.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], about: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{about:?}");
    if let Some(index) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("{about:?}: element {index} is {:?}, not {:?}", found[index], expected[index]);
    }
}

/// Every scalar, width and operation, though not in every combination: each is a build.
pub fn reduce(subject: &mut impl Subject, cases: &Cases) {
    reduce_as::<u32, u32>(subject, cases, Op::Sum);
    reduce_as::<u32, u32>(subject, cases, Op::Min);
    reduce_as::<IVec2, i32>(subject, cases, Op::Max);
    reduce_as::<[u64; 3], u64>(subject, cases, Op::Product);
    reduce_as::<i64, i64>(subject, cases, Op::Min);
    reduce_as::<Vec3, f32>(subject, cases, Op::Min);
    reduce_as::<Vec4, f32>(subject, cases, Op::Sum);
    reduce_as::<Vec2, f32>(subject, cases, Op::Product);
    if has_doubles(subject.context()) {
        reduce_as::<DVec4, f64>(subject, cases, Op::Max);
    }
}

fn reduce_as<T: Element, N: Number>(subject: &mut impl Subject, cases: &Cases, op: Op) {
    let lanes = size_of::<T>() / size_of::<N>();
    for case in cases.each() {
        let numbers = Case { len: case.len * lanes, ..case }.numbers::<N>(op);
        let of_lane = |lane| numbers.iter().skip(lane).step_by(lanes).fold(N::identity(op), |a, b| a.combine(op, *b));
        let found = subject.reduce::<T>(op, &pod_collect_to_vec(&numbers));
        assert_same(cast_slice(&[found]), &Vec::from_iter((0..lanes).map(of_lane)), (op, type_name::<T>(), case));
    }
}

pub fn scan(subject: &mut impl Subject, cases: &Cases) {
    scan_as::<u32>(subject, cases);
    scan_as::<f32>(subject, cases);
    scan_as::<i64>(subject, cases);
    if has_doubles(subject.context()) {
        scan_as::<f64>(subject, cases);
    }
}

fn scan_as<N: Number>(subject: &mut impl Subject, cases: &Cases) {
    for (index, case) in cases.each().enumerate() {
        let (input, mut sums) = (case.numbers::<N>(Op::Sum), vec![N::identity(Op::Sum)]);
        input.iter().for_each(|number| sums.push(sums[sums.len() - 1].combine(Op::Sum, *number)));
        let inclusive = index % 2 == 0;
        let (own, other) = if inclusive { (&sums[1..], &sums[..case.len]) } else { (&sums[..case.len], &sums[1..]) };
        assert_same(&subject.scan(inclusive, &input, None), own, (type_name::<N>(), case, inclusive));

        // The last element of a longer output has to stay.
        let mark = N::identity(Op::Min);
        let found = subject.scan(!inclusive, &input, Some(&vec![mark; case.len + 1]));
        assert_same(&found, &[other, &[mark]].concat(), (type_name::<N>(), case, !inclusive));
    }
}

pub fn sort(subject: &mut impl Subject, cases: &Cases) {
    sort_as::<u32>(subject, cases, true);
    sort_as::<i32>(subject, cases, false);
    sort_as::<f32>(subject, cases, true);
}

fn sort_as<K: Number>(subject: &mut impl Subject, cases: &Cases, with_values: bool) {
    for case in cases.each() {
        let (keys, indices) = (case.numbers::<K>(Op::Min), Vec::from_iter(0..case.len as u32));
        let mut order = indices.clone();
        order.sort_by(|&a, &b| keys[a as usize].order(&keys[b as usize]));
        let sorted = Vec::from_iter(order.iter().map(|&index| keys[index as usize]));

        let (found, values) =
            if with_values { subject.sort_with_values(&keys, &indices) } else { (subject.sort(&keys), order.clone()) };
        assert_same::<u32>(cast_slice(&found), cast_slice(&sorted), (type_name::<K>(), case));
        assert_same(&values, &order, ("values", type_name::<K>(), case));
    }
}

pub fn compact(subject: &mut impl Subject, cases: &Cases) {
    compact_as(subject, cases, |index| index);
    compact_as(subject, cases, |index| [index, !index, index * 3]);
}

fn compact_as<T: Element + PartialEq + Debug>(subject: &mut impl Subject, cases: &Cases, element: fn(u32) -> T) {
    for case in cases.each() {
        let flag = |rng: &mut Rng, rare| u32::from(rng.u16(..if rare { 2000 } else { 2 }) == 0) << rng.u32(..32);
        let (flags, input) = (case.items(flag, u32::cmp), Vec::from_iter((0..case.len as u32).map(element)));
        let mut expected =
            Vec::from_iter(input.iter().zip(&flags).filter(|(_, flag)| **flag != 0).map(|(kept, _)| *kept));

        let mark = element(1 << 30);
        let (count, found) = subject.compact(&flags, &input, &vec![mark; case.len]);
        assert_eq!(count as usize, expected.len(), "{case:?}");
        expected.resize(case.len, mark);
        assert_same(&found, &expected, (type_name::<T>(), case));
    }
}

const SEARCH: &str = "
#include <bevy_opencl/grid.h>

kernel void search(global const uint *grid, global const float4 *balls, global uint *order, global uint *found) {
    uint id = get_global_id(0);
    for (uint slot = id; slot < bcl_grid_count(grid); slot += get_global_size(0)) order[slot] = bcl_grid_index(grid, slot);

    uint4 sums = 0;
    bcl_neighbours near = bcl_grid_neighbours(grid, balls[id].xyz, balls[id].w);
    while (bcl_next_neighbour(&near)) {
        int4 eighths = convert_int4((float4)(near.offset * 8, near.distance_squared * 64));
        sums += (uint4)(1, near.index * near.index, as_uint(eighths.x + 3 * eighths.y + 7 * eighths.z), eighths.w);
    }
    vstore4(sums, id, found);
}";

/// What the kernel above finds in a ball.
fn search(positions: &[Vec4], ball: Vec4) -> [u32; 4] {
    let offsets = positions.iter().map(|position| (*position - ball).truncate()).zip(0u32..);
    offsets.filter(|(offset, _)| offset.length_squared() <= ball.w * ball.w.abs()).fold(
        [0; 4],
        |sums, (offset, index)| {
            let (mixed, squared) = (offset.dot(Vec3::new(1.0, 3.0, 7.0)) * 8.0, offset.length_squared() * 64.0);
            let terms = [1, index.wrapping_mul(index), mixed as i32 as u32, squared as u32];
            std::array::from_fn(|lane| terms[lane].wrapping_add(sums[lane]))
        },
    )
}

/// Points lie on eighths, so that distances are exact, and many are on the edge of a cell or a ball.
pub fn grid(subject: &mut impl Subject, cases: &Cases) {
    // From no digit to sort by, to three.
    const SHAPES: [(f32, [u32; 3]); 5] =
        [(1.0, [7, 5, 3]), (0.5, [16, 16, 1]), (3.0, [1, 1, 1]), (0.03, [1, 257, 1]), (0.2, [41, 41, 41])];
    let (context, long_loops) = (subject.context().clone(), has_long_loops(subject.context()));
    let program =
        ClProgram::from_source("search.cl", SEARCH).build(&context, &ClBuildOptions::default(), &ClCache::off());
    let (mut kernel, queue) = (program.unwrap().kernel("search").unwrap(), context.queue());

    let cases = cases.each().filter(|case| case.len < 4000 || long_loops);
    for (case, (cell_size, cells)) in cases.zip(SHAPES.into_iter().cycle()) {
        let point = |rng: &mut Rng, extreme: bool| {
            Vec4::from_array([(); 4].map(|()| match rng.usize(..12) {
                index @ 0..4 if extreme => [f32::NAN, f32::INFINITY, f32::MIN, 1e10][index],
                _ => f32::from(rng.i8(-40..40)) / 8.0,
            }))
        };
        let (positions, mut rng) = (case.items(point, |a, b| a.z.total_cmp(&b.z)), case.rng());
        let mut balls = Vec::new();
        for radius in [-1.0, 0.0, 0.5, 1.0, 2.625, 20.0] {
            let own = rng.choice(&positions).copied().filter(|_| case.pattern != Pattern::Extreme);
            balls.extend([own.unwrap_or(Vec4::NAN), point(&mut rng, false)].map(|centre| centre.with_w(radius)));
        }

        let grid = subject.grid(&positions, Vec3::new(-4.0, -3.0, -2.0), cell_size, cells.into());
        let (order, found) =
            (Buffer::<u32>::zeroed(&context, case.len).unwrap(), Buffer::zeroed(&context, balls.len()).unwrap());
        kernel.set_arg("grid", &Buffer::from_slice(&context, &grid).unwrap()).unwrap();
        kernel.set_arg("balls", &Buffer::from_slice(&context, &balls).unwrap()).unwrap();
        kernel.set_arg("order", &order).unwrap();
        kernel.set_arg("found", &found).unwrap();
        // SAFETY: there is a ball and a result for each work-item, and a place in `order` for each point.
        unsafe { queue.launch(&kernel, balls.len()) }.enqueue().unwrap();

        let expected = Vec::from_iter(balls.iter().map(|ball| search(&positions, *ball)));
        assert_same(&queue.read(&found).wait().unwrap(), &expected, (cells, case));
        let mut order = queue.read(&order).wait().unwrap();
        order.sort_unstable();
        assert_same(&order, &Vec::from_iter(0..case.len as u32), ("order", cells, case));
    }
}
