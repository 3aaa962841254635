/* The GPU's part in pictures, as far as only the stand-ins can show it. */
#include "base/clock.h"
#include "compare.h"
#include "image/gpu/nvjpeg/pool.h"
#include "trials.h"
#include "write/writer.h"

static void count_from_here(shl_loader *loader) {
    standin_counts()->allocations = standin_counts()->jpeg_batches = 0;
    standin_counts()->jpeg_pixels = standin_counts()->jpegs_on_host = 0;
}

/* The stand-in's inverse DCT is libjpeg's. Bits of the case: tiles, the engine, and the recipe. */
START_TEST(every_kind_of_jpeg_gives_the_cpus_very_pixels) {
    setenv("STANDIN_JPEG_ENGINE", _i & 2 ? "1" : "0", 1);
    setenv("SHARDLINE_NVJPEG_FEWEST", "1", 1);
    shl_dataset *dataset = make_photos(120 + _i, 130, ANY_KIND, _i & 1);
    photo_setup p;
    photo_setup_init(&p, 16, 2, SHL_DECODE_GPU);
    p.image.recipe = _i & 4 ? SHL_RECIPE_RESIZE : SHL_RECIPE_TRAIN;
    p.image.policy = SHL_POLICY_TRIVIAL;
    p.image.jitter[1] = p.image.jitter[3] = 0.3;
    totals sum =
        compare_with_cpu(dataset, &p.s.loader, (comparison){8, .when_open = count_from_here});
    ck_assert(sum.gpu_decoded > sum.samples / 4 && sum.gpu_decoded < sum.samples);
    ck_assert_uint_eq(standin_counts()->allocations, 0);
    ck_assert_int_eq(standin_live_objects(), 0);
    shl_dataset_close(dataset);
}
END_TEST

static shl_loader *open_photos(photo_setup *p, shl_dataset *dataset) {
    shl_loader *loader;
    OK(shl_loader_open(dataset, &p->s.loader, &loader, &error));
    shl_dataset_close(dataset);
    count_from_here(loader);
    return loader;
}

static shl_batch take_one(shl_loader *loader, uint64_t *first_id) {
    const shl_batch *batch;
    shl_status status = shl_loader_next(loader, NULL, &batch, &error);
    OK(status == SHL_END ? shl_loader_next(loader, NULL, &batch, &error) : status);
    shl_batch copy = *batch;
    if (first_id)
        *first_id = batch->ids[0];
    OK(shl_batch_release(batch, NULL, &error));
    return copy;
}

START_TEST(a_batch_takes_one_launch_and_few_bytes) {
    const size_t rows = 8, side = 90, pixels = rows * side * side;
    photo_setup p;
    photo_setup_init(&p, rows, 0, (shl_decode)_i);
    p.image.width = p.image.height = (int)side;
    p.image.scale[1] = 0.1;
    shl_loader *loader = open_photos(&p, make_photos((int)rows, 500, ORDINARY, true));
    ck_assert_uint_eq(take_one(loader, NULL).gpu_decoded, _i ? rows : 0);
    shl_loader_close(loader);
    const standin_tally *counts = standin_counts();
    ck_assert(counts->launches == 1 && counts->jpeg_batches == (size_t)_i);
    ck_assert_uint_lt(counts->uploaded_bytes, _i ? pixels / 4 : pixels * 3 * 102 / 100);
    /* A tenth of pictures of 375 x 375 on average, with the rest of its tiles. */
    ck_assert_uint_lt(counts->jpeg_pixels, rows * 375 * 375 / 5);
}
END_TEST

/* Batches that are always too small, and one of 60 that the last, of 10, follows. */
START_TEST(without_the_engine_small_groups_stay_with_the_workers) {
    setenv("STANDIN_JPEG_ENGINE", "0", 1);
    photo_setup p;
    photo_setup_init(&p, _i ? 60 : 50, 2, SHL_DECODE_GPU);
    p.image.width = p.image.height = 16;
    shl_dataset *dataset = make_photos(70, 40, ORDINARY, true);
    totals sum =
        compare_with_cpu(dataset, &p.s.loader, (comparison){2, .when_open = count_from_here});
    ck_assert_uint_eq(sum.gpu_decoded, _i ? 60 : 0);
    ck_assert_uint_eq(standin_counts()->jpegs_on_host, 0);
    shl_loader *loader = open_photos(&p, dataset);
    const shl_loader_info *info = shl_loader_get_info(loader);
    ck_assert_str_eq(info->decoder, _i ? "nvjpeg-cuda" : "cpu");
    ck_assert(_i || strstr(info->decoder_reason, "51 or more"));
    shl_loader_close(loader);
}
END_TEST

/* With edits, and with mixing too. */
START_TEST(a_few_large_pictures_fill_the_gpu) {
    photo_setup p;
    photo_setup_init(&p, 8, 0, SHL_DECODE_GPU);
    p.image.dtype = SHL_U8;
    p.image.width = 520;
    p.image.height = 500;
    p.image.policy = SHL_POLICY_TRIVIAL;
    p.image.mixup = _i;
    shl_dataset *dataset = make_photos(8, 300, ORDINARY, true);
    ck_assert_uint_eq(compare_with_cpu(dataset, &p.s.loader, (comparison){1}).gpu_decoded, 8);
    ck_assert_uint_ge(standin_counts()->most_blocks, 132);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(the_share_goes_by_sample) {
    uint64_t on_gpu[40], total = 0;
    photo_setup p;
    photo_setup_init(&p, 1, 2, SHL_DECODE_AUTO);
    p.s.loader.gpu_share = 0.25;
    shl_loader *loader = open_photos(&p, make_photos(40, 20, ORDINARY, true));
    ck_assert_double_eq(shl_loader_get_info(loader)->gpu_share, 0.25);
    for (int step = 0; step < 80; step++) {
        uint64_t id, decoded = take_one(loader, &id).gpu_decoded;
        CHECK(step < 40 || on_gpu[id] == decoded);
        total += on_gpu[id] = decoded;
    }
    ck_assert_double_eq_tol((double)total / 80, 0.25, 0.06);
    shl_loader_close(loader);
}
END_TEST

START_TEST(an_engine_that_ignores_regions_gets_none) {
    setenv("STANDIN_JPEG_FAULT", "1", 1);
    shl_dataset *dataset = make_photos(10, 150, ORDINARY, false);
    photo_setup p;
    photo_setup_init(&p, 10, 0, SHL_DECODE_GPU);
    ck_assert_uint_eq(compare_with_cpu(dataset, &p.s.loader, (comparison){1}).gpu_decoded, 10);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(large_crops_stay_on_the_cpu) {
    shl_dataset *dataset = make_photos(30, 300, ORDINARY, _i);
    photo_setup p;
    photo_setup_init(&p, 10, 2, SHL_DECODE_GPU);
    p.s.loader.gpu_max_side = _i ? 160 : 260;
    totals sum = compare_with_cpu(dataset, &p.s.loader, (comparison){3});
    ck_assert(sum.gpu_decoded > 0 && sum.gpu_decoded < sum.samples);
    shl_dataset_close(dataset);
}
END_TEST

static void upset_nvjpeg(shl_loader *loader) {
    standin_upset_nvjpeg(3, 1);
}

static void starve_nvjpeg(shl_loader *loader) {
    count_from_here(loader);
    standin_upset_nvjpeg(0, 200);
}

/* Bits of the case: mixing, and whether nvJPEG fails on pictures or outgrows its memory. */
START_TEST(what_nvjpeg_fails_on_goes_to_the_cpu_within_its_batch) {
    shl_dataset *dataset = make_photos(21, 200, ORDINARY, true);
    photo_setup p;
    photo_setup_init(&p, 7, 2 * (_i & 1), SHL_DECODE_GPU);
    p.image.mixup = _i & 1;
    p.s.loader.prefetch = 0;
    totals sum = compare_with_cpu(
        dataset, &p.s.loader, (comparison){6, .when_open = _i & 2 ? starve_nvjpeg : upset_nvjpeg});
    ck_assert(sum.gpu_decoded > 0 && sum.gpu_decoded < sum.samples);
    ck_assert(!(_i & 2) || standin_counts()->allocations == 0);
    shl_dataset_close(dataset);
}
END_TEST

/* Each field has a decoder and a launch of its own, and a row that either fails on is filled again.
 */
START_TEST(two_fields_go_through_their_passes_together) {
    static const shl_field fields[] = {{sizeof(shl_field), "a", SHL_FIELD_IMAGE},
                                       {sizeof(shl_field), "b", SHL_FIELD_IMAGE}};
    shl_writer_options options = numbers_options(1 << 20);
    options.fields = fields;
    options.field_count = 2;
    shl_writer *writer;
    OK(shl_writer_open("pairs", &options, &writer, &error));
    for (int i = 0; i < 21; i++) {
        shl_bytes a = make_picture((picture_kind){60 + i, 50, YCBCR, 2, 2, 85}, (uint64_t)i);
        shl_bytes b = make_picture((picture_kind){40, 90 - i, i % 4 ? YCBCR : CMYK, 1, 1, 85}, 99);
        OK(shl_writer_append(writer, NULL, (shl_value[]){{a.data, a.size}, {b.data, b.size}},
                             &error));
        shl_bytes_free(&a);
        shl_bytes_free(&b);
    }
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
    shl_dataset *dataset;
    OK(shl_dataset_open("pairs", &dataset, &error));
    photo_setup p;
    photo_setup_init(&p, 7, 2, SHL_DECODE_GPU);
    p.image.cutmix = _i;
    totals sum = compare_with_cpu(dataset, &p.s.loader, (comparison){6, .when_open = upset_nvjpeg});
    ck_assert(sum.gpu_decoded > sum.samples / 2 && sum.gpu_decoded < 2 * sum.samples);
    shl_dataset_close(dataset);
}
END_TEST

/* Sample 2 is cut short behind a sound header, and sample 5 is no picture at all. */
static shl_dataset *make_bad_photos(void) {
    static const shl_field field = {sizeof field, "image", SHL_FIELD_IMAGE};
    shl_writer_options options = numbers_options(1 << 20);
    options.fields = &field;
    options.field_count = 1;
    shl_writer *writer;
    OK(shl_writer_open("bad", &options, &writer, &error));
    for (uint64_t id = 0; id < 9; id++) {
        shl_bytes file = make_picture((picture_kind){64, 64, YCBCR, 2, 2, 90}, id);
        shl_prepared sample = {0};
        OK(shl_prepare(&sample, shl_writer_preparation(writer), "some.jpg",
                       &(shl_value){file.data, file.size}, &error));
        sample.values->size = id == 2 || id == 5 ? 700 : file.size;
        shl_prepared_sum(sample.values, (shl_value){file.data + (id == 5), sample.values->size});
        OK(shl_writer_append_prepared(writer, &sample, &error));
        shl_prepared_free(&sample);
        shl_bytes_free(&file);
    }
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
    shl_dataset *dataset;
    OK(shl_dataset_open("bad", &dataset, &error));
    return dataset;
}

START_TEST(a_bad_picture_obeys_the_policy) {
    shl_dataset *dataset = make_bad_photos();
    photo_setup p;
    photo_setup_init(&p, 5, 2, (shl_decode)(_i / 2));
    p.image.recipe = SHL_RECIPE_RESIZE;
    p.image.mixup = _i % 2;
    p.s.sampler.shuffle = SHL_SHUFFLE_NONE;
    p.s.loader.on_bad = SHL_ON_BAD_SKIP;
    p.s.loader.bad_share = 0.5;
    ck_assert_uint_eq(compare_with_cpu(dataset, &p.s.loader, (comparison){2}).skipped,
                      _i % 2 ? 4 : 2);

    p.s.loader.on_bad = SHL_ON_BAD_FAIL;
    p.s.loader.workers = 0;
    p.image.mixup = 0;
    shl_loader *loader = open_photos(&p, dataset);
    const shl_batch *batch;
    FAILS(shl_loader_next(loader, NULL, &batch, &error), SHL_ERR_DATA,
          "sample 2 (some.jpg): field image: bad JPEG");
    shl_loader_close(loader);
}
END_TEST

START_TEST(the_decoder_is_named_or_else_the_reason) {
    shl_dataset *dataset = make_photos(4, 20, ORDINARY, true);
    static const struct {
        const char *setting, *value, *decoder, *reason;
    } cases[] = {
        {"STANDIN_JPEG_ENGINE", "1", "nvjpeg-hardware", ""},
        {"STANDIN_JPEG_ENGINE", "0", "nvjpeg-cuda",
         "nvJPEG cannot start: this GPU has no JPEG engine (status 7)"},
        {"SHARDLINE_NVJPEG", "cuda", "nvjpeg-cuda", "as SHARDLINE_NVJPEG asks"},
        {"STANDIN_JPEG_FAULT", "2", "nvjpeg-cuda", "nvJPEG gave wrong pixels for a trial picture"},
        {"STANDIN_GPUS", "0", "cpu", "batches stay on the CPU: no GPU is visible"}};
    setenv(cases[_i].setting, cases[_i].value, 1);
    setenv("SHARDLINE_NVJPEG_FEWEST", "1", 1);
    photo_setup p;
    photo_setup_init(&p, 2, 0, SHL_DECODE_AUTO);
    shl_loader *loader;
    OK(shl_loader_open(dataset, &p.s.loader, &loader, &error));
    ck_assert_str_eq(shl_loader_get_info(loader)->decoder, cases[_i].decoder);
    const char *reason = shl_loader_get_info(loader)->decoder_reason;
    ck_assert_msg(strncmp(reason, cases[_i].reason, strcspn(reason, ";")) == 0 && !*reason == !_i,
                  "%s", reason);
    shl_loader_close(loader);
    p.s.loader.decode = SHL_DECODE_GPU;
    p.s.loader.image = NULL;
    FAILS(shl_loader_open(dataset, &p.s.loader, &loader, &error), SHL_ERR_DEVICE, "no JPEG field");
    shl_dataset_close(dataset);
}
END_TEST

static int brighten(void *context, const shl_sample *sample, shl_error *failure) {
    *(float *)sample->data[0] += 1;
    return 0;
}

START_TEST(a_transform_keeps_pictures_on_the_cpu) {
    shl_dataset *dataset = make_photos(4, 20, ORDINARY, true);
    photo_setup p;
    photo_setup_init(&p, 2, 1, SHL_DECODE_AUTO);
    p.s.loader.transform = brighten;
    compare_with_cpu(dataset, &p.s.loader, (comparison){2});
    ck_assert_uint_eq(standin_counts()->launches, 0);
    p.s.loader.decode = SHL_DECODE_GPU;
    shl_loader *loader;
    FAILS(shl_loader_open(dataset, &p.s.loader, &loader, &error), SHL_ERR_DEVICE, "transform");
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(each_failed_allocation_is_undone) {
    shl_dataset *dataset = make_photos(4, 20, ORDINARY, true);
    photo_setup p;
    photo_setup_init(&p, 2, 0, SHL_DECODE_AUTO);
    p.s.loader.prefetch = 0;
    ck_assert_int_gt(fail_each_creation(dataset, &p.s.loader), 25);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(a_stuck_stream_does_not_stop_a_change_of_epoch) {
    atomic_bool released = false;
    photo_setup p;
    photo_setup_init(&p, 2, 2, SHL_DECODE_GPU);
    shl_loader *loader = open_photos(&p, make_photos(20, 40, ORDINARY, true));
    /* All, and before any returns: a refill could take their contexts. */
    const shl_batch *batches[4];
    ck_assert_int_eq(shl_loader_get_info(loader)->prefetch + 1, SHL_COUNT(batches));
    for (size_t i = 0; i < SHL_COUNT(batches); i++)
        OK(shl_loader_next(loader, NULL, &batches[i], &error));
    standin_stall(NULL, &released);
    for (size_t i = 0; i < SHL_COUNT(batches); i++)
        OK(shl_batch_release(batches[i], NULL, &error));
    shl_sleep(0.05); /* workers now wait for contexts, whose kernels wait for the stream */
    OK(shl_loader_set_epoch(loader, 7, &error));
    released = true;
    ck_assert_uint_eq(take_one(loader, NULL).epoch, 7);
    shl_loader_close(loader);
}
END_TEST

START_TEST(the_pool_reuses_only_what_was_reclaimed) {
    shl_nvjpeg_pool pool;
    shl_nvjpeg_pool_init(&pool, true);
    void *first, *parts[4], *more;
    ck_assert_int_eq(shl_nvjpeg_pool_take(&pool, &first, 40 << 20, NULL), 0);
    ck_assert_int_eq(shl_nvjpeg_pool_seal(&pool), cudaSuccess);
    shl_nvjpeg_pool_give_back(&pool, first, 40 << 20, NULL);
    ck_assert_int_ne(shl_nvjpeg_pool_take(&pool, &more, 20 << 20, NULL), 0);
    shl_nvjpeg_pool_reclaim(&pool);
    ck_assert_int_eq(shl_nvjpeg_pool_take(&pool, &more, 14 << 20, NULL), 0); /* the reserve */
    for (size_t i = 0; i < 4; i++) {
        ck_assert_int_eq(shl_nvjpeg_pool_take(&pool, &parts[i], 10 << 20, NULL), 0);
        ck_assert_ptr_eq(parts[i], (char *)first + i * (10 << 20));
    }
    for (size_t i = 0; i < 4; i++)
        shl_nvjpeg_pool_give_back(&pool, parts[i], 10 << 20, NULL);
    shl_nvjpeg_pool_reclaim(&pool);
    ck_assert(shl_nvjpeg_pool_take(&pool, &more, 40 << 20, NULL) == 0 && more == first);
    shl_nvjpeg_pool_free(&pool);
    ck_assert_int_eq(standin_live_objects(), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_nvjpeg_fails_on_goes_to_the_cpu_within_its_batch, 0, 4);
    tcase_add_loop_test(tests, two_fields_go_through_their_passes_together, 0, 2);
    tcase_add_loop_test(tests, a_bad_picture_obeys_the_policy, 0, 4);
    tcase_add_loop_test(tests, a_batch_takes_one_launch_and_few_bytes, 0, 2);
    tcase_add_loop_test(tests, every_kind_of_jpeg_gives_the_cpus_very_pixels, 0, 8);
    tcase_add_test(tests, an_engine_that_ignores_regions_gets_none);
    tcase_add_loop_test(tests, without_the_engine_small_groups_stay_with_the_workers, 0, 2);
    tcase_add_loop_test(tests, a_few_large_pictures_fill_the_gpu, 0, 2);
    tcase_add_test(tests, the_share_goes_by_sample);
    tcase_add_loop_test(tests, large_crops_stay_on_the_cpu, 0, 2);
    tcase_add_loop_test(tests, the_decoder_is_named_or_else_the_reason, 0, 5);
    tcase_add_test(tests, a_transform_keeps_pictures_on_the_cpu);
    tcase_add_test(tests, each_failed_allocation_is_undone);
    tcase_add_test(tests, a_stuck_stream_does_not_stop_a_change_of_epoch);
    tcase_add_test(tests, the_pool_reuses_only_what_was_reclaimed);
}
