//! Runs the frames of a game in a browser, where nothing can block.
//!
//! A native frame waits for the device after a fixed tick and after `PostUpdate`. A page hears from the device only
//! between updates. So here a frame stops after the fixed ticks and at its end, and goes on in a later update once
//! the results have come. The schedules run in Bevy's order, and each frame is drawn once.

#[cfg(test)]
mod tests;
mod windows;

use bevy::{
    app::{AppLabel, MainScheduleOrder},
    ecs::{lifecycle::RemovedComponentMessages, schedule::ScheduleLabel},
    prelude::*,
    render::RenderApp,
    window::RequestRedraw,
};

use self::windows::WindowChanges;

#[derive(AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct BrowserFrames;

/// Takes over the main schedule and the renderer. No system runs while `is_waiting` is true.
pub(crate) fn install(app: &mut App, is_waiting: fn(&mut World) -> bool) {
    let Some(mut renderer) = app.remove_sub_app(RenderApp) else { return };
    renderer.cleanup();
    let mut frames = Frames { renderer, is_waiting, next: Stage::Startup, runs_ahead: false, held: default() };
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
    held: Held,
}

/// What is kept out of the world between updates, because Bevy takes each update for a whole frame.
#[derive(Default)]
struct Held {
    /// Bevy ages these in every update, and would drop those that a system has yet to read.
    removals: RemovedComponentMessages,
    /// Those of a frame that is not over. The game would end before its other systems saw them.
    exits: Vec<AppExit>,
    windows: WindowChanges,
}

impl Frames {
    fn update(&mut self, world: &mut World) {
        std::mem::swap(removals_of(world), &mut self.held.removals);
        self.run_ticks(world);
        self.run_rest(world);
        if self.runs_ahead && world.resource::<Messages<AppExit>>().is_empty() {
            self.run_ticks(world);
        }
        // A game that updates only on input would otherwise stay where it has stopped.
        if (self.next == Stage::Rest || (self.is_waiting)(world))
            && let Some(mut requests) = world.get_resource_mut::<Messages<RequestRedraw>>()
        {
            requests.write(RequestRedraw);
        }
        std::mem::swap(removals_of(world), &mut self.held.removals);
    }

    fn run_ticks(&mut self, world: &mut World) {
        if self.next == Stage::Rest || (self.is_waiting)(world) {
            return;
        }
        self.held.windows.hold_back(world, |world| {
            if self.next == Stage::Startup {
                run_schedules(world, |order| order.startup_labels.clone());
            }
            run_schedules(world, |order| order.labels[..end_of_ticks(order)].to_vec());
        });
        self.held.exits.extend(world.resource_mut::<Messages<AppExit>>().drain());
        self.next = Stage::Rest;
    }

    fn run_rest(&mut self, world: &mut World) {
        if self.next != Stage::Rest {
            return;
        }
        if (self.is_waiting)(world) {
            self.runs_ahead = true;
            return;
        }
        self.held.windows.apply(world);
        world.write_message_batch(self.held.exits.drain(..));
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
