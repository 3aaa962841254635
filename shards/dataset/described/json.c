/* Bounds the depth, and has Jansson do the rest. */
#include "dataset/described/json.h"

#include <stdbool.h>
#include <string.h>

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

shl_status shl_json_parse(shl_value text, shl_status fault, json_t **json, shl_error *error) {
    *json = NULL;
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (shl_value){(const char *)text.data + 3, text.size - 3};
    SHL_TRY(shl_limit_check(SHL_LIMIT_JSON_DEPTH, measure_depth(text.data, text.size), error));
    json_error_t why;
    *json = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &why);
    if (*json)
        return SHL_OK;
    if (!*why.text || json_error_code(&why) == json_error_out_of_memory)
        return SHL_FAIL_MEMORY(error);
    return SHL_FAIL(error, fault, "line %d, column %d: %s", why.line, why.column, why.text);
}
