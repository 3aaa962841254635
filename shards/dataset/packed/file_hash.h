/* The hash of a whole shard file, which also covers HDF5's own structures. */
#pragma once

#include "shardline.h"

/* Chains shl_hash_more over the file's blocks. Messages leave the file's name to the caller. */
shl_status shl_file_hash(int fd, uint64_t size, uint64_t *hash, shl_error *error);
