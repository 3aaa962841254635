/* Asks each library where it can tell, and its header otherwise. */
#include "cli/versions.h"

#include <stdio.h>
#include <string.h>

#include <hdf5.h>
#include <hwloc.h>
#include <jconfig.h>
#include <mpi.h>

#include "cli/cli.h"
#include "device/device.h"
#include "nccl/barrier.h"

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
    H5get_libversion(&major, &minor, &release);
    return json_sprintf("%u.%u.%u", major, minor, release);
}

static json_t *dotted(int number, int base) {
    return json_sprintf("%d.%d.%d", number / base / base, number / base % base, number % base);
}

static json_t *cuda_version(int number) {
    return number ? json_sprintf("%d.%d", number / 1000, number % 1000 / 10) : json_null();
}

static json_t *formats(void) {
    json_t *list = json_array();
    for (const char *name = SHL_FOUND_CODECS; *(name += strspn(name, " "));) {
        size_t length = strcspn(name, " ");
        json_array_append_new(list, json_stringn(name, length));
        name += length;
    }
    return list;
}

json_t *versions_json(void) {
    shl_cuda_versions cuda = shl_cuda_get_versions();
    int nccl;
    shl_error why;
    bool has_nccl = shl_nccl_version(&nccl, &why) == SHL_OK;
    json_t *versions =
        json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:o}", "shardline", shl_version(), "mpi",
                  mpi_version(), "hdf5", hdf5_version(), "libjpeg_turbo",
                  dotted(LIBJPEG_TURBO_VERSION_NUMBER, 1000), "hwloc", HWLOC_VERSION, "cuda",
                  cuda_version(cuda.runtime), "cuda_driver", cuda_version(cuda.driver), "nccl",
                  has_nccl ? dotted(nccl, 100) : json_null());
    hbool_t is_safe = false;
    H5is_library_threadsafe(&is_safe);
    return json_pack("{s:o, s:b, s:o, s:o}", "versions", versions, "hdf5_thread_safe", is_safe,
                     "nccl_reason", has_nccl ? json_null() : cli_json_text(why.message), "formats",
                     formats());
}

static const char *text_or(const json_t *object, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

json_t *versions_in_words(void) {
    json_t *facts = versions_json();
    const json_t *v = json_object_get(facts, "versions");
    bool is_safe = json_is_true(json_object_get(facts, "hdf5_thread_safe"));
    json_t *words = json_pack(
        "{s:s, s:s, s:s+, s:s, s:s, s:s, s:s, s:s, s:s}", "Shardline", text_or(v, "shardline", ""),
        "MPI", text_or(v, "mpi", ""), "HDF5", text_or(v, "hdf5", ""),
        is_safe ? ", thread-safe" : ", not thread-safe", "libjpeg-turbo",
        text_or(v, "libjpeg_turbo", ""), "hwloc", text_or(v, "hwloc", ""), "CUDA",
        text_or(v, "cuda", "not in this build"), "CUDA driver", text_or(v, "cuda_driver", "none"),
        "NCCL", text_or(v, "nccl", text_or(facts, "nccl_reason", "")), "formats", SHL_FOUND_CODECS);
    json_decref(facts);
    return words;
}
