// Moves one field of each element between a buffer of structs and a buffer of its own. All places count `SCALAR`s.

// One work-item copies one field, of `width` scalars.
kernel void copy_field(global const SCALAR *source, ulong source_start, uint source_stride, global SCALAR *target,
                       ulong target_start, uint target_stride, uint width, uint length) {
    size_t i = get_global_id(0);
    if (i >= length) return;
    size_t from = (size_t)source_start + i * source_stride, to = (size_t)target_start + i * target_stride;
    for (uint part = 0; part < width; part++) target[to + part] = source[from + part];
}
