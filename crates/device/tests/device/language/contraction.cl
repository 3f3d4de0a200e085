#include "check.h"

#pragma OPENCL FP_CONTRACT OFF

float mixed(float x, float y) { return x * 0.1f * 3.3f + x * 0.1f * (y * 0.3f); }

// With `one`, the driver computes these. Without, the compiler does, and rounds each step.
TEST(no_step_is_fused_or_regrouped) {
    float above = 0x1.000002p0f * one, below = 0x1.fffffcp-1f * a[1];
    CHECK(above * below - 1 == 0);
#define SAME(x, y) (mixed(as_float(as_int(x) * one), as_float(as_int(y) * one)) == mixed(x, y))
    CHECK(SAME(-13.4375f, 220.25f) && SAME(5.875f, -7.0625f) && SAME(127.5f, 31.1875f) && SAME(-232.5f, 99.0f));
    CHECK(SAME(17.0f, 3.0f) && SAME(-88.125f, -1.5f) && SAME(201.75f, 64.3125f) && SAME(0.6875f, -150.0f));
}
