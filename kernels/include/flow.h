// The way to the nearest goal of a `ClFlowField`, whose entity is the argument for a `global const bcl_flow_field *`.
//
//     bcl_flow flow = bcl_sample_flow(field, world, position);
//     position = bcl_move_and_slide(world, position, radius, flow.direction * speed * dt).position;
//
// Names with a double underscore are private.

#ifndef BCL_FLOW_H
#define BCL_FLOW_H

#include <bevy_opencl/world.h>

typedef struct {
    uint4 bcl__record;
} bcl_flow_field;

// Where no way leads to a goal, the direction is zero and the distance is INFINITY.
typedef struct {
    float3 direction; // of length 1, in the field's plane
    float distance;   // from the centre of the nearest free cell, with each stretch counted by its cost
} bcl_flow;

// The buffer has two records that describe the grid, and then one for each cell, row by row. Zeros are an empty grid.
// These are the words of a cell.
#define BCL__FLOW_DISTANCE 0
#define BCL__FLOW_FLAGS 1
#define BCL__FLOW_TARGET 2 // two floats: the centre of the next cell, or the goal

// The low eight flags say which neighbours can be walked to.
#define BCL__FLOW_FREE 0x100u // a walker fits at its centre
#define BCL__FLOW_OPEN 0x200u // and no collider lies between it and any neighbour
#define BCL__FLOW_GOAL 0x400u

typedef struct {
    float2 corner;
    float cell_size, height;
    int2 size;
    uint layers;
    bool is_on_ground;
    int reach; // how many cells from a walker the nearest free one may be
} bcl__flow_grid;

static inline bcl__flow_grid bcl__flow_grid_from(uint4 first, uint4 second) {
    float4 place = as_float4(first);
    bcl__flow_grid grid = {place.xy, place.z, place.w, as_int2(second.xy), second.z, second.w & 1, second.w >> 1};
    return grid;
}

static inline bcl__flow_grid bcl__flow_grid_of(global const uint *words) {
    return bcl__flow_grid_from(vload4(0, words), vload4(1, words));
}

static inline bool bcl__flow_has(const bcl__flow_grid *grid, int2 cell) { return all(cell >= 0 && cell < grid->size); }

// The index of a cell's first word.
static inline uint bcl__flow_word(const bcl__flow_grid *grid, int2 cell) {
    return 4 * (2 + cell.y * grid->size.x + cell.x);
}

static inline float2 bcl__flow_centre(const bcl__flow_grid *grid, int2 cell) {
    return grid->corner + (convert_float2(cell) + 0.5f) * grid->cell_size;
}

static inline float3 bcl__flow_to_world(const bcl__flow_grid *grid, float2 place, float height) {
    return grid->is_on_ground ? (float3)(place.x, height, place.y) : (float3)(place, height);
}

static inline bool bcl__flow_sees(const bcl__flow_grid *grid, global const bcl_world *world, float2 from, float2 to) {
    float3 eye = bcl__flow_to_world(grid, from, grid->height), way = bcl__flow_to_world(grid, to - from, 0.0f);
    return !bcl_any_hit_in(world, grid->layers, eye, way, length(way));
}

// The nearest free cell that can be seen from `place`, or -1. Its own may be too near a wall, or behind one.
static inline int2 bcl__flow_anchor(const bcl__flow_grid *grid, global const uint *words, global const bcl_world *world,
                                    float2 place) {
    if (grid->size.x == 0 || !all(isfinite(place))) return (int2)(-1);
    float2 in_cells = (place - grid->corner) / grid->cell_size;
    int2 own = convert_int2(clamp(in_cells, (float2)(0.0f), convert_float2(grid->size - 1)));
    if (words[bcl__flow_word(grid, own) + BCL__FLOW_FLAGS] & BCL__FLOW_OPEN) return own;

    int2 anchor = -1;
    float nearest = MAXFLOAT;
    int side = 2 * grid->reach + 1, count = side * side;
    // It starts in the middle, which spares most of the rays.
    for (int turn = count / 2; turn < count / 2 + count; turn++) {
        int2 cell = own + (int2)(turn % side, turn / side % side) - grid->reach;
        if (!bcl__flow_has(grid, cell)) continue;
        float2 centre = bcl__flow_centre(grid, cell);
        float gap = dot(centre - place, centre - place);
        if (gap >= nearest || !(words[bcl__flow_word(grid, cell) + BCL__FLOW_FLAGS] & BCL__FLOW_FREE)) continue;
        if (!bcl__flow_sees(grid, world, place, centre)) continue;
        anchor = cell;
        nearest = gap;
    }
    return anchor;
}

// The way from `position`, whose height above the field's plane is ignored. Beside a wall this casts rays, so that it
// never gives the way from the wall's other side. From outside the field it leads to the nearest cell.
static inline bcl_flow bcl_sample_flow(global const bcl_flow_field *field, global const bcl_world *world,
                                       float3 position) {
    global const uint *words = (global const uint *)field;
    bcl__flow_grid grid = bcl__flow_grid_of(words);
    bcl_flow flow = {(float3)(0.0f), INFINITY};
    float2 place = grid.is_on_ground ? position.xz : position.xy;
    int2 anchor = bcl__flow_anchor(&grid, words, world, place);
    if (anchor.x < 0) return flow;
    uint4 cell = vload4(0, words + bcl__flow_word(&grid, anchor));
    if (as_float(cell.x) >= BCL__FAR) return flow;

    float2 centre = bcl__flow_centre(&grid, anchor), target = as_float2(cell.zw), way = target - place;
    if (!(cell.y & BCL__FLOW_OPEN)) {
        if (!bcl__flow_sees(&grid, world, place, target)) way = centre - place;
    } else if (!(cell.y & BCL__FLOW_GOAL) && all(fabs(place - centre) <= grid.cell_size)) {
        // In the open, walkers go side by side. They would form a queue if all made for the next centre.
        way = target - centre;
    }
    flow.direction = bcl__flow_to_world(&grid, bcl__unit((float3)(way, 0.0f)).xy, 0.0f);
    flow.distance = as_float(cell.x);
    return flow;
}

#endif
