/* The array code's line kernels: against the C library, and each set against the plain one. */
#include <math.h>

#include "array/half.h"
#include "array/lines.h"
#include "base/crc32c.h"
#include "support.h"

static bool convert_line(const shl_line_kernels *kernels, void *to, const void *from, size_t count,
                         shl_conversion c) {
    shl_line line = {
        from, to, 0, {count, (ptrdiff_t)shl_dtype_size(c.from), (ptrdiff_t)shl_dtype_size(c.to)}};
    return kernels->convert(&line, &c);
}

START_TEST(log1p_is_within_two_units_in_the_last_place) {
    const shl_line_kernels *kernels = _i ? shl_best_lines() : &shl_plain_lines;
    shl_random random = {1, 0};
    for (int trial = 0; trial < 4000; trial++) {
        float from[SHL_LINE] = {0, -1, -2, INFINITY, -INFINITY, NAN, 1e-30F}, to[SHL_LINE];
        for (size_t i = 7; i < SHL_LINE; i++)
            from[i] = i % 2 ? shl_bits_float((uint32_t)shl_random_next(&random))
                            : (float)shl_random_between(&random, -1, 3);
        convert_line(kernels, to, from, SHL_LINE,
                     (shl_conversion){SHL_F32, .takes_log1p = true, .to = SHL_F32});
        for (size_t i = 0; i < SHL_LINE; i++) {
            float due = (float)log1p((double)from[i]);
            if (isnan(due) ? !isnan(to[i])
                           : labs((long)shl_float_bits(due) - (long)shl_float_bits(to[i])) > 2)
                ck_abort_msg("log1p(%a) is %a, not %a", from[i], due, to[i]);
        }
    }
}
END_TEST

START_TEST(every_half_survives_a_round_trip) {
    const shl_line_kernels *kernels = _i & 1 ? shl_best_lines() : &shl_plain_lines;
    shl_dtype half = _i & 2 ? SHL_BF16 : SHL_F16;
    for (uint32_t bits = 0; bits < 1 << 16; bits++) {
        uint16_t from = (uint16_t)bits, back;
        double wide;
        convert_line(kernels, &wide, &from, 1, (shl_conversion){half, .to = SHL_F64});
        convert_line(kernels, &back, &wide, 1, (shl_conversion){SHL_F64, .to = half});
        bool is_nan = (bits & 0x7fff) > (half == SHL_F16 ? 0x7c00U : 0x7f80U);
        CHECK(is_nan ? isnan(wide) : back == from);
        CHECK(bits != (half == SHL_F16 ? 0xc100U : 0xc020U) || wide == -2.5);
    }
}
END_TEST

START_TEST(integers_take_only_what_they_hold_exactly) {
    static const struct {
        double value;
        shl_dtype to;
        bool fits;
    } cases[] = {{255, SHL_U8, true},    {256, SHL_U8, false},  {-1, SHL_U64, false},
                 {-128, SHL_I8, true},   {0.5, SHL_I32, false}, {NAN, SHL_I64, false},
                 {1e19, SHL_I64, false}, {2, SHL_BOOL, false}};
    uint64_t to;
    for (size_t i = 0; i < SHL_COUNT(cases); i++)
        CHECK(convert_line(shl_best_lines(), &to, &cases[i].value, 1,
                           (shl_conversion){SHL_F64, .to = cases[i].to}) == cases[i].fits);
    CHECK(!convert_line(shl_best_lines(), &to, &(uint64_t){UINT64_MAX}, 1,
                        (shl_conversion){SHL_U64, .to = SHL_I64}));
    CHECK(convert_line(shl_best_lines(), &to, &(uint64_t){INT64_MAX}, 1,
                       (shl_conversion){SHL_U64, .to = SHL_I64}) &&
          to == INT64_MAX);
}
END_TEST

START_TEST(all_sets_give_the_same_bits) {
    shl_random random = {2, 0};
    shl_scaling scaling;
    ck_assert(shl_scaling_init(&scaling, 3));
    for (size_t channel = 0; channel < 3; channel++)
        shl_scaling_set(&scaling, channel, 0.3 * (double)channel, 1.7);
    for (int trial = 0; trial < 3000; trial++) {
        double values[SHL_LINE], from[SHL_LINE], results[2][SHL_LINE] = {{0}};
        size_t count = (size_t)draw(&random, 1, SHL_LINE);
        for (size_t i = 0; i < count; i++)
            values[i] = draw(&random, 0, 127);
        shl_conversion c = {(shl_dtype)draw(&random, SHL_U8, SHL_F64),
                            .takes_log1p = draw(&random, 0, 1),
                            .scaling = draw(&random, 0, 1) ? &scaling : NULL,
                            .to = (shl_dtype)draw(&random, SHL_F16, SHL_F64)};
        convert_line(&shl_plain_lines, from, values, count,
                     (shl_conversion){SHL_F64, .to = c.from});
        convert_line(&shl_plain_lines, results[0], from, count, c);
        convert_line(shl_best_lines(), results[1], from, count, c);
        CHECK(memcmp((char *)results[0], (char *)results[1], sizeof results[0]) == 0);
    }
    shl_scaling_free(&scaling);
}
END_TEST

START_TEST(crc32c_is_the_same_with_and_without_its_instruction) {
    ck_assert_uint_eq(shl_crc32c_plain("123456789", 9), 0xe3069283);
    uint8_t bytes[100];
    for (size_t size = 0; size < sizeof bytes; size++) {
        ck_assert_uint_eq(shl_crc32c(bytes, size), shl_crc32c_plain(bytes, size));
        bytes[size] = (uint8_t)(size * 37);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, crc32c_is_the_same_with_and_without_its_instruction);
    tcase_add_loop_test(tests, log1p_is_within_two_units_in_the_last_place, 0, 2);
    tcase_add_loop_test(tests, every_half_survives_a_round_trip, 0, 4);
    tcase_add_test(tests, integers_take_only_what_they_hold_exactly);
    tcase_add_test(tests, all_sets_give_the_same_bits);
}
