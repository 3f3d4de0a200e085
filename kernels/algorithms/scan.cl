// Prefix sums, in two launches with the same number of groups. The output may be the input. An
// element counts toward its own output only if `inclusive` is set.
//
//   SCALAR  uint, ulong, float or double; signed integers use the unsigned type, for the same bits

#if SERIAL

// A work-item adds up one span.
GROUP_KERNEL void sum_spans(global const SCALAR *input, uint length, LIVE_COUNT,
                            global SCALAR *sums) {
    length = LIVE_LENGTH(length);
    Span span = span_of(group_from_end(), length);
    SCALAR sum = 0;
    for (uint i = span.begin; i < span.end; i++) sum += input[i];
    sums[group_from_end()] = sum;
}

// A work-item scans one span, starting from the sum of all that comes before it.
GROUP_KERNEL void scan_spans(global const SCALAR *input, uint length, LIVE_COUNT,
                             global SCALAR *sums, global SCALAR *output, uint inclusive) {
    length = LIVE_LENGTH(length);
    local SCALAR cells[SCAN_CELLS];
    Span span = group_span(length);
    // Counting from zero keeps small floats from vanishing against a large carry.
    SCALAR carry = sum_of_earlier_groups(sums, cells), sum = 0;
    for (uint i = span.begin; i < span.end; i++) {
        SCALAR before = sum;
        sum += input[i];
        output[i] = carry + (inclusive ? sum : before);
    }
}

#else

// A work-item holds a stripe of a block, four elements at a time.
typedef JOIN(SCALAR, 4) Quad;
#define QUADS (ITEMS / 4)

// A spare cell after every 32 keeps work-items that each walk their own run in different banks.
#define PADDED(cell) ((cell) + (cell) / 32)

// Past the end there are zeros.
HELPER void load_block(Quad *quads, global const SCALAR *input, uint base, uint length) {
    if (base + BLOCK <= length) {
        UNROLLED(k, QUADS) quads[k] = ((global const Quad *)(input + base))[in_stripe(k)];
        return;
    }
    UNROLLED(k, QUADS) {
        uint i = base + 4 * in_stripe(k);
        quads[k] = (Quad)(i < length ? input[i] : 0, i + 1 < length ? input[i + 1] : 0,
                          i + 2 < length ? input[i + 2] : 0, i + 3 < length ? input[i + 3] : 0);
    }
}

HELPER void store_block(const Quad *quads, SCALAR carry, global SCALAR *output, uint base, uint length) {
    UNROLLED(k, QUADS) {
        uint i = base + 4 * in_stripe(k);
        Quad quad = carry + quads[k];
        if (i + 3 < length) {
            *(global Quad *)(output + i) = quad;
            continue;
        }
        if (i < length) output[i] = quad.x;
        if (i + 1 < length) output[i + 1] = quad.y;
        if (i + 2 < length) output[i + 2] = quad.z;
    }
}

// Scans the block that the group holds, and returns its total. Only the sum of each quad goes through
// local memory, where a work-item scans a run of those.
HELPER SCALAR scan_block(Quad *quads, uint inclusive, local SCALAR *quad_sums, local SCALAR *cells) {
    UNROLLED(k, QUADS) {
        Quad quad = quads[k];
        quad.y += quad.x;
        quad.z += quad.y;
        quad_sums[PADDED(in_stripe(k))] = quad.w += quad.z;
        quads[k] = inclusive ? quad : (Quad)((SCALAR)0, quad.xyz);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint first = get_local_id(0) * QUADS;
    SCALAR sum = 0, total;
    UNROLLED(k, QUADS) sum += quad_sums[PADDED(first + k)];
    sum = group_scan(sum, &total, cells);
    UNROLLED(k, QUADS) {
        SCALAR own = quad_sums[PADDED(first + k)];
        quad_sums[PADDED(first + k)] = sum;
        sum += own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(k, QUADS) quads[k] += quad_sums[PADDED(in_stripe(k))];
    return total;
}

// A work-item adds up a stripe of its group's span, and the group writes the span's sum.
GROUP_KERNEL void sum_spans(global const SCALAR *input, uint length, LIVE_COUNT,
                            global SCALAR *sums) {
    length = LIVE_LENGTH(length);
    local SCALAR cells[SCAN_CELLS];
    Span span = span_of(group_from_end(), length);
    Quad lanes = 0;
    for (uint base = span.begin; base < span.end; base += BLOCK) {
        Quad quads[QUADS];
        load_block(quads, input, base, length);
        UNROLLED(k, QUADS) lanes += quads[k];
    }
    SCALAR sum = group_sum(lanes.x + lanes.y + lanes.z + lanes.w, cells);
    if (get_local_id(0) == 0) sums[group_from_end()] = sum;
}

// A group scans each block of its span, starting from the sum of all that comes before the block.
GROUP_KERNEL void scan_spans(global const SCALAR *input, uint length, LIVE_COUNT,
                             global SCALAR *sums, global SCALAR *output, uint inclusive) {
    length = LIVE_LENGTH(length);
    local SCALAR cells[SCAN_CELLS], quad_sums[PADDED(BLOCK / 4)];
    Span span = group_span(length);
    SCALAR carry = sum_of_earlier_groups(sums, cells);
    for (uint base = span.begin; base < span.end; base += BLOCK) {
        Quad quads[QUADS];
        load_block(quads, input, base, length);
        SCALAR total = scan_block(quads, inclusive, quad_sums, cells);
        store_block(quads, carry, output, base, length);
        carry += total;
    }
}

#endif
