/* A request is a byte that tells whether it is complete. Only those for questions never are. */
#include "other_ranks.h"

#include <string.h>

#include "base/sorted.h"
#include "shared/messenger_state.h"

static int receive_answer(void *context, int32_t rank, int32_t tag, void *data, int32_t size,
                          void *request) {
    ((other_ranks *)context)->answers[tag] = data;
    *(bool *)request = tag != 0;
    return 0;
}

static int send_question(void *context, int32_t rank, int32_t tag, const void *data, int32_t size,
                         void *request) {
    other_ranks *o = context;
    const shl_shared_cache *c = o->cache;
    shl_transfer *t = (shl_transfer *)((char *)o->answers[((const shl_question *)data)->tag] -
                                       offsetof(shl_transfer, answer));
    o->peers += !o->was_asked[rank];
    o->was_asked[rank] = true;
    o->question_bytes += (uint64_t)size;
    size_t count = t->answer.size = t->question.size / sizeof(shl_range);
    memset(t->answer.text, SHL_HELD, count);
    for (size_t i = 0; i < count; i++) {
        shl_range range;
        memcpy(&range, t->question.text + i * sizeof range, sizeof range);
        const shl_placed_source *p =
            c->sources + SHL_FIND_RANGE(c->sources, address, c->source_count, range.begin);
        shl_read read = {p->source, range.begin - p->address, range.end - range.begin,
                         t->answer.text + t->answer.size};
        if (shl_source_read(&read, &(shl_io){0}, NULL) != SHL_OK)
            return 1;
        t->answer.size += read.size;
    }
    t->answer.checksum = shl_transfer_checksum(t);
    *(bool *)request = true;
    return 0;
}

static int complete(void *context, void *request) {
    *(bool *)request = true;
    return 0;
}

static int test_some(void *context, int32_t count, void *requests, int32_t *done, int32_t *which) {
    for (int32_t i = *done = 0; i < count; i++)
        if (((bool *)requests)[i])
            which[(*done)++] = i;
    return 0;
}

shl_messages other_ranks_messages(other_ranks *others) {
    return (shl_messages){others,         sizeof(bool), 0,        send_question,
                          receive_answer, complete,     complete, test_some};
}
