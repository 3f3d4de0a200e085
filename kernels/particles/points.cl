// Draws particles as single pixels. One kernel tallies them, and `resolve` turns the tallies into
// texels and zeroes them again. The host defines WIDE where there are 64-bit atomics.
//
// Each pixel keeps the highest rank of its points, a reversible hash of the index. That picks one
// of them as if at random, and its depth stands for them all.

#ifdef WIDE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#define GOLDEN 0x9E3779B1u
#define GOLDEN_INVERSE 0x0E8B2F51u

// The factor's inverse undoes it, and only zero gives zero.
INLINE uint scramble(uint x, uint factor) {
    x *= factor;
    x ^= x >> 16;
    x *= factor;
    x ^= x >> 16;
    return x * factor;
}

#define RANK(index) scramble((index) + 1, GOLDEN)
#define INDEX(rank) (scramble(rank, GOLDEN_INVERSE) - 1)

// `frame` is the width, the height, the pixels from one row to the next, and the points of a group.
#define VIEW float16 screen_from_model, uint4 frame
#define TALLIES global uint *sums, global uint *carries, global uint *ranks

#define NOWHERE 0xFFFFFFFFu

// Pixel coordinates and depth, which runs from 1 at the near plane to 0.
INLINE float3 project(float16 matrix, float3 position) {
    float4 clip = matrix.s0123 * position.x + matrix.s4567 * position.y + matrix.s89ab * position.z + matrix.scdef;
    return clip.w > 0 ? clip.xyz * (1 / clip.w) : (float3)-1;
}

INLINE uint pixel_at(float3 at, uint4 frame) {
    bool is_seen = at.x >= 0 && at.x < frame.x && at.y >= 0 && at.y < frame.y && at.z > 0 && at.z <= 1;
    return is_seen ? (uint)at.y * frame.z + (uint)at.x : NOWHERE;
}

// Atomics on one address run one at a time, so each group first tallies the pixels that it meets
// first in local memory. Neighbouring work-items use different copies of an entry.
#define CACHE_BITS 10
#define COPIES 4
#define ENTRIES (1 << CACHE_BITS)
#define FOR_ENTRIES(entry) for (uint entry = get_local_id(0); entry < ENTRIES; entry += get_local_size(0))

#define FOR_POINTS(index) \
    for (uint first = get_group_id(0) * frame.w, end = first + min(frame.w, sub_sat(COUNT, first)), \
              index = first + get_local_id(0); \
         index < end; index += get_local_size(0))

// The pixel's entry, or NOWHERE if another pixel has it.
INLINE uint claim(local uint *owners, uint pixel) {
    uint entry = (pixel * GOLDEN >> (32 - CACHE_BITS)) ^ (get_local_id(0) % COPIES);
    uint owner = atomic_cmpxchg(&owners[entry], NOWHERE, pixel);
    return owner == NOWHERE || owner == pixel ? entry : NOWHERE;
}

// Additive light

// Colours are summed as integers. The sum of a group's 2^16 points, at most, still fits a word.
#define ONE 1024.0f
#define BRIGHTEST 65535.0f
#ifdef WIDE
#define SUM_BITS 21
#define SUM_MASK ((1u << SUM_BITS) - 1)

INLINE uint3 unpack_sums(ulong sums) {
    return (uint3)((uint)sums, (uint)(sums >> SUM_BITS), (uint)(sums >> 2 * SUM_BITS)) & SUM_MASK;
}
#else
#define SUM_BITS 32
#endif

// Offers a rank only if it is among the highest likely, given its share of the pixel's light so far.
// That spares most points a second atomic. A pixel's first point always offers, and its highest rank
// fails to about once in e^GENEROSITY times.
#define GENEROSITY 4
INLINE void offer_rank(global uint *best, uint rank, float light, float earlier) {
    if (~rank * 0x1p-32f * (earlier + light) <= GENEROSITY * light) atomic_max(best, rank);
}

// Adds to a pixel's three sums, counts in `carries` how often each wraps, and returns their earlier total.
INLINE float add_light(global uint *sums, global uint *carries, uint pixel, uint3 light) {
#ifdef WIDE
    // A sum that wraps spills a one into the next, which `take_light` takes off again. It counts one
    // for each wrap, so the wraps that `light` holds by itself are made to spill too.
    light.y += light.x >> SUM_BITS;
    light.z += light.y >> SUM_BITS;
    uint3 low = light & SUM_MASK;
    ulong added = low.x | (ulong)low.y << SUM_BITS | (ulong)low.z << 2 * SUM_BITS;
    uint3 old = unpack_sums(atom_add((global ulong *)sums + pixel, added)), wraps;
    wraps.x = (old.x + low.x) >> SUM_BITS;
    wraps.y = (old.y + low.y + wraps.x) >> SUM_BITS;
    wraps.z = (old.z + low.z + wraps.y) >> SUM_BITS;
    wraps += light >> SUM_BITS;
#else
    global uint *sum = sums + 3 * pixel;
    uint3 old = (uint3)(atomic_add(sum, light.x), atomic_add(sum + 1, light.y), atomic_add(sum + 2, light.z));
    uint3 wraps = as_uint3(old + light < old) & 1;
#endif
    if (wraps.x) atomic_add(carries + 3 * pixel, wraps.x);
    if (wraps.y) atomic_add(carries + 3 * pixel + 1, wraps.y);
    if (wraps.z) atomic_add(carries + 3 * pixel + 2, wraps.z);
    return (float)old.x + (float)old.y + (float)old.z;
}

// A pixel's light, which is left zero.
INLINE float3 take_light(global uint *sums, global uint *carries, uint pixel) {
    long3 wraps = convert_long3(vload3(pixel, carries));
    if (any(wraps != 0)) vstore3((uint3)0, pixel, carries);
#ifdef WIDE
    long3 light = convert_long3(unpack_sums(((global ulong *)sums)[pixel])) - (long3)(0, wraps.xy);
    ((global ulong *)sums)[pixel] = 0;
#else
    long3 light = convert_long3(vload3(pixel, sums));
    vstore3((uint3)0, pixel, sums);
#endif
    return convert_float3(light + (wraps << SUM_BITS)) / ONE;
}

// Points of one colour are only counted, in `light.x`.
INLINE void deposit(TALLIES, bool has_colors, uint pixel, uint3 light, uint rank) {
    float earlier = has_colors ? add_light(sums, carries, pixel, light) : atomic_add(sums + pixel, light.x);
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
        uint pixel = pixel_at(project(screen_from_model, POSITION(index)), frame), rank = RANK(index);
        if (pixel == NOWHERE) continue;
        uint3 light = (uint3)(1, 0, 0);
        if (has_colors) {
            // Rounded up or down by chance, so that many faint points add up to the right light.
            float4 color = COLOR(index);
            float chance = (rank & 0xFFFF) * 0x1p-16f;
            light = convert_uint3(fmin(fmax(color.xyz * (color.w * ONE), 0) + chance, BRIGHTEST));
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

#ifdef WIDE
typedef ulong Key;
#define KEEP_HIGHEST atom_max
#else
typedef uint Key;
#define KEEP_HIGHEST atomic_max
#endif

// One group gives each pixel the nearest of its run of points, and of equals the highest rank.
// Without 64-bit atomics that takes two launches: one for the depths, then one for the ranks.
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
        float3 at = project(screen_from_model, POSITION(index));
        uint pixel = pixel_at(at, frame), depth = as_uint(at.z);
        if (pixel == NOWHERE || (is_second && sums[pixel] != depth)) continue;
#ifdef WIDE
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
    color = fmin(fmax(color, 0), 32000);
    // The factor keeps the largest value from rounding up to 512.
    int exponent = max(as_int(fmax(color.x, fmax(color.y, color.z)) * 1.002f) >> 23, 111) - 111;
    uint3 values = convert_uint3(color * as_float((151 - exponent) << 23) + 0.5f);
    return values.x | values.y << 9 | values.z << 18 | (uint)exponent << 27;
}

// One work-item turns one pixel's tallies into its colour and depth, which is zero where it is empty.
kernel void resolve(PARTICLES, VIEW, TALLIES, float4 tint, uint is_opaque, global uint2 *texels) {
    uint pixel = get_global_id(0);
    if (pixel >= frame.y * frame.z) return;
#ifdef WIDE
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
    float depth = clamp(project(screen_from_model, POSITION(index)).z, FLT_MIN, 1.0f);
    texels[pixel] = (uint2)(pack_color(color * tint.xyz), as_uint(depth));
}
