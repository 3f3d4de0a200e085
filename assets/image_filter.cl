// The Sobel filter, which is bright where a picture changes quickly.

#define GAIN 0.8f

constant sampler_t SMOOTH = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// One work-item makes one pixel: the picture to the left of `line`, which runs from 0 to 1, and its
// edges to the right.
kernel void sobel(read_only image2d_t picture, write_only image2d_t result, float line) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 step = 1 / convert_float2(get_image_dim(result)), at = (convert_float2(pixel) + 0.5f) * step;

    float3 across = 0, down = 0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float3 color = read_imagef(picture, SMOOTH, at + (float2)(x, y) * step).xyz;
            across += color * (float)(x * (2 - y * y));
            down += color * (float)(y * (2 - x * x));
        }
    }
    float3 color = at.x < line ? read_imagef(picture, SMOOTH, at).xyz : GAIN * hypot(across, down);
    write_imagef(result, pixel, fabs(at.x - line) < step.x ? (float4)1 : (float4)(color, 1));
}
