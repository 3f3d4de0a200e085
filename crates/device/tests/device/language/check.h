// A test runs once, or in one group of 64 if it can tell. `a` and `b` hold 0 to 1023, and `one` is 1.
// What is computed from them cannot be folded when compiling.
#define TEST(name) kernel void name(global uint *outcomes, global int *a, global int *b, int one)

// Marks its line with 1 if the condition holds, and with 2 if not.
#define CHECK(...) atomic_or(outcomes + __LINE__, (__VA_ARGS__) ? 1 : 2)
