/* Copying option structs across the library's boundary. */
#include "base/options.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

enum {
    LARGEST_STRUCT = 4096
};

void shl_options_export(void *theirs, size_t size, const void *defaults, size_t our_size) {
    if (!theirs || size < sizeof size)
        return;
    memset(theirs, 0, size);
    memcpy(theirs, defaults, SHL_MIN(size, our_size));
    memcpy(theirs, &size, sizeof size);
}

shl_status shl_options_check_reserved(int32_t reserved, const char *type, shl_error *error) {
    if (reserved == 0)
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                    "%s sets an option that Shardline %s lacks; use a newer library", type,
                    SHL_VERSION);
}

shl_status shl_options_import(void *ours, size_t our_size, const void *theirs, const char *type,
                              shl_error *error) {
    if (!theirs)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "%s is required, but is NULL", type);
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || size > LARGEST_STRUCT || size % sizeof size)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "%s has a struct_size of %zu; initialise it as shardline.h describes", type,
                        size);
    for (size_t i = our_size; i < size; i++)
        SHL_TRY(shl_options_check_reserved(((const char *)theirs)[i], type, error));
    memcpy(ours, theirs, SHL_MIN(size, our_size));
    memcpy(ours, &our_size, sizeof our_size);
    return SHL_OK;
}
