//! The maths as passes. The crate's own tests check their numbers with each tuning.

use std::f32::consts::TAU;

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::{algorithms::ImageFilter, driver::Addressing, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::app::{TestApp, app};

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?} is not {expected:?}");
}

#[test]
fn a_pipeline_takes_a_tone_out_of_a_signal() {
    const LEN: usize = 120;
    let mut app = app();
    let tone = |waves: f32| (0..LEN).map(move |i| (TAU * waves * i as f32 / LEN as f32).sin());
    let samples = app.spawn(ClBuffer::from_slice(&Vec::from_iter(tone(3.0).zip(tone(40.0)).map(|(a, b)| a + b))));
    let spectrum = app.spawn(ClBuffer::zeroed::<Vec2>(ClFft::spectrum_len(UVec3::new(LEN as u32, 1, 1))));
    let passes = related!(ClPasses[
        ClFft::forward_real(samples, spectrum),
        ClMap::new("if (index > highest) z = 0").arg("z", spectrum).arg("highest", 10u32),
        ClFft::inverse_real(spectrum, samples),
    ]);
    app.spawn((passes, ClDispatch::default().once()));
    assert_near(&app.read(samples), &Vec::from_iter(tone(3.0)));
    assert_near(&app.read::<Vec2>(spectrum)[3].to_array(), &[0.0, -60.0]);
    assert_eq!(app.failures(), []);
}

#[test]
fn a_transform_keeps_to_its_range_and_follows_a_restart_and_a_resize() {
    let mut app = app();
    let data = app.spawn(ClBuffer::from_slice(&[Vec2::X; 1 + 17]));
    let (tail, shape) = (ClSlice::new(data, 1..), UVec3::new(17, 1, 1));
    let [forward, inverse] = [ClFft::forward(tail), ClFft::inverse(tail)]
        .map(|fft| app.spawn((fft.with_shape(shape), ClDispatch::default().on_request())));
    let run = |app: &mut App, pass| {
        app.settle();
        app.get::<ClDispatch>(pass).request();
        Vec::from_iter(app.read::<Vec2>(data).into_iter().map(|z| z.length()))
    };
    assert_near(&run(&mut app, forward), &[&[1.0, 17.0], &[0.0; 16][..]].concat());

    ClRestart::default().apply(app.world_mut());
    app.get::<ClBuffer>(data).resize(1 + 10 * 17).unwrap();
    assert_near(&run(&mut app, inverse), &[&[1.0; 18], &[0.0; 9 * 17][..]].concat());
    assert_eq!(app.failures(), []);
}

#[test]
fn a_transform_keeps_no_more_than_twice_its_data() {
    const LEN: usize = 1 << 16;
    let mut app = app();
    let held = |app: &App| app.world().resource::<ClContext>().stats().device_bytes;
    let data = app.spawn(ClBuffer::zeroed::<Vec2>(LEN));
    app.update();
    let idle = held(&app);
    let fft = app.spawn(ClFft::forward(data));
    app.settle();
    app.frames(3);
    assert!((idle + 1..=3 * idle).contains(&held(&app)), "{} beside {idle}", held(&app));
    app.world_mut().despawn(fft);
    app.until(|world| world.resource::<ClContext>().stats().device_bytes == idle);
}

#[test]
fn sizes_follow_from_the_lengths_of_matrices() {
    let mut app = app();
    let [a, flipped] = [(); 2].map(|()| app.spawn(ClBuffer::from_slice(&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0])));
    let [by_rows, by_columns, squared] = [4, 9, 4].map(|len| app.spawn(ClBuffer::from_slice(&vec![1f32; len])));
    let passes = related!(ClPasses[
        ClTranspose::new(a, flipped, 2, 3),
        ClMatMul::new(a, flipped, by_rows).with_rows(2),
        ClMatMul::new(flipped, a, by_columns).with_columns(3),
    ]);
    app.spawn((passes, ClDispatch::default().once()));
    assert_eq!(app.read::<f32>(by_rows), [14.0, 32.0, 32.0, 77.0]);
    assert_eq!(app.read::<f32>(by_columns), [17.0, 22.0, 27.0, 22.0, 29.0, 36.0, 27.0, 36.0, 45.0]);

    let corner = ClSlice::new(a, 1..5);
    let square =
        app.spawn((ClMatMul::new(corner, corner, squared).with_accumulation(1.0), ClDispatch::default().on_request()));
    app.settle();
    app.get::<ClMatMul>(square).set_scale(-1.0);
    app.get::<ClDispatch>(square).request();
    assert_eq!(app.read::<f32>(squared), [-15.0, -20.0, -27.0, -36.0]);
    app.get::<ClMatMul>(square).set_accumulation(0.0);
    app.get::<ClDispatch>(square).request();
    assert_eq!(app.read::<f32>(squared), [-16.0, -21.0, -28.0, -37.0]);
    assert_eq!(app.failures(), []);
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Spark {
    position: Vec2,
    age: f32,
    turns: u32,
}

#[test]
fn a_map_takes_structs_matrices_and_the_clock() {
    let mut app = app();
    let sparks = app.spawn(ClBuffer::from_slice(&[Spark { position: Vec2::X, age: 0.0, turns: 0 }; 3]));
    let map = ClMap::new(
        "s.position = bcl_mat4_mul_vec4(shift, (float4)(s.position, 0, 1)).xy;
        s.age = dt;
        s.turns += turn * index",
    );
    let map = map.declare::<Spark>().arg("s", sparks).arg("shift", Mat4::from_translation(Vec3::Y));
    app.insert_resource(bevy::time::TimeUpdateStrategy::ManualDuration(std::time::Duration::from_millis(125)));
    app.frames(2);
    app.spawn((
        map.arg("dt", ClArg::delta_secs()).arg("turn", ClArg::repeat_index()),
        ClDispatch::default().once().repeat(4),
    ));
    let spark = |turns| Spark { position: Vec2::new(1.0, 4.0), age: 0.125, turns };
    assert_eq!(app.read::<Spark>(sparks), [0, 6, 12].map(spark));
    assert_eq!(app.failures(), []);
}

#[test]
fn a_map_ignores_the_padding_of_a_vec3a() {
    let mut app = app();
    let (padded, packed) = (app.spawn(ClBuffer::from_slice(&[Vec3A::Z * 2.0])), app.spawn(ClBuffer::zeroed::<Vec3>(1)));
    let map = ClMap::new("a = normalize(a); b = a + step").arg("a", padded).arg("b", packed).arg("step", Vec3A::X);
    app.spawn((map, ClDispatch::default().once()));
    assert_eq!((app.read::<Vec3A>(padded), app.read::<Vec3>(packed)), (vec![Vec3A::Z], vec![Vec3::X + Vec3::Z]));
}

#[test]
fn a_map_runs_every_frame_while_its_count_and_values_change() {
    let mut app = app();
    let counts = app.spawn(ClBuffer::zeroed::<u32>(1300));
    let map = app.spawn(ClMap::new("n += step").arg("n", counts).arg("step", 0u32));
    app.settle();
    let mut expected = vec![0; 1300];
    for (step, len) in (1u32..).zip([1297, 0, 1, 1024, 257, 1031]) {
        app.get::<ClMap>(map).set_arg("n", ClSlice::new(counts, ..len));
        app.get::<ClMap>(map).set_arg("step", step);
        app.update();
        expected[..len].iter_mut().for_each(|count| *count += step);
    }
    app.world_mut().entity_mut(map).insert(bevy::ecs::entity_disabling::Disabled);
    assert_eq!(app.read::<u32>(counts), expected);
    assert_eq!(app.failures(), []);
}

#[test]
fn filters_go_between_formats_and_follow_a_change() {
    let mut app = app();
    let mut dot = ClImage::new_2d(UVec2::new(5, 1), TextureFormat::Rgba8Unorm);
    dot.write(&[[255u8; 4], [0; 4], [0; 4], [0; 4], [0; 4]]).unwrap();
    let dot = app.spawn(dot);
    let output = app.spawn(ClImage::new_2d(UVec2::new(5, 1), TextureFormat::Rgba32Float));
    let reds = |app: &mut App| {
        app.settle();
        Vec::from_iter(app.read::<Vec4>(output).into_iter().map(|pixel| pixel.x))
    };
    let filter = app.spawn(ClFilter::dilate(dot, output, 1).with_edges(Addressing::Repeat));
    assert_eq!(reds(&mut app), [1.0, 1.0, 0.0, 0.0, 1.0]);
    app.get::<ClFilter>(filter).set_filter(ImageFilter::sobel());
    assert_near(&reds(&mut app), &[4.0, 4.0, 0.0, 0.0, 0.0]);
    app.world_mut().entity_mut(filter).insert(ClFilter::convolve(dot, output, UVec2::new(3, 1), [0.5, 0.0, 0.0]));
    assert_near(&reds(&mut app), &[0.5, 0.5, 0.0, 0.0, 0.0]);
    assert_eq!(app.failures(), []);
}

#[test]
fn a_map_keeps_what_it_writes_through_a_pointer() {
    #[derive(Clone, Copy, Pod, Zeroable, ClType)]
    #[repr(C)]
    struct Tally {
        cells: [u32; 2],
    }
    let mut app = app();
    let [yes, no, vote] = [0u32, 0, 1].map(|value| app.spawn(ClBuffer::from_slice(&[value])));
    let tally = app.spawn(ClBuffer::zeroed::<Tally>(1));
    let count = ClMap::new("uint *side = vote ? &yes : &no; *side += 1; uint *cells = tally.cells; cells[vote] = 5");
    let count = count.arg("yes", yes).arg("no", no).arg("vote", vote).arg("tally", tally).declare::<Tally>();
    app.spawn((count, ClDispatch::default().once()));
    assert_eq!([yes, no].map(|side| app.read::<u32>(side)[0]), [1, 0]);
    assert_eq!(app.read::<Tally>(tally)[0].cells, [0, 5]);

    // The statement does not show these writes, so they are refused and not lost.
    for hidden in [
        "void clear(uint *place) { *place = 0; }\n#define CLEAR(name) clear(&name)",
        "#define CLEAR(name) *(int *)&name = 0",
    ] {
        let clear = ClMap::new("no = 1; CLEAR(yes)").arg("yes", yes).arg("no", no);
        app.spawn(clear.with_options(ClBuildOptions::default().declare_source(hidden)));
        app.settle();
        let failures = app.failures();
        assert!(matches!(&failures[..], [(_, error)] if error.to_string().contains("const")), "{hidden}: {failures:?}");
    }
}

#[test]
fn groups_keep_to_their_kernels_own_limit() {
    let test = "algorithms::maths::groups_keep_to_their_kernels_own_limit";
    crate::double::run_with_double(test, &[crate::double::SMALL_GROUPS], |_| {
        let mut app = app();
        let [input, edges] = [(); 2].map(|()| app.spawn(ClImage::new_2d(UVec2::splat(20), TextureFormat::Rgba32Float)));
        app.get::<ClImage>(input).write(&[Vec4::ONE; 400]).unwrap();
        app.spawn((ClFilter::sobel(input, edges), ClDispatch::default().once()));
        assert_eq!(app.read::<Vec4>(edges), [Vec4::W; 400]);
        assert_eq!(app.failures(), []);
    });
}
