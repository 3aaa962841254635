/* Hashing a file block by block. */
#include "dataset/packed/file_hash.h"

#include <stdlib.h>

#include "base/hash.h"
#include "dataset/packed/manifest.h"

shl_status shl_file_hash(shl_source *source, uint64_t *hash, shl_error *error) {
    shl_io io = {0};
    shl_read block = {source, .memory = malloc(SHL_BLOCK_SIZE)};
    shl_status status = block.memory ? SHL_OK : SHL_FAIL_MEMORY(error);
    *hash = 0;
    for (; status == SHL_OK && block.offset < source->identity.size; block.offset += block.size) {
        block.size = SHL_MIN(source->identity.size - block.offset, SHL_BLOCK_SIZE);
        status = shl_source_read(&block, &io, error);
        if (status == SHL_OK)
            *hash = shl_hash_more(*hash, block.memory, block.size);
    }
    free(block.memory);
    shl_io_free(&io);
    return status;
}

shl_status shl_file_hash_at(const char *address, uint64_t *size, uint64_t *hash, shl_error *error) {
    shl_descriptors descriptors = shl_descriptors_make();
    shl_source *source;
    SHL_TRY(shl_source_open(address, NULL, &descriptors, &source, error));
    *size = source->identity.size;
    shl_status status = shl_file_hash(source, hash, error);
    shl_source_close(source);
    return status;
}
