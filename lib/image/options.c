/* Defaults and checks of the image options. */
#include "image/options.h"

#include <math.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/size.h"
#include "image/augment/draws.h"

enum {
    LARGEST_OUTPUT = 16384
};

static shl_image_options defaults(shl_recipe recipe) {
    bool is_cifar = recipe == SHL_RECIPE_PAD_CROP;
    return (shl_image_options){
        .struct_size = sizeof(shl_image_options),
        .recipe = recipe,
        .width = is_cifar ? 32 : 224,
        .height = is_cifar ? 32 : 224,
        .padding = 4,
        .scale = {0.08, 1},
        .ratio = {3.0 / 4, 4.0 / 3},
        .flip = recipe == SHL_RECIPE_TRAIN || is_cifar ? 0.5 : 0,
        .mean = {0.485, 0.456, 0.406},
        .std = {0.229, 0.224, 0.225},
        .dtype = SHL_F32,
        .jitter_chance = 1,
        .rand_operations = 2,
        .rand_magnitude = 9,
        .mix_chance = 1,
        .erase_scale = {0.02, 0.33},
        .erase_ratio = {0.3, 3.3},
    };
}

void shl_image_options_init(shl_image_options *options, size_t size, shl_recipe recipe) {
    shl_image_options ours = defaults(recipe);
    shl_options_export(options, size, &ours, sizeof ours);
}

/* NaN is within nothing. */
static bool is_within(double value, double low, double high) {
    return value >= low && value <= high;
}

static bool is_positive_range(const double range[2]) {
    return range[0] > 0 && is_within(range[1], range[0], 1e6);
}

static const char *find_output_fault(const shl_image_options *o) {
    if (o->layout != SHL_LAYOUT_CHW && o->layout != SHL_LAYOUT_HWC)
        return "the layout is no shl_layout";
    if (o->dtype != SHL_U8 && o->dtype != SHL_F32 && o->dtype != SHL_F16 && o->dtype != SHL_BF16 &&
        (o->dtype != SHL_U16 || !o->channels))
        return "the type must be u8, f32, f16 or bf16; or with channels, u16";
    if (!is_within(o->width, 1, LARGEST_OUTPUT) || !is_within(o->height, 1, LARGEST_OUTPUT))
        return "width and height must be from 1 to 16384";
    if (o->max_output_side &&
        !is_within(o->max_output_side, SHL_MAX(o->width, o->height), LARGEST_OUTPUT))
        return "max_output_side must be from the output's longer side to 16384";
    if (o->exact_decode && o->reduced_decode)
        return "decoding cannot be both exact and reduced";
    return NULL;
}

static bool edits(const shl_image_options *o) {
    return o->jitter[0] + o->jitter[1] + o->jitter[2] + o->jitter[3] > 0 || o->grey > 0 ||
           o->policy != SHL_POLICY_NONE;
}

static const char *find_channel_fault(const shl_image_options *o) {
    const shl_image_options usual = defaults(o->recipe);
    if (!is_within(o->channels, 0, SHL_MAX_CHANNELS))
        return "channels must be from 0 to 1024";
    if (!o->channels && (o->channel_mean || o->channel_std))
        return "channel_mean and channel_std need channels";
    if (o->channels && (edits(o) || shl_mixes(o) || o->reduced_decode))
        return "with channels there is no jitter, grey, policy, mixing or reduced decoding";
    for (int c = 0; o->channels && o->channels != 3 && c < 3; c++)
        if (o->mean[c] != usual.mean[c] || o->std[c] != usual.std[c])
            return "mean and std are for three channels; set channel_mean and channel_std";
    for (int c = 0; c < (o->channels ? o->channels : 3); c++)
        if (!is_within(o->channels ? shl_image_mean(o, c) : o->mean[c], -1e12, 1e12) ||
            !is_within(o->channels ? shl_image_std(o, c) : o->std[c], 1e-12, 1e12))
            return "mean must be finite, and std finite and positive";
    return NULL;
}

static const char *find_geometry_fault(const shl_image_options *o) {
    if ((unsigned)o->recipe > SHL_RECIPE_PAD_CROP)
        return "the recipe is no shl_recipe";
    if ((unsigned)o->interpolation > SHL_INTERPOLATION_BICUBIC)
        return "the interpolation is no shl_interpolation";
    if (o->resize && !is_within(o->resize, SHL_MAX(o->width, o->height), 4 * LARGEST_OUTPUT))
        return "resize must be from the output's longer side to 65536";
    if (!is_within(o->padding, 0, LARGEST_OUTPUT))
        return "padding must be from 0 to 16384";
    if (!is_positive_range(o->scale) || o->scale[0] > 1)
        return "scale must be a range low,high with 0 < low <= high, and low <= 1";
    if (!is_positive_range(o->ratio))
        return "ratio must be a range low,high with 0 < low <= high";
    if (!is_within(o->flip, 0, 1) || !is_within(o->vertical_flip, 0, 1))
        return "the chance of a flip must be from 0 to 1";
    return NULL;
}

static const char *find_augmentation_fault(const shl_image_options *o) {
    for (int i = 0; i < 4; i++)
        if (!is_within(o->jitter[i], 0, i < 3 ? 100 : 0.5))
            return "jitter must be from 0 to 100, and that of the hue to 0.5";
    if (!is_within(o->jitter_chance, 0, 1) || !is_within(o->grey, 0, 1) ||
        !is_within(o->erase, 0, 1) || !is_within(o->mix_chance, 0, 1))
        return "the chances of jitter, grey, mixing and erasing must be from 0 to 1";
    if ((unsigned)o->policy > SHL_POLICY_TRIVIAL)
        return "the policy is no shl_policy";
    if (!is_within(o->rand_operations, 0, SHL_MAX_RAND_OPERATIONS) ||
        !is_within(o->rand_magnitude, 0, SHL_MAGNITUDES - 1))
        return "RandAugment takes 0 to 16 operations, and a magnitude from 0 to 30";
    if ((o->mixup != 0 && !is_within(o->mixup, 1e-6, 1e6)) ||
        (o->cutmix != 0 && !is_within(o->cutmix, 1e-6, 1e6)))
        return "the alpha of mixup or CutMix must be 0, or from 1e-6 to 1e6";
    if (!is_positive_range(o->erase_scale) || !is_positive_range(o->erase_ratio))
        return "erasing's scale and ratio must be ranges low,high with 0 < low <= high";
    return NULL;
}

shl_status shl_image_options_import(shl_image_options *ours, const shl_image_options *theirs,
                                    shl_error *error) {
    *ours = defaults(SHL_RECIPE_TRAIN);
    SHL_TRY(shl_options_import(ours, sizeof *ours, theirs, "shl_image_options", error));
    const char *fault = find_output_fault(ours);
    fault = fault ? fault : find_channel_fault(ours);
    fault = fault ? fault : find_geometry_fault(ours);
    fault = fault ? fault : find_augmentation_fault(ours);
    if (fault)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "image options: %s", fault);
    return SHL_OK;
}

shl_image_options shl_image_options_at(const shl_image_options *options, int width, int height) {
    shl_image_options resized = *options;
    resized.width = width;
    resized.height = height;
    resized.resize = (int32_t)((int64_t)options->resize * SHL_MAX(width, height) /
                               SHL_MAX(options->width, options->height));
    return resized;
}

/* The members from `first` to `last`, which have no padding between them. */
#define HASH_MEMBERS(hash, o, first, last) \
    shl_hash_more(hash, &(o)->first,       \
                  (size_t)((const char *)(&(o)->last + 1) - (const char *)&(o)->first))

uint64_t shl_image_options_hash(uint64_t hash, const shl_image_options *o) {
    _Static_assert(sizeof *o == sizeof(size_t) + 18 * sizeof(int32_t) + 26 * sizeof(double) +
                                    2 * sizeof(double *),
                   "a new member must be hashed too");
    hash = HASH_MEMBERS(hash, o, ignore_exif, interpolation);
    hash = HASH_MEMBERS(hash, o, flip, rand_magnitude);
    hash = HASH_MEMBERS(hash, o, mixup, layout);
    if (o->reduced_decode || o->channels) /* users have kept hashes from before there were these */
        hash = HASH_MEMBERS(hash, o, reduced_decode, channels);
    for (int c = 0; c < o->channels; c++)
        hash = shl_hash_more(hash, (double[]){shl_image_mean(o, c), shl_image_std(o, c)},
                             2 * sizeof(double));
    return hash;
}

static bool is_open(double chance) {
    return chance > 0 && chance < 1;
}

bool shl_image_is_random(const shl_image_options *o) {
    bool jitters = o->jitter[0] + o->jitter[1] + o->jitter[2] + o->jitter[3] > 0;
    return o->recipe == SHL_RECIPE_TRAIN || o->recipe == SHL_RECIPE_PAD_CROP || is_open(o->flip) ||
           is_open(o->vertical_flip) || (jitters && o->jitter_chance > 0) || is_open(o->grey) ||
           o->policy != SHL_POLICY_NONE || o->mixup > 0 || o->cutmix > 0 ||
           (o->channels && o->erase > 0);
}
