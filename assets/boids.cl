// Boids in a plane. The unit of length is how far a boid sees, and that of time is a tick.

#include <bevy_opencl/color.h>
#include <bevy_opencl/grid.h>
#include <bevy_opencl/noise.h>
#include <bevy_opencl/random.h>

#define SPEED 0.12f
#define ALIGNMENT 0.3f
#define COHESION 0.12f
#define SEPARATION 0.012f
#define WIND 0.025f
#define FEAR 0.4f
#define HOMING 0.15f

// One work-item starts one boid, somewhere in a rectangle of size `nest`.
kernel void hatch(global float4 *positions, global float2 *headings, float2 nest) {
    size_t i = get_global_id(0);
    float4 chance = bcl_random_uniform(1, i, 0) - 0.5f;
    positions[i] = (float4)(chance.xy * nest, 0, 0);
    headings[i] = normalize(chance.zw);
}

// One work-item steers and moves one boid. The grid has its own copy of the positions, so they can
// change in place; the headings cannot, because neighbours read them.
kernel void fly(global const uint *grid, global float4 *positions, global const float2 *headings,
                global float2 *next_headings, global float4 *colors, global float *seen, float liked, float2 sky,
                float2 hawk, float time) {
    uint self = bcl_grid_index(grid, get_global_id(0));
    float2 position = positions[self].xy, heading = headings[self];

    float2 flow = 0, middle = 0, crowd = 0;
    float count = 0;
    bcl_neighbours near = bcl_grid_neighbours(grid, (float3)(position, 0), 1);
    while (bcl_next_neighbour(&near)) {
        if (near.index == self) continue;
        flow += headings[near.index];
        middle += near.offset.xy;
        crowd += near.offset.xy * (1 - near.distance_squared) / (near.distance_squared + 0.02f);
        count++;
    }
    // It flies as its neighbours do, and keeps its distance. It joins a thin flock and leaves a thick one.
    float loneliness = fmax(4 * (1 - count / liked), -8);
    heading += (ALIGNMENT * flow + COHESION * loneliness * middle) / fmax(count, 1) - SEPARATION * crowd;

    // It drifts with the wind, flees the hawk, and turns back near the edge of the sky.
    heading += WIND * bcl_curl_noise2(4 * position / sky.y + 0.1f * time, 1);
    heading += FEAR * normalize(position - hawk) * (1 - smoothstep(0, 0.1f * sky.y, distance(position, hawk)));
    heading -= HOMING * sign(position) * smoothstep(0.4f, 0.5f, fabs(position) / sky);

    // It can slow down or hurry, but tends towards its usual speed.
    heading = normalize(heading) * fmin(mix(length(heading), 1, 0.6f), 2);
    next_headings[self] = heading;
    positions[self].xy = position + SPEED * heading;
    float hue = degrees(atan2(heading.y, heading.x));
    colors[self] = (float4)(1.5f * bcl_srgb_to_linear(bcl_hsv_to_srgb((float3)(hue, 0.65f, 1))), 1);
    seen[self] = count;
}
