/* CF time: units such as "days since 1850-01-01", in every CF calendar. All of it is pure. */
#ifndef CG_CALENDAR_H
#define CG_CALENDAR_H

#include "base/text.h"

typedef enum {
    CG_STANDARD, /* Julian up to 1582-10-04, Gregorian from the next day, 1582-10-15 */
    CG_PROLEPTIC,
    CG_JULIAN,
    CG_NO_LEAP,
    CG_ALL_LEAP,
    CG_360_DAY,
    CG_UTC /* Gregorian, with values that count the leap seconds */
} cg_calendar;

/* Microseconds from the start of year 0 of a calendar, with 86,400 seconds in every day. */
typedef int64_t cg_instant;

/* The year before 1 is 0 here, though the standard and Julian calendars write it as -1. */
typedef struct {
    int64_t year;
    int month, day, hour, minute, second, microsecond;
} cg_date;

typedef struct {
    cg_calendar calendar;
    cg_instant epoch;
    int64_t nanoseconds; /* in one unit; or 0, and the unit is so many */
    int months;          /* of the calendar, whatever their length */
} cg_time_units;

/* Whether units have the form "UNIT since DATE", readable or not. Takes NULL. */
bool cg_is_time_units(const char *units);

/* `calendar` is NULL for the standard one. Gives NULL, or else what is wrong, as a clause. */
const char *cg_parse_time_units(const char *units, const char *calendar, cg_time_units *out);
const char *cg_calendar_name(cg_calendar calendar);

/* False for NaN, and for a value beyond the years -140,000 to 140,000. One that is a rounding error away from a whole
 * second is that second. */
bool cg_instant_of(const cg_time_units *units, long double value, cg_instant *instant);
long double cg_time_value(const cg_time_units *units, cg_instant instant);

/* A value in other units of the same calendar; NaN where there is none. */
long double cg_rebase_time(const cg_time_units *from, const cg_time_units *to, long double value);

cg_date cg_date_of(cg_calendar calendar, cg_instant instant);
bool cg_instant_at(cg_calendar calendar, const cg_date *date, cg_instant *instant); /* false if there is no such date */
cg_text cg_instant_text(cg_calendar calendar, cg_instant instant);                  /* 2000-01-31, 2000-01-31T06:30 */

/* The period that a date such as 2000, 2000-02 or 2000-02-01T06 covers: its first instant and the first after it. */
bool cg_parse_period(cg_calendar calendar, const char *text, cg_instant bounds[2]);

/* The parts of a date that times are grouped by. Those from CG_YEAR on are periods, which do not recur. */
typedef enum { CG_MONTH, CG_SEASON, CG_DAY_OF_YEAR, CG_HOUR, CG_YEAR, CG_YEAR_MONTH, CG_DATE, CG_PARTS } cg_part;
extern const char *const cg_part_names[CG_PARTS];

bool cg_parse_part(const char *text, cg_part *part);
static inline bool cg_is_period(cg_part part) {
    return part >= CG_YEAR;
}

/* Months and days of the year count from 1, and season 1 is December to February. A period's label rises with time,
 * and is the same in all calendars. */
int64_t cg_part_label(cg_calendar calendar, cg_instant instant, cg_part part);

/* The first instant of the period of that label, and the first after it. */
void cg_period_bounds(cg_calendar calendar, cg_part part, int64_t label, cg_instant bounds[2]);

#endif
