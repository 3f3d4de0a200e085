// Lays particles out as the renderer's vertex shader reads them.

#define LARGEST_HALF 65504.0f

// One work-item gives one particle its place in the depth sort: the farthest first, the dead last.
kernel void depth_keys(PARTICLES, float4 view_z, global float *keys, global uint *order) {
    uint index = get_global_id(0);
    if (index >= capacity) return;
    keys[index] = index < COUNT ? fmin(dot(view_z, (float4)(POSITION(index), 1)), FLT_MAX) : INFINITY;
    order[index] = index;
}

// One work-item packs one particle; the first also writes the two draws, of triangles and of squares.
// `places` has the first particle's place among positions and among colours, and the draws' place.
kernel void pack(PARTICLES, global const uint *sizes, Field size_field, global const uint *order, uint is_sorted,
                 global float4 *slot, ulong4 places) {
    uint place = get_global_id(0), count = COUNT;
    if (place >= capacity) return;
    if (place == 0) {
        global uint4 *draws = (global uint4 *)slot + places.z;
        draws[0] = (uint4)(3 * count, 1, 0, 0);
        draws[1] = (uint4)(6 * count, 1, 0, 0);
    }
    uint index = is_sorted ? order[place] : place;
    float4 packed = 0;
    if (place < count) packed = (float4)(POSITION(index), read_field(sizes, size_field, index, 1).x);
    // What is dead or not finite gets no size.
    slot[places.x + place] = all(isfinite(packed)) ? packed : (float4)0;
    if (LANES(color_field) != ABSENT) vstore_half4(fmin(COLOR(index), LARGEST_HALF), places.y + place, (global half *)slot);
}
