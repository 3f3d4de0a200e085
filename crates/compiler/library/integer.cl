// The integer functions. Arithmetic that may overflow is done on the unsigned type $U.

//@ for T,U in char,uchar uchar,uchar short,ushort ushort,ushort int,uint uint,uint long,ulong ulong,ulong
//@ lift
$U abs($T x) { return x < 0 ? -($U)x : ($U)x; }

//@ for T,U in char,uchar uchar,uchar short,ushort ushort,ushort int,uint uint,uint long,ulong ulong,ulong
//@ lift
$U abs_diff($T x, $T y) { return x < y ? ($U)y - ($U)x : ($U)x - ($U)y; }

//@ for T in char uchar short ushort int uint long ulong
//@ for F,C in min,< max,>
//@ lift
$T $F($T x, $T y) { return y $C x ? y : x; }

//@ for T in char uchar short ushort int uint long ulong
//@ lift
$T clamp($T x, $T least, $T most) { return min(max(x, least), most); }

// The sum has overflowed if its sign is that of neither term.
//@ for T in char short int long
//@ lift
$T add_sat($T x, $T y) {
    $T sum = (u$T)x + (u$T)y;
    if (((sum ^ x) & (sum ^ y)) >= 0) return sum;
    return x < 0 ? MIN_$T : MAX_$T;
}

//@ for T in char short int long
//@ lift
$T sub_sat($T x, $T y) {
    $T difference = (u$T)x - (u$T)y;
    if (((x ^ y) & (x ^ difference)) >= 0) return difference;
    return x < 0 ? MIN_$T : MAX_$T;
}

//@ for U in uchar ushort uint ulong
//@ lift
$U add_sat($U x, $U y) { return x + min(y, ($U)~x); }

//@ for U in uchar ushort uint ulong
//@ lift
$U sub_sat($U x, $U y) { return x - min(x, y); }

//@ for T in char uchar short ushort int uint long ulong
//@ for F,C in hadd,& rhadd,|
//@ lift
$T $F($T x, $T y) { return (x >> 1) + (y >> 1) + ((x $C y) & 1); }

//@ for T,U,B in char,uchar,8 uchar,uchar,8 short,ushort,16 ushort,ushort,16 int,uint,32 uint,uint,32
//@ lift
$T clz($T x) { return __wgsl_countLeadingZeros((uint)($U)x) - (32 - $B); }

//@ for T in long ulong
//@ lift
$T clz($T x) { return (uint)(x >> 32) != 0 ? clz((uint)(x >> 32)) : 32 + clz((uint)x); }

//@ for T,U in char,uchar uchar,uchar short,ushort ushort,ushort int,uint uint,uint
//@ lift
$T popcount($T x) { return __wgsl_countOneBits((uint)($U)x); }

//@ for T in long ulong
//@ lift
$T popcount($T x) { return popcount((uint)(x >> 32)) + popcount((uint)x); }

//@ for T,B in char,8 short,16 int,32 long,64
//@ for S in - u
//@ lift
$S$T rotate($S$T x, $S$T count) { return ((u$T)x << (count & ($B - 1))) | ((u$T)x >> (-(u$T)count & ($B - 1))); }

// $W is twice as wide as $T.
//@ for T,W,B in char,short,8 short,int,16 int,long,32
//@ for S in - u
//@ lift
$S$W upsample($S$T high, u$T low) { return ((u$W)high << $B) | low; }

//@ for T,W,B in char,short,8 short,int,16 int,long,32
//@ for S in - u
//@ lift
$S$T mul_hi($S$T x, $S$T y) { return (($S$W)x * ($S$W)y) >> $B; }

// Long multiplication, with digits of 32 bits.
//@ lift
ulong mul_hi(ulong x, ulong y) {
    ulong x_low = (uint)x, x_high = x >> 32, y_low = (uint)y, y_high = y >> 32;
    ulong first = x_high * y_low + ((x_low * y_low) >> 32);
    ulong second = x_low * y_high + (uint)first;
    return x_high * y_high + (first >> 32) + (second >> 32);
}

// Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high word.
//@ lift
long mul_hi(long x, long y) { return mul_hi((ulong)x, (ulong)y) - (x < 0 ? y : 0) - (y < 0 ? x : 0); }

//@ for T in char short int long
//@ for S in - u
//@ lift
$S$T mad_hi($S$T x, $S$T y, $S$T z) { return (u$T)mul_hi(x, y) + (u$T)z; }

//@ for T,W in char,int uchar,uint short,int ushort,uint int,long uint,ulong
//@ lift
$T mad_sat($T x, $T y, $T z) { return convert_$T_sat(($W)x * ($W)y + ($W)z); }

//@ lift
ulong mad_sat(ulong x, ulong y, ulong z) { return mul_hi(x, y) != 0 ? ULONG_MAX : add_sat(x * y, z); }

// The sum of 128 bits fits if its high word only repeats the sign of the low one.
//@ lift
long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    if (high == (long)low >> 63) return low;
    return high < 0 ? LONG_MIN : LONG_MAX;
}

// OpenCL defines these only for factors of 24 bits, and WGSL has no cheaper product for them.
//@ for T in int uint
//@ lift
$T mul24($T x, $T y) { return (uint)x * (uint)y; }

//@ for T in int uint
//@ lift
$T mad24($T x, $T y, $T z) { return (uint)x * (uint)y + (uint)z; }
