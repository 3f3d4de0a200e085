// The error functions and the gamma functions.

// erfc(x) for x >= 1: e^(-x * x) / x, times a slowly changing factor.
//@ for T in float double
$T __erfc_tail($T x) {
    const $T underflows = 28, centre = 3;
    if (__exceeds(x, underflows)) return isnan(x) ? x : 0;
    $T factor = __divide(__erfc_series(__divide(x - centre, x + centre)), x);
    return __exp_pair(-__exact_product(x, x), 0) * __opaque(factor);
}

//@ for T in float double
//@ lift
$T erf($T x) { return copysign(__exceeds(x, ($T)1) ? 1 - __erfc_tail(fabs(x)) : x * __erf_series(x * x), x); }

//@ for T in float double
//@ lift
$T erfc($T x) {
    if (!__exceeds(x, ($T)1)) return 1 - x * __erf_series(x * x);
    $T tail = __erfc_tail(fabs(x));
    return signbit(x) ? 2 - tail : tail;
}

// ln(gamma(x)) for a finite x >= 8, by Stirling's series: (x - 1/2) (ln x - 1) + (ln(2 pi) - 1) / 2 + 1 / 12x - ...
//@ for T in float double
$T2 __stirling($T x) {
    const $T offset = ($T)0.41893853320467274178;
    $T2 product = __pair_product(__pair_sum(__log_pair(x), __pair(($T)-1, ($T)0)), __pair(__opaque(x - 0.5f), ($T)0));
    if (isinf(product.hi)) return __pair(product.hi, ($T)0);
    $T reciprocal = __divide(($T)1, x);
    return __pair_sum(product, __pair(offset + reciprocal * __stirling_series(reciprocal * reciprocal), ($T)0));
}

// ln|gamma(x)| for a finite x >= -0.5 other than zero. Below 8, gamma(x + 1) = x gamma(x) brings x to 2 + t.
//@ for T in float double
$T2 __log_gamma_right($T x) {
    if (x >= 8) return __stirling(x);
    $T nearest = rint(x), t = __opaque(x - nearest);
    $T factors = nearest == 0 ? x * __opaque(1 + x) : nearest == 1 ? x : 1;
    for (int i = 2; i < (int)nearest; i++) factors *= __opaque(t + i);
    // A denormal x may have been flushed on the way.
    $T2 logarithm = __log_pair(__is_zero(factors) ? x : factors);
    return __pair_sum(nearest < 2 ? -logarithm : logarithm, __pair(t * __log_gamma_series(t), ($T)0));
}

// ln|gamma(x)| for a finite x that is no pole. On the left, gamma(x) gamma(-x) = -pi / (x sin(pi x)).
//@ for T in float double
$T2 __log_gamma($T x) {
    bool left = x < -0.5f;
    $T2 right = __log_gamma_right(left ? -x : x);
    return left ? -__pair_sum(right, __log_pair(__opaque(x * sinpi(x)) * ($T)M_1_PI)) : right;
}

// The sign of gamma(x), or 0 at a pole.
//@ for T in float double
int __gamma_sign($T x) {
    if (__is_zero(x)) return 0;
    if (!signbit(x) || isnan(x)) return 1;
    if (__is_whole(x)) return 0;
    return __is_whole(0.5f * trunc(x)) ? -1 : 1;
}

//@ for T in float double
//@ lift
$T tgamma($T x) {
    if (__is_zero(x)) return copysign(($T)INFINITY, x);
    int sign = __gamma_sign(x);
    if (sign == 0) return NAN;
    return isfinite(x) ? __negate_if(__exp_pair(__log_gamma(x), 0), sign < 0) : x;
}

//@ for T in float double
//@ lift
$T lgamma($T x) {
    if (!isfinite(x)) return fabs(x);
    return __gamma_sign(x) == 0 ? INFINITY : __without_negative_zero(__log_gamma(x).hi);
}

//@ for T in float double
//@ lift
$T lgamma_r($T x, __generic int *sign) {
    *sign = __gamma_sign(x);
    return lgamma(x);
}
