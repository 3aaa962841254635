/* What each of libFuzzer's targets defines, and how it states what must hold. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/size.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A copy that ends in the right checksum, so that changes reach the code behind that check. */
static inline uint8_t *with_checksum(const uint8_t *data, size_t size) {
    uint8_t *copy = memcpy(malloc(size + !size), data, size);
    if (size >= 8)
        memcpy(copy + size - 8, &(uint64_t){shl_hash(data, size - 8)}, 8);
    return copy;
}
