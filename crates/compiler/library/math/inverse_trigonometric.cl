// Arc sine, arc cosine and arc tangent.

// asin(x) for |x| <= 0.5, and otherwise half of acos(|x|), which is asin(sqrt((1 - |x|) / 2)).
//@ for T in float double
$T __reduced_asin($T x) {
    bool steep = __exceeds(x, ($T)0.5f);
    $T z = steep ? __opaque(0.5f - 0.5f * fabs(x)) : x * x;
    $T sine = steep ? __accurate_sqrt(z) : x;
    return __opaque(sine + sine * z * __asin_series(z));
}

//@ for T in float double
//@ lift
$T asin($T x) {
    if (__exceeds(x, ($T)1)) return NAN;
    $T angle = __reduced_asin(x);
    return copysign(__exceeds(x, ($T)0.5f) ? ($T)M_PI_2 - 2 * angle : angle, x);
}

//@ for T in float double
//@ lift
$T acos($T x) {
    if (__exceeds(x, ($T)1)) return NAN;
    $T angle = __reduced_asin(x);
    if (!__exceeds(x, ($T)0.5f)) return ($T)M_PI_2 - angle;
    return signbit(x) ? ($T)M_PI - 2 * angle : 2 * angle;
}

// The angle is found in the first eighth of the circle, and mirrored into place.
//@ for T in float double
//@ lift
$T atan2($T y, $T x) {
    if (isunordered(x, y)) return NAN;
    bool steep = __magnitude(y) > __magnitude(x);
    $T rise = steep ? x : y, run = steep ? y : x;
    // A GPU takes denormals for zero, but their bits have the same ratio as they do.
    if (__magnitude(run) < NORMAL_$T) {
        rise = __magnitude(rise);
        run = __magnitude(run);
    }
    $T slope = fabs(rise) / fabs(run), z = slope * slope;
    $T angle = __opaque(slope + slope * z * __atan_series(z));
    if (__magnitude(y) == __magnitude(x)) angle = __is_zero(y) ? 0 : ($T)M_PI_4;
    if (steep) angle = ($T)M_PI_2 + __negate_if(angle, !signbit(x));
    else if (signbit(x)) angle = ($T)M_PI - angle;
    return copysign(angle, y);
}

//@ for T in float double
//@ lift
$T atan($T x) { return atan2(x, ($T)1); }

//@ for T in float double
//@ for F in asin acos atan
//@ lift
$T $Fpi($T x) { return __opaque($F(x)) * ($T)M_1_PI; }

//@ for T in float double
//@ lift
$T atan2pi($T y, $T x) { return __opaque(atan2(y, x)) * ($T)M_1_PI; }
