/* Times as the CF conventions write them: numbers of "hours since 1900-01-01", in a calendar. */
#pragma once

#include <stdbool.h>

typedef enum shl_calendar {
    SHL_CALENDAR_STANDARD, /* Julian until October 1582 */
    SHL_CALENDAR_GREGORIAN,
    SHL_CALENDAR_JULIAN,
    SHL_CALENDAR_360_DAY, /* from here on, those of models, whose days are no real ones */
    SHL_CALENDAR_365_DAY,
    SHL_CALENDAR_366_DAY
} shl_calendar;

typedef struct shl_time_units {
    shl_calendar calendar;
    double unit, origin; /* seconds; the origin's count from 1970-01-01 */
} shl_time_units;

/* Such as 2001-02-03T04:05, as seconds from 1970-01-01. All behind the year may be left out. */
bool shl_date_parse(const char *text, shl_calendar calendar, double *seconds);

/* Of the two attributes; an empty calendar is the standard one. */
bool shl_time_units_parse(const char *units, const char *calendar, shl_time_units *parsed);

/* A time t in `from` is t * scale + offset in `to`. False if their days are not the same. */
bool shl_time_units_convert(shl_time_units from, shl_time_units to, double *scale, double *offset);
