/* The size of extents: large enough for large reads, and such that all ranks own as many. */
#include "shared/extents.h"

enum {
    SMALLEST = 8 << 20, /* if there is room */
    LARGEST = 16 << 20,
    MOST_SOURCES = 64 /* in one, on average, since they are read one after another */
};

shl_extents shl_extents_make(uint64_t total, size_t sources, int world, uint64_t bytes) {
    uint64_t pages = SHL_MAX(total / SHL_PAGE, 1), room = SHL_MAX(bytes / SHL_PAGE, 1);
    uint64_t largest = SHL_MIN(shl_divide_up(pages * MOST_SOURCES, sources), LARGEST / SHL_PAGE);
    uint64_t share = shl_divide_up(pages, (uint64_t)world), kept = SHL_MIN(share, room);
    uint64_t each = SHL_MAX(shl_divide_up(kept, largest), 1), size = shl_divide_up(kept, each);
    if (each * size > room)
        size = kept / each;
    else if (each == 1)
        size = SHL_MAX(size, SHL_MIN(SHL_MIN(room, largest), SMALLEST / SHL_PAGE));
    return (shl_extents){total, size * SHL_PAGE, shl_divide_up(pages, size), room / size, world};
}
