// Logarithms. Each writes its argument as m * 2^k with m near 1, and takes ln m from a polynomial.

// m in `lo` and k in `hi`, such that x = m * 2^k and least <= m < 2 * least.
//@ for T,I in float,int double,long
$T2 __split_near_one($T x, $T least) {
    $I bits = __normalized_bits(x);
    $I k = (bits - as_$I(least)) >> FRACTION_BITS_$T;
    return __pair(($T)(int)k, as_$T(bits - (k << FRACTION_BITS_$T)));
}

// Whether x is anything but a finite number above zero.
//@ for T in float double
bool __log_is_special($T x) { return __bits(x) - 1 >= INFINITE_$T - 1; }

//@ for T in float double
$T __special_log($T x) { return __is_zero(x) ? -INFINITY : signbit(x) ? NAN : x; }

// ln x + small, for a finite x above zero. The terms are added from the least up.
//@ for T in float double
$T __log_plus($T x, $T small) {
    $T2 parts = __split_near_one(x, ($T)M_SQRT1_2);
    $T k = parts.hi, f = __opaque(parts.lo - 1);
    $T tail = __opaque(f * f * __log_series(f) + (k * LN2_TAIL_$T + small));
    return k * LN2_HEAD + __opaque(f + tail);
}

// ln x to some 8 bits more than the type has, for a finite x above zero: a power multiplies its error by hundreds.
// It is k ln 2 + ln c + 2 atanh((m - c) / (m + c)), where the centre c is whichever of 1 and 181 / 128 is nearer to m.
//@ for T in float double
$T2 __log_pair($T x) {
    const $T least = 0.84f, boundary = 1.19f, upper_centre = 181.0f / 128.0f;
    const $T log_centre_head = 0x1.62c8p-2f, log_centre_tail = ($T)7.0289308358091846e-7;

    $T2 parts = __split_near_one(x, least);
    bool upper = parts.lo > boundary;
    $T k = parts.hi, centre = upper ? upper_centre : 1;
    $T f = __opaque(parts.lo - centre);
    $T2 s = __pair_quotient(f, __ordered_sum(2 * centre, f));
    $T z = s.hi * s.hi;

    $T2 head = __ordered_sum(k * LN2_HEAD + (upper ? log_centre_head : 0), 2 * s.hi);
    $T small = head.lo + 2 * s.lo * (1 + z) + k * LN2_TAIL_$T + (upper ? log_centre_tail : 0);
    return __ordered_sum(head.hi, s.hi * z * __atanh_series(z) + __opaque(small));
}

//@ for T in float double
//@ lift
$T log($T x) {
    if (RELAXED_$T) return native_log((float)x);
    return __log_is_special(x) ? __special_log(x) : __log_plus(x, ($T)0);
}

//@ for T in float double
//@ lift
$T log2($T x) {
    const $T log2_e_less_one = ($T)0.44269504088896340736;
    if (RELAXED_$T) return native_log2((float)x);
    if (__log_is_special(x)) return __special_log(x);
    $T2 parts = __split_near_one(x, ($T)M_SQRT1_2);
    $T f = __opaque(parts.lo - 1);
    $T tail = __opaque(f * log2_e_less_one + f * f * __log_series(f) * ($T)M_LOG2E);
    return parts.hi + __opaque(f + tail);
}

// In pairs, so that powers of ten give whole numbers. $L is what log10(e) loses by being rounded.
//@ for T,L in float,-1.01030500e-8f double,1.098319650216765e-17
//@ lift
$T log10($T x) {
    if (RELAXED_$T) return native_log10((float)x);
    if (__log_is_special(x)) return __special_log(x);
    $T2 product = __pair_product(__log_pair(x), __pair(($T)M_LOG10E, $L));
    return product.hi + __opaque(product.lo);
}

// What rounding takes from 1 + x is given back through the logarithm's slope.
//@ for T in float double
//@ lift
$T log1p($T x) {
    if (!__exceeds(x, __power_of_two_$T(-FRACTION_BITS_$T - 2)) || isnan(x)) return x;
    if (__log_is_special(1 + x)) return __special_log(1 + x);
    $T2 sum = __ordered_sum(max(x, ($T)1), min(x, ($T)1));
    return __log_plus(sum.hi, __divide(sum.lo, sum.hi));
}
