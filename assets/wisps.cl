// The kernel of wisps.effect.ron, which gives each particle the field `orbit`.

#include <bevy_opencl/effect.h>

float3 place_on(float4 orbit, float age) {
    float turn = 2 * M_PI_F * orbit.w + (0.7f + 0.5f * orbit.x) * age;
    float radius = 2.3f + 1.2f * orbit.y + 0.4f * sin(2.3f * age + 9 * orbit.x);
    float height = 0.9f + 1.5f * orbit.z + 0.5f * sin((1.9f + orbit.w) * age);
    return (float3)(radius * cos(turn), height, radius * sin(turn));
}

// One work-item leads one wisp round the fire, on a wavy path that it picks at birth.
kernel void circle(BCL_EFFECT) {
    bcl_particle it = bcl_begin();
    if (it.is_newborn) {
        it.fields.orbit = bcl_random_uniform(it.seed, 0, 0);
        it.position = place_on(it.fields.orbit, 0);
    }
    while (bcl_step(&it)) it.position = place_on(it.fields.orbit, it.age);
}
