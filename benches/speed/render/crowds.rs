//! Lit instances against entities, and a mesh whose count is on the device against a plain one.

use bevy::{camera::visibility::NoCpuCulling, light::CascadeShadowConfigBuilder, prelude::*, time::TimeUpdateStrategy};
use bevy_opencl::{driver::DeviceType, prelude::*};

use super::screen::{Engine, Screen};
use crate::{Outcome, Timing};

/// The size of the ground that the camera sees all of.
pub const FIELD: Vec2 = Vec2::new(64.0, 40.0);

const BOB: &str = "kernel void bob(global const float4 *homes, global float4 *positions, float time) {
    float4 home = homes[get_global_id(0)];
    positions[get_global_id(0)] = home + (float4)(0.0f, 0.5f * sin(time + home.w), 0.0f, 0.0f);
}";

/// Where a cube rests, and in `w` its phase.
#[derive(Component)]
pub struct Home(Vec4);

/// The time, which stands still for a picture.
#[derive(Resource, Default)]
pub struct Clock {
    pub now: f32,
    step: f32,
}

pub fn bob(mut clock: ResMut<Clock>, mut cubes: Query<(&Home, &mut Transform)>, mut kernels: Query<&mut ClKernel>) {
    clock.now += clock.step;
    let time = clock.now;
    cubes.par_iter_mut().for_each(|(Home(home), mut transform)| {
        transform.translation = home.xyz() + Vec3::Y * 0.5 * (time + home.w).sin();
    });
    for mut kernel in &mut kernels {
        kernel.set_arg("time", time);
    }
}

pub struct Scene {
    pub screen: Screen,
    material: Handle<StandardMaterial>,
    pub is_gpu: bool,
}

impl Scene {
    pub fn new() -> Outcome<Self> {
        Self::on(Screen::new(Engine::Stock, OpenClPlugin::default()))
    }

    fn on(mut screen: Screen) -> Outcome<Self> {
        let facing = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y);
        screen.add_camera((Camera3d::default(), facing(0.0, 50.0, 35.0)));
        let sun = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() };
        screen.world().spawn((sun, CascadeShadowConfigBuilder::default().build(), facing(3.0, 4.0, 1.0)));
        Self::empty(screen)
    }

    /// One with no camera and no sun. Its kernels get the argument `time`.
    pub fn empty(mut screen: Screen) -> Outcome<Self> {
        screen.app.init_resource::<Clock>().add_systems(Update, bob);
        let material = screen.world().add_asset::<StandardMaterial>(StandardMaterial::default());
        Ok(Self { is_gpu: screen.device()?.device_type() == DeviceType::Gpu, screen, material })
    }

    fn cube(&mut self, count: usize) -> Handle<Mesh> {
        let spacing = (FIELD.element_product() / count as f32).sqrt();
        self.screen.world().add_asset(Mesh::from(Cuboid::from_length(0.6 * spacing)))
    }

    fn spawn_instances(&mut self, homes: &[Vec4]) {
        let (cube, kernel) = (self.cube(homes.len()), self.screen.kernel(BOB, "bob"));
        let world = self.screen.world();
        let [homes, positions] = [(); 2].map(|()| world.spawn(ClBuffer::from_slice(homes)).id());
        world.spawn((kernel.arg("homes", homes).arg("positions", positions), ClDispatch::over(homes)));
        world.spawn(ClInstances::new(cube, self.material.clone(), positions));
    }

    /// The time of a frame, and the picture at a set moment.
    pub fn measure(&mut self) -> Outcome<(f64, Vec<u8>)> {
        self.screen.world().insert_resource(Clock { now: 0.0, step: 1.0 / 60.0 });
        self.screen.warm_up()?;
        let ms = self.screen.frame_ms(if self.is_gpu { 41 } else { 9 })?;
        self.screen.world().insert_resource(Clock::default());
        Ok((ms, self.screen.picture()?))
    }
}

/// Puts so many moving instances on `screen`, and waits until they are drawn.
pub fn moving_crowd(screen: Screen, count: usize) -> Outcome<Screen> {
    let mut scene = Scene::on(screen)?;
    scene.spawn_instances(&homes(count));
    scene.screen.world().insert_resource(Clock { now: 0.0, step: 1.0 / 60.0 });
    scene.screen.warm_up().map(|()| scene.screen)
}

/// `count` places in rows that fill the field.
pub fn homes(count: usize) -> Vec<Vec4> {
    let columns = (count as f32 * FIELD.x / FIELD.y).sqrt().ceil() as usize;
    let home = |index: usize| {
        let place =
            Vec2::new((index % columns) as f32, (index / columns) as f32) * FIELD.x / columns as f32 - FIELD / 2.0;
        Vec4::new(place.x, 0.0, place.y, 0.4 * place.length())
    };
    (0..count).map(home).collect()
}

pub fn check_alike(ours: &[u8], baseline: &[u8]) -> Outcome<()> {
    let pixels = || ours.iter().zip(baseline).step_by(4);
    let lit = pixels().filter(|(_, baseline)| **baseline > 0).count();
    let wrong = pixels().filter(|(ours, baseline)| ours.abs_diff(**baseline) > 8).count();
    if lit < pixels().count() / 50 || wrong > lit / 100 {
        return Err(format!("the pictures differ in {wrong} pixels, and {lit} are lit").into());
    }
    Ok(())
}

/// The baseline is the faster of entities that the host culls, and entities that only the GPU does.
pub fn instances_versus_entities() -> Outcome {
    let mut scene = Scene::new()?;
    let (device, homes) = (scene.screen.device()?, homes(if scene.is_gpu { 200_000 } else { 10_000 }));
    scene.spawn_instances(&homes);
    let (ours_ms, ours) = scene.measure()?;
    drop(scene);

    let mut baseline_ms = f64::INFINITY;
    for culls_on_host in [true, false] {
        let mut scene = Scene::new()?;
        let cube = (Mesh3d(scene.cube(homes.len())), MeshMaterial3d(scene.material.clone()));
        for &home in &homes {
            let mut entity = scene.screen.world().spawn((cube.clone(), Home(home)));
            if !culls_on_host {
                entity.insert(NoCpuCulling);
            }
        }
        let (ms, baseline) = scene.measure()?;
        check_alike(&ours, &baseline)?;
        baseline_ms = baseline_ms.min(ms);
    }
    Ok(vec![Timing::new(&device, ours_ms, baseline_ms).case(homes.len())])
}

/// The cubes move on both sides. What is left after culling has to look as if the rest did not exist.
pub fn culled_versus_visible() -> Outcome {
    let mut scene = Scene::new()?;
    let all = homes(if scene.is_gpu { 1_000_000 } else { 100_000 });
    scene.spawn_instances(&all);
    let (visible_ms, _) = scene.measure()?;

    let mut show = |homes: Vec<Vec4>| {
        let world = scene.screen.world();
        for mut buffer in world.query::<&mut ClBuffer>().iter_mut(world) {
            *buffer = ClBuffer::from_slice(&homes);
        }
        scene.measure()
    };
    let away = |(index, home): (usize, &Vec4)| home + Vec4::X * if index.is_multiple_of(10) { 0.0 } else { 1e4 };
    let (culled_ms, culled) = show(all.iter().enumerate().map(away).collect())?;
    let (_, alone) = show(all.iter().step_by(10).copied().collect())?;
    check_alike(&culled, &alone)?;
    Ok(vec![Timing::new(&scene.screen.device()?, culled_ms, visible_ms).case(all.len())])
}

/// Each frame has one tick, and so one snapshot and one blend.
pub fn interpolated_versus_plain() -> Outcome {
    let mut scene = Scene::new()?;
    let homes = homes(if scene.is_gpu { 200_000 } else { 10_000 });
    scene.spawn_instances(&homes);
    let world = scene.screen.world();
    world.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    let kernel = world.query_filtered::<Entity, With<ClKernel>>().single(world)?;
    world.spawn(ClPipeline::fixed()).add_one_related::<ClPassOf>(kernel);
    // A tick comes before the frame's systems, and interpolation is one tick late, so the picture has to wait.
    let measure = |scene: &mut Scene| {
        let (ms, _) = scene.measure()?;
        scene.screen.picture()?;
        Outcome::Ok((ms, scene.screen.picture()?))
    };
    let (plain_ms, plain) = measure(&mut scene)?;

    let world = scene.screen.world();
    let mut instances = world.query::<&mut ClInstances>().single_mut(world)?;
    *instances = instances.clone().with_interpolation(true);
    let (interpolated_ms, interpolated) = measure(&mut scene)?;
    check_alike(&interpolated, &plain)?;
    Ok(vec![Timing::new(&scene.screen.device()?, interpolated_ms, plain_ms).case(homes.len())])
}

pub fn counted_versus_exact() -> Outcome {
    const FILLED: f64 = 0.03;
    let mut scene = Scene::new()?;
    let mut ground =
        Plane3d::new(Vec3::Y, FIELD / 2.0).mesh().subdivisions(if scene.is_gpu { 255 } else { 127 }).build();
    let mut vertices: Vec<[f32; 8]> = bytemuck::pod_collect_to_vec(&ground.create_packed_vertex_buffer_data());
    vertices.iter_mut().for_each(|vertex| vertex[1] = 2.0 * vertex[0].sin() * (0.5 * vertex[2]).cos());
    let positions = Vec::from_iter(vertices.iter().map(|vertex| Vec3::from_slice(vertex)));
    ground.insert_attribute(Mesh::ATTRIBUTE_POSITION, positions);
    let mut indices = Vec::from_iter(ground.indices().into_iter().flat_map(|all| all.iter().map(|index| index as u32)));

    let exact = Mesh3d(scene.screen.world().add_asset(ground));
    let entity = scene.screen.world().spawn((exact, MeshMaterial3d(scene.material.clone()))).id();
    let (exact_ms, exact) = scene.measure()?;

    let world = scene.screen.world();
    let count = world.spawn(ClBuffer::from_slice(&[indices.len() as u32])).id();
    indices.resize((indices.len() as f64 / FILLED) as usize, 0);
    vertices.resize((vertices.len() as f64 / FILLED) as usize, [0.0; 8]);
    let (mesh, indices) =
        (world.add_asset(Mesh::from(Triangle3d::default())), world.spawn(ClBuffer::from_slice(&indices)).id());
    world
        .spawn((ClBuffer::from_slice(&vertices), ClShared::mesh(mesh.clone()).with_indices(indices).with_count(count)));
    world.entity_mut(entity).insert(Mesh3d(mesh));
    // The kernel that sends the indices is built first.
    for _ in 0..1000 {
        if check_alike(&scene.screen.picture()?, &exact).is_ok() {
            break;
        }
    }
    let (counted_ms, counted) = scene.measure()?;
    check_alike(&counted, &exact)?;
    Ok(vec![Timing::new(&scene.screen.device()?, counted_ms, exact_ms)])
}
