/* A description of fields, and the samples that it makes of the file "fields.h5". */
#include "dataset/described/description.h"
#include "samples.h"

/* A slash or a dot could lead to any file on this machine. */
static bool stays_here(const shl_description *d) {
    bool stays = true;
    for (size_t i = 0; i < d->variable_count; i++)
        stays &= !d->variables[i].files;
    for (size_t i = 0; i < d->field_count; i++) {
        const char *key;
        json_t *value;
        stays &= !json_is_string(d->fields[i].normalise);
        json_object_foreach((json_t *)d->fields[i].normalise, key, value) {
            stays &= !json_is_string(value);
        }
    }
    return stays;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    shl_description description = {0};
    if (shl_description_parse(&description, text, NULL) == SHL_OK && stays_here(&description))
        read_samples("fields.h5", text);
    shl_description_free(&description);
    free(text);
    return 0;
}
