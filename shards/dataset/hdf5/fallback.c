/* A ring of open datasets, under one lock: HDF5's own would let no two calls overlap anyway. */
#include "dataset/hdf5/fallback.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/hdf5/opened.h"

enum {
    KEPT = 8
};

typedef struct kept {
    const shl_array *array;
    shl_opened opened;
} kept;

struct shl_fallback {
    pthread_mutex_t lock;
    shl_session session;
    kept ring[KEPT];
    size_t hand;
};

bool shl_hdf5_is_thread_safe(void) {
    hbool_t is_safe = false;
    H5is_library_threadsafe(&is_safe);
    return is_safe;
}

shl_status shl_fallback_open(shl_descriptors *descriptors, shl_fallback **fallback,
                             shl_error *error) {
    shl_fallback *f = *fallback = malloc(sizeof *f);
    if (!f)
        return SHL_FAIL_MEMORY(error);
    *f = (shl_fallback){PTHREAD_MUTEX_INITIALIZER};
    shl_status status;
    SHL_H5_QUIETLY(status = shl_session_open(&f->session, descriptors, error));
    return status;
}

static void close_all(shl_fallback *f) {
    for (size_t i = 0; i < KEPT; i++)
        shl_opened_close(&f->ring[i].opened);
    shl_session_close(&f->session);
}

void shl_fallback_close(shl_fallback *f) {
    if (!f)
        return;
    SHL_H5_QUIETLY(close_all(f));
    free(f);
}

/* A dataset keeps its file open. */
static shl_status open_anew(const shl_fallback_target *t, shl_opened *o, shl_error *error) {
    hid_t file;
    SHL_TRY(shl_session_open_file(&t->fallback->session, t->file, &file, error));
    hid_t group = H5Gopen2(file, *t->group ? t->group : "/", H5P_DEFAULT);
    shl_status status = shl_opened_init(
        o, &t->fallback->session, group,
        &(shl_wanted){"", t->path, t->member, true, !t->array->form->is_short}, error);
    H5Gclose(group);
    H5Fclose(file);
    const shl_form *was = t->array->form;
    if (status == SHL_END ||
        (status == SHL_OK &&
         (memcmp(o->form.dims, was->dims, sizeof was->dims) != 0 || o->form.dtype != was->dtype ||
          o->form.swaps != was->swaps || o->form.varies != was->varies)))
        return SHL_FAIL(error, SHL_ERR_DATA, "it has changed since it was opened");
    return status;
}

static shl_status read_kept(const shl_fallback_target *t, const shl_hyperslab *slab, void *to,
                            shl_bytes *values, shl_error *error) {
    shl_fallback *f = t->fallback;
    kept *k = f->ring;
    while (k < f->ring + KEPT && k->array != t->array)
        k++;
    if (k == f->ring + KEPT) {
        k = &f->ring[f->hand++ % KEPT];
        k->array = NULL;
        shl_opened_close(&k->opened);
        SHL_TRY(open_anew(t, &k->opened, error));
        k->array = t->array;
    }
    return values ? shl_opened_read_lists(&k->opened, slab, values, &(uint64_t){0}, error)
                  : shl_opened_read(&k->opened, slab, to, error);
}

static shl_status fetch(const shl_fallback_target *t, const shl_hyperslab *slab, void *to,
                        shl_bytes *values, shl_error *error) {
    shl_status status;
    pthread_mutex_lock(&t->fallback->lock);
    SHL_H5_QUIETLY(status = read_kept(t, slab, to, values, error));
    pthread_mutex_unlock(&t->fallback->lock);
    return status;
}

shl_status shl_fallback_fetch(void *target, const shl_hyperslab *slab, void *to, shl_error *error) {
    return fetch(target, slab, to, NULL, error);
}

shl_status shl_fallback_fetch_list(const shl_fallback_target *target, const shl_hyperslab *slab,
                                   shl_bytes *values, shl_error *error) {
    return fetch(target, slab, NULL, values, error);
}
