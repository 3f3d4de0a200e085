// Reading a particle's values from the game's buffers.

#define INLINE static inline __attribute__((always_inline))

// Where one value of each particle lies in a buffer of words. As a vector, it spares the build the
// second pass that measures a struct.
#define Field uint4
#define START(field) upsample((field).y, (field).x)
#define STRIDE(field) (field).z
// How many floats it has, or one of the three below.
#define LANES(field) (field).w

#define ABSENT 0
#define SRGB_BYTES 5
#define ON_GROUND 6 // two floats, for x and z

INLINE float4 srgb_bytes_to_linear(uint word) {
    float4 color = convert_float4(as_uchar4(word)) / 255;
    float3 curved = powr((color.xyz + 0.055f) / 1.055f, (float3)2.4f);
    return (float4)(select(curved, color.xyz / 12.92f, color.xyz <= 0.04045f), color.w);
}

// The value of particle `index`, with `rest` in the lanes that the field does not have.
INLINE float4 read_field(global const uint *words, Field field, uint index, float4 rest) {
    if (LANES(field) == ABSENT) return rest;
    global const float *at = (global const float *)words + START(field) + (ulong)index * STRIDE(field);
    if (LANES(field) == 4 && (START(field) | STRIDE(field)) % 4 == 0) return *(global const float4 *)at;
    if (LANES(field) == SRGB_BYTES) return srgb_bytes_to_linear(*(global const uint *)at);
    if (LANES(field) == ON_GROUND) return (float4)(at[0], 0.0f, at[1], rest.w);
    rest.x = at[0];
    if (LANES(field) > 1) rest.y = at[1];
    if (LANES(field) > 2) rest.z = at[2];
    if (LANES(field) > 3) rest.w = at[3];
    return rest;
}

// The parameters that every kernel starts with.
#define PARTICLES \
    global const uint *positions, Field position_field, global const uint *colors, Field color_field, \
    global const uint *alive, Field alive_field, uint capacity

#define POSITION(index) read_field(positions, position_field, index, 0).xyz
// Negative and undefined values would darken or spoil what they are blended with.
#define COLOR(index) fmax(read_field(colors, color_field, index, 1), 0.0f)
#define COUNT (LANES(alive_field) == ABSENT ? capacity : min(alive[START(alive_field)], capacity))
