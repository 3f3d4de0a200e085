
// This follows pack.cl, and lays poses out as pose.wgsl reads them: a row has both clips in the halves of one word,
// then their times, and the blend.

#include <bevy_opencl/pose.h>

#define REST_CLIP 0x7fffu
#define PACKED_ONCE 0x8000u
// A shader multiplies a time by a clip's rate, and that has to stay finite.
#define LATEST_TIME 1e9f
// A time that has changed by more is of another instance, or of a clip that was started again.
#define LONGEST_STEP 0.25f

INLINE uint pack_clip(uint clip, float time) {
    return isfinite(time) ? min(clip & ~BCL_ONCE, REST_CLIP) | (clip & BCL_ONCE ? PACKED_ONCE : 0u) : REST_CLIP;
}

INLINE float pack_time(float time) { return isfinite(time) ? clamp(time, -LATEST_TIME, LATEST_TIME) : 0.0f; }

// A pose of one clip has that clip twice, and no blend.
INLINE uint4 pack_pose(uint clip, uint other_clip, float3 values) {
    uint2 clips = (uint2)(pack_clip(clip, values.x), pack_clip(other_clip, values.y));
    float3 packed = (float3)(pack_time(values.x), pack_time(values.y), values.z);
    if (isnan(values.z) || values.z <= 0.0f) {
        clips = clips.xx;
        packed = (float3)(packed.xx, 0.0f);
    } else if (values.z >= 1.0f) {
        clips = clips.yy;
        packed = (float3)(packed.yy, 0.0f);
    }
    return (uint4)(clips.x | clips.y << 16, as_uint3(packed));
}

INLINE uint4 clips_in(uint4 pose) { return (uint4)(pose.x & 0xffffu, pose.x >> 16, pose.x & 0xffffu, pose.x >> 16); }

// Whether either clip of `before` goes on in `now`.
INLINE bool leads_to(uint4 before, uint4 now) {
    int4 is_near = fabs(as_float4(before).yyzz - as_float4(now).yzyz) <= LONGEST_STEP;
    return any(is_near & (clips_in(before).xxyy == clips_in(now)));
}

// One work-item packs one instance's pose, and after it that of the frame before.
//
//   times    a pose's times and blend between two ticks, or absent
//   ahead    the share of the tick that lies between those and the pose's own
//   sizes    the number of instances, how many `history` has from the frame before, the rows that one takes, and
//            which of those has its pose
kernel void pack_poses(global const uint *poses, Field pose_field, global const uint *times, Field time_field,
                       float ahead, uint4 sizes, global uint4 *history, global uint4 *slot) {
    uint index = get_global_id(0);
    if (index >= sizes.x) return;
    global const uint *words = poses + START(pose_field) + (ulong)index * STRIDE(pose_field);
    float3 values = as_float3((uint3)(words[2], words[3], words[4]));
    float3 between = read_field(times, time_field, index, (float4)(values, 0.0f)).xyz;
    if (all(fabs(between.xy - values.xy) <= LONGEST_STEP * ahead)) values = between;

    uint4 now = pack_pose(words[0], words[1], values), before = now;
    if (index < sizes.y && leads_to(history[index], now)) before = history[index];
    history[index] = now;
    global uint4 *rows = slot + 1 + (size_t)index * sizes.z + sizes.w;
    rows[0] = now;
    rows[1] = before;
}
