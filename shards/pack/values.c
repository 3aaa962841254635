/* Fetches a value's bytes, and makes an array or a number of them where its field says so. */
#include "pack/values.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/field.h"
#include "base/limits.h"

void shl_value_reader_free(shl_value_reader *r) {
    for (int i = 0; i < SHL_KEPT_FILES; i++)
        if (r->files[i])
            close(r->fds[i]);
    shl_bytes_free(&r->scratch);
}

static shl_status own_path(shl_path *path, const shl_sample_list *sample_list, shl_location l,
                           shl_error *error) {
    const char *name = shl_sample_list_text(sample_list, l.offset);
    const char *folder = shl_sample_list_text(sample_list, l.file);
    return shl_path_format(path, error, "%s%s%s", folder, *folder ? "/" : "", name);
}

shl_path shl_location_name(const shl_sample_list *sample_list, shl_location l) {
    shl_path path;
    if (l.size == SHL_OWN_FILE)
        own_path(&path, sample_list, l, NULL);
    else
        shl_path_format(
            &path, NULL, "%s",
            shl_sample_list_text(sample_list,
                                 l.file + strlen(shl_sample_list_text(sample_list, l.file)) + 1));
    return path;
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Makes the location a range. The caller closes `*fd`. */
static shl_status open_own(const shl_sample_list *sample_list, shl_location *l, int *fd,
                           shl_error *error) {
    shl_path path;
    if (own_path(&path, sample_list, *l, NULL) != SHL_OK)
        return SHL_FAIL(error, SHL_ERR_DATA, "its path is too long");
    l->offset = 0;
    shl_status status = shl_file_open(path.text, fd, &l->size, error);
    if (status == SHL_ERR_IO && (errno == ENOENT || errno == EACCES || errno == ELOOP ||
                                 errno == ENOTDIR || errno == EISDIR || errno == ENAMETOOLONG))
        status = SHL_ERR_DATA; /* this file's own fault */
    if (status == SHL_ERR_DATA && errno == ENOENT && !is_ascii(path.text))
        shl_error_append(error, " (if it seems to be there, its accents are spelled otherwise: "
                                "`convmv --nfc` mends names from macOS)");
    if (error && status != SHL_OK)
        error->status = status;
    return status;
}

static shl_status open_kept(shl_value_reader *r, const shl_sample_list *sample_list, shl_text file,
                            int *fd, shl_error *error) {
    for (int i = 0; i < SHL_KEPT_FILES; i++)
        if (r->files[i] == file) {
            *fd = r->fds[i];
            return SHL_OK;
        }
    SHL_TRY(shl_file_open(shl_sample_list_text(sample_list, file), fd, &(uint64_t){0}, error));
    unsigned place = r->opened++ % SHL_KEPT_FILES;
    if (r->files[place])
        close(r->fds[place]);
    r->files[place] = file;
    r->fds[place] = *fd;
    return SHL_OK;
}

static shl_status read_range(int fd, shl_location l, shl_bytes *to, shl_error *error) {
    SHL_TRY(shl_limit_check(SHL_LIMIT_VALUE_BYTES, l.size, error));
    if (!shl_bytes_resize(to, l.size))
        return SHL_FAIL_MEMORY(error);
    return shl_read_at(fd, to->data, l.size, l.offset, error);
}

static shl_status fetch(shl_value_reader *r, const shl_sample_list *sample_list, shl_location l,
                        shl_bytes *to, shl_error *error) {
    int fd;
    bool is_own = l.size == SHL_OWN_FILE;
    SHL_TRY(is_own ? open_own(sample_list, &l, &fd, error)
                   : open_kept(r, sample_list, l.file, &fd, error));
    shl_status status = read_range(fd, l, to, error);
    if (is_own)
        close(fd);
    return status;
}

shl_status shl_location_peek(const shl_sample_list *sample_list, shl_location l, void *to,
                             uint64_t *size, shl_error *error) {
    int fd;
    SHL_TRY(l.size == SHL_OWN_FILE ? open_own(sample_list, &l, &fd, error)
                                   : shl_file_open(shl_sample_list_text(sample_list, l.file), &fd,
                                                   &(uint64_t){0}, error));
    shl_status status = shl_read_at(fd, to, SHL_MIN(*size, l.size), l.offset, error);
    close(fd);
    *size = l.size;
    return status;
}

shl_status shl_location_read_npy(const shl_sample_list *sample_list, shl_location l, shl_npy *npy,
                                 shl_error *error) {
    uint8_t head[SHL_NPY_HEAD_BYTES];
    uint64_t size = sizeof head;
    SHL_TRY(shl_location_peek(sample_list, l, head, &size, error));
    return shl_npy_parse(npy, head, SHL_MIN(size, sizeof head), size, error);
}

shl_status shl_field_of_npy(shl_field *field, const shl_npy *npy, int first_axis, bool is_ragged,
                            shl_error *error) {
    *field = (shl_field){sizeof *field, NULL, is_ragged ? SHL_FIELD_RAGGED : SHL_FIELD_TENSOR,
                         npy->dtype, npy->ndim - first_axis};
    if (field->ndim > SHL_MAX_DIMS)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "%d axes, above the limit of %d; merge some",
                        field->ndim, SHL_MAX_DIMS);
    if (is_ragged && field->ndim == 0)
        return SHL_FAIL(error, SHL_ERR_DATA, "it is one number, which cannot be ragged");
    for (int d = is_ragged; d < field->ndim; d++)
        if ((field->shape[d] = npy->shape[first_axis + d]) == 0)
            return SHL_FAIL(error, SHL_ERR_DATA, "it has an axis of length 0");
    return shl_limit_check(SHL_LIMIT_VALUE_BYTES, shl_field_size(field), error);
}

static void append_shape(shl_error *error, const shl_field *field) {
    shl_error_append(error, "%s (", shl_dtype_name(field->dtype));
    for (int d = 0; d < field->ndim; d++)
        if (field->shape[d])
            shl_error_append(error, "%s%" PRId64, d ? ", " : "", field->shape[d]);
        else
            shl_error_append(error, "any");
    shl_error_append(error, ")");
}

static shl_status take_npy(const shl_bytes *file, const shl_field *field, shl_bytes *value,
                           shl_error *error) {
    shl_npy npy;
    shl_field own;
    SHL_TRY(shl_npy_parse(&npy, file->data, file->size, file->size, error));
    SHL_TRY(shl_field_of_npy(&own, &npy, 0, field->kind == SHL_FIELD_RAGGED, error));
    if (own.dtype != field->dtype || own.ndim != field->ndim ||
        memcmp(own.shape, field->shape, sizeof own.shape) != 0) {
        shl_error_set(error, SHL_ERR_DATA, "it is ");
        append_shape(error, &own);
        shl_error_append(error, ", but the first sample's is ");
        append_shape(error, field);
        if (own.ndim == field->ndim && own.shape[0] != field->shape[0])
            shl_error_append(error, "; if the first axis varies, name the field in --ragged");
        return SHL_ERR_DATA;
    }
    if (!shl_bytes_resize(value, npy.count * shl_dtype_size(npy.dtype)))
        return SHL_FAIL_MEMORY(error);
    shl_npy_copy(&npy, file->data + npy.offset, value->data);
    return SHL_OK;
}

static shl_status take_digits(shl_bytes *file, shl_bytes *value, shl_error *error) {
    shl_bytes_put_text(file, "");
    if (file->failed || !shl_bytes_resize(value, sizeof(int64_t)))
        return SHL_FAIL_MEMORY(error);
    char *text = (char *)file->data, *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || errno || end + strspn(end, " \t\r\n") != text + file->size - 1)
        return SHL_FAIL(error, SHL_ERR_DATA, "'%.40s' is no whole number", text);
    memcpy(value->data, &number, sizeof number);
    return SHL_OK;
}

static shl_status read_row(shl_value_reader *r, const shl_sample_list *sample_list,
                           const shl_listed_field *f, uint64_t index, shl_bytes *value,
                           shl_error *error) {
    shl_location row = {f->row.file, f->row.offset + index * f->row.size, f->row.size};
    SHL_TRY(fetch(r, sample_list, row, f->is_big_endian ? &r->scratch : value, error));
    if (!f->is_big_endian)
        return SHL_OK;
    if (!shl_bytes_resize(value, row.size))
        return SHL_FAIL_MEMORY(error);
    size_t count = row.size / shl_dtype_size(f->field.dtype);
    shl_npy_copy(&(shl_npy){f->field.dtype, true, false, 1, {(int64_t)count}, count},
                 r->scratch.data, value->data);
    return SHL_OK;
}

shl_status shl_value_read(shl_value_reader *r, const shl_sample_list *sample_list, uint64_t index,
                          size_t field, shl_bytes *value, shl_error *error) {
    const shl_listed_field *f = shl_sample_list_field_at(sample_list, field);
    if (f->origin == SHL_FROM_ROWS)
        return read_row(r, sample_list, f, index, value, error);
    shl_listed_sample *sample = shl_sample_list_sample_at(sample_list, index);
    if (f->origin <= SHL_FROM_TEXT) {
        const uint64_t *word = &sample->words[f->word];
        value->size = 0;
        if (f->origin == SHL_FROM_NUMBER)
            shl_bytes_put_u64(value, *word);
        else
            shl_bytes_put(value, shl_sample_list_text(sample_list, *word),
                          strlen(shl_sample_list_text(sample_list, *word)));
        return value->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
    }
    shl_location location = *shl_sample_list_location(sample, f);
    if (f->origin == SHL_FROM_BYTES)
        return fetch(r, sample_list, location, value, error);
    SHL_TRY(fetch(r, sample_list, location, &r->scratch, error));
    return f->origin == SHL_FROM_NPY ? take_npy(&r->scratch, &f->field, value, error)
                                     : take_digits(&r->scratch, value, error);
}
