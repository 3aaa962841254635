/* Merging reads. */
#include "source/read_set.h"
#include "support.h"

enum {
    MEGABYTE = 1 << 20
};

static shl_source sources[3];

static void make_sources(uint64_t alignment) {
    for (size_t i = 0; i < 3; i++)
        sources[i] =
            (shl_source){.identity.size = 1 << 30, .number = i, .limits = {alignment, MEGABYTE}};
}

static uint8_t byte_at(size_t file, uint64_t offset) {
    return (uint8_t)shl_random_at(file, offset);
}

START_TEST(what_was_noted_is_found_if_it_fits) {
    shl_random random = {(uint64_t)_i};
    make_sources(_i % 2 ? SHL_PAGE : 1);
    shl_read_set set = {.capacity = (size_t)draw(&random, 1, 200) * SHL_PAGE};
    set.memory = aligned_alloc(SHL_PAGE, set.capacity);
    shl_read noted[30], piece;
    for (int i = 0; i < 30; i++) {
        noted[i] = (shl_read){&sources[draw(&random, 0, 2)], (uint64_t)draw(&random, 0, 300000),
                              (uint64_t)draw(&random, 1, 20000)};
        shl_reads_note(&set.reads, noted[i]);
    }
    bool all_fit = shl_read_set_merge(&set) <= set.capacity;
    while (shl_read_set_take(&set, &piece, &(size_t){0})) {
        CHECK(piece.memory >= set.memory && piece.memory + piece.size <= set.memory + set.capacity);
        CHECK(_i % 2 == 0 || ((uintptr_t)piece.memory | piece.offset | piece.size) % SHL_PAGE == 0);
        for (uint64_t i = 0; i < piece.size; i++)
            piece.memory[i] = byte_at(piece.source->number, piece.offset + i);
    }
    for (const shl_read *read = noted; read < noted + 30; read++) {
        const uint8_t *found = shl_read_set_find(&set, read);
        CHECK(found || !all_fit);
        for (uint64_t i = 0; found && i < read->size; i++)
            CHECK(found[i] == byte_at(read->source->number, read->offset + i));
    }
    ck_assert(!shl_read_set_find(&set, &(shl_read){sources, 400000, 1}));
    free(set.memory);
    shl_bytes_free(&set.reads);
}
END_TEST

/* Eight reads, noted backwards, of `size` bytes each and with gaps between. */
static void expect_pieces(uint64_t size, uint64_t gap, size_t count, uint64_t bytes) {
    shl_read_set set = {.memory = shl_pages_allocate(1 << 28), .capacity = 1 << 28};
    for (uint64_t i = 8; i-- > 0;)
        shl_reads_note(&set.reads, (shl_read){sources, i * (size + gap), size});
    ck_assert_uint_eq(shl_read_set_merge(&set), bytes);
    for (shl_read piece; shl_read_set_take(&set, &piece, &(size_t){0}); count--)
        bytes -= piece.size;
    ck_assert(count == 0 && bytes == 0);
    shl_pages_free(set.memory, set.capacity);
    shl_bytes_free(&set.reads);
}

START_TEST(small_gaps_are_bridged_and_long_reads_cut) {
    make_sources(1);
    expect_pieces(10, 0, 1, 80);
    expect_pieces(10, SHL_PAGE, 1, 80 + 7 * SHL_PAGE);
    expect_pieces(10, SHL_PAGE + 1, 8, 80);
    expect_pieces(MEGABYTE, MEGABYTE / 4, 1, 39 * MEGABYTE / 4);
    expect_pieces(MEGABYTE, MEGABYTE, 8, 8 * MEGABYTE);
    expect_pieces(10 * MEGABYTE, 0, 3, 80 * MEGABYTE);
}
END_TEST

START_TEST(a_read_that_failed_or_was_not_made_is_not_found) {
    uint8_t memory[30];
    shl_read_set set = {.memory = memory, .capacity = sizeof memory};
    make_sources(1);
    for (size_t file = 0; file < 3; file++)
        shl_reads_note(&set.reads, (shl_read){&sources[file], 0, 10});
    shl_reads_note(&set.reads, (shl_read){sources, UINT64_MAX - 4, 10});
    ck_assert_uint_eq(shl_read_set_merge(&set), 30);
    size_t number;
    for (int i = 0; i < 2; i++)
        ck_assert(shl_read_set_take(&set, &(shl_read){0}, &number));
    shl_read_set_drop(&set, number, _i);
    ck_assert(shl_read_set_take(&set, &(shl_read){0}, &number) == !_i);
    for (size_t file = 0; file < 3; file++)
        ck_assert(!shl_read_set_find(&set, &(shl_read){&sources[file], 0, 10}) ==
                  (file == 1 || (file == 2 && _i)));
    shl_bytes_free(&set.reads);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_was_noted_is_found_if_it_fits, 0, 40);
    tcase_add_test(tests, small_gaps_are_bridged_and_long_reads_cut);
    tcase_add_loop_test(tests, a_read_that_failed_or_was_not_made_is_not_found, 0, 2);
}
