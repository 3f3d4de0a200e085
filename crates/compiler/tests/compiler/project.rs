//! Every kernel of the project compiles, and goes through naga's writers for Vulkan, Metal and DirectX.

use std::{collections::BTreeSet, fs};

use bevy_opencl_compiler::{Features, Shader};
use naga::back::{hlsl, msl, spv};

use crate::support::{BROWSER, DESKTOP, files, path, shaders, validate};

const FFT: &str = "-D SCALAR=float -D LENGTH=16 -D LINES=16 -D 'STAGES=STAGE(1, 1, 4, 0) STAGE(4, 4, 4, 4)' \
    -D ROOTS=1,0,0,-1,-1,0,0,1,1,0,0,-1,-1,0,0,1 -D FIRST_RADIX=4 -D LAST_RADIX=4 -D ITEMS=4 -D PITCH=21 \
    -D READS_ROWS=1 -D WRITES_ROWS=0";
const MATMUL: &str = "-D SCALAR=float -D TRANSPOSED_A=0 -D TRANSPOSED_B=1 -D WHOLE_QUADS=1 -D TILE_ROWS=256 \
    -D TILE_COLUMNS=16 -D TILE_DEPTH=16 -D ITEM_ROWS=4 -D ITEM_COLUMNS=4";

/// The files of `kernels/algorithms` that the host puts after `base.cl`, and the macros that it defines.
const ALGORITHMS: &[(&str, &str)] = &[
    ("blocks reduce", "-D SCALAR=float -D WIDTH=3 -D OP_MAX"),
    ("blocks reduce", "-D SCALAR=ulong -D WIDTH=1 -D OP_SUM"),
    ("blocks scan scan_once", "-D PATIENCE=64"),
    ("blocks compact", "-D WORDS=3"),
    ("blocks sort", "-D MAX_SPANS=512 -D PADS=1 -D KEY_FLOAT -D WITH_VALUES"),
    ("grid", ""),
    ("field", "-D SCALAR=uint -D WIDTH=3"),
    ("fft_butterfly fft", FFT),
    ("fft_convert", "-D SCALAR=float"),
    ("matmul", MATMUL),
    ("transpose", "-D TILE=32 -D SCALAR=ushort -D WIDTH=3"),
    ("filter", "-D OP_SUM -D RADIUS=4 -D TILE_WIDTH=32 -D TILE_HEIGHT=16"),
    ("filter", "-D OP_MIN -D TILE_WIDTH=4 -D TILE_HEIGHT=4"),
];

/// The other programs of `kernels`.
const RENDERING: &[&str] = &[
    "fields instances/pack instances/poses",
    "fields instances/sprites",
    "fields particles/billboards",
    "fields particles/points",
    "fields sharing/indices",
    "fields interpolation",
    "gameplay/mirror",
];

const EFFECTS: [&str; 3] = ["effects/step", "effects/pack", "effects/sow"];

/// What an example's Rust code declares for its kernels.
const DECLARED: &[(&[&str], &str)] = &[
    (
        &["bullets.cl", "chase.cl", "enemies.cl", "hero.cl"],
        "#define ENEMY_RADIUS 0.35f
        typedef struct { float2 position; float size; uint is_alive; } Enemy;
        typedef struct { float2 position; int health; uint kills; } Hero;
        typedef struct { float2 walk, aim; } Controls;
        typedef struct { float2 position, heading; float size, padding; } Bullet;\n",
    ),
    (
        &["horde.cl"],
        "typedef struct { float4 position, rotation, color; float2 velocity; float health, size;
            bcl_pose pose; uint bites; float2 padding; } Enemy;
        typedef struct { float2 position; ulong bites; } Player;
        typedef struct { bcl_entity enemy; ulong bites; } Death;
        typedef bcl_entity EnemyEntity;
        typedef bcl_events DeathEvents;\n",
    ),
    (
        &["mesh.cl", "ocean.cl", "terrain.cl"],
        "typedef struct { float position[3], normal[3], uv[2], color[4]; } Vertex;\n",
    ),
    (&["rollback.cl"], "typedef struct { float2 position, velocity; float seconds_left; uint player; } Mote;\n"),
    (&["server.cl"], "#define SIDE 64\ntypedef struct { float2 position; float illness_left; uint health; } Walker;\n"),
    (
        &["wisps.cl"],
        "#define BCL_FIELDS float4 orbit;
",
    ),
    (
        &["survivors.cl"],
        "typedef struct { float2 position; int health; uint kills; } Hero;
        typedef struct { float4 rotation; float2 position; float size; uint is_alive;
            bcl_pose pose; uchar color[4]; float2 padding; } Enemy;
        typedef struct { float2 position, heading; float size, padding; } Bullet;
        typedef struct { float2 walk, aim; } Controls;\n",
    ),
    (&["voronoi.cl"], "typedef struct { float4 position, color; } Site;\n"),
];

fn kernel_file(name: &str) -> String {
    fs::read_to_string(path(&format!("kernels/{name}.cl"))).unwrap()
}

fn write_for_each_backend(shader: &Shader, features: Features) {
    let (module, info) = validate(shader, features);
    spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 3), ..Default::default() }, None).unwrap();
    if !features.doubles {
        let metal = msl::Options { lang_version: (2, 4), ..Default::default() };
        msl::write_string(&module, &info, &metal, &Default::default()).unwrap();
        let direct_x = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() };
        hlsl::Writer::new(String::new(), &direct_x, &Default::default()).write(&module, &info, None).unwrap();
    }
}

fn check(name: &str, text: &str, flags: &str) {
    for features in [BROWSER, DESKTOP] {
        let wide = u8::from(features.int64_atomics);
        let real = if features.doubles { "double" } else { "float" };
        let flags = format!("{flags} -D WIDE_SUMS={wide} -D WIDE_KEYS={wide} -D REAL={real}");
        let shaders = shaders(text, &flags, features).unwrap_or_else(|error| panic!("{name} {flags}\n{error}"));
        assert!(!shaders.is_empty(), "{name} has no kernel");
        for shader in shaders {
            write_for_each_backend(&shader, features);
        }
    }
}

#[test]
fn the_examples_compile() {
    for file in files(&path("assets"), ".cl") {
        let declared = DECLARED.iter().find(|(names, _)| names.iter().any(|name| file.ends_with(name)));
        let source = fs::read_to_string(&file).unwrap().replace("#include <bevy_opencl/types.h>", "");
        let head = "#include <bevy_opencl/entity.h>\n#include <bevy_opencl/events.h>\n#include <bevy_opencl/pose.h>\n";
        let text = [head, declared.map_or("", |(_, text)| text), &source].concat();
        check(&file.to_string_lossy(), &text, "");
    }
}

#[test]
fn the_algorithms_compile_for_groups_and_for_single_items() {
    for (names, flags) in ALGORITHMS {
        let parts = ["base"].into_iter().chain(names.split(' '));
        let text = String::from_iter(parts.map(|name| kernel_file(&format!("algorithms/{name}"))));
        check(names, &text, &format!("{flags} -D GROUP_SIZE=256 -D BLOCK=3072"));
        if !names.ends_with("scan_once") {
            check(names, &text, &format!("{flags} -D GROUP_SIZE=1 -D BLOCK=512"));
        }
    }
}

#[test]
fn the_renderers_kernels_compile() {
    for names in RENDERING {
        check(names, &String::from_iter(names.split(' ').map(kernel_file)), "");
    }
}

#[test]
fn the_flow_field_compiles() {
    check("flow", &kernel_file("world/flow"), "-D LANES=32");
}

#[test]
fn the_kernels_of_effects_compile() {
    for name in EFFECTS {
        check(name, &kernel_file(name), "");
    }
    let all = "-D BCL__COLLIDES -D BCL__BALLS -D BCL__DEPTH -D 'BCL_FIELDS=float3 home; uint hits;'";
    check("step", &kernel_file(EFFECTS[0]), all);
}

#[test]
fn the_language_tests_compile() {
    for file in files(&path("crates/device/tests/device/language"), ".cl") {
        check(&file.to_string_lossy(), &fs::read_to_string(&file).unwrap(), "");
        check(&file.to_string_lossy(), &fs::read_to_string(&file).unwrap(), "-bcl-checks");
    }
}

#[test]
fn every_header_compiles_alone() {
    // The plugin writes `types.h`, whose file has only an error.
    for file in files(&path("kernels/include"), ".h").into_iter().filter(|file| !file.ends_with("types.h")) {
        check("header", &format!("#include <{}>\nkernel void test() {{}}", file.display()), "");
    }
}

#[test]
fn no_file_is_left_out() {
    let algorithms = ALGORITHMS.iter().flat_map(|(names, _)| names.split(' ')).chain(["base"]);
    let rendering = RENDERING.iter().chain(&EFFECTS).flat_map(|names| names.split(' ')).map(str::to_owned);
    let names = algorithms.map(|name| format!("algorithms/{name}")).chain(rendering).chain(["world/flow".to_owned()]);
    let listed = BTreeSet::from_iter(names.map(|name| path(&format!("kernels/{name}.cl"))));
    assert_eq!(listed, BTreeSet::from_iter(files(&path("kernels"), ".cl")));
}
