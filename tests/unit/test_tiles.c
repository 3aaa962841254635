/* Tiled JPEG: the same pixels as its source, by libjpeg-turbo and by every set of kernels. */
#include "image/code_lengths.h"
#include "image/excerpt.h"
#include "image/storage.h"
#include "pictures.h"

static const shl_picture_encoding tiling = {.tiles = true};

START_TEST(a_tiled_region_equals_the_source_cropped) {
    shl_kernels kernels = kernel_set(_i);
    shl_random random = {7, 0};
    shl_stored_picture stored = {0};
    for (uint64_t trial = 0; trial < 800; trial++) {
        picture_kind kind = draw_kind(&random, trial % 50 ? 140 : 900);
        shl_bytes file = make_picture(kind, trial);
        CHECK(!shl_store_picture(&stored, tiling, (shl_value){file.data, file.size}, &error));
        ck_assert_msg(!stored.is_untiled_jpeg, "trial %d is not tiled", (int)trial);
        shl_bytes tiled = {memcpy(malloc(stored.value.size), stored.value.data, stored.value.size),
                           stored.value.size};
        int width, height;
        uint8_t *whole = decode_whole(&file, 1, &width, &height),
                *again = decode_whole(&tiled, 1, &width, &height);
        CHECK(memcmp(whole, again, 3 * (size_t)width * (size_t)height) == 0);

        shl_decoder decoder;
        CHECK(!shl_decoder_init(&decoder, &kernels, (shl_picture_limits){stored.dims, tiled.size},
                                0, &error));
        for (int crop = 0; crop < 5; crop++) {
            check_region(&decoder, &tiled, kind, 1, draw_region(&random, width, height), whole,
                         width);
            CHECK(decoder.way == SHL_DECODING_TILES);
        }
        shl_decoder_free(&decoder);
        free(whole);
        free(again);
        shl_bytes_free(&file);
        shl_bytes_free(&tiled);
    }
    shl_stored_picture_free(&stored);
}
END_TEST

static uint8_t *decode_planes(shl_decoder *decoder, shl_value file, int reduction,
                              shl_crop region) {
    size_t width = (size_t)region.width;
    uint8_t *planes = malloc(3 * width * (size_t)region.height), *to = planes;
    shl_strip strip;
    CHECK(!shl_decoder_begin(decoder, &(shl_picture){file.data, file.size}, &(shl_dimensions){0},
                             &error));
    CHECK(!shl_decoder_select(decoder, reduction, region, &error));
    for (int y = 0; y < region.height; y += strip.rows) {
        CHECK(!shl_decoder_read(decoder, &strip, &error));
        for (int line = 0; line < 3 * strip.rows; line++, to += width)
            memcpy(to,
                   strip.pixels +
                       (size_t)(line / 3 * strip.planes + line % strip.planes) * strip.stride,
                   width);
    }
    return planes;
}

/* Flat patches come out as they do from libjpeg, but for how their edges are smoothed. */
START_TEST(a_reduced_region_is_a_part_of_the_reduced_picture) {
    shl_kernels kernels = kernel_set(_i);
    shl_random random = {9, 0};
    shl_stored_picture stored = {0};
    for (uint64_t trial = 0; trial < 300; trial++) {
        picture_kind kind = draw_kind(&random, 200);
        kind.flat = trial % 2 && kind.h != 3;
        shl_bytes file = make_picture(kind, trial);
        CHECK(!shl_store_picture(&stored, tiling, (shl_value){file.data, file.size}, &error));
        shl_decoder decoder;
        CHECK(!shl_decoder_init(&decoder, &kernels,
                                (shl_picture_limits){stored.dims, stored.value.size}, 0, &error));
        int reduction = 2 << trial % 3, width, height, patch = 32 / reduction;
        uint8_t *theirs = decode_whole(&file, reduction, &width, &height);
        shl_crop region = draw_region(&random, width, height);
        uint8_t *whole =
            decode_planes(&decoder, stored.value, reduction, (shl_crop){0, 0, width, height});
        uint8_t *part = decode_planes(&decoder, stored.value, reduction, region);
        for (int line = 0; line < 3 * region.height; line++)
            CHECK(!memcmp(part + line * region.width,
                          whole + (3 * region.y + line) * width + region.x, (size_t)region.width));
        for (int y = patch / 2; kind.flat && y < height; y += patch)
            for (int i = 3 * (patch / 2); i < 3 * width; i += i % 3 < 2 ? 1 : 3 * patch - 2)
                CHECK(abs(whole[(3 * y + i % 3) * width + i / 3] - theirs[3 * y * width + i]) <= 2);
        shl_decoder_free(&decoder);
        shl_bytes_free(&file);
        free(theirs);
        free(whole);
        free(part);
    }
    shl_stored_picture_free(&stored);
}
END_TEST

static bool can_cut(const shl_decoder *decoder, shl_crop region) {
    shl_excerpt_limits limits = shl_excerpt_limits_for(decoder->limits, 70);
    limits.size = decoder->picture.size; /* which not all cuts fit */
    shl_excerpt excerpt = {malloc(limits.size)};
    bool made = shl_excerpt_make(&excerpt, decoder, region, &limits);
    free(excerpt.data);
    return made;
}

/* Checksums stand in front of the decoder, but it must stay within its memory all the same. */
START_TEST(damaged_tiles_do_no_harm) {
    shl_kernels kernels = kernel_set(_i);
    shl_random random = {8, 0};
    shl_stored_picture stored = {0};
    int decoded = 0, refused = 0, cut = 0;
    for (uint64_t trial = 0; trial < 3000; trial++) {
        if (trial % 30 == 0) {
            shl_bytes file = make_picture(draw_kind(&random, 70), trial);
            CHECK(!shl_store_picture(&stored, tiling, (shl_value){file.data, file.size}, &error));
            shl_bytes_free(&file);
        }
        size_t size =
            trial % 5 ? stored.tiled.size : (size_t)draw(&random, 1, (int)stored.tiled.size);
        uint8_t *data = memcpy(malloc(size), stored.tiled.data, size);
        if (size > 2) /* without an end marker, it would not get as far as the tiles */
            memcpy(data + size - 2, (uint8_t[]){0xff, 0xd9}, 2);
        for (int i = draw(&random, 0, 3); i > 0; i--)
            data[draw(&random, 0, (int)(trial % 2 ? size : SHL_MIN(size, 400)) - 1)] =
                (uint8_t)(draw(&random, 0, 1) ? 0xff : shl_random_next(&random));
        shl_decoder decoder;
        shl_dimensions dims = {0};
        shl_strip strip = {0};
        CHECK(!shl_decoder_init(&decoder, &kernels, (shl_picture_limits){stored.dims, size}, 0,
                                &error));
        shl_status status = shl_decoder_begin(&decoder, &(shl_picture){data, size}, &dims, &error);
        if (status == SHL_OK)
            cut += can_cut(&decoder, draw_region(&random, dims.width, dims.height));
        if (status == SHL_OK)
            status =
                shl_decoder_select(&decoder, 1, (shl_crop){0, 0, dims.width, dims.height}, &error);
        for (int y = 0; status == SHL_OK && y < dims.height; y += strip.rows)
            status = shl_decoder_read(&decoder, &strip, &error);
        decoded += decoder.way == SHL_DECODING_TILES && status == SHL_OK;
        refused += decoder.way == SHL_DECODING_TILES && status == SHL_ERR_DATA;
        shl_decoder_free(&decoder);
        free(data);
    }
    ck_assert(decoded > 100 && refused > 100 && cut > 100);
    shl_stored_picture_free(&stored);
}
END_TEST

static uint8_t *find_marker(const shl_bytes *file, uint8_t marker, int skip) {
    uint8_t *at = file->data;
    do
        at = memmem(at + 1, file->size - (size_t)(at + 1 - file->data), (uint8_t[]){0xff, marker},
                    2);
    while (at && skip-- > 0);
    CHECK(at);
    return at;
}

START_TEST(what_cannot_be_tiled_is_stored_as_it_is) {
    shl_bytes file = make_picture((picture_kind){60, 60, YCBCR, 2, 2, 100, .progressive = _i}, 0);
    if (_i) { /* it ends after three scans, which libjpeg makes up for by smoothing */
        uint8_t *scan = find_marker(&file, 0xda, 3);
        scan[1] = 0xd9;
        file.size = (size_t)(scan + 2 - file.data);
    } else { /* its coefficients grow beyond those of any real pixels */
        memset(find_marker(&file, 0xdb, 0) + 5, 255, 64);
    }
    shl_stored_picture stored = {0};
    OK(shl_store_picture(&stored, tiling, (shl_value){file.data, file.size}, &error));
    ck_assert(stored.is_untiled_jpeg && stored.value.data == file.data && stored.dims.width == 60);
    FAILS(shl_store_picture(&stored, tiling, (shl_value){file.data, file.size - 30}, &error),
          SHL_ERR_DATA, "bad JPEG");
    shl_stored_picture_free(&stored);
    shl_bytes_free(&file);
}
END_TEST

START_TEST(codes_are_short_and_leave_all_ones_free) {
    uint64_t frequencies[256] = {0};
    uint8_t counts[17], symbols[256];
    for (int i = 0; i < 40; i++) /* which unlimited would take 40 bits */
        frequencies[i] = UINT64_C(1) << i;
    shl_make_jpeg_code(frequencies, SHL_MAX_CODE_BITS, counts, symbols);
    int total = 0, space = 0;
    for (int bits = 1; bits <= SHL_MAX_CODE_BITS; bits++) {
        total += counts[bits];
        space += counts[bits] << (SHL_MAX_CODE_BITS - bits);
    }
    ck_assert(total == 40 && space == SHL_LOOKUP_SIZE - 1 && symbols[0] == 39 && counts[1] == 1);
}
END_TEST

void add_tests(TCase *tests) {
    int sets = count_kernel_sets();
    tcase_add_loop_test(tests, a_tiled_region_equals_the_source_cropped, 0, sets);
    tcase_add_loop_test(tests, a_reduced_region_is_a_part_of_the_reduced_picture, 0, sets);
    tcase_add_loop_test(tests, damaged_tiles_do_no_harm, 0, sets);
    tcase_add_loop_test(tests, what_cannot_be_tiled_is_stored_as_it_is, 0, 2);
    tcase_add_test(tests, codes_are_short_and_leave_all_ones_free);
}
