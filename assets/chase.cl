#include <bevy_opencl/flow.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/types.h>

#define SPEED 3.5f
#define SHOVE 5.0f
#define CLEARING 16.0f
#define REACH 1.5f
#define TICKS_PER_BITE 40

// One work-item moves one enemy towards the hero, and away from its neighbours.
kernel void chase(global Enemy *enemies, global Hero *hero, global const bcl_world *world,
                  global const bcl_flow_field *field, global const uint *grid, uint tick, float dt) {
    uint i = get_global_id(0);
    global Enemy *enemy = &enemies[i];
    if (!enemy->is_alive) return;
    float3 place = (float3)(enemy->position.x, 0.0f, enemy->position.y);
    bcl_flow flow = bcl_sample_flow(field, world, place);
    float gap = distance(enemy->position, hero->position);

    // A new enemy that is inside a wall, or near the hero, tries another place.
    if (enemy->size < 0.5f && (isinf(flow.distance) || gap < CLEARING)) {
        enemy->size = 0.0f;
        enemy->is_alive = 0;
        return;
    }
    if (gap < REACH && (tick + i) % TICKS_PER_BITE == 0) atomic_dec(&hero->health);

    float3 push = 0.0f;
    bcl_neighbours near = bcl_grid_neighbours(grid, place, 2.0f * ENEMY_RADIUS);
    while (bcl_next_neighbour(&near)) push += near.offset - 2.0f * ENEMY_RADIUS * normalize(near.offset);
    float3 motion = (flow.direction + SHOVE * push) * SPEED * dt;
    enemy->position = bcl_move_and_slide(world, place, ENEMY_RADIUS, motion).position.xz;
}
