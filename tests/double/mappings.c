// Mappings at addresses that are not aligned, which the specification allows.
#include "double.h"

typedef struct Copy {
    Ptr original;
    size_t size;
    struct Copy *next;
    _Alignas(16) char bytes[];
} Copy;

static Copy *copies;

Ptr misalign(Ptr address, size_t size) {
    Copy *copy = malloc(sizeof *copy + 1 + size);
    lock();
    *copy = (Copy){address, size, copies};
    copies = copy;
    unlock();
    return memcpy(copy->bytes + 1, address, size);
}

Ptr realign(Ptr address) {
    lock();
    Copy **link = &copies;
    while (*link && (*link)->bytes + 1 != address) link = &(*link)->next;
    Copy *copy = *link;
    if (copy) {
        address = memcpy(copy->original, address, copy->size);
        *link = copy->next;
        free(copy);
    }
    unlock();
    return address;
}
