/* Rank 0 finds the parts, all ranks check their samples' files, and then they share the gaps. */
#include "cli/pack_plan.h"

#include <inttypes.h>

#include "cli/cli.h"

static const char purpose[] = "look for finished shards";

typedef struct found {
    shl_bytes parts, is_stale; /* shl_part, and a bool for each */
    size_t stale;              /* on rank 0 also those with another key */
} found;

static size_t count_of(const found *f) {
    return f->parts.size / sizeof(shl_part);
}

static shl_status drop_stale(const shl_pack *pack, shl_group *group, found *f, shl_error *error) {
    shl_part *parts = (shl_part *)f->parts.data;
    size_t count = count_of(f), kept = 0;
    bool *is_stale = shl_bytes_resize(&f->is_stale, count);
    for (size_t i = 0; is_stale && i < count; i++)
        is_stale[i] = (int)(i % (size_t)group->info.world) == group->info.rank &&
                      shl_pack_stamp(pack, parts[i].begin, parts[i].end) != parts[i].stamp;
    SHL_TRY(shl_group_agree(group, is_stale ? SHL_OK : SHL_FAIL_MEMORY(error), purpose, error));
    SHL_TRY(shl_group_unite(group, &f->is_stale, purpose, error));
    for (size_t i = 0; i < count; i++)
        if (!f->is_stale.data[i])
            parts[kept++] = parts[i];
    f->parts.size = kept * sizeof *parts;
    f->stale += count - kept;
    return SHL_OK;
}

static shl_status keep(shl_pack *pack, shl_claim *claim, const found *f, shl_error *error) {
    shl_bytes numbers = {0};
    shl_status status = SHL_OK;
    for (size_t i = 0; status == SHL_OK && i < count_of(f); i++) {
        uint64_t begin = ((const shl_part *)f->parts.data)[i].begin;
        shl_bytes_put_u64(&numbers, begin);
        status = numbers.failed
                     ? SHL_FAIL_MEMORY(error)
                     : shl_part_read(pack->folder, begin, &(shl_part){0}, &pack->skipped, error);
    }
    if (status == SHL_OK)
        shl_staging_keep_parts(claim, pack->folder, &numbers);
    shl_bytes_free(&numbers);
    return status;
}

/* The gaps between the parts count as one run of positions, of which `share` is this rank's. */
static void take_gaps(const found *f, uint64_t count, shl_range share, shl_bytes *ranges) {
    const shl_part *parts = (const shl_part *)f->parts.data;
    for (uint64_t i = 0, before = 0; i <= count_of(f); i++) {
        uint64_t begin = i ? parts[i - 1].end : 0,
                 size = (i < count_of(f) ? parts[i].begin : count) - begin;
        uint64_t first = SHL_MAX(share.begin, before), end = SHL_MIN(share.end, before + size);
        if (first < end)
            shl_bytes_put(ranges, &(shl_range){begin + first - before, begin + end - before},
                          sizeof(shl_range));
        before += size;
    }
}

static shl_status plan(shl_pack *pack, shl_claim *claim, shl_group *group, found *f,
                       shl_bytes *ranges, uint64_t *left, shl_error *error) {
    uint64_t count = shl_pack_count(pack), rank = (uint64_t)group->info.rank,
             world = (uint64_t)group->info.world;
    shl_status status =
        rank == 0 ? shl_parts_find(pack->folder, pack->key, &f->parts, &f->stale, error) : SHL_OK;
    SHL_TRY(shl_group_agree(group, status, purpose, error));
    SHL_TRY(shl_group_broadcast(group, 0, &f->parts, purpose, error));
    if (count_of(f))
        SHL_TRY(drop_stale(pack, group, f, error));
    *left = count;
    for (size_t i = 0; i < count_of(f); i++)
        *left -=
            ((const shl_part *)f->parts.data)[i].end - ((const shl_part *)f->parts.data)[i].begin;
    if (f->stale)
        cli_warn("left %s of an earlier run aside, since the source or the options differ",
                 cli_count(f->stale, "shard").text);
    if (count_of(f))
        cli_warn("going on from %s of an earlier run, with %" PRIu64 " of %s to pack",
                 cli_count(count_of(f), "finished shard").text, *left,
                 cli_count(count, "sample").text);
    take_gaps(
        f, count,
        (shl_range){shl_share_start(*left, rank, world), shl_share_start(*left, rank + 1, world)},
        ranges);
    status = ranges->failed ? SHL_FAIL_MEMORY(error)
             : rank == 0    ? keep(pack, claim, f, error)
                            : SHL_OK;
    return shl_group_agree(group, status, purpose, error);
}

shl_status pack_plan(shl_pack *pack, shl_claim *claim, shl_group *group, shl_bytes *ranges,
                     uint64_t *left, shl_error *error) {
    found f = {0};
    shl_status status = plan(pack, claim, group, &f, ranges, left, error);
    shl_bytes_free(&f.parts);
    shl_bytes_free(&f.is_stale);
    return status;
}
