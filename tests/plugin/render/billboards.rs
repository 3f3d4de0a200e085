//! `ClParticles::billboards` against the CPU.

use std::mem::offset_of;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::RenderLayers,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_opencl::prelude::*;

use super::{
    reference::{Lens, Particle, Scene},
    stage::{SIZE, Stage},
};
use crate::app::TestApp;

on_every_route!(billboards_match_the_cpu, billboards_follow_their_settings);

/// The quarters of the texture, row after row.
pub const QUARTERS: [Vec3; 4] = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE];

pub fn texture(stage: &mut Stage) -> Handle<Image> {
    let data = QUARTERS.iter().flat_map(|color| LinearRgba::from_vec3(*color).to_u8_array()).collect();
    let size = Extent3d { width: 2, height: 2, ..default() };
    let image = Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8Unorm, RenderAssetUsages::all());
    stage.world().add_asset(Image { sampler: ImageSampler::nearest(), ..image })
}

/// Draws `cloud` in order at one pixel.
fn expected(scene: &Scene, cloud: &[Particle], blend: ClBlend, is_textured: bool, x: u32, y: u32) -> Vec3 {
    let (mut seen, mut nearest) = (scene.background(x), f32::MIN);
    for particle in cloud.iter().filter(|particle| !scene.is_hidden(x, particle.position.z)) {
        let z = particle.position.z;
        let offset = (scene.point_at(UVec2::new(x, y).as_vec2() + 0.5, z) - particle.position).truncate()
            / (particle.size / 2.0);
        let (mut color, mut alpha) = (particle.color.truncate(), particle.color.w);
        if is_textured && offset.abs().max_element() <= 1.0 {
            color *= QUARTERS[usize::from(offset.x > 0.0) + 2 * usize::from(offset.y < 0.0)];
        } else if is_textured || offset.length() > 1.0 {
            continue;
        } else if blend != ClBlend::Opaque {
            alpha *= (1.0 - offset.length_squared()).powi(2);
        }
        match blend {
            ClBlend::Additive => seen += color * alpha,
            ClBlend::Alpha => seen = seen.lerp(color, alpha),
            _ if alpha >= 0.5 && z >= nearest => (seen, nearest) = (color, z),
            _ => {}
        }
    }
    seen
}

fn billboards_match_the_cpu(stage: &mut Stage) {
    let texture = texture(stage);
    for lens in [Lens::Perspective, Lens::Flat] {
        let scene = Scene::new(stage, lens);
        let mut random = fastrand::Rng::with_seed(2);
        let pixel_width = scene.point_at(SIZE.as_vec2() / 2.0 + Vec2::X, 0.0).x;
        let cloud = Vec::from_iter((0..50).map(|index| {
            let pixel = Vec2::new(random.f32(), random.f32()) * SIZE.as_vec2();
            Particle {
                size: (8.0 + 12.0 * random.f32()) * pixel_width,
                ..scene.particle(&mut random, pixel, index % 3 == 0)
            }
        }));
        // The entity's scale restores the positions, and the size the widths.
        let stored = cloud.iter().map(|particle| Particle { position: particle.position / 2.0 - Vec3::X, ..*particle });
        let buffer = stage.spawn(ClBuffer::from_slice(&Vec::from_iter(stored)));
        let place = Transform::from_xyz(2.0, 0.0, 0.0).with_scale(Vec3::splat(2.0));
        let plain = ClParticles::billboards(ClField::new::<Vec3>(buffer, offset_of!(Particle, position)))
            .with_sizes(ClField::new::<f32>(buffer, offset_of!(Particle, size)))
            .with_colors(ClField::new::<LinearRgba>(buffer, offset_of!(Particle, color)))
            .with_size(0.5);
        let mut sorted = cloud.clone();
        sorted.sort_by(|a, b| a.position.z.total_cmp(&b.position.z));

        let count = stage.spawn(ClBuffer::from_slice(&[0u32, 20]));
        let mut alive = cloud[..20].to_vec();
        alive.sort_by(|a, b| a.position.z.total_cmp(&b.position.z));
        let mut sorting = plain.clone();
        sorting.set_depth_sort(true);
        let cases = [
            (plain.clone(), &cloud, ClBlend::Additive, false),
            (plain.clone(), &cloud, ClBlend::Opaque, false),
            (plain.clone().with_texture(texture.clone()), &cloud, ClBlend::Alpha, true),
            (sorting, &sorted, ClBlend::Alpha, false),
            (plain.with_depth_sort(true).with_count(ClSlice::new(count, 1..)), &alive, ClBlend::Alpha, false),
        ];
        for (particles, cloud, blend, is_textured) in cases {
            let particles = stage.spawn((particles.with_blend(blend), place));
            stage.warm_up();
            // The rasteriser rounds corners, which moves a hard edge past a few pixels' centres.
            let misses = if is_textured || blend == ClBlend::Opaque { 40 } else { 0 };
            stage.shoot().check(misses, |x, y| expected(&scene, cloud, blend, is_textured, x, y));
            stage.despawn([particles]);
        }
        stage.despawn([buffer, count, scene.camera, scene.wall]);
    }
}

fn billboards_follow_their_settings(stage: &mut Stage) {
    let camera = stage.camera(Camera2d);
    // Two emitters share a buffer, which a kernel moves.
    let source = "kernel void place(global float2 *at, float y) { at[get_global_id(0)] = (float2)(get_global_id(0) * 10 + 0.5f, y); }";
    let buffer = stage.spawn(ClBuffer::zeroed::<Vec2>(3));
    let kernel = ClKernel::new(stage.program(source), "place").arg("at", buffer).arg("y", 0.5f32);
    let kernel = stage.spawn((kernel, ClDispatch::over(buffer)));
    let grey = stage.spawn(ClBuffer::from_slice(&[[188u8, 188, 188, 255]; 2]));
    let first = stage.spawn(ClParticles::billboards(ClSlice::new(buffer, ..1)).with_color(LinearRgba::RED));
    let rest = stage.spawn(ClParticles::billboards(ClSlice::new(buffer, 1..)).with_colors(grey));
    let row = |row, first: bool, rest: bool| {
        move |x, y| match (x, y == row) {
            (50, true) if first => Vec3::X,
            (60 | 70, true) if rest => Vec3::splat(0.503),
            _ => Vec3::ZERO,
        }
    };
    // That both also have the same mesh does not make them one batch.
    let (mesh, material) = (stage.world().add_asset(Circle::new(0.01)), stage.world().add_asset(Color::BLACK));
    for emitter in [first, rest] {
        stage
            .world()
            .entity_mut(emitter)
            .insert((Mesh2d(mesh.clone()), MeshMaterial2d::<ColorMaterial>(material.clone())));
    }
    stage.warm_up();
    stage.shoot().check(0, row(29, true, true));
    stage.get::<ClKernel>(kernel).set_arg("y", -9.5f32);
    stage.shoot().check(0, row(39, true, true));

    stage.world().entity_mut(first).insert(Visibility::Hidden);
    stage.shoot().check(0, row(39, false, true));
    stage.world().entity_mut(first).insert((Visibility::Visible, RenderLayers::layer(3)));
    stage.shoot().check(0, row(39, false, true));
    stage.world().entity_mut(camera).insert(RenderLayers::layer(3));
    stage.shoot().check(0, row(39, true, false));
    stage.despawn([rest]);

    // With MSAA, a square whose edges run through the middle of pixels half covers them.
    let white = stage.world().add_asset(Image::default());
    let square = ClParticles::billboards(ClSlice::new(buffer, ..1)).with_texture(white);
    stage.world().entity_mut(first).insert(square.clone());
    stage.get::<ClParticles>(first).set_size(10.0);
    stage.world().entity_mut(camera).insert(Msaa::Sample4);
    stage.warm_up();
    let cover = |pixel: u32, middle| (5.5 - pixel.abs_diff(middle) as f32).clamp(0.0, 1.0);
    stage.shoot().check(4, |x, y| Vec3::splat(cover(x, 50) * cover(y, 39)));

    let numbers = stage.spawn(ClBuffer::zeroed::<u32>(3));
    let layer = stage.world().add_asset(Image::default());
    stage.spawn((ClImage::new_2d_array(UVec2::ONE, 1, TextureFormat::Rgba8Unorm), ClShared::image(layer.clone())));
    let wrong = [
        (ClParticles::billboards(buffer).with_texture(layer), vec!["plain 2D"]),
        (ClParticles::billboards(numbers), vec!["positions", "`u32` is not `Vec2`"]),
        (ClParticles::billboards(buffer).with_colors(grey), vec!["colours", "2 elements, but 3"]),
        (ClParticles::billboards(ClField::new::<Vec2>(buffer, 4)), vec!["at byte 4", "8 bytes"]),
        (ClParticles::billboards(buffer).with_sizes(ClField::new::<f32>(numbers, 0)), vec!["`u32`", "`f32`"]),
        (ClParticles::billboards(kernel), vec!["has no `ClBuffer`"]),
    ];
    for (particles, words) in wrong {
        let particles = stage.spawn(particles);
        stage.refused(particles, &words);
    }
    stage.shoot().check(4, |x, y| Vec3::splat(cover(x, 50) * cover(y, 39)));

    // Of two blended entities in one place, the one whose sort point is nearer shows.
    stage.despawn([first]);
    let blended = square.with_size(10.0).with_blend(ClBlend::Alpha);
    let red = stage.spawn((blended.clone().with_color(LinearRgba::RED), RenderLayers::layer(3)));
    stage.spawn((blended.with_color(LinearRgba::GREEN).with_sort_point(Vec3::Z), RenderLayers::layer(3)));
    stage.warm_up();
    assert!(stage.shoot().at(50, 39).abs_diff_eq(Vec3::Y, 0.02));
    stage.get::<ClParticles>(red).set_sort_point(Vec3::Z * 2.0);
    assert!(stage.shoot().at(50, 39).abs_diff_eq(Vec3::X, 0.02));
}
