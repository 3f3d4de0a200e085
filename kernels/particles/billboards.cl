// Lays particles out as the renderer's vertex shader reads them.

#define LARGEST_HALF 65504.0f
// As in common.wgsl.
#define SQUARES_PER_INSTANCE 256u

#define SHAPES \
    global const uint *sizes, Field size_field, global const uint *rotations, Field rotation_field, \
    global const uint *velocities, Field velocity_field, global const uint *frames, Field frame_field

#define POSITION_AND_SIZE(index) (float4)(POSITION(index), read_field(sizes, size_field, index, 1).x)

// One work-item gives one particle its place in the depth sort: the farthest first, the dead last.
kernel void depth_keys(PARTICLES, float4 view_z, global float *keys, global uint *order) {
    uint index = get_global_id(0);
    if (index >= capacity) return;
    keys[index] = index < COUNT ? fmin(dot(view_z, (float4)(POSITION(index), 1)), FLT_MAX) : INFINITY;
    order[index] = index;
}

INLINE float4 finite_or_zero(float4 values) { return select((float4)0, values, isfinite(values)); }

// The direction from a ribbon's position to its next, and in `w` whether there is such a segment.
INLINE float4 ribbon_axis(float4 here, float4 next) {
    bool goes_on = all(isfinite(next)) && all(isfinite(here));
    return goes_on ? finite_or_zero((float4)(normalize(next.xyz - here.xyz), 1.0f)) : (float4)0;
}

// The column and the row of a flipbook's frame.
INLINE float2 cell_of(float frame, uint2 grid) {
    int cells = grid.x * grid.y;
    uint cell = (convert_int_sat(floor(frame)) % cells + cells) % cells;
    return (float2)(cell % grid.x, cell / grid.x);
}

// One work-item packs one particle; the first also writes the draws of triangles, squares and octagons.
// `settings` has the flipbook's grid, the positions of a ribbon or else zero, and whether `order` counts.
// `places` has the first particle's place among positions, colours, axes and cells.
kernel void pack(PARTICLES, SHAPES, float stretch, uint4 settings, global const uint *order, global float4 *slot,
                 ulong4 places, ulong draws_place) {
    uint place = get_global_id(0), count = COUNT, strip_len = settings.z;
    if (place >= capacity) return;
    if (place == 0) {
        global uint4 *draws = (global uint4 *)slot + draws_place;
        uint instances = (count + SQUARES_PER_INSTANCE - 1) / SQUARES_PER_INSTANCE;
        draws[0] = (uint4)(3 * count, 1, 0, 0);
        draws[1] = (uint4)(6 * min(count, SQUARES_PER_INSTANCE), instances, 0, 0);
        draws[2] = 0;
        draws[3] = (uint4)(18 * min(count, SQUARES_PER_INSTANCE), instances, 6 * SQUARES_PER_INSTANCE, 0);
        draws[4] = 0;
    }
    uint index = settings.w ? order[place] : place;
    float4 packed = place < count ? POSITION_AND_SIZE(index) : (float4)NAN;
    // What is dead or not finite gets no size.
    bool is_drawn = all(isfinite(packed));
    slot[places.x + place] = is_drawn ? packed : (float4)0;

    global half *attributes = (global half *)slot;
    if (LANES(color_field) != ABSENT) vstore_half4(fmin(COLOR(index), LARGEST_HALF), places.y + place, attributes);
    if (strip_len) {
        float4 next = (index + 1) % strip_len && index + 1 < count ? POSITION_AND_SIZE(index + 1) : (float4)NAN;
        vstore_half4(ribbon_axis(packed, next), places.z + place, attributes);
    } else if (LANES(rotation_field) != ABSENT || LANES(velocity_field) != ABSENT) {
        // Few bits are left for the angle, so whole turns are taken off.
        float turns = read_field(rotations, rotation_field, index, 0).x / (2 * M_PI_F);
        float3 travel = read_field(velocities, velocity_field, index, 0).xyz * stretch;
        float4 axis = finite_or_zero((float4)(travel, (turns - rint(turns)) * 2 * M_PI_F));
        vstore_half4(is_drawn ? clamp(axis, -LARGEST_HALF, LARGEST_HALF) : (float4)0, places.z + place, attributes);
    }
    if (LANES(frame_field) != ABSENT) {
        float2 cell = cell_of(read_field(frames, frame_field, index, 0).x, settings.xy);
        vstore_half4((float4)(cell, 0, 0), places.w + place, attributes);
    }
}
