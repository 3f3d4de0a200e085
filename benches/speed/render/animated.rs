//! Animated models against Bevy's own skinning, and levels of detail against none.

use bevy::{
    asset::io::embedded::EmbeddedAssetRegistry,
    camera::visibility::{DynamicSkinnedMeshBounds, NoCpuCulling},
    prelude::*,
};
use bevy_opencl::prelude::*;

use super::{
    crowds::{Clock, FIELD, Scene, bob, check_alike, homes},
    imp,
};
use crate::{Outcome, Timing};

const WALK: &str = "#include <bevy_opencl/pose.h>
kernel void walk(global const float4 *homes, global bcl_pose *poses, float time) {
    poses[get_global_id(0)].time = time + homes[get_global_id(0)].w;
}";
const WALK_SECS: f32 = 0.8;

/// Spawns the kernel that makes imps walk on the spot. Returns their positions and their poses.
fn walkers(scene: &mut Scene, homes: &[Vec4]) -> (Entity, Entity) {
    let walk = scene.screen.kernel(WALK, "walk");
    let world = scene.screen.world();
    let poses = world.spawn(ClBuffer::zeroed::<ClPose>(homes.len())).id();
    let homes = world.spawn(ClBuffer::from_slice(homes)).id();
    world.spawn((walk.arg("homes", homes).arg("poses", poses), ClDispatch::over(homes)));
    (homes, poses)
}

fn load_imp(scene: &mut Scene) -> Handle<Gltf> {
    let world = scene.screen.world();
    imp::load(world.resource(), world.resource(), imp::LEVELS[0])
}

/// How far into its walk a player is when the clock says 0.
#[derive(Component)]
struct Phase(f32);

fn seek(clock: Res<Clock>, mut players: Query<(&Phase, &mut AnimationPlayer)>) {
    players.par_iter_mut().for_each(|(Phase(phase), mut player)| {
        for (_, walk) in player.playing_animations_mut() {
            walk.set_seek_time((clock.now + phase) % WALK_SECS);
        }
    });
}

fn spawn_players(scene: &mut Scene, homes: &[Vec4], size: f32) -> Outcome<()> {
    imp::register_scene_types(scene.screen.world());
    let model = load_imp(scene);
    scene.screen.app.add_systems(Update, seek.after(bob));
    scene.screen.until(|world| world.resource::<AssetServer>().is_loaded_with_dependencies(&model))?;
    let world = scene.screen.world();
    let gltf = world.resource::<Assets<Gltf>>().get(&model).ok_or("the imp is gone")?;
    let (root, (graph, walk)) = (gltf.scenes[0].clone(), AnimationGraph::from_clip(gltf.animations[0].clone()));
    let graph = AnimationGraphHandle(world.add_asset(graph));
    for home in homes {
        let place = Transform::from_translation(home.xyz()).with_scale(Vec3::splat(size));
        world.spawn((WorldAssetRoot(root.clone()), place, Phase(home.w)));
    }
    scene.screen.until(|world| world.query::<&AnimationPlayer>().iter(world).len() == homes.len())?;
    let world = scene.screen.world();
    for player in Vec::from_iter(world.query_filtered::<Entity, With<AnimationPlayer>>().iter(world)) {
        let root = world.query::<&ChildOf>().query(world).root_ancestor::<ChildOf>(player);
        let (phase, mut playing) = (world.entity_mut(root).take::<Phase>(), AnimationPlayer::default());
        playing.play(walk).pause();
        world.entity_mut(player).insert((playing, graph.clone(), phase.ok_or("an imp has no phase")?));
    }
    Ok(())
}

/// The baseline is the faster of entities that the host culls by their joints, and entities that only the GPU culls.
pub fn animated_versus_entities() -> Outcome {
    let mut scene = Scene::new()?;
    let (device, homes) = (scene.screen.device()?, homes(if scene.is_gpu { 10_000 } else { 200 }));
    let size = (FIELD.element_product() / homes.len() as f32).sqrt();
    let ((positions, poses), model) = (walkers(&mut scene, &homes), load_imp(&mut scene));
    let sizes = scene.screen.world().spawn(ClBuffer::from_slice(&vec![size; homes.len()])).id();
    scene.screen.world().spawn(ClInstances::model(model, positions).with_poses(poses).with_scales(sizes));
    let (ours_ms, ours) = scene.measure()?;
    drop(scene);

    let mut scene = Scene::new()?;
    spawn_players(&mut scene, &homes, size)?;
    let (host_culled_ms, baseline) = scene.measure()?;
    check_alike(&ours, &baseline)?;
    let world = scene.screen.world();
    for mesh in Vec::from_iter(world.query_filtered::<Entity, With<Mesh3d>>().iter(world)) {
        world.entity_mut(mesh).remove::<DynamicSkinnedMeshBounds>().insert(NoCpuCulling);
    }
    let (gpu_culled_ms, baseline) = scene.measure()?;
    check_alike(&ours, &baseline)?;
    Ok(vec![Timing::new(&device, ours_ms, host_culled_ms.min(gpu_culled_ms)).case(homes.len())])
}

/// The camera stands at the edge of a field that has an imp on each square metre. The levels are those of `horde`.
pub fn levels_versus_full() -> Outcome {
    let mut scene = Scene::new()?;
    let count = if scene.is_gpu { 100_000 } else { 2_000 };
    let spread = (count as f32 / FIELD.element_product()).sqrt();
    let homes = Vec::from_iter(homes(count).into_iter().map(|home| home * Vec3::splat(spread).extend(1.0)));
    let (positions, poses) = walkers(&mut scene, &homes);
    let (full, world) = (ClInstances::model(load_imp(&mut scene), positions), scene.screen.world());
    let edge = spread * FIELD.y / 2.0;
    *world.query_filtered::<&mut Transform, With<Camera>>().single_mut(world)? =
        Transform::from_xyz(0.0, 10.0, edge).looking_at(Vec3::Z * (edge - 30.0), Vec3::Y);
    let (assets, files) = (world.resource::<AssetServer>(), world.resource::<EmbeddedAssetRegistry>());
    let levels = imp::crowd(assets, files, positions.into(), [18.0..20.0, 45.0..50.0]);

    let entity = world.spawn(levels.with_poses(poses)).id();
    let (levels_ms, _) = scene.measure()?;
    let [ours, _] = scene.screen.coverage_and_brightness()?;
    scene.screen.world().entity_mut(entity).insert(full.with_poses(poses));
    let (full_ms, _) = scene.measure()?;
    let [baseline, _] = scene.screen.coverage_and_brightness()?;
    if (ours / baseline - 1.0).abs() > 0.1 {
        return Err(format!("the levels cover {ours:.3} of the view, and the full models {baseline:.3}").into());
    }
    Ok(vec![Timing::new(&scene.screen.device()?, levels_ms, full_ms).case(count)])
}
