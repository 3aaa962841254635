/* Trains on a running simulation: each rank steps a ring of cells until it has cooled.
 * Run it as: mpirun -np 2 --bind-to none example_stream */
#include <shardline_mpi.h>
#include <stdio.h>
#include <string.h>

enum {
    CELLS = 64
};

static shl_error error;

static int ok(shl_status status) {
    if (status != SHL_OK && status != SHL_END)
        shl_abort(MPI_COMM_WORLD, &error);
    return status == SHL_OK;
}

/* A sample is the heat before and after one step. This runs on a thread of the loader's. */
static shl_status simulate(void *context, const shl_blank *sample, shl_error *failure) {
    float *heat = context, *before = sample->data[0], *after = sample->data[1];
    if (heat[0] < 0.05F)
        return SHL_END;
    for (int i = 0; i < CELLS; i++) {
        before[i] = heat[i];
        after[i] = (heat[(i + CELLS - 1) % CELLS] + 2 * heat[i] + heat[(i + 1) % CELLS]) / 4;
    }
    memcpy(heat, after, CELLS * sizeof *heat);
    return SHL_OK;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shl_group *group;
    ok(shl_group_open(MPI_COMM_WORLD, NULL, &group, &error));
    float heat[CELLS] = {1 + (float)shl_group_get_info(group)->rank / 4};
    const shl_field fields[] = {{sizeof *fields, "before", SHL_FIELD_TENSOR, SHL_F32, 1, {CELLS}},
                                {sizeof *fields, "after", SHL_FIELD_TENSOR, SHL_F32, 1, {CELLS}}};
    shl_feed_options feed;
    shl_feed_options_init(&feed, sizeof feed);
    feed.feed = simulate;
    feed.context = heat;
    feed.fields = fields;
    feed.field_count = 2;
    shl_loader_options options;
    shl_loader_options_init(&options, sizeof options);
    options.sampler = &(shl_sampler_options){sizeof(shl_sampler_options), .batch = 32};
    shl_dataset *dataset;
    shl_loader *loader;
    ok(shl_dataset_open_stream(&feed, &dataset, &error));
    ok(shl_group_open_loader(group, dataset, &options, &loader, &error));
    for (const shl_batch *batch; ok(shl_loader_next(loader, NULL, &batch, &error));) {
        printf("%d of %d samples\n", (int)batch->count, (int)batch->global_count);
        ok(shl_batch_release(batch, NULL, &error));
    }
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
    return MPI_Finalize();
}
