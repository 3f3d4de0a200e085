// Tests and selection. Drivers may assume that there is no NaN, so it is looked for in the bits.

//@ for T in float double
//@ for F,C in isnan,> isinf,== isfinite,<
//@ lift mask
int $F($T x) { return __magnitude(x) $C INFINITE_$T; }

//@ for T in float double
//@ lift mask
int isnormal($T x) { return __magnitude(x) - NORMAL_$T < INFINITE_$T - NORMAL_$T; }

//@ for T in float double
//@ lift mask
int signbit($T x) { return __bits(x) >= SIGN_$T; }

//@ for T in float double
//@ lift mask
int isunordered($T x, $T y) { return max(__magnitude(x), __magnitude(y)) > INFINITE_$T; }

//@ for T in float double
//@ lift mask
int isordered($T x, $T y) { return !isunordered(x, y); }

//@ for T in float double
//@ for F,C in isequal,== isgreater,> isgreaterequal,>= isless,< islessequal,<= islessgreater,!=
//@ lift mask
int $F($T x, $T y) { return isordered(x, y) & (x $C y); }

//@ for T in float double
//@ lift mask
int isnotequal($T x, $T y) { return !isequal(x, y); }

// `any` and `all` look at the top bit of each component.
//@ for T in char short int long
//@ for F in any all
int $F($T x) { return x < 0; }

//@ for T in char short int long
//@ for F,C in any,| all,&
int $F($T3 x) { return (x.x $C x.y $C x.z) < 0; }

//@ for T in char short int long
//@ for F,C in any,| all,&
//@ for N in 2 4 8 16
int $F($T$N x) { return $F(x.lo) $C $F(x.hi); }

//@ for T in char uchar short ushort int uint long ulong
//@ lift
$T bitselect($T a, $T b, $T mask) { return (a & ~mask) | (b & mask); }

//@ for T in float double
//@ lift
$T bitselect($T a, $T b, $T mask) { return as_$T(bitselect(__bits(a), __bits(b), __bits(mask))); }

// A scalar condition is true unless it is zero, and a vector's component is true if its top bit is set, as in `?:`.
//@ for T,I in char,char uchar,char short,short ushort,short int,int uint,int long,long ulong,long float,int double,long
//@ for S in - u
//@ for N in - 2 3 4 8 16
$T$N select($T$N a, $T$N b, $S$I$N condition) { return condition ? b : a; }
