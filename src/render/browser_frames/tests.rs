use bevy::time::{TimePlugin, TimeUpdateStrategy};

use super::*;

/// What has run, and for how many more updates the device is busy.
#[derive(Resource, Default)]
struct Trace {
    steps: String,
    busy: u32,
}

#[derive(Component)]
struct Marker;

/// A game whose ticks and frames keep the device busy for so many updates.
fn game(after_tick: u32, after_frame: u32) -> App {
    let step = |letter, busy| {
        move |mut trace: ResMut<Trace>| {
            assert_eq!(trace.busy, 0, "`{letter}` ran too early");
            trace.steps.push(letter);
            trace.busy = busy;
        }
    };
    let mut renderer = SubApp::new();
    renderer.set_extract(|world, _| world.resource_mut::<Trace>().steps.push('r'));
    let mut app = App::new();
    app.add_plugins(TimePlugin)
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .init_resource::<Trace>()
        .add_systems(Startup, step('s', 0))
        .add_systems(FixedUpdate, step('t', after_tick))
        .add_systems(Update, step('u', 0))
        .add_systems(PostUpdate, step('p', after_frame))
        .insert_sub_app(RenderApp, renderer);
    install(&mut app, |world| world.resource::<Trace>().busy > 0);
    app
}

fn play(app: &mut App, updates: u32) -> String {
    for _ in 0..updates {
        if app.should_exit().is_some() {
            break;
        }
        app.update();
        let busy = &mut app.world_mut().resource_mut::<Trace>().busy;
        *busy = busy.saturating_sub(1);
    }
    app.world().resource::<Trace>().steps.clone()
}

#[test]
fn frames_keep_their_order_however_long_the_device_takes() {
    for (after_tick, after_frame) in [(0, 0), (1, 0), (0, 1), (1, 1), (3, 0), (0, 4), (2, 5)] {
        let steps = play(&mut game(after_tick, after_frame), 40);
        // Bevy's first frame has no tick.
        assert!(steps.len() > 16 && format!("supr{}", "tupr".repeat(40)).starts_with(&steps), "{steps}");
    }
}

#[test]
fn a_result_that_comes_by_the_next_update_costs_no_frame() {
    assert_eq!(play(&mut game(0, 1), 40).matches('r').count(), 40);
    assert_eq!(play(&mut game(1, 0), 40).matches('r').count(), 39);
}

#[test]
fn removals_outlast_a_wait() {
    let mut app = game(3, 4);
    let remove = |world: &mut World| {
        world.spawn(Marker).despawn();
    };
    let read = |mut removed: RemovedComponents<Marker>, mut trace: ResMut<Trace>| {
        trace.steps.extend(removed.read().map(|_| '!'));
    };
    app.add_systems(Last, remove).add_systems(SpawnScene, read);
    let steps = play(&mut app, 40);
    assert!(steps.starts_with("suprtu!prtu!prtu!prtu!pr"), "{steps}");
}

#[test]
fn a_frame_that_exits_is_run_to_its_end_and_is_the_last() {
    for schedule in [FixedPreUpdate.intern(), Update.intern()] {
        let mut app = game(3, 0);
        let exit = |trace: Res<Trace>, mut exits: MessageWriter<AppExit>| {
            if trace.steps.matches('r').count() == 3 {
                exits.write(AppExit::Success);
            }
        };
        let save = |mut exits: MessageReader<AppExit>, mut trace: ResMut<Trace>| {
            trace.steps.extend(exits.read().map(|_| '!'));
        };
        app.add_systems(schedule, exit).add_systems(Last, save);
        assert_eq!(play(&mut app, 40), "suprtuprtuprtup!r");
    }
}

#[test]
fn a_window_gets_the_changes_of_both_a_tick_and_the_browser() {
    let mut app = game(3, 0);
    let window = app.world_mut().spawn(Window::default()).id();
    app.add_systems(FixedUpdate, |mut window: Single<&mut Window>| window.title = "level 2".into());
    assert_eq!(play(&mut app, 2), "suprt");
    let mut between_updates = app.world_mut().get_mut::<Window>(window).unwrap();
    assert_eq!(between_updates.title, Window::default().title);
    between_updates.resolution.set(300.0, 200.0);
    app.add_systems(Last, |window: Single<&Window>| assert_eq!((&*window.title, window.width()), ("level 2", 300.0)));
    assert_eq!(play(&mut app, 3), "suprtuprt");
}

#[test]
fn a_frame_that_is_put_off_asks_for_another_update() {
    for (after_tick, after_frame, asks) in [(0, 0, false), (1, 0, true), (0, 3, true)] {
        let mut app = game(after_tick, after_frame);
        app.add_message::<RequestRedraw>();
        play(&mut app, 2);
        assert_eq!(!app.world().resource::<Messages<RequestRedraw>>().is_empty(), asks);
    }
}
