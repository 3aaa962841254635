/* JSON that users wrote. */
#pragma once

#include <jansson.h>

#include "shardline.h"

/* Takes the byte order mark that Windows' editors add. Wrong syntax fails with `fault`. */
shl_status shl_json_parse(shl_value text, shl_status fault, json_t **json, shl_error *error);

/* The same for what Python's json wrote. Its NaN and Infinity become texts, and a whole number
 * beyond 64 bits a real one. */
shl_status shl_json_parse_pythons(shl_value text, json_t **json, shl_error *error);
