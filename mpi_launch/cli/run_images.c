/* Turns the picture options of `run` into the library's. */
#include "cli/run_images.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum {
    LARGEST_SIZE = 16384
};

void run_images_table(run_images *r, arg_option *table) {
    shl_image_options *o = &r->options;
    shl_image_options_init(o, sizeof *o, SHL_RECIPE_TRAIN);
    r->padding = (uint64_t)o->padding;
    r->rand_operations = (uint64_t)o->rand_operations;
    r->rand_magnitude = (uint64_t)o->rand_magnitude;
    const arg_option options[] = {
        {"image", "train|eval|resize|pad-crop", ARG_CHOICE, &r->recipe,
         "decode pictures (default: deliver their bytes)"},
        {"pictures", "A,B", ARG_LIST, &r->pictures,
         "the fields to treat so (default: picture files, or else u8 HWC)"},
        {"masks", "A,B", ARG_LIST, &r->masks, "fields that follow the picture's crop and flips"},
        {"mask-fill", "N", ARG_SIGNED, &r->mask_fill,
         "their value where a crop reaches outside (default 255)"},
        {"size", "N|WxH", ARG_EXTENT, r->size, "of the output (default 224, or 32 for pad-crop)", 1,
         LARGEST_SIZE},
        {"sizes", "N,N,...", ARG_LIST, &r->sizes, "or: a size for each epoch; the last stays"},
        {"dtype", "f32|f16|bf16|u8|u16", ARG_CHOICE, &r->dtype,
         "default f32; u8 and u16 are not normalised"},
        {"layout", "chw|hwc", ARG_CHOICE, &r->layout, "default chw"},
        {"channels", "N", ARG_COUNT, &r->channels,
         "keep so many of a picture's own, with all their bits (default: RGB of 8)", 1,
         SHL_MAX_CHANNELS},
        {"mean", "R,G,B", ARG_LIST, &r->mean,
         "for each channel (default 0.485,0.456,0.406; 0 unless they are three)"},
        {"std", "R,G,B", ARG_LIST, &r->std, "the same (default 0.229,0.224,0.225; or 1)"},
        {"scale", "LOW,HIGH", ARG_REALS, o->scale,
         "train: a crop's share of the area (default 0.08,1)"},
        {"ratio", "LOW,HIGH", ARG_REALS, o->ratio,
         "train: its width over height (default 0.75,1.333)"},
        {"resize", "N", ARG_COUNT, &r->resize,
         "eval: shorter side before the crop (default 256 for 224)", 1, 65536},
        {"padding", "N", ARG_COUNT, &r->padding, "pad-crop: black pixels on every side (default 4)",
         0, LARGEST_SIZE},
        {"interpolation", "bilinear|bicubic", ARG_CHOICE, &r->interpolation, "default bilinear"},
        {"ignore-exif", NULL, ARG_FLAG, &r->ignore_exif,
         "leave pictures as stored, whatever their EXIF orientation"},
        {"exact-decode", NULL, ARG_FLAG, &r->exact_decode,
         "never decode large untiled pictures at reduced size"},
        {"reduced-decode", NULL, ARG_FLAG, &r->reduced_decode,
         "decode large tiled photos at reduced size too, within 40 dB"},
        {"flip", "CHANCE", ARG_REALS, &o->flip,
         "left to right (default 0.5 for train and pad-crop, else 0)"},
        {"vertical-flip", "CHANCE", ARG_REALS, &o->vertical_flip, "default 0"},
        {"jitter", "B,C,S,H", ARG_REALS, o->jitter,
         "brightness, contrast, saturation, hue, such as .4,.4,.4,.1"},
        {"jitter-chance", "CHANCE", ARG_REALS, &o->jitter_chance, "default 1"},
        {"grey", "CHANCE", ARG_REALS, &o->grey, "default 0"},
        {"policy", "none|rand|trivial", ARG_CHOICE, &r->policy,
         "RandAugment or TrivialAugment (default none)"},
        {"rand-operations", "N", ARG_COUNT, &r->rand_operations, "default 2", 0, 16},
        {"rand-magnitude", "N", ARG_COUNT, &r->rand_magnitude, "of 30 (default 9)", 0, 30},
        {"mixup", "ALPHA", ARG_REALS, &o->mixup, "such as 0.2 (default 0: off)"},
        {"cutmix", "ALPHA", ARG_REALS, &o->cutmix, "such as 1 (default 0: off)"},
        {"mix-chance", "CHANCE", ARG_REALS, &o->mix_chance, "default 1"},
        {"erase", "CHANCE", ARG_REALS, &o->erase, "of a random box becoming 0 (default 0)"},
        {"erase-scale", "LOW,HIGH", ARG_REALS, o->erase_scale,
         "its share of the area (default 0.02,0.33)"},
        {"erase-ratio", "LOW,HIGH", ARG_REALS, o->erase_ratio,
         "its height over width (default 0.3,3.3)"},
    };
    _Static_assert(SHL_COUNT(options) == RUN_IMAGE_OPTIONS, "the header counts them");
    memcpy(table, options, sizeof options);
}

/* An option that would do nothing is a mistake worth naming. */
static void check_combinations(const run_images *r, const arg_command *command,
                               const arg_option *table) {
    for (size_t i = 1; i < RUN_IMAGE_OPTIONS; i++)
        if (table[i].given && !args_given(command, "image"))
            args_refuse(command, "--%s needs --image", table[i].name);
    const struct {
        const char *option, *needs;
        bool met;
    } rules[] = {
        {"scale", "--image train", r->recipe == SHL_RECIPE_TRAIN},
        {"ratio", "--image train", r->recipe == SHL_RECIPE_TRAIN},
        {"resize", "--image eval", r->recipe == SHL_RECIPE_EVAL},
        {"padding", "--image pad-crop", r->recipe == SHL_RECIPE_PAD_CROP},
        {"sizes", "--size to be left out", !args_given(command, "size")},
        {"mask-fill", "--masks, and a whole number",
         r->masks.count && fabs(r->mask_fill) < 1e15 && r->mask_fill == rint(r->mask_fill)},
        {"jitter-chance", "--jitter", args_given(command, "jitter")},
        {"rand-operations", "--policy rand", r->policy == SHL_POLICY_RAND},
        {"rand-magnitude", "--policy rand", r->policy == SHL_POLICY_RAND},
        {"mix-chance", "--mixup or --cutmix",
         args_given(command, "mixup") || args_given(command, "cutmix")},
        {"erase-scale", "--erase", args_given(command, "erase")},
        {"erase-ratio", "--erase", args_given(command, "erase")},
    };
    for (size_t i = 0; i < SHL_COUNT(rules); i++)
        if (args_given(command, rules[i].option) && !rules[i].met)
            args_refuse(command, "--%s needs %s", rules[i].option, rules[i].needs);
}

int run_images_size(const run_images *r, uint64_t epoch) {
    if (r->sizes.count == 0)
        return 0;
    char *end;
    long size = strtol(r->sizes.items[SHL_MIN(epoch, r->sizes.count - 1)], &end, 10);
    return *end || size < 1 || size > LARGEST_SIZE ? 0 : (int)size;
}

static void set_size(run_images *r, const arg_command *command, const shl_image_options *recipe) {
    shl_image_options *o = &r->options;
    o->width = r->size[0] ? (int32_t)r->size[0] : recipe->width;
    o->height = r->size[1] ? (int32_t)r->size[1] : recipe->height;
    /* The loader opens at the last size, to which --resize so belongs. */
    for (size_t epoch = 0; epoch < r->sizes.count; epoch++) {
        o->width = o->height = run_images_size(r, epoch);
        if (o->width == 0)
            args_refuse(command, "--sizes takes numbers from 1 to %d, not '%s'", LARGEST_SIZE,
                        r->sizes.items[epoch]);
        o->max_output_side = SHL_MAX(o->max_output_side, o->width);
    }
}

/* Returns the values, if they are more or fewer than the options' own three. */
static const double *read_per_channel(const run_images *r, const arg_command *command,
                                      const char *name, arg_list list, double *own, double *other) {
    size_t count = r->channels ? r->channels : 3;
    double *to = count == 3 ? own : other;
    if (!args_given(command, name))
        return NULL;
    if (list.count != count)
        args_refuse(command, "--%s takes a number for each of %zu channels, not %zu", name, count,
                    list.count);
    for (size_t i = 0; i < count; i++) {
        char *end;
        to[i] = strtod(list.items[i], &end);
        if (*end || end == list.items[i] || !isfinite(to[i]))
            args_refuse(command, "--%s takes numbers, not '%s'", name, list.items[i]);
    }
    return count == 3 ? NULL : other;
}

void run_images_apply(run_images *r, const arg_command *command, const arg_option *table,
                      shl_loader_options *loader) {
    static const shl_dtype dtypes[] = {SHL_F32, SHL_F16, SHL_BF16, SHL_U8, SHL_U16};
    check_combinations(r, command, table);
    if (!args_given(command, "image"))
        return;
    shl_image_options recipe, *o = &r->options;
    shl_image_options_init(&recipe, sizeof recipe, (shl_recipe)r->recipe);
    set_size(r, command, &recipe);
    o->recipe = recipe.recipe;
    o->flip = args_given(command, "flip") ? o->flip : recipe.flip;
    o->resize = (int32_t)r->resize;
    o->padding = (int32_t)r->padding;
    o->interpolation = (shl_interpolation)r->interpolation;
    o->exact_decode = r->exact_decode;
    o->reduced_decode = r->reduced_decode;
    o->channels = (int32_t)r->channels;
    o->channel_mean = read_per_channel(r, command, "mean", r->mean, o->mean, r->channel_mean);
    o->channel_std = read_per_channel(r, command, "std", r->std, o->std, r->channel_std);
    o->ignore_exif = r->ignore_exif;
    o->policy = (shl_policy)r->policy;
    o->rand_operations = (int32_t)r->rand_operations;
    o->rand_magnitude = (int32_t)r->rand_magnitude;
    o->dtype = dtypes[r->dtype];
    o->layout = (shl_layout)r->layout;
    loader->image = o;
    loader->picture_fields = r->pictures.count ? r->pictures.items : NULL;
    loader->picture_field_count = r->pictures.count;
    if (args_given(command, "mask-fill"))
        loader->mask_fill = (int64_t)r->mask_fill;
    loader->mask_fields = r->masks.items;
    loader->mask_field_count = r->masks.count;
}
