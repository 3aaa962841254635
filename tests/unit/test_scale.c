/* What must hold as samples and threads grow. */
#include <stdatomic.h>
#include <stdio.h>

#include <hdf5.h>
#include <unistd.h>

#include "array/codecs.h"
#include "base/clock.h"
#include "support.h"

static uint64_t resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoull(strchr(line, ' '), NULL, 10) * (uint64_t)getpagesize();
}

static void take_epoch(shl_loader *loader, uint64_t samples) {
    const shl_batch *batch;
    while (shl_loader_next(loader, NULL, &batch, &error) == SHL_OK) {
        samples -= batch->count;
        CHECK(shl_batch_release(batch, NULL, &error) == SHL_OK);
    }
    ck_assert_uint_eq(samples, 0);
}

START_TEST(memory_stays_flat_with_8_million_samples_and_16_workers) {
    const uint32_t samples = 8000000;
    shl_writer_options options = numbers_options(16 << 20);
    options.fields = &(shl_field){sizeof(shl_field), "n", SHL_FIELD_TENSOR, SHL_U32};
    options.field_count = 1;
    shl_writer *writer;
    OK(shl_writer_open("d", &options, &writer, &error));
    for (uint32_t n = 0; n < samples; n++)
        CHECK(shl_writer_append(writer, NULL, &(shl_value){&n, sizeof n}, &error) == SHL_OK);
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);

    shl_dataset *dataset;
    shl_loader *loader;
    setup s;
    setup_init(&s, 16384, 16);
    s.loader.reads = 0; /* whose buffer is touched only once reads seem slow */
    OK(shl_dataset_open("d", &dataset, &error));
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    take_epoch(loader, samples);
    uint64_t first = resident_bytes();
    take_epoch(loader, samples);
    take_epoch(loader, samples);
    ck_assert_uint_lt(resident_bytes(), first + (2 << 20));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

static atomic_int inflating;
static atomic_bool is_gathering;

/* The linker sends the loader's calls here. None goes on until eight are inside together. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(shl_decompress) __real_shl_decompress;
shl_status __wrap_shl_decompress(shl_codecs *codecs, shl_codec codec, shl_value from, void *to,
                                 size_t *size, shl_error *failure) {
    for (inflating += is_gathering; is_gathering && inflating < 8;)
        shl_sleep(0.001);
    return __real_shl_decompress(codecs, codec, from, to, size, failure);
}
/* NOLINTEND(bugprone-reserved-identifier) */

START_TEST(eight_workers_inflate_gzip_at_once) {
    static uint8_t values[16][1 << 19];
    hid_t file = H5Fcreate("a.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(2, (hsize_t[]){16, sizeof *values}, NULL),
          creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){1, sizeof *values});
    H5Pset_deflate(creation, 1);
    hid_t x = H5Dcreate2(file, "x", H5T_NATIVE_UINT8, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(x, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(x);
    H5Fclose(file);

    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = (const char *[]){"a.h5"};
    options.path_count = 1;
    options.description = "{\"fields\": {\"x\": \"x\"}}";
    shl_dataset *dataset;
    shl_loader *loader;
    setup s;
    setup_init(&s, 16, 8);
    OK(shl_dataset_open_files(&options, &dataset, &error));
    is_gathering = true;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    take_epoch(loader, 16);
    ck_assert_int_ge(inflating, 16);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, memory_stays_flat_with_8_million_samples_and_16_workers);
    if (shl_codec_exists(SHL_CODEC_DEFLATE))
        tcase_add_test(tests, eight_workers_inflate_gzip_at_once);
    else
        puts("skipped: this build has no libdeflate");
}
