/* The fields of samples' .npy and .npz files: the first sound file gives names, types and shapes.
 */
#include <stdio.h>
#include <string.h>

#include "pack/values.h"

typedef struct describing {
    shl_sample_list *sample_list;
    const shl_choices *choices;
    shl_value_reader reader;
    size_t ragged; /* fields */
} describing;

/* The arrays of a sample's own file keep their names. Others follow that of their column. */
static shl_kept name_array(const describing *d, const shl_listed_field *stand_in,
                           const char *array) {
    const char *own = shl_sample_list_text(d->sample_list, stand_in->name);
    bool is_alone = *array && strcmp(own, "array") == 0;
    shl_kept kept = {0};
    snprintf(kept.name, sizeof kept.name, "%s%s%s", is_alone ? "" : own,
             is_alone || !*array ? "" : ".", array);
    return kept;
}

static shl_status add_fields(describing *d, const shl_listed_field *stand_in, shl_error *error) {
    const shl_npy_member *all = (const shl_npy_member *)d->reader.file.arrays.data;
    size_t count = d->reader.file.arrays.size / sizeof *all, chosen = 0;
    if (count == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it holds no arrays");
    for (size_t i = 0; i < count && *all[i].name; i++) {
        shl_kept whole = name_array(d, stand_in, all[i].name);
        chosen += shl_choices_keep(d->choices, whole.name).is_kept;
        shl_bytes_put_text(&d->sample_list->parts, whole.name);
    }
    for (size_t i = 0; i < count; i++) {
        shl_kept kept = name_array(d, stand_in, all[i].name);
        kept = chosen ? shl_choices_keep(d->choices, kept.name) : kept;
        if (chosen && !kept.is_kept)
            continue;
        shl_listed_field f = *stand_in;
        f.array = shl_sample_list_add_text(d->sample_list, all[i].name);
        f.arrays = chosen ? 0 : count;
        bool is_ragged = shl_choices_is_ragged(d->choices, kept.name);
        d->ragged += is_ragged;
        shl_status status = shl_field_of_npy(&f.field, &all[i], 0, is_ragged, error);
        if (status != SHL_OK && count > 1)
            shl_error_append(error, "; --keep chooses other arrays");
        SHL_TRY(SHL_WITHIN(status, error, "field %s: ", kept.name));
        SHL_TRY(shl_sample_list_put_field(d->sample_list, kept.name, f, error));
    }
    return SHL_OK;
}

static shl_status describe(describing *d, const shl_listed_field *stand_in, shl_error *error) {
    shl_sample_list *list = d->sample_list;
    shl_error first = {SHL_ERR_DATA, "no sample has a file of arrays"};
    size_t fields = list->fields.size, parts = list->parts.size, ragged = d->ragged;
    for (uint64_t i = 0, tried = 0; i < list->head.count; i++) {
        shl_listed_sample *sample = shl_sample_list_sample_at(list, i);
        shl_error why;
        if (sample->fault)
            continue;
        list->fields.size = fields;
        list->parts.size = parts;
        d->ragged = ragged;
        if (shl_value_reader_load_arrays(
                &d->reader, list, *shl_sample_list_location(sample, stand_in), &why) == SHL_OK &&
            add_fields(d, stand_in, &why) == SHL_OK)
            return SHL_OK;
        shl_error_prepend(&why, "%s: ", shl_sample_list_text(list, sample->name));
        /* Another file must not decide in its place. */
        if (why.status == SHL_ERR_IO || why.status == SHL_ERR_MEMORY)
            return shl_error_copy(error, &why);
        first = tried++ ? first : why;
    }
    return shl_error_copy(error, &first);
}

shl_status shl_array_fields_describe(shl_sample_list *list, const shl_choices *choices,
                                     shl_error *error) {
    describing d = {list, choices};
    shl_bytes listed = list->fields;
    list->fields = (shl_bytes){0};
    shl_status status = SHL_OK;
    for (size_t at = 0; status == SHL_OK && at < listed.size; at += sizeof(shl_listed_field)) {
        const shl_listed_field *f = (const shl_listed_field *)(listed.data + at);
        shl_kept own = name_array(&d, f, "");
        status = f->origin == SHL_FROM_ARRAYS
                     ? describe(&d, f, error)
                     : shl_sample_list_put_field(list, own.name, *f, error);
    }
    shl_bytes_free(&listed);
    shl_value_reader_free(&d.reader);
    if (status == SHL_OK && d.ragged < choices->ragged.count)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "--ragged takes fields that have a .npy or .npz file for each sample, by "
                        "the names that --keep gives them");
    return status;
}
