/* Lists tar and zip archives so that their members can be read in any order. Those of a plain tar
 * stay where they are. Others are unpacked end to end into one scratch file for each archive, so no
 * member's name ever becomes a path. */
#pragma once

#include "pack/members.h"

typedef struct shl_archives {
    shl_words paths;
    size_t first, end; /* those to list */
    const char *scratch;
    int threads;
} shl_archives;

/* Adds for each archive: its path, its scratch file's, its entries, and an end. Listings can be
 * joined end to end. */
shl_status shl_archives_list(const shl_archives *archives, shl_bytes *listing, shl_error *error);

typedef struct shl_archive_entry {
    shl_member_kind kind;
    bool is_unpacked;
    uint64_t offset, size;
    const char *name, *note;
} shl_archive_entry;

/* NULL writes the end. */
void shl_archive_entry_write(shl_bytes *listing, const shl_archive_entry *entry);

/* False at the end. The texts point into the listing. */
bool shl_archive_entry_read(shl_cursor *listing, shl_archive_entry *entry);

/* For a zip in memory: replaces `contents` with its files, end to end, and writes their entries. */
shl_status shl_zip_unpack(shl_value zip, shl_bytes *contents, shl_bytes *listing, shl_error *error);

/* Writes the entries of one archive. Messages leave its name to the caller. */
shl_status shl_archive_unpack(const char *path, const char *scratch, shl_bytes *listing,
                              shl_error *error);
