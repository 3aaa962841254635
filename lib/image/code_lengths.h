/* The best Huffman code whose lengths stay within a limit. */
#pragma once

#include <stdint.h>

enum {
    SHL_MOST_SYMBOLS = 286,
    SHL_LONGEST_CODE = 11
};

/* Gives each symbol that occurs the length of its code, and the others 0. At least two must. */
void shl_code_lengths(const uint64_t *frequencies, int count, int longest, uint8_t *lengths);

/* As JPEG stores it: the number of codes of each length, from counts[1], and the symbols in the
 * order of their codes. Symbols that never occur get none, and no code is all ones. */
void shl_make_jpeg_code(const uint64_t frequencies[256], int longest, uint8_t counts[17],
                        uint8_t symbols[256]);
