/* A description of fields, and the samples that it makes of the file "fields.h5". */
#include "dataset/described/description.h"
#include "fuzz.h"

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

static void read_samples(const char *text) {
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = (const char *[]){"fields.h5"};
    options.path_count = 1;
    options.description = text;
    shl_dataset *dataset;
    if (shl_dataset_open_files(&options, &dataset, NULL) != SHL_OK)
        return;
    const shl_dataset_info *info = shl_dataset_get_info(dataset);
    for (size_t c = 0; c < info->field_count; c++) {
        size_t room = info->max_sizes[c], size;
        void *value = room < 1 << 20 ? malloc(room + !room) : NULL;
        for (uint64_t last = 0; value && last < 2; last++)
            shl_dataset_read(dataset, last * (info->samples - 1), info->fields[c]->name, value,
                             room, &size, NULL);
        free(value);
    }
    shl_dataset_close(dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    shl_description description = {0};
    if (shl_description_parse(&description, text, NULL) == SHL_OK && stays_here(&description))
        read_samples(text);
    shl_description_free(&description);
    free(text);
    return 0;
}
