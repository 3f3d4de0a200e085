// A swarm that rides a swirling wind, which the cursor shifts.

#include <bevy_opencl/noise.h>
#include <bevy_opencl/random.h>

#define RADIUS 9.0f
#define WIND_SPEED 3.0f
#define PULL 0.1f

// One work-item puts one particle on a sphere.
kernel void scatter(global float4 *positions, uint seed) {
    size_t i = get_global_id(0);
    positions[i] = (float4)(RADIUS * bcl_random_on_sphere(seed, i, 0), 1);
}

// One work-item moves one particle.
kernel void advance(global float4 *positions, global float4 *velocities, float2 cursor, float dt) {
    size_t i = get_global_id(0);
    float3 position = positions[i].xyz;
    float3 wind = WIND_SPEED * bcl_curl_noise3(position / RADIUS + (float3)(cursor / 1000, 0), 1) - PULL * position;
    float3 velocity = mix(velocities[i].xyz, wind, fmin(2 * dt, 1));
    velocities[i] = (float4)(velocity, 0);
    positions[i] = (float4)(position + velocity * dt, 1);
}
