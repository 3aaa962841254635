/* The filter works on each byte of a pixel alone. So rows are split into planes of bytes first, and
 * only those that are wanted are then added up. */
#include "image/lossless/decoder.h"

#include "base/error.h"
#include "image/bitmap.h"

enum {
    STRIP_ROWS = 2 * SHL_ROW_LANES
};

void shl_lossless_free(shl_lossless *d) {
    shl_bytes_free(&d->code);
    shl_bytes_free(&d->rows);
    shl_bytes_free(&d->planes);
}

bool shl_lossless_begin(shl_lossless *d, const shl_picture_index *index) {
    static const int channels[8] = {[0] = 1, [4] = 2, [2] = 3, [6] = 4}; /* by the colour type */
    const uint8_t *header = (const uint8_t *)index->file.data + SHL_PNG_HEADER;
    uint64_t width = shl_big_endian(header, 4), height = shl_big_endian(header + 4, 4);
    int bits = header[8], type = header[9];
    if (shl_picture_format_of(index->file) != SHL_FORMAT_PNG || width - 1 >= UINT16_MAX ||
        height - 1 >= UINT16_MAX || (bits != 8 && bits != 16) || type >= 8 || !channels[type])
        return false;
    d->index = index;
    d->dims = (shl_dimensions){(int)width, (int)height};
    d->form = shl_colour_form(bits == 8 ? SHL_U8 : SHL_U16, channels[type]);
    d->tiling = shl_png_tiling_of(d->dims.width, (size_t)(channels[type] * bits / 8));
    return index->entries.size == height * d->tiling.row_entries + 4 &&
           index->head_size > SHL_CODE_BYTES;
}

static bool read_lengths(const uint8_t *stream, uint8_t *lengths) {
    for (size_t symbol = 0, bit = SHL_FIRST_LENGTH_BIT; symbol < SHL_MOST_SYMBOLS;
         symbol++, bit += 4) {
        unsigned two_bytes = stream[bit / 8] | (unsigned)stream[bit / 8 + 1] << 8;
        lengths[symbol] = (uint8_t)shl_reverse_bits(two_bytes >> bit % 8 & 15, 4);
        if (lengths[symbol] > SHL_LONGEST_CODE)
            return false;
    }
    return true;
}

static bool make_table(shl_row_code *code) {
    uint8_t lengths[SHL_MOST_SYMBOLS];
    uint16_t codes[SHL_MOST_SYMBOLS];
    if (!read_lengths(code->stream, lengths) || !shl_assign_codes(lengths, codes))
        return false;
    uint32_t *entries = code->entries;
    for (size_t i = 0; i < SHL_COUNT(code->entries); i++) /* which keeps a damaged row moving */
        entries[i] = shl_row_entry(1, 1, 0);
    for (unsigned symbol = 0; symbol < SHL_MOST_SYMBOLS; symbol++) {
        unsigned length = lengths[symbol], run = (unsigned)shl_run_of((int)symbol);
        uint32_t entry =
            run ? shl_row_entry(length + 1, run, 0) : shl_row_entry(length, 1, symbol & 0xff);
        for (size_t i = codes[symbol]; length && i < SHL_COUNT(code->entries); i += 1U << length)
            entries[i] = entry;
    }
    /* A single byte takes the next symbol along. That one's entry comes earlier, and is still
     * single. */
    for (size_t i = SHL_COUNT(code->entries); i-- > 0;) {
        uint32_t first = entries[i], second = entries[i >> first % 64];
        bool fits = (uint16_t)first + second % 64 <= shl_row_entry(SHL_ROW_LOOKUP_BITS, 1, 0);
        entries[i] = first + (((uint16_t)second | second >> 16 << 24) & -(uint32_t)fits);
    }
    return true;
}

static const uint8_t *entries_of(const shl_lossless *d, int row) {
    return (const uint8_t *)d->index->entries.data + (size_t)row * d->tiling.row_entries;
}

shl_status shl_lossless_select(shl_lossless *d, shl_crop region, size_t padding, shl_range *needed,
                               shl_error *error) {
    const shl_picture_index *index = d->index;
    size_t widest = (size_t)region.width + d->tiling.tile_width;
    d->region = region;
    d->row_stride = shl_round_up(widest * d->tiling.pixel_size + SHL_ROW_OVERSHOOT, 64);
    d->plane_stride = shl_round_up(widest + SHL_KERNEL_SLACK, 64);
    shl_row_code *code = shl_bytes_resize(&d->code, sizeof *code);
    if (!code || !shl_bytes_resize(&d->rows, STRIP_ROWS * d->row_stride) ||
        !shl_bytes_resize(&d->planes,
                          (STRIP_ROWS * d->tiling.pixel_size + 2) * d->plane_stride + padding))
        return SHL_FAIL_MEMORY(error);
    size_t start = index->head_size - SHL_CODE_BYTES;
    code->stream = (const uint8_t *)index->file.data + start;
    code->last_load = index->file.size - start - 8;
    *needed = (shl_range){
        start + shl_word_at(entries_of(d, region.y), 0) / 8,
        start + shl_divide_up(shl_word_at(entries_of(d, region.y + region.height), 0), 8)};
    return make_table(code) ? SHL_OK
                            : SHL_FAIL(error, SHL_ERR_DATA, "bad PNG: its code is malformed");
}

/* The next rows, from the start of the region's first tile. */
typedef struct part {
    int first_row, rows;
    size_t tile, skipped, width; /* pixels before the region, and with it */
} part;

static part decode_part(shl_lossless *d, const shl_kernels *kernels) {
    shl_crop *region = &d->region;
    size_t x = (size_t)region->x, skipped = x % d->tiling.tile_width;
    part p = {region->y, SHL_MIN(region->height, STRIP_ROWS), x / d->tiling.tile_width, skipped,
              skipped + (size_t)region->width};
    for (int row = 0; row < p.rows; row += SHL_ROW_LANES) {
        uint32_t starts[SHL_ROW_LANES];
        for (int i = 0; i < SHL_ROW_LANES; i++)
            starts[i] =
                shl_word_at(entries_of(d, p.first_row + SHL_MIN(row + i, p.rows - 1)), p.tile);
        kernels->decode_rows((const shl_row_code *)d->code.data, starts,
                             d->rows.data + (size_t)row * d->row_stride, d->row_stride,
                             p.width * d->tiling.pixel_size);
    }
    region->y += p.rows;
    region->height -= p.rows;
    return p;
}

/* Makes `count` planes, of every `step`th byte of a row's pixels from the `first`. */
static void make_planes(const shl_lossless *d, const shl_kernels *kernels, part p, int row,
                        size_t first, size_t step, int count, uint8_t *to) {
    const shl_png_tiling *t = &d->tiling;
    const uint8_t *before = entries_of(d, p.first_row + row) + 4 * t->tiles;
    shl_split_bytes(kernels, to, d->plane_stride, count,
                    d->rows.data + (size_t)row * d->row_stride + first, step, t->pixel_size,
                    (int)p.width);
    for (size_t c = 0; c < (size_t)count; c++)
        kernels->add_up(to + c * d->plane_stride, (int)p.width,
                        p.tile ? before[(p.tile - 1) * t->pixel_size + first + c * step] : 0);
}

shl_strip shl_lossless_read(shl_lossless *d, const shl_kernels *kernels) {
    part p = decode_part(d, kernels);
    int planes = d->form.colours;
    for (int row = 0; row < p.rows; row++)
        make_planes(d, kernels, p, row, 0, shl_dtype_size(d->form.dtype), planes,
                    d->planes.data + (size_t)(row * planes) * d->plane_stride);
    return (shl_strip){d->planes.data + p.skipped, d->plane_stride, p.rows, planes};
}

static void join_bytes(uint16_t *restrict to, const uint8_t *upper, const uint8_t *lower,
                       size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint16_t)(upper[i] << 8 | lower[i]);
}

shl_samples shl_lossless_read_samples(shl_lossless *d, const shl_kernels *kernels) {
    part p = decode_part(d, kernels);
    size_t size = shl_dtype_size(d->form.dtype), channel = size * d->plane_stride;
    size_t line = (size_t)d->form.channels * channel;
    uint8_t *spare = d->planes.data + STRIP_ROWS * line;
    for (int row = 0; row < p.rows; row++)
        for (size_t c = 0; c < (size_t)d->form.channels; c++) {
            uint8_t *to = d->planes.data + (size_t)row * line + c * channel;
            make_planes(d, kernels, p, row, c * size, 1, (int)size, size == 1 ? to : spare);
            if (size == 2)
                join_bytes((uint16_t *)to, spare, spare + d->plane_stride, p.width);
        }
    return (shl_samples){d->planes.data + p.skipped * size, line, channel, size, p.rows};
}
