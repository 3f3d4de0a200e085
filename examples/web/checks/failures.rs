//! What a browser cannot do is an error that says so, and the game plays on.

use bevy::prelude::*;
use bevy_opencl::{driver::Buffer, prelude::*};

const SOURCE: &str = "
    kernel void count(global uint *data) { data[0]++; }
    kernel void overrun(global uint *data) { data[get_global_id(0) + 1] = 1; }
    kernel void hoard(global uint *data) {
        local uint shared[1 << 16];
        shared[data[0]] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        data[0] = shared[0];
    }";

/// On an entity that is yet to fail, with these words in its error.
#[derive(Component)]
struct Expected(&'static str);

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn, block)).add_observer(compare_failure);
}

fn spawn(mut commands: Commands, mut programs: ResMut<Assets<ClProgram>>) {
    let program = programs.add(ClProgram::from_source("failures.cl", SOURCE));
    let mut launch = |name| {
        let data = commands.spawn(ClBuffer::zeroed::<u32>(1)).id();
        let kernel = commands.spawn((ClKernel::new(program.clone(), name).arg("data", data), ClDispatch::over(data)));
        (kernel.id(), data)
    };
    let ((hoard, _), (overrun, _), (count, counter)) = (launch("hoard"), launch("overrun"), launch("count"));
    commands.entity(hoard).insert(Expected("bytes of local memory"));
    commands.entity(overrun).insert(Expected("failures.cl:3"));
    commands.spawn((ClBuffer::zeroed::<u32>(530_000_000), Expected("bytes")));
    commands.entity(count).insert(ClReadback::of(counter)).observe(play_on);
}

fn block(context: Res<ClContext>) -> Result {
    let data = Buffer::from_slice(&context, &[1u32])?;
    let error = context.queue().read(&data).wait().unwrap_err();
    assert_eq!(error.kind(), ClErrorKind::Unsupported);
    assert!(error.to_string().contains("a browser cannot wait"), "{error}");
    Ok(())
}

fn compare_failure(failed: On<ClFailed>, expected: Query<&Expected>, mut commands: Commands) {
    let is_expected = expected.get(failed.entity).is_ok_and(|it| failed.error.to_string().contains(it.0));
    assert!(is_expected, "{}", failed.error);
    commands.entity(failed.entity).despawn();
}

/// Counts the results that come after the last failure.
fn play_on(done: On<ClReadbackComplete>, expected: Query<&Expected>, mut results: Local<u32>) {
    assert_eq!(u64::from(done.to_vec::<u32>()[0]), done.run + 1);
    *results += u32::from(expected.is_empty());
    if *results == 10 {
        info!("passed");
    }
}
