/* Crops and flips, distributed and rounded as torchvision's are. */
#include "image/recipe.h"

#include <math.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/random.h"

enum {
    LARGEST_OUTPUT = 16384,
    CROP_ATTEMPTS = 10
};

static shl_image_options defaults(shl_recipe recipe) {
    return (shl_image_options){
        .struct_size = sizeof(shl_image_options),
        .recipe = recipe,
        .width = 224,
        .height = 224,
        .scale = {0.08, 1},
        .ratio = {3.0 / 4, 4.0 / 3},
        .flip = recipe == SHL_RECIPE_TRAIN ? 0.5 : 0,
        .mean = {0.485, 0.456, 0.406},
        .std = {0.229, 0.224, 0.225},
        .dtype = SHL_F32,
    };
}

void shl_image_options_init(shl_image_options *options, size_t size, shl_recipe recipe) {
    shl_image_options ours = defaults(recipe);
    shl_options_export(options, size, &ours, sizeof ours);
}

/* Written, like the checks below, so that NaN fails. */
static bool is_positive_range(const double range[2]) {
    return range[0] > 0 && range[0] <= range[1] && range[1] <= 1e6;
}

static const char *find_fault(const shl_image_options *o) {
    if ((unsigned)o->recipe > SHL_RECIPE_RESIZE)
        return "the recipe is no shl_recipe";
    if (o->layout != SHL_LAYOUT_CHW && o->layout != SHL_LAYOUT_HWC)
        return "the layout is no shl_layout";
    if (o->dtype != SHL_U8 && o->dtype != SHL_F32 && o->dtype != SHL_F16 && o->dtype != SHL_BF16)
        return "the type must be u8, f32, f16 or bf16";
    if (SHL_MIN(o->width, o->height) < 1 || SHL_MAX(o->width, o->height) > LARGEST_OUTPUT)
        return "width and height must be from 1 to 16384";
    if (o->resize && (o->resize < SHL_MAX(o->width, o->height) || o->resize > 4 * LARGEST_OUTPUT))
        return "resize must be from the output's longer side to 65536";
    if (!is_positive_range(o->scale) || o->scale[0] > 1)
        return "scale must be a range low,high with 0 < low <= high, and low <= 1";
    if (!is_positive_range(o->ratio))
        return "ratio must be a range low,high with 0 < low <= high";
    if (!(o->flip >= 0 && o->flip <= 1))
        return "the chance of a flip must be from 0 to 1";
    for (int c = 0; c < 3; c++)
        if (!(fabs(o->mean[c]) <= 1e12 && o->std[c] >= 1e-12 && o->std[c] <= 1e12))
            return "mean must be finite, and std finite and positive";
    return NULL;
}

shl_status shl_image_options_import(shl_image_options *ours, const shl_image_options *theirs,
                                    shl_error *error) {
    *ours = defaults(SHL_RECIPE_TRAIN);
    SHL_TRY(shl_options_import(ours, sizeof *ours, theirs, "shl_image_options", error));
    SHL_TRY(shl_options_check_reserved(ours->reserved, "shl_image_options", error));
    const char *fault = find_fault(ours);
    if (fault)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "image options: %s", fault);
    if (!ours->resize)
        ours->resize = SHL_MAX(ours->width, ours->height) * 256 / 224;
    return SHL_OK;
}

uint64_t shl_image_options_hash(uint64_t hash, const shl_image_options *o) {
    const double values[] = {
        o->recipe,   o->width,    o->height, o->resize,  o->scale[0], o->scale[1],
        o->ratio[0], o->ratio[1], o->flip,   o->mean[0], o->mean[1],  o->mean[2],
        o->std[0],   o->std[1],   o->std[2], o->dtype,   o->layout,   o->exact_decode != 0,
    };
    return shl_hash_more(hash, values, sizeof values);
}

/* Halves go to the even neighbour, as with Python's round. */
static int round_even(double value) {
    return (int)rint(fmin(value, 1e9));
}

static shl_crop random_crop(const shl_image_options *o, int width, int height, shl_random *random) {
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double area = (double)width * height * shl_random_between(random, o->scale[0], o->scale[1]);
        double ratio = exp(shl_random_between(random, log(o->ratio[0]), log(o->ratio[1])));
        int w = round_even(sqrt(area * ratio)), h = round_even(sqrt(area / ratio));
        if (w < 1 || w > width || h < 1 || h > height)
            continue;
        int y = (int)shl_random_below(random, (uint64_t)(height - h) + 1);
        int x = (int)shl_random_below(random, (uint64_t)(width - w) + 1);
        return (shl_crop){x, y, w, h};
    }
    /* Nothing fitted: take the largest central crop whose ratio is in range. */
    int w = width, h = height;
    if ((double)width / height < o->ratio[0])
        h = SHL_MAX(round_even(width / o->ratio[0]), 1);
    else if ((double)width / height > o->ratio[1])
        w = SHL_MAX(round_even(height * o->ratio[1]), 1);
    return (shl_crop){(width - w) / 2, (height - h) / 2, w, h};
}

static shl_view crop_then_resize(const shl_image_options *o, shl_crop crop) {
    return (shl_view){
        .x = {crop.x, (double)crop.width / o->width, crop.x, crop.x + crop.width},
        .y = {crop.y, (double)crop.height / o->height, crop.y, crop.y + crop.height},
        .crop = crop,
    };
}

/* The middle `output` pixels of a side, once the picture's `shorter` side is `resize` long. */
static shl_axis central_axis(int side, int shorter, int resize, int output, int32_t *start,
                             int32_t *length) {
    double resized = floor((double)resize * side / shorter);
    double step = side / resized, origin = rint((resized - output) / 2) * step;
    *start = SHL_MIN(round_even(origin), side - 1);
    *length = SHL_MAX(round_even(origin + output * step) - *start, 1);
    return (shl_axis){origin, step, 0, side};
}

static shl_view resize_then_crop(const shl_image_options *o, int width, int height) {
    shl_view view = {0};
    int shorter = SHL_MIN(width, height);
    view.x = central_axis(width, shorter, o->resize, o->width, &view.crop.x, &view.crop.width);
    view.y = central_axis(height, shorter, o->resize, o->height, &view.crop.y, &view.crop.height);
    return view;
}

shl_view shl_recipe_view(const shl_image_options *options, int width, int height, uint64_t key) {
    shl_random random = {key, 0};
    bool flip = shl_random_between(&random, 0, 1) < options->flip;
    shl_view view;
    if (options->recipe == SHL_RECIPE_TRAIN)
        view = crop_then_resize(options, random_crop(options, width, height, &random));
    else if (options->recipe == SHL_RECIPE_EVAL)
        view = resize_then_crop(options, width, height);
    else
        view = crop_then_resize(options, (shl_crop){0, 0, width, height});
    view.flip = flip;
    return view;
}
