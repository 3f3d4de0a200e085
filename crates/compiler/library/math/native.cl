// The `native_` functions, which are the hardware's, and the `half_` functions.

//@ for F,W in sin,sin cos,cos tan,tan exp2,exp2 log2,log2 sqrt,sqrt rsqrt,inverseSqrt
//@ lift
float native_$F(float x) { return __wgsl_$W(x); }

//@ lift
float native_exp(float x) { return __wgsl_exp2(x * M_LOG2E_F); }

//@ lift
float native_exp10(float x) { return __wgsl_exp2(x * (M_LN10_F * M_LOG2E_F)); }

//@ lift
float native_log(float x) { return __wgsl_log2(x) * M_LN2_F; }

//@ lift
float native_log10(float x) { return __wgsl_log2(x) * (M_LN2_F * M_LOG10E_F); }

//@ lift
float native_powr(float x, float y) { return __wgsl_exp2(y * __wgsl_log2(x)); }

//@ lift
float native_divide(float x, float y) { return __divide(x, y); }

//@ lift
float native_recip(float x) { return __divide(1.0f, x); }

// These need 11 good bits and the special values, which the hardware does not promise near a zero of the function.
//@ for F in sin cos tan exp exp2 exp10 log log2 log10 sqrt rsqrt
//@ lift
float half_$F(float x) { return $F(x); }

//@ lift
float half_powr(float x, float y) { return powr(x, y); }

//@ lift
float half_divide(float x, float y) { return x / y; }

//@ lift
float half_recip(float x) { return 1.0f / x; }
