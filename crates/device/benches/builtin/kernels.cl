// The same as kernels.wgsl.

#define TILE 16

// One work-item sums the pull of every body on one.
kernel void all_pairs(global const float4 *bodies, global float4 *pulls, uint count) {
    float3 position = bodies[get_global_id(0)].xyz, pull = 0;
    for (uint other = 0; other < count; other++) {
        float4 body = bodies[other];
        float3 towards = body.xyz - position;
        float nearness = rsqrt(dot(towards, towards) + 0.01f);
        pull += towards * (body.w * nearness * nearness * nearness);
    }
    pulls[get_global_id(0)] = (float4)(pull, 0);
}

// One work-item makes one element of the product of two square matrices.
kernel void tiled_product(global const float *a, global const float *b, global float *product, uint side) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint start = 0; start < side; start += TILE) {
        a_tile[y][x] = a[row * side + start + x];
        b_tile[y][x] = b[(start + y) * side + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    product[row * side + column] = sum;
}

// One work-item adds to one number.
kernel void add(global float *numbers, uint amount) {
    numbers[get_global_id(0)] += amount;
}
