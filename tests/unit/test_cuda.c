/* The real CUDA back end against the stand-in: ordering, devices, and being a good guest. */
#include <stdatomic.h>

#include "base/clock.h"
#include "trials.h"

enum {
    ROWS = 4,
    STEPS = 30
};

/* A training step, which reads its batch only when the stream gets to it. */
typedef struct step {
    const int64_t *labels;
    const uint64_t *ids, *lengths;
    const uint8_t *valid;
    uint64_t first;
    double seconds;
    bool right;
} step;

static void train(void *argument) {
    step *s = argument;
    shl_sleep(s->seconds);
    const int64_t *labels = standin_resolve(s->labels);
    const uint64_t *ids = standin_resolve(s->ids);
    const uint8_t *valid = standin_resolve(s->valid);
    const uint64_t *lengths = standin_resolve(s->lengths);
    s->right = true;
    for (uint64_t row = 0; row < ROWS; row++)
        s->right &= ids[row] == s->first + row && valid[row] == 1 &&
                    lengths[row] == numbers_of(ids[row]).blob_size &&
                    labels[row] == numbers_of(ids[row]).label;
}

static shl_loader *open_in_order(setup *s) {
    shl_dataset *dataset = make_numbers("d", (uint64_t)ROWS * STEPS, 1 << 20);
    s->sampler.shuffle = SHL_SHUFFLE_NONE;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s->loader, &loader, &error));
    shl_dataset_close(dataset);
    return loader;
}

/* The host never waits, so it runs as far ahead of the stream as the loader lets it. */
static void train_through(shl_loader *loader, cudaStream_t stream, double seconds) {
    step steps[STEPS];
    for (uint64_t i = 0; i < STEPS; i++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, stream, &batch, &error));
        steps[i] = (step){shl_batch_field(batch, "label")->data,
                          batch->device_ids,
                          shl_batch_field(batch, "blob")->device_lengths,
                          batch->device_valid,
                          i * ROWS,
                          seconds};
        standin_launch(stream, train, &steps[i]);
        OK(shl_batch_release(batch, stream, &error));
    }
    shl_loader_close(loader); /* must wait for the steps that still read its memory */
    standin_set_capturing(false);
    cudaStreamSynchronize(stream);
    for (int i = 0; i < STEPS; i++)
        ck_assert_msg(steps[i].right, "step %d saw the wrong batch", i);
}

/* Bits of the case: a slow consumer, workers, pinning off, and staying in pinned host memory. */
START_TEST(no_buffer_is_reused_too_early) {
    setup s;
    setup_init(&s, ROWS, _i & 2);
    s.loader.prefetch = 1;
    s.loader.pin = _i & 8 ? SHL_PIN_ON : _i & 4 ? SHL_PIN_OFF : SHL_PIN_AUTO;
    s.loader.device = _i & 8 ? SHL_DEVICE_CPU : SHL_DEVICE_AUTO;
    shl_loader *loader = open_in_order(&s);
    ck_assert_int_eq(shl_loader_get_info(loader)->device,
                     _i & 8 ? SHL_DEVICE_CPU : SHL_DEVICE_CUDA);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    train_through(loader, stream, _i & 1 ? 0.008 : 0);
    cudaStreamDestroy(stream);
    ck_assert_int_eq(standin_live_objects(), 0);
}
END_TEST

START_TEST(one_stream_can_follow_another) {
    setup s;
    setup_init(&s, ROWS, 1);
    shl_loader *loader = open_in_order(&s);
    cudaStream_t first, second;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    const shl_batch *batch;
    atomic_bool released = false;
    OK(shl_loader_next(loader, first, &batch, &error));
    standin_stall(first, &released);
    OK(shl_batch_order_streams(batch, first, second, &error));
    cudaEvent_t passed;
    cudaEventCreateWithFlags(&passed, cudaEventDisableTiming);
    cudaEventRecord(passed, second);
    shl_sleep(0.1);
    ck_assert_int_eq(cudaEventQuery(passed), cudaErrorNotReady);
    released = true;
    cudaStreamSynchronize(second);
    OK(shl_batch_release(batch, second, &error));
    FAILS(shl_batch_order_streams(batch, first, second, &error), SHL_ERR_ARGUMENT, "released");
    shl_loader_close(loader);
    cudaEventDestroy(passed);
    cudaStreamDestroy(first);
    cudaStreamDestroy(second);
}
END_TEST

START_TEST(pinning_can_be_turned_off) {
    setup s;
    setup_init(&s, ROWS, 1);
    s.loader.pin = (shl_pin)_i;
    shl_loader *loader = open_in_order(&s);
    const shl_batch *batch;
    OK(shl_loader_next(loader, NULL, &batch, &error));
    ck_assert(standin_is_pinned(batch->ids) == (_i != SHL_PIN_OFF));
    ck_assert(shl_loader_get_info(loader)->pinned == (_i != SHL_PIN_OFF));
    OK(shl_batch_release(batch, NULL, &error));
    shl_loader_close(loader);
}
END_TEST

START_TEST(a_capture_on_another_thread_is_not_broken) {
    standin_set_capturing(true);
    setup s;
    setup_init(&s, ROWS, _i);
    train_through(open_in_order(&s), NULL, 0);
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    cudaThreadExchangeStreamCaptureMode(&mode);
    ck_assert_int_eq(mode, cudaStreamCaptureModeGlobal);
}
END_TEST

static const struct {
    const char *visible;
    int local_rank, asked, expected;
} choices[] = {{"4", 0, SHL_AUTO, 0},
               {"4", 3, SHL_AUTO, 3},
               {"1", 3, SHL_AUTO, 0},
               {"2", 3, SHL_AUTO, 1},
               {"4", 0, 2, 2}};

START_TEST(only_the_ranks_own_gpu_is_touched) {
    setenv("STANDIN_GPUS", choices[_i].visible, 1);
    setup s;
    setup_init(&s, ROWS, 2);
    s.loader.local_rank = choices[_i].local_rank;
    s.loader.device_index = choices[_i].asked;
    shl_loader *loader = open_in_order(&s);
    ck_assert_int_eq(shl_loader_get_info(loader)->device_index, choices[_i].expected);
    train_through(loader, NULL, 0);
    ck_assert_uint_eq(standin_contexts(), 1U << choices[_i].expected);
}
END_TEST

START_TEST(the_callers_device_is_restored_and_its_wrong_stream_refused) {
    cudaStream_t on_zero;
    cudaStreamCreateWithFlags(&on_zero, 0);
    setup s;
    setup_init(&s, ROWS, 0);
    s.loader.device_index = 1;
    shl_loader *loader = open_in_order(&s);
    const shl_batch *batch;
    OK(shl_loader_next(loader, on_zero, &batch, &error));
    FAILS(shl_batch_release(batch, on_zero, &error), SHL_ERR_DEVICE, "the loader's GPU");
    OK(shl_batch_release(batch, NULL, &error));
    shl_loader_close(loader);
    int current;
    cudaGetDevice(&current);
    ck_assert_int_eq(current, 0);
    cudaStreamDestroy(on_zero);
}
END_TEST

START_TEST(a_gpu_that_the_thread_chose_is_followed) {
    cudaSetDevice(1);
    setup s;
    setup_init(&s, ROWS, 1);
    train_through(open_in_order(&s), NULL, 0);
    ck_assert_uint_eq(standin_contexts(), 1U << 1);
}
END_TEST

START_TEST(a_missing_gpu_is_told_from_a_broken_one) {
    shl_dataset *dataset = make_numbers("d", 5, 2000);
    shl_loader *loader;
    setup s;
    setup_init(&s, ROWS, 0);
    s.loader.device_index = 2;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_DEVICE, "no GPU 2");
    setenv("STANDIN_GPUS", "-1", 1);
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_DEVICE, "driver");
    setenv("STANDIN_GPUS", "0", 1);
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    ck_assert_int_eq(shl_loader_get_info(loader)->device, SHL_DEVICE_CPU);
    shl_loader_close(loader);
    s.loader.device = SHL_DEVICE_CUDA;
    FAILS(shl_loader_open(dataset, &s.loader, &loader, &error), SHL_ERR_DEVICE,
          "no GPU is visible");
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(each_failed_allocation_is_undone) {
    shl_dataset *dataset = make_numbers("d", 5, 2000);
    setup s;
    setup_init(&s, ROWS, 2);
    ck_assert_int_gt(fail_each_creation(dataset, &s.loader), 10);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(a_stuck_stream_does_not_stop_a_change_of_epoch) {
    atomic_bool released = false;
    setup s;
    setup_init(&s, ROWS, 2);
    s.loader.prefetch = 0;
    shl_loader *loader = open_in_order(&s);
    standin_stall(NULL, &released);
    for (int i = 0; i < 2; i++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, NULL, &batch, &error));
        OK(shl_batch_release(batch, NULL, &error));
    }
    shl_sleep(0.01); /* a worker now waits for the second copy, which waits for the stream */
    OK(shl_loader_set_epoch(loader, 7, &error));
    released = true;
    train_through(loader, NULL, 0);
}
END_TEST

START_TEST(only_what_a_planned_batch_fills_is_copied) {
    shl_dataset *dataset = make_numbers("d", 50, 1 << 20);
    setup s;
    setup_init(&s, 5000, 0);
    s.loader.device = SHL_DEVICE_CUDA;
    s.loader.batch_tokens = 1 << 20;
    shl_loader *loader;
    const shl_batch *batch;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    standin_counts()->uploaded_bytes = 0;
    OK(shl_loader_next(loader, NULL, &batch, &error));
    ck_assert_uint_eq(batch->count, 50);
    check_numbers(batch, NULL);
    ck_assert_uint_lt(standin_counts()->uploaded_bytes,
                      12000); /* with a byte of `valid` for each row */
    OK(shl_batch_release(batch, NULL, &error));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, only_what_a_planned_batch_fills_is_copied);
    tcase_add_test(tests, one_stream_can_follow_another);
    tcase_add_loop_test(tests, no_buffer_is_reused_too_early, 0, 12);
    tcase_add_loop_test(tests, pinning_can_be_turned_off, 0, 3);
    tcase_add_loop_test(tests, a_capture_on_another_thread_is_not_broken, 0, 2);
    tcase_add_loop_test(tests, only_the_ranks_own_gpu_is_touched, 0, SHL_COUNT(choices));
    tcase_add_test(tests, the_callers_device_is_restored_and_its_wrong_stream_refused);
    tcase_add_test(tests, a_gpu_that_the_thread_chose_is_followed);
    tcase_add_test(tests, a_missing_gpu_is_told_from_a_broken_one);
    tcase_add_test(tests, each_failed_allocation_is_undone);
    tcase_add_test(tests, a_stuck_stream_does_not_stop_a_change_of_epoch);
}
