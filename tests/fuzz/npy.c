/* A .npy file, and its values in C's order. */
#include "array/npy.h"
#include "fuzz.h"

static void copy_members(const uint8_t *data, size_t size) {
    shl_bytes members = {0};
    bool is_sound = shl_npy_list(&members, data, size, size, NULL) == SHL_OK;
    for (size_t at = 0; is_sound && at < members.size; at += sizeof(shl_npy_member)) {
        const shl_npy_member *m = (const shl_npy_member *)(members.data + at);
        if (!m->holds_numbers || m->npy.count == 0)
            continue;
        REQUIRE(m->npy.count <= size);
        uint8_t *values = malloc(m->npy.count * shl_dtype_size(m->npy.dtype));
        shl_npy_copy(&m->npy, data + m->npy.offset, values);
        free(values);
    }
    shl_bytes_free(&members);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    copy_members(data, size);
    shl_npy npy;
    if (shl_npy_parse(&npy, data, size, size, NULL) != SHL_OK)
        return 0;
    size_t bytes = npy.count * shl_dtype_size(npy.dtype);
    REQUIRE(npy.offset + bytes <= size);
    uint8_t *values = calloc(bytes + !bytes, 1);
    shl_npy_copy(&npy, data + npy.offset, values);
    uint64_t balance = 0; /* bytes only change places */
    for (size_t i = 0; i < bytes; i++)
        balance += (uint64_t)values[i] - data[npy.offset + i];
    REQUIRE(balance == 0);
    free(values);
    return 0;
}
