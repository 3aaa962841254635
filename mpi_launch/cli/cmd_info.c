/* shardline info: describes a dataset from its manifest. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/args.h"
#include "cli/cli.h"
#include "read/dataset.h"

enum {
    CLASSES_SHOWN = 5
};

static const char *const kinds[] = {"tensor", "bytes", "image"};

static json_t *field_json(const shl_column *column) {
    const shl_field *field = &column->field;
    json_t *json = json_pack("{s:o, s:s, s:I}", "name", cli_json_text(field->name), "kind",
                             kinds[field->kind], "max_bytes", (json_int_t)column->max_size);
    if (field->kind == SHL_FIELD_TENSOR) {
        json_t *shape = json_array();
        for (int d = 0; d < field->ndim; d++)
            json_array_append_new(shape, json_integer(field->shape[d]));
        json_object_set_new(json, "dtype", json_string(shl_dtype_name(field->dtype)));
        json_object_set_new(json, "shape", shape);
    } else if (field->kind == SHL_FIELD_IMAGE) {
        json_object_set_new(json, "max_width", json_integer(column->largest.width));
        json_object_set_new(json, "max_height", json_integer(column->largest.height));
    }
    return json;
}

static json_t *dataset_json(const shl_dataset *dataset) {
    const shl_dataset_info *info = &dataset->info;
    json_t *fields = json_array(), *classes = json_array();
    for (size_t c = 0; c < info->field_count; c++)
        json_array_append_new(fields, field_json(&dataset->manifest.columns[c]));
    for (size_t i = 0; i < info->class_count; i++)
        json_array_append_new(classes, cli_json_text(info->classes[i]));
    return json_pack(
        "{s:o, s:i, s:I, s:I, s:I, s:o, s:o, s:o}", "path", cli_json_text(dataset->folder),
        "format_version", (int)info->format_version, "samples", (json_int_t)info->samples, "shards",
        (json_int_t)info->shards, "bytes", (json_int_t)info->bytes, "fingerprint",
        json_sprintf("%016" PRIx64, info->fingerprint), "fields", fields, "classes", classes);
}

static void print_field(const shl_column *column) {
    const shl_field *field = &column->field;
    printf("field        %s: ", field->name);
    if (field->kind == SHL_FIELD_TENSOR) {
        printf("%s (", shl_dtype_name(field->dtype));
        for (int d = 0; d < field->ndim; d++)
            printf("%s%" PRId64, d ? ", " : "", field->shape[d]);
        printf("%s)\n", field->ndim ? "" : "scalar");
    } else if (field->kind == SHL_FIELD_IMAGE) {
        printf("JPEG, up to %s, %d wide and %d high\n", cli_bytes(column->max_size).text,
               column->largest.width, column->largest.height);
    } else {
        printf("bytes, up to %s\n", cli_bytes(column->max_size).text);
    }
}

static void print_classes(const shl_dataset_info *info) {
    shl_error line = {0}; /* which keeps control characters off the terminal */
    for (size_t i = 0; i < SHL_MIN(info->class_count, CLASSES_SHOWN); i++)
        shl_error_append(&line, "%s%s", i ? ", " : "", info->classes[i]);
    printf("classes      %zu: %s%s\n", info->class_count, line.message,
           info->class_count > CLASSES_SHOWN ? ", ..." : "");
}

static void print_dataset(const shl_dataset *dataset) {
    const shl_dataset_info *info = &dataset->info;
    printf("samples      %" PRIu64 "\n", info->samples);
    printf("shards       %" PRIu64 ", %s, format version %u\n", info->shards,
           cli_bytes(info->bytes).text, info->format_version);
    for (size_t c = 0; c < info->field_count; c++)
        print_field(&dataset->manifest.columns[c]);
    if (info->class_count)
        print_classes(info);
    printf("fingerprint  %016" PRIx64 "\n", info->fingerprint);
}

int cmd_info(char **arguments) {
    bool json = false;
    arg_option options[] = {{"json", NULL, ARG_FLAG, &json, "print JSON, with every class"}, {0}};
    arg_command command = {"info", "DATA", "Describes a dataset. It reads only the manifest.",
                           "shardline info photos.shards", options};
    const char *path;
    args_parse(&command, arguments, &path);
    if (!cli_speaks())
        return CLI_DONE;

    shl_dataset *dataset;
    shl_error error;
    shl_status status = shl_dataset_open(path, &dataset, &error);
    if (status == SHL_OK && json)
        status = cli_print_json(dataset_json(dataset), &error);
    else if (status == SHL_OK)
        print_dataset(dataset);
    shl_dataset_close(dataset);
    return cli_finish(status, &error);
}
