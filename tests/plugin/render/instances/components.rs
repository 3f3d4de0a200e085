//! What Bevy lets a mesh entity have gives the same picture on both sides, or is refused.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, NoCpuCulling, NoFrustumCulling, VisibilityRange},
    },
    core_pipeline::prepass::DepthPrepass,
    light::TransmittedShadowReceiver,
    mesh::{MeshTag, morph::MeshMorphWeights, skinning::SkinnedMesh},
    pbr::{
        Lightmap,
        wireframe::{Wireframe, WireframeColor, WireframeLineWidth, WireframePlugin, WireframeTopology},
    },
    prelude::*,
    render::occlusion_culling::OcclusionCulling,
};
use bevy_opencl::prelude::*;

use super::{
    materials::{self, Curious},
    twins::{Twins, brick, differences, landscape, members},
};
use crate::{
    app::TestApp,
    render::stage::{Way, run, run_with},
};

const COUNT: usize = 61;

#[test]
fn culling_and_ranges() {
    run(module_path!(), "culling_and_ranges", Way::Vulkan, |stage| {
        let (camera, sun) = landscape(stage);
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        let mut twins = Twins::new(stage, &brick(), &members(COUNT));
        twins.agree(stage, "all");
        // The entity itself is out of this range.
        twins.insert(stage, VisibilityRange::abrupt(5.0, 11.5));
        twins.agree(stage, "a range");
        twins.insert(stage, VisibilityRange { use_aabb: true, ..VisibilityRange::abrupt(12.0, 16.0) });
        twins.agree(stage, "a range to the middle of the bounds");
        twins.remove::<VisibilityRange>(stage);
        twins.agree(stage, "no range again");

        let elsewhere = Aabb::from_min_max(Vec3::splat(1e4), Vec3::splat(1e4 + 1.0));
        twins.insert(stage, (NoAutoAabb, elsewhere));
        twins.agree(stage, "bounds that are out of view");
        twins.insert(stage, NoFrustumCulling);
        twins.agree(stage, "no culling");
        twins.remove::<NoFrustumCulling>(stage);
        twins.agree(stage, "culling again");
        twins.remove::<(NoAutoAabb, Aabb)>(stage);

        twins.insert(stage, VisibilityRange { start_margin: 7.0..10.0, end_margin: 12.0..17.0, use_aabb: false });
        twins.set_material(stage, StandardMaterial::default());
        twins.agree(stage, "a range that fades");
        twins.start_over();
        stage.world().entity_mut(camera).insert((DepthPrepass, OcclusionCulling));
        twins.agree(stage, "the same after a prepass, with occlusion culling");
        twins.insert(stage, VisibilityRange { start_margin: 0.0..0.0, end_margin: 9.0..12.0, ..default() });
        for &entity in twins.entities.iter().chain([&twins.instances]) {
            stage.world().entity_mut(entity).insert(NoCpuCulling);
        }
        twins.agree(stage, "no culling on the CPU");
    });
}

#[test]
fn tags_glass_and_blending() {
    run_with(module_path!(), "tags_glass_and_blending", Way::Vulkan, materials::plugin, |stage| {
        let (_, sun) = landscape(stage);
        // More than one group, in which their order is up to the device.
        let mut twins = Twins::new(stage, &brick(), &members(301));
        twins.set_material(stage, Curious {});
        twins.agree(stage, "a material that reads the matrices");
        twins.insert(stage, MeshTag(2));
        twins.agree(stage, "a tag");
        // Bevy would draw an entity that has two materials with either.
        for &entity in &twins.entities {
            stage.world().entity_mut(entity).remove::<MeshMaterial3d<Curious>>();
        }
        let (base_color, alpha_mode) = (Color::WHITE.with_alpha(0.6), AlphaMode::Blend);
        twins.set_material(stage, StandardMaterial { base_color, alpha_mode, unlit: true, ..default() });
        twins.agree(stage, "blending");

        let glass = StandardMaterial { specular_transmission: 1.0, perceptual_roughness: 0.1, ..default() };
        twins.set_material(stage, StandardMaterial { thickness: 8.0, ..glass });
        twins.agree(stage, "glass");
        stage.get::<DirectionalLight>(sun).shadow_maps_enabled = true;
        twins.set_material(stage, StandardMaterial { diffuse_transmission: 0.9, thickness: 0.5, ..default() });
        twins.agree(stage, "light that passes through");
        twins.insert(stage, TransmittedShadowReceiver);
        twins.agree(stage, "shadows that pass through");
    });
}

#[test]
fn wireframes_and_what_is_refused() {
    let plugin = |app: &mut App| _ = app.add_plugins(WireframePlugin::default());
    run_with(module_path!(), "wireframes_and_what_is_refused", Way::Vulkan, plugin, |stage| {
        landscape(stage);
        stage.warm_up();
        let empty = stage.shoot();
        let mut twins = Twins::new(stage, &brick(), &members(15));
        twins.agree(stage, "no lines");
        twins.insert(stage, (Wireframe, WireframeColor { color: LinearRgba::GREEN.into() }));
        twins.agree(stage, "a wireframe");

        let instances = stage.get::<ClInstances>(twins.instances).clone();
        stage.despawn([twins.instances]);
        let refused: [(fn(&mut EntityWorldMut), _); 5] = [
            (|entity| _ = entity.insert((Wireframe, WireframeLineWidth { width: 3.0 })), "`WireframeLineWidth`"),
            (|entity| _ = entity.insert((Wireframe, WireframeTopology::Quads)), "Quads"),
            (|entity| _ = entity.insert(Lightmap::default()), "`Lightmap`"),
            (|entity| _ = entity.insert(SkinnedMesh::default()), "`SkinnedMesh`"),
            (|entity| _ = entity.insert(MeshMorphWeights::Value { weights: vec![1.0] }), "`MeshMorphWeights`"),
        ];
        for (insert, words) in refused {
            let entity = stage.spawn(instances.clone());
            stage.warm_up();
            insert(&mut stage.world().entity_mut(entity));
            stage.frames(2);
            assert_eq!(differences(&stage.shoot(), &empty), 0, "{words}");
            stage.refused(entity, &["instances cannot have", words]);
        }
    });
}

#[test]
fn a_material_that_is_put_on_the_entity() {
    run(module_path!(), "a_material_that_is_put_on_the_entity", Way::Vulkan, |stage| {
        landscape(stage);
        let mut twins = Twins::new(stage, &brick(), &members(COUNT));
        twins.agree(stage, "the first material");
        let first = stage.get::<MeshMaterial3d<StandardMaterial>>(twins.instances).clone();
        let glass = StandardMaterial { specular_transmission: 1.0, perceptual_roughness: 0.1, ..default() };
        let tinted =
            StandardMaterial { alpha_mode: AlphaMode::Blend, unlit: true, ..Color::WHITE.with_alpha(0.6).into() };
        for (material, case) in [(StandardMaterial { thickness: 8.0, ..glass }, "glass"), (tinted, "blending")] {
            let material = stage.world().add_asset::<StandardMaterial>(material);
            twins.insert(stage, MeshMaterial3d(material));
            twins.agree(stage, case);
        }
        stage.get::<ClInstances>(twins.instances).set_material(first.0.clone());
        for &entity in &twins.entities {
            stage.world().entity_mut(entity).insert(first.clone());
        }
        twins.agree(stage, "the first material again");
    });
}
