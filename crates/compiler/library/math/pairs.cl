// Arithmetic on pairs: a vector of two that stands for the exact sum `hi + lo`, with about twice the precision.
//
// Drivers rewrite `(a + b) - a` as `b` and fuse products into sums, which would erase the rounding errors that these
// functions recover. `__opaque` makes each step happen as it is written.

//@ for T in float double
$T2 __pair($T hi, $T lo) { return ($T2)(lo, hi); }

// a + b exactly, where |a| >= |b| or a is zero.
//@ for T in float double
$T2 __ordered_sum($T a, $T b) {
    a = __opaque(a);
    b = __opaque(b);
    $T sum = __opaque(a + b);
    return __pair(sum, __opaque(b - __opaque(sum - a)));
}

// The upper half of the digits of x. The product of two such halves is exact.
//@ for T,U in float,uint double,ulong
$T __upper_half($T x) { return as_$T(as_$U(x) & (MAX_$U << (FRACTION_BITS_$T / 2 + 1))); }

// a * b, with the rounding error in `lo`.
//@ for T in float double
$T2 __exact_product($T a, $T b) {
    b = __opaque(b);
    $T product = __opaque(__opaque(a) * b);
#ifdef __FUSED_FMA__
    // Hiding -a apart from a keeps the driver from reusing the rounded product here.
    return __pair(product, -__opaque(__wgsl_fma(__opaque(-a), b, product)));
#else
    a = __opaque(a);
    $T a_upper = __upper_half(a), a_lower = __opaque(a - a_upper);
    $T b_upper = __upper_half(b), b_lower = __opaque(b - b_upper);
    $T error = __opaque(a_upper * b_upper - product);
    error = __opaque(error + a_upper * b_lower);
    error = __opaque(error + a_lower * b_upper);
    return __pair(product, __opaque(error + a_lower * b_lower));
#endif
}

//@ for T in float double
$T2 __pair_sum($T2 a, $T2 b) {
    bool a_is_larger = fabs(a.hi) >= fabs(b.hi);
    $T2 sum = __ordered_sum(a_is_larger ? a.hi : b.hi, a_is_larger ? b.hi : a.hi);
    return __ordered_sum(sum.hi, sum.lo + a.lo + b.lo);
}

//@ for T in float double
$T2 __pair_product($T2 a, $T2 b) {
    $T2 product = __exact_product(a.hi, b.hi);
    return __pair(product.hi, product.lo + a.hi * b.lo + a.lo * b.hi);
}

// a / b, for b far from overflow and underflow: the hardware's quotient, and what its remainder says is missing.
//@ for T in float double
$T2 __pair_quotient($T a, $T2 b) {
    $T reciprocal = __divide(($T)1, b.hi);
    $T quotient = __opaque(a * reciprocal);
    $T2 product = __exact_product(quotient, b.hi);
    $T rest = __opaque(__opaque(a) - product.hi) - product.lo - quotient * b.lo;
    return __pair(quotient, __opaque(rest * reciprocal));
}

// a / b to half an ulp, where the hardware may be off by 2.5.
//@ for T in float double
$T __accurate_quotient($T a, $T b) {
    $T2 quotient = __pair_quotient(a, __pair(b, ($T)0));
    return quotient.hi + quotient.lo;
}

// The square root of a finite x >= 0 to half an ulp, by one step of Newton's method from the hardware's.
//@ for T in float double
$T __accurate_sqrt($T x) {
    if (__is_zero(x)) return x;
    $T root = sqrt(x);
    $T2 square = __exact_product(root, root);
    return root + __opaque(__divide(__opaque(__opaque(x) - square.hi) - square.lo, 2 * root));
}
