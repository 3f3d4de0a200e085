// Gradient noise, and the swirling flow that is its curl. Features are about one unit across, and
// each seed gives an unrelated field. Coordinates must fit in an int.
//
// Names with a double underscore are private.

#ifndef BCL_NOISE_H
#define BCL_NOISE_H

// Spreads every bit of `x` over the result.
static inline uint bcl__noise_mix(uint x) {
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}

// The unit gradient at a lattice point. The offset by a half keeps every component from being zero.
static inline float3 bcl__noise_gradient(uint3 point, uint key, int dimensions) {
    uint3 spread = point * (uint3)(0x9E3779B1u, 0x7FEB352Du, 0x846CA68Bu);
    uint bits = bcl__noise_mix(bcl__noise_mix(key + spread.x) + spread.y + spread.z);
    float3 gradient = convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023u) - 511.5f;
    if (dimensions == 2) gradient.z = 0.0f;
    return gradient * rsqrt(dot(gradient, gradient));
}

// The noise in `w` and its derivatives in `xyz`. In two dimensions, `position.z` must be zero.
static inline float4 bcl__noise(float3 position, uint seed, int dimensions) {
    float3 base = floor(position), t = position - base;
    uint3 cell = as_uint3(convert_int3(base));
    uint key = bcl__noise_mix(seed + 1);

    // A quintic fade has no first or second derivative at its ends, so the curl is smooth too.
    float3 fade = t * t * t * (t * (t * 6.0f - 15.0f) + 10.0f);
    float3 fade_slope = 30.0f * t * t * (t - 1.0f) * (t - 1.0f);

    float4 sum = 0.0f;
    for (uint i = 0; i < 1u << dimensions; i++) {
        uint3 corner = (uint3)(i, i >> 1, i >> 2) & 1u;
        float3 side = convert_float3(corner), toward = 2.0f * side - 1.0f;
        float3 weights = 1.0f - side + toward * fade;
        float weight = weights.x * weights.y * weights.z;
        float3 weight_slope = toward * fade_slope * weights.yzx * weights.zxy;

        float3 gradient = bcl__noise_gradient(cell + corner, key, dimensions);
        float ramp = dot(gradient, t - side);
        sum += (float4)(weight * gradient + weight_slope * ramp, weight * ramp);
    }
    // The sum is at most half of a cell's diagonal.
    return sum * (2.0f * rsqrt((float)dimensions));
}

// Smooth noise in [-1, 1], which is zero at whole coordinates.
static inline float bcl_noise2(float2 position, uint seed) {
    return bcl__noise((float3)(position, 0.0f), seed, 2).w;
}

static inline float bcl_noise3(float3 position, uint seed) {
    return bcl__noise(position, seed, 3).w;
}

// A velocity field with no divergence: particles that follow it neither gather nor thin out.
static inline float2 bcl_curl_noise2(float2 position, uint seed) {
    float4 slope = bcl__noise((float3)(position, 0.0f), seed, 2);
    return (float2)(slope.y, -slope.x);
}

static inline float3 bcl_curl_noise3(float3 position, uint seed) {
    // Each component of the potential has a seed of its own, and is shifted so that the three
    // lattices do not line up.
    const float3 shift = (float3)(0.31f, 0.47f, 0.73f);
    float4 x = bcl__noise(position, 3 * seed, 3);
    float4 y = bcl__noise(position + shift, 3 * seed + 1, 3);
    float4 z = bcl__noise(position + shift.zxy, 3 * seed + 2, 3);
    return (float3)(z.y - y.z, x.z - z.x, y.x - x.y);
}

#endif
