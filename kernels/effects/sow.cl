// Births that the device asks for. Each is put after an effect's living particles as a seed, which its next step bears.
// Those that have no room go to the host, which makes room and sends them back.

#include <bevy_opencl/effect_data.h>
#include <bevy_opencl/events.h>

// `Brood` in layout.rs: particles that start at one place.
typedef struct {
    float4 position; // with the seconds since in `w`
    float4 velocity; // with the scale in `w`
    float4 tint;
    float4 rotation;
    uint count, flags, padding[2];
} Brood;

#define TARGET global bcl_stored_particle *seeds, uint seeds_len, global uint *state, global bcl_events *overflow

static inline void sow(Brood brood, TARGET) {
    if (brood.count == 0) return;
    if (atomic_add(&state[BCL__FROM_DEVICE], brood.count) + brood.count > state[BCL__ALLOWANCE]) {
        atomic_sub(&state[BCL__FROM_DEVICE], brood.count);
        global Brood *late = bcl_push(overflow, sizeof(Brood));
        if (late) *late = brood;
        return;
    }
    // Only an effect that is at its limit has less room than its allowance.
    uint first = state[BCL__COUNT] + atomic_add(&state[BCL__SEEDS], brood.count);
    uint fitting = min(brood.count, sub_sat(seeds_len, first));
    if (fitting < brood.count) atomic_sub(&state[BCL__FROM_DEVICE], brood.count - fitting);

    bcl_stored_particle seed;
    seed.position = brood.position;
    seed.velocity = brood.velocity;
    seed.color = brood.rotation;
    seed.tint = brood.tint;
    seed.life = (float4)(brood.position.w, 0.0f, brood.velocity.w, 0.0f);
    seed.bcl__ids = (uint4)(0u, 0u, brood.flags | BCL__DEVICE_BORN, 0u);
    for (uint i = 0; i < fitting; i++) seeds[first + i] = seed;
}

// One work-item sows the children that one stepped particle has by its effect's child number `child`.
kernel void sow_children(global const uint4 *words, global const bcl_stored_particle *parents, global const uint4 *extras,
                         global const uint *parent_state, uint child, uint trigger, TARGET) {
    global const bcl__plan *plan = (global const bcl__plan *)words;
    uint index = get_global_id(0);
    if (index >= parent_state[BCL__STEPPED] || !(parents[index].bcl__ids.z & 1u << trigger)) return;
    uint at = bcl__trigger_at(plan, index, trigger);
    Brood brood = {0};
    brood.position = as_float4(extras[at]);
    brood.velocity = (float4)(as_float4(extras[at + 1]).xyz, parents[index].life.z);
    brood.tint = parents[index].tint;
    brood.rotation = trigger == BCL__COLLISION ? bcl__turn_up_to(as_float4(extras[at + 2]).xyz) : bcl_quat_identity();
    brood.count = plan->child_counts[child];
    brood.flags = parents[index].bcl__ids.z & BCL__INHERITED;
    sow(brood, seeds, seeds_len, state, overflow);
}

// One work-item sows the burst of one event, which has `size` bytes. `lanes` says which of its floats are x, y and z,
// or has -1 for one that `origin` gives.
kernel void sow_events(global const bcl_events *events, uint size, int4 lanes, float4 origin, float4 tint, float scale,
                       uint count, uint flags, TARGET) {
    global const float *event = bcl_event(events, get_global_id(0), size);
    if (!event) return;
    Brood brood = {0};
    brood.position.x = event[lanes.x];
    brood.position.y = lanes.y < 0 ? origin.y : event[lanes.y];
    brood.position.z = lanes.z < 0 ? origin.z : event[lanes.z];
    brood.velocity.w = scale;
    brood.tint = tint;
    brood.rotation = bcl_quat_identity();
    brood.count = count;
    brood.flags = flags;
    sow(brood, seeds, seeds_len, state, overflow);
}
