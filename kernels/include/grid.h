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

// The buffer starts with records of four words, and ends with a word for each slot: where its
// points start. Each cell has a slot of its own, unless the box round the points has too many; then
// distant cells share one. A buffer of zeros reads as an empty grid.
#define BCL__GRID_BOUNDS 0 // the place of the cell (0, 0, 0), and the reciprocal of a cell's size
#define BCL__GRID_EXTENT 1 // the last cell along each axis, counted from the first; and the number of points
#define BCL__GRID_FIRST 2  // the first cell, as ints; and the mask that keeps a slot in range
#define BCL__GRID_STEPS 3  // the slots from one cell to the next along y and z; and whether cells share slots
#define BCL__GRID_POINTS 4 // from here, in the order of slots: each point's position and index

// No cell is further from (0, 0, 0) along any axis.
#define BCL__GRID_LIMIT (1 << 29)

static inline uint4 bcl__grid_record(global const uint *grid, uint record) {
    return ((global const uint4 *)grid)[record];
}

static inline size_t bcl__grid_starts(uint count) { return ((size_t)BCL__GRID_POINTS + count) * 4; }

static inline int3 bcl__grid_coordinates(float3 position, float4 bounds) {
    float3 cell = fmax((position - bounds.xyz) * bounds.w, (float)-BCL__GRID_LIMIT);
    return convert_int3(floor(fmin(cell, (float)BCL__GRID_LIMIT)));
}

// Counted from the first. A point outside the grid belongs to the nearest cell, and a NaN to the first.
static inline uint3 bcl__grid_cell(float3 position, float4 bounds, uint4 first, uint4 extent) {
    int3 cell = bcl__grid_coordinates(position, bounds) - as_int4(first).xyz;
    return min(convert_uint3(max(cell, (int3)(0))), extent.xyz);
}

static inline uint3 bcl__grid_cell_in(global const uint *grid, float3 position) {
    return bcl__grid_cell(position, as_float4(bcl__grid_record(grid, BCL__GRID_BOUNDS)),
                          bcl__grid_record(grid, BCL__GRID_FIRST), bcl__grid_record(grid, BCL__GRID_EXTENT));
}

static inline uint bcl__grid_slot(uint3 cell, uint4 first, uint4 steps) {
    return (cell.x + cell.y * steps.x + cell.z * steps.y) & first.w;
}

// A search in progress. The first three fields describe the neighbour that was found last.
typedef struct {
    uint index;             // its index among the positions that the grid was built from
    float3 offset;          // its position minus the centre of the search
    float distance_squared; // the squared length of `offset`

    global const uint *bcl__grid, *bcl__starts;
    float3 bcl__centre;
    float bcl__radius_squared;
    uint3 bcl__low, bcl__high, bcl__next; // cells
    uint2 bcl__row;                       // the y and z of the cells at hand
    uint bcl__has_strangers;              // whether their slots may have points of other rows
    uint bcl__point, bcl__end;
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
    bcl_neighbours search;
    search.index = 0;
    search.offset = 0.0f;
    search.distance_squared = 0.0f;
    search.bcl__grid = grid;
    search.bcl__starts = grid + bcl__grid_starts(bcl_grid_count(grid));
    search.bcl__centre = centre;
    search.bcl__radius_squared = radius * fabs(radius); // a negative radius finds nothing
    search.bcl__low = bcl__grid_cell_in(grid, centre - fabs(radius));
    search.bcl__high = max(bcl__grid_cell_in(grid, centre + fabs(radius)), search.bcl__low);
    search.bcl__next = search.bcl__low;
    search.bcl__row = 0;
    search.bcl__has_strangers = bcl__grid_record(grid, BCL__GRID_STEPS).z;
    search.bcl__point = search.bcl__end = 0;

    // With more cells to visit than there are slots, it looks at each point once instead.
    float3 cells = convert_float3(search.bcl__high - search.bcl__low + 1);
    if (search.bcl__has_strangers && cells.x * cells.y * cells.z >= bcl__grid_record(grid, BCL__GRID_FIRST).w) {
        search.bcl__next.z = search.bcl__high.z + 1;
        search.bcl__has_strangers = false;
        search.bcl__end = bcl_grid_count(grid);
    }
    return search;
}

// Cells that are adjacent along x have adjacent slots, so a row of them is one range of points. It is two
// if it goes round the last slot.
static inline bool bcl__next_row(bcl_neighbours *search) {
    uint3 cell = search->bcl__next, high = search->bcl__high;
    if (cell.z > high.z) return false;
    uint4 first = bcl__grid_record(search->bcl__grid, BCL__GRID_FIRST);
    uint slot = bcl__grid_slot(cell, first, bcl__grid_record(search->bcl__grid, BCL__GRID_STEPS));
    uint cells = min(high.x - cell.x, first.w - slot) + 1;
    search->bcl__point = search->bcl__starts[slot];
    search->bcl__end = search->bcl__starts[slot + cells];
    search->bcl__row = cell.yz;
    if (cell.x + cells <= high.x) search->bcl__next.x += cells;
    else if (cell.y < high.y) search->bcl__next = (uint3)(search->bcl__low.x, cell.y + 1, cell.z);
    else search->bcl__next = (uint3)(search->bcl__low.xy, cell.z + 1);
    return true;
}

// Moves on to the next neighbour, or returns false when there are no more.
static inline bool bcl_next_neighbour(bcl_neighbours *search) {
    for (;;) {
        while (search->bcl__point >= search->bcl__end) {
            if (!bcl__next_row(search)) return false;
        }
        uint4 point = bcl__grid_record(search->bcl__grid, BCL__GRID_POINTS + search->bcl__point++);
        float3 offset = as_float4(point).xyz - search->bcl__centre;
        float distance_squared = dot(offset, offset);
        if (distance_squared <= search->bcl__radius_squared) {
            // A point of another row is found when that has its turn.
            if (search->bcl__has_strangers &&
                any(bcl__grid_cell_in(search->bcl__grid, as_float4(point).xyz).yz != search->bcl__row)) continue;
            search->index = point.w;
            search->offset = offset;
            search->distance_squared = distance_squared;
            return true;
        }
    }
}

#endif
