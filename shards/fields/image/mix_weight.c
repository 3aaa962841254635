/* The share of a mixed row's own sample, as its leader, an image field, has drawn it. */
#include <string.h>

#include "fields/image/image.h"

static shl_status fill(const shl_output *output, const shl_row *row, shl_error *error) {
    const shl_image_choice *choice = shl_choice_of(output, row->draw);
    memcpy(shl_row_memory(output, row), &choice->mixture.weight, sizeof choice->mixture.weight);
    return SHL_OK;
}

const shl_kind shl_mix_weight_kind = {.tag = 4, .fill = fill};
