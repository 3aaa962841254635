/* Finds, checks and writes a picture's index. */
#include "image/index.h"

#include "base/hash.h"

#define MARK "Shardline index"

enum {
    SMALLEST_BLOCK = 2048,
    MOST_BLOCKS = 512
};

/* The entries follow it, then a checksum for each block of the body, and last that of the head. */
typedef struct header {
    char mark[sizeof MARK];
    uint32_t file_size, head_size, block_size, entries_size;
    uint8_t mirrors_x, mirrors_y, transposes, is_dim;
} header;

static size_t block_size_for(size_t body_size) {
    return SHL_MAX(shl_divide_up(body_size, MOST_BLOCKS), SMALLEST_BLOCK);
}

size_t shl_picture_index_size(size_t entries_size, size_t body_size) {
    return sizeof(header) + entries_size +
           4 * (shl_divide_up(body_size, block_size_for(body_size)) + 1);
}

/* Returns where the head's checksum lies, or 0 unless all that the header says fits the file. */
static size_t locate(shl_picture_index *index, shl_value file) {
    const uint8_t *start = file.data;
    const uint8_t *at = file.size < SHL_INDEX_REACH
                            ? NULL
                            : memmem(start, SHL_INDEX_REACH - sizeof(header), MARK, sizeof MARK);
    if (!at)
        return 0;
    header h;
    memcpy(&h, at, sizeof h);
    if (h.file_size != file.size || h.head_size >= file.size ||
        h.block_size != block_size_for(file.size - h.head_size))
        return 0;
    size_t end =
        (size_t)(at - start) + shl_picture_index_size(h.entries_size, file.size - h.head_size);
    if (end + SHL_INDEX_TAIL > h.head_size)
        return 0;
    *index = (shl_picture_index){file,
                                 h.head_size,
                                 h.block_size,
                                 {h.mirrors_x, h.mirrors_y, h.transposes},
                                 h.is_dim,
                                 {at + sizeof h, h.entries_size},
                                 at + sizeof h + h.entries_size};
    return end - 4;
}

static uint32_t checksum_of_head(const shl_picture_index *index, size_t own_place) {
    const uint8_t *file = index->file.data;
    size_t behind = own_place + 4 + SHL_INDEX_TAIL;
    return (uint32_t)shl_hash_more(shl_hash(file, own_place), file + behind,
                                   index->head_size - behind);
}

static uint32_t checksum_of_block(const shl_picture_index *index, size_t at) {
    return (uint32_t)shl_hash((const uint8_t *)index->file.data + at,
                              SHL_MIN(index->block_size, index->file.size - at));
}

size_t shl_picture_head_size(shl_value file) {
    shl_picture_index index;
    return locate(&index, file) ? index.head_size : 0;
}

bool shl_picture_index_parse(shl_picture_index *index, shl_value file) {
    size_t place = locate(index, file);
    return place &&
           checksum_of_head(index, place) == shl_word_at((const uint8_t *)file.data + place, 0);
}

shl_range shl_picture_index_cover(const shl_picture_index *index, shl_range range) {
    size_t head = index->head_size, block = index->block_size;
    return (shl_range){range.begin - (range.begin - head) % block,
                       SHL_MIN(head + shl_round_up(range.end - head, block), index->file.size)};
}

bool shl_picture_index_check(const shl_picture_index *index, shl_range blocks) {
    size_t number = (blocks.begin - index->head_size) / index->block_size;
    for (size_t at = blocks.begin; at < blocks.end; at += index->block_size)
        if (checksum_of_block(index, at) != shl_word_at(index->checksums, number++))
            return false;
    return true;
}

void shl_picture_index_sign(uint8_t *file, size_t size) {
    shl_picture_index index;
    size_t place = locate(&index, (shl_value){file, size});
    if (!place)
        return;
    uint8_t *to = file + (index.checksums - file);
    for (size_t at = index.head_size; at < size; at += index.block_size, to += 4)
        memcpy(to, &(uint32_t){checksum_of_block(&index, at)}, 4);
    memcpy(to, &(uint32_t){checksum_of_head(&index, place)}, 4);
}

void shl_picture_index_write(uint8_t *file, size_t at, const shl_picture_index *about) {
    size_t size = about->file.size;
    shl_orientation o = about->orientation;
    header h = {MARK,
                (uint32_t)size,
                (uint32_t)about->head_size,
                (uint32_t)block_size_for(size - about->head_size),
                (uint32_t)about->entries.size,
                o.mirrors_x,
                o.mirrors_y,
                o.transposes,
                about->is_dim};
    memcpy(file + at, &h, sizeof h);
    memcpy(file + at + sizeof h, about->entries.data, about->entries.size);
    shl_picture_index_sign(file, size);
}
