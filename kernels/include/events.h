// Events from kernels to the game and to later kernels. The argument is the entity of a `ClEvents`. For a
// message such as `Bite`, <bevy_opencl/types.h> calls the type `BiteEvents`, and that needs no argument.
//
//     kernel void bite(global bcl_events *bites) {
//         global Bite *bite = bcl_push(bites, sizeof(Bite));
//         if (bite) bite->strength = 3;
//     }
//
// Names with a double underscore are private.

#ifndef BCL_EVENTS_H
#define BCL_EVENTS_H

// The events follow it. It is as large as the strictest alignment that they can have.
typedef struct {
    uint bcl__count, bcl__dropped;
    uint bcl__wrong_size; // a size that was pushed, and is not that of the events
    uint bcl__capacity, bcl__size;
    uint bcl__padding[27];
} bcl_events;

// Adds an event of `size` bytes, and returns it for the caller to fill in whole. Returns null, and
// counts the event as dropped, when this frame's or tick's events have filled the buffer.
static inline global void *bcl_push(global bcl_events *events, uint size) {
    if (size != events->bcl__size) {
        atomic_max(&events->bcl__wrong_size, size);
        return 0;
    }
    uint index = atomic_inc(&events->bcl__count);
    if (index < events->bcl__capacity) return (global char *)(events + 1) + (size_t)index * size;
    // Taken back, so that the count cannot wrap round however many are dropped.
    atomic_dec(&events->bcl__count);
    atomic_inc(&events->bcl__dropped);
    return 0;
}

// How many events the earlier kernels of this frame or tick have pushed.
static inline uint bcl_event_count(global const bcl_events *events) {
    return min(events->bcl__count, events->bcl__capacity);
}

// One of those, which has `size` bytes. Returns null if there is no such event.
static inline global const void *bcl_event(global const bcl_events *events, size_t index, uint size) {
    if (size != events->bcl__size || index >= events->bcl__capacity || index >= events->bcl__count) return 0;
    return (global const char *)(events + 1) + index * size;
}

#endif
