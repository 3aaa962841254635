/* A training loop. Run it as: mpirun -np 2 --bind-to none example_train photos.shards */
#include <shardline_mpi.h>
#include <stdio.h>

static shl_error error;

static int ok(shl_status status) {
    if (status != SHL_OK && status != SHL_END)
        shl_abort(MPI_COMM_WORLD, &error);
    return status == SHL_OK;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shl_image_options image;
    shl_loader_options options;
    shl_image_options_init(&image, sizeof image, SHL_RECIPE_TRAIN);
    shl_loader_options_init(&options, sizeof options);
    options.sampler = &(shl_sampler_options){sizeof(shl_sampler_options), .batch = 32};
    options.image = &image;
    shl_group *group;
    shl_dataset *dataset;
    shl_loader *loader;
    ok(shl_group_open(MPI_COMM_WORLD, NULL, &group, &error));
    ok(shl_group_open_dataset(group, argv[1], &dataset, &error));
    ok(shl_group_open_loader(group, dataset, &options, &loader, &error));
    for (int epoch = 0; epoch < 3; epoch++) { /* NULL is the stream: pass your cudaStream_t */
        for (const shl_batch *batch; ok(shl_loader_next(loader, NULL, &batch, &error));) {
            printf("%d pictures at %p\n", (int)batch->count, shl_batch_field(batch, "image")->data);
            ok(shl_batch_release(batch, NULL, &error));
        }
        ok(shl_group_end_epoch(group, loader, NULL, &error));
    }
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
    return MPI_Finalize();
}
