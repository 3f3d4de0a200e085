// Rotations as quaternions, with the layout and conventions of Bevy's `Quat`.

#ifndef BCL_QUAT_H
#define BCL_QUAT_H

// The vector part in `xyz` and the scalar part in `w`. The built-in `normalize` and `dot` apply.
typedef float4 bcl_quat;

static inline bcl_quat bcl_quat_identity(void) { return (float4)(0.0f, 0.0f, 0.0f, 1.0f); }

// A right-handed turn of `angle` radians about the unit vector `axis`.
static inline bcl_quat bcl_quat_from_axis_angle(float3 axis, float angle) {
    return (float4)(axis * sin(0.5f * angle), cos(0.5f * angle));
}

// The rotation `b` followed by the rotation `a`.
static inline bcl_quat bcl_quat_mul(bcl_quat a, bcl_quat b) {
    return (float4)(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

// Rotates `v` by the unit quaternion `q`.
static inline float3 bcl_quat_mul_vec3(bcl_quat q, float3 v) {
    return v + 2.0f * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

// The rotation that undoes the unit quaternion `q`.
static inline bcl_quat bcl_quat_inverse(bcl_quat q) { return (float4)(-q.xyz, q.w); }

// Turns from `a` at `t` = 0 to `b` at `t` = 1, at a steady rate and the shorter way round.
static inline bcl_quat bcl_quat_slerp(bcl_quat a, bcl_quat b, float t) {
    const float nearly_parallel = 0.9999f; // beyond this the sines vanish, and a line is as good
    float cosine = dot(a, b);
    if (cosine < 0.0f) b = -b;
    if (fabs(cosine) > nearly_parallel) return normalize(a + (b - a) * t);
    float angle = acos(fabs(cosine));
    return normalize(a * sin((1.0f - t) * angle) + b * sin(t * angle));
}

#endif
