// Lays instances out as instance.wgsl reads them.

#define LARGEST_HALF 65504.0f

// One work-item packs one instance; the first also writes the row before them all. `header` is that row, with
// the most instances that there can be in place of their count.
kernel void pack_instances(global const uint *positions, Field position_field,
                           global const uint *rotations, Field rotation_field,
                           global const uint *scales, Field scale_field,
                           global const uint *colors, Field color_field,
                           global const uint *previous, Field previous_field,
                           global const uint *alive, Field alive_field,
                           uint4 header, global uint4 *slot) {
    uint index = get_global_id(0), capacity = header.x, stride = header.y;
    uint count = LANES(alive_field) == ABSENT ? capacity : min(alive[START(alive_field)], capacity);
    if (index == 0) slot[0] = (uint4)(count, header.yzw);
    if (index >= count) return;

    float3 position = read_field(positions, position_field, index, 0.0f).xyz;
    float4 rotation = read_field(rotations, rotation_field, index, 0.0f);
    float3 scale = read_field(scales, scale_field, index, 1.0f).xyz;
    if (LANES(scale_field) == 1) scale = scale.xxx;
    // A shader cannot test for these, so they get no size, and are culled for that.
    if (!all(isfinite(position)) || !all(isfinite(rotation)) || !all(isfinite(scale))) scale = 0.0f;
    float squared = dot(rotation, rotation);
    rotation = squared > FLT_MIN ? rotation * rsqrt(squared) : (float4)(0.0f, 0.0f, 0.0f, 1.0f);

    uint2 color;
    float4 linear = fmin(fmax(read_field(colors, color_field, index, 1.0f), 0.0f), LARGEST_HALF);
    vstore_half4(linear, 0, (private half *)&color);

    global uint4 *rows = slot + 1 + (size_t)index * stride;
    rows[0] = (uint4)(as_uint3(position), color.x);
    rows[1] = as_uint4(rotation);
    rows[2] = (uint4)(as_uint3(scale), color.y);
    if (LANES(previous_field) != ABSENT) {
        float3 before = read_field(previous, previous_field, index, 0.0f).xyz;
        rows[header.z] = (uint4)(as_uint3(all(isfinite(before)) ? before : position), 0);
    }
}
