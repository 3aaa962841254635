/* The libraries that this process runs with. */
#pragma once

#include <jansson.h>

/* For scripts: the keys that `doctor --json` starts with. */
json_t *versions_json(void);

/* For people: an object of texts, by the libraries' names. */
json_t *versions_in_words(void);
