// The kernel of an effect that has none of its own.

#include <bevy_opencl/effect.h>

// One work-item bears or moves one particle.
kernel void advance(BCL_EFFECT) {
    bcl_particle it = bcl_begin();
    while (bcl_step(&it)) {
    }
}
