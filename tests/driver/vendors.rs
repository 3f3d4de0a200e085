//! What other vendors' drivers do, as the double imitates it, and what the specification leaves undefined.

use std::time::Duration;

use bevy_opencl::driver::{ClErrorKind::*, *};

use crate::{double::*, support::*};

#[test]
fn apple_gets_an_event_for_each_fill() {
    run_with_double("vendors::apple_gets_an_event_for_each_fill", &[APPLE], |double| {
        let context = context();
        let objects = double.live_objects();
        assert_eq!(read(&context, &Buffer::<u32>::zeroed(&context, 3).unwrap()), [0; 3]);
        if context.device().has_images() {
            let image = Image::zeroed(&context, ImageType::D2, ImageFormat::RGBA8, [1; 3]).unwrap();
            assert_eq!(read(&context, &image), [0; 4]);
        }
        // The last read's event waits for the next transfer.
        assert!(double.live_objects() <= objects + 1);
    });
}

#[test]
fn apples_alignment_is_named_and_its_ticks_are_scaled() {
    run_with_double("vendors::apples_alignment_is_named_and_its_ticks_are_scaled", &[APPLE], |_| {
        let context = context();
        let data = Buffer::<u8>::zeroed(&context, 8192).unwrap();
        refused(data.sub_buffer(512..), Invalid, "multiple of 4096 bytes");
        assert_eq!(data.sub_buffer(4096..).unwrap().len(), 4096);

        let queue = Queue::new(&context, context.device(), QueueOptions::default().with_profiling(true)).unwrap();
        let event = queue.marker().track().unwrap().into_event();
        event.wait().unwrap();
        let times = event.timestamps().unwrap();
        assert_eq!(times.ended - times.started, Duration::from_secs(1));
    });
}

#[test]
fn empty_descriptions_count_as_none() {
    run_with_double("vendors::empty_descriptions_count_as_none", &[APPLE], |_| {
        let context = context();
        let (mut add, data) = (kernel(&context, ADD), buffer(&context, [1u32]));
        assert_eq!(add.signature().params, None);
        refused(add.set_arg(0, &data), Unsupported, "`set_arg_unchecked`");
    });
}

#[test]
fn a_binary_is_loaded_with_its_options() {
    run_with_double("vendors::a_binary_is_loaded_with_its_options", &[], |double| {
        let (context, options) = (context(), "-D N=21 -cl-mad-enable");
        let program = Program::build(&context, &["kernel void k(global int *x) { *x = N; }"], options).unwrap();
        let (built_with, binary) = (double.last_build_options(), program.binary(context.device()).unwrap());
        // SAFETY: the binary is whole, and from this device.
        let loaded = unsafe { Program::from_binaries_with_options(&context, &[&binary], options) }.unwrap();
        assert_eq!((double.last_build_options(), loaded.signatures().len()), (built_with, 1));
    });
}

#[test]
fn pipes_and_device_queues_are_refused() {
    for (mode, words) in [(PIPE, "`add` takes `pipe uint data`"), (DEVICE_QUEUE, "`add` takes `queue_t amount`")] {
        run_with_double("vendors::pipes_and_device_queues_are_refused", &[mode], |_| {
            refused(Program::build(&context(), &[ADD], "").unwrap().kernel("add"), Unsupported, words);
        });
    }
}

#[test]
fn a_typedef_that_the_compiler_cannot_explain_is_refused() {
    run_with_double("vendors::a_typedef_that_the_compiler_cannot_explain_is_refused", &[], |double| {
        let source = "typedef int Count; // Not a sampler_t.\nkernel void k(Count count) {}";
        let context = context();
        Program::build(&context, &[source], "").unwrap();
        double.fail_calls(Some("clBuildProgram"), 2, 1, CL_BUILD_PROGRAM_FAILURE);
        refused(Program::build(&context, &[source], ""), Build, "cannot say whether {\"Count\"}");
    });
}

#[test]
fn a_hung_gpu_is_found_although_polling_hides_it() {
    require!(device().platform().name() != "NVIDIA CUDA", "driver that finds hangs by waiting");
    run_with_double("vendors::a_hung_gpu_is_found_although_polling_hides_it", &[INTEL_GPU], |double| {
        let event = context().queue().marker().track().unwrap().into_event();
        double.lose_device();
        assert_eq!(event.poll(), Ok(false));
        assert_eq!(event.wait().unwrap_err().code(), Some(CL_OUT_OF_RESOURCES));
    });
}

#[test]
fn rusticl_without_a_device_names_its_variable() {
    run_with_double("vendors::rusticl_without_a_device_names_its_variable", &[IDLE_RUSTICL], |_| {
        refused(Device::all(), Unavailable, "RUSTICL_ENABLE");
    });
}

#[test]
fn a_device_that_is_gone_is_not_blamed_on_a_missing_driver() {
    run_with_double("vendors::a_device_that_is_gone_is_not_blamed_on_a_missing_driver", &[REMOTE], |double| {
        drop(context());
        double.lose_device();
        let message = Context::best().unwrap_err().to_string();
        assert!(message.contains("lost its device") && !message.contains("install"), "{message}");
    });
}

const SHIFT: &str = "kernel void shift(global const uchar *from, global uchar *to) {
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}";

#[test]
fn a_kernel_may_not_write_a_sub_buffer_that_overlaps_another_argument() {
    let context = context();
    let step = context.device().limits().alignment;
    let (queue, mut shift, data) = (context.queue(), kernel(&context, SHIFT), buffer(&context, vec![1u8; 4 * step]));
    let mut run = |from: std::ops::Range<usize>, to: std::ops::Range<usize>| {
        shift.set_arg("from", &data.sub_buffer(from.start * step..from.end * step)?)?;
        shift.set_arg("to", &data.sub_buffer(to.start * step..to.end * step)?)?;
        launch(&queue, &shift, step).enqueue()
    };
    refused(run(1..3, 2..4), Argument, "may write `to`, which overlaps `from`");
    refused(run(1..4, 0..2), Argument, "overlaps");
    refused(run(1..4, 2..3), Argument, "overlaps");
    refused(run(0..4, 1..2), Argument, "overlaps");
    // Ranges that lie apart, and that start together.
    for (from, to) in [(0..1, 1..2), (1..2, 2..3), (2..3, 2..4), (3..4, 3..4)] {
        run(from, to).unwrap();
    }
    assert_eq!(read(&context, &data), [1, 2, 4, 2].map(|value| vec![value; step]).concat());
}

#[test]
fn a_mapped_region_has_no_gaps_to_write_in() {
    let context = context();
    require!(context.device().has_images(), "images");
    let image = Image::zeroed(&context, ImageType::D3, ImageFormat::RGBA8, [5, 4, 3]).unwrap();
    let region = image.region([1, 1, 1], [2; 3]).unwrap();
    let mut mapping = context.queue().map_mut(&region).wait().unwrap();
    assert_eq!((mapping.len(), mapping.pitches()), (32, [8, 16]));
    mapping.fill(7);
    drop(mapping);
    assert_eq!(read(&context, &region), [7; 32]);
    assert_eq!(read(&context, &image).iter().filter(|&&byte| byte != 0).count(), 32);
}

/// Makes families of sub-buffers that overlap, writes two that lie apart at a time, and drops them in any order.
fn use_and_release_sub_buffers() {
    let context = context();
    let source =
        "kernel void both(global uchar *a, global uchar *b) { a[get_global_id(0)]++; b[get_global_id(0)] += 2; }";
    let (mut both, step) = (kernel(&context, source), context.device().limits().alignment);
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..30 {
        let (data, mut expected) = (Buffer::<u8>::zeroed(&context, 8 * step).unwrap(), vec![0u8; 8 * step]);
        let mut family = Vec::new();
        for _ in 0..4 {
            for (index, first) in [1, 5].into_iter().enumerate() {
                let start = (first + rng.usize(..2)) * step;
                family.push(data.sub_buffer(start..start + rng.usize(16..2 * step)).unwrap());
                both.set_arg(index, &family[family.len() - 1]).unwrap();
                expected[start..][..16].iter_mut().for_each(|byte| *byte += 1 + index as u8);
            }
            launch(&context.queue(), &both, 16).enqueue().unwrap();
        }
        assert_eq!(read(&context, &data), expected);
        both.clear_args();
        rng.shuffle(&mut family);
    }
}

#[test]
fn sub_buffers_that_overlap_are_released_in_any_order() {
    use_and_release_sub_buffers();
}

#[test]
fn on_nvidia_sub_buffers_are_few_and_go_newest_first() {
    let test = "vendors::on_nvidia_sub_buffers_are_few_and_go_newest_first";
    run_with_double(test, &[NVIDIA], |double| {
        use_and_release_sub_buffers();
        assert_eq!(double.live_objects(), 0);
        let context = context();
        let step = context.device().limits().alignment;
        let (data, made) = (Buffer::<u8>::zeroed(&context, step + 1024).unwrap(), double.calls_of("clCreateSubBuffer"));
        (1..=1024).for_each(|len| assert_eq!(data.sub_buffer(step..step + len).unwrap().len(), len));
        assert_eq!(double.calls_of("clCreateSubBuffer") - made, 11);
    });
}

#[test]
fn one_struct_argument_can_be_assigned_into_another() {
    let source = "typedef struct { float2 position; float age; uchar flags[4]; } Spark;
        typedef struct { float4 rest[5]; Spark sparks[2]; ulong id; short grid[4]; } Emitter;
        kernel void emit(global Emitter *out, Emitter emitter, Spark spark) {
            emitter.sparks[1] = spark;
            emitter.id++;
            *out = emitter;
        }";
    let context = context();
    let (mut emit, out) = (kernel(&context, source), buffer(&context, [0u32; 32]));
    let (mut emitter, spark): ([u32; 32], _) = (std::array::from_fn(|word| word as u32), [101u32, 102, 103, 104]);
    emit.set_arg("out", &out).unwrap();
    emit.set_arg("emitter", Arg::value(&emitter)).unwrap();
    emit.set_arg("spark", Arg::value(&spark)).unwrap();
    launch(&context.queue(), &emit, 1).enqueue().unwrap();
    emitter[24..28].copy_from_slice(&spark);
    emitter[28] += 1;
    assert_eq!(read(&context, &out), emitter);
}

#[test]
fn a_compiler_that_clvk_only_claims_is_found_out() {
    run_with_double("vendors::a_compiler_that_clvk_only_claims_is_found_out", &[CLVK_WITHOUT_CLSPV], |double| {
        refused(Device::all(), Unavailable, "cannot build a kernel");
        let builds = double.calls_of("clBuildProgram");
        refused(Context::best(), Unavailable, "cannot build a kernel");
        assert_eq!((double.calls_of("clBuildProgram"), double.live_objects()), (builds, 0));
    });
}

#[test]
fn a_mapping_is_aligned_wherever_the_driver_puts_it() {
    run_with_double("vendors::a_mapping_is_aligned_wherever_the_driver_puts_it", &[UNALIGNED], |_| {
        let context = context();
        let (queue, data) = (context.queue(), buffer(&context, [1u64, 2, 3]));
        let mut mapping = queue.map_mut(&data).wait().unwrap();
        assert!(mapping.as_ptr().is_aligned());
        mapping[1] += 10;
        drop(mapping);
        queue.map_discarding(&data.slice(2..).unwrap()).wait().unwrap()[0] += 7;
        assert_eq!(*queue.map(&data).wait().unwrap(), [1, 12, 7]);
    });
}

#[test]
#[cfg(feature = "ocl")]
fn on_nvidia_sub_buffers_wait_for_one_that_ocl_holds() {
    run_with_double("vendors::on_nvidia_sub_buffers_wait_for_one_that_ocl_holds", &[NVIDIA], |double| {
        let context = context();
        let step = context.device().limits().alignment;
        let data = Buffer::<u8>::zeroed(&context, 4 * step).unwrap();
        let [older, newer] = [step, 2 * step].map(|start| data.sub_buffer(start..).unwrap());
        let held = newer.to_ocl().unwrap();
        context.queue().finish().unwrap();
        drop((older, newer, data));
        assert_eq!(double.calls_of("clReleaseMemObject"), 0);
        drop((held, context));
        assert_eq!(double.live_objects(), 0);
    });
}
