// Barriers under conditions that are the same for the whole group stay as they are.
kernel void sum_tiles(global const float *numbers, global float *sums, uint count) {
    local float tile[64];
    float sum = 0;
    for (uint start = 0; start < count; start += 64) {
        tile[get_local_id(0)] = numbers[start + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 64; k++) sum += tile[k];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sums[get_global_id(0)] = sum;
}
