/* Batches without nvJPEG: under a slow consumer, through the kernel, and beside a graph capture. */
#include "compare.h"

/* Bits of the case: a slow consumer, workers, and pinning off. */
START_TEST(tensors_arrive_whole) {
    shl_dataset *dataset = make_numbers("d", 50, 1 << 20);
    setup s;
    setup_init(&s, 4, _i & 2);
    s.loader.fields = (const char *[]){"x"};
    s.loader.field_count = 1;
    s.loader.prefetch = 1;
    s.loader.pin = _i & 4 ? SHL_PIN_OFF : SHL_PIN_AUTO;
    compare_with_cpu(dataset, &s.loader, (comparison){15, _i & 1 ? 0.01 : 0});
    shl_dataset_close(dataset);
}
END_TEST

/* The last has room for far more rows than a batch uses, whose gaps are not copied. */
START_TEST(collated_values_arrive_whole) {
    shl_dataset *dataset = make_numbers("d", 50, 1 << 20);
    setup s;
    setup_init(&s, _i == 3 ? 10000 : 4, 2);
    shl_collation how = {sizeof how, "blob", _i == 3 ? SHL_COLLATE_LONGEST : (shl_collate)(_i + 1),
                         .max_length = 32};
    s.loader.collations = &how;
    s.loader.collation_count = 1;
    s.loader.batch_tokens = _i == 3 ? 100 : 0;
    s.loader.prefetch = 1;
    compare_with_cpu(dataset, &s.loader, (comparison){20, 0.002});
    shl_dataset_close(dataset);
}
END_TEST

/* Each type and layout. The size takes several blocks a picture, and the last batch has padding. */
START_TEST(the_kernel_finishes_pictures_as_the_cpu_does) {
    static const shl_dtype dtypes[] = {SHL_F32, SHL_F16, SHL_BF16, SHL_U8};
    shl_dataset *dataset = make_photos(7, 150, ANY_KIND, true);
    photo_setup p;
    photo_setup_init(&p, 3, 2, SHL_DECODE_CPU);
    p.s.loader.prefetch = 1;
    p.image.width = 131;
    p.image.height = 127;
    p.image.dtype = dtypes[_i / 2];
    p.image.layout = (shl_layout)(_i % 2);
    p.image.erase = 0.5;
    p.image.mixup = p.image.cutmix = _i % 3 == 0;
    totals sum = compare_with_cpu(dataset, &p.s.loader, (comparison){6, 0.01, .halves_size = true});
    ck_assert_uint_eq(sum.gpu_decoded, 0);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(a_capturing_stream_is_refused_and_left_intact) {
    shl_dataset *dataset = make_numbers("d", 50, 1 << 20);
    setup s;
    setup_init(&s, 4, 2);
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    capture streams = begin_capture();
    for (int step = 0; step < 10; step++) {
        const shl_batch *batch;
        FAILS(shl_loader_next(loader, streams.capturing, &batch, &error), SHL_ERR_DEVICE,
              "capturing");
        OK(shl_loader_next(loader, streams.other, &batch, &error));
        check_numbers(batch, streams.other);
        FAILS(shl_batch_copy(batch, batch->fields[0], streams.capturing, (numbers[4]){0}, &error),
              SHL_ERR_DEVICE, "capturing");
        FAILS(shl_batch_release(batch, streams.capturing, &error), SHL_ERR_DEVICE, "capturing");
        OK(shl_batch_release(batch, streams.other, &error));
    }
    end_capture(streams, loader);
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, tensors_arrive_whole, 0, 8);
    tcase_add_loop_test(tests, collated_values_arrive_whole, 0, 4);
    tcase_add_loop_test(tests, the_kernel_finishes_pictures_as_the_cpu_does, 0, 8);
    tcase_add_test(tests, a_capturing_stream_is_refused_and_left_intact);
}
