// The flipbook of examples/effects.rs.

#include <bevy_opencl/noise.h>

#define GRID 8

// One work-item draws one pixel of a puff that billows and thins out from cell to cell.
kernel void draw_flipbook(write_only image2d_t flipbook) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    int side = get_image_width(flipbook) / GRID;
    float age = (float)(pixel.y / side * GRID + pixel.x / side) / (GRID * GRID);
    float2 at = (convert_float2(pixel % side) + 0.5f) / side * 2 - 1;
    float billows = 0, weight = 1;
    for (uint octave = 0; octave < 4; octave++, weight *= 0.55f) {
        billows += weight * bcl_noise3((float3)(at * (1.7f * (1 << octave)), 1.5f * age) + 0.3f, octave);
    }
    float edge = 1 - smoothstep(0.75f, 0.97f, length(at));
    float alpha = edge * smoothstep(0.1f + 0.2f * age, 0.9f, 1 - length(at) + 0.7f * billows);
    write_imagef(flipbook, pixel, (float4)((float3)(0.8f + 0.3f * billows), alpha));
}
