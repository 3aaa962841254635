/* Finds a band's tiles in the scan, and has them decoded. Tiles count on through the picture, so
 * one may hold the end of a row and the start of the next; each row then decodes it for itself. */
#include "image/tiles/bands.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/size.h"

enum {
    FEWEST_BYTES_FOR_PAIRS = 4096,
    MAX_BLOCKS_PER_8_PIXELS = 10
};

shl_status shl_bands_init(shl_bands *b, const shl_kernels *kernels, int max_width, size_t max_size,
                          shl_error *error) {
    size_t widest_row = (size_t)max_width / 8 * MAX_BLOCKS_PER_8_PIXELS + 4 * SHL_MAX_TILE_BLOCKS;
    size_t capacity = widest_row + SHL_BAND_BLOCKS;
    *b = (shl_bands){.kernels = kernels};
    b->entropy = shl_scratch_allocate(sizeof *b->entropy);
    b->pairs = shl_scratch_allocate(sizeof *b->pairs);
    b->stream = calloc(max_size + SHL_MAX_TILE_BYTES + SHL_KERNEL_SLACK, 1);
    b->jobs = calloc(capacity + SHL_KERNEL_SLACK, sizeof *b->jobs);
    b->blocks = shl_scratch_allocate((1 + capacity) * 64 * sizeof *b->blocks);
    b->row_starts = calloc(SHL_BAND_BLOCKS, sizeof *b->row_starts);
    if (!b->entropy || !b->pairs || !b->stream || !b->jobs || !b->blocks || !b->row_starts)
        return SHL_FAIL_MEMORY(error);
    b->coefficients = b->blocks + 64;
    return SHL_OK;
}

void shl_bands_free(shl_bands *b) {
    shl_scratch_free(b->entropy);
    shl_scratch_free(b->pairs);
    free(b->stream);
    free(b->jobs);
    shl_scratch_free(b->blocks);
    free(b->row_starts);
}

static shl_range find_needed(const shl_tiled *t, shl_crop mcus) {
    size_t size = (size_t)(t->end - t->scan), row = (size_t)mcus.y + (size_t)mcus.height;
    if (!t->row_starts)
        return (shl_range){0, size};
    size_t last_mcu = (row - 1) * shl_mcus_across(t) + (size_t)(mcus.x + mcus.width - 1);
    while (row < shl_mcus_down(t) && shl_first_tile(t, row) <= last_mcu / (size_t)t->tile_mcus)
        row++;
    size_t end = row < shl_mcus_down(t) ? SHL_MIN(shl_word_at(t->row_starts, row), size) : size;
    return (shl_range){SHL_MIN(shl_word_at(t->row_starts, (size_t)mcus.y), end), end};
}

static void find_dc_gaps(uint8_t *gaps, const shl_tiled *t) {
    for (int mcu = 0; mcu < t->tile_mcus; mcu++)
        for (int c = 0; c < t->component_count; c++)
            for (int i = 0, blocks = t->components[c].h * t->components[c].v; i < blocks; i++)
                *gaps++ = (uint8_t)(i ? 1 : t->mcu_blocks - blocks + 1);
}

shl_range shl_bands_select(shl_bands *b, const shl_tiled *tiled, shl_crop mcus) {
    shl_range needed = find_needed(tiled, mcus);
    b->tiled = tiled;
    b->mcus = mcus;
    find_dc_gaps(b->dc_gaps, tiled);
    b->next_row = b->band_start = b->band_end = mcus.y;
    b->cursor = tiled->scan + needed.begin;
    b->end = tiled->scan + needed.end;
    b->cursor_tile = tiled->row_starts ? shl_first_tile(tiled, (size_t)mcus.y) : 0;
    double share = 64.0 * mcus.width * tiled->max_h * mcus.height * tiled->max_v /
                   ((double)tiled->dims.width * tiled->dims.height);
    b->takes_pairs = share * (double)(tiled->end - tiled->scan) >= FEWEST_BYTES_FOR_PAIRS;
    if (b->takes_pairs)
        shl_pairs_prepare(b->pairs, tiled);
    else
        shl_entropy_prepare(b->entropy, tiled, b->kernels->block_order);
    return needed;
}

typedef struct band {
    size_t jobs, blocks, stream_size;
} band;

/* Copies a tile to the stream, unless the row above ended in it. False if the scan ends first. */
static bool fetch_tile(shl_bands *b, band *so_far, size_t tile, uint32_t *position) {
    const uint8_t *end = b->end;
    if (tile < b->cursor_tile && so_far->jobs > 0) {
        *position = b->jobs[so_far->jobs - 1].position;
        return true;
    }
    if (tile < b->cursor_tile)
        b->cursor = b->previous;
    else if (tile > b->cursor_tile)
        b->cursor = b->kernels->skip_markers(b->cursor, end, tile - b->cursor_tile);
    if (!b->cursor)
        return false;
    b->previous = b->cursor;
    *position = (uint32_t)(8 * so_far->stream_size);
    uint8_t *to = b->stream + so_far->stream_size;
    b->cursor = b->kernels->unstuff(&to, b->cursor, end);
    b->cursor_tile = tile + 1;
    so_far->stream_size = (size_t)(to - b->stream);
    return b->cursor != NULL;
}

/* Only ever forwards, so that even a forged index has no byte copied to the stream twice. */
static void jump_to_row(shl_bands *b, size_t row) {
    const shl_tiled *t = b->tiled;
    if (!t->row_starts || shl_first_tile(t, row) <= b->cursor_tile)
        return;
    size_t start = SHL_MIN(shl_word_at(t->row_starts, row), (size_t)(b->end - t->scan));
    b->cursor = SHL_MAX(t->scan + start, b->cursor);
    b->cursor_tile = shl_first_tile(t, row);
}

static bool add_row(shl_bands *b, band *so_far, int row) {
    const shl_tiled *t = b->tiled;
    size_t tile_mcus = (size_t)t->tile_mcus, mcu_blocks = (size_t)t->mcu_blocks;
    size_t first = (size_t)row * shl_mcus_across(t) + (size_t)b->mcus.x,
           end = first + (size_t)b->mcus.width;
    size_t tile = first / tile_mcus;
    jump_to_row(b, (size_t)row);
    b->row_starts[row - b->band_start] =
        64 * (so_far->blocks + (first - tile * tile_mcus) * mcu_blocks);
    for (; tile * tile_mcus < end; tile++) {
        shl_tile_job job = {.coefficients = (uint32_t)(64 * so_far->blocks)};
        job.blocks = (uint32_t)(SHL_MIN(end - tile * tile_mcus, tile_mcus) * mcu_blocks);
        if (!fetch_tile(b, so_far, tile, &job.position))
            return false;
        b->jobs[so_far->jobs++] = job;
        so_far->blocks += job.blocks;
    }
    return true;
}

/* Each block holds its DC as the difference from the one before it, of the same component. */
static void add_up_dc(const shl_bands *b, const shl_tile_job *job) {
    int16_t *blocks = b->coefficients + job->coefficients;
    for (size_t i = 0; i < job->blocks; i++)
        if (b->dc_gaps[i] <= i)
            blocks[64 * i] = (int16_t)(blocks[64 * i] + blocks[64 * (i - b->dc_gaps[i])]);
}

static shl_status decode_band(shl_bands *b, shl_error *error) {
    band so_far = {0};
    b->band_start = b->band_end;
    size_t enough = b->takes_pairs ? b->kernels->pair_blocks : SHL_BAND_BLOCKS;
    while (b->band_end < b->mcus.y + b->mcus.height && so_far.blocks < enough)
        if (!add_row(b, &so_far, b->band_end++))
            return SHL_FAIL(error, SHL_ERR_DATA, "bad JPEG: it has too few tiles");
    memset(b->coefficients, 0, 64 * so_far.blocks * sizeof *b->coefficients);
    if (b->takes_pairs)
        b->kernels->decode_pairs(b->pairs, b->stream, b->jobs, so_far.jobs, b->coefficients);
    else
        b->kernels->decode_tiles(b->entropy, b->stream, b->jobs, so_far.jobs, b->coefficients);
    for (size_t job = 0; job < so_far.jobs; job++)
        add_up_dc(b, &b->jobs[job]);
    return SHL_OK;
}

shl_status shl_bands_next_row(shl_bands *b, const int16_t **coefficients, shl_error *error) {
    if (b->next_row == b->band_end)
        SHL_TRY(decode_band(b, error));
    *coefficients = b->coefficients + b->row_starts[b->next_row++ - b->band_start];
    return SHL_OK;
}
