//! No value is taken for another type, unless the call says so.

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat;

use super::support::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Sheep {
    wool: f32,
    age: u32,
}

/// As large as a [`Sheep`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Wolf {
    teeth: u32,
    hunger: f32,
}

const FARM: &str = "#include <bevy_opencl/events.h>
kernel void grow(global Sheep *flock, Sheep by) { flock->age += by.age; }
kernel void bleat(global bcl_events *noises) { bcl_push(noises, 4); }";

#[track_caller]
fn assert_refused(app: &mut App, pass: impl Bundle, kind: ClErrorKind, words: &[&str]) {
    let job = app.spawn((pass, ClDispatch::default().once()));
    app.settle();
    app.assert_failed(job, kind, words);
    app.despawn([job]);
}

#[test]
fn a_fill_or_a_copy_of_another_type_is_refused() {
    let mut app = ready_app();
    let (floats, words) = (app.spawn(ClBuffer::from_slice(&[1.5f32; 2])), app.buffer(&[7; 2]));
    let [flock, pack] = [ClBuffer::zeroed::<Sheep>(1), ClBuffer::zeroed::<Wolf>(1)].map(|buffer| app.spawn(buffer));
    assert_refused(&mut app, ClFill::new(floats, 100), ClErrorKind::Invalid, &["`f32`", "`i32`"]);
    assert_refused(&mut app, ClFill::new(flock, Wolf::default()), ClErrorKind::Invalid, &["`Sheep`", "`Wolf`"]);
    assert_refused(&mut app, ClCopy::new(words, floats), ClErrorKind::Invalid, &["`u32`", "`f32`"]);
    assert_refused(&mut app, ClCopy::new(pack, flock), ClErrorKind::Invalid, &["`Wolf`", "`Sheep`"]);
    assert_says(&app.get::<ClBuffer>(flock).write(0, &[Wolf::default()]).unwrap_err(), &["`Sheep`", "`Wolf`"]);
    assert!(app.get::<ClBuffer>(floats).native::<u32>().is_none());
    assert_eq!(app.get::<ClBuffer>(floats).native::<u8>().unwrap().len(), 8);

    // These keep each number what it is.
    let pairs = app.spawn(ClBuffer::zeroed::<Vec2>(2));
    app.spawn(related!(ClPasses[ClFill::new(pairs, [2f32, 3.0]), ClCopy::new(floats, ClSlice::new(pairs, 1..))]));
    assert_eq!(app.read::<f32>(pairs), [2.0, 3.0, 1.5, 1.5]);
    app.assert_no_failures();
}

#[test]
fn a_declared_struct_takes_no_other_type_of_its_size() {
    let mut app = ready_app();
    let program = app.program(FARM);
    let kernel = |name| ClKernel::new(program.clone(), name).declare::<Sheep>();
    let year = Sheep { age: 1, ..default() };
    let [flock, pack, pairs] = [ClBuffer::zeroed::<Sheep>(1), ClBuffer::zeroed::<Wolf>(1), ClBuffer::zeroed::<Vec2>(1)]
        .map(|buffer| app.spawn(buffer));
    let wrong = [
        (kernel("grow").arg("flock", pack).arg("by", year), ["Sheep*`", "`Wolf`"]),
        (kernel("grow").arg("flock", pairs).arg("by", year), ["Sheep*`", "`Vec2`"]),
        (kernel("grow").arg("flock", flock).arg("by", Wolf::default()), ["`Sheep`", "`Wolf`"]),
        (kernel("bleat").arg("noises", pairs), ["`Vec2`", "the entity of a `ClEvents`"]),
    ];
    for (kernel, words) in wrong {
        assert_refused(&mut app, kernel, ClErrorKind::Argument, &words);
    }

    let disguised = ClSlice::from(pack).reinterpret::<Sheep>();
    app.spawn((kernel("grow").arg("flock", disguised).arg("by", year), ClDispatch::default().once()));
    assert_eq!(app.read::<Sheep>(disguised), [year]);
    app.assert_no_failures();
}

#[test]
fn a_reinterpreted_slice_has_the_same_bytes() {
    let mut app = ready_app();
    let (vectors, words) = (app.spawn(ClBuffer::zeroed::<Vec2>(3)), app.buffer(&[0; 4]));
    let tail = ClSlice::new(vectors, 1..).reinterpret::<u32>();
    let all = ClSlice::from(vectors).reinterpret::<u32>();
    let add = (app.common("add").arg("data", all).arg("amount", 1u32), ClDispatch::over(all));
    let passes = related!(ClPasses[ClFill::new(tail, 6u32), add, ClCopy::new(tail, words)]);
    app.spawn((passes, ClDispatch::default().once()));
    assert_eq!(app.read::<u32>(words), [7; 4]);

    app.spawn(ClReadback::of(vectors).once());
    let done = app.wait_for_results(1).remove(0);
    assert_eq!(done.reinterpret::<u32>(), [1, 1, 7, 7, 7, 7]);
    assert_eq!(done.to_vec::<f32>().len(), 6);
    assert_eq!((done.to_vec::<u32>(), done.to_vec::<Vec3>()), (vec![], vec![]));

    let uneven = ClFill::zero(all.reinterpret::<Vec4>());
    assert_refused(&mut app, uneven, ClErrorKind::Invalid, &["3 elements of `Vec2`", "`Vec4`"]);
    assert_refused(&mut app, ClFill::zero(all.reinterpret::<()>()), ClErrorKind::Invalid, &["`()`"]);
}

#[test]
fn pixels_take_the_numbers_of_their_channels_or_bytes() {
    let mut app = ready_app();
    if !has_images(&app) {
        return;
    }
    let [heights, colors] =
        [TextureFormat::R32Float, TextureFormat::Rgba8Unorm].map(|it| app.spawn(ClImage::new_2d(UVec2::ONE, it)));
    assert_says(&app.get::<ClImage>(heights).write(&[100]).unwrap_err(), &["`f32`", "`i32`"]);
    assert_says(&app.get::<ClImage>(colors).write(&[1f32]).unwrap_err(), &["`u8`", "`f32`"]);
    app.get::<ClImage>(heights).write(&2f32.to_ne_bytes()).unwrap();
    app.get::<ClImage>(colors).write(&[u32::from_ne_bytes([1, 2, 3, 4])]).unwrap();
    let words = app.buffer(&[0]);
    assert_refused(&mut app, ClCopy::new(heights, words), ClErrorKind::Invalid, &["`f32`", "`u32`"]);
    let cast = ClFill::zero(ClSlice::from(heights).reinterpret::<u32>());
    assert_refused(&mut app, cast, ClErrorKind::Invalid, &["is an image"]);

    app.spawn(ClReadback::of(heights).and(colors).once());
    let done = app.wait_for_results(1).remove(0);
    assert_eq!((done.to_vec::<f32>(), done.sources()[1].to_vec::<u8>()), (vec![2.0], vec![1, 2, 3, 4]));
    assert_says(&done.try_to_vec::<u32>().unwrap_err(), &["`f32`", "`u32`"]);
    assert_says(&done.try_to_vec::<Vec2>().unwrap_err(), &["4 bytes", "`Vec2`"]);
}

#[test]
fn arrays_and_matrices_are_known_by_their_numbers() {
    let mut app = ready_app();
    let program = app.program("kernel void turn(global int4 *corners, float4 by) {}");
    let turn = |corners, by: ClArg| ClKernel::new(program.clone(), "turn").arg("corners", corners).arg("by", by);
    let [floats, integers] =
        [ClBuffer::zeroed::<[Vec2; 2]>(1), ClBuffer::zeroed::<[IVec2; 2]>(1)].map(|it| app.spawn(it));
    assert_refused(&mut app, turn(floats, Vec4::ONE.into()), ClErrorKind::Argument, &["int4*`", "`[Vec2; 2]`"]);
    let rows = ClArg::value([[1, 0], [0, 1]]);
    assert_refused(&mut app, turn(integers, rows), ClErrorKind::Argument, &["`float4`", "`[[i32; 2]; 2]`"]);
    app.spawn(turn(integers, ClArg::value(Mat2::IDENTITY)));

    let matrices = app.spawn(ClBuffer::from_slice(&[Mat3::IDENTITY]));
    app.spawn(ClReadback::of(matrices).once());
    let done = app.wait_for_results(1).remove(0);
    assert_eq!((done.to_vec::<f32>(), done.to_vec::<u32>()), (Mat3::IDENTITY.to_cols_array().to_vec(), vec![]));
    app.settle();
    app.assert_no_failures();
}

#[test]
fn the_padding_of_a_vec3a_is_no_number() {
    let mut app = ready_app();
    let [colors, points] = [ClBuffer::zeroed::<Vec4>(1), ClBuffer::zeroed::<Vec3A>(1)].map(|buffer| app.spawn(buffer));
    assert_says(&app.get::<ClBuffer>(colors).write(0, &[Vec3A::ONE]).unwrap_err(), &["`Vec4`", "`Vec3A`"]);
    assert_refused(&mut app, ClFill::new(colors, Vec3A::ONE), ClErrorKind::Invalid, &["`Vec4`", "`Vec3A`"]);
    assert_refused(&mut app, ClCopy::new(points, colors), ClErrorKind::Invalid, &["`Vec4`", "`Vec3A`"]);
}

#[test]
fn rows_of_pixels_are_checked_and_any_image_reads_as_bytes() {
    let mut app = ready_app();
    if !has_images(&app) {
        return;
    }
    let heights = app.spawn(ClImage::new_2d(UVec2::new(5, 2), TextureFormat::R32Float));
    assert_says(&app.get::<ClImage>(heights).write(&[[100; 5]; 2]).unwrap_err(), &["`f32`", "`[i32; 5]`"]);
    app.get::<ClImage>(heights).write(&[[2f32; 5]; 2]).unwrap();
    app.spawn(ClReadback::of(heights).once());
    assert_eq!(app.wait_for_results(1)[0].to_vec::<u8>(), 2f32.to_ne_bytes().repeat(10));
}
