// The fragment stage for a level that fades, in a prepass that writes only depth. Otherwise both levels would write
// theirs to all pixels, and the main pass would leave holes.

#import bevy_pbr::pbr_functions

#ifdef ALPHA_MASKED
#import bevy_pbr::{pbr_prepass_functions::prepass_alpha_discard, prepass_io::VertexOutput}

@fragment
fn fragment(in: VertexOutput) {
    pbr_functions::visibility_range_dither(in.position, in.visibility_range_dither);
    prepass_alpha_discard(in);
}
#else
@fragment
fn fragment(@builtin(position) position: vec4<f32>, @location(9) @interpolate(flat) dither: i32) {
    pbr_functions::visibility_range_dither(position, dither);
}
#endif
