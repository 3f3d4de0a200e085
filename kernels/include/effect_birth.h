// Where a particle of an effect starts, and which way it goes. All of it is private to effect.h.

#ifndef BCL_EFFECT_BIRTH_H
#define BCL_EFFECT_BIRTH_H

#include <bevy_opencl/effect_data.h>
#include <bevy_opencl/random.h>
#include <bevy_opencl/shapes.h>

// The shapes.
#define BCL__SHAPE_SPHERE 0u
#define BCL__SHAPE_CUBOID 1u
#define BCL__SHAPE_CIRCLE 2u
#define BCL__SHAPE_SEGMENTS 3u
#define BCL__SHAPE_TRIANGLES 4u
#define BCL__SHAPE_BOXES 5u

// The directions, besides any.
#define BCL__CONE 1u
#define BCL__OUTWARD 2u
#define BCL__AROUND 3u

// What an emitter, a parent or an event gives a newborn.
typedef struct {
    bcl__placement place;
    float4 tint;
    float3 velocity;
    float age;
    uint emitter, flags;
} bcl__origin;

static inline bcl__origin bcl__origin_of_seed(global const bcl__plan *plan, bcl_stored_particle seed) {
    bcl__origin origin;
    origin.place.translation = seed.position;
    origin.place.rotation = seed.color;
    origin.place.scale = (float4)(seed.life.z);
    origin.tint = seed.tint;
    origin.velocity = seed.velocity.xyz * plan->parent_velocity;
    origin.age = seed.life.x;
    origin.emitter = 0;
    origin.flags = seed.bcl__ids.z;
    return origin;
}

// Of the host's births in this frame, the one that has the number `birth`.
static inline bcl__origin bcl__origin_of_birth(global const bcl__plan *plan, uint birth) {
    global const bcl__batch *batches = (global const bcl__batch *)((global const uint4 *)plan + plan->batches_at);
    uint low = 0, high = plan->batch_count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (batches[middle].first <= birth) low = middle;
        else high = middle;
    }
    bcl__batch batch = batches[low];
    global const bcl__emitter *emitter = bcl__emitter_of(plan, batch.emitter);

    bcl__origin origin;
    origin.age = fmax(batch.age - (float)(birth - batch.first) * batch.interval, 0.0f);
    float back = fmin(origin.age * emitter->path_per_second, 1.0f);
    origin.place.translation = mix(emitter->to.translation, emitter->from.translation, back);
    origin.place.rotation = bcl_quat_slerp(emitter->to.rotation, emitter->from.rotation, back);
    origin.place.scale = mix(emitter->to.scale, emitter->from.scale, back);
    origin.tint = emitter->tint;
    origin.velocity = (float3)(emitter->velocity[0], emitter->velocity[1], emitter->velocity[2]);
    origin.emitter = emitter->slot;
    origin.flags = emitter->flags & BCL__INHERITED;
    return origin;
}

static inline float3 bcl__point_of_shape(global const bcl__plan *plan, float4 random) {
    bool is_on = (plan->flags & BCL__ON_SURFACE) != 0;
    float3 half_size = plan->half_size.xyz;
    if (plan->shape == BCL__SHAPE_SPHERE) return is_on ? bcl_on_sphere(random, half_size.x) : bcl_in_sphere(random, half_size.x);
    if (plan->shape == BCL__SHAPE_CUBOID) return is_on ? bcl_on_box(random, half_size) : bcl_in_box(random, half_size);
    if (plan->shape == BCL__SHAPE_CIRCLE) {
        return (float3)(is_on ? bcl_on_disc(random, half_size.x) : bcl_in_disc(random, half_size.x), 0.0f);
    }
    global const bcl__piece *pieces = (global const bcl__piece *)(plan + 1);
    uint low = 0, high = plan->piece_count - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (pieces[middle].a.w <= random.w) low = middle + 1;
        else high = middle;
    }
    float3 a = pieces[low].a.xyz, b = pieces[low].b.xyz;
    if (plan->shape == BCL__SHAPE_TRIANGLES) return bcl_in_triangle(random, a, b, pieces[low].c.xyz);
    return mix(a, b, plan->shape == BCL__SHAPE_BOXES ? random.xyz : random.xxx);
}

// A unit vector for a particle that starts at `point` of the shape.
static inline float3 bcl__direction_at(global const bcl__plan *plan, float3 point, float4 random) {
    bool is_flat = (plan->flags & BCL__FLAT) != 0;
    if (plan->direction == BCL__CONE && is_flat) {
        float angle = atan2(plan->axis.y, plan->axis.x) + (2.0f * random.x - 1.0f) * plan->cone_angle;
        return (float3)(cos(angle), sin(angle), 0.0f);
    }
    if (plan->direction == BCL__CONE) {
        return bcl_quat_mul_vec3(plan->cone_rotation, bcl_cone_direction(random, plan->cone_angle));
    }
    float3 wanted = 0.0f;
    if (plan->direction == BCL__OUTWARD) wanted = point;
    if (plan->direction == BCL__AROUND) wanted = cross(plan->axis.xyz, point);
    if (is_flat) wanted.z = 0.0f;
    if (any(wanted != 0.0f)) return normalize(wanted);
    return is_flat ? (float3)(bcl_on_disc(random, 1.0f), 0.0f) : bcl_on_sphere(random, 1.0f);
}

static inline float bcl__within(float2 range, float share) { return range.x + (range.y - range.x) * share; }

static inline float bcl__largest_scale(global const bcl__plan *plan, bcl__placement place) {
    float3 scale = fabs(place.scale.xyz);
    return fmax(fmax(scale.x, scale.y), plan->flags & BCL__FLAT ? 0.0f : scale.z);
}

// A particle of age zero, for the place `index` of the buffer.
static inline bcl_stored_particle bcl__bear(global const bcl__plan *plan, bcl__origin origin, uint index) {
    ulong item = upsample(plan->run, index);
    float4 place = bcl_random_uniform(plan->seed, item, 0), way = bcl_random_uniform(plan->seed, item, 1);
    uint4 bits = bcl_random_bits(plan->seed, item, 2);
    float4 rest = convert_float4(bits >> 8) * 0x1p-24f;

    float3 point = bcl__point_of_shape(plan, place);
    float3 velocity = bcl__direction_at(plan, point, way) * bcl__within(plan->speed, way.z);
    bcl_stored_particle born;
    born.position = (float4)(origin.place.translation.xyz + bcl__vector_to_world(origin.place, point), 0.0f);
    born.velocity = (float4)(origin.velocity + bcl__vector_to_world(origin.place, velocity), bcl__within(plan->angle, rest.x));
    born.color = 0.0f;
    born.tint = origin.tint;
    born.life = (float4)(0.0f, bcl__within(plan->lifetime, way.w), bcl__largest_scale(plan, origin.place), 0.0f);
    born.bcl__ids = (uint4)(bits.w, origin.emitter, origin.flags, as_uint(bcl__within(plan->spin, rest.y)));
    return born;
}

#endif
