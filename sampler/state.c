/* Writing and checking states. */
#include "sampler/state.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/size.h"

enum {
    VERSION = 1,
    LANES = 14,   /* where they are among the settings */
    SETTINGS = 26 /* a later one is 0 where it is not used, so that today's states stay valid */
};

static const char magic[8] = {'S', 'H', 'L', 'S', 'T', 'A', 'T', 'E'};

typedef struct stored {
    char magic[8];
    uint64_t version, epoch, position, steps;
    uint64_t settings[SETTINGS];
    uint64_t checksum;
} stored;

_Static_assert(sizeof(stored) == sizeof(shl_state), "a state is all of it");

/* In the stored order, which puts a cause before what follows from it. */
static const struct {
    const char *name;
    bool is_number;
} kinds[] = {
    {"number of samples", true},
    {"dataset"},
    {"seed", true},
    {"shuffle"},
    {"tail"},
    {"subset"},
    {"side of the split"},
    {"validation share"},
    {"split seed", true},
    {"division into datasets"},
    {"epoch length", true},
    {"number of repeats", true},
    {"weighting or balancing"},
    {"mixture"},
    {"number of lanes", true},
    {"block", true},
    {"window", true},
    {"number of nodes", true},
    {"plan by lengths: another budget, packing, maximum length, window or most samples"},
    {"number of ranks or global batch, which streams of each rank's own must keep"},
};

static void put_settings(stored *s, const shl_schedule *schedule, uint64_t fingerprint) {
    const shl_sampler_options *o = &schedule->options;
    const shl_schedule_hashes *hashes = &schedule->hashes;
    uint64_t share = 0;
    memcpy(&share, &o->validation_share, sizeof share);
    const uint64_t values[] = {schedule->samples,
                               fingerprint,
                               o->seed,
                               o->shuffle,
                               o->tail,
                               hashes->subset,
                               o->split,
                               o->split ? share : 0,
                               o->split ? o->split_seed : 0,
                               hashes->parts,
                               schedule->ordering.length,
                               schedule->ordering.repeats,
                               hashes->weights,
                               hashes->quotas};
    _Static_assert(SHL_COUNT(values) == LANES, "the lanes follow");
    _Static_assert(sizeof values + sizeof(shl_lanes) + 16 == 8 * SHL_COUNT(kinds),
                   "each has a name");
    memcpy(s->settings, values, sizeof values);
    memcpy(s->settings + LANES, &schedule->ordering.lanes, sizeof(shl_lanes));
    const shl_grouping *grouping = &schedule->grouping;
    s->settings[SHL_COUNT(kinds) - 2] = grouping->method ? shl_hash(grouping, sizeof *grouping) : 0;
    s->settings[SHL_COUNT(kinds) - 1] = hashes->streams;
}

uint64_t shl_state_hash_settings(const shl_schedule *schedule) {
    stored s = {0};
    put_settings(&s, schedule, 0);
    return shl_hash(s.settings, sizeof s.settings);
}

void shl_state_write(shl_state *state, const shl_schedule *schedule, uint64_t fingerprint,
                     shl_epoch_position at, uint64_t steps) {
    stored s = {.version = VERSION, at.epoch, at.position, steps};
    memcpy(s.magic, magic, sizeof magic);
    put_settings(&s, schedule, fingerprint);
    s.checksum = shl_hash(&s, offsetof(stored, checksum));
    memcpy(state, &s, sizeof s);
}

/* Every version starts with the magic and its number, and ends with the checksum of the rest. */
static shl_status unpack(shl_value state, stored *s, shl_error *error) {
    uint64_t checksum;
    if (state.size < offsetof(stored, epoch) + sizeof checksum ||
        memcmp(state.data, magic, sizeof magic) != 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "this is no Shardline state, or it is damaged");
    size_t checked = state.size - sizeof checksum;
    memcpy(&checksum, (const char *)state.data + checked, sizeof checksum);
    memcpy(s, state.data, SHL_MIN(state.size, sizeof *s));
    bool is_whole = checksum == shl_hash(state.data, checked);
    if (is_whole && s->version > VERSION)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                        "the state has format version %" PRIu64
                        "; update Shardline, which reads %d",
                        s->version, VERSION);
    if (!is_whole || s->version == 0 || state.size != sizeof *s)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "the state is damaged or cut short; take an earlier one");
    return SHL_OK;
}

static shl_status compare(const stored *theirs, const stored *ours, shl_error *error) {
    for (size_t i = 0; i < SETTINGS; i++) {
        if (theirs->settings[i] == ours->settings[i])
            continue;
        shl_error_set(error, SHL_ERR_MISMATCH, "the state was saved with another %s",
                      i < SHL_COUNT(kinds) ? kinds[i].name : "setting, of a newer Shardline");
        if (i < SHL_COUNT(kinds) && kinds[i].is_number)
            shl_error_append(error, ": %" PRIu64 ", not %" PRIu64, theirs->settings[i],
                             ours->settings[i]);
        shl_error_append(error, "; go back to that, or start without the state");
        return SHL_ERR_MISMATCH;
    }
    return SHL_OK;
}

/* The state's lanes hold, but for a block or window that the caller has asked for. */
static void expect_lanes(stored *ours, shl_lanes theirs, const shl_sampler_options *o) {
    theirs.block = o->block ? o->block : theirs.block;
    theirs.window = o->window ? o->window : theirs.window;
    memcpy(ours->settings + LANES, &theirs, sizeof theirs);
}

shl_status shl_state_read(shl_value state, const shl_schedule *schedule, uint64_t fingerprint,
                          shl_resumption *resumption, shl_error *error) {
    stored theirs = {0}, ours = {0};
    if (!state.data && state.size)
        return SHL_FAIL_NULL(error);
    SHL_TRY(unpack(state, &theirs, error));
    *resumption = (shl_resumption){{theirs.epoch, theirs.position}, theirs.steps};
    memcpy(&resumption->lanes, theirs.settings + LANES, sizeof resumption->lanes);
    put_settings(&ours, schedule, fingerprint);
    expect_lanes(&ours, resumption->lanes, &schedule->options);
    SHL_TRY(compare(&theirs, &ours, error));
    if (theirs.position > shl_schedule_end(schedule))
        return SHL_FAIL(error, SHL_ERR_DATA, "the state's position lies beyond its epoch");
    if (!shl_lanes_are_sound(&resumption->lanes, schedule->options.shuffle))
        return SHL_FAIL(error, SHL_ERR_DATA, "the state's lanes do not fit its shuffle");
    return SHL_OK;
}
