//! A game for two whose rules are kernels, under GGRS's sync test. GGRS rolls back the motes, which are components
//! that a kernel writes, and a snapshot the wind, which is a plain buffer.

use std::{
    f32::consts::TAU,
    hash::{DefaultHasher, Hash, Hasher},
};

use bevy::prelude::*;
use bevy_ggrs::{LocalInputs, LocalPlayers, RollbackFrameCount, SaveWorld, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

/// An input is the direction of a player's magnet, in 256ths of a turn.
type Config = GgrsConfig<u8>;

/// How many frames the sync test goes back.
const REPLAYED: usize = 5;
/// How many motes are born in a tick, at most.
const BIRTHS: usize = 100;

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Mote {
    position: Vec2,
    velocity: Vec2,
    seconds_left: f32,
    player: u32,
}

/// A hash of the wind after the last tick.
#[derive(Resource, Clone, Copy, Default, Hash)]
pub struct Digest(pub u64);

#[derive(Component)]
struct Drift;

/// GGRS makes the ticks, also those that it replays.
pub fn opencl(plugin: OpenClPlugin) -> OpenClPlugin {
    plugin.with_tick_schedule(GgrsSchedule)
}

#[derive(Resource, Clone)]
pub struct Game {
    pub count: usize,
}

impl Plugin for Game {
    fn build(&self, app: &mut App) {
        app.add_plugins((GgrsPlugin::<Config>::default(), ClMirrorPlugin::<Mote>::default()))
            .insert_resource(self.clone())
            .init_resource::<Digest>()
            .rollback_component_with_copy::<Mote>()
            .checksum_component::<Mote>(|mote| hash(bytemuck::bytes_of(mote)))
            .rollback_resource_with_copy::<ClTick>()
            .rollback_resource_with_copy::<Digest>()
            .checksum_resource_with_hash::<Digest>()
            .add_systems(Startup, setup)
            .add_systems(ReadInputs, invent_inputs)
            .add_systems(GgrsSchedule, (renew_motes, aim_magnets).chain().before(ClSystems::Prepare))
            .add_systems(SaveWorld, save);
    }
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>, mirror: Res<ClMirror<Mote>>) -> Result {
    let (motes, wind) = (mirror.buffer(), commands.spawn(ClBuffer::zeroed::<Vec2>(1)).id());
    commands.spawn(ClSnapshots::of([wind], REPLAYED + 2));

    let program = assets.load("rollback.cl");
    let kernel = |name| ClKernel::new(program.clone(), name).declare::<Mote>().arg("motes", motes).arg("wind", wind);
    let drift = kernel("drift").arg("magnets", Vec4::ZERO).arg("dt", ClArg::delta_secs());
    let passes = related!(ClPasses[
        (drift, ClDispatch::over(motes), Drift),
        (kernel("stir").arg("count", ClArg::len(motes)), ClDispatch::grid(1)),
    ]);
    // A blocking readback arrives within its tick, so the checksum is that tick's.
    commands
        .spawn((ClPipeline::fixed(), passes, ClReadback::of(wind).blocking()))
        .observe(|done: On<ClReadbackComplete>, mut digest: ResMut<Digest>| digest.0 = hash(done.sources()[0].bytes()));

    let session = SessionBuilder::<Config>::new().with_check_distance(REPLAYED).start_synctest_session()?;
    commands.insert_resource(Session::SyncTest(session));
    Ok(())
}

fn invent_inputs(mut commands: Commands, players: Res<LocalPlayers>, frame: Res<RollbackFrameCount>) {
    let inputs = players.0.iter().map(|&player| (player, (frame.0 as usize * (3 + 4 * player)) as u8));
    commands.insert_resource(LocalInputs::<Config>(inputs.collect()));
}

/// Despawns the motes whose time a kernel has used up, and spawns new ones.
fn renew_motes(mut commands: Commands, motes: Query<(Entity, &Mote)>, game: Res<Game>, tick: Res<ClTick>) {
    let mut alive = 0;
    for (entity, mote) in &motes {
        if mote.seconds_left > 0.0 {
            alive += 1;
        } else {
            commands.entity(entity).despawn_rollback();
        }
    }
    let mut random = fastrand::Rng::with_seed(tick.0);
    for _ in 0..BIRTHS.min(game.count - alive) {
        let (position, seconds_left) = (Vec2::from_angle(random.f32() * TAU), 2.0 * random.f32());
        commands.spawn((Mote { position, velocity: Vec2::ZERO, seconds_left, player: random.u32(..2) }, Rollback));
    }
}

fn aim_magnets(inputs: Res<PlayerInputs<Config>>, mut drift: Single<&mut ClKernel, With<Drift>>) {
    let [a, b] = [0, 1].map(|player| Vec2::from_angle(f32::from(inputs[player].0) / 256.0 * TAU));
    drift.set_arg("magnets", Vec4::new(a.x, a.y, b.x, b.y));
}

fn save(mut snapshots: Single<&mut ClSnapshots>, frame: Res<RollbackFrameCount>) {
    snapshots.save(frame.0 as u64);
}

/// For GGRS's `LoadWorld` schedule.
pub fn restore(mut snapshots: Single<&mut ClSnapshots>, frame: Res<RollbackFrameCount>) -> Result {
    Ok(snapshots.restore(frame.0 as u64)?)
}
