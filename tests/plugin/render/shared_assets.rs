//! What a shared asset keeps of itself, and what it gains.

use bevy::{
    asset::RenderAssetUsages,
    ecs::entity_disabling::Disabled,
    image::ImageSampler,
    light::Skybox,
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension},
        storage::ShaderBuffer,
    },
};
use bevy_opencl::prelude::*;

use super::{
    renderer::{self, Backend},
    shares::quad,
    stage::{SIZE, Stage, Way, run},
};
use crate::{
    app::{self, TestApp},
    double::{self, run_with_double},
};

on_every_route!(mips_follow_the_image);

fn filled(side: u32, layers: u32, color: [u8; 4]) -> Image {
    let size = Extent3d { width: side, height: side, depth_or_array_layers: layers };
    Image::new_fill(size, TextureDimension::D2, &color, TextureFormat::Rgba8Unorm, RenderAssetUsages::all())
}

fn canvas(side: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> ClImage {
    let mut image = ClImage::new_2d(UVec2::splat(side), TextureFormat::Rgba8Unorm);
    image.write(&Vec::from_iter((0..side * side).map(|index| pixel(index % side, index / side)))).unwrap();
    image
}

fn mips_follow_the_image(stage: &mut Stage) {
    stage.camera(Camera2d);
    let texture = stage.world().add_asset(Image { sampler: ImageSampler::nearest(), ..default() });
    quad(stage, texture.clone());
    let checks = |green| move |x: u32, y: u32| [if (x + y).is_multiple_of(2) { 255 } else { 0 }, green, 0, 255];
    let shared = stage.spawn((canvas(512, checks(0)), ClShared::image(texture.clone())));
    stage.warm_up();
    assert!(stage.shoot().pixels.iter().all(|pixel| pixel.x == 0.0 || pixel.x == 1.0));

    stage.world().entity_mut(shared).insert(ClShared::image(texture.clone()).with_mips());
    stage.warm_up();
    stage.shoot().check(0, |_, _| Vec3::new(0.5, 0.0, 0.0));
    stage.world().entity_mut(shared).insert(canvas(512, checks(255)));
    stage.shoot().check(0, |_, _| Vec3::new(0.5, 1.0, 0.0));
    stage.world().entity_mut(shared).insert(canvas(1024, checks(0)));
    stage.frames(2);
    stage.shoot().check(0, |_, _| Vec3::new(0.5, 0.0, 0.0));

    let other = ClShared::image(stage.world().add_asset(Image::default())).with_mips();
    let integers = stage.spawn((ClImage::new_2d(SIZE, TextureFormat::R32Uint), other));
    stage.refused(integers, &["`with_mips`", "R32Uint", "Rgba8Unorm"]);
    let other = ClShared::buffer(stage.world().add_asset(ShaderBuffer::default())).with_mips();
    let buffer = stage.spawn((ClBuffer::zeroed::<u32>(1), other));
    stage.refused(buffer, &["only an image has mip levels"]);
}

#[test]
fn views_and_bounds_outlast_a_resize() {
    run(module_path!(), "views_and_bounds_outlast_a_resize", Way::Vulkan, |stage| {
        let camera = stage.camera(Camera2d);
        let mut image = filled(4, 1, [0; 4]);
        image.texture_descriptor.view_formats = &[TextureFormat::Rgba8UnormSrgb];
        image.texture_view_descriptor =
            Some(TextureViewDescriptor { format: Some(TextureFormat::Rgba8UnormSrgb), ..default() });
        let texture = stage.world().add_asset(image);
        let gray = |_, _| [128, 128, 128, 255];
        let shared = stage.spawn((canvas(4, gray), ClShared::image(texture.clone())));
        // It is out of view until it has grown.
        let sprite = stage.spawn((Sprite::from_image(texture), Transform::from_xyz(70.0, 0.0, 0.0)));
        stage.warm_up();
        stage.shoot().check(0, |_, _| Vec3::ZERO);
        stage.world().entity_mut(shared).insert(canvas(256, gray));
        stage.warm_up();
        stage.shoot().check(0, |_, _| Vec3::splat(0.216));
        stage.despawn([camera, sprite, shared]);

        let mut cube = filled(1, 6, [255, 0, 0, 255]);
        cube.texture_view_descriptor =
            Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() });
        let cube = stage.world().add_asset::<Image>(cube);
        stage.camera((Camera3d::default(), Skybox { image: Some(cube.clone()), brightness: 1000.0, ..default() }));
        let mut faces = ClImage::new_2d_array(UVec2::splat(4), 6, TextureFormat::Rgba8Unorm);
        faces.write(&[[0u8, 255, 0, 255]; 96]).unwrap();
        let faces = stage.spawn((faces, ClShared::image(cube)));
        stage.warm_up();
        stage.shoot().check(0, |_, _| Vec3::Y);
        stage.world().entity_mut(faces).insert(canvas(4, gray));
        stage.refused(faces, &["cube map", "six square"]);
    });
}

#[test]
fn an_enabled_share_is_sent_again() {
    run(module_path!(), "an_enabled_share_is_sent_again", Way::Vulkan, |stage| {
        stage.camera(Camera2d);
        let texture = stage.world().add_asset(Image::default());
        quad(stage, texture.clone());
        let red = stage.spawn((canvas(4, |_, _| [255, 0, 0, 255]), ClShared::image(texture.clone())));
        stage.warm_up();
        stage.world().entity_mut(red).insert(Disabled);
        let green = stage.spawn((canvas(4, |_, _| [0, 255, 0, 255]), ClShared::image(texture)));
        stage.shoot().check(0, |_, _| Vec3::Y);
        stage.despawn([green]);
        stage.world().entity_mut(red).remove::<Disabled>();
        stage.shoot().check(0, |_, _| Vec3::X);
    });
}

#[test]
fn a_mesh_that_left_the_main_world_is_checked() {
    run(module_path!(), "a_mesh_that_left_the_main_world_is_checked", Way::Vulkan, |stage| {
        for floats in [12, 40] {
            let mut mesh = Mesh::from(Rectangle::from_length(4.0));
            mesh.asset_usage = RenderAssetUsages::RENDER_WORLD;
            let mesh = stage.world().add_asset(mesh);
            stage.frames(3);
            let buffer = stage.spawn((ClBuffer::zeroed::<f32>(floats), ClShared::mesh(mesh)));
            stage.refused(buffer, &[&format!("{} bytes", 4 * floats), "4 vertices of 32 bytes"]);
        }
    });
}

/// Bevy ends a game whose material binds an empty buffer.
#[test]
fn with_no_driver_a_buffer_takes_its_size() {
    run_with_double("render::shared_assets::with_no_driver_a_buffer_takes_its_size", &[double::NO_PLATFORM], |_| {
        let mut app = App::new();
        app.add_plugins((renderer::plugins(Backend::Default, None), app::plugin()));
        app::start(&mut app);
        let asset = app.world_mut().add_asset(ShaderBuffer::default());
        app.spawn((ClBuffer::zeroed::<Vec4>(17), ClShared::buffer(asset.clone())));
        app.frames(3);
        assert_eq!(app.world().resource::<Assets<ShaderBuffer>>().get(&asset).unwrap().buffer_description.size, 272);
    });
}

#[test]
fn an_emptied_buffer_shows_nothing() {
    run(module_path!(), "an_emptied_buffer_shows_nothing", Way::Vulkan, |stage| {
        let asset = stage.world().add_asset(ShaderBuffer::default());
        let data = stage.spawn((ClBuffer::from_slice(&[[7u32; 3]]), ClShared::buffer(asset.clone())));
        let seen = stage.spawn(ClCapture::buffer(asset));
        stage.frames(6);
        assert_eq!(stage.read::<u32>(seen), [7; 3]);
        stage.get::<ClBuffer>(data).resize(0).unwrap();
        stage.frames(4);
        assert_eq!(stage.read::<u32>(seen), [0; 3]);
    });
}

#[test]
fn a_clone_leaves_the_asset_to_its_original() {
    run(module_path!(), "a_clone_leaves_the_asset_to_its_original", Way::Vulkan, |stage| {
        let asset = stage.world().add_asset(ShaderBuffer::default());
        let original = stage.spawn((ClBuffer::from_slice(&[1u32]), ClShared::buffer(asset.clone())));
        let seen = stage.spawn(ClCapture::buffer(asset));
        stage.frames(3);
        let clone = stage.world().entity_mut(original).clone_and_spawn();
        *stage.get(clone) = ClBuffer::from_slice(&[2u32; 2]);
        stage.frames(4);
        assert_eq!(stage.read::<u32>(seen), [1]);
        let failures = stage.failures();
        let names_original = |error: &ClError| error.to_string().contains(&format!("the memory of {original}"));
        assert!(matches!(&failures[..], [(it, error)] if *it == clone && names_original(error)), "{failures:?}");

        stage.world().entity_mut(original).insert(Disabled);
        stage.frames(4);
        assert_eq!(stage.read::<u32>(seen), [2; 2]);
    });
}
