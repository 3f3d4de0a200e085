//! With an exact mirror, a game need not know that a kernel writes its components too.

use bevy::ecs::entity_disabling::Disabled;
use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
pub struct Unit {
    pub position: Vec2,
    pub health: i16,
    pub team: u16,
    pub age: u32,
}

const SOURCE: &str = "
#include <bevy_opencl/events.h>
kernel void hit(global Unit *units) {
    global Unit *unit = &units[get_global_id(0)];
    unit->position += (float2)(3, 4);
    unit->health -= 60;
    unit->age++;
}
kernel void tell(global const Unit *units, global bcl_events *ages) {
    global uint *age = bcl_push(ages, sizeof(uint));
    if (age) *age = units[get_global_id(0)].age;
}";

pub const FRESH: Unit = Unit { position: Vec2::ZERO, health: 100, team: 0, age: 0 };
pub const HIT: Unit = Unit { position: Vec2::new(3.0, 4.0), health: 40, team: 0, age: 1 };

/// A disabling component of the game's own.
#[derive(Component)]
pub struct Asleep;

#[derive(Deref, DerefMut)]
pub struct Battle {
    #[deref]
    pub app: App,
    pub units: Entity,
    /// It runs on request.
    hitter: Entity,
}

impl Battle {
    pub fn new(mirror: ClMirrorPlugin<Unit>) -> Self {
        let mut app = App::new();
        app.register_disabling_component::<Asleep>();
        app.add_plugins((MinimalPlugins, assets(), plugin(), mirror)).set_frame_time(default());
        start(&mut app);
        let units = app.world().resource::<ClMirror<Unit>>().buffer();
        let hit = ClKernel::new(app.program(SOURCE), "hit").declare::<Unit>().arg("units", units);
        let hitter = app.spawn((hit, ClDispatch::over(units).on_request()));
        app.rest();
        Self { app, units, hitter }
    }

    /// Runs a frame in which a kernel hits every unit.
    pub fn hit(&mut self) {
        self.app.get::<ClDispatch>(self.hitter).request();
        self.update();
    }

    pub fn on_device(&mut self) -> Vec<Unit> {
        self.app.read(self.units)
    }

    fn hit_in_each_tick(&mut self, program: Handle<ClProgram>) -> Entity {
        let hit = ClKernel::new(program, "hit").declare::<Unit>().arg("units", self.units);
        self.app.spawn((ClPipeline::fixed(), related!(ClPasses[(hit, ClDispatch::over(self.units))])))
    }
}

#[test]
fn a_change_after_a_kernels_gives_what_it_would_after_a_systems() {
    let mut battle = Battle::new(default());
    let changes: [fn(&mut Unit); 4] = [
        |unit| unit.health = 100,
        |unit| unit.health -= 10,
        |unit| unit.team = 2,
        |unit| unit.position = Vec2::new(0.0, 5.0),
    ];
    for change in changes {
        let (unit, mut expected) = (battle.spawn(FRESH), HIT);
        battle.hit();
        change(&mut battle.get(unit));
        change(&mut expected);
        assert_eq!((battle.on_device(), *battle.get::<Unit>(unit)), (vec![expected], expected));
        battle.despawn([unit]);
    }
}

#[derive(Resource, Default)]
struct Ages(Vec<u32>);

fn note_age(unit: Single<&Unit>, mut ages: ResMut<Ages>) {
    ages.0.push(unit.age);
}

#[test]
fn each_tick_of_a_frame_finds_the_components_and_the_events_of_the_last() {
    let mut battle = Battle::new(default());
    let (program, events) = (battle.program(SOURCE), battle.spawn(ClEvents::new::<u32>(1)));
    let (units, pipeline) = (battle.units, battle.hit_in_each_tick(program.clone()));
    let tell = ClKernel::new(program, "tell").declare::<Unit>().arg("units", units).arg("ages", events);
    battle.spawn((tell, ClDispatch::over(units), ClPassOf(pipeline)));
    battle.spawn(FRESH);
    battle.init_resource::<Ages>().add_systems(FixedUpdate, note_age);
    battle.add_observer(|told: On<ClEventsReceived>, mut ages: ResMut<Ages>| ages.0.push(10 * told.to_vec::<u32>()[0]));
    battle.rest();
    battle.ticks(3);
    assert_eq!(battle.world().resource::<Ages>().0, [0, 10, 1, 20, 2, 30]);
}

#[test]
fn the_fixed_clock_stands_still_while_a_writer_is_pending_and_a_failure_lets_it_go_on() {
    for (source, expected) in [(SOURCE, [0, 1, 2]), ("no program", [0; 3])] {
        let mut battle = Battle::new(default());
        let (program, finish) = slow_source(battle.world(), source);
        battle.hit_in_each_tick(program);
        battle.spawn(FRESH);
        battle.init_resource::<Ages>().add_systems(FixedUpdate, note_age);
        battle.update();
        battle.ticks(5);
        assert_eq!(battle.world().resource::<Time<Fixed>>().elapsed(), default());
        finish();
        battle.rest();
        battle.ticks(3);
        assert_eq!(battle.world().resource::<Ages>().0, expected);
    }
}

#[test]
fn a_tick_that_spawns_a_writer_is_the_last_until_that_is_built() {
    let mut battle = Battle::new(default());
    let (program, finish) = slow_source(battle.world(), SOURCE);
    battle.hit_in_each_tick(program);
    battle.spawn(FRESH);
    battle.init_resource::<Ages>().add_systems(FixedUpdate, note_age);
    battle.ticks(5);
    finish();
    battle.rest();
    battle.ticks(2);
    assert_eq!(battle.world().resource::<Ages>().0, [0, 1, 2]);
}

#[test]
fn any_disabling_component_takes_an_entity_out_and_stops_a_job() {
    let mut battle = Battle::new(default());
    let (unit, hitter) = (battle.spawn(FRESH), battle.hitter);
    battle.hit();
    battle.insert(unit, (Asleep, Disabled));
    battle.get::<Unit>(unit).team = 7;
    battle.world_mut().entity_mut(unit).remove::<Disabled>();
    assert_eq!(battle.on_device(), []);

    battle.world_mut().entity_mut(unit).remove::<Asleep>();
    battle.insert(hitter, Asleep);
    battle.hit();
    assert_eq!(battle.on_device(), [Unit { team: 7, ..HIT }]);
    battle.world_mut().entity_mut(hitter).remove::<Asleep>();
    assert_eq!(battle.on_device()[0].age, 2);
}

#[test]
fn with_snapshots_the_order_of_rows_does_not_depend_on_what_came_before() {
    let mut battle = Battle::new(default());
    battle.spawn(ClSnapshots::of([], 1));
    let all = [0, 1, 2, 3, 4].map(|team| battle.spawn(Unit { team, ..FRESH }));
    let before = battle.on_device();
    battle.world_mut().entity_mut(all[0]).remove::<Unit>();
    battle.insert(all[2], Asleep);
    battle.frames(2);
    battle.insert(all[0], FRESH);
    battle.world_mut().entity_mut(all[2]).remove::<Asleep>();
    assert_eq!(battle.on_device(), before);
}

#[test]
fn a_despawned_buffer_is_reported_once() {
    let mut battle = Battle::new(default());
    let (unit, units, hitter) = (battle.spawn(FRESH), battle.units, battle.hitter);
    battle.despawn([hitter, units]);
    for _ in 0..10 {
        battle.get::<Unit>(unit).age += 1;
        battle.update();
    }
    assert_eq!(battle.failures().len(), 1);
}
