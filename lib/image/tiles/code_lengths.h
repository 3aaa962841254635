/* The best Huffman code whose lengths stay within SHL_MAX_CODE_BITS. */
#pragma once

#include <stdint.h>

/* As JPEG stores it: the number of codes of each length, from counts[1], and the symbols in the
 * order of their codes. Symbols that never occur get none, and no code is all ones. */
void shl_make_code(const uint64_t frequencies[256], uint8_t counts[17], uint8_t symbols[256]);
