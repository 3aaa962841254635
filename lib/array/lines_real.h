/* A line's way through floating point. lines_body.h includes this once for each REAL. */

static void NAMED(widen)(REAL *restrict to, const void *restrict from, shl_dtype dtype,
                         size_t count) {
    float halves[SHL_LINE];
    switch (dtype) {
        EACH_INTEGER(CAST_FROM)
        CAST_FROM(SHL_F32, float, , )
        CAST_FROM(SHL_F64, double, , )
    default:
        (dtype == SHL_F16 ? from_f16 : from_bf16)(halves, from, count);
        for (size_t i = 0; i < count; i++)
            to[i] = halves[i];
    }
}

static void NAMED(unpack)(REAL *values, size_t count, const shl_packing *packing) {
    REAL scale = (REAL)packing->scale, offset = (REAL)packing->offset;
    REAL least = (REAL)packing->valid[0], most = (REAL)packing->valid[1],
         wrap = (REAL)packing->wrap;
    REAL missing[USUAL_MISSING];
    for (size_t m = 0; m < USUAL_MISSING; m++)
        missing[m] = (REAL)packing->missing[m];
    for (size_t m = USUAL_MISSING; m < SHL_COUNT(packing->missing) && !isnan(packing->missing[m]);
         m++)
        for (size_t i = 0; i < count; i++)
            if (values[i] + (values[i] < 0 ? wrap : 0) == (REAL)packing->missing[m])
                values[i] = NAN;
    for (size_t i = 0; i < count; i++) {
        REAL stored = values[i] + (values[i] < 0 ? wrap : 0);
        int is_missing = (stored < least) | (stored > most);
        for (size_t m = 0; m < USUAL_MISSING; m++)
            is_missing |= stored == missing[m];
        values[i] = is_missing ? NAN : stored * scale + offset;
    }
}

static void NAMED(recode)(REAL *values, size_t count, const shl_recoding *recoding) {
    const struct shl_code *end = recoding->codes + recoding->count;
    for (size_t i = 0; i < count; i++) {
        const struct shl_code *code = recoding->codes;
        while (code < end && code->from != values[i])
            code++;
        values[i] = (REAL)(code < end ? code->to : values[i] * recoding->scale + recoding->offset);
    }
}

static void NAMED(scale)(REAL *restrict values, const shl_line *line, const shl_scaling *scaling) {
    const REAL *centres = scaling->CENTRES + line->channel % scaling->channels;
    const REAL *factors = scaling->FACTORS + line->channel % scaling->channels;
    size_t count = line->axis.count;
    if (line->axis.channel)
        for (size_t i = 0; i < count; i++)
            values[i] = (values[i] - centres[i]) * factors[i];
    else
        for (size_t i = 0; i < count; i++)
            values[i] = (values[i] - *centres) * *factors;
}

static void NAMED(compute)(REAL *values, const void *from, const shl_line *line,
                           const shl_conversion *c) {
    size_t count = line->axis.count;
    NAMED(widen)(values, from, c->from, count);
    if (c->packing)
        NAMED(unpack)(values, count, c->packing);
    if (c->recoding)
        NAMED(recode)(values, count, c->recoding);
    if (c->takes_log1p)
        for (size_t i = 0; i < count; i++)
            values[i] = LOG1P(values[i]);
    if (c->scaling)
        NAMED(scale)(values, line, c->scaling);
    if (!c->nan_becomes)
        return;
    REAL replacement = (REAL)*c->nan_becomes;
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? replacement : values[i];
}

#undef REAL
#undef NAMED
#undef CENTRES
#undef FACTORS
#undef LOG1P
