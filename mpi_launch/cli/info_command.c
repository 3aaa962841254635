/* From series to flags, and from those to a dataset. */
#include "cli/info_command.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/dataset.h"

enum {
    USUAL_BATCH = 32,
    BATCH_BYTES = 1 << 28
};

static void add_flag(info_command *a, const char *flag, json_t *value) {
    json_array_append_new(a->words, json_string(flag));
    json_array_append_new(a->words, value ? value : json_string("?=?"));
}

static void add_setting(info_command *a, const char *field, const char *key, json_t *value) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *plain = json_string_value(value);
    bool is_plain =
        plain && (isalpha((unsigned char)*plain) || *plain == '/') && !strchr("tfn", *plain);
    add_flag(a, "--set",
             json_sprintf("%s%s%s=%s", field, *field ? "." : "", key, is_plain ? plain : text));
    free(text);
    json_decref(value);
}

static cli_word name_field(const info_command *a, size_t index, json_t *taken) {
    const info_series *s = a->fields[index];
    const char *own = *s->first.member        ? s->first.member
                      : strrchr(s->path, '/') ? strrchr(s->path, '/') + 1
                                              : s->path;
    cli_word name;
    size_t length = (size_t)snprintf(name.text, sizeof name.text, "%.24s", own);
    for (char *c = name.text; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    while (json_object_get(taken, name.text))
        snprintf(name.text + length, sizeof name.text - length, "_%u", (unsigned)index++ % 1000);
    json_object_set_new(taken, name.text, json_null());
    return name;
}

static void add_field(info_command *a, const info_series *s, const char *name) {
    const shl_form *form = &s->first.form;
    int own = a->sample_axes && !info_is_static(s, a->fields[0]);
    add_flag(a, "--field", json_sprintf("%s=%s", name, s->path));
    if (*s->first.member)
        add_setting(a, name, "member", json_string(s->first.member));
    if (a->sample_axes && !own)
        add_setting(a, name, "static", json_true());
    if (s->needs_unpacking && !form->is_text && !form->varies)
        add_setting(a, name, "unpack", json_boolean(form->oddity != SHL_ODD_UNUSABLE));
    if (s->mixes_types)
        add_setting(a, name, "dtype", json_string("f64"));
    if (a->evens_shapes && s->least[own] != s->most[own])
        add_setting(a, name, "ragged", json_true());
    if (!a->evens_shapes || !info_varies_in_shape(s, own + 1))
        return;
    json_t *lengths = json_array();
    for (int axis = own + 1; axis < form->rank - form->is_complex; axis++)
        json_array_append_new(lengths, json_integer(s->most[axis]));
    add_setting(a, name, "fit", lengths);
}

static void add_groups(info_command *a, const info_series *lead) {
    json_t *others = json_array(), *value;
    const char *group;
    add_setting(a, "", "groups", json_string(lead->groups));
    json_object_foreach(a->survey->groups, group, value) {
        if (fnmatch(lead->groups, group, FNM_PATHNAME) == 0 &&
            !json_object_get(lead->holders, group))
            json_array_append_new(others, json_string(group));
    }
    if (json_array_size(others))
        add_setting(a, "", "except_groups", json_incref(others));
    json_decref(others);
}

static shl_status read_ends(info_command *a, shl_dataset *dataset) {
    const shl_dataset_info *info = &dataset->info;
    shl_reader *reader;
    shl_bytes value = {0};
    uint64_t row = 1;
    shl_status status = shl_reader_open(dataset, &reader, &a->failure);
    for (size_t i = 0; status == SHL_OK && i < 2 * info->field_count; i++) {
        status =
            shl_reader_load_whole(reader, i % 2 * (info->samples - 1), i / 2, &value, &a->failure);
        row += i % 2 * info->max_sizes[i / 2];
    }
    if (row > BATCH_BYTES / USUAL_BATCH)
        add_flag(a, "--batch", json_sprintf("%d", (int)SHL_MAX(BATCH_BYTES / row, 1)));
    shl_bytes_free(&value);
    shl_reader_close(reader);
    return status;
}

/* The words take the way that they would from the command line. */
static shl_status try_words(info_command *a) {
    data_options data = {.chunk_cache = a->data->chunk_cache, .is_quiet = true};
    json_t *copy = json_deep_copy(a->words);
    for (size_t i = 0; i < json_array_size(copy); i += 2) {
        arg_list *list = strcmp(json_string_value(json_array_get(copy, i)), "--field")
                             ? &data.settings
                             : &data.fields;
        if (list->count < SHL_COUNT(list->items))
            list->items[list->count++] = json_string_value(json_array_get(copy, i + 1));
    }
    data_describe(&data, &(arg_command){"info"}, (char **)a->data->paths, a->data->path_count);
    shl_dataset *dataset = NULL;
    shl_status status =
        data.settings.count < SHL_COUNT(data.settings.items)
            ? data_open(&data, NULL, &dataset, &a->failure)
            : SHL_FAIL(&a->failure, SHL_ERR_UNSUPPORTED, "it needs a --description");
    if (status == SHL_OK)
        status = read_ends(a, dataset);
    shl_dataset_close(dataset);
    data_free(&data);
    json_decref(copy);
    return status;
}

/* Shapes that differ may yet agree once their axes are aligned. */
bool info_command_works(info_command *a) {
    bool differs = false;
    for (a->evens_shapes = false;; a->evens_shapes = true) {
        json_t *taken = json_object();
        json_array_clear(a->words);
        for (size_t i = 0; i < a->count; i++) {
            add_field(a, a->fields[i], name_field(a, i, taken).text);
            differs |= info_varies_in_shape(a->fields[i], 0);
        }
        json_decref(taken);
        if (a->sample_axes == 0)
            add_setting(a, "", "sample_axes", json_integer(0));
        if (*a->fields[0]->groups)
            add_groups(a, a->fields[0]);
        if (try_words(a) == SHL_OK)
            return true;
        if (a->evens_shapes || !differs)
            return false;
    }
}

static void put_word(shl_bytes *line, const char *word) {
    bool is_plain = !word[strspn(
        word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:")];
    shl_bytes_put(line, " '", is_plain ? 1 : 2);
    for (; *word; word++)
        shl_bytes_put(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    shl_bytes_put(line, "'", !is_plain);
}

json_t *info_command_spell(const info_command *a) {
    shl_bytes line = {0};
    shl_bytes_put(&line, "shardline run", strlen("shardline run"));
    for (size_t i = 0; i < json_array_size(a->words) + a->data->path_count; i++)
        put_word(&line, i < a->data->path_count
                            ? a->data->paths[i]
                            : json_string_value(json_array_get(a->words, i - a->data->path_count)));
    shl_bytes_put(&line, "", 1);
    bool is_plain = !line.failed;
    for (const char *at = (const char *)line.data; is_plain && *at; at++)
        is_plain = !shl_control_length(at);
    json_t *text = is_plain ? json_string((const char *)line.data) : NULL;
    shl_bytes_free(&line);
    return text;
}
