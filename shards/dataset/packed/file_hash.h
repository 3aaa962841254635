/* The hash of a whole shard file, which also covers HDF5's own structures. */
#pragma once

#include "source/source.h"

/* Chains shl_hash_more over the file's blocks. Messages leave the file's name to the caller. */
shl_status shl_file_hash(shl_source *source, uint64_t *hash, shl_error *error);

/* The same for what is at an address, whose size it gives too. */
shl_status shl_file_hash_at(const char *address, uint64_t *size, uint64_t *hash, shl_error *error);
