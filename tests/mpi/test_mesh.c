/* A process mesh: ranks with the same slab are a group of their own. */
#include <stdio.h>

#include "base/file.h"
#include "ranks.h"

enum {
    SAMPLES = 12,
    WIDTH = 6,
    GLOBAL_BATCH = 4
};

static void write_rows(void) {
    struct {
        char header[128];
        int32_t values[SAMPLES * WIDTH];
    } file = {"\x93NUMPY\1\0\x76\0{'descr': '<i4', 'fortran_order': False, 'shape': (12, 6)}"};
    for (int i = 0; i < SAMPLES * WIDTH; i++)
        file.values[i] = i;
    if (rank == 0)
        OK(shl_file_write("x.npy", &file, sizeof file, false, &error));
    MPI_Barrier(MPI_COMM_WORLD);
}

static shl_status open_slab(shl_group *group, int slab, int slabs, shl_dataset **dataset) {
    char description[100];
    snprintf(description, sizeof description,
             "{\"slabs\": [%d], \"fields\": {\"x\": {\"slab\": true}}}", slabs);
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = (const char *[]){"x.npy"};
    options.path_count = 1;
    options.description = description;
    options.slab = slab;
    options.same_slab = 1;
    return shl_group_open_files(group, &options, dataset, &error);
}

/* Counts each value that any rank receives. */
static void take_steps_on_mesh(int slabs, int steps, shl_state *state, bool resumes, int *seen) {
    MPI_Comm comm;
    int slab = rank % slabs, width = WIDTH / slabs;
    MPI_Comm_split(MPI_COMM_WORLD, slab, rank, &comm);
    shl_group *group = open_group(comm, 60, NULL);
    shl_dataset *dataset;
    OK(open_slab(group, slab, slabs, &dataset));
    setup s;
    setup_init(&s, GLOBAL_BATCH, 1);
    s.loader.device = SHL_DEVICE_CPU;
    shl_loader *loader;
    OK(shl_group_open_loader(group, dataset, &s.loader, &loader, &error));
    if (resumes)
        OK(shl_loader_restore(loader, state, sizeof *state, &error));
    for (const shl_batch *batch; steps-- > 0;) {
        OK(shl_loader_next(loader, NULL, &batch, &error));
        for (int i = 0; i < (int)batch->count * width; i++) {
            int32_t value = ((const int32_t *)batch->fields[0]->data)[i];
            CHECK(value == (int)batch->ids[i / width] * WIDTH + slab * width + i % width);
            seen[value]++;
        }
        OK(shl_batch_release(batch, NULL, &error));
    }
    OK(shl_loader_save(loader, state, &error));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    shl_group_close(group);
    MPI_Comm_free(&comm);
}

START_TEST(a_state_resumes_on_another_grid_of_slabs) {
    int seen[SAMPLES * WIDTH] = {0};
    shl_state state;
    write_rows();
    take_steps_on_mesh(world > 1 ? 2 : 1, 1, &state, false, seen);
    take_steps_on_mesh(world > 2 ? 3 : 1, SAMPLES / GLOBAL_BATCH - 1, &state, true, seen);
    MPI_Allreduce(MPI_IN_PLACE, seen, SAMPLES * WIDTH, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < SAMPLES * WIDTH; i++)
        CHECK(seen[i] == 1);
}
END_TEST

START_TEST(a_group_must_name_one_slab_that_exists) {
    write_rows();
    shl_group *group = open_group(MPI_COMM_WORLD, 60, NULL);
    shl_dataset *dataset;
    FAILS(open_slab(group, 2, 2, &dataset), SHL_ERR_ARGUMENT, "there is no slab 2");
    if (world > 1)
        FAILS(open_slab(group, rank % 2, 2, &dataset), SHL_ERR_MISMATCH,
              "the slab of their data-parallel group");
    shl_group *alone = open_group(MPI_COMM_SELF, 60, NULL);
    OK(open_slab(alone, rank % 2, 2, &dataset));
    setup s;
    setup_init(&s, GLOBAL_BATCH, 1);
    shl_loader *loader;
    if (world > 1)
        FAILS(shl_group_open_loader(group, dataset, &s.loader, &loader, &error), SHL_ERR_MISMATCH,
              "the slab of their data-parallel group");
    shl_dataset_close(dataset);
    shl_group_close(alone);
    shl_group_close(group);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_state_resumes_on_another_grid_of_slabs);
    tcase_add_test(tests, a_group_must_name_one_slab_that_exists);
}
