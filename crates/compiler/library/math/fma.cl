// Multiply-add. WGSL's `fma` may round twice, so unless the driver fuses it, it is done in two-word integers.

//@ for T in float double
//@ lift
$T mad($T a, $T b, $T c) { return __wgsl_fma(a, b, c); }

// `__opaque` keeps the driver from sharing the product with a plain `a * b` nearby, which would round it.
//@ for T in float double
//@ lift
$T fma($T a, $T b, $T c) {
#if defined(__FAST_RELAXED_MATH__)
    return __wgsl_fma(a, b, c);
#elif defined(__FUSED_FMA__)
    return __opaque(__wgsl_fma(__opaque(a), b, __opaque(c)));
#else
    return __integer_fma(a, b, c);
#endif
}

// x >> count for any count >= 0. The last bit is set if any bit was lost, which is all that rounding needs to know.
//@ for U,W in uint,32 ulong,64
$U2 __wide_shift($U2 x, int count) {
    if (count >= 2 * $W) return ($U2)(($U)((x.hi | x.lo) != 0), ($U)0);
    if (count >= $W) {
        x = ($U2)(x.hi | (x.lo != 0), ($U)0);
        count -= $W;
    }
    if (count == 0) return x;
    $U lost = x.lo << ($W - count);
    return ($U2)((x.lo >> count) | (x.hi << ($W - count)) | (lost != 0), x.hi >> count);
}

//@ for U in uint ulong
$U2 __wide_negate($U2 x) { return ($U2)(-x.lo, ~x.hi + (x.lo == 0)); }

//@ for U in uint ulong
$U2 __wide_sum($U2 a, $U2 b) { return ($U2)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo)); }

//@ for T,U in float,uint double,ulong
$T __integer_fma($T a, $T b, $T c) {
    if (!isfinite(a) || !isfinite(b)) return a * b + c;
    if (!isfinite(c)) return c;
    bool negative = signbit(a) != signbit(b);
    if (__is_zero(a) || __is_zero(b)) return __is_zero(c) ? __negate_if(($T)0, negative && signbit(c)) : c;
    if (__is_zero(c)) return a * b;

    // Both terms get their binary point at bit `point`, which leaves room above for a carry and a sign.
    const int point = 2 * WIDTH_$T - 4;
    const int spare = WIDTH_$T - FRACTION_BITS_$T;
    $U left = __significand(a) << (spare - 2), right = __significand(b) << (spare - 2);
    int product_exponent = __exponent(a) + __exponent(b), addend_exponent = __exponent(c);
    int exponent = max(product_exponent, addend_exponent);
    $U2 product = __wide_shift(($U2)(left * right, mul_hi(left, right)), exponent - product_exponent);
    $U2 addend = __wide_shift(($U2)(($U)0, __significand(c) << (spare - 4)), exponent - addend_exponent);

    if (negative != signbit(c)) addend = __wide_negate(addend);
    $U2 sum = __wide_sum(product, addend);
    if ((sum.hi | sum.lo) == 0) return 0;
    if (sum.hi >= SIGN_$T) {
        sum = __wide_negate(sum);
        negative = !negative;
    }
    int excess = WIDTH_$T - (int)clz(sum.hi);
    return __compose(__wide_shift(sum, excess).lo, exponent - point + excess, negative);
}
