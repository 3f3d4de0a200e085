//! Structs that Rust and kernels share.

use bytemuck::{Pod, Zeroable};

use super::support::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Spark {
    position: Vec2,
    age: f32,
    flags: [u8; 4],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Emitter {
    transform: Mat4,
    color: LinearRgba,
    sparks: [Spark; 2],
    id: u64,
    grid: [i16; 4],
}

#[test]
fn a_declaration_has_each_field_and_comes_after_those_it_uses() {
    let spark = "typedef struct {\n    float2 position;\n    float age;\n    uchar flags[4];\n} Spark;";
    assert_eq!(Spark::declaration(), spark);
    let emitter = Emitter::declaration();
    assert!(emitter.find(spark).unwrap() < emitter.find("Spark sparks[2];").unwrap());

    #[derive(Clone, Copy, Pod, Zeroable, ClType)]
    #[repr(C)]
    struct Board {
        cells: [[i16; 2]; 3],
    }
    assert!(Board::declaration().contains("short cells[3][2];"));
}

#[test]
fn a_derived_struct_has_one_layout_by_value_and_in_a_buffer() {
    let mut app = app_with(plugin());
    let program = app.program(
        "kernel void emit(global Emitter *out, Emitter emitter, Spark spark) {
            out[1].transform.cols[3] = emitter.transform.cols[3];
            out[1].color = emitter.color;
            out[1].sparks[1].position = spark.position;
            out[1].sparks[1].age = spark.age;
            out[1].sparks[1].flags[3] = emitter.grid[2];
            out[1].id = emitter.id + 1;
            out[1].grid[1] = spark.flags[2];
        }",
    );
    let spark = Spark { position: Vec2::new(1.0, 2.0), age: 3.0, flags: [4, 5, 6, 0] };
    let emitter = Emitter { color: LinearRgba::BLUE, id: 1 << 40, grid: [0, 0, 7, 0], ..default() };
    let kernel = ClKernel::new(program, "emit").declare::<Emitter>().declare::<Spark>();
    let out = app.output::<Emitter>(kernel.arg("emitter", emitter).arg("spark", spark), 2).unwrap();
    let (transform, sparks) = (Mat4::from_diagonal(Vec4::W), [default(), Spark { flags: [0, 0, 0, 7], ..spark }]);
    assert_eq!(out[1], Emitter { transform, sparks, id: emitter.id + 1, grid: [0, 6, 0, 0], ..emitter });
}

#[test]
fn a_struct_argument_can_be_changed_and_copied_whole() {
    let mut app = app_with(plugin());
    let program = app.program(
        "kernel void emit(global Emitter *out, Emitter emitter, Spark spark) {
            emitter.sparks[1] = spark;
            emitter.sparks[1].flags[3] = emitter.grid[2];
            emitter.id += (ulong)emitter.color.z;
            out[1] = emitter;
        }",
    );
    let spark = Spark { position: Vec2::new(1.0, 2.0), age: 3.0, flags: [4, 5, 6, 0] };
    let emitter = Emitter { color: LinearRgba::BLUE, id: 1 << 40, grid: [0, 0, 7, 0], ..default() };
    let kernel = ClKernel::new(program, "emit").declare::<Emitter>().declare::<Spark>();
    let out = app.output::<Emitter>(kernel.arg("emitter", emitter).arg("spark", spark), 2).unwrap();
    let sparks = [default(), Spark { flags: [4, 5, 6, 7], ..spark }];
    assert_eq!(out[1], Emitter { sparks, id: emitter.id + 1, ..emitter });
}

#[test]
fn structs_and_typedefs_written_in_the_kernel_are_checked_too() {
    let mut app = app_with(plugin());
    let program = app.program(
        "typedef float real;
        struct Point { float3 position; float age; };
        struct Opaque;
        kernel void age(global struct Point *out, real by) { out->age += by; }
        kernel void ignore(global struct Opaque *out, global void *anything) {}",
    );
    let age = || ClKernel::new(program.clone(), "age").arg("by", 2.0f32);
    assert_eq!(app.output::<[f32; 8]>(age(), 1).unwrap()[0][4], 2.0);
    assert_says(&app.output::<Spark>(age(), 2).unwrap_err(), &["`out`", "`Spark`", "16 bytes", "32"]);
    assert_says(&app.output::<[f32; 8]>(age().arg("by", 2), 1).unwrap_err(), &["`by`", "write `2f32`"]);
    let anything = app.buffer(&[0]);
    assert_eq!(app.output::<u8>(ClKernel::new(program, "ignore").arg("anything", anything), 1).unwrap(), [0]);
}

#[test]
fn a_struct_that_is_written_in_the_kernel_is_compared_field_by_field() {
    let mut app = app_with(plugin());
    let program = app.program(
        "typedef struct { float x, y, age; uchar4 flags; } Alike;
        typedef struct { float2 position; union { float age; uint bits; }; uchar flags[4]; } Either;
        typedef struct { float age, x, y; uchar flags[4]; } Moved;
        typedef struct { float2 position; uint age; uchar flags[4]; } Retyped;
        kernel void alike(global Alike *out) { out->age = 2; }
        kernel void either(global Either *out) { out->age = 2; }
        kernel void moved(global Moved *out) {}
        kernel void retyped(global Retyped *out) {}
        kernel void by_value(global uint *out, Retyped spark) {}",
    );
    let kernel = |name| ClKernel::new(program.clone(), name);
    for name in ["alike", "either"] {
        assert_eq!(app.output::<Spark>(kernel(name), 1).unwrap()[0].age, 2.0);
    }
    assert_says(&app.output::<Spark>(kernel("moved"), 1).unwrap_err(), &["`age` is at byte 0 in the kernel", "byte 8"]);
    let words = ["the kernel's `age` is of `uint`", "Rust's `age` is of `f32`"];
    assert_says(&app.output::<Spark>(kernel("retyped"), 1).unwrap_err(), &words);
    assert_says(&app.output::<u32>(kernel("by_value").arg("spark", Spark::default()), 1).unwrap_err(), &words);
}

#[test]
fn a_struct_is_not_taken_for_its_namesake_or_for_other_numbers() {
    mod other {
        use super::*;

        #[derive(Clone, Copy, Debug, Pod, Zeroable, ClType)]
        #[repr(C)]
        pub struct Spark {
            velocity: Vec2,
            size: Vec2,
        }
    }
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[repr(C)]
    struct Unknown([u32; 4]);

    let mut app = app_with(plugin());
    let program = app.program("kernel void sparks(global Spark *out) {} kernel void floats(global float4 *out) {}");
    let kernel = |name| ClKernel::new(program.clone(), name).declare::<Spark>();
    assert_says(
        &app.output::<other::Spark>(kernel("sparks"), 1).unwrap_err(),
        &["another type that is called `Spark`"],
    );
    assert_says(&app.output::<Spark>(kernel("floats"), 1).unwrap_err(), &["its `flags` is of `u8`", "reinterpret"]);
    assert_says(&app.output::<Unknown>(kernel("floats"), 1).unwrap_err(), &["does not derive `ClType`"]);
    assert!(app.output::<other::Spark>(kernel("floats"), 1).is_ok());
}

#[test]
fn a_program_that_only_the_driver_understands_still_builds() {
    let mut app = app_with(plugin());
    if app.context().device().is_builtin() {
        return skip("OpenCL library");
    }
    let program = app.program(
        "typedef struct { float2 position; float age; uchar flags[4]; } Spark;
        kernel void age(global Spark *out) { out->age = ({ __auto_type two = __builtin_popcount(3); two; }); }",
    );
    assert_eq!(app.output::<Spark>(ClKernel::new(program, "age"), 1).unwrap()[0].age, 2.0);
}

#[test]
fn a_bool_a_colour_and_a_transform_are_arguments() {
    let mut app = app_with(plugin());
    let program = app.program(
        "#include <bevy_opencl/matrix.h>
        kernel void show(global float4 *out, int yes, uchar no, float4 color, bcl_mat4 place, float number) {
            out[0] = (float4)(yes, no, 0.0f, 0.0f);
            out[1] = color;
            out[2] = place.cols[3];
        }",
    );
    let (color, place) = (Color::srgb(0.5, 1.0, 0.0), Transform::from_xyz(1.0, 2.0, 3.0));
    let show = ClKernel::new(program, "show").arg("yes", true).arg("no", false).arg("color", color).arg("place", place);
    let out = app.output::<Vec4>(show.clone().arg("number", 0.0f32), 3).unwrap();
    assert_eq!(out, [Vec4::X, color.to_linear().to_vec4(), Vec4::new(1.0, 2.0, 3.0, 1.0)]);
    assert_says(&app.output::<Vec4>(show.arg("number", true), 3).unwrap_err(), &["`number`", "a `bool`"]);
}
