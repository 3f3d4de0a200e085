// What an instance of a model plays.
//
//     enemy.pose = bcl_play(enemy.pose, enemy.health > 0.0f ? WALK : FALL | BCL_ONCE);
//     enemy.pose = bcl_advance_pose(enemy.pose, dt, 0.2f);

#ifndef BCL_POSE_H
#define BCL_POSE_H

// A `ClPose`. Times are in seconds, and `blend` is the share of the other clip, from 0 to 1.
typedef struct {
    uint clip, other_clip;
    float time, other_time, blend;
} bcl_pose;

// With this bit, a clip stops at its end. Without it, it repeats.
#define BCL_ONCE 0x80000000u

// Starts `clip`, unless it plays already. What played so far becomes the other clip, and has all of the blend.
static inline bcl_pose bcl_play(bcl_pose pose, uint clip) {
    if (pose.clip == clip) return pose;
    // Of the two in a fade that is not over, the one that shows more is kept.
    if (pose.blend <= 0.5f) {
        pose.other_clip = pose.clip;
        pose.other_time = pose.time;
    }
    pose.clip = clip;
    pose.time = 0.0f;
    pose.blend = 1.0f;
    return pose;
}

// Plays both clips for `seconds`, and fades the other one out at a rate that takes `fade_seconds` in all.
static inline bcl_pose bcl_advance_pose(bcl_pose pose, float seconds, float fade_seconds) {
    pose.time += seconds;
    pose.other_time += seconds;
    pose.blend = fade_seconds > 0.0f ? fmax(pose.blend - fabs(seconds) / fade_seconds, 0.0f) : 0.0f;
    return pose;
}

#endif
