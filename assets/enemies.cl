#include <bevy_opencl/types.h>

// One work-item steers one enemy towards the player.
kernel void chase(global Enemy *enemies, Player player, float dt) {
    global Enemy *enemy = &enemies[get_global_id(0)];
    float2 wanted = 140.0f * normalize(player.position - enemy->position);
    enemy->velocity = mix(enemy->velocity, wanted, dt);
    enemy->position += enemy->velocity * dt;
}
