/* Formatting of error messages. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void format_at(shl_error *error, size_t offset,
                                                            const char *format, va_list args) {
    vsnprintf(error->message + offset, sizeof error->message - offset, format, args);
    for (char *c = error->message + offset; *c; c++)
        memset(c, '?', (size_t)shl_control_length(c));
}

void shl_error_set(shl_error *error, shl_status status, const char *format, ...) {
    if (!error)
        return;
    error->status = status;
    va_list args;
    va_start(args, format);
    format_at(error, 0, format, args);
    va_end(args);
}

void shl_error_set_errno(shl_error *error, const char *format, ...) {
    if (!error)
        return;
    char buffer[128];
    int code = errno;
    const char *cause = strerror_r(code, buffer, sizeof buffer);
    error->status = SHL_ERR_IO;
    va_list args;
    va_start(args, format);
    format_at(error, 0, format, args);
    va_end(args);
    shl_error_append(error, ": %s", cause);
    errno = code;
}

void shl_error_prepend(shl_error *error, const char *format, ...) {
    if (!error)
        return;
    shl_error rest = *error;
    va_list args;
    va_start(args, format);
    format_at(error, 0, format, args);
    va_end(args);
    shl_error_append(error, "%s", rest.message);
}

void shl_error_append(shl_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    format_at(error, strlen(error->message), format, args);
    va_end(args);
}
