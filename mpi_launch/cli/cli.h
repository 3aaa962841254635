/* What the subcommands share: their entry points, exit statuses and ways of speaking. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include <jansson.h>

#include "base/error.h"

enum {
    CLI_DONE = 0,
    CLI_FAILED = 1,
    CLI_MISUSED = 2,
    CLI_STOPPED = 75 /* by a signal, with the state saved */
};

/* Each takes the arguments behind its name, ended by NULL, and returns the exit status. */
int cmd_doctor(char **arguments);
int cmd_info(char **arguments);
int cmd_order(char **arguments);
int cmd_pack(char **arguments);
int cmd_preview(char **arguments);
int cmd_run(char **arguments);
int cmd_sample(char **arguments);
int cmd_stage(char **arguments);
int cmd_stats(char **arguments);
int cmd_tune(char **arguments);
int cmd_verify(char **arguments);

/* False on every rank but the first. It asks the launcher's environment, and so needs no MPI. */
bool cli_speaks(void);

/* A line on standard error, from the first rank. */
void cli_warn(const char *format, ...) SHL_PRINTF(1);

/* The same, for wrong usage; then exits. */
__attribute__((noreturn)) void cli_refuse(const char *format, ...) SHL_PRINTF(1);

/* Reports a failure, if `status` is one, and returns the exit status. */
int cli_finish(shl_status status, const shl_error *error);

/* Prints and frees a JSON value. */
shl_status cli_print_json(json_t *value, shl_error *error);

/* The same with every digit of its numbers. */
shl_status cli_print_exact_json(json_t *value, shl_error *error);

/* A JSON string; bytes that are not UTF-8 become '?'. */
json_t *cli_json_text(const char *text);

/* The number under this key, or 0. */
double cli_number(const json_t *object, const char *key);

/* Opens a file for results, and leaves what it holds until cli_empty_file. Refuses one that holds
 * something else than such results, which begin with `start`. */
shl_status cli_open_results(const char *path, const char *start, FILE **file, shl_error *error);
void cli_empty_file(FILE *file);

/* Closes a file that was written, and tells of any failure to write it. */
shl_status cli_close_file(FILE *file, const char *path, shl_error *error);

/* As `message`, with '?' for control characters: a name that is fit for a terminal. */
shl_error cli_plain(const char *name);

/* In lines that fit a terminal. */
void cli_print_wrapped(const char *text);

typedef struct cli_word {
    char text[32];
} cli_word;

/* Such as "22.4 MB". */
cli_word cli_bytes(uint64_t bytes);

/* Such as "1 shard" or "2 shards". */
cli_word cli_count(uint64_t count, const char *noun);
