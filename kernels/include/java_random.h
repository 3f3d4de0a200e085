// A generator that gives the same sequence as `java.util.Random`, for porting code that relies on
// it. New code is better served by <bevy_opencl/random.h>.
//
//     bcl_java_random random = bcl_java_seed(42);
//     int roll = bcl_java_next_int_below(&random, 6);
//
// Names with a double underscore are private.

#ifndef BCL_JAVA_RANDOM_H
#define BCL_JAVA_RANDOM_H

#define BCL__JAVA_MULTIPLIER 0x5DEECE66Dul
#define BCL__JAVA_INCREMENT 11
#define BCL__JAVA_STATE_BITS 48
#define BCL__JAVA_STATE_MASK ((1ul << BCL__JAVA_STATE_BITS) - 1)

// 16 bytes on every device. Copy it to a buffer and back to continue a sequence in a later launch.
typedef struct {
    ulong bcl__state;
    ulong bcl__spare; // the inverted bits of a Gaussian that is waiting, so that 0 means none
} bcl_java_random;

// `new Random(seed)`
static inline bcl_java_random bcl_java_seed(long seed) {
    bcl_java_random random = {((ulong)seed ^ BCL__JAVA_MULTIPLIER) & BCL__JAVA_STATE_MASK, 0};
    return random;
}

static inline uint bcl__java_next(bcl_java_random *random, int bits) {
    ulong state = random->bcl__state * BCL__JAVA_MULTIPLIER + BCL__JAVA_INCREMENT;
    random->bcl__state = state & BCL__JAVA_STATE_MASK;
    return (uint)(random->bcl__state >> (BCL__JAVA_STATE_BITS - bits));
}

// `nextBoolean()`
static inline bool bcl_java_next_bool(bcl_java_random *random) {
    return bcl__java_next(random, 1) != 0;
}

// `nextInt()`
static inline int bcl_java_next_int(bcl_java_random *random) {
    return as_int(bcl__java_next(random, 32));
}

// `nextInt(bound)`. Where Java would throw, as `bound` is not positive, this gives 0.
static inline int bcl_java_next_int_below(bcl_java_random *random, int bound) {
    if (bound <= 0) return 0;
    uint range = (uint)bound;
    if (popcount(range) == 1) return (int)((ulong)bcl__java_next(random, 31) * range >> 31);
    for (;;) {
        // A draw from the last, incomplete run of `range` numbers would favour small results.
        uint bits = bcl__java_next(random, 31), result = bits % range;
        if (bits - result + (range - 1) <= INT_MAX) return (int)result;
    }
}

// `nextLong()`
static inline long bcl_java_next_long(bcl_java_random *random) {
    ulong high = bcl__java_next(random, 32);
    long low = bcl_java_next_int(random); // Java adds this half with its sign
    return as_long((high << 32) + (ulong)low);
}

// `nextFloat()`
static inline float bcl_java_next_float(bcl_java_random *random) {
    return (float)bcl__java_next(random, 24) * 0x1p-24f;
}

#ifdef cl_khr_fp64

// `nextDouble()`
static inline double bcl_java_next_double(bcl_java_random *random) {
    ulong high = bcl__java_next(random, 26);
    return (double)(high << 27 | bcl__java_next(random, 27)) * 0x1p-53;
}

// `nextGaussian()`, to rounding. The polar method makes two at a time; one waits for the next call.
static inline double bcl_java_next_gaussian(bcl_java_random *random) {
    ulong spare = random->bcl__spare;
    random->bcl__spare = 0;
    if (spare != 0) return as_double(~spare);
    for (;;) {
        double x = 2.0 * bcl_java_next_double(random) - 1.0;
        double y = 2.0 * bcl_java_next_double(random) - 1.0;
        double square = x * x + y * y;
        if (square > 0.0 && square < 1.0) {
            double scale = sqrt(-2.0 * log(square) / square);
            random->bcl__spare = ~as_ulong(y * scale);
            return x * scale;
        }
    }
}

#endif // cl_khr_fp64

#endif
