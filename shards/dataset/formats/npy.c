/* A .npy file, as a store of one array. */
#include "array/npy.h"
#include "dataset/formats/store.h"
#include "dataset/formats/stored_array.h"

typedef struct npy_store {
    shl_store store; /* first */
    shl_bytes head, members;
} npy_store;

static shl_status open_npy(shl_store *store, shl_error *error) {
    npy_store *s = (npy_store *)store;
    SHL_TRY(shl_store_read_head(store, "\x93NUMPY", SHL_NPY_HEAD_BYTES, &s->head, error));
    s->members.size = 0;
    return shl_npy_list(&s->members, s->head.data, s->head.size, store->identity.size, error);
}

static void free_npy(shl_store *store) {
    shl_bytes_free(&((npy_store *)store)->head);
    shl_bytes_free(&((npy_store *)store)->members);
}

static shl_status list(shl_store *store, shl_bytes *arrays, shl_bytes *groups, shl_error *error) {
    shl_store_list_own_name(store, arrays);
    return SHL_OK;
}

static shl_status find_member(const npy_store *s, const char *name, shl_stored_array *array,
                              const shl_npy **npy, shl_error *error) {
    const shl_npy_member *members = (const shl_npy_member *)s->members.data;
    for (size_t i = 0; i < s->members.size / sizeof *members; i++) {
        *npy = &members[i].npy;
        if (strcmp(members[i].name, name ? name : "") == 0)
            return members[i].holds_numbers
                       ? SHL_OK
                       : SHL_FAIL(error, SHL_ERR_UNSUPPORTED, SHL_NPY_NO_NUMBERS);
        if (*members[i].name)
            shl_bytes_put_text(&array->members, members[i].name);
    }
    return shl_refuse_member(array, name, error);
}

static shl_status find(shl_store *store, const shl_wanted *wanted, shl_stored_array *array,
                       shl_error *error) {
    if (!shl_store_answers_to(store, wanted))
        return SHL_END;
    const shl_npy *npy = &(shl_npy){0};
    SHL_TRY(find_member((npy_store *)store, wanted->member, array, &npy, error));
    shl_form *form = &array->form;
    SHL_TRY(shl_form_set_axes(form, (size_t)(npy->ndim - npy->member_ndim), npy->shape, error));
    for (int axis = form->file_rank; axis < npy->ndim; axis++)
        SHL_TRY(shl_form_add_axis(form, (uint64_t)npy->shape[axis], error));
    SHL_TRY(shl_form_set_type(form, npy->dtype, npy->is_big_endian, error));
    form->element_size = npy->record_size ? npy->record_size : form->element_size;
    form->member_offset = npy->offset_in_record;
    if (npy->is_fortran)
        shl_form_set_fortran_order(form);
    SHL_TRY(shl_form_check(form, error));
    shl_bytes_put(&array->chunks, &(shl_chunk){npy->offset - npy->offset_in_record},
                  sizeof(shl_chunk));
    return wanted->is_form_only ? SHL_OK
                                : shl_stored_array_sample(array, store, &store->input, error);
}

const shl_format shl_npy_format = {sizeof(npy_store), open_npy, list, find, .free = free_npy};
