// The hyperbolic functions and their inverses.

// (e^|x| + sign * e^-|x|) / 2. Halving comes first, as e^|x| overflows before the result does.
//@ for T in float double
$T __mean_of_exponentials($T x, $T sign) {
    $T larger = __exp_pair(__pair(fabs(x), ($T)0), -1);
    return isinf(larger) ? larger : larger + __divide(0.25f * sign, larger);
}

//@ for T in float double
//@ lift
$T sinh($T x) {
    $T z = x * x;
    return copysign(__exceeds(x, ($T)1) ? __mean_of_exponentials(x, ($T)-1) : x + x * z * __sinh_series(z), x);
}

//@ for T in float double
//@ lift
$T cosh($T x) { return __mean_of_exponentials(x, ($T)1); }

//@ for T in float double
//@ lift
$T tanh($T x) {
    const $T rounds_to_one = 20;
    if (__exceeds(x, rounds_to_one)) return isnan(x) ? x : copysign(($T)1, x);
    $T grown = __opaque(expm1(2 * fabs(x)));
    return copysign(__accurate_quotient(grown, grown + 2), x);
}

// Whether x * x + 1 rounds to x * x, or x is NaN. Then asinh and acosh are both ln(2x).
//@ for T in float double
bool __dwarfs_one($T x) { return __exceeds(x, __power_of_two_$T(FRACTION_BITS_$T / 2 + 2)); }

//@ for T in float double
$T __log_of_twice($T x) { return isfinite(x) ? __log_plus(x, ($T)M_LN2) : x; }

// ln(x + sqrt(x * x + 1)), arranged so that nothing cancels near zero.
//@ for T in float double
//@ lift
$T asinh($T x) {
    $T a = fabs(x), z = x * x;
    return copysign(__dwarfs_one(x) ? __log_of_twice(a) : log1p(a + __divide(z, 1 + __accurate_sqrt(z + 1))), x);
}

// ln(x + sqrt(x * x - 1)), arranged so that nothing cancels near 1.
//@ for T in float double
//@ lift
$T acosh($T x) {
    if (signbit(x) || __bits(x) < __bits(($T)1)) return NAN;
    if (__dwarfs_one(x)) return __log_of_twice(x);
    $T above = __opaque(x - 1);
    return log1p(above + __accurate_sqrt(above * above + 2 * above));
}

// ln((1 + x) / (1 - x)) / 2.
//@ for T in float double
//@ lift
$T atanh($T x) {
    if (__exceeds(x, ($T)1)) return NAN;
    if (__magnitude(x) == __bits(($T)1)) return copysign(($T)INFINITY, x);
    $T2 ratio = __pair_quotient(2 * fabs(x), __ordered_sum(($T)1, -fabs(x)));
    return copysign(0.5f * log1p(ratio.hi + ratio.lo), x);
}
