//! A game in which systems and kernels, in ticks and in frames, all add to one field of an exact mirror. It panics
//! if a system finds a stale value or misses a removal. It runs natively and in `scripts/web test`.

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

const SOURCE: &str = "
    #include <bevy_opencl/types.h>

    kernel void add(global Counter *counters, uint amount) { counters[get_global_id(0)].value += amount; }";

const BY_SYSTEM: u32 = 1;
const BY_FRAME: u32 = 100;
const BY_TICK: u32 = 10_000;

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Counter {
    value: u32,
}

#[derive(Component)]
struct ShortLived;

/// The game's own account.
#[derive(Resource, Default)]
pub struct Account {
    pub frames: u32,
    pub ticks: u32,
    expected: u32,
}

/// The jobs that each frame and each tick requests. They are not built when the first does.
#[derive(Resource)]
struct Jobs {
    frame: Entity,
    tick: Entity,
}

pub fn plugin(app: &mut App) {
    app.add_plugins(ClMirrorPlugin::<Counter>::default())
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(2))
        .init_resource::<Account>()
        .add_systems(Startup, setup)
        .add_systems(First, (add_by_system, find_removal).chain())
        .add_systems(FixedUpdate, (add_by_system, add_by_tick).chain())
        .add_systems(Update, add_by_system)
        .add_systems(PostUpdate, (add_by_system, add_by_frame).chain().before(ClSystems::Prepare))
        .add_systems(Last, remove);
}

fn setup(mut commands: Commands, mut programs: ResMut<Assets<ClProgram>>, counters: Res<ClMirror<Counter>>) {
    commands.spawn(Counter { value: 0 });
    let program = programs.add(ClProgram::from_source("exact.cl", SOURCE));
    let [frame, tick] = [BY_FRAME, BY_TICK].map(|amount| {
        let kernel = ClKernel::new(program.clone(), "add").arg("amount", amount);
        commands.spawn((kernel, ClDispatch::over(counters.buffer()).on_request())).id()
    });
    commands.insert_resource(Jobs { frame, tick });
}

fn add_by_system(mut counter: Single<&mut Counter>, mut account: ResMut<Account>) {
    assert_eq!(counter.value, account.expected, "after {} frames and {} ticks", account.frames, account.ticks);
    counter.value += BY_SYSTEM;
    account.expected += BY_SYSTEM;
}

fn add_by_tick(jobs: Res<Jobs>, mut dispatches: Query<&mut ClDispatch>, mut account: ResMut<Account>) -> Result {
    dispatches.get_mut(jobs.tick)?.request();
    account.expected += BY_TICK;
    account.ticks += 1;
    Ok(())
}

fn add_by_frame(jobs: Res<Jobs>, mut dispatches: Query<&mut ClDispatch>, mut account: ResMut<Account>) -> Result {
    dispatches.get_mut(jobs.frame)?.request();
    account.expected += BY_FRAME;
    account.frames += 1;
    Ok(())
}

fn remove(world: &mut World) {
    world.spawn(ShortLived).despawn();
}

fn find_removal(mut removed: RemovedComponents<ShortLived>, account: Res<Account>) {
    assert_eq!(removed.read().count(), usize::from(account.frames > 0));
}
