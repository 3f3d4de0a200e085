// What follows the step of an effect. `places` has, for each particle that was stepped, how many have survived up to
// and with it. The survivors keep their order, so that blended particles do not flicker.

#include <bevy_opencl/effect_data.h>
#include <bevy_opencl/world_geometry.h>

// `TrailPoint` in layout.rs.
typedef struct {
    float4 position; // with the width in `w`
    float4 color;
} TrailPoint;

static inline bool survives(global const uint *places, uint index) {
    return places[index] != (index ? places[index - 1] : 0);
}

// One work-item moves one survivor to its place in the spare buffers. The first also counts them.
kernel void pack(global const uint4 *words, global const uint *places, global const bcl_stored_particle *particles,
                 global bcl_stored_particle *spare, global const uint4 *extras, global uint4 *spare_extras,
                 global uint *state) {
    global const bcl__plan *plan = (global const bcl__plan *)words;
    uint index = get_global_id(0), stepped = state[BCL__STEPPED];
    if (index == 0) {
        uint count = stepped ? places[stepped - 1] : 0;
        state[BCL__COUNT] = count;
        state[BCL__TRAIL_COUNT] = count * plan->trail_points;
        state[BCL__SEEDS] = 0;
        state[BCL__RUN] = plan->run;
    }
    if (index >= stepped) return;
    if (!survives(places, index)) {
        if (particles[index].bcl__ids.z & BCL__DEVICE_BORN) atomic_dec(&state[BCL__FROM_DEVICE]);
        return;
    }
    uint place = places[index] - 1, emitter = particles[index].bcl__ids.y;
    spare[place] = particles[index];
    for (uint field = 0; field < plan->field_count; field++) {
        spare_extras[place * plan->stride + field] = extras[index * plan->stride + field];
    }
    // Atomics on one word run one at a time, so only the first of each run of an emitter's particles makes one.
    bool follows_sibling = index > 0 && survives(places, index - 1) && particles[index - 1].bcl__ids.y == emitter;
    if (!follows_sibling) atomic_max(&state[BCL__LAST_ALIVE + emitter], plan->run);
}

// One work-item makes the trail of one survivor. Its first point is the particle, and the others are where that was at
// each beat of a clock, of which `trail_shifts` fell in this frame and the last was `trail_phase` seconds ago.
kernel void lay_trails(global const uint4 *words, global const uint *places, global const bcl_stored_particle *particles,
                       global const uint4 *extras, global const TrailPoint *trails, global TrailPoint *spare,
                       uint trails_len, global const uint *state) {
    global const bcl__plan *plan = (global const bcl__plan *)words;
    uint index = get_global_id(0), points = plan->trail_points;
    if (index >= min(state[BCL__STEPPED], trails_len / points) || !survives(places, index)) return;

    bcl_stored_particle it = particles[index];
    global const bcl__emitter *emitter = bcl__emitter_of(plan, it.bcl__ids.y);
    bool is_newborn = (it.bcl__ids.z & 1u << BCL__BIRTH) != 0, is_carried = !is_newborn && bcl__carries(plan, emitter);
    float4 start = (float4)(trails[index * points].position.xyz, plan->dt);
    if (is_newborn) start = as_float4(extras[bcl__trigger_at(plan, index, BCL__BIRTH)]);
    if (is_carried) start.xyz = bcl__carry_point(emitter, start.xyz);

    for (uint point = 0; point < points; point++) {
        float ago = point ? plan->trail_phase + (point - 1) * plan->trail_interval : 0.0f;
        float3 position = mix(it.position.xyz, start.xyz, ago < start.w ? ago / start.w : (float)(point > 0));
        if (!is_newborn && point > plan->trail_shifts) {
            position = trails[index * points + point - plan->trail_shifts].position.xyz;
            if (is_carried) position = bcl__carry_point(emitter, position);
        }
        float left = fmax(1.0f - ago / ((points - 2) * plan->trail_interval), 0.0f);
        TrailPoint laid;
        laid.position = (float4)(position, it.position.w * plan->trail_width * left);
        laid.color = (float4)(it.color.xyz, it.color.w * left);
        spare[(places[index] - 1) * points + point] = laid;
    }
}

// One work-item gives one packed particle the rotation of its mesh, or the position of its point.
kernel void pose(global const uint4 *words, global const bcl_stored_particle *particles, global const uint *state,
                 global float4 *poses, uint poses_len) {
    global const bcl__plan *plan = (global const bcl__plan *)words;
    uint index = get_global_id(0);
    if (index >= min(state[BCL__COUNT], poses_len)) return;
    bcl_stored_particle it = particles[index];
    if (plan->flags & BCL__POINTS) {
        poses[index] = it.bcl__ids.z & BCL__HIDDEN ? (float4)(NAN) : it.position;
    } else if (plan->flags & BCL__ALIGNED) {
        bcl_quat roll = bcl_quat_from_axis_angle((float3)(0.0f, 1.0f, 0.0f), it.velocity.w);
        poses[index] = bcl_quat_mul(bcl__turn_up_to(bcl__unit(it.velocity.xyz)), roll);
    } else {
        float3 axis = plan->flags & BCL__FLAT ? (float3)(0.0f, 0.0f, 1.0f) : bcl__traits(~it.bcl__ids.x).xyz - 0.5f;
        poses[index] = bcl_quat_from_axis_angle(normalize(axis), it.velocity.w);
    }
}
