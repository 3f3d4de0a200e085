//! A mirror against a model on the CPU, under all that a game can do to it.

use std::{collections::BTreeMap, time::Duration};

use bevy::ecs::entity_disabling::Disabled;
use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

const SOURCE: &str = "
kernel void live(global const Body *old, global Body *new, global const ulong *entities) {
    size_t i = get_global_id(0);
    Body body = old[i];
    body.age++;
    body.sum += body.input;
    body.seen_as = entities[i];
    new[i] = body;
}";

/// The game gives `age` and `input` multiples of this, each larger than the last.
const EPOCH: u32 = 10_000;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Body {
    /// Both sides write it.
    age: u32,
    /// Only the game writes it.
    input: u32,
    /// Only the kernel writes these, but for `insert`.
    sum: u32,
    seen_as: u32,
}

struct Expected {
    /// As it is on the device once all ticks so far have run.
    body: Body,
    is_enabled: bool,
}

#[derive(Resource)]
struct Model {
    rng: fastrand::Rng,
    all: BTreeMap<Entity, Expected>,
    epoch: u32,
    /// The most changes that are made in one go.
    burst: usize,
}

impl Model {
    fn change_one(&mut self, world: &mut World) {
        self.epoch += EPOCH;
        let fresh = Body { age: self.epoch, input: self.epoch, sum: self.rng.u32(..), seen_as: 0 };
        let chosen = self.all.iter_mut().nth(self.rng.usize(..4 * self.burst));
        let Some((&entity, expected)) = chosen else {
            let is_enabled = self.rng.u8(..8) > 0;
            let entity = if is_enabled { world.spawn(fresh).id() } else { world.spawn((fresh, Disabled)).id() };
            self.all.insert(entity, Expected { body: fresh, is_enabled });
            return;
        };
        let mut it = world.entity_mut(entity);
        match self.rng.u8(..10) {
            0 | 1 => (it.get_mut::<Body>().unwrap().age, expected.body.age) = (fresh.age, fresh.age),
            2 | 3 => (it.get_mut::<Body>().unwrap().input, expected.body.input) = (fresh.input, fresh.input),
            4 => (_, expected.body) = (it.insert(fresh), fresh),
            5 => (_, expected.is_enabled) = (it.insert(Disabled), false),
            6 | 7 => (_, expected.is_enabled) = (it.remove::<Disabled>(), true),
            8 => _ = (it.remove::<Body>(), self.all.remove(&entity)),
            _ => _ = (it.despawn(), self.all.remove(&entity)),
        }
    }

    fn tick(&mut self) {
        for (entity, Expected { body, .. }) in self.all.iter_mut().filter(|(_, it)| it.is_enabled) {
            body.age += 1;
            body.sum = body.sum.wrapping_add(body.input);
            body.seen_as = entity.to_bits() as u32;
        }
    }
}

fn change_some(world: &mut World) {
    world.resource_scope(|world, mut model: Mut<Model>| {
        let burst = model.burst;
        (0..model.rng.usize(..burst)).for_each(|_| model.change_one(world));
    });
}

/// A component may be behind the device, but has the game's last changes and nothing of another entity's.
fn check_components(world: &World) {
    for (entity, Expected { body, .. }) in &world.resource::<Model>().all {
        let seen = world.get::<Body>(*entity).unwrap();
        assert_eq!((seen.input, seen.age / EPOCH), (body.input, body.age / EPOCH), "{entity}");
        assert!(seen.age <= body.age && [0, entity.to_bits() as u32].contains(&seen.seen_as), "{entity}: {seen:?}");
    }
}

/// With the game at rest, the device, the components and the model agree.
fn check_at_rest(app: &mut App) {
    app.set_frame_time(Duration::ZERO);
    let burst = std::mem::replace(&mut app.world_mut().resource_mut::<Model>().burst, 1);
    let mirror = app.world().resource::<ClMirror<Body>>();
    let (values, entities) = (mirror.buffer(), mirror.entities());
    let on_device = app.read::<u64>(entities).into_iter().map(Entity::from_bits).zip(app.read::<Body>(values));
    let mut on_device = Vec::from_iter(on_device);
    on_device.sort_by_key(|(entity, _)| *entity);
    (0..2).for_each(|_| app.finish_frame());

    let enabled = app.world().resource::<Model>().all.iter().filter(|(_, it)| it.is_enabled);
    let expected = Vec::from_iter(enabled.map(|(entity, it)| (*entity, it.body)));
    assert_eq!(on_device, expected);
    expected.iter().for_each(|(entity, body)| assert_eq!(app.world().get(*entity), Some(body), "{entity}"));
    app.world_mut().resource_mut::<Model>().burst = burst;
    app.assert_no_failures();
}

fn play(seed: u64, burst: usize, rounds: usize, holds_queue: bool) {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin().with_frames_in_flight(100)))
        .add_plugins(ClMirrorPlugin::<Body>::default().with_lag())
        .insert_resource(Model { rng: fastrand::Rng::with_seed(seed), all: default(), epoch: 0, burst })
        .add_systems(Update, change_some)
        .add_systems(FixedUpdate, (change_some, |mut model: ResMut<Model>| model.tick()).chain());
    start(&mut app);
    let mirror = app.world().resource::<ClMirror<Body>>();
    let (old, entities) = (mirror.buffer(), mirror.entities());
    let new = app.spawn((ClBuffer::zeroed::<Body>(0), ClMatchLen::of(old)));
    let kernel = ClKernel::new(app.program(SOURCE), "live").declare::<Body>();
    let kernel = kernel.arg("old", old).arg("new", new).arg("entities", entities);
    app.spawn((ClPipeline::fixed(), related!(ClPasses[(kernel, ClDispatch::over(old).swap_each(old, new))])));

    let mut rng = fastrand::Rng::with_seed(!seed);
    for round in 0..rounds {
        // The game goes on changing things while the kernels build, but a tick would be skipped.
        app.set_frame_time(Duration::ZERO);
        app.until(|world| {
            check_components(world);
            world.run_system_cached(opencl_ready).unwrap()
        });
        let mut gate = None;
        for _ in 0..rng.usize(1..12) {
            if holds_queue && rng.u8(..3) == 0 {
                // Results pile up behind the gate, and then arrive together.
                match gate.take() {
                    None => gate = Some(hold(&app.context().queue())),
                    Some(gate) => gate.complete().and_then(|()| app.context().queue().finish()).unwrap(),
                }
            }
            change_some(app.world_mut());
            app.set_frame_time(TICK * rng.u32(..4));
            app.update();
            check_components(app.world());
        }
        gate.into_iter().for_each(|gate| gate.complete().unwrap());
        if round % 16 == 7 {
            app.restart(default());
        } else if rng.bool() {
            check_at_rest(&mut app);
        }
    }
    check_at_rest(&mut app);
}

#[test]
fn a_few_entities_agree_with_the_model() {
    play(1, 4, 120, true);
}

#[test]
fn many_entities_agree_with_the_model() {
    play(2, 150, 20, true);
}

#[test]
fn oclgrind_entities_agree_with_the_model() {
    // Oclgrind runs commands when they are flushed, and would wait there for ever.
    play(3, 5, 4, false);
}
