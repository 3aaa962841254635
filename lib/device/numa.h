/* Puts pinned memory and workers on the NUMA node of a GPU. All of it is a best effort: whatever
 * the system does not tell or allow is left as it is. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct shl_numa_binding {
    struct hwloc_topology *topology; /* NULL if there is nothing to do */
    struct hwloc_obj *place;         /* where the GPU is attached */
    struct hwloc_bitmap_s *cpus;     /* those there that this thread may use */
    bool binds_workers, prefers_memory;

    /* These outlast the close. */
    int node;       /* -1 if unknown, or if there is only one */
    int near_cpus;  /* how many `cpus` has */
    char words[96]; /* what was done */
} shl_numa_binding;

/* `address` is the GPU's on the PCI bus, or "". */
void shl_numa_open(shl_numa_binding *numa, const char *address, int workers);

/* In between, the calling thread's new pages lie on the node while that has room. A memory policy
 * that the host has set stays in force. */
void shl_numa_enter(shl_numa_binding *numa);
void shl_numa_leave(shl_numa_binding *numa);

void shl_numa_bind(const shl_numa_binding *numa, pthread_t worker);
void shl_numa_close(shl_numa_binding *numa);
