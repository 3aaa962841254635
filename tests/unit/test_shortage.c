/* Each allocation and thread start of Shardline's own fails in turn. A job then gives the right
 * result or "out of memory", and leaves no descriptor, nor under LeakSanitizer any memory. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <hdf5.h>

#include "base/hash.h"
#include "image/jpeg.h"
#include "pack/archive.h"
#include "pack/pack.h"
#include "pack/source.h"
#include "support.h"
#include "write/writer.h"

static atomic_long countdown = -1;

static bool is_turn(void) {
    return atomic_fetch_sub(&countdown, 1) == 0 && (errno = ENOMEM);
}

/* The linker sends the calls of this program's own objects here, and not those of libraries. */
#define WRAP(type, name, failure, parameters, arguments)        \
    type __real_##name parameters;                              \
    type __wrap_##name parameters {                             \
        return is_turn() ? (failure) : __real_##name arguments; \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier,performance-no-int-to-ptr) */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
     (thread, how, run, argument))
/* NOLINTEND(bugprone-reserved-identifier,performance-no-int-to-ptr) */

static uint64_t result; /* a hash of all that a job has received */

static shl_status take_epoch(shl_loader *loader) {
    for (;;) {
        const shl_batch *batch;
        shl_status status = shl_loader_next(loader, NULL, &batch, &error);
        if (status != SHL_OK)
            return status == SHL_END ? SHL_OK : status;
        CHECK(batch->skipped == 0);
        for (size_t f = 0; f < batch->field_count; f++)
            result = shl_hash_more(result, batch->fields[f]->data, batch->fields[f]->size);
        CHECK(shl_batch_release(batch, NULL, &error) == SHL_OK);
    }
}

/* Closes the dataset. A lack of memory must never pass for a bad sample. */
static shl_status load(shl_dataset *dataset, setup *s) {
    s->loader.device = SHL_DEVICE_CPU;
    s->loader.on_bad = SHL_ON_BAD_SKIP;
    shl_loader *loader;
    shl_status status = shl_loader_open(dataset, &s->loader, &loader, &error);
    if (status == SHL_OK)
        status = take_epoch(loader);
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    return status;
}

static shl_status load_plainly(const char *path, const shl_image_options *image) {
    shl_dataset *dataset;
    setup s;
    setup_init(&s, 4, 2);
    s.loader.image = image;
    SHL_TRY(shl_dataset_open(path, &dataset, &error));
    return load(dataset, &s);
}

static shl_status pack_rows(void) {
    shl_dataset *dataset;
    setup s;
    setup_init(&s, 4, 2);
    s.loader.collations =
        &(shl_collation){sizeof(shl_collation), "blob", SHL_COLLATE_PACK, .max_length = 32};
    s.loader.collation_count = 1;
    s.loader.plan_window = 7;
    s.loader.reads = 2;
    SHL_TRY(shl_dataset_open("numbers", &dataset, &error));
    return load(dataset, &s);
}

static shl_status sample_with_weights(void) {
    shl_sampler_options options = {sizeof options,
                                   .global_batch = 3,
                                   .subset = (uint64_t[]){5, 1, 3, 0},
                                   4,
                                   .balance_labels = (int64_t[]){0, 1, 0, 1, 1, 2},
                                   6};
    shl_sampler *sampler;
    const shl_step *step;
    SHL_TRY(shl_sampler_open(6, &options, &sampler, &error));
    shl_status status = shl_sampler_next(sampler, &step, &error);
    result = status == SHL_OK ? shl_hash(step->ids, 3 * sizeof *step->ids) : 0;
    shl_sampler_close(sampler);
    return status;
}

static shl_status read_ahead_through_caches(void) {
    shl_dataset *parts[2] = {0}, *joined = NULL;
    shl_storage_options storage = {sizeof storage, "cache", 1 << 20};
    shl_status status = shl_dataset_open("numbers", &parts[0], &error);
    if (status == SHL_OK && (status = shl_dataset_open("numbers", &parts[1], &error)) == SHL_OK)
        status = shl_dataset_join(parts, 2, &joined, &error);
    shl_dataset_close(parts[0]);
    shl_dataset_close(parts[1]);
    if (status == SHL_OK && (status = shl_dataset_set_storage(joined, &storage, &error)) == SHL_OK)
        status = shl_dataset_verify(joined, 1, &error);
    if (status != SHL_OK) {
        shl_dataset_close(joined);
        return status;
    }
    setup s;
    setup_init(&s, 8, 2);
    s.sampler.shuffle = SHL_SHUFFLE_BLOCK;
    s.loader.reads = 2;
    s.loader.memory_cache = s.loader.shared_cache = 1 << 20;
    return load(joined, &s);
}

static shl_status feed_twelve(void *context, const shl_blank *sample, shl_error *failure) {
    give_numbers(sample, sample->id);
    return sample->id < 12 ? SHL_OK : SHL_END;
}

static shl_status load_feeds(void) {
    shl_feed_options options = numbers_feed(feed_twelve, NULL);
    options.samples = 12;
    options.shuffle_buffer = 3;
    shl_dataset *dataset;
    setup s;
    setup_init(&s, 4, 2);
    SHL_TRY(shl_dataset_open_callback(&options, &dataset, &error));
    SHL_TRY(load(dataset, &s));
    SHL_TRY(shl_dataset_open_stream(&options, &dataset, &error));
    return load(dataset, &s);
}

static shl_status load_files(void) {
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = (const char *[]){"*.h5"};
    options.path_count = 1;
    options.description =
        "{\"fields\": {\"x\": {\"path\": \"x\", \"select\": \"[2,0]\", \"dtype\": \"f32\", "
        "\"channel_axis\": 0, \"normalise\": {\"mean\": [1, 2], \"std\": 2}},"
        "\"y\": {\"path\": \"x\", \"direct\": false}}}";
    shl_dataset *dataset;
    setup s;
    setup_init(&s, 4, 2);
    SHL_TRY(shl_dataset_open_files(&options, &dataset, &error));
    return load(dataset, &s);
}

static shl_status load_stores(void) {
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = (const char *[]){"s.zarr"};
    options.path_count = 1;
    options.description =
        "{\"patch\": {\"shape\": [2], \"foreground\": {\"field\": \"x\", \"chance\": 1}}, "
        "\"continuous\": true,"
        "\"fields\": {\"x\": {\"path\": [\"x\", \"x\"], \"patch\": true, \"at\": {\"n\": [\"b\", "
        "\"a\"]}}, \"a\": {\"path\": \"x\", \"attribute\": \"a\"},"
        "\"packed\": {\"files\": \"numbers\", \"path\": \"x\", \"select\": \"1:\"}, \"classic\": "
        "{\"files\": \"a.nc\", \"path\": \"v\"}}}";
    shl_dataset *dataset;
    setup s;
    setup_init(&s, 4, 2);
    s.loader.reads = 2;
    SHL_TRY(shl_dataset_open_files(&options, &dataset, &error));
    return load(dataset, &s);
}

static shl_status write_sample_list(const shl_sample_list *sample_list) {
    shl_field fields[4];
    shl_writer_options options = numbers_options(1000);
    options.fields = fields;
    options.field_count = shl_sample_list_field_count(sample_list);
    options.max_side = 30;
    for (size_t f = 0; f < options.field_count; f++) {
        fields[f] = shl_sample_list_field_at(sample_list, f)->field;
        fields[f].name =
            shl_sample_list_text(sample_list, shl_sample_list_field_at(sample_list, f)->name);
    }
    shl_pack pack = {sample_list, .threads = 2, .skip_bad = true, .folder = "out"};
    shl_claim claim;
    shl_status status = shl_staging_claim(&claim, "out", true, false, &error);
    if (status == SHL_OK)
        status = shl_writer_open_unclaimed("out", &options, &pack.writer, &error);
    if (status == SHL_OK)
        status = shl_pack_some(&pack, &(shl_range){0, sample_list->head.count}, &error);
    CHECK(pack.skipped.size == 0);
    if (status == SHL_OK)
        status = shl_parts_publish(&claim, "out", 0, sample_list->head.count, &(shl_pack_totals){0},
                                   &error);
    shl_staging_release(&claim, "out");
    shl_writer_close(pack.writer);
    shl_pack_free(&pack);
    return status;
}

static shl_status pack(const char *path, shl_pack_format format) {
    shl_choices choices = {{&path, 1}, format, .scratch = "scratch"};
    shl_pack_source source = {0};
    shl_bytes listing = {0};
    shl_status status = shl_pack_source_survey(&source, &choices, &error);
    shl_archives archives = {choices.paths, 0, source.archives.size > 0, choices.scratch, 1};
    if (status == SHL_OK && (status = shl_archives_list(&archives, &listing, &error)) == SHL_OK)
        status = shl_pack_source_read(&source, &choices, (shl_value){listing.data, listing.size},
                                      &error);
    if (status == SHL_OK)
        status = write_sample_list(&source.sample_list);
    unlink("scratch-0");
    shl_bytes_free(&listing);
    shl_pack_source_free(&source);
    return status;
}

static shl_status pack_and_mix_pictures(void) {
    shl_image_options image;
    shl_image_options_init(&image, sizeof image, SHL_RECIPE_TRAIN);
    image.width = image.height = 8;
    image.mixup = 1;
    SHL_TRY(pack("pictures", SHL_PACK_AUTO));
    return load_plainly("out", &image);
}

static shl_status pack_list(void) {
    SHL_TRY(pack("list.csv", SHL_PACK_AUTO));
    return load_plainly("out", NULL);
}

static shl_status pack_archives(void) {
#ifdef SHL_HAS_ARCHIVE
    SHL_TRY(pack("a.tgz", SHL_PACK_AUTO));
    SHL_TRY(load_plainly("out", NULL));
#endif
    SHL_TRY(pack("pictures", SHL_PACK_WEBDATASET));
    return load_plainly("out", NULL);
}

#define PUT(path, text) OK(shl_file_write(path, text, sizeof(text) - 1, false, &error))

static void make_stores(void) {
    OK(shl_folder_make("s.zarr/x", &error));
    OK(shl_folder_make("s.zarr/n", &error));
    PUT("s.zarr/.zgroup", "{\"zarr_format\": 2}");
    PUT("s.zarr/x/.zarray", "{\"zarr_format\": 2, \"shape\": [12, 2], \"chunks\": [12, 2], "
                            "\"dtype\": \"|u1\", \"order\": \"F\"}");
    PUT("s.zarr/x/.zattrs", "{\"_ARRAY_DIMENSIONS\": [\"t\", \"n\"], \"a\": [1, 2]}");
    PUT("s.zarr/x/0.0", "abcdefghijklmnopqrstuvwx");
    PUT("s.zarr/n/.zarray", "{\"zarr_format\": 2, \"shape\": [2], \"chunks\": [2], \"dtype\": "
                            "\"<U1\", \"order\": \"C\"}");
    PUT("s.zarr/n/0", "a\0\0\0b\0\0\0");
    /* A dimension t of 12, no attributes, and the bytes v(t) at 80. */
    PUT("a.nc", "CDF\1\0\0\0\0\0\0\0\12\0\0\0\1\0\0\0\1t\0\0\0\0\0\0\14\0\0\0\0\0\0\0\0"
                "\0\0\0\13\0\0\0\1\0\0\0\1v\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\14"
                "\0\0\0\120abcdefghijkl");
}

static void make_inputs(void) {
    make_stores();
    shl_dataset_close(make_numbers("numbers", 12, 500));
    uint8_t pixels[40 * 24 * 3];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)shl_random_at(1, i);
    shl_bytes file = {0};
    const char *const paths[] = {"pictures/a/1.jpg", "pictures/b/2.jpg"};
    OK(shl_folder_make("pictures/a", &error));
    OK(shl_folder_make("pictures/b", &error));
    for (int i = 0; i < 2; i++) {
        OK(shl_jpeg_encode(pixels, (shl_dimensions){20 + 20 * i, 24},
                           (shl_jpeg_style){80, 2, 2, 0, {.transposes = i}}, &file, &error));
        OK(shl_file_write(paths[i], file.data, file.size, false, &error));
    }
    shl_bytes_free(&file);
    static const char list[] = "path;label;w\npictures/a/1.jpg;a;0,5\npictures/b/2.jpg;b;1\n";
    OK(shl_file_write("list.csv", list, strlen(list), false, &error));
    ck_assert_int_eq(system("tar czf a.tgz pictures"), 0); /* NOLINT(cert-env33-c) */

    hid_t h5 = H5Fcreate("a.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(2, (hsize_t[]){10, 3}, NULL),
          creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){4, 3});
    H5Pset_deflate(creation, 1);
    hid_t dataset =
        H5Dcreate2(h5, "x", H5T_NATIVE_UINT8, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, pixels);
    H5Dclose(dataset);
    H5Pclose(creation);
    H5Sclose(space);
    H5Fclose(h5);
}

static shl_status (*const jobs[])(void) = {sample_with_weights,
                                           read_ahead_through_caches,
                                           load_feeds,
                                           load_files,
                                           pack_and_mix_pictures,
                                           pack_list,
                                           pack_archives,
                                           load_stores,
                                           pack_rows};

START_TEST(each_allocation_and_thread_start_fails_in_turn) {
    make_inputs();
    OK(jobs[_i]());
    uint64_t expected = result;
    int descriptors = open_descriptors();
    long turn = 0, failures = 0;
    for (bool was_reached = true; was_reached; turn++) {
        result = 0;
        countdown = turn;
        shl_status status = jobs[_i]();
        was_reached = atomic_exchange(&countdown, -1) < 0;
        failures += status != SHL_OK;
        if (status == SHL_OK ? result != expected
                             : status != SHL_ERR_MEMORY || error.status != status)
            ck_abort_msg("turn %ld gave %d: %s", turn, status,
                         status ? error.message : "other data");
        CHECK(open_descriptors() == descriptors);
    }
    ck_assert_int_gt(failures, turn / 2);
    printf("job %d: %ld failures staged, %ld reported\n", _i, turn - 1, failures);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_allocation_and_thread_start_fails_in_turn, 0, SHL_COUNT(jobs));
}
