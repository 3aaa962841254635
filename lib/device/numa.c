/* NUMA placement, through hwloc. */
#include "device/numa.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hwloc.h>

#include "base/size.h"

/* Asking Linux takes a read, and loading a topology hundreds. hwloc can be given another. */
static bool may_have_several_nodes(void) {
    char online[64] = "";
    FILE *file = fopen("/sys/devices/system/node/online", "re");
    bool is_known = file && fgets(online, sizeof online, file);
    if (file)
        fclose(file);
    return !is_known || strpbrk(online, ",-") || getenv("HWLOC_XMLFILE");
}

static bool load(hwloc_topology_t topology) {
    /* Linux tells all that is needed. Of these, the first would bind the calling thread to each CPU
     * in turn, and the others start drivers, or look for displays. */
    static const char *const unwanted[] = {"x86",  "pci",  "gl",   "opencl",
                                           "cuda", "nvml", "rsmi", "levelzero"};
    for (size_t i = 0; i < SHL_COUNT(unwanted); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return hwloc_topology_load(topology) == 0;
}

static int count_gpus_beside(hwloc_topology_t topology, hwloc_obj_t gpu, hwloc_obj_t place) {
    int count = 0;
    for (hwloc_obj_t other = NULL; (other = hwloc_get_next_pcidev(topology, other));)
        count += other->attr->pcidev.vendor_id == gpu->attr->pcidev.vendor_id &&
                 other->attr->pcidev.class_id == gpu->attr->pcidev.class_id &&
                 hwloc_get_non_io_ancestor_obj(topology, other) == place;
    return count;
}

static void describe(shl_numa_binding *n) {
    const char *what = !n->prefers_memory ? "workers"
                       : n->binds_workers ? "workers and pinned memory"
                                          : "pinned memory";
    *n->words = '\0';
    if (n->prefers_memory || n->binds_workers)
        snprintf(n->words, sizeof n->words, "%s on NUMA node %d", what, n->node);
}

static bool find(shl_numa_binding *n, const char *address, int workers) {
    hwloc_topology_t topology = n->topology;
    hwloc_obj_t gpu = load(topology) ? hwloc_get_pcidev_by_busidstring(topology, address) : NULL;
    n->place = gpu ? hwloc_get_non_io_ancestor_obj(topology, gpu) : NULL;
    if (!n->place || hwloc_bitmap_iszero(n->place->nodeset) ||
        hwloc_bitmap_isequal(n->place->nodeset, hwloc_topology_get_topology_nodeset(topology)) ||
        !(n->cpus = hwloc_bitmap_alloc()) ||
        hwloc_get_cpubind(topology, n->cpus, HWLOC_CPUBIND_THREAD) != 0)
        return false;
    /* Ranks that the launcher left unbound share these CPUs, and must not crowd onto one node. */
    int sharers = hwloc_bitmap_weight(n->cpus) / SHL_MAX(workers, 1);
    int neighbours = SHL_MIN(count_gpus_beside(topology, gpu, n->place), SHL_MAX(sharers, 1));
    hwloc_bitmap_and(n->cpus, n->cpus, n->place->cpuset);
    n->near_cpus = hwloc_bitmap_weight(n->cpus);
    n->binds_workers = workers > 0 && n->near_cpus >= workers * neighbours;
    n->node = hwloc_bitmap_first(n->place->nodeset);
    describe(n);
    return true;
}

void shl_numa_open(shl_numa_binding *n, const char *address, int workers) {
    *n = (shl_numa_binding){.node = -1};
    if (!*address || !may_have_several_nodes() || hwloc_topology_init(&n->topology) != 0)
        n->topology = NULL;
    else if (!find(n, address, workers))
        shl_numa_close(n);
}

void shl_numa_enter(shl_numa_binding *n) {
    const int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;
    hwloc_bitmap_t nodes = n->topology ? hwloc_bitmap_alloc() : NULL;
    hwloc_membind_policy_t policy;
    /* Without the strict flag, binding is a preference. */
    n->prefers_memory =
        nodes && hwloc_get_membind(n->topology, nodes, &policy, flags) == 0 &&
        (policy == HWLOC_MEMBIND_DEFAULT || policy == HWLOC_MEMBIND_FIRSTTOUCH) &&
        hwloc_set_membind(n->topology, n->place->nodeset, HWLOC_MEMBIND_BIND, flags) == 0;
    hwloc_bitmap_free(nodes);
    describe(n);
}

void shl_numa_leave(shl_numa_binding *n) {
    if (n->prefers_memory)
        hwloc_set_membind(n->topology, hwloc_topology_get_topology_nodeset(n->topology),
                          HWLOC_MEMBIND_DEFAULT, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void shl_numa_bind(const shl_numa_binding *n, pthread_t worker) {
    if (n->binds_workers)
        hwloc_set_thread_cpubind(n->topology, worker, n->cpus, 0);
}

void shl_numa_close(shl_numa_binding *n) {
    hwloc_bitmap_free(n->cpus);
    if (n->topology)
        hwloc_topology_destroy(n->topology);
    n->cpus = NULL;
    n->topology = NULL;
}
