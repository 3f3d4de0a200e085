//! Errors, injected beneath the driver layer.

use std::error::Error;

use bevy_opencl::driver::*;

use crate::{double::*, support::*};

/// Uses every sort of command, on two queues.
fn typical_run(context: &Context, program: &Program) -> Result<Vec<u32>, ClError> {
    let (main, second) = (context.queue(), Queue::new(context, context.device(), QueueOptions::default())?);
    let step = context.device().limits().alignment / 4;
    let data = Buffer::<u32>::zeroed(context, step + 4)?;
    let (part, host) = (data.sub_buffer(step..)?, Buffer::host_backed(context, &[1u32, 2, 3, 4])?);
    let mut add = program.kernel("add")?;
    add.set_arg("data", &part)?;
    add.set_arg("amount", Arg::value(&10u32))?;
    let gate = UserEvent::new(context)?;
    let opened = gate.event().clone();
    gate.complete()?;
    second.copy(&host, &part).after([&opened]).enqueue()?;
    let (sender, results) = std::sync::mpsc::channel();
    launch(&main, &add, 4).track()?.event().on_complete(move |result| sender.send(result).unwrap())?;
    results.recv().unwrap()?;
    second.write(&host, [0; 4]).enqueue()?;
    second.fill(&Buffer::<u8>::zeroed(context, 3 << 16)?, &[1, 2, 3]).enqueue()?;
    second.barrier().enqueue()?;
    main.migrate(&data).enqueue()?;
    if context.device().has_images() {
        let image = Image::zeroed(context, ImageType::D2, ImageFormat::RGBA8, [2, 2, 1])?;
        let other = Image::zeroed(context, ImageType::D2, ImageFormat::RGBA8, [2, 2, 1])?;
        Sampler::new(context, false, Addressing::Clamp, Filter::Nearest)?;
        main.copy(&part, &image).enqueue()?;
        assert_eq!(main.map(&image).wait()?[0], 11);
        main.write(&other, main.read(&image).wait()?).enqueue()?;
        main.copy(&other, &image).enqueue()?;
        second.copy(&image, &part).enqueue()?;
    }
    main.map_mut(&part).wait()?[0] = 0;
    drop(second.read(&data).track()?);
    main.read(&part).wait()
}

const RESULT: [u32; 4] = [0, 12, 13, 14];

#[test]
fn a_fault_in_any_command_is_an_error_or_harmless() {
    run_with_double("faults::a_fault_in_any_command_is_an_error_or_harmless", &[], |double| {
        {
            let context = context();
            let program = Program::build(&context, &[ADD], "").unwrap();
            double.fail_each_call(RESULT.to_vec(), || typical_run(&context, &program));
        }
        assert_eq!(double.live_objects(), 0);
    });
}

#[test]
fn a_fault_in_starting_or_ending_is_an_error_or_harmless() {
    run_with_double("faults::a_fault_in_starting_or_ending_is_an_error_or_harmless", &[], |double| {
        let device = device();
        double.fail_each_call((), || {
            Device::all()?.contains(&device).then_some(()).ok_or(Box::<dyn Error>::from("lost"))
        });
        double.fail_each_call((), || {
            let context = Context::new(std::slice::from_ref(&device))?;
            context.queue().read(&Buffer::from_slice(&context, &[1u8; 64])?).track().map(drop)
        });
        if splits(&device, PartitionType::ByCounts) {
            double.fail_each_call(2, || device.split(Partition::ByCounts(vec![1, 1])).map(|parts| parts.len()));
        }
        assert_eq!(double.live_objects(), 0);
    });
}

#[test]
fn a_fault_in_building_is_an_error_or_harmless() {
    run_with_double("faults::a_fault_in_building_is_an_error_or_harmless", &[], |double| {
        let context = context();
        let objects = double.live_objects();
        double.fail_each_call("kernel void add(global uint* data, uint amount)".to_owned(), || {
            let program = Program::build(&context, &[ADD], "")?;
            program.log(context.device())?;
            // SAFETY: the binary is whole, and from this device.
            let loaded =
                unsafe { Program::from_binaries_with_options(&context, &[&program.binary(context.device())?], "") }?;
            loaded.kernel("add")?.group_info(context.device())?;
            Ok::<_, ClError>(program.signatures()[0].to_string())
        });
        assert_eq!(double.live_objects(), objects);
    });
}

#[test]
fn an_error_has_its_call_name_and_code() {
    run_with_double("faults::an_error_has_its_call_name_and_code", &[], |double| {
        let context = context();
        for (code, name, text) in [
            (CL_OUT_OF_RESOURCES, Some("CL_OUT_OF_RESOURCES"), "clFlush failed with CL_OUT_OF_RESOURCES (-5)"),
            (-9999, None, "clFlush failed with an unknown code (-9999)"),
        ] {
            double.fail_call(1, code);
            let error = context.queue().flush().unwrap_err();
            assert_eq!((error.call(), error.code(), error.code_name()), (Some("clFlush"), Some(code), name));
            assert_eq!((error.kind(), error.to_string().as_str()), (ClErrorKind::Driver, text));
        }
        double.fail_next("clBuildProgram", 1, CL_BUILD_PROGRAM_FAILURE);
        refused(Program::build(&context, &[ADD], ""), ClErrorKind::Build, "left no log");
    });
}

#[test]
fn running_out_of_memory_is_retried_once() {
    run_with_double("faults::running_out_of_memory_is_retried_once", &[], |double| {
        let context = context();
        double.fail_next("clCreateBuffer", 1, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert_eq!(read(&context, &buffer(&context, [1u8])), [1]);
        double.fail_next("clCreateBuffer", 2, CL_OUT_OF_HOST_MEMORY);
        refused(Buffer::<u8>::zeroed(&context, 1), ClErrorKind::OutOfMemory, "clCreateBuffer");
    });
}

#[test]
fn a_failed_command_spoils_only_itself() {
    run_with_double("faults::a_failed_command_spoils_only_itself", &[], |double| {
        let context = context();
        let (queue, data) = (context.queue(), buffer(&context, [1u32]));
        double.fail_next_event(CL_OUT_OF_RESOURCES);
        assert_eq!(queue.read(&data).wait().unwrap_err().code(), Some(CL_OUT_OF_RESOURCES));
        double.fail_next_event(CL_OUT_OF_RESOURCES);
        assert!(queue.map(&data).wait().is_err());
        double.fail_next("clEnqueueUnmapMemObject", 1, CL_OUT_OF_RESOURCES);
        drop(queue.map(&data).wait().unwrap());
        assert_eq!(read(&context, &data), [1]);
    });
}

#[test]
fn a_context_outlasts_its_transfers_although_a_wait_fails() {
    run_with_double("faults::a_context_outlasts_its_transfers_although_a_wait_fails", &[], |double| {
        let context = context();
        let (queue, data) = (second_queue(&context), Buffer::<u8>::zeroed(&context, 32 << 20).unwrap());
        let event = queue.read(&data).track().unwrap().into_event();
        double.fail_calls(None, 1, 3, CL_OUT_OF_RESOURCES);
        drop((queue, context));
        double.clear_faults();
        assert!(event.poll().unwrap());
    });
}

#[test]
fn after_a_lost_device_a_new_context_works() {
    run_with_double("faults::after_a_lost_device_a_new_context_works", &[], |double| {
        {
            let context = context();
            let (queue, data) = (second_queue(&context), buffer(&context, 0..1u32 << 16));
            let pending = queue.read(&data).track().unwrap();
            double.lose_device();
            for result in [pending.wait().map(drop), queue.flush(), context.queue().fill(&data, &[0]).enqueue()] {
                assert_eq!(result.unwrap_err().code(), Some(CL_OUT_OF_RESOURCES));
            }
            let fresh = Context::new(context.devices()).unwrap();
            assert_eq!(typical_run(&fresh, &Program::build(&fresh, &[ADD], "").unwrap()).unwrap(), RESULT);
        }
        assert_eq!(double.live_objects(), 0);
    });
}
