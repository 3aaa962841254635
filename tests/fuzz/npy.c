/* A .npy file, and its values in C's order. */
#include "array/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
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
