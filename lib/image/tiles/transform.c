/* The two smallest sizes take only sums of four coefficients, or one, and need no kernels. */
#include "image/tiles/transform.h"

#include "image/formulas.h"

static uint8_t to_sample(int eightfold) {
    return shl_to_byte((eightfold + 128 * 8 + 4) >> 3);
}

static int dequantised(const int16_t *block, const int16_t *quantiser, size_t place) {
    return (int16_t)(block[place] * quantiser[place]);
}

void shl_transform_blocks(const shl_kernels *kernels, int side, uint8_t *to, size_t stride,
                          const int16_t *coefficients, const uint32_t *offsets, int blocks,
                          const int16_t quantiser[64]) {
    if (side >= 4) {
        (side == 8 ? kernels->inverse_dct : kernels->halved_dct)(to, stride, coefficients, offsets,
                                                                 blocks, quantiser);
        return;
    }
    const uint8_t *order = kernels->block_order;
    size_t down_place = order[2], both_place = order[4];
    for (int i = 0; i < blocks; i++, to += side) {
        const int16_t *block = coefficients + offsets[i];
        int mean = dequantised(block, quantiser, 0);
        if (side == 1) {
            *to = to_sample(mean);
            continue;
        }
        int across = dequantised(block, quantiser, 1),
            down = dequantised(block, quantiser, down_place),
            both = dequantised(block, quantiser, both_place);
        to[0] = to_sample(mean + down + (across + both));
        to[1] = to_sample(mean + down - (across + both));
        to[stride] = to_sample(mean - down + (across - both));
        to[stride + 1] = to_sample(mean - down - (across - both));
    }
}
