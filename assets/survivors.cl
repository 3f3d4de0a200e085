// The rules of `survivors`. Its plane is the x and z of the world, and the arena goes from 0 to `side` along each.

#include <bevy_opencl/flow.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/random.h>
#include <bevy_opencl/types.h>

#define HERO_SPEED 9.0f
#define ENEMY_SPEED 3.5f
#define BULLET_SPEED 40.0f
#define RADIUS 0.35f
#define SHOTS_PER_TICK 4
// No enemy is born this near the hero.
#define CLEARING 16.0f

static float3 on_ground(float2 place) { return (float3)(place.x, 0.0f, place.y); }

// One work-item moves the hero.
kernel void walk(global Hero *hero, global const bcl_world *world, Controls controls, float dt) {
    float3 motion = on_ground(controls.walk * HERO_SPEED * dt);
    hero->position = bcl_move_and_slide(world, on_ground(hero->position), 2.0f * RADIUS, motion).position.xz;
}

// One work-item flies one bullet, which is fired anew when its turn comes round.
kernel void shoot(global Bullet *bullets, global Enemy *enemies, global Hero *hero, global const bcl_world *world,
                  global const uint *grid, Controls controls, uint count, uint tick, float dt) {
    uint i = get_global_id(0);
    Bullet bullet = bullets[i];
    if (i / SHOTS_PER_TICK == tick % (count / SHOTS_PER_TICK)) {
        float2 heading = normalize(controls.aim + 0.15f * bcl_random_gaussian(1, i, tick).xy);
        bullet = (Bullet){.position = hero->position, .heading = heading, .size = 1.0f};
    }
    if (bullet.size == 0.0f) return;
    float way = BULLET_SPEED * dt;
    if (bcl_any_hit(world, on_ground(bullet.position), on_ground(bullet.heading), way)) bullet.size = 0.0f;
    bullet.position += way * bullet.heading;
    bcl_neighbours near = bcl_grid_neighbours(grid, on_ground(bullet.position), 1.5f * RADIUS);
    while (bullet.size > 0.0f && bcl_next_neighbour(&near)) {
        // Of two bullets that meet one enemy, only one is spent.
        if (atomic_xchg(&enemies[near.index].size, 0.0f) == 0.0f) continue;
        atomic_inc(&hero->kills);
        bullet.size = 0.0f;
    }
    bullets[i] = bullet;
}

// One work-item moves one enemy. One of size 0 is dead, and tries to be born at another place.
kernel void chase(global Enemy *enemies, global Hero *hero, global const bcl_world *world,
                  global const bcl_flow_field *field, global const uint *grid, float side, uint tick, float dt) {
    uint self = bcl_grid_index(grid, get_global_id(0));
    Enemy enemy = enemies[self];
    if (enemy.size == 0.0f) enemy.position = side * bcl_random_uniform(2, self, tick).xy;
    float3 place = on_ground(enemy.position), push = 0.0f;
    bcl_flow flow = bcl_sample_flow(field, world, place);
    if (enemy.size == 0.0f) {
        // Inside a wall no way leads to the hero.
        enemy.size = isfinite(flow.distance) && distance(enemy.position, hero->position) > CLEARING ? 0.1f : 0.0f;
    } else if (distance(enemy.position, hero->position) < 3.0f * RADIUS) {
        atomic_dec(&hero->health);
        enemy.size = 0.0f;
    } else {
        bcl_neighbours near = bcl_grid_neighbours(grid, place, 2.0f * RADIUS);
        while (bcl_next_neighbour(&near)) push += near.offset - 2.0f * RADIUS * normalize(near.offset);
        float3 motion = (flow.direction + 5.0f * push) * ENEMY_SPEED * dt;
        enemy.position = bcl_move_and_slide(world, place, RADIUS, motion).position.xz;
        enemy.size = min(enemy.size + 3.0f * dt, 1.0f);
    }
    enemies[self] = enemy;
}
