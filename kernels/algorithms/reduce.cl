// Reduction. One launch leaves a result for each group, and a second, of one group, reduces those.
//
//   SCALAR  int, uint, long, ulong, float or double
//   WIDTH   scalars in an element: 1 to 4
//   OP_SUM, OP_PRODUCT, OP_MIN or OP_MAX
//
// Signed overflow is undefined, so signed sums and products are built with the unsigned type,
// which gives the same bits.

// Whatever the width, the input is read four scalars at a time, and the lanes are folded last. An
// element of three is padded to four.
typedef JOIN(SCALAR, 4) Quad;
#define QUADS_PER_STEP 4

#if SERIAL
typedef JOIN(SCALAR, 16) Line;
#define QUADS_PER_LINE 4
#endif

#define LOWEST_int INT_MIN
#define LOWEST_uint 0
#define LOWEST_long LONG_MIN
#define LOWEST_ulong 0
#define LOWEST_float (-INFINITY)
#define LOWEST_double (-INFINITY)
#define HIGHEST_int INT_MAX
#define HIGHEST_uint UINT_MAX
#define HIGHEST_long LONG_MAX
#define HIGHEST_ulong ULONG_MAX
#define HIGHEST_float INFINITY
#define HIGHEST_double INFINITY

// Only floats use `fmin` and `fmax`, which pass over a NaN.
#define IS_FLOAT_float 1
#define IS_FLOAT_double 1
#if JOIN(IS_FLOAT_, SCALAR)
#define LESSER fmin
#define GREATER fmax
#else
#define LESSER min
#define GREATER max
#endif

#if defined(OP_SUM)
#define IDENTITY 0
#define COMBINE(a, b) ((a) + (b))
#elif defined(OP_PRODUCT)
#define IDENTITY 1
#define COMBINE(a, b) ((a) * (b))
#elif defined(OP_MIN)
#define IDENTITY JOIN(HIGHEST_, SCALAR)
#define COMBINE LESSER
#elif defined(OP_MAX)
#define IDENTITY JOIN(LOWEST_, SCALAR)
#define COMBINE GREATER
#endif

HELPER Quad load_quad(global const SCALAR *input, uint i) {
#if WIDTH == 3
    return (Quad)(vload3(i, input), (SCALAR)IDENTITY);
#elif SERIAL
    return vload4(i, input); // memory lent by the host need not be aligned
#else
    return ((global const Quad *)input)[i];
#endif
}

// A work-item combines a stripe of its group's span. The group then combines those in a tree, and
// writes one element of `results`.
GROUP_KERNEL void reduce(global const SCALAR *input, uint length, LIVE_COUNT,
                         global SCALAR *results) {
    length = LIVE_LENGTH(length);
    local Quad tree[GROUP_SIZE];
    uint id = get_local_id(0);
    ulong scalars = (ulong)length * (WIDTH == 3 ? 4 : WIDTH);
    Span span = group_span(scalars / 4);

    Quad result = (Quad)((SCALAR)IDENTITY);
    uint i = span.begin + id;
#if SERIAL && WIDTH != 3
    // Compilers do not widen the loop below to a CPU's vectors. A span starts at a whole line.
    Line line = (Line)((SCALAR)IDENTITY);
    for (; i + QUADS_PER_LINE <= span.end; i += QUADS_PER_LINE) {
        line = COMBINE(line, vload16(i / QUADS_PER_LINE, input));
    }
    result = COMBINE(COMBINE(line.lo.lo, line.lo.hi), COMBINE(line.hi.lo, line.hi.hi));
#endif
    for (; i + (QUADS_PER_STEP - 1) * GROUP_SIZE < span.end; i += QUADS_PER_STEP * GROUP_SIZE) {
        Quad step = load_quad(input, i);
#pragma unroll
        for (uint k = 1; k < QUADS_PER_STEP; k++) {
            step = COMBINE(step, load_quad(input, i + k * GROUP_SIZE));
        }
        result = COMBINE(result, step);
    }
    for (; i < span.end; i += GROUP_SIZE) result = COMBINE(result, load_quad(input, i));

    if (get_global_id(0) == 0) {
        uint left = scalars % 4;
        if (left > 0) result.x = COMBINE(result.x, input[scalars - left]);
        if (left > 1) result.y = COMBINE(result.y, input[scalars - left + 1]);
        if (left > 2) result.z = COMBINE(result.z, input[scalars - left + 2]);
    }

    tree[id] = result;
#pragma unroll
    for (uint reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) tree[id] = COMBINE(tree[id], tree[id + reach]);
    }

    if (id == 0) {
        result = tree[0];
#if WIDTH == 4
        vstore4(result, get_group_id(0), results);
#elif WIDTH == 3
        vstore3(result.xyz, get_group_id(0), results);
#elif WIDTH == 2
        vstore2(COMBINE(result.lo, result.hi), get_group_id(0), results);
#else
        result.lo = COMBINE(result.lo, result.hi);
        results[get_group_id(0)] = COMBINE(result.x, result.y);
#endif
    }
}
