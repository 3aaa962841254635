/* A read goes to the haul first, and else to the store. */
#include "source/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum {
    SCRATCH_BYTES = (1 << 20) + 2 * SHL_PAGE
};

void shl_access_free(shl_access *access) {
    free(access->pages);
}

static shl_status read_in_pages(shl_read read, shl_access *access, shl_error *error) {
    uint64_t present = shl_store_size(read.store, read.file);
    if (shl_add_saturated(read.offset, read.size) > present)
        return SHL_FAIL(error, SHL_ERR_DATA, "the file is cut short before byte %" PRIu64,
                        SHL_MAX(present, read.offset));
    if (!access->pages && !(access->pages = aligned_alloc(SHL_PAGE, SCRATCH_BYTES)))
        return SHL_FAIL_MEMORY(error);
    for (uint64_t done = 0, size; done < read.size; done += size) {
        uint64_t before = (read.offset + done) % SHL_PAGE;
        size = SHL_MIN(read.size - done, SCRATCH_BYTES - before);
        shl_read pages = {read.store, read.file, read.offset + done - before,
                          shl_round_up(before + size, SHL_PAGE), access->pages};
        SHL_TRY(shl_store_read(&pages, access->is_fresh, &access->meter, error));
        memcpy(read.memory + done, access->pages + before, size);
    }
    return SHL_OK;
}

shl_status shl_input_read(const shl_input *input, void *to, size_t size, uint64_t offset,
                          shl_error *error) {
    if (!input->store)
        return shl_read_at(input->fd, to, size, offset, error);
    shl_access *access = input->access;
    shl_read read = {input->store, input->file, offset, size, to};
    if (access->wanted)
        shl_reads_note(access->wanted, read);
    if (access->is_dry || size == 0)
        return SHL_OK;
    const uint8_t *held =
        access->haul && !access->is_fresh ? shl_read_set_find(access->haul, &read) : NULL;
    if (held) {
        memcpy(to, held, size);
        return SHL_OK;
    }
    return input->store->is_paged ? read_in_pages(read, access, error)
                                  : shl_store_read(&read, access->is_fresh, &access->meter, error);
}
