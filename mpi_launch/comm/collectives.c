/* Non-blocking MPI collectives, polled until they finish or the deadline passes. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "comm/roll_call.h"

enum {
    LARGEST_MESSAGE = 1 << 30
}; /* MPI's counts are ints */

static shl_status check_intact(const shl_group *group, shl_error *error) {
    return group->broken.status == SHL_OK ? SHL_OK : shl_error_copy(error, &group->broken);
}

shl_status shl_group_await(shl_group *group, int code, MPI_Request *request, const char *purpose,
                           shl_error *error) {
    for (double start = shl_now(); code == MPI_SUCCESS; shl_pause_since(start)) {
        /* One poll may advance a collective by only one of its many steps. */
        int done = 0;
        for (int poll = 0; poll < 16 && code == MPI_SUCCESS && !done; poll++)
            code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (code == MPI_SUCCESS && done)
            return SHL_OK;
        if (shl_roll_call_poll(group, shl_now() - start, purpose))
            return shl_error_copy(error, &group->broken);
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    shl_error_set(&group->broken, SHL_ERR_COMM, "MPI failed while ranks met to %s: %s", purpose,
                  text);
    return shl_error_copy(error, &group->broken);
}

/* Reduces the group's words in place. Maxima are signed: some MPIs get unsigned ones wrong. */
static shl_status reduce(shl_group *group, const uint64_t *values, size_t count, MPI_Op op,
                         const char *purpose, shl_error *error) {
    SHL_TRY(check_intact(group, error));
    memcpy(group->words, values, count * sizeof *values);
    MPI_Request request;
    int code =
        MPI_Iallreduce(MPI_IN_PLACE, group->words, (int)count,
                       op == MPI_MAX ? MPI_INT64_T : MPI_UINT64_T, op, group->comm, &request);
    return shl_group_await(group, code, &request, purpose, error);
}

shl_status shl_group_sum(shl_group *group, uint64_t *values, size_t count, const char *purpose,
                         shl_error *error) {
    SHL_TRY(reduce(group, values, count, MPI_SUM, purpose, error));
    memcpy(values, group->words, count * sizeof *values);
    return SHL_OK;
}

static shl_status broadcast(shl_group *group, int root, void *data, size_t size,
                            const char *purpose, shl_error *error) {
    for (size_t done = 0; done < size; done += LARGEST_MESSAGE) {
        MPI_Request request;
        int code = MPI_Ibcast((char *)data + done, (int)SHL_MIN(size - done, LARGEST_MESSAGE),
                              MPI_BYTE, root, group->comm, &request);
        SHL_TRY(shl_group_await(group, code, &request, purpose, error));
    }
    return SHL_OK;
}

shl_status shl_group_agree(shl_group *group, shl_status status, const char *purpose,
                           shl_error *error) {
    /* The greatest distance from the last rank finds the first failure. */
    int world = group->info.world, rank = group->info.rank;
    const uint64_t mine[] = {status == SHL_OK ? 0 : (uint64_t)(world - rank), status == SHL_OK};
    SHL_TRY(reduce(group, mine, 2, MPI_MAX, purpose, error));
    if (group->words[0] == 0)
        return SHL_OK;
    int first = world - (int)group->words[0];
    bool others_were_fine = group->words[1];
    if (rank == first)
        shl_error_set(&group->shared_error, status, "%s", error->message);
    SHL_TRY(broadcast(group, first, &group->shared_error, sizeof(shl_error), purpose, error));
    *error = group->shared_error;
    if (others_were_fine && first > 0)
        shl_error_prepend(error, "rank %d: ", first);
    return error->status;
}

/* Collective, so that no rank waits for one that could not allocate. */
static shl_status resize(shl_group *group, shl_bytes *bytes, size_t size, const char *purpose,
                         shl_error *error) {
    shl_error local;
    bytes->size = 0;
    shl_status status = shl_bytes_extend(bytes, size) ? SHL_OK : SHL_FAIL_MEMORY(&local);
    status = shl_group_agree(group, status, purpose, &local);
    return status == SHL_OK ? SHL_OK : shl_error_copy(error, &local);
}

static shl_status abandon_on_failure(shl_group *group, shl_status status, shl_bytes *bytes) {
    if (status != SHL_OK) {
        group->abandoned = *bytes;
        *bytes = (shl_bytes){0};
    }
    return status;
}

shl_status shl_group_broadcast(shl_group *group, int root, shl_bytes *bytes, const char *purpose,
                               shl_error *error) {
    uint64_t size = group->info.rank == root ? bytes->size : 0;
    SHL_TRY(shl_group_sum(group, &size, 1, purpose, error));
    SHL_TRY(resize(group, bytes, size, purpose, error)); /* the root's contents stay */
    return abandon_on_failure(group, broadcast(group, root, bytes->data, size, purpose, error),
                              bytes);
}

shl_status shl_group_gather(shl_group *group, const void *mine, size_t size, shl_bytes *all,
                            const char *purpose, shl_error *error) {
    SHL_TRY(resize(group, all, size * (size_t)group->info.world, purpose, error));
    memcpy(all->data + size * (size_t)group->info.rank, mine, size);
    MPI_Request request;
    int code = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all->data, (int)size, MPI_BYTE,
                              group->comm, &request);
    return abandon_on_failure(group, shl_group_await(group, code, &request, purpose, error), all);
}

/* Ranks whose bytes fit one message go together; a larger one goes alone. */
static shl_status join_run(shl_group *group, const uint64_t *sizes, int *rank, uint8_t **at,
                           const char *purpose, shl_error *error) {
    int world = group->info.world, first = *rank, total = 0;
    int *counts = memset(group->counts.data, 0, group->counts.size), *starts = counts + world;
    for (; *rank < world && sizes[*rank] <= (uint64_t)(LARGEST_MESSAGE - total); ++*rank) {
        starts[*rank] = total;
        total += counts[*rank] = (int)sizes[*rank];
    }
    uint8_t *data = *at;
    *at += *rank == first ? sizes[first] : (size_t)total;
    if (*rank == first)
        return broadcast(group, (*rank)++, data, sizes[first], purpose, error);
    MPI_Request request;
    int code = MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, counts, starts, MPI_BYTE,
                               group->comm, &request);
    return shl_group_await(group, code, &request, purpose, error);
}

static shl_status join(shl_group *group, shl_value mine, const uint64_t *sizes, shl_bytes *all,
                       const char *purpose, shl_error *error) {
    size_t total = 0, before = 0;
    for (int rank = 0; rank < group->info.world; total += sizes[rank++])
        before = rank == group->info.rank ? total : before;
    SHL_TRY(
        resize(group, &group->counts, 2 * (size_t)group->info.world * sizeof(int), purpose, error));
    SHL_TRY(resize(group, all, total, purpose, error));
    if (mine.size)
        memcpy(all->data + before, mine.data, mine.size);
    uint8_t *at = all->data;
    for (int rank = 0; rank < group->info.world;)
        SHL_TRY(abandon_on_failure(group, join_run(group, sizes, &rank, &at, purpose, error), all));
    return SHL_OK;
}

shl_status shl_group_join(shl_group *group, shl_value mine, shl_bytes *all, const char *purpose,
                          shl_error *error) {
    shl_bytes sizes = {0};
    shl_status status =
        shl_group_gather(group, &(uint64_t){mine.size}, sizeof(uint64_t), &sizes, purpose, error);
    if (status == SHL_OK)
        status = join(group, mine, (const uint64_t *)sizes.data, all, purpose, error);
    shl_bytes_free(&sizes);
    return status;
}

shl_status shl_group_unite(shl_group *group, shl_bytes *bytes, const char *purpose,
                           shl_error *error) {
    SHL_TRY(check_intact(group, error));
    MPI_Request request;
    int code = MPI_Iallreduce(MPI_IN_PLACE, bytes->data, (int)bytes->size, MPI_BYTE, MPI_BOR,
                              group->comm, &request);
    return abandon_on_failure(group, shl_group_await(group, code, &request, purpose, error), bytes);
}

shl_status shl_group_pass(shl_group *group, int to, shl_value out, int from, void *in, size_t size,
                          const char *purpose, shl_error *error) {
    SHL_TRY(check_intact(group, error));
    MPI_Request receiving, sending;
    int code = MPI_Irecv(in, (int)size, MPI_BYTE, size ? from : MPI_PROC_NULL, SHL_TAG_PASS,
                         group->comm, &receiving);
    if (code == MPI_SUCCESS)
        code = MPI_Isend(out.data, (int)out.size, MPI_BYTE, out.size ? to : MPI_PROC_NULL,
                         SHL_TAG_PASS, group->comm, &sending);
    SHL_TRY(shl_group_await(group, code, &receiving, purpose, error));
    return shl_group_await(group, code, &sending, purpose, error);
}

static shl_status name_dissenter(shl_group *group, shl_setting setting, const char *purpose,
                                 shl_error *error) {
    shl_bytes all = {0};
    shl_status status = shl_group_gather(group, &setting.value, 8, &all, purpose, error);
    if (status == SHL_OK) {
        const uint64_t *values = (const uint64_t *)all.data;
        int rank = 1;
        while (values[rank] == values[0])
            rank++;
        status = SHL_FAIL(error, SHL_ERR_MISMATCH,
                          "ranks disagree on %s: rank 0 has %" PRIu64 " and rank %d has %" PRIu64,
                          setting.name, values[0], rank, values[rank]);
    }
    shl_bytes_free(&all);
    return status;
}

shl_status shl_group_compare(shl_group *group, const shl_setting *settings, size_t count,
                             const char *purpose, shl_error *error) {
    /* The maximum of the complements gives the minimum, in the same reduction. */
    uint64_t values[2 * SHL_MAX_WORDS] = {0};
    for (size_t i = 0; i < count; i++) {
        values[2 * i] = settings[i].value;
        values[2 * i + 1] = ~settings[i].value;
    }
    SHL_TRY(reduce(group, values, 2 * count, MPI_MAX, purpose, error));
    for (size_t i = 0; i < count; i++)
        if (group->words[2 * i] != ~group->words[2 * i + 1])
            return name_dissenter(group, settings[i], purpose, error);
    return SHL_OK;
}
