/* Opening a dataset of files, alone or as one of several processes, and closing it. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "dataset/described/packed.h"

static const shl_files_options defaults = {
    .struct_size = sizeof defaults, .chunk_cache = 256 << 20, .world = 1};

void shl_files_options_init(shl_files_options *options, size_t size) {
    shl_options_export(options, size, &defaults, sizeof defaults);
}

static shl_status list(shl_files *f, const shl_files_options *o, shl_error *error) {
    if (!f || !(f->dataset.name = strdup(o->paths[0])))
        return SHL_FAIL_MEMORY(error);
    SHL_TRY(shl_description_parse(&f->description, o->description, error));
    return o->rank ? SHL_OK
                   : shl_list_files(o->paths, o->path_count, &f->description, &f->catalog.listing,
                                    error);
}

static shl_status scan(shl_files *f, const shl_files_options *o, shl_error *error) {
    shl_catalog *c = &f->catalog;
    SHL_TRY(shl_catalog_list(c, error));
    uint64_t rank = (uint64_t)o->rank, world = (uint64_t)o->world;
    return shl_catalog_scan(c, &f->description, &f->dataset.storage.descriptors,
                            (shl_range){shl_share_start(c->listed, rank, world),
                                        shl_share_start(c->listed, rank + 1, world)},
                            o, &c->records, error);
}

static shl_status add_sources(shl_files *f, shl_error *error) {
    size_t count = f->catalog.files.size / sizeof(shl_listed);
    SHL_TRY(shl_storage_reserve(&f->dataset.storage, count, error));
    for (size_t file = 0; file < count; file++) {
        const shl_listed *listed = shl_catalog_file(&f->catalog, file);
        SHL_TRY(
            shl_storage_add(&f->dataset.storage, listed->path, &listed->stamp->identity, error));
    }
    return SHL_OK;
}

static shl_status set_storage(shl_dataset *dataset, const shl_storage_options *options,
                              shl_error *error) {
    shl_files *f = (shl_files *)dataset;
    for (size_t file = 0; f->packed && file < f->catalog.listed; file++)
        if (f->packed[file] && !f->packed[file]->has_storage)
            SHL_TRY(shl_dataset_set_storage(f->packed[file], options, error));
    uint64_t key = 0;
    for (size_t file = 0; file < dataset->storage.count; file++)
        key =
            shl_hash_more(key, &shl_catalog_file(&f->catalog, file)->stamp->hash, sizeof(uint64_t));
    return shl_storage_configure(&dataset->storage, options, key, error);
}

static void list_parts(shl_dataset *dataset, shl_bytes *all) {
    const shl_files *f = (shl_files *)dataset;
    for (size_t file = 0; f->packed && file < f->catalog.listed; file++)
        if (f->packed[file])
            shl_dataset_list(f->packed[file], all);
}

/* Or else that of all fields. */
static uint64_t mean_if_flat(const shl_files *f, size_t column) {
    const shl_file_field *field = &f->fields[f->description.firsts[column]];
    const shl_found *first = shl_found_in(&f->catalog.variables[field->chooser.spec->variable], 0);
    if (!first->offsets || first->record->longest == 0)
        return f->dataset.info.sample_bytes;
    uint64_t samples = (uint64_t)first->view->form.dims[0];
    return shl_divide_up(first->offsets[samples], samples) *
           (field->choice.size / first->record->longest);
}

/* Inflated, since that is what the chunk cache must hold of a block. Lists lie in the heap, which
 * is taken to be the rest of the files. */
static void measure_samples(shl_files *f) {
    const shl_catalog *c = &f->catalog;
    shl_dataset_info *info = &f->dataset.info;
    uint64_t total = 0;
    bool has_lists = false;
    for (const shl_variable *variable = c->variables; variable < c->variables + c->variable_count;
         variable++)
        for (size_t unit = 0; unit < shl_found_count(variable); unit++) {
            const shl_form *form = shl_found_in(variable, unit)->array.form;
            uint64_t size = form->element_size;
            for (int axis = 0; axis < form->file_rank; axis++)
                size = shl_mul_saturated(size, (uint64_t)form->dims[axis]);
            total = shl_add_saturated(total, size);
            has_lists |= form->varies;
        }
    info->sample_bytes =
        shl_divide_up(has_lists ? SHL_MAX(total, info->bytes) : total, info->samples);
    for (size_t column = 0; column < info->field_count; column++) {
        const shl_column *about = &f->dataset.columns[column];
        f->dataset.traits[column].mean_size =
            about->field.kind == SHL_FIELD_TENSOR
                ? about->max_size
                : SHL_MIN(about->max_size, mean_if_flat(f, column));
    }
}

static shl_status sum_up(shl_files *f, shl_error *error) {
    const shl_catalog *c = &f->catalog;
    shl_dataset_info *info = &f->dataset.info;
    for (int i = 0; i < 2; i++)
        SHL_TRY(shl_description_hash(&f->description, i == 0, &f->hashes[i], error));
    info->shards = c->listed;
    for (size_t file = 0; file < c->listed; file++)
        info->bytes += shl_catalog_file(c, file)->stamp->identity.size;
    size_t longest = 0;
    for (const shl_variable *variable = c->variables; variable < c->variables + c->variable_count;
         variable++)
        for (size_t unit = 0; unit < shl_found_count(variable); unit++) {
            const shl_found *found = shl_found_in(variable, unit);
            const shl_form *form = found->array.form;
            const uint64_t facts[] = {found->record->hash,
                                      shl_catalog_file(c, found->holder)->stamp->identity.size,
                                      form->dtype};
            shl_files_hash(f, facts, sizeof facts);
            shl_files_hash(f, form->dims, sizeof form->dims);
            if (form->is_packed)
                shl_files_hash(f, (double[]){form->packing.scale, form->packing.offset},
                               2 * sizeof(double));
            longest = SHL_MAX(longest, strlen(shl_catalog_file(c, found->file)->path) +
                                           strlen(found->group));
            longest = form->route == SHL_ROUTE_SHARDS ? SHL_LONGEST_NAME : longest;
            for (size_t i = 0;
                 form->has_chunk_files && !form->member_offset && i < found->record->holders; i++)
                info->bytes += shl_catalog_file(c, found->holder + i)->stamp->identity.size;
            if (form->route == SHL_ROUTE_LIBRARY && !f->fallback)
                SHL_TRY(shl_fallback_open(&f->dataset.storage.descriptors, &f->fallback, error));
        }
    f->dataset.columns[info->field_count].max_size =
        SHL_MIN(longest + 1 + 24 * (size_t)f->description.sample_axes +
                    32 * (size_t)f->description.patch.is_grid,
                SHL_LONGEST_NAME);
    return SHL_OK;
}

static void warn_of_other_files(shl_files *f) {
    const shl_catalog *c = &f->catalog;
    if (c->others.size)
        shl_dataset_warn(
            &f->dataset,
            "passed over %zu of %zu files, such as %s, which hold none of the datasets "
            "that were asked for; a pattern can leave them out",
            c->others.size / sizeof(size_t), c->listed,
            shl_catalog_file(c, *(const size_t *)c->others.data)->path);
}

static shl_status choose_slab(shl_files *f, const shl_files_options *o, shl_error *error) {
    const shl_description *d = &f->description;
    shl_dataset_info *info = &f->dataset.info;
    if (o->same_slab && (o->slab < 0 || o->slab >= d->slabs))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "there is no slab %d: the description's \"slabs\" make %d", o->slab,
                        (int)d->slabs);
    f->dataset.has_same_slab = o->same_slab;
    info->slabs = o->slab < 0 ? 1 : (int32_t)d->slabs;
    info->slab = o->slab < 0 ? 0 : o->slab % info->slabs;
    if (!(f->fields = calloc(d->field_count, sizeof *f->fields)))
        return SHL_FAIL_MEMORY(error);
    for (size_t i = 0; i < d->field_count; i++)
        f->fields[i].chooser = (shl_chooser){d, &d->fields[i], o->slab < 0 ? -1 : info->slab};
    return SHL_OK;
}

static shl_status build(shl_files *f, const shl_files_options *o, shl_error *error) {
    shl_dataset *dataset = &f->dataset;
    SHL_TRY(shl_catalog_read(&f->catalog, &f->description, error));
    warn_of_other_files(f);
    SHL_TRY(shl_files_view_flat_arrays(f, error));
    SHL_TRY(shl_files_choose_lead(f, error));
    SHL_TRY(shl_dataset_add_columns(dataset, f->description.column_count, error));
    SHL_TRY(sum_up(f, error)); /* first, so that aligning leaves the fingerprint alone */
    SHL_TRY(shl_files_align(f, error));
    SHL_TRY(choose_slab(f, o, error));
    SHL_TRY(shl_files_find_coordinates(f, error));
    SHL_TRY(shl_files_join_times(f, error));
    SHL_TRY(shl_files_number_samples(f, error));
    SHL_TRY(shl_files_make_fields(f, error));
    SHL_TRY(shl_files_open_packed(f, error));
    dataset->info.fingerprint = f->hashes[0];
    dataset->state_fingerprint = f->hashes[1];
    measure_samples(f);
    SHL_TRY(shl_files_make_caches(f, o->chunk_cache, error));
    SHL_TRY(add_sources(f, error));
    return shl_dataset_finish(dataset, error);
}

/* The files have no checksums of ours, so this reads that share of the samples. */
static shl_status verify(shl_dataset *dataset, uint64_t share, shl_error *error) {
    const shl_dataset_info *info = &dataset->info;
    shl_reader *reader;
    shl_bytes value = {0};
    shl_status status = shl_reader_open(dataset, &reader, error);
    shl_reader_confirm_later(reader);
    for (uint64_t id = shl_share_start(info->samples, share, info->shards);
         status == SHL_OK && id < shl_share_start(info->samples, share + 1, info->shards); id++)
        for (size_t column = 0; status == SHL_OK && column < info->field_count; column++)
            status = shl_reader_load_whole(reader, id, column, &value, error);
    status = shl_reader_confirm(reader, status, error);
    shl_bytes_free(&value);
    shl_reader_close(reader);
    return status;
}

static void free_files(shl_dataset *dataset) {
    shl_files *f = (shl_files *)dataset;
    shl_fallback_close(f->fallback);
    for (size_t file = 0; f->packed && file < f->catalog.listed; file++)
        shl_dataset_close(f->packed[file]);
    free((void *)f->packed);
    for (size_t i = 0; f->fields && i < f->description.field_count; i++)
        shl_scaling_free(&f->fields[i].scaling);
    free(f->fields);
    free(f->units);
    free(f->extents);
    shl_foreground_free(f->foreground);
    shl_catalog_free(&f->catalog);
    shl_description_free(&f->description);
}

static shl_status start(shl_files *f, const shl_files_options *options, shl_error *error) {
    shl_files_options o = defaults;
    SHL_TRY(shl_options_import(&o, sizeof o, options, "shl_files_options", error));
    SHL_TRY(shl_options_check_reserved(o.reserved, "shl_files_options", error));
    if (!o.paths || !o.path_count || !o.paths[0] || !o.description)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT, "files need at least one path, and a description");
    if (o.rank < 0 || o.rank >= o.world || (o.world > 1 && !o.exchange))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "there is no rank %d of %d, or no exchange between them", o.rank, o.world);
    SHL_TRY(shl_files_share(f, &o, list(f, &o, error), f ? &f->catalog.listing : &(shl_bytes){0},
                            error));
    SHL_TRY(shl_files_share(f, &o, scan(f, &o, error), &f->catalog.records, error));
    return build(f, &o, error);
}

shl_status shl_dataset_open_files(const shl_files_options *options, shl_dataset **dataset,
                                  shl_error *error) {
    static const shl_dataset_ops ops = {shl_files_open_reader,
                                        shl_files_close_reader,
                                        shl_files_load,
                                        shl_files_blame,
                                        verify,
                                        free_files,
                                        set_storage,
                                        .list_parts = list_parts};
    if (!dataset)
        return SHL_FAIL_NULL(error);
    *dataset = shl_dataset_make(sizeof(shl_files), &ops);
    shl_error local;
    if (start((shl_files *)*dataset, options, &local) == SHL_OK)
        return SHL_OK;
    shl_dataset_close(*dataset);
    *dataset = NULL;
    return shl_error_copy(error, &local);
}
