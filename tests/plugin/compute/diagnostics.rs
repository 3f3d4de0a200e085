//! Bevy's diagnostics, and a kernel's `printf`.

use std::env;

use bevy::diagnostic::{DiagnosticPath, DiagnosticsStore};

use super::support::*;

#[test]
fn diagnostics_show_each_frames_figures() {
    for kernel_times in [false, true] {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, assets(), plugin()));
        app.add_plugins(ClDiagnosticsPlugin::default().with_kernel_times(kernel_times));
        start(&mut app);
        let mut app = warmed(app);
        let data = app.buffer(&[0; 1 << 16]);
        app.spawn((app.adder(data, 1), ClReadback::of(ClSlice::new(data, ..10))));
        app.finish_frame();
        app.get::<ClBuffer>(data).write(0, &[1u32; 3]).unwrap();
        app.update();

        let (store, stats) = (app.world().resource::<DiagnosticsStore>(), app.context().stats());
        let value = |path: DiagnosticPath| store.get(&path).and_then(|diagnostic| diagnostic.value());
        assert_eq!(value(ClDiagnosticsPlugin::UPLOADED_BYTES), Some(12.0));
        assert_eq!(value(ClDiagnosticsPlugin::DOWNLOADED_BYTES), Some(40.0));
        assert_eq!(value(ClDiagnosticsPlugin::READBACK_DELAY), Some(1.0));
        assert_eq!(value(ClDiagnosticsPlugin::LIVE_OBJECTS), Some(stats.live_objects as f64));
        assert!(value(ClDiagnosticsPlugin::DEVICE_BYTES).unwrap() >= f64::from(4 << 16));
        let time = value(ClDiagnosticsPlugin::kernel_time("add"));
        assert_eq!(time.map(|time| time > 0.0), kernel_times.then_some(true));
    }
}

#[test]
fn printf_reaches_standard_output() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    // The driver writes past the harness's capture, so a child process runs the kernel.
    const CHILD: &str = "BEVY_OPENCL_PRINTF_CHILD";
    if env::var_os(CHILD).is_some() {
        let mut app = app_with(plugin());
        let source = r#"kernel void answer(global uint *out) { printf("/* the answer // is %d\n", *out + 42); }"#;
        let program = app.program(source);
        return assert_eq!(app.answer(program), Ok(0));
    }
    let mut child = crate::double::child(env::current_exe().unwrap());
    let output = child.args(["--exact", name_of(printf_reaches_standard_output)]).env(CHILD, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.matches("/* the answer // is 42\n").count() == 1, "{text}");
}
