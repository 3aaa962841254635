/* Loads libarchive, for good. */
#include "pack/libarchive.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "base/error.h"

#define SONAME "libarchive.so.13"

shl_status shl_libarchive_load(shl_libarchive *library, shl_error *error) {
    void *handle = dlopen(SHL_ARCHIVE_FOLDER "/" SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!handle && !(handle = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL)))
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "%s; install libarchive, or unpack it first",
                        dlerror());
    bool complete = true;
#define SHL_ARCHIVE_FIND(name) \
    complete &= (*(void **)&library->name = dlsym(handle, "archive_" #name)) != 0;
    SHL_ARCHIVE_FUNCTIONS(SHL_ARCHIVE_FIND)
#undef SHL_ARCHIVE_FIND
    return complete ? SHL_OK : SHL_FAIL(error, SHL_ERR_UNSUPPORTED, SONAME " is older than 3.3.3");
}
