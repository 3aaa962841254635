/* How an array is cut into chunks, and what is done to each before it is stored. */
#include "dataset/chunked/filters.h"
#include "dataset/zarr/zarr.h"

static shl_status refuse(const json_t *codec, const char *why, shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_UNSUPPORTED,
                    "its codec \"%.60s\" %s; store it anew with Blosc, zstd or gzip",
                    shl_zarr_name(codec), why);
}

static shl_status add_filter(shl_form *form, const json_t *codec, shl_error *error) {
    static const struct {
        const char *name;
        int id;
    } filters[] = {{"blosc", SHL_FILTER_BLOSC},
                   {"zstd", SHL_FILTER_ZSTD},
                   {"gzip", SHL_FILTER_GZIP},
                   {"zlib", SHL_FILTER_DEFLATE},
                   {"lz4", SHL_FILTER_SIZED_LZ4},
                   {"crc32c", SHL_FILTER_CRC32C},
                   {"fletcher32", SHL_FILTER_FLETCHER32},
                   {"shuffle", SHL_FILTER_SHUFFLE}};
    shl_filter_use use = {0};
    for (size_t i = 0; i < SHL_COUNT(filters); i++)
        use.id = strcmp(filters[i].name, shl_zarr_name(codec)) == 0 ? filters[i].id : use.id;
    const json_t *size = shl_zarr_setting(codec, "elementsize");
    if (use.id == SHL_FILTER_SHUFFLE)
        use.parameters[0] = size ? (unsigned)json_integer_value(size) : 4;
    if (!use.id || shl_zarr_is(shl_zarr_setting(codec, "location"), "start") ||
        form->filter_count == SHL_MAX_FILTERS)
        return refuse(codec, "is none that Shardline undoes", error);
    if (!shl_filter_can_undo(&use))
        return refuse(codec, "needs a library that this build lacks", error);
    form->filters[form->filter_count++] = use;
    return SHL_OK;
}

static shl_status read_order(shl_form *form, const json_t *codec, shl_error *error) {
    int64_t order[SHL_MAX_RANK] = {0};
    unsigned seen = 0;
    if (form->is_transposed)
        return refuse(codec, "comes twice", error);
    SHL_TRY(shl_zarr_read_lengths(shl_zarr_setting(codec, "order"), "order",
                                  (size_t)form->file_rank, 0, order, error));
    for (int place = 0; place < form->file_rank; place++) {
        seen |= 1U << (form->order[place] = (uint8_t)SHL_MIN(order[place], SHL_MAX_RANK));
        form->is_transposed |= order[place] != place;
    }
    return seen + 1 == 1U << form->file_rank
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "its \"order\" must have each axis once");
}

/* Rounding leaves nothing to undo. */
static shl_status read_codec(shl_zarr_array *z, const json_t *codec, shl_error *error) {
    const char *name = shl_zarr_name(codec);
    const json_t *stored_type = shl_zarr_setting(codec, "astype");
    if (strcmp(name, "transpose") == 0)
        return read_order(&z->array->form, codec, error);
    if (strcmp(name, "bytes") == 0)
        z->is_big_endian = shl_zarr_is(shl_zarr_setting(codec, "endian"), "big");
    else if (strcmp(name, "vlen-utf8") == 0)
        z->text = SHL_ZARR_UTF8;
    else if (strcmp(name, "sharding_indexed") == 0)
        return refuse(codec, "must be the only one, with the others within it", error);
    else if (strcmp(name, "bitround") != 0 &&
             (strcmp(name, "quantize") != 0 ||
              (json_is_string(stored_type) &&
               !json_equal(stored_type, shl_zarr_setting(codec, "dtype")))))
        return add_filter(&z->array->form, codec, error);
    return SHL_OK;
}

static shl_status read_list(shl_zarr_array *z, const json_t *codecs, shl_error *error) {
    if (!json_is_array(codecs) && !(z->is_version_2 && (!codecs || json_is_null(codecs))))
        return SHL_FAIL(error, SHL_ERR_DATA, "its \"%s\" must be a list",
                        z->is_version_2 ? "filters" : "codecs");
    for (size_t i = 0; i < json_array_size(codecs); i++)
        SHL_TRY(read_codec(z, json_array_get(codecs, i), error));
    return SHL_OK;
}

static shl_status read_sharding(shl_zarr_array *z, const json_t *codec, shl_error *error) {
    shl_form *form = &z->array->form;
    int64_t shard[SHL_MAX_RANK];
    memcpy(shard, form->chunk, sizeof shard);
    SHL_TRY(shl_zarr_read_lengths(shl_zarr_setting(codec, "chunk_shape"), "chunk_shape",
                                  (size_t)form->file_rank, 1, form->chunk, error));
    for (int axis = 0; axis < form->file_rank; axis++)
        if ((z->block[axis] = shard[axis] / form->chunk[axis]) * form->chunk[axis] != shard[axis])
            return SHL_FAIL(error, SHL_ERR_DATA, "its shards hold no whole number of chunks");
    z->is_sharded = true;
    z->index.is_first = shl_zarr_is(shl_zarr_setting(codec, "index_location"), "start");
    const json_t *of_index = shl_zarr_setting(codec, "index_codecs");
    for (size_t i = 0; i < json_array_size(of_index); i++) {
        const json_t *own = json_array_get(of_index, i);
        if (i > 1 || strcmp(shl_zarr_name(own), i ? "crc32c" : "bytes") != 0)
            return refuse(own, "is none that Shardline undoes on an index", error);
        z->index.is_big_endian |= shl_zarr_is(shl_zarr_setting(own, "endian"), "big");
        z->index.has_checksum = i == 1;
    }
    return read_list(z, shl_zarr_setting(codec, "codecs"), error);
}

static shl_status read_version_2(shl_zarr_array *z, shl_error *error) {
    shl_form *form = &z->array->form;
    const json_t *order = json_object_get(z->metadata, "order"),
                 *compressor = json_object_get(z->metadata, "compressor");
    SHL_TRY(shl_zarr_read_lengths(json_object_get(z->metadata, "chunks"), "chunks",
                                  (size_t)form->file_rank, 1, form->chunk, error));
    if (shl_zarr_is(order, "F"))
        shl_form_set_fortran_order(form);
    else if (!shl_zarr_is(order, "C"))
        return SHL_FAIL(error, SHL_ERR_DATA, "its \"order\" must be C or F");
    SHL_TRY(read_list(z, json_object_get(z->metadata, "filters"), error));
    return !compressor || json_is_null(compressor) ? SHL_OK : add_filter(form, compressor, error);
}

shl_status shl_zarr_read_codecs(shl_zarr_array *z, shl_error *error) {
    shl_form *form = &z->array->form;
    form->is_chunked = form->has_chunk_files = true;
    for (int axis = 0; axis < form->file_rank; axis++)
        z->block[axis] = 1;
    if (z->is_version_2)
        return read_version_2(z, error);
    const json_t *grid = json_object_get(z->metadata, "chunk_grid"),
                 *codecs = json_object_get(z->metadata, "codecs");
    if (strcmp(shl_zarr_name(grid), "regular") != 0)
        return SHL_FAIL(error, SHL_ERR_UNSUPPORTED, "its \"chunk_grid\" is not regular");
    SHL_TRY(shl_zarr_read_lengths(shl_zarr_setting(grid, "chunk_shape"), "chunk_shape",
                                  (size_t)form->file_rank, 1, form->chunk, error));
    if (json_array_size(codecs) == 1 &&
        strcmp(shl_zarr_name(json_array_get(codecs, 0)), "sharding_indexed") == 0)
        return read_sharding(z, json_array_get(codecs, 0), error);
    return read_list(z, codecs, error);
}
