#include "check.h"

#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

TEST(a_sum_in_a_tree) {
    local int cells[64];
    int id = get_local_id(0);
    cells[id] = a[id];
    for (int stride = get_local_size(0) / 2; SYNC, stride > 0; stride /= 2) {
        if (id < stride) cells[id] += cells[id + stride];
    }
    CHECK(cells[0] == 2016);
}

TEST(a_matrix_read_across_its_rows) {
    local int tile[8][8];
    uint id = get_local_id(0), y = id / 8, x = id % 8;
    local int *flat = tile[0];
    flat[id] = id;
    SYNC;
    CHECK(tile[x][y] == 8 * x + y && tile[7][7] == 63 && flat[8 * y + x] == id && flat[63 - id] == 63 - id);
    CHECK(tile[one][-one] == 7 && tile[one][9 * one] == 17 && flat[8 * one + 55] == 63);
    CHECK(flat[(y + (one << 29)) * 8 + x] == id && flat[(y << 3) - 8 * one + x + 8] == id);
}

TEST(vectors_whose_parts_are_stored_one_by_one) {
    local int4 quads[3][33];
    uint id = get_local_id(0), line = id % 3, at = id / 2;
    for (uint i = id; i < 396; i += 64) ((local int *)quads)[i] = i;
    SYNC;
    CHECK(all(quads[line][at] == (int)(132 * line + 4 * at) + (int4)(0, 1, 2, 3)));
    CHECK(all(quads[2 * one][32 * one] == (int4)(392, 393, 394, 395)) && quads[one + 1][-one].w == 263);
}

TEST(neighbouring_bytes) {
    local uchar bytes[64];
    int id = get_local_id(0);
    bytes[id] = ((global uchar *)b)[id] = 3 * id;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    CHECK(bytes[63 - id] == 3 * (63 - id) && ((global uchar *)b)[id ^ 1] == 3 * (id ^ 1) && b[16] == 16);
}

// Strictly these are races, but one of the values wins on every device.
TEST(many_write_one_byte) {
    local uchar flags[4];
    int id = get_local_id(0);
    if (id < 4) flags[id] = 0;
    SYNC;
    flags[id & one] = ((global uchar *)a)[id & one] = 1;
    ((global ushort *)b)[id / 64] = 1 << (id % 16);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    CHECK(flags[0] == 1 && flags[1] == 1 && flags[2] == 0 && a[0] == 0x101 && popcount(b[0]) == 1);
}

TEST(atomics_of_two_sizes_on_one_buffer) {
    int id = get_local_id(0);
    atomic_add(a + 2 + id % 2, -1);
    atomic_max(a + 4, id - 10);
    atomic_cmpxchg(a + 5, 5, 7);
#ifdef cl_khr_int64_base_atomics
    atom_add((global ulong *)a, 1UL << 30);
#else
    if (id % 4 == 0) atomic_inc(a + 1);
#endif
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(a[0] == 0 && a[1] == 17 && a[2] == -30 && a[3] == -29 && a[4] == 53 && a[5] == 7 && atomic_or(a + 5, 1) == 7);
}

// The conditions are the same for the whole group, but no compiler can know that.
TEST(conditions_from_memory) {
    local int left, cells[64];
    int id = get_local_id(0), rounds = 0;
    if (id == 0) left = 5;
    cells[id] = id;
    SYNC;
    while (left > 0) {
        int next = cells[(id + 1) % 64];
        SYNC;
        if (id == 0) left--;
        if (rounds++ == 1) {
            SYNC;
            continue;
        }
        cells[id] = next;
        SYNC;
        if (left == 1) break;
    }
    CHECK(rounds == 4 && cells[id] == (id + 3) % 64);
    if (cells[0] == 3) {
        SYNC;
        cells[id] = -id;
    } else {
        rounds = 0;
        SYNC;
    }
    SYNC;
    CHECK(rounds == 4 && cells[63 - id] == id - 63);
}

int rotate_until(local int *cells, int wanted) {
    for (int rounds = 0;; rounds++) {
        SYNC;
        if (cells[0] == wanted) return rounds;
        int next = cells[(get_local_id(0) + 1) % 64];
        SYNC;
        cells[get_local_id(0)] = next;
    }
}

TEST(returns_and_gotos_around_barriers) {
    local int cells[64];
    int rounds = 0, wanted = 0;
    cells[get_local_id(0)] = get_local_id(0);
again:
    wanted += 3;
    rounds += rotate_until(cells, wanted);
    if (cells[0] < 9) goto again;
    CHECK(rounds == 9);
}

// OpenCL leaves this undefined, but it works on GPUs, and kernels rely on it.
TEST(some_work_items_return_early) {
    local int cells[64];
    int id = get_local_id(0);
    if (id >= 10 * one) return;
    cells[id] = id;
    for (int round = 0; round < 3; round++) {
        SYNC;
        int next = cells[(id + 1) % 10];
        SYNC;
        cells[id] = next;
    }
    CHECK(cells[id] == (id + 3) % 10 && id < 10);
}
