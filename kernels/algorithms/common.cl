// What the algorithms share. The host puts this text in front of each of them, and defines:
//
//   GROUP_SIZE  work-items in a group: 256 for a GPU, or 1 for a CPU, where a plain loop is fastest
//   BLOCK       elements that a group handles at a time; on a GPU, an odd multiple of GROUP_SIZE
//   SCALAR      the type that is computed with; uint if left out
//
// No group ever waits for another, so nothing here depends on how a device schedules them.
// Lengths are at most 2^31, which keeps an index one block past the end within a uint.

#ifndef SCALAR
#define SCALAR uint
#endif

#define SERIAL (GROUP_SIZE == 1)
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

// PoCL's compiler crashes on a function that is handed local memory and is not inlined.
#define HELPER static inline __attribute__((always_inline))

// A work-item's share of a block. As it is odd, work-items that each walk their own run of local
// memory stay in different banks.
#define ITEMS (BLOCK / GROUP_SIZE)
#define FOR_EACH_ITEM(k) _Pragma("unroll") for (uint k = 0; k < ITEMS; k++)

// Where a work-item's k-th element lies in a block: in a run of its own, which keeps elements in
// order, or striped with those of the others, which suits global memory.
HELPER uint in_run(uint k) { return (uint)get_local_id(0) * ITEMS + k; }
HELPER uint in_stripe(uint k) { return k * GROUP_SIZE + (uint)get_local_id(0); }

typedef struct {
    uint begin, end;
} Span;

// This group's part of `length` elements: consecutive whole blocks, cut short at the end.
HELPER Span group_span(uint length) {
    uint groups = get_num_groups(0);
    uint blocks = (length + BLOCK - 1) / BLOCK;
    uint size = (blocks + groups - 1) / groups * BLOCK;
    uint begin = min((uint)get_group_id(0) * size, length);
    return (Span){begin, begin + min(size, length - begin)};
}

// `group_scan` lays the group out as a square. A spare cell ends each row and holds its sum.
#define SIDE 16
#define PITCH (SIDE + 1)
#define SCAN_CELLS (SIDE * PITCH + 1)

#if !SERIAL && GROUP_SIZE != SIDE * SIDE
#error "GROUP_SIZE must be 1 or 256"
#endif

// Replaces SIDE cells, `stride` apart, with the sum of those before each, and returns the total.
HELPER SCALAR scan_line(local SCALAR *cells, uint stride) {
    SCALAR sum = 0;
#pragma unroll
    for (uint i = 0; i < SIDE; i++) {
        SCALAR cell = cells[i * stride];
        cells[i * stride] = sum;
        sum += cell;
    }
    return sum;
}

// Returns the sum of `value` over the earlier work-items of the group, and sets `total` to the sum
// over all of them. The whole group must call it, and it acts as a barrier on local memory.
HELPER SCALAR group_scan(SCALAR value, SCALAR *total, local SCALAR *cells) {
#if SERIAL
    *total = value;
    return 0;
#else
    uint id = get_local_id(0);
    local SCALAR *row = cells + id / SIDE * PITCH;
    row[id % SIDE] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < SIDE) cells[id * PITCH + SIDE] = scan_line(cells + id * PITCH, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) cells[SIDE * PITCH] = scan_line(cells + SIDE, PITCH);
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = cells[SIDE * PITCH];
    return row[SIDE] + row[id % SIDE];
#endif
}

// The sum of `value` over the whole group, all of which must call it.
HELPER SCALAR group_sum(SCALAR value, local SCALAR *cells) {
    SCALAR total;
    group_scan(value, &total, cells);
    return total;
}

// Given one sum for each group, adds up those of the groups before this one.
HELPER SCALAR sum_of_earlier_groups(global const SCALAR *sums, local SCALAR *cells) {
    SCALAR sum = 0;
    for (uint i = get_local_id(0); i < (uint)get_group_id(0); i += GROUP_SIZE) sum += sums[i];
    return group_sum(sum, cells);
}
