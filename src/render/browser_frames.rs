//! Runs the frames of a game in a browser, where nothing can block.
//!
//! A native frame waits for the device after a fixed tick and after `PostUpdate`. A page hears from the device only
//! between updates. So here a frame stops after the fixed ticks and at its end, and goes on in a later update once
//! the results have come. The schedules run in Bevy's order, and each frame is drawn once.

use bevy::{
    app::{AppLabel, MainScheduleOrder},
    ecs::{lifecycle::RemovedComponentMessages, schedule::ScheduleLabel},
    prelude::*,
    render::RenderApp,
};

#[derive(AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct BrowserFrames;

/// Takes over the main schedule and the renderer. No system runs while `is_waiting` is true.
pub(crate) fn install(app: &mut App, is_waiting: fn(&mut World) -> bool) {
    let Some(mut renderer) = app.remove_sub_app(RenderApp) else { return };
    renderer.cleanup();
    let mut frames = Frames { renderer, is_waiting, next: Stage::Startup, runs_ahead: false, removals: default() };
    let mut driver = SubApp::new();
    driver.set_extract(move |world, _| frames.update(world));
    app.insert_sub_app(BrowserFrames, driver);
    app.main_mut().update_schedule = None;
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Startup,
    /// The schedules up to and including the fixed ticks.
    Ticks,
    /// The other schedules, and the renderer.
    Rest,
}

struct Frames {
    renderer: SubApp,
    is_waiting: fn(&mut World) -> bool,
    next: Stage,
    /// Set once a tick has been waited for. A frame's ticks then run right after the frame before is drawn, so their
    /// results can come between two updates and the frame rate is not halved.
    runs_ahead: bool,
    /// The world's, between updates. Bevy ages them in every update, so those that a system has yet to read would be
    /// dropped while the frame waits.
    removals: RemovedComponentMessages,
}

impl Frames {
    fn update(&mut self, world: &mut World) {
        std::mem::swap(removals_of(world), &mut self.removals);
        if self.next == Stage::Startup {
            run_schedules(world, |order| order.startup_labels.clone());
            self.next = Stage::Ticks;
        }
        self.run_ticks(world);
        self.run_rest(world);
        if self.runs_ahead {
            self.run_ticks(world);
        }
        std::mem::swap(removals_of(world), &mut self.removals);
    }

    fn run_ticks(&mut self, world: &mut World) {
        if self.next == Stage::Ticks && !(self.is_waiting)(world) {
            run_schedules(world, |order| order.labels[..end_of_ticks(order)].to_vec());
            self.next = Stage::Rest;
        }
    }

    fn run_rest(&mut self, world: &mut World) {
        if self.next != Stage::Rest {
            return;
        }
        if (self.is_waiting)(world) {
            self.runs_ahead = true;
            return;
        }
        run_schedules(world, |order| order.labels[end_of_ticks(order)..].to_vec());
        self.renderer.extract(world);
        self.renderer.update();
        world.clear_trackers();
        self.next = Stage::Ticks;
    }
}

fn end_of_ticks(order: &MainScheduleOrder) -> usize {
    order.labels.iter().position(|label| *label == RunFixedMainLoop.intern()).map_or(0, |index| index + 1)
}

fn run_schedules<L: ScheduleLabel>(world: &mut World, choose: impl FnOnce(&MainScheduleOrder) -> Vec<L>) {
    for label in choose(world.resource()) {
        // A schedule to which no system was added does not exist.
        let _ = world.try_run_schedule(label);
    }
}

/// What `RemovedComponents` reads. Bevy lends this field of the world only immutably.
fn removals_of(world: &mut World) -> &mut RemovedComponentMessages {
    let address = std::ptr::from_ref(world.removed_components()).addr();
    let world = std::ptr::from_mut(world);
    assert!(address.wrapping_sub(world.addr()) < size_of::<World>(), "Bevy keeps its removals in the world itself");
    // SAFETY: The address is that of a value of this type within the world, which is borrowed exclusively for as long
    // as the result. Any value is valid there: no other part of the world refers to it.
    unsafe { &mut *world.with_addr(address).cast() }
}

#[cfg(test)]
mod tests {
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
}
