/* Castagnoli's CRC, as Zarr has it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t shl_crc32c(const void *data, size_t size);

/* The same without the processor's instruction for it. */
uint32_t shl_crc32c_plain(const void *data, size_t size);
