// The search through the world's trees that answers each query of <bevy_opencl/world.h>. All of it is private.
//
// The world is a tree of boxes whose leaves are colliders. A collider is a capsule, or has a transform and the tree of
// a mesh, whose leaves are triangles. src/world/layout.rs describes the records.

#ifndef BCL_WORLD_SEARCH_H
#define BCL_WORLD_SEARCH_H

#include <bevy_opencl/entity.h>
#include <bevy_opencl/world_geometry.h>

#define BCL__FIRST_HIT 0
#define BCL__ANY_HIT 1
#define BCL__SWEEP 2
#define BCL__CLOSEST 3

// The top two bits of a link say what it leads to. A link of zero leads nowhere.
#define BCL__NODE 1
#define BCL__COLLIDER 2
#define BCL__TRIANGLES 3
#define BCL__INDEX_MASK 0x0fffffffu
// The link that is put on the stack on the way into a mesh, and ends its search.
#define BCL__LEAVE_MESH 1u
// The depths of both trees, and that link.
#define BCL__STACK_SIZE 80

#define BCL__IS_FLAT 1u
#define BCL__IS_CAPSULE 2u

typedef struct {
    uint kind, layers;
    float3 origin, direction;
    float radius;
} bcl__query;

// A query in the space of one tree's boxes.
typedef struct {
    float3 origin, direction, reciprocal;
    float3 margin;   // how far the sphere reaches along each axis
    float3 to_world; // turns the way to a box into no more than its length in the world
} bcl__view;

// `scale` is the most that a step of length 1 in the world goes along each axis.
static inline bcl__view bcl__view_of(float3 origin, float3 direction, float radius, float3 scale, float shear) {
    bcl__view view;
    view.origin = origin;
    view.direction = direction;
    view.reciprocal = 1.0f / select(direction, (float3)(1e-20f), fabs(direction) < 1e-20f);
    view.margin = radius * scale;
    view.to_world = shear / scale;
    return view;
}

// A distance below which nothing in a child's box can be hit, or BCL__FAR if nothing is within `limit`.
static inline float bcl__enter_box(const bcl__query *query, const bcl__view *view, uint4 low, uint4 high, float limit) {
    float3 to_low = as_float4(low).xyz - view->origin, to_high = as_float4(high).xyz - view->origin;
    float way;
    if (query->kind == BCL__CLOSEST) {
        float3 gap = max(max(to_low, -to_high), 0.0f) * view->to_world;
        way = sqrt(dot(gap, gap));
    } else {
        float3 first = (to_low - view->margin) * view->reciprocal, second = (to_high + view->margin) * view->reciprocal;
        way = max(bcl__largest(min(first, second)), 0.0f);
        limit = min(limit, bcl__smallest(max(first, second)));
    }
    // Rounding must not lose a ray that only just meets the box.
    return (high.w & query->layers) && way * 0.99999f <= limit ? way : BCL__FAR;
}

static inline float3 bcl__multiply(global const float4 *rows, float3 v) {
    return (float3)(dot(rows[0].xyz, v), dot(rows[1].xyz, v), dot(rows[2].xyz, v));
}

// The query with a collider's position as the origin. A 2D collider meets every query in its own plane.
static inline bcl__query bcl__relative_to(const bcl__query *query, global const uint4 *collider) {
    bcl__query relative = *query;
    relative.origin -= as_float4(collider[0]).xyz;
    if (collider[0].w & BCL__IS_FLAT) relative.origin.z = relative.direction.z = 0.0f;
    return relative;
}

// The nearest contact with the triangles of a leaf. That of a ray has a normal of any length, on either side.
static inline float4 bcl__meet_triangles(global const uint4 *records, global const uint4 *collider, uint link,
                                         const bcl__query *query, const bcl__view *view, float limit) {
    global const float4 *to_mesh = (global const float4 *)collider + 2, *to_world = to_mesh + 3;
    global const float *corners = (global const float *)(records + collider[6].w) + 9 * (link & BCL__INDEX_MASK);
    bcl__query relative = bcl__relative_to(query, collider);
    float4 best = BCL__NO_CONTACT;
    for (uint left = (link >> 28 & 3) + 1; left > 0; left--, corners += 9) {
        float3 a = vload3(0, corners), b = vload3(1, corners), c = vload3(2, corners);
        float4 contact;
        if (query->kind == BCL__FIRST_HIT || query->kind == BCL__ANY_HIT) {
            float3 ray = bcl__along(view->direction, view->direction);
            float3 shear = (float3)(ray.xy, 1.0f) / ray.z;
            float3 p = bcl__along(a - view->origin, view->direction), q = bcl__along(b - view->origin, view->direction);
            float3 r = bcl__along(c - view->origin, view->direction);
            contact.w = bcl__ray_triangle((float3)(p.xy - shear.xy * p.z, shear.z * p.z),
                                          (float3)(q.xy - shear.xy * q.z, shear.z * q.z),
                                          (float3)(r.xy - shear.xy * r.z, shear.z * r.z));
            if (!(contact.w < best.w && contact.w <= limit)) continue;
            float3 across = cross(b - a, c - a);
            contact.xyz = across.x * to_mesh[0].xyz + across.y * to_mesh[1].xyz + across.z * to_mesh[2].xyz;
        } else {
            // A sphere is no sphere in the space of a stretched mesh.
            a = bcl__multiply(to_world, a);
            b = bcl__multiply(to_world, b);
            c = bcl__multiply(to_world, c);
            contact = query->kind == BCL__CLOSEST
                          ? bcl__nearest_of_triangle(relative.origin, a, b, c)
                          : bcl__sweep_triangle(relative.origin, relative.direction, query->radius, limit, a, b, c);
            // The diagonal of a 2D wall is no edge of it, and must not lift a sphere out of its plane.
            if (collider[0].w & BCL__IS_FLAT) contact.z = 0.0f;
        }
        if (contact.w < best.w) best = contact;
    }
    return best;
}

// The nearest contact within `limit`, and its `entity`.
static inline float4 bcl__search(global const uint4 *records, const bcl__query *query, float limit,
                                 bcl_entity *entity) {
    const bcl__view outside = bcl__view_of(query->origin, query->direction, query->radius, (float3)(1.0f), 1.0f);
    bcl__view view = outside;
    float4 best = BCL__NO_CONTACT;
    uint stack[BCL__STACK_SIZE], depth = 0;
    // The records of the collider that was reached last, and of the first node of the tree that is being searched.
    uint collider = 0, nodes = 0;
    for (uint link = records[0].x; link != 0;) {
        uint index = link & BCL__INDEX_MASK, next = 0;
        float4 contact = BCL__NO_CONTACT;
        if (link >> 30 == BCL__NODE) {
            global const uint4 *node = records + nodes + index;
            uint4 first = node[0], second = node[2];
            float to_first = bcl__enter_box(query, &view, first, node[1], limit);
            float to_second = bcl__enter_box(query, &view, second, node[3], limit);
            if (max(to_first, to_second) < BCL__FAR) stack[depth++] = to_first <= to_second ? second.w : first.w;
            if (min(to_first, to_second) < BCL__FAR) next = to_first <= to_second ? first.w : second.w;
        } else if (link >> 30 == BCL__TRIANGLES) {
            contact = bcl__meet_triangles(records, records + collider, link, query, &view, limit);
        } else if (link == BCL__LEAVE_MESH) {
            view = outside;
            nodes = 0;
        } else if (records[index + 1].z & query->layers) {
            collider = index;
            bcl__query relative = bcl__relative_to(query, records + collider);
            global const float4 *shape = (global const float4 *)records + collider + 2;
            if (query->kind != BCL__CLOSEST && bcl__largest(fabs(relative.direction)) < BCL__PARALLEL) {
                // It runs along the walls of a 2D collider.
            } else if (records[collider].w & BCL__IS_CAPSULE) {
                contact = query->kind == BCL__CLOSEST
                              ? bcl__nearest_of_capsule(relative.origin, shape[0])
                              : bcl__sweep_capsule(relative.origin, relative.direction, query->radius, shape[0]);
            } else {
                view = bcl__view_of(bcl__multiply(shape, relative.origin), bcl__multiply(shape, relative.direction),
                                    query->radius, (float3)(shape[0].w, shape[1].w, shape[2].w), shape[5].w);
                nodes = records[collider + 5].w;
                stack[depth++] = BCL__LEAVE_MESH;
                next = (uint)BCL__NODE << 30;
            }
        }
        if (contact.w <= limit && contact.w < best.w) {
            best = contact;
            limit = contact.w;
            *entity = upsample(records[collider + 1].y, records[collider + 1].x);
            if (query->kind == BCL__ANY_HIT) break;
        }
        link = next == 0 && depth > 0 ? stack[--depth] : next;
    }
    return best;
}

#endif
