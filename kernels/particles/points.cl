// Draws particles as single pixels. One kernel tallies them, and `resolve` turns the tallies into
// texels and zeroes them again. The host sets WIDE_SUMS and WIDE_KEYS where 64-bit atomics serve.
//
// Each pixel keeps the highest rank of its points, a reversible hash of the index. That picks one
// of them as if at random, and its depth stands for them all.

#include <bevy_opencl/canvas.h>

// Undoes `bcl__scramble` by BCL__GOLDEN.
#define GOLDEN_INVERSE 0x0E8B2F51u
#define RANK(index) bcl__scramble((index) + 1, BCL__GOLDEN)
#define INDEX(rank) (bcl__scramble(rank, GOLDEN_INVERSE) - 1)

// `frame` is the width, the height, the pixels from one row to the next, and the points of a group.
#define VIEW float16 screen_from_model, uint4 frame
#define TALLIES global uint *sums, global uint *carries, global uint *ranks

#define NOWHERE BCL__NOWHERE

// Atomics on one address run one at a time, so each group first tallies the pixels that it meets
// first in local memory. Neighbouring work-items use different copies of an entry.
#ifndef CACHE_BITS
#define CACHE_BITS 10
#endif
#define COPIES 4
#define ENTRIES (1 << CACHE_BITS)
#define FOR_ENTRIES(entry) for (uint entry = get_local_id(0); entry < ENTRIES; entry += get_local_size(0))

#define FOR_POINTS(index) \
    for (uint first = get_group_id(0) * frame.w, end = first + min(frame.w, sub_sat(COUNT, first)), \
              index = first + get_local_id(0); \
         index < end; index += get_local_size(0))

// The pixel's entry, or NOWHERE if another pixel has it.
INLINE uint claim(local uint *owners, uint pixel) {
    uint entry = (pixel * BCL__GOLDEN >> (32 - CACHE_BITS)) ^ (get_local_id(0) % COPIES);
    uint owner = atomic_cmpxchg(&owners[entry], NOWHERE, pixel);
    return owner == NOWHERE || owner == pixel ? entry : NOWHERE;
}

// Additive light

// Offers a rank only if it is among the highest likely, given its share of the pixel's light so far.
// That spares most points a second atomic. A pixel's first point always offers, and its highest rank
// fails to about once in e^GENEROSITY times.
#define GENEROSITY 4
INLINE void offer_rank(global uint *best, uint rank, float light, float earlier) {
    if (~rank * 0x1p-32f * (earlier + light) <= GENEROSITY * light) atomic_max(best, rank);
}

// A pixel's light, which is left zero.
INLINE float3 take_light(global uint *sums, global uint *carries, uint pixel) {
    long3 wraps = convert_long3(vload3(pixel, carries));
    if (any(wraps != 0)) vstore3((uint3)0, pixel, carries);
#if WIDE_SUMS
    long3 light = convert_long3(bcl__unpack_sums(((global ulong *)sums)[pixel])) - (long3)(0, wraps.xy);
    ((global ulong *)sums)[pixel] = 0;
    light += wraps << BCL__SUM_BITS;
#else
    long3 light = convert_long3(vload3(pixel, sums)) + (wraps << 32);
    vstore3((uint3)0, pixel, sums);
#endif
    return convert_float3(light) / BCL__ONE;
}

// Points of one colour are only counted, in `light.x`.
INLINE void deposit(TALLIES, bool has_colors, uint pixel, uint3 light, uint rank) {
    float earlier = has_colors ? bcl__add_light(sums, carries, pixel, light, WIDE_SUMS)
                               : atomic_add(sums + pixel, light.x);
    offer_rank(ranks + pixel, rank, (float)light.x + (float)light.y + (float)light.z, earlier);
}

INLINE void add_points(PARTICLES, VIEW, TALLIES, bool has_colors, local uint *cache) {
    local uint *owners = cache, *best = owners + ENTRIES, *red = best + ENTRIES;
    local uint *green = has_colors ? red + ENTRIES : red, *blue = has_colors ? green + ENTRIES : red;
    FOR_ENTRIES(entry) {
        owners[entry] = NOWHERE;
        best[entry] = red[entry] = green[entry] = blue[entry] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_POINTS(index) {
        uint pixel = bcl__pixel_at(bcl__project(screen_from_model, POSITION(index)), frame), rank = RANK(index);
        if (pixel == NOWHERE) continue;
        uint3 light = (uint3)(1, 0, 0);
        if (has_colors) {
            // The sum of a group's 2^16 points, at most, still fits a word.
            float4 color = COLOR(index);
            light = bcl__quantise(color.xyz * color.w, rank);
            if (!(light.x | light.y | light.z)) continue;
        }
        uint entry = claim(owners, pixel);
        if (entry == NOWHERE) {
            deposit(sums, carries, ranks, has_colors, pixel, light, rank);
            continue;
        }
        atomic_max(best + entry, rank);
        atomic_add(red + entry, light.x);
        if (has_colors) {
            atomic_add(green + entry, light.y);
            atomic_add(blue + entry, light.z);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ENTRIES(entry) {
        uint3 light = has_colors ? (uint3)(red[entry], green[entry], blue[entry]) : (uint3)(red[entry], 0, 0);
        if (owners[entry] != NOWHERE) deposit(sums, carries, ranks, has_colors, owners[entry], light, best[entry]);
    }
}

#define PASS_ON \
    positions, position_field, colors, color_field, alive, alive_field, capacity, screen_from_model, frame, sums, \
    carries, ranks

// One group counts its run of points into their pixels.
kernel void count_points(PARTICLES, VIEW, TALLIES) {
    local uint cache[3 * ENTRIES];
    add_points(PASS_ON, false, cache);
}

// One group adds the colours of its run of points to their pixels.
kernel void add_colors(PARTICLES, VIEW, TALLIES) {
    local uint cache[5 * ENTRIES];
    add_points(PASS_ON, true, cache);
}

// Opaque points

#if WIDE_KEYS
typedef ulong Key;
#define KEEP_HIGHEST atom_max
#else
typedef uint Key;
#define KEEP_HIGHEST atomic_max
#endif

// One group gives each pixel the nearest of its run of points, and of equals the highest rank.
// Without 64-bit keys that takes two launches: one for the depths, then one for the ranks.
kernel void keep_nearest(PARTICLES, VIEW, TALLIES, uint is_second) {
    local uint owners[ENTRIES];
    local Key best[ENTRIES];
    global Key *keys = (global Key *)(is_second ? ranks : sums);
    FOR_ENTRIES(entry) {
        owners[entry] = NOWHERE;
        best[entry] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_POINTS(index) {
        float3 at = bcl__project(screen_from_model, POSITION(index));
        uint pixel = bcl__pixel_at(at, frame), depth = as_uint(at.z);
        if (pixel == NOWHERE || (is_second && sums[pixel] != depth)) continue;
#if WIDE_KEYS
        Key key = upsample(depth, RANK(index));
#else
        Key key = is_second ? RANK(index) : depth;
#endif
        uint entry = claim(owners, pixel);
        if (entry == NOWHERE) KEEP_HIGHEST(keys + pixel, key);
        else KEEP_HIGHEST(best + entry, key);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ENTRIES(entry) {
        if (owners[entry] != NOWHERE) KEEP_HIGHEST(keys + owners[entry], best[entry]);
    }
}

// Texels

// Three 9-bit values and the 5-bit exponent that they share, as in RGB9E5.
INLINE uint pack_color(float3 color) {
    // Half of what a 16-bit float holds, so that blending onto it stays finite.
    color = fmin(fmax(color, 0.0f), 32000.0f);
    // The factor keeps the largest value from rounding up to 512.
    int exponent = max(as_int(fmax(color.x, fmax(color.y, color.z)) * 1.002f) >> 23, 111) - 111;
    uint3 values = convert_uint3(color * as_float((151 - exponent) << 23) + 0.5f);
    return values.x | values.y << 9 | values.z << 18 | (uint)exponent << 27;
}

// One work-item turns one pixel's tallies into its colour and depth, which is zero where it is empty.
kernel void resolve(PARTICLES, VIEW, TALLIES, float4 tint, uint is_opaque, global uint2 *texels) {
    uint pixel = get_global_id(0);
    if (pixel >= frame.y * frame.z) return;
#if WIDE_KEYS
    uint rank = is_opaque ? (uint)((global Key *)sums)[pixel] : ranks[pixel];
#else
    uint rank = ranks[pixel];
#endif
    if (!rank) {
        texels[pixel] = 0;
        return;
    }
    uint index = INDEX(rank);
    float3 color;
    if (is_opaque) {
        color = COLOR(index).xyz;
        ((global Key *)sums)[pixel] = 0;
    } else if (LANES(color_field) != ABSENT) {
        color = take_light(sums, carries, pixel) * tint.w;
    } else {
        color = sums[pixel] * tint.w;
        sums[pixel] = 0;
    }
    ranks[pixel] = 0;
    float depth = clamp(bcl__project(screen_from_model, POSITION(index)).z, FLT_MIN, 1.0f);
    texels[pixel] = (uint2)(pack_color(color * tint.xyz), as_uint(depth));
}

// As `resolve`, for the `pixels` of one camera on a canvas, whose tallies start at element `start`.
kernel void resolve_canvas(global bcl_canvas *canvas, uint start, uint pixels, float4 tint, global uint2 *texels) {
    uint pixel = get_global_id(0);
    if (pixel >= pixels) return;
    global uint *sums = (global uint *)(canvas + start);
#if WIDE_SUMS
    global ulong *depths = BCL__WIDE_DEPTHS(sums, pixels);
#else
    global uint *depths = BCL__DEPTHS(sums, pixels);
#endif
    uint2 texel = (uint2)(0, (uint)depths[pixel]);
    if (texel.y) {
        texel.x = pack_color(take_light(sums, BCL__CARRIES(sums, pixels), pixel) * tint.w * tint.xyz);
        depths[pixel] = 0;
    }
    texels[pixel] = texel;
}
