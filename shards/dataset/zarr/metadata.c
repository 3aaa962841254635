/* The ways in which both versions write things. */
#include "dataset/zarr/zarr.h"

shl_status shl_zarr_read_lengths(const json_t *list, const char *key, size_t count, int64_t least,
                                 int64_t *lengths, shl_error *error) {
    bool is_sound = json_is_array(list) && json_array_size(list) == count;
    for (size_t i = 0; is_sound && i < count; i++) {
        lengths[i] = json_integer_value(json_array_get(list, i));
        is_sound = json_is_integer(json_array_get(list, i)) && lengths[i] >= least &&
                   lengths[i] <= (int64_t)SHL_LARGEST_ARRAY;
    }
    return is_sound ? SHL_OK
                    : SHL_FAIL(error, SHL_ERR_DATA,
                               "its \"%s\" must be a list with a length for each axis", key);
}

const char *shl_zarr_name(const json_t *thing) {
    const json_t *name = json_is_string(thing)
                             ? thing
                             : json_object_get(thing, json_object_get(thing, "id") ? "id" : "name");
    const char *text = json_is_string(name) ? json_string_value(name) : "";
    return strncmp(text, "numcodecs.", 10) == 0 ? text + 10 : text;
}

const json_t *shl_zarr_setting(const json_t *thing, const char *key) {
    return json_object_get(
        json_object_get(thing, "id") ? thing : json_object_get(thing, "configuration"), key);
}
