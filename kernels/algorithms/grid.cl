// Builds the buffer that <bevy_opencl/grid.h> walks. Between these two kernels the host sorts
// `cells`, with `indices` as values. That sort is stable, so neighbours come in a repeatable order.
//
// `bounds` holds the grid's lowest corner, and in `w` the reciprocal of a cell's size. `shape`
// holds the number of cells along each axis.

#include <bevy_opencl/grid.h>

// A work-item finds the cell of one point.
kernel void assign_cells(global const float4 *positions, uint length, LIVE_COUNT, float4 bounds,
                         uint4 shape, global uint *cells, global uint *indices) {
    length = LIVE_LENGTH(length);
    uint i = get_global_id(0);
    if (i >= length) return;
    uint3 last = shape.xyz - 1;
    cells[i] = bcl__grid_flatten(bcl__grid_cell(positions[i].xyz, bounds, last), last);
    indices[i] = i;
}

// Work-item i stores the i-th point in cell order, and searches for where cell i starts. One more
// start follows the last cell, to end it.
kernel void fill_grid(global const float4 *positions, uint length, LIVE_COUNT, float4 bounds,
                      uint4 shape, global const uint *cells, global const uint *indices, global uint *grid) {
    length = LIVE_LENGTH(length);
    uint i = get_global_id(0);
    global uint4 *records = (global uint4 *)grid;
    if (i == 0) {
        records[BCL__GRID_BOUNDS] = as_uint4(bounds);
        records[BCL__GRID_EXTENT] = (uint4)(shape.xyz - 1, length);
    }
    if (i < length) {
        records[BCL__GRID_POINTS + i] = (uint4)(as_uint4(positions[indices[i]]).xyz, indices[i]);
    }
    if (i <= shape.x * shape.y * shape.z) {
        uint low = 0, high = length;
        while (low < high) {
            uint middle = low + (high - low) / 2;
            if (cells[middle] < i) low = middle + 1;
            else high = middle;
        }
        grid[bcl__grid_starts(length) + i] = low;
    }
}
