/* Tiled PNG, and pictures that are fetched in parts: the source's pixels, by every set of kernels.
 */
#include "base/hash.h"
#include "image/lossless/transcode.h"
#include "image/storage.h"
#include "pictures.h"

/* Noise between flat stretches of all lengths. */
static void make_bitmap(shl_bitmap *b, shl_random *random, int max_side) {
    shl_pixel_form form =
        shl_colour_form(draw(random, 0, 1) ? SHL_U8 : SHL_U16, draw(random, 1, 4));
    int width = draw(random, 1, max_side), height = draw(random, 1, 30);
    CHECK(!shl_bitmap_describe(b, (uint32_t)width, (uint32_t)height, form, &error) &&
          !shl_bitmap_reserve(b, &error));
    b->suits_png = true;
    int longest = 1 << draw(random, 1, 11), spread = (1 << draw(random, 0, 8)) - 1;
    for (size_t i = 0, size = shl_bitmap_row_size(b) * (size_t)height; i < size;)
        for (int left = draw(random, 1, longest), is_flat = draw(random, 0, 1); left-- && i < size;
             i++)
            b->pixels.data[i] =
                (uint8_t)((i < b->pixel_size ? 0 : b->pixels.data[i - b->pixel_size]) +
                          (is_flat ? 0 : draw(random, 0, spread)));
}

static shl_bytes tile(const shl_bitmap *bitmap) {
    static const uint8_t large_file[1 << 20] = "BM"; /* so that no picture counts as grown */
    shl_bytes tiled = {0};
    CHECK(shl_tile_lossless(bitmap, (shl_value){large_file, sizeof large_file},
                            (shl_orientation){0}, &tiled) == SHL_OK);
    tiled.data = realloc(tiled.data, tiled.size); /* for the sanitizer */
    return tiled;
}

/* A file of which the decoder sees only what it has asked for. */
typedef struct store {
    shl_value file;
    uint8_t *seen;
    size_t fetched;
} store;

static shl_status fetch(void *context, shl_range range, shl_error *unused) {
    store *s = context;
    CHECK(range.begin < range.end && range.end <= s->file.size);
    memcpy(s->seen + range.begin, (const uint8_t *)s->file.data + range.begin,
           range.end - range.begin);
    s->fetched += range.end - range.begin;
    return SHL_OK;
}

static void select_in_parts(shl_decoder *decoder, store *s, int reduction, shl_crop region,
                            uint8_t filler) {
    shl_picture picture = {memset(s->seen, filler, s->file.size), s->file.size, .fetch = fetch,
                           .context = s};
    CHECK(!shl_decoder_begin(decoder, &picture, &(shl_dimensions){0}, &error) &&
          decoder->has_index);
    CHECK(!shl_decoder_select(decoder, reduction, region, &error));
}

static void check_samples(shl_decoder *decoder, const shl_bitmap *b, shl_crop region,
                          bool takes_all) {
    size_t size = shl_dtype_size(b->form.dtype);
    shl_samples s;
    for (int y = 0; y < region.height; y += s.rows) {
        shl_strip strip = {0};
        CHECK(!(takes_all ? shl_decoder_read_samples(decoder, &s, &error)
                          : shl_decoder_read(decoder, &strip, &error)));
        if (!takes_all)
            s = (shl_samples){strip.pixels, strip.stride * (size_t)strip.planes, strip.stride, 1,
                              strip.rows};
        for (size_t row = 0; row < (size_t)s.rows; row++)
            for (size_t x = 0; x < (size_t)region.width; x++) {
                const uint8_t *pixel = b->pixels.data +
                                       ((size_t)(region.y + y) + row) * shl_bitmap_row_size(b) +
                                       ((size_t)region.x + x) * b->pixel_size;
                for (size_t c = 0; c < (size_t)(takes_all ? b->form.channels : b->form.colours);
                     c++)
                    CHECK(!memcmp(s.data + row * s.row + c * s.channel + x * s.pixel,
                                  pixel + c * size + (takes_all ? 0 : size - 1),
                                  takes_all ? size : 1));
            }
    }
}

START_TEST(a_region_equals_the_source_cropped) {
    shl_kernels kernels = kernel_set(_i);
    shl_random random = {21, 0};
    shl_bitmap source = {0}, by_libpng = {0};
    for (int trial = 0; trial < 400; trial++) {
        make_bitmap(&source, &random, trial % 4 ? 200 : 1300);
        shl_bytes tiled = tile(&source);
        store s = {{tiled.data, tiled.size}, malloc(tiled.size)};
        CHECK(!shl_bitmap_decode(&by_libpng, s.file, SHL_ALL_PIXELS, &error));
        CHECK(!memcmp(by_libpng.pixels.data, source.pixels.data,
                      source.pixels.size - SHL_KERNEL_SLACK));
        shl_decoder decoder;
        CHECK(!shl_decoder_init(&decoder, &kernels, (shl_picture_limits){source.dims, tiled.size},
                                0, &error));
        for (int crop = 0; crop < 4; crop++) {
            shl_crop region = draw_region(&random, source.dims.width, source.dims.height);
            select_in_parts(&decoder, &s, 1, region, (uint8_t)shl_random_next(&random));
            check_samples(&decoder, &source, region, crop % 2);
        }
        shl_decoder_free(&decoder);
        shl_bytes_free(&tiled);
        free(s.seen);
    }
    shl_bitmap_free(&source);
    shl_bitmap_free(&by_libpng);
}
END_TEST

static shl_status decode_all(const shl_kernels *kernels, shl_value file, shl_dimensions largest,
                             uint64_t *hash, bool *has_index) {
    shl_decoder decoder;
    shl_dimensions dims = {0};
    shl_strip strip = {0};
    CHECK(
        !shl_decoder_init(&decoder, kernels, (shl_picture_limits){largest, file.size}, 0, &error));
    decoder.ignores_exif = true; /* strips come as they are stored */
    shl_status status =
        shl_decoder_begin(&decoder, &(shl_picture){file.data, file.size}, &dims, &error);
    if (status == SHL_OK)
        status = shl_decoder_select(&decoder, 1, (shl_crop){0, 0, dims.width, dims.height}, &error);
    *hash = 0;
    for (int y = 0; status == SHL_OK && y < dims.height; y += strip.rows) {
        status = shl_decoder_read(&decoder, &strip, &error);
        for (size_t line = 0; status == SHL_OK && line < (size_t)strip.rows * (size_t)strip.planes;
             line++)
            *hash = shl_hash_more(*hash, strip.pixels + line * strip.stride, (size_t)dims.width);
    }
    *has_index = decoder.has_index;
    shl_decoder_free(&decoder);
    return status;
}

/* Damage is found or harmless. With checksums to match it must still stay within its memory. */
START_TEST(damage_does_no_harm) {
    shl_kernels kernels = kernel_set(_i);
    shl_random random = {22, 0};
    shl_bitmap source = {0};
    int refused = 0, forged = 0;
    for (int trial = 0; trial < 1500; trial++) {
        make_bitmap(&source, &random, 200);
        shl_bytes tiled = tile(&source);
        shl_value file = {tiled.data, tiled.size};
        uint64_t sound, now;
        bool has_index;
        CHECK(!decode_all(&kernels, file, source.dims, &sound, &has_index));
        for (int i = draw(&random, 1, 3); i > 0; i--)
            tiled.data[draw(&random, 0,
                            (int)(trial % 2 ? tiled.size : SHL_MIN(tiled.size, 500)) - 1)] ^=
                (uint8_t)draw(&random, 1, 255);
        shl_status status = decode_all(&kernels, file, source.dims, &now, &has_index);
        CHECK(status != SHL_OK || now == sound);
        refused += status != SHL_OK;
        shl_picture_index_sign(tiled.data, tiled.size);
        forged +=
            !decode_all(&kernels, file, source.dims, &now, &has_index) && has_index && now != sound;
        shl_bytes_free(&tiled);
    }
    ck_assert(refused > 500 && forged > 200);
    shl_bitmap_free(&source);
}
END_TEST

static uint64_t hash_region(shl_decoder *decoder, shl_crop region) {
    uint64_t hash = 0;
    shl_strip strip;
    for (int y = 0; y < region.height; y += strip.rows) {
        CHECK(!shl_decoder_read(decoder, &strip, &error));
        for (size_t line = 0; line < (size_t)strip.rows * (size_t)strip.planes; line++)
            hash = shl_hash_more(hash, strip.pixels + line * strip.stride, (size_t)region.width);
    }
    return hash;
}

/* At any reduction, as scalar C gives it from the whole file without its index. */
START_TEST(a_jpeg_needs_only_the_parts_that_it_fetches) {
    shl_kernels kernels[2] = {kernel_set(0), kernel_set(_i)};
    shl_random random = {23, 0};
    shl_stored_picture stored = {0};
    size_t fetched = 0, total = 0;
    for (uint64_t trial = 0; trial < 60; trial++) {
        picture_kind kind = draw_kind(&random, 500);
        kind.width += trial % 8 ? 150 : 0;
        kind.height += trial % 8 ? 200 : 4000;
        shl_bytes file = make_picture(kind, trial);
        CHECK(!shl_store_picture(&stored, (shl_picture_encoding){.tiles = true},
                                 (shl_value){file.data, file.size}, &error));
        shl_bytes_free(&file);
        size_t size = stored.value.size;
        if (size < SHL_SMALLEST_READ_IN_PARTS)
            continue;
        store s = {stored.value, malloc(size)};
        uint8_t *unindexed = memcpy(malloc(size), stored.value.data, size);
        *(char *)memmem(unindexed, size, "index", 5) = 'x';
        shl_decoder decoders[2];
        for (int i = 0; i < 2; i++)
            CHECK(!shl_decoder_init(&decoders[i], &kernels[i],
                                    (shl_picture_limits){stored.dims, size}, 0, &error));
        for (int reduction = 1; reduction <= 8; reduction *= 2, total += size) {
            shl_crop region = draw_region(&random, (kind.width + reduction - 1) / reduction,
                                          (kind.height + reduction - 1) / reduction);
            CHECK(!shl_decoder_begin(decoders, &(shl_picture){unindexed, size},
                                     &(shl_dimensions){0}, &error) &&
                  !decoders->has_index);
            CHECK(!shl_decoder_select(decoders, reduction, region, &error));
            select_in_parts(decoders + 1, &s, reduction, region, trial % 2 ? 0xff : 0);
            CHECK(hash_region(decoders, region) == hash_region(decoders + 1, region));
        }
        fetched += s.fetched;
        shl_decoder_free(&decoders[0]);
        shl_decoder_free(&decoders[1]);
        free(unindexed);
        free(s.seen);
    }
    ck_assert(fetched > 0 && fetched < total * 2 / 3);
    shl_stored_picture_free(&stored);
}
END_TEST

void add_tests(TCase *tests) {
    int sets = count_kernel_sets();
    tcase_add_loop_test(tests, a_region_equals_the_source_cropped, 0, sets);
    tcase_add_loop_test(tests, damage_does_no_harm, 0, sets);
    tcase_add_loop_test(tests, a_jpeg_needs_only_the_parts_that_it_fetches, 0, sets);
}
