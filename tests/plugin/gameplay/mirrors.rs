//! What a mirror costs, and how it works with other passes.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Score(u32);

#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[component(storage = "SparseSet")]
#[repr(C)]
struct Place(Vec4);

const SOURCE: &str = "
#include <bevy_opencl/grid.h>
typedef struct { uint value; } Score;
typedef struct { float4 value; } Place;
kernel void raise_odd(global Score *scores) { if (scores[get_global_id(0)].value % 2) scores[get_global_id(0)].value += 2; }
kernel void gather(global const Place *places, global float4 *points) { points[get_global_id(0)] = places[get_global_id(0)].value; }
kernel void count_near(global const uint *grid, global Place *places) {
    global float4 *place = &places[get_global_id(0)].value;
    bcl_neighbours near = bcl_grid_neighbours(grid, place->xyz, 1.5f);
    for (place->w = 0; bcl_next_neighbour(&near);) place->w += 1;
}";

fn mirrored_app() -> (App, Handle<ClProgram>) {
    let mut app = App::new();
    // Before the plugin that they need, after it, and twice.
    app.add_plugins((MinimalPlugins, assets(), ClMirrorPlugin::<Score>::default(), plugin())).add_plugins((
        ClMirrorPlugin::<Score>::default().with_readback(),
        ClMirrorPlugin::<Place>::default().with_readback(),
    ));
    start(&mut app);
    app.set_frame_time(Duration::ZERO);
    let program = app.program(SOURCE);
    (app, program)
}

fn values<T: Component + Pod>(app: &App) -> Entity {
    app.world().resource::<ClMirror<T>>().buffer()
}

fn come_to_rest(app: &mut App) {
    app.settle();
    app.until(|world| world.run_system_cached(opencl_ready).unwrap());
    (0..3).for_each(|_| app.finish_frame());
    app.assert_no_failures();
}

#[test]
fn only_changes_cross_and_a_result_triggers_change_detection_but_no_upload() {
    let (mut app, program) = mirrored_app();
    let all = Vec::from_iter((0..10_007).map(|score| app.spawn(Score(score))));
    let scores = values::<Score>(&app);
    let kernel = ClKernel::new(program, "raise_odd").arg("scores", scores);
    let kernel = app.spawn((kernel, ClDispatch::over(scores).on_request()));
    come_to_rest(&mut app);
    let traffic = |app: &mut App| {
        let before = app.context().stats();
        come_to_rest(app);
        let after = app.context().stats();
        (after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes)
    };
    assert_eq!(traffic(&mut app), (0, 0));

    let since = app.world_mut().increment_change_tick();
    app.get::<ClDispatch>(kernel).request();
    assert_eq!(traffic(&mut app), (0, 4 * 10_007));
    for (score, entity) in (0..).zip(&all) {
        let seen = app.world().entity(*entity).get_ref::<Score>().unwrap();
        let is_changed = seen.last_changed().is_newer_than(since, app.world().read_change_tick());
        assert_eq!((seen.0, is_changed), (score + 2 * (score % 2), score % 2 == 1));
    }

    app.get::<Score>(all[5000]).0 = 8;
    app.despawn([all[3]]);
    app.spawn(Score(6));
    let (uploaded, _) = traffic(&mut app);
    // The values, the entities and the rows of three entities.
    assert!((1..200).contains(&uploaded), "{uploaded} bytes");
}

#[test]
fn a_grid_follows_a_mirror_beside_another_mirror() {
    const CELLS: UVec3 = UVec3::new(8, 1, 1);
    let (mut app, program) = mirrored_app();
    let places = values::<Place>(&app);
    let points = app.spawn((ClBuffer::zeroed::<Vec4>(0), ClMatchLen::of(places)));
    let grid = app.spawn((ClGrid::buffer(0, CELLS), ClMatchLen::of(places).map(|len| ClGrid::buffer_len(len, CELLS))));
    let kernel = |name| ClKernel::new(program.clone(), name).arg("places", places);
    app.spawn(related!(ClPasses[
        (kernel("gather").arg("points", points), ClDispatch::over(places)),
        ClGrid::new(points, grid, Vec3::ZERO, 1.5, CELLS),
        (kernel("count_near").arg("grid", grid), ClDispatch::over(places)),
    ]));
    come_to_rest(&mut app);
    let row = Vec::from_iter((0..5).map(|x| app.spawn((Place(Vec4::X * x as f32), Score(x)))));
    let neighbours = |app: &mut App| {
        come_to_rest(app);
        Vec::from_iter(row.iter().filter_map(|entity| Some(app.world().get::<Place>(*entity)?.0.w)))
    };
    assert_eq!(neighbours(&mut app), [2.0, 3.0, 3.0, 3.0, 2.0]);
    app.world_mut().entity_mut(row[1]).remove::<Place>();
    app.get::<Place>(row[4]).0.x = 2.5;
    assert_eq!(neighbours(&mut app), [1.0, 3.0, 3.0, 3.0]);
    assert_eq!(app.read::<u32>(values::<Score>(&app)), [0, 1, 2, 3, 4]);
}

#[test]
fn a_type_that_the_device_cannot_hold_is_refused_by_name() {
    #[derive(Component, Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Tint([u8; 3]);

    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin(), ClMirrorPlugin::<Tint>::default().with_readback()));
    start(&mut app);
    app.spawn(Tint([1, 2, 3]));
    app.frames(3);
    app.assert_failed(values::<Tint>(&app), ClErrorKind::Invalid, &["`Tint` has 3 bytes", "multiple of 4"]);
}

#[test]
fn after_a_loss_the_components_fill_the_buffer_again() {
    doubled(after_a_loss_the_components_fill_the_buffer_again, |double| {
        let (mut app, _) = mirrored_app();
        let [first, _] = [4, 5].map(|score| app.spawn(Score(score)));
        come_to_rest(&mut app);
        double.lose_device();
        app.get::<Score>(first).0 = 7;
        app.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
        app.spawn(Score(6));
        app.frames(2);
        app.restart(default());
        app.failures();
        come_to_rest(&mut app);
        assert_eq!(app.read::<u32>(values::<Score>(&app)), [7, 5, 6]);
        assert_eq!(app.world().get(first), Some(&Score(7)));
    });
}

#[test]
fn without_a_device_the_components_are_the_games_alone() {
    let mut app = App::new();
    let plugin = plugin().with_device_chooser(|_, _| Vec::new());
    app.add_plugins((MinimalPlugins, assets(), plugin, ClMirrorPlugin::<Score>::default().with_readback()));
    start(&mut app);
    let entity = app.spawn(Score(1));
    app.frames(2);
    app.get::<Score>(entity).0 = 2;
    app.frames(2);
    app.restart(ClRestart::on(Context::best().unwrap().devices()));
    assert_eq!(app.read::<u32>(values::<Score>(&app)), [2]);
}
