/* Parsing units, dates and calendars, and counting days. */
#include "dataset/cf_time.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"

enum {
    DAY = 86400
};

typedef struct word {
    const char *spellings; /* each followed by a space */
    double value;
} word;

static bool look_up(const word *words, size_t count, const char *text, size_t length,
                    double *value) {
    for (const word *w = words; w < words + count; w++)
        for (const char *at = w->spellings; *at; at = strchr(at, ' ') + 1)
            if (strncasecmp(at, text, length) == 0 && at[length] == ' ') {
                *value = w->value;
                return true;
            }
    return false;
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

/* Years start in March here, so that a leap day is a year's last. */
static int64_t days_since_1970(shl_calendar calendar, int64_t year, int64_t month, int64_t day) {
    if (calendar == SHL_CALENDAR_360_DAY)
        return (year - 1970) * 360 + (month - 1) * 30 + day - 1;
    if (calendar == SHL_CALENDAR_STANDARD)
        calendar = year * 10000 + month * 100 + day < 15821015 ? SHL_CALENDAR_JULIAN
                                                               : SHL_CALENDAR_GREGORIAN;
    int64_t years = year - (month < 3), within = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    if (calendar >= SHL_CALENDAR_365_DAY)
        return (years - 1969) * (calendar == SHL_CALENDAR_365_DAY ? 365 : 366) + within - 306;
    int64_t days = 365 * years + floor_divide(years, 4) + within;
    return calendar == SHL_CALENDAR_JULIAN
               ? days - 719470
               : days - floor_divide(years, 100) + floor_divide(years, 400) - 719468;
}

/* One of `before`, unless that is empty, and digits. Otherwise it stays where it is. */
static int64_t take_number(const char **at, const char *before, int64_t otherwise) {
    const char *digit = *at + (*before != '\0');
    if ((*before && (!**at || !strchr(before, **at))) || !isdigit((unsigned char)*digit))
        return otherwise;
    int64_t number = 0;
    for (int i = 0; i < 6 && isdigit((unsigned char)*digit); i++)
        number = 10 * number + (*digit++ - '0');
    *at = digit;
    return number;
}

/* Such as "+05:30", "-0600", "0:00", "Z" or "UTC". */
static double take_zone(const char **at) {
    *at += strspn(*at, " ");
    *at += strncasecmp(*at, "UTC", 3) == 0 ? 3 : **at == 'Z';
    const char *start = *at;
    int64_t hours = take_number(at, isdigit((unsigned char)*start) ? "" : "+-", 0);
    int64_t minutes =
        *at - start > 3 ? hours / 100 * 60 + hours % 100 : hours * 60 + take_number(at, ":", 0);
    return (*start == '-' ? -60.0 : 60.0) * (double)minutes;
}

bool shl_date_parse(const char *at, shl_calendar calendar, double *seconds) {
    bool is_negative = *at == '-';
    int64_t year = take_number(&at, is_negative ? "-" : "", -1);
    int64_t month = take_number(&at, "-", 1), day = take_number(&at, "-", 1);
    while (at[0] == ' ' && at[1] == ' ')
        at++;
    int64_t time = 3600 * take_number(&at, "T ", 0);
    time += 60 * take_number(&at, ":", 0);
    time += take_number(&at, ":", 0);
    double fraction = 0, place = 1;
    for (at += *at == '.'; isdigit((unsigned char)*at); at++)
        fraction += (place /= 10) * (*at - '0');
    double zone = take_zone(&at);
    if (year < 0 || month < 1 || month > 12 || day < 1 || day > 31 || at[strspn(at, " ")])
        return false;
    if (is_negative) /* the calendars of history have no year 0 */
        year = (calendar == SHL_CALENDAR_STANDARD || calendar == SHL_CALENDAR_JULIAN) - year;
    *seconds = (double)(days_since_1970(calendar, year, month, day) * DAY + time) + fraction - zone;
    return true;
}

bool shl_time_units_parse(const char *units, const char *calendar, shl_time_units *parsed) {
    static const word calendars[] = {{" standard gregorian ", SHL_CALENDAR_STANDARD},
                                     {"proleptic_gregorian ", SHL_CALENDAR_GREGORIAN},
                                     {"julian ", SHL_CALENDAR_JULIAN},
                                     {"360_day ", SHL_CALENDAR_360_DAY},
                                     {"365_day noleap ", SHL_CALENDAR_365_DAY},
                                     {"366_day all_leap ", SHL_CALENDAR_366_DAY}};
    static const word lengths[] = {{"nanoseconds nanosecond ns ", 1e-9},
                                   {"microseconds microsecond us ", 1e-6},
                                   {"milliseconds millisecond msec ms ", 1e-3},
                                   {"seconds second secs sec s ", 1},
                                   {"minutes minute mins min ", 60},
                                   {"hours hour hrs hr h ", 3600},
                                   {"days day d ", DAY},
                                   {"months month ", 30 * DAY}};
    const char *since = strstr(units, " since ");
    double number;
    if (!since || !look_up(calendars, SHL_COUNT(calendars), calendar, strlen(calendar), &number) ||
        !look_up(lengths, SHL_COUNT(lengths), units, strcspn(units, " "), &parsed->unit))
        return false;
    parsed->calendar = (shl_calendar)number;
    since += strlen(" since");
    return (parsed->unit <= DAY || parsed->calendar == SHL_CALENDAR_360_DAY) &&
           shl_date_parse(since + strspn(since, " "), parsed->calendar, &parsed->origin);
}

bool shl_time_units_convert(shl_time_units from, shl_time_units to, double *scale, double *offset) {
    *scale = from.unit / to.unit;
    *offset = (from.origin - to.origin) / to.unit;
    return from.calendar == to.calendar ||
           (from.calendar < SHL_CALENDAR_360_DAY && to.calendar < SHL_CALENDAR_360_DAY);
}
