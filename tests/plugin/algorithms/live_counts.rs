//! Passes that take their length from the device.

use bevy::prelude::*;
use bevy_opencl::prelude::*;

use crate::app::{TestApp, app};

/// Runs each algorithm on `len` elements, with each of `counts`.
fn check(len: usize, counts: &[usize]) {
    const CELLS: UVec3 = UVec3::new(5, 4, 1);
    let (mut app, mut rng) = (app(), fastrand::Rng::with_seed(len as u64));
    let numbers = Vec::from_iter((0..len).map(|_| rng.u32(..1000) * rng.u32(..3)));
    let places = Vec::from_iter((0..len).map(|_| Vec4::new(rng.f32() * 5.0, rng.f32() * 4.0, 0.0, 0.0)));
    let [input, sums, in_place, keys, kept] = [(); 5].map(|()| app.spawn(ClBuffer::from_slice(&numbers)));
    let [count, total] = [(); 2].map(|()| app.spawn(ClBuffer::zeroed::<u32>(1)));
    let positions = app.spawn(ClBuffer::from_slice(&places));
    let [grid, exact_grid] = [(); 2].map(|()| app.spawn(ClGrid::buffer(len, CELLS)));
    let passes = related!(ClPasses[
        ClReduce::sum(input, total).with_count(count),
        ClScan::inclusive(input, sums).with_count(count),
        ClScan::inclusive(in_place, in_place).with_count(count),
        ClSort::new(keys).with_count(count),
        ClGrid::new(positions, grid, Vec3::ZERO, 1.0, CELLS).with_count(count),
        ClCompact::new(input, count).with(input, kept).with_count(count),
    ]);
    let pipeline = app.spawn((passes, ClDispatch::default().on_request()));
    let exact = app.spawn(ClDispatch::default().on_request());
    for &given in counts {
        let live = &numbers[..given.min(len)];
        let with_rest = |front: Vec<u32>| [&front, &numbers[front.len()..]].concat();
        for output in [sums, in_place, keys, kept] {
            app.get::<ClBuffer>(output).write(0, &numbers).unwrap();
        }
        app.get::<ClBuffer>(count).write(0, &[given as u32]).unwrap();
        app.get::<ClDispatch>(pipeline).request();
        let pass = ClGrid::new(ClSlice::new(positions, ..live.len()), exact_grid, Vec3::ZERO, 1.0, CELLS);
        app.world_mut().entity_mut(exact).insert(pass);
        app.get::<ClDispatch>(exact).request();

        let running = with_rest(Vec::from_iter(live.iter().scan(0, |sum, next| Some((*sum += next, *sum).1))));
        let (mut sorted, flagged) = (live.to_vec(), Vec::from_iter(live.iter().copied().filter(|it| *it != 0)));
        sorted.sort_unstable();
        assert_eq!(app.read::<u32>(total), [live.iter().sum::<u32>()], "{given}");
        assert!(app.read::<u32>(sums) == running && app.read::<u32>(in_place) == running, "{given}");
        assert!(app.read::<u32>(keys) == with_rest(sorted), "{given}");
        assert_eq!(app.read::<u32>(count), [flagged.len() as u32], "{given}");
        assert!(app.read::<u32>(kept) == with_rest(flagged), "{given}");
        let used = ClGrid::buffer_len(live.len(), CELLS);
        assert!(app.read::<u32>(grid)[..used] == app.read::<u32>(exact_grid)[..used], "{given}");
    }
    assert_eq!(app.failures(), []);
}

#[test]
fn each_algorithm_keeps_to_a_live_count() {
    check(100_003, &[100_003, 0, 1, 5888, 8193, 32_768, 70_001, u32::MAX as usize]);
}

#[test]
fn oclgrind_each_algorithm_keeps_to_a_live_count() {
    check(8300, &[0, 101]);
}

#[test]
fn a_live_count_has_to_be_a_u32() {
    let mut app = app();
    let keys = app.spawn(ClBuffer::zeroed::<u32>(4));
    for (count, hint) in
        [(ClBuffer::zeroed::<f32>(1), "use a buffer of `u32`"), (ClBuffer::zeroed::<u32>(0), "at least 1")]
    {
        let count = app.spawn(count);
        app.spawn(ClSort::new(keys).with_count(count));
        app.settle();
        let [(_, error)] = &app.failures()[..] else { panic!("there was not one failure") };
        assert!(error.to_string().contains("`with_count`") && error.to_string().contains(hint), "{error}");
    }
}
