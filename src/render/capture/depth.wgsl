// Copies the bits of a depth, or of a pixel's first sample. GL cannot load from a texture that is declared as depth.
// An upscaler has the scene drawn into a corner of the viewport, and that is stretched over all of it: `numbers` has
// where the viewport starts, and how much of its width and height was drawn.
@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<u32> {
    let drawn = numbers.xy + (position.xy - numbers.xy) * numbers.zw;
    return vec4(bitcast<u32>(textureLoad(source, vec2<i32>(drawn), 0).x));
}
