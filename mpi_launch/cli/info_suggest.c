/* Takes the largest series that no command has yet, with all that go with its samples. */
#include "cli/info_suggest.h"

#include <string.h>

#include "cli/info_command.h"

enum {
    MOST_COMMANDS = 4,
    MOST_LEADS = 16 /* that are tried */
};

static bool is_open(const info_series *s) {
    return !s->is_suggested && s->first.problem.status == SHL_OK && s->bytes > 0;
}

static bool goes_with(const info_series *s, const info_series *lead, int sample_axes) {
    if (s == lead || !is_open(s) || strcmp(s->groups, lead->groups) != 0)
        return false;
    if (sample_axes == 0)
        return s->count == lead->count && !s->first.is_dimension;
    return info_has_rows_of(s, lead) || (info_is_static(s, lead) && !s->first.is_dimension);
}

/* A group is a sample, unless both its rows and their sizes vary. A file has rows, unless all files
 * are alike and its datasets disagree on them. */
static int guess_sample_axes(const info_survey *survey, const info_series *lead) {
    if (lead->first.form.file_rank == 0)
        return 0;
    if (*lead->groups)
        return lead->least[0] != lead->most[0] && info_varies_in_shape(lead, 1);
    if (lead->count == 1 || lead->first.dimensions[0] || lead->least[0] != lead->most[0])
        return 1;
    for (const info_series *s = survey->list; s < survey->list + survey->count; s++)
        if (goes_with(s, lead, 0) && !info_has_rows_of(s, lead) &&
            (s->first.form.file_rank || lead->first.form.file_rank > 1))
            return 0;
    return 1;
}

/* With all that go with it; or else with as many as work. */
static bool find_fields(info_command *a, info_series *lead) {
    for (int is_careful = 0; is_careful < 2; is_careful++) {
        a->fields[0] = lead;
        a->count = 1;
        if (is_careful && !info_command_works(a))
            return false;
        for (info_series *s = a->survey->list; s < a->survey->list + a->survey->count; s++)
            if (a->count < INFO_MOST_FIELDS && goes_with(s, lead, a->sample_axes)) {
                a->fields[a->count++] = s;
                a->count -= is_careful && !info_command_works(a);
            }
        if (info_command_works(a))
            return true;
    }
    return false;
}

static void suggest_for(info_command *a, info_series *lead, json_t *commands) {
    a->sample_axes = guess_sample_axes(a->survey, lead);
    bool is_found = find_fields(a, lead);
    lead->first.problem = a->failure;
    if (!is_found && lead->count > 1) {
        a->sample_axes = !a->sample_axes;
        is_found = find_fields(a, lead);
    }
    if (is_found && json_array_append_new(commands, info_command_spell(a)) != 0)
        shl_error_set(&lead->first.problem, SHL_ERR_UNSUPPORTED,
                      "its command has characters that cannot be shown");
    else if (is_found)
        for (size_t i = 0; i < a->count; i++)
            a->fields[i]->is_suggested = true;
}

static info_series *choose_lead(const info_survey *survey, bool is_first) {
    info_series *lead = NULL;
    for (info_series *s = survey->list; s < survey->list + survey->count; s++)
        if (is_open(s) && (!s->first.is_dimension || is_first) &&
            (s->first.form.file_rank || s->count > 1) &&
            (!lead || (s->first.is_dimension != lead->first.is_dimension ? lead->first.is_dimension
                                                                         : s->bytes > lead->bytes)))
            lead = s;
    return lead;
}

static json_t *explain(const info_series *s) {
    shl_error path = {0};
    shl_error_append(&path, "%s%s%s%s%s", s->groups, *s->groups ? "/" : "", s->path,
                     *s->first.member ? ", member " : "", s->first.member);
    return json_pack("{s:o, s:o}", "path", cli_json_text(path.message), "reason",
                     cli_json_text(s->first.problem.status != SHL_OK ? s->first.problem.message
                                   : s->first.is_dimension           ? "it is a coordinate"
                                   : s->bytes == 0                   ? "it is empty"
                                                   : "it does not go with those samples"));
}

void info_suggest(const data_options *data, const shl_bytes *listing, json_t *commands,
                  json_t *left_out) {
    info_survey survey;
    info_command a = {data, &survey, .words = json_array()};
    bool is_whole = info_survey_take(&survey, listing, &a.failure) == SHL_OK;
    if (!is_whole)
        json_array_append_new(left_out, json_pack("{s:s, s:o}", "path", "/", "reason",
                                                  cli_json_text(a.failure.message)));
    size_t count = is_whole ? survey.count : 0;
    for (int tries = 0; count && tries < MOST_LEADS && json_array_size(commands) < MOST_COMMANDS;
         tries++) {
        info_series *lead = choose_lead(&survey, tries == 0);
        if (lead)
            suggest_for(&a, lead, commands);
    }
    for (const info_series *s = survey.list; s < survey.list + count; s++)
        if (!s->is_suggested && !(s->first.is_dimension && s->first.problem.status != SHL_OK))
            json_array_append_new(left_out, explain(s));
    json_decref(a.words);
    info_survey_free(&survey);
}
