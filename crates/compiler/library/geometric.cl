// Products, lengths and directions of vectors.

//@ for T in float double
$T dot($T a, $T b) { return a * b; }

//@ for T in float double
$T dot($T2 a, $T2 b) { return a.x * b.x + a.y * b.y; }

//@ for T in float double
$T dot($T3 a, $T3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

//@ for T in float double
$T dot($T4 a, $T4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

//@ for T in float double
$T3 cross($T3 a, $T3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

//@ for T in float double
$T4 cross($T4 a, $T4 b) { return ($T4)(cross(a.xyz, b.xyz), ($T)0); }

// Whether a sum of squares is finite, and at least $L, so that no term that matters has underflowed.
//@ for T,L in float,0x1p-80f double,0x1p-900
bool __squares_in_range($T sum) { return __bits(sum) - __bits($L) < INFINITE_$T - __bits($L); }

// The power of two by which to multiply a vector whose sum of squares is out of range.
//@ for T,U,D in float,100,-70 double,700,-600
int __rescaling($T sum) { return isfinite(sum) ? $U : $D; }

//@ for T in float double
//@ lift
$T __rescale($T x, int exponent) { return __opaque(x * __power_of_two_$T(exponent)); }

//@ for T in float double
$T length($T p) { return fabs(p); }

//@ for T in float double
//@ for N in 2 3 4
$T length($T$N p) {
    $T sum = dot(p, p);
    if (RELAXED_$T || __squares_in_range(sum)) return sqrt(sum);
    int exponent = __rescaling(sum);
    p = __rescale(p, exponent);
    return __rescale(sqrt(dot(p, p)), -exponent);
}

//@ for T in float double
//@ for N in - 2 3 4
$T distance($T$N a, $T$N b) { return length(a - b); }

//@ for T in float double
$T normalize($T p) { return isnan(p) ? p : sign(p); }

// In a vector that has infinite components, those count as 1 and the finite ones as 0.
//@ for T in float double
//@ lift
$T __infinite_direction($T x) { return isnan(x) ? x : copysign(($T)isinf(x), x); }

//@ for T in float double
//@ for N in 2 3 4
$T$N normalize($T$N p) {
    $T sum = dot(p, p);
    if (!__squares_in_range(sum)) {
        p = __rescale(p, __rescaling(sum));
        if (isinf(dot(p, p))) p = __infinite_direction(p);
        sum = dot(p, p);
        if (__is_zero(sum)) sum = 1;
    }
    return p * rsqrt(sum);
}

//@ for N in - 2 3 4
float fast_length(float$N p) { return sqrt(dot(p, p)); }

//@ for N in - 2 3 4
float fast_distance(float$N a, float$N b) { return fast_length(a - b); }

//@ for N in - 2 3 4
float$N fast_normalize(float$N p) {
    float sum = dot(p, p);
    return p * (sum < FLT_MIN ? 1.0f : rsqrt(sum));
}
