#include "check.h"

constant int PRIMES[] = {2, 3, 5, 7}, SQUARES[] = {0, 1, 4, 9};
constant int *constant TABLES[] = {PRIMES, SQUARES + 1};
constant char *constant NAMES[] = {"first", "second"};

global void *skip(global void *start, size_t bytes) { return (global char *)start + bytes; }

void swap(global int **left, global int **right) {
    global int *kept = *left;
    *left = *right;
    *right = kept;
}

TEST(chosen_at_run_time) {
    global int *from = a, *to = b;
    for (int round = 0; round < 3 * one; round++) {
        to[5] = from[5] * 2;
        swap(&from, &to);
    }
    CHECK(a[5] == 20 && b[5] == 40 && from == b && from != to);
    global int *rows[] = {a + 10, 0, b + 20};
    rows[2 * one][1] = -1;
    CHECK(b[21] == -1 && a[21] == 21 && !rows[one] && *rows[one - 1] == 10);
    int x = 1, y = 2, *either = one ? &y : &x;
    *either += 5;
    CHECK(x == 1 && y == 7);
    CHECK(TABLES[one][2] == 9 && TABLES[one - 1][3] == 7 && NAMES[one][2] == 'c' && "text"[4 * one] == 0);
}

TEST(arithmetic_and_casts) {
    global int *end = a + 8 * one;
    CHECK(end[-1] == 7 && end[-3 * one] == 5 && end - a == 8 && a - end == -8 && a < end);
    int sum = 0;
    for (global int *p = end; p-- != a;) sum += *p;
    CHECK(sum == 28);
    CHECK(*(global int *)skip(a, 12 * one) == 3 && *(global int *)((uintptr_t)b + 8) == 2);
    CHECK(*(global int *)(((size_t)(a + one) + 15) & ~15) == 4 && (size_t)a % 128 == 0);
    union { global int *pointer; size_t bits; } pun = {b};
    pun.bits += 4 * one;
    CHECK(*pun.pointer == 1 && b[end - a] == 8);
    CHECK(((global int4 *)a)[one].z == 6 && ((global long *)a)[one] == 0x300000002L);
}

TEST(any_size_and_alignment) {
    global uchar *bytes = (global uchar *)a;
    bytes[5] = 0xab;
    ((global short *)a)[3 * one] = -2;
    CHECK(a[0] == 0 && a[1] == (int)0xfffeab01 && a[2] == 2 && ((global char *)a)[5 * one] == -85);
    *(global uint *)(bytes + 14 + one) = 0x11223344;
    CHECK(a[3] == 0x44000003 && a[4] == 0x00112233 && *(global ushort *)(bytes + 15 * one) == 0x3344);
    *(global int4 *)(b + one) = (int4)(-1, -2, -3, -4);
    CHECK(b[0] == 0 && b[1] == -1 && b[4] == -4 && b[5] == 5 && (*(global int2 *)(b + 3 * one)).x == -3);
    ((global int4 *)b)[2].yw = (int2)(50, 60);
    CHECK(b[8] == 8 && b[9] == 50 && b[10] == 10 && b[11] == 60);
    char text[7] = "abcdef";
    *(short *)(text + 3 * one) = 0x7978;
    CHECK(text[2] == 'c' && text[3] == 'x' && text[4 * one] == 'y' && text[5] == 'f');
}

TEST(atomics_beside_plain_accesses) {
    a[1] = -5;
    CHECK(atomic_max(a + 1, -9) == -5 && atomic_max(a + 1, 3) == -5 && atomic_min(a + 1, -7) == 3 && a[1] == -7);
    CHECK(atomic_min((global uint *)a + 1, 4u) == (uint)-7 && ((global uchar *)a)[4] == 4);
    CHECK(atomic_cmpxchg(a + 2, 9, 1) == 2 && atomic_cmpxchg(a + 2, 2, 8) == 2 && a[2] == 8);
#ifdef cl_khr_int64_extended_atomics
    b[1] = -1;
    ((global uchar *)b)[one] = 1;
    atom_add((global long *)b, 1L << 32);
    atom_min((global long *)b + 1, -3L);
#else
    vstore4((int4)(256, 0, -3, -1), 0, b);
#endif
    CHECK(b[0] == 256 && b[one] == 0 && b[2] == -3 && b[3] == -1 && b[4] == 4);
}
