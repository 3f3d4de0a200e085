// The Julia set of `c`: the points that stay near zero however often z becomes z * z + c.

#include <bevy_opencl/color.h>

#define WIDTH 3.4f
#define MOST_STEPS 400
#define ESCAPED_SQUARED 256.0f

// The light at `z`, by how soon it escapes.
float3 shade(float2 z, float2 c) {
    for (int step = 0; step < MOST_STEPS; step++) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        if (dot(z, z) > ESCAPED_SQUARED) {
            // How far it overshot gives a fraction of a step, which hides the bands.
            float depth = sqrt(fmax(step + 3 - log2(log2(dot(z, z))), 0) / MOST_STEPS);
            float3 tint = 0.5f - 0.5f * cos(9 * depth + (float3)(-0.9f, -0.2f, 0.7f));
            return tint * tint * fmin(4 * depth, 1);
        }
    }
    return 0;
}

// One work-item paints one pixel, as the mean of four samples.
kernel void paint(write_only image2d_t canvas, float2 c) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 size = convert_float2(get_image_dim(canvas));
    float3 light = 0;
    for (int i = 0; i < 4; i++) {
        float2 at = convert_float2(pixel) + 0.25f + 0.5f * (float2)(i % 2, i / 2);
        light += shade((at - size / 2) * WIDTH / size.x, c) / 4;
    }
    write_imagef(canvas, pixel, (float4)(bcl_linear_to_srgb(light), 1));
}
