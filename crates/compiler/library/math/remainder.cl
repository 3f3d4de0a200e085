// Remainders, which are exact: long division of the significands.

// x - n * y, where n is x / y rounded to the nearest integer or towards zero. `quotient` gets the low bits of |n|.
//@ for T,I in float,int double,long
$T __remainder($T x, $T y, bool nearest, __private uint *quotient) {
    // So many bits of the quotient can be estimated at once, and be off by at most 1.
    const int digit_bits = 20;

    *quotient = 0;
    if (!isfinite(x) || isnan(y) || __is_zero(y)) return NAN;
    int bits_left = __exponent(x) - __exponent(y) + 1;
    if (__is_zero(x) || isinf(y) || bits_left < 0) return x;

    $I rest = __significand(x), divisor = 2 * __significand(y);
    $T reciprocal = __divide(($T)1, ($T)divisor);
    uint digits = 0;
    while (bits_left > 0) {
        int step = min(bits_left, digit_bits);
        int digit = (int)(($T)rest * reciprocal * __power_of_two_$T(step));
        // Both terms overflow, and their difference does not.
        rest = ((u$I)rest << step) - (u$I)digit * (u$I)divisor;
        int correction = rest < 0 ? -1 : rest >= divisor ? 1 : 0;
        rest -= correction * divisor;
        digits = (digits << step) + digit + correction;
        bits_left -= step;
    }

    bool round_up = nearest && 2 * rest + (digits & 1) > divisor;
    *quotient = round_up ? digits + 1 : digits;
    if (round_up) rest = divisor - rest;
    return __compose((u$I)rest, __exponent(y) - FRACTION_BITS_$T - 1, signbit(x) != round_up);
}

//@ for T in float double
//@ for F,N in fmod,false remainder,true
//@ lift
$T $F($T x, $T y) {
    uint quotient;
    return __remainder(x, y, $N, &quotient);
}

//@ for T in float double
//@ lift
$T remquo($T x, $T y, __generic int *quotient) {
    const uint seven_bits = 0x7f;
    uint digits;
    $T rest = __remainder(x, y, true, &digits);
    int low = digits & seven_bits;
    *quotient = signbit(x) != signbit(y) ? -low : low;
    return rest;
}
