// The memory of an effect, as src/effects/layout.rs has it. Names with a double underscore are private.

#ifndef BCL_EFFECT_DATA_H
#define BCL_EFFECT_DATA_H

#include <bevy_opencl/quat.h>

// An element of an effect's buffer of particles: a `ClParticle`.
typedef struct {
    float4 position; // in the world, with the size in `w`
    float4 velocity; // with the angle in `w`
    float4 color;
    float4 tint;
    float4 life;     // the age, the lifetime, the scale and the flipbook's frame
    uint4 bcl__ids;  // the seed, the emitter, the flags and the bits of the spin
} bcl_stored_particle;

// The flags of a particle. The lowest three say which triggers it had in this frame.
#define BCL__BIRTH 0u
#define BCL__DEATH 1u
#define BCL__COLLISION 2u
#define BCL__HIDDEN 8u
// A kernel asked for it, and not the host.
#define BCL__DEVICE_BORN 16u
// The number of the emitter that it descends from.
#define BCL__FAMILY 0xffffff00u
// An emitter has these for its particles, and BCL__MOVED for itself.
#define BCL__INHERITED (BCL__FAMILY | BCL__HIDDEN)
#define BCL__MOVED 32u

// The words of the state.
#define BCL__COUNT 0
#define BCL__TRAIL_COUNT 1
#define BCL__STEPPED 2       // the living and the newborn, before the dead are taken out
#define BCL__SEEDS 3         // what kernels have put after the living, for the next step to bear
#define BCL__FROM_DEVICE 4   // how many of the living and the seeds are BCL__DEVICE_BORN
#define BCL__ALLOWANCE 5     // how many of those there is room for
#define BCL__RUN 6
#define BCL__WAS_FULL 7
#define BCL__LAST_ALIVE 8    // for each emitter, the last run that one of its particles survived

// The flags of the settings.
#define BCL__LOCAL 1u
#define BCL__FLAT 2u
#define BCL__HAS_TRIGGERS 4u
#define BCL__DIES_ON_COLLISION 8u
#define BCL__ON_SURFACE 16u
#define BCL__ALIGNED 32u
#define BCL__POINTS 64u

typedef struct {
    float4 translation, rotation, scale;
} bcl__placement;

// The first stands at the origin, and has the particles that belong to no emitter.
typedef struct {
    bcl__placement from, to;
    float4 tint;
    float velocity[3];
    float path_per_second; // how much of the way from `from` to `to` it went in a second
    uint flags;
    uint slot; // that its particles belong to
    uint padding[2];
} bcl__emitter;

// Births of one emitter, each `interval` seconds younger than the one before.
typedef struct {
    uint first, emitter;
    float age, interval;
} bcl__batch;

typedef struct {
    float4 position; // with the reach in `w`
    float4 swirl;    // the axis times the strength, with the pull in `w`
} bcl__force;

// All that is within `low.w` of a box, or if `high.w` is set, all else.
typedef struct {
    float4 low, high;
} bcl__zone;

// A triangle, or a segment or box from `a` to `b`. `a.w` is the share of the shape that it and those before it have.
typedef struct {
    float4 a, b, c;
} bcl__piece;

// The pieces of the shape follow it, and then the emitters, the batches and the families.
typedef struct {
    float dt;
    uint run, seed, births;
    uint emitters_at, batches_at, batch_count, trail_shifts;
    float trail_phase, turbulence_shift;
    uint families_at, family_count;

    uint flags, shape, piece_count, direction;
    uint stride, field_count, force_count, zone_count;
    uint color_count, size_count, layers, trail_points;
    float trail_interval, trail_width, thickness, parent_velocity;
    float frames, drag, bounce, friction;
    float turbulence, turbulence_size, cone_angle, unused;
    float2 lifetime, speed, size, spin, angle, first_frame;
    float4 half_size, axis, cone_rotation, gravity, color[2];
    float4 color_keys[16];
    float color_times[16], size_keys[16], size_times[16];
    bcl__force forces[8];
    bcl__zone zones[8];
    uint child_counts[8];
} bcl__plan;

static inline global const bcl__emitter *bcl__emitter_of(global const bcl__plan *plan, uint index) {
    return (global const bcl__emitter *)((global const uint4 *)plan + plan->emitters_at) + index;
}

// BCL__HIDDEN or nothing, for a particle that has these flags and no emitter in its own effect.
static inline uint bcl__hidden_with_family(global const bcl__plan *plan, uint flags) {
    global const uint *families = (global const uint *)((global const uint4 *)plan + plan->families_at);
    uint low = 0, high = plan->family_count, family = flags & BCL__FAMILY;
    while (low < high) {
        uint middle = (low + high) / 2;
        if ((families[middle] & BCL__FAMILY) == family) return families[middle] & BCL__HIDDEN;
        if (families[middle] < family) low = middle + 1;
        else high = middle;
    }
    return flags & BCL__HIDDEN;
}

// Where a particle's extras have the position with the seconds since, and then the velocity, of a trigger. The normal
// follows those of a collision.
static inline uint bcl__trigger_at(global const bcl__plan *plan, uint particle, uint trigger) {
    return particle * plan->stride + plan->field_count + 2 * trigger;
}

static inline float3 bcl__vector_to_world(bcl__placement place, float3 vector) {
    return bcl_quat_mul_vec3(place.rotation, vector * place.scale.xyz);
}

static inline float3 bcl__vector_to_local(bcl__placement place, float3 vector) {
    return bcl_quat_mul_vec3(bcl_quat_inverse(place.rotation), vector) / place.scale.xyz;
}

// Whether the emitter takes its particles along in this frame.
static inline bool bcl__carries(global const bcl__plan *plan, global const bcl__emitter *emitter) {
    return (plan->flags & BCL__LOCAL) && (emitter->flags & BCL__MOVED);
}

static inline float3 bcl__carry_vector(global const bcl__emitter *emitter, float3 vector) {
    return bcl__vector_to_world(emitter->to, bcl__vector_to_local(emitter->from, vector));
}

static inline float3 bcl__carry_point(global const bcl__emitter *emitter, float3 point) {
    return emitter->to.translation.xyz + bcl__carry_vector(emitter, point - emitter->from.translation.xyz);
}

// The shortest turn from the y axis to a unit vector.
static inline bcl_quat bcl__turn_up_to(float3 up) {
    return up.y < -0.99999f ? (float4)(0.0f, 0.0f, 1.0f, 0.0f) : normalize((float4)(up.z, 0.0f, -up.x, 1.0f + up.y));
}

// Four numbers in [0, 1) that stay with a particle for its life. They cost far less than `bcl_random_uniform`.
static inline float4 bcl__traits(uint seed) {
    uint4 bits = (uint4)(seed) + (uint4)(0u, 0x9E3779B9u, 0x3C6EF372u, 0xDAA66D2Bu);
    bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    return convert_float4((bits ^ bits >> 16) >> 8) * 0x1p-24f;
}

#endif
