#include "check.h"

int first_pair(global const int *numbers, int sum) {
    for (int i = 0; i < 10; i++) {
        if (i == 1) continue;
        for (int j = 0;; j++) {
            if (j == i) break;
            if (numbers[i] + numbers[j] == sum) return 100 * i + j;
        }
    }
    return -1;
}

TEST(loops) {
    CHECK(first_pair(a, 1) == -1 && first_pair(a, 9) == 504 && first_pair(a, 2) == 200);
    int x = 0, y = 1, rounds = 0;
    do {
        int sum = x + y;
        x = y;
        y = sum;
        if (sum & 1) continue;
        rounds++;
    } while (y < 100 * one);
    CHECK(x == 89 && y == 144 && rounds == 4);
    if (one == 0) for (;;) a[0]++;
}

int classify(long value) {
    int result = 0;
    switch (value) {
        int skipped;
        case 1: result += 1;
        default: skipped = 10; result += skipped;
        case -2: result += 100; break;
        case 1L << 32: return -1;
        case 3: case 4: switch (value) { case 3: result = 3; break; } result *= 2;
    }
    return result;
}

void copy_unrolled(global int *to, global const int *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
        case 0: do { *to++ = *from++;
        case 3: *to++ = *from++;
        case 2: *to++ = *from++;
        case 1: *to++ = *from++;
        } while (--rounds > 0);
    }
}

TEST(switches) {
    CHECK(classify(one) == 111 && classify(0 * one) == 110 && classify(-2 * one) == 100);
    CHECK(classify((long)one << 32) == -1 && classify(3 * one) == 6 && classify(4 * one) == 0);
    copy_unrolled(a, b + 100, 7 * one);
    CHECK(a[0] == 100 && a[6] == 106 && a[7] == 7);
    int sum = 0;
    for (int i = 0; i < 5 * one; i++) {
        switch (i) { case 1: continue; case 3: break; default: sum += 10; }
        sum++;
    }
    CHECK(sum == 34);
}

TEST(gotos) {
    int trace = 0, i = 2;
    if (one) goto inside;
    for (i = 0; i < 4; i++) {
        trace = 10 * trace + 1;
    inside:
        trace = 10 * trace + 2;
        while (one) {
            if (i == 3) goto done;
            break;
        }
    }
    trace = 0;
done:
    CHECK(trace == 212);
again:
    if (i++ & 1) {
        trace++;
        goto other_arm;
    } else {
        trace += 1000;
    other_arm:
        if (i < 6) goto again;
    }
    CHECK(trace == 1214 && i == 6);
}

#define UNROLL _Pragma("unroll")

int sum_until(global const int *numbers, int count, int last) {
    int sum = 0;
    UNROLL for (int i = 0; i < count; i++) {
        if (numbers[i] == 2) continue;
        if (numbers[i] == last) return -sum;
        sum += numbers[i];
        if (sum > 10000) break;
    }
    return sum;
}

TEST(unrolled_loops) {
    CHECK(sum_until(a, 0, -1) == 0 && sum_until(a, 5, -1) == 8 && sum_until(a, 5 * one, -1) == 8);
    CHECK(sum_until(a, 9, 4) == -4 && sum_until(a, 100, -1) == 4948 && sum_until(a, 1000, -1) == 10009);
    int tests = 0, squares[4][4], sum = 0;
#pragma unroll
    while (tests++ < 3 * one) sum += 10;
    CHECK(tests == 4 && sum == 30);
    UNROLL for (int i = 0; i < 4; i++) UNROLL for (int j = 0; j <= i; j++) squares[i][j] = a[i] * a[j];
    CHECK(squares[3][2] == 6 && squares[2 * one][2] == 4);
    // Its counter is known only at first.
    UNROLL for (int i = 0; i < 10; i++) {
        if (a[i] == 2) i += 5;
        for (int j = 0; j < one; j++) sum += i;
    }
    CHECK(sum == 55);
    UNROLL do sum++; while (sum < 60);
    UNROLL for (int i = 0; i < 4; i++) {
        if (a[i] == 2) goto done;
        sum++;
    }
done:
    CHECK(sum == 62);
}
