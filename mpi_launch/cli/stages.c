/* The table of statistics. */
#include "cli/stages.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/size.h"

#define MEMBER(name) \
    { #name, offsetof(shl_statistics, name) }

static const struct {
    const char *name;
    size_t offset;
} members[] = {MEMBER(storage),      MEMBER(read),        MEMBER(decompress), MEMBER(decode),
               MEMBER(transform),    MEMBER(copy),        MEMBER(waiting),    MEMBER(barrier),
               MEMBER(seconds),      MEMBER(wait_median), MEMBER(wait_p95),   MEMBER(wait_p99),
               MEMBER(wait_longest), MEMBER(queue_depth)};

static double value_of(const shl_statistics *statistics, int member) {
    return *(const double *)((const char *)statistics + members[member].offset);
}

const char *stage_name(int stage) {
    return members[stage].name;
}

static double capacity(const shl_statistics *statistics, int stage, int workers) {
    return statistics->seconds * (stage < WORKER_STAGES ? SHL_MAX(workers, 1) : 1);
}

double stage_share(const shl_statistics *statistics, int stage, int workers) {
    return value_of(statistics, stage) / capacity(statistics, stage, workers);
}

json_t *stages_json(const shl_spread *s) {
    json_t *object = json_object();
    for (int i = 0; i < (int)SHL_COUNT(members); i++)
        json_object_set_new(object, members[i].name,
                            json_pack("{s:f, s:f, s:f}", "least", value_of(s->least, i), "mean",
                                      value_of(s->mean, i), "most", value_of(s->most, i)));
    return object;
}

void stages_print(const shl_spread *s, int workers, uint64_t epoch) {
    const struct {
        const char *name;
        const shl_statistics *statistics;
    } rows[] = {{"mean", s->mean}, {"least", s->least}, {"most", s->most}};
    bool is_alone = s->least->seconds == s->most->seconds;
    printf("\nIn epoch %" PRIu64 ", of the workers' time and then of the caller's:\n%5s", epoch,
           "");
    for (int stage = 0; stage < STAGES; stage++)
        printf("%11s", stage_name(stage));
    for (size_t i = 0; i < (is_alone ? 1 : SHL_COUNT(rows)); i++) {
        printf("\n%-5s", is_alone ? "" : rows[i].name);
        for (int stage = 0; stage < STAGES; stage++)
            printf("%10.0f%%",
                   100 * value_of(rows[i].statistics, stage) / capacity(s->mean, stage, workers));
    }
    printf("\nWaits for a batch: median %.2f ms, 99%% %.2f ms, longest %.2f ms. "
           "Batches ready: %.1f.\n\n",
           1e3 * s->mean->wait_median, 1e3 * s->most->wait_p99, 1e3 * s->most->wait_longest,
           s->mean->queue_depth);
}
