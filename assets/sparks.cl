// Fireworks, in pixels and seconds. `Spark` is declared in examples/sparks.rs. The first `*count`
// sparks are alive; compaction then keeps those whose flag in `alive` is set.

#include <bevy_opencl/color.h>
#include <bevy_opencl/random.h>

#define GRAVITY (float2)(0, -55)
#define DRAG 1.5f
// So many sparks set off one after another along one path, and so draw a streak.
#define STREAK 64
#define STREAK_SECONDS 0.8f

// One work-item ages one spark that is alive.
kernel void burn(global Spark *sparks, global uint *alive, float dt) {
    size_t i = get_global_id(0);
    Spark spark = sparks[i];
    spark.age += dt;
    float flown = clamp(spark.age, 0.0f, dt), left = 1 - spark.age / spark.lifetime;
    spark.velocity += (GRAVITY - DRAG * spark.velocity) * flown;
    spark.position += spark.velocity * flown;
    spark.color.w = spark.brightness * smoothstep(0, 0.3f, spark.age) * smoothstep(0, 0.7f, left);
    sparks[i] = spark;
    alive[i] = left > 0;
}

// One work-item lights one spark, in a free place after the living, if there is one.
kernel void emit(global Spark *sparks, global uint *alive, global const uint *count, uint capacity, ulong seed,
                 float2 origin) {
    size_t i = get_global_id(0), place = *count + i;
    if (place >= capacity) return;
    // What the whole burst shares, what a streak shares, and what is this spark's own.
    float4 burst = bcl_random_uniform(seed, 0, 0);
    float2 direction = bcl_random_on_sphere(seed, i / STREAK, 1).xy;
    float4 own = bcl_random_gaussian(seed, i, 2);

    float lag = (float)(i % STREAK) / STREAK, lead = 1 - lag;
    bool is_inner = i / STREAK % 3 == 0;
    float3 color = bcl_hsv_to_srgb((float3)(97 * (seed % 360) + (is_inner ? 60 : 0), 0.6f + 0.3f * lag, 1));
    sparks[place] = (Spark){
        .color = (float4)(bcl_srgb_to_linear(color), 0),
        .position = origin,
        .velocity = direction * (280 + 200 * burst.x) * (is_inner ? 0.5f : 1) + 3 * lag * own.xy,
        .size = 2 + 2 * pown(lead, 8),
        .age = -STREAK_SECONDS * lag,
        .lifetime = 2.2f + 0.2f * own.z,
        .brightness = 1.2f + 7 * pown(lead, 4),
    };
    alive[place] = true;
}
