//! Particles beside Bevy's own sprites and meshes: zoom, ranges, culling, fog, transparency and light.

use bevy::{
    camera::{primitives::Aabb, visibility::VisibilityRange},
    core_pipeline::{
        oit::OrderIndependentTransparencySettings,
        prepass::{DeferredPrepass, DepthPrepass, NormalPrepass},
    },
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    pbr::{DistanceFog, FogFalloff},
    prelude::*,
};
use bevy_opencl::prelude::*;

use super::stage::{Picture, Stage, Way, run};
use crate::app::TestApp;

#[test]
fn particles_behave_like_meshes() {
    run(module_path!(), "particles_behave_like_meshes", Way::Vulkan, |stage| {
        // It falls on the centre of the pixel `middle`.
        let dot = stage.spawn(ClBuffer::from_slice(&[Vec3::new(0.5, -0.5, 0.0)]));
        let white = stage.world().add_asset(Image::default());
        let square = ClParticles::billboards(dot).with_texture(white).with_size(8.0).with_color(LinearRgba::RED);
        let point = ClParticles::points(dot).with_color(LinearRgba::RED);
        a_scaled_camera_zooms_them(stage, &square);
        ranges_and_bounds_hide_them(stage, &square);
        fog_covers_them(stage, &square, &point);
        they_sort_among_transparent_meshes(stage, &square, &point);
        lights_and_shadows_fall_on_them(stage, dot);
    });
}

/// It has one unit to a pixel.
fn camera(stage: &mut Stage) -> Entity {
    let projection = Projection::from(OrthographicProjection::default_3d());
    stage.camera((Camera3d::default(), projection, Transform::from_xyz(0.0, 0.0, 50.0)))
}

fn mesh(stage: &mut Stage, shape: impl Into<Mesh>, at: Vec3, material: StandardMaterial) -> Entity {
    let (mesh, material) = (stage.world().add_asset::<Mesh>(shape), stage.world().add_asset(material));
    stage.spawn((Mesh3d(mesh), MeshMaterial3d::<StandardMaterial>(material), Transform::from_translation(at)))
}

fn sheet(stage: &mut Stage, z: f32, color: LinearRgba, alpha_mode: AlphaMode) -> Entity {
    let material = StandardMaterial { base_color: color.into(), unlit: true, alpha_mode, ..default() };
    mesh(stage, Rectangle::from_length(20.0), Vec3::Z * z, material)
}

fn look_at(stage: &mut Stage, particles: ClParticles) -> Picture {
    let emitter = stage.spawn(particles);
    stage.warm_up();
    let picture = stage.shoot();
    stage.despawn([emitter]);
    picture
}

fn middle(picture: Picture) -> Vec3 {
    picture.at(50, 30)
}

#[track_caller]
fn assert_middle(picture: Picture, expected: Vec3, about: &str) {
    let seen = middle(picture);
    assert!(seen.abs_diff_eq(expected, 0.02), "{about}: {seen}, not {expected}");
}

fn a_scaled_camera_zooms_them(stage: &mut Stage, square: &ClParticles) {
    let camera = stage.camera(Camera2d);
    let emitter = stage.spawn((square.clone(), Transform::from_xyz(-0.5, 0.5, 1.0)));
    let sprite = stage.spawn(Sprite::from_color(LinearRgba::GREEN, Vec2::splat(8.0)));
    stage.warm_up();
    for scale in [Vec2::ONE, Vec2::splat(0.5), Vec2::new(2.0, 0.25)] {
        stage.get::<Transform>(camera).scale = scale.extend(1.0);
        let is_inside = |x, y| ((UVec2::new(x, y).as_vec2() - Vec2::new(49.5, 29.5)) * scale).abs().max_element() < 4.0;
        stage.shoot().check(0, |x, y| Vec3::new(1.0, 1.0, 0.0) * f32::from(is_inside(x, y)));
    }
    // On one entity, neither takes the other's place.
    stage.despawn([emitter]);
    stage.world().entity_mut(sprite).insert(square.clone());
    stage.warm_up();
    assert_middle(stage.shoot(), Vec3::new(1.0, 1.0, 0.0), "a sprite's own particles");
    stage.despawn([camera, sprite]);
}

fn ranges_and_bounds_hide_them(stage: &mut Stage, square: &ClParticles) {
    let (camera, emitter) = (camera(stage), stage.spawn(square.clone()));
    stage.warm_up();
    let fading = VisibilityRange { start_margin: 0.0..0.0, end_margin: 20.0..60.0, use_aabb: false };
    for (range, red) in
        [(VisibilityRange::abrupt(0.0, 10.0), 0.0), (fading, 0.25), (VisibilityRange::abrupt(9.0, 99.0), 1.0)]
    {
        stage.world().entity_mut(emitter).insert(range);
        assert_middle(stage.shoot(), Vec3::X * red, "a range");
    }

    // The bounds lie, so that what they cull would be seen.
    let around = |x: f32| Some(Aabb::from_min_max(Vec3::new(x - 1.0, -1.0, -1.0), Vec3::new(x + 1.0, 1.0, 1.0)));
    for (bounds, is_drawn) in [(around(60.0), false), (around(45.0), true), (around(-60.0), false), (None, true)] {
        stage.get::<ClParticles>(emitter).set_bounds(bounds);
        assert_middle(stage.shoot(), Vec3::X * f32::from(is_drawn), "bounds");
        assert_eq!(stage.get::<ClParticles>(emitter).is_drawn(), is_drawn);
    }
    for (x, blue) in [(60.0, 0.0), (45.0, 1.0)] {
        let bounded = stage.spawn(square.clone().with_color(LinearRgba::BLUE).with_bounds(around(x).unwrap()));
        stage.settle();
        stage.frames(3);
        assert_middle(stage.shoot(), Vec3::new(1.0, 0.0, blue), "bounds from the start");
        stage.despawn([bounded]);
    }
    let clone = stage.world().entity_mut(emitter).clone_and_spawn();
    stage.get::<ClParticles>(clone).set_color(LinearRgba::BLUE);
    stage.warm_up();
    assert_middle(stage.shoot(), Vec3::new(1.0, 0.0, 1.0), "a clone");
    stage.despawn([camera, emitter, clone]);
}

fn fog_covers_them(stage: &mut Stage, square: &ClParticles, point: &ClParticles) {
    let (camera, falloff) = (camera(stage), FogFalloff::Linear { start: 20.0, end: 60.0 });
    stage.world().entity_mut(camera).insert(DistanceFog { color: LinearRgba::BLUE.into(), falloff, ..default() });
    let control = sheet(stage, 0.0, LinearRgba::RED, AlphaMode::Opaque);
    stage.warm_up();
    let fogged = Vec3::new(0.25, 0.0, 0.75);
    assert_middle(stage.shoot(), fogged, "a mesh");
    stage.despawn([control]);
    for (particles, expected) in [
        (square.clone().with_blend(ClBlend::Alpha), fogged),
        (point.clone().with_blend(ClBlend::Opaque), fogged),
        (square.clone(), Vec3::X * 0.25),
    ] {
        let about = format!("{particles:?}");
        assert_middle(look_at(stage, particles), expected, &about);
    }
    stage.despawn([camera]);
}

fn they_sort_among_transparent_meshes(stage: &mut Stage, square: &ClParticles, point: &ClParticles) {
    let veils = [(-5.0, LinearRgba::GREEN), (5.0, LinearRgba::BLUE)]
        .map(|(z, color)| sheet(stage, z, color.with_alpha(0.5), AlphaMode::Blend));
    for mode in ["prepass", "deferred", "order-independent"] {
        let camera = camera(stage);
        let mut entity = stage.world().entity_mut(camera);
        match mode {
            "prepass" => entity.insert((DepthPrepass, NormalPrepass)),
            "deferred" => entity.insert((DepthPrepass, DeferredPrepass)),
            _ => entity.insert(OrderIndependentTransparencySettings::default()),
        };
        for (particles, blend) in [(square, ClBlend::Alpha), (square, ClBlend::Opaque), (point, ClBlend::Opaque)] {
            let picture = look_at(stage, particles.clone().with_blend(blend));
            assert_middle(picture, Vec3::new(0.5, 0.0, 0.5), &format!("{mode}, {blend:?}"));
        }
        stage.despawn([camera]);
    }
    stage.despawn(veils);
}

fn lights_and_shadows_fall_on_them(stage: &mut Stage, dot: Entity) {
    let camera = camera(stage);
    let sun = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() };
    let cascades = CascadeShadowConfigBuilder { num_cascades: 1, ..default() }.build();
    stage.spawn((sun, cascades, Transform::from_xyz(1.0, 0.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));
    stage.world().insert_resource(bevy::light::DirectionalLightShadowMap { size: 512 });
    // Out of view, it shades all below y = -5.
    mesh(stage, Cuboid::new(1.0, 40.0, 80.0), Vec3::new(60.0, -25.0, 60.0), default());

    let color = LinearRgba::rgb(0.9, 0.6, 0.3);
    let matte = StandardMaterial { perceptual_roughness: 1.0, reflectance: 0.0, ..Color::from(color).into() };
    let ball = mesh(stage, Sphere::new(20.0).mesh().uv(64, 32), Vec3::new(0.5, -0.5, 0.0), matte);
    stage.world().entity_mut(ball).insert(NotShadowCaster);
    stage.warm_up();
    let expected = stage.shoot();
    let [lit, turned_away, shaded] = [(60, 25), (33, 25), (60, 40)].map(|(x, y)| expected.at(x, y).x);
    assert!(lit > 0.5 && turned_away < 0.15 && shaded < 0.15, "{lit}, {turned_away}, {shaded}");
    stage.despawn([ball]);

    let mut disc = ClParticles::billboards(dot).with_size(40.0).with_color(color).with_blend(ClBlend::Opaque);
    disc.set_lighting(true);
    // They differ at the outline, and at the edge of the shadow.
    look_at(stage, disc).check(60, |x, y| expected.at(x, y));
    stage.despawn([camera]);
}
