//! Meshes whose indices and count are on the device.

use bevy::{
    asset::RenderAssetUsages,
    camera::{ScalingMode, primitives::Aabb},
    mesh::PrimitiveTopology,
    prelude::*,
    render::{diagnostic::RenderDiagnosticsPlugin, view::NoIndirectDrawing},
};
use bevy_opencl::prelude::*;

use super::stage::{Picture, SIZE, Stage, Way, run, run_with};
use crate::{
    app::{Failures, TestApp},
    compute::support::slow_source,
};

on_every_route!(a_mesh_follows_its_indices_and_count, a_mesh_shows_only_states_that_its_buffers_have_had);

/// Squares of ten pixels from the top left on, in rows of ten.
fn tiles(count: u32) -> (Vec<Vec3>, Vec<u32>) {
    let corner = |tile: u32| Vec3::new((tile % 10) as f32 * 10.0 - 50.0, 20.0 - (tile / 10) as f32 * 10.0, 0.0);
    let corners = [Vec3::ZERO, Vec3::X, Vec3::X + Vec3::Y, Vec3::Y];
    let vertices = (0..count).flat_map(|tile| corners.map(|step| corner(tile) + 10.0 * step));
    (vertices.collect(), (0..count).flat_map(|tile| [0, 1, 2, 0, 2, 3].map(|index| 4 * tile + index)).collect())
}

fn first_tiles(count: u32) -> impl Fn(u32, u32) -> Vec3 {
    move |x, y| Vec3::splat(f32::from(y / 10 * 10 + x / 10 < count))
}

/// A layout of positions alone, far out of view.
fn layout(stage: &mut Stage) -> Handle<Mesh> {
    let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD);
    stage.world().add_asset(mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::splat(1e4)]))
}

/// One unit is a pixel.
fn camera(stage: &mut Stage) -> Entity {
    let scaling_mode = ScalingMode::Fixed { width: SIZE.x as f32, height: SIZE.y as f32 };
    let projection = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() });
    stage.camera((Camera3d::default(), projection, Transform::from_xyz(0.0, 0.0, 50.0)))
}

struct Scene {
    camera: Entity,
    mesh: Handle<Mesh>,
    vertices: Entity,
    indices: Entity,
    count: Entity,
}

impl Scene {
    fn new(stage: &mut Stage, capacity: u32) -> Self {
        let camera = camera(stage);
        // Another mesh comes first in the renderer's buffers.
        let other = Mesh::from(Cuboid::default()).with_removed_attribute(Mesh::ATTRIBUTE_NORMAL);
        let other = Mesh3d(stage.world().add_asset(other.with_removed_attribute(Mesh::ATTRIBUTE_UV_0)));
        stage.spawn(other);
        stage.frames(1);

        let (mesh, (vertices, indices)) = (layout(stage), tiles(capacity));
        let (indices, count) = (stage.spawn(ClBuffer::from_slice(&indices)), stage.spawn(ClBuffer::zeroed::<u32>(1)));
        let shared = ClShared::mesh(mesh.clone()).with_indices(indices).with_count(count);
        let vertices = stage.spawn((ClBuffer::from_slice(&vertices), shared));
        let white = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        stage.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(white)));
        let scene = Self { camera, mesh, vertices, indices, count };
        scene.wait_for_build(stage);
        scene
    }

    /// Runs frames until the kernel that sends the indices works, which shows by a new count.
    fn wait_for_build(&self, stage: &mut Stage) {
        self.set_count(stage, 6);
        let is_drawn = |picture: Picture| (picture.at(5, 5), picture.at(15, 5)) == (Vec3::ONE, Vec3::ZERO);
        stage.shoot_until(is_drawn);
    }

    fn set_count(&self, stage: &mut Stage, count: u32) {
        stage.get::<ClBuffer>(self.count).write(0, &[count]).unwrap();
    }
}

fn a_mesh_follows_its_indices_and_count(stage: &mut Stage) {
    let scene = Scene::new(stage, 23);
    for is_indirect in [true, false] {
        if !is_indirect {
            let camera = stage.world().entity_mut(scene.camera).insert(NoIndirectDrawing).clone_and_spawn();
            stage.get::<Camera>(scene.camera).is_active = false;
            assert!(stage.get::<Camera>(camera).is_active);
            stage.warm_up();
        }
        // The very next frame has each count. Part of a triangle is left out, and so is all beyond the capacity.
        for (count, tiles) in [(0, 0), (6 * 7, 7), (6 * 3 + 2, 3), (u32::MAX, 23), (0, 0)] {
            scene.set_count(stage, count);
            stage.shoot().check(0, first_tiles(tiles));
        }
    }

    scene.set_count(stage, 6 * 41);
    for capacity in [53, 2, 0, 47] {
        let (vertices, indices) = tiles(capacity);
        stage.world().entity_mut(scene.vertices).insert(ClBuffer::from_slice(&vertices));
        stage.world().entity_mut(scene.indices).insert(ClBuffer::from_slice(&indices));
        stage.shoot().check(0, first_tiles(capacity.min(41)));
    }
    ClRestart::default().apply(stage.world());
    scene.wait_for_build(stage);
    scene.set_count(stage, 6 * 11);
    stage.shoot().check(0, first_tiles(11));

    // An index beyond the vertices stays within the mesh.
    stage.get::<ClBuffer>(scene.indices).write(6 * 5, &[u32::MAX; 6 * 6]).unwrap();
    stage.shoot().check(0, first_tiles(5));
    let some = ClShared::mesh(scene.mesh.clone()).with_indices(ClSlice::new(scene.indices, ..6 * 4));
    stage.world().entity_mut(scene.vertices).insert(some);
    stage.shoot().check(0, first_tiles(4));

    // With no indices, the count is of vertices.
    let (vertices, indices) = tiles(30);
    let soup = ClBuffer::from_slice(&Vec::from_iter(indices.iter().map(|&index| vertices[index as usize])));
    stage.world().entity_mut(scene.vertices).insert((soup, ClShared::mesh(scene.mesh).with_count(scene.count)));
    stage.shoot().check(0, first_tiles(11));
}

#[test]
fn the_largest_index_restarts_a_strip() {
    run(module_path!(), "the_largest_index_restarts_a_strip", Way::Vulkan, |stage| {
        // Mesa 22's lavapipe loses such a strip in an indirect draw, from Bevy's own meshes too.
        let camera = camera(stage);
        stage.world().entity_mut(camera).insert(NoIndirectDrawing);
        let strip = Mesh::new(PrimitiveTopology::TriangleStrip, default());
        let strip = stage.world().add_asset(strip.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO]));
        let indices = stage.spawn(ClBuffer::from_slice(&[3, 0, 2, 1, u32::MAX, 7, 4, 6, 5]));
        stage.spawn((ClBuffer::from_slice(&tiles(2).0), ClShared::mesh(strip.clone()).with_indices(indices)));
        let white = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        stage.spawn((Mesh3d(strip), MeshMaterial3d(white)));
        stage.shoot_until(|picture| picture.at(5, 5) == Vec3::ONE);
        stage.shoot().check(0, first_tiles(2));
        points_beyond_the_count_are_not_drawn(stage);
    });
}

fn points_beyond_the_count_are_not_drawn(stage: &mut Stage) {
    let points = Mesh::new(PrimitiveTopology::PointList, default());
    let points = stage.world().add_asset(points.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO]));
    let count = stage.spawn(ClBuffer::from_slice(&[1u32]));
    // All three are on the centre of one pixel, where they add up.
    let vertices = ClBuffer::from_slice(&[Vec3::new(0.5, -0.5, 0.0); 3]);
    stage.spawn((vertices, ClShared::mesh(points.clone()).with_count(count)));
    let glow = StandardMaterial { unlit: true, alpha_mode: AlphaMode::Add, ..Color::linear_rgb(0.25, 0.0, 0.0).into() };
    let glow = stage.world().add_asset::<StandardMaterial>(glow);
    stage.spawn((Mesh3d(points), MeshMaterial3d(glow)));
    stage.shoot_until(|picture| picture.at(50, 30).x > 0.1);
    for drawn in [1u32, 3, 0] {
        stage.get::<ClBuffer>(count).write(0, &[drawn]).unwrap();
        let red = stage.shoot().at(50, 30).x;
        assert!((red - 0.25 * drawn as f32).abs() < 0.02, "{red} for {drawn} points");
    }
}

#[test]
fn only_the_counted_triangles_are_drawn() {
    let plugin = |app: &mut App| _ = app.add_plugins(RenderDiagnosticsPlugin);
    run_with(module_path!(), "only_the_counted_triangles_are_drawn", Way::Vulkan, plugin, |stage| {
        let scene = Scene::new(stage, 1009);
        for tiles in [7, 31] {
            scene.set_count(stage, 6 * tiles);
            assert_eq!(stage.triangles_drawn(), 2 * tiles);
        }
        let shared = stage.get::<ClShared>(scene.vertices).clone();
        let away = Aabb::from_min_max(Vec3::splat(500.0), Vec3::splat(600.0));
        stage.world().entity_mut(scene.vertices).insert(shared.clone().with_bounds(away));
        stage.warm_up();
        stage.shoot().check(0, first_tiles(0));
        stage.world().entity_mut(scene.vertices).insert(shared);
        assert_eq!(stage.triangles_drawn(), 2 * 31);
    });
}

/// It fills the picture.
fn square(z: f32) -> Mesh {
    Mesh::from(Rectangle::new(200.0, 200.0)).translated_by(Vec3::Z * z)
}

fn show_blended(stage: &mut Stage, mesh: Mesh, color: LinearRgba) -> Handle<Mesh> {
    let paint = StandardMaterial { unlit: true, alpha_mode: AlphaMode::Blend, ..Color::from(color).into() };
    let (mesh, paint) = (stage.world().add_asset(mesh), stage.world().add_asset::<StandardMaterial>(paint));
    stage.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(paint)));
    mesh
}

#[test]
fn a_blended_mesh_is_sorted_by_the_bounds_that_it_has_now() {
    run(module_path!(), "a_blended_mesh_is_sorted_by_the_bounds_that_it_has_now", Way::Vulkan, |stage| {
        camera(stage);
        show_blended(stage, square(5.0), LinearRgba::BLUE);
        for usage in [RenderAssetUsages::all(), RenderAssetUsages::RENDER_WORLD] {
            // The renderer has it in front before it is shared.
            let mut red = square(10.0);
            red.asset_usage = usage;
            let red = show_blended(stage, red, LinearRgba::RED);
            stage.shoot_until(|picture| picture.at(50, 30) == Vec3::X);

            let vertices = ClBuffer::from_slice(&square(0.0).create_packed_vertex_buffer_data());
            let share = stage.spawn((vertices, ClShared::mesh(red.clone())));
            stage.warm_up();
            stage.shoot().check(0, |_, _| Vec3::Z);
            for (middle, top) in [(10.0, Vec3::X), (-10.0, Vec3::Z), (7.0, Vec3::X), (3.0, Vec3::Z)] {
                let bounds = Aabb { center: Vec3A::Z * middle, half_extents: Vec3A::splat(100.0) };
                stage.world().entity_mut(share).insert(ClShared::mesh(red.clone()).with_bounds(bounds));
                stage.shoot().check(0, |_, _| top);
            }
        }
    });
}

#[test]
fn a_blended_mesh_is_sorted_by_its_bounds_in_its_first_frame() {
    run(module_path!(), "a_blended_mesh_is_sorted_by_its_bounds_in_its_first_frame", Way::Vulkan, |stage| {
        camera(stage);
        show_blended(stage, square(5.0), LinearRgba::BLUE);
        stage.shoot_until(|picture| picture.at(50, 30) == Vec3::Z);
        for (usage, z, color) in
            [(RenderAssetUsages::all(), 10.0, Vec3::X), (RenderAssetUsages::RENDER_WORLD, 20.0, Vec3::Y)]
        {
            // Its own positions are behind all others, and its bounds are in front.
            let mut mesh = square(0.0);
            mesh.asset_usage = usage;
            let mesh = show_blended(stage, mesh, LinearRgba::from_vec3(color));
            let bounds = Aabb { center: Vec3A::Z * z, half_extents: Vec3A::splat(100.0) };
            let vertices = ClBuffer::from_slice(&square(z).create_packed_vertex_buffer_data());
            stage.spawn((vertices, ClShared::mesh(mesh).with_bounds(bounds)));
            let first = stage.shoot();
            stage.shoot().check(0, |_, _| color);
            first.check(0, |_, _| color);
        }
    });
}

#[test]
fn a_mistake_is_reported_once() {
    run(module_path!(), "a_mistake_is_reported_once", Way::Vulkan, |stage| {
        let [words, none] = [3, 0].map(|len| stage.spawn(ClBuffer::zeroed::<u32>(len)));
        let floats = stage.spawn(ClBuffer::zeroed::<f32>(3));
        let empty = stage.world().add_asset(Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::MAIN_WORLD));
        let gone = layout(stage);
        stage.frames(2);
        let mistakes: [(fn(ClShared, [Entity; 3]) -> ClShared, _, usize, &[_]); 6] = [
            (|shared, [_, _, floats]| shared.with_indices(floats), None, 9, &["indices", "`u32`"]),
            (|shared, [_, none, _]| shared.with_count(none), None, 9, &["count", "0 elements"]),
            (|shared, [words, ..]| shared.with_indices(words), None, 10, &["40 bytes", "vertices of 12 bytes"]),
            (|shared, [words, ..]| shared.with_indices(words), Some(empty), 9, &["give it one vertex"]),
            (|shared, [words, ..]| shared.with_indices(words), Some(gone), 9, &["left the main world"]),
            (|_, _| ClShared::buffer(default()).with_bounds(Aabb::default()), None, 9, &["`with_bounds` is for"]),
        ];
        for (configure, mesh, len, expected) in mistakes {
            let shared = configure(ClShared::mesh(mesh.unwrap_or_else(|| layout(stage))), [words, none, floats]);
            let entity = stage.spawn((ClBuffer::zeroed::<f32>(len), shared));
            stage.until(|world| !world.resource::<Failures>().0.is_empty());
            stage.refused(entity, expected);
        }
    });
}

fn a_mesh_shows_only_states_that_its_buffers_have_had(stage: &mut Stage) {
    let scene = Scene::new(stage, 7);
    scene.set_count(stage, 6 * 3);
    let ring = stage.spawn(ClSnapshots::of([scene.vertices], 1));
    stage.get::<ClSnapshots>(ring).save(0);
    stage.get::<ClBuffer>(scene.vertices).resize(4).unwrap();
    stage.shoot().check(0, first_tiles(1));
    stage.get::<ClSnapshots>(ring).restore(0).unwrap();
    stage.shoot().check(0, first_tiles(3));

    let (program, finish) = slow_source(stage.world(), "kernel void touch(global void *vertices) {}");
    stage.spawn((ClKernel::new(program, "touch").arg("vertices", scene.vertices), ClDispatch::default().once()));
    stage.get::<ClBuffer>(scene.vertices).resize(8).unwrap();
    stage.frames(3);
    stage.shoot().check(0, first_tiles(3));
    finish();
    stage.settle();
    stage.shoot().check(0, first_tiles(2));
}
