/* Lossless transcoding, with libjpeg-turbo reading and writing the coefficients. */
#include "image/tiles/transcode.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "image/code_lengths.h"
#include "image/index.h"
#include "image/kernels.h"
#include "image/libjpeg.h"
#include "image/tiles/header.h"

enum {
    MAX_PIXELS = 1 << 27, /* all coefficients are in memory at once, on every thread */
    /* Up to this length of a block's dequantised coefficients as a vector, no 16-bit step of an
     * inverse DCT overflows, so that all decoders agree. Real pixels give 1,024, plus rounding. */
    MAX_BLOCK_NORM = 2040,
    END_OF_BLOCK = 0,
    SIXTEEN_ZEROS = 0xf0
};

typedef struct transcoder {
    struct jpeg_decompress_struct in;
    struct jpeg_compress_struct out;
    shl_jpeg_trap trap;
    jvirt_barray_ptr *coefficients;
    uint64_t frequencies[2][2][256]; /* [coder][DC, AC][symbol] */
} transcoder;

static int magnitude_bits(int value) {
    return 31 - __builtin_clz((unsigned)abs(value) * 2 + 1);
}

/* Counts a block's symbols; false if it is beyond the limits. */
static bool count_block(const JCOEF *block, int previous_dc, const JQUANT_TBL *quantiser,
                        uint64_t frequencies[2][256]) {
    float energy = 0;
    uint64_t nonzero = 0;
    for (int k = 1; k < 64; k++)
        nonzero |= (uint64_t)(block[shl_natural_order[k]] != 0) << k;
    int widest = 0, last = 0;
    for (; nonzero; nonzero &= nonzero - 1) {
        int k = __builtin_ctzll(nonzero), run = k - last - 1, place = shl_natural_order[k];
        int bits = magnitude_bits(block[place]);
        float value = (float)block[place] * (float)quantiser->quantval[place];
        energy += value * value;
        widest = SHL_MAX(widest, bits);
        if (run >= 16)
            frequencies[1][SIXTEEN_ZEROS] += (uint64_t)run / 16;
        frequencies[1][(run << 4 | bits) & 0xff]++;
        last = k;
    }
    frequencies[1][END_OF_BLOCK] += last < 63;
    int dc_bits = magnitude_bits(block[0] - previous_dc);
    frequencies[0][dc_bits]++;
    float dc = (float)block[0] * (float)quantiser->quantval[0];
    return dc_bits <= SHL_MAX_DC_BITS && widest <= SHL_MAX_AC_BITS &&
           abs(block[0]) <= MAX_BLOCK_NORM &&
           energy + dc * dc <= (float)MAX_BLOCK_NORM * MAX_BLOCK_NORM;
}

/* Visits a component's blocks in the order of the scan. Those that only fill up an MCU repeat the
 * DC before them, and so cost the two symbols that every table has anyway. */
static bool count_component(transcoder *t, int c, int mcus_across, int mcus_down) {
    const jpeg_component_info *in = &t->in.comp_info[c], *out = &t->out.comp_info[c];
    int h = out->h_samp_factor, v = out->v_samp_factor, previous_dc = 0, mcu = 0;
    bool fits = true;
    for (int row = 0; row < mcus_down; row++) {
        JBLOCKARRAY blocks = t->in.mem->access_virt_barray(
            (j_common_ptr)&t->in, t->coefficients[c], (JDIMENSION)(row * v), (JDIMENSION)v, FALSE);
        int rows = SHL_MIN(v, (int)in->height_in_blocks - row * v);
        for (int column = 0; column < mcus_across; column++, mcu++) {
            if (mcu % (int)t->out.restart_interval == 0)
                previous_dc = 0;
            int end = SHL_MIN((column + 1) * h, (int)in->width_in_blocks);
            for (int y = 0; y < rows; y++)
                for (int x = column * h; x < end; x++) {
                    fits &= count_block(blocks[y][x], previous_dc, in->quant_table,
                                        t->frequencies[out->dc_tbl_no]);
                    previous_dc = blocks[y][x][0];
                }
        }
    }
    return fits;
}

static bool make_codes(transcoder *t, int max_h, int max_v) {
    int across = (int)shl_divide_up(t->in.image_width, 8 * (uint64_t)max_h);
    int down = (int)shl_divide_up(t->in.image_height, 8 * (uint64_t)max_v);
    for (int c = 0; c < t->in.num_components; c++)
        if (!t->in.comp_info[c].quant_table || !count_component(t, c, across, down))
            return false;
    for (int coder = 0; coder < 2; coder++) {
        JHUFF_TBL *tables[] = {t->out.dc_huff_tbl_ptrs[coder], t->out.ac_huff_tbl_ptrs[coder]};
        for (int ac = 0; ac < 2; ac++) {
            t->frequencies[coder][ac][0]++; /* no difference, and the end of a block: a blank one */
            shl_make_jpeg_code(t->frequencies[coder][ac], SHL_MAX_CODE_BITS, tables[ac]->bits,
                               tables[ac]->huffval);
        }
    }
    return true;
}

static bool plan_scan(transcoder *t) {
    jpeg_component_info *components = t->out.comp_info;
    if (t->out.num_components == 1) /* its MCU is one block, whatever these say */
        components->h_samp_factor = components->v_samp_factor = 1;
    int max_h = 1, max_v = 1, blocks = 0;
    for (int c = 0; c < t->out.num_components; c++) {
        max_h = SHL_MAX(max_h, components[c].h_samp_factor);
        max_v = SHL_MAX(max_v, components[c].v_samp_factor);
        blocks += components[c].h_samp_factor * components[c].v_samp_factor;
    }
    if (blocks < 1 || blocks > C_MAX_BLOCKS_IN_MCU)
        return false;
    t->out.restart_interval =
        (unsigned)SHL_MIN(SHL_TILE_WIDTH / (8 * max_h), SHL_MAX_TILE_BLOCKS / blocks);
    t->out.optimize_coding = FALSE;
    return make_codes(t, max_h, max_v);
}

/* libjpeg smooths a progressive picture whose scans stop short, so coefficients do not tell all. */
static bool is_fully_refined(const struct jpeg_decompress_struct *in) {
    for (int c = 0; in->coef_bits && c < in->num_components; c++)
        for (int k = 0; k < 64; k++)
            if (in->coef_bits[c][k] != 0)
                return false;
    return true;
}

static shl_colours colours_of(J_COLOR_SPACE space) {
    return space == JCS_GRAYSCALE ? SHL_COLOURS_GREY
           : space == JCS_YCbCr   ? SHL_COLOURS_YCBCR
           : space == JCS_RGB     ? SHL_COLOURS_RGB
           : space == JCS_CMYK    ? SHL_COLOURS_CMYK
                                  : SHL_COLOURS_YCCK;
}

/* EXIF and ICC data stay, since they bear on how a picture looks. */
static void write_markers(transcoder *t) {
    for (jpeg_saved_marker_ptr m = t->in.marker_list; m; m = m->next) {
        const char *tag = m->marker == JPEG_APP0 + 1 ? "Exif" : "ICC_PROFILE";
        if (m->data_length > strlen(tag) && memcmp(m->data, tag, strlen(tag) + 1) == 0)
            jpeg_write_marker(&t->out, m->marker, m->data, m->data_length);
    }
    JOCTET mark[sizeof SHL_TILES_MARK + 1] = SHL_TILES_MARK;
    mark[sizeof SHL_TILES_MARK] = (JOCTET)colours_of(t->in.jpeg_color_space);
    jpeg_write_marker(&t->out, JPEG_APP0 + 15, mark, sizeof mark);
}

static shl_status transcode(transcoder *t, const void *data, size_t size, shl_bytes *tiled) {
    if (setjmp(t->trap.jump))
        return t->trap.error.status;
    shl_jpeg_create_compress(&t->out, &t->trap);
    shl_jpeg_read_header(&t->in, &t->trap, data, size, true);
    if ((uint64_t)t->in.image_width * t->in.image_height > MAX_PIXELS || t->in.data_precision != 8)
        return SHL_ERR_UNSUPPORTED;
    for (int segment = 1; segment <= 2; segment++) /* what follows a scan does not count */
        jpeg_save_markers(&t->in, JPEG_APP0 + segment, 0);
    t->coefficients = jpeg_read_coefficients(&t->in);
    jpeg_copy_critical_parameters(&t->in, &t->out);
    if (!is_fully_refined(&t->in) || !plan_scan(t))
        return SHL_ERR_UNSUPPORTED;
    shl_jpeg_write_to(&t->out, tiled);
    jpeg_write_coefficients(&t->out, t->coefficients);
    write_markers(t);
    jpeg_finish_compress(&t->out);
    return SHL_OK;
}

/* The index's segment comes second, behind JFIF's or Adobe's. */
static shl_status add_index(shl_bytes *file, shl_orientation orientation) {
    shl_tiled t;
    if (!shl_tiled_parse(&t, file->data, file->size))
        return SHL_ERR_UNSUPPORTED;
    if (file->size < SHL_SMALLEST_READ_IN_PARTS)
        return SHL_OK;
    uint32_t starts[UINT16_MAX / 8 + 1] = {0};
    size_t rows = shl_mcus_down(&t), body = (size_t)(t.end - t.scan);
    for (size_t row = 1; row < rows; row++) {
        size_t tiles = shl_first_tile(&t, row) - shl_first_tile(&t, row - 1);
        starts[row] = (uint32_t)(shl_skip_markers(t.scan + starts[row - 1], t.end, tiles) - t.scan);
    }
    size_t at = 4 + (size_t)shl_jpeg_word(file->data + 4), behind = file->size - at;
    size_t length = 2 + shl_picture_index_size(4 * rows, body) + SHL_INDEX_TAIL;
    if (!shl_bytes_extend(file, 2 + length))
        return SHL_ERR_MEMORY;
    memmove(file->data + at + 2 + length, file->data + at, behind);
    memset(file->data + at, 0, 2 + length);
    memcpy(file->data + at,
           (uint8_t[]){0xff, SHL_JPEG_APP15, (uint8_t)(length >> 8), (uint8_t)length}, 4);
    shl_picture_index_write(file->data, at + 4,
                            &(shl_picture_index){{file->data, file->size},
                                                 file->size - body,
                                                 .orientation = orientation,
                                                 .entries = {starts, 4 * rows}});
    return SHL_OK;
}

shl_status shl_tile(const void *data, size_t size, shl_orientation orientation, shl_bytes *tiled,
                    shl_dimensions *dims) {
    transcoder t = {0};
    shl_status status = transcode(&t, data, size, tiled);
    *dims = (shl_dimensions){(int)t.in.image_width, (int)t.in.image_height};
    jpeg_destroy_compress(&t.out);
    jpeg_destroy_decompress(&t.in);
    return status == SHL_OK ? add_index(tiled, orientation) : status;
}
