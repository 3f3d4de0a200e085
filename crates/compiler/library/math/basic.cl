// Signs, extremes, roots, rounding to integers, and the parts of a number.

//@ for T in float double
//@ lift
$T fabs($T x) { return __wgsl_abs(x); }

//@ for T,U in float,uint double,ulong
//@ lift
$T copysign($T x, $T y) { return as_$T(__magnitude(x) | (as_$U(y) & SIGN_$T)); }

//@ for T,U in float,uint double,ulong
//@ lift
$T nan($U code) { return as_$T(INFINITE_$T | (NORMAL_$T >> 1) | (code & (NORMAL_$T - 1))); }

// What WGSL's `min` and `max` make of NaN depends on the driver.
//@ for T in float double
//@ for F in min max
//@ lift
$T f$F($T x, $T y) { return RELAXED_$T ? __wgsl_$F(x, y) : isnan(x) ? y : isnan(y) ? x : __wgsl_$F(x, y); }

//@ for T in float double
//@ for F,C in min,< max,>
//@ lift
$T $Fmag($T x, $T y) {
    if (isunordered(x, y) || __magnitude(x) == __magnitude(y)) return f$F(x, y);
    return __magnitude(x) $C __magnitude(y) ? x : y;
}

//@ for T in float double
//@ lift
$T fdim($T x, $T y) {
    if (isunordered(x, y)) return NAN;
    return x > y ? x - y : 0;
}

//@ for T in float double
//@ lift
$T sqrt($T x) { return __wgsl_sqrt(x); }

//@ lift
float rsqrt(float x) { return __wgsl_inverseSqrt(x); }

// Vulkan lets a double's `inverseSqrt` be as rough as a float's.
//@ lift
double rsqrt(double x) { return 1 / __opaque(sqrt(x)); }

//@ for T in float double
//@ lift
$T hypot($T x, $T y) { return isinf(x) || isinf(y) ? INFINITY : length(($T2)(x, y)); }

//@ for F,W in floor,floor ceil,ceil trunc,trunc rint,round
//@ lift
float $F(float x) { return __wgsl_$W(x); }

// lavapipe rounds doubles wrongly, so this clears the bits after the point, and the others start from it.
//@ lift
double trunc(double x) {
    int exponent = (int)(__magnitude(x) >> FRACTION_BITS_double) - BIAS_double;
    ulong fraction = exponent < 0 ? ~SIGN_double : (NORMAL_double - 1) >> min(exponent, FRACTION_BITS_double);
    return as_double(__bits(x) & ~fraction);
}

//@ for F,S in floor,-1 ceil,1
//@ lift
double $F(double x) {
    double whole = trunc(x);
    return __bits(whole) != __bits(x) && signbit(x) == ($S < 0) ? whole + $S : whole;
}

// The sum has no digits after the point, so adding rounds to the nearest even number.
//@ lift
double rint(double x) {
    const double least_whole = 0x1p52;
    if (__exceeds(x, least_whole)) return x;
    return copysign(__opaque(fabs(x) + least_whole) - least_whole, x);
}

// Halves go away from zero. Adding 0.5 first would round the number just below it up to 1.
//@ for T in float double
//@ lift
$T round($T x) {
    $T whole = floor(fabs(x));
    return copysign(__opaque(fabs(x) - whole) >= 0.5f ? whole + 1 : whole, x);
}

//@ for T in float double
//@ lift
$T fract($T x, __generic $T *whole) {
    const $T below_one = as_$T(__bits(($T)1) - 1);
    $T below = floor(x);
    *whole = below;
    if (isnan(x)) return x;
    if (isinf(x) || __is_zero(x)) return copysign(($T)0, x);
    return min(x - below, below_one);
}

//@ for T in float double
//@ lift
$T modf($T x, __generic $T *whole) {
    $T truncated = trunc(x);
    *whole = truncated;
    return copysign(isinf(x) ? 0 : x - truncated, x);
}

//@ for T in float double
//@ lift
$T frexp($T x, __generic int *exponent) {
    *exponent = 0;
    if (!isfinite(x) || __is_zero(x)) return x;
    *exponent = __exponent(x) + 1;
    return copysign(as_$T(__significand(x) - NORMAL_$T + __bits(($T)0.5f)), x);
}

//@ for T in float double
//@ lift
$T ldexp($T x, int exponent) {
    const int beyond_any_range = 4 * BIAS_$T;
    if (!isfinite(x) || __is_zero(x)) return x;
    exponent = clamp(exponent, -beyond_any_range, beyond_any_range);
    return __compose(__significand(x), __exponent(x) - FRACTION_BITS_$T + exponent, signbit(x));
}

//@ for T in float double
//@ lift
int ilogb($T x) { return __is_zero(x) ? FP_ILOGB0 : isfinite(x) ? __exponent(x) : INT_MAX; }

//@ for T in float double
//@ lift
$T logb($T x) { return __is_zero(x) ? -INFINITY : isfinite(x) ? ($T)__exponent(x) : fabs(x); }

// Neighbouring numbers have neighbouring bits.
//@ for T,U in float,uint double,ulong
//@ lift
$T nextafter($T x, $T y) {
    if (isunordered(x, y)) return NAN;
    if (__bits(x) == __bits(y) || (__is_zero(x) && __is_zero(y))) return y;
    if (__is_zero(x)) return as_$T((__bits(y) & SIGN_$T) | 1);
    bool outwards = signbit(x) == signbit(y) && __magnitude(y) > __magnitude(x);
    return as_$T(outwards ? __bits(x) + 1 : __bits(x) - 1);
}
