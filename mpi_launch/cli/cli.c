/* Speaking to the user. */
#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"

bool cli_speaks(void) {
    /* SLURM_PROCID is left out: plain srun starts separate programs, which should each speak. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < SHL_COUNT(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

shl_error cli_plain(const char *name) {
    shl_error line;
    shl_error_set(&line, SHL_OK, "%s", name);
    return line;
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list args) {
    char text[2048];
    vsnprintf(text, sizeof text, format, args);
    fprintf(stderr, "shardline: %s\n", cli_plain(text).message);
}

void cli_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (cli_speaks())
        say(format, args);
    va_end(args);
}

void cli_refuse(const char *format, ...) {
    /* The launcher ends all ranks when one fails. Waiting lets the first say it, once; a rank
     * that is still here afterwards was alone in having wrong arguments. */
    if (!cli_speaks())
        shl_sleep(5);
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    exit(CLI_MISUSED);
}

int cli_finish(shl_status status, const shl_error *error) {
    if (status == SHL_OK)
        return CLI_DONE;
    cli_warn("%s", error->message);
    return status == SHL_ERR_ARGUMENT ? CLI_MISUSED : CLI_FAILED;
}

static shl_status print_json(json_t *value, size_t digits, shl_error *error) {
    if (!value)
        return SHL_FAIL_MEMORY(error);
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(digits));
    putchar('\n');
    json_decref(value);
    return SHL_OK;
}

shl_status cli_print_json(json_t *value, shl_error *error) {
    return print_json(value, 7, error);
}

shl_status cli_print_exact_json(json_t *value, shl_error *error) {
    return print_json(value, 17, error);
}

json_t *cli_json_text(const char *text) {
    json_t *value = json_string(text);
    char *copy = value ? NULL : strdup(text);
    if (!copy)
        return value;
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c > 0x7f)
            *c = '?';
    value = json_string(copy);
    free(copy);
    return value;
}

double cli_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

shl_status cli_open_results(const char *path, const char *start, FILE **file, shl_error *error) {
    struct stat about;
    if (!(*file = fopen(path, "a+e")) || fstat(fileno(*file), &about) != 0)
        return SHL_FAIL_ERRNO(error, "%s", path);
    char head[32] = "";
    if (about.st_size == 0 || (pread(fileno(*file), head, sizeof head, 0) > 0 &&
                               strncmp(head, start, strlen(start)) == 0))
        return SHL_OK;
    return SHL_FAIL(error, SHL_ERR_IO, "%s holds something else; name a new file", path);
}

void cli_empty_file(FILE *file) {
    if (ftruncate(fileno(file), 0) != 0) /* as of a pipe, which has nothing to lose */
        errno = 0;
}

shl_status cli_close_file(FILE *file, const char *path, shl_error *error) {
    bool has_failed = ferror(file);
    if (fclose(file) != 0 || has_failed)
        return SHL_FAIL_ERRNO(error, "%s: cannot write", path);
    return SHL_OK;
}

void cli_print_wrapped(const char *text) {
    const size_t width = 96;
    while (*text) {
        const char *space = strlen(text) > width ? memrchr(text, ' ', width) : NULL;
        size_t length = space ? (size_t)(space - text) : strlen(text);
        printf("%.*s\n", (int)length, text);
        text += length + (space != NULL);
    }
}

cli_word cli_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; bytes >= 1000; bytes /= 1000, unit++)
        amount /= 1000;
    cli_word word;
    snprintf(word.text, sizeof word.text, "%.*f %s", unit > 0, amount, units[unit]);
    return word;
}

cli_word cli_count(uint64_t count, const char *noun) {
    const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
    cli_word word;
    snprintf(word.text, sizeof word.text, "%" PRIu64 " %s%s", count, noun,
             count == 1 ? "" : plural);
    return word;
}
