// The common functions of floating-point numbers.

// OpenCL leaves these undefined for NaN, unlike `fmin` and `fmax`.
//@ for T in float double
//@ for F in min max
//@ lift
$T $F($T x, $T y) { return __wgsl_$F(x, y); }

//@ for T in float double
//@ lift
$T clamp($T x, $T least, $T most) { return fmin(fmax(x, least), most); }

//@ for T in float double
//@ lift
$T degrees($T angle) { return angle * ($T)57.295779513082320877; }

//@ for T in float double
//@ lift
$T radians($T angle) { return angle * ($T)0.017453292519943295769; }

//@ for T in float double
//@ lift
$T mix($T x, $T y, $T a) { return x + (y - x) * a; }

//@ for T in float double
//@ lift
$T step($T edge, $T x) { return x < edge ? 0.0f : 1.0f; }

//@ for T in float double
//@ lift
$T smoothstep($T start, $T end, $T x) {
    $T t = min(max((x - start) / (end - start), ($T)0), ($T)1);
    return t * t * (3 - 2 * t);
}

//@ for T in float double
//@ lift
$T sign($T x) { return isnan(x) ? 0 : __is_zero(x) ? x : copysign(($T)1, x); }
