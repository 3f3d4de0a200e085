// Reading, writing and asking about images. Inside, every position has three coordinates, and a layer is the third.

int3 __position(int x) { return (int3)(x, 0, 0); }

float3 __position(float x) { return (float3)(x, 0.0f, 0.0f); }

//@ for T in int float
$T3 __position($T2 xy) { return ($T3)(xy, 0); }

//@ for T in int float
$T3 __position($T4 xyz) { return xyz.xyz; }

// Whether a position is inside the image.
//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
bool __contains(image$I_t image, int3 at) { return all(as_uint3(at) < as_uint3(__image_size(image).xyz)); }

//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
__global uchar *__texel(image$I_t image, int3 at) {
    int bytes = __field_count(__image_order(image)) * __field_bytes(__image_type(image));
    // A pitch is a whole number of texels. The mask shows the compiler that each texel is aligned.
    int2 pitch = __image_pitch(image) & -bytes;
    return __image_data(image) + at.x * bytes + at.y * pitch.x + at.z * pitch.y;
}

// The colour of a texel. Outside the image every field is zero, which gives the border's colour.
//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
//@ for T in float int uint
$T4 __fetch_$T(image$I_t image, int3 at) {
    uint4 fields = 0;
    if (__contains(image, at)) fields = __load_texel(__texel(image, at), __image_order(image), __image_type(image));
    return __reorder(__decode_$T(fields, __image_type(image)), __image_order(image));
}

// The colour of the texel that the sampler takes for `at`. It governs the first $D axes; a layer is only clamped.
//@ for I,D in 1d,1 1d_array,1 2d,2 2d_array,2 3d,3
//@ for T in float int uint
$T4 __fetch_addressed_$T(image$I_t image, uint sampler, int3 at) {
    int3 size = __image_size(image).xyz;
    return __fetch_$T(image, (int3)(0, 1, 2) < $D ? __addressed_index(at, size, sampler) : clamp(at, 0, size - 1));
}

// In what follows, $N is the length of the coordinates, and $P puts a layer last.

//@ for I,N,P in 1d,-,xyz 1d_buffer,-,xyz 1d_array,2,xzy 2d,2,xyz 2d_array,4,xyz 3d,4,xyz
//@ for F,T in f,float i,int ui,uint
$T4 read_image$F(image$I_t image, int$N at) {
    int3 position = __position(at).$P;
    __check_read(image, __contains(image, position), position);
    return __fetch_$T(image, position);
}

//@ for I,N,P in 1d,-,xyz 1d_array,2,xzy 2d,2,xyz 2d_array,4,xyz 3d,4,xyz
//@ for F,T in f,float i,int ui,uint
$T4 read_image$F(image$I_t image, sampler_t sampler, int$N at) {
    return __fetch_addressed_$T(image, (uint)sampler, __position(at).$P);
}

// Integers are never filtered.
//@ for I,N,P,D in 1d,-,xyz,1 1d_array,2,xzy,1 2d,2,xyz,2 2d_array,4,xyz,2 3d,4,xyz,3
//@ for F,T in i,int ui,uint
$T4 read_image$F(image$I_t image, sampler_t sampler, float$N at) {
    float3 position = __position(at).$P;
    float3 texel = __texel_coordinate(position, __image_size(image).xyz, (uint)sampler);
    int3 nearest = (int3)(0, 1, 2) < $D ? convert_int3_rtn(texel) : convert_int3_sat_rte(position);
    return __fetch_addressed_$T(image, (uint)sampler, nearest);
}

// Linear filtering weighs the corners of the line, square or cube of texel centres around the position.
//@ for I,N,P,D in 1d,-,xyz,1 1d_array,2,xzy,1 2d,2,xyz,2 2d_array,4,xyz,2 3d,4,xyz,3
float4 read_imagef(image$I_t image, sampler_t sampler, float$N at) {
    bool linear = (uint)sampler & CLK_FILTER_LINEAR;
    int3 sampled = (int3)(0, 1, 2) < $D;
    float3 position = __position(at).$P;
    float3 texel = __texel_coordinate(position, __image_size(image).xyz, (uint)sampler) - (linear ? 0.5f : 0.0f);
    int3 first = sampled ? convert_int3_rtn(texel) : convert_int3_sat_rte(position);
    if (!linear) return __fetch_addressed_float(image, (uint)sampler, first);

    float3 fraction = sampled ? texel - floor(texel) : (float3)(0.0f);
    float4 colour = 0.0f;
    for (int corner = 0; corner < 1 << $D; corner++) {
        int3 far = (int3)(corner, corner >> 1, corner >> 2) & 1;
        float3 weight = far != 0 ? fraction : 1.0f - fraction;
        colour += weight.x * weight.y * weight.z * __fetch_addressed_float(image, (uint)sampler, first + far);
    }
    return colour;
}

// A write outside the image is dropped.
//@ for I,N,P in 1d,-,xyz 1d_buffer,-,xyz 1d_array,2,xzy 2d,2,xyz 2d_array,4,xyz 3d,4,xyz
//@ for F,T in f,float i,int ui,uint
void write_image$F(image$I_t image, int$N at, $T4 colour) {
    int3 position = __position(at).$P;
    __check_write(image, __contains(image, position), position);
    if (__contains(image, position)) {
        uint4 fields = __encode_fields(__reorder(colour, __image_order(image)), __image_type(image));
        __store_texel(__texel(image, position), __image_order(image), __image_type(image), fields);
    }
}

//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
int get_image_width(image$I_t image) { return __image_size(image).x; }

//@ for I in 2d 2d_array 3d
int get_image_height(image$I_t image) { return __image_size(image).y; }

int get_image_depth(image3d_t image) { return __image_size(image).z; }

//@ for I in 1d_array 2d_array
size_t get_image_array_size(image$I_t image) { return __image_size(image).z; }

//@ for I in 2d 2d_array
int2 get_image_dim(image$I_t image) { return __image_size(image).xy; }

int4 get_image_dim(image3d_t image) { return __image_size(image); }

//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
int get_image_channel_data_type(image$I_t image) { return __image_type(image); }

//@ for I in 1d 1d_buffer 1d_array 2d 2d_array 3d
int get_image_channel_order(image$I_t image) { return __image_order(image); }
