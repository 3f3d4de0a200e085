#include <bevy_opencl/types.h>

// One work-item reports one enemy, if it touches the player or the shield.
kernel void touch(global const Enemy *enemies, global const EnemyEntity *entities, global TouchEvents *touches,
                  Player player, Shield shield) {
    size_t i = get_global_id(0);
    float gap = distance(enemies[i].position, player.position);
    if (gap > fmax(shield.radius, 14.0f)) return;
    global Touch *it = bcl_push(touches, sizeof(Touch));
    if (it) *it = (Touch){.enemy = entities[i], .kills = gap < shield.radius, .bites = gap >= shield.radius};
}
