// A horde on the ground. Its plane is the x and z of the world.

#include <bevy_opencl/color.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/noise.h>
#include <bevy_opencl/pose.h>
#include <bevy_opencl/quat.h>
#include <bevy_opencl/types.h>

#define SIGHT 1.6f
#define SPEED 4.0f
#define ALIGNMENT 0.35f
#define SEPARATION 7.0f
#define WANDER 0.55f
#define AGILITY 6.0f
// The flame burns those within HEAT, and those that get within REACH strike at it.
#define HEAT 9.0f
#define REACH 4.0f
#define BURN 0.6f

// The clips, in the order of `with_clips`.
#define WALK 0
#define ATTACK 1
#define FALL (2 | BCL_ONCE)
// The speed at which the walk plays as it was made.
#define WALK_SPEED 2.2f
#define ATTACK_SECONDS 0.6f
#define FADE_SECONDS 0.2f
#define LYING_SECONDS 1.2f

// One work-item moves one enemy, and lets it strike, burn and fall.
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
    float gap = distance(place, player.position), heat = 1.0f - smoothstep(0.5f * HEAT, HEAT, gap);
    enemy.health -= BURN * heat * dt;
    uint clip = enemy.health <= 0.0f ? FALL : gap < REACH ? ATTACK : WALK;
    if (clip != WALK) wanted = 0.0f;
    enemy.velocity = mix(enemy.velocity, wanted, fmin(AGILITY * dt, 1.0f));
    enemy.position.xz += enemy.velocity * dt;
    float2 facing = clip == WALK ? enemy.velocity : player.position - place;
    if (clip != FALL) enemy.rotation = bcl_quat_from_axis_angle((float3)(0.0f, 1.0f, 0.0f), atan2(facing.x, facing.y));

    // Its feet keep pace with the ground.
    float played = clip == WALK ? dt * fmax(length(enemy.velocity) / WALK_SPEED, 0.3f) : dt;
    enemy.pose = bcl_advance_pose(bcl_play(enemy.pose, clip), played, FADE_SECONDS);
    if (clip == ATTACK && fmod(enemy.pose.time, ATTACK_SECONDS) < played) enemy.bites++;
    // The newborn grow, and the fallen shrink once they have lain for a while.
    bool is_fading = clip == FALL && enemy.pose.time > LYING_SECONDS;
    enemy.size = clamp(enemy.size + (is_fading ? -4.0f : 4.0f) * dt, 0.0f, 1.0f);
    global Death *death = enemy.health <= 0.0f && enemy.size == 0.0f ? bcl_push(deaths, sizeof(Death)) : 0;
    if (death) *death = (Death){.enemy = entities[self], .bites = enemy.bites};

    float3 skin = bcl_srgb_to_linear(bcl_hsv_to_srgb((float3)(90.0f + 90.0f * fmax(enemy.health, 0.0f), 0.7f, 0.7f)));
    enemy.color = (float4)(mix(skin, (float3)(1.0f, 0.08f, 0.02f), heat), 1.0f);
    enemies[self] = enemy;
}
