//! Building, logs, binaries and signatures.

use bevy_opencl::driver::{ClErrorKind::*, *};

use crate::support::*;

#[test]
fn sources_build_together_with_options() {
    let context = context();
    let sources =
        ["int twice(int x) { return 2 * x; } // No newline", "kernel void k(global int *x) { *x = twice(N); }"];
    let (mut kernel, x) =
        (Program::build(&context, &sources, "-D N=21").unwrap().kernel("k").unwrap(), buffer(&context, [0]));
    kernel.set_arg(0, &x).unwrap();
    launch(&context.queue(), &kernel, 1).enqueue().unwrap();
    assert_eq!(read(&context, &x), [42]);
}

#[test]
fn a_failed_build_gives_its_log() {
    let context = context();
    refused(Program::build(&context, &["kernel void k() { no_such_name = 1; }"], ""), Build, "no_such_name");
    refused(Program::build(&context, &["\0"], ""), Build, "zero byte");
    refused(Program::build(&context, &[ADD], "-no-such-option"), Build, "");
}

#[test]
fn kernels_come_by_name_or_all_at_once() {
    let context = context();
    let program = Program::build(&context, &[ADD, "kernel void idle() {}"], "").unwrap();
    let mut names: Vec<_> = program.kernels().unwrap().iter().map(|kernel| kernel.signature().name.clone()).collect();
    names.sort();
    assert_eq!(names, ["add", "idle"]);
    assert_eq!(
        program.kernel("add").unwrap().signature().to_string(),
        "kernel void add(global uint* data, uint amount)"
    );
    launch(&context.queue(), &program.kernel("idle").unwrap(), 1).wait().unwrap();
    assert!(!program.log(context.device()).unwrap().contains("error"));
    refused(program.kernel("subtract"), Invalid, "`add`");
    refused(Program::build(&context, &[], "").unwrap().kernel("add"), Invalid, "it has none");
}

#[test]
fn a_binary_runs_in_a_new_context() {
    let (first, second) = (context(), context());
    let binary = Program::build(&first, &[ADD], "").unwrap().binary(first.device()).unwrap();
    // SAFETY: the binary is whole, and from this device.
    let load = |binaries: &[&[u8]]| unsafe { Program::from_binaries_with_options(&second, binaries, "") };
    refused(load(&[]), Invalid, "needs a binary");
    let (mut add, data) = (load(&[&binary]).unwrap().kernel("add").unwrap(), buffer(&second, [1u32]));
    // SAFETY: these are the sorts of `add`'s parameters.
    unsafe {
        add.set_arg_unchecked(0, &data).unwrap();
        add.set_arg_unchecked(1, Arg::value(&2u32)).unwrap();
    }
    launch(&second.queue(), &add, 1).enqueue().unwrap();
    assert_eq!(read(&second, &data), [3]);
}

#[test]
fn a_signature_prints_as_it_was_declared() {
    let declared =
        "kernel void k(global float4* a, global const int* b, constant uint* c, local float* d, Point e, uchar f)";
    let kernel = kernel(&context(), &format!("typedef struct {{ float x, y; }} Point; {declared} {{ a[0].x = *b; }}"));
    assert_eq!(kernel.signature().to_string(), declared);
    let first = &kernel.signature().params.as_ref().unwrap()[0];
    assert_eq!((&*first.name, &*first.type_name, first.kind), ("a", "float4", ParamKind::Global));
}

#[test]
fn a_const_pointer_to_writable_memory_counts_as_a_write() {
    let kernel = kernel(&context(), "kernel void k(global int *const data) { *data = 1; }");
    assert!(!kernel.signature().params.as_ref().unwrap()[0].read_only);
}

#[test]
fn kernels_without_parameters_build_and_survive_a_binary() {
    let context = context();
    let program = Program::build(&context, &["kernel void one(void) {} kernel void two() {}"], "").unwrap();
    // SAFETY: the binary is whole, and from this device.
    let loaded =
        unsafe { Program::from_binaries_with_options(&context, &[&program.binary(context.device()).unwrap()], "") }
            .unwrap();
    for program in [program, loaded] {
        let two = program.kernel("two").unwrap();
        assert_eq!((program.signatures().len(), two.signature().to_string().as_str()), (2, "kernel void two()"));
        launch(&context.queue(), &two, 1).wait().unwrap();
    }
}

#[test]
fn a_macro_has_the_type_of_its_value() {
    use bevy::math::{IVec3, Vec2};
    use bevy_opencl::{ClBuildOptions, ClCache, ClProgram};

    let options = ClBuildOptions::default()
        .define("SPEED", 5.0f32)
        .define("RATE", 64.0f32)
        .define("TINY", -1e-30f32)
        .define("FAR", f32::NEG_INFINITY)
        .define("WIND", Vec2::new(1.0, -0.5))
        .define("CELLS", IVec3::new(2, 3, i32::MIN))
        .define("ONE", 1u64)
        .define("HASH", 0x8000_0001u32)
        .define("WIDTH", 2u32)
        .define("TEXT", "7");
    let source = "#define PASTE(a, b) a##b
        #define VECTOR(width) PASTE(float, width)
        kernel void tell(global float *out) {
            VECTOR(WIDTH) wind = WIND / 2;
            float all[] = {SPEED / RATE, TINY, FAR, wind.x, wind.y, CELLS.z, ONE << 40, HASH * 2, TEXT / 2};
            for (int i = 0; i < 9; i++) out[i] = all[i];
        }";
    let context = context();
    let program = ClProgram::from_source("macros.cl", source).build(&context, &options, &ClCache::off()).unwrap();
    let (mut tell, out) = (program.kernel("tell").unwrap(), buffer(&context, [0f32; 9]));
    tell.set_arg("out", &out).unwrap();
    launch(&context.queue(), &tell, 1).enqueue().unwrap();
    let expected = [5.0 / 64.0, -1e-30, f32::NEG_INFINITY, 0.5, -0.25, i32::MIN as f32, 2f32.powi(40), 2.0, 3.0];
    assert_eq!(read(&context, &out), expected);
}
