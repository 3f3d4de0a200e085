// What all the algorithms share. The host puts this text in front of each of them, and defines:
//
//   GROUP_SIZE  work-items in a group; 1 for a CPU, where a plain loop is fastest
//   SCALAR      the type that is computed with; uint if left out
//
// No group ever waits for another, so nothing here depends on how a device schedules them.

#ifndef SCALAR
#define SCALAR uint
#endif

#define SERIAL (GROUP_SIZE == 1)
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

// PoCL's compiler crashes on a function that is handed local memory and is not inlined. Inlining
// also turns constant arguments into loop bounds, so that small arrays become registers.
#define HELPER static inline __attribute__((always_inline))

// With a plain `unroll`, a recent Clang unrolls a helper's loop in part before it knows the count.
#if __clang_major__ >= 8
#define UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (uint i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))

// The parameters for a count on the device. Without one, `live` is some other buffer: clvk refuses a null pointer.
#define LIVE_COUNT global const uint *live, uint has_live
// How many elements count: all `length`, or fewer if the pass has a count on the device.
#define LIVE_LENGTH(length) (has_live ? min(*live, length) : (length))

// On x86, Clang remarks on each vector that is wider than the processor's.
#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif
