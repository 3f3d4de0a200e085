//! The built-in device, whichever device the rest of the suite runs on.

use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::support::*;
use crate::double::{WITH_BUILT_IN, library_path, run_with_double};

fn on_builtin(mut app: App) -> App {
    app.restart(ClRestart::on([Device::builtin().unwrap()]));
    app
}

#[test]
fn a_game_computes_with_no_opencl_library_unless_it_insists_on_a_driver() {
    let test = name_of(a_game_computes_with_no_opencl_library_unless_it_insists_on_a_driver);
    let env = [WITH_BUILT_IN[0], WITH_BUILT_IN[1], ("BEVY_OPENCL_LIBRARY", "no-such-library.so")];
    run_with_double(test, &env, |_| {
        for plugin in [plugin(), plugin().with_device_chooser(|devices, _| devices.to_vec())] {
            let mut app = app_with(plugin);
            assert!(app.context().device().is_builtin());
            let program = app.program(&format!("#define ANSWER 42\n{ANSWER}"));
            assert_eq!(app.answer(program), Ok(42));
        }
        assert!(Context::best().unwrap().device().is_builtin());

        let mut app = App::new();
        app.add_plugins((MinimalPlugins, assets(), plugin().with_backend(ClBackend::Driver)));
        start(&mut app);
        let ClStatus::Unavailable(reason) = app.world().resource::<ClStatus>() else { panic!("it is available") };
        assert_says(reason, &["library", "install"]);
    });
}

#[test]
fn the_back_end_decides_where_there_are_both() {
    run_with_double(name_of(the_back_end_decides_where_there_are_both), &WITH_BUILT_IN, |double| {
        assert!(app_with(plugin().with_backend(ClBackend::BuiltIn)).context().device().is_builtin());
        let shipping = plugin().with_backend(ClBackend::BuiltIn).with_fallback_library(library_path());
        assert!(app_with(shipping).context().device().is_builtin());
        assert_eq!(double.calls(), 0, "the drivers were loaded");
        assert!(!app_with(plugin().with_backend(ClBackend::Driver)).context().device().is_builtin());
    });
}

#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Score {
    points: u32,
}

#[test]
fn a_running_game_moves_between_the_back_ends_with_its_memory() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin(), ClMirrorPlugin::<Score>::default()));
    start(&mut app);
    let mut app = warmed(app);
    let (data, scores) = (app.buffer(&[1; 1009]), app.world().resource::<ClMirror<Score>>().buffer());
    let player = app.spawn(Score { points: 5 });
    let program = app.program("kernel void earn(global Score *scores) { scores[get_global_id(0)].points += 10; }");
    let earn = (ClKernel::new(program, "earn").declare::<Score>().arg("scores", scores), ClDispatch::over(scores));
    app.spawn_with(|app| (ClPipeline::fixed(), related!(ClPasses[app.adder(data, 2), earn])));
    for _ in 0..3 {
        app.rest();
        app.ticks(2);
        let other = other_back_end(app.world());
        app.restart(ClRestart::on([other.clone()]));
        assert_eq!(*app.context().device(), other);
    }
    app.rest();
    assert_eq!((app.read::<u32>(data), *app.get::<Score>(player)), (vec![13; 1009], Score { points: 65 }));
    app.assert_no_failures();
}

const LOOK: &str = "// A comment, and a blank line.

#ifdef NEVER
#include \"missing.h\"
#endif
uint look(global const uint *table, uint index) {
    return table[index];
}
";
const STRAY: &str = "#include \"lib/look.h\"

kernel void read(global const uint *table, global uint *out) {
    size_t i = get_global_id(0);
    out[i] = look(table, i);
}
/* Two lines
   of comment. */
kernel void write(global uint *out) {
    out[get_global_id(0) + 1] = 1;
}
kernel void claim(global uint *out) {
    bcl_assert(get_global_id(0) != 3);
    out[get_global_id(0)] = 7;
}
";

#[test]
fn a_debug_build_reports_each_mistake_once_with_its_place() {
    let (app, _folder) =
        app_with_files_and(plugin().with_checks(true), &[("lib/look.h", LOOK), ("stray.cl", STRAY)], false);
    let mut app = on_builtin(app);
    let (program, table, out) = (app.load("stray.cl"), app.buffer(&[1; 6]), app.buffer(&[0; 7]));
    let kernel = |name| ClKernel::new(program.clone(), name).arg("out", out);
    let cases: [(_, &[&str]); 3] = [
        (kernel("read").arg("table", table), &["lib/look.h:7", "work-item 6 reads index 6", "`table`", "length is 6"]),
        (kernel("write"), &["stray.cl:10", "work-item 6 writes index 7", "`out`", "length is 7"]),
        (kernel("claim"), &["stray.cl:13", "get_global_id(0) != 3", "work-item 3"]),
    ];
    for (kernel, words) in cases {
        let job = app.spawn((kernel, ClDispatch::over(out)));
        app.rest();
        app.rest();
        app.assert_failed(job, ClErrorKind::OutOfBounds, words);
        app.despawn([job]);
        app.rest();
    }
    assert_eq!(app.read::<u32>(out), [7; 7], "a fault stops nothing");
    app.assert_no_failures();
}

#[test]
fn a_fault_in_a_pass_of_the_game_s_own_names_its_entity() {
    let mut app = on_builtin(app_with(plugin().with_checks(true)));
    let (context, data) = (Context::clone(app.context()), app.buffer(&[0; 3]));
    let poke = Mutex::new(Program::build(&context, &[COMMON], "").unwrap().kernel("poke").unwrap());
    let pass = ClClosure::new(move |cx| {
        let poke = &mut *poke.lock().unwrap();
        poke.set_arg("data", &cx.buffer::<u32>(data)?)?;
        poke.set_arg("index", Arg::value(&-2i32))?;
        // SAFETY: the built-in device keeps the access within the buffer.
        unsafe { cx.queue().launch(poke, 1) }.enqueue()
    });
    let pass = app.spawn((pass.writes(data), ClDispatch::default().once()));
    app.rest();
    app.rest();
    app.assert_failed(pass, ClErrorKind::OutOfBounds, &["`poke`", "index -2", "length is 3"]);
}

#[test]
fn an_assertion_is_nothing_without_checks_and_on_a_driver() {
    const COUNT: &str = "kernel void answer(global uint *out) { uint n = 1; bcl_assert(n++ == 0); *out = n; }";
    let mut app = on_builtin(app_with(plugin().with_checks(false)));
    for _ in 0..2 {
        let program = app.program(COUNT);
        assert_eq!(app.answer(program), Ok(1));
        app.rest();
        app.assert_no_failures();
        let other = other_back_end(app.world());
        app.restart(ClRestart::on([other]));
    }
}

#[test]
fn printf_goes_to_the_log() {
    run_with_double(name_of(printf_goes_to_the_log), &WITH_BUILT_IN, |_| {
        let lines = record_log(tracing::Level::INFO);
        let mut app = on_builtin(app_with(plugin()));
        let program = app.program("kernel void greet(int n) { printf(\"%d of %.1f\\n\", n, 2.5f); }");
        app.spawn((ClKernel::new(program, "greet").arg("n", 7), ClDispatch::default().once()));
        app.until(|_| lines.lock().unwrap().contains(&"7 of 2.5".to_owned()));
    });
}

#[test]
fn an_error_names_the_user_s_file_and_line() {
    let files = [("lib/bad.h", "\n\nint twice(int n) { return n * tow; }\n"), ("a.cl", "#include \"lib/bad.h\"\n")];
    let (app, _folder) = app_with_files(&files, false);
    let mut app = on_builtin(app);
    let error = app.answer(app.load("a.cl")).unwrap_err();
    assert_says(&error, &["lib/bad.h:3:31", "return n * tow;"]);
}

#[test]
fn what_only_a_driver_has_is_refused() {
    let context = Context::new(&[Device::builtin().unwrap()]).unwrap();
    let (queue, buffer) = (context.queue(), Buffer::<u32>::zeroed(&context, 4).unwrap());
    assert!(
        [context.as_raw(), queue.as_raw(), buffer.as_raw(), context.device().as_raw()].iter().all(|raw| raw.is_null())
    );
    // SAFETY: the closure enqueues nothing.
    let foreign = unsafe { queue.foreign::<()>(&[MemoryUse::write(&buffer)], || panic!("it has no queue")) };
    assert_says(&foreign.unwrap_err(), &["built-in device", "ClBackend::Driver"]);
    assert_says(&context.device().split(Partition::Equally(1)).unwrap_err(), &["Built-in", "cannot be split"]);
    #[cfg(feature = "ocl")]
    for error in [context.to_ocl().err(), queue.to_ocl().err(), buffer.to_ocl().err()] {
        assert_says(&error.unwrap(), &["`ocl`", "ClBackend::Driver"]);
    }
    assert_eq!(queue.read(&buffer).wait().unwrap(), [0; 4]);
}

#[test]
fn a_launch_and_a_buffer_work_up_to_the_adapter_s_limits_and_are_named_past_them() {
    // More than the 65,535 groups of one dispatch.
    const LEN: usize = 65_537 * 256 + 1;
    let mut app = warmed(on_builtin(app_with(plugin())));
    let data = app.spawn(ClBuffer::zeroed::<u32>(LEN));
    app.spawn_with(|app| (app.adder(data, 3).0, ClDispatch::over(data).once()));
    assert!(app.read::<u32>(data).iter().all(|number| *number == 3));

    let limit = app.context().device().limits().allocation as usize;
    let huge = app.spawn(ClBuffer::zeroed::<u8>(limit + 1));
    app.frames(2);
    app.assert_failed(huge, ClErrorKind::OutOfMemory, &[&limit.to_string(), "the device's limit"]);
}

#[test]
fn ticks_wait_for_a_pipeline_that_is_made_in_the_background() {
    let mut app = warmed(on_builtin(app_with(plugin())));
    // One buffer for both parameters takes a pipeline of its own.
    let data = app.buffer(&[0; 5]);
    let step = (app.common("next").arg("src", data).arg("dst", data), ClDispatch::over(data));
    let pipeline = app.spawn((ClPipeline::fixed(), related!(ClPasses[step])));
    app.ticks(3);
    app.rest();
    app.ticks(4);
    assert_eq!((app.read::<u32>(data), app.state(pipeline)), (vec![7; 5], ClKernelState::Ready));
    app.assert_no_failures();
}

#[test]
fn a_direct_launch_can_be_prepared_without_waiting() {
    let context = Context::new(&[Device::builtin().unwrap()]).unwrap();
    let mut next = Program::build(&context, &[COMMON], "").unwrap().kernel("next").unwrap();
    assert_eq!(next.prepare(7), Ok(false));
    while !next.prepare(7).unwrap() {
        std::thread::yield_now();
    }
    let [a, b] = [(); 2].map(|()| Buffer::<u32>::zeroed(&context, 1009).unwrap());
    next.set_arg("src", &a).unwrap();
    next.set_arg("dst", &b).unwrap();
    assert_eq!(next.prepare(1009), Ok(true), "buffers that lie apart need the pipeline that was guessed");
    next.set_arg("dst", &a).unwrap();
    assert_eq!(next.prepare(1009), Ok(false));
}

#[test]
fn work_on_a_queue_of_the_game_s_own_starts_with_the_frame() {
    let mut app = warmed(on_builtin(app_with(plugin())));
    let data = app.buffer(&[0; 4]);
    app.rest();
    // The markers of `rest` are submitted by now, so the main queue has nothing left.
    app.frames(3);
    let context = Context::clone(app.context());
    let queue = Queue::new(&context, context.device(), QueueOptions::default()).unwrap();
    let (memory, live) = (app.get::<ClBuffer>(data).native::<u32>().unwrap(), context.stats().live_objects);
    let scratch = Buffer::<u32>::uninitialised(&context, 4).unwrap();
    queue.copy(&memory, &scratch).enqueue().unwrap();
    drop(scratch);
    // The scratch buffer stays in the pool until the copy has run. Nothing here waits or flushes.
    app.until(|_| (context.stats().live_objects, context.stats().pooled_objects) == (live, 0));
}

#[test]
fn guard_bands_find_a_stray_write_where_checks_are_off() {
    let mut app = warmed(on_builtin(app_with(plugin().with_checks(false).with_guard_bands(true))));
    let data = app.buffer(&[0; 8]);
    let job =
        app.spawn_with(|app| (app.common("poke").arg("data", data).arg("index", 8), ClDispatch::default().once()));
    app.rest();
    app.rest();
    app.assert_failed(job, ClErrorKind::OutOfBounds, &["`data`"]);
}

#[test]
fn a_stray_write_stays_in_a_range_that_starts_at_zero() {
    const SPILL: &str = "kernel void spill(global uint *low, global uint *high, int at) { low[at] = 1; high[1] = 2; }";
    let context = Context::new(&[Device::builtin().unwrap()]).unwrap();
    let (queue, data) = (context.queue(), Buffer::<u32>::zeroed(&context, 512).unwrap());
    let mut spill = Program::build(&context, &[SPILL], "").unwrap().kernel("spill").unwrap();
    spill.set_arg("low", &data.sub_buffer(..256).unwrap()).unwrap();
    spill.set_arg("high", &data.sub_buffer(256..).unwrap()).unwrap();
    spill.set_arg("at", Arg::value(&256i32)).unwrap();
    // SAFETY: the built-in device keeps the access within the buffer.
    unsafe { queue.launch(&spill, 1) }.enqueue().unwrap();
    assert_eq!(queue.read(&data).wait().unwrap()[256..258], [0, 2]);
}
