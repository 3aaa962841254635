/* shardline sample: paints a folder of pictures whose classes a model can tell apart. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/random.h"
#include "cli/args.h"
#include "cli/cli.h"
#include "image/jpeg.h"

/* Each gives the ink's strength, from -1 to 1, at a point measured in radians of its period. */
static double checks(double x, double y) {
    return sin(x) * sin(y);
}

static double dots(double x, double y) {
    return (cos(x) + cos(y) - 0.6) / 2;
}

static double rings(double x, double y) {
    return sin(sqrt(x * x + y * y));
}

static double stripes(double x, double y) {
    return sin(x);
}

static const struct {
    const char *name;
    double (*pattern)(double x, double y);
    double ink[3];
} classes[] = {
    {"checks", checks, {200, 60, 50}},
    {"dots", dots, {60, 170, 80}},
    {"rings", rings, {50, 90, 200}},
    {"stripes", stripes, {220, 180, 40}},
};

static void paint(uint8_t *pixels, shl_dimensions dims, size_t class, shl_random *random) {
    double frequency = 2 * M_PI / shl_random_between(random, 24, 96);
    double angle = shl_random_between(random, 0, M_PI);
    double along = frequency * cos(angle), across = frequency * sin(angle);
    double x0 = shl_random_between(random, 0, dims.width);
    double y0 = shl_random_between(random, 0, dims.height);
    double paper = shl_random_between(random, 40, 220), ink[3];
    for (int c = 0; c < 3; c++)
        ink[c] = classes[class].ink[c] + shl_random_between(random, -25, 25);

    for (int y = 0; y < dims.height; y++)
        for (int x = 0; x < dims.width; x++) {
            double strength = classes[class].pattern((x - x0) * along + (y - y0) * across,
                                                     (y - y0) * along - (x - x0) * across);
            double cover = 0.5 + SHL_MAX(SHL_MIN(3 * strength, 0.5), -0.5);
            double grain = shl_random_between(random, -10, 10);
            for (int c = 0; c < 3; c++)
                *pixels++ = (uint8_t)(paper + (ink[c] - paper) * cover + grain);
        }
}

static shl_status write_picture(const char *out, uint64_t number, uint64_t seed, shl_bytes *pixels,
                                shl_bytes *file, shl_error *error) {
    size_t class = number % SHL_COUNT(classes);
    shl_random random = {shl_epoch_key(seed, SHL_FOR_SAMPLE_PICTURES, number), 0};
    shl_dimensions dims;
    dims.width = 256 + (int)shl_random_below(&random, 245);
    dims.height = 256 + (int)shl_random_below(&random, 120);
    pixels->size = 0;
    if (!shl_bytes_extend(pixels, 3 * (size_t)dims.width * (size_t)dims.height))
        return SHL_FAIL_MEMORY(error);
    paint(pixels->data, dims, class, &random);
    SHL_TRY(shl_jpeg_encode(pixels->data, dims, (shl_jpeg_style){90, 2, 2}, file, error));

    shl_path folder, path;
    SHL_TRY(shl_path_format(&folder, error, "%s/%s", out, classes[class].name));
    SHL_TRY(shl_path_format(&path, error, "%s/%05" PRIu64 ".jpg", folder.text, number));
    SHL_TRY(shl_folder_make(folder.text, error));
    return shl_file_write(path.text, file->data, file->size, false, error);
}

static shl_status make_empty_folder(const char *path, shl_error *error) {
    shl_listing listing;
    SHL_TRY(shl_folder_make(path, error));
    SHL_TRY(shl_folder_list(path, &listing, error));
    int entries = listing.count;
    shl_listing_free(&listing);
    if (entries > 0)
        return SHL_FAIL(error, SHL_ERR_IO, "%s: the folder holds files; choose a new or empty one",
                        path);
    return SHL_OK;
}

int cmd_sample(char **arguments) {
    uint64_t count = 256, seed = 0;
    arg_option options[] = {
        {"count", "N", ARG_COUNT, &count, "number of pictures (default 256)", 1},
        {"seed", "N", ARG_COUNT, &seed, "another seed gives other pictures (default 0)"},
        {0},
    };
    arg_command command = {"sample", "OUT",
                           "Writes generated JPEG pictures of four classes, a folder per class.",
                           "shardline sample pictures", options};
    args_parse(&command, arguments);
    const char *out = arguments[0];
    if (!cli_speaks())
        return CLI_DONE;

    shl_error error;
    shl_bytes pixels = {0}, file = {0};
    shl_status status = make_empty_folder(out, &error);
    for (uint64_t number = 0; status == SHL_OK && number < count; number++)
        status = write_picture(out, number, seed, &pixels, &file, &error);
    shl_bytes_free(&pixels);
    shl_bytes_free(&file);
    if (status == SHL_OK)
        printf("%s: %s of %s\n", out, cli_count(count, "picture").text,
               cli_count(SHL_MIN(count, SHL_COUNT(classes)), "class").text);
    return cli_finish(status, &error);
}
