//! Each of the renderer's features gives the same picture on both sides.

use std::{mem::offset_of, time::Duration};

use bevy::{
    asset::RenderAssetUsages,
    camera::{Viewport, visibility::RenderLayers},
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass},
    light::{NotShadowCaster, NotShadowReceiver},
    material::OpaqueRendererMethod,
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension, TextureFormat},
        view::NoIndirectDrawing,
    },
    time::TimeUpdateStrategy,
};
use bevy_opencl::prelude::*;

use super::{
    materials::{self, Banded, Bands, Viewer},
    twins::{Member, Twins, brick, facing_the_middle, landscape, members},
};
use crate::{
    app::TestApp,
    render::stage::{Stage, Way, run, run_with},
};

const COUNT: usize = 61;

/// A texture of two by two texels.
fn texture(stage: &mut Stage, texels: [[u8; 4]; 4]) -> Option<Handle<Image>> {
    let (size, data) = (Extent3d { width: 2, height: 2, depth_or_array_layers: 1 }, texels.concat());
    let image = Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8Unorm, RenderAssetUsages::all());
    Some(stage.world().add_asset(image))
}

fn holed(stage: &mut Stage) -> StandardMaterial {
    let base_color_texture = texture(stage, [[255; 4], [255, 0, 0, 0], [0, 255, 0, 0], [255; 4]]);
    StandardMaterial { base_color_texture, alpha_mode: AlphaMode::Mask(0.5), ..default() }
}

#[test]
fn lights_shadows_and_cameras() {
    run(module_path!(), "lights_shadows_and_cameras", Way::Vulkan, |stage| {
        let (camera, sun) = landscape(stage);
        let mut twins = Twins::new(stage, &brick(), &members(COUNT));
        twins.agree(stage, "a sun");
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        twins.agree(stage, "its shadows");
        twins.insert(stage, NotShadowReceiver);
        twins.agree(stage, "none received");
        twins.insert(stage, NotShadowCaster);
        twins.agree(stage, "none cast");
        twins.remove::<(NotShadowCaster, NotShadowReceiver)>(stage);

        // With these there are more views than one dispatch culls for.
        let lamp = PointLight { shadow_maps_enabled: true, intensity: 3e6, range: 9.0, ..default() };
        stage.spawn((lamp, Transform::from_xyz(-2.0, 3.0, 1.0)));
        twins.agree(stage, "a point light");
        let spot = SpotLight { shadow_maps_enabled: true, intensity: 2e7, ..default() };
        stage.spawn((spot, facing_the_middle(3.0, 9.0, -6.0)));
        twins.agree(stage, "a spot light");

        let viewport = Some(Viewport { physical_size: UVec2::new(120, 100), ..default() });
        let second = stage.camera((Camera3d::default(), facing_the_middle(-12.0, 4.0, -3.0), NoIndirectDrawing));
        stage.world().entity_mut(second).insert(Camera { order: 1, viewport, ..default() });
        twins.agree(stage, "a second camera");
        twins.insert(stage, RenderLayers::layer(1));
        stage.world().entity_mut(second).insert(RenderLayers::from_layers(&[0, 1]));
        twins.agree(stage, "a layer that only the second camera sees");
        twins.insert(stage, RenderLayers::layer(0));
        stage.despawn([second]);

        let fog = DistanceFog { falloff: FogFalloff::Linear { start: 5.0, end: 20.0 }, ..default() };
        stage.world().entity_mut(camera).insert(fog);
        twins.agree(stage, "fog");
        stage.world().entity_mut(camera).insert(Msaa::Sample4);
        twins.agree(stage, "MSAA");
    });
}

#[test]
fn materials() {
    run_with(module_path!(), "materials", Way::Vulkan, materials::plugin, |stage| {
        let (_, sun) = landscape(stage);
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        // With colours of its own, and no indices.
        let mut mesh = brick().with_duplicated_vertices();
        let colors = (0..mesh.count_vertices()).map(|index| Vec4::new(1.0, (index % 3) as f32 / 2.0, 1.0, 1.0));
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, Vec::from_iter(colors));
        let mut twins = Twins::new(stage, &mesh, &members(COUNT));
        twins.agree(stage, "vertex colours");
        let normal_map_texture = texture(stage, [[220, 128, 200, 0], [40, 128, 200, 0], [128, 220, 200, 0], [128; 4]]);
        twins.set_material(stage, StandardMaterial { normal_map_texture, ..default() });
        twins.agree(stage, "a normal map");
        let holed = holed(stage);
        twins.set_material(stage, holed);
        twins.agree(stage, "an alpha mask");
        twins.set_material(stage, StandardMaterial { alpha_mode: AlphaMode::Add, unlit: true, ..default() });
        twins.agree(stage, "additive blending");
        let extension = Bands { frequency: Vec4::new(0.0, 6.0, 0.0, 0.0) };
        twins.set_material(stage, Banded { base: Color::linear_rgb(1.0, 0.8, 0.3).into(), extension });
        twins.agree(stage, "an extended material");
    });
}

/// Takes a picture of the frame in which the crowd moves, and its members too if they `walk`.
fn in_motion(stage: &mut Stage, twins: &Twins, walk: bool) -> crate::render::stage::Picture {
    let place = |stage: &mut Stage, x: f32, position: fn(&Member) -> Vec3| {
        for side in [twins.instances, twins.parent] {
            stage.get::<Transform>(side).translation.x = x;
        }
        for (&entity, member) in twins.entities.iter().zip(members(COUNT)) {
            stage.get::<Transform>(entity).translation = position(&member);
        }
    };
    place(stage, 0.0, if walk { |member| member.previous } else { |member| member.position });
    stage.frames(3);
    place(stage, 0.3, |member| member.position);
    let all_but_a_tick = stage.world().resource::<Time<Fixed>>().timestep() - Duration::from_nanos(1);
    stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(all_but_a_tick));
    stage.shoot()
}

#[test]
fn prepasses() {
    run_with(module_path!(), "prepasses", Way::Vulkan, materials::plugin, |stage| {
        let (camera, _) = landscape(stage);
        let mut twins = Twins::new(stage, &brick(), &members(COUNT));
        stage.world().entity_mut(camera).insert((DepthPrepass, NormalPrepass, MotionVectorPrepass));
        twins.agree(stage, "the main pass after a prepass");

        let pane = Mesh3d(stage.world().add_asset(Mesh::from(Rectangle::from_length(4.0))));
        let pane = stage.spawn((pane, Transform::from_xyz(0.0, 0.0, -0.2), ChildOf(camera)));
        let show = |stage: &mut Stage, shown| {
            let viewer = MeshMaterial3d(stage.world().add_asset::<Viewer>(Viewer { shown }));
            stage.world().entity_mut(pane).insert(viewer);
        };
        show(stage, Vec4::X);
        twins.agree(stage, "depth");
        show(stage, Vec4::Y);
        twins.agree(stage, "normals");
        let holed = holed(stage);
        twins.set_material(stage, holed);
        twins.agree(stage, "normals behind an alpha mask");
        show(stage, Vec4::Z);
        twins.agree_on(stage, "the entity's motion", |stage, twins| in_motion(stage, twins, false));
        let previous = ClField::new::<Vec3>(twins.buffer, offset_of!(Member, previous));
        let walking = stage.get::<ClInstances>(twins.instances).clone().with_previous_positions(previous);
        stage.world().entity_mut(twins.instances).insert(walking);
        twins.agree_on(stage, "each instance's motion", |stage, twins| in_motion(stage, twins, true));

        // The game's own previous positions say that nothing moves.
        let still = ClField::of(twins.buffer, |member: &Member| &member.position);
        let interpolated = stage.get::<ClInstances>(twins.instances).clone().with_interpolation(true);
        stage.world().entity_mut(twins.instances).insert(interpolated.with_previous_positions(still));
        twins.start_over();
        twins.agree_on(stage, "interpolated motion", |stage, twins| {
            let mut time = stage.world().resource_mut::<Time<Fixed>>();
            let (overstep, tick) = (time.overstep(), time.timestep());
            time.discard_overstep(overstep);
            stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(tick));
            let earlier = members(COUNT).into_iter().map(|member| Member { position: member.previous, ..member });
            for state in [earlier.collect(), members(COUNT)] {
                stage.get::<ClBuffer>(twins.buffer).write(0, &state).unwrap();
                stage.frames(1);
            }
            stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
            in_motion(stage, twins, true)
        });
    });
}

#[test]
fn deferred_shading() {
    run(module_path!(), "deferred_shading", Way::Vulkan, |stage| {
        let (camera, sun) = landscape(stage);
        let mut twins = Twins::new(stage, &brick(), &members(COUNT));
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        stage.world().entity_mut(camera).insert((DepthPrepass, MotionVectorPrepass, DeferredPrepass));
        let opaque_render_method = OpaqueRendererMethod::Deferred;
        twins.set_material(stage, StandardMaterial { opaque_render_method, ..default() });
        twins.agree(stage, "deferred shading");
        let holed = holed(stage);
        twins.set_material(stage, StandardMaterial { opaque_render_method, ..holed });
        twins.agree(stage, "a deferred alpha mask");
    });
}
