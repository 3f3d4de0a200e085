#include "check.h"

#if 0
#elifdef CHECK
#define HAS_ELIFDEF
#endif
#ifndef HAS_ELIFDEF
#error a branch was skipped
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define QUOTE(x) #x
#define FIRST(x, ...) x
#define COUNT(...) (sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define WIDTH 4
#define f 7

#if defined(WIDTH) && WIDTH * 2 == 8 && !UNKNOWN && -1 < 0 && -1 > 0u && (1 || 1 / 0)
#define BRANCH 1
#elif 1
#error not reached
#else
it's not read
#endif

TEST(macros) {
    JOIN(int, WIDTH) PASTE(vec, tor) = one;
    CHECK(vector.w == 1 && FIRST(3, 4, 5) == 3 && COUNT(1, (2, 3), 4) == 3 && BRANCH);
    CHECK(sizeof(QUOTE( x  +  "y" )) == 8 && sizeof("ab" "c") == 4 && 1.f == 1);
#define one (one + 1)
    CHECK(one == 2 && __LINE__ == 32);
#undef one
    CHECK('\n' == 10 && '\x41' == 'A' && '\377' == -1 && 010 == 8 && 0x1p-1f == 0.5f && PASTE(, one) == 1);
}
