#include <bevy_opencl/random.h>
#include <bevy_opencl/types.h>

#define GROWTH 3.0f

// One work-item grows one enemy, or shrinks a dead one. An enemy of size 0 starts again at a random place.
kernel void grow(global Enemy *enemies, float side, uint tick, float dt) {
    uint i = get_global_id(0);
    Enemy enemy = enemies[i];
    if (enemy.size == 0.0f) enemy = (Enemy){.position = side * bcl_random_uniform(1, i, tick).xy, .is_alive = 1};
    enemy.size = clamp(enemy.size + (enemy.is_alive ? GROWTH : -GROWTH) * dt, 0.0f, 1.0f);
    enemies[i] = enemy;
}
