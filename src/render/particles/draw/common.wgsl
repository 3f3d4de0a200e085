// Where a particle lies and what colour it has, for the rasteriser and the compute shader alike.

struct Particles {
    world_from_model: mat4x4<f32>,
    color: vec4<f32>,
    // The first particle's place among positions, and among attributes that of its colour, axis and cell.
    places: vec4<u32>,
    // The shifts that turn a place into a row, of positions and of attributes.
    row_bits: vec2<u32>,
    cell_size: vec2<f32>,
    capacity: u32,
    strip_len: u32,
    // Of a particle of size one, in the world.
    radius: f32,
    softness: f32,
    // The part of a billboard that its texture shows in, from -1 to 1: as the lowest and the highest corner, and as eight.
    rectangle: vec4<f32>,
    octagon: array<vec4<f32>, 8>,
}

@group(#{GROUP}) @binding(0) var<uniform> particles: Particles;
@group(#{GROUP}) @binding(1) var positions: texture_2d<f32>;
@group(#{GROUP}) @binding(2) var attributes: texture_2d<f32>;
@group(#{GROUP}) @binding(3) var picture: texture_2d<f32>;
@group(#{GROUP}) @binding(4) var picture_sampler: sampler;
@group(#{GROUP}) @binding(5) var scene_depth: texture_2d<u32>;

const SQUARES_PER_INSTANCE = 256u;
// Small billboards are summed as integers, of which this many make one.
const SUM_OF_ONE = 65536.0;

// The list of the billboards that are too large for the compute shader has the five arguments of their
// draw, then their number, then their indices.
const LIST_LEN = 5u;
const LIST_START = 6u;

fn texel_of(place: u32, row_bits: u32) -> vec2<u32> {
    return vec2(place & ((1u << row_bits) - 1u), place >> row_bits);
}

fn load_attribute(first: u32, index: u32) -> vec4<f32> {
    return textureLoad(attributes, texel_of(first + index, particles.row_bits.y), 0);
}

// A particle's position in the world, and its radius.
fn load_ball(index: u32) -> vec4<f32> {
    let packed = textureLoad(positions, texel_of(particles.places.x + index, particles.row_bits.x), 0);
    return vec4((particles.world_from_model * vec4(packed.xyz, 1.0)).xyz, packed.w * particles.radius);
}

fn load_color(index: u32) -> vec4<f32> {
#ifdef COLORS
    return particles.color * load_attribute(particles.places.y, index);
#else
    return particles.color;
#endif
}

// The column and the row of its picture.
fn load_cell(index: u32) -> vec2<f32> {
#ifdef FLIPBOOK
    return load_attribute(particles.places.w, index).xy;
#else
    return vec2(0.0);
#endif
}

fn direction_or(vector: vec3<f32>, fallback: vec3<f32>) -> vec3<f32> {
    let squared = dot(vector, vector);
    return select(fallback, vector * inverseSqrt(squared), squared > 1e-30);
}

// Along the line of sight from `position`, of any length.
fn toward_camera(position: vec3<f32>) -> vec3<f32> {
    return select(view.world_position - position, view.world_from_view[2].xyz, view.clip_from_view[3].w == 1.0);
}

// In the world, the point at an offset from -1 to 1 is `center + right * offset.x + up * offset.y`.
struct Billboard {
    center: vec3<f32>,
    right: vec3<f32>,
    up: vec3<f32>,
    // The same two before they are scaled and stretched.
    unit_right: vec3<f32>,
    unit_up: vec3<f32>,
}

fn load_billboard(index: u32) -> Billboard {
    let ball = load_ball(index);
    // Without the camera's scale, so that a camera that zooms by it zooms billboards too.
    var right = normalize(view.world_from_view[0].xyz);
    var up = normalize(view.world_from_view[1].xyz);
    var half_travel = vec3(0.0);
#ifdef STRETCH
    half_travel = (particles.world_from_model * vec4(0.5 * load_attribute(particles.places.z, index).xyz, 0.0)).xyz;
    let back = cross(right, up);
    let sight = toward_camera(ball.xyz);
    up = direction_or(half_travel - sight * (dot(half_travel, back) / dot(sight, back)), up);
    right = cross(up, back);
    half_travel *= f32(ball.w != 0.0);
#endif
    // The picture turns within the stretched frame.
    var turn = vec2(1.0, 0.0);
#ifdef ROTATION
    let angle = load_attribute(particles.places.z, index).w;
    turn = vec2(cos(angle), sin(angle));
#endif
    let x = right * ball.w;
    let y = up * ball.w + half_travel;
    return Billboard(
        ball.xyz - half_travel,
        x * turn.x + y * turn.y,
        y * turn.x - x * turn.y,
        right * turn.x + up * turn.y,
        up * turn.x - right * turn.y,
    );
}

fn uv_of(offset: vec2<f32>, cell: vec2<f32>) -> vec2<f32> {
    let uv = offset * vec2(0.5, -0.5) + 0.5;
#ifdef FLIPBOOK
    return (cell + uv) * particles.cell_size;
#else
    return uv;
#endif
}

// The alpha of a particle with no texture; negative outside it.
fn falloff(offset: vec2<f32>) -> f32 {
    let within = 1.0 - dot(offset, offset);
    return within * abs(within);
}

fn load_scene_depth(pixel: vec2<f32>) -> f32 {
    return bitcast<f32>(textureLoad(scene_depth, vec2<u32>(pixel), 0).x);
}

fn view_z(depth: f32) -> f32 {
    let position = view.view_from_clip * vec4(0.0, 0.0, depth, 1.0);
    return position.z / position.w;
}

// The alpha of a soft particle at `depth`, before a surface. The sky has a depth of zero.
fn softness(depth: f32, surface: f32) -> f32 {
    let gap = (view_z(depth) - view_z(surface)) * length(view.world_from_view[2].xyz);
    return select(saturate(gap / particles.softness), 1.0, surface == 0.0);
}

