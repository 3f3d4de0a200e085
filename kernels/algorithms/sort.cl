// Stable radix sort of 32-bit keys, a byte at a time from the lowest. Each pass counts the digits
// of every block, takes an inclusive scan of the counts, and scatters. One group has one block.
//
//   KEY_UINT, KEY_INT or KEY_FLOAT
//   WITH_VALUES  a 32-bit value moves with each key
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

// Counts are stored digit by digit, so that their scan says where each block's share of a digit
// goes.
HELPER uint count_slot(uint digit) { return digit * get_num_groups(0) + get_group_id(0); }

HELPER uint first_target(global const uint *ends, uint digit) {
    return count_slot(digit) > 0 ? ends[count_slot(digit) - 1] : 0;
}

#if SERIAL

// A work-item counts the digits of one block.
GROUP_KERNEL void count_digits(global const uint *keys, uint length, uint shift,
                               global uint *counts) {
    uint base = get_group_id(0) * BLOCK, end = min(base + BLOCK, length);
    uint tally[RADIX] = {0};
    for (uint i = base; i < end; i++) tally[digit_of(keys[i], shift)]++;
    for (uint digit = 0; digit < RADIX; digit++) counts[count_slot(digit)] = tally[digit];
}

// A work-item sorts one block in private memory, then copies out each digit's elements together.
// Writing straight to RADIX distant places in turn is far slower on a CPU.
GROUP_KERNEL void scatter(global const uint *keys, uint length, uint shift, global const uint *ends,
                          global uint *sorted_keys, global const uint *values,
                          global uint *sorted_values) {
    uint base = get_group_id(0) * BLOCK, end = min(base + BLOCK, length);
    uint next[RADIX], staged_keys[BLOCK];
#ifdef WITH_VALUES
    uint staged_values[BLOCK];
#endif
    for (uint digit = 0, start = 0; digit < RADIX; digit++) {
        next[digit] = start;
        start += ends[count_slot(digit)] - first_target(ends, digit);
    }

    for (uint i = base; i < end; i++) {
        uint key = keys[i], slot = next[digit_of(key, shift)]++ % BLOCK;
        staged_keys[slot] = key;
#ifdef WITH_VALUES
        staged_values[slot] = values[i];
#endif
    }

    size_t start = 0;
    for (uint digit = 0; digit < RADIX; digit++) {
        size_t target = first_target(ends, digit), count = ends[count_slot(digit)] - target;
        for (size_t i = 0; i < count; i++) sorted_keys[target + i] = staged_keys[start + i];
#ifdef WITH_VALUES
        for (size_t i = 0; i < count; i++) sorted_values[target + i] = staged_values[start + i];
#endif
        start += count;
    }
}

#else

#define NIBBLE_BITS 4
#define NIBBLE_MASK 15u
#define HALF_BITS 16
#define HALF_MASK 0xffffu
// Nibbles n and n + ROWS share a row of counters, in the low and the high half of each word.
#define ROWS 8

#if GROUP_SIZE != RADIX || ITEMS > NIBBLE_MASK
#error "the sort needs a work-item for each digit, and a run's counts to fit in nibbles"
#endif

// A work-item tallies a stripe of its group's block, then writes the count of one digit.
GROUP_KERNEL void count_digits(global const uint *keys, uint length, uint shift,
                               global uint *counts) {
    local uint tally[RADIX];
    uint id = get_local_id(0), base = get_group_id(0) * BLOCK;
    uint items[ITEMS];
    FOR_EACH_ITEM(k) items[k] = base + in_stripe(k) < length ? keys[base + in_stripe(k)] : 0;
    tally[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ITEM(k) {
        if (base + in_stripe(k) < length) atomic_inc(&tally[digit_of(items[k], shift)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[count_slot(id)] = tally[id];
}

// Finds where each key of this work-item's run goes when the block is sorted by one nibble.
HELPER void rank_run(const uint *keys, uint shift, uint *ranks, local uint8 *counters,
                     local uint *cells) {
    uint id = get_local_id(0);
    local uint *column = (local uint *)counters + id;

    // All sixteen counts of the run fit in one register, four bits each.
    ulong tally = 0;
    FOR_EACH_ITEM(k) {
        uint place = (digit_of(keys[k], shift) & NIBBLE_MASK) * NIBBLE_BITS;
        ranks[k] = (uint)(tally >> place) & NIBBLE_MASK;
        tally += 1ul << place;
    }
#pragma unroll
    for (uint row = 0; row < ROWS; row++) {
        uint low = (uint)(tally >> row * NIBBLE_BITS) & NIBBLE_MASK;
        uint high = (uint)(tally >> (row + ROWS) * NIBBLE_BITS) & NIBBLE_MASK;
        column[row * GROUP_SIZE] = low | high << HALF_BITS;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Scan the counters in memory order. The high halves come after all of the low ones.
    uint8 own = counters[id], sums = own;
    sums.odd += sums.even;
    sums.s2367 += sums.s1155;
    sums.hi += sums.s3;
    uint total, before = group_scan(sums.s7, &total, cells);
    counters[id] = sums - own + (before + (total << HALF_BITS));
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_EACH_ITEM(k) {
        uint nibble = digit_of(keys[k], shift) & NIBBLE_MASK;
        ranks[k] += column[nibble % ROWS * GROUP_SIZE] >> nibble / ROWS * HALF_BITS & HALF_MASK;
    }
}

// Reads this work-item's run of a block of `size` elements, with `padding` past the end.
HELPER void load_run(global const uint *source, uint size, uint padding, uint *items,
                     local uint *block) {
    FOR_EACH_ITEM(k) items[k] = in_stripe(k) < size ? source[in_stripe(k)] : padding;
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
GROUP_KERNEL void scatter(global const uint *keys, uint length, uint shift, global const uint *ends,
                          global uint *sorted_keys, global const uint *values,
                          global uint *sorted_values) {
    local uint block[BLOCK], cells[SCAN_CELLS], offsets[RADIX];
    local uint8 counters[GROUP_SIZE];
    uint id = get_local_id(0), base = get_group_id(0) * BLOCK;
    uint size = min(length - base, (uint)BLOCK);
    uint first = first_target(ends, id), count = ends[count_slot(id)] - first;

    // Padding sorts last, so it stays past `size` and is never written.
    uint own_keys[ITEMS], ranks[ITEMS];
    load_run(keys + base, size, LAST_KEY, own_keys, block);

    // An element's target is its place in the sorted block, plus the offset of its digit.
    uint total;
    offsets[id] = first - group_scan(count, &total, cells);

#ifdef WITH_VALUES
    uint own_values[ITEMS];
    load_run(values + base, size, 0, own_values, block);
#endif

#pragma unroll
    for (uint bit = 0; bit <= NIBBLE_BITS; bit += NIBBLE_BITS) {
        rank_run(own_keys, shift + bit, ranks, counters, cells);
        exchange(own_keys, ranks, bit == 0, block);
#ifdef WITH_VALUES
        exchange(own_values, ranks, bit == 0, block);
#endif
    }

    FOR_EACH_ITEM(k) {
        if (in_stripe(k) < size) {
            uint target = min(offsets[digit_of(own_keys[k], shift)] + in_stripe(k), length - 1);
            sorted_keys[target] = own_keys[k];
#ifdef WITH_VALUES
            sorted_values[target] = own_values[k];
#endif
        }
    }
}

#endif
