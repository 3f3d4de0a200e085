#include <bevy_opencl/types.h> // every registered type, and `DeathEvents`
kernel void chase(global Enemy *enemies, global const EnemyEntity *entities, Player player,
                  global DeathEvents *deaths, global const uint *grid, float dt) {
    uint i = get_global_id(0);
    enemies[i].position += normalize(player.position - enemies[i].position) * dt;
    if (enemies[i].health > 0) return;
    global Death *death = bcl_push(deaths, sizeof(Death));
    if (death) *death = (Death){.place = enemies[i].position, .enemy = entities[i]};
}
kernel void loot(global const DeathEvents *deaths, global uint *gold) { // once for each death
    global const Death *death = bcl_event(deaths, get_global_id(0), sizeof(Death));
    atomic_add(gold, death->bounty);
}
