// A kernel of your own for an effect. One work-item has one particle, for one frame.
//
//     kernel void homing(BCL_EFFECT, Player player) {
//         bcl_particle it = bcl_begin();
//         if (it.is_newborn) it.fields.home = it.position;
//         while (bcl_step(&it)) it.velocity += (it.fields.home - it.position) * player.pull * it.dt;
//     }
//
// BCL_EFFECT stands for the effect's parameters, one of which is `world`. The rest are bound by their types. Names with
// a double underscore are private.

#ifndef BCL_EFFECT_H
#define BCL_EFFECT_H

#include <bevy_opencl/effect_birth.h>
#include <bevy_opencl/effect_motion.h>

#ifdef BCL__DEPTH
#define BCL__DEPTH_PARAMETERS , read_only image2d_t bcl__depth, bcl_camera bcl__camera
#define BCL__DEPTH_ARGUMENTS , bcl__depth, bcl__camera
#else
#define BCL__DEPTH_PARAMETERS
#define BCL__DEPTH_ARGUMENTS
#endif

#define BCL_EFFECT                                                                                                  \
    global const uint4 *bcl__words, global bcl_stored_particle *bcl__particles, uint bcl__particles_len,           \
        global uint4 *bcl__extras, uint bcl__extras_len, global uint *bcl__survivors, uint bcl__survivors_len,     \
        global uint *bcl__state, global const bcl_world *world BCL__DEPTH_PARAMETERS
#define BCL__ARGUMENTS                                                                                              \
    bcl__words, bcl__particles, bcl__particles_len, bcl__extras, bcl__extras_len, bcl__survivors,                  \
        bcl__survivors_len, bcl__state, world BCL__DEPTH_ARGUMENTS

// This work-item's particle. A newborn has been placed, and has not moved yet.
#define bcl_begin() bcl__begin(BCL__ARGUMENTS)
// Moves the particle on by `dt`, and sets its colour, size and frame. Once the frame or its life is over, it stores the
// particle instead and returns false. A particle whose kernel ends before that is gone.
#define bcl_step(particle) bcl__step(particle, BCL__ARGUMENTS)

#define BCL__STEPS_PER_SECOND 30.0f
#define BCL__MOST_STEPS 128.0f
#define BCL__MOST_CONTACTS 3

#ifdef BCL_FIELDS
typedef struct {
    BCL_FIELDS
} bcl_fields;
#endif

typedef struct {
    float3 position, velocity; // in the world
    float4 color;              // set anew by each step, like `size` and `frame`
    float4 tint;               // multiplies the colour
    float size, frame;
    float scale; // multiplies the size, gravity and turbulence
    float angle, spin, age, lifetime;
    float dt;  // of the last step
    uint seed; // random, and the same for all of its life
    bool is_newborn;
    bool has_collided; // in the last step
#ifdef BCL_FIELDS
    bcl_fields fields; // zeros in a newborn
#endif
    float bcl__seconds_left;
    uint bcl__steps_left, bcl__emitter_index, bcl__flags;
    bool bcl__has_stepped;
    bool bcl__is_open; // whether it has yet to be stored
} bcl_particle;

// Ends its life, as old age would.
static inline void bcl_kill(bcl_particle *it) { it->lifetime = it->age; }

static inline bcl_particle bcl__begin(BCL_EFFECT) {
    global const bcl__plan *plan = (global const bcl__plan *)bcl__words;
    // The buffers differ only if the device has had no memory for one to grow.
    uint room = min(bcl__particles_len, bcl__survivors_len);
    if (plan->stride) room = min(room, bcl__extras_len / plan->stride);
    uint index = get_global_id(0), living = bcl__state[BCL__COUNT], sown = living + bcl__state[BCL__SEEDS];
    uint stepped = min(sown + plan->births, room);
    if (index == 0) {
        bcl__state[BCL__STEPPED] = stepped;
        if (stepped < sown + plan->births) bcl__state[BCL__WAS_FULL] = 1;
    }
    bcl_particle it = {0};
    if (index >= stepped) return it;

    bcl__survivors[index] = 0;
    bcl_stored_particle stored = bcl__particles[index];
    it.is_newborn = index >= living;
    if (it.is_newborn) {
        bcl__origin origin = index < sown ? bcl__origin_of_seed(plan, stored) : bcl__origin_of_birth(plan, index - sown);
        stored = bcl__bear(plan, origin, index);
        it.bcl__seconds_left = origin.age;
    } else {
        global const bcl__emitter *emitter = bcl__emitter_of(plan, stored.bcl__ids.y);
        if (bcl__carries(plan, emitter)) {
            stored.position.xyz = bcl__carry_point(emitter, stored.position.xyz);
            stored.velocity.xyz = bcl__carry_vector(emitter, stored.velocity.xyz);
            stored.life.z *= bcl__largest_scale(plan, emitter->to) / bcl__largest_scale(plan, emitter->from);
        }
        it.bcl__seconds_left = plan->dt;
#ifdef BCL_FIELDS
        it.fields = *(global const bcl_fields *)(bcl__extras + index * plan->stride);
#endif
    }
    uint slot = stored.bcl__ids.y, flags = stored.bcl__ids.z;
    uint hidden = slot ? bcl__emitter_of(plan, slot)->flags & BCL__HIDDEN : bcl__hidden_with_family(plan, flags);
    stored.bcl__ids.z = (flags & (BCL__DEVICE_BORN | BCL__FAMILY)) | hidden;
    // For a kernel that ends early, so that its particle has no triggers.
    bcl__particles[index].bcl__ids.z = stored.bcl__ids.z;

    it.position = stored.position.xyz;
    it.velocity = stored.velocity.xyz;
    it.color = stored.color;
    it.tint = stored.tint;
    it.size = stored.position.w;
    it.angle = stored.velocity.w;
    it.age = stored.life.x;
    it.lifetime = stored.life.y;
    it.scale = stored.life.z;
    it.frame = stored.life.w;
    it.seed = stored.bcl__ids.x;
    it.bcl__emitter_index = stored.bcl__ids.y;
    it.bcl__flags = stored.bcl__ids.z;
    it.spin = as_float(stored.bcl__ids.w);
    it.bcl__steps_left = clamp(ceil(it.bcl__seconds_left * BCL__STEPS_PER_SECOND - 0.1f), 1.0f, BCL__MOST_STEPS);
    it.bcl__is_open = true;
    return it;
}

// Notes where the particle is, for its children. Only the first of each kind in a frame counts.
static inline void bcl__trigger(bcl_particle *it, uint trigger, float seconds_ago, float3 normal,
                                global const bcl__plan *plan, global uint4 *extras) {
    if (!(plan->flags & BCL__HAS_TRIGGERS) || (it->bcl__flags & 1u << trigger)) return;
    it->bcl__flags |= 1u << trigger;
    uint at = bcl__trigger_at(plan, get_global_id(0), trigger);
    extras[at] = as_uint4((float4)(it->position, seconds_ago));
    extras[at + 1] = as_uint4((float4)(it->velocity, 0.0f));
    if (trigger == BCL__COLLISION) extras[at + 2] = as_uint4((float4)(normal, 0.0f));
}

#ifdef BCL__COLLIDES

// The normal of the first thing in the way, and the distance to it.
static inline float4 bcl__cast(const bcl_particle *it, float3 motion, float skin, BCL_EFFECT) {
    global const bcl__plan *plan = (global const bcl__plan *)bcl__words;
    float limit = length(motion) + skin;
#ifdef BCL__BALLS
    bcl_hit hit = bcl_cast_sphere_in(world, plan->layers, it->position, 0.5f * fabs(it->size), motion, limit);
#else
    bcl_hit hit = bcl_cast_ray_in(world, plan->layers, it->position, motion, limit);
#endif
    float4 contact = (float4)(hit.normal, hit.distance);
#ifdef BCL__DEPTH
    float4 seen = bcl__cast_at_depth(bcl__depth, bcl__camera, plan->thickness, it->position, motion);
    if (seen.w < contact.w) contact = seen;
#endif
    return contact;
}

// Moves it by `motion`, over which its velocity would change by `gain`. `push` is what forces add to its speed meanwhile.
static inline void bcl__move(bcl_particle *it, float3 motion, float3 gain, float push, BCL_EFFECT) {
    global const bcl__plan *plan = (global const bcl__plan *)bcl__words;
    float seconds = it->dt;
    // It stays this far from surfaces, so that rounding cannot put it on their other side.
    float skin = 1e-4f + 4e-6f * length(it->position);
    for (uint turn = 0; turn < BCL__MOST_CONTACTS; turn++) {
        float way = length(motion);
        float4 contact = bcl__cast(it, motion, skin, BCL__ARGUMENTS);
        if (!(contact.w < INFINITY)) {
            it->position += motion;
            it->velocity += gain;
            return;
        }
        float3 normal = contact.xyz;
        float share = clamp((contact.w - skin / fmax(-dot(motion, normal) / way, 1e-3f)) / way, 0.0f, 1.0f);
        it->position += share * motion;
        it->velocity += share * gain;
        gain *= 1.0f - share;
        seconds *= 1.0f - share;

        // What only rests or slides on a surface does not collide with it in every step.
        bool dies = (plan->flags & BCL__DIES_ON_COLLISION) != 0, is_impact = dies || -dot(it->velocity, normal) > push;
        it->velocity = bcl__rebound(it->velocity, normal, is_impact ? plan->bounce : 0.0f, plan->friction);
        if (is_impact) {
            it->has_collided = true;
            bcl__trigger(it, BCL__COLLISION, it->bcl__seconds_left + seconds, normal, plan, bcl__extras);
        }
        if (dies) {
            it->bcl__seconds_left += seconds;
            it->lifetime = it->age;
            return;
        }
        gain = bcl__rebound(it->velocity + gain, normal, 0.0f, plan->friction) - it->velocity;
        motion = (it->velocity + 0.5f * gain) * seconds;
        motion += fmin(1e-3f * length(motion), skin) * normal;
    }
}

#else

static inline void bcl__move(bcl_particle *it, float3 motion, float3 gain, float push, BCL_EFFECT) {
    it->position += motion;
    it->velocity += gain;
}

#endif

// Where `time` lies among the keys of a curve: the index of the key before it, and the share of the way to the next.
static inline float2 bcl__find_key(global const float *times, uint count, float time) {
    uint key = 0;
    while (key + 1 < count && times[key + 1] <= time) key++;
    bool is_between = key + 1 < count && time > times[key];
    return (float2)((float)key, is_between ? (time - times[key]) / (times[key + 1] - times[key]) : 0.0f);
}

static inline void bcl__set_look(bcl_particle *it, global const bcl__plan *plan) {
    float time = it->age < it->lifetime ? it->age / it->lifetime : 1.0f;
    float4 traits = bcl__traits(it->seed);
    float2 at = bcl__find_key(plan->color_times, plan->color_count, time);
    float4 color = mix(plan->color_keys[(uint)at.x], plan->color_keys[(uint)at.x + (at.y > 0.0f)], at.y);
    it->color = color * mix(plan->color[0], plan->color[1], traits.x) * it->tint;
    at = bcl__find_key(plan->size_times, plan->size_count, time);
    float size = mix(plan->size_keys[(uint)at.x], plan->size_keys[(uint)at.x + (at.y > 0.0f)], at.y);
    it->size = size * bcl__within(plan->size, traits.y) * it->scale;
    it->frame = bcl__within(plan->first_frame, traits.z) + plan->frames * time;
}

static inline void bcl__store(const bcl_particle *it, BCL_EFFECT) {
    uint index = get_global_id(0);
    bool is_hidden = (it->bcl__flags & BCL__HIDDEN) != 0;
    bcl_stored_particle stored;
    stored.position = (float4)(it->position, is_hidden ? 0.0f : it->size);
    stored.velocity = (float4)(it->velocity, it->angle);
    stored.color = it->color;
    stored.tint = it->tint;
    stored.life = (float4)(it->age, it->lifetime, it->scale, it->frame);
    stored.bcl__ids = (uint4)(it->seed, it->bcl__emitter_index, it->bcl__flags, as_uint(it->spin));
    bcl__particles[index] = stored;
#ifdef BCL_FIELDS
    *(global bcl_fields *)(bcl__extras + index * ((global const bcl__plan *)bcl__words)->stride) = it->fields;
#endif
}

static inline bool bcl__step(bcl_particle *it, BCL_EFFECT) {
    global const bcl__plan *plan = (global const bcl__plan *)bcl__words;
    if (!it->bcl__is_open) return false;
    if (it->bcl__has_stepped) {
        bool is_alive = it->age < it->lifetime && all(isfinite(it->position)) &&
                        !bcl__is_in_kill_zone(plan, it->bcl__emitter_index, it->position);
        if (!is_alive) bcl__trigger(it, BCL__DEATH, it->bcl__seconds_left, (float3)(0.0f), plan, bcl__extras);
        if (!is_alive || it->bcl__steps_left == 0) {
            bcl__store(it, BCL__ARGUMENTS);
            bcl__survivors[get_global_id(0)] = is_alive;
            it->bcl__is_open = false;
            return false;
        }
    } else if (it->is_newborn) {
        bcl__trigger(it, BCL__BIRTH, it->bcl__seconds_left, (float3)(0.0f), plan, bcl__extras);
    }

    float dt = it->bcl__seconds_left / it->bcl__steps_left, life_left = fmax(it->lifetime - it->age, 0.0f);
    it->age = dt < life_left ? it->age + dt : it->lifetime;
    it->dt = dt = fmin(dt, life_left);
    it->bcl__seconds_left -= dt;
    it->bcl__steps_left--;
    it->bcl__has_stepped = true;
    it->has_collided = false;
    it->angle += it->spin * dt;
    bcl__set_look(it, plan);

    // Forces that are taken halfway keep an orbit from gaining energy.
    float3 halfway = it->position + 0.5f * dt * it->velocity;
    float3 push = dt * bcl__acceleration(plan, it->bcl__emitter_index, halfway, it->scale);
    float3 drag = bcl__drag_factors(plan->drag * dt);
    float3 motion = dt * (drag.y * it->velocity + drag.z * push), gain = (drag.x - 1.0f) * it->velocity + drag.y * push;
    bcl__move(it, motion, gain, length(push), BCL__ARGUMENTS);
    return true;
}

#endif
