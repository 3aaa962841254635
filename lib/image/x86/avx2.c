/* The kernels in AVX2. */
#include <string.h>

#include "base/size.h"
#include "image/plain_kernels.h"
#include "image/x86/resample.h"

enum {
    MAX_STEEP_PAIRS = 256
};

static __m256 floats_of(const uint8_t *bytes) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)bytes)));
}

static void split(uint8_t *planes, size_t stride, const uint8_t *pixels, int count) {
    const __m256i by_channel = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (int i = 0; i < count; i += 32, pixels += 128) {
        __m256i v[4];
        for (size_t k = 0; k < 4; k++)
            v[k] = _mm256_shuffle_epi8(load(pixels + 32 * k), by_channel);
        __m256i rg01 = _mm256_unpacklo_epi32(v[0], v[1]), b01 = _mm256_unpackhi_epi32(v[0], v[1]);
        __m256i rg23 = _mm256_unpacklo_epi32(v[2], v[3]), b23 = _mm256_unpackhi_epi32(v[2], v[3]);
        __m256i rgb[3] = {_mm256_unpacklo_epi64(rg01, rg23), _mm256_unpackhi_epi64(rg01, rg23),
                          _mm256_unpacklo_epi64(b01, b23)};
        for (size_t c = 0; c < 3; c++)
            _mm256_storeu_si256((void *)(planes + c * stride + i),
                                _mm256_permutevar8x32_epi32(rgb[c], in_order));
    }
}

static void add_up(uint8_t *bytes, int count, uint8_t before) {
    const __m256i last = _mm256_set1_epi8(15);
    __m256i total = _mm256_set1_epi8((char)before);
    for (int i = 0; i < count; i += 32) {
        __m256i v = load(bytes + i);
        v = _mm256_add_epi8(v, _mm256_slli_si256(v, 1));
        v = _mm256_add_epi8(v, _mm256_slli_si256(v, 2));
        v = _mm256_add_epi8(v, _mm256_slli_si256(v, 4));
        v = _mm256_add_epi8(v, _mm256_slli_si256(v, 8));
        __m256i halves = _mm256_shuffle_epi8(v, last);
        __m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);
        v = _mm256_add_epi8(v, _mm256_blend_epi32(swapped, _mm256_setzero_si256(), 0x0f));
        store(bytes + i, _mm256_add_epi8(v, total));
        total = _mm256_add_epi8(total, _mm256_add_epi8(halves, swapped));
    }
}

static void interleave(uint8_t *pixels, const uint8_t *const planes[3], int count) {
    const __m128i drop_fourth = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
    for (int i = 0; i < count; i += 8, pixels += 24) {
        __m128i b = _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)(planes[2] + i)));
        __m128i rg = _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)(planes[0] + i)),
                                       _mm_loadl_epi64((const void *)(planes[1] + i)));
        _mm_storeu_si128((void *)pixels, _mm_shuffle_epi8(_mm_unpacklo_epi16(rg, b), drop_fourth));
        _mm_storeu_si128((void *)(pixels + 12),
                         _mm_shuffle_epi8(_mm_unpackhi_epi16(rg, b), drop_fourth));
    }
}

/* Sums of eight outputs, and of the next eight, as sixteen bytes. */
INLINE __m128i pack_outputs(__m256i first, __m256i second) {
    __m256i words = narrow_sums(first, second);
    return _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(
        _mm256_packus_epi16(words, words), _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0)));
}

/* Fetches the next two sources of eight outputs, as 16-bit pairs, with one load for each four. */
typedef struct fetcher {
    __m256i pick;
    int low, high;
} fetcher;

INLINE fetcher make_fetcher(const int32_t *starts) {
    fetcher f = {.low = SHL_MIN(starts[0], starts[3]), .high = SHL_MIN(starts[4], starts[7])};
    __m256i offsets = _mm256_sub_epi32(
        load(starts), _mm256_set_m128i(_mm_set1_epi32(f.high), _mm_set1_epi32(f.low)));
    f.pick = _mm256_add_epi32(_mm256_or_si256(offsets, _mm256_slli_epi32(offsets, 16)),
                              pair_of(0x8000, 0x8001));
    return f;
}

INLINE __m256i fetch(const fetcher *f, const uint8_t *from) {
    return _mm256_shuffle_epi8(
        _mm256_loadu2_m128i((const void *)(from + f->high), (const void *)(from + f->low)),
        f->pick);
}

INLINE void resample_block(uint8_t *restrict to, size_t to_stride, const uint8_t *from,
                           size_t from_stride, int rows, const fetcher f[2], const int16_t *weights,
                           size_t pairs) {
    for (int row = 0; row < rows; row++, to += to_stride, from += from_stride) {
        __m256i sums[2] = {half_of_one(), half_of_one()};
        for (size_t pair = 0; pair < pairs; pair++)
            for (size_t k = 0; k < 2; k++)
                sums[k] = add_products(sums[k], fetch(&f[k], from + 2 * pair),
                                       load(weights + 32 * pair + 16 * k));
        _mm_storeu_si128((void *)to, pack_outputs(sums[0], sums[1]));
    }
}

/* The totals of eight vectors, as one. */
INLINE __m256i add_across(const __m256i v[8]) {
    __m256i first = _mm256_hadd_epi32(_mm256_hadd_epi32(v[0], v[1]), _mm256_hadd_epi32(v[2], v[3]));
    __m256i second =
        _mm256_hadd_epi32(_mm256_hadd_epi32(v[4], v[5]), _mm256_hadd_epi32(v[6], v[7]));
    return _mm256_add_epi32(_mm256_permute2x128_si256(first, second, 0x20),
                            _mm256_permute2x128_si256(first, second, 0x31));
}

/* In a steep shrink each of eight outputs fills whole vectors with sources of its own. */
static void resample_steeply(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                             int rows, const shl_filter *filter, int x) {
    int16_t weights[8][2 * MAX_STEEP_PAIRS];
    size_t taps = shl_round_up(2 * (size_t)filter->pairs, 16);
    for (int i = 0; i < 8; i++) {
        memset(weights[i] + taps - 16, 0, 16 * sizeof(int16_t));
        for (int pair = 0; pair < filter->pairs; pair++)
            memcpy(weights[i] + 2 * pair, shl_filter_pair(filter, x + i, pair),
                   2 * sizeof(int16_t));
    }
    const int32_t *starts = filter->starts + x;
    for (int row = 0; row < rows; row++, to += to_stride, from += from_stride) {
        __m256i sums[8] = {{0}};
        for (size_t tap = 0; tap < taps; tap += 16)
            for (int i = 0; i < 8; i++) {
                __m256i sources =
                    _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(from + starts[i] + tap)));
                sums[i] = add_products(sums[i], sources, load(weights[i] + tap));
            }
        __m256i totals = _mm256_add_epi32(add_across(sums), half_of_one());
        _mm_storel_epi64((void *)to, pack_outputs(totals, totals));
    }
}

void shl_resample_across_avx2(uint8_t *to, size_t to_stride, const uint8_t *from,
                              size_t from_stride, int rows, const shl_filter *filter) {
    size_t pairs = (size_t)filter->pairs;
    if (pairs > MAX_STEEP_PAIRS) {
        shl_resample_across(to, to_stride, from, from_stride, rows, filter);
        return;
    }
    if (!shl_filter_spans(filter, 4, 16)) {
        for (int x = 0; x < filter->outputs; x += 8)
            resample_steeply(to + x, to_stride, from, from_stride, rows, filter, x);
        return;
    }
    for (int x = 0; x < filter->outputs; x += SHL_FILTER_BLOCK) {
        const fetcher f[2] = {make_fetcher(filter->starts + x),
                              make_fetcher(filter->starts + x + 8)};
        const int16_t *weights = shl_filter_pair(filter, x, 0);
        /* Constant arguments make unrolled copies for the usual sizes. */
        if (pairs == 1)
            resample_block(to + x, to_stride, from, from_stride, rows, f, weights, 1);
        else if (pairs == 2)
            resample_block(to + x, to_stride, from, from_stride, rows, f, weights, 2);
        else
            resample_block(to + x, to_stride, from, from_stride, rows, f, weights, pairs);
    }
}

INLINE __m128i to_bf16(__m256 values) {
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    bits = _mm256_srli_epi32(bits, 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
}

INLINE __m256 normalise(const uint8_t *from, const shl_norm *norm, int phase) {
    return _mm256_add_ps(_mm256_mul_ps(floats_of(from), _mm256_loadu_ps(norm->scale + phase)),
                         _mm256_loadu_ps(norm->bias + phase));
}

INLINE void convert_eight(void *to, shl_dtype dtype, const uint8_t *from, const shl_norm *norm,
                          int phase) {
    __m256 values = normalise(from, norm, phase);
    if (dtype == SHL_F32)
        _mm256_storeu_ps(to, values);
    else if (dtype == SHL_F16)
        _mm_storeu_si128(to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    else
        _mm_storeu_si128(to, to_bf16(values));
}

#include "image/convert_loop.h"

/* Batches are far larger than any cache, and are read next by a copy engine. Rows of whole cache
 * lines so go straight to memory, which spares reading them first. */
static void convert_or_stream(void *to, shl_dtype dtype, const uint8_t *from, int count,
                              const shl_norm *norm) {
    if (dtype != SHL_F32 || (uintptr_t)to % 64 || count % 16) {
        convert(to, dtype, from, count, norm);
        return;
    }
    for (int i = 0; i < count; i += SHL_NORM_PERIOD)
        for (int phase = 0; phase < SHL_NORM_PERIOD; phase += 8)
            if (i + phase < count)
                _mm256_stream_ps((float *)to + i + phase, normalise(from + i + phase, norm, phase));
}

/* Compilers clamp each value before they narrow it, where packing does both. */
static void combine_by_packing(uint8_t *to, const uint8_t *x, const uint8_t *y, size_t count,
                               float a, float b, float c) {
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        __m256i v[4];
        for (size_t k = 0; k < 4; k++)
            v[k] = _mm256_cvttps_epi32(floats_of(x + i + 8 * k) * a + floats_of(y + i + 8 * k) * b +
                                       c);
        __m256i bytes =
            _mm256_packus_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
        _mm256_storeu_si256(
            (void *)(to + i),
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
    combine(to + i, x + i, y + i, count - i, a, b, c);
}

/* Each of eight terms of Cb and Cr serves two of sixteen pixels. */
INLINE void store_colour(uint8_t *to, const __m256 luma[2], __m256 terms) {
    __m256i v[2];
    for (int k = 0; k < 2; k++) {
        __m256i pairs =
            _mm256_add_epi32(_mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3), _mm256_set1_epi32(4 * k));
        v[k] = _mm256_cvttps_epi32(luma[k] + _mm256_permutevar8x32_ps(terms, pairs));
    }
    __m256i words = _mm256_packs_epi32(v[0], v[1]);
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(
                                     _mm256_packus_epi16(words, words),
                                     _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0))));
}

/* For the usual frames. The last sixteen pixels may overlap those before. */
static void frame_to_rgb_by_packing(uint8_t *planes, size_t stride, const shl_frame *f, int x,
                                    int y, int count) {
    int first = x % 2, end = count - (x + count) % 2;
    if (f->is_deep || !f->shift_across || end - first < 16) {
        frame_to_rgb(planes, stride, f, x, y, count);
        return;
    }
    colour_part(planes, stride, f, x, y, 1, 1);
    colour_part(planes + count - 1, stride, f, x + count - 1, y, 1, 1);
    const shl_colour_matrix m = f->matrix;
    const uint8_t *luma = f->planes[0] + y * f->strides[0] + x;
    const uint8_t *cbs = f->planes[1] + (y >> f->shift_down) * f->strides[1];
    const uint8_t *crs = f->planes[2] + (y >> f->shift_down) * f->strides[2];
    for (int next = first; next < end; next += 16) {
        int i = SHL_MIN(next, end - 16);
        const __m256 scaled[] = {floats_of(luma + i) * m.y, floats_of(luma + i + 8) * m.y};
        __m256 cb = floats_of(cbs + (x + i) / 2), cr = floats_of(crs + (x + i) / 2);
        store_colour(planes + i, scaled, cr * m.red_cr + m.bias[0]);
        store_colour(planes + stride + i, scaled, cb * m.green_cb + cr * m.green_cr + m.bias[1]);
        store_colour(planes + 2 * stride + i, scaled, cb * m.blue_cb + m.bias[2]);
    }
}

static void finish_streaming(void) {
    _mm_sfence();
}

void shl_kernels_add_avx2(shl_kernels *kernels) {
    shl_kernels_add_avx2_tiles(kernels);
    add_plain_kernels(kernels);
    kernels->add_up = add_up;
    kernels->combine = combine_by_packing;
    kernels->frame_to_rgb = frame_to_rgb_by_packing;
    kernels->split = split;
    kernels->interleave = interleave;
    kernels->weigh = weigh;
    kernels->resample_across = shl_resample_across_avx2;
    kernels->resample_down = resample_down;
    kernels->convert = convert_or_stream;
    kernels->finish_converting = finish_streaming;
}
