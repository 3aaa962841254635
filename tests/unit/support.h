/* What the C tests share: assertions, a scratch folder, and generated data. */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/random.h"
#include "shardline.h"

/* Each test file defines this, to add its tests. */
void add_tests(TCase *tests);

/* Runs them in a scratch folder, which is the working directory; a process each if `forked`. */
int run_tests(bool forked);

extern _Thread_local shl_error error;

#define OK(call) ck_assert_msg((call) == SHL_OK, "%s: %s", #call, error.message)

/* The call fails with this status, and its message holds these words. */
#define FAILS(call, expected, words)                                  \
    do {                                                              \
        error = (shl_error){0};                                       \
        shl_status given = (call);                                    \
        ck_assert_msg(given == (expected) && error.status == given && \
                          strstr(error.message, words),               \
                      "%s gave %d: %s", #call, given, error.message); \
    } while (0)

/* Like ck_assert, which is too slow for inner loops because it logs every pass. */
#define CHECK(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

/* A number from `low` to `high`, both included. */
int draw(shl_random *random, int low, int high);

/* The numbers dataset: "x", five u32; "blob", 0 to 22 bytes; "label", an i64. Each is a function
 * of the sample's number, and so is its name. */
enum {
    BLOB_WIDTH = 22
};
extern const shl_field number_fields[3];

typedef struct numbers {
    uint32_t x[5];
    uint8_t blob[BLOB_WIDTH]; /* zero behind its size */
    size_t blob_size;
    int64_t label;
} numbers;

numbers numbers_of(uint64_t id);
shl_writer_options numbers_options(uint64_t shard_size);
void append_numbers(shl_writer *writer, uint64_t begin, uint64_t end);
shl_dataset *make_numbers(const char *path, uint64_t samples, uint64_t shard_size);

/* The same from a feed, which calls this. */
shl_feed_options numbers_feed(shl_feed feed, void *context);
void give_numbers(const shl_blank *sample, uint64_t id);

/* Fails unless the batch holds, on its device, the numbers of its ids, and zeros for padding. */
void check_numbers(const shl_batch *batch, void *stream);

/* Loader options and the sampler options that they point to. */
typedef struct setup {
    shl_sampler_options sampler;
    shl_loader_options loader;
} setup;

void setup_init(setup *s, uint64_t global_batch, int workers);

void flip_bit(const char *path, uint64_t offset);
int open_descriptors(void);
