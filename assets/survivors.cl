// The rules of `survivors`. Its plane is the x and z of the world, and the arena goes from 0 to `side` along each.

#include <bevy_opencl/flow.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/pose.h>
#include <bevy_opencl/quat.h>
#include <bevy_opencl/random.h>
#include <bevy_opencl/types.h>

#define HERO_SPEED 9.0f
#define ENEMY_SPEED 3.5f
#define BULLET_SPEED 40.0f
#define RADIUS 0.35f
#define SHOTS_PER_TICK 4
// No enemy is born this near the hero.
#define CLEARING 16.0f
#define REACH 1.5f

// The clips, in the order of `with_clips`.
#define WALK 0
#define ATTACK 1
#define FALL (2 | BCL_ONCE)
#define WALK_RATE 1.6f
#define ATTACK_SECONDS 0.6f
#define FADE_SECONDS 0.15f
#define LYING_SECONDS 1.2f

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
        if (!atomic_xchg(&enemies[near.index].is_alive, 0)) continue;
        atomic_inc(&hero->kills);
        bullet.size = 0.0f;
    }
    bullets[i] = bullet;
}

// One work-item moves one enemy. One of size 0 is gone, and tries to be born at another place.
kernel void chase(global Enemy *enemies, global Hero *hero, global const bcl_world *world,
                  global const bcl_flow_field *field, global const uint *grid, float side, uint tick, float dt) {
    uint self = bcl_grid_index(grid, get_global_id(0));
    Enemy enemy = enemies[self];
    if (enemy.size == 0.0f) enemy.position = side * bcl_random_uniform(2, self, tick).xy;
    float3 place = on_ground(enemy.position), push = 0.0f;
    bcl_flow flow = bcl_sample_flow(field, world, place);
    if (enemy.size == 0.0f) {
        // Inside a wall no way leads to the hero.
        if (!isfinite(flow.distance) || distance(enemy.position, hero->position) < CLEARING) return;
        float4 chance = bcl_random_uniform(3, self, tick);
        enemy = (Enemy){.position = enemy.position, .size = 0.1f, .is_alive = 1, .pose = {.time = chance.x},
                        .color = {220, 50 + 70 * chance.y, 40, 255}};
    }
    float3 facing = on_ground(hero->position) - place;
    uint clip = !enemy.is_alive ? FALL : length(facing) < REACH ? ATTACK : WALK;
    enemy.pose = bcl_advance_pose(bcl_play(enemy.pose, clip), clip == WALK ? WALK_RATE * dt : dt, FADE_SECONDS);
    if (clip == WALK) {
        bcl_neighbours near = bcl_grid_neighbours(grid, place, 2.0f * RADIUS);
        while (bcl_next_neighbour(&near)) push += near.offset - 2.0f * RADIUS * normalize(near.offset);
        float3 motion = (flow.direction + 5.0f * push) * ENEMY_SPEED * dt;
        enemy.position = bcl_move_and_slide(world, place, RADIUS, motion).position.xz;
        facing = flow.direction;
    }
    bool lands_blow = fmod(enemy.pose.time + 0.25f * ATTACK_SECONDS, ATTACK_SECONDS) < dt;
    if (clip == ATTACK && lands_blow) atomic_dec(&hero->health);
    if (clip != FALL) {
        bcl_quat wanted = bcl_quat_from_axis_angle((float3)(0.0f, 1.0f, 0.0f), atan2(facing.x, facing.z));
        enemy.rotation = enemy.size < 1.0f ? wanted : bcl_quat_slerp(enemy.rotation, wanted, 10.0f * dt);
    }
    bool is_fading = clip == FALL && enemy.pose.time > LYING_SECONDS;
    enemy.size = clamp(enemy.size + (is_fading ? -3.0f : 3.0f) * dt, 0.0f, 1.0f);
    enemies[self] = enemy;
}
