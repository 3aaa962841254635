/* The kernels in NEON, for 64-bit Arm. */
#include <arm_neon.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "image/kernels.h"

static void split(uint8_t *planes, size_t stride, const uint8_t *pixels, int count) {
    for (int i = 0; i < count; i += 16) {
        uint8x16x4_t channels = vld4q_u8(pixels + 4 * i);
        for (size_t c = 0; c < 3; c++)
            vst1q_u8(planes + c * stride + i, channels.val[c]);
    }
}

static void interleave(uint8_t *pixels, const uint8_t *const planes[3], int count) {
    for (int i = 0; i < count; i += 16) {
        uint8x16x3_t channels = {
            {vld1q_u8(planes[0] + i), vld1q_u8(planes[1] + i), vld1q_u8(planes[2] + i)}};
        vst3q_u8(pixels + 3 * i, channels);
    }
}

INLINE int16x8_t widen(uint8x8_t bytes) {
    return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

INLINE uint8x8_t narrow_sums(int32x4_t low, int32x4_t high) {
    return vqmovn_u16(
        vcombine_u16(vqrshrun_n_s32(low, SHL_WEIGHT_BITS), vqrshrun_n_s32(high, SHL_WEIGHT_BITS)));
}

/* Eight outputs whose sources, for one pair of taps, lie within `span` bytes: 32 or 64. */
INLINE void resample_eight(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                           int rows, uint8x16_t pick, const int16_t *weights, size_t pairs,
                           int span) {
    for (int row = 0; row < rows; row++, to += to_stride, from += from_stride) {
        int32x4_t low = vdupq_n_s32(0), high = low;
        for (size_t pair = 0; pair < pairs; pair++) {
            uint8x16_t sources = span == 32 ? vqtbl2q_u8(vld1q_u8_x2(from + 2 * pair), pick)
                                            : vqtbl4q_u8(vld1q_u8_x4(from + 2 * pair), pick);
            int16x8x2_t w = vld2q_s16(weights + 2 * SHL_FILTER_BLOCK * pair);
            int16x8_t taps[2] = {widen(vget_low_u8(sources)), widen(vget_high_u8(sources))};
            for (int k = 0; k < 2; k++) {
                low = vmlal_s16(low, vget_low_s16(taps[k]), vget_low_s16(w.val[k]));
                high = vmlal_high_s16(high, taps[k], w.val[k]);
            }
        }
        vst1_u8(to, narrow_sums(low, high));
    }
}

static void resample_across(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                            int rows, const shl_filter *filter) {
    if (!shl_filter_spans(filter, 8, 64)) {
        shl_resample_across(to, to_stride, from, from_stride, rows, filter);
        return;
    }
    for (int x = 0; x < filter->outputs; x += 8) {
        const int32_t *starts = filter->starts + x;
        int first = SHL_MIN(starts[0], starts[7]);
        uint8_t pick[16];
        for (int i = 0; i < 16; i++)
            pick[i] = (uint8_t)(starts[i % 8] - first + i / 8);
        const int16_t *weights = shl_filter_pair(filter, x, 0);
        size_t pairs = (size_t)filter->pairs;
        if (abs(starts[7] - starts[0]) <= 30)
            resample_eight(to + x, to_stride, from + first, from_stride, rows, vld1q_u8(pick),
                           weights, pairs, 32);
        else
            resample_eight(to + x, to_stride, from + first, from_stride, rows, vld1q_u8(pick),
                           weights, pairs, 64);
    }
}

static void add_up(uint8_t *bytes, int count, uint8_t before) {
    uint8x16_t zeros = vdupq_n_u8(0), sums = vdupq_n_u8(before);
    for (int i = 0; i < count; i += 16) {
        uint8x16_t v = vld1q_u8(bytes + i);
        v = vaddq_u8(v, vextq_u8(zeros, v, 15));
        v = vaddq_u8(v, vextq_u8(zeros, v, 14));
        v = vaddq_u8(v, vextq_u8(zeros, v, 12));
        v = vaddq_u8(v, vextq_u8(zeros, v, 8));
        sums = vaddq_u8(v, vdupq_laneq_u8(sums, 15));
        vst1q_u8(bytes + i, sums);
    }
}

static void resample_down(uint8_t *to, const uint8_t *from, size_t stride, int width,
                          const shl_filter *filter, int output) {
    const int16_t *weights = shl_filter_pair(filter, output, 0);
    size_t taps = (size_t)filter->counts[output];
    for (int x = 0; x < width; x += 16) {
        int32x4_t sums[4] = {vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0)};
        for (size_t tap = 0; tap < taps; tap++) {
            int16_t weight = weights[tap / 2 * 2 * SHL_FILTER_BLOCK + tap % 2];
            for (int k = 0; k < 2; k++) {
                int16x8_t values = widen(vld1_u8(from + tap * stride + x + 8 * k));
                sums[2 * k] = vmlal_n_s16(sums[2 * k], vget_low_s16(values), weight);
                sums[2 * k + 1] = vmlal_high_n_s16(sums[2 * k + 1], values, weight);
            }
        }
        vst1q_u8(to + x, vcombine_u8(narrow_sums(sums[0], sums[1]), narrow_sums(sums[2], sums[3])));
    }
}

INLINE uint16x4_t to_bf16(float32x4_t values) {
    uint32x4_t bits = vreinterpretq_u32_f32(values);
    uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
    return vaddhn_u32(bits, vaddq_u32(odd, vdupq_n_u32(0x7fff)));
}

INLINE void convert_eight(void *to, shl_dtype dtype, const uint8_t *from, const shl_norm *norm,
                          int phase) {
    uint16x8_t words = vmovl_u8(vld1_u8(from));
    for (int k = 0; k < 2; k++) {
        float32x4_t values =
            vcvtq_f32_u32(k ? vmovl_high_u16(words) : vmovl_u16(vget_low_u16(words)));
        values = vaddq_f32(vmulq_f32(values, vld1q_f32(norm->scale + phase + 4 * k)),
                           vld1q_f32(norm->bias + phase + 4 * k));
        if (dtype == SHL_F32)
            vst1q_f32((float *)to + 4 * k, values);
        else
            vst1_u16((uint16_t *)to + 4 * k, dtype == SHL_F16
                                                 ? vreinterpret_u16_f16(vcvt_f16_f32(values))
                                                 : to_bf16(values));
    }
}

#include "image/convert_loop.h"

void shl_kernels_add_neon(shl_kernels *kernels) {
    shl_kernels_add_neon_tiles(kernels);
    kernels->split = split;
    kernels->interleave = interleave;
    kernels->resample_across = resample_across;
    kernels->add_up = add_up;
    kernels->resample_down = resample_down;
    kernels->convert = convert;
}
