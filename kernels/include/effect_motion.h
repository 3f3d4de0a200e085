// What pushes, stops and kills the particles of an effect. All of it is private to effect.h.

#ifndef BCL_EFFECT_MOTION_H
#define BCL_EFFECT_MOTION_H

#include <bevy_opencl/effect_data.h>
#include <bevy_opencl/noise.h>
#include <bevy_opencl/world.h>
#ifdef BCL__DEPTH
#include <bevy_opencl/camera.h>
#endif

// The placement that forces and zones are relative to.
static inline bcl__placement bcl__space_of(global const bcl__plan *plan, uint emitter) {
    return bcl__emitter_of(plan, plan->flags & BCL__LOCAL ? emitter : 0)->to;
}

static inline float3 bcl__acceleration(global const bcl__plan *plan, uint emitter, float3 position, float scale) {
    float3 sum = plan->gravity.xyz * scale;
    if (plan->turbulence != 0.0f) {
        float3 at = position / (plan->turbulence_size * scale) + plan->turbulence_shift;
        float3 curl = plan->flags & BCL__FLAT ? (float3)(bcl_curl_noise2(at.xy, 0), 0.0f) : bcl_curl_noise3(at, 0);
        sum += plan->turbulence * scale * curl;
    }
    for (uint i = 0; i < plan->force_count; i++) {
        bcl__placement space = bcl__space_of(plan, emitter);
        bcl__force force = plan->forces[i];
        float3 inward = force.position.xyz - bcl__vector_to_local(space, position - space.translation.xyz);
        if (plan->flags & BCL__FLAT) inward.z = 0.0f;
        float3 around = bcl__unit(cross(inward, force.swirl.xyz)) * length(force.swirl.xyz);
        float share = fmax(1.0f - length(inward) / force.position.w, 0.0f);
        sum += share * bcl__vector_to_world(space, bcl__unit(inward) * force.swirl.w + around);
    }
    if (plan->flags & BCL__FLAT) sum.z = 0.0f;
    return sum;
}

static inline bool bcl__is_in_kill_zone(global const bcl__plan *plan, uint emitter, float3 position) {
    bool is_in = false;
    for (uint i = 0; i < plan->zone_count; i++) {
        bcl__placement space = bcl__space_of(plan, emitter);
        bcl__zone zone = plan->zones[i];
        float3 point = bcl__vector_to_local(space, position - space.translation.xyz);
        bool is_near = distance(point, clamp(point, zone.low.xyz, zone.high.xyz)) <= zone.low.w;
        is_in = is_in || is_near != (zone.high.w != 0.0f);
    }
    return is_in;
}

// Under drag and a steady acceleration, how much of a velocity is left after `x` times the time in which it falls to
// 1/e, and the first and second integrals of that, per second and per second squared.
static inline float3 bcl__drag_factors(float x) {
    if (x < 0.1f) {
        float second = 0.5f - x * (1.0f / 6.0f - x * (1.0f / 24.0f - x / 120.0f)), first = 1.0f - x * second;
        return (float3)(1.0f - x * first, first, second);
    }
    float left = exp(-x), first = (1.0f - left) / x;
    return (float3)(left, first, (1.0f - first) / x);
}

// The velocity after hitting a surface. Friction takes off a share of the impulse, so it is the same at any frame rate.
static inline float3 bcl__rebound(float3 velocity, float3 normal, float bounce, float friction) {
    float into = -dot(velocity, normal);
    if (into <= 0.0f) return velocity;
    float3 along = velocity + into * normal;
    return bcl__unit(along) * fmax(length(along) - friction * (1.0f + bounce) * into, 0.0f) + bounce * into * normal;
}

#ifdef BCL__DEPTH

static inline float3 bcl__seen_point(read_only image2d_t depth, bcl_camera camera, int2 pixel) {
    // The sky is put far away, and not at infinity.
    float value = fmax(read_imagef(depth, clamp(pixel, (int2)(0), get_image_dim(depth) - 1)).x, 1e-9f);
    return bcl_camera_unproject(camera, convert_float2(pixel) + 0.5f, value);
}

// Of the two steps to the neighbours along `axis`, the one that stays on the surface.
static inline float3 bcl__seen_tangent(read_only image2d_t depth, bcl_camera camera, int2 pixel, int2 axis, float3 here) {
    float3 next = bcl__seen_point(depth, camera, pixel + axis) - here;
    float3 last = here - bcl__seen_point(depth, camera, pixel - axis);
    return dot(next, next) < dot(last, last) ? next : last;
}

// The normal and the distance of what the camera drew, if a move from `start` ends just behind that.
static inline float4 bcl__cast_at_depth(read_only image2d_t depth, bcl_camera camera, float thickness, float3 start,
                                        float3 motion) {
    const float4 miss = (float4)(0.0f, 0.0f, 0.0f, INFINITY);
    float3 end = bcl_camera_project(camera, start + motion);
    if (!bcl_camera_sees(camera, end)) return miss;
    int2 pixel = convert_int2(end.xy);
    float drawn = read_imagef(depth, clamp(pixel, (int2)(0), get_image_dim(depth) - 1)).x;
    if (drawn == 0.0f) return miss;
    float3 point = bcl__seen_point(depth, camera, pixel);
    float3 normal = normalize(cross(bcl__seen_tangent(depth, camera, pixel, (int2)(0, 1), point),
                                    bcl__seen_tangent(depth, camera, pixel, (int2)(1, 0), point)));
    float before = dot(start - point, normal), after = before + dot(motion, normal), way = length(motion);
    float behind = bcl_camera_distance(camera, end.z) - bcl_camera_distance(camera, drawn);
    if (!(after < 0.0f && after < before && before > -thickness && behind < thickness + way)) return miss;
    return (float4)(normal, way * fmax(before, 0.0f) / (before - after));
}

#endif

#endif
