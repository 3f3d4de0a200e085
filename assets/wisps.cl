// The kernel of wisps.effect.ron, which gives each particle the field `orbit`.

#include <bevy_opencl/effect.h>

// One work-item leads one wisp round the fire, on a wavy path that it picks at birth.
kernel void circle(BCL_EFFECT) {
    bcl_particle it = bcl_begin();
    if (it.is_newborn) it.fields.orbit = bcl_random_uniform(it.seed, 0, 0);
    while (bcl_step(&it)) {
        float4 own = it.fields.orbit;
        float turn = 2 * M_PI_F * own.w + (0.7f + 0.5f * own.x) * it.age;
        float radius = 2.3f + 1.2f * own.y + 0.4f * sin(2.3f * it.age + 9 * own.x);
        float height = 0.9f + 1.5f * own.z + 0.5f * sin((1.9f + own.w) * it.age);
        it.position = (float3)(radius * cos(turn), height, radius * sin(turn));
    }
}
