// Texels as they lie in memory. The order and the type are constants, so all but one format drops out of the shader.
// A texel's "fields" are its stored integers, in the order of memory.

bool __is_packed(int type) {
    return type == CLK_UNORM_SHORT_565 || type == CLK_UNORM_SHORT_555 || type == CLK_UNORM_INT_101010;
}

bool __is_signed_normalized(int type) { return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16; }

// The size of one field, or of the whole texel if that is packed.
int __field_bytes(int type) {
    return type == CLK_SNORM_INT8 || type == CLK_UNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8 ? 1
        : type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32 || type == CLK_FLOAT || type == CLK_UNORM_INT_101010 ? 4
        : 2;
}

// A packed texel counts as one field.
int __field_count(int order) {
    return order == CLK_RGBA || order == CLK_BGRA || order == CLK_ARGB ? 4 : order == CLK_RG || order == CLK_RA ? 2 : 1;
}

// How many bits each channel has.
uint4 __channel_bits(int type) {
    return type == CLK_UNORM_SHORT_565 ? (uint4)(5, 6, 5, 1)
        : type == CLK_UNORM_SHORT_555  ? (uint4)(5, 5, 5, 1)
        : type == CLK_UNORM_INT_101010 ? (uint4)(10, 10, 10, 1)
        : (uint4)(8 * __field_bytes(type));
}

// The greatest value of each field, if it is unsigned.
uint4 __field_mask(int type) { return (uint4)(UINT_MAX) >> (32 - __channel_bits(type)); }

// Where red, green and blue start in a packed texel.
uint4 __packed_shifts(int type) {
    return (uint4)(__channel_bits(type).y + __channel_bits(type).z, __channel_bits(type).z, 0, 0);
}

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
    uint4 fields;
    if (__field_bytes(type) == 1) fields = __load_fields(texel, __field_count(order));
    else if (__field_bytes(type) == 2) fields = __load_fields((const __global ushort *)texel, __field_count(order));
    else fields = __load_fields((const __global uint *)texel, __field_count(order));
    return __is_packed(type) ? (fields.xxxx >> __packed_shifts(type)) & __field_mask(type) : fields;
}

void __store_texel(__global uchar *texel, int order, int type, uint4 fields) {
    if (__is_packed(type)) {
        fields <<= __packed_shifts(type);
        fields.x |= fields.y | fields.z;
    }
    if (__field_bytes(type) == 1) __store_fields(texel, __field_count(order), fields);
    else if (__field_bytes(type) == 2) __store_fields((__global ushort *)texel, __field_count(order), fields);
    else __store_fields((__global uint *)texel, __field_count(order), fields);
}

// The values of fields, for `read_imageui`, `read_imagei` and `read_imagef`.
uint4 __decode_uint(uint4 fields, int type) { return fields; }

int4 __decode_int(uint4 fields, int type) {
    return as_int4(fields << (32 - __channel_bits(type))) >> as_int4(32 - __channel_bits(type));
}

float4 __decode_float(uint4 fields, int type) {
    return type == CLK_FLOAT ? as_float4(fields)
        : type == CLK_HALF_FLOAT ? __from_half(convert_ushort4(fields))
        : __is_signed_normalized(type)
            ? max(convert_float4(__decode_int(fields, type)) * (1.0f / convert_float4(__field_mask(type) >> 1)), -1.0f)
            : convert_float4(fields) * (1.0f / convert_float4(__field_mask(type)));
}

// The fields for values, which saturate.
uint4 __encode_fields(uint4 values, int type) { return min(values, __field_mask(type)); }

uint4 __encode_fields(int4 values, int type) {
    return as_uint4(clamp(values, ~as_int4(__field_mask(type) >> 1), as_int4(__field_mask(type) >> 1)));
}

uint4 __encode_fields(float4 values, int type) {
    return type == CLK_FLOAT ? as_uint4(values)
        : type == CLK_HALF_FLOAT ? convert_uint4(__to_half(values, ROUND_rte))
        : __is_signed_normalized(type)
            ? __encode_fields(convert_int4_sat_rte(values * convert_float4(__field_mask(type) >> 1)), type)
            : __encode_fields(convert_uint4_sat_rte(values * convert_float4(__field_mask(type))), type);
}

// From the order of memory to red, green, blue and alpha. A missing colour is 0, and a missing alpha is 1.
//@ for T in float int uint
$T4 __to_rgba($T4 v, int order) {
    return order == CLK_R ? ($T4)(v.x, 0, 0, 1)
        : order == CLK_A ? ($T4)(0, 0, 0, v.x)
        : order == CLK_RG ? ($T4)(v.xy, 0, 1)
        : order == CLK_RA ? ($T4)(v.x, 0, 0, v.y)
        : order == CLK_RGB ? ($T4)(v.xyz, 1)
        : order == CLK_BGRA ? v.zyxw
        : order == CLK_ARGB ? v.yzwx
        : order == CLK_INTENSITY ? v.xxxx
        : order == CLK_LUMINANCE ? ($T4)(v.xxx, 1)
        : v;
}

//@ for T in float int uint
$T4 __from_rgba($T4 v, int order) {
    return order == CLK_A ? v.wwww : order == CLK_RA ? v.xwww : order == CLK_BGRA ? v.zyxw : order == CLK_ARGB ? v.wxyz : v;
}
