// Colour conversions that agree with Bevy's `Srgba`, `LinearRgba` and `Hsva`. Hue is in degrees,
// and every other component runs from 0 to 1.

#ifndef BCL_COLOR_H
#define BCL_COLOR_H

// Decodes sRGB to the linear light that the renderer blends and shades in.
static inline float3 bcl_srgb_to_linear(float3 srgb) {
    float3 curve = pow((srgb + 0.055f) / 1.055f, (float3)(2.4f));
    return select(curve, srgb / 12.92f, srgb <= 0.04045f);
}

static inline float3 bcl_linear_to_srgb(float3 rgb) {
    float3 curve = 1.055f * pow(rgb, (float3)(1.0f / 2.4f)) - 0.055f;
    return select(curve, rgb * 12.92f, rgb <= 0.0031308f);
}

// From hue, saturation and value. Any hue is allowed, and wraps round.
static inline float3 bcl_hsv_to_srgb(float3 hsv) {
    // How far each primary's hue is from this one, in sixths of a turn.
    float3 turns = (hsv.x - (float3)(0.0f, 120.0f, 240.0f)) / 360.0f;
    float3 sixths = 6.0f * fabs(turns - rint(turns));
    return hsv.z * (1.0f - hsv.y * clamp(sixths - 1.0f, 0.0f, 1.0f));
}

// To hue in [0, 360), saturation and value. Greys have a hue of 0.
static inline float3 bcl_srgb_to_hsv(float3 srgb) {
    float value = fmax(srgb.x, fmax(srgb.y, srgb.z));
    float chroma = value - fmin(srgb.x, fmin(srgb.y, srgb.z));
    if (chroma == 0.0f) return (float3)(0.0f, 0.0f, value);
    float sixths = value == srgb.x   ? (srgb.y - srgb.z) / chroma
                   : value == srgb.y ? (srgb.z - srgb.x) / chroma + 2.0f
                                     : (srgb.x - srgb.y) / chroma + 4.0f;
    float hue = 60.0f * (sixths < 0.0f ? sixths + 6.0f : sixths);
    return (float3)(hue < 360.0f ? hue : 0.0f, chroma / value, value);
}

#endif
