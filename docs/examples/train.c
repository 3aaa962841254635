/* A training loop. Run it as: mpirun -np 2 --bind-to none example_train photos.shards */
#include <shardline_mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shl_sampler_options sampler = {.struct_size = sizeof sampler, .batch = 32};
    shl_image_options image;
    shl_image_options_init(&image, sizeof image, SHL_RECIPE_TRAIN);
    shl_loader_options options;
    shl_loader_options_init(&options, sizeof options);
    options.sampler = &sampler;
    options.image = &image;

    shl_group *group;
    shl_dataset *dataset;
    shl_loader *loader;
    shl_error error;
    if (shl_group_open(MPI_COMM_WORLD, NULL, &group, &error) ||
        shl_group_open_dataset(group, argv[1], &dataset, &error) ||
        shl_group_open_loader(group, dataset, &options, &loader, &error))
        shl_abort(MPI_COMM_WORLD, &error);

    void *stream = NULL; /* your cudaStream_t */
    for (int epoch = 0; epoch < 3; epoch++) {
        const shl_batch *batch;
        while (shl_loader_next(loader, stream, &batch, &error) == SHL_OK) {
            const shl_tensor *pixels = shl_batch_field(batch, "image"); /* train on this */
            printf("epoch %d: %d pictures at %p\n", epoch, (int)batch->count, pixels->data);
            if (shl_batch_release(batch, stream, &error))
                break;
        }
        if (error.status != SHL_END || shl_group_end_epoch(group, loader, stream, &error))
            shl_abort(MPI_COMM_WORLD, &error);
    }
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
    return MPI_Finalize();
}
