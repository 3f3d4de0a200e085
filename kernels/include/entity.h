// Entities, and the rows that they have in a mirror.
//
//     kernel void aim(global Turret *turrets, global const Enemy *enemies, global const EnemyRows *rows) {
//         global Turret *turret = &turrets[get_global_id(0)];
//         int row = bcl_row(rows, turret->target);
//         if (row >= 0) turret->aim = enemies[row].position;
//     }
//
// Names with a double underscore are private.

#ifndef BCL_ENTITY_H
#define BCL_ENTITY_H

// A `ClEntity`. Two are the same entity if they are equal.
typedef ulong bcl_entity;
#define BCL_NO_ENTITY ((bcl_entity)0)

// The first element has the number of those that follow in `bcl__row`. Each of them is for one index of an entity,
// and has its row plus one, or zero.
typedef struct {
    uint bcl__generation, bcl__row;
} bcl_rows;

// The entity's index in the mirror's buffer, or -1 if it is despawned, disabled or lacks the component.
static inline int bcl_row(global const bcl_rows *rows, bcl_entity entity) {
    uint index = ~(uint)entity;
    if (index >= rows[0].bcl__row || rows[1 + index].bcl__generation != (uint)(entity >> 32)) return -1;
    return (int)rows[1 + index].bcl__row - 1;
}

#endif
