/* Checking the values of a description's keys. */
#include "dataset/described/keys.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/choice.h"
#include "base/nearest.h"
#include "base/size.h"

static bool was_asked(const shl_keys *k, const char *key) {
    for (size_t i = 0; i < k->count; i++)
        if (strcmp(k->asked[i], key) == 0)
            return true;
    return false;
}

json_t *shl_key(shl_keys *k, const char *key) {
    if (!was_asked(k, key) && k->count < SHL_COUNT(k->asked))
        k->asked[k->count++] = key;
    json_t *value = json_object_get(k->object, key);
    return json_is_null(value) ? NULL : value;
}

void shl_key_refuse(shl_keys *k, const char *key, const char *expected) {
    if (k->failure.status == SHL_OK)
        shl_error_set(&k->failure, SHL_ERR_ARGUMENT, "\"%s\" must be %s", key, expected);
}

const char *shl_key_text(shl_keys *k, const char *key) {
    const json_t *value = shl_key(k, key);
    if (value && json_string_length(value) == 0)
        shl_key_refuse(k, key, "a text");
    return json_string_value(value);
}

bool shl_key_flag(shl_keys *k, const char *key, bool fallback) {
    const json_t *value = shl_key(k, key);
    if (value && !json_is_boolean(value))
        shl_key_refuse(k, key, "true or false");
    return value ? json_is_true(value) : fallback;
}

int64_t shl_key_integer(shl_keys *k, const char *key, int64_t fallback, int64_t low, int64_t high) {
    const json_t *value = shl_key(k, key);
    if (!value)
        return fallback;
    if (json_is_integer(value) && json_integer_value(value) >= low &&
        json_integer_value(value) <= high)
        return json_integer_value(value);
    char expected[80];
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, low, high);
    shl_key_refuse(k, key, expected);
    return fallback;
}

bool shl_key_number(shl_keys *k, const char *key, double *number) {
    const json_t *value = shl_key(k, key);
    bool is_nan = json_is_string(value) && strcmp(json_string_value(value), "nan") == 0;
    if (value && !is_nan && !json_is_number(value))
        shl_key_refuse(k, key, "a number, or \"nan\"");
    *number = is_nan ? NAN : json_number_value(value);
    return value != NULL;
}

int shl_key_choice(shl_keys *k, const char *key, const char *choices) {
    const char *text = shl_key_text(k, key);
    int place = text ? shl_find_choice(choices, text) : -1;
    if (text && place < 0)
        shl_key_refuse(k, key, choices);
    return place;
}

shl_integers shl_key_integers(shl_keys *k, const char *key) {
    const json_t *list = shl_key(k, key);
    shl_integers integers = {(int)SHL_MIN(json_array_size(list), SHL_MAX_RANK)};
    bool sound = !list || (json_is_array(list) && json_array_size(list) <= SHL_MAX_RANK);
    for (int i = 0; i < integers.count; i++) {
        const json_t *item = json_array_get(list, (size_t)i);
        integers.values[i] = json_integer_value(item);
        sound &= (json_is_integer(item) || json_is_null(item)) &&
                 integers.values[i] < INT64_C(1) << 40 && integers.values[i] > -(INT64_C(1) << 40);
    }
    if (!sound)
        shl_key_refuse(k, key, "a short list of whole numbers");
    return integers;
}

void shl_key_selection(shl_keys *k, const char *key, shl_selection *selection) {
    const json_t *value = shl_key(k, key);
    if (!value || k->failure.status != SHL_OK)
        return;
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    const char *text = dumped ? dumped : json_string_value(value);
    if (!text)
        shl_error_set(&k->failure, SHL_ERR_MEMORY, "out of memory");
    else if (shl_selection_parse(selection, text, &k->failure) != SHL_OK)
        shl_error_prepend(&k->failure, "\"%s\": ", key);
    free(dumped);
}

shl_status shl_keys_finish(const shl_keys *k, shl_error *error) {
    if (!json_is_object(k->object))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "it must be an object, in braces");
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)k->object, key, value) {
        if (was_asked(k, key))
            continue;
        shl_nearest nearest = {key, strlen(key)};
        for (size_t i = 0; i < k->count; i++)
            shl_nearest_offer(&nearest, k->asked[i], strlen(k->asked[i]));
        shl_error_set(error, SHL_ERR_ARGUMENT, "unknown key \"%s\"%s; there are:", key,
                      shl_nearest_hint(&nearest, "").text);
        for (size_t i = 0; i < k->count; i++)
            shl_error_append(error, " %s", k->asked[i]);
        return SHL_ERR_ARGUMENT;
    }
    return k->failure.status == SHL_OK ? SHL_OK : shl_error_copy(error, &k->failure);
}
