/* libjpeg-turbo set up for use inside a library: it neither prints nor exits, and damage fails. */
#pragma once

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include "base/bytes.h"
#include "shardline.h"

/* Every function that calls libjpeg starts with
 *     if (setjmp(trap->jump)) return shl_error_copy(error, &trap->error); */
typedef struct shl_jpeg_trap {
    struct jpeg_error_mgr manager; /* first, so that callbacks find the rest */
    struct jpeg_progress_mgr progress;
    jmp_buf jump;
    shl_error error;
} shl_jpeg_trap;

/* The objects start as zeros, and may be given to jpeg_destroy whatever happens. */
void shl_jpeg_create_compress(struct jpeg_compress_struct *jpeg, shl_jpeg_trap *trap);

/* Makes the object anew, reads a picture's header, and refuses one beyond the limits. The metadata
 * that it can keep are the segments APP1 and APP2. */
void shl_jpeg_read_header(struct jpeg_decompress_struct *jpeg, shl_jpeg_trap *trap,
                          const void *data, size_t size, bool keep_metadata);

/* Has a compressor replace the contents of `bytes`. */
void shl_jpeg_write_to(struct jpeg_compress_struct *jpeg, shl_bytes *bytes);
