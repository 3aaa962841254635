/* A rank is taken to spare half of its share of the node's memory. */
#include "cli/sharing_advice.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/size.h"

sharing_facts sharing_facts_find(const shl_group *group, const shl_dataset_info *dataset) {
    const shl_group_info *info = &group->info;
    uint64_t node = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t memory = SHL_MIN(node / (uint64_t)info->local_world,
                              shl_allowance_find("").memory / (uint64_t)group->memory_sharers);
    return (sharing_facts){info->world, shl_divide_up(dataset->bytes, (uint64_t)info->world),
                           memory / 2};
}

bool sharing_advise(const sharing_facts *f, const shl_loader_info *loader, shl_error *text) {
    if (f->world < 2 || f->needed <= loader->shared_cache)
        return false;
    uint64_t mebibytes = shl_divide_up(f->needed + f->needed / 20, 1 << 20); /* for pages' ends */
    if (loader->shared_cache)
        shl_error_append(text, " The shared cache has room for %.0f%% of the data.",
                         100 * (double)loader->shared_cache / (double)f->needed);
    shl_error_append(text, " With --shared-cache %" PRIu64 "M%s the ranks would read it only once.",
                     mebibytes, f->needed > f->memory ? " and --cache DIR" : "");
    return true;
}
