/* The `convert` kernel, around the convert_eight that the including file has defined. */
#pragma once

INLINE void convert_as(uint8_t *to, shl_dtype dtype, const uint8_t *from, int count,
                       const shl_norm *norm) {
    size_t size = dtype == SHL_F32 ? 4 : 2;
    int phase = 0;
    for (; count >= 8; count -= 8, from += 8, to += 8 * size) {
        convert_eight(to, dtype, from, norm, phase);
        phase = phase + 8 == SHL_NORM_PERIOD ? 0 : phase + 8;
    }
    if (count) {
        float last[8];
        convert_eight(last, dtype, from, norm, phase);
        memcpy(to, last, (size_t)count * size);
    }
}

static void convert(void *to, shl_dtype dtype, const uint8_t *from, int count,
                    const shl_norm *norm) {
    if (dtype == SHL_F32)
        convert_as(to, SHL_F32, from, count, norm);
    else if (dtype == SHL_F16)
        convert_as(to, SHL_F16, from, count, norm);
    else
        convert_as(to, SHL_BF16, from, count, norm);
}
