//! The pipeline that plays one frame of an effect.

use bevy::prelude::*;
use bevy_opencl::prelude::*;
use crossbeam_channel::Sender;

use super::{
    buffers::{ClEffectBuffers, Layout},
    effect::ClEffect,
    layout::state,
    values::ClTrigger,
};

/// Effects follow the game's own jobs, and children follow their parents.
pub(super) const FIRST_ORDER: i32 = 1 << 30;
/// With one size for any count, no device compiles a kernel again.
const GROUP: usize = 64;

/// The crate's programs for effects.
#[derive(Clone)]
pub(super) struct Programs {
    step: Handle<ClProgram>,
    pack: Handle<ClProgram>,
    pub sow: Handle<ClProgram>,
}

impl Programs {
    pub fn new(world: &mut World) -> Self {
        let mut add = |name: &str, source: &str| world.add_asset(ClProgram::from_source(name, source));
        Self {
            step: add("bevy_opencl/effects/step.cl", include_str!("../../kernels/effects/step.cl")),
            pack: add("bevy_opencl/effects/pack.cl", include_str!("../../kernels/effects/pack.cl")),
            sow: add("bevy_opencl/effects/sow.cl", include_str!("../../kernels/effects/sow.cl")),
        }
    }
}

/// Where kernels put the births of an effect: `TARGET` in sow.cl.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Target {
    pub buffers: ClEffectBuffers,
    pub overflow: Entity,
}

impl Target {
    pub fn bind(&self, kernel: ClKernel) -> ClKernel {
        let (seeds, state) = (self.buffers.particles(), self.buffers.state);
        kernel
            .arg("seeds", seeds)
            .arg("seeds_len", ClArg::len(seeds))
            .arg("state", state)
            .arg("overflow", self.overflow)
    }
}

/// All that a pipeline is made from. It has none of an effect's numbers.
#[derive(Clone, PartialEq)]
pub(super) struct Recipe {
    kernel: Option<(Handle<ClProgram>, String)>,
    options: ClBuildOptions,
    /// The capture that particles collide with.
    depth: Option<Entity>,
    children: Vec<(ClTrigger, Target)>,
    has_trails: bool,
    has_poses: bool,
}

impl Recipe {
    /// `targets` are those of the effect's children.
    pub fn new(effect: &ClEffect, layout: &Layout, depth: Option<Entity>, targets: Vec<Target>) -> Self {
        let depth = depth.filter(|_| effect.collision.is_some_and(|it| it.thickness.is_some()));
        let switches = [
            ("BCL__COLLIDES", effect.collision.is_some()),
            ("BCL__BALLS", effect.collision.is_some_and(|it| it.as_balls)),
            ("BCL__DEPTH", depth.is_some()),
        ];
        let mut options = ClBuildOptions::default();
        for (name, _) in switches.into_iter().filter(|(_, is_on)| *is_on) {
            options = options.define(name, 1);
        }
        if !effect.fields.is_empty() {
            let fields = effect.fields.iter().map(|(c_type, name)| format!("{c_type} {name}; "));
            options = options.define("BCL_FIELDS", String::from_iter(fields));
        }
        Self {
            kernel: effect.kernel.clone(),
            options,
            depth,
            children: effect.children.iter().map(|child| child.trigger).zip(targets).collect(),
            has_trails: layout.trail_points > 0,
            has_poses: layout.has_poses,
        }
    }

    /// Whether a pipeline that was made from it can run, now or once it has been built.
    pub fn can_run(&self, world: &World, pipeline: Entity) -> bool {
        let all_exist = self.depth.into_iter().chain([pipeline]).all(|entity| world.get_entity(entity).is_ok());
        all_exist && !matches!(world.get(pipeline), Some(ClKernelState::Failed(_)))
    }

    /// The pipeline, which runs on request. It sends the state after each run to `states`.
    pub fn spawn(
        &self,
        world: &mut World,
        (programs, name): (&Programs, &Name),
        buffers: &ClEffectBuffers,
        states: Sender<Vec<u32>>,
    ) -> Entity {
        let mut dispatch = ClDispatch::default().on_request();
        for [first, second] in [buffers.particles, buffers.extras, buffers.trails] {
            dispatch = dispatch.swap_each(first, second);
        }
        let pipeline = world
            .spawn((ClPipeline::per_frame(), dispatch, ClReadback::of(buffers.state), name.clone()))
            .observe(move |done: On<ClReadbackComplete>| _ = states.send(done.to_vec()))
            .id();
        let (places, part) = (buffers.places, || (ClPassOf(pipeline), name.clone()));
        let launch = || (ClDispatch::over(places).with_group(GROUP), part());
        let kernel =
            |program: &Handle<ClProgram>, name: &str| ClKernel::new(program.clone(), name).arg("words", buffers.plan);
        let packer = |name: &str, spare: Entity| {
            let kernel = kernel(&programs.pack, name).arg("places", places).arg("state", buffers.state);
            kernel.arg("particles", buffers.particles[0]).arg("extras", buffers.extras[0]).arg("spare", spare)
        };

        let colliders = world.resource::<bevy_opencl::ClWorld>().buffer();
        world.spawn((self.step(programs, buffers).arg("world", colliders), launch()));
        for (child, (trigger, target)) in self.children.iter().enumerate() {
            let sow = kernel(&programs.sow, "sow_children")
                .arg("parents", buffers.particles[0])
                .arg("extras", buffers.extras[0])
                .arg("parent_state", buffers.state)
                .arg("child", child as u32)
                .arg("trigger", *trigger as u32);
            world.spawn((target.bind(sow), launch()));
        }
        world.spawn((ClScan::inclusive(places, places).with_count(buffers.word(state::STEPPED)), part()));
        world.spawn((packer("pack", buffers.particles[1]).arg("spare_extras", buffers.extras[1]), launch()));
        if self.has_trails {
            let (lay, trails) = (packer("lay_trails", buffers.trails[1]), buffers.trails[0]);
            world.spawn((lay.arg("trails", trails).arg("trails_len", ClArg::len(trails)), launch()));
        }
        if self.has_poses {
            let pose = kernel(&programs.pack, "pose").arg("particles", buffers.particles[1]);
            let pose = pose.arg("poses", buffers.poses).arg("poses_len", ClArg::len(buffers.poses));
            world.spawn((pose.arg("state", buffers.state), launch()));
        }
        pipeline
    }

    /// With the arguments for `BCL_EFFECT`, but the world.
    fn step(&self, programs: &Programs, buffers: &ClEffectBuffers) -> ClKernel {
        let (program, name) = self.kernel.clone().unwrap_or_else(|| (programs.step.clone(), "advance".into()));
        let mut kernel = ClKernel::new(program, name).with_options(self.options.clone());
        let measured =
            [("particles", buffers.particles[0]), ("extras", buffers.extras[0]), ("survivors", buffers.places)];
        for (name, buffer) in measured {
            kernel = kernel.arg(format!("bcl__{name}"), buffer).arg(format!("bcl__{name}_len"), ClArg::len(buffer));
        }
        if let Some(depth) = self.depth {
            kernel = kernel.arg("bcl__depth", depth).arg("bcl__camera", ClArg::camera(depth));
        }
        kernel.arg("bcl__words", buffers.plan).arg("bcl__state", buffers.state)
    }
}
