//! Takes over the items that Bevy queues for a crowd's entity, so that they draw its instances.
//!
//! The items stay in Bevy's phases under the same entity, so Bevy still removes and requeues them.

use std::any::TypeId;

use bevy::{
    core_pipeline::{
        core_3d::{AlphaMask3d, Opaque3d, Opaque3dBatchSetKey, Transparent3d, TransparentSortingInfo3d},
        deferred::{AlphaMask3dDeferred, Opaque3dDeferred},
        prepass::{AlphaMask3dPrepass, Opaque3dPrepass, OpaqueNoLightmap3dBatchSetKey},
    },
    pbr::{
        Shadow, ShadowBatchSetKey, Transmissive3d,
        wireframe::{Wireframe3d, Wireframe3dBatchSetKey},
    },
    prelude::*,
    render::{
        render_phase::{
            AddRenderCommand, BinnedPhaseItem, BinnedRenderPhase, BinnedRenderPhaseType, CachedRenderPipelinePhaseItem,
            DrawFunctionId, DrawFunctions, PhaseItem, SortedPhaseItem, ViewBinnedRenderPhases, ViewSortedRenderPhases,
        },
        render_resource::CachedRenderPipelineId,
    },
};

use super::{
    crowd::{Crowds, Item, Queued},
    draw::{DrawLit, DrawPrepass, DrawWireframe},
};

pub(super) fn add_draw_functions(render: &mut SubApp) {
    render
        .add_render_command::<Opaque3d, DrawLit>()
        .add_render_command::<AlphaMask3d, DrawLit>()
        .add_render_command::<Transmissive3d, DrawLit>()
        .add_render_command::<Transparent3d, DrawLit>()
        .add_render_command::<Opaque3dPrepass, DrawPrepass>()
        .add_render_command::<AlphaMask3dPrepass, DrawPrepass>()
        .add_render_command::<Opaque3dDeferred, DrawPrepass>()
        .add_render_command::<AlphaMask3dDeferred, DrawPrepass>()
        .add_render_command::<Shadow, DrawPrepass>()
        // `WireframePlugin` may come later, or never.
        .init_resource::<DrawFunctions<Wireframe3d>>()
        .add_render_command::<Wireframe3d, DrawWireframe>();
}

pub(super) fn take_over_items(world: &mut World) {
    world.resource_scope(|world, crowds: Mut<Crowds>| {
        let mut phases = Phases { world, crowds: &crowds, items: Vec::new() };
        phases.binned::<Opaque3d, DrawLit>();
        phases.binned::<AlphaMask3d, DrawLit>();
        phases.sorted::<Transmissive3d>(|item| (&mut item.draw_function, &mut item.sorting_info));
        phases.sorted::<Transparent3d>(|item| (&mut item.draw_function, &mut item.sorting_info));
        phases.binned::<Opaque3dPrepass, DrawPrepass>();
        phases.binned::<AlphaMask3dPrepass, DrawPrepass>();
        phases.binned::<Opaque3dDeferred, DrawPrepass>();
        phases.binned::<AlphaMask3dDeferred, DrawPrepass>();
        phases.binned::<Shadow, DrawPrepass>();
        phases.binned::<Wireframe3d, DrawWireframe>();
        phases.world.resource_mut::<Queued>().0 = phases.items;
    });
}

/// What the keys of Bevy's binned phases have in common.
trait BatchSetKey {
    fn pipeline(&self) -> CachedRenderPipelineId;
    fn drawn_by(&self, draw_function: DrawFunctionId) -> Self;
}

macro_rules! batch_set_keys {
    ($($key:ty),*) => {$(
        impl BatchSetKey for $key {
            fn pipeline(&self) -> CachedRenderPipelineId {
                self.pipeline
            }

            fn drawn_by(&self, draw_function: DrawFunctionId) -> Self {
                Self { draw_function, ..self.clone() }
            }
        }
    )*};
}

batch_set_keys!(Opaque3dBatchSetKey, OpaqueNoLightmap3dBatchSetKey, ShadowBatchSetKey, Wireframe3dBatchSetKey);

/// Bevy skips a deferred phase that has no bin of meshes, whatever other items it has. None of its own meshes has
/// our draw function, so it never removes this bin.
fn keep_an_empty_bin<P: BinnedPhaseItem>(phase: &mut BinnedRenderPhase<P>, set: &P::BatchSetKey, bin: &P::BinKey) {
    if phase.unbatchable_meshes.values().all(|meshes| !meshes.entities.is_empty()) {
        let nobody = (Entity::PLACEHOLDER, Entity::PLACEHOLDER.into());
        phase.add(set.clone(), bin.clone(), nobody, default(), BinnedRenderPhaseType::UnbatchableMesh);
        for meshes in phase.unbatchable_meshes.values_mut() {
            meshes.entities.remove(&nobody.1);
        }
    }
}

struct Phases<'a> {
    world: &'a mut World,
    crowds: &'a Crowds,
    items: Vec<Item>,
}

impl Phases<'_> {
    fn draw_function<P: PhaseItem, Command: 'static>(&self) -> DrawFunctionId {
        self.world.resource::<DrawFunctions<P>>().read().id::<Command>()
    }

    /// Moves newly queued items from the meshes, which Bevy would prepare and cull, to the other items.
    fn binned<P: BinnedPhaseItem<BatchSetKey: BatchSetKey>, Command: 'static>(&mut self) {
        let (draw_function, is_shadow) =
            (self.draw_function::<P, Command>(), TypeId::of::<P>() == TypeId::of::<Shadow>());
        let Some(mut phases) = self.world.get_resource_mut::<ViewBinnedRenderPhases<P>>() else { return };
        for (&view, phase) in phases.iter_mut() {
            let mut new = Vec::new();
            for ((set, bin), meshes) in &phase.unbatchable_meshes {
                let ours = meshes.entities.iter().filter(|(entity, _)| self.crowds.0.contains_key(*entity));
                new.extend(ours.map(|(&main, &render)| (set.drawn_by(draw_function), bin.clone(), (render, main))));
            }
            for (set, bin, entities) in new {
                phase.remove(entities.1);
                keep_an_empty_bin(phase, &set, &bin);
                phase.add(set, bin, entities, default(), BinnedRenderPhaseType::NonMesh);
            }
            for ((set, _), others) in &phase.non_mesh_items {
                let ours = others.entities.keys().filter(|entity| self.crowds.0.contains_key(*entity));
                self.items.extend(ours.map(|&entity| Item { view, entity, is_shadow, pipeline: set.pipeline() }));
            }
        }
    }

    /// All parts of an entity are sorted at its own place, and its far levels come before its near ones.
    fn sorted<P: SortedPhaseItem + CachedRenderPipelinePhaseItem>(
        &mut self,
        fields: fn(&mut P) -> (&mut DrawFunctionId, &mut TransparentSortingInfo3d),
    ) {
        const BIAS_PER_LEVEL: f32 = -0.01;
        let draw_function = self.draw_function::<P, DrawLit>();
        let Some(mut phases) = self.world.get_resource_mut::<ViewSortedRenderPhases<P>>() else { return };
        for (&view, phase) in phases.iter_mut() {
            for (&entity, crowd) in &self.crowds.0 {
                let Some(item) = phase.items.get_mut(&(Entity::PLACEHOLDER, entity)) else { continue };
                let (drawn_by, sorting) = fields(item);
                if let TransparentSortingInfo3d::Sorted { mesh_center, depth_bias } = sorting {
                    *mesh_center = crowd.transform.translation.into();
                    // Bevy keeps its items from frame to frame.
                    if *drawn_by != draw_function {
                        *depth_bias += BIAS_PER_LEVEL * crowd.level.1 as f32;
                    }
                }
                *drawn_by = draw_function;
                self.items.push(Item { view, entity, is_shadow: false, pipeline: item.cached_pipeline() });
            }
        }
    }
}
