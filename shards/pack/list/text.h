/* A file's bytes as text, and a cell's text as a number. */
#pragma once

#include "base/bytes.h"
#include "shardline.h"

/* Replaces `text` with terminated UTF-8. A byte order mark decides the encoding; else `encoding`,
 * one of iconv's; else it is UTF-8. */
shl_status shl_text_decode(shl_value file, const char *encoding, shl_bytes *text, shl_error *error);

typedef struct shl_cell_number {
    double real;
    int64_t whole;
    bool is_whole;
} shl_cell_number;

/* `decimal` is '.' or ','. The other, a space or an apostrophe may stand between thousands. */
bool shl_text_number(const char *cell, char decimal, shl_cell_number *number);

/* With either. */
bool shl_text_is_number(const char *cell);

/* Empty, or what programs write for that. */
bool shl_text_is_missing(const char *cell);
