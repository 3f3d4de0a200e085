// Atomic functions. `atomic_` is the name in OpenCL 1.1 and later, and `atom_` the name in the extensions.
// The compiler refuses those of 64 bits where the device lacks them.

//@ for P,T in atomic,int atomic,uint atom,int atom,uint atom,long atom,ulong
//@ for F,W in add,add sub,sub and,and or,or xor,xor min,min max,max xchg,exchange
$T $P_$F(volatile __generic $T *p, $T value) { return __atomic_$W(p, value); }

//@ for P,T in atomic,int atomic,uint atom,int atom,uint atom,long atom,ulong
//@ for F,W in inc,add dec,sub
$T $P_$F(volatile __generic $T *p) { return __atomic_$W(p, ($T)1); }

//@ for P,T in atomic,int atomic,uint atom,int atom,uint atom,long atom,ulong
$T $P_cmpxchg(volatile __generic $T *p, $T expected, $T value) { return __atomic_compare_exchange(p, expected, value); }

float atomic_xchg(volatile __generic float *p, float value) {
    return as_float(__atomic_exchange((volatile __generic uint *)p, as_uint(value)));
}
