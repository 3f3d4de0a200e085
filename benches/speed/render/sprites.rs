//! `ClSprites` against ordinary sprites.

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_opencl::{driver::DeviceType, prelude::*};

use super::{
    crowds::{Clock, FIELD, Scene, bob, check_alike, homes},
    screen::{Engine, SIZE, Screen},
};
use crate::{Outcome, Timing};

const FLAP: &str =
    "kernel void flap(global const float4 *homes, global float4 *positions, global uint *frames, float time) {
    uint i = get_global_id(0);
    positions[i] = homes[i] + (float4)(0.0f, 8.0f * sin(time + homes[i].w), 0.0f, 0.0f);
    frames[i] = (uint)(8.0f * (time + homes[i].w)) % 4;
}";

/// Where a sprite rests, and in `w` its phase.
#[derive(Component)]
struct Perch(Vec4);

fn flap(clock: Res<Clock>, mut sprites: Query<(&Perch, &mut Transform, &mut Sprite)>) {
    sprites.par_iter_mut().for_each(|(Perch(home), mut transform, mut sprite)| {
        transform.translation = home.xyz() + Vec3::Y * 8.0 * (clock.now + home.w).sin();
        if let Some(atlas) = &mut sprite.texture_atlas {
            atlas.index = (8.0 * (clock.now + home.w)) as usize % 4;
        }
    });
}

/// A 2D scene, and a sprite of four frames that are 8 pixels wide.
fn flat_scene() -> Outcome<(Scene, Sprite)> {
    let mut screen = Screen::new(Engine::Stock, OpenClPlugin::default());
    screen.add_camera(Camera2d);
    let texels = (0..=255u8).flat_map(|texel| [60 + texel % 32 * 6, texel, 255, 200]).collect();
    let size = Extent3d { width: 32, height: 8, depth_or_array_layers: 1 };
    let image = Image::new(size, TextureDimension::D2, texels, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::all());
    let layout = screen.world().add_asset::<TextureAtlasLayout>(TextureAtlasLayout::from_grid(
        UVec2::splat(8),
        4,
        1,
        None,
        None,
    ));
    let sprite = Sprite::from_atlas_image(screen.world().add_asset(image), layout.into());
    Ok((Scene::empty(screen)?, sprite))
}

/// They overlap, and each has a depth of its own, so both sides sort them.
pub fn sprites_versus_entities() -> Outcome {
    let (mut scene, sprite) = flat_scene()?;
    let device = scene.screen.device()?;
    let count = if device.device_type() == DeviceType::Gpu { 200_000 } else { 10_000 };
    let on_screen = |(index, home): (usize, Vec4)| {
        (home.xz() / FIELD * SIZE.as_vec2()).extend(-(index as f32) / count as f32).extend(home.w)
    };
    let homes = Vec::from_iter(homes(count).into_iter().enumerate().map(on_screen));
    let (kernel, world) = (scene.screen.kernel(FLAP, "flap"), scene.screen.world());
    let [rest, positions] = [(); 2].map(|()| world.spawn(ClBuffer::from_slice(&homes)).id());
    let frames = world.spawn(ClBuffer::zeroed::<u32>(count)).id();
    world.spawn((kernel.arg("homes", rest).arg("positions", positions).arg("frames", frames), ClDispatch::over(rest)));
    world.spawn((sprite, ClSprites::new(positions).with_indices(frames)));
    let (ours_ms, ours) = scene.measure()?;
    drop(scene);

    let (mut scene, sprite) = flat_scene()?;
    scene.screen.app.add_systems(Update, flap.after(bob));
    for home in homes {
        scene.screen.world().spawn((sprite.clone(), Perch(home)));
    }
    let (baseline_ms, baseline) = scene.measure()?;
    check_alike(&ours, &baseline)?;
    Ok(vec![Timing::new(&device, ours_ms, baseline_ms).case(count)])
}
