// Floating-point numbers taken apart and put together as integers.
//
// A driver may assume that no value is NaN or infinite, ignore the sign of zero and flush denormals. It takes no such
// liberty with integers, so the library decides every special case on the bits.

//@ for T,U in float,uint double,ulong
$U __bits($T x) { return as_$U(x); }

// The bits of |x|, which are ordered as the numbers are, with NaN above infinity.
//@ for T,U in float,uint double,ulong
$U __magnitude($T x) { return as_$U(x) & ~SIGN_$T; }

//@ for T in float double
bool __is_zero($T x) { return __magnitude(x) == 0; }

// Whether |x| > limit, or x is NaN.
//@ for T in float double
bool __exceeds($T x, $T limit) { return __magnitude(x) > __bits(limit); }

//@ for T,U in float,uint double,ulong
$T __negate_if($T x, bool negate) { return as_$T(as_$U(x) ^ (negate ? SIGN_$T : 0)); }

// x, negated if `sign` is negative: how an odd function gets its sign back.
//@ for T,U in float,uint double,ulong
$T __times_sign($T x, $T sign) { return as_$T(as_$U(x) ^ (as_$U(sign) & SIGN_$T)); }

// 2^exponent, which must be a normal number.
float __power_of_two_float(int exponent) { return as_float((exponent + BIAS_float) << FRACTION_BITS_float); }

double __power_of_two_double(int exponent) { return as_double((long)(exponent + BIAS_double) << FRACTION_BITS_double); }

// The bits that |x| would have if the exponent field could go below 1, so that no number were denormal.
//@ for T,I in float,int double,long
$I __normalized_bits($T x) {
    $I bits = __magnitude(x);
    if (bits >= ($I)NORMAL_$T) return bits;
    $I shift = clz(bits) - clz(($I)NORMAL_$T);
    return (bits << shift) - (shift << FRACTION_BITS_$T);
}

// A finite x other than zero has |x| = __significand(x) * 2^(__exponent(x) - FRACTION_BITS).
//@ for T,U in float,uint double,ulong
$U __significand($T x) { return (($U)__normalized_bits(x) & (NORMAL_$T - 1)) | NORMAL_$T; }

//@ for T in float double
int __exponent($T x) { return (int)(__normalized_bits(x) >> FRACTION_BITS_$T) - BIAS_$T; }

// The bits, less the sign, of the number nearest in `mode` to `integer` * 2^exponent, in the format that has
// `fraction_bits` and `bias`. All rounding that the hardware cannot be trusted with happens here.
//@ for U,W in uint,32 ulong,64
$U __encode($U integer, int exponent, bool negative, int fraction_bits, int bias, int mode) {
    if (integer == 0) return 0;
    bool away_from_zero = mode == (negative ? ROUND_rtn : ROUND_rtp);
    int leading = $W - 1 - (int)clz(integer) + exponent;
    if (leading > bias) {
        $U infinite = ($U)(2 * bias + 1) << fraction_bits;
        return mode == ROUND_rte || away_from_zero ? infinite : infinite - 1;
    }
    leading = max(leading, 1 - bias);

    // The significand's leading bit adds the missing 1 to the exponent field, and so does a carry from rounding.
    $U field = ($U)(leading + bias - 1) << fraction_bits;
    int excess = leading - fraction_bits - exponent;
    if (excess <= 0) return field + (integer << -excess);

    const $U one_half = ($U)1 << ($W - 1);
    $U kept = excess < $W ? integer >> excess : 0;
    $U lost = excess <= $W ? integer << ($W - excess) : 1;
    bool up = mode == ROUND_rte ? (lost | (kept & 1)) > one_half : away_from_zero && lost != 0;
    return field + kept + (up ? 1 : 0);
}

// The number nearest to `integer` * 2^exponent.
//@ for T,U in float,uint double,ulong
$T __compose($U integer, int exponent, bool negative) {
    return __negate_if(as_$T(__encode(integer, exponent, negative, FRACTION_BITS_$T, BIAS_$T, ROUND_rte)), negative);
}
