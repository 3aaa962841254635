/* Error handling, limits and output for libjpeg-turbo. */
#include "image/libjpeg.h"

#include <jerror.h>

#include "base/error.h"
#include "base/limits.h"

#define GIVE_UP(jpeg, ...)                                    \
    do {                                                      \
        shl_jpeg_trap *failed = (shl_jpeg_trap *)(jpeg)->err; \
        shl_error_set(&failed->error, __VA_ARGS__);           \
        longjmp(failed->jump, 1);                             \
    } while (0)

static void on_error(j_common_ptr jpeg) {
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        GIVE_UP(jpeg, SHL_ERR_MEMORY, "out of memory");
    GIVE_UP(jpeg, SHL_ERR_DATA, "bad JPEG: %s", text);
}

/* libjpeg only warns of damage, and goes on with made-up pixels. A few warnings are about flaws
 * that change no pixel and that real datasets are full of. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_PROGRESSION)
        on_error(jpeg);
}

static void hold_to_limit(j_common_ptr jpeg, shl_limit limit, uint64_t amount) {
    shl_jpeg_trap *trap = (shl_jpeg_trap *)jpeg->err;
    if (shl_limit_check(limit, amount, &trap->error) != SHL_OK)
        longjmp(trap->jump, 1);
}

static void on_progress(j_common_ptr jpeg) {
    hold_to_limit(jpeg, SHL_LIMIT_SCANS, (uint64_t)((j_decompress_ptr)jpeg)->input_scan_number);
}

static struct jpeg_error_mgr *arm(shl_jpeg_trap *trap) {
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    trap->progress.progress_monitor = on_progress;
    return &trap->manager;
}

void shl_jpeg_create_compress(struct jpeg_compress_struct *jpeg, shl_jpeg_trap *trap) {
    jpeg->err = arm(trap);
    jpeg_create_compress(jpeg);
}

void shl_jpeg_read_header(struct jpeg_decompress_struct *jpeg, shl_jpeg_trap *trap,
                          const void *data, size_t size, bool keep_metadata) {
    /* An object keeps its tables for streams that leave theirs out, but pixels must not depend on
     * which picture a thread saw before. */
    jpeg_destroy_decompress(jpeg);
    jpeg->err = arm(trap);
    jpeg_create_decompress(jpeg);
    jpeg->progress = &trap->progress;
    for (int segment = 1; keep_metadata && segment <= 2; segment++)
        jpeg_save_markers(jpeg, JPEG_APP0 + segment, 0xffff);
    jpeg_mem_src(jpeg, data, size);
    jpeg_read_header(jpeg, TRUE);
    hold_to_limit((j_common_ptr)jpeg, SHL_LIMIT_PIXELS,
                  (uint64_t)jpeg->image_width * jpeg->image_height);
    if (jpeg->jpeg_color_space == JCS_UNKNOWN)
        GIVE_UP(jpeg, SHL_ERR_UNSUPPORTED, "a JPEG of %d channels is not grey, colour or CMYK",
                jpeg->num_components);
}

static boolean grow_output(j_compress_ptr jpeg) {
    enum {
        STEP = 1 << 16
    };
    jpeg->dest->next_output_byte = shl_bytes_extend(jpeg->client_data, STEP);
    jpeg->dest->free_in_buffer = STEP;
    if (!jpeg->dest->next_output_byte)
        GIVE_UP(jpeg, SHL_ERR_MEMORY, "out of memory");
    return TRUE;
}

static void start_output(j_compress_ptr jpeg) {
    ((shl_bytes *)jpeg->client_data)->size = 0;
    grow_output(jpeg);
}

static void end_output(j_compress_ptr jpeg) {
    ((shl_bytes *)jpeg->client_data)->size -= jpeg->dest->free_in_buffer;
}

void shl_jpeg_write_to(struct jpeg_compress_struct *jpeg, shl_bytes *bytes) {
    jpeg->client_data = bytes;
    jpeg->dest = jpeg->mem->alloc_small((j_common_ptr)jpeg, JPOOL_PERMANENT, sizeof *jpeg->dest);
    *jpeg->dest = (struct jpeg_destination_mgr){
        .init_destination = start_output,
        .empty_output_buffer = grow_output,
        .term_destination = end_output,
    };
}
