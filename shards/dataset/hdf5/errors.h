/* HDF5's failures, as a guest: without printing, and with their cause. */
#pragma once

#include <hdf5.h>

#include "base/error.h"

/* Runs a statement with the host's HDF5 error printer switched off. It must not jump out. */
#define SHL_H5_QUIETLY(statement) \
    H5E_BEGIN_TRY {               \
        statement;                \
    }                             \
    H5E_END_TRY

typedef struct shl_h5_cause {
    char text[400];
} shl_h5_cause;

/* That of the call that has just failed: the next call forgets it. */
shl_h5_cause shl_h5_last_cause(void);

/* `action` completes "HDF5 cannot ...". */
#define SHL_FAIL_H5(error, action) \
    SHL_FAIL(error, SHL_ERR_DATA, "HDF5 cannot %s: %s", action, shl_h5_last_cause().text)
