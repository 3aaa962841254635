/* Reads HDF5's error stack. */
#include "dataset/hdf5/errors.h"

#include <stdio.h>
#include <string.h>

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *context) {
    shl_h5_cause *cause = context;
    if (depth > 0 || !entry->desc)
        return 0;
    if (strstr(entry->desc, "version number"))
        snprintf(cause->text, sizeof cause->text,
                 "%s; it may take a newer HDF5 than this build's %d.%d", entry->desc, H5_VERS_MAJOR,
                 H5_VERS_MINOR);
    else
        snprintf(cause->text, sizeof cause->text, "%s", entry->desc);
    return 0;
}

shl_h5_cause shl_h5_last_cause(void) {
    shl_h5_cause cause = {"no cause is given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
    return cause;
}
