// Builds the buffer that <bevy_opencl/grid.h> walks. Before the last kernel the host sorts `slots`, with
// `indices` as values. That sort is stable, so neighbours come in a repeatable order.
//
//   layout   where the positions lie, in floats: the low and the high half of the start, the stride, and the lanes
//   bounds   the place of the cell (0, 0, 0), and in `w` the reciprocal of a cell's size
//   shape    the cells along each axis, or zeros for a grid with no bounds; and in `w` the number of slots
//   corners  for a grid with no bounds: the inverted bits of its lowest cell, and its highest, both plus the limit

#include <bevy_opencl/grid.h>

// The lanes of a position that has x and z.
#define ON_GROUND 1
#define POINTS_PER_ITEM 8

#define GRID_PARAMETERS \
    global const float *positions, uint4 layout, uint length, LIVE_COUNT, float4 bounds, uint4 shape

HELPER float3 position_of(global const float *positions, uint4 layout, uint index) {
    global const float *at = positions + (size_t)upsample(layout.y, layout.x) + (size_t)index * layout.z;
    if (layout.w == ON_GROUND) return (float3)(at[0], 0.0f, at[1]);
    return (float3)(at[0], at[1], layout.w > 2 ? at[2] : 0.0f);
}

// The records of grid.h that say how cells are mapped to slots.
typedef struct {
    uint4 extent, first, steps;
} Mapping;

HELPER void find_mapping(uint4 shape, global const uint *corners, Mapping *mapping) {
    uint3 size = shape.xyz;
    mapping->first = (uint4)(0, 0, 0, INT_MAX);
    if (shape.x == 0) {
        uint3 high = vload3(1, corners), low = min(~vload3(0, corners), high);
        size = high - low + 1;
        mapping->first = (uint4)(low - BCL__GRID_LIMIT, shape.w - 1);
    }
    mapping->extent = (uint4)(size - 1, 0);
    if (size.z <= shape.w / size.x / size.y) {
        mapping->steps = (uint4)(size.x, size.x * size.y, false, 0);
    } else {
        // The powers of the plastic number, by which the rows of a plane or of a box are spread evenly.
        mapping->steps = (uint4)(mul_hi(shape.w, 0xC13FA9A9u), mul_hi(shape.w, 0x91E10DA5u), true, 0);
    }
}

// A work-item looks at a few points, and its group adds the box round all of them to `corners`.
kernel void find_corners(GRID_PARAMETERS, global uint *corners) {
    length = LIVE_LENGTH(length);
    local uint of_group[6];
    for (uint word = get_local_id(0); word < 6; word += get_local_size(0)) of_group[word] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint3 low = UINT_MAX, high = 0;
    for (uint k = 0; k < POINTS_PER_ITEM; k++) {
        uint i = k * get_global_size(0) + get_global_id(0);
        if (i >= length) break;
        float3 position = position_of(positions, layout, i);
        if (!all(isfinite(position))) continue;
        uint3 cell = as_uint3(bcl__grid_coordinates(position, bounds) + BCL__GRID_LIMIT);
        low = min(low, cell);
        high = max(high, cell);
    }
    atomic_max(&of_group[0], ~low.x);
    atomic_max(&of_group[1], ~low.y);
    atomic_max(&of_group[2], ~low.z);
    atomic_max(&of_group[3], high.x);
    atomic_max(&of_group[4], high.y);
    atomic_max(&of_group[5], high.z);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint word = get_local_id(0); word < 6; word += get_local_size(0)) atomic_max(&corners[word], of_group[word]);
}

// A work-item finds the slot of one point.
kernel void assign_slots(GRID_PARAMETERS, global const uint *corners, global uint *slots, global uint *indices) {
    length = LIVE_LENGTH(length);
    uint i = get_global_id(0);
    if (i >= length) return;
    Mapping mapping;
    find_mapping(shape, corners, &mapping);
    uint3 cell = bcl__grid_cell(position_of(positions, layout, i), bounds, mapping.first, mapping.extent);
    slots[i] = bcl__grid_slot(cell, mapping.first, mapping.steps);
    indices[i] = i;
}

// Work-item i stores the i-th point in the order of slots, and searches for where slot i starts. One more
// start follows the last slot, to end it.
kernel void fill_grid(GRID_PARAMETERS, global const uint *corners, global const uint *slots,
                      global const uint *indices, global uint *grid) {
    length = LIVE_LENGTH(length);
    uint i = get_global_id(0);
    global uint4 *records = (global uint4 *)grid;
    if (i == 0) {
        Mapping mapping;
        find_mapping(shape, corners, &mapping);
        records[BCL__GRID_BOUNDS] = as_uint4(bounds);
        records[BCL__GRID_EXTENT] = (uint4)(mapping.extent.xyz, length);
        records[BCL__GRID_FIRST] = mapping.first;
        records[BCL__GRID_STEPS] = mapping.steps;
    }
    if (i < length) {
        records[BCL__GRID_POINTS + i] = (uint4)(as_uint3(position_of(positions, layout, indices[i])), indices[i]);
    }
    if (i <= shape.w) {
        uint low = 0, high = length;
        while (low < high) {
            uint middle = low + (high - low) / 2;
            if (slots[middle] < i) low = middle + 1;
            else high = middle;
        }
        grid[bcl__grid_starts(length) + i] = low;
    }
}
