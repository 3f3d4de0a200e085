// `convert_*` for scalars, which the compiler applies to vectors too, and conversions of `half`.
// $S is the source's type, $D the destination's and $R the rounding mode.

//@ for D in char uchar short ushort int uint long ulong
//@ for S in char uchar short ushort int uint long ulong
//@ for R in - _rte _rtz _rtp _rtn
//@ lift
$D convert_$D$R($S x) { return ($D)x; }

// A value fits if it comes back unchanged and has kept its sign.
//@ for D in char uchar short ushort int uint long ulong
//@ for S in char uchar short ushort int uint long ulong
//@ for R in - _rte _rtz _rtp _rtn
//@ lift
$D convert_$D_sat$R($S x) { return ($S)($D)x == x && (($D)x < 0) == (x < 0) ? ($D)x : x < 0 ? ($D)MIN_$D : ($D)MAX_$D; }

//@ for D in char uchar short ushort int uint long ulong
//@ for S in float double
//@ for R,F in -,- _rte,rint _rtz,- _rtp,ceil _rtn,floor
//@ lift
$D convert_$D$R($S x) { return ($D)$F(x); }

// Where the source cannot hold the greatest integer, it rounds up to the first that is out of range.
//@ for D in char uchar short ushort int uint long ulong
//@ for S in float double
//@ for R,F in -,- _rte,rint _rtz,- _rtp,ceil _rtn,floor
//@ lift
$D convert_$D_sat$R($S x) {
    if (isnan(x)) return 0;
    $S whole = $F(x);
    if (whole <= ($S)MIN_$D) return MIN_$D;
    if (whole >= ($S)MAX_$D) return MAX_$D;
    return ($D)whole;
}

// A cast rounds to the nearest.
//@ for D in float double
//@ for S in char uchar short ushort int uint long ulong float double
//@ for R in - _rte
//@ lift
$D convert_$D$R($S x) { return ($D)x; }

// These are exact.
//@ for S in char uchar short ushort float
//@ for R in _rtz _rtp _rtn
//@ lift
float convert_float$R($S x) { return (float)x; }

//@ for S in char uchar short ushort int uint float double
//@ for R in _rtz _rtp _rtn
//@ lift
double convert_double$R($S x) { return (double)x; }

//@ for D,U,S in float,uint,int float,uint,uint float,uint,long float,uint,ulong double,ulong,long double,ulong,ulong
//@ for R in _rtz _rtp _rtn
//@ lift
$D convert_$D$R($S x) {
    return __negate_if(as_$D(($U)__encode(abs(x), 0, x < 0, FRACTION_BITS_$D, BIAS_$D, ROUND$R)), x < 0);
}

// The bits of x in a narrower format, less the sign.
//@ for S,U in float,uint double,ulong
uint __narrow($S x, int fraction_bits, int bias, int mode) {
    uint infinite = (uint)(2 * bias + 1) << fraction_bits;
    if (isnan(x)) return infinite | (1U << (fraction_bits - 1));
    if (isinf(x)) return infinite;
    // A denormal has no leading bit, and the exponent of the least normal number.
    int field = max((int)(__magnitude(x) >> FRACTION_BITS_$S), 1);
    $U significand = __magnitude(x) - (($U)(field - 1) << FRACTION_BITS_$S);
    return (uint)__encode(significand, field - BIAS_$S - FRACTION_BITS_$S, signbit(x), fraction_bits, bias, mode);
}

//@ for R in _rtz _rtp _rtn
//@ lift
float convert_float$R(double x) {
    return __negate_if(as_float(__narrow(x, FRACTION_BITS_float, BIAS_float, ROUND$R)), signbit(x));
}

// WGSL's `pack2x16float` may round either way, and is undefined out of range.
//@ for S in float double
//@ lift
ushort __to_half($S x, int mode) { return (signbit(x) << 15) | __narrow(x, FRACTION_BITS_half, BIAS_half, mode); }

//@ lift
float __from_half(ushort bits) {
    const uint sign = 0x8000, infinite = 0x7c00, normal = 0x0400;
    uint magnitude = bits & ~sign;
    uint widened = magnitude << (FRACTION_BITS_float - FRACTION_BITS_half);
    float value = as_float(widened + ((BIAS_float - BIAS_half) << FRACTION_BITS_float));
    if (magnitude < normal) value = (float)magnitude * 0x1p-24f;
    if (magnitude >= infinite) value = as_float(widened | INFINITE_float);
    return __negate_if(value, bits & sign);
}
