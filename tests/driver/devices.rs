//! Finding, choosing and splitting devices.

use std::thread;

use bevy_opencl::driver::{ClErrorKind::*, *};

use crate::{double, double::run_with_double, support::*};

#[test]
fn platforms_and_devices_describe_themselves() {
    let device = device();
    let (platform, limits) = (device.platform(), device.limits());
    assert!(platform.devices().unwrap().contains(&device));
    // The built-in device is no installed driver.
    assert_eq!(Platform::all().unwrap().contains(platform), !device.is_builtin());
    for text in [platform.name(), platform.vendor(), device.name(), device.vendor()] {
        assert!(!text.is_empty() && !text.contains('\0'));
    }
    assert!(platform.profile().ends_with("_PROFILE") && device.profile().ends_with("_PROFILE"));
    assert!(platform.version().at_least(1, 2) && device.version().at_least(1, 2) && device.c_version().at_least(1, 2));
    assert!(device.driver_version().major() > 0 && device.version().to_string().starts_with("OpenCL "));
    let version = device.version();
    assert!(version.to_string().contains(&format!("{}.{}", version.major(), version.minor())));
    assert_eq!(platform.extensions().iter().any(|name| name == "cl_khr_icd"), !device.is_builtin());
    assert!(device.extensions().iter().all(|name| device.has_extension(name)) && !device.has_extension("cl_"));
    assert!(
        limits.compute_units > 0 && limits.group_extent.iter().all(|extent| (1..=limits.group_size).contains(extent))
    );
    assert!(limits.allocation <= limits.global_memory && limits.local_memory >= 1024);
    assert!(limits.alignment.is_power_of_two() && (limits.image_2d[0] >= 2048) == device.has_images());
}

#[test]
fn the_compiler_agrees_with_the_devices_features() {
    let context = context();
    let source = "kernel void features(global int *has) {
        #ifdef cl_khr_fp64
        has[0] = 1;
        #endif
        #ifdef __ENDIAN_LITTLE__
        has[1] = 1;
        #endif
    }";
    let (mut features, has) = (kernel(&context, source), buffer(&context, [0i32; 2]));
    features.set_arg(0, &has).unwrap();
    launch(&context.queue(), &features, 1).enqueue().unwrap();
    let device = context.device();
    assert_eq!(read(&context, &has), [device.has_doubles(), device.is_little_endian()].map(i32::from));
}

#[test]
fn discovery_can_start_on_many_threads_at_once() {
    run_with_double("devices::discovery_can_start_on_many_threads_at_once", &[], |_| {
        let threads: Vec<_> = (0..8).map(|_| thread::spawn(|| context().device().clone())).collect();
        let devices: Vec<_> = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
        assert!(devices.iter().all(|device| *device == devices[0]));
    });
}

#[test]
fn a_device_is_found_by_name() {
    let device = device();
    assert_eq!(Device::named(&device.name().to_uppercase()).unwrap().name(), device.name());
    refused(Device::named("an abacus"), Unavailable, device.name());
    refused(Context::new(&[]), Unavailable, "no OpenCL device");
    assert_eq!(Context::new(&[device.clone(), device.clone()]).unwrap().devices(), [device]);
}

#[test]
fn what_is_missing_is_named_with_its_hint() {
    for (env, words) in [
        (("BEVY_OPENCL_LIBRARY", "no-such-library"), "no OpenCL library could be loaded"),
        (double::NO_PLATFORM, "no OpenCL platform is installed"),
        (double::NO_DEVICE, "has no device"),
        (double::OLD_DEVICE, "OpenCL 1.1, which is older than 1.2"),
    ] {
        run_with_double("devices::what_is_missing_is_named_with_its_hint", &[env], |double| {
            refused(Context::best(), Unavailable, words);
            refused(Context::best(), Unavailable, "install");
            assert_eq!(double.live_objects(), 0);
        });
    }
}

#[test]
fn a_platform_without_devices_is_no_error() {
    run_with_double("devices::a_platform_without_devices_is_no_error", &[double::NO_DEVICE], |_| {
        assert_eq!(Platform::all().unwrap()[0].devices().unwrap(), []);
    });
}

#[test]
fn the_environment_names_the_device() {
    run_with_double("devices::the_environment_names_the_device", &[("BEVY_OPENCL_DEVICE", "an abacus")], |_| {
        refused(Context::best(), Unavailable, "BEVY_OPENCL_DEVICE: no OpenCL device has `an abacus`");
    });
}

#[test]
fn earlier_preferences_outrank_later_ones() {
    let root = device();
    require!(splits(&root, PartitionType::Equally), "sub-devices");
    let part = root.split(Partition::Equally(1)).unwrap().remove(0);
    let devices = [part.clone(), root.clone()];
    let ties =
        [Preference::Type(root.device_type()), Preference::Doubles, Preference::Images, Preference::OutOfOrderQueues];
    assert_eq!(rank(&devices, &ties), devices);
    assert_eq!(rank(&devices, &[Preference::NativeDriver, Preference::DedicatedMemory]), devices);
    assert_eq!(rank(&devices, Preference::FASTEST)[0], root);
    assert_eq!(rank(&devices, &[Preference::Device(part.clone()), Preference::ComputeUnits])[0], part);
    assert_eq!(rank(&devices, &[Preference::ComputeUnits, Preference::Device(part)])[0], root);
}

#[test]
fn a_root_device_has_no_parent_and_refuses_splits_that_it_lacks() {
    let root = device();
    assert_eq!((root.parent(), root.partition()), (None, None));
    let kind = |way| if root.partition_types().unwrap().contains(&way) { Invalid } else { Unsupported };
    refused(root.split(Partition::Equally(0)), kind(PartitionType::Equally), root.name());
    refused(root.split(Partition::ByCounts(vec![u32::MAX, 1])), kind(PartitionType::ByCounts), root.name());
    refused(root.split(Partition::ByCounts(vec![])), kind(PartitionType::ByCounts), root.name());
    if !root.affinity_domains().unwrap().contains(&AffinityDomain::L4Cache) {
        refused(root.split(Partition::ByAffinity(AffinityDomain::L4Cache)), Unsupported, "L4Cache");
    }
}

#[test]
fn a_device_splits_equally() {
    let root = device();
    require!(splits(&root, PartitionType::Equally), "sub-devices");
    let parts = root.split(Partition::Equally(1)).unwrap();
    assert_eq!(parts.len(), root.limits().compute_units as usize);
    for part in &parts {
        assert_eq!((part.parent(), part.partition()), (Some(&root), Some(&Partition::Equally(1))));
        assert_eq!(part.limits().compute_units, 1);
    }
}

#[test]
fn the_next_affinity_domain_is_resolved() {
    require!(device().partition_types().unwrap().into_iter().any(|way| splits(&device(), way)), "sub-devices");
    run_with_double("devices::the_next_affinity_domain_is_resolved", &[double::EXOTIC], |_| {
        let root = device();
        assert_eq!(root.partition_types().unwrap(), [PartitionType::ByAffinity]);
        assert_eq!(root.affinity_domains().unwrap(), [AffinityDomain::L2Cache, AffinityDomain::Next]);
        refused(root.split(Partition::ByAffinity(AffinityDomain::Numa)), Unsupported, "Numa");
        let parts = root.split(Partition::ByAffinity(AffinityDomain::Next)).unwrap();
        assert_eq!(parts.len(), root.limits().compute_units as usize);
        assert_eq!(parts[1].partition(), Some(&Partition::ByAffinity(AffinityDomain::L2Cache)));
    });
}

#[test]
fn a_feature_that_the_device_lacks_is_an_error_that_says_so() {
    run_with_double("devices::a_feature_that_the_device_lacks_is_an_error_that_says_so", &[double::PLAIN], |_| {
        let context = context();
        let (device, unordered) = (context.device(), QueueOptions::default().with_out_of_order(true));
        refused(Queue::new(&context, device, unordered), Unsupported, "no out-of-order queues");
        refused(device.split(Partition::Equally(1)), Unsupported, "cannot be split");
        refused(Image::zeroed(&context, ImageType::D2, ImageFormat::RGBA8, [1; 3]), Unsupported, "no images");
        refused(Sampler::new(&context, true, Addressing::Clamp, Filter::Linear), Unsupported, "no images");
        assert_eq!(ImageFormat::supported(&context, ImageType::D2, Access::ReadOnly).unwrap(), []);
        refused(kernel(&context, ADD).set_arg(0, Arg::null()), Unsupported, "set_arg_unchecked");
    });
}

#[test]
fn devices_of_two_platforms_share_no_context() {
    let (ours, devices) = (device(), Device::all().unwrap());
    let Some(other) = devices.iter().find(|device| device.platform() != ours.platform()) else {
        return skip("neighbour on another platform");
    };
    refused(Context::new(&[ours, other.clone()]), Invalid, "two platforms");
}

#[test]
fn two_sub_devices_share_a_context_and_are_released() {
    require!(splits(&device(), PartitionType::ByCounts), "sub-devices");
    run_with_double("devices::two_sub_devices_share_a_context_and_are_released", &[], |double| {
        {
            let root = device();
            let parts = root.split(Partition::ByCounts(vec![1, 1])).unwrap();
            let context = Context::new(&parts).unwrap();
            assert_eq!(context.devices(), parts);
            refused(Queue::new(&context, &root, QueueOptions::default()), Invalid, "not one of");

            let program = Program::build(&context, &[ADD], "").unwrap();
            refused(program.binary(&root), Invalid, "not built for");
            let (mut add, data) = (program.kernel("add").unwrap(), buffer(&context, [0u32; 64]));
            add.set_arg("data", &data).unwrap();
            add.set_arg("amount", Arg::value(&1u32)).unwrap();
            for part in &parts {
                assert!(!program.binary(part).unwrap().is_empty() && !program.log(part).unwrap().contains("error"));
                assert!(add.group_info(part).unwrap().max_size > 0);
                launch(&Queue::new(&context, part, QueueOptions::default()).unwrap(), &add, 64).enqueue().unwrap();
            }
            assert_eq!(read(&context, &data), [2; 64]);
        }
        assert_eq!((double.live_objects(), double.calls_of("clReleaseDevice")), (0, 2));
    });
}
