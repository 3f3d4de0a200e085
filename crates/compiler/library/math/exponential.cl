// Exponentials. Each writes its argument as k ln 2 + r, takes e^r from a polynomial, and multiplies by 2^k.

// e^(hi + lo) - 1, for |hi + lo| <= ln(2) / 2.
//@ for T in float double
$T __expm1_reduced($T hi, $T lo) {
    $T r = hi + lo;
    return __opaque(hi + (lo + r * r * __exp_series(r)));
}

// x * 2^exponent, in two steps, since the power alone may be out of range when the result is not.
//@ for T in float double
$T __scale($T x, int exponent) {
    int first = exponent >> 1;
    return __opaque(x * __power_of_two_$T(first)) * __power_of_two_$T(exponent - first);
}

// Whether x is NaN, or so far out that 2^x, and so e^x and 10^x, is zero or infinite.
//@ for T in float double
bool __exp_saturates($T x) { return __exceeds(x, ($T)(BIAS_$T + FRACTION_BITS_$T + 2)); }

//@ for T in float double
$T __saturated_exp($T x) { return isnan(x) ? x : signbit(x) ? 0 : INFINITY; }

// e^(x.hi + x.lo) * 2^doublings.
//@ for T in float double
$T __exp_pair($T2 x, int doublings) {
    if (__exp_saturates(x.hi)) return __saturated_exp(x.hi);
    $T k = rint(x.hi * ($T)M_LOG2E);
    $T fraction = __expm1_reduced(__opaque(x.hi - k * LN2_HEAD), x.lo - k * LN2_TAIL_$T);
    return __scale(1 + fraction, (int)k + doublings);
}

//@ for T in float double
//@ lift
$T exp($T x) { return RELAXED_$T ? native_exp((float)x) : __exp_pair(__pair(x, ($T)0), 0); }

//@ for T in float double
//@ lift
$T exp2($T x) {
    if (RELAXED_$T) return native_exp2((float)x);
    if (__exp_saturates(x)) return __saturated_exp(x);
    $T k = rint(x);
    return __scale(1 + __expm1_reduced(__opaque(x - k) * ($T)M_LN2, ($T)0), (int)k);
}

// $L is what ln 10 loses by being rounded.
//@ for T,L in float,-3.1975436e-8f double,-2.1707562233822494e-16
//@ lift
$T exp10($T x) {
    if (RELAXED_$T) return native_exp10((float)x);
    if (__exp_saturates(x)) return __saturated_exp(x);
    return __exp_pair(__pair_product(__pair(x, ($T)0), __pair(($T)M_LN10, $L)), 0);
}

//@ for T in float double
//@ lift
$T expm1($T x) {
    // Past this, either e^x or the 1 is below the last digit of the other.
    const $T far = FRACTION_BITS_$T;
    if (__is_zero(x)) return x;
    if (__exceeds(x, far)) return __exp_pair(__pair(x, ($T)0), 0) - 1;
    $T k = rint(x * ($T)M_LOG2E);
    $T fraction = __expm1_reduced(__opaque(x - k * LN2_HEAD), -k * LN2_TAIL_$T);
    $T power = __power_of_two_$T((int)k);
    return power * fraction + __opaque(power - 1);
}
