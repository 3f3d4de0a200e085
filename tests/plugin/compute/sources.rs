//! Files as people save them, kernels as people write them, and build options.

use super::support::*;

#[test]
fn files_as_people_save_them_build_like_clean_ones() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let forms: [(&str, &dyn Fn(&str) -> Vec<u8>); 10] = [
        ("clean", &|text| text.into()),
        ("mark", &|text| format!("\u{feff}{text}").into()),
        ("crlf", &|text| text.replace('\n', "\r\n").into()),
        ("cr", &|text| text.replace('\n', "\r").into()),
        ("utf-16 le", &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("utf-16 be", &|text| utf16(text, u16::to_be_bytes)),
        ("latin-1", &|text| [b"// caf\xe9\n/* \xa9 */", text.as_bytes()].concat()),
        ("no last newline", &|text| text.trim_end().into()),
        ("pasted", &|text| {
            text.replace(" \"", "\u{a0}\"").replace(" A", "\u{2003}A\u{200b}").replace('\n', "\u{a0}\n").into()
        }),
        ("trailing blanks", &|text| text.replace('\n', " \t\n").into()),
    ];
    let (mut app, folder) = app_with_files(&[("Über uns/odd.cl", b"k\0e\0r\0")], false);
    let main = format!("#include \"é à/my header.h\"\n{ANSWER}\n");
    for (form, encode) in forms {
        let header = "#pragma once\n#define ANSWER \\\n 6 // six\n";
        save(folder.path(), &format!("Über uns/{form}/é à/my header.h"), encode(header));
        let path = format!("Über uns/{form}/My Kernel.CL");
        save(folder.path(), &path, encode(&main));
        assert_eq!(app.answer(app.load(&path)), Ok(6), "{form}");
    }
    assert_says(&app.answer(app.load("Über uns/odd.cl")).unwrap_err(), &["odd.cl", "save it as UTF-8"]);
}

const STYLES: &str = r#"
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
typedef unsigned int word;
typedef __global word *words;
typedef enum { PLUS, MINUS } sign_t;

__kernel
void
spelled(__global unsigned int *const restrict out, const unsigned amount) { *out = amount; }

__kernel void named(words out, word amount) { *out = amount + '"' - '"'; }

kernel void atomic(volatile __global uint *__restrict out, __private uint amount) { atomic_add(out, amount); }

kernel void signed_by(global uint *out, sign_t amount) { *out = 6 + amount; }

#define MAKE(name, type) __kernel void made_##name(__global type out[], type amount) { out[0] = amount; }
MAKE(uint, uint)

__kernel __attribute__((reqd_work_group_size(2, 1, 1))) __attribute__((vec_type_hint(uint)))
void grouped(__global uint *out) { out[get_global_id(0)] = get_local_size(0); }
"#;

#[test]
fn kernels_in_other_styles_bind_by_name() {
    let mut app = app_with(plugin());
    let program = app.program(STYLES);
    for (name, amount) in [("spelled", 7u32), ("named", 7), ("atomic", 7), ("signed_by", 1), ("made_uint", 7)] {
        assert_eq!(app.output(ClKernel::new(program.clone(), name).arg("amount", amount), 1), Ok(vec![7u32]), "{name}");
    }
    let named = ClKernel::new(program.clone(), "named").arg("amount", 1u32);
    assert_says(&app.output::<f32>(named, 1).unwrap_err(), &["`out`", "use `u32`"]);

    let out = app.buffer(&[0; 4]);
    let kernel = app.spawn((ClKernel::new(program, "grouped").arg("out", out), ClDispatch::over(out)));
    assert_eq!(app.read::<u32>(out), [2; 4]);
    app.insert(kernel, ClDispatch::over(out).with_group(4));
    app.update();
    app.assert_failed(kernel, ClErrorKind::Invalid, &["requires groups of [2, 1, 1]"]);
}

#[test]
fn each_distinct_program_is_built_once() {
    doubled(each_distinct_program_is_built_once, |double| {
        let mut app = app_with(plugin());
        let programs = [app.program(ANSWER), app.program(ANSWER)];
        let by_flag = ClBuildOptions::default().flag("-DANSWER=3");
        for program in &programs {
            let kernel = || ClKernel::new(program.clone(), "answer");
            let kernels = [
                kernel().define("ANSWER", 1),
                kernel().define("ANSWER", "(1 + 1)"),
                kernel().with_options(by_flag.clone()),
            ];
            for (kernel, expected) in kernels.into_iter().zip(1u32..) {
                assert_eq!(app.output(kernel, 1), Ok(vec![expected]));
            }
        }
        assert_eq!(double.calls_of("clBuildProgram"), 3);
    });
}

#[test]
fn an_unknown_flag_is_named() {
    let mut app = app_with(plugin());
    let options = ClBuildOptions::default().define("ANSWER", 1).flag("-no-such-flag");
    let kernel = ClKernel::new(app.program(ANSWER), "answer").with_options(options);
    assert_says(&app.output::<u32>(kernel, 1).unwrap_err(), &["-no-such-flag"]);
}
