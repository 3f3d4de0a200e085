// Stable radix sort of 32-bit keys, a byte at a time from the lowest. Each pass counts the digits
// of every block, adds up the counts, and scatters.
//
//   KEY_UINT, KEY_INT or KEY_FLOAT
//   WITH_VALUES  a 32-bit value moves with each key
//   PADS         whether the counters in local memory have spare words
//   MAX_SPANS    the most groups that count; each takes a span of `span_blocks` blocks
//
// Counts are running totals, in rows of RADIX: `in_span` has a row for each block, which starts over
// with each span, and `in_all` has a row for each span.
//
// Keys that change after they were counted give a wrong order, but no write out of bounds.

#define RADIX 256

// `ORDERED` maps a key to bits that compare as it does. Floats follow IEEE 754's total order.
#define SIGN_BIT 0x80000000u
#if defined(KEY_UINT)
#define ORDERED(key) (key)
#define LAST_KEY UINT_MAX
#elif defined(KEY_INT)
#define ORDERED(key) ((key) ^ SIGN_BIT)
#define LAST_KEY (~SIGN_BIT)
#elif defined(KEY_FLOAT)
#define ORDERED(key) ((key) ^ ((key) & SIGN_BIT ? UINT_MAX : SIGN_BIT))
#define LAST_KEY (~SIGN_BIT)
#endif

HELPER uint digit_of(uint key, uint shift) { return (ORDERED(key) >> shift) % RADIX; }

// How many keys have a digit: in this group's block, in the blocks before it, and in all blocks.
typedef struct {
    uint here, earlier, everywhere;
} Count;

HELPER Count count_of(uint digit, uint span_blocks, global const uint *in_span, global const uint *in_all) {
    uint block = get_group_id(0), span = block / span_blocks;
    uint last_span = ((uint)get_num_groups(0) - 1) / span_blocks;
    uint in_own_span = block % span_blocks > 0 ? in_span[(block - 1) * RADIX + digit] : 0;
    uint in_earlier_spans = span > 0 ? in_all[(span - 1) * RADIX + digit] : 0;
    return (Count){in_span[block * RADIX + digit] - in_own_span, in_earlier_spans + in_own_span,
                   in_all[last_span * RADIX + digit]};
}

#define SPANS_PER_ITEM DIVIDE_UP(MAX_SPANS, GROUP_SIZE)

// A group turns the counts of one digit into running totals. A work-item takes a run of spans.
GROUP_KERNEL void add_up_counts(global uint *in_all, uint spans) {
    local uint cells[SCAN_CELLS];
    uint first = get_local_id(0) * SPANS_PER_ITEM, sums[SPANS_PER_ITEM], sum = 0, total;
    global uint *column = in_all + first * RADIX + get_group_id(0);
    UNROLLED(i, SPANS_PER_ITEM) sums[i] = sum += first + i < spans ? column[i * RADIX] : 0;
    uint before = group_scan(sum, &total, cells);
    UNROLLED(i, SPANS_PER_ITEM) {
        if (first + i < spans) column[i * RADIX] = before + sums[i];
    }
}

#if SERIAL

// A work-item counts the digits of one span.
GROUP_KERNEL void count_digits(global const uint *keys, uint length, LIVE_COUNT, uint shift,
                               uint span_blocks, global uint *in_span, global uint *in_all) {
    length = LIVE_LENGTH(length);
    uint span = get_group_id(0), tally[RADIX] = {0};
    uint end = min((span + 1) * span_blocks, DIVIDE_UP(length, BLOCK));
    for (uint block = span * span_blocks; block < end; block++) {
        for (uint i = block * BLOCK; i < min((block + 1) * BLOCK, length); i++) tally[digit_of(keys[i], shift)]++;
        for (uint digit = 0; digit < RADIX; digit++) in_span[block * RADIX + digit] = tally[digit];
    }
    for (uint digit = 0; digit < RADIX; digit++) in_all[span * RADIX + digit] = tally[digit];
}

// A work-item sorts one block in private memory, then copies out each digit's elements together.
// Writing straight to RADIX distant places in turn is far slower on a CPU.
GROUP_KERNEL void scatter(global const uint *keys, uint length, LIVE_COUNT, uint shift,
                          uint span_blocks, global const uint *in_span, global const uint *in_all,
                          global uint *sorted_keys, global const uint *values, global uint *sorted_values) {
    length = LIVE_LENGTH(length);
    if ((uint)get_group_id(0) * BLOCK >= length) return;
    uint base = get_group_id(0) * BLOCK, end = min(base + BLOCK, length);
    uint next[RADIX], staged_keys[BLOCK];
#ifdef WITH_VALUES
    uint staged_values[BLOCK];
#endif
    for (uint digit = 0, start = 0; digit < RADIX; digit++) {
        next[digit] = start;
        start += count_of(digit, span_blocks, in_span, in_all).here;
    }

    for (uint i = base; i < end; i++) {
        uint key = keys[i], slot = next[digit_of(key, shift)]++ % BLOCK;
        staged_keys[slot] = key;
#ifdef WITH_VALUES
        staged_values[slot] = values[i];
#endif
    }

    size_t start = 0, lower = 0;
    for (uint digit = 0; digit < RADIX; digit++) {
        Count count = count_of(digit, span_blocks, in_span, in_all);
        size_t target = lower + count.earlier;
        for (size_t i = 0; i < count.here; i++) sorted_keys[target + i] = staged_keys[start + i];
#ifdef WITH_VALUES
        for (size_t i = 0; i < count.here; i++) sorted_values[target + i] = staged_values[start + i];
#endif
        start += count.here;
        lower += count.everywhere;
    }
}

#else

#define NIBBLE_BITS 4
#define NIBBLE_MASK 15u

// Each work-item has a counter for each nibble. Those of nibbles n and n + ROWS are the low and the
// high half of one word, so that one scan serves both.
#define ROWS 8
#define HALF_BITS 16
#define HALF_MASK 0xffffu

// Each work-item scans a run of counters. A device that cannot read the run as a vector needs a spare word after every
// 32, to keep the work-items in different banks.
#define PADDED(word) ((word) + (word) / 32 * PADS)

#if GROUP_SIZE < RADIX || ITEMS <= ROWS
#error "the sort needs a work-item for each digit, and its counters to fit in a block"
#endif

// A work-item tallies a stripe of each block in its group's span, and writes the counts of one digit.
GROUP_KERNEL void count_digits(global const uint *keys, uint length, LIVE_COUNT, uint shift,
                               uint span_blocks, global uint *in_span, global uint *in_all) {
    length = LIVE_LENGTH(length);
    local uint tally[RADIX];
    uint id = get_local_id(0), span = group_from_end();
    uint end = min((span + 1) * span_blocks, DIVIDE_UP(length, BLOCK));
    if (id < RADIX) tally[id] = 0;
    for (uint block = span * span_blocks; block < end; block++) {
        uint base = block * BLOCK, items[ITEMS];
        FOR_EACH_ITEM(k) items[k] = base + in_stripe(k) < length ? (keys + base + id)[k * GROUP_SIZE] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_EACH_ITEM(k) {
            if (base + in_stripe(k) < length) atomic_inc(&tally[digit_of(items[k], shift)]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < RADIX) in_span[block * RADIX + id] = tally[id];
    }
    if (id < RADIX) in_all[span * RADIX + id] = tally[id];
}

// Adds one to the counter of a key's nibble, and returns what that held.
HELPER uint count_key(uint key, uint shift, local uint *column) {
    uint nibble = digit_of(key, shift) & NIBBLE_MASK, place = nibble / ROWS * HALF_BITS;
    local uint *word = column + nibble % ROWS * PADDED(GROUP_SIZE);
    uint before = *word;
    *word = before + (1u << place);
    return before >> place & HALF_MASK;
}

// Finds where each key of this work-item's run goes when the block is sorted by one nibble.
HELPER void rank_run(const uint *keys, uint shift, uint *ranks, local uint *counters, local uint *cells) {
    uint id = get_local_id(0);
    local uint *column = counters + PADDED(id), *run = counters + PADDED(id * ROWS);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(row, ROWS) column[row * PADDED(GROUP_SIZE)] = 0;
    FOR_EACH_ITEM(k) count_key(keys[k], shift, column);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Scan the counters in memory order. The high halves come after all of the low ones.
    uint earlier[ROWS], sum = 0;
    UNROLLED(i, ROWS) {
        earlier[i] = sum;
        sum += run[i];
    }
    uint total, before = group_scan(sum, &total, cells);
    UNROLLED(i, ROWS) run[i] = earlier[i] + (before + (total << HALF_BITS));
    barrier(CLK_LOCAL_MEM_FENCE);

    // Counting again takes fewer registers than keeping the first counts, so more groups run at once.
    FOR_EACH_ITEM(k) ranks[k] = count_key(keys[k], shift, column);
}

// Reads this work-item's run of a block of `size` elements, with `padding` past the end.
HELPER void load_run(global const uint *source, uint size, uint padding, uint *items,
                     local uint *block) {
    source += get_local_id(0);
    if (size == BLOCK) {
        FOR_EACH_ITEM(k) items[k] = source[k * GROUP_SIZE];
    } else {
        FOR_EACH_ITEM(k) items[k] = in_stripe(k) < size ? source[k * GROUP_SIZE] : padding;
    }
    FOR_EACH_ITEM(k) block[in_stripe(k)] = items[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ITEM(k) items[k] = block[in_run(k)];
}

// Sends each item to its rank in the block, and takes a run or a stripe of the result.
HELPER void exchange(uint *items, const uint *ranks, bool as_run, local uint *block) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ITEM(k) block[ranks[k]] = items[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ITEM(k) items[k] = block[as_run ? in_run(k) : in_stripe(k)];
}

// The group sorts its block in local memory, a nibble at a time, so that equal digits leave
// together. A work-item ranks one run in each of the two rounds, and writes out one stripe.
GROUP_KERNEL void scatter(global const uint *keys, uint length, LIVE_COUNT, uint shift,
                          uint span_blocks, global const uint *in_span, global const uint *in_all,
                          global uint *sorted_keys, global const uint *values, global uint *sorted_values) {
    length = LIVE_LENGTH(length);
    if ((uint)get_group_id(0) * BLOCK >= length) return;
    local uint cells[SCAN_CELLS], offsets[RADIX];
    // The counters and the block are never needed together, so they share their memory.
    local uint block[BLOCK] __attribute__((aligned(32)));
    uint id = get_local_id(0), base = get_group_id(0) * BLOCK;
    uint size = min(length - base, (uint)BLOCK);
    Count count = {0, 0, 0};
    if (id < RADIX) count = count_of(id, span_blocks, in_span, in_all);

    // Padding sorts last, so it stays past `size` and is never written.
    uint own_keys[ITEMS], ranks[ITEMS];
    load_run(keys + base, size, LAST_KEY, own_keys, block);

    // An element's target is its place in the sorted block, plus the offset of its digit.
    uint total, lower_elsewhere = group_scan(count.everywhere - count.here, &total, cells);
    if (id < RADIX) offsets[id] = lower_elsewhere + count.earlier;

#ifdef WITH_VALUES
    uint own_values[ITEMS];
    load_run(values + base, size, 0, own_values, block);
#endif

    UNROLLED(round, 2) {
        rank_run(own_keys, shift + round * NIBBLE_BITS, ranks, block, cells);
        exchange(own_keys, ranks, round == 0, block);
#ifdef WITH_VALUES
        exchange(own_values, ranks, round == 0, block);
#endif
    }

#define TARGET(k) min(offsets[digit_of(own_keys[k], shift)] + in_stripe(k), length - 1)
#ifdef WITH_VALUES
#define WRITE(k) { uint target = TARGET(k); sorted_keys[target] = own_keys[k]; sorted_values[target] = own_values[k]; }
#else
#define WRITE(k) sorted_keys[TARGET(k)] = own_keys[k];
#endif
    if (size == BLOCK) {
        FOR_EACH_ITEM(k) WRITE(k)
    } else {
        FOR_EACH_ITEM(k) if (in_stripe(k) < size) WRITE(k)
    }
}

#endif
