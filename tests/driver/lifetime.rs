//! Without an `App`, each object is released once, when its last user goes.

use std::any::Any;

use bevy_opencl::driver::*;

use crate::{double::run_with_double, support::*};

#[test]
fn everything_is_released_once_in_any_order() {
    run_with_double("lifetime::everything_is_released_once_in_any_order", &[], |double| {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..10 {
            let context = context();
            let step = context.device().limits().alignment;
            let (queue, data) = (second_queue(&context), Buffer::<u32>::zeroed(&context, 2 * step).unwrap());
            let (part, host) = (data.sub_buffer(step..).unwrap(), Buffer::host_backed(&context, &[1u8; 9]).unwrap());
            let add = adder(&context, &part, 1);
            let mut objects: Vec<Box<dyn Any>> = vec![
                Box::new(launch(&queue, &add, step).track().unwrap()),
                Box::new(queue.read(&data).track().unwrap()),
                Box::new(context.queue().map(&host).track().unwrap()),
                Box::new(UserEvent::new(&context).unwrap()),
            ];
            if context.device().has_images() {
                objects.push(Box::new(Image::zeroed(&context, ImageType::D2, ImageFormat::RGBA8, [4, 4, 1]).unwrap()));
                objects.push(Box::new(Image::from_buffer(&context, &data, ImageFormat::RGBA8).unwrap()));
                objects.push(Box::new(Sampler::new(&context, true, Addressing::Repeat, Filter::Linear).unwrap()));
            }
            objects.extend([Box::new(context) as Box<dyn Any>, Box::new(queue), Box::new(data), Box::new(part)]);
            objects.extend([Box::new(host) as Box<dyn Any>, Box::new(add)]);
            rng.shuffle(&mut objects);
            assert!(double.live_objects() > 8);
            drop(objects);
            assert_eq!(double.live_objects(), 0);
        }
        assert_eq!(double.calls_of("clReleaseDevice"), 0);
    });
}

#[test]
fn a_kernel_keeps_its_arguments_alive() {
    run_with_double("lifetime::a_kernel_keeps_its_arguments_alive", &[], |double| {
        let context = context();
        let add = adder(&context, &Buffer::zeroed(&context, 1024).unwrap(), 1);
        launch(&context.queue(), &add, 1024).wait().unwrap();
        assert_eq!((context.stats().live_objects, context.stats().device_bytes), (3, 4096));
        drop(add);
        assert_eq!((context.stats(), double.calls_of("clReleaseMemObject")), (Stats::default(), 1));
    });
}

#[test]
fn events_do_not_pile_up() {
    run_with_double("lifetime::events_do_not_pile_up", &[], |double| {
        let context = context();
        let (queues, data) = ([context.queue(), second_queue(&context)], buffer(&context, [0u32]));
        for round in 0..500 {
            queues[round % 2].write(&data, [round as u32]).enqueue().unwrap();
            assert_eq!(queues[round / 2 % 2].read(&data).wait().unwrap(), [round as u32]);
        }
        assert!(double.live_objects() < 12, "{} objects", double.live_objects());
    });
}

#[test]
fn a_read_outlives_its_buffer_and_its_context() {
    let context = context();
    let data = buffer(&context, 0..1u32 << 20);
    drop(context.queue().read(&data).track().unwrap());
    let pending = second_queue(&context).read(&data).track().unwrap();
    drop((data, context));
    assert!(pending.wait().unwrap().into_iter().eq(0..1 << 20));
}

#[test]
fn the_double_notices_misuse() {
    type Release = unsafe extern "C" fn(*mut std::ffi::c_void) -> i32;
    run_with_double("lifetime::the_double_notices_misuse", &[], |double| {
        let context = context();
        let data = buffer(&context, [0u32]);
        // SAFETY: the double refuses all that follows the first release, so the driver never sees it.
        unsafe {
            assert_eq!(double.function::<Release>("clReleaseMemObject")(data.as_raw()), 0);
            assert_ne!(double.function::<Release>("clReleaseDevice")(context.device().as_raw()), 0);
        }
        assert!(context.queue().read(&data).wait().is_err());
        drop(data);
        assert_eq!(double.breaches(), 3);
        double.forgive_breaches();
    });
}
