// Random numbers without state: each draw is a function of a seed, an item and a draw number.
//
//     float4 u = bcl_random_uniform(seed, get_global_id(0), frame);
//
// The same three numbers give the same bits in every function here, so draws that must be
// independent need different `draw` numbers. Integer and uniform draws are identical on every
// device; the others agree to rounding.

#ifndef BCL_RANDOM_H
#define BCL_RANDOM_H

// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
static inline uint4 bcl_philox(uint4 counter, uint2 key) {
    const int rounds = 10;
    const ulong first_multiplier = 0xD2511F53u, second_multiplier = 0xCD9E8D57u;
    const uint2 key_step = (uint2)(0x9E3779B9u, 0xBB67AE85u);
    for (int i = 0; i < rounds; i++) {
        ulong first = first_multiplier * counter.x, second = second_multiplier * counter.z;
        counter = (uint4)((uint)(second >> 32) ^ counter.y ^ key.x, (uint)second,
                          (uint)(first >> 32) ^ counter.w ^ key.y, (uint)first);
        key += key_step;
    }
    return counter;
}

// 128 random bits.
static inline uint4 bcl_random_bits(ulong seed, ulong item, ulong draw) {
    uint4 counter = (uint4)((uint)item, (uint)(item >> 32), (uint)draw, (uint)(draw >> 32));
    return bcl_philox(counter, (uint2)((uint)seed, (uint)(seed >> 32)));
}

// An integer below `bound`, or 0 if that is 0. Scaling 64 bits keeps the bias under 2^-32.
static inline uint bcl_random_below(ulong seed, ulong item, ulong draw, uint bound) {
    uint4 bits = bcl_random_bits(seed, item, draw);
    return (uint)(((ulong)bits.x * bound + ((ulong)bits.y * bound >> 32)) >> 32);
}

// Four independent numbers in [0, 1), each from the 24 bits that a float holds exactly.
static inline float4 bcl_random_uniform(ulong seed, ulong item, ulong draw) {
    return convert_float4(bcl_random_bits(seed, item, draw) >> 8) * 0x1p-24f;
}

// Four independent numbers with mean 0 and deviation 1, by the Box-Muller transform.
static inline float4 bcl_random_gaussian(ulong seed, ulong item, ulong draw) {
    float4 u = bcl_random_uniform(seed, item, draw);
    float2 radius = sqrt(-2.0f * log(1.0f - u.xy)), angle = 2.0f * M_PI_F * u.zw;
    return (float4)(radius * cos(angle), radius * sin(angle));
}

// A unit vector, with every direction equally likely.
static inline float3 bcl_random_on_sphere(ulong seed, ulong item, ulong draw) {
    float4 u = bcl_random_uniform(seed, item, draw);
    float radius = 2.0f * sqrt(u.x * (1.0f - u.x)), angle = 2.0f * M_PI_F * u.y;
    return (float3)(radius * cos(angle), radius * sin(angle), 1.0f - 2.0f * u.x);
}

#endif
