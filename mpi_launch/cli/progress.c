/* Draws the progress bar. */
#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"

enum {
    BAR_WIDTH = 24
};

/* mpirun gives its ranks a pipe as standard error. On its own node it is their parent, and its
 * standard error is where ours ends up. */
static bool reaches_a_terminal(void) {
    if (!getenv("OMPI_COMM_WORLD_RANK"))
        return isatty(STDERR_FILENO);
    char link[64], target[64] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)getppid(), STDERR_FILENO);
    return readlink(link, target, sizeof target - 1) > 0 &&
           (strncmp(target, "/dev/pts/", 9) == 0 || strncmp(target, "/dev/tty", 8) == 0);
}

progress progress_start(const char *label, const char *unit, uint64_t total) {
    progress bar = {.unit = unit, .total = total, .start = shl_now()};
    snprintf(bar.label, sizeof bar.label, "%s", label);
    bar.drawn_at = bar.start;
    bar.enabled = cli_speaks() && reaches_a_terminal();
    return bar;
}

void progress_show(progress *bar, uint64_t done) {
    double now = bar->enabled ? shl_now() : 0;
    if (now - bar->drawn_at < 0.1 || done == 0 || done > bar->total)
        return;
    double share = (double)done / (double)bar->total, rate = (double)done / (now - bar->start);
    char cells[BAR_WIDTH + 1] = "", line[160];
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < share * BAR_WIDTH ? '#' : '-';
    snprintf(line, sizeof line, "%s [%s] %3.0f%%  %.0f %s/s  %.0f s left", bar->label, cells,
             100 * share, rate, bar->unit, (double)(bar->total - done) / rate);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
    bar->drawn_at = now;
    bar->visible = true;
}

void progress_clear(progress *bar) {
    if (bar->visible)
        fputs("\r\033[K", stderr);
    bar->visible = false;
}
