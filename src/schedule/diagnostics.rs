//! Figures for Bevy's diagnostics.

use std::collections::BTreeMap;

use bevy::{
    diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic},
    ecs::entity::EntityHashMap,
    platform::time::Instant,
    prelude::*,
};

use super::{context::ClContext, pass_type::Stage, scheduler::Shared, sets::ClSystems};
use crate::{driver::Stats, pass::TimedLaunch};

/// Adds OpenCL's figures to Bevy's `DiagnosticsStore`.
#[derive(Clone, Debug, Default)]
pub struct ClDiagnosticsPlugin {
    kernel_times: bool,
}

impl ClDiagnosticsPlugin {
    /// Bytes written to the device in a frame.
    pub const UPLOADED_BYTES: DiagnosticPath = DiagnosticPath::const_new("opencl/uploaded_bytes");
    /// Bytes read from the device in a frame.
    pub const DOWNLOADED_BYTES: DiagnosticPath = DiagnosticPath::const_new("opencl/downloaded_bytes");
    /// Native objects in use.
    pub const LIVE_OBJECTS: DiagnosticPath = DiagnosticPath::const_new("opencl/live_objects");
    /// Bytes of device memory in use.
    pub const DEVICE_BYTES: DiagnosticPath = DiagnosticPath::const_new("opencl/device_bytes");
    /// Frames from a readback's start to its arrival.
    pub const READBACK_DELAY: DiagnosticPath = DiagnosticPath::const_new("opencl/readback_delay");

    /// Also measures the device's time for each `ClKernel`, at the cost of an event for each launch.
    pub fn with_kernel_times(self, kernel_times: bool) -> Self {
        Self { kernel_times }
    }

    /// The milliseconds that all launches of the kernel `name` took in a frame.
    pub fn kernel_time(name: &str) -> DiagnosticPath {
        let name = if name.is_empty() { "_".to_owned() } else { name.replace('/', "_") };
        DiagnosticPath::from_components(["opencl", "kernel", &name])
    }
}

impl Plugin for ClDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        if self.kernel_times {
            app.init_resource::<KernelTimes>();
        }
        if app.is_plugin_added::<Self>() {
            return;
        }
        for path in
            [Self::UPLOADED_BYTES, Self::DOWNLOADED_BYTES, Self::LIVE_OBJECTS, Self::DEVICE_BYTES, Self::READBACK_DELAY]
        {
            app.register_diagnostic(Diagnostic::new(path));
        }
        app.add_systems(Last, measure.after(ClSystems::Cleanup).run_if(resource_exists::<ClContext>));
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// Present if launches are to be timed.
#[derive(Resource, Default)]
pub(crate) struct KernelTimes;

fn measure(
    mut store: ResMut<DiagnosticsStore>,
    context: Res<ClContext>,
    mut scheduler: ResMut<Shared>,
    mut before: Local<Stats>,
) {
    let time = Instant::now();
    let mut add = |path: DiagnosticPath, value: f64| {
        if store.get(&path).is_none() {
            store.add(Diagnostic::new(path.clone()).with_suffix("ms"));
        }
        if let Some(diagnostic) = store.get_mut(&path).filter(|diagnostic| diagnostic.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    };
    let stats = context.stats();
    add(ClDiagnosticsPlugin::UPLOADED_BYTES, stats.uploaded_bytes.saturating_sub(before.uploaded_bytes) as f64);
    add(ClDiagnosticsPlugin::DOWNLOADED_BYTES, stats.downloaded_bytes.saturating_sub(before.downloaded_bytes) as f64);
    add(ClDiagnosticsPlugin::LIVE_OBJECTS, stats.live_objects as f64);
    add(ClDiagnosticsPlugin::DEVICE_BYTES, stats.device_bytes as f64);
    *before = stats;
    let Some(scheduler) = scheduler.get() else { return };
    if let Some(delay) = scheduler.downloads.delay.take() {
        add(ClDiagnosticsPlugin::READBACK_DELAY, delay as f64);
    }

    let ended = |launch: &TimedLaunch| launch.event.poll() != Ok(false);
    while let Some(launches) = scheduler.timed_frames.pop_front_if(|launches| launches.iter().rev().all(ended)) {
        let mut sums = BTreeMap::<_, f64>::new();
        let mut by_entity = EntityHashMap::<f64>::new();
        for TimedLaunch { entity, kernel, event } in launches {
            if let Ok(stamps) = event.timestamps() {
                let milliseconds = stamps.ended.saturating_sub(stamps.started).as_secs_f64() * 1e3;
                *sums.entry(kernel).or_default() += milliseconds;
                *by_entity.entry(entity).or_default() += milliseconds;
            }
        }
        for (entity, milliseconds) in by_entity {
            if let Some(id) = scheduler.graph.find(entity, Stage::Compute) {
                scheduler.graph[id].device_ms = Some(milliseconds);
            }
        }
        for (kernel, milliseconds) in sums {
            add(ClDiagnosticsPlugin::kernel_time(&kernel), milliseconds);
        }
    }
}
