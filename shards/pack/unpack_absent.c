/* A build without libarchive. */
#include "pack/archive.h"

shl_status shl_archive_unpack(const char *path, const char *scratch, shl_bytes *listing,
                              shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                    "this build has no libarchive and zlib; unpack it first");
}

shl_status shl_zip_unpack(shl_value zip, shl_bytes *contents, shl_bytes *listing,
                          shl_error *error) {
    return shl_archive_unpack("", "", listing, error);
}
