// Prefix sums, in two launches with the same number of groups. The output may be the input.
//
//   SCALAR  uint, ulong, float or double; signed integers use the unsigned type, for the same bits

// A work-item adds up a stripe of its group's span, and the group writes the span's sum.
GROUP_KERNEL void sum_spans(global const SCALAR *input, uint length, global SCALAR *sums) {
    local SCALAR cells[SCAN_CELLS];
    Span span = group_span(length);
    SCALAR sum = 0;
#if SERIAL
    for (uint i = span.begin; i < span.end; i++) sum += input[i];
#else
    for (uint base = span.begin; base < span.end; base += BLOCK) {
        SCALAR items[ITEMS];
        FOR_EACH_ITEM(k) items[k] = base + in_stripe(k) < length ? input[base + in_stripe(k)] : 0;
        FOR_EACH_ITEM(k) sum += items[k];
    }
#endif
    sum = group_sum(sum, cells);
    if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}

// A work-item scans one run of each block in its group's span, starting from the sum of all that
// comes before the run. An element counts toward its own output only if `inclusive` is set.
GROUP_KERNEL void scan_spans(global const SCALAR *input, uint length, global const SCALAR *sums,
                             global SCALAR *output, uint inclusive) {
    local SCALAR cells[SCAN_CELLS];
    Span span = group_span(length);
    SCALAR carry = sum_of_earlier_groups(sums, cells);
#if SERIAL
    // Counting from zero keeps small floats from vanishing against a large carry.
    SCALAR sum = 0;
    for (uint i = span.begin; i < span.end; i++) {
        SCALAR before = sum;
        sum += input[i];
        output[i] = carry + (inclusive ? sum : before);
    }
#else
    local SCALAR block[BLOCK];
    for (uint base = span.begin; base < span.end; base += BLOCK) {
        SCALAR items[ITEMS];
        FOR_EACH_ITEM(k) items[k] = base + in_stripe(k) < length ? input[base + in_stripe(k)] : 0;
        FOR_EACH_ITEM(k) block[in_stripe(k)] = items[k];
        barrier(CLK_LOCAL_MEM_FENCE);

        SCALAR sum = 0, total;
        FOR_EACH_ITEM(k) {
            SCALAR before = sum;
            sum += block[in_run(k)];
            items[k] = inclusive ? sum : before;
        }
        SCALAR offset = carry + group_scan(sum, &total, cells);
        carry += total;
        FOR_EACH_ITEM(k) block[in_run(k)] = offset + items[k];
        barrier(CLK_LOCAL_MEM_FENCE);

        FOR_EACH_ITEM(k) {
            if (base + in_stripe(k) < length) output[base + in_stripe(k)] = block[in_stripe(k)];
        }
    }
#endif
}
