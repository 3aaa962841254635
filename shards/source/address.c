/* Single uses of an address, each with a source of its own. */
#include <inttypes.h>

#include "source/source.h"

/* A file stays closed, since an open loads a shared file system more than a look does. */
shl_status shl_address_identify(const char *address, shl_identity *identity, shl_error *error) {
    if (shl_address_is_path(address)) {
        struct stat about;
        if (stat(address, &about) != 0)
            return SHL_FAIL_ERRNO(error, "%s", address);
        *identity = shl_identity_of_file(&about);
        return SHL_OK;
    }
    shl_descriptors descriptors = shl_descriptors_make();
    shl_source *source;
    shl_status status = shl_source_open(address, NULL, &descriptors, &source, error);
    if (status == SHL_OK)
        *identity = source->identity;
    shl_source_close(source);
    return SHL_WITHIN(status, error, "%s: ", address);
}

static shl_status read_whole(shl_source *source, size_t limit, shl_bytes *contents,
                             shl_error *error) {
    uint64_t size = source->identity.size;
    if (size > limit)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "%" PRIu64 " bytes, above the limit of %zu",
                        size, limit);
    if (!shl_bytes_resize(contents, size))
        return SHL_FAIL_MEMORY(error);
    shl_io io = {0};
    shl_status status = shl_source_read(&(shl_read){source, 0, size, contents->data}, &io, error);
    shl_io_free(&io);
    return status;
}

shl_status shl_address_read(const char *address, size_t limit, shl_bytes *contents,
                            shl_error *error) {
    shl_descriptors descriptors = shl_descriptors_make();
    shl_source *source;
    shl_status status = shl_source_open(address, NULL, &descriptors, &source, error);
    if (status == SHL_OK)
        status = read_whole(source, limit, contents, error);
    shl_source_close(source);
    return SHL_WITHIN(status, error, "%s: ", address);
}

bool shl_address_holds(const char *address, const char *name) {
    shl_path path;
    return shl_path_format(&path, NULL, "%s/%s", address, name) == SHL_OK &&
           shl_address_identify(path.text, &(shl_identity){0}, NULL) == SHL_OK;
}
