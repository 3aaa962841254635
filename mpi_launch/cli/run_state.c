/* Rank 0 alone touches the file. */
#include "cli/run_state.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum {
    LARGEST_STATE = 1 << 20
};

static const char opening[] = "open the state";

static void mask_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, NULL);
}

void run_state_hold_signals(const run_state *state) {
    if (state->path)
        mask_signals(SIG_BLOCK);
}

static shl_status lock_path(const run_state *state, shl_path *path, shl_error *error) {
    return shl_path_format(path, error, "%s.lock", state->path);
}

/* The lock dies with the process. Where the file system has none, the job goes on without. */
static shl_status take_lock(run_state *state, shl_error *error) {
    shl_path path;
    SHL_TRY(lock_path(state, &path, error));
    while (!state->is_locked) {
        if ((state->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
            return SHL_FAIL_ERRNO(error, "%s: cannot create", state->path);
        bool is_taken = flock(state->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        struct stat held, named; /* a job that has just ended may have removed ours */
        state->is_locked =
            !is_taken && (fstat(state->lock, &held) != 0 ||
                          (stat(path.text, &named) == 0 && named.st_ino == held.st_ino));
        if (!state->is_locked)
            close(state->lock);
        if (is_taken)
            return SHL_FAIL(error, SHL_ERR_IO,
                            "%s: another job is using this state; give each its own --state",
                            state->path);
    }
    return SHL_OK;
}

void run_state_close(run_state *state) {
    run_state_hold_signals(state);
    shl_path path;
    if (state->is_locked && lock_path(state, &path, NULL) == SHL_OK) {
        unlink(path.text);
        close(state->lock);
    }
    state->is_locked = false;
}

static shl_status restore(const char *path, shl_group *group, shl_loader *loader, shl_bytes *bytes,
                          shl_error *error) {
    uint64_t exists = group->info.rank == 0 && (access(path, F_OK) == 0 || errno != ENOENT);
    SHL_TRY(shl_group_agree(
        group, exists ? shl_file_read(path, LARGEST_STATE, bytes, error) : SHL_OK, opening, error));
    SHL_TRY(shl_group_sum(group, &exists, 1, opening, error));
    if (!exists)
        return SHL_OK;
    return SHL_WITHIN(shl_group_restore(group, loader, bytes->data, bytes->size, error), error,
                      "%s: ", path);
}

shl_status run_state_open(run_state *state, shl_group *group, shl_loader *loader,
                          shl_error *error) {
    if (!state->path)
        return SHL_OK;
    SHL_TRY(shl_group_agree(group, group->info.rank == 0 ? take_lock(state, error) : SHL_OK,
                            opening, error));
    shl_bytes bytes = {0};
    shl_status status = restore(state->path, group, loader, &bytes, error);
    shl_bytes_free(&bytes);
    SHL_TRY(status);
    shl_state now;
    SHL_TRY(shl_group_save(group, loader, &now, error));
    SHL_TRY(run_state_write(state, group, &now, error));
    SHL_TRY(shl_group_agree(group, shl_group_watch_signals(group, NULL, 0, error), opening, error));
    mask_signals(SIG_UNBLOCK);
    return SHL_OK;
}

static shl_status write_here(const run_state *state, const shl_group *group, const shl_state *bytes,
                             shl_error *error) {
    return group->info.rank == 0 ? shl_file_replace(state->path, bytes, sizeof *bytes, error)
                                 : SHL_OK;
}

shl_status run_state_end_step(run_state *state, shl_group *group, shl_loader *loader,
                              shl_error *error) {
    if (!state->path)
        return SHL_OK;
    const shl_step_verdict *verdict;
    SHL_TRY(shl_group_end_step(group, loader, &verdict, error));
    state->signal = verdict->signal;
    bool is_due = state->save_every && verdict->confirmed &&
                  verdict->confirmed_steps % state->save_every == 0;
    return is_due ? write_here(state, group, verdict->confirmed, error) : SHL_OK;
}

shl_status run_state_write(const run_state *state, shl_group *group, const shl_state *bytes,
                           shl_error *error) {
    return state->path ? shl_group_agree(group, write_here(state, group, bytes, error),
                                         "save the state", error)
                       : SHL_OK;
}
