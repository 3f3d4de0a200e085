// The particle demo. Units are pixels and ticks, and the origin is the centre of the window.
// `motion` holds a position and a velocity, and `look` a colour and a mass.

#include <bevy_opencl/color.h>
#include <bevy_opencl/random.h>

#define CENTRE_PULL 0.0005f
#define MOUSE_PULL 200.0f
#define DAMPING 0.7f
#define COLOR_RATE 0.02f
// Within a pixel of the mouse its pull fades to nothing, where it would grow without bound.
#define NEAREST_SQUARED 1.0f

// One work-item starts one particle: near the centre, or on one of a picture's opaque pixels.
kernel void scatter(global float4 *motion, global float4 *look, global const float4 *pixels, uint pixel_count, uint seed) {
    size_t i = get_global_id(0);
    float4 chance = bcl_random_uniform(seed, i, 0) * 2 - 1;
    float mass = 0.5f + 0.5f * bcl_random_uniform(seed, i, 1).x;
    if (pixel_count == 0) {
        motion[i] = chance * (float4)(100, 100, 0.1f, 0.1f);
        look[i] = (float4)(0.1f, 0.25f, 1, mass);
        return;
    }
    // A pixel is its centre and width, then its colour.
    global const float4 *pixel = pixels + 2 * bcl_random_below(seed, i, 2, pixel_count);
    motion[i] = (float4)(pixel[0].xy + chance.xy * pixel[0].z / 2, chance.zw * 0.1f);
    look[i] = (float4)(pixel[1].xyz, mass);
}

// One work-item moves one particle by one tick. `bounds` is half the size of the area that it stays in.
kernel void advance(global float4 *motion, global float4 *look, float2 mouse, float mouse_weight, float mass_factor,
                    float speed_factor, float2 bounds) {
    size_t i = get_global_id(0);
    float4 state = motion[i], shade = look[i];
    float2 position = state.xy, velocity = state.zw, to_mouse = mouse - position;
    float mass = shade.w * mass_factor;

    float attraction = MOUSE_PULL * mass * mouse_weight / fmax(dot(to_mouse, to_mouse), NEAREST_SQUARED);
    float2 pulled = velocity - CENTRE_PULL * mass * position + attraction * to_mouse;
    motion[i] = (float4)(clamp(position + speed_factor * velocity, -bounds, bounds), DAMPING * pulled);

    // Slow particles are blue. Fast ones turn green on a left bend, and orange on a right one.
    float speed_squared = dot(pulled, pulled), haste = speed_squared / (speed_squared + 6);
    float turn = velocity.x * pulled.y - velocity.y * pulled.x;
    float3 wanted = bcl_hsv_to_srgb((float3)(225 + (turn > 0 ? -90 : 170) * haste, 0.8f, 1));
    look[i] = (float4)(mix(shade.xyz, wanted * wanted, COLOR_RATE), shade.w);
}
