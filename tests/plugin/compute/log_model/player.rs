//! Makes a script's calls in a real `App`, at some pace and with builds that end at some time.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;

use super::calls::*;
use crate::compute::support::*;

const SOURCE: &str = "
#include <bevy_opencl/grid.h>
#include <bevy_opencl/types.h>
kernel void blend(global const uint *from, uint len, global uint *to, uint key) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 31 + from[i % len] + key;
}
kernel void tell(global const uint *values, global bcl_events *events, global ToldEvents *messages) {
    global uint *event = bcl_push(events, sizeof(uint));
    if (event) *event = values[get_global_id(0)];
    global Told *told = bcl_push(messages, sizeof(Told));
    if (told) told->value = values[get_global_id(0)] + 1;
}
kernel void tally(global const ToldEvents *messages, Key key, global uint *total) {
    global const Told *told = bcl_event(messages, get_global_id(0), sizeof(Told));
    atomic_add(total, told->value ^ key.value);
}
kernel void grow(global Unit *units, global const UnitEntity *entities, global const UnitRows *rows, Key key,
                 global const uint *grid) {
    global Unit *unit = &units[bcl_row(rows, entities[get_global_id(0)])];
    unit->value = unit->value * 3 + key.value + bcl_grid_count(grid);
}";

#[derive(Component, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Unit {
    place: Vec2,
    value: u32,
    padding: u32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Key {
    value: u32,
}

#[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Told {
    value: u32,
}

#[derive(Resource)]
struct Built(Handle<ClProgram>);

#[derive(Resource, Default)]
struct Heard(Vec<u32>);

#[derive(Resource)]
struct Player {
    calls: VecDeque<Call>,
    /// None if builds are instant.
    delays: Option<Rng>,
    /// Each ends a build.
    builds: Vec<Box<dyn FnOnce() + Send + Sync>>,
    buffers: Vec<Entity>,
    jobs: Vec<Entity>,
    map: Entity,
    ring: Entity,
    /// The kernel of the ticks that takes its key by name.
    keyed: Entity,
    units: Vec<Entity>,
    seen_units: Vec<Vec<u32>>,
    looks: Vec<Entity>,
    /// All that goes when the game is over.
    spawned: Vec<Entity>,
}

pub fn model_app(cache: ClCache) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin().with_cache(cache), ClPassPlugin::<Gate>::default()))
        .add_plugins((
            ClMirrorPlugin::<Unit>::default(),
            ClMessagePlugin::<Told>::default(),
            ClResourcePlugin::<Key>::default(),
        ))
        .init_resource::<Key>()
        .add_systems(Last, |mut told: MessageReader<Told>, mut heard: ResMut<Heard>| {
            heard.0.extend(told.read().map(|told| told.value))
        })
        .init_resource::<Heard>()
        .add_systems(FixedUpdate, play_until_tick)
        .add_observer(|it: On<ClEventsReceived>, mut heard: ResMut<Heard>| {
            heard.0.extend(it.try_to_vec::<u32>().unwrap_or_default())
        });
    start(&mut app);
    app.set_frame_time(default());
    let program = app.program(SOURCE);
    app.insert_resource(Built(program));
    app
}

fn play_until_tick(world: &mut World) {
    world.resource_scope(|world, mut player: Mut<Player>| {
        while player.play_one(world) {}
        let Some(Call::Tick { key, unit, despawns }) = player.calls.pop_front() else { panic!("a tick too many") };
        player.tick(world, key, unit, despawns);
    });
}

/// Plays the calls with `pace` deciding where frames end, and gives the outcome.
pub fn play(app: &mut App, calls: &[Call], mut pace: Rng, is_slow: bool) -> State {
    let player = Player::new(app.world_mut(), calls, is_slow.then(|| pace.fork()));
    app.insert_resource(player);
    app.until(|world| {
        let ticks = world.resource_scope(|world, mut player: Mut<Player>| {
            for _ in 0..pace.usize(..8) {
                player.play_one(world);
            }
            let builds = player.builds.len();
            if builds > 0 && (pace.u8(..3) == 0 || player.calls.is_empty()) {
                player.builds.swap_remove(pace.usize(..builds))();
            }
            let left = player.calls.iter().filter(|call| matches!(call, Call::Tick { .. })).count();
            pace.usize(..5).min(left)
        });
        world.insert_resource(bevy::time::TimeUpdateStrategy::ManualDuration(TICK * ticks as u32));
        let player = world.resource::<Player>();
        player.calls.is_empty() && player.builds.is_empty()
    });

    let player = app.world_mut().remove_resource::<Player>().unwrap();
    let buffers = player.buffers.iter().map(|buffer| app.read(*buffer)).collect();
    app.until(|world| world.run_system_cached(opencl_ready).unwrap());
    // Many events take a second read.
    for _ in 0..3 {
        app.finish_frame();
    }
    let results = app.results();
    let look = |entity: &Entity| results.iter().find(|done| done.entity == *entity).unwrap().to_vec();
    let mut events = std::mem::take(&mut app.world_mut().resource_mut::<Heard>().0);
    events.sort_unstable();
    for entity in player.spawned.into_iter().chain(player.units) {
        let _ = app.world_mut().try_despawn(entity);
    }
    State { buffers, looks: player.looks.iter().map(look).collect(), events, units: player.seen_units }
}

impl Player {
    fn new(world: &mut World, calls: &[Call], delays: Option<Rng>) -> Self {
        let (builds, buffers, jobs, units, seen_units, looks, spawned) = default();
        let (calls, none) = (calls.iter().cloned().collect(), Entity::PLACEHOLDER);
        let mut it = Self {
            calls,
            delays,
            builds,
            buffers,
            jobs,
            map: none,
            ring: none,
            keyed: none,
            units,
            seen_units,
            looks,
            spawned,
        };
        it.buffers = first_buffers().iter().map(|values| it.spawn(world, ClBuffer::from_slice(values))).collect();
        let [leader, ticked, follower, ..] = it.buffers[..] else { unreachable!() };
        world.entity_mut(follower).insert(ClMatchLen::of(leader).map(follower_len));
        it.ring = it.spawn(world, ClSnapshots::of([leader, ticked, follower], SAVES as usize));
        it.jobs = (0..JOBS).map(|_| it.spawn_job(world)).collect();
        let map = (it.map_of(0, 0), it.gate(), ClDispatch::default().on_request());
        it.map = it.spawn(world, map);

        let (events, units) = (it.spawn(world, ClEvents::new::<u32>(8)), world.resource::<ClMirror<Unit>>().buffer());
        // Two pipelines, so that the clock may run while the first is built.
        let [first, second] = [it.gate(), it.gate()].map(|gate| it.spawn(world, (ClPipeline::fixed(), gate)));
        let blend = (it.blend(world, 0, 1, 0), ClDispatch::over(ticked), ClPassOf(first));
        let tell = it.kernel(world, "tell").arg("values", ticked).arg("events", events);
        it.keyed = it.spawn(world, blend);
        it.spawn(world, (tell, ClDispatch::over(ticked), ClPassOf(first)));
        let (tally, told) =
            (it.kernel(world, "tally").arg("total", ticked), world.resource::<ClMessages<Told>>().events());
        it.spawn(world, (tally, ClDispatch::over(told), ClPassOf(first)));
        let grid = it.spawn(world, (ClGrid::of(ClField::of(units, |unit: &Unit| &unit.place), 1.0), ClPassOf(second)));
        let grow = it.kernel(world, "grow").arg("grid", grid);
        it.spawn(world, (grow, ClDispatch::over(units), ClPassOf(second)));
        it
    }

    fn spawn(&mut self, world: &mut World, bundle: impl Bundle) -> Entity {
        let entity = world.spawn(bundle).id();
        world.flush();
        self.spawned.push(entity);
        entity
    }

    fn is_slow(&mut self) -> bool {
        self.delays.as_mut().is_some_and(|delays| delays.u8(..3) == 0)
    }

    fn kernel(&mut self, world: &World, name: &str) -> ClKernel {
        let mut program = world.resource::<Built>().0.clone();
        if self.is_slow() {
            program = late_source(world, SOURCE);
        }
        ClKernel::new(program, name)
    }

    fn gate(&mut self) -> Gate {
        let gate = Gate::default();
        let twin = gate.clone();
        if self.is_slow() {
            self.builds.push(Box::new(move || twin.open()));
        } else {
            twin.open();
        }
        gate
    }

    fn blend(&mut self, world: &World, from: usize, to: usize, key: u32) -> ClKernel {
        let (from, to) = (self.buffers[from], self.buffers[to]);
        self.kernel(world, "blend").arg("from", from).arg("len", ClArg::len(from)).arg("to", to).arg("key", key)
    }

    fn map_of(&self, to: usize, key: u32) -> ClMap {
        ClMap::new("x = x * 7 + key").arg("x", self.buffers[to]).arg("key", key)
    }

    fn spawn_job(&mut self, world: &mut World) -> Entity {
        let (kernel, gate) = (self.blend(world, 0, 1, 0), self.gate());
        self.spawn(world, (kernel, gate, ClDispatch::default().on_request()))
    }

    /// Makes the next call, unless that is a tick or there is none.
    fn play_one(&mut self, world: &mut World) -> bool {
        let Some(call) = self.calls.pop_front_if(|call| !matches!(call, Call::Tick { .. })) else { return false };
        let buffers = self.buffers.clone();
        match call {
            Call::Write { to, at, key } => world.get_mut::<ClBuffer>(buffers[to]).unwrap().write(at, &[key]).unwrap(),
            Call::Resize { to, len } => world.get_mut::<ClBuffer>(buffers[to]).unwrap().resize(len).unwrap(),
            Call::Insert { to, values } => _ = world.entity_mut(buffers[to]).insert(ClBuffer::from_slice(&values)),
            Call::Clone { from, to } => {
                self.buffers[to] = world.entity_mut(buffers[from]).clone_and_spawn();
                self.spawned.push(self.buffers[to]);
                // Else the jobs that stay would fail, for naming the buffer that goes.
                self.aim_jobs_away(world);
                world.despawn(buffers[to]);
            }
            Call::Request { job, from, to, key, repeats, assigns: true } => {
                let kernel = self.blend(world, from, to, key);
                *world.get_mut::<ClKernel>(self.jobs[job]).unwrap() = kernel;
                let mut dispatch = world.get_mut::<ClDispatch>(self.jobs[job]).unwrap();
                *dispatch = ClDispatch::over(buffers[to]).repeat(repeats).on_request();
                dispatch.request();
            }
            Call::Request { job, from, to, key, repeats, assigns: false } => {
                self.aim(world, self.jobs[job], from, to, key);
                let mut dispatch = world.get_mut::<ClDispatch>(self.jobs[job]).unwrap();
                dispatch.set_repeat(repeats);
                dispatch.request();
            }
            Call::RequestMap { to, key, assigns: true } => {
                *world.get_mut::<ClMap>(self.map).unwrap() = self.map_of(to, key);
                world.get_mut::<ClDispatch>(self.map).unwrap().request();
            }
            Call::RequestMap { to, key, assigns: false } => {
                let mut map = world.get_mut::<ClMap>(self.map).unwrap();
                map.set_arg("x", buffers[to]);
                map.set_arg("key", key);
                world.get_mut::<ClDispatch>(self.map).unwrap().request();
            }
            Call::Replace { job, despawns: true } => {
                world.despawn(self.jobs[job]);
                self.jobs[job] = self.spawn_job(world);
            }
            Call::Replace { job, despawns: false } => {
                let kernel = self.blend(world, 0, 1, 0);
                world.entity_mut(self.jobs[job]).insert((kernel, self.gate()));
            }
            Call::Once { work, despawns } => self.once(world, work, despawns),
            Call::Save(key) => world.get_mut::<ClSnapshots>(self.ring).unwrap().save(key),
            Call::Restore(key) => world.get_mut::<ClSnapshots>(self.ring).unwrap().restore(key).unwrap(),
            Call::Restart => bevy::prelude::Command::apply(ClRestart::on([other_back_end(world)]), world),
            Call::Tick { .. } => unreachable!(),
        }
        true
    }

    fn aim(&self, world: &mut World, job: Entity, from: usize, to: usize, key: u32) {
        let mut kernel = world.get_mut::<ClKernel>(job).unwrap();
        kernel.set_arg("from", self.buffers[from]);
        kernel.set_arg("len", ClArg::len(self.buffers[from]));
        kernel.set_arg("to", self.buffers[to]);
        kernel.set_arg("key", key);
        world.get_mut::<ClDispatch>(job).unwrap().set_over(self.buffers[to]);
    }

    fn aim_jobs_away(&self, world: &mut World) {
        for job in &self.jobs {
            self.aim(world, *job, 0, 1, 0);
        }
        world.get_mut::<ClMap>(self.map).unwrap().set_arg("x", self.buffers[0]);
    }

    fn once(&mut self, world: &mut World, work: Work, despawns: bool) {
        let (buffers, gate, once) = (self.buffers.clone(), self.gate(), ClDispatch::default().once());
        let job = match work {
            Work::Blend { from, to, key } => {
                let kernel = self.blend(world, from, to, key);
                self.spawn(world, (kernel, gate, ClDispatch::over(buffers[to]).once()))
            }
            Work::Counted { from, to, key } => {
                let (kernel, count) = (self.blend(world, from, to, key), ClSlice::new(buffers[from], ..1));
                self.spawn(world, (kernel, gate, ClDispatch::over(buffers[to]).with_count(count).once()))
            }
            Work::Field { to, key } => {
                let half = ClField::of(buffers[to], |value: &u32| &bytemuck::cast_ref::<_, [u16; 2]>(value)[1]);
                self.spawn(world, (ClMap::new("x += key").arg("x", half).arg("key", key), gate, once))
            }
            Work::Map { to, key } => self.spawn(world, (self.map_of(to, key), gate, once)),
            Work::Sort { to } => self.spawn(world, (ClSort::new(buffers[to]), gate, once)),
            Work::Sum { from, to } => {
                let sum = ClReduce::sum(buffers[from], ClSlice::new(buffers[to], ..1));
                self.spawn(world, (once, related!(ClPasses[gate, sum])))
            }
            Work::Fill { to, key } => self.spawn(world, (ClFill::new(buffers[to], key), gate, once)),
            Work::Look { from } => {
                let job = self.spawn(world, (ClReadback::of(buffers[from]), gate, once));
                self.looks.push(job);
                job
            }
        };
        if despawns {
            world.despawn(job);
        }
    }

    fn tick(&mut self, world: &mut World, key: u32, unit: usize, despawns: bool) {
        self.seen_units.push(self.units.iter().map(|unit| world.get::<Unit>(*unit).unwrap().value).collect());
        match self.units.get(unit) {
            Some(_) if despawns => assert!(world.despawn(self.units.remove(unit))),
            Some(entity) => {
                let value = &mut world.get_mut::<Unit>(*entity).unwrap().value;
                *value = value.wrapping_add(key);
            }
            None => {}
        }
        self.units.push(world.spawn(Unit { value: key, ..default() }).id());
        world.get_mut::<ClKernel>(self.keyed).unwrap().set_arg("key", key);
        world.resource_mut::<Key>().value = key;
    }
}
