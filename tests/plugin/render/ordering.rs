//! The order of the crate's systems among themselves. Many take the whole world, and so are exempt from Bevy's own
//! check for ambiguities. This one knows no exemptions.

use std::{
    any::TypeId,
    collections::HashSet,
    sync::{Arc, Mutex},
};

use bevy::{
    ecs::schedule::{
        FlattenedDependencies, InternedScheduleLabel, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph,
        ScheduleLabel, SystemKey, SystemSetKey, graph::DiGraph,
    },
    platform::hash::FixedHasher,
    prelude::*,
};
use bevy_opencl::prelude::*;

use super::renderer::{self, Backend};
use crate::app::{self, TestApp};

#[derive(Debug, Default)]
struct Findings {
    /// Bevy's own systems, which are passed over.
    others: HashSet<TypeId>,
    seen: HashSet<TypeId>,
    /// Pairs that have no order, although one may change what the other uses. Bevy's feature `debug` names them.
    unordered: Vec<String>,
}

#[derive(Clone, Debug)]
struct Check(InternedScheduleLabel, Arc<Mutex<Findings>>);

impl ScheduleBuildPass for Check {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &indexmap::IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        mut dependencies: FlattenedDependencies,
    ) -> Result<(), ScheduleBuildError> {
        let findings = &mut *self.1.lock().unwrap();
        findings.seen.extend(graph.systems.iter().map(|(_, system, _)| system.system_type()));
        for &(a, b) in dependencies.analyze().unwrap().disconnected() {
            if [a, b].iter().any(|&key| findings.others.contains(&graph.systems[key].system_type())) {
                continue;
            }
            let [a, b] = [a, b].map(|key| {
                let system = graph.systems.get_mut(key).unwrap();
                (system.name(), system.is_exclusive(), system.initialize(world))
            });
            if a.1 || b.1 || !a.2.is_compatible(&b.2) {
                findings.unordered.push(format!("{} and {} in {:?}", a.0, b.0, self.0));
            }
        }
        Ok(())
    }
}

fn check(others: HashSet<TypeId>, plugins: fn(&mut App)) -> Findings {
    let (mut app, findings) = (App::new(), Arc::new(Mutex::new(Findings { others, ..default() })));
    let frame = [First.intern(), PreUpdate.intern(), FixedPostUpdate.intern(), PostUpdate.intern(), Last.intern()];
    for label in frame {
        app.edit_schedule(label, |schedule| _ = schedule.add_build_pass(Check(label, findings.clone())));
    }
    app.add_plugins(renderer::plugins(Backend::Default, None).set(app::assets()).disable::<bevy::log::LogPlugin>());
    plugins(&mut app);
    app::start(&mut app);
    app.frames(1);
    app.world_mut().run_schedule(FixedPostUpdate);
    std::mem::take(&mut findings.lock().unwrap())
}

#[derive(Component, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Health(f32);

fn all_plugins(app: &mut App) {
    let (diagnostics, mirror) = (ClDiagnosticsPlugin::default(), ClMirrorPlugin::<Health>::default());
    app.add_plugins((app::plugin(), diagnostics, mirror.with_readback(), ClInspectorPlugin::default()));
}

#[test]
fn the_crate_s_systems_have_one_order() {
    // Bevy has systems for each type of asset.
    let others = check(default(), |app| _ = app.init_asset::<ClProgram>().init_asset::<ClEffect>()).seen;
    assert_eq!(check(others.clone(), all_plugins).unordered, [""; 0]);

    let with_a_stray = |app: &mut App| {
        all_plugins(app);
        app.add_systems(PostUpdate, (|_: &mut World| {}).after(ClSystems::Prepare).ambiguous_with_all());
    };
    assert!(!check(others, with_a_stray).unordered.is_empty());
}
