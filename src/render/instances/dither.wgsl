// The fragment stage for a level that fades, in a prepass that would have none. Otherwise both levels would write their
// depth to all pixels, and the main pass would leave holes.

#import bevy_pbr::pbr_functions::visibility_range_dither

@fragment
fn fragment(@builtin(position) position: vec4<f32>, @location(9) @interpolate(flat) dither: i32) {
    visibility_range_dither(position, dither);
}
