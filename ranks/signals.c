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
static struct {
    bool is_ours;
    atomic_bool is_passing_on; /* the earlier handler may itself pass signals on to ours */
    struct sigaction before;
} handlers[NSIG];

static void note(int number, siginfo_t *info, void *context) {
    caught = number;
    const struct sigaction *before = &handlers[number].before;
    if (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN ||
        atomic_exchange(&handlers[number].is_passing_on, true))
        return;
    if (before->sa_flags & SA_SIGINFO)
        before->sa_sigaction(number, info, context);
    else
        before->sa_handler(number);
    handlers[number].is_passing_on = false;
}

static shl_status install(int number, shl_error *error) {
    struct sigaction ours = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
    bool exists = number > 0 && number < NSIG;
    if (exists && handlers[number].is_ours)
        return SHL_OK;
    struct sigaction before;
    bool is_known = exists && sigaction(number, NULL, &before) == 0;
    if (is_known && before.sa_sigaction != note) /* which a host may have put back */
        handlers[number].before = before;
    if (!is_known || sigaction(number, &ours, NULL) != 0)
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
            now.sa_sigaction == note)
            sigaction(number, &handlers[number].before, NULL);
        handlers[number].is_ours = false;
    }
    watcher = NULL;
}
