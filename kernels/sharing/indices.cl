// Prepares the indices of a mesh whose size the device decides.

// One work-item writes one index after `slot[0]`, which is how many are drawn. Those beyond that repeat the last
// one, or name the `hidden` vertex if that is not 0, so a renderer that draws them all draws nothing more. With no
// `indices`, the vertices are drawn in order.
kernel void pack_indices(global const uint *indices, Field index_field, global const uint *alive, Field alive_field,
                         uint capacity, uint vertices, uint per_primitive, uint is_strip, uint hidden, uint room,
                         global uint *slot) {
    uint place = get_global_id(0);
    if (place >= room) return;
    uint count = vertices == 0 ? 0 : COUNT / per_primitive * per_primitive;
    if (place == 0) slot[0] = count;

    uint index = 0;
    if (count > 0) {
        index = min(place, count - 1);
        if (LANES(index_field) != ABSENT) index = indices[START(index_field) + index];
        // Other meshes' vertices follow this one's in the renderer's buffer. The largest index restarts a strip.
        if (index != UINT_MAX || !is_strip) index = min(index, vertices - 1);
    }
    if (place >= count && hidden != 0) index = hidden;
    slot[1 + place] = index;
}
