//! `ClSprites` against ordinary sprites.

use std::time::Duration;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::RenderLayers,
    ecs::entity_disabling::Disabled,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
    sprite::Anchor,
    time::TimeUpdateStrategy,
};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::twins::{Twins, differences};
use crate::{
    app::TestApp,
    render::stage::{Stage, Way, run},
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bat {
    color: LinearRgba,
    position: Vec3,
    angle: f32,
    scale: Vec2,
    index: u32,
    padding: u32,
}

/// Each has a depth of its own, and some are mirrored or have an index past the atlas.
fn bats() -> Vec<Bat> {
    let mut rng = fastrand::Rng::with_seed(28);
    let mut draw = || Vec3::new(rng.f32(), rng.f32(), rng.f32());
    let bat = |index: u32| Bat {
        color: LinearRgba::from_vec3(draw() * 0.8 + 0.2).with_alpha(0.8),
        position: (draw() - 0.5) * Vec3::new(120.0, 80.0, 1.0),
        angle: 6.0 * draw().x,
        scale: (draw().xy() + 0.4) * Vec2::new(if index % 7 == 3 { -1.0 } else { 1.0 }, 1.0),
        index: index % 4,
        padding: 0,
    };
    (0..307).map(bat).collect()
}

/// An atlas of three parts that differ in size, in an image that only the renderer keeps.
fn atlas_sprite(stage: &mut Stage) -> Sprite {
    let texels = (0..16 * 8u8).flat_map(|it| [it % 16 * 16, it / 16 * 32, 255 - 2 * it, 255 - it % 3 * 60]).collect();
    let size = Extent3d { width: 16, height: 8, depth_or_array_layers: 1 };
    let image =
        Image::new(size, TextureDimension::D2, texels, TextureFormat::Rgba8Unorm, RenderAssetUsages::RENDER_WORLD);
    let textures = vec![URect::new(0, 0, 8, 8), URect::new(8, 0, 16, 4), URect::new(10, 4, 15, 8)];
    let layout = stage.world().add_asset(TextureAtlasLayout { size: UVec2::new(16, 8), textures });
    Sprite::from_atlas_image(stage.world().add_asset(image), TextureAtlas { layout, index: 1 })
}

fn sprites_at(positions: ClField) -> ClSprites {
    let bats = positions.source();
    ClSprites::new(positions)
        .with_colors(ClField::of(bats, |it: &Bat| &it.color))
        .with_rotations(ClField::of(bats, |it: &Bat| &it.angle))
        .with_scales(ClField::of(bats, |it: &Bat| &it.scale))
        .with_indices(ClField::of(bats, |it: &Bat| &it.index))
}

fn dress(stage: &mut Stage, twins: &Twins, sprite: &Sprite, anchor: Anchor) {
    stage.world().entity_mut(twins.instances).insert((sprite.clone(), anchor));
    for (&entity, bat) in twins.entities.iter().zip(bats()) {
        let color = LinearRgba::from_vec4(sprite.color.to_linear().to_vec4() * bat.color.to_vec4()).into();
        let texture_atlas = sprite.texture_atlas.clone().map(|atlas| atlas.with_index(bat.index as usize));
        stage.world().entity_mut(entity).insert((Sprite { color, texture_atlas, ..sprite.clone() }, anchor));
    }
}

fn look_as_ordinary_ones(stage: &mut Stage) {
    stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    let (camera, mut all) = (stage.camera(Camera2d), bats());
    let place = Transform::from_xyz(3.0, -2.0, 5.0).with_rotation(Quat::from_rotation_z(0.2));
    let (buffer, parent) = (stage.spawn(ClBuffer::from_slice(&all)), stage.spawn((place, Visibility::Hidden)));
    let sorted = sprites_at(ClField::of(buffer, |it: &Bat| &it.position));
    let instances = stage.spawn((sorted.clone(), place));
    let transform = |bat: &Bat| Transform {
        translation: bat.position,
        rotation: Quat::from_rotation_z(bat.angle),
        scale: bat.scale.extend(1.0),
    };
    let entities = all.iter().map(|bat| stage.spawn((transform(bat), ChildOf(parent)))).collect();
    let (mut twins, sprite) = (Twins::of(buffer, instances, parent, entities), atlas_sprite(stage));
    dress(stage, &twins, &sprite, Anchor::CENTER);
    for (z, color) in [(4.0, LinearRgba::BLUE), (6.0, LinearRgba::GREEN)] {
        stage.spawn((Sprite::from_color(color, Vec2::splat(20.0)), Transform::from_xyz(8.0 * z - 40.0, 0.0, z)));
    }
    twins.agree(stage, "sorted, between two others");

    let (color, rect) = (Color::linear_rgb(1.0, 0.5, 0.8), Some(Rect::new(1.0, 0.0, 4.0, 3.0)));
    dress(stage, &twins, &Sprite { color, rect, flip_x: true, ..sprite.clone() }, Anchor::BOTTOM_LEFT);
    twins.agree(stage, "a tint, a part, a flip and an anchor");
    let custom_size = Some(Vec2::new(5.0, 11.0));
    dress(stage, &twins, &Sprite { custom_size, flip_y: true, ..sprite.clone() }, Anchor::TOP_CENTER);
    twins.agree(stage, "a size");

    let count = stage.spawn(ClBuffer::from_slice(&[101u32]));
    stage.world().entity_mut(instances).insert(sorted.with_count(count));
    (all[0].position.z, all[1].angle, all[2].scale.x) = (f32::NAN, f32::INFINITY, f32::NAN);
    all[3].color.red = f32::INFINITY;
    stage.get::<ClBuffer>(buffer).write(0, &all).unwrap();
    for entity in twins.entities[..4].iter().chain(&twins.entities[101..]) {
        *stage.get(*entity) = Visibility::Hidden;
    }
    twins.agree(stage, "a count, and values that are not finite");

    let flat = sprites_at(ClField::new::<Vec2>(buffer, std::mem::offset_of!(Bat, position))).with_count(count);
    stage.world().entity_mut(instances).insert(flat.with_interpolation(true));
    for (index, &entity) in twins.entities.iter().enumerate() {
        stage.get::<Transform>(entity).translation.z = index as f32 / 1000.0;
    }
    *stage.get(twins.entities[0]) = Visibility::Inherited;
    twins.agree(stage, "in the buffer's order");

    let last = stage.shoot();
    ClRestart::default().apply(stage.world());
    let clone = stage.world().entity_mut(instances).clone_and_spawn();
    stage.world().entity_mut(instances).insert(Disabled);
    stage.warm_up();
    assert_eq!(differences(&stage.shoot(), &last), 0);
    stage.world().entity_mut(camera).insert(RenderLayers::layer(1));
    stage.shoot().check(0, |_, _| Vec3::ZERO);
    stage.despawn([clone, instances]);

    // Their own depth does not put them behind an opaque ground.
    let (low, layer) = (stage.spawn(ClBuffer::from_slice(&[Vec4::Z * -0.2])), RenderLayers::layer(1));
    let ground = Mesh2d(stage.world().add_asset(Mesh::from(Rectangle::from_length(50.0))));
    let blue = MeshMaterial2d(stage.world().add_asset::<ColorMaterial>(Color::from(LinearRgba::BLUE)));
    let ground = stage.spawn((ground, blue, layer.clone()));
    let red = Sprite::from_color(LinearRgba::RED, Vec2::splat(10.0));
    let red = stage.spawn((ClSprites::new(low), red, Transform::from_xyz(0.0, 0.0, 0.1), layer));
    stage.warm_up();
    let picture = stage.shoot();
    assert_eq!([picture.at(50, 30), picture.at(60, 30)], [Vec3::X, Vec3::Z]);
    stage.despawn([ground, red]);

    let at = stage.spawn(ClBuffer::zeroed::<Vec2>(1));
    let missing = Sprite::from_image(stage.world().resource::<AssetServer>().load("missing.png"));
    let tiled = SpriteImageMode::Tiled { tile_x: true, tile_y: true, stretch_value: 1.0 };
    let mistakes = [
        (ClSprites::new(at), missing, "could not be loaded"),
        (ClSprites::new(at).with_indices(at), sprite.clone(), "indices"),
        (ClSprites::new(at).with_indices(count), Sprite::default(), "no atlas"),
        (ClSprites::new(at), Sprite { image_mode: tiled, ..sprite }, "`SpriteImageMode::Auto`"),
    ];
    for (sprites, sprite, words) in mistakes {
        let entity = stage.spawn((sprites, sprite, RenderLayers::layer(1)));
        stage.until(|world| !world.resource::<crate::app::Failures>().0.is_empty());
        stage.shoot().check(0, |_, _| Vec3::ZERO);
        stage.refused(entity, &["`ClSprites` on", words]);
    }
}

#[test]
fn on_vulkan() {
    run(module_path!(), "on_vulkan", Way::Vulkan, look_as_ordinary_ones);
}

#[test]
fn on_the_built_in_device() {
    run(module_path!(), "on_the_built_in_device", Way::Direct, look_as_ordinary_ones);
}

#[test]
fn on_gl_3_3() {
    run(module_path!(), "on_gl_3_3", Way::OldGl, look_as_ordinary_ones);
}
