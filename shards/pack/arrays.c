/* .npy files, and those in an .npz: each is a field, whose first axis counts the samples. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/field.h"
#include "pack/members.h"
#include "pack/values.h"

enum {
    REORDER_BYTES = 64 << 20
};

/* In Fortran's order, a sample has a value in each column. Runs of those become whole rows. */
static shl_status reorder_rows(int from, uint64_t offset, const shl_npy *npy, int to,
                               shl_error *error) {
    size_t size = shl_dtype_size(npy->dtype), rows = (size_t)npy->shape[0],
           columns = npy->count / rows;
    size_t most = SHL_MIN(SHL_MAX(REORDER_BYTES / (columns * size), 1), rows);
    uint8_t *stored = malloc(2 * most * columns * size);
    shl_status status = stored ? SHL_OK : SHL_FAIL_MEMORY(error);
    for (size_t first = 0, count; status == SHL_OK && first < rows; first += count) {
        count = SHL_MIN(most, rows - first);
        for (size_t c = 0; status == SHL_OK && c < columns; c++)
            status = shl_read_at(from, stored + c * count * size, count * size,
                                 offset + (c * rows + first) * size, error);
        if (status != SHL_OK)
            break;
        shl_npy part = *npy;
        part.shape[0] = (int64_t)count;
        uint8_t *ordered = stored + most * columns * size;
        shl_npy_copy(&part, stored, ordered);
        status = shl_write_at(to, ordered, count * columns * size, first * columns * size, error);
    }
    free(stored);
    return status;
}

static shl_status reorder(const char *path, uint64_t offset, const shl_npy *npy,
                          const char *scratch, shl_error *error) {
    int from;
    SHL_TRY(shl_file_open(path, &from, &(uint64_t){0}, error));
    int to = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    shl_status status = to < 0 ? SHL_FAIL_ERRNO(error, "%s", scratch)
                               : shl_file_finish(to, scratch, false,
                                                 reorder_rows(from, offset, npy, to, error), error);
    close(from);
    return status;
}

static shl_status place_rows(shl_sample_list *sample_list, const shl_choices *choices,
                             shl_location l, const shl_npy *npy, shl_listed_field *field,
                             shl_error *error) {
    shl_path shown = shl_location_name(sample_list, l), path = shown, scratch;
    if (l.size != SHL_OWN_FILE)
        SHL_TRY(shl_path_format(&path, error, "%s", shl_sample_list_text(sample_list, l.file)));
    field->row.offset = npy->offset + (l.size == SHL_OWN_FILE ? 0 : l.offset);
    field->row.size = shl_field_size(&field->field);
    field->is_big_endian = npy->is_big_endian;
    if (npy->is_fortran && npy->ndim > 1) {
        SHL_TRY(shl_path_format(&scratch, error, "%s-rows-%zu", choices->scratch,
                                shl_sample_list_field_count(sample_list)));
        SHL_TRY(reorder(path.text, field->row.offset, npy, scratch.text, error));
        path = scratch;
        field->row.offset = 0;
        field->is_big_endian = false;
    }
    field->row.file = shl_sample_list_add_file(sample_list, path.text, shown.text);
    return SHL_OK;
}

static shl_status add_array(shl_sample_list *sample_list, const shl_choices *choices,
                            const shl_member *member, const char *name, shl_error *error) {
    if (member->kind == SHL_MEMBER_BAD)
        return SHL_FAIL(error, SHL_ERR_DATA, "%s", shl_sample_list_text(sample_list, member->note));
    shl_npy npy;
    SHL_TRY(shl_location_read_npy(sample_list, member->location, &npy, error));
    if (npy.ndim == 0 || npy.shape[0] == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it has no rows to be samples");
    if (sample_list->head.count && sample_list->head.count != (uint64_t)npy.shape[0])
        return SHL_FAIL(
            error, SHL_ERR_DATA, "it has %" PRId64 " rows, but %s has %" PRIu64, npy.shape[0],
            shl_sample_list_text(sample_list, shl_sample_list_field_at(sample_list, 0)->name),
            sample_list->head.count);
    sample_list->head.count = (uint64_t)npy.shape[0];
    shl_listed_field field = {.origin = SHL_FROM_ROWS};
    SHL_TRY(shl_field_of_npy(&field.field, &npy, 1, false, error));
    SHL_TRY(place_rows(sample_list, choices, member->location, &npy, &field, error));
    return shl_sample_list_add_field(sample_list, name, field, error);
}

static shl_status add_arrays(shl_members *m, const shl_choices *choices, shl_bytes *names,
                             shl_error *error) {
    for (size_t i = 0; i < shl_members_count(m); i++) {
        const char *name = shl_base_name(shl_member_name(m, shl_members_begin(m) + i));
        shl_bytes_put(names, name,
                      strlen(name) - (shl_ending_of(name, NULL) == SHL_ENDING_NPY ? 4 : 0));
        shl_bytes_put_text(names, "");
    }
    SHL_TRY(shl_choices_check_kept(choices, names, error));
    shl_cursor in = {names->data, names->size};
    for (const shl_member *member = shl_members_begin(m); in.left; member++) {
        const char *name = shl_cursor_text(&in);
        shl_kept kept = shl_choices_keep(choices, name);
        if (member->kind == SHL_MEMBER_FOLDER || (choices->keep.count && !kept.is_kept))
            continue;
        shl_status status = add_array(m->sample_list, choices, member, kept.name, error);
        if (status == SHL_OK)
            continue;
        shl_error_prepend(error, "%s: array %s: ",
                          shl_location_name(m->sample_list, member->location).text, name);
        if (shl_members_count(m) > 1 && !choices->keep.count && status != SHL_ERR_MEMORY) {
            shl_error_append(error, "; --keep chooses among:");
            for (in = (shl_cursor){names->data, names->size}; in.left;)
                shl_error_append(error, " %s", shl_cursor_text(&in));
        }
        return status;
    }
    return m->sample_list->head.count
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "%s: it holds no arrays", *choices->paths.items);
}

shl_status shl_read_arrays(shl_members *m, const shl_choices *choices, shl_error *error) {
    shl_bytes names = {0};
    m->sample_list->head.source =
        shl_sample_list_add_text(m->sample_list, shl_base_name(*choices->paths.items));
    shl_status status = add_arrays(m, choices, &names, error);
    shl_bytes_free(&names);
    return status;
}
