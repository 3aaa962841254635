/* Writing the page. All text from outside goes through put_text. */
#include "cli/run_page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/size.h"
#include "cli/stages.h"
#include "cli/versions.h"

enum {
    MOST_RANKS = 64, /* that get a row each; of more, an even choice and the slowest */
    LEFT = 70,       /* the chart's margins and size */
    TOP = 10,
    WIDTH = 810,
    HEIGHT = 200
};

#define START "<!doctype html><!--shardline-->"

/* Okabe and Ito's colours, which stay apart for the colour-blind. */
static const char head[] =
    START "\n<html lang=en><meta charset=utf-8><title>Shardline report</title>\n"
          "<meta name=viewport content='width=device-width'><style>\n"
          ":root{color-scheme:light dark}\n"
          "body{font:15px/1.5 system-ui,sans-serif;max-width:900px;margin:2em auto;padding:0 1em}\n"
          "h2{font-size:1.1em;margin:2em 0 .5em}table{border-collapse:collapse;width:100%}\n"
          "td,th{text-align:left;padding:.15em .8em .15em 0;vertical-align:top}\n"
          "th{font-weight:400;opacity:.7;white-space:nowrap}.facts th{width:11em}\n"
          ".facts td{overflow-wrap:anywhere}.ranks td{white-space:nowrap}.ranks .wide{width:45%}\n"
          ".verdict{border-left:4px solid #0072b2;padding:.6em 1em;background:#8882}\n"
          ".bar{display:flex;height:1.3em;background:#8883;overflow:hidden}\n"
          ".key{display:inline-block;margin-right:1.2em}\n"
          ".key i{display:inline-block;width:.8em;height:.8em;margin-right:.3em}\n"
          "pre{white-space:pre-wrap;overflow-wrap:anywhere;background:#8882;padding:.6em 1em}\n"
          "svg{width:100%;font-size:12px}text{fill:currentColor}line{stroke:#8885}\n"
          ".storage{background:#d55e00}.read{background:#e69f00}.decompress{background:#f0e442}\n"
          ".decode{background:#0072b2}.transform{background:#56b4e9}.copy{background:#009e73}\n"
          ".waiting{background:#cc79a7}.barrier{background:#777}\n</style>\n";

shl_status run_page_open(run_page *page, const char *path, shl_error *error) {
    *page = (run_page){.path = path, .bin_seconds = 1e-3};
    return cli_open_results(path, START, &page->file, error);
}

static void widen_bins(run_page *page) {
    for (size_t i = 0; i < PAGE_BINS; i++)
        page->samples[i] = 2 * i < PAGE_BINS ? page->samples[2 * i] + page->samples[2 * i + 1] : 0;
    page->bin_seconds *= 2;
}

/* A step's samples are spread over its time, or bins would beat against steps. */
void run_page_add_step(run_page *page, double seconds, uint64_t samples) {
    if (!page->file || seconds <= page->seconds)
        return;
    while (seconds >= PAGE_BINS * page->bin_seconds)
        widen_bins(page);
    double rate = (double)samples / (seconds - page->seconds), width = page->bin_seconds;
    for (int bin = (int)(page->seconds / width); bin * width < seconds; bin++)
        page->samples[bin] +=
            rate * (fmin(seconds, (bin + 1) * width) - fmax(page->seconds, bin * width));
    page->seconds = seconds;
}

static void put_text(FILE *out, const char *text) {
    json_t *sound = cli_json_text(text);
    for (const char *c = sound ? json_string_value(sound) : ""; *c; c++)
        if (strchr("<>&'\"", *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    json_decref(sound);
}

/* 1, 2 or 5 times a power of ten, that cuts `range` into up to five. */
static double tick_for(double range) {
    double unit = pow(10, floor(log10(range / 5)));
    return unit * (range <= 5 * unit ? 1 : range <= 10 * unit ? 2 : range <= 25 * unit ? 5 : 10);
}

static void put_chart(FILE *out, const run_page *page) {
    int bins = (int)ceil(page->seconds / page->bin_seconds);
    double rates[PAGE_BINS], top = 1e-9;
    for (int i = 0; i < bins; i++) {
        rates[i] =
            page->samples[i] / fmin(page->bin_seconds, page->seconds - i * page->bin_seconds);
        top = fmax(top, rates[i]);
    }
    double up = tick_for(top), along = tick_for(page->seconds);
    int lines = (int)ceil(top / up);
    fprintf(out,
            "<h2>Samples a second, over time</h2>\n<svg role=img aria-label='Rate over time' "
            "viewBox='0 0 %d %d'>",
            LEFT + WIDTH + 20, TOP + HEIGHT + 25);
    for (int i = 0; i <= lines; i++) {
        int y = TOP + HEIGHT - i * HEIGHT / lines;
        fprintf(out,
                "<line x1='%d' x2='%d' y1='%d' y2='%d'/>"
                "<text x='%d' y='%d' text-anchor='end'>%.10g</text>\n",
                LEFT, LEFT + WIDTH, y, y, LEFT - 8, y + 4, i * up);
    }
    for (int i = 0; i * along <= page->seconds; i++)
        fprintf(out, "<text x='%.0f' y='%d' text-anchor='middle'>%g s</text>\n",
                LEFT + i * along / page->seconds * WIDTH, TOP + HEIGHT + 18, i * along);
    fputs("<polyline fill='none' stroke='#0072b2' stroke-width='2' points='", out);
    for (int i = 0; i < bins; i++)
        fprintf(out, "%.1f,%.1f ",
                LEFT + fmin((i + 0.5) * page->bin_seconds / page->seconds, 1) * WIDTH,
                TOP + HEIGHT * (1 - rates[i] / (lines * up)));
    fputs("'/></svg>\n", out);
}

static void put_bar(FILE *out, const shl_statistics *s, int first, int end, int workers) {
    fputs("<div class=bar>", out);
    for (int stage = first; stage < end; stage++) {
        double percent = 100 * stage_share(s, stage, workers);
        fprintf(out, "<i class=%s title='%s: %.1f%%' style='width:%.2f%%'></i>", stage_name(stage),
                stage_name(stage), percent, percent);
    }
    fputs("</div>", out);
}

static void put_stages(FILE *out, const run_page_facts *f, int workers) {
    const shl_statistics *mean = f->spread->mean;
    fprintf(out, "<h2>Where the time went in epoch %" PRIu64 "</h2>\n<table class=facts>",
            f->epoch);
    for (int first = 0, end = WORKER_STAGES; first < STAGES; first = end, end = STAGES) {
        fprintf(out, "<tr><th>%s<td>", first ? "caller" : "workers");
        put_bar(out, mean, first, end, workers);
        for (int stage = first; stage < end; stage++)
            fprintf(out, "<span class=key><i class=%s></i>%s %.0f%%</span>\n", stage_name(stage),
                    stage_name(stage), 100 * stage_share(mean, stage, workers));
    }
    fputs("</table><p>Means over the ranks. In the rest of the time the workers were idle, and the "
          "caller took its step.\n",
          out);
}

static void put_ranks(FILE *out, const run_page_facts *f, int workers) {
    int count = (int)(f->ranks.size / sizeof(shl_statistics));
    int stride = (count + MOST_RANKS - 1) / MOST_RANKS;
    fprintf(out,
            "<h2>Ranks%s</h2>\n<table class=ranks><tr><th>rank<th>host<th class=wide>workers"
            "<th style='width:20%%'>caller<th>99%% wait<th>ready\n",
            stride > 1 ? ", a choice" : "");
    for (int rank = 0; rank < count; rank++) {
        const shl_statistics *s = (const shl_statistics *)f->ranks.data + rank;
        bool is_slowest = count > 1 && rank == f->spread->slowest_rank;
        if (rank % stride && !is_slowest)
            continue;
        fprintf(out, "<tr><td>%d%s<td>", rank, is_slowest ? " (slowest)" : "");
        put_text(out, shl_group_get_host(f->group, rank));
        fputs("<td>", out);
        put_bar(out, s, 0, WORKER_STAGES, workers);
        fputs("<td>", out);
        put_bar(out, s, WORKER_STAGES, STAGES, workers);
        fprintf(out, "<td>%.2f ms<td>%.1f\n", 1e3 * s->wait_p99, s->queue_depth);
    }
    fputs("</table>\n", out);
}

/* Quoted for a shell. */
static void put_word(FILE *out, const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=_";
    bool is_plain = *word && !word[strspn(word, plain)];
    char *copy = strdup(word);
    fputs(is_plain ? " " : " '", out);
    for (char *rest = copy; rest;) {
        put_text(out, strsep(&rest, "'"));
        fputs(rest ? "'\\''" : is_plain ? "" : "'", out);
    }
    free(copy);
}

static void put_facts(FILE *out, const char *title, const json_t *facts) {
    fprintf(out, "<h2>%s</h2>\n<table class=facts>\n", title);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)facts, key, value) {
        if (json_is_object(value) || json_is_array(value) ||
            (json_is_string(value) && !json_string_length(value)))
            continue;
        char *number = json_is_string(value)
                           ? NULL
                           : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        fprintf(out, "<tr><th>%s<td>", key);
        put_text(out, number ? number : json_is_string(value) ? json_string_value(value) : "");
        fputc('\n', out);
        free(number);
    }
    fputs("</table>\n", out);
}

static json_t *cpu_name(void) {
    char line[256], name[256] = "";
    FILE *cpus = fopen("/proc/cpuinfo", "re");
    while (cpus && !*name && fgets(line, sizeof line, cpus))
        sscanf(line, "model name : %255[^\n]", name);
    if (cpus)
        fclose(cpus);
    return cli_json_text(name);
}

static void put_setting(FILE *out, const run_page *page, const run_page_facts *f) {
    char folder[4096] = "", date[32] = "";
    struct utsname system = {0};
    uname(&system);
    strftime(date, sizeof date, "%F %R UTC", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    fputs("<h2>To repeat it</h2>\n<pre>cd", out);
    put_word(out, getcwd(folder, sizeof folder) ? folder : ".");
    fprintf(out, "\nmpirun -np %d --bind-to none shardline run", f->group->info.world);
    for (char **word = f->arguments; *word; word++)
        put_word(out, *word);
    fprintf(out, "</pre>\n<p>It ended at %s, on data with the fingerprint %016" PRIx64 ".\n", date,
            page->fingerprint);
    put_facts(out, "Settings", f->report);
    json_t *versions = versions_in_words();
    json_t *machine = json_pack(
        "{s:o, s:i, s:i, s:s, s:o}", "CPU", cpu_name(), "CPUs of a rank", f->group->info.cpus,
        "ranks on the node", f->group->info.local_world, "memory",
        cli_bytes((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)).text,
        "system", json_sprintf("%s %s, %s", system.sysname, system.release, system.machine));
    put_facts(out, "Rank 0's machine", machine);
    put_facts(out, "Versions", versions);
    json_decref(versions);
    json_decref(machine);
}

shl_status run_page_write(run_page *page, const run_page_facts *f, shl_error *error) {
    FILE *out = page->file;
    const json_t *total = json_object_get(f->report, "total");
    const char *verdict =
        json_string_value(json_object_get(json_object_get(f->report, "verdict"), "text"));
    int workers = (int)cli_number(f->report, "workers");
    cli_empty_file(out);
    fputs(head, out);
    fprintf(out,
            "<h1>%.0f samples a second</h1>\n<p>%.0f samples in %.2f s, on %s.\n<p class=verdict>",
            cli_number(total, "samples_per_second"), cli_number(total, "samples"),
            cli_number(total, "seconds"), cli_count((uint64_t)f->group->info.world, "rank").text);
    put_text(out, verdict ? verdict : "");
    fputs("</p>\n", out);
    put_chart(out, page);
    put_stages(out, f, workers);
    put_ranks(out, f, workers);
    put_setting(out, page, f);
    page->file = NULL;
    return cli_close_file(out, page->path, error);
}

void run_page_close(run_page *page) {
    if (page->file)
        fclose(page->file);
}
