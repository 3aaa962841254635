/* Hashing a file block by block. */
#include "dataset/packed/file_hash.h"

#include <stdlib.h>

#include "base/hash.h"
#include "dataset/packed/manifest.h"

shl_status shl_file_hash(int fd, uint64_t size, uint64_t *hash, shl_error *error) {
    void *block = malloc(SHL_BLOCK_SIZE);
    shl_status status = block ? SHL_OK : SHL_FAIL_MEMORY(error);
    *hash = 0;
    for (uint64_t offset = 0; status == SHL_OK && offset < size; offset += SHL_BLOCK_SIZE) {
        size_t length = SHL_MIN(size - offset, SHL_BLOCK_SIZE);
        status = shl_read_at(fd, block, length, offset, error);
        if (status == SHL_OK)
            *hash = shl_hash_more(*hash, block, length);
    }
    free(block);
    return status;
}
