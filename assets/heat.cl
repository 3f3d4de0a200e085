// Heat that spreads over a plate from a moving flame. Each work-item has one cell.

#define FLAME_RADIUS 0.03f
#define COOLING 0.9997f

static int2 cell(void) { return (int2)(get_global_id(0), get_global_id(1)); }
static int2 plate(void) { return (int2)(get_global_size(0), get_global_size(1)); }

// The plate's edges hold their heat in.
static int index_of(int2 at) {
    at = clamp(at, (int2)0, plate() - 1);
    return at.y * plate().x + at.x;
}

kernel void stir(global float *heat, float time) {
    float2 flame = 0.5f + 0.3f * (float2)(cos(time * 2), sin(time * 3));
    if (distance(convert_float2(cell()) / convert_float2(plate()), flame) < FLAME_RADIUS) heat[index_of(cell())] = 1;
}

kernel void diffuse(global const float *src, global float *dst) {
    int2 at = cell(), right = (int2)(1, 0), down = (int2)(0, 1);
    float around = src[index_of(at - right)] + src[index_of(at + right)] + src[index_of(at - down)] + src[index_of(at + down)];
    dst[index_of(at)] = (src[index_of(at)] + around) / 5 * COOLING;
}

kernel void paint(global const float *heat, write_only image2d_t canvas) {
    float glow = heat[index_of(cell())];
    write_imagef(canvas, cell(), (float4)(2 * glow, glow * glow, glow * glow * glow * glow, 1));
}
