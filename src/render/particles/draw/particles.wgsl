// The vertex and fragment shaders: of points, of the sums of small billboards, and of billboards and ribbons.

#import bevy_render::color_operations::{linear_to_srgb, linear_rgb_to_oklab}

// A linear colour as the camera blends it.
fn output(color: vec4<f32>) -> vec4<f32> {
    var rgb = color.rgb;
#ifdef SRGB_OUTPUT
    rgb = linear_to_srgb(rgb);
#endif
#ifdef OKLAB_OUTPUT
    rgb = linear_rgb_to_oklab(rgb);
#endif
#ifdef OPAQUE
    if color.a < 0.5 {
        discard;
    }
    return vec4(rgb, 1.0);
#else ifdef ADDITIVE
    return vec4(rgb * color.a, 0.0);
#else
    return vec4(rgb, 1.0) * saturate(color.a);
#endif
}

struct Corner {
    @builtin(position) clip: vec4<f32>,
    // From -1 to 1 across the particle, the strip or the view.
    @location(0) offset: vec2<f32>,
#ifdef COLORS
#ifdef RIBBONS
    @location(1) color: vec4<f32>,
#else
    @location(1) @interpolate(flat, either) color: vec4<f32>,
#endif
#endif
#ifdef FLIPBOOK
    @location(2) @interpolate(flat, either) cell: vec2<f32>,
#endif
#ifdef SCENE
    @location(3) position: vec3<f32>,
    @location(4) across: vec3<f32>,
#endif
}

// A corner of the right triangle that has the square from -1 to 1 in its own corner.
fn round_square(corner: u32) -> vec2<f32> {
    return vec2(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0;
}

// A corner of a triangle that covers the view, before all else.
fn over_view(corner: u32) -> Corner {
    var out: Corner;
    out.offset = round_square(corner);
    out.clip = vec4(out.offset, 1.0, 1.0);
    return out;
}

#ifdef POINTS

@group(#{GROUP}) @binding(6) var texels: texture_2d<u32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    return over_view(index);
}

struct Fragment {
    @location(0) color: vec4<f32>,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn fragment(in: Corner) -> Fragment {
    let size = textureDimensions(texels);
    let place = vec2<u32>((in.offset * vec2(0.5, -0.5) + 0.5) * vec2<f32>(size));
    let texel = textureLoad(texels, min(place, size - 1u), 0);
    if texel.y == 0u {
        discard;
    }
    // As `pack_color` in points.cl has it.
    let values = (vec3(texel.x) >> vec3(0u, 9u, 18u)) & vec3(511u);
    let scale = bitcast<f32>(((texel.x >> 27u) + 103u) << 23u);
    let depth = bitcast<f32>(texel.y);
    var color = vec4(vec3<f32>(values) * scale, particles.color.a);
#ifdef SCENE
    let position = view.world_from_clip * vec4(in.offset, depth, 1.0);
    color = shade(color, vec4(in.clip.xy, depth, 1.0), position.xyz / position.w, vec3(0.0));
#endif
    return Fragment(output(color), depth);
}

#else ifdef SUMS

@group(#{GROUP}) @binding(7) var<storage> sums: array<vec4<u32>>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    return over_view(index);
}

@fragment
fn fragment(in: Corner) -> @location(0) vec4<f32> {
    let pixel = vec2<u32>(in.clip.xy - view.main_pass_viewport.xy);
    let sum = sums[pixel.y * u32(view.main_pass_viewport.z) + pixel.x];
    // Half of what a 16-bit float holds, so that blending onto it stays finite.
    let brightest = vec3(32000.0);
    let has_overflowed = (vec3(sum.w) & vec3(1u, 2u, 4u)) != vec3(0u);
    return vec4(select(min(vec3<f32>(sum.xyz) / SUM_OF_ONE, brightest), brightest, has_overflowed), 0.0);
}

#else

#ifdef LISTED
@group(#{GROUP}) @binding(8) var<storage> list: array<u32>;
#endif

// A corner of what is not drawn: all are in one place, outside the view.
fn nowhere() -> Corner {
    var out: Corner;
    out.clip = vec4(2.0, 2.0, 2.0, 1.0);
    return out;
}

fn corner_of(index: u32, offset: vec2<f32>, position: vec3<f32>, across: vec3<f32>) -> Corner {
    var out: Corner;
    out.clip = view.clip_from_world * vec4(position, 1.0);
    out.offset = offset;
#ifdef COLORS
    out.color = load_color(index);
#endif
#ifdef FLIPBOOK
    out.cell = load_cell(index);
#endif
#ifdef SCENE
    out.position = position;
    out.across = across;
#endif
    return out;
}

fn billboard_corner(index: u32, offset: vec2<f32>) -> Corner {
    let it = load_billboard(index);
    let position = it.center + it.right * offset.x + it.up * offset.y;
    return corner_of(index, offset, position, it.unit_right * offset.x + it.unit_up * offset.y);
}

// The cosine of the sharpest turn that is mitred. Its corner reaches twice as far out as the ribbon's edge.
const SHARPEST_MITRE = -0.5;

// The unit vector across the segment that starts at `first`, as it is seen at `position`. Zero if there is none.
fn across_segment(first: u32, position: vec3<f32>) -> vec3<f32> {
    let direction = particles.world_from_model * vec4(load_attribute(particles.places.z, first).xyz, 0.0);
    return direction_or(cross(toward_camera(position), direction.xyz), vec3(0.0));
}

// A corner of the segment from the position `first` to the next. Neighbouring segments share two, where their edges
// meet. At a sharper turn than that allows, each ends square.
fn ribbon_corner(first: u32, offset: vec2<f32>) -> Corner {
    if all(load_attribute(particles.places.z, first).xyz == vec3(0.0)) {
        return nowhere();
    }
    let is_end = offset.x > 0.0;
    let index = first + u32(is_end);
    let ball = load_ball(index);
    let own = across_segment(first, ball.xyz);
    // The very first segment is its own neighbour, which leaves its start square.
    let neighbour = across_segment(select(max(first, 1u) - 1u, index, is_end), ball.xyz);
    let turn = dot(own, neighbour);
    let edge = select(own, (own + neighbour) / (1.0 + turn), turn > SHARPEST_MITRE) * offset.y;
    let along = f32(index % particles.strip_len) / f32(particles.strip_len - 1u);
    return corner_of(index, vec2(2.0 * along - 1.0, offset.y), ball.xyz + edge * ball.w, direction_or(edge, edge));
}

#ifdef SQUARES

@vertex
fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Corner {
#ifdef OCTAGONS
    let offset = particles.octagon[corner % 8u].xy;
    var index = instance * SQUARES_PER_INSTANCE + corner / 8u;
#else
    let offset = select(particles.rectangle.xy, particles.rectangle.zw, vec2(corner & 1u, corner & 2u) != vec2(0u));
    var index = instance * SQUARES_PER_INSTANCE + corner / 4u;
#endif
#ifdef LISTED
    if index >= list[LIST_LEN] {
        return nowhere();
    }
    index = list[LIST_START + index];
#endif
    if index >= particles.capacity {
        return nowhere();
    }
#ifdef RIBBONS
    return ribbon_corner(index, offset);
#else
    return billboard_corner(index, offset);
#endif
}

#else

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let corner = index % 3u;
#ifdef TEXTURE
    let offset = round_square(corner);
#else
    // The smallest triangle round the disc.
    let offset = select(vec2(f32(corner) * 3.4642 - 1.7321, -1.0), vec2(0.0, 2.0), corner == 2u);
#endif
    return billboard_corner(index / 3u, offset);
}

#endif

@fragment
fn fragment(in: Corner) -> @location(0) vec4<f32> {
    var color = particles.color;
#ifdef COLORS
    color = in.color;
#endif
#ifdef TEXTURE
    var cell = vec2(0.0);
#ifdef FLIPBOOK
    cell = in.cell;
#endif
    color *= textureSample(picture, picture_sampler, uv_of(in.offset, cell));
#ifndef SQUARES
    if max(in.offset.x, in.offset.y) > 1.0 {
        discard;
    }
#endif
#else
#ifdef RIBBONS
    // MSAA shades pixels whose centres lie just outside.
    let alpha = max(falloff(vec2(0.0, in.offset.y)), 0.0);
#else
    let alpha = falloff(in.offset);
#endif
    if alpha < 0.0 {
        discard;
    }
#ifndef OPAQUE
    color.a *= alpha;
#endif
#endif
#ifdef SOFT
    color.a *= softness(in.clip.z, load_scene_depth(in.clip.xy));
#endif
#ifdef SCENE
    // Much of a puff of smoke is empty, and needs neither light nor a place among sorted fragments.
    if color.a <= 0.0 {
        discard;
    }
    color = shade(color, in.clip, in.position, in.across);
#endif
#ifdef OIT_ENABLED
    oit_draw(in.clip, color);
    return vec4(0.0);
#else
    return output(color);
#endif
}

#endif
