// Neighbour search in a uniform grid that the crate has built.
//
//     uint self = bcl_grid_index(grid, get_global_id(0));
//     bcl_neighbours near = bcl_grid_neighbours(grid, positions[self].xyz, radius);
//     while (bcl_next_neighbour(&near)) {
//         if (near.index != self) push -= near.offset;
//     }
//
// The grid keeps its own copy of the positions, so a kernel may move points while it searches.
// Names with a double underscore are private.

#ifndef BCL_GRID_H
#define BCL_GRID_H

// The buffer starts with records of four words, and ends with a word for each cell: where its
// points start. A buffer of zeros reads as an empty grid.
#define BCL__GRID_BOUNDS 0 // the lowest corner, and the reciprocal of a cell's size
#define BCL__GRID_EXTENT 1 // the last cell along each axis, and the number of points
#define BCL__GRID_POINTS 2 // from here, in cell order: each point's position and index

static inline uint4 bcl__grid_record(global const uint *grid, uint record) {
    return ((global const uint4 *)grid)[record];
}

static inline size_t bcl__grid_starts(uint count) { return ((size_t)BCL__GRID_POINTS + count) * 4; }

// A point outside the grid belongs to the nearest cell, and a NaN to the first.
static inline uint3 bcl__grid_cell(float3 position, float4 bounds, uint3 last) {
    float3 cell = fmax((position - bounds.xyz) * bounds.w, 0.0f);
    return min(convert_uint3(fmin(cell, (float)INT_MAX)), last);
}

static inline uint bcl__grid_flatten(uint3 cell, uint3 last) {
    return (cell.z * (last.y + 1) + cell.y) * (last.x + 1) + cell.x;
}

// A search in progress. The first three fields describe the neighbour that was found last.
typedef struct {
    uint index;             // its index among the positions that the grid was built from
    float3 offset;          // its position minus the centre of the search
    float distance_squared; // the squared length of `offset`

    global const uint *bcl__grid, *bcl__starts;
    float3 bcl__centre;
    float bcl__radius_squared;
    uint3 bcl__low, bcl__high, bcl__last, bcl__row;
    uint bcl__slot, bcl__end;
} bcl_neighbours;

// The number of points in the grid.
static inline uint bcl_grid_count(global const uint *grid) {
    return bcl__grid_record(grid, BCL__GRID_EXTENT).w;
}

// The index of the point at `slot`, below `bcl_grid_count`, in cell order. Work-items that take
// their points in this order search the same cells together, which is much faster.
static inline uint bcl_grid_index(global const uint *grid, uint slot) {
    return bcl__grid_record(grid, BCL__GRID_POINTS + slot).w;
}

// Starts a search for the points within `radius` of `centre`, including any at `centre` itself.
// Any radius works; one that is about the size of a cell is fastest.
static inline bcl_neighbours bcl_grid_neighbours(global const uint *grid, float3 centre,
                                                 float radius) {
    float4 bounds = as_float4(bcl__grid_record(grid, BCL__GRID_BOUNDS));
    uint4 extent = bcl__grid_record(grid, BCL__GRID_EXTENT);
    bcl_neighbours search;
    search.index = 0;
    search.offset = 0.0f;
    search.distance_squared = 0.0f;
    search.bcl__grid = grid;
    search.bcl__starts = grid + bcl__grid_starts(extent.w);
    search.bcl__centre = centre;
    search.bcl__radius_squared = radius * fabs(radius); // a negative radius finds nothing
    search.bcl__last = extent.xyz;
    search.bcl__low = bcl__grid_cell(centre - radius, bounds, extent.xyz);
    search.bcl__high = bcl__grid_cell(centre + radius, bounds, extent.xyz);
    search.bcl__row = search.bcl__low;
    search.bcl__slot = search.bcl__end = 0;
    return search;
}

// Cells that are adjacent along x are adjacent in memory, so a row of them is one range of slots.
static inline bool bcl__next_row(bcl_neighbours *search) {
    uint3 row = search->bcl__row, high = search->bcl__high;
    if (row.z > high.z) return false;
    uint first = bcl__grid_flatten(row, search->bcl__last);
    search->bcl__slot = search->bcl__starts[first];
    search->bcl__end = search->bcl__starts[first - row.x + high.x + 1];
    search->bcl__row = row.y < high.y ? (uint3)(row.x, row.y + 1, row.z)
                                      : (uint3)(search->bcl__low.xy, row.z + 1);
    return true;
}

// Moves on to the next neighbour, or returns false when there are no more.
static inline bool bcl_next_neighbour(bcl_neighbours *search) {
    for (;;) {
        while (search->bcl__slot >= search->bcl__end) {
            if (!bcl__next_row(search)) return false;
        }
        uint4 point = bcl__grid_record(search->bcl__grid, BCL__GRID_POINTS + search->bcl__slot++);
        float3 offset = as_float4(point).xyz - search->bcl__centre;
        float distance_squared = dot(offset, offset);
        if (distance_squared <= search->bcl__radius_squared) {
            search->index = point.w;
            search->offset = offset;
            search->distance_squared = distance_squared;
            return true;
        }
    }
}

#endif
