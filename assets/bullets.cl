#include <bevy_opencl/grid.h>
#include <bevy_opencl/random.h>
#include <bevy_opencl/types.h>
#include <bevy_opencl/world.h>

#define SPEED 40.0f
#define SPREAD 0.15f
#define REACH 0.5f
#define SHOTS_PER_TICK 4

// One work-item flies one bullet, which is fired again when its turn comes round. A bullet of size 0 is spent.
kernel void shoot(global Bullet *bullets, uint count, global Enemy *enemies, global Hero *hero,
                  global const bcl_world *world, global const uint *grid, Controls controls, uint tick, float dt) {
    uint i = get_global_id(0);
    Bullet bullet = bullets[i];
    if (i / SHOTS_PER_TICK == tick % (count / SHOTS_PER_TICK)) {
        float2 heading = normalize(controls.aim + SPREAD * bcl_random_gaussian(2, i, tick).xy);
        bullet = (Bullet){.position = hero->position, .heading = heading, .size = 1.0f};
    }
    if (bullet.size == 0.0f) return;
    float3 place = (float3)(bullet.position.x, 0.0f, bullet.position.y);
    float3 motion = (float3)(bullet.heading.x, 0.0f, bullet.heading.y) * SPEED * dt;
    if (bcl_any_hit(world, place, motion, length(motion))) bullet.size = 0.0f;
    bullet.position += motion.xz;

    bcl_neighbours near = bcl_grid_neighbours(grid, place + motion, REACH);
    while (bullet.size > 0.0f && bcl_next_neighbour(&near)) {
        if (atomic_xchg(&enemies[near.index].is_alive, 0)) {
            atomic_inc(&hero->kills);
            bullet.size = 0.0f;
        }
    }
    bullets[i] = bullet;
}
