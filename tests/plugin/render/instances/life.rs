//! Counts, changes, restarts and mistakes.

use bevy::{
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    ecs::entity_disabling::Disabled,
    prelude::*,
    render::diagnostic::RenderDiagnosticsPlugin,
};
use bevy_opencl::prelude::*;

use super::{
    materials::Swaying,
    twins::{Member, Twins, brick, differences, instances_of, landscape, members},
};
use crate::{
    app::TestApp,
    render::stage::{Stage, Way, run, run_with},
};

on_every_route!(instances_follow_their_memory);

fn instances_follow_their_memory(stage: &mut Stage) {
    landscape(stage);
    stage.warm_up();
    let empty = stage.shoot();
    // A prime number, in several groups.
    let mut all = members(601);
    all.iter_mut().for_each(|member| member.scale *= 0.4);
    let mut twins = Twins::new(stage, &brick(), &all);
    let show = |stage: &mut Stage, twins: &Twins, is_shown: &dyn Fn(usize) -> bool| {
        for (index, &entity) in twins.entities.iter().enumerate() {
            *stage.get(entity) = if is_shown(index) { Visibility::Inherited } else { Visibility::Hidden };
        }
    };
    twins.agree(stage, "all");
    let full = stage.shoot();
    assert!(differences(&full, &empty) > 2000);

    let count = stage.spawn(ClBuffer::from_slice(&[257u32]));
    let counted = stage.get::<ClInstances>(twins.instances).clone().with_count(count);
    stage.world().entity_mut(twins.instances).insert(counted);
    show(stage, &twins, &|index| index < 257);
    twins.agree(stage, "a count");
    // The very next frame has each change.
    stage.get::<ClBuffer>(count).write(0, &[0u32]).unwrap();
    assert_eq!(differences(&stage.shoot(), &empty), 0);
    stage.get::<ClBuffer>(count).write(0, &[u32::MAX]).unwrap();
    assert!(differences(&stage.shoot(), &full) < 5);

    stage.get::<ClBuffer>(twins.buffer).resize(50).unwrap();
    show(stage, &twins, &|index| index < 50);
    twins.agree(stage, "a smaller buffer");
    for (index, member) in all.iter_mut().enumerate() {
        match index % 5 {
            0 => member.position.y = f32::NAN,
            1 => member.scale = Vec3::INFINITY,
            2 => member.rotation *= 3.0,
            _ => {}
        }
    }
    // The new elements are zeros, and so have no size.
    stage.get::<ClBuffer>(twins.buffer).resize(6010).unwrap();
    stage.get::<ClBuffer>(twins.buffer).write(0, &all).unwrap();
    show(stage, &twins, &|index| index % 5 > 1);
    twins.agree(stage, "a larger one, with values that are not finite");

    ClRestart::default().apply(stage.world());
    twins.start_over();
    twins.agree(stage, "a restart");
    let last = stage.shoot();
    stage.world().entity_mut(twins.instances).insert(Disabled);
    stage.frames(1);
    assert_eq!(differences(&stage.shoot(), &empty), 0);
    stage.world().entity_mut(twins.instances).remove::<Disabled>();
    stage.warm_up();
    assert!(differences(&stage.shoot(), &last) < 5);

    let clone = stage.world().entity_mut(twins.instances).clone_and_spawn();
    stage.despawn([twins.instances]);
    stage.warm_up();
    assert!(differences(&stage.shoot(), &last) < 5);
    let instances = stage.world().entity_mut(clone).take::<ClInstances>().unwrap();
    assert_eq!(differences(&stage.shoot(), &empty), 0);

    let place = *stage.get::<Transform>(clone);
    let born_disabled = stage.spawn((instances, Disabled));
    stage.frames(2);
    stage.world().entity_mut(born_disabled).remove::<Disabled>().insert((place, Visibility::Visible));
    stage.warm_up();
    assert!(differences(&stage.shoot(), &last) < 5);
}

#[test]
fn only_those_in_view_are_drawn() {
    let plugin = |app: &mut App| _ = app.add_plugins(RenderDiagnosticsPlugin);
    run_with(module_path!(), "only_those_in_view_are_drawn", Way::Vulkan, plugin, |stage| {
        stage.camera((Camera3d::default(), Transform::from_xyz(0.0, 0.0, 10.0)));
        let place = |index: usize| Vec2::new(if index.is_multiple_of(10) { 0.0 } else { 100.0 }, 0.0);
        let positions = stage.spawn(ClBuffer::from_slice(&Vec::from_iter((0..1000).map(place))));
        let sizes = stage.spawn(ClBuffer::from_slice(&[0.5f32; 1000]));
        let mesh = stage.world().add_asset(Mesh::from(Rectangle::from_length(2.0)));
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        let crowd = stage.spawn(ClInstances::new(mesh.clone(), material, positions).with_scales(sizes));
        assert_eq!(stage.triangles_drawn(), 2 * 100);
        // A square of one unit, ten units away.
        let side = 60.0 / (20.0 * (std::f32::consts::PI / 8.0).tan());
        stage.shoot().check(0, |x, y| {
            Vec3::splat(f32::from((Vec2::new(x as f32 - 49.5, y as f32 - 29.5)).abs().max_element() < side / 2.0))
        });

        // The bounds follow the mesh, unless the game gives its own. It is thin, since lavapipe fills pixels slowly.
        stage.world().resource_mut::<Assets<Mesh>>().get_mut(&mesh).unwrap().scale_by(Vec3::new(300.0, 0.01, 1.0));
        assert_eq!(stage.triangles_drawn(), 2 * 1000);
        stage.world().entity_mut(crowd).insert((NoAutoAabb, Aabb::from_min_max(-Vec3::ONE, Vec3::ONE)));
        assert_eq!(stage.triangles_drawn(), 2 * 100);
        stage.world().entity_mut(crowd).remove::<Aabb>();
        assert_eq!(stage.triangles_drawn(), 2 * 1000);
    });
}

#[test]
fn a_mistake_is_reported_once_and_draws_nothing() {
    run(module_path!(), "a_mistake_is_reported_once_and_draws_nothing", Way::Vulkan, |stage| {
        stage.camera((Camera3d::default(), Transform::from_xyz(0.0, 0.0, 10.0)));
        let mesh = stage.world().add_asset(brick());
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        let buffer = stage.spawn(ClBuffer::zeroed::<Member>(10));
        let [few, floats] = [3, 10].map(|len| stage.spawn(ClBuffer::zeroed::<f32>(len)));
        let good = instances_of(mesh.clone(), material.clone(), buffer);
        let mistakes: [(_, &[_]); 6] = [
            (ClInstances::new(mesh.clone(), material.clone(), buffer), &["positions", "`ClField`"]),
            (good.clone().with_rotations(floats), &["rotations", "`Quat`"]),
            (good.clone().with_scales(few), &["scales", "3 elements", "10 are needed"]),
            (good.clone().with_previous_positions(floats), &["previous positions"]),
            (good.clone().with_count(floats), &["count", "`u32`"]),
            (instances_of(mesh.clone(), Handle::<Swaying>::default(), buffer), &["`Swaying` has a vertex shader"]),
        ];
        for (instances, words) in mistakes {
            let entity = stage.spawn(instances);
            stage.frames(2);
            stage.shoot().check(0, |_, _| Vec3::ZERO);
            stage.refused(entity, &[words, &["`ClInstances` on"]].concat());
        }

        let entity = stage.spawn(good);
        stage.warm_up();
        stage.despawn([buffer]);
        stage.refused(entity, &["positions"]);

        let too_many = stage.spawn(ClBuffer::zeroed::<Vec2>(1 << 24));
        let entity = stage.spawn(ClInstances::new(mesh, material, too_many));
        stage.refused(entity, &["16777216 instances", "split them"]);
    });
}
