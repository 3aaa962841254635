/* Matches numbers with the channels that a field delivers. */
#include "dataset/described/normalise.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "dataset/described/numbers.h"

/* The place among the selected indices, or -1 for padding. */
static int64_t selected_at(const shl_axis_read *axis, int64_t place) {
    int64_t i = place + axis->shift, count = axis->indices.count;
    i = axis->wraps ? (i % count + count) % count : i;
    return i >= 0 && i < count ? i : -1;
}

int64_t shl_index_shown(const shl_axis_read *axis, int64_t place) {
    int64_t i = selected_at(axis, place);
    return i < 0 ? -1 : shl_index_at(&axis->indices, i);
}

/* Numbers go by the channels that their file names; or there is one for all, for each of the
 * array's channels, or for each selected one. */
static shl_status pick(const shl_numbers *n, const shl_choice *c, int64_t place, double *value,
                       shl_error *error) {
    const double *values = (const double *)n->values.data;
    int64_t count = (int64_t)(n->values.size / sizeof *values), at = 0;
    if (n->axis && (c->channel_axis < 0 || n->axis != c->channel_from_end))
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "its numbers run along axis %" PRId64
                        ", which is not the field's \"channel_axis\"",
                        n->axis);
    if (c->channel_axis < 0 && count != 1)
        return SHL_FAIL(error, SHL_ERR_ARGUMENT,
                        "it has %" PRId64 " numbers; give the field a \"channel_axis\"", count);
    const shl_axis_read *axis = c->channel_axis < 0 ? NULL : &c->axes[c->channel_axis];
    int64_t channel = axis ? shl_index_shown(axis, place) : -1;
    if (channel >= 0 && n->channels.size) {
        int64_t named = (int64_t)(n->channels.size / sizeof channel);
        while (at < named && ((const int64_t *)n->channels.data)[at] != channel)
            at++;
        if (at == named)
            return SHL_FAIL(error, SHL_ERR_DATA, "it has no number for channel %" PRId64, channel);
    } else if (axis && count != 1) {
        if (count != c->stored_channels && count != axis->indices.count)
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "it has %" PRId64 " numbers, but there are %" PRId64
                            " channels, with %" PRId64 " selected",
                            count, c->stored_channels, axis->indices.count);
        at = channel < 0 ? 0 : count == c->stored_channels ? channel : selected_at(axis, place);
    }
    *value = values[at];
    return isfinite(*value)
               ? SHL_OK
               : SHL_FAIL(error, SHL_ERR_DATA, "its number %" PRId64 " is not finite", at);
}

static const char *const names[2][2] = {{"mean", "std"}, {"min", "max"}};

/* A channel that never changes is only moved. */
static shl_status fill(shl_scaling *scaling, const shl_numbers numbers[2], bool by_range,
                       const shl_choice *c, shl_error *error) {
    if (!shl_scaling_init(scaling,
                          c->channel_axis < 0 ? 1 : (size_t)c->axes[c->channel_axis].length))
        return SHL_FAIL_MEMORY(error);
    for (size_t place = 0; place < scaling->channels; place++) {
        double pair[2] = {0};
        for (int i = 0; i < 2; i++)
            SHL_TRY(SHL_WITHIN(pick(&numbers[i], c, (int64_t)place, &pair[i], error), error,
                               "\"%s\": ", names[by_range][i]));
        double width = by_range ? pair[1] - pair[0] : pair[1];
        if (width < 0)
            return SHL_FAIL(error, SHL_ERR_DATA,
                            "a deviation is negative, or a maximum below its minimum");
        shl_scaling_set(scaling, place, pair[0], width > 0 ? 1 / width : 1);
    }
    return SHL_OK;
}

shl_status shl_make_scaling(shl_scaling *scaling, const shl_field_spec *spec,
                            const shl_choice *choice, uint64_t hashes[2], shl_error *error) {
    const json_t *json = spec->normalise;
    bool by_range = json_object_get(json, "min") != NULL;
    shl_numbers numbers[2] = {0};
    shl_status status = SHL_OK;
    for (int i = 0; i < 2 && status == SHL_OK; i++) {
        const char *key = names[by_range][i];
        const json_t *given = json_is_string(json) ? json : json_object_get(json, key);
        if (!given || json_object_size(json) > 2)
            status = SHL_FAIL(error, SHL_ERR_ARGUMENT,
                              "it must have \"mean\" and \"std\", or \"min\" and \"max\", or name "
                              "a file of statistics");
        else
            status = shl_numbers_read(&numbers[i], given, spec->name, key, error);
        for (uint64_t *hash = hashes; hash < hashes + 2; hash++) {
            *hash = shl_hash_more(*hash + by_range, numbers[i].values.data, numbers[i].values.size);
            *hash = shl_hash_more(*hash, numbers[i].channels.data, numbers[i].channels.size);
        }
    }
    if (status == SHL_OK)
        status = fill(scaling, numbers, by_range, choice, error);
    shl_numbers_free(&numbers[0]);
    shl_numbers_free(&numbers[1]);
    return SHL_WITHIN(status, error, "\"normalise\": ");
}
