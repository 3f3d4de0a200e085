// Rays and spheres against one triangle or capsule, for <bevy_opencl/world.h>. All of it is private.
//
// A contact is a `float4`: the normal on the side of the query, and the distance. A direction need not have length 1,
// and distances along it count in its length.

#ifndef BCL_WORLD_GEOMETRY_H
#define BCL_WORLD_GEOMETRY_H

// Stands for infinity, with which a GPU need not compute.
#define BCL__FAR 1e30f
#define BCL__NO_CONTACT ((float4)(0.0f, 0.0f, 0.0f, BCL__FAR))
// A motion that approaches a surface more slowly than this runs along it.
#define BCL__PARALLEL 1e-6f
#define BCL__SWEEP_STEPS 16

static inline float bcl__largest(float3 v) { return max(max(v.x, v.y), v.z); }

static inline float bcl__smallest(float3 v) { return min(min(v.x, v.y), v.z); }

// `normalize` has to leave zero as it is, but Intel's CPU runtime gives NaN.
static inline float3 bcl__unit(float3 v) { return all(v == 0.0f) ? v : normalize(v); }

// Turns the axes so that the one along which `direction` is longest becomes z.
static inline float3 bcl__along(float3 v, float3 direction) {
    float3 size = fabs(direction);
    if (size.x > size.y && size.x > size.z) return v.yzx;
    return size.y > size.z ? v.zxy : v;
}

// How far a ray from the origin goes to a triangle, or BCL__FAR. The corners have been sheared so that the ray is the
// z axis, as in Woop, Benthin and Wald's "Watertight Ray/Triangle Intersection".
static inline float bcl__ray_triangle(float3 a, float3 b, float3 c) {
    // Two triangles have to agree on which side of their edge the ray passes. They do if the two products are compared,
    // but not if they are subtracted, because a compiler may fuse that with one of them.
    float3 left = (float3)(c.x * b.y, a.x * c.y, b.x * a.y), right = (float3)(c.y * b.x, a.y * c.x, b.y * a.x);
    if (any(left < right) && any(left > right)) return BCL__FAR;
    float3 weights = fabs(left - right);
    float total = weights.x + weights.y + weights.z;
    if (!(total > 0.0f) || all(left == right)) return BCL__FAR;
    float way = dot(weights, (float3)(a.z, b.z, c.z)) / total;
    return way >= 0.0f ? way : BCL__FAR;
}

// The vector to `point` from the nearest point of the segment that goes from the origin to `end`.
static inline float3 bcl__from_segment(float3 point, float3 end) {
    return point - end * clamp(dot(point, end) / max(dot(end, end), 1e-30f), 0.0f, 1.0f);
}

static inline float3 bcl__shorter(float3 a, float3 b) { return dot(a, a) <= dot(b, b) ? a : b; }

// `offset` as a contact. It has the normal `otherwise` if it is too short to have a direction.
static inline float4 bcl__contact(float3 offset, float3 otherwise) {
    float size = sqrt(dot(offset, offset));
    return (float4)(size > 1e-18f ? offset / size : otherwise, size);
}

static inline float4 bcl__nearest_of_triangle(float3 point, float3 a, float3 b, float3 c) {
    float3 ab = b - a, bc = c - b, ca = a - c, ap = point - a, bp = point - b, cp = point - c;
    float3 across = cross(ab, bc);
    float4 face = bcl__contact(across, (float3)(0.0f, 1.0f, 0.0f));
    // A sliver's normal is mostly rounding, and its edges stand for it.
    bool has_face = dot(across, across) > max(1e-10f * dot(ab, ab) * dot(bc, bc), 1e-35f);
    float3 sides = (float3)(dot(cross(ab, ap), face.xyz), dot(cross(bc, bp), face.xyz), dot(cross(ca, cp), face.xyz));
    if (has_face && bcl__smallest(sides) >= 0.0f) {
        float height = dot(ap, face.xyz);
        return (float4)(height < 0.0f ? -face.xyz : face.xyz, fabs(height));
    }
    float3 offset = bcl__shorter(bcl__from_segment(ap, ab), bcl__from_segment(bp, bc));
    return bcl__contact(bcl__shorter(offset, bcl__from_segment(cp, ca)), face.xyz);
}

// The distance to a triangle is convex along a line. So Newton's method comes up to the first touch from outside, and
// never steps past it, however thin the triangle is. It takes one step for a face, and a few for an edge.
static inline float4 bcl__sweep_triangle(float3 start, float3 direction, float radius, float limit, float3 a, float3 b,
                                         float3 c) {
    float rounding = 2e-6f * bcl__largest(max(max(fabs(a), fabs(b)), max(fabs(c), fabs(start))));
    float way = 0.0f;
    for (uint steps = 0;; steps++) {
        float4 nearest = bcl__nearest_of_triangle(start + way * direction, a, b, c);
        float gap = nearest.w - radius, closing = -dot(direction, nearest.xyz);
        if (steps > 0) {
            // A sphere that is smaller than the rounding may have landed just behind the triangle.
            if (nearest.w <= rounding) return (float4)(closing < 0.0f ? -nearest.xyz : nearest.xyz, way);
            if (gap <= 1e-5f * radius || steps == BCL__SWEEP_STEPS) return (float4)(nearest.xyz, way);
        }
        if (!(closing > BCL__PARALLEL)) return BCL__NO_CONTACT;
        if (gap <= 0.0f) return (float4)(nearest.xyz, way);
        way += gap / closing;
        if (way > limit) return BCL__NO_CONTACT;
    }
}

// Where a line enters and leaves a ball round the origin. If it does not, the first is larger.
static inline float2 bcl__span_of_ball(float3 start, float3 direction, float radius) {
    float speed_squared = dot(direction, direction), middle = -dot(start, direction) / max(speed_squared, 1e-12f);
    float3 nearest = start + middle * direction;
    float depth = radius * radius - dot(nearest, nearest);
    if (speed_squared < 1e-12f || depth < 0.0f) return (float2)(BCL__FAR, -BCL__FAR);
    return middle + (float2)(-1.0f, 1.0f) * sqrt(depth / speed_squared);
}

// The same for a capsule that goes from the origin to `axis`.
static inline float2 bcl__span_of_capsule(float3 start, float3 direction, float3 axis, float radius) {
    float2 low = bcl__span_of_ball(start, direction, radius), high = bcl__span_of_ball(start - axis, direction, radius);
    float2 span = (float2)(min(low.x, high.x), max(low.y, high.y));
    float2 along = (float2)(dot(start, axis), dot(direction, axis)) / max(dot(axis, axis), 1e-30f);
    float2 side = bcl__span_of_ball(start - along.x * axis, direction - along.y * axis, radius);
    if (side.x > side.y) return span;
    float2 heights = along.x + along.y * side;
    if (heights.x >= 0.0f && heights.x <= 1.0f) span.x = min(span.x, side.x);
    if (heights.y >= 0.0f && heights.y <= 1.0f) span.y = max(span.y, side.y);
    return span;
}

// The normal points outwards, and the distance is negative inside.
static inline float4 bcl__depth_in_capsule(float3 point, float4 capsule) {
    float4 contact = bcl__contact(bcl__from_segment(point, capsule.xyz), (float3)(1.0f, 0.0f, 0.0f));
    return (float4)(contact.xyz, contact.w - capsule.w);
}

// `capsule` is the axis and the radius.
static inline float4 bcl__nearest_of_capsule(float3 point, float4 capsule) {
    float4 contact = bcl__depth_in_capsule(point, capsule);
    return contact.w < 0.0f ? -contact : contact;
}

// A ray is a sphere of radius 0.
static inline float4 bcl__sweep_capsule(float3 start, float3 direction, float radius, float4 capsule) {
    float4 first = bcl__depth_in_capsule(start, capsule);
    float side = first.w < 0.0f ? -1.0f : 1.0f;
    bool is_closing = side * dot(direction, first.xyz) < -BCL__PARALLEL;
    if (is_closing && fabs(first.w) <= radius) return (float4)(side * first.xyz, 0.0f);
    if (!is_closing && side > 0.0f) return BCL__NO_CONTACT;
    float2 span = bcl__span_of_capsule(start, direction, capsule.xyz, max(capsule.w + side * radius, 0.0f));
    float way = max(side > 0.0f ? span.x : span.y, 0.0f);
    if (way >= BCL__FAR) return BCL__NO_CONTACT;
    return (float4)(side * bcl__depth_in_capsule(start + way * direction, capsule).xyz, way);
}

#endif
