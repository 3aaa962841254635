/* The inverse DCT at any of the sizes that a block can be decoded at. */
#pragma once

#include "image/kernels.h"

/* As the kernel `inverse_dct`, but each block gives `side` samples both ways: 8, 4, 2 or 1. */
void shl_transform_blocks(const shl_kernels *kernels, int side, uint8_t *to, size_t stride,
                          const int16_t *coefficients, const uint32_t *offsets, int blocks,
                          const int16_t quantiser[64]);
