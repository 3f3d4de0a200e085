//! Animated models, and their levels of detail.

use std::time::Duration;

use bevy::{
    camera::visibility::RenderLayers,
    core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass},
    ecs::entity_disabling::Disabled,
    light::NotShadowCaster,
    prelude::*,
    render::renderer::RenderDevice,
    time::TimeUpdateStrategy,
};
use bevy_opencl::prelude::*;
use serde_json::json;
use tempfile::tempdir;

use super::{
    cast::{ATTACK, Cast, FALL, WALK, load, ranges},
    imp::{File, LEVELS},
    materials::{self, Viewer},
    twins::{Member, brick, differences, facing_the_middle, landscape, members},
};
use crate::{
    app::TestApp,
    render::stage::{Picture, Stage, Way, run, run_with},
};

/// Nodes of the imp's file.
const BODY: usize = 20;
const CLUB: usize = 21;
const ROOT: usize = 22;

/// Between two samples an instance goes straight, and Bevy's joints in an arc. This is 0.5% of the view.
const MISSES_BETWEEN_SAMPLES: usize = 192;

/// Some are mirrored or stretched, and some reach into the view from outside.
fn giants() -> Vec<Member> {
    members(13).into_iter().map(|member| Member { scale: member.scale * 4.0, ..member }).collect()
}

fn without(mut file: File, key: &str) -> File {
    file.json.as_object_mut().unwrap().remove(key);
    file
}

fn walking(index: usize) -> ClPose {
    ClPose::new(WALK, 0.137 * index as f32)
}

fn on_samples(pose: ClPose) -> ClPose {
    let [time, other_time] = [pose.time, pose.other_time].map(|time| (time * 60.0).round() / 60.0);
    ClPose { time, other_time, ..pose }
}

fn blending(index: usize) -> ClPose {
    let (index, step) = (index as u32, index as f32);
    ClPose::new(index % 3, 0.11 * step).with_blend(index / 3 % 3, 0.33 + 0.07 * step, 0.2 + 0.05 * step)
}

/// The sizes of the renderer's buffers that have `label`.
fn allocations(stage: &mut Stage, label: &str) -> Vec<u64> {
    let report = stage.world().resource::<RenderDevice>().wgpu_device().generate_allocator_report().unwrap();
    report.allocations.iter().filter(|it| it.name == label).map(|it| it.size).collect()
}

#[test]
fn models_look_as_under_an_animation_player() {
    run_with(module_path!(), "models_look_as_under_an_animation_player", Way::Vulkan, materials::plugin, |stage| {
        let ((camera, sun), folder) = (landscape(stage), tempdir().unwrap());
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        // Bevy would choose the level of a club by where the club is.
        let unarmed = |sides| {
            let mut file = File::imp(sides);
            file.json["nodes"][CLUB].as_object_mut().unwrap().remove("mesh");
            file
        };
        let models = [7, 4, 3].map(|sides| load(stage, &folder, &format!("{sides}.glb"), &unarmed(sides)));
        let (bare, margins) = (without(unarmed(3), "animations"), [9.0..12.0, 14.0..14.0]);
        let bare = load(stage, &folder, "bare.glb", &bare);
        let levels = Vec::from_iter(models.clone().into_iter().zip(ranges(&margins)));
        let mut cast = Cast::new(stage, &giants(), &levels, |positions| {
            let ([near, middle, _], [first, second]) = (models, margins);
            ClInstances::model(near, positions).with_model_level(first, middle).with_model_level(second, bare)
        });
        cast.agree(stage, "three levels", |it| on_samples(walking(it)));
        assert_eq!(allocations(stage, "OpenCL clips").len(), 1, "the levels share their clips");
        stage.despawn([cast.twins.instances, cast.twins.parent]);

        let model = load(stage, &folder, "imp.glb", &File::imp(7));
        let levels = [(model.clone(), ranges(&[]).remove(0))];
        let mut cast = Cast::new(stage, &giants(), &levels, |positions| ClInstances::model(model, positions));
        cast.agree(stage, "blends of samples", |it| on_samples(blending(it)));
        cast.twins.misses = MISSES_BETWEEN_SAMPLES;
        cast.agree(stage, "a walk", walking);
        cast.agree(stage, "before the start and past the end", |it| ClPose::new(ATTACK, 0.93 * it as f32 - 5.0));
        cast.agree(stage, "once", |it| ClPose::new(FALL | ClPose::ONCE, 0.113 * it as f32 - 0.2));
        let nonsense = [(3, 0.3), (u32::MAX, 0.3), (0x10001, 0.3), (WALK, f32::NAN), (FALL, f32::INFINITY)];
        cast.agree(stage, "the rest pose", |it| ClPose::new(nonsense[it % 5].0, nonsense[it % 5].1));
        let shares = [f32::NAN, -1.0, 1.0, 7.0];
        cast.agree(stage, "one side of a blend", |it| walking(it).with_blend(ATTACK, 0.3, shares[it % 4]));
        cast.agree(stage, "blends", blending);
        cast.twins.insert(stage, NotShadowCaster);
        cast.twins.agree(stage, "no shadows");
        cast.twins.insert(stage, RenderLayers::layer(1));
        cast.twins.agree(stage, "another layer");
        cast.twins.remove::<RenderLayers>(stage);

        stage.world().entity_mut(camera).insert((DepthPrepass, NormalPrepass, MotionVectorPrepass));
        let pane = Mesh3d(stage.world().add_asset(Mesh::from(Rectangle::from_length(4.0))));
        let pane = stage.spawn((pane, Transform::from_xyz(0.0, 0.0, -0.2), ChildOf(camera)));
        let show = |stage: &mut Stage, shown| {
            let viewer = MeshMaterial3d(stage.world().add_asset::<Viewer>(Viewer { shown }));
            stage.world().entity_mut(pane).insert(viewer);
        };
        show(stage, Vec4::Y);
        cast.twins.agree(stage, "normals");
        show(stage, Vec4::Z);
        let mixed = |it: usize| if it.is_multiple_of(2) { walking(it) } else { blending(it) };
        let later = |it| ClPose { time: mixed(it).time + 0.05, other_time: mixed(it).other_time + 0.05, ..mixed(it) };
        let mut twins = cast.twins.clone();
        twins.agree_on(stage, "motion", |stage, _| {
            cast.pose(stage, mixed);
            stage.frames(3);
            cast.pose(stage, later);
            stage.shoot()
        });
        stage.shoot().check(0, |_, _| Vec3::ZERO);
        // Instances that change places in their buffer do not move from each other's poses.
        cast.pose(stage, |it| ClPose::new(WALK, 100.0 + it as f32));
        stage.shoot().check(0, |_, _| Vec3::ZERO);
    });
}

/// One unlit imp before a camera. Returns its entity and the buffer of its pose.
fn portrait(stage: &mut Stage, model: Handle<Gltf>) -> (Entity, Entity) {
    stage.camera((Camera3d::default(), facing_the_middle(2.0, 0.3, 1.0)));
    let (positions, poses) = (stage.spawn(ClBuffer::zeroed::<Vec2>(1)), stage.spawn(ClBuffer::zeroed::<ClPose>(1)));
    let imp =
        stage.spawn((ClInstances::model(model, positions).with_poses(poses), Transform::from_xyz(0.0, -0.7, 0.0)));
    stage.warm_up();
    (imp, poses)
}

fn unlit_imp() -> File {
    let mut file = File::imp(LEVELS[1]);
    for material in file.json["materials"].as_array_mut().unwrap() {
        material["extensions"] = json!({ "KHR_materials_unlit": {} });
    }
    file
}

fn shoot_pose(stage: &mut Stage, poses: Entity, pose: ClPose) -> Picture {
    stage.get::<ClBuffer>(poses).write(0, &[pose]).unwrap();
    stage.shoot()
}

fn change(stage: &mut Stage, entity: Entity, change: impl FnOnce(ClInstances) -> ClInstances) {
    let changed = change(stage.get::<ClInstances>(entity).clone());
    stage.world().entity_mut(entity).insert(changed);
    stage.warm_up();
}

fn meshes(stage: &mut Stage) -> usize {
    stage.frames(1);
    stage.world().query::<&Mesh3d>().iter(stage.world()).count()
}

const PLAY: &str = "
#include <bevy_opencl/pose.h>
kernel void play(global bcl_pose *poses) {
    poses[0] = bcl_advance_pose(bcl_play(poses[0], 2 | BCL_ONCE), 0.125f, 0.5f);
}";

const RESTART: &str = "
#include <bevy_opencl/pose.h>
kernel void restart(global bcl_pose *poses) { poses[0].time = poses[0].time > 0.5f ? 0.0f : 0.55f; }";

#[test]
fn a_model_follows_kernels_and_changes_on_the_built_in_device() {
    let name = "a_model_follows_kernels_and_changes_on_the_built_in_device";
    let plugin = |app: &mut App| _ = app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    run_with(module_path!(), name, Way::Direct, plugin, |stage| {
        let folder = tempdir().unwrap();
        let model = load(stage, &folder, "imp.glb", &unlit_imp());
        let (imp, poses) = portrait(stage, model.clone());
        let halfway = ClPose::new(FALL | ClPose::ONCE, 0.3125).with_blend(WALK, 0.5125, 0.375);
        let [between, fallen, attack] =
            [halfway, ClPose::new(FALL, 0.65), ClPose::new(ATTACK, 0.25)].map(|it| shoot_pose(stage, poses, it));
        assert!(differences(&between, &fallen).min(differences(&fallen, &attack)) > 200);

        // Three ticks and a half.
        change(stage, imp, |it| it.with_interpolation(true));
        stage.get::<ClBuffer>(poses).write(0, &[ClPose::new(WALK, 0.2)]).unwrap();
        let play = (ClKernel::new(stage.program(PLAY), "play").arg("poses", poses), ClDispatch::over(poses));
        let pipeline = stage.spawn((ClPipeline::fixed(), related!(ClPasses[play])));
        stage.warm_up();
        let tick = stage.world().resource::<Time<Fixed>>().timestep();
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(tick.mul_f64(3.5)));
        stage.frames(1);
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
        assert_eq!(
            stage.read::<ClPose>(poses),
            [ClPose::new(FALL | ClPose::ONCE, 0.375).with_blend(WALK, 0.575, 0.25)]
        );
        assert!(differences(&stage.shoot(), &between) < 3);
        stage.despawn([pipeline]);

        // A clip that starts again does not run backwards to its start.
        let start = ClPose::new(ATTACK, 0.0);
        let restart = (ClKernel::new(stage.program(RESTART), "restart").arg("poses", poses), ClDispatch::over(poses));
        let pipeline = stage.spawn((ClPipeline::fixed(), related!(ClPasses[restart])));
        stage.get::<ClBuffer>(poses).write(0, &[start]).unwrap();
        stage.warm_up();
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(tick.mul_f64(2.25)));
        stage.frames(1);
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
        let restarted = stage.shoot();
        stage.despawn([pipeline]);
        change(stage, imp, |it| it.with_interpolation(false));
        assert_eq!(differences(&restarted, &shoot_pose(stage, poses, start)), 0);

        change(stage, imp, |it| it.with_clips(["fall", "attack"]));
        assert_eq!(differences(&shoot_pose(stage, poses, ClPose::new(0, 0.65)), &fallen), 0);
        let mut swapped = unlit_imp();
        swapped.json["animations"][1]["name"] = json!("fall");
        swapped.json["animations"][2]["name"] = json!("attack");
        load(stage, &folder, "imp.glb", &swapped);
        stage.get::<ClBuffer>(poses).write(0, &[ClPose::new(0, 0.25)]).unwrap();
        stage.world().resource::<AssetServer>().reload(model.path().unwrap());
        stage.shoot_until(|picture| differences(&picture, &attack) == 0);

        ClRestart::default().apply(stage.world());
        stage.warm_up();
        assert_eq!(differences(&stage.shoot(), &attack), 0);
        stage.world().entity_mut(imp).insert(Disabled);
        stage.frames(1);
        stage.shoot().check(0, |_, _| Vec3::ZERO);
        stage.world().entity_mut(imp).remove::<Disabled>().despawn_children();
        stage.warm_up();
        assert_eq!(differences(&stage.shoot(), &attack), 0);

        let clone = stage.world().entity_mut(imp).clone_and_spawn_with_opt_out(|it| _ = it.linked_cloning(true));
        stage.warm_up();
        assert_eq!((meshes(stage), allocations(stage, "OpenCL clips").len()), (6, 1));
        stage.despawn([imp]);
        stage.frames(1);
        assert_eq!(differences(&stage.shoot(), &attack), 0);
        let red = StandardMaterial { unlit: true, ..Color::from(LinearRgba::RED).into() };
        let red = stage.world().add_asset::<StandardMaterial>(red);
        stage.get::<ClInstances>(clone).set_material(red);
        stage.warm_up();
        stage.shoot().check(0, |x, y| Vec3::X * f32::from(attack.at(x, y) != Vec3::ZERO));

        let (positions, poses) = (ClBuffer::zeroed::<Vec2>(10_000), ClBuffer::zeroed::<ClPose>(10_000));
        let (positions, poses) = (stage.spawn(positions), stage.spawn(poses));
        let nobody = stage.spawn(ClBuffer::zeroed::<u32>(1));
        change(stage, clone, |_| ClInstances::model(model, positions).with_poses(poses).with_count(nobody));
        assert!((800_000..=960_000).contains(&allocations(stage, "OpenCL instances").into_iter().max().unwrap()));
        stage.world().entity_mut(clone).remove::<ClInstances>();
        assert_eq!(meshes(stage), 0);
        (0..3).for_each(|_| stage.shoot().check(0, |_, _| Vec3::ZERO));
        assert_eq!(allocations(stage, "OpenCL clips"), [0; 0]);
    });
}

#[test]
fn a_mistake_gives_the_rest_pose_or_one_failure() {
    run(module_path!(), "a_mistake_gives_the_rest_pose_or_one_failure", Way::Vulkan, |stage| {
        let folder = tempdir().unwrap();
        let model = load(stage, &folder, "imp.glb", &unlit_imp());
        let (imp, poses) = portrait(stage, model.clone());
        let rest = shoot_pose(stage, poses, ClPose::new(3, 0.0));
        assert!(differences(&rest, &shoot_pose(stage, poses, ClPose::new(ATTACK, 0.25))) > 200);

        let mut puppet = unlit_imp();
        for sampler in puppet.json["animations"][ATTACK as usize]["samplers"].as_array_mut().unwrap() {
            sampler["interpolation"] = json!("STEP");
        }
        let puppet = load(stage, &folder, "puppet.glb", &puppet);
        stage.get::<ClInstances>(imp).set_model(puppet);
        stage.warm_up();
        // Each moment shows a key, and so one of the samples on either side of it.
        let mut jumps = 0;
        for frame in 0..12 {
            let [before, between, after] =
                [0.0, 0.5, 1.0].map(|share| ClPose::new(ATTACK, (frame as f32 + share) / 60.0));
            let [before, between, after] = [before, between, after].map(|pose| shoot_pose(stage, poses, pose));
            assert_eq!(differences(&between, &before), 0, "frame {frame}");
            jumps += usize::from(differences(&after, &before) > 20);
        }
        assert!(jumps > 0);

        let mut statue = without(without(unlit_imp(), "skins"), "animations");
        statue.json["nodes"][BODY].as_object_mut().unwrap().remove("skin");
        let statue = load(stage, &folder, "statue.glb", &statue);
        stage.get::<ClInstances>(imp).set_model(statue);
        stage.warm_up();
        assert!(differences(&stage.shoot(), &rest) < 3);
        stage.despawn([imp]);

        let mut renamed = unlit_imp();
        renamed.json["nodes"][ROOT]["name"] = json!("imp.001");
        let renamed = load(stage, &folder, "renamed.glb", &renamed);
        let empty = load(stage, &folder, "empty.glb", &without(without(unlit_imp(), "scenes"), "scene"));
        let broken = load(stage, &folder, "broken.glb", &File::default());
        let missing = stage.world().resource::<AssetServer>().load("missing.glb");
        let long = load(stage, &folder, "long.glb", &unlit_imp());
        stage.until(|world| world.resource::<AssetServer>().is_loaded_with_dependencies(&long));
        let clip = stage.world().resource::<Assets<Gltf>>().get(&long).unwrap().animations[0].clone();
        stage.world().resource_mut::<Assets<AnimationClip>>().get_mut(&clip).unwrap().set_duration(1e9);

        let (at, few) = (stage.spawn(ClBuffer::zeroed::<Vec2>(1)), stage.spawn(ClBuffer::zeroed::<ClPose>(0)));
        let (good, mesh) = (ClInstances::model(model.clone(), at), stage.world().add_asset::<Mesh>(brick()));
        let plain = ClInstances::new(mesh.clone(), Handle::<StandardMaterial>::default(), at);
        let mistakes: [(_, &[_]); 13] = [
            (good.clone().with_clips(["run"]), &["imp.glb", r#"no clip "run""#, r#"["attack", "fall", "walk"]"#]),
            (good.clone().with_poses(at), &["poses", "is not `ClPose`"]),
            (good.clone().with_poses(few), &["poses", "0 elements"]),
            (good.clone().with_level(1.0..2.0, mesh.clone()), &["a mesh needs a material"]),
            (good.clone().with_model_level(1.0..2.0, renamed), &["renamed.glb", "the same node names"]),
            (
                good.with_model_level(5.0..9.0, model.clone()).with_model_level(8.0..12.0, model),
                &["8.0..12.0, after 9"],
            ),
            (plain.clone().with_level(1.0..f32::NAN, mesh), &["finite distances"]),
            (plain.with_poses(poses), &["`ClInstances::model`"]),
            (ClInstances::model(empty, at), &["empty.glb", "no scene with a mesh"]),
            (ClInstances::model(broken, at), &["broken.glb", "could not be loaded"]),
            (ClInstances::model(missing, at), &["missing.glb", "could not be loaded"]),
            (ClInstances::model(default(), at), &["names no `Gltf`"]),
            (ClInstances::model(long, at), &["long.glb", "128 MiB", "`with_clips`"]),
        ];
        for (instances, words) in mistakes {
            let entity = stage.spawn(instances);
            stage.until(|world| !world.resource::<crate::app::Failures>().0.is_empty());
            stage.shoot().check(0, |_, _| Vec3::ZERO);
            stage.refused(entity, &[words, &["`ClInstances` on"]].concat());
        }
    });
}
