// Stable compaction, in two launches with the same number of groups. An element is kept if its flag
// is not zero. Repeating the second launch compacts another buffer by the same flags.
//
//   WORDS  32-bit words in an element

// A work-item counts the flags in a stripe of its group's span, and the group writes the total.
GROUP_KERNEL void count_kept(global const uint *flags, uint length, LIVE_COUNT,
                             global uint *counts) {
    length = LIVE_LENGTH(length);
    local uint cells[SCAN_CELLS];
    Span span = group_span(length);
    uint kept = 0;
    for (uint i = span.begin + get_local_id(0); i < span.end; i += GROUP_SIZE) kept += flags[i] != 0;
    kept = group_sum(kept, cells);
    if (get_local_id(0) == 0) counts[get_group_id(0)] = kept;
}

// For each block in its group's span, a work-item lists the kept elements of one run, then copies
// a stripe of all the listed words. The last group writes how many were kept in all.
GROUP_KERNEL void move_kept(global const uint *flags, uint length, LIVE_COUNT,
                            global const uint *counts, global const uint *restrict input,
                            global uint *restrict output, global uint *count) {
    length = LIVE_LENGTH(length);
    local uint cells[SCAN_CELLS];
    Span span = group_span(length);
    uint next = sum_of_earlier_groups(counts, cells);
#if SERIAL
    // Listing before copying avoids a branch on each flag, which a CPU could not predict.
    enum { BATCH = 256 };
    for (uint base = span.begin; base < span.end; base += BATCH) {
        uint list[BATCH], kept = 0;
        for (uint i = base; i < min(base + BATCH, span.end); i++) {
            list[kept] = i;
            kept += flags[i] != 0;
        }
        for (uint i = 0; i < kept; i++, next++) {
            for (uint word = 0; word < WORDS; word++) {
                output[(size_t)next * WORDS + word] = input[(size_t)list[i] * WORDS + word];
            }
        }
    }
#else
    local uint list[BLOCK];
    for (uint base = span.begin; base < span.end; base += BLOCK) {
        uint mask = 0, kept;
        FOR_EACH_ITEM(k) mask |= (uint)(base + in_run(k) < length && flags[base + in_run(k)]) << k;
        uint slot = group_scan(popcount(mask), &kept, cells);
        FOR_EACH_ITEM(k) {
            if (mask >> k & 1) list[slot++] = base + in_run(k);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint i = get_local_id(0); i < kept * WORDS; i += GROUP_SIZE) {
            output[(size_t)next * WORDS + i] = input[(size_t)list[i / WORDS] * WORDS + i % WORDS];
        }
        next += kept;
    }
#endif
    if (get_global_id(0) == get_global_size(0) - 1) *count = next;
}
