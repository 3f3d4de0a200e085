// Lays sprites out as the vertices that Bevy's own sprite shader reads.

#define HEADER_ROWS 2
#define SPRITE_ROWS 5
#define SQUARE_INDICES 6

// One work-item finds the depth of one sprite. `world_z` is that row of the entity's matrix.
kernel void depth_keys(PARTICLES, float4 world_z, global float *keys, global uint *order) {
    uint index = get_global_id(0);
    if (index >= capacity) return;
    // Without the entity's own depth, small differences are not rounded away. Adding zero makes one key of both zeros.
    float depth = dot(world_z.xyz, POSITION(index)) + 0.0f;
    // Those beyond the count come last.
    keys[index] = index < COUNT ? fmin(depth, FLT_MAX) : INFINITY;
    order[index] = index;
}

// One work-item packs one sprite; the first also writes the arguments of the draw.
//
//   cells     two rows for each of the atlas, and last for any other index: its corner and size in the image, as
//             fractions; and its corner and size around the sprite's position
//   settings  the last cell, and whether there is an `order`
kernel void pack_sprites(PARTICLES, global const uint *rotations, Field rotation_field,
                         global const uint *scales, Field scale_field, global const uint *indices, Field index_field,
                         global const uint *order, global const float4 *cells, uint2 settings,
                         float4 world_x, float4 world_y, float4 world_z, float4 tint, global uint4 *slot) {
    uint place = get_global_id(0), count = COUNT;
    if (place == 0) {
        slot[0] = (uint4)(SQUARE_INDICES, count, 0, 0);
        slot[1] = 0;
    }
    if (place >= capacity) return;
    uint index = settings.y ? order[place] : place, cell = settings.x;
    if (LANES(index_field) != ABSENT) {
        cell = min(indices[START(index_field) + (ulong)index * STRIDE(index_field)], cell);
    }
    float2 scale = read_field(scales, scale_field, index, 1.0f).xy;
    if (LANES(scale_field) == 1) scale = scale.xx;
    float angle = read_field(rotations, rotation_field, index, 0.0f).x;

    // The matrix takes a square from 0 to 1 into the world.
    float4 square = cells[2 * cell + 1];
    float2 right = scale.x * (float2)(cos(angle), sin(angle)), up = scale.y * (float2)(-sin(angle), cos(angle));
    // A sprite's own `z` only sorts it. In a depth test it would sink behind what lies just behind its entity.
    float3 position = POSITION(index);
    float4 corner = (float4)(position.xy + square.x * right + square.y * up, 0.0f, 1.0f);
    right *= square.z;
    up *= square.w;
    bool is_finite = isfinite(position.z) && all(isfinite(corner)) && all(isfinite((float4)(right, up))) &&
                     all(isfinite(read_field(colors, color_field, index, 1.0f)));
    // A renderer that has no indirect draws draws those beyond the count too.
    if (place >= count || !is_finite) {
        corner = 0.0f;
        right = up = 0.0f;
    }
    global float4 *rows = (global float4 *)slot + HEADER_ROWS + (size_t)place * SPRITE_ROWS;
    rows[0] = (float4)(dot(world_x.xy, right), dot(world_x.xy, up), 0.0f, dot(world_x, corner));
    rows[1] = (float4)(dot(world_y.xy, right), dot(world_y.xy, up), 0.0f, dot(world_y, corner));
    rows[2] = (float4)(dot(world_z.xy, right), dot(world_z.xy, up), 0.0f, dot(world_z, corner));
    rows[3] = tint * COLOR(index);
    rows[4] = cells[2 * cell];
}
