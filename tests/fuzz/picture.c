/* Every format, and tiles: any bytes as a picture, and what the writer makes of them. */
#include "fuzz.h"
#include "image/excerpt.h"
#include "image/storage.h"

enum {
    SIDE = 128,
    BYTES = 1 << 20
};

static shl_decoder decoder;

/* The hash of the pixels of a region that `key` chooses, or 0 for a failure. */
static uint64_t decode(shl_value file, uint64_t key) {
    shl_dimensions e;
    if (shl_decoder_begin(&decoder, &(shl_picture){file.data, file.size}, &e, NULL) != SHL_OK)
        return 0;
    shl_crop r = {(uint8_t)key % e.width, (uint8_t)(key >> 8) % e.height};
    r.width = 1 + (uint8_t)(key >> 16) % (e.width - r.x);
    r.height = 1 + (uint8_t)(key >> 24) % (e.height - r.y);
    shl_excerpt_limits limits = shl_excerpt_limits_for(decoder.limits, SIDE);
    shl_excerpt excerpt = {malloc(limits.size)};
    shl_excerpt_make(&excerpt, &decoder, r, &limits);
    free(excerpt.data);

    uint64_t hash = 1;
    shl_strip strip = {0};
    shl_status status = shl_decoder_select(&decoder, 1, r, NULL);
    for (int y = 0; status == SHL_OK && y < r.height; y += strip.rows) {
        status = shl_decoder_read(&decoder, &strip, NULL);
        for (int line = 0; status == SHL_OK && line < strip.rows * strip.planes; line++)
            hash = shl_hash_more(hash, strip.pixels + line * strip.stride, r.width);
    }
    return status == SHL_OK ? hash : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static shl_kernels kernels;
    if (!kernels.name) {
        REQUIRE(shl_kernels_choose(&kernels, NULL, NULL) == SHL_OK);
        REQUIRE(shl_decoder_init(&decoder, &kernels, (shl_picture_limits){{SIDE, SIDE}, BYTES},
                                 SHL_KERNEL_SLACK, NULL) == SHL_OK);
    }
    shl_value file = {data, size};
    uint64_t key = shl_hash(data, size), pixels = decode(file, key);
    /* A forged tile may hold what no encoder writes, and so decode otherwise once rewritten. */
    bool is_ordinary = decoder.way != SHL_DECODING_TILES;
    shl_stored_picture stored = {0};
    if (pixels &&
        shl_store_picture(&stored, (shl_picture_encoding){.tiles = true}, file, NULL) == SHL_OK) {
        uint64_t again = decode(stored.value, key);
        REQUIRE(again == pixels || !is_ordinary);
    }
    shl_stored_picture_free(&stored);
    return 0;
}
