// A call is never a constant expression, so what is computed from it may overflow or be infinite.
fn at_run_time(word: u32) -> u32 { return word; }

// Whether something holds for any work-item of the group.
fn any_in_group(holds: bool) -> bool {
  ballot = 0u;
  workgroupBarrier();
  if holds { ballot = 1u; }
  return workgroupUniformLoad(&ballot) != 0u;
}

// A `long` is a `vec2u` whose low word is `x`. It becomes a `u64` only to meet a double or an atomic.

fn join_words(a: vec2u) -> u64 { return u64(a.x) | (u64(a.y) << 32u); }

fn split_words(a: u64) -> vec2u { return vec2u(u32(a), u32(a >> 32u)); }

fn double_from_ulong(a: vec2u) -> f64 { return f64(join_words(a)); }

fn double_from_long(a: vec2u) -> f64 { return f64(i64(join_words(a))); }

fn ulong_from_double(a: f64) -> vec2u { return split_words(u64(a)); }

fn long_from_double(a: f64) -> vec2u { return split_words(u64(i64(a))); }

fn add_ulong(a: vec2u, b: vec2u) -> vec2u {
  let sum = a + b;
  return vec2u(sum.x, sum.y + u32(sum.x < a.x));
}

fn subtract_ulong(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

fn negate_if(a: vec2u, negate: bool) -> vec2u { return select(a, subtract_ulong(vec2u(), a), negate); }

fn is_negative(a: vec2u) -> bool { return i32(a.y) < 0; }

fn less_ulong(a: vec2u, b: vec2u) -> bool { return select((a.y < b.y), (a.x < b.x), a.y == b.y); }

fn less_long(a: vec2u, b: vec2u) -> bool { return select((i32(a.y) < i32(b.y)), (a.x < b.x), a.y == b.y); }

// WGSL takes the count of a shift modulo 32.
fn shift_left_ulong(a: vec2u, count: u32) -> vec2u {
  let low = a.x << (count & 31u);
  let high = (a.y << (count & 31u)) | ((a.x >> 1u) >> (~count & 31u));
  return select(vec2u(low, high), vec2u(0u, low), count >= 32u);
}

fn shift_right_ulong(a: vec2u, count: u32) -> vec2u {
  let high = a.y >> (count & 31u);
  let low = (a.x >> (count & 31u)) | ((a.y << 1u) << (~count & 31u));
  return select(vec2u(low, high), vec2u(high, 0u), count >= 32u);
}

fn shift_right_long(a: vec2u, count: u32) -> vec2u {
  let sign = vec2u(u32(i32(a.y) >> 31u));
  return shift_right_ulong(a ^ sign, count) ^ sign;
}

// The product of the low words is taken in digits of 16 bits.
fn multiply_ulong(a: vec2u, b: vec2u) -> vec2u {
  let a_low = a.x & 0xffffu;
  let b_low = b.x & 0xffffu;
  let first = (a.x >> 16u) * b_low + ((a_low * b_low) >> 16u);
  let second = a_low * (b.x >> 16u) + (first & 0xffffu);
  let carry = (a.x >> 16u) * (b.x >> 16u) + (first >> 16u) + (second >> 16u);
  return vec2u(a.x * b.x, carry + a.x * b.y + a.y * b.x);
}

fn leading_zeros_ulong(a: vec2u) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }

// Long division, from the highest bit that the quotient can have. As in WGSL, a divisor of zero gives the dividend.
fn divide_ulong(a: vec2u, b: vec2u) -> vec2u {
  if (a.y | b.y) == 0u { return vec2u(a.x / b.x, 0u); }
  if (b.x | b.y) == 0u { return a; }
  var rest = a;
  var quotient = vec2u();
  for (var bit = i32(leading_zeros_ulong(b)) - i32(leading_zeros_ulong(a)); bit >= 0; bit--) {
    let part = shift_left_ulong(b, u32(bit));
    let fits = !less_ulong(rest, part);
    rest = select(rest, subtract_ulong(rest, part), fits);
    quotient = shift_left_ulong(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return quotient;
}

fn divide_long(a: vec2u, b: vec2u) -> vec2u {
  let quotient = divide_ulong(negate_if(a, is_negative(a)), negate_if(b, is_negative(b)));
  return negate_if(quotient, is_negative(a ^ b));
}

// Converts the top 32 bits. Their last is set if any below is, so that they round as the whole would.
fn float_from_ulong(a: vec2u) -> f32 {
  let zeros = countLeadingZeros(a.y);
  let top = shift_left_ulong(a, zeros);
  return f32(top.y | u32(top.x != 0u)) * bitcast<f32>((127u + 32u - zeros) << 23u);
}

fn float_from_long(a: vec2u) -> f32 {
  return bitcast<f32>(bitcast<u32>(float_from_ulong(negate_if(a, is_negative(a)))) | (a.y & 0x80000000u));
}

// Shifts the significand into place, and saturates as WGSL does.
fn ulong_from_float(a: f32) -> vec2u {
  if a < 0x1p32f { return vec2u(u32(a), 0u); }
  if a >= 0x1p64f { return vec2u(0xffffffffu); }
  let bits = bitcast<u32>(a);
  return shift_left_ulong(vec2u((bits & 0x7fffffu) | 0x800000u, 0u), (bits >> 23u) - 150u);
}

fn long_from_float(a: f32) -> vec2u {
  if a >= 0x1p63f { return vec2u(0xffffffffu, 0x7fffffffu); }
  return negate_if(ulong_from_float(min(abs(a), 0x1p63f)), a < 0.0);
}
