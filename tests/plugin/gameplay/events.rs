//! Events from kernels to observers.

use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;

use crate::compute::support::*;

const SOURCE: &str = "
#include <bevy_opencl/events.h>
kernel void shout(global bcl_events *events, uint tick, uint size) {
    global uint2 *event = bcl_push(events, size);
    if (event) *event = (uint2)(tick, (uint)get_global_id(0));
}";

#[derive(Resource, Default)]
struct Heard(Vec<ClEventsReceived>);

/// A fixed pipeline in which each work-item pushes its tick and its index.
struct Shouter {
    app: App,
    events: Entity,
    kernel: Entity,
}

impl Shouter {
    fn new(capacity: usize) -> Self {
        let mut app = app_with(plugin().with_frames_in_flight(10));
        app.init_resource::<Heard>().set_frame_time(Duration::ZERO);
        app.add_observer(|it: On<ClEventsReceived>, mut heard: ResMut<Heard>| heard.0.push(it.clone()));
        let (events, pipeline) = (app.spawn(ClEvents::new::<UVec2>(capacity)), app.spawn(ClPipeline::fixed()));
        let kernel = ClKernel::new(app.program(SOURCE), "shout").arg("events", events).arg("size", 8u32);
        let kernel = app.spawn((kernel.arg("tick", ClArg::tick()), ClDispatch::grid(0), ClPassOf(pipeline)));
        app.settle();
        Self { app, events, kernel }
    }

    /// Runs a frame, and gives the events that it pushes, sorted.
    fn frame(&mut self, ticks: u32, each: u32) -> Vec<[u32; 2]> {
        let first = self.app.world().resource::<ClTick>().0 as u32;
        self.app.get::<ClDispatch>(self.kernel).set_grid(each as usize);
        self.app.set_frame_time(TICK * ticks);
        self.app.update();
        self.app.set_frame_time(Duration::ZERO);
        (first..first + ticks).flat_map(|tick| (0..each).map(move |index| [tick, index])).collect()
    }

    /// All that arrives now, each frame's sorted, with how many were dropped.
    fn heard(&mut self) -> Vec<(Vec<[u32; 2]>, usize)> {
        (0..6).for_each(|_| self.app.finish_frame());
        let sorted = |it: ClEventsReceived| {
            let mut events = Vec::from_iter(it.to_vec::<UVec2>().iter().map(UVec2::to_array));
            events.sort_unstable();
            (events, it.dropped)
        };
        std::mem::take(&mut self.app.world_mut().resource_mut::<Heard>().0).into_iter().map(sorted).collect()
    }
}

#[test]
fn each_arrives_once_with_those_of_its_frame_and_in_the_order_of_frames() {
    let mut game = Shouter::new(100_000);
    let gate = hold(&game.app.context().queue());
    let frames = [(1, 1), (3, 20_011), (0, 5), (2, 0), (1, 3), (1, 129), (2, 2)];
    let pushed = frames.map(|(ticks, each)| (game.frame(ticks, each), 0));
    gate.complete().unwrap();
    assert!(game.heard() == Vec::from_iter(pushed.into_iter().filter(|(events, _)| !events.is_empty())));
    game.app.assert_no_failures();
}

#[test]
fn oclgrind_overflow_is_counted_and_the_next_frame_has_room_again() {
    let mut game = Shouter::new(200);
    let (pushed, next) = (game.frame(1, 331), game.frame(1, 2));
    let [(mut kept, 131), last] = <[_; 2]>::try_from(game.heard()).unwrap() else { panic!("not 131 dropped") };
    kept.dedup();
    assert!(kept.len() == 200 && kept.iter().all(|event| pushed.contains(event)));
    assert_eq!(last, (next, 0));
}

#[test]
fn the_download_follows_the_number_of_events_and_not_the_capacity() {
    let mut game = Shouter::new(1 << 20);
    for count in [3, 50_000] {
        let before = game.app.context().stats().downloaded_bytes;
        let pushed = game.frame(1, count);
        assert!(game.heard() == [(pushed, 0)]);
        let bytes = game.app.context().stats().downloaded_bytes - before;
        assert!(bytes < 8 * u64::from(count) + 2048, "{bytes} bytes for {count} events");
    }
}

#[test]
fn those_in_flight_outlast_a_restart_and_disabling_but_not_a_despawn() {
    let mut game = Shouter::new(1000);
    let pushed = game.frame(1, 900);
    game.app.restart(default());
    game.app.frames(1);
    game.app.settle();
    assert!(game.heard() == [(pushed, 0)]);

    let pushed = game.frame(1, 4);
    game.app.insert(game.events, Disabled);
    assert_eq!(game.heard(), []);
    game.app.world_mut().entity_mut(game.events).remove::<Disabled>();
    assert_eq!(game.heard(), [(pushed, 0)]);

    game.frame(1, 4);
    game.app.despawn([game.kernel, game.events]);
    assert_eq!(game.heard(), []);
    game.app.assert_no_failures();
}

#[test]
fn a_wrong_size_buffer_or_type_is_an_error() {
    let mut game = Shouter::new(10);
    game.frame(1, 1);
    game.app.until(|world| !world.resource::<Heard>().0.is_empty());
    let heard = game.app.world_mut().resource_mut::<Heard>().0.remove(0);
    assert_says(&heard.try_to_vec::<Vec3>().unwrap_err(), &["`UVec2`", "`Vec3`"]);

    game.app.get::<ClKernel>(game.kernel).set_arg("size", 4096u32);
    (0..2).for_each(|_| _ = game.frame(1, 3));
    assert_eq!(game.heard(), []);
    game.app.assert_failed(game.events, ClErrorKind::Argument, &["4096 bytes", "`sizeof`"]);

    let plain = game.app.buffer(&[0; 3]);
    game.app.get::<ClKernel>(game.kernel).set_arg("events", plain);
    game.app.frames(2);
    let failures = game.app.failures();
    assert_says(&failures.iter().find(|(entity, _)| *entity == game.kernel).unwrap().1, &["`events`", "bcl_events"]);

    let empty = game.app.spawn(ClEvents::new::<()>(4));
    game.app.frames(2);
    game.app.assert_failed(empty, ClErrorKind::Invalid, &["has no size"]);
}

/// How many events have arrived, and how many were dropped.
fn totals(app: &mut App) -> (usize, usize) {
    app.rest();
    let heard = &app.world().resource::<Heard>().0;
    (heard.iter().map(|it| it.to_vec::<UVec2>().len()).sum(), heard.iter().map(|it| it.dropped).sum())
}

#[test]
fn the_capacity_is_for_one_tick_and_none_is_lost_to_a_build_or_a_larger_buffer() {
    let mut shouter = Shouter::new(4);
    shouter.frame(10, 3);
    let (events, (program, finish)) = (shouter.events, slow_source(shouter.app.world(), SOURCE));
    let other = ClKernel::new(program, "shout").arg("events", events).arg("size", 8u32).arg("tick", 0u32);
    shouter.app.spawn((other, ClDispatch::grid(1).once()));
    for _ in 0..10 {
        shouter.frame(1, 3);
    }
    finish();
    let grow = move |mut commands: Commands| _ = commands.entity(events).insert(ClEvents::new::<UVec2>(400));
    shouter.app.add_systems(Update, grow.run_if(run_once));
    shouter.frame(1, 3);
    shouter.frame(1, 400);
    assert_eq!(totals(&mut shouter.app), (464, 0));
}

#[test]
fn dropped_events_are_logged_once_with_the_capacity_that_would_have_fitted() {
    doubled(dropped_events_are_logged_once_with_the_capacity_that_would_have_fitted, |_| {
        let (warnings, mut shouter) = (record_warnings(), Shouter::new(4));
        shouter.frame(2, 37);
        assert_eq!(totals(&mut shouter.app), (8, 66));
        let [warning] = &warnings.lock().unwrap()[..] else { panic!("not one warning") };
        assert!(warning.contains("a capacity of 37"), "{warning}");
    });
}

#[test]
fn a_dispatch_over_a_range_of_events_is_refused() {
    let Shouter { mut app, events, kernel } = Shouter::new(4);
    app.get::<ClDispatch>(kernel).set_over(ClSlice::new(events, 1..));
    app.update();
    app.assert_failed(kernel, ClErrorKind::Invalid, &["has events", "no range"]);
}

#[test]
fn a_kernel_over_events_runs_once_for_each_and_not_for_those_that_it_pushes() {
    let mut shouter = Shouter::new(100);
    let (app, events) = (&mut shouter.app, shouter.events);
    let (echo, pipeline) =
        (app.get::<ClKernel>(shouter.kernel).clone(), app.world().get::<ClPassOf>(shouter.kernel).cloned());
    app.spawn((echo, ClDispatch::over(events), pipeline.unwrap()));
    app.settle();
    let pushed = shouter.frame(3, 37);
    assert_eq!(shouter.heard(), [(Vec::from_iter(pushed.iter().flat_map(|event| [*event; 2])), 0)]);
    shouter.frame(1, 70);
    assert_eq!(totals(&mut shouter.app), (100, 40));
}
