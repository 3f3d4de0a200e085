// Draws what a fixed tick has moved between where it was after the last two ticks.
//
// A snapshot has `stride` records for each element: its position, with the bits of its count of teleports in `w`, and
// its rotation if it has one. What is drawn has the same, and may have one more: its position one frame ago.

#include <bevy_opencl/entity.h>

#define MOVING \
    global const uint *positions, Field position_field, global const uint *rotations, Field rotation_field, \
    global const uint *teleports, Field teleport_field, uint capacity, uint stride

INLINE uint teleports_of(global const uint *teleports, Field field, uint index) {
    return LANES(field) == ABSENT ? 0 : teleports[START(field) + (ulong)index * STRIDE(field)];
}

// Zero is no rotation.
INLINE float4 unit_rotation(float4 rotation) {
    float squared = dot(rotation, rotation);
    return squared <= FLT_MIN ? (float4)(0.0f, 0.0f, 0.0f, 1.0f) : rotation * rsqrt(squared);
}

// The shorter way round. Whatever draws it normalises it.
INLINE float4 turn_between(float4 from, float4 to, float fraction) {
    if (!all(isfinite(from))) return to;
    from = unit_rotation(from);
    to = unit_rotation(to);
    return mix(dot(from, to) < 0.0f ? -from : from, to, fraction);
}

// One work-item notes where one element is. One that is beyond the count is nowhere.
kernel void take_snapshot(MOVING, global const uint *alive, Field alive_field, global uint4 *snapshot) {
    uint index = get_global_id(0);
    if (index >= capacity) return;
    float3 position = index < COUNT ? POSITION(index) : (float3)NAN;
    global uint4 *records = snapshot + (size_t)index * stride;
    records[0] = (uint4)(as_uint3(position), teleports_of(teleports, teleport_field, index));
    if (stride > 1) records[1] = as_uint4(read_field(rotations, rotation_field, index, 0.0f));
}

// One work-item places one element on the way from the snapshot to where it is now.
//
//   entities, rows  a mirror's entities in the order of the elements, and its rows at the time of the snapshot
//   before          the snapshot's number of elements; whether they are a mirror's; the first one's row then and now
//   sizes           the number of entities, and the records that an element takes in `drawn`
//   fractions       how much of the way it has come, now and one frame ago
kernel void blend(MOVING, global const bcl_entity *entities, global const uint *rows, global const uint4 *snapshot,
                  uint4 before, uint2 sizes, float2 fractions, global float4 *drawn) {
    uint index = get_global_id(0);
    if (index >= capacity) return;
    float3 position = POSITION(index), previous = position;
    float4 rotation = read_field(rotations, rotation_field, index, 0.0f);

    uint then = index;
    if (before.y) {
        int row = before.w + index < sizes.x ? bcl_row((global const bcl_rows *)rows, entities[before.w + index]) : -1;
        then = row < 0 ? UINT_MAX : row - before.z;
    }
    if (then < before.x) {
        global const uint4 *records = snapshot + (size_t)then * stride;
        float3 start = as_float4(records[0]).xyz;
        if (all(isfinite(start)) && records[0].w == teleports_of(teleports, teleport_field, index)) {
            previous = start + (position - start) * fractions.y;
            position = start + (position - start) * fractions.x;
            if (stride > 1) rotation = turn_between(as_float4(records[1]), rotation, fractions.x);
        }
    }
    global float4 *records = drawn + (size_t)index * sizes.y;
    records[0] = (float4)(position, 0.0f);
    if (stride > 1) records[1] = rotation;
    if (sizes.y > stride) records[stride] = (float4)(previous, 0.0f);
}
