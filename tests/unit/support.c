/* The shared parts of the C tests. */
#include "support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

_Thread_local shl_error error;

int draw(shl_random *random, int low, int high) {
    return low + (int)shl_random_below(random, (uint64_t)(high - low) + 1);
}

const shl_field number_fields[3] = {
    {sizeof(shl_field), "x", SHL_FIELD_TENSOR, SHL_U32, 1, {5}},
    {sizeof(shl_field), "blob", SHL_FIELD_BYTES},
    {sizeof(shl_field), "label", SHL_FIELD_TENSOR, SHL_I64},
};

numbers numbers_of(uint64_t id) {
    numbers n = {.blob_size = BLOB_WIDTH - id % (BLOB_WIDTH + 1), .label = -(int64_t)id - 1};
    for (size_t i = 0; i < 5; i++)
        n.x[i] = (uint32_t)shl_random_at(id, i);
    memset(n.blob, 1 + (int)(id % 250), n.blob_size);
    return n;
}

shl_writer_options numbers_options(uint64_t shard_size) {
    shl_writer_options options;
    shl_writer_options_init(&options, sizeof options);
    options.fields = number_fields;
    options.field_count = 3;
    options.shard_size = shard_size;
    return options;
}

void append_numbers(shl_writer *writer, uint64_t begin, uint64_t end) {
    for (uint64_t id = begin; id < end; id++) {
        numbers n = numbers_of(id);
        char name[32];
        snprintf(name, sizeof name, "number-%" PRIu64, id);
        const shl_value values[] = {{n.x, sizeof n.x}, {n.blob, n.blob_size}, {&n.label, 8}};
        CHECK(shl_writer_append(writer, name, values, &error) == SHL_OK);
    }
}

shl_dataset *make_numbers(const char *path, uint64_t samples, uint64_t shard_size) {
    shl_writer_options options = numbers_options(shard_size);
    options.overwrite = 1;
    shl_writer *writer;
    shl_dataset *dataset;
    OK(shl_writer_open(path, &options, &writer, &error));
    append_numbers(writer, 0, samples);
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
    OK(shl_dataset_open(path, &dataset, &error));
    return dataset;
}

shl_feed_options numbers_feed(shl_feed feed, void *context) {
    static const uint64_t max_sizes[] = {0, BLOB_WIDTH, 0};
    shl_feed_options options;
    shl_feed_options_init(&options, sizeof options);
    options.feed = feed;
    options.context = context;
    options.fields = number_fields;
    options.field_count = 3;
    options.max_sizes = max_sizes;
    return options;
}

void give_numbers(const shl_blank *sample, uint64_t id) {
    numbers n = numbers_of(id);
    memcpy(sample->data[0], n.x, sizeof n.x);
    memcpy(sample->data[1], n.blob, sample->sizes[1] = n.blob_size);
    memcpy(sample->data[2], &n.label, sizeof n.label);
}

void check_numbers(const shl_batch *batch, void *stream) {
    uint8_t *fields[3];
    for (size_t f = 0; f < 3; f++) {
        const shl_tensor *field = shl_batch_field(batch, number_fields[f].name);
        fields[f] = malloc(field->size + 1);
        CHECK(shl_batch_copy(batch, field, stream, fields[f], &error) == SHL_OK);
    }
    for (uint64_t row = 0; row < batch->rows; row++) {
        bool valid = row < batch->count;
        CHECK(batch->valid[row] == valid && (batch->ids[row] != SHL_NO_SAMPLE) == valid);
        numbers n = valid ? numbers_of(batch->ids[row]) : (numbers){0};
        CHECK(memcmp(fields[0] + row * sizeof n.x, n.x, sizeof n.x) == 0);
        CHECK(memcmp(fields[1] + row * BLOB_WIDTH, n.blob, BLOB_WIDTH) == 0);
        CHECK(memcmp(fields[2] + row * 8, &n.label, 8) == 0);
        CHECK(shl_batch_field(batch, "blob")->lengths[row] == n.blob_size);
    }
    for (size_t f = 0; f < 3; f++)
        free(fields[f]);
}

void setup_init(setup *s, uint64_t global_batch, int workers) {
    shl_sampler_options_init(&s->sampler, sizeof s->sampler);
    shl_loader_options_init(&s->loader, sizeof s->loader);
    s->sampler.global_batch = global_batch;
    s->loader.sampler = &s->sampler;
    s->loader.workers = workers;
}

void flip_bit(const char *path, uint64_t offset) {
    int fd = open(path, O_RDWR);
    uint8_t byte = 0;
    CHECK(shl_read_at(fd, &byte, 1, offset, NULL) == SHL_OK);
    byte ^= (uint8_t)(1U << offset % 8);
    CHECK(shl_write_at(fd, &byte, 1, offset, NULL) == SHL_OK && close(fd) == 0);
}

int open_descriptors(void) {
    shl_listing listing;
    OK(shl_folder_list("/proc/self/fd", &listing, &error));
    int count = listing.count;
    shl_listing_free(&listing);
    return count;
}
