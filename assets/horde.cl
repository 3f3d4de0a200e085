// A horde on the ground. Its plane is the x and z of the world.

#include <bevy_opencl/color.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/noise.h>
#include <bevy_opencl/quat.h>
#include <bevy_opencl/types.h>

#define SIGHT 1.6f
#define SPEED 5.0f
#define ALIGNMENT 0.35f
#define SEPARATION 7.0f
#define WANDER 0.55f
#define AGILITY 6.0f
// The flame burns those within HEAT, and those that get within REACH bite.
#define HEAT 9.0f
#define REACH 2.5f
#define BURN 1.6f

// One work-item moves one enemy, and lets it bite, burn and die.
kernel void chase(global Enemy *enemies, global const EnemyEntity *entities, global DeathEvents *deaths, Player player,
                  global const uint *grid, global const float2 *headings, float dt) {
    uint self = bcl_grid_index(grid, get_global_id(0));
    Enemy enemy = enemies[self];
    // Its death has been reported, and the game is about to despawn it.
    if (enemy.health <= 0.0f && enemy.size == 0.0f) return;
    float2 place = enemy.position.xz;

    float2 flow = enemy.velocity, push = 0.0f;
    float seen = 1.0f;
    bcl_neighbours near = bcl_grid_neighbours(grid, enemy.position.xyz, SIGHT);
    while (bcl_next_neighbour(&near)) {
        if (near.index == self) continue;
        flow += headings[near.index];
        push -= normalize(near.offset.xz) * (1.0f - sqrt(near.distance_squared) / SIGHT);
        seen += 1.0f;
    }
    // It runs at the player along winding lanes, goes with its neighbours, and keeps its distance.
    float2 urge = SPEED * normalize(normalize(player.position - place) + WANDER * bcl_curl_noise2(0.04f * place, 1));
    float2 wanted = mix(urge, flow / seen, ALIGNMENT) + SEPARATION * push;
    enemy.velocity = mix(enemy.velocity, wanted, fmin(AGILITY * dt, 1.0f));
    enemy.position.xz += enemy.velocity * dt;

    float gap = distance(place, player.position), heat = 1.0f - smoothstep(0.5f * HEAT, HEAT, gap);
    bool bites = enemy.health > 0.0f && gap < REACH;
    enemy.health = bites ? 0.0f : enemy.health - BURN * heat * dt;
    // The newborn grow, the burnt shrink, and one that bites is gone at once.
    enemy.size = bites ? 0.0f : clamp(enemy.size + (enemy.health > 0.0f ? 4.0f : -4.0f) * dt, 0.0f, 1.0f);
    global Death *death = enemy.health <= 0.0f && enemy.size == 0.0f ? bcl_push(deaths, sizeof(Death)) : 0;
    if (death) *death = (Death){.enemy = entities[self], .bites = bites};

    // It hops and leans as it runs. `position.w` counts its steps.
    float speed = length(enemy.velocity);
    enemy.position.w = fmod(enemy.position.w + 2.5f * speed * dt, M_PI_F);
    enemy.position.y = 0.25f * sin(enemy.position.w);
    bcl_quat turn = bcl_quat_from_axis_angle((float3)(0.0f, 1.0f, 0.0f), atan2(enemy.velocity.x, enemy.velocity.y));
    enemy.rotation = bcl_quat_mul(turn, bcl_quat_from_axis_angle((float3)(1.0f, 0.0f, 0.0f), 0.07f * speed));
    float3 skin = bcl_srgb_to_linear(bcl_hsv_to_srgb((float3)(90.0f + 90.0f * enemy.health, 0.7f, 0.7f)));
    enemy.color = (float4)(mix(skin, (float3)(1.0f, 0.08f, 0.02f), heat), 1.0f);
    enemies[self] = enemy;
}
