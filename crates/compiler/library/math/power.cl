// Powers and roots, as e^(y ln x) in pairs.

// |x|^y, for y other than zero, and neither NaN.
//@ for T in float double
$T __power($T x, $T2 y) {
    // From this exponent on, every power of a number other than 1 is zero or infinite.
    const $T huge = 0x1p70f;
    if (__magnitude(x) == __bits(($T)1)) return 1;
    if (__is_zero(x) || isinf(x) || __exceeds(y.hi, huge)) return __exceeds(x, ($T)1) != signbit(y.hi) ? INFINITY : 0;
    if (RELAXED_$T) return native_powr((float)fabs(x), (float)y.hi);
    return __exp_pair(__pair_product(__log_pair(x), y), 0);
}

// n exactly, although a float holds only 24 of its bits.
//@ for T in float double
$T2 __integer_pair_$T(int n) {
    const int low_bits = 0xff;
    return __ordered_sum(($T)(n & ~low_bits), ($T)(n & low_bits));
}

//@ for T in float double
bool __is_whole($T x) { return __magnitude(trunc(x)) == __magnitude(x); }

//@ for T in float double
//@ lift
$T pow($T x, $T y) {
    // Squares are common, and with a constant exponent the rest of the function drops out.
    if (__bits(y) == __bits(($T)2)) return x * x;
    if (__is_zero(y) || __bits(x) == __bits(($T)1)) return 1;
    if (isunordered(x, y)) return NAN;
    bool whole = __is_whole(y);
    if (signbit(x) && !whole && isfinite(x) && !__is_zero(x)) return NAN;
    return __negate_if(__power(x, __pair(y, ($T)0)), signbit(x) && whole && !__is_whole(0.5f * y));
}

//@ for T in float double
//@ lift
$T pown($T x, int n) {
    if (n == 2) return x * x;
    if (n == 0) return 1;
    if (isnan(x)) return x;
    return __negate_if(__power(x, __integer_pair_$T(n)), signbit(x) && (n & 1));
}

//@ for T in float double
//@ lift
$T powr($T x, $T y) {
    if (isunordered(x, y) || (signbit(x) && !__is_zero(x))) return NAN;
    if (__is_zero(y)) return __is_zero(x) || isinf(x) ? NAN : 1;
    if (isinf(y) && __bits(x) == __bits(($T)1)) return NAN;
    return __power(x, __pair(y, ($T)0));
}

//@ for T in float double
//@ lift
$T rootn($T x, int n) {
    bool odd = n & 1;
    if (n == 0 || isnan(x) || (signbit(x) && !odd && !__is_zero(x))) return NAN;
    return __negate_if(__power(x, __pair_quotient(($T)1, __integer_pair_$T(n))), signbit(x) && odd);
}

//@ for T in float double
//@ lift
$T cbrt($T x) { return rootn(x, 3); }
