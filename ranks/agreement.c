/* Checks that all ranks have come to the same call, and gives one rank's failure to all. */
#include "ranks/agreement.h"

#include <string.h>

#include "base/hash.h"
#include "ranks/collectives.h"

shl_header shl_header_make(shl_call call, uint64_t detail, const char *purpose, int64_t first,
                           int64_t second) {
    const uint64_t numbers[] = {call, detail};
    int64_t tag =
        (int64_t)shl_hash_more(shl_hash(numbers, sizeof numbers), purpose, strlen(purpose));
    return (shl_header){tag, ~tag, {first, second}};
}

shl_status shl_header_check(const shl_header *header, int rank, const char *purpose,
                            shl_error *error) {
    if (header->tag == ~header->complement)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_MISMATCH,
                    "rank %d came to %s, but others did not; a loader of only one rank needs no "
                    "group, or in Python ranks=shardline.Ranks()",
                    rank, purpose);
}

shl_status shl_group_meet(shl_group *group, shl_header *header, const char *purpose,
                          shl_error *error) {
    SHL_TRY(
        shl_collective_reduce_words(group, SHL_REDUCE_MAX, header, sizeof *header, purpose, error));
    return shl_header_check(header, group->info.rank, purpose, error);
}

shl_status shl_group_agree_in(shl_group *group, shl_call call, uint64_t detail, shl_status status,
                              const char *purpose, shl_error *error) {
    /* The greatest distance from the last rank finds the first failure. */
    int world = group->info.world, rank = group->info.rank;
    shl_header header = shl_header_make(call, detail, purpose, status == SHL_OK ? 0 : world - rank,
                                        status == SHL_OK);
    SHL_TRY(shl_group_meet(group, &header, purpose, error));
    if (header.values[0] == 0)
        return SHL_OK;
    int first = world - (int)header.values[0];
    bool others_were_fine = header.values[1];
    shl_error *shared = &group->shared_error;
    if (rank == first)
        shl_error_set(shared, status, "%s", error ? error->message : "failed");
    SHL_TRY(
        shl_collective_broadcast(group, first, (uint8_t *)shared, sizeof *shared, purpose, error));
    if (others_were_fine && first > 0)
        shl_error_prepend(shared, "rank %d: ", first);
    return shl_error_copy(error, shared);
}

shl_status shl_group_agree(shl_group *group, shl_status status, const char *purpose,
                           shl_error *error) {
    if (!group || !purpose)
        return SHL_FAIL_NULL(error);
    return shl_group_agree_in(group, SHL_CALL_AGREE, 0, status, purpose, error);
}
