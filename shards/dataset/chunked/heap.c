/* A collection is a header and a chain of objects, each with a header of the same size. */
#include "dataset/chunked/heap.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"

enum {
    WINDOW = 4096 /* also the least size of a collection */
};

typedef struct header {
    uint8_t start[8]; /* a collection's signature, or an object's index */
    uint64_t size;    /* of a collection with its header, or of an object without */
} header;

shl_status shl_references_read(shl_array_reader *r, const shl_array_read *how,
                               const shl_hyperslab *slab, shl_reference *references,
                               shl_error *error) {
    shl_form bytes = *how->array->form;
    bytes.dtype = SHL_U8;
    bytes.dims[bytes.rank] = bytes.chunk[bytes.rank] = SHL_REFERENCE_SIZE;
    bytes.rank++;
    shl_array array = *how->array;
    array.form = &bytes;
    shl_array_read read = shl_array_read_of(&array, slab, references);
    read.input = how->input;
    read.cache = how->cache;
    return shl_array_gather(r, &read, error);
}

shl_status shl_heap_find(shl_array_reader *r, const shl_input *input, const shl_form *form,
                         shl_reference reference, uint64_t *address, shl_error *error) {
    uint8_t window[WINDOW];
    uint64_t start = SHL_MIN(shl_add_saturated(form->base, reference.address), INT64_MAX / 2);
    SHL_TRY(shl_input_read(input, window, WINDOW, start, error));
    r->bytes_read += WINDOW;
    header collection, object;
    memcpy(&collection, window, sizeof collection);
    uint64_t end =
        memcmp(collection.start, "GCOL\1", 5) ? 0 : SHL_MIN(collection.size, INT64_MAX / 4);
    for (uint64_t at = sizeof collection, held = 0, size = WINDOW; at + sizeof object <= end;) {
        if (at + sizeof object > held + size) {
            size = SHL_MIN(WINDOW, end - at);
            SHL_TRY(shl_input_read(input, window, size, start + (held = at), error));
            r->bytes_read += size;
        }
        memcpy(&object, window + (at - held), sizeof object);
        at += sizeof object;
        uint32_t index = object.start[0] | (uint32_t)object.start[1] << 8;
        if (index == 0 || object.size > end - at) /* 0 is the free space at its end */
            break;
        if (index == reference.index &&
            object.size == reference.count * shl_dtype_size(form->dtype)) {
            *address = start + at;
            return SHL_OK;
        }
        at += shl_round_up(object.size, 8);
    }
    return SHL_FAIL(error, SHL_ERR_DATA, "the heap at byte %" PRIu64 " is damaged", start);
}
