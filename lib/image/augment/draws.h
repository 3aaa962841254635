/* The random choices of the augmentations, with torchvision's distributions. Each is a pure
 * function of the options and a sample's key, and leaves the others' choices as they are. */
#pragma once

#include "image/augment/operations.h"

enum {
    SHL_MAX_RAND_OPERATIONS = 16,
    SHL_MAGNITUDES = 31
};

typedef struct shl_edit {
    shl_operation operation;
    double amount;
} shl_edit;

typedef struct shl_edits {
    int count;
    shl_edit list[5 + SHL_MAX_RAND_OPERATIONS];
} shl_edits;

/* Colour jitter, then grey, then the policy. */
shl_edits shl_draw_edits(const shl_image_options *options, uint64_t key);

/* What a policy asks of an operation at a magnitude below SHL_MAGNITUDES. */
double shl_policy_amount(const shl_image_options *options, shl_operation operation, int magnitude,
                         bool negated);

/* The box to erase from the output; empty for none. */
shl_crop shl_draw_erasure(const shl_image_options *options, uint64_t key);

typedef struct shl_mixture {
    float weight; /* the sample's own share; 1 leaves its partner out */
    shl_crop box; /* CutMix: where the partner shows. Empty for mixup */
} shl_mixture;

static inline bool shl_mixes(const shl_image_options *options) {
    return options->mixup > 0 || options->cutmix > 0;
}

shl_mixture shl_draw_mixture(const shl_image_options *options, uint64_t key);
