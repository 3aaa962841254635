/* Bounds the depth, and has Jansson do the rest. */
#include "dataset/formats/json.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/size.h"

static uint64_t measure_depth(const char *text, size_t size) {
    uint64_t depth = 0, deepest = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < size; i++) {
        if (is_quoted && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && (text[i] == '[' || text[i] == '{'))
            depth++;
        else if (!is_quoted && (text[i] == ']' || text[i] == '}') && depth > 0)
            depth--;
        deepest = SHL_MAX(deepest, depth);
    }
    return deepest;
}

static shl_status parse(shl_value text, size_t flags, shl_status fault, json_t **json,
                        shl_error *error) {
    *json = NULL;
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (shl_value){(const char *)text.data + 3, text.size - 3};
    SHL_TRY(shl_limit_check(SHL_LIMIT_JSON_DEPTH, measure_depth(text.data, text.size), error));
    json_error_t why;
    *json = json_loadb(text.data, text.size, flags, &why);
    if (*json)
        return SHL_OK;
    if (!*why.text || json_error_code(&why) == json_error_out_of_memory)
        return SHL_FAIL_MEMORY(error);
    return SHL_FAIL(error, fault, "line %d, column %d: %s", why.line, why.column, why.text);
}

shl_status shl_json_parse(shl_value text, shl_status fault, json_t **json, shl_error *error) {
    return parse(text, JSON_REJECT_DUPLICATES, fault, json, error);
}

/* Appends the text or the word that `at` starts with, or else one byte; returns its length. */
static size_t mend_token(const char *at, bool is_fill, shl_bytes *to) {
    size_t length = *at == '"' ? 1 : SHL_MAX(strcspn(at, "\"[]{},: \t\r\n"), 1);
    while (*at == '"' && at[length] && at[length++] != '"')
        length += at[length - 1] == '\\' && at[length];
    const char *word = at + (*at == '-');
    bool is_word = strncmp(word, "NaN", 3) == 0 || strncmp(word, "Infinity", 8) == 0;
    char *end = NULL;
    errno = 0;
    bool is_huge = length > 18 && strtoll(at, &end, 10) && errno == ERANGE && end == at + length;
    is_word |= is_huge && is_fill; /* which must keep all its digits */
    shl_bytes_put(to, "\"", is_word);
    shl_bytes_put(to, at, length);
    shl_bytes_put(to, is_word ? "\"" : ".0", is_word ? 1 : 2 * (size_t)is_huge);
    return length;
}

shl_status shl_json_parse_pythons(shl_value text, json_t **json, shl_error *error) {
    shl_bytes ended = {0}, mended = {0};
    shl_bytes_put(&ended, text.data, text.size);
    shl_bytes_put_text(&ended, "");
    bool is_fill = false;
    for (const char *at = (char *)ended.data;
         !ended.failed && at < (char *)ended.data + text.size;) {
        is_fill =
            *at == '"' ? strncmp(at, "\"fill_value\"", strlen("\"fill_value\"")) == 0 : is_fill;
        at += mend_token(at, is_fill, &mended);
    }
    shl_bytes_put(&mended, " ", 1);
    *json = NULL;
    shl_status status = ended.failed || mended.failed
                            ? SHL_FAIL_MEMORY(error)
                            : parse((shl_value){mended.data, mended.size}, JSON_ALLOW_NUL,
                                    SHL_ERR_DATA, json, error);
    shl_bytes_free(&ended);
    shl_bytes_free(&mended);
    return status;
}
