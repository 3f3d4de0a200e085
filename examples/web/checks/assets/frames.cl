#include <in_folder.h>
#include NAMED

// The one work-item adds a number from each header.
kernel void add(global uint *total) {
    *total += IN_FOLDER + NAMED_BY_MACRO;
}
