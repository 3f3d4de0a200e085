// Questions about the game's colliders. A parameter of the type `global const bcl_world *` needs no argument.
//
//     kernel void look(global const bcl_world *world, global const float4 *eyes, global float *distances) {
//         uint i = get_global_id(0);
//         distances[i] = bcl_cast_ray(world, eyes[i].xyz, (float3)(0, -1, 0), 100.0f).distance;
//     }
//
// Colliders are surfaces with two sides. Directions can have any length, and limits can be INFINITY. A query that has a
// NaN or no direction misses. Each function has a form ending in `_in`, which sees only the colliders that have one of
// the bits of `layers`. Names with a double underscore are private.

#ifndef BCL_WORLD_H
#define BCL_WORLD_H

#include <bevy_opencl/world_search.h>

#define BCL_ALL_LAYERS 0xffffffffu

typedef struct {
    uint4 bcl__record;
} bcl_world;

// A miss has the distance INFINITY, BCL_NO_ENTITY, and zeros.
typedef struct {
    float3 point;  // on the collider
    float3 normal; // of length 1, and on the side that the query came from
    bcl_entity entity;
    float distance;
} bcl_hit;

// The end of a move.
typedef struct {
    float3 position;
    float3 normal;     // of what the sphere touched last, or zero
    bcl_entity entity; // of the same, or BCL_NO_ENTITY
} bcl_slide;

static inline bcl_hit bcl__ask(global const bcl_world *world, uint kind, uint layers, float3 origin, float3 direction,
                               float radius, float limit) {
    bcl_hit hit;
    hit.point = hit.normal = 0.0f;
    hit.entity = BCL_NO_ENTITY;
    hit.distance = INFINITY;
    if (!all(isfinite(origin)) || !all(isfinite(direction)) || !isfinite(radius) || isnan(limit)) return hit;
    if (radius < 0.0f || (kind != BCL__CLOSEST && all(direction == 0.0f))) return hit;

    bcl__query query = {kind, layers, origin, bcl__unit(direction), radius};
    float4 contact = bcl__search((global const uint4 *)world, &query, fmin(limit, 0.5f * BCL__FAR), &hit.entity);
    if (contact.w >= BCL__FAR) return hit;
    hit.distance = contact.w;
    hit.normal = bcl__unit(contact.xyz);
    if (kind == BCL__FIRST_HIT && dot(hit.normal, query.direction) > 0.0f) hit.normal = -hit.normal;
    hit.point = origin + contact.w * query.direction - (kind == BCL__CLOSEST ? contact.w : radius) * hit.normal;
    return hit;
}

// The first hit of a ray.
static inline bcl_hit bcl_cast_ray_in(global const bcl_world *world, uint layers, float3 origin, float3 direction,
                                      float limit) {
    return bcl__ask(world, BCL__FIRST_HIT, layers, origin, direction, 0.0f, limit);
}

// Whether a ray hits anything, which is quicker to find.
static inline bool bcl_any_hit_in(global const bcl_world *world, uint layers, float3 origin, float3 direction,
                                  float limit) {
    return bcl__ask(world, BCL__ANY_HIT, layers, origin, direction, 0.0f, limit).entity != BCL_NO_ENTITY;
}

// The first touch of a moving sphere, with the distance that its centre has gone. A sphere that overlaps a surface at
// the start hits it at 0, unless it is moving away from it.
static inline bcl_hit bcl_cast_sphere_in(global const bcl_world *world, uint layers, float3 centre, float radius,
                                         float3 direction, float limit) {
    return bcl__ask(world, BCL__SWEEP, layers, centre, direction, radius, limit);
}

// The point of any collider that is nearest to `point`.
static inline bcl_hit bcl_closest_point_in(global const bcl_world *world, uint layers, float3 point, float limit) {
    return bcl__ask(world, BCL__CLOSEST, layers, point, (float3)(0.0f), 0.0f, limit);
}

#define BCL__SLIDE_ROUNDS 4
// A push nearly doubles the distance to a surface, so these take a centre from on it to a radius away.
#define BCL__PUSH_ROUNDS 12

// Pushes a sphere out of what it overlaps, and then moves it by `motion`, sliding along what is in the way.
static inline bcl_slide bcl_move_and_slide_in(global const bcl_world *world, uint layers, float3 centre, float radius,
                                              float3 motion) {
    bcl_slide slide = {centre, (float3)(0.0f), BCL_NO_ENTITY};
    if (!all(isfinite(centre)) || !all(isfinite(motion)) || !isfinite(radius) || radius < 0.0f) return slide;
    // The sphere stays this far from surfaces, so that rounding cannot put it on their other side.
    float skin = 2e-3f * radius + 4e-6f * max(bcl__largest(fabs(centre)), 1.0f);

    bool is_squeezed = true;
    for (uint turn = 0; turn < BCL__PUSH_ROUNDS; turn++) {
        bcl_hit hit = bcl_closest_point_in(world, layers, slide.position, radius + 0.5f * skin);
        is_squeezed = hit.entity != BCL_NO_ENTITY;
        if (!is_squeezed) break;
        // No surface is nearer than this one, so a shorter push passes through none.
        slide.position += hit.normal * min(radius + skin - hit.distance, max(0.9f * hit.distance, skin));
        slide.normal = hit.normal;
        slide.entity = hit.entity;
    }

    // Where it only just fits, it is now a skin deep in a wall, and would catch on the edges of its triangles.
    if (is_squeezed) radius = max(radius - 2.0f * skin, 0.0f);

    float3 earlier = 0.0f;
    for (uint turn = 0; turn < BCL__SLIDE_ROUNDS; turn++) {
        float way = length(motion);
        if (!(way > 0.0f)) break;
        float3 direction = motion / way;
        bcl_hit hit = bcl_cast_sphere_in(world, layers, slide.position, radius, direction, way + skin);
        if (hit.entity == BCL_NO_ENTITY) {
            slide.position += motion;
            break;
        }
        float gone = clamp(hit.distance - skin / max(-dot(direction, hit.normal), 1e-3f), 0.0f, way);
        slide.position += gone * direction;
        slide.normal = hit.normal;
        slide.entity = hit.entity;

        // What is left goes along the surface, and a little away from it.
        float3 rest = (way - gone) * direction;
        float blocked = max(-dot(rest, hit.normal), 0.0f);
        motion = rest + (blocked + min(1e-3f * blocked, skin)) * hit.normal;
        if (dot(motion, earlier) < 0.0f) {
            // Between two surfaces it follows their crease.
            float3 crease = bcl__unit(cross(earlier, hit.normal));
            motion = dot(rest, crease) * crease;
        }
        earlier = hit.normal;
    }
    return slide;
}

static inline bcl_hit bcl_cast_ray(global const bcl_world *world, float3 origin, float3 direction, float limit) {
    return bcl_cast_ray_in(world, BCL_ALL_LAYERS, origin, direction, limit);
}

static inline bool bcl_any_hit(global const bcl_world *world, float3 origin, float3 direction, float limit) {
    return bcl_any_hit_in(world, BCL_ALL_LAYERS, origin, direction, limit);
}

static inline bcl_hit bcl_cast_sphere(global const bcl_world *world, float3 centre, float radius, float3 direction,
                                      float limit) {
    return bcl_cast_sphere_in(world, BCL_ALL_LAYERS, centre, radius, direction, limit);
}

static inline bcl_hit bcl_closest_point(global const bcl_world *world, float3 point, float limit) {
    return bcl_closest_point_in(world, BCL_ALL_LAYERS, point, limit);
}

static inline bcl_slide bcl_move_and_slide(global const bcl_world *world, float3 centre, float radius, float3 motion) {
    return bcl_move_and_slide_in(world, BCL_ALL_LAYERS, centre, radius, motion);
}

#endif
