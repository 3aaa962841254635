/* A progress bar on standard error, drawn by the first rank, and only on a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    char label[32];
    const char *unit;
    uint64_t total;
    double start, drawn_at;
    bool enabled, visible;
} progress;

progress progress_start(const char *label, const char *unit, uint64_t total);
void progress_show(progress *bar, uint64_t done);

/* Wipes the bar, so that other output starts on a clean line. It may be shown again. */
void progress_clear(progress *bar);
