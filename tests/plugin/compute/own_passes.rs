//! Passes that a game writes, and other libraries' commands inside them.

use std::{
    ffi::c_void,
    ptr::null_mut,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use bevy_opencl::pass::{Prepare, Readiness, Record, Uses};

use super::support::*;

/// Appends a digit with a program from the assets, and counts how often it is prepared.
#[derive(Component)]
struct Append {
    program: Handle<ClProgram>,
    data: Entity,
    digit: u32,
    prepared: Arc<AtomicU32>,
}

impl ClPass for Append {
    type State = Option<Kernel>;

    fn uses(&self, uses: &mut Uses) {
        uses.write(self.data);
    }

    fn prepare(&self, kernel: &mut Option<Kernel>, cx: &mut Prepare) -> Result<Readiness, ClError> {
        self.prepared.fetch_add(1, SeqCst);
        let len = cx.buffer::<u32>(self.data)?.len();
        let (bytes, element) = cx.untyped_buffer(self.data)?;
        assert_eq!((bytes.len(), element), (len * 4, ElementType::of::<u32>()));
        let values = cx.field(self.data)?;
        assert_eq!((values.start, values.stride, values.len, values.is_on_ground), (0, 4, len, false));
        let Some(source) = cx.program(&self.program)? else { return Ok(Readiness::Pending) };
        let Some(program) = cx.build(source, &default())? else { return Ok(Readiness::Pending) };
        *kernel = Some(program.kernel("append")?);
        Ok(Readiness::Ready)
    }

    fn record(&self, kernel: &mut Option<Kernel>, cx: &mut Record) -> Result<(), ClError> {
        let (kernel, data) = (kernel.as_mut().unwrap(), cx.buffer::<u32>(self.data)?);
        kernel.set_arg("data", &data)?;
        kernel.set_arg("digit", Arg::value(&(self.digit + cx.repeat_index())))?;
        // SAFETY: each work-item touches one element, and there are as many of each.
        unsafe { cx.queue().launch(kernel, data.len()) }.enqueue()
    }
}

fn app_with_append(digit: u32) -> (App, Append) {
    let mut app = App::new();
    let known = ClPassPlugin::<Append>::default;
    app.add_plugins((MinimalPlugins, assets(), known(), plugin(), known()));
    start(&mut app);
    let mut app = warmed(app);
    let append = Append { program: app.program(COMMON), data: app.buffer(&[0]), digit, prepared: default() };
    (app, append)
}

#[test]
fn a_games_own_pass_has_a_place_a_timing_a_queue_and_a_state() {
    let (mut app, append) = app_with_append(2);
    let (data, program) = (append.data, append.program.clone());
    let pipeline = (ClDispatch::default().on_request(), ClQueue::named("other"));
    let pipeline = app.spawn((pipeline, related!(ClPasses[(app.append(data, 1), ClDispatch::over(data))])));
    let pass = app.spawn((append, ClDispatch::default().repeat(2), ClPassOf(pipeline)));
    let run = |app: &mut App| {
        app.get::<ClBuffer>(data).write(0, &[0u32]).unwrap();
        app.get::<ClDispatch>(pipeline).request();
        app.read::<u32>(data)[0]
    };
    assert_eq!((run(&mut app), app.state(pass)), (123, ClKernelState::Ready));
    app.get::<Append>(pass).digit = 5;
    app.restart(default());
    assert_eq!(run(&mut app), 156);

    let reloaded = ClProgram::from_source("test.cl", COMMON.replace("* 10", "* 100"));
    app.world_mut().resource_mut::<Assets<ClProgram>>().insert(&program, reloaded).unwrap();
    app.frames(2);
    assert_eq!(run(&mut app), 10506);

    app.get::<Append>(pass).data = app.spawn(ClBuffer::zeroed::<f32>(1));
    assert_eq!(run(&mut app), 0);
    app.assert_failed(pass, ClErrorKind::Invalid, &["`f32`", "`u32`"]);
}

#[test]
fn a_pass_is_prepared_again_only_when_its_own_memory_changes_size() {
    let (mut app, append) = app_with_append(1);
    let (data, prepared) = (append.data, append.prepared.clone());
    app.spawn(append);
    app.frames(3);
    let before = prepared.load(SeqCst);
    for _ in 0..5 {
        let other = app.buffer(&[0]);
        app.spawn(app.adder(other, 1));
        app.get::<ClBuffer>(data).write(0, &[0u32]).unwrap();
        app.update();
    }
    assert_eq!(prepared.load(SeqCst), before);
    app.get::<ClBuffer>(data).resize(2).unwrap();
    assert_eq!((app.read::<u32>(data), prepared.load(SeqCst)), (vec![11, 1], before + 1));
}

#[test]
fn a_closure_sees_swaps_and_the_clock_and_only_what_it_declares() {
    let mut app = ready_app();
    let [a, b] = [(); 2].map(|()| app.buffer(&[0]));
    let stamp = move || ClClosure::new(move |cx| cx.queue().fill(&cx.buffer(a)?, &[cx.tick() as u32 + 10]).enqueue());
    let pipeline = (ClPipeline::fixed(), ClDispatch::default().swap_each(a, b), related!(ClPasses[stamp().writes(a)]));
    app.spawn(pipeline);
    app.set_frame_time(TICK * 2);
    app.update();
    app.set_frame_time(Duration::ZERO);
    assert_eq!([app.read::<u32>(a), app.read::<u32>(b)], [[10], [11]]);

    let undeclared = app.spawn(stamp().reads(b));
    app.frames(3);
    app.assert_failed(undeclared, ClErrorKind::Invalid, &["closure", "not declared", &a.to_string()]);
}

#[test]
fn clblast_runs_as_a_pass_on_a_range() {
    if is_builtin() {
        return skip("OpenCL library");
    }
    type Ptr = *mut c_void;
    type Scale = unsafe extern "C" fn(usize, f32, Ptr, usize, usize, *mut Ptr, *mut Ptr) -> i32;
    // SAFETY: this is the system's CLBlast.
    let Ok(library) = (unsafe { libloading::Library::new("libclblast.so.1") }) else {
        return skip("CLBlast (libclblast1) beside it");
    };
    // It keeps programs until the process ends, so it stays loaded.
    // SAFETY: the signature is that in clblast_c.h.
    let scale = *unsafe { Box::leak(Box::new(library)).get::<Scale>(b"CLBlastSscal") }.unwrap();
    let mut app = app_with(plugin());
    let data = app.spawn(ClBuffer::zeroed::<f32>(5));
    let range = ClSlice::new(data, 1..4);
    let triple = ClClosure::new(move |cx| {
        let (x, mut queue) = (cx.buffer::<f32>(range)?, cx.queue().as_raw());
        // SAFETY: it scales the range that is declared below, on the pass's queue.
        let status =
            unsafe { cx.foreign(|| scale(x.len(), 3.0, x.as_raw(), x.raw_offset() / 4, 1, &mut queue, null_mut())) }?;
        if status == 0 { Ok(()) } else { Err(ClError::new(ClErrorKind::Driver, format!("CLBlast gave {status}"))) }
    });
    app.spawn(ClFill::new(data, 2f32));
    app.spawn((triple.writes(range), ClQueue::named("blas")));
    assert_eq!(app.read::<f32>(data), [2.0, 6.0, 6.0, 6.0, 2.0]);
}

#[test]
fn a_pass_can_tell_what_its_arguments_are() {
    let field = ClField::of(Entity::PLACEHOLDER, |pair: &[Vec2; 2]| &pair[1]).on_ground();
    assert_eq!(field.within(ElementType::of::<[Vec2; 2]>()).unwrap(), (ElementType::of::<Vec2>(), 8));
    assert!(field.within(ElementType::of::<u32>()).is_err());
    assert!(ClArg::from(field).field().unwrap().is_on_ground());
    assert_eq!(ClArg::from(field).value_type(), None);
    assert_eq!(ClArg::from(1.5f32).value_type(), Some(ElementType::of::<f32>()));
    assert_eq!((Scalar::U32.c_name(), Scalar::U32.size()), ("uint", 4));
}
