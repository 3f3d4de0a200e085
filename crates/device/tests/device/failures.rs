//! Mistakes and failures are errors that name their cause.

use std::fmt::Debug;

use bevy_opencl_device::{Adapter, Arg, Capabilities, Device, Error, Result, Rows, WorkSize};

use crate::support::{buffer, device, kernel, launch, read, web_device};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn bad_transfers_are_refused_and_lose_nothing() {
    let (device, queue) = (device(), device().queue());
    let data = buffer(device, &[5u8; 10]);
    assert_refused(device.buffer(0), "at least one byte");
    assert_refused(device.buffer(u64::MAX), "this device allows");
    assert_refused(data.sub_buffer(4, 4), "a multiple of");
    assert_refused(data.sub_buffer(0, 11), "not inside");
    assert_refused(queue.write(&data, 8, &[0; 4]), "4 bytes at 8 are not inside a buffer of 10");
    assert_refused(queue.read(&data, u64::MAX, 2), "not inside");
    assert_refused(queue.copy(&data, 0, &data, 1, 10), "not inside");
    assert_refused(queue.fill(&data, 0, 10, &[1; 4]), "cannot fill");
    assert_refused(queue.fill(&data, 0, 10, &[]), "cannot fill");
    let (packed, huge) = (Rows::packed(0, [2, 2, 1]), Rows { offset: 0, row_pitch: u64::MAX, slice_pitch: 0 });
    assert_refused(queue.copy_rows(&data, packed, &data, huge, [2, 2, 1]), "not inside");
    assert_refused(queue.copy_rows(&data, packed, &data, packed, [3, 2, 1]), "overlap");
    assert_refused(web_device().queue().write(&data, 0, &[1]), "another device");
    assert_eq!(read::<u8>(device, &data), [5; 10]);
}

#[test]
fn bad_launches_are_refused_by_name() {
    let source = "kernel void test(global int *out, float dt, local int *room) { room[get_local_id(0)] = dt; \
                  barrier(CLK_LOCAL_MEM_FENCE); *out = *room; }";
    let (kernel, out) = (kernel(device(), source, ""), buffer(device(), &[0]));
    let (out, dt, room, one) = (Arg::Buffer(&out), Arg::value(&1f32), Arg::Local(64), WorkSize::new([1]));
    assert_refused(kernel.prepare(&[out], one), "kernel `test`: it takes 3 arguments, not 1");
    assert_refused(kernel.prepare(&[out, Arg::value(&1f64), room], one), "`dt` is `float`, which needs a value of 4");
    assert_refused(kernel.prepare(&[dt, dt, room], one), "needs a buffer");
    assert_refused(kernel.prepare(&[out, dt, Arg::Local(0)], one), "local memory");
    assert_refused(kernel.prepare(&[out, dt, Arg::Local(1 << 20)], one), "local memory");
    assert_refused(kernel.prepare(&[out, dt, Arg::Local(u32::MAX)], one), "local");
    let args = [out, dt, room];
    assert_refused(kernel.prepare(&args, WorkSize::new([10]).with_group([4])), "do not divide");
    assert_refused(kernel.prepare(&args, one.with_group([0])), "do not divide");
    assert_refused(kernel.prepare(&args, WorkSize::new([1 << 20]).with_group([1 << 20])), "exceed");
    assert_refused(kernel.prepare(&args, one.with_offset([u32::MAX])), "32 bits");
    assert_refused(kernel.prepare(&args, WorkSize { dimensions: 4, ..one }), "dimensions");
    let mut launch = kernel.prepare(&args, one).unwrap();
    assert_refused(launch.set_value(0, &[0; 4]), "needs a buffer");
    assert_refused(launch.set_value(3, &[0; 4]), "no argument 3");
    assert_refused(launch.set_size(WorkSize::new([8])), "was prepared for groups of [1, 1, 1]");
    assert_refused(web_device().queue().launch(&launch), "another device");
}

#[test]
fn too_many_buffers_are_refused_by_name() {
    let parameters = Vec::from_iter((0..9).map(|index| format!("global int *p{index}"))).join(", ");
    let body = String::from_iter((0..9).map(|index| format!("*p{index} = 1;")));
    let kernel = kernel(web_device(), &format!("kernel void test({parameters}) {{ {body} }}"), "");
    let buffers = Vec::from_iter((0..9).map(|_| web_device().buffer(4).unwrap()));
    let launch = kernel.prepare(&Vec::from_iter(buffers.iter().map(Arg::Buffer)), WorkSize::new([1]));
    assert_refused(launch, "kernel `test`: the number of buffers and images is 9, and this device allows 8");
}

#[test]
fn a_bad_program_gives_its_log() {
    assert_refused(device().build("game.cl", "kernel void test() {\n  missing = 1;\n}", ""), "game.cl:2:3");
    assert_refused(device().build("game.cl", "kernel void step_all() {}", "").unwrap().kernel("step"), "step_all");
}

#[test]
fn an_error_of_wgpu_fails_the_device_and_does_not_panic() {
    let device = Device::open().unwrap();
    let data = buffer(&device, &[1u32]);
    let readback = device.queue().read(&data, 0, 4).unwrap();
    data.raw().destroy();
    assert_refused(device.queue().flush(), "destroyed");
    assert_refused(readback.to_vec::<u32>(), "destroyed");
    assert_refused(device.buffer(4), "destroyed");
}

#[test]
fn a_lost_device_never_reports_success() {
    let device = Device::open().unwrap();
    let data = buffer(&device, &[1u32]);
    device.queue().finish().unwrap();
    device.raw().0.destroy();
    let result = device.queue().write(&data, 0, &[0; 4]).and_then(|()| device.queue().finish());
    assert!(matches!(result, Err(Error::Lost | Error::Wgpu(_))), "{result:?}");
}

#[test]
fn threads_share_an_adapter_s_wgpu_device_until_it_is_lost() {
    let adapter = Adapter::find(Capabilities::Adapter).unwrap();
    let open = || adapter.open().unwrap();
    let devices = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(open)).map(|thread| thread.join().unwrap()));
    assert!(devices.iter().all(|device| device.raw().0 == devices[0].raw().0));

    let data = buffer(&devices[0], &[1u32]);
    data.raw().destroy();
    assert_refused(devices[0].queue().flush(), "destroyed");
    assert_eq!(read::<u32>(&devices[1], &buffer(&devices[1], &[2u32])), [2]);

    devices[1].raw().0.destroy();
    _ = devices[1].raw().0.poll(wgpu::PollType::wait_indefinitely());
    assert!(devices[2].queue().finish().is_err());
    let fresh = open();
    assert_eq!(read::<u32>(&fresh, &buffer(&fresh, &[3u32])), [3]);
}

/// lavapipe 22 ends a work-item's loops after 65,535 rounds in all.
#[test]
fn long_loops_run_whole_or_fail_by_name() {
    let source = "kernel void test(global uint *out, uint rounds) {
        uint id = get_global_id(0), x = 1;
        for (uint outer = 0; outer < id; outer++) {
            for (uint round = 0; round < rounds; round++) x = x * x + round;
        }
        if (id != 3) return;
        *out = x;
    }";
    let device = Device::open().unwrap();
    let (kernel, out, queue) = (kernel(&device, source, ""), buffer(&device, &[0u32]), device.queue());
    for rounds in [20_000u32, 30_000, 10] {
        launch(&device, &kernel, &[Arg::Buffer(&out), Arg::value(&rounds)], WorkSize::new([4]));
        let result = queue.read(&out, 0, 4).and_then(|read| queue.finish().and(read.to_vec::<u32>()));
        let faults = Vec::from_iter(queue.take_faults().unwrap().iter().map(ToString::to_string));
        if rounds == 30_000 && device.info().features.limited_loops {
            assert!(matches!(&faults[..], [fault] if fault.contains("kernel `test` (test.cl:1): it loops for longer")));
        } else {
            assert_eq!(faults, [""; 0]);
            let expected = (0..3 * rounds).fold(1u32, |x, step| x.wrapping_mul(x).wrapping_add(step % rounds));
            assert_eq!(result.unwrap(), [expected]);
        }
    }
}
