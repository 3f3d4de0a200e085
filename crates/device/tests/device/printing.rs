//! `printf`, against what C prints.

use bevy_opencl_device::{Device, WorkSize};

use crate::support::{kernel, launch};

/// On a device of its own, so that no other test takes the text.
fn printed(body: &str, items: u32) -> String {
    let device = Device::open().unwrap();
    launch(&device, &kernel(&device, &format!("kernel void test() {{ {body} }}"), ""), &[], WorkSize::new([items]));
    device.queue().finish().unwrap();
    let text = device.queue().take_printed().unwrap();
    assert_eq!(device.queue().take_printed().unwrap(), "");
    text
}

#[test]
fn conversions_print_as_in_c() {
    let cases = [
        (r#""100%%""#, "100%"),
        (r#""%d|%5d|%-5d|%05d|%+d|% d", -1, 42, 42, -42, 0, 7"#, "-1|   42|42   |-0042|+0| 7"),
        (r#""%.3d|%.0d|%8.3x|%#X|%#o|%u", 5, 0, 255, 255, 8, -1"#, "005||     0ff|0XFF|010|4294967295"),
        (r#""%hhd|%hu|%ld|%lx", 200, -1, LONG_MIN, 1UL << 40"#, "-56|65535|-9223372036854775808|10000000000"),
        (r#""%f|%.0f|%#.0f|%08.2f|%+.1f", 1.5f, 2.5f, 3.0f, -3.125f, 0.0f"#, "1.500000|2|3.|-0003.12|+0.0"),
        (
            r#""%e|%.2E|%g|%g|%G", 1234.5f, 0.00125f, 100000.0f, 1e6f, 1e-5f"#,
            "1.234500e+03|1.25E-03|100000|1e+06|1E-05",
        ),
        (r#""%g|%g|%#g|%.2g", 0.0f, 0.25f, 1.0f, 99.9f"#, "0|0.25|1.00000|1e+02"),
        (r#""%a|%a|%.1a|%A", 1.0f, 0.0f, 1.96875f, -10.5f"#, "0x1p+0|0x0p+0|0x2.0p+0|-0X1.5P+3"),
        (r#""%s|%4s|%zu", get_work_dim() ? "yes" : "no", "abc" + get_work_dim(), sizeof(int)"#, "yes|  bc|4"),
        (r#""%s", (char[]){'a', 0}"#, "(not a literal or a constant)"),
        (r#""%f|%5F|%05f", -INFINITY, INFINITY, NAN"#, "-inf|  INF|  nan"),
        (r#""%c|%3c|%s|%-4s|%.2s", 'a', 'b', "text", "é", "abc""#, "a|  b|text|é  |ab"),
        (
            r#""%2.1v2hlf|%#v3hhx|%v2ld", (float2)(1, 2), (uchar3)(1, 16, 255), (long2)(-1)"#,
            "1.0,2.0|0x1,0x10,0xff|-1,-1",
        ),
    ];
    let text = printed(&String::from_iter(cases.map(|(call, _)| format!("printf({call}); printf(\"\\n\");\n"))), 1);
    assert_eq!(Vec::from_iter(text.lines()), cases.map(|(_, expected)| expected));
}

#[test]
fn kernels_that_take_turns_print_in_order() {
    let device = Device::open().unwrap();
    let build = |body| kernel(&device, &format!("kernel void test() {{ {body} }}"), "");
    let (word, number) = (build(r#"printf("a");"#), build(r#"printf("%d", 7);"#));
    for kernel in [&word, &word, &number, &word, &number, &number] {
        launch(&device, kernel, &[], WorkSize::new([1]));
    }
    device.queue().finish().unwrap();
    assert_eq!(device.queue().take_printed().unwrap(), "aa7a77");
}

#[test]
fn every_work_item_prints() {
    let text = printed(r#"printf("%u\n", (uint)get_global_id(0));"#, 1000);
    let mut ids = Vec::from_iter(text.lines().map(|line| line.parse::<u32>().unwrap()));
    ids.sort();
    assert_eq!(ids, Vec::from_iter(0..1000));
}

#[test]
fn too_much_output_is_cut_with_a_note() {
    let text = printed(r#"printf("%v16d\n", (int16)7);"#, 20_000);
    let (lines, note) = text.trim_end().rsplit_once('\n').unwrap();
    assert!(note.contains("no room"), "{note}");
    assert!(lines.lines().count() > 15_000 && lines.lines().all(|line| line == ["7"; 16].join(",")));
}
