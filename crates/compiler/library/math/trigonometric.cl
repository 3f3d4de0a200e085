// Sine, cosine and tangent. An angle is reduced to a count of quarter turns and a rest r, with |r| <= pi / 4.
// A reduced angle is a vector with the count in `hi` and the rest in `lo`.

// pi / 2 as a sum of four parts. The first three are so short that their multiples are exact, up to some angle.
float4 __quarter_turn_float(void) { return (float4)(0x1.922p0f, -0x1.2aep-18f, -0x1.deap-31f, 0x1.184698p-44f); }

double4 __quarter_turn_double(void) {
    return (double4)(0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
}

// Reduces an angle x >= 0. Up to $L, Cody and Waite's method takes the quarter turns off part by part.
//@ for T,L in float,6400.0f double,1.6e6
$T2 __reduce_angle($T x) {
    if (__exceeds(x, $L)) return __reduce_large_angle(x);
    $T4 quarter = __quarter_turn_$T();
    $T turns = rint(x * ($T)M_2_PI);
    $T rest = __opaque(x - turns * quarter.x);
    rest = __opaque(rest - turns * quarter.y);
    rest = __opaque(rest - turns * quarter.z);
    return __pair(turns, __opaque(rest - turns * quarter.w));
}

// The 32 bits of 2 / pi that follow the first `skipped` bits after the point, for skipped >= -64.
uint __two_over_pi_float(int skipped) {
    int word = (skipped >> 5) + 2, shift = skipped & 31;
    return (__two_over_pi_word(word) << shift) | (__two_over_pi_word(word + 1) >> 1 >> (31 - shift));
}

// The same, 64 bits at a time.
ulong __two_over_pi_double(int skipped) {
    return upsample(__two_over_pi_float(skipped), __two_over_pi_float(skipped + 32));
}

// Reduces any large angle by Payne and Hanek's method: x * 2 / pi in fixed point, from just those bits of 2 / pi that
// give neither whole turns nor digits too small to matter. $Q is pi / 4 as a fraction of one word.
//@ for T,U,Q in float,uint,0xc90fdaa2U double,ulong,0xc90fdaa22168c235UL
$T2 __reduce_large_angle($T x) {
    const int width = WIDTH_$T;
    if (!isfinite(x)) return __pair(($T)0, ($T)NAN);

    // The product has its binary point two bits below the top of `high`.
    $U significand = __significand(x), high = 0, middle = 0;
    int skipped = __exponent(x) - FRACTION_BITS_$T - 2;
    $U carry = 0;
    for (int word = 2; word >= 0; word--) {
        $U bits = __two_over_pi_$T(skipped + word * width);
        middle = high;
        high = significand * bits + carry;
        carry = mul_hi(significand, bits) + (high < carry);
    }

    int turns = (int)(high >> (width - 2));
    high = (high << 2) | (middle >> (width - 2));
    middle <<= 2;
    bool past_half = high >= SIGN_$T;
    if (past_half) {
        high = ~high;
        middle = ~middle;
    }
    // No number of either type is so near a multiple of pi / 2 that `high` is zero.
    int zeros = (int)clz(high);
    $U fraction = (high << zeros) | (middle >> (width - zeros));
    $T rest = ($T)mul_hi(fraction, $Q) * __power_of_two_$T(1 - width - zeros);
    return __pair(($T)(turns + past_half), __negate_if(rest, past_half));
}

// Reduces the angle pi * x, for x >= 0. Only the last product is rounded.
//@ for T in float double
$T2 __reduce_half_turns($T x) {
    if (!isfinite(x)) return __pair(($T)0, ($T)NAN);
    x = __opaque(x - 2 * floor(0.5f * x));
    $T turns = rint(2 * x);
    return __pair(turns, __opaque(x - 0.5f * turns) * ($T)M_PI);
}

// The sine of a reduced angle and `extra_turns` more quarter turns.
//@ for T in float double
$T __sine($T2 angle, int extra_turns) {
    int turns = (int)angle.hi + extra_turns;
    $T r = angle.lo, z = r * r;
    $T sine = r + r * z * __sin_series(z), cosine = 1 + z * __cos_series(z);
    return __negate_if(turns & 1 ? cosine : sine, turns & 2);
}

//@ for T in float double
$T __tangent($T2 angle) {
    $T r = angle.lo, z = r * r;
    $T tangent = r + r * z * __tan_series(z);
    return (int)angle.hi & 1 ? __accurate_quotient(($T)-1, tangent) : tangent;
}

//@ for T in float double
//@ lift
$T sin($T x) { return RELAXED_$T ? native_sin((float)x) : __times_sign(__sine(__reduce_angle(fabs(x)), 0), x); }

//@ for T in float double
//@ lift
$T cos($T x) { return RELAXED_$T ? native_cos((float)x) : __sine(__reduce_angle(fabs(x)), 1); }

//@ for T in float double
//@ lift
$T tan($T x) { return RELAXED_$T ? native_tan((float)x) : __times_sign(__tangent(__reduce_angle(fabs(x))), x); }

//@ for T in float double
//@ lift
$T sincos($T x, __generic $T *cosine) {
    if (RELAXED_$T) {
        *cosine = cos(x);
        return sin(x);
    }
    $T2 angle = __reduce_angle(fabs(x));
    *cosine = __sine(angle, 1);
    return __times_sign(__sine(angle, 0), x);
}

//@ for T in float double
$T __without_negative_zero($T x) { return as_$T(__is_zero(x) ? 0 : __bits(x)); }

//@ for T in float double
//@ lift
$T sinpi($T x) { return __times_sign(__without_negative_zero(__sine(__reduce_half_turns(fabs(x)), 0)), x); }

//@ for T in float double
//@ lift
$T cospi($T x) { return __without_negative_zero(__sine(__reduce_half_turns(fabs(x)), 1)); }

//@ for T in float double
//@ lift
$T tanpi($T x) {
    $T2 angle = __reduce_half_turns(fabs(x));
    if (!__is_zero(angle.lo)) return __times_sign(__tangent(angle), x);
    // The quarter turns give +0, +infinity, -0 and -infinity in turn.
    int turns = (int)angle.hi;
    return __times_sign(__negate_if(($T)(turns & 1 ? INFINITY : 0), turns & 2), x);
}
