/* Options belong to a field: the loader-wide ones are only its defaults. */
#include "batch/filler.h"
#include "loader/options.h"
#include "sampler/schedule.h"
#include "support.h"

enum {
    ROWS = 6,
    SIDE = 40
};

static const shl_field fields[] = {
    {sizeof(shl_field), "left", SHL_FIELD_TENSOR, SHL_U8, 3, {SIDE, SIDE, 3}},
    {sizeof(shl_field), "right", SHL_FIELD_TENSOR, SHL_U8, 3, {SIDE, SIDE, 3}},
    {sizeof(shl_field), "mask", SHL_FIELD_TENSOR, SHL_U8, 2, {SIDE, SIDE}},
};

static shl_status give_noise(void *context, const shl_blank *sample, shl_error *failure) {
    for (size_t f = 0; f < sample->field_count; f++)
        for (size_t i = 0; i < sample->sizes[f]; i++)
            ((uint8_t *)sample->data[f])[i] = (uint8_t)shl_random_at(3 * sample->id + f, i);
    return SHL_OK;
}

static shl_dataset *open_pairs(void) {
    shl_feed_options options = {
        sizeof options,     give_noise,         NULL, fields, SHL_COUNT(fields), .max_width = SIDE,
        .max_height = SIDE, .samples = ROWS - 1};
    shl_dataset *dataset;
    OK(shl_dataset_open_callback(&options, &dataset, &error));
    return dataset;
}

static setup *set_up(setup *s, const shl_image_options *image, const char *const *picture) {
    static const char *const mask = "mask";
    setup_init(s, ROWS, 0);
    s->loader.device = SHL_DEVICE_CPU;
    s->loader.image = image;
    s->loader.picture_fields = picture;
    s->loader.picture_field_count = picture != NULL;
    s->loader.mask_fields = &mask;
    s->loader.mask_field_count = 1;
    return s;
}

/* Against a loader that has these options for that picture alone. */
static void expect_as_if_alone(shl_dataset *dataset, const shl_batch *batch, const char *name,
                               const char *picture, const shl_image_options *image) {
    shl_loader *loader;
    const shl_batch *alone;
    OK(shl_loader_open(dataset, &set_up(&(setup){0}, image, &picture)->loader, &loader, &error));
    OK(shl_loader_next(loader, NULL, &alone, &error));
    const shl_tensor *ours = shl_batch_field(batch, name), *theirs = shl_batch_field(alone, name);
    ck_assert(ours->size == theirs->size && memcmp(ours->data, theirs->data, ours->size) == 0);
    OK(shl_batch_release(alone, NULL, &error));
    shl_loader_close(loader);
}

START_TEST(two_pictures_have_their_own_recipes_and_a_mask_follows_either) {
    shl_image_options usual, other;
    shl_image_options_init(&usual, sizeof usual, SHL_RECIPE_TRAIN);
    shl_image_options_init(&other, sizeof other, SHL_RECIPE_PAD_CROP);
    usual.width = usual.height = 16;
    other.dtype = SHL_U8;
    shl_dataset *dataset = open_pairs();
    setup s;
    shl_plan plan = {0};
    OK(shl_loader_options_map(&set_up(&s, &usual, NULL)->loader, dataset, &plan.outputs, &error));
    shl_output *outputs = plan.outputs.list;
    OK(shl_image_options_import(&outputs[1].options.image, &other, &error));
    outputs[2].leader = &outputs[_i];

    shl_device device;
    shl_schedule schedule = {0};
    shl_batch_data data = {0};
    shl_filler filler;
    shl_host_open(&device, false);
    OK(shl_schedule_init(&schedule, &dataset->info, &s.sampler, &error));
    OK(shl_plan_open(&plan, dataset, &s.loader, &error));
    OK(shl_plan_lay_out(&plan, (shl_batch_size){ROWS, 0, ROWS}, &device, &error));
    OK(shl_plan_start(&plan, 1, ROWS, &error));
    OK(shl_batch_data_init(&data, &plan, &device, 0, &error));
    OK(shl_filler_init(&filler, &plan, dataset, 0, &error));
    shl_step step = shl_schedule_step(&schedule, (shl_epoch_position){0});
    shl_batch_data_assign(&data, &plan, &schedule.ordering, &step);
    shl_batch_data_clear(&data, &plan);
    shl_filler_fill(&filler, &data, (shl_range){0, ROWS}, &data.outcome);
    ck_assert(!shl_outcome_failed(&data.outcome));

    expect_as_if_alone(dataset, &data.batch, "left", "left", &usual);
    expect_as_if_alone(dataset, &data.batch, "right", "right", &other);
    expect_as_if_alone(dataset, &data.batch, "mask", fields[_i].name, _i ? &other : &usual);

    uint64_t hash = shl_outputs_hash(&plan.outputs);
    outputs[1].options.image.flip = 0;
    ck_assert(shl_outputs_hash(&plan.outputs) != hash);

    shl_filler_free(&filler);
    shl_batch_data_retire(&data);
    shl_batch_data_free(&data);
    shl_plan_close(&plan);
    shl_plan_free(&plan);
    shl_schedule_free(&schedule);
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_pictures_have_their_own_recipes_and_a_mask_follows_either, 0, 2);
}
