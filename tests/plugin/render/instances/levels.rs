//! Levels of detail against entities that each have a `VisibilityRange`.

use bevy::{
    asset::RenderAssetUsages,
    camera::{Viewport, primitives::Aabb, visibility::VisibilityRange},
    core_pipeline::prepass::DepthPrepass,
    prelude::*,
};
use bevy_opencl::prelude::*;
use bytemuck::pod_collect_to_vec;

use super::{
    cast::ranges,
    twins::{Twins, brick, differences, facing_the_middle, landscape, members},
};
use crate::{
    app::TestApp,
    render::stage::{Stage, Way, run},
};

#[test]
fn each_view_has_its_own_levels() {
    run(module_path!(), "each_view_has_its_own_levels", Way::Vulkan, |stage| {
        let (camera, sun) = landscape(stage);
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        let (all, margins) = (members(61), [8.0..11.0, 12.0..15.0]);
        let meshes = [brick(), Sphere::new(0.9).mesh().uv(6, 4), Cone::new(0.8, 2.0).mesh().resolution(5).build()];
        let [mut twins, middle, far] = meshes.each_ref().map(|mesh| Twins::new(stage, mesh, &all));
        for (level, range) in [&twins, &middle, &far].into_iter().zip(ranges(&margins)) {
            for &entity in &level.entities {
                stage.world().entity_mut(entity).insert((range.clone(), ChildOf(twins.parent)));
            }
        }
        stage.despawn([middle.instances, far.instances]);
        let plain = stage.get::<ClInstances>(twins.instances).clone();
        let [_, ball, cone] = meshes.map(|mesh| stage.world().add_asset::<Mesh>(mesh));
        let [first, second] = margins;
        stage
            .world()
            .entity_mut(twins.instances)
            .insert(plain.clone().with_level(first, ball).with_level(second, cone));
        twins.agree(stage, "three levels");

        // Bevy's own would have holes, since such a prepass does not fade them.
        let without_prepass = stage.shoot();
        stage.world().entity_mut(camera).insert(DepthPrepass);
        stage.warm_up();
        assert!(differences(&stage.shoot(), &without_prepass) < 5);
        let material = stage.get::<MeshMaterial3d<StandardMaterial>>(twins.instances).0.clone();
        for alpha_mode in [AlphaMode::Mask(0.5), AlphaMode::Opaque] {
            stage.world().resource_mut::<Assets<StandardMaterial>>().get_mut(&material).unwrap().alpha_mode =
                alpha_mode;
            stage.warm_up();
            assert!(differences(&stage.shoot(), &without_prepass) < 5, "{alpha_mode:?}");
        }
        stage.world().entity_mut(camera).remove::<DepthPrepass>();

        let viewport = Some(Viewport { physical_size: UVec2::new(120, 100), ..default() });
        let second = stage.camera((Camera3d::default(), facing_the_middle(-9.0, 4.0, -3.0)));
        stage.world().entity_mut(second).insert(Camera { order: 1, viewport, ..default() });
        stage.warm_up();
        let both = stage.shoot();
        both.check(0, |x, y| if x < 120 && y < 100 { both.at(x, y) } else { without_prepass.at(x, y) });
        // With two cameras, Bevy's own lose some of their shadows.
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = false;
        twins.agree(stage, "a second camera");
        stage.despawn([second]);

        let end = VisibilityRange { start_margin: 0.0..0.0, end_margin: 15.0..17.0, use_aabb: false };
        stage.world().entity_mut(twins.instances).insert(end.clone());
        for &entity in &far.entities {
            stage.get::<VisibilityRange>(entity).end_margin = end.end_margin.clone();
        }
        twins.agree(stage, "a range as well");

        stage.world().entity_mut(twins.instances).insert(plain);
        stage.frames(1);
        assert!(stage.world().get::<Children>(twins.instances).is_none());
    });
}

#[test]
fn near_levels_blend_over_far_ones() {
    run(module_path!(), "near_levels_blend_over_far_ones", Way::Vulkan, |stage| {
        stage.camera((Camera3d::default(), Transform::from_xyz(0.0, 0.0, 10.0)));
        let positions = stage.spawn(ClBuffer::from_slice(&[Vec4::Z * 5.0, Vec4::Z * -10.0]));
        let colors = stage.spawn(ClBuffer::from_slice(&[LinearRgba::RED, LinearRgba::GREEN]));
        // Bevy would draw the far mesh last, since its middle is nearer.
        let [near, far] = [0.0, 0.5].map(|z| Mesh::from(Rectangle::from_length(2.0)).translated_by(Vec3::Z * z));
        let [near, far] = [near, far].map(|mesh| stage.world().add_asset::<Mesh>(mesh));
        let glass = StandardMaterial { unlit: true, alpha_mode: AlphaMode::Blend, ..default() };
        let glass = stage.world().add_asset::<StandardMaterial>(glass);
        let both =
            stage.spawn(ClInstances::new(near, glass, positions).with_colors(colors).with_level(10.0..10.0, far));
        stage.warm_up();
        assert!(stage.shoot().at(50, 30).abs_diff_eq(Vec3::X, 0.02));

        let aside = stage.world().add_asset(Mesh::from(Rectangle::from_length(2.0)).translated_by(Vec3::X * 9.0));
        stage.get::<ClInstances>(both).set_mesh(aside);
        stage.warm_up();
        assert!(stage.shoot().at(50, 30).abs_diff_eq(Vec3::Y, 0.02));

        stage.world().entity_mut(both).remove::<MeshMaterial3d<StandardMaterial>>();
        stage.refused(both, &["`MeshMaterial3d<StandardMaterial>` is gone", "`set_material`"]);
        shared_meshes_are_culled_only_by_given_bounds(stage, positions, colors);
    });
}

/// `positions` has a red instance near the camera, and a green one far from it.
fn shared_meshes_are_culled_only_by_given_bounds(stage: &mut Stage, positions: Entity, colors: Entity) {
    // The buffers put a square left of the middle, right of it, and above it. The meshes' own are far out of view.
    let usages = [RenderAssetUsages::all(), RenderAssetUsages::all(), RenderAssetUsages::RENDER_WORLD];
    let (mut meshes, mut shares) = (Vec::new(), Vec::new());
    for (place, usage) in [Vec3::X * -2.0, Vec3::X * 8.0, Vec3::Y * 3.0].into_iter().zip(usages) {
        let square = Mesh::from(Rectangle::from_length(2.0)).translated_by(place);
        let vertices = ClBuffer::from_slice::<f32>(&pod_collect_to_vec(&square.create_packed_vertex_buffer_data()));
        let mut mesh = square.translated_by(Vec3::X * 1e4);
        mesh.asset_usage = usage;
        let mesh = stage.world().add_asset::<Mesh>(mesh);
        shares.push(stage.spawn((vertices, ClShared::mesh(mesh.clone()))));
        meshes.push(mesh);
    }
    let glass = StandardMaterial { unlit: true, alpha_mode: AlphaMode::Blend, ..default() };
    let glass = stage.world().add_asset::<StandardMaterial>(glass);
    let instances = ClInstances::new(meshes[0].clone(), glass.clone(), positions).with_colors(colors);
    stage.spawn(instances.with_level(10.0..10.0, meshes[1].clone()));
    let ordinary = stage.spawn((Mesh3d(meshes[2].clone()), MeshMaterial3d(glass.clone())));
    let seen = |stage: &mut Stage| {
        let picture = stage.shoot();
        [(21, 30), (79, 30), (50, 8)].map(|(x, y)| picture.at(x, y).max_element() > 0.5)
    };
    stage.warm_up();
    assert_eq!(seen(stage), [true; 3]);

    // The bounds lie, so that what they cull would be seen.
    let away = Aabb::from_min_max(Vec3::splat(500.0), Vec3::splat(600.0));
    for (&share, mesh) in shares.iter().zip(&meshes) {
        *stage.get(share) = ClShared::mesh(mesh.clone()).with_bounds(away);
    }
    assert_eq!(seen(stage), [false; 3]);
    for (&share, mesh) in shares.iter().zip(&meshes) {
        *stage.get(share) = ClShared::mesh(mesh.clone());
    }
    stage.frames(2);
    assert_eq!(seen(stage), [true; 3]);

    // The vertices outlast their buffers, for an entity that comes later too.
    stage.despawn(shares.into_iter().chain([ordinary]));
    stage.spawn((Mesh3d(meshes[2].clone()), MeshMaterial3d(glass)));
    stage.frames(2);
    assert_eq!(seen(stage), [true; 3]);
}
