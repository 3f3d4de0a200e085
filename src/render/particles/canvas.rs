//! The buffer into which a game's kernels splat points: a record for each camera, and then their tallies.
//!
//! Kernels run before Bevy has propagated transforms and checked visibility, so the cameras are looked up here.

use bevy::{
    camera::visibility::RenderLayers, ecs::world::DeferredWorld, prelude::*, transform::helper::TransformHelper,
};
use bytemuck::{Pod, Zeroable};

use super::{
    component::{ClParticles, ParticleForm},
    kernels::{Atomics, frame_of},
    visibility::{ActiveCamera, CameraView, Cameras},
};
use crate::{
    memory::{ClBuffer, Derived, PerFrame},
    schedule::{self, ClContext, Preparation},
};

/// `bcl_canvas` in canvas.h. The buffer is made of these, so that a kernel takes no other buffer for one.
/// Errors name it as kernels do.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct bcl_canvas {
    screen_from_model: Mat4,
    frame: UVec4,
    start: u32,
    views: u32,
    is_wide: u32,
    padding: u32,
}

/// Three sums, three carries and a depth.
const PIXEL_BYTES: usize = 28;

/// How the buffer of a canvas is divided.
#[derive(Component, Clone, Default)]
#[component(clone_behavior = Ignore)]
pub(super) struct CanvasLayout {
    pub parts: Vec<Part>,
    /// In elements, as all places are.
    pub len: usize,
    /// Whether a frame has ended without drawing, and so zeroing, every part.
    pub has_leftovers: bool,
}

/// One camera's tallies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Part {
    pub camera: Entity,
    size: UVec2,
    start: usize,
}

impl CanvasLayout {
    fn new(views: &[CameraView]) -> Self {
        let mut layout = Self { len: views.len().max(1), ..default() };
        for &CameraView { camera, size, .. } in views {
            layout.parts.push(Part { camera, size, start: layout.len });
            let frame = frame_of(size).as_usizevec3();
            layout.len += (frame.y * frame.z * PIXEL_BYTES).div_ceil(size_of::<bcl_canvas>());
        }
        layout
    }

    /// Where the tallies of `view` start, if kernels have splatted for it.
    pub fn start_of(&self, view: &CameraView) -> Option<usize> {
        self.parts.iter().find(|part| (part.camera, part.size) == (view.camera, view.size)).map(|part| part.start)
    }
}

/// Gives a canvas its buffer at once, so that a kernel can name it.
pub(super) fn add_canvas(inserted: On<Insert, ClParticles>, mut world: DeferredWorld) {
    let entity = world.entity(inserted.entity);
    let is_canvas = entity.get::<ClParticles>().is_some_and(|particles| particles.kind == ParticleForm::Canvas);
    if is_canvas && !entity.contains::<CanvasLayout>() {
        schedule::prepare_with(&mut world, Preparation::Canvases, aim_canvases);
        world.commands().entity(inserted.entity).try_insert((
            ClBuffer::zeroed::<bcl_canvas>(1),
            CanvasLayout::new(&[]),
            Derived,
            PerFrame,
        ));
    }
}

/// Tells each canvas where its cameras are.
fn aim_canvases(
    mut canvases: Query<(Entity, Option<(&ClParticles, &Visibility)>, &mut CanvasLayout, &mut ClBuffer)>,
    cameras: Query<(Entity, &Camera), Cameras>,
    layers: Query<&RenderLayers>,
    transforms: TransformHelper,
    context: Option<Res<ClContext>>,
    mut commands: Commands,
) {
    let is_wide = context.is_some_and(|context| Atomics::of(context.device()).wide_sums);
    let layers_of = |entity| layers.get(entity).ok().unwrap_or_default();
    let transform_of = |entity| transforms.compute_global_transform(entity).ok();
    for (entity, particles, mut layout, mut buffer) in &mut canvases {
        let Some((_, visibility)) = particles.filter(|(particles, _)| particles.kind == ParticleForm::Canvas) else {
            commands.entity(entity).try_remove::<(CanvasLayout, ClBuffer, Derived, PerFrame)>();
            continue;
        };
        let transform = transform_of(entity).filter(|_| visibility != Visibility::Hidden);
        let views: Vec<_> = cameras
            .iter()
            .filter(|(id, _)| layers_of(*id).intersects(layers_of(entity)))
            .filter_map(|(id, camera)| Some(ActiveCamera::new(id, camera, &transform_of(id)?)?.view_of(&transform?)))
            .collect();
        let wanted = CanvasLayout::new(&views);
        // A resize that failed would leave records that point past the end.
        if layout.has_leftovers || wanted.parts != layout.parts || buffer.len() != wanted.len {
            (*buffer, *layout) = (ClBuffer::zeroed::<bcl_canvas>(wanted.len), wanted);
        }
        let records = views.iter().zip(&layout.parts).map(|(view, part)| bcl_canvas {
            screen_from_model: view.screen_from_model(),
            frame: frame_of(view.size).extend(0),
            start: part.start as u32,
            views: views.len() as u32,
            is_wide: is_wide.into(),
            padding: 0,
        });
        // A buffer that has failed has had its own report.
        let _ = buffer.write(0, &Vec::from_iter(records));
    }
}
