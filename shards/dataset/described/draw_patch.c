/* Places a row's patch, for which it may have to look through the sample's labels. */
#include <math.h>

#include "dataset/described/gather.h"

enum {
    VALUES_AT_A_TIME = 1 << 20
};

/* The labels of the first step, as f32 in the order of the array's axes. */
typedef struct search {
    shl_files_reader *reader;
    shl_field_spec spec; /* the labels', without what shapes and scales them */
    shl_file_field field;
    const shl_form *form;
    shl_choice whole;
} search;

static const shl_file_field *find_labels(const shl_files *f) {
    const shl_file_field *labels = f->fields;
    while (strcmp(labels->chooser.spec->name, f->description.patch.foreground) != 0)
        labels++;
    return labels;
}

static int64_t offset_of(const shl_files_reader *r, const shl_field_spec *spec) {
    return shl_index_at(&spec->offsets, 0) * r->drawn.step_size;
}

static shl_status begin_search(search *s, const shl_file_field *labels, shl_error *error) {
    const shl_files *f = (const shl_files *)s->reader->common.dataset;
    s->spec = *labels->chooser.spec;
    s->spec.steps.count = s->spec.transpose.count = 0;
    s->spec.layer = s->spec.layers = s->spec.has_channel_axis = 0;
    s->spec.offsets.count = 1;
    s->field = (shl_file_field){labels->chooser, .conversion.to = SHL_F32};
    s->field.chooser.spec = &s->spec;
    s->field.chooser.value_size = sizeof(float);
    size_t unit = shl_find_step(f, &s->spec, &s->reader->drawn.where,
                                offset_of(s->reader, &s->spec), (int64_t[SHL_MAX_SAMPLE_AXES]){0});
    s->form = shl_found_form(shl_found_in(&f->catalog.variables[s->spec.variable], unit));
    return shl_choose(&s->field.chooser, s->form, NULL, &s->whole, error);
}

static void note_points(const shl_patch_spec *p, const float *values, uint64_t first, size_t count,
                        shl_points *points) {
    for (size_t i = 0; p->values.count == 0 && i < count; i++)
        if (values[i] > 0)
            shl_points_add(points, first + i);
    for (int v = 0; v < p->values.count; v++)
        for (size_t i = 0; i < count; i++)
            if (values[i] == (float)p->values.values[v])
                shl_points_add(points + v, first + i);
}

/* An axis that has only one index adds nothing to the order, so the first longer one is cut. */
static shl_status search_layer(search *s, shl_points *points, shl_error *error) {
    shl_choice part = s->whole;
    int place = 0;
    while (place + 1 < part.ndim && part.shape[place] == 1)
        place++;
    shl_axis_read *axis = &part.axes[part.stored[place]];
    int64_t length = axis->length, inner = axis->stride / (ptrdiff_t)sizeof(float);
    int64_t chunk = s->form->filter_count ? s->form->chunk[part.stored[place]] : 1;
    int64_t most = SHL_MAX(VALUES_AT_A_TIME / SHL_MAX(inner, 1) / chunk, 1) * chunk,
            shift = axis->shift;
    for (int64_t first = 0; first < length; first += most) {
        axis->shift = shift + first;
        axis->length = SHL_MIN(most, length - first);
        part.size = (size_t)(axis->length * axis->stride);
        shl_load load = {.buffer = shl_bytes_resize(&s->reader->labels, part.size),
                         .capacity = part.size};
        if (!load.buffer)
            return SHL_FAIL_MEMORY(error);
        SHL_TRY(shl_gather_layer(s->reader, &s->field, &part, &load, &(size_t){SIZE_MAX}, error));
        note_points(&s->field.chooser.description->patch, load.buffer, (uint64_t)(first * inner),
                    part.size / sizeof(float), points);
    }
    return SHL_OK;
}

static shl_status find_points(void *reader, shl_points *points, shl_error *error) {
    search s = {reader};
    const shl_file_field *labels = find_labels((const shl_files *)s.reader->common.dataset);
    for (int64_t layer = 0; layer < SHL_MAX(labels->chooser.spec->layers, 1); layer++) {
        SHL_TRY(begin_search(&s, labels + layer, error));
        SHL_TRY(search_layer(&s, points, error));
    }
    return SHL_OK;
}

/* Only reading tells, so a dry run does that too. Other rows will trust it, so it is confirmed at
 * once. */
static shl_status draw_centre(shl_files_reader *r, shl_random *random, int64_t *centre,
                              bool *is_found, shl_error *error) {
    const shl_files *f = (const shl_files *)r->common.dataset;
    search s = {r};
    SHL_TRY(begin_search(&s, find_labels(f), error));
    /* The step size decides which labels those at an offset are. */
    uint64_t labels =
        r->drawn.id +
        (offset_of(r, &s.spec) ? (uint64_t)r->drawn.step_size * f->dataset.info.samples : 0);
    shl_io_mode mode = r->common.io->mode;
    r->common.io->mode = (shl_io_mode){0};
    uint64_t number;
    shl_status status =
        shl_foreground_draw(f->foreground, labels, random, find_points, r, &number, error);
    r->common.io->mode = mode;
    *is_found = status == SHL_OK && number != UINT64_MAX;
    for (int i = 0; *is_found && i < s.spec.patch.count; i++) {
        const shl_axis_read *axis = &s.whole.axes[shl_patched_axis(&s.spec, s.form, i)];
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the open has made each at least 1 */
        centre[i] = (int64_t)(number * sizeof(float)) / axis->stride % axis->length /
                    s.field.chooser.scale[i];
    }
    return status;
}

shl_status shl_draw_patch(shl_files_reader *r, shl_error *error) {
    const shl_files *f = (const shl_files *)r->common.dataset;
    shl_random random = {shl_random_at(r->drawn.key, SHL_FOR_FOREGROUND)};
    int64_t centre[SHL_MAX_DIMS];
    bool has_centre = false;
    if (f->foreground &&
        ldexp((double)(shl_random_next(&random) >> 11), -53) < f->description.patch.chance)
        SHL_TRY(draw_centre(r, &random, centre, &has_centre, error));
    r->drawn.patch =
        shl_files_place_patch(f, &r->drawn.where, r->drawn.key, has_centre ? centre : NULL);
    r->drawn.has_patch = true;
    return SHL_OK;
}
