/* Turns the arguments of `run` into the library's options. */
#include "cli/run_options.h"

#include <string.h>

#include "base/size.h"
#include "base/thread.h"
#include "cli/args.h"

enum {
    DEFAULT_BATCH = 32
};

/* Values in the types that the parser writes. Choices are listed in the order of their enums. */
typedef struct parsed {
    uint64_t workers, prefetch, device_index, size[2], resize;
    int shuffle, tail, device, pin, barrier, recipe, dtype, layout;
    bool exact_decode;
    const char *fields;
} parsed;

static void check_combinations(const arg_command *command, const parsed *p) {
    static const struct {
        const char *option;
        int recipe; /* -1: any */
        const char *needs;
    } rules[] = {
        {"size", -1, ""},
        {"dtype", -1, ""},
        {"layout", -1, ""},
        {"flip", -1, ""},
        {"mean", -1, ""},
        {"std", -1, ""},
        {"exact-decode", -1, ""},
        {"scale", SHL_RECIPE_TRAIN, " train"},
        {"ratio", SHL_RECIPE_TRAIN, " train"},
        {"resize", SHL_RECIPE_EVAL, " eval"},
    };
    for (size_t i = 0; i < SHL_COUNT(rules); i++)
        if (args_given(command, rules[i].option) &&
            (!args_given(command, "image") ||
             (rules[i].recipe >= 0 && rules[i].recipe != p->recipe)))
            args_refuse(command, "--%s needs --image%s", rules[i].option, rules[i].needs);
    if (args_given(command, "batch") && args_given(command, "global-batch"))
        args_refuse(command, "give --batch or --global-batch, not both");
}

static void set_image(run_options *o, const arg_command *command, const parsed *p) {
    static const shl_dtype dtypes[] = {SHL_F32, SHL_F16, SHL_BF16, SHL_U8};
    shl_image_options recipe;
    shl_image_options_init(&recipe, sizeof recipe, (shl_recipe)p->recipe);
    o->image.recipe = recipe.recipe;
    if (!args_given(command, "flip"))
        o->image.flip = recipe.flip;
    if (args_given(command, "size")) {
        o->image.width = (int32_t)p->size[0];
        o->image.height = (int32_t)p->size[1];
    }
    o->image.resize = (int32_t)p->resize;
    o->image.dtype = dtypes[p->dtype];
    o->image.layout = (shl_layout)p->layout;
    o->image.exact_decode = p->exact_decode;
    o->loader.image = &o->image;
}

/* Cuts the list where it lies, among the program's arguments. */
static void set_fields(run_options *o, const arg_command *command, char *list) {
    o->loader.fields = o->fields;
    for (char *name; (name = strsep(&list, ","));) {
        if (o->loader.field_count == RUN_MAX_FIELDS)
            args_refuse(command, "--fields takes up to %d names", RUN_MAX_FIELDS);
        o->fields[o->loader.field_count++] = name;
    }
}

static void apply(run_options *o, const arg_command *command, const parsed *p) {
    if (!o->sampler.batch && !o->sampler.global_batch)
        o->sampler.batch = DEFAULT_BATCH;
    o->sampler.shuffle = (shl_shuffle)p->shuffle;
    o->sampler.tail = (shl_tail)p->tail;
    o->barrier = (shl_barrier)p->barrier;
    o->loader.sampler = &o->sampler;
    o->loader.device = (shl_device_kind)p->device;
    o->loader.pin = (shl_pin)p->pin;
    if (args_given(command, "workers"))
        o->loader.workers = (int32_t)p->workers;
    if (args_given(command, "prefetch"))
        o->loader.prefetch = (int32_t)p->prefetch;
    if (args_given(command, "device-index"))
        o->loader.device_index = (int32_t)p->device_index;
    if (args_given(command, "image"))
        set_image(o, command, p);
    if (p->fields)
        set_fields(o, command, (char *)p->fields);
}

void run_options_parse(run_options *o, char **arguments) {
    *o = (run_options){.epochs = 1, .steps = UINT64_MAX, .timeout = 600};
    shl_sampler_options_init(&o->sampler, sizeof o->sampler);
    shl_image_options_init(&o->image, sizeof o->image, SHL_RECIPE_TRAIN);
    shl_loader_options_init(&o->loader, sizeof o->loader);
    parsed p = {0};
    arg_option options[] = {
        {"batch", "N", ARG_COUNT, &o->sampler.batch, "samples per step and rank (default 32)", 1},
        {"global-batch", "N", ARG_COUNT, &o->sampler.global_batch,
         "or: samples per step over all ranks", 1},
        {"epochs", "N", ARG_COUNT, &o->epochs, "run until N epochs are complete (default 1)", 1},
        {"steps", "N", ARG_COUNT, &o->steps, "stop sooner, after N steps", 1},
        {"seed", "N", ARG_COUNT, &o->sampler.seed, "of the order and the augmentation (default 0)"},
        {"shuffle", "global|none", ARG_CHOICE, &p.shuffle, "default global"},
        {"tail", "pad|drop", ARG_CHOICE, &p.tail,
         "a short last batch is padded (default) or dropped"},
        {"fields", "A,B", ARG_TEXT, &p.fields, "deliver only these fields"},
        {"workers", "N", ARG_COUNT, &p.workers, "threads per rank (default: its CPUs); 0 for none",
         0, SHL_MAX_THREADS},
        {"prefetch", "N", ARG_COUNT, &p.prefetch, "batches prepared ahead (default: 3 or more)", 0,
         4096},
        {"device", "auto|cpu|cuda", ARG_CHOICE, &p.device, "default auto: a GPU if there is one"},
        {"device-index", "N", ARG_COUNT, &p.device_index,
         "which GPU (default: by rank on the node)", 0, INT32_MAX},
        {"pin", "auto|on|off", ARG_CHOICE, &p.pin, "pinned host memory (default auto: with a GPU)"},
        {"barrier", "auto|mpi", ARG_CHOICE, &p.barrier,
         "default auto: NCCL too, with a GPU per rank"},
        {"timeout", "SECONDS", ARG_REALS, &o->timeout,
         "longest wait for other ranks (default 600)"},
        {"image", "train|eval|resize", ARG_CHOICE, &p.recipe,
         "decode pictures (default: deliver their bytes)"},
        {"size", "N|WxH", ARG_EXTENT, p.size, "of the output (default 224)", 1, 16384},
        {"dtype", "f32|f16|bf16|u8", ARG_CHOICE, &p.dtype, "default f32; u8 is not normalised"},
        {"layout", "chw|hwc", ARG_CHOICE, &p.layout, "default chw"},
        {"scale", "LOW,HIGH", ARG_REALS, o->image.scale,
         "train: a crop's share of the area (default 0.08,1)"},
        {"ratio", "LOW,HIGH", ARG_REALS, o->image.ratio,
         "train: its width over height (default 0.75,1.333)"},
        {"resize", "N", ARG_COUNT, &p.resize,
         "eval: shorter side before the crop (default 256 for 224)", 1, 65536},
        {"flip", "CHANCE", ARG_REALS, &o->image.flip,
         "of a left-right flip (default 0.5 for train, else 0)"},
        {"mean", "R,G,B", ARG_SIGNED, o->image.mean, "default 0.485,0.456,0.406"},
        {"std", "R,G,B", ARG_REALS, o->image.std, "default 0.229,0.224,0.225"},
        {"exact-decode", NULL, ARG_FLAG, &p.exact_decode,
         "never decode large crops at reduced size"},
        {"step-ms", "MS", ARG_REALS, &o->step_ms,
         "hold each batch this long, as a training step would"},
        {"dump", "DIR", ARG_TEXT, &o->dump, "write what was delivered to DIR/rank-R.h5"},
        {"json", NULL, ARG_FLAG, &o->json, "report as JSON"},
        {0},
    };
    arg_command command = {
        "run", "DATA", "Streams epochs as a training job would, and reports each one's speed.",
        "mpirun -np 2 --bind-to none shardline run photos.shards --image train --epochs 3",
        options};
    args_parse(&command, arguments, &o->path);
    check_combinations(&command, &p);
    apply(o, &command, &p);
}
