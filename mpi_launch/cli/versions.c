/* Asks each library where it can tell, and its header otherwise. */
#include "cli/versions.h"

#include <stdio.h>
#include <string.h>

#include <hdf5.h>
#include <hwloc.h>
#include <jconfig.h>
#include <mpi.h>

#include "cli/cli.h"
#include "comm/gpu_barrier.h"
#include "device/device.h"

static json_t *mpi_version(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(text, &(int){0});
    text[strcspn(text, ",\n")] = '\0';
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return cli_json_text(text);
}

static json_t *hdf5_version(void) {
    unsigned major = 0, minor = 0, release = 0;
    hbool_t is_safe = false;
    H5get_libversion(&major, &minor, &release);
    H5is_library_threadsafe(&is_safe);
    return json_sprintf("%u.%u.%u, %sthread-safe", major, minor, release, is_safe ? "" : "not ");
}

json_t *versions_json(void) {
    const int jpeg = LIBJPEG_TURBO_VERSION_NUMBER;
    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:s}", "Shardline", shl_version(), "MPI",
                     mpi_version(), "HDF5", hdf5_version(), "libjpeg-turbo",
                     json_sprintf("%d.%d.%d", jpeg / 1000000, jpeg / 1000 % 1000, jpeg % 1000),
                     "hwloc", HWLOC_VERSION, "CUDA", cli_json_text(shl_cuda_version().message),
                     "NCCL", cli_json_text(shl_nccl_version().message), "formats",
                     SHL_FOUND_CODECS);
}
