// What the library's files share. A name that ends in a type is picked by a template, as in `BIAS_$T`.

// The layout of floating-point numbers.
#define FRACTION_BITS_half 10
#define FRACTION_BITS_float 23
#define FRACTION_BITS_double 52
#define BIAS_half 15
#define BIAS_float 127
#define BIAS_double 1023
#define WIDTH_float 32
#define WIDTH_double 64
#define SIGN_float 0x80000000U
#define SIGN_double 0x8000000000000000UL
#define INFINITE_float 0x7f800000U
#define INFINITE_double 0x7ff0000000000000UL
// The bits of the least normal number, which are also the leading bit of a significand.
#define NORMAL_float 0x00800000U
#define NORMAL_double 0x0010000000000000UL

// The ranges of the integers.
#define MIN_char CHAR_MIN
#define MAX_char CHAR_MAX
#define MIN_uchar 0
#define MAX_uchar UCHAR_MAX
#define MIN_short SHRT_MIN
#define MAX_short SHRT_MAX
#define MIN_ushort 0
#define MAX_ushort USHRT_MAX
#define MIN_int INT_MIN
#define MAX_int INT_MAX
#define MIN_uint 0
#define MAX_uint UINT_MAX
#define MIN_long LONG_MIN
#define MAX_long LONG_MAX
#define MIN_ulong 0
#define MAX_ulong ULONG_MAX

// Rounding modes, by the suffix that names them. With no suffix, a floating-point result is the nearest.
#define ROUND_rte 0
#define ROUND_rtz 1
#define ROUND_rtp 2
#define ROUND_rtn 3
#define ROUND ROUND_rte

// Whether the hardware's approximations will do. WGSL has none for doubles.
#ifdef __FAST_RELAXED_MATH__
#define RELAXED_float 1
#else
#define RELAXED_float 0
#endif
#define RELAXED_double 0

// ln 2 in two parts. The head is short enough that its product with any exponent is exact.
#define LN2_HEAD 0x1.62e4p-1f
#define LN2_TAIL_float 0x1.7f7d1cp-20f
#define LN2_TAIL_double 0x1.7f7d1cf79abcap-20
