// Prefix sums of uints that read their input once. It follows scan.cl, for groups that work together.
//
// A group scans one block and posts its total. It then adds up what the groups before it have posted,
// back to one that has posted the sum of everything up to its own end. If a group has posted nothing,
// its block is added up again here, so none depends on another's progress. That is why the output
// cannot be the input, and why floats, which need a fixed order, cannot be scanned this way.
//
//   PATIENCE  how often to look for a post before doing without it

// The posts that a group looks at in one go.
#define WINDOW 32

// A post is two words, each with half of the sum and above that its kind. A word is written in one
// piece, so two of the same kind belong together, and no order of writes is relied on.
enum { NOTHING, BLOCK_TOTAL, RUNNING_TOTAL };
#define HALF_BITS 16
#define HALF_MASK 0xffffu

typedef struct {
    uint kind, sum;
} Post;

HELPER void write_post(global uint *words, Post post) {
    uint id = get_local_id(0);
    if (id < 2) atomic_xchg(words + id, post.kind << HALF_BITS | (post.sum >> id * HALF_BITS & HALF_MASK));
}

HELPER Post read_post(global uint *words) {
    for (int look = 0; look < PATIENCE; look++) {
        uint low = atomic_or(words, 0), high = atomic_or(words + 1, 0), kind = low >> HALF_BITS;
        if (kind != NOTHING && kind == high >> HALF_BITS) return (Post){kind, high << HALF_BITS | (low & HALF_MASK)};
    }
    return (Post){NOTHING, 0};
}

// One launch scans from `start`, after an earlier one has scanned up to there. `posts` starts as zeros.
GROUP_KERNEL void scan_once(global const uint *input, uint length, LIVE_COUNT, global uint *posts,
                            global uint *output, uint inclusive, uint start) {
    length = LIVE_LENGTH(length);
    if (start + (uint)get_group_id(0) * BLOCK >= length) return;
    local uint cells[SCAN_CELLS], quad_sums[PADDED(BLOCK / 4)];
    // `stop` is twice the distance to the nearest post that is no block total, plus one if it is missing.
    local uint carry, stop;
    uint id = get_local_id(0), block = get_group_id(0), base = start + block * BLOCK;
    Quad quads[QUADS];
    load_block(quads, input, base, length);
    if (id == 0) carry = 0, stop = 2 * WINDOW;
    uint total = scan_block(quads, inclusive, quad_sums, cells);
    write_post(posts + 2 * block, (Post){BLOCK_TOTAL, total});

    for (uint left = block; left > 0;) {
        Post post = {NOTHING, 0};
        if (id < min(left, (uint)WINDOW)) {
            post = read_post(posts + 2 * (left - 1 - id));
            if (post.kind != BLOCK_TOTAL) atomic_min(&stop, 2 * id + (post.kind == NOTHING));
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        uint distance = stop / 2, is_missing = stop % 2, sum = id <= distance ? post.sum : 0;
        for (uint i = id; is_missing && i < BLOCK; i += GROUP_SIZE) {
            sum += input[start + (left - 1 - distance) * BLOCK + i];
        }
        if (sum != 0) atomic_add(&carry, sum);
        left = distance < WINDOW && !is_missing ? 0 : left - min(left, distance + is_missing);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 0) stop = 2 * WINDOW;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    write_post(posts + 2 * block, (Post){RUNNING_TOTAL, carry + total});
    uint before_start = start == 0 ? 0 : output[start - 1] + (inclusive ? 0 : input[start - 1]);
    store_block(quads, before_start + carry, output, base, length);
    // PoCL 3.1 otherwise merges the ends of those branches with the early return, and takes them as one for the group.
    barrier(CLK_LOCAL_MEM_FENCE);
}
