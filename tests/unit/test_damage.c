/* Damaged datasets give errors, never wrong data. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "dataset/packed/shards.h"
#include "support.h"

/* Every read either fails as damage or gives the right value. Returns the number that failed. */
static int read_all(shl_dataset *dataset, uint64_t samples) {
    int failures = 0;
    for (uint64_t id = 0; id < samples; id++) {
        numbers n = numbers_of(id);
        const shl_value expected[] = {{n.x, sizeof n.x}, {n.blob, n.blob_size}, {&n.label, 8}};
        for (size_t f = 0; f < 3; f++) {
            uint8_t got[32];
            size_t size;
            shl_status status =
                shl_dataset_read(dataset, id, number_fields[f].name, got, 32, &size, &error);
            CHECK(status == SHL_ERR_DATA || (status == SHL_OK && size == expected[f].size &&
                                             memcmp(got, expected[f].data, size) == 0));
            failures += status != SHL_OK;
        }
    }
    return failures;
}

START_TEST(a_flipped_bit_in_any_byte_of_a_shard_is_found) {
    shl_dataset *dataset = make_numbers("d", 4, 1 << 20);
    uint64_t size = shl_dataset_get_info(dataset)->bytes;
    shl_dataset_close(dataset);
    int failed_reads = 0;
    for (uint64_t offset = 0; offset < size; offset++) {
        flip_bit("d/shard-00000.h5", offset);
        CHECK(shl_dataset_open("d", &dataset, &error) == SHL_OK);
        failed_reads += read_all(dataset, 4);
        CHECK(shl_dataset_verify(dataset, 0, &error) == SHL_ERR_DATA);
        shl_dataset_close(dataset);
        flip_bit("d/shard-00000.h5", offset);
    }
    ck_assert_int_gt(failed_reads, 0);
    printf("shard: %d flipped bits, all found by verify\n", (int)size);
}
END_TEST

START_TEST(a_cut_at_any_byte_of_a_shard_is_found) {
    shl_dataset *dataset = make_numbers("d", 4, 1 << 20);
    off_t size = (off_t)shl_dataset_get_info(dataset)->bytes;
    shl_dataset_close(dataset);
    for (off_t left = size - 1; left >= 0; left--) {
        CHECK(truncate("d/shard-00000.h5", left) == 0);
        CHECK(shl_dataset_open("d", &dataset, &error) == SHL_OK);
        CHECK(read_all(dataset, 4) == 12);
        shl_dataset_close(dataset);
    }
    printf("shard: %d cuts, all refused\n", (int)size);
}
END_TEST

static void harm(const char *path, int way) {
    const char *foreign = "other/shard-00000.h5";
    shl_bytes bytes = {0};
    OK(shl_file_read(foreign, SIZE_MAX, &bytes, &error));
    if (way == 0)
        ck_assert_int_eq(unlink(path), 0);
    else if (way == 1)
        ck_assert_int_eq(rename(foreign, path), 0);
    else
        OK(shl_file_write(path, bytes.data, way == 2 ? bytes.size : 100, false, &error));
    shl_bytes_free(&bytes);
}

/* Deleted, replaced, overwritten or cut; before its first read or after; with and without reading
 * ahead. A file that is open outlives the first two, which are then harmless. */
START_TEST(a_shard_that_is_harmed_in_mid_run_never_gives_wrong_data) {
    int way = _i % 4;
    bool was_read = _i / 4 % 2;
    shl_dataset *dataset = make_numbers("d", 400, 2000);
    shl_dataset_close(make_numbers("other", 400, 2000));
    setup s;
    setup_init(&s, 4, 2);
    s.sampler.shuffle = SHL_SHUFFLE_NONE;
    s.loader.reads = _i / 8 * 2;
    s.loader.read_ahead = 16 << 10;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    shl_status status = SHL_OK;
    for (int call = 0; call < 1000 && (status == SHL_OK || status == SHL_END); call++) {
        if (call == (was_read ? 90 : 1))
            harm("d/shard-00012.h5", way);
        const shl_batch *batch;
        if ((status = shl_loader_next(loader, NULL, &batch, &error)) != SHL_OK)
            continue;
        check_numbers(batch, NULL);
        OK(shl_batch_release(batch, NULL, &error));
    }
    bool has_failed = status == SHL_ERR_DATA || status == SHL_ERR_IO;
    ck_assert(has_failed ? strstr(error.message, "shard-00012.h5") != NULL
                         : way < 2 && (was_read || s.loader.reads));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(a_changed_or_cut_manifest_is_refused) {
    shl_dataset *good = make_numbers("d", 20, 1000), *dataset;
    size_t size = good->info.manifest_size;
    uint8_t *bytes = memcpy(malloc(size), good->info.manifest, size);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        CHECK(shl_dataset_open_manifest("d", bytes, size, &dataset, &error) == SHL_ERR_DATA);
        /* With its checksum mended, the parser's own checks must stand in the way of a crash. */
        memcpy(bytes + size - 8, &(uint64_t){shl_hash(bytes, size - 8)}, 8);
        if (shl_dataset_open_manifest("d", bytes, size, &dataset, &error) == SHL_OK) {
            for (uint64_t id = 0; id < dataset->info.samples; id += 3)
                for (size_t c = 0; c <= dataset->info.field_count; c++)
                    shl_dataset_read(dataset, id,
                                     dataset->info.fields[c] ? dataset->info.fields[c]->name : NULL,
                                     (char[32]){0}, 32, &(size_t){0}, NULL);
            shl_dataset_close(dataset);
        }
        memcpy(bytes, good->info.manifest, size);
    }
    for (size_t cut = 0; cut < size; cut++)
        CHECK(shl_dataset_open_manifest("d", bytes, cut, &dataset, &error) == SHL_ERR_DATA);

    printf("manifest: %zu flipped bits and %zu cuts, all refused\n", 8 * size, size);

    bytes[8] = 3;
    memcpy(bytes + size - 8, &(uint64_t){shl_hash(bytes, size - 8)}, 8);
    FAILS(shl_dataset_open_manifest("d", bytes, size, &dataset, &error), SHL_ERR_UNSUPPORTED,
          "format version 3");
    bytes[8] = 0;
    memcpy(bytes + size - 8, &(uint64_t){shl_hash(bytes, size - 8)}, 8);
    FAILS(shl_dataset_open_manifest("d", bytes, size, &dataset, &error), SHL_ERR_DATA,
          "malformed version");
    free(bytes);
    shl_dataset_close(good);
}
END_TEST

START_TEST(errors_name_file_sample_and_field) {
    shl_dataset *dataset = make_numbers("d", 10, 1 << 20);
    flip_bit("d/shard-00000.h5",
             shl_manifest_placement(&((shl_shards *)dataset)->manifest, 0, 2)->data +
                 7 * UINT64_C(8));
    ck_assert_int_eq(read_all(dataset, 10), 1);
    FAILS(shl_dataset_verify(dataset, 0, &error), SHL_ERR_DATA,
          "d/shard-00000.h5: sample 7 (number-7): field label: checksum mismatch; copy this shard "
          "again");
    ck_assert_int_eq(truncate("d/shard-00000.h5", 100), 0);
    ck_assert_int_ge(read_all(dataset, 10), 20);
    FAILS(shl_dataset_verify(dataset, 0, &error), SHL_ERR_DATA, "has 100 bytes");
    unlink("d/shard-00000.h5");
    FAILS(shl_dataset_verify(dataset, 0, &error), SHL_ERR_IO,
          "shard-00000.h5: cannot open: No such");
    shl_dataset_close(dataset);
}
END_TEST

/* Samples 23 apart have the same sizes, so this shard is sound in itself and as long. */
START_TEST(a_shard_of_another_dataset_is_refused) {
    shl_writer_options options = numbers_options(1 << 20);
    const char *paths[] = {"a", "b"};
    for (uint64_t i = 0; i < 2; i++) {
        shl_writer *writer;
        OK(shl_writer_open(paths[i], &options, &writer, &error));
        append_numbers(writer, 23 + 23 * i, 33 + 23 * i);
        OK(shl_writer_commit(writer, &error));
        shl_writer_close(writer);
    }
    ck_assert_int_eq(rename("b/shard-00000.h5", "a/shard-00000.h5"), 0);
    shl_dataset *dataset;
    OK(shl_dataset_open("a", &dataset, &error));
    ck_assert_int_eq(read_all(dataset, 10), 30);
    ck_assert_ptr_nonnull(strstr(error.message, "from another dataset"));
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(many_shards_fit_few_descriptors) {
    shl_dataset_close(make_numbers("d", 100, 1));
    int before = open_descriptors();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 48});
    shl_dataset *dataset;
    OK(shl_dataset_open("d", &dataset, &error));
    ck_assert_int_eq(open_descriptors(), before);
    setup s;
    setup_init(&s, 50, 4);
    s.loader.device = SHL_DEVICE_CPU;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    for (int step = 0; step < 20; step++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, NULL, &batch, &error));
        check_numbers(batch, NULL);
        OK(shl_batch_release(batch, NULL, &error));
        if (step % 2)
            OK(shl_loader_end_epoch(loader, NULL, &error));
    }
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    ck_assert_int_eq(open_descriptors(), before);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_flipped_bit_in_any_byte_of_a_shard_is_found);
    tcase_add_test(tests, a_cut_at_any_byte_of_a_shard_is_found);
    tcase_add_loop_test(tests, a_shard_that_is_harmed_in_mid_run_never_gives_wrong_data, 0, 16);
    tcase_add_test(tests, a_changed_or_cut_manifest_is_refused);
    tcase_add_test(tests, errors_name_file_sample_and_field);
    tcase_add_test(tests, a_shard_of_another_dataset_is_refused);
    tcase_add_test(tests, many_shards_fit_few_descriptors);
}
