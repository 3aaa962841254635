/* The augmentations' random choices have torchvision's ranges and distributions. */
#include <math.h>

#include "image/augment/draws.h"
#include "support.h"

enum {
    DRAWS = 100000
};

static shl_image_options train(void) {
    shl_image_options options;
    shl_image_options_init(&options, sizeof options, SHL_RECIPE_TRAIN);
    return options;
}

START_TEST(jitter_comes_in_any_order_within_its_ranges) {
    shl_image_options o = train();
    ck_assert_int_eq(shl_draw_edits(&o, 1).count, 0);
    memcpy(o.jitter, (double[]){1.5, 0.4, 0.2, 0.1}, sizeof o.jitter);
    o.jitter_chance = 0.8;
    o.grey = 0.2;
    double low[16] = {0}, high[16] = {0}, first[16] = {0}, greys = 0;
    low[SHL_BRIGHTNESS] = low[SHL_CONTRAST] = low[SHL_SATURATION] = 1;
    for (uint64_t key = 0; key < DRAWS; key++) {
        shl_edits edits = shl_draw_edits(&o, key);
        first[edits.list[0].operation] += 1.0 / DRAWS;
        greys += edits.count % 4 / (double)DRAWS;
        for (shl_edit *edit = edits.list; edit < edits.list + edits.count; edit++) {
            low[edit->operation] = fmin(low[edit->operation], edit->amount);
            high[edit->operation] = fmax(high[edit->operation], edit->amount);
        }
    }
    const shl_operation operations[] = {SHL_BRIGHTNESS, SHL_CONTRAST, SHL_SATURATION, SHL_HUE};
    const double ranges[][2] = {{0, 2.5}, {0.6, 1.4}, {0.8, 1.2}, {-0.1, 0.1}};
    for (int i = 0; i < 4; i++) {
        ck_assert_double_eq_tol(low[operations[i]], ranges[i][0], 0.001);
        ck_assert_double_eq_tol(high[operations[i]], ranges[i][1], 0.001);
        ck_assert_double_eq_tol(first[operations[i]], 0.8 / 4, 0.01);
    }
    ck_assert_double_eq_tol(greys, 0.2, 0.01);
}
END_TEST

/* From the _AUGMENTATION_SPACE tables of torchvision 0.29, at magnitude 9 of 30 and size 224. */
START_TEST(policies_use_torchvisions_magnitudes) {
    static const double amounts[2][SHL_AUTOCONTRAST] = {
        {0, 0.09, 0.09, 30.453, 30.453, 9, 1.27, 1.27, 1.27, 1.27, 7, 178.5},
        {0, 0.297, 0.297, 9.6, 9.6, 40.5, 1.297, 1.297, 1.297, 1.297, 6, 178.5},
    };
    shl_image_options o = train();
    o.policy = (shl_policy)(_i + 1);
    for (int operation = SHL_SHEAR_X; operation < SHL_AUTOCONTRAST; operation++)
        ck_assert_double_eq_tol(shl_policy_amount(&o, (shl_operation)operation, 9, false),
                                amounts[_i][operation], 1e-3);
    double shares[SHL_POLICY_OPERATIONS] = {0}, turn = 0, size = 0;
    for (uint64_t key = 0; key < DRAWS; key++) {
        shl_edits edits = shl_draw_edits(&o, key);
        CHECK(edits.count == 2 - _i);
        shl_edit last = edits.list[edits.count - 1];
        shares[last.operation] += 1.0 / DRAWS;
        turn += last.operation == SHL_ROTATE ? last.amount * SHL_POLICY_OPERATIONS / DRAWS : 0;
        size +=
            last.operation == SHL_ROTATE ? fabs(last.amount) * SHL_POLICY_OPERATIONS / DRAWS : 0;
    }
    for (int operation = 0; operation < SHL_POLICY_OPERATIONS; operation++)
        ck_assert_double_eq_tol(shares[operation], 1.0 / SHL_POLICY_OPERATIONS, 0.004);
    ck_assert_double_eq_tol(size / (_i ? 67.5 : 9), 1, 0.05);
    ck_assert_double_eq_tol(turn / size, 0, 0.05);
}
END_TEST

/* The means are those of 200,000 draws of torchvision's RandomErasing.get_params. */
START_TEST(erased_boxes_are_distributed_as_torchvisions) {
    shl_image_options o = train();
    o.height = 100;
    o.erase = 0.5;
    double boxes = 0, width = 0, height = 0, x = 0;
    for (uint64_t key = 0; key < DRAWS; key++) {
        shl_crop box = shl_draw_erasure(&o, key);
        CHECK(box.x >= 0 && box.y >= 0 && box.x + box.width <= 224 && box.y + box.height <= 100);
        boxes += box.width > 0;
        width += box.width;
        height += box.height;
        x += box.x;
    }
    ck_assert_double_eq_tol(boxes / DRAWS, 0.5, 0.01);
    ck_assert_double_eq_tol(width / boxes, 66.2, 0.7);
    ck_assert_double_eq_tol(height / boxes, 55.1, 0.7);
    ck_assert_double_eq_tol(x / boxes, 78.9, 1);
}
END_TEST

/* Beta(a, a) has the mean 1/2 and the variance 1 / (8a + 4). */
START_TEST(mixup_weights_follow_a_beta_distribution) {
    shl_image_options o = train();
    o.mixup = (double[]){1e-6, 0.2, 1, 8}[_i];
    double mean = 0, variance = 0;
    for (uint64_t key = 0; key < DRAWS; key++) {
        double weight = shl_draw_mixture(&o, key).weight;
        mean += weight / DRAWS;
        variance += pow(weight - 0.5, 2) / DRAWS;
    }
    ck_assert_double_eq_tol(mean, 0.5, 0.007);
    ck_assert_double_eq_tol(variance * (8 * o.mixup + 4), 1, 0.02);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, jitter_comes_in_any_order_within_its_ranges);
    tcase_add_loop_test(tests, policies_use_torchvisions_magnitudes, 0, 2);
    tcase_add_test(tests, erased_boxes_are_distributed_as_torchvisions);
    tcase_add_loop_test(tests, mixup_weights_follow_a_beta_distribution, 0, 4);
}
