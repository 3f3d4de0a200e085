// Draws points from your own kernel. The argument is the entity of a `ClParticles::canvas`.
//
//     kernel void orbit(global float4 *stars, global bcl_canvas *canvas) {
//         ...
//         bcl_splat(canvas, position, (float3)(1.0f, 0.6f, 0.3f));
//     }
//
// Names with a double underscore are private.

#ifndef BCL_CANVAS_H
#define BCL_CANVAS_H

#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define BCL__HAS_WIDE_ATOMICS
#endif

// One camera. A canvas is one of these for each, and then their tallies.
typedef struct {
    float4 bcl__screen_from_model[4];
    uint4 bcl__frame; // the width, the height, and the pixels from one row to the next
    uint bcl__start;  // of its tallies, counted in these
    uint bcl__views, bcl__is_wide, bcl__padding;
} bcl_canvas;

// A camera's tallies are three sums for each pixel, then a depth, then three carries. With 64-bit atomics the sums take
// two words, and so does the depth, below the light that came before its point.
#define BCL__DEPTHS(sums, pixels) ((sums) + 3 * (size_t)(pixels))
#define BCL__WIDE_DEPTHS(sums, pixels) ((global ulong *)(sums) + (pixels))
#define BCL__CARRIES(sums, pixels) ((sums) + 4 * (size_t)(pixels))

#define BCL__NOWHERE 0xFFFFFFFFu
#define BCL__GOLDEN 0x9E3779B1u
// Light is summed as integers, of which this many make one.
#define BCL__ONE 1024.0f
#define BCL__BRIGHTEST 65535.0f
// With 64-bit atomics, the three sums share one word.
#define BCL__SUM_BITS 21
#define BCL__SUM_MASK ((1u << BCL__SUM_BITS) - 1)

// A hash that the factor's inverse undoes. Only zero gives zero.
static inline uint bcl__scramble(uint x, uint factor) {
    x *= factor;
    x ^= x >> 16;
    x *= factor;
    x ^= x >> 16;
    return x * factor;
}

// Pixel coordinates and depth, which runs from 1 at the near plane to 0.
static inline float3 bcl__project(float16 matrix, float3 position) {
    float4 clip = matrix.s0123 * position.x + matrix.s4567 * position.y + matrix.s89ab * position.z + matrix.scdef;
    return clip.w > 0 ? clip.xyz * (1 / clip.w) : (float3)-1;
}

static inline uint bcl__pixel_at(float3 at, uint4 frame) {
    bool is_seen = at.x >= 0 && at.x < frame.x && at.y >= 0 && at.y < frame.y && at.z > 0 && at.z <= 1;
    return is_seen ? (uint)at.y * frame.z + (uint)at.x : BCL__NOWHERE;
}

// Rounds up or down by the low half of `random`, so that many faint points add up to the right light.
static inline uint3 bcl__quantise(float3 light, uint random) {
    return convert_uint3(fmin(fmax(light * BCL__ONE, 0.0f) + (random & 0xFFFF) * 0x1p-16f, BCL__BRIGHTEST));
}

static inline uint3 bcl__unpack_sums(ulong sums) {
    return (uint3)((uint)sums, (uint)(sums >> BCL__SUM_BITS), (uint)(sums >> 2 * BCL__SUM_BITS)) & BCL__SUM_MASK;
}

// Adds to a pixel's three sums, counts in `carries` how often each wraps, and returns their earlier total.
static inline float bcl__add_light(global uint *sums, global uint *carries, uint pixel, uint3 light, bool is_wide) {
    uint3 old, wraps;
#ifdef BCL__HAS_WIDE_ATOMICS
    if (is_wide) {
        // A sum that wraps spills a one into the next, which the reader takes off again. It counts one
        // for each wrap, so the wraps that `light` holds by itself are made to spill too.
        light.y += light.x >> BCL__SUM_BITS;
        light.z += light.y >> BCL__SUM_BITS;
        uint3 low = light & BCL__SUM_MASK;
        ulong added = low.x | (ulong)low.y << BCL__SUM_BITS | (ulong)low.z << 2 * BCL__SUM_BITS;
        old = bcl__unpack_sums(atom_add((global ulong *)sums + pixel, added));
        wraps.x = (old.x + low.x) >> BCL__SUM_BITS;
        wraps.y = (old.y + low.y + wraps.x) >> BCL__SUM_BITS;
        wraps.z = (old.z + low.z + wraps.y) >> BCL__SUM_BITS;
        wraps += light >> BCL__SUM_BITS;
    } else
#endif
    {
        global uint *sum = sums + 3 * pixel;
        old = (uint3)(atomic_add(sum, light.x), atomic_add(sum + 1, light.y), atomic_add(sum + 2, light.z));
        wraps = as_uint3(old + light < old) & 1;
    }
    if (wraps.x) atomic_add(carries + 3 * pixel, wraps.x);
    if (wraps.y) atomic_add(carries + 3 * pixel + 1, wraps.y);
    if (wraps.z) atomic_add(carries + 3 * pixel + 2, wraps.z);
    return (float)old.x + (float)old.y + (float)old.z;
}

// Adds the linear colour `light` to the pixel at which each camera sees `position`, which is relative
// to the canvas's entity.
static inline void bcl_splat(global bcl_canvas *canvas, float3 position, float3 light) {
    uint item = get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
    for (uint index = 0, views = canvas->bcl__views; index < views; index++) {
        global const bcl_canvas *view = canvas + index;
        global const float4 *columns = view->bcl__screen_from_model;
        float3 at = bcl__project((float16)(columns[0], columns[1], columns[2], columns[3]), position);
        uint4 frame = view->bcl__frame;
        uint pixel = bcl__pixel_at(at, frame), pixels = frame.y * frame.z;
        if (pixel == BCL__NOWHERE) continue;
        // The same from frame to frame while the point stays on its pixel, so that it does not twinkle.
        uint random = bcl__scramble(item ^ pixel * BCL__GOLDEN, BCL__GOLDEN);
        uint3 steps = bcl__quantise(light, random);
        float added = steps.x + steps.y + steps.z;
        if (added == 0) continue;
        global uint *sums = (global uint *)(canvas + view->bcl__start);
        float earlier = bcl__add_light(sums, BCL__CARRIES(sums, pixels), pixel, steps, view->bcl__is_wide);
        // A point's chance to give the pixel its depth is its share of the light so far.
        bool gives_depth = (random >> 16) * 0x1p-16f * (earlier + added) < added;
#ifdef BCL__HAS_WIDE_ATOMICS
        if (view->bcl__is_wide) {
            // The last point to have added its light wins, in whatever order they get here.
            if (gives_depth) atom_max(BCL__WIDE_DEPTHS(sums, pixels) + pixel, upsample(as_uint(earlier), as_uint(at.z)));
            continue;
        }
#endif
        if (earlier > 0 && gives_depth) {
            atomic_xchg(BCL__DEPTHS(sums, pixels) + pixel, as_uint(at.z));
        } else {
            // The first point must not undo a later one's depth. With three atomics, none may know that it is first.
            atomic_cmpxchg(BCL__DEPTHS(sums, pixels) + pixel, 0, as_uint(at.z));
        }
    }
}

#endif
