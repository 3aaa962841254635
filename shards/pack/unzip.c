/* Reads a small zip from memory, with libarchive. */
#include "base/limits.h"
#include "pack/archive.h"
#include "pack/libarchive.h"

enum {
    BLOCK = 1 << 16
};

static shl_status damaged(const shl_libarchive *a, struct archive *zip, shl_error *error) {
    const char *cause = a->error_string(zip);
    return SHL_FAIL(error, SHL_ERR_DATA, "it is damaged or cut short: %s",
                    cause ? cause : "unreadable");
}

static shl_status copy_out(const shl_libarchive *a, struct archive *zip, shl_bytes *contents,
                           shl_error *error) {
    for (la_ssize_t got = 1; got > 0; contents->size -= BLOCK - (size_t)got) {
        SHL_TRY(shl_limit_check(SHL_LIMIT_VALUE_BYTES, contents->size, error));
        void *to = shl_bytes_extend(contents, BLOCK);
        if (!to)
            return SHL_FAIL_MEMORY(error);
        if ((got = a->read_data(zip, to, BLOCK)) < 0)
            return damaged(a, zip, error);
    }
    return SHL_OK;
}

static shl_status take_entries(const shl_libarchive *a, struct archive *zip, shl_bytes *contents,
                               shl_bytes *listing, shl_error *error) {
    struct archive_entry *header;
    for (int code; (code = a->read_next_header(zip, &header)) != ARCHIVE_EOF;) {
        if ((code != ARCHIVE_OK && code != ARCHIVE_WARN) || !a->entry_pathname(header))
            return damaged(a, zip, error);
        shl_archive_entry e = {
            .offset = contents->size, .name = a->entry_pathname(header), .note = ""};
        SHL_TRY(copy_out(a, zip, contents, error));
        e.size = contents->size - e.offset;
        shl_archive_entry_write(listing, &e);
    }
    shl_archive_entry_write(listing, NULL);
    return listing->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

shl_status shl_zip_unpack(shl_value file, shl_bytes *contents, shl_bytes *listing,
                          shl_error *error) {
    shl_libarchive a;
    SHL_TRY(shl_libarchive_load(&a, error));
    struct archive *zip = a.read_new();
    if (!zip)
        return SHL_FAIL_MEMORY(error);
    a.read_support_format_zip_seekable(zip);
    contents->size = 0;
    shl_status status = a.read_open_memory(zip, file.data, file.size) == ARCHIVE_OK
                            ? take_entries(&a, zip, contents, listing, error)
                            : damaged(&a, zip, error);
    a.read_free(zip);
    return status;
}
