/* The tile decoder's kernels in AVX2. */
#include "image/tiles/entropy_lanes.h"
#include "image/x86/halved_dct.h"
#include "image/x86/pixels.h"

INLINE uint32_t find_bytes(const uint8_t *from, int value) {
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(load(from), _mm256_set1_epi8((char)value)));
}

static const uint8_t *skip_markers(const uint8_t *from, const uint8_t *end, size_t count) {
    for (; end - from > 32; from += 32) {
        uint32_t markers = find_bytes(from, 0xff) & ~find_bytes(from + 1, 0);
        size_t found = (size_t)__builtin_popcount(markers);
        if (found >= count)
            return from + __builtin_ctz(_pdep_u32(1U << (count - 1), markers)) + 2;
        count -= found;
    }
    return shl_skip_markers(from, end, count);
}

static const uint8_t *unstuff(uint8_t **to, const uint8_t *from, const uint8_t *end) {
    uint8_t *out = *to;
    while (end - from > 32) {
        store(out, load(from));
        uint32_t ffs = find_bytes(from, 0xff);
        if (!ffs) {
            from += 32;
            out += 32;
            continue;
        }
        int plain = __builtin_ctz(ffs);
        from += plain + 2;
        out += plain + 1;
        if (from[-1] != 0) {
            *to = out - 1;
            return from;
        }
    }
    *to = out;
    return shl_unstuff(to, from, end);
}

static void inverse_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                        const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    for (int block = 0; block < blocks; block += 2, to += 16) {
        const __m128i *left = (const void *)(coefficients + offsets[block]);
        const __m128i *right = (const void *)(coefficients + offsets[block + 1]);
        vector r[8];
        for (size_t y = 0; y < 8; y++)
            r[y] = _mm256_mullo_epi16(_mm256_loadu2_m128i(right + y, left + y),
                                      _mm256_broadcastsi128_si256(((const __m128i *)quantiser)[y]));
        transform_blocks(r);
        for (size_t i = 0; i < 4; i++)
            _mm256_storeu2_m128i((void *)(to + (2 * i + 1) * stride), (void *)(to + 2 * i * stride),
                                 _mm256_permute4x64_epi64(r[i], _MM_SHUFFLE(3, 1, 2, 0)));
    }
}

INLINE vector load_lowest(const int16_t *block) {
    return _mm256_permute4x64_epi64(_mm256_unpacklo_epi64(load(block), load(block + 16)),
                                    _MM_SHUFFLE(3, 1, 2, 0));
}

static void halved_dct(uint8_t *to, size_t stride, const int16_t *coefficients,
                       const uint32_t *offsets, int blocks, const int16_t quantiser[64]) {
    const vector factors = _mm256_slli_epi16(load_lowest(quantiser), 3);
    for (int block = 0; block < blocks; block += 4, to += 16) {
        vector lowest[4];
        for (int i = 0; i < 4; i++)
            lowest[i] = _mm256_mullo_epi16(load_lowest(coefficients + offsets[block + i]), factors);
        store_halved(to, stride, lowest);
    }
}

INLINE vector blend_rows(const uint8_t *near, const uint8_t *far) {
    vector close = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)near));
    vector distant = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)far));
    return _mm256_add_epi16(_mm256_mullo_epi16(close, _mm256_set1_epi16(3)), distant);
}

static void upsample(uint8_t *to, const uint8_t *near, const uint8_t *far, int count,
                     bool both_ways) {
    const vector left_bias = _mm256_set1_epi16(both_ways ? 8 : 4);
    const vector right_bias = _mm256_set1_epi16(both_ways ? 7 : 8);
    for (int i = 0; i < count; i += 16) {
        vector centre = _mm256_mullo_epi16(blend_rows(near + i, far + i), _mm256_set1_epi16(3));
        vector left = _mm256_add_epi16(blend_rows(near + i - 1, far + i - 1), left_bias);
        vector right = _mm256_add_epi16(blend_rows(near + i + 1, far + i + 1), right_bias);
        left = _mm256_srli_epi16(_mm256_add_epi16(centre, left), 4);
        right = _mm256_srli_epi16(_mm256_add_epi16(centre, right), 4);
        store(to + 2 * i, _mm256_or_si256(left, _mm256_slli_epi16(right, 8)));
    }
}

void shl_kernels_add_avx2_tiles(shl_kernels *kernels) {
    kernels->skip_markers = skip_markers;
    kernels->unstuff = unstuff;
    kernels->decode_tiles = shl_decode_in_lanes;
    kernels->decode_pairs = shl_decode_pairs;
    kernels->inverse_dct = inverse_dct;
    kernels->halved_dct = halved_dct;
    kernels->upsample = upsample;
    kernels->to_rgb = to_rgb;
}
