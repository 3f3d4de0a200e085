// Loading, storing and shuffling vectors. A vector of $N is handled as two of $H.

//@ for T in char uchar short ushort int uint long ulong float double
$T2 vload2(size_t offset, const __generic $T *p) { return ($T2)(p[2 * offset], p[2 * offset + 1]); }

//@ for T in char uchar short ushort int uint long ulong float double
$T3 vload3(size_t offset, const __generic $T *p) { return ($T3)(p[3 * offset], p[3 * offset + 1], p[3 * offset + 2]); }

//@ for T in char uchar short ushort int uint long ulong float double
//@ for N,H in 4,2 8,4 16,8
$T$N vload$N(size_t offset, const __generic $T *p) {
    return ($T$N)(vload$H(2 * offset, p), vload$H(2 * offset + 1, p));
}

//@ for T in char uchar short ushort int uint long ulong float double
void vstore2($T2 data, size_t offset, __generic $T *p) {
    p[2 * offset] = data.x;
    p[2 * offset + 1] = data.y;
}

//@ for T in char uchar short ushort int uint long ulong float double
void vstore3($T3 data, size_t offset, __generic $T *p) {
    p[3 * offset] = data.x;
    p[3 * offset + 1] = data.y;
    p[3 * offset + 2] = data.z;
}

//@ for T in char uchar short ushort int uint long ulong float double
//@ for N,H in 4,2 8,4 16,8
void vstore$N($T$N data, size_t offset, __generic $T *p) {
    vstore$H(data.lo, 2 * offset, p);
    vstore$H(data.hi, 2 * offset + 1, p);
}

//@ for N in 2 3 4 8 16
float$N vload_half$N(size_t offset, const __generic half *p) {
    return __from_half(vload$N(offset, (const __generic ushort *)p));
}

// The aligned forms move whole vectors, and so whole words. A scalar is always aligned.
//@ for F,N in vload,- vloada,- vloada,2 vloada,4 vloada,8 vloada,16
float$N $F_half$N(size_t offset, const __generic half *p) {
    return __from_half(((const __generic ushort$N *)p)[offset]);
}

// Three halves take the room of four, and the fourth need not be in the buffer.
float3 vloada_half3(size_t offset, const __generic half *p) { return vload_half3(0, p + 4 * offset); }

//@ for T in float double
//@ for N in 2 3 4 8 16
//@ for R in - _rte _rtz _rtp _rtn
void vstore_half$N$R($T$N data, size_t offset, __generic half *p) {
    vstore$N(__to_half(data, ROUND$R), offset, (__generic ushort *)p);
}

//@ for T in float double
//@ for F,N in vstore,- vstorea,- vstorea,2 vstorea,4 vstorea,8 vstorea,16
//@ for R in - _rte _rtz _rtp _rtn
void $F_half$N$R($T$N data, size_t offset, __generic half *p) {
    ((__generic ushort$N *)p)[offset] = __to_half(data, ROUND$R);
}

// Three halves take the room of four, and the fourth is left as it is.
//@ for T in float double
//@ for R in - _rte _rtz _rtp _rtn
void vstorea_half3$R($T3 data, size_t offset, __generic half *p) {
    vstore3(__to_half(data, ROUND$R), 0, (__generic ushort *)p + 4 * offset);
}

// The component of x that the low bits of `index` name. Each bit picks a half, so that x stays in registers.
//@ for T in char uchar short ushort int uint long ulong float double
$T __component($T2 x, uint index) { return index & 1 ? x.hi : x.lo; }

//@ for T in char uchar short ushort int uint long ulong float double
//@ for N,H in 4,2 8,4 16,8
$T __component($T$N x, uint index) { return __component(index & $H ? x.hi : x.lo, index); }

//@ for T,I in char,char uchar,char short,short ushort,short int,int uint,int long,long ulong,long float,int double,long
//@ for M in 2 4 8 16
$T2 shuffle($T$M x, u$I2 mask) { return ($T2)(__component(x, (uint)mask.lo), __component(x, (uint)mask.hi)); }

//@ for T,I in char,char uchar,char short,short ushort,short int,int uint,int long,long ulong,long float,int double,long
//@ for M in 2 4 8 16
//@ for N in 4 8 16
$T$N shuffle($T$M x, u$I$N mask) { return ($T$N)(shuffle(x, mask.lo), shuffle(x, mask.hi)); }

//@ for T,I in char,char uchar,char short,short ushort,short int,int uint,int long,long ulong,long float,int double,long
//@ for M in 2 4 8 16
//@ for N in 2 4 8 16
$T$N shuffle2($T$M x, $T$M y, u$I$N mask) {
    return select(shuffle(x, mask), shuffle(y, mask), (mask & (u$I)$M) != (u$I)0);
}
