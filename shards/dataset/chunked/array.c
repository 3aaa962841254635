/* Measures of a form. */
#include "dataset/chunked/array.h"

#include "base/size.h"

uint64_t shl_form_chunk_count(const shl_form *form) {
    uint64_t count = 1;
    for (int axis = 0; axis < form->file_rank; axis++)
        count = shl_mul_saturated(count, (size_t)shl_form_grid(form, axis));
    return count;
}

size_t shl_form_chunk_size(const shl_form *form) {
    size_t size = form->element_size;
    for (int axis = 0; axis < form->file_rank; axis++)
        size = shl_mul_saturated(size, (size_t)form->chunk[axis]);
    return size;
}

void shl_form_strides(const shl_form *form, const int64_t *counts, ptrdiff_t *strides) {
    ptrdiff_t stride = (ptrdiff_t)shl_dtype_size(form->dtype);
    for (int axis = form->rank - 1; axis >= 0; axis--) {
        strides[axis] = axis + 1 == form->file_rank ? (ptrdiff_t)form->element_size : stride;
        stride = strides[axis] * (axis < form->file_rank ? counts[axis] : form->dims[axis]);
    }
}
