#include "check.h"

TEST(integers) {
    CHECK(-7 * one % 3 == -1 && 7 * one % -3 == 1 && -7 * one / 2 == -3);
    CHECK((one << 33) == 2 && (-8 * one >> 1) == -4 && ((uint)-one >> 31) == 1);
    CHECK((char)(200 * one) == -56 && (ushort)-one == 65535 && (bool)(256 * one) == 1);
    CHECK(-one > 0u && -one < 0L && (uchar)one - 2 < 0);
    uchar small = 255 * one;
    CHECK(++small == 0 && small-- == 0 && small == 255);
    char4 bytes = (char4)(127, -128, 3, -1) + (char)one;
    CHECK(all(bytes == (char4)(-128, -127, 4, 0)) && all((bytes << 9) == (char4)(0, 2, 8, 0)));
    bool flag = false;
    flag += 2 * one;
    CHECK(flag == 1 && sizeof(size_t) == sizeof(void *));
    if (one == 0) a[0] = one / 0 + one % 0;
}

TEST(longs) {
    long big = 0x123456789abcdefL * one;
    CHECK(big * -3 == -0x369d0369d0369cdL && big / -1000 == -81985529216486L && -big % 1000 == -895);
    CHECK((big << 36) == (long)0x9abcdef000000000UL && (-big >> 40) == -0x12346 && (ulong)-big >> 63 == 1);
    CHECK(ULONG_MAX / (0x100000001UL * one) == 0xffffffff && LONG_MIN * one / 2 == -0x4000000000000000L);
    CHECK(big + 0xffffffffL > big && -big < one && (ulong)-big > (ulong)one);
    CHECK((float)(0x1000001000000001L * one) == 0x1.000002p60f && (float)(-5L * one) == -5);
    CHECK((long)(-0x1.8p40f * one) == -0x18000000000L && (ulong)(0x1p63f * one) == 1UL << 63);
    CHECK(as_uint2(big).y == 0x1234567 && as_long((short4)(one, 0, 0, -1)) == (long)0xffff000000000001UL);
}

TEST(floats) {
    float zero = one - 1, nan = as_float(0x7fc00000 * one), huge = 1e38f * one;
    CHECK(nan != nan);
    CHECK(!(nan == nan) && !(nan < 1) && !(nan >= 1) && nan != 1);
    CHECK((bool)nan && !(bool)zero);
    CHECK(fabs(huge / (1e38f * a[1]) - 1) < 1e-6f && fabs(huge / 2e38f - 0.5f) < 1e-6f);
    CHECK(isinf(one / zero) && isnan(zero / (a[1] - 1)) && huge * 10 == INFINITY);
    CHECK(isnan(sqrt(-1.0f)) && isinf(native_log2(0.0f)) && signbit(-zero) && signbit(-0.0f));
    CHECK((int)(-2.9f * one) == -2 && (uint)(3e9f * one) == 3000000000u && (float)(uint)-one == 0x1p32f);
}

typedef struct { float sum, error; } Exact;

Exact exact_sum(float x, float y) {
    float sum = x + y, part = sum - x;
    return (Exact){sum, (x - (sum - part)) + (y - part)};
}

TEST(each_step_rounds) {
    float big = 0x1p24f * one, infinite = as_float(0x7f800000 * one), small = 3.7f * one;
    CHECK((big + 1) - big == 0 && -(big + one) + big == 0);
    CHECK((small + 0x1.8p23f) - 0x1.8p23f == 4);
    CHECK(isnan(infinite * 0) && isnan(infinite - infinite) && !signbit(as_float(one << 31) + 0));
    CHECK(big * 0x1p-100f * 0x1p100f * 0x1p100f == 0x1p124f && isinf(big * 0x1p110f * 0x1p-110f));
    Exact pair = exact_sum(small, big);
    CHECK(pair.sum == 0x1p24f + 4 && pair.error == 3.7f - 4);
    global float *stored = (global float *)b;
    stored[a[2]] = big;
    CHECK((stored[2 * one] + one) - stored[2 * one] == 0);

    float tenths = one - 1, sum = big, lost = 0;
    for (int i = 0; i < 10; i++) {
        tenths += 0.1f;
        float term = a[1] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    CHECK(tenths == 0x1.000002p0f && sum == 0x1p24f + 10);
}

// A driver may swap a comparison for its opposite, or a choice for `min`. Both are wrong for NaN.
TEST(choices_with_nan) {
    float nan = as_float(0x7fc00000 * one), x = one;
    CHECK((nan < x ? 1 : 2) == 2 && (!(nan >= x) ? 1 : 2) == 1);
    CHECK((nan > x ? nan : x) == 1 && (nan < x ? nan : x) == 1);
    CHECK(isnan(x > nan ? x : nan) && isnan(x < nan ? x : nan));
    float greatest = nan;
    if (x > greatest) greatest = x;
    CHECK(isnan(greatest) && isnan(nan < 0 ? 0 : nan));
    if (!(nan <= x)) a[0] = 5;
    CHECK(a[0] == 5);
}

TEST(vectors) {
    int8 v = (int8)(a[0], (int3)(1, 2, 3), vload4(1, a));
    v.even = v.odd.wzyx;
    CHECK(all(v == (int8)(7, 1, 5, 3, 3, 5, 1, 7)));
    v.lo.hi = v.s01 * 2;
    CHECK(v.s2 == 14 && v.s3 == 2 && v[one + 1] == 14);
    int3 mask = (float3)(1, 2, 3) > (float)(2 * one);
    CHECK(mask.y == 0 && mask.z == -1 && (mask ? 5 : 6).z == 5 && (!mask).x == -1);
    bool truth = one;
    CHECK(((int4)(truth)).x == 1 && ((int4)truth).x == -1);
    CHECK(sizeof(float3) == 16 && vec_step(char3) == 4 && as_int((uchar4)(one, 2, 3, 4)) == 0x04030201);
}

int advance(int *counter) { return ++*counter; }

TEST(order_of_evaluation) {
    int x = one;
    x += advance(&x);
    CHECK(x == 4);
    int i = 0;
    a[i++] += 10;
    CHECK(i == 1 && a[0] == 10 && a[1] == 1);
    CHECK((one || advance(&x)) && !(!one && advance(&x)) && x == 4);
    CHECK((one ? i++ : x++) == 1 && i == 2 && x == 4 && (x = 7, x + 1) == 8);
}
