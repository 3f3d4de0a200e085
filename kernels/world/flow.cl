// Builds a flow field: `find_walls`, `place_goals`, rounds of `spread`, `place_goals` again, and `find_ways`.
//
// The distances are those of the shortest ways between the centres of cells, each of which has eight neighbours. They
// spread from tile to tile. A round settles the tiles on its list, and puts those that this affects on the next one's.
// The host defines LANES, the size of `spread`'s groups.

#include <bevy_opencl/flow.h>

#define TILE 32
// A tile in local memory has a rim of its neighbours' cells.
#define PITCH (TILE + 2)
// A tile that so many passes leave unsettled waits for the next round.
#define PASSES 4
#define MAX_COST 1000.0f
#define NO_GOAL 0xffffffffu

constant int2 STEPS[8] = {(int2)(1, 0),  (int2)(1, 1),   (int2)(0, 1),  (int2)(-1, 1),
                          (int2)(-1, 0), (int2)(-1, -1), (int2)(0, -1), (int2)(1, -1)};

// The parameters that every kernel starts with. `cost_layout` is the first cost's word and the words from one to the
// next, which are zero if there are no costs.
#define FIELD global uint *words, uint4 place, uint4 shape, global const float *costs, uint2 cost_layout

// The cost of crossing a cell, or zero if it is a wall. The cells round the grid cost 1.
static float cost_of(const bcl__flow_grid *grid, global const float *costs, uint2 layout, int2 cell) {
    if (layout.y == 0 || !bcl__flow_has(grid, cell)) return 1.0f;
    float cost = costs[layout.x + (size_t)layout.y * (cell.y * grid->size.x + cell.x)];
    return isfinite(cost) ? clamp(cost, 1.0f, MAX_COST) : 0.0f;
}

// What a step adds to the distance. A toll is the cost of half a cell's width.
static float step_cost(uint way, float toll, float other_toll) {
    return (way & 1 ? M_SQRT2_F : 1.0f) * (toll + other_toll);
}

static int2 own_cell(const bcl__flow_grid *grid) {
    uint index = get_global_id(0), columns = grid->size.x;
    return (int2)((int)(index % columns), (int)(index / columns));
}

static int2 tiles_of(const bcl__flow_grid *grid) { return (grid->size + TILE - 1) / TILE; }

// `work` has the lengths of three rounds' lists; for each tile, the round after the last that it was listed for; and
// two rounds' lists.
#define LIST_LENGTH(work, turn) (work)[(turn) % 3]
#define LISTED_UNTIL(work, tile) (work)[3 + (tile)]
#define LIST(work, tiles, turn) ((work) + 3 + (tiles).x * (tiles).y * (1 + (turn) % 2))

static void list_tile(volatile global uint *work, int2 tiles, int2 tile, uint turn) {
    if (any(tile < 0 || tile >= tiles)) return;
    uint index = tile.y * tiles.x + tile.x;
    if (atomic_max(&LISTED_UNTIL(work, index), turn + 1) > turn) return;
    LIST(work, tiles, turn)[atomic_inc(&LIST_LENGTH(work, turn))] = index;
}

// One work-item finds whether a walker fits in one cell, and to which neighbours it can go.
kernel void find_walls(FIELD, global const bcl_world *world, float radius) {
    bcl__flow_grid grid = bcl__flow_grid_from(place, shape);
    int2 cell = own_cell(&grid);
    if (cell.y >= grid.size.y) return;
    if (get_global_id(0) == 0) {
        vstore4(place, 0, words);
        vstore4(shape, 1, words);
    }
    float3 centre = bcl__flow_to_world(&grid, bcl__flow_centre(&grid, cell), grid.height);
    float room = bcl_closest_point_in(world, grid.layers, centre, radius + 1.5f * grid.cell_size).distance;
    uint flags = 0;
    if (room > radius && cost_of(&grid, costs, cost_layout, cell) > 0.0f) {
        flags = BCL__FLOW_FREE | BCL__FLOW_OPEN;
        for (uint way = 0; way < 8; way++) {
            int2 to = STEPS[way];
            float3 motion = bcl__flow_to_world(&grid, convert_float2(to) * grid.cell_size, 0.0f);
            // A diagonal step may not cut the corner of a cell that its cost makes a wall.
            bool is_barred = cost_of(&grid, costs, cost_layout, cell + (int2)(to.x, 0)) == 0.0f ||
                             cost_of(&grid, costs, cost_layout, cell + (int2)(0, to.y)) == 0.0f;
            if (isfinite(room) &&
                isfinite(bcl_cast_sphere_in(world, grid.layers, centre, radius, motion, length(motion)).distance)) {
                flags &= ~BCL__FLOW_OPEN;
            } else if (!is_barred) {
                flags |= 1u << way;
            }
        }
    }
    vstore4((uint4)(as_uint(BCL__FAR), flags, NO_GOAL, 0), 0, words + bcl__flow_word(&grid, cell));
}

// `layout` is the first goal's word, the words from one to the next, the word of its second coordinate, and how many
// there are.
static float2 goal_at(global const float *goals, uint4 layout, uint index) {
    global const float *goal = goals + layout.x + (size_t)layout.y * index;
    return (float2)(goal[0], goal[layout.z]);
}

// One work-item gives one goal's cell its distance. Once the distances have spread, it `claims` the cell if no way is
// shorter. `count_word` is where `counts` has the number of goals, or NO_GOAL.
kernel void place_goals(FIELD, global const bcl_world *world, global const float *goals, uint4 goal_layout,
                        global const uint *counts, uint count_word, global uint *work, uint claims) {
    uint index = get_global_id(0);
    if (index >= goal_layout.w || (count_word != NO_GOAL && index >= counts[count_word])) return;
    bcl__flow_grid grid = bcl__flow_grid_from(place, shape);
    float2 goal = goal_at(goals, goal_layout, index);
    int2 cell = bcl__flow_anchor(&grid, words, world, goal);
    if (cell.x < 0) return;
    goal = clamp(goal, grid.corner, grid.corner + convert_float2(grid.size) * grid.cell_size);
    // Floats that are not negative are in the order of their bits.
    uint gap = as_uint(length(goal - bcl__flow_centre(&grid, cell)) * cost_of(&grid, costs, cost_layout, cell));
    global uint *record = words + bcl__flow_word(&grid, cell);
    if (claims) {
        if (record[BCL__FLOW_DISTANCE] == gap) atomic_min(&record[BCL__FLOW_TARGET], index);
        return;
    }
    atomic_min(&record[BCL__FLOW_DISTANCE], gap);
    for (uint way = 1; way < 8; way += 2) list_tile(work, tiles_of(&grid), max(cell + STEPS[way], 0) / TILE, 0);
}

static int index_in_tile(int2 cell) { return (cell.y + 1) * PITCH + cell.x + 1; }

// The distance of the cell at `at` by way of one neighbour.
static float by_way_of(local const float *distances, local const float *tolls, uint flags, int at, uint way) {
    int other = at + STEPS[way].y * PITCH + STEPS[way].x;
    // Reading before the choice spares a GPU a branch, and lets the reads of all ways overlap.
    float total = distances[other] + step_cost(way, tolls[at], tolls[other]);
    return flags >> way & 1 ? total : BCL__FAR;
}

// Gives each row of a tile its distances from the row that lies towards `way`, and returns whether this work-item
// lowered any. PoCL's compiler crashes on a function that is handed local memory and is not inlined.
static inline __attribute__((always_inline)) bool sweep(local float *distances, local const float *tolls,
                                                        local const uint *flags, uint way) {
    bool has_lowered = false;
    for (int done = 0; done < TILE; done++) {
        int row = way < 4 ? TILE - 1 - done : done;
        for (int column = get_local_id(0); column < TILE; column += LANES) {
            int at = index_in_tile(way & 2 ? (int2)(column, row) : (int2)(row, column));
            float best = min(by_way_of(distances, tolls, flags[at], at, (way + 7) % 8),
                             by_way_of(distances, tolls, flags[at], at, way + 1));
            best = min(best, by_way_of(distances, tolls, flags[at], at, way));
            if (best < distances[at]) {
                distances[at] = best;
                has_lowered = true;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return has_lowered;
}

// One group settles some of the tiles on a round's list. Only a launch of one group can take several `turns`.
kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void spread(FIELD, volatile global uint *work,
                                                                      uint first_turn, uint turns) {
    local float distances[PITCH * PITCH], tolls[PITCH * PITCH];
    local uint flags[PITCH * PITCH];
    local uint listed, tile_index, has_changed;
    bcl__flow_grid grid = bcl__flow_grid_from(place, shape);
    int2 tiles = tiles_of(&grid);
    uint lane = get_local_id(0);

    for (uint turn = first_turn; turn - first_turn < turns; turn++) {
        if (get_global_id(0) == 0) LIST_LENGTH(work, turn + 2) = 0;
        if (lane == 0) listed = LIST_LENGTH(work, turn);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint count = listed;
        if (count == 0) break;

        for (uint entry = get_group_id(0); entry < count; entry += get_num_groups(0)) {
            if (lane == 0) tile_index = LIST(work, tiles, turn)[entry];
            barrier(CLK_LOCAL_MEM_FENCE);
            int2 tile = (int2)((int)tile_index % tiles.x, (int)tile_index / tiles.x);
            for (int at = lane; at < PITCH * PITCH; at += LANES) {
                int2 cell = tile * TILE + (int2)(at % PITCH, at / PITCH) - 1;
                distances[at] = BCL__FAR;
                flags[at] = 0;
                tolls[at] = 0.5f * grid.cell_size * cost_of(&grid, costs, cost_layout, cell);
                if (!bcl__flow_has(&grid, cell)) continue;
                // Another group may be lowering it, and then lists this tile again.
                distances[at] = as_float(atomic_or(&words[bcl__flow_word(&grid, cell) + BCL__FLOW_DISTANCE], 0));
                flags[at] = words[bcl__flow_word(&grid, cell) + BCL__FLOW_FLAGS];
            }

            // A pass sweeps the tile from each of its sides.
            uint is_unsettled = 1;
            for (uint pass = 0; pass < PASSES && is_unsettled; pass++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (lane == 0) has_changed = 0;
                barrier(CLK_LOCAL_MEM_FENCE);
                bool has_lowered = false;
#pragma unroll
                for (uint way = 0; way < 8; way += 2) has_lowered |= sweep(distances, tolls, flags, way);
                if (has_lowered) atomic_or(&has_changed, 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                is_unsettled = has_changed;
            }

            if (lane == 0 && is_unsettled) list_tile(work, tiles, tile, turn + 1);
            for (int index = lane; index < TILE * TILE; index += LANES) {
                int2 inner = (int2)(index % TILE, index / TILE), cell = tile * TILE + inner;
                float own = distances[index_in_tile(inner)];
                if (own >= BCL__FAR) continue;
                uint before = atomic_min(&words[bcl__flow_word(&grid, cell) + BCL__FLOW_DISTANCE], as_uint(own));
                if (before == as_uint(own) || all(inner > 0 && inner < TILE - 1)) continue;
                for (uint way = 0; way < 8; way++) {
                    int2 other = inner + STEPS[way];
                    int at = index_in_tile(other);
                    bool may_gain = own < distances[at] && (flags[at] >> ((way + 4) % 8) & 1);
                    if (may_gain && any(other < 0 || other >= TILE)) {
                        list_tile(work, tiles, (cell + STEPS[way]) / TILE, turn + 1);
                    }
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

// One work-item finds where to go from one cell.
kernel void find_ways(FIELD, global const float *goals, uint4 goal_layout) {
    bcl__flow_grid grid = bcl__flow_grid_from(place, shape);
    int2 cell = own_cell(&grid);
    if (cell.y >= grid.size.y) return;
    global uint *record = words + bcl__flow_word(&grid, cell);
    float2 target = bcl__flow_centre(&grid, cell);
    if (record[BCL__FLOW_TARGET] != NO_GOAL) {
        target = goal_at(goals, goal_layout, record[BCL__FLOW_TARGET]);
        record[BCL__FLOW_FLAGS] |= BCL__FLOW_GOAL;
    } else {
        float best = BCL__FAR, toll = 0.5f * grid.cell_size * cost_of(&grid, costs, cost_layout, cell);
        for (uint way = 0; way < 8; way++) {
            int2 other = cell + STEPS[way];
            if (!(record[BCL__FLOW_FLAGS] >> way & 1) || !bcl__flow_has(&grid, other)) continue;
            float other_toll = 0.5f * grid.cell_size * cost_of(&grid, costs, cost_layout, other);
            float beyond = as_float(words[bcl__flow_word(&grid, other) + BCL__FLOW_DISTANCE]);
            float total = beyond + step_cost(way, toll, other_toll);
            if (total < best) {
                best = total;
                target = bcl__flow_centre(&grid, other);
            }
        }
    }
    vstore2(as_uint2(target), 0, record + BCL__FLOW_TARGET);
}
