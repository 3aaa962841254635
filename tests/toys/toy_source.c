/* A toy kind of source, as it would stand in shards/source: toy://PATH is the file at PATH with all
 * bits inverted, so that nothing can read it by another way. It takes only whole sectors, and a
 * source's second read fails at first. */
#include <string.h>
#include <unistd.h>

#include "source/source.h"

#define PREFIX "toy://"

enum {
    SECTOR = 512
};

typedef struct toy {
    shl_source source; /* first */
    atomic_uint reads;
} toy;

static void open_toy(shl_source *source) {
    source->limits = (shl_read_limits){SECTOR, .merge_gap = 1 << 16, .depth = {11, 100}};
}

static shl_status identify(shl_source *source, shl_io *io, shl_identity *identity,
                           shl_error *error) {
    struct stat about;
    if (stat(source->address + strlen(PREFIX), &about) != 0)
        return SHL_FAIL(error, SHL_ERR_IO, "there is no such toy");
    *identity = (shl_identity){(uint64_t)about.st_size, .modified = about.st_mtim,
                               .changed = about.st_ctim};
    return SHL_OK;
}

static shl_status read_toy(const shl_read *read, shl_io *io, shl_error *error) {
    if ((read->offset | read->size | (uintptr_t)read->memory) % SECTOR)
        return SHL_FAIL(error, SHL_ERR_IO, "a toy takes only whole sectors");
    if (((toy *)read->source)->reads++ == 1)
        return SHL_FAIL(error, SHL_NOT_YET, "the toy is busy");
    int fd;
    uint64_t size;
    SHL_TRY(shl_file_open(read->source->address + strlen(PREFIX), &fd, &size, error));
    size = SHL_MIN(read->size, size - read->offset);
    shl_status status = shl_read_at(fd, read->memory, size, read->offset, error);
    close(fd);
    for (uint64_t i = 0; i < size; i++)
        read->memory[i] = (uint8_t)~read->memory[i];
    return status;
}

const shl_source_kind shl_toy_source = {
    .prefix = PREFIX,
    .size = sizeof(toy),
    .open = open_toy,
    .identify = identify,
    .read = read_toy,
};
