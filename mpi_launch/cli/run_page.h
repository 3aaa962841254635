/* `run --report`: one page of HTML, with no script and nothing from elsewhere. */
#pragma once

#include <stdio.h>

#include "cli/cli.h"
#include "comm/group.h"

enum {
    PAGE_BINS = 256
};

/* All zero is none. */
typedef struct run_page {
    FILE *file;
    const char *path;
    uint64_t fingerprint;
    double bin_seconds, seconds; /* the first doubles whenever the bins run out */
    double samples[PAGE_BINS];
} run_page;

typedef struct run_page_facts {
    const json_t *report;
    char **arguments;
    const shl_group *group;
    const shl_spread *spread;
    uint64_t epoch;  /* that it is of, */
    shl_bytes ranks; /* as are these shl_statistics */
} run_page_facts;

/* At the start, so that a wrong path costs no run. */
shl_status run_page_open(run_page *page, const char *path, shl_error *error);

/* A step of so many samples has ended, at `seconds` from the start. */
void run_page_add_step(run_page *page, double seconds, uint64_t samples);

shl_status run_page_write(run_page *page, const run_page_facts *facts, shl_error *error);
void run_page_close(run_page *page);
