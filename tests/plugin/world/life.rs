//! Colliders among the rest of a game.

use bevy::ecs::entity_disabling::Disabled;
use bevy_opencl::ClWorld;

use super::support::*;

const MISS: f32 = f32::INFINITY;

fn slab(top: f32) -> Mesh {
    Cuboid::new(2.0, 2.0 * top, 2.0).into()
}

fn world_bytes(app: &App) -> usize {
    16 * app.world().get::<ClBuffer>(app.world().resource::<ClWorld>().buffer()).unwrap().len()
}

#[test]
fn a_collider_follows_its_mesh_its_clones_and_its_components() {
    let mut app = world_app();
    let mesh = app.world().resource::<Assets<Mesh>>().reserve_handle();
    let entity = app.spawn((ClCollider::mesh(), Mesh3d(mesh.clone())));
    assert_eq!(drop_at(&mut app, 0.0), MISS);
    for top in [1.0, 2.0] {
        app.world_mut().resource_mut::<Assets<Mesh>>().insert(&mesh, slab(top)).unwrap();
        assert_near(drop_at(&mut app, 0.0), 10.0 - top);
    }
    let clone = app.world_mut().entity_mut(entity).clone_and_spawn();
    app.get::<Transform>(clone).translation.x = 5.0;
    app.get::<Mesh3d>(entity).0 = add_mesh(&mut app, slab(3.0));
    assert_near(drop_at(&mut app, 0.0), 7.0);
    assert_near(drop_at(&mut app, 5.0), 8.0);
    app.world_mut().resource_mut::<Assets<Mesh>>().remove(&mesh);
    assert_eq!(drop_at(&mut app, 5.0), MISS);

    app.insert(entity, Disabled);
    assert_eq!(drop_at(&mut app, 0.0), MISS);
    app.world_mut().entity_mut(entity).remove::<Disabled>();
    assert_near(drop_at(&mut app, 0.0), 7.0);
    app.insert(entity, GlobalTransform::from_xyz(0.0, 1.0, 0.0));
    assert_near(drop_at(&mut app, 0.0), 6.0);
    app.world_mut().entity_mut(entity).remove::<ClCollider>();
    assert_eq!(drop_at(&mut app, 0.0), MISS);

    // A 2D mesh is its outline, at any depth.
    let ring = Mesh2d(add_mesh(&mut app, Annulus::new(1.0, 2.0)));
    app.spawn((ClCollider::mesh(), ring, Transform::from_xyz(0.0, 0.0, 500.0)));
    let answers = ask(&mut app, "rays", &[10.0, 1.5, 0.0].map(|y| ray(Vec3::Y * y, Vec3::NEG_Y)));
    for (answer, expected) in answers.iter().zip([8.0, 0.5, 1.0]) {
        assert_near(answer.distance, expected);
    }
    app.assert_no_failures();
}

#[test]
fn each_tick_sees_the_level_of_its_moment_however_late_it_runs() {
    const SIGHT: &str = "#include <bevy_opencl/world.h>
    kernel void look(global const bcl_world *world, global float *distances, uint tick) {
        distances[tick] = bcl_cast_ray(world, (float3)(0, 10, 0), (float3)(0, -1, 0), 100.0f).distance;
    }";
    let mut app = world_app();
    let (program, finish_loading) = slow_source(app.world(), SIGHT);
    let distances = app.spawn(ClBuffer::zeroed::<f32>(7));
    let look = ClKernel::new(program, "look").arg("distances", distances).arg("tick", ClArg::tick());
    app.spawn((ClPipeline::fixed(), related!(ClPasses[(look, ClDispatch::default())])));
    let (lift, mesh) = (app.spawn(Transform::default()), add_mesh(&mut app, slab(1.0)));
    let operate = move |tick: Res<ClTick>,
                        mut places: Query<&mut Transform>,
                        colliders: Query<Entity, With<ClCollider>>,
                        mut commands: Commands| {
        places.get_mut(lift).unwrap().translation.y = tick.0 as f32;
        match tick.0 {
            1 => {
                _ = commands.spawn((
                    ClCollider::from_mesh(mesh.clone()),
                    Transform::from_xyz(0.0, -3.0, 0.0),
                    ChildOf(lift),
                ))
            }
            5 => _ = commands.entity(lift).detach_all_children(),
            6 => commands.entity(colliders.single().unwrap()).despawn(),
            _ => {}
        }
    };
    app.add_systems(FixedUpdate, operate).update();
    app.ticks(4);
    app.ticks(3);
    finish_loading();
    assert_eq!(app.read::<f32>(distances), [MISS, 11.0, 10.0, 9.0, 8.0, 12.0, MISS]);
    app.assert_no_failures();
}

#[test]
fn a_mesh_is_on_the_device_once_and_only_changes_are_uploaded() {
    const TRIANGLES: usize = 2 * 64 * 64;
    let mut app = world_app();
    let ring = add_mesh(&mut app, Torus::default().mesh().minor_resolution(64).major_resolution(64));
    let place = |index: usize| Transform::from_xyz(3.0 * index as f32, 0.0, 0.0);
    let first = app.spawn(ClCollider::from_mesh(ring.clone()));
    app.update();
    let alone = world_bytes(&app);
    assert!((36 * TRIANGLES..100 * TRIANGLES).contains(&alone), "{alone}");
    let rest = Vec::from_iter((1..1000).map(|index| app.spawn((ClCollider::from_mesh(ring.clone()), place(index)))));
    assert_near(drop_at(&mut app, 300.75), 9.75);
    assert!(world_bytes(&app) < alone + 1000 * 250);

    app.rest();
    let uploaded = |app: &mut App| {
        let before = app.context().stats().uploaded_bytes;
        app.frames(3);
        app.context().stats().uploaded_bytes - before
    };
    assert_eq!(uploaded(&mut app), 0);
    app.get::<Transform>(rest[99]).translation.y = 2.0;
    let bytes = uploaded(&mut app);
    assert!((1..3000).contains(&bytes), "{bytes}");
    assert_near(drop_at(&mut app, 300.75), 7.75);

    app.despawn(rest.into_iter().chain([first]));
    assert_eq!(drop_at(&mut app, 0.75), MISS);
    assert!(world_bytes(&app) < 100);
}

#[test]
fn the_level_outlasts_a_switch_of_back_end() {
    let mut app = world_app();
    let cubes = Vec::from_iter(
        (0..40).map(|x| app.spawn((ClCollider::from(Cuboid::default()), Transform::from_xyz(x as f32, 0.0, 0.0)))),
    );
    app.update();
    for cube in cubes.iter().step_by(3) {
        app.get::<Transform>(*cube).translation.y = 2.0;
    }
    app.update();
    app.restart(ClRestart::on([other_back_end(app.world())]));
    assert_near(drop_at(&mut app, 3.0), 7.5);
    assert_near(drop_at(&mut app, 4.0), 9.5);
    app.assert_no_failures();
}

#[test]
fn the_level_comes_back_after_a_refused_allocation_and_a_lost_device() {
    doubled(the_level_comes_back_after_a_refused_allocation_and_a_lost_device, |double| {
        let mut app = world_app();
        let cube = app.spawn(ClCollider::from(Cuboid::default()));
        assert_near(drop_at(&mut app, 0.0), 9.5);
        app.rest();

        double.fail_next("clCreateBuffer", 2, opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE);
        app.spawn((ClCollider::from(Torus::default()), Transform::from_xyz(5.0, 0.0, 0.0)));
        app.until(|world| !world.resource::<crate::app::Failures>().0.is_empty());
        assert_eq!(drop_at(&mut app, 0.0), MISS);
        app.get::<Transform>(cube).translation.y = 1.0;
        assert_near(drop_at(&mut app, 5.75), 9.75);

        double.lose_device();
        app.get::<Transform>(cube).translation.y = 2.0;
        app.until(|world| matches!(world.resource::<ClStatus>(), ClStatus::Lost(_)));
        app.restart(default());
        app.failures();
        assert_near(drop_at(&mut app, 0.0), 7.5);
    });
}
