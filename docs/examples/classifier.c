/* Trains a linear classifier on all ranks, and survives preemption: on SIGUSR1 or SIGTERM, or soon
 * after STEPS, it saves and exits with 75. Started again, on any ranks, it goes on.
 *
 *     shardline sample pictures && shardline pack pictures pictures.shards
 *     mpirun -np 2 --bind-to none example_classifier pictures.shards checkpoint [STEPS] */
#include <math.h>
#include <shardline_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 8,
    INPUTS = 3 * SIDE * SIDE,
    CLASSES = 4,
    EPOCHS = 8
};

typedef struct checkpoint {
    double weights[CLASSES][INPUTS + 1]; /* the last is the bias */
    shl_state loader;
} checkpoint;

/* Over the rows of a batch, and then over the ranks. */
typedef struct sums {
    double gradient[CLASSES][INPUTS + 1];
    double loss, right;
} sums;

static shl_error error;
static shl_group *group;
static int rank;

static int ok(shl_status status) {
    if (status != SHL_OK && status != SHL_END)
        shl_abort(MPI_COMM_WORLD, &error);
    return status == SHL_OK;
}

static void add_row(sums *s, const checkpoint *c, const float *pixels, int64_t label) {
    double chances[CLASSES], total = 0;
    int best = 0;
    for (int k = 0; k < CLASSES; k++) {
        double score = c->weights[k][INPUTS];
        for (int i = 0; i < INPUTS; i++)
            score += c->weights[k][i] * pixels[i];
        total += chances[k] = exp(score);
        best = chances[k] > chances[best] ? k : best;
    }
    s->right += best == label;
    for (int k = 0; k < CLASSES; k++) {
        s->loss -= k == label ? log(chances[k] / total) : 0;
        for (int i = 0; i <= INPUTS; i++)
            s->gradient[k][i] += (chances[k] / total - (k == label)) * (i < INPUTS ? pixels[i] : 1);
    }
}

/* A rank's last batch may have no rows at all, and it must still take part. */
static sums evaluate(const checkpoint *c, const shl_batch *batch) {
    const float *pixels = shl_batch_field(batch, "image")->data;
    const int64_t *labels = shl_batch_field(batch, "label")->data;
    sums s = {0};
    for (uint64_t row = 0; row < batch->count; row++)
        add_row(&s, c, pixels + row * INPUTS, labels[row]);
    MPI_Allreduce(MPI_IN_PLACE, &s, sizeof s / sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return s;
}

static void train(checkpoint *c, const shl_batch *batch) {
    sums s = evaluate(c, batch);
    double count = (double)batch->global_count;
    for (int k = 0; k < CLASSES; k++)
        for (int i = 0; i <= INPUTS; i++)
            c->weights[k][i] -= 0.02 * s.gradient[k][i] / count;
    if (rank == 0)
        printf("step %d: loss %.12f\n", (int)batch->step, s.loss / count);
}

static shl_loader *open_loader(shl_dataset *dataset, shl_split split, shl_recipe recipe) {
    shl_image_options image;
    shl_image_options_init(&image, sizeof image, recipe);
    image.width = image.height = SIDE;
    shl_loader_options options;
    shl_loader_options_init(&options, sizeof options);
    options.sampler = &(shl_sampler_options){sizeof(shl_sampler_options), .global_batch = 30,
                                             .split = split, .validation_share = 0.25};
    options.image = &image;
    options.device = SHL_DEVICE_CPU;
    shl_loader *loader;
    ok(shl_group_open_loader(group, dataset, &options, &loader, &error));
    return loader;
}

static void validate(const checkpoint *c, shl_dataset *dataset) {
    shl_loader *loader = open_loader(dataset, SHL_SPLIT_VALIDATION, SHL_RECIPE_EVAL);
    double right = 0, count = 0;
    for (const shl_batch *batch; ok(shl_loader_next(loader, NULL, &batch, &error));) {
        right += evaluate(c, batch).right;
        count += (double)batch->global_count;
        ok(shl_batch_release(batch, NULL, &error));
    }
    if (rank == 0)
        printf("held-out accuracy: %.1f%% of %.0f\n", 100 * right / count, count);
    shl_loader_close(loader);
}

static void load(const char *path, checkpoint *c, shl_loader *loader) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return;
    size_t size = fread(c, sizeof *c, 1, file) * sizeof c->loader;
    fclose(file);
    ok(shl_group_restore(group, loader, &c->loader, size, &error));
}

static void save(const char *path, checkpoint *c, shl_loader *loader) {
    ok(shl_group_save(group, loader, &c->loader, &error));
    if (rank > 0)
        return;
    char draft[4096];
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = fopen(draft, "wb");
    if (!file || fwrite(c, sizeof *c, 1, file) != 1 || fclose(file) || rename(draft, path))
        shl_abort(MPI_COMM_WORLD, &(shl_error){SHL_ERR_IO, "cannot write the checkpoint"});
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc < 3)
        shl_abort(MPI_COMM_WORLD, &(shl_error){SHL_ERR_ARGUMENT, "name the data and a checkpoint"});
    long steps = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    shl_dataset *dataset;
    ok(shl_group_open(MPI_COMM_WORLD, NULL, &group, &error));
    ok(shl_group_watch_signals(group, NULL, 0, &error));
    ok(shl_group_open_dataset(group, argv[1], &dataset, &error));
    shl_loader *loader = open_loader(dataset, SHL_SPLIT_TRAIN, SHL_RECIPE_TRAIN);
    checkpoint c = {0};
    load(argv[2], &c, loader);

    int stops = 0;
    while (!stops && shl_loader_get_progress(loader).epoch < EPOCHS) {
        const shl_batch *batch;
        const shl_step_verdict *verdict;
        if (!ok(shl_loader_next(loader, NULL, &batch, &error))) {
            ok(shl_group_end_epoch(group, loader, NULL, &error));
            continue;
        }
        train(&c, batch);
        ok(shl_batch_release(batch, NULL, &error));
        if (--steps == 0) /* as a signal would */
            shl_group_request_stop(group);
        ok(shl_group_end_step(group, loader, &verdict, &error));
        stops = verdict->stop;
    }
    save(argv[2], &c, loader);
    if (!stops)
        validate(&c, dataset);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
    MPI_Finalize();
    return stops ? 75 : 0;
}
