/* JSON that users wrote. */
#pragma once

#include <jansson.h>

#include "shardline.h"

/* Takes the byte order mark that Windows' editors add. Wrong syntax fails with `fault`. */
shl_status shl_json_parse(shl_value text, shl_status fault, json_t **json, shl_error *error);
