/* Writing and checking noise. */
#include "noise.h"

#include "base/size.h"
#include "source/io.h"

static void make_noise(uint64_t id, uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i += 8)
        memcpy(bytes + i, &(uint64_t){shl_random_at(id, i)}, SHL_MIN(size - i, 8));
}

void write_noise(const char *path, uint64_t samples, uint64_t size, uint64_t shard_size) {
    shl_writer_options options = numbers_options(shard_size);
    options.fields = &(shl_field){sizeof(shl_field), "noise", SHL_FIELD_BYTES};
    options.field_count = 1;
    options.overwrite = 1;
    shl_writer *writer;
    OK(shl_writer_open(path, &options, &writer, &error));
    uint8_t *bytes = malloc(size);
    for (uint64_t id = 0; id < samples; id++) {
        shl_value value = {bytes, size - shl_mix(id) % (size / 2)};
        make_noise(id, bytes, value.size);
        CHECK(shl_writer_append(writer, "", &value, &error) == SHL_OK);
    }
    free(bytes);
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
}

shl_loader *open_noise(const char *path, const shl_storage_options *storage, const setup *s) {
    shl_dataset *dataset;
    shl_loader *loader;
    OK(shl_dataset_open(path, &dataset, &error));
    if (storage)
        OK(shl_dataset_set_storage(dataset, storage, &error));
    OK(shl_loader_open(dataset, &s->loader, &loader, &error));
    shl_dataset_close(dataset);
    return loader;
}

shl_status take_noise(shl_loader *loader, shl_traffic *traffic) {
    const shl_batch *batch;
    SHL_TRY(shl_loader_next(loader, NULL, &batch, &error));
    const shl_tensor *noise = batch->fields[0];
    size_t width = (size_t)noise->shape[1];
    uint8_t *rows = malloc(noise->size + width), *expected = rows + noise->size;
    CHECK(shl_batch_copy(batch, noise, NULL, rows, &error) == SHL_OK);
    for (uint64_t row = 0; row < batch->count; row++) {
        make_noise(batch->ids[row], expected, noise->lengths[row]);
        CHECK(noise->lengths[row] >= width / 2);
        CHECK(memcmp(rows + row * width, expected, noise->lengths[row]) == 0);
    }
    free(rows);
    shl_traffic_add(traffic, batch->traffic);
    return shl_batch_release(batch, NULL, &error);
}

shl_traffic take_noise_epoch(shl_loader *loader) {
    shl_traffic traffic = {0};
    while (take_noise(loader, &traffic) == SHL_OK)
        continue;
    ck_assert_msg(error.status == SHL_END, "%s", error.message);
    return traffic;
}
