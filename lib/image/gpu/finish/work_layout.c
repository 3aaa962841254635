/* Lays out a job's work area. */
#include "image/gpu/finish/launch.h"

static size_t place(shl_work_layout *layout, size_t size) {
    size_t offset = layout->size;
    layout->size += shl_round_up(size, 256);
    return offset;
}

shl_work_layout shl_work_layout_for(shl_dimensions room, shl_dimensions largest_output) {
    const size_t sources[] = {(size_t)room.width, (size_t)room.height};
    const size_t outputs[] = {(size_t)largest_output.width, (size_t)largest_output.height};
    shl_work_layout layout = {room.width, shl_round_up(sources[0] * sources[1], 256)};
    place(&layout, 3 * layout.plane_size);
    for (int axis = 0; axis < 2; axis++) {
        layout.windows[axis] = place(&layout, outputs[axis] * 2 * sizeof(int32_t));
        /* An output has up to 4 * sources / outputs + 6 weights, and one more to fill a pair. */
        layout.weights[axis] =
            place(&layout, (4 * sources[axis] + 7 * outputs[axis]) * sizeof(int16_t));
    }
    layout.narrow = place(&layout, sources[1] * outputs[0] * sizeof(uint32_t));
    layout.canvas = place(&layout, 3 * outputs[0] * outputs[1]);
    layout.scratch = place(&layout, 3 * outputs[0] * outputs[1]);
    return layout;
}
