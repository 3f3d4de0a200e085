//! The checks: accesses out of bounds and false assertions are reported, and stop nothing.

use bevy_opencl_device::{
    Arg, Capabilities, ChannelOrder, ChannelType, Device, Fault, FaultKind, Format, WorkSize,
    compiler::{ImageKind, Memory},
};

use crate::support::{buffer, kernel, launch, read};

const CHECKS: &str = "-bcl-checks";

/// A device of the test's own, so that no other takes its faults.
fn own_device() -> Device {
    Device::open_with(Capabilities::WebGpu).unwrap()
}

fn faults(device: &Device) -> Vec<Fault> {
    device.queue().finish().unwrap();
    device.queue().take_faults().unwrap()
}

#[track_caller]
fn only_fault(device: &Device) -> Fault {
    let mut faults = faults(device);
    assert_eq!(faults.len(), 1, "{faults:#?}");
    faults.remove(0)
}

#[test]
fn a_write_past_the_end_is_reported_and_dropped() {
    let source = "kernel void test(global float *out) {\n  out[get_global_id(0)] = get_global_id(0);\n}";
    let device = own_device();
    let (kernel, out) = (kernel(&device, source, CHECKS), buffer(&device, &[0f32; 7]));
    launch(&device, &kernel, &[Arg::Buffer(&out)], WorkSize::new([8]));
    assert_eq!(
        only_fault(&device).to_string(),
        "kernel `test` (test.cl:2): work-item 7 writes index 7 of argument `out`, whose length is 7; test the index first"
    );
    assert_eq!(read::<f32>(&device, &out), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    launch(&device, &kernel, &[Arg::Buffer(&out)], WorkSize::new([7]));
    assert_eq!(faults(&device), []);
}

#[test]
fn every_kind_of_memory_and_access_is_checked() {
    use Memory::*;
    // `a` has 10 ints, `b` 20, `bodies` 3 and `room` 5. The statement is right for the first `i`, and wrong for the second.
    let cases = [
        ("*b = a[i];", [9, 10], (false, "a", Argument, 10, 10)),
        ("a[i] = 1;", [0, -1], (true, "a", Argument, -1, 10)),
        ("a[i] = 1;", [0, 1 << 30], (true, "a", Argument, 1 << 30, 10)),
        ("*b = (a + 3)[i];", [-3, i32::MIN], (false, "a", Argument, i64::from(i32::MIN) + 3, 10)),
        ("if (i) a[1 << 30] = 1;", [0, 1], (true, "a", Argument, 1 << 30, 10)),
        ("atomic_inc(a + i);", [9, 77], (true, "a", Argument, 77, 10)),
        ("*b = vload4(i, a).w;", [1, 2], (false, "a", Argument, 11, 10)),
        ("((global int4 *)a)[i] = 1;", [1, 2], (true, "a", Argument, 10, 10)),
        ("((global char *)a)[i] = 1;", [39, 40], (true, "a", Argument, 10, 10)),
        ("bodies[i].mass = 1;", [2, 3], (true, "bodies", Argument, 3, 3)),
        ("bodies[0] = bodies[i];", [2, 9], (false, "bodies", Argument, 9, 3)),
        ("for (global int *p = a; p < a + i; p++) *p = 1;", [10, 12], (true, "a", Argument, 10, 10)),
        ("(i & 1 ? a : b)[i] = 1;", [18, 201], (true, "a", Argument, 201, 10)),
        ("(i & 1 ? a : b)[i] = 1;", [9, -200], (true, "b", Argument, -200, 20)),
        ("room[i] = 1; *b = room[0];", [4, 5], (true, "room", Argument, 5, 5)),
        ("local int tile[4][4]; tile[i][1] = 1; *b = tile[0][0];", [3, 4], (true, "tile", Local, 17, 16)),
        ("local int x[32], y[32]; (i & 1 ? x : y)[i] = 1;", [31, 65], (true, "x", Local, 65, 32)),
        ("short own[3] = {1, 2, 3}; *b = own[i];", [2, 3], (false, "own", Private, 3, 3)),
        ("int own[3] = {0}; if (i) own[3] = 1; *b = own[0];", [0, 1], (true, "own", Private, 3, 3)),
        ("*b = table[i];", [1, 2], (false, "table", Constant, 2, 2)),
    ];
    let device = own_device();
    let [a, b, bodies] = [40, 80, 96].map(|bytes| device.buffer(bytes).unwrap());
    for (statement, [right, wrong], expected) in cases {
        let source = format!(
            "typedef struct {{ float4 at; float mass; }} Body; constant int table[] = {{5, 6}};
            kernel void test(global int *a, global int *b, global Body *bodies, local int *room, int i) {{
                {statement}
            }}"
        );
        let kernel = kernel(&device, &source, CHECKS);
        for i in [right, wrong, right] {
            let args = [Arg::Buffer(&a), Arg::Buffer(&b), Arg::Buffer(&bodies), Arg::Local(20), Arg::value(&i)];
            launch(&device, &kernel, &args, WorkSize::new([1]));
        }
        let fault = only_fault(&device);
        let FaultKind::OutOfBounds { is_write, name, memory, index, length, .. } = &fault.kind else {
            panic!("{fault}")
        };
        assert_eq!(((*is_write, &**name, *memory, *index, *length), fault.location.line), (expected, 3), "{statement}");
    }
}

#[test]
fn three_halves_need_no_room_for_a_fourth() {
    let source = "kernel void test(global half *p) { vstorea_half3(2 * vloada_half3(0, p), 0, p); }";
    let device = own_device();
    let [ones, twos] = [0x3c00u16, 0x4000].map(|bits| [bits; 3]);
    let halves = buffer(&device, &ones);
    launch(&device, &kernel(&device, source, CHECKS), &[Arg::Buffer(&halves)], WorkSize::new([1]));
    assert_eq!((read::<u16>(&device, &halves), faults(&device)), (twos.to_vec(), vec![]));
}

#[test]
fn a_null_pointer_and_a_pixel_outside_are_reported() {
    let source = "kernel void test(global int *a, global int *none, write_only image2d_t to, image2d_t from, int i) {
        if (i == 1) *a = none[2];
        if (i == 2) *(*a ? a : 0) = 1;
        write_imagef(to, (int2)(1, i), read_imagef(from, (int2)(i < 0 ? i : 0, 0)));
    }";
    let device = own_device();
    let (kernel, a) = (kernel(&device, source, CHECKS), buffer(&device, &[0]));
    let format = Format { order: ChannelOrder::Rgba, channel: ChannelType::Float32 };
    let [to, from] = [(); 2].map(|()| device.image(ImageKind::Image2d, format, [2, 3, 1]).unwrap());
    for (i, expected) in [
        (1, "(test.cl:2): work-item 0 reads through a null pointer; argument `none` is null"),
        (2, "(test.cl:3): work-item 0 writes through a null pointer"),
        (3, "(test.cl:4): work-item 0 writes pixel (1, 3) of the image `to`, whose size is (2, 3)"),
        (-4, "(test.cl:4): work-item 0 reads pixel (-4, 0) of the image `from`"),
    ] {
        let args = [Arg::Buffer(&a), Arg::Null, Arg::Image(&to), Arg::Image(&from), Arg::value(&i)];
        launch(&device, &kernel, &args, WorkSize::new([1]));
        let message = only_fault(&device).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_assertion_is_placed_by_line_directives_and_reported_beside_text() {
    let source = r#"#line 40 "lib/rules.h"
        void expect(int id) { bcl_assert(id != 1005 || get_global_id(1) != 2); }
        #line 7 "game.cl"
        kernel void test(global int *out) {
            if (get_global_id(0) == 1000 && get_global_id(1) == 0) printf("%s:%d", __FILE__, __LINE__);
            expect(get_global_id(0));
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_global_id(0) == 1005 && get_global_id(1) == 2) out[9] = 1;
        }"#;
    let device = own_device();
    let size = WorkSize::new([16, 3]).with_offset([1000, 0]);
    launch(&device, &kernel(&device, source, CHECKS), &[Arg::Buffer(&buffer(&device, &[0]))], size);
    assert_eq!(
        only_fault(&device).to_string(),
        "kernel `test` (lib/rules.h:40): `bcl_assert(id != 1005 || get_global_id(1) != 2)` is false in work-item (1005, 2)"
    );
    assert_eq!(device.queue().take_printed().unwrap(), "game.cl:8");
}

#[test]
fn without_checks_an_assertion_is_nothing() {
    let device = own_device();
    let out = buffer(&device, &[0]);
    let [with, without] = ["bcl_assert(++*out == 5);", ""].map(|assertion| {
        let kernel = kernel(&device, &format!("kernel void test(global int *out) {{ {assertion} *out += 2; }}"), "");
        kernel.prepare(&[Arg::Buffer(&out)], WorkSize::new([1])).unwrap()
    });
    device.queue().launch(&with).unwrap();
    assert_eq!((read::<i32>(&device, &out), faults(&device)), (vec![2], vec![]));
    assert_eq!(with.wgsl().lines().count(), without.wgsl().lines().count());
    assert!(!with.wgsl().contains("messages"));
}

#[test]
fn each_launch_has_one_fault_with_its_tag() {
    let device = own_device();
    let kernel =
        kernel(&device, "kernel void test(uint most) { bcl_assert(get_global_id(0) % 70000 < most); }", CHECKS);
    let mut launch = kernel.prepare(&[Arg::value(&0u32)], WorkSize::new([1]).with_group([1])).unwrap();
    // More launches than a submission has reports.
    for tag in 0..5000 {
        launch.set_tag(tag);
        launch.set_value(0, &(tag as u32 % 1024).to_le_bytes()).unwrap();
        device.queue().launch(&launch).unwrap();
    }
    assert_eq!(Vec::from_iter(faults(&device).iter().map(|fault| fault.tag)), [0, 1024, 2048, 3072, 4096]);
    // Three dispatches, of which the last two go wrong.
    launch.set_size(WorkSize::new([140_000]).with_group([1])).unwrap();
    launch.set_value(0, &69_999u32.to_le_bytes()).unwrap();
    device.queue().launch(&launch).unwrap();
    assert_eq!(only_fault(&device).work_item, [69_999, 0, 0]);
}

#[test]
fn a_kernel_that_takes_every_binding_runs_unchecked() {
    let device = own_device();
    for (count, lacks_checks) in [(7, false), (8, true)] {
        let parameters = Vec::from_iter((0..count).map(|index| format!("global int *p{index}"))).join(", ");
        let body = String::from_iter((0..count).map(|index| format!("*p{index} = 1;")));
        let kernel = kernel(&device, &format!("kernel void test({parameters}) {{ {body} bcl_assert(0); }}"), CHECKS);
        let buffers = Vec::from_iter((0..count).map(|_| device.buffer(4).unwrap()));
        let launch = kernel.prepare(&Vec::from_iter(buffers.iter().map(Arg::Buffer)), WorkSize::new([1])).unwrap();
        device.queue().launch(&launch).unwrap();
        assert_eq!((launch.lacks_checks(), faults(&device).is_empty()), (lacks_checks, lacks_checks));
        assert_eq!(read::<i32>(&device, &buffers[count - 1]), [1]);
    }
}
