//! The pool, and the release of native objects.

use super::support::*;

fn empty_pool(app: &mut App) {
    app.until(|world| world.resource::<ClContext>().stats().pooled_objects == 0);
}

#[test]
fn a_dropped_buffer_is_reused_and_comes_back_zeroed() {
    doubled(a_dropped_buffer_is_reused_and_comes_back_zeroed, |double| {
        let mut app = app_with(plugin());
        let first = app.buffer(&[7; 1000]);
        app.update();
        app.despawn([first]);
        app.update();
        let (stats, made) = (app.context().stats(), double.calls_of("clCreateBuffer"));
        assert_eq!((stats.live_objects, stats.device_bytes, stats.pooled_objects), (IDLE_OBJECTS, IDLE_BYTES, 1));
        let second = app.spawn(ClBuffer::zeroed::<u32>(990));
        app.update();
        assert_eq!(double.calls_of("clCreateBuffer"), made);
        assert_eq!(app.read::<u32>(second), [0; 990]);
    });
}

#[test]
fn nothing_is_released_until_the_queue_is_idle() {
    doubled(nothing_is_released_until_the_queue_is_idle, |double| {
        let mut app = ready_app();
        empty_pool(&mut app);
        let (live, native) = (app.context().stats().live_objects, double.live_objects());
        let data = app.spawn(ClBuffer::zeroed::<u32>(4));
        let kernel = app.spawn(app.adder(data, 1));
        app.finish_frame();
        let sampler = app
            .context()
            .device()
            .has_images()
            .then(|| Sampler::new(app.context(), false, Addressing::Clamp, Filter::Nearest).unwrap());
        let direct = (Buffer::<u8>::zeroed(app.context(), 1).unwrap(), sampler);
        let gate = hold(&app.context().queue());
        app.update();

        let releases =
            || ["clReleaseMemObject", "clReleaseKernel", "clReleaseSampler"].map(|name| double.calls_of(name));
        let before = releases();
        app.despawn([data, kernel]);
        drop(direct);
        app.frames(30);
        assert_eq!((releases(), app.context().stats().live_objects), (before, live));
        gate.complete().unwrap();
        empty_pool(&mut app);
        assert!(double.live_objects() <= native);
    });
}

#[test]
fn the_pool_stays_within_its_budget() {
    const BUDGET: u64 = 1 << 20;
    let mut app = app_with(plugin().with_pool_budget(BUDGET));
    let mut rng = fastrand::Rng::with_seed(5);
    let mut most = 0;
    for _ in 0..100 {
        let buffers: Vec<_> = (0..5).map(|_| app.spawn(ClBuffer::zeroed::<u8>(1 << rng.u32(8..20)))).collect();
        app.update();
        most = most.max(app.context().stats().pooled_bytes);
        app.despawn(buffers);
    }
    assert!((1..=BUDGET).contains(&most), "{most}");
}

#[test]
fn a_kernel_that_does_not_run_lets_go_of_a_despawned_buffer() {
    let mut app = ready_app();
    let data = app.buffer(&[0]);
    app.spawn((app.append(data, 1), ClDispatch::default().once()));
    app.frames(2);
    app.despawn([data]);
    app.until(|world| world.resource::<ClContext>().stats().device_bytes == IDLE_BYTES);
}

#[test]
fn a_program_goes_with_its_asset() {
    let mut app = app_with(plugin());
    let program = app.program(&format!("#define ANSWER 1\n{ANSWER}"));
    assert_eq!(app.answer(program), Ok(1));
    app.until(|world| world.resource::<ClContext>().stats().live_objects == IDLE_OBJECTS);
}

#[test]
fn exit_frees_everything_with_work_in_flight_and_spoils_no_other_app() {
    doubled(exit_frees_everything_with_work_in_flight_and_spoils_no_other_app, |_| {
        let [(first, _), (mut second, data)] = [(); 2].map(|()| {
            let mut app = ready_app();
            let (data, apart) = (app.buffer(&[0; 4]), app.buffer(&[0; 4]));
            app.spawn((app.adder(data, 1), ClReadback::of(data)));
            app.spawn((app.adder(apart, 1), ClReadback::of(apart), ClQueue::named("other")));
            app.spawn(app.common("add").define("STILL_BUILDING", 1));
            app.frames(2);
            (app, data)
        });
        drop(first);
        assert_eq!(second.read::<u32>(data), [3; 4]);
    });
}

#[test]
fn kernels_are_released_newest_first() {
    doubled(kernels_are_released_newest_first, |double| {
        let mut app = app_with(plugin());
        let program = bevy_opencl::driver::Program::build(app.context(), &["kernel void k() {}"], "").unwrap();
        empty_pool(&mut app);
        let mut kernels: Vec<_> = (0..200).map(|_| program.kernel("k").unwrap()).collect();
        fastrand::Rng::with_seed(7).shuffle(&mut kernels);
        let (late, released) = (double.kernels_released_late(), double.calls_of("clReleaseKernel"));
        drop(kernels);
        empty_pool(&mut app);
        assert_eq!(double.calls_of("clReleaseKernel") - released, 200);
        assert!(double.kernels_released_late() - late <= 1);
    });
}

#[test]
fn a_buffer_whose_handle_was_taken_is_not_reused() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    let mut app = app_with(plugin());
    let first = Buffer::from_slice(app.context(), &[7u32; 1000]).unwrap();
    // SAFETY: the handle is alive.
    let retained = unsafe { ocl::core::Mem::from_raw_copied_ptr(first.as_raw()) };
    drop(first);
    app.update();
    let second = Buffer::<u32>::zeroed(app.context(), 1000).unwrap();
    assert_ne!(second.as_raw(), retained.as_ptr());
}
