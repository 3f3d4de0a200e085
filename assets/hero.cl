#include <bevy_opencl/types.h>
#include <bevy_opencl/world.h>

#define SPEED 9.0f
#define RADIUS 0.7f

// One work-item moves the hero, who slides along the walls.
kernel void walk(global Hero *hero, global const bcl_world *world, Controls controls, float dt) {
    float3 place = (float3)(hero->position.x, 0.0f, hero->position.y);
    float3 motion = (float3)(controls.walk.x, 0.0f, controls.walk.y) * SPEED * dt;
    hero->position = bcl_move_and_slide(world, place, RADIUS, motion).position.xz;
}
