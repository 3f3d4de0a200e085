//! Parameters that are bound by their types.

use bevy::{app::Plugins, ecs::entity_disabling::Disabled};
use bevy_opencl::{ClTypePlugin, ClTypes};
use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Sheep {
    wool: u32,
}

#[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
#[repr(C)]
struct Grass {
    height: u32,
}

const SOURCE: &str = "
#include <bevy_opencl/types.h>
kernel void graze(global Sheep *flock, Grass grass) {
    flock[get_global_id(0)].wool = flock[get_global_id(0)].wool * 10 + grass.height;
}
kernel void mow(global uint *out, Grass grass) { *out = *out * 10 + grass.height; }
kernel void copy(global const Sheep *flock, global Sheep *next) { next[get_global_id(0)] = flock[get_global_id(0)]; }
kernel void call(global const bcl_entity *names, global const SheepRows *rows, global const Sheep *flock, global int *out) {
    int row = bcl_row(rows, names[get_global_id(0)]);
    out[get_global_id(0)] = row < 0 ? -1 : flock[row].wool;
}";

fn app_of<M>(plugins: impl Plugins<M>) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin(), ClPassPlugin::<Gate>::default())).add_plugins(plugins);
    app.insert_resource(Grass { height: 1 }).set_frame_time(default());
    start(&mut app);
    app
}

/// With the mirror's buffer, and [`SOURCE`].
fn farm(mirror: ClMirrorPlugin<Sheep>) -> (App, Entity, Handle<ClProgram>) {
    let mut app = app_of((mirror, ClResourcePlugin::<Grass>::default(), ClResourcePlugin::<Grass>::default()));
    let (flock, program) = (app.world().resource::<ClMirror<Sheep>>().buffer(), app.program(SOURCE));
    (app, flock, program)
}

#[test]
fn oclgrind_a_type_binds_a_parameter_unless_a_name_does() {
    let (mut app, flock, program) = farm(default());
    let (sheep, others) = (app.spawn(Sheep { wool: 2 }), app.spawn(ClBuffer::from_slice(&[Sheep { wool: 3 }])));
    let graze = || ClKernel::new(program.clone(), "graze");
    app.spawn((graze(), ClDispatch::over(flock).once()));
    app.spawn((graze().declare::<Sheep>().arg("grass", Grass { height: 7 }), ClDispatch::over(flock).once()));
    app.spawn((graze().arg("flock", others), ClDispatch::over(others).once()));
    app.rest();
    assert_eq!((app.get::<Sheep>(sheep).wool, app.read::<u32>(others)), (217, vec![31]));
    app.assert_no_failures();
}

#[test]
fn what_cannot_be_bound_is_an_error_that_says_what_can() {
    let (mut app, flock, program) = farm(default());
    let kernel = |name| ClKernel::new(program.clone(), name);
    for (kernel, words) in [
        (kernel("mow"), &["`out`", "is missing", "`global Sheep*`", "`global SheepEntity*`", "`Grass`"][..]),
        (kernel("graze").arg("flok", flock), &["there is no argument `flok`"]),
        (kernel("copy"), &["`flock`", "`next` has too"]),
        (kernel("copy").arg("flock", flock), &["`next`", "`flock` has too"]),
    ] {
        let job = app.spawn((kernel, ClDispatch::over(flock)));
        app.settle();
        app.assert_failed(job, ClErrorKind::Argument, words);
        app.despawn([job]);
    }
}

#[test]
fn a_kernel_fails_while_its_resource_is_missing() {
    let (mut app, _, program) = farm(default());
    let out = app.buffer(&[0]);
    let job = app.spawn((ClKernel::new(program, "mow").arg("out", out), ClDispatch::default().on_request()));
    app.settle();
    app.world_mut().remove_resource::<Grass>();
    app.update();
    app.assert_failed(job, ClErrorKind::Argument, &["no resource `Grass`"]);
    app.insert_resource(Grass { height: 4 }).update();
    app.get::<ClDispatch>(job).request();
    assert_eq!(app.read::<u32>(out), [4]);
}

#[test]
fn a_tick_that_waits_keeps_the_value_that_a_resource_had_in_it() {
    let (mut app, flock, _) = farm(ClMirrorPlugin::default().without_readback());
    let (program, finish) = slow_source(app.world(), SOURCE);
    app.spawn((ClPipeline::fixed(), related!(ClPasses[(ClKernel::new(program, "graze"), ClDispatch::grid(1))])));
    let sheep = app.spawn(Sheep::default());
    app.add_systems(FixedUpdate, |mut grass: ResMut<Grass>| grass.height += 1).update();
    app.ticks(3);
    // The mirror is not named anywhere, and this has to come between the ticks all the same.
    app.world_mut().resource_mut::<ClMirror<Sheep>>().add(sheep, |sheep| &sheep.wool, 5).unwrap();
    app.ticks(1);
    app.restart(default());
    app.ticks(1);
    finish();
    app.rest();
    assert_eq!(app.read::<u32>(flock), [23_956]);
}

#[test]
fn a_frame_waits_for_a_call_that_turns_out_to_write_a_mirror_and_for_no_other() {
    let (mut app, _, _) = farm(default());
    let (sheep, out, gate) = (app.spawn(Sheep { wool: 2 }), app.buffer(&[0]), Gate::default());
    let kernel = |app: &App, name| ClKernel::new(late_source(app.world(), SOURCE), name);
    app.spawn((kernel(&app, "mow").arg("out", out), gate.clone(), ClDispatch::default().once()));
    app.spawn((kernel(&app, "graze"), ClDispatch::default().once()));
    app.update();
    assert_eq!(app.get::<Sheep>(sheep).wool, 21);
    app.ticks(2);
    assert_eq!(*app.world().resource::<ClTick>(), ClTick(2));
    app.insert_resource(Grass { height: 9 });
    gate.open();
    assert_eq!(app.read::<u32>(out), [1]);
}

#[test]
fn a_reload_and_a_clone_bind_by_type_too() {
    let (mut app, flock, _) = farm(default());
    let program = app.program("kernel void graze(void) {}");
    let job = app.spawn((ClKernel::new(program.clone(), "graze"), ClDispatch::over(flock).on_request()));
    let sheep = app.spawn(Sheep { wool: 2 });
    app.rest();
    let mut programs = app.world_mut().resource_mut::<Assets<ClProgram>>();
    programs.insert(&program, ClProgram::from_source("test.cl", SOURCE)).unwrap();
    app.until(|world| {
        world.get_mut::<ClDispatch>(job).unwrap().request();
        world.get::<Sheep>(sheep).unwrap().wool != 2
    });
    app.update();
    app.get::<Sheep>(sheep).wool = 3;
    let clone = app.world_mut().entity_mut(job).clone_and_spawn();
    app.get::<ClDispatch>(clone).request();
    app.update();
    assert_eq!(app.get::<Sheep>(sheep).wool, 31);
}

#[test]
fn oclgrind_a_kernel_finds_the_row_of_an_entity_through_spawns_despawns_and_disabling() {
    let (mut app, _, program) = farm(default());
    let (mut rng, mut all) = (fastrand::Rng::with_seed(25), vec![Entity::PLACEHOLDER]);
    let (names, out) = (app.spawn(ClBuffer::zeroed::<ClEntity>(0)), app.spawn(ClBuffer::zeroed::<i32>(0)));
    app.insert(out, ClMatchLen::of(names));
    app.spawn((ClKernel::new(program, "call").arg("names", names).arg("out", out), ClDispatch::over(names)));
    app.rest();
    for round in 0..30 {
        // Enough of them that Bevy uses the indices of the despawned again.
        for _ in 0..60 {
            let picked = all[rng.usize(all.len().saturating_sub(80)..all.len())];
            match (rng.u8(..8), app.world_mut().get_entity_mut(picked)) {
                (0..3, Ok(entity)) => entity.despawn(),
                (3, Ok(mut entity)) => _ = entity.insert(Disabled),
                (4, Ok(mut entity)) => _ = entity.remove::<Disabled>(),
                _ => all.push(app.spawn(Sheep { wool: all.len() as u32 })),
            }
        }
        if round == 20 {
            app.restart(default());
            app.rest();
        }
        app.insert(names, ClBuffer::from_slice(&Vec::from_iter(all.iter().copied().map(ClEntity::from))));
        let wool = |entity: &Entity| match (app.world().get::<Sheep>(*entity), app.world().get::<Disabled>(*entity)) {
            (Some(sheep), None) => sheep.wool as i32,
            _ => -1,
        };
        let expected = Vec::from_iter(all.iter().map(wool));
        assert_eq!(app.read::<i32>(out), expected, "round {round}");
    }
    assert!(all.iter().any(|entity| entity.generation().to_bits() > 0));
    assert!(ClEntity::default().is_none() && ClEntity::from(all[1]).get() == all[1]);
}

#[test]
fn a_plugin_can_bind_a_type_of_its_own() {
    let mut app = app_of(|app: &mut App| {
        let flock = app.world_mut().spawn(ClBuffer::from_slice(&[Sheep { wool: 5 }])).id();
        let types = ClTypePlugin::default().declare::<Sheep>().bind("Sheep", flock);
        app.add_plugins(types.declare_source("typedef uint Tick;").bind("Tick", ClArg::tick()));
    });
    app.insert_resource(ClTick(30));
    let source = "#include <bevy_opencl/types.h>
        kernel void count(global uint *out, constant Sheep *flock, Tick tick) { *out = flock->wool + tick; }";
    let count = ClKernel::new(app.program(source), "count");
    assert_eq!(app.output::<u32>(count, 1).unwrap(), [35]);

    let (program, cache) = (ClProgram::from_source("count.cl", source), ClCache::off());
    assert_says(&program.build(app.context(), &default(), &cache).unwrap_err(), &["--types"]);
    let options = ClBuildOptions::default().with_types(app.world().resource::<ClTypes>().header());
    assert!(program.build(app.context(), &options, &cache).unwrap().kernel("count").is_ok());
}

#[test]
fn two_types_of_one_name_bind_nothing() {
    mod other {
        use super::*;

        #[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
        #[repr(C)]
        pub struct Sheep {
            weight: f32,
        }
    }
    let mut app = app_of((ClMirrorPlugin::<Sheep>::default(), ClMirrorPlugin::<other::Sheep>::default()));
    let included = ClKernel::new(app.program(SOURCE), "mow");
    assert_says(&app.output::<u32>(included, 1).unwrap_err(), &["two of the game's registered types are called Sheep"]);
    let declared = ClKernel::new(app.program("kernel void look(global uint *out, global Sheep *flock) {}"), "look");
    assert_says(
        &app.output::<u32>(declared.declare::<Sheep>(), 1).unwrap_err(),
        &["two registered types are called `Sheep`"],
    );
}
