/* Groups by length, and loaders whose batches are planned by them. */
#include "base/hash.h"
#include "sampler/grouping.h"
#include "support.h"

enum {
    MOST = 400,
    LONGEST = 90
};

/* As the textbook has it, in quadratic time. */
static uint64_t count_best_fit_rows(uint64_t *lengths, size_t count, uint64_t capacity) {
    uint64_t rooms[MOST], rows = 0;
    qsort(lengths, count, sizeof *lengths, shl_compare_u64);
    while (count-- > 0) {
        uint64_t best = rows;
        for (uint64_t row = 0; row < rows; row++)
            if (rooms[row] >= lengths[count] && (best == rows || rooms[row] < rooms[best]))
                best = row;
        rooms[best] = (best == rows ? capacity : rooms[best]) - lengths[count];
        rows += best == rows;
    }
    return rows;
}

START_TEST(best_fit_takes_as_many_rows_as_the_plain_way) {
    shl_random random = {(uint64_t)_i};
    shl_grouping how = {SHL_GROUP_BEST_FIT, (uint64_t)draw(&random, 1, _i % 2 ? 200 : 20000), MOST,
                        1};
    shl_groups groups = {0};
    uint64_t lengths[MOST], count = (uint64_t)draw(&random, 1, MOST);
    for (uint64_t i = 0; i < count; i++) {
        lengths[i] = shl_random_below(&random, how.capacity + 1) / (uint64_t)draw(&random, 1, 4);
        CHECK(shl_groups_add(&groups, &how, (shl_piece){i, i, lengths[i]}));
    }
    CHECK(shl_groups_form(&groups, &how, 5));
    ck_assert_uint_eq(groups.count, count_best_fit_rows(lengths, count, how.capacity));
    shl_groups_free(&groups);
}
END_TEST

static uint64_t length_of(uint64_t id) {
    return shl_mix(id) % 4 ? shl_mix(id + 1) % 20 : shl_mix(id + 1) % LONGEST;
}

static shl_status give_tokens(void *context, const shl_blank *sample, shl_error *unused) {
    for (uint64_t i = 0; i < length_of(sample->id); i++)
        ((int32_t *)sample->data[0])[i] = (int32_t)(sample->id * LONGEST + i);
    sample->sizes[0] = length_of(sample->id) * sizeof(int32_t);
    return SHL_OK;
}

static shl_dataset *open_tokens(uint64_t samples) {
    shl_feed_options o;
    shl_feed_options_init(&o, sizeof o);
    o.feed = give_tokens;
    o.fields = &(shl_field){sizeof(shl_field), "x", SHL_FIELD_RAGGED, SHL_I32, 1};
    o.field_count = 1;
    o.max_sizes = (uint64_t[]){LONGEST * sizeof(int32_t)};
    o.samples = samples;
    shl_dataset *dataset;
    OK(shl_dataset_open_callback(&o, &dataset, &error));
    return dataset;
}

/* It points into itself. */
typedef struct job {
    setup s;
    shl_collation how;
} job;

static void plan_job(job *j, int method, uint64_t rows, uint64_t width, uint64_t window) {
    setup_init(&j->s, method ? rows : 0, 0);
    j->how = (shl_collation){sizeof j->how,      NULL,  SHL_COLLATE_PACK,
                             SHL_OVERLONG_SPLIT, width, .pad_value = -1};
    if (method == 0)
        j->how = (shl_collation){sizeof j->how, NULL, SHL_COLLATE_CONCAT};
    j->s.loader.collations = &j->how;
    j->s.loader.collation_count = 1;
    j->s.loader.batch_tokens = method ? 0 : LONGEST + rows * width;
    j->s.loader.pack_method = method == 2 ? SHL_PACK_SEQUENTIAL : SHL_PACK_BEST_FIT;
    j->s.loader.plan_window = window;
}

static void note_tokens(const shl_batch *batch, shl_bytes *log) {
    const shl_tensor *x = shl_batch_field(batch, "x");
    int32_t *values = malloc(x->size + 1);
    OK(shl_batch_copy(batch, x, NULL, values, &error));
    uint64_t padding = x->size / sizeof *values;
    for (uint64_t row = 0; row < batch->count; padding -= x->lengths[row++]) {
        CHECK(x->lengths[row] == 0 ||
              (uint64_t)values[x->offsets[row]] / LONGEST == batch->ids[row]);
        shl_bytes_put(log, values + x->offsets[row], x->lengths[row] * sizeof *values);
    }
    for (size_t i = 0; i < x->size / sizeof *values; i++)
        padding -= values[i] == -1;
    CHECK(padding == 0);
    free(values);
}

/* Takes steps on all ranks in turn, from the state and into it. False at the epoch's end. */
static bool take_steps(job *j, shl_dataset *dataset, int world, int steps, shl_state *state,
                       shl_bytes *log) {
    shl_loader *loaders[4];
    for (j->s.sampler.world = world, j->s.sampler.rank = 0; j->s.sampler.rank < world;
         j->s.sampler.rank++) {
        OK(shl_loader_open(dataset, &j->s.loader, &loaders[j->s.sampler.rank], &error));
        if (state->bytes[0])
            OK(shl_loader_restore(loaders[j->s.sampler.rank], state, sizeof *state, &error));
    }
    for (; steps > 0 && shl_loader_get_progress(*loaders).steps_left; steps--) {
        uint64_t count = 0, global_count = 0, tokens = 0, before = log->size;
        for (int rank = 0; rank < world; rank++) {
            const shl_batch *batch;
            OK(shl_loader_next(loaders[rank], NULL, &batch, &error));
            note_tokens(batch, log);
            count += batch->count;
            global_count = batch->global_count;
            tokens = batch->global_tokens;
            OK(shl_batch_release(batch, NULL, &error));
        }
        CHECK(count == global_count && log->size - before == tokens * sizeof(int32_t));
        shl_bytes_put(log, &(int32_t){-1}, sizeof(int32_t));
    }
    bool goes_on = shl_loader_get_progress(*loaders).steps_left > 0;
    OK(shl_loader_save(*loaders, state, &error));
    shl_tally sum = {0}, tally = {0};
    for (int rank = 0; rank < world; rank++) {
        OK(shl_loader_end_epoch(loaders[rank], &tally, &error));
        sum.count += tally.count;
        sum.checksum += tally.checksum;
        shl_loader_close(loaders[rank]);
    }
    CHECK(sum.count == tally.owed_count && sum.checksum == tally.owed_checksum);
    return goes_on;
}

START_TEST(each_token_comes_once_and_alike_on_any_ranks) {
    shl_random random = {(uint64_t)_i};
    uint64_t samples = (uint64_t)draw(&random, 1, MOST), rows = (uint64_t)draw(&random, 1, 6);
    shl_dataset *dataset = open_tokens(samples);
    job j;
    uint64_t width = (uint64_t)draw(&random, 1, 100);
    plan_job(&j, _i % 3, rows, width, (uint64_t)draw(&random, 1, 100));
    j.s.sampler.tail = _i % 2 ? SHL_TAIL_SHORT : SHL_TAIL_PAD;
    shl_bytes whole = {0}, broken = {0};
    CHECK(!take_steps(&j, dataset, 1, INT32_MAX, &(shl_state){0}, &whole));
    static uint8_t seen[MOST * LONGEST];
    memset(seen, 0, sizeof seen);
    for (const int32_t *token = (int32_t *)whole.data; token < (int32_t *)(whole.data + whole.size);
         token++)
        if (*token >= 0)
            seen[*token]++;
    for (uint64_t token = 0; token < samples * LONGEST; token++)
        CHECK(seen[token] == (token % LONGEST < length_of(token / LONGEST)));
    shl_state state = {0};
    for (int steps = 1, goes_on = true; goes_on; steps *= 4) {
        j.s.loader.workers = draw(&random, 0, 3);
        goes_on = take_steps(&j, dataset, draw(&random, 1, 4), steps, &state, &broken);
    }
    CHECK(whole.size == broken.size && memcmp(whole.data, broken.data, whole.size) == 0);
    shl_bytes_free(&whole);
    shl_bytes_free(&broken);
    shl_dataset_close(dataset);
}
END_TEST

/* Stored states imply these. */
START_TEST(the_plans_never_change) {
    static const uint64_t hashes[] = {10905773093495652107U, 5601255849528843422U,
                                      4810045092034889238U};
    shl_dataset *dataset = open_tokens(20000);
    job j;
    plan_job(&j, _i, 8, 64, 0);
    shl_bytes log = {0};
    shl_state state = {0};
    CHECK(!take_steps(&j, dataset, 1, INT32_MAX, &state, &log));
    ck_assert_uint_eq(shl_hash_more(shl_hash(log.data, log.size), &state, sizeof state),
                      hashes[_i]);
    shl_bytes_free(&log);
    shl_dataset_close(dataset);
}
END_TEST

static int repeat_tokens(void *context, const shl_sample *sample, shl_error *unused) {
    size_t size = sample->sizes[0];
    CHECK(sample->varies[0] && !sample->data[1] && !shl_sample_resize(sample, 0, size + 1));
    uint8_t *values = shl_sample_resize(sample, 0, 2 * size);
    memcpy(values + size, values, sample->sizes[0] - size);
    return 0;
}

START_TEST(a_transform_resizes_and_the_batch_outlives_its_loader) {
    shl_dataset *dataset = open_tokens(5);
    job j;
    plan_job(&j, 0, 0, 0, 0);
    j.s.loader.batch_tokens = 0;
    j.s.sampler.global_batch = 5;
    j.s.loader.workers = 2;
    j.s.loader.transform = repeat_tokens;
    shl_loader *loader;
    const shl_batch *batch;
    OK(shl_loader_open(dataset, &j.s.loader, &loader, &error));
    OK(shl_loader_next(loader, NULL, &batch, &error));
    shl_loader_close(loader);
    shl_dataset_close(dataset);
    const shl_tensor *x = batch->fields[0];
    for (uint64_t row = 0; row < 5; row++) {
        uint64_t length = length_of(batch->ids[row]);
        CHECK(x->lengths[row] == 2 * length);
        for (uint64_t i = 0; i < 2 * length; i++)
            CHECK((uint64_t)((const int32_t *)x->host_data)[x->offsets[row] + i] ==
                  batch->ids[row] * LONGEST + i % length);
    }
    OK(shl_batch_release(batch, NULL, &error));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, best_fit_takes_as_many_rows_as_the_plain_way, 0, 40);
    tcase_add_loop_test(tests, each_token_comes_once_and_alike_on_any_ranks, 0, 36);
    tcase_add_loop_test(tests, the_plans_never_change, 0, 3);
    tcase_add_test(tests, a_transform_resizes_and_the_batch_outlives_its_loader);
}
