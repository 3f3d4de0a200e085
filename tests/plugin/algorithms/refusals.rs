//! Wrong types, lengths and shapes.

use bevy::prelude::*;
use bevy_opencl::{
    algorithms::Algorithms,
    driver::{Access, Buffer, Context},
    prelude::*,
};

use crate::app::{TestApp, app};

#[track_caller]
pub fn refused(app: &mut App, pass: impl Component, message: &str) {
    let pass = app.spawn(pass);
    app.frames(3);
    let failures = Vec::from_iter(app.failures().into_iter().map(|(entity, error)| (entity, error.to_string())));
    assert_eq!(failures, [(pass, message.to_owned())]);
    assert!(matches!(*app.get(pass), ClKernelState::Failed(ref error) if error.kind() == ClErrorKind::Invalid));
    app.world_mut().despawn(pass);
}

#[test]
fn a_pass_names_the_buffer_that_is_wrong_and_the_hint() {
    let app = &mut app();
    let [empty, one, eight, other, spare] = [0, 1, 8, 8, 8].map(|len| app.spawn(ClBuffer::zeroed::<u32>(len)));
    let [bytes, floats, wide, vectors, points] = [
        ClBuffer::zeroed::<u8>(8),
        ClBuffer::zeroed::<f32>(8),
        ClBuffer::zeroed::<u64>(8),
        ClBuffer::zeroed::<Vec3>(8),
        ClBuffer::zeroed::<Vec4>(8),
    ]
    .map(|buffer| app.spawn(buffer));

    let message =
        "reduce: `input` holds `u8`; use a buffer of 32-bit or 64-bit numbers, or vectors of up to four of them";
    refused(app, ClReduce::sum(bytes, one), message);
    refused(app, ClReduce::min(floats, one), "reduce: `result` holds `u32`; make it a buffer of `f32`, as `input` is");
    refused(app, ClReduce::max(eight, empty), "reduce: `result` has 0 elements; give it at least 1");
    refused(app, ClReduce::sum(eight, eight), "reduce: `result` overlaps `input`; give it a buffer of its own");

    let message = "scan: `input` holds `Vec3`; use a buffer of `u32`, `i32`, `f32`, `u64`, `i64` or `f64`";
    refused(app, ClScan::inclusive(vectors, vectors), message);
    refused(app, ClScan::exclusive(eight, one), "scan: `output` has 1 element; give it at least 8");
    let message = "scan: `output`: the range 0..9 does not lie within the buffer's 8 elements";
    refused(app, ClScan::exclusive(eight, ClSlice::new(other, ..9)), message);

    refused(app, ClSort::new(wide), "sort: `keys` holds `u64`; use a buffer of `u32`, `i32` or `f32`");
    let message = "sort: `values` holds `Vec4`, but a value has four bytes; sort `u32` indices, and look each up";
    refused(app, ClSort::new(eight).with_values(points), message);
    let message = "sort: `values` has 1 element, and `keys` 8; give them one length";
    refused(app, ClSort::new(eight).with_values(one), message);
    refused(app, ClSort::new(eight).with_values(eight), "sort: `values` overlaps `keys`; give it a buffer of its own");

    let compact = || ClCompact::new(eight, one);
    refused(app, compact(), "compact: it has nothing to compact; add `.with(input, output)`");
    let message = "compact: `flags` holds `f32`; use a buffer of `u32`";
    refused(app, ClCompact::new(floats, one).with(other, spare), message);
    let message = "compact: `input` holds `u8`, of size 1; pad it to a multiple of 4 bytes";
    refused(app, compact().with(bytes, bytes), message);
    refused(app, compact().with(empty, other), "compact: `input` has 0 elements, and `flags` 8; give them one length");
    refused(app, compact().with(other, other), "compact: `output` overlaps `input`; give it a buffer of its own");

    let grid = |positions, cell_size, cells| ClGrid::new(positions, eight, Vec3::ZERO, cell_size, cells);
    refused(
        app,
        grid(eight, 1.0, UVec3::ONE),
        "grid: `positions` holds `u32`; use a buffer of `Vec2`, `Vec3` or `Vec4`",
    );
    let message = "grid: `cell_size` is 0.0; give a positive size, such as the search radius";
    refused(app, grid(points, 0.0, UVec3::ONE), message);
    let message = "grid: `origin` is [NaN, NaN, NaN]; give a finite corner";
    refused(app, ClGrid::new(points, eight, Vec3::NAN, 1.0, UVec3::ONE), message);
    for cells in [UVec3::new(4, 4, 0), UVec3::MAX] {
        let message = format!("grid: `cells` is {cells}; give at least 1 along each axis, and under 2^31 in all");
        refused(app, grid(points, 1.0, cells), &message);
    }
    let message = "grid: `grid` has 8 elements, too few for 8 points in [1, 1, 1] cells; size it with \
                   `ClGrid::buffer` or `ClGrid::buffer_len`";
    refused(app, grid(points, 1.0, UVec3::ONE), message);
}

#[test]
fn a_pass_recovers_when_its_buffer_is_fixed_and_fails_when_that_is_despawned() {
    let mut app = app();
    let [input, output] = [&[3u32, 1, 2][..], &[0]].map(|data| app.spawn(ClBuffer::from_slice(data)));
    let scan = app.spawn(ClScan::exclusive(input, output));
    app.settle();
    assert_eq!(app.failures().len(), 1);

    app.get::<ClBuffer>(output).resize(3).unwrap();
    assert_eq!(app.read::<u32>(output), [0, 3, 4]);

    app.world_mut().despawn(input);
    app.frames(2);
    let [(failed, error)] = &app.failures()[..] else { panic!("it did not fail exactly once") };
    assert!(*failed == scan && error.to_string().starts_with(&format!("scan: `input`: {input} was despawned")));
}

#[test]
fn the_direct_api_refuses_memory_that_it_cannot_use() {
    let [context, other] = [(); 2].map(|()| Context::best().unwrap());
    let (queue, mut algorithms) = (context.queue(), Algorithms::new(&context, &ClCache::off()));
    let [data, read_only, write_only] = [Access::ReadWrite, Access::ReadOnly, Access::WriteOnly]
        .map(|access| Buffer::<u32>::with_access(&context, 8, access).unwrap());
    let (foreign, slice) = (Buffer::zeroed(&other, 8).unwrap(), data.slice(4..).unwrap());

    for (result, message) in [
        (algorithms.sort(&queue, &read_only), "sort: `keys` is read-only; make it `Access::ReadWrite`"),
        (algorithms.sum(&queue, &write_only, &data), "reduce: `input` is write-only; make it `Access::ReadWrite`"),
        (algorithms.sum(&queue, &data, &data), "reduce: `result` overlaps `input`; give it a buffer of its own"),
        (algorithms.sum(&queue, &foreign, &data), "reduce: it belongs to another context"),
        (algorithms.sum(&queue, &read_only, &slice), "reduce: a kernel cannot take a slice; pass a `sub_buffer`"),
        (
            algorithms.sort(&other.queue(), &foreign),
            "sort: the queue belongs to another context; make an `Algorithms` for each",
        ),
    ] {
        assert_eq!(result.unwrap_err().to_string(), message);
    }
    algorithms.sum(&queue, &read_only, &data).unwrap();
}
