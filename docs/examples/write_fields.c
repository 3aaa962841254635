/* Every rank of a simulation writes its own samples into one dataset.
 * Run it as: mpirun -np 4 example_write_fields runs.shards */
#include <shardline_mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const shl_field fields[] = {
        {sizeof(shl_field), "pressure", SHL_FIELD_TENSOR, SHL_F32, 2, {16, 16}},
        {sizeof(shl_field), "log", SHL_FIELD_BYTES},
    };
    shl_writer_options options;
    shl_writer_options_init(&options, sizeof options);
    options.fields = fields;
    options.field_count = 2;

    shl_group *group;
    shl_writer *writer;
    shl_error error;
    if (shl_group_open(MPI_COMM_WORLD, NULL, &group, &error) ||
        shl_group_open_writer(group, argv[1], &options, &writer, &error))
        shl_abort(MPI_COMM_WORLD, &error);

    int rank = shl_group_get_info(group)->rank;
    for (int step = 0; step < 10; step++) {
        float pressure[16 * 16];
        for (int cell = 0; cell < 16 * 16; cell++)
            pressure[cell] = (float)(1000 * rank + step * cell);
        char log[64];
        snprintf(log, sizeof log, "rank %d, step %d", rank, step);
        const shl_value values[] = {{pressure, sizeof pressure}, {log, strlen(log)}};
        if (shl_writer_append(writer, NULL, values, &error))
            shl_abort(MPI_COMM_WORLD, &error);
    }
    if (shl_group_commit(group, writer, &error))
        shl_abort(MPI_COMM_WORLD, &error);
    shl_writer_close(writer);
    shl_group_close(group);
    return MPI_Finalize();
}
