/* Encodings, through iconv, and the ways in which spreadsheets write numbers. */
#include "pack/list/text.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/choice.h"
#include "base/error.h"
#include "base/size.h"

static size_t last_line(const char *text) {
    size_t line = 1;
    for (; *text; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

static const char *take_mark(shl_value *file) {
    static const struct {
        size_t size;
        const char *bytes, *encoding;
    } marks[] = {{3, "\xef\xbb\xbf", "UTF-8"},
                 {4, "\xff\xfe\0\0", "UTF-32LE"},
                 {2, "\xff\xfe", "UTF-16LE"},
                 {2, "\xfe\xff", "UTF-16BE"}};
    for (size_t i = 0; i < SHL_COUNT(marks); i++)
        if (file->size >= marks[i].size && memcmp(file->data, marks[i].bytes, marks[i].size) == 0) {
            *file =
                (shl_value){(const char *)file->data + marks[i].size, file->size - marks[i].size};
            return marks[i].encoding;
        }
    return NULL;
}

shl_status shl_text_decode(shl_value file, const char *encoding, shl_bytes *text,
                           shl_error *error) {
    const char *marked = take_mark(&file);
    encoding = marked ? marked : encoding ? encoding : "UTF-8";
    size_t room = 4 * file.size; /* of which the rest stays untouched */
    char *from = (char *)file.data, *to = shl_bytes_resize(text, room + 1), *start = to;
    if (!to)
        return SHL_FAIL_MEMORY(error);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "there is no encoding %s; `iconv -l` lists them",
                        encoding);
    bool is_sound = iconv(converter, &from, &file.size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    to -= to > start && to[-1] == '\x1a'; /* the end of a file under DOS */
    *to = '\0';
    if (start + strlen(start) < to)
        return SHL_FAIL(
            error, SHL_ERR_DATA,
            "line %zu: it has zero bytes, and so is no list; or is it --encoding utf-16le?",
            last_line(start));
    if (!is_sound)
        return SHL_FAIL(error, SHL_ERR_DATA,
                        "line %zu: it is not %s; save it as CSV UTF-8, or name its encoding, as in "
                        "--encoding windows-1252",
                        last_line(start), encoding);
    return SHL_OK;
}

static size_t separator_at(const char *text, char decimal) {
    static const char *const separators[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    for (size_t i = 0; i < SHL_COUNT(separators); i++)
        if (strncmp(text, separators[i], strlen(separators[i])) == 0)
            return strlen(separators[i]);
    return *text == (decimal == '.' ? ',' : '.');
}

static size_t digits_at(const char *text) {
    return strspn(text, "0123456789");
}

/* Writes it as C does, into as many bytes or fewer. False if thousands are out of place. */
static bool respell(const char *cell, char decimal, char *to) {
    if (*cell == '-' || *cell == '+' || strncmp(cell, "\xe2\x88\x92", 3) == 0) {
        *to++ = *cell == '+' ? '+' : '-';
        cell += *cell == '\xe2' ? 3 : 1;
    }
    size_t count = digits_at(cell);
    bool has_groups = count >= 1 && count <= 3 && *cell != '0';
    to = mempcpy(to, cell, count);
    for (cell += count; has_groups && (count = separator_at(cell, decimal)); cell += count + 3) {
        if (digits_at(cell + count) != 3)
            return false;
        to = mempcpy(to, cell + count, 3);
    }
    if (*cell == decimal) {
        *to++ = '.';
        cell++;
    }
    memcpy(to, cell, strlen(cell) + 1);
    return !cell[strspn(cell, "0123456789eE+-")] || !strcasecmp(cell, "inf") ||
           !strcasecmp(cell, "nan");
}

bool shl_text_number(const char *cell, char decimal, shl_cell_number *n) {
    char text[80], *end;
    if (!*cell || strlen(cell) >= sizeof text || !respell(cell, decimal, text))
        return false;
    errno = 0;
    n->real = strtod(text, &end);
    if (*end || end == text || (errno && isinf(n->real)))
        return false;
    errno = 0;
    n->whole = strtoll(text, &end, 10);
    n->is_whole = !*end && !errno;
    if (!n->is_whole && fabs(n->real) <= 0x1p53 && n->real == floor(n->real))
        *n = (shl_cell_number){n->real, (int64_t)n->real, true};
    return true;
}

bool shl_text_is_number(const char *cell) {
    shl_cell_number number;
    return shl_text_number(cell, '.', &number) || shl_text_number(cell, ',', &number);
}

bool shl_text_is_missing(const char *cell) {
    return !*cell || shl_find_choice("NA|N/A|n/a|#N/A|null|NULL|None|-|?", cell) >= 0;
}
