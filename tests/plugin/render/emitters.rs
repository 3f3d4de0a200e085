//! What effects draw, and billboards that are cut to their textures.

use bevy::{
    camera::{ScalingMode, visibility::RenderLayers},
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureUsages},
};
use bevy_opencl::prelude::*;

use super::{
    renderer,
    stage::{SIZE, Stage, Way, logged, run},
};
use crate::{
    app::TestApp,
    compute::support::ComputeApp,
    effects::support::{Duration, FRAME, edit, lasting, living, play},
};

#[test]
fn effects_are_drawn_and_meet_the_depth() {
    run(module_path!(), "effects_are_drawn_and_meet_the_depth", Way::Vulkan, |stage| {
        stage.app().set_frame_time(Duration::ZERO);
        // It sees one unit a pixel, with the origin at pixel 50, 30.
        let scaling_mode = ScalingMode::FixedVertical { viewport_height: SIZE.y as f32 };
        let lens = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() });
        let camera = (Camera3d::default(), lens, Transform::from_xyz(0.0, 0.0, 100.0));
        stage.camera(camera.clone());
        cut_billboards_look_like_whole_ones(stage);
        each_look_is_drawn(stage);
        a_full_effect_warns_once(stage);
        particles_bounce_off_the_depth(stage, camera);
    });
}

/// Two cells side by side, each with a disc that lies off its middle.
fn discs(shift: f32, is_cut: bool) -> Image {
    let texel = |index: u32| {
        let at = UVec2::new(index % 16, index / 32).as_vec2();
        [255, 255, 255, 255 * u8::from(at.distance(Vec2::new(shift + (index % 32 / 16) as f32, 6.0)) < 5.0)]
    };
    let (size, data) = (Extent3d { width: 32, height: 16, ..default() }, (0..32 * 16).flat_map(texel).collect());
    let mut image = Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8Unorm, default());
    // What a camera may draw to is never cut.
    image.texture_descriptor.usage.set(TextureUsages::RENDER_ATTACHMENT, !is_cut);
    image
}

fn cut_billboards_look_like_whole_ones(stage: &mut Stage) {
    let positions = stage.spawn(ClBuffer::from_slice(&[Vec2::X * -40.0, Vec2::X * 40.0]));
    let [numbers, count] =
        [ClBuffer::from_slice(&[0.0f32, 1.0]), ClBuffer::from_slice(&[2u32])].map(|it| stage.spawn(it));
    let [cut, whole] = [(); 2].map(|()| stage.world().add_asset::<Image>(Image::default()));
    let plain = ClParticles::billboards(positions).with_flipbook(UVec2::new(2, 1), numbers).with_rotations(numbers);
    // Octagons, counted octagons and rectangles. The image changes each time.
    for (size, is_counted, shift) in [(150.0, false, 6.0), (150.0, true, 9.0), (10.0, false, 5.0)] {
        let pictures = [(&whole, false), (&cut, true)].map(|(texture, is_cut)| {
            stage.world().resource_mut::<Assets<Image>>().insert(texture, discs(shift, is_cut)).unwrap();
            let particles = plain.clone().with_size(size).with_texture(texture.clone());
            let entity = stage.spawn(if is_counted { particles.with_count(count) } else { particles });
            stage.warm_up();
            let picture = stage.shoot();
            stage.despawn([entity]);
            picture
        });
        assert!(pictures[0].pixels.iter().map(|pixel| pixel.x).sum::<f32>() > 4.0 * size);
        pictures[1].check(0, |x, y| pictures[0].at(x, y));
    }

    // What a kernel paints is not cut by the texels that the host has.
    let mut white = ClImage::new_2d(UVec2::new(32, 16), TextureFormat::Rgba8Unorm);
    white.write(&[[255u8; 4]; 32 * 16]).unwrap();
    let shared = stage.spawn((white, ClShared::image(cut.clone())));
    stage.spawn(plain.with_size(10.0).with_texture(cut));
    stage.warm_up();
    assert!(stage.shoot().at(14, 34).abs_diff_eq(Vec3::ONE, 0.02));
    stage.despawn([shared]);
    assert!(stage.shoot().at(14, 34).abs_diff_eq(Vec3::ONE, 0.02));
}

fn each_look_is_drawn(stage: &mut Stage) {
    let cube = stage.world().add_asset(Mesh::from(Cuboid::default()));
    let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
    let moving = lasting().with_cone(Dir3::X, 0.0).with_speed(40.0).with_size(8.0).with_color(LinearRgba::GREEN);
    let effects = [
        moving.clone(),
        moving.clone().as_points(),
        moving.clone().as_meshes(cube, material),
        moving.as_nothing().with_trail(0.5, 10),
    ];
    let (parent, effects) = (
        stage.spawn((Transform::IDENTITY, Visibility::Visible)),
        effects.map(|it| stage.world().add_asset::<ClEffect>(it)),
    );
    for (row, effect) in effects.iter().enumerate() {
        let place = Transform::from_xyz(-19.5, 19.5 - 10.0 * row as f32, 0.0);
        stage.spawn((ClEmitter::burst(effect.clone(), 1), place, ChildOf(parent)));
    }
    let unseen = (ClEmitter::burst(effects[0].clone(), 1), Transform::from_xyz(-19.5, -20.5, 0.0));
    stage.spawn((unseen, RenderLayers::layer(1), ChildOf(parent)));
    stage.frames(2);
    stage.settle();
    stage.frames(1);
    play(stage.app(), 8, 0.125);
    stage
        .shoot_until(|picture| [(70, 10), (70, 20), (70, 30), (69, 40)].iter().all(|&(x, y)| picture.at(x, y).y > 0.8));
    let picture = stage.shoot();
    // The trail is half as bright halfway, and the mesh is a cube of 8.
    assert!((picture.at(60, 40).y - 0.5).abs() < 0.05 && picture.at(73, 33).y > 0.9, "{:?}", picture.save());
    for (x, y) in [(60, 10), (71, 20), (76, 30), (48, 40), (70, 50)] {
        assert_eq!(picture.at(x, y), Vec3::ZERO, "at {x}, {y} of {:?}", picture.save());
    }

    let pools = stage.world().resource::<ClEffects>();
    let apart = pools.on_layers(&effects[0], RenderLayers::layer(1)).unwrap();
    assert_ne!(apart, pools.get(&effects[0]).unwrap());

    let grey = stage.world().add_asset(Image { data: Some(vec![188, 188, 188, 255]), ..default() });
    edit(stage.app(), &effects[3], |it| it.with_trail_texture(grey));
    stage.shoot_until(|picture| (picture.at(60, 40).y - 0.25).abs() < 0.05);

    // A game may clear away all that has a `Transform`.
    let world = stage.world();
    let draws = Vec::from_iter(world.query_filtered::<Entity, With<ClParticles>>().iter(world));
    stage.despawn(draws);
    stage.shoot_until(|picture| picture.at(70, 10).y > 0.8);
    stage.app().insert(parent, Visibility::Hidden);
    stage.frames(2);
    stage.shoot().check(0, |_, _| Vec3::ZERO);
}

fn a_full_effect_warns_once(stage: &mut Stage) {
    let effect = stage.world().add_asset(lasting().as_nothing().with_limit(10));
    stage.spawn(ClEmitter::rate(effect.clone(), 4.0 / FRAME));
    stage.settle();
    play(stage.app(), 8, FRAME);
    assert_eq!(living(stage.app(), &effect).len(), 10);
    assert_eq!(logged(bevy::log::Level::WARN, "limit of 10 particles").len(), 1);
}

fn particles_bounce_off_the_depth(stage: &mut Stage, camera: impl Bundle) {
    let wall = stage.world().add_asset(Mesh::from(Plane3d::new(Vec3::new(1.0, 0.0, 1.0), Vec2::splat(20.0))));
    let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
    stage.spawn((Mesh3d(wall), MeshMaterial3d(material.clone())));
    stage.shoot_until(|picture| picture.at(50, 30).x > 0.5);
    let effect = lasting().with_cone(Dir3::NEG_Z, 0.0).with_speed(64.0).with_bounce(1.0).with_depth_collision(1.0);
    let effect = stage.world().add_asset(effect.with_solid(true));
    stage.spawn((ClEmitter::burst(effect.clone(), 1), Transform::from_xyz(0.0, 0.0, 4.5)));
    stage.frames(2);
    stage.settle();
    stage.frames(1);
    play(stage.app(), 8, FRAME);
    let it = living(stage.app(), &effect)[0];
    assert!(it.position.abs_diff_eq(Vec3::X * 3.5, 0.1) && it.velocity.abs_diff_eq(Vec3::X * 64.0, 0.5), "{it:?}");

    // Another camera sees only a wall that faces the other way.
    let wall = stage.world().add_asset(Mesh::from(Plane3d::new(Vec3::new(-1.0, 0.0, 1.0), Vec2::splat(20.0))));
    stage.spawn((Mesh3d(wall), MeshMaterial3d(material), RenderLayers::layer(1)));
    stage.canvas = stage.world().add_asset(renderer::canvas(SIZE, TextureFormat::Rgba16Float));
    let other = stage.camera((camera, Camera { order: 1, ..default() }, RenderLayers::layer(1)));
    stage.shoot_until(|picture| picture.at(50, 30).x > 0.5);
    stage.world().resource_mut::<ClEffects>().set_depth_camera(other);
    stage.frames(4);
    stage.settle();
    stage.spawn((ClEmitter::burst(effect.clone(), 1), Transform::from_xyz(0.0, 0.0, 4.5)));
    stage.frames(3);
    play(stage.app(), 8, FRAME);
    let it = living(stage.app(), &effect)[1];
    assert!(it.velocity.abs_diff_eq(Vec3::X * -64.0, 0.5), "{it:?}");
}
