// An epidemic among walkers on a square that wraps round. `Walker` is declared by examples/server.rs.
#include <bevy_opencl/random.h>

#define SUSCEPTIBLE 0
#define INFECTED 1
#define RECOVERED 2

#define SPEED 64.0f         // The most cells a second, along each axis.
#define CONTAGION 1.5f      // Infections a second from one sick walker in the same cell.
#define ILLNESS_SECS 2.5f
#define FIRST_CASES 8

uint cell_of(float2 position) {
    uint2 cell = min(convert_uint2_sat(position), (uint2)(SIDE - 1));
    return cell.y * SIDE + cell.x;
}

// Each work-item places one walker.
kernel void populate(global Walker *walkers, ulong seed) {
    uint i = get_global_id(0);
    float4 random = bcl_random_uniform(seed, i, 0);
    walkers[i] = (Walker){ random.xy * SIDE, ILLNESS_SECS, i < FIRST_CASES ? INFECTED : SUSCEPTIBLE };
}

// Each work-item moves one walker and, if it is sick, counts it in its cell.
kernel void walk(global Walker *walkers, global uint *sick, ulong seed, ulong tick, float dt) {
    uint i = get_global_id(0);
    float2 heading = bcl_random_uniform(seed, i, 2 * tick + 1).xy * 2.0f - 1.0f;
    float2 position = walkers[i].position + heading * SPEED * dt;
    position -= floor(position / SIDE) * SIDE;
    walkers[i].position = position;
    if (walkers[i].health == INFECTED) atomic_inc(&sick[cell_of(position)]);
}

// Each work-item infects or heals one walker, and counts it in the census.
kernel void infect(global Walker *walkers, global const uint *sick, global uint *census, ulong seed, ulong tick, float dt) {
    uint i = get_global_id(0);
    Walker walker = walkers[i];
    if (walker.health == SUSCEPTIBLE) {
        float risk = CONTAGION * dt * sick[cell_of(walker.position)];
        if (bcl_random_uniform(seed, i, 2 * tick + 2).x < risk) walker.health = INFECTED;
    } else if (walker.health == INFECTED) {
        walker.illness_left -= dt;
        if (walker.illness_left <= 0.0f) walker.health = RECOVERED;
    }
    walkers[i] = walker;
    atomic_inc(&census[walker.health]);
}
