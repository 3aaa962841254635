/* Passes what each rank has found out to all, while they open files together. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "dataset/described/files.h"

/* Goes before what a rank contributes, and takes its place if it has failed. */
typedef struct envelope {
    uint64_t status, size;
    uint64_t description; /* a hash, since records mean nothing under another */
} envelope;

static shl_status open_envelopes(shl_value all, int world, shl_bytes *joined, shl_error *error) {
    joined->size = 0;
    const uint8_t *at = all.data, *end = at + all.size;
    uint64_t first = 0;
    for (int rank = 0; rank < world; rank++) {
        envelope e = {0, UINT64_MAX};
        if ((size_t)(end - at) >= sizeof e)
            memcpy(&e, at, sizeof e);
        if (shl_add_saturated(e.size, sizeof e) > (size_t)(end - at))
            return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                            "the exchange gave less than all ranks' bytes");
        at += sizeof e;
        if (e.status != SHL_OK)
            return SHL_FAIL(error, (shl_status)e.status, "%.*s", (int)e.size, (const char *)at);
        first = rank ? first : e.description;
        if (e.description != first)
            return SHL_FAIL(error, SHL_ERR_MISMATCH,
                            "ranks disagree on the description (by its hash): rank 0 has %" PRIu64
                            " and rank %d has %" PRIu64,
                            first, rank, e.description);
        shl_bytes_put(joined, at, e.size);
        at += e.size;
    }
    return joined->failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
}

/* Ranks may spell it differently, and name their own copies of other files. */
static shl_status hash_for_records(const shl_description *d, uint64_t *hash, shl_error *error) {
    SHL_TRY(shl_description_hash(d, true, hash, error));
    *hash += d->aligns;
    for (size_t i = 0; i < d->field_count; i++) {
        const shl_field_spec *field = &d->fields[i];
        *hash = shl_hash_more(*hash + field->variable, field->name, strlen(field->name));
    }
    for (size_t i = 0; i < d->variable_count; i++)
        *hash = shl_hash_more(*hash, &(bool){d->variables[i].files != NULL}, sizeof(bool));
    return SHL_OK;
}

shl_status shl_files_share(const shl_files *f, const shl_files_options *o, shl_status status,
                           shl_bytes *bytes, shl_error *error) {
    if (o->world == 1)
        return status;
    shl_bytes mine = {0};
    envelope head = {SHL_OK, bytes->size};
    if (status == SHL_OK)
        status = hash_for_records(&f->description, &head.description, error);
    if (status == SHL_OK) {
        shl_bytes_put(&mine, &head, sizeof head);
        shl_bytes_put(&mine, bytes->data, bytes->size);
        status = mine.failed ? SHL_FAIL_MEMORY(error) : SHL_OK;
    }
    struct {
        envelope head;
        char message[sizeof error->message];
    } failure = {{status, status == SHL_OK ? 0 : strlen(error->message)}};
    memcpy(failure.message, error->message, failure.head.size);
    shl_value all, value = status == SHL_OK
                               ? (shl_value){mine.data, mine.size}
                               : (shl_value){&failure, sizeof(envelope) + failure.head.size};
    status = o->exchange(o->exchange_context, value, &all, error);
    shl_bytes_free(&mine);
    return status == SHL_OK ? open_envelopes(all, o->world, bytes, error) : status;
}
