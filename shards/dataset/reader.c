/* One thread's way into a dataset. */
#include "dataset/dataset.h"

enum {
    LONGEST_LIST = 1 << 16 /* of unconfirmed sources, in bytes */
};

static shl_status open_reader(shl_dataset *dataset, bool for_loading, shl_reader **reader,
                              shl_error *error) {
    *reader = NULL;
    shl_status status = dataset->ops->open_reader(dataset, for_loading, reader, error);
    if (*reader) {
        (*reader)->dataset = dataset;
        (*reader)->io = &(*reader)->own;
        dataset->readers++;
    }
    return status;
}

shl_status shl_reader_open(shl_dataset *dataset, shl_reader **reader, shl_error *error) {
    return open_reader(dataset, true, reader, error);
}

shl_status shl_reader_open_dry(shl_dataset *dataset, shl_reader **reader, shl_error *error) {
    return open_reader(dataset, false, reader, error);
}

void shl_reader_close(shl_reader *reader) {
    if (!reader)
        return;
    reader->dataset->readers--;
    shl_io_free(&reader->own);
    shl_bytes_free(&reader->unconfirmed);
    reader->dataset->ops->close_reader(reader);
}

/* A staged copy may be damaged, and the page cache may have kept damage that was mended since. */
static shl_status try_twice(shl_reader *reader, const shl_load *load, size_t *size,
                            shl_error *error) {
    const shl_dataset *d = reader->dataset;
    uint64_t before = reader->bytes_read;
    shl_status status = d->ops->load(reader, load, size, error);
    if (status != SHL_ERR_DATA || d->storage.count == 0 ||
        !(d->has_cache || d->storage.sources[0]->next))
        return status;
    reader->bytes_read = before;
    reader->io->mode.bypasses_caches = true;
    status = d->ops->load(reader, load, size, error);
    reader->io->mode.bypasses_caches = false;
    return status;
}

void shl_reader_confirm_later(shl_reader *reader) {
    if (reader)
        reader->io->mode.unconfirmed = &reader->unconfirmed;
}

shl_status shl_reader_confirm(shl_reader *reader, shl_status status, shl_error *error) {
    if (!reader)
        return status;
    shl_error changed;
    reader->io->mode.unconfirmed = NULL;
    return shl_sources_confirm(&reader->unconfirmed, reader->io, &changed) == SHL_OK
               ? status
               : shl_error_copy(error, &changed);
}

shl_status shl_reader_load(shl_reader *reader, shl_load load, size_t *size, shl_error *error) {
    if (reader->unconfirmed.size > LONGEST_LIST) {
        SHL_TRY(shl_reader_confirm(reader, SHL_OK, error));
        shl_reader_confirm_later(reader);
    }
    if (reader->io->mode.unconfirmed)
        return try_twice(reader, &load, size, error);
    shl_reader_confirm_later(reader);
    return shl_reader_confirm(reader, try_twice(reader, &load, size, error), error);
}

bool shl_reader_note(shl_reader *reader, shl_load load, shl_bytes *reads) {
    if (!shl_dataset_has_sources(reader->dataset))
        return true;
    load.capacity = SIZE_MAX;
    reader->io->mode = (shl_io_mode){.wanted = reads, .is_dry = true};
    shl_status status = shl_reader_load(reader, load, &(size_t){0}, NULL);
    reader->io->mode = (shl_io_mode){0};
    return status == SHL_OK;
}

shl_status shl_reader_load_whole(shl_reader *reader, uint64_t id, size_t column, shl_bytes *value,
                                 shl_error *error) {
    if (!shl_bytes_resize(value, reader->dataset->columns[column].max_size))
        return SHL_FAIL_MEMORY(error);
    return shl_reader_load(reader, (shl_load){id, column, value->data, value->size}, &value->size,
                           error);
}
