/* The tile decoder's kernels in NEON. Entropy decoding stays in plain C, which has no need of it.
 */
#include <arm_neon.h>

#include "image/kernels.h"
#include "image/tiles/dct.h"

INLINE int32x4_t weigh(const int16x4_t in[4], const short weights[4]) {
    int32x4_t sum = vmull_n_s16(in[0], weights[0]);
    for (int k = 1; k < 4; k++)
        sum = vmlal_n_s16(sum, in[k], weights[k]);
    return sum;
}

INLINE void transform_half(int16x4_t r[8], int shift) {
    const int16x4_t evens[4] = {r[0], r[4], r[2], r[6]}, odds[4] = {r[1], r[3], r[5], r[7]};
    for (int i = 0; i < 4; i++) {
        int32x4_t even = weigh(evens, shl_dct_even[i]), odd = weigh(odds, shl_dct_odd[i]);
        r[i] = vqmovn_s32(vrshlq_s32(vaddq_s32(even, odd), vdupq_n_s32(-shift)));
        r[7 - i] = vqmovn_s32(vrshlq_s32(vsubq_s32(even, odd), vdupq_n_s32(-shift)));
    }
}

/* Transforms the columns, and leaves them as rows. */
INLINE void transform(int16x8_t r[8], int shift) {
    int16x4_t low[8], high[8];
    for (int i = 0; i < 8; i++) {
        low[i] = vget_low_s16(r[i]);
        high[i] = vget_high_s16(r[i]);
    }
    transform_half(low, shift);
    transform_half(high, shift);
    for (int i = 0; i < 8; i++)
        r[i] = vcombine_s16(low[i], high[i]);
    /* Three perfect shuffles transpose eight rows. */
    for (int round = 0; round < 3; round++) {
        int16x8_t zipped[8];
        for (int i = 0; i < 4; i++) {
            zipped[2 * i] = vzip1q_s16(r[i], r[4 + i]);
            zipped[2 * i + 1] = vzip2q_s16(r[i], r[4 + i]);
        }
        for (int i = 0; i < 8; i++)
            r[i] = zipped[i];
    }
}

static void inverse_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    for (int block = 0; block < blocks; block++, to += 8) {
        int16x8_t r[8];
        for (size_t y = 0; y < 8; y++)
            r[y] = vmulq_s16(vld1q_s16(coefficients + offsets[block] + 8 * y),
                             vld1q_s16(quantiser + 8 * y));
        transform(r, SHL_DCT_COLUMN_SHIFT);
        transform(r, SHL_DCT_ROW_SHIFT);
        for (size_t y = 0; y < 8; y++)
            vst1_u8(to + y * stride, vqmovun_s16(vqaddq_s16(r[y], vdupq_n_s16(128))));
    }
}

INLINE uint16x8_t blend_rows(const uint8_t *near, const uint8_t *far) {
    return vmlal_u8(vmovl_u8(vld1_u8(far)), vld1_u8(near), vdup_n_u8(3));
}

static void upsample(uint8_t *to, const uint8_t *near, const uint8_t *far, int count,
                     bool both_ways) {
    const uint16x8_t biases[2] = {vdupq_n_u16(both_ways ? 8 : 4), vdupq_n_u16(both_ways ? 7 : 8)};
    for (int i = 0; i < count; i += 8) {
        uint16x8_t centre = vmulq_n_u16(blend_rows(near + i, far + i), 3);
        uint8x8x2_t sides;
        for (int k = 0; k < 2; k++) {
            uint16x8_t side = blend_rows(near + i + 2 * k - 1, far + i + 2 * k - 1);
            sides.val[k] = vshrn_n_u16(vaddq_u16(vaddq_u16(centre, biases[k]), side), 4);
        }
        vst2_u8(to + 2 * i, sides);
    }
}

INLINE int16x8_t less(const uint8_t *from, uint8_t amount) {
    return vreinterpretq_s16_u16(vsubl_u8(vld1_u8(from), vdup_n_u8(amount)));
}

INLINE int16x4_t green_of(int16x4_t cb, int16x4_t cr) {
    return vrshrn_n_s32(vmlal_n_s16(vmull_n_s16(cb, SHL_GREEN_FROM_CB), cr, SHL_GREEN_FROM_CR), 16);
}

static void to_rgb(uint8_t *planes, size_t stride, const uint8_t *const ycbcr[3], int count) {
    for (int i = 0; i < count; i += 8) {
        int16x8_t y = less(ycbcr[0] + i, 0), cb = less(ycbcr[1] + i, 128),
                  cr = less(ycbcr[2] + i, 128);
        int16x8_t green = vcombine_s16(green_of(vget_low_s16(cb), vget_low_s16(cr)),
                                       green_of(vget_high_s16(cb), vget_high_s16(cr)));
        const int16x8_t changes[3] = {vaddq_s16(cr, vqrdmulhq_n_s16(cr, SHL_RED_FROM_CR)),
                                      vsubq_s16(green, cr),
                                      vaddq_s16(cb, vqrdmulhq_n_s16(cb, SHL_BLUE_FROM_CB))};
        for (size_t c = 0; c < 3; c++)
            vst1_u8(planes + c * stride + i, vqmovun_s16(vaddq_s16(y, changes[c])));
    }
}

void shl_kernels_add_neon_tiles(shl_kernels *kernels) {
    kernels->inverse_dct = inverse_dct;
    kernels->upsample = upsample;
    kernels->to_rgb = to_rgb;
}
