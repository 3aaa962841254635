/* What a batch holds, and where in its slot's buffer. Fixed at open, but for the size of pictures.
 */
#pragma once

#include "dataset/dataset.h"
#include "device/device.h"
#include "image/augment/draws.h"
#include "image/decoder.h"

typedef enum shl_output_kind {
    SHL_OUTPUT_TENSOR,  /* read straight into its row */
    SHL_OUTPUT_PADDED,  /* the same, with a length and zeros behind it */
    SHL_OUTPUT_PICTURE, /* read to scratch, and rendered into its row */
    SHL_OUTPUT_MASK,    /* likewise, behind its picture */
    SHL_OUTPUT_WEIGHT,  /* of the mixture */
    SHL_OUTPUT_EXTRA    /* zeroed, for the transform */
} shl_output_kind;

typedef struct shl_output {
    shl_output_kind kind;
    size_t column;
    shl_field row; /* its name is the plan's own, as batches outlive the dataset */
    bool of_partner;
    bool is_split;                  /* each of a row's parts loads a share of it */
    bool is_late;                   /* the caller's thread loads it */
    _Alignas(8) uint8_t ignored[8]; /* of a label: each element of an invalid row, */
    size_t ignored_size;            /* or 0 */
    size_t row_size;
    size_t data, lengths, crops, flips; /* offsets in the buffer, as far as the kind has them */
    size_t first_job;                   /* of a picture */
} shl_output;

typedef struct shl_memo shl_memo;

typedef struct shl_plan {
    uint64_t rows;
    size_t output_count;
    shl_output *outputs;
    size_t ids, valid;                     /* offsets in the buffer */
    size_t host_capacity, device_capacity; /* its sizes at the largest size of pictures */
    uint64_t hash;                         /* of all that decides a row's contents */

    shl_kernels kernels;
    shl_image_options opened_with, image; /* the latter at the present size */
    int64_t mask_fill;
    bool renders, decodes_jpeg;
    shl_picture_limits limits;

    /* Where the GPU's kernel finishes pictures, the buffer goes on with its jobs, their sources if
     * the GPU decodes, their canvases, and on the device alone the pictures. */
    bool gpu_finishes, gpu_decodes;
    size_t job_count, jobs_per_output;
    size_t jobs, sources, canvases; /* offsets; the last is where all before it ends in any case */
    size_t canvas_size;

    /* A row is loaded in this many parts by the workers, and with `has_late` one more by the
     * caller. */
    unsigned parts;
    bool has_late;

    bool remembers;
    shl_memo *memo; /* or NULL; the loader's */
    bool skips_bad;
    shl_transform transform;
    void *transform_context;
} shl_plan;

/* Free it also if this fails. */
shl_status shl_plan_init(shl_plan *plan, const shl_dataset *dataset,
                         const shl_loader_options *options, uint64_t rows, shl_error *error);
void shl_plan_free(shl_plan *plan);

/* Shares a row out between the workers and the caller, and returns the workers that can serve. */
int shl_plan_divide(shl_plan *plan, const shl_dataset *dataset, int workers);

/* Lays the buffer out, once it is decided what the GPU does. */
void shl_plan_settle(shl_plan *plan);

/* Places the outputs for this size of pictures. No worker may be at work. */
void shl_plan_lay_out(shl_plan *plan, shl_dimensions size);

/* Points a batch and its tensors into a buffer. */
void shl_plan_describe(const shl_plan *plan, const shl_buffer *buffer, shl_batch *batch,
                       shl_tensor *tensors);

static inline shl_finish_job *shl_plan_jobs(const shl_plan *plan, uint8_t *buffer) {
    return (shl_finish_job *)(buffer + plan->jobs);
}

/* The jobs before that of a picture's first row. Partners' jobs pair off as their positions do. */
static inline size_t shl_plan_shift(const shl_plan *plan, uint64_t first_position) {
    return shl_mixes(&plan->image) ? first_position % 2 : 0;
}
