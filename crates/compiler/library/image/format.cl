// Texels as they lie in memory, in the orders R, RG, RGBA and BGRA. A "field" is the integer that stores a channel.
// The order and the type are constants, so all but one format drops out of the shader.

int __field_count(int order) { return order == CLK_R ? 1 : order == CLK_RG ? 2 : 4; }

int __field_bytes(int type) {
    return type == CLK_SNORM_INT8 || type == CLK_UNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8 ? 1
        : type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32 || type == CLK_FLOAT ? 4
        : 2;
}

// How many bits of a word a field leaves unused.
int __spare_bits(int type) { return 32 - 8 * __field_bytes(type); }

uint __greatest_unsigned(int type) { return UINT_MAX >> __spare_bits(type); }

int __greatest_signed(int type) { return INT_MAX >> __spare_bits(type); }

bool __is_signed_normalized(int type) { return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16; }

//@ for T in uchar ushort uint
uint4 __load_fields(const __global $T *texel, int count) {
    if (count == 4) return convert_uint4(*(const __global $T4 *)texel);
    if (count == 2) return (uint4)(convert_uint2(*(const __global $T2 *)texel), 0, 0);
    return (uint4)((uint)*texel, 0, 0, 0);
}

//@ for T in uchar ushort uint
void __store_fields(__global $T *texel, int count, uint4 fields) {
    if (count == 4) *(__global $T4 *)texel = convert_$T4(fields);
    else if (count == 2) *(__global $T2 *)texel = convert_$T2(fields.xy);
    else *texel = ($T)fields.x;
}

uint4 __load_texel(const __global uchar *texel, int order, int type) {
    if (__field_bytes(type) == 1) return __load_fields(texel, __field_count(order));
    if (__field_bytes(type) == 2) return __load_fields((const __global ushort *)texel, __field_count(order));
    return __load_fields((const __global uint *)texel, __field_count(order));
}

void __store_texel(__global uchar *texel, int order, int type, uint4 fields) {
    if (__field_bytes(type) == 1) __store_fields(texel, __field_count(order), fields);
    else if (__field_bytes(type) == 2) __store_fields((__global ushort *)texel, __field_count(order), fields);
    else __store_fields((__global uint *)texel, __field_count(order), fields);
}

// The values of fields, for `read_imageui`, `read_imagei` and `read_imagef`.
uint4 __decode_uint(uint4 fields, int type) { return fields; }

int4 __decode_int(uint4 fields, int type) { return as_int4(fields << __spare_bits(type)) >> __spare_bits(type); }

float4 __decode_float(uint4 fields, int type) {
    return type == CLK_FLOAT ? as_float4(fields)
        : type == CLK_HALF_FLOAT ? __from_half(convert_ushort4(fields))
        : __is_signed_normalized(type)
            ? max(convert_float4(__decode_int(fields, type)) * (1.0f / __greatest_signed(type)), -1.0f)
            : convert_float4(fields) * (1.0f / __greatest_unsigned(type));
}

// The fields for values, which saturate.
uint4 __encode_fields(uint4 values, int type) { return min(values, __greatest_unsigned(type)); }

uint4 __encode_fields(int4 values, int type) {
    return as_uint4(clamp(values, ~__greatest_signed(type), __greatest_signed(type)));
}

uint4 __encode_fields(float4 values, int type) {
    return type == CLK_FLOAT ? as_uint4(values)
        : type == CLK_HALF_FLOAT ? convert_uint4(__to_half(values, ROUND_rte))
        : __is_signed_normalized(type)
            ? __encode_fields(convert_int4_sat_rte(values * (float)__greatest_signed(type)), type)
            : __encode_fields(convert_uint4_sat_rte(values * (float)__greatest_unsigned(type)), type);
}

// From the order of memory to red, green, blue and alpha, or back. A missing alpha is 1.
//@ for T in float int uint
$T4 __reorder($T4 channels, int order) {
    return order == CLK_BGRA ? channels.zyxw : order == CLK_RGBA ? channels : ($T4)(channels.xyz, 1);
}
