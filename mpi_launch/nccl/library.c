/* Loads NCCL. It is never unloaded: it starts threads of its own. */
#include "nccl/library.h"

#include <dlfcn.h>

#include "base/error.h"

#define SONAME "libnccl.so.2"
#define OLDEST_VERSION NCCL_VERSION(2, 14, 0) /* the first with non-blocking communicators */

static void *find_library(bool hosts_only) {
    void *handle = dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD);
    if (!handle && dlsym(RTLD_DEFAULT, "ncclGetVersion")) /* linked into the program */
        handle = dlopen(NULL, RTLD_NOW);
    return handle || hosts_only ? handle : dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
}

shl_status shl_nccl_library_load(shl_nccl_library *library, bool hosts_only, shl_error *error) {
    void *handle = find_library(hosts_only);
    if (!handle && hosts_only)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "an NCCL communicator was lent, but the program has not loaded " SONAME
                        "; link NCCL dynamically, or with -rdynamic");
    if (!handle)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "%s", dlerror());

    bool complete = true;
#define SHL_NCCL_FIND(name) \
    complete &= (*(void **)&library->name = dlsym(handle, "nccl" #name)) != 0;
    SHL_NCCL_FUNCTIONS(SHL_NCCL_FIND)
#undef SHL_NCCL_FIND
    int version = 0;
    if (!complete || library->GetVersion(&version) != ncclSuccess || version < OLDEST_VERSION)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "NCCL is older than 2.14");
    return SHL_OK;
}
