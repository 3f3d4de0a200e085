//! A seeded game in integers, with a mirror, messages and a snapshot. The plugin's tests play it on the native devices
//! and `scripts/web test` in a browser, and all have to end with the same [`DIGEST`].

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

/// What PoCL gives.
pub const DIGEST: u64 = 0xa8f9_4da5_26a0_b74a;

const SOURCE: &str = "
    #include <bevy_opencl/types.h>

    kernel void live(global Cell *cells, global DeathEvents *deaths, global uint *soil) {
        global Cell *cell = &cells[get_global_id(0)];
        cell->genes = cell->genes * 6364136223846793005ul + 1442695040888963407ul;
        uint draw = cell->genes >> 33;
        cell->energy -= draw % 7;
        atomic_add(&soil[draw % 64], cell->id);
        if (cell->energy > 0) return;
        global Death *death = bcl_push(deaths, sizeof(Death));
        if (death) *death = (Death){ cell->genes, cell->id, cell->energy };
    }

    kernel void feed(global Cell *cells, global const uint *soil) {
        global Cell *cell = &cells[get_global_id(0)];
        cell->energy += soil[cell->id % 64] % 3;
    }";

const CELLS: u32 = 4096;

#[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Cell {
    genes: u64,
    id: u32,
    energy: i32,
}

#[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Death {
    genes: u64,
    id: u32,
    energy: i32,
}

/// All that the game's systems have seen.
#[derive(Resource, Default)]
pub struct Trace {
    /// A hash of the cells and the deaths of every tick, and of the soil at the end.
    pub digest: u64,
    pub deaths: u32,
    pub is_over: bool,
    ticks: u32,
}

impl Trace {
    fn add(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.digest = (self.digest ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

#[derive(Resource)]
struct Soil(Entity);

pub fn plugin(app: &mut App) {
    app.add_plugins((ClMirrorPlugin::<Cell>::default(), ClMessagePlugin::<Death>::default()))
        // Several ticks are due in each frame, of which a browser has to put off all but one.
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(3))
        .init_resource::<Trace>()
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, (tend, direct).chain().run_if(|trace: Res<Trace>| trace.ticks < 60));
}

fn setup(mut commands: Commands, mut programs: ResMut<Assets<ClProgram>>, cells: Res<ClMirror<Cell>>) {
    // Half of them are about to die, so that one tick has more messages than the first read of them takes.
    let cell = |id| Cell { genes: 42 + u64::from(id), id, energy: if id % 2 == 0 { 1 } else { 30 } };
    commands.spawn_batch((0..CELLS).map(cell));
    let soil = commands.spawn(ClBuffer::zeroed::<u32>(64)).id();
    commands.insert_resource(Soil(soil));
    commands.spawn(ClSnapshots::of([soil], 1));
    let program = programs.add(ClProgram::from_source("simulation.cl", SOURCE));
    let pipeline = commands.spawn(ClPipeline::fixed()).id();
    for name in ["live", "feed"] {
        let kernel = ClKernel::new(program.clone(), name).arg("soil", soil);
        commands.spawn((kernel, ClDispatch::over(cells.buffer()), ClPassOf(pipeline)));
    }
}

/// Changes what kernels change too, so that a component or a message that is one tick late alters all that follows.
fn tend(
    mut cells: Query<(Entity, &mut Cell)>,
    mut deaths: MessageReader<Death>,
    mut trace: ResMut<Trace>,
    mut commands: Commands,
) {
    let mut cells = Vec::from_iter(&mut cells);
    cells.sort_by_key(|(_, cell)| cell.id);
    for (_, cell) in &mut cells {
        trace.add(bytemuck::bytes_of(&**cell));
        if cell.genes % 5 == 0 {
            cell.energy += 2;
        }
    }
    let mut deaths = Vec::from_iter(deaths.read());
    deaths.sort_by_key(|death| death.id);
    for death in deaths {
        trace.add(bytemuck::bytes_of(death));
        let dead = cells.binary_search_by_key(&death.id, |(_, cell)| cell.id).expect("each cell dies once");
        commands.entity(cells[dead].0).despawn();
        commands.spawn(Cell { genes: !death.genes, id: CELLS + trace.deaths, energy: 20 });
        trace.deaths += 1;
    }
}

fn direct(
    (mut snapshots, mut pipeline): (Single<&mut ClSnapshots>, Single<&mut ClPipeline>),
    (mut trace, soil): (ResMut<Trace>, Res<Soil>),
    mut commands: Commands,
) -> Result {
    trace.ticks += 1;
    match trace.ticks {
        20 => snapshots.save(0),
        40 => snapshots.restore(0)?,
        60 => {
            pipeline.set_paused(true);
            let end = |soil: On<ClReadbackComplete>, mut trace: ResMut<Trace>| {
                trace.add(soil.sources()[0].bytes());
                trace.is_over = true;
            };
            commands.spawn(ClReadback::of(soil.0).once()).observe(end);
        }
        _ => {}
    }
    Ok(())
}
