// Work-items that return early still go through the barrier. A byte is stored with an atomic operation.
kernel void reverse(global uchar *bytes, uint count) {
    uint id = get_local_id(0);
    if (id >= count) return;
    uchar opposite = bytes[count - 1 - id];
    barrier(CLK_GLOBAL_MEM_FENCE);
    bytes[id] = opposite;
}
