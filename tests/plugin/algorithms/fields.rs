//! Algorithms on the fields of a struct.

use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Unit {
    position: Vec2,
    velocity: Vec2,
    score: u32,
    rank: u32,
    mass: f32,
    team: u16,
    flags: [u8; 2],
}

fn units(len: usize) -> Vec<Unit> {
    let mut rng = fastrand::Rng::with_seed(25);
    let unit = |index| {
        let (velocity, mass) = (Vec2::new(rng.u8(..).into(), 1.0), index as f32);
        Unit { velocity, score: rng.u32(..50), rank: index as u32, mass, team: 7, flags: [1, 2], ..default() }
    };
    (0..len).map(unit).collect()
}

fn run(app: &mut App, pass: impl Bundle) -> Entity {
    app.spawn((pass, ClDispatch::default().once()))
}

#[test]
fn oclgrind_each_algorithm_reads_and_writes_its_fields_and_no_others() {
    let mut app = app_with(plugin());
    for len in [0, 1, 1031] {
        let mut expected = units(len);
        let (all, total) = (app.spawn(ClBuffer::from_slice(&expected)), app.buffer(&[0, 0]));
        let (score, rank) = (ClField::of(all, |it: &Unit| &it.score), ClField::of(all, |it: &Unit| &it.rank));
        let velocity = ClField::of(all, |it: &Unit| &it.velocity);

        run(&mut app, ClReduce::sum(score, total));
        let sum = expected.iter().map(|unit| unit.score).sum();

        let kept = app.spawn(ClBuffer::zeroed::<Vec2>(len));
        run(&mut app, ClCompact::new(score, ClSlice::new(total, 1..)).with(velocity, kept));
        let scorers = Vec::from_iter(expected.iter().filter(|unit| unit.score != 0).map(|unit| unit.velocity));

        run(&mut app, ClSort::new(score).with_values(rank));
        let mut pairs = Vec::from_iter(expected.iter().map(|unit| (unit.score, unit.rank)));
        pairs.sort_by_key(|(score, _)| *score);

        run(&mut app, ClScan::inclusive(score, score));
        let map = ClMap::new("p += 2 * v; team += flag; flag = 9").arg("v", velocity);
        let map = map
            .arg("p", ClField::of(all, |it: &Unit| &it.position))
            .arg("team", ClField::of(all, |it: &Unit| &it.team));
        run(&mut app, map.arg("flag", ClField::of(all, |it: &Unit| &it.flags[1])));
        let mut running = 0;
        for (unit, (score, rank)) in expected.iter_mut().zip(pairs) {
            running += score;
            *unit = Unit { position: 2.0 * unit.velocity, score: running, rank, team: 9, flags: [1, 9], ..*unit };
        }
        assert_eq!(app.read::<Unit>(all), expected);
        assert_eq!(app.read::<u32>(total), [sum, scorers.len() as u32]);
        assert_eq!(app.read::<Vec2>(kept)[..scorers.len()], scorers);
    }
    app.assert_no_failures();
}

#[test]
fn maths_a_range_and_a_count_take_fields_too() {
    let mut app = app_with(plugin());
    let (all, out) = (app.spawn(ClBuffer::from_slice(&units(6))), app.spawn(ClBuffer::zeroed::<f32>(4)));
    let masses = ClField::of(ClSlice::new(all, 2..), |it: &Unit| &it.mass);
    run(&mut app, ClTranspose::new(masses, out, 2, 2));
    assert_eq!(app.read::<f32>(out), [2.0, 4.0, 3.0, 5.0]);
    run(&mut app, ClMatMul::new(masses, masses, out));
    assert_eq!(app.read::<f32>(out), [16.0, 21.0, 28.0, 37.0]);
    run(&mut app, ClReduce::sum(masses, out).with_count(ClField::of(ClSlice::new(all, 3..), |it: &Unit| &it.rank)));
    assert_eq!(app.read::<f32>(out)[0], 9.0);
    run(&mut app, ClFft::forward_real(masses, ClField::of(ClSlice::new(all, ..3), |it: &Unit| &it.position)));
    let spectrum = [Vec2::new(14.0, 0.0), Vec2::new(-2.0, 2.0), Vec2::new(-2.0, 0.0), Vec2::ZERO];
    assert!(app.read::<Unit>(all).iter().zip(spectrum).all(|(unit, wanted)| unit.position.abs_diff_eq(wanted, 1e-4)));
    app.assert_no_failures();
}

#[test]
fn a_field_of_another_struct_or_type_is_refused() {
    let mut app = ready_app();
    let (all, out) = (app.spawn(ClBuffer::from_slice(&units(2))), app.buffer(&[0]));
    let score = ClField::of(all, |it: &Unit| &it.score);
    for (input, words) in [
        (ClField::of(all, |it: &[Vec4; 2]| &it[0].x), "it is a field of `[Vec4; 2]`"),
        (ClField::of(all, |it: &Unit| &it.mass), "make it a buffer of `f32`"),
        (ClField::of(all, |_: &Unit| &0u32), "gives no field of its `Unit`"),
        (score.on_ground(), "`on_ground` is for `Vec2`"),
    ] {
        let job = run(&mut app, ClReduce::sum(input, out));
        app.settle();
        app.assert_failed(job, ClErrorKind::Invalid, &[words]);
    }
    let job = run(&mut app, ClSort::new(score).with_values(score));
    app.settle();
    app.assert_failed(job, ClErrorKind::Invalid, &["`values` overlaps `keys`"]);
    let kernel = app.common("add").arg("data", score).arg("amount", 1u32);
    let job = run(&mut app, kernel);
    app.settle();
    app.assert_failed(job, ClErrorKind::Argument, &["a `ClField`"]);
}
