/* Handlers belong to the process, so here is the library's only global state. It is untouched
 * until a caller asks. */
#include "ranks/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/size.h"

static _Atomic(const shl_group *) watcher;
static atomic_int caught;

/* A host's handler may pass signals on to ours of an earlier watch, whose `before` then comes last.
 */
static struct {
    bool is_ours;
    atomic_int depth; /* of calls of ours within one another */
    struct sigaction before, older;
} handlers[NSIG];

static void note(int number, siginfo_t *info, void *context) {
    caught = number;
    int depth = handlers[number].depth++;
    const struct sigaction *next = depth ? &handlers[number].older : &handlers[number].before;
    bool goes_on = depth < 2 && next->sa_handler != SIG_DFL && next->sa_handler != SIG_IGN;
    if (goes_on && next->sa_flags & SA_SIGINFO)
        next->sa_sigaction(number, info, context);
    else if (goes_on)
        next->sa_handler(number);
    handlers[number].depth--;
}

static shl_status install(int number, shl_error *error) {
    struct sigaction before, ours = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
    bool exists = number > 0 && number < NSIG && sigaction(number, NULL, &before) == 0;
    if (exists && handlers[number].is_ours)
        return SHL_OK;
    if (exists && before.sa_sigaction != note) { /* which a host may have put back */
        handlers[number].older = handlers[number].before;
        handlers[number].before = before;
    }
    if (!exists || sigaction(number, &ours, NULL) != 0)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "signal %d cannot be caught", number);
    handlers[number].is_ours = true;
    return SHL_OK;
}

shl_status shl_group_watch_signals(shl_group *group, const int *signals, size_t count,
                                   shl_error *error) {
    static const int usual[] = {SIGUSR1, SIGTERM};
    if (!group)
        return SHL_FAIL_NULL(error);
    const shl_group *current = NULL;
    if (!atomic_compare_exchange_strong(&watcher, &current, group))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "a group of this process watches signals already");
    caught = 0;
    shl_status status = SHL_OK;
    for (size_t i = 0; status == SHL_OK && i < (signals ? count : SHL_COUNT(usual)); i++)
        status = install(signals ? signals[i] : usual[i], error);
    if (status != SHL_OK)
        shl_signals_release(group);
    return status;
}

int shl_signals_caught(const shl_group *group) {
    return watcher == group ? caught : 0;
}

void shl_signals_release(const shl_group *group) {
    if (watcher != group)
        return;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (handlers[number].is_ours && sigaction(number, NULL, &now) == 0 &&
            now.sa_sigaction == note) {
            sigaction(number, &handlers[number].before, NULL);
            handlers[number].before = handlers[number].older;
            handlers[number].older = (struct sigaction){.sa_handler = SIG_DFL};
        }
        handlers[number].is_ours = false;
    }
    watcher = NULL;
}
