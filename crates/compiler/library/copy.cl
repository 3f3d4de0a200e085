// Copies between global and local memory. The work-items share the elements out and copy them at once, so waiting for
// a copy is waiting for the rest of the group.

size_t __group_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

size_t __index_in_group(void) {
    return get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}

// The stride belongs to the side that is global: $A is that of the destination, and $B that of the source.
// A vector of 3 is copied as one of 4.
//@ for T in char uchar short ushort int uint long ulong float double
//@ for N,M in -,- 2,2 3,4 4,4 8,8 16,16
//@ for D,S,A,B in __local,__global,1,stride __global,__local,stride,1
event_t async_work_group_strided_copy($D $T$N *to, const $S $T$N *from, size_t count, size_t stride, event_t event) {
    for (size_t i = __index_in_group(); i < count; i += __group_items()) {
        (($D $T$M *)to)[i * $A] = ((const $S $T$M *)from)[i * $B];
    }
    return event;
}

//@ for T in char uchar short ushort int uint long ulong float double
//@ for N in - 2 3 4 8 16
//@ for D,S in __local,__global __global,__local
event_t async_work_group_copy($D $T$N *to, const $S $T$N *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1, event);
}

void wait_group_events(int count, __generic event_t *events) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// A hint, which WGSL has no way to give.
void prefetch(const __global void *p, size_t count) {}
