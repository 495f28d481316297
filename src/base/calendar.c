#include "base/calendar.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define MOST_YEARS 140000 /* so that the difference of two instants fits */

const char *const cg_part_names[CG_PARTS] = {"month", "season", "dayofyear", "hour", "year", "yearmonth", "date"};

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

/* ---- Days and dates ---- */

/* Leap years from year 0 up to `year`, which is left out; negative before year 0. */
static int64_t leap_years_before(cg_calendar calendar, int64_t year) {
    switch (calendar) {
    case CG_JULIAN: return floor_div(year + 3, 4);
    case CG_ALL_LEAP: return year;
    case CG_NO_LEAP: return 0;
    default: return floor_div(year + 3, 4) - floor_div(year + 99, 100) + floor_div(year + 399, 400);
    }
}

/* Months count from January of year 0. The standard calendar numbers its days as the proleptic one does. */
static int64_t day_number(cg_calendar calendar, int64_t months, int day) {
    static const int before[12] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    const int64_t year = floor_div(months, 12), month = months - 12 * year;
    if (calendar == CG_360_DAY)
        return 30 * months + day - 1;
    const bool unreformed = calendar == CG_STANDARD && months * 31 + day < (1582 * 12 + 9) * 31 + 15;
    const int64_t leaps = leap_years_before(unreformed ? CG_JULIAN : calendar, year + (month > 1));
    return 365 * year + leaps + before[month] + day - (unreformed ? 3 : 1);
}

static int64_t months_of(const cg_date *date) {
    return 12 * date->year + date->month - 1;
}

cg_date cg_date_of(cg_calendar calendar, cg_instant instant) {
    const int64_t day = floor_div(instant, DAY), rest = instant - day * DAY;
    int64_t months = 0;
    for (int64_t step = 1; step; months += step) /* no month is longer than 31 days, so this never overshoots far */
        step = (day - day_number(calendar, months, 1)) / 31;
    months -= day < day_number(calendar, months, 1);
    months -= day < day_number(calendar, months, 1);
    months += day >= day_number(calendar, months + 1, 1);
    const bool late = day >= day_number(calendar, months, 15); /* October 1582 has a gap before the 15th */
    const int64_t year = floor_div(months, 12), anchor = late ? 15 : 1;
    return (cg_date){year,
                     (int)(months - 12 * year) + 1,
                     (int)(day - day_number(calendar, months, (int)anchor) + anchor),
                     (int)(rest / HOUR),
                     (int)(rest % HOUR / MINUTE),
                     (int)(rest % MINUTE / SECOND),
                     (int)(rest % SECOND)};
}

bool cg_instant_at(cg_calendar calendar, const cg_date *d, cg_instant *instant) {
    if (llabs(d->year) > MOST_YEARS || d->month < 1 || d->month > 12 || d->day < 1 || d->day > 31 ||
        (unsigned)d->hour > 23 || (unsigned)d->minute > 59 || (unsigned)d->second > 59)
        return false;
    *instant = day_number(calendar, months_of(d), d->day) * DAY + d->hour * HOUR + d->minute * MINUTE +
               d->second * SECOND + d->microsecond;
    return cg_date_of(calendar, *instant).day == d->day;
}

static bool lacks_year_zero(cg_calendar calendar) {
    return calendar == CG_STANDARD || calendar == CG_JULIAN;
}

cg_text cg_instant_text(cg_calendar calendar, cg_instant instant) {
    const cg_date d = cg_date_of(calendar, instant);
    const int64_t year = d.year - (d.year <= 0 && lacks_year_zero(calendar));
    cg_text out;
    cg_format(out.text, sizeof out.text, "%.4" PRId64 "-%02d-%02d", year, d.month, d.day);
    if (instant % DAY)
        cg_append(out.text, sizeof out.text, "T%02d:%02d", d.hour, d.minute);
    if (instant % MINUTE)
        cg_append(out.text, sizeof out.text, ":%02d", d.second);
    if (instant % SECOND)
        cg_append(out.text, sizeof out.text, ".%06d", d.microsecond);
    return out;
}

/* ---- Reading dates and units ---- */

/* Takes up to `most` digits, and gives how many. */
static int take_digits(const char **text, int most, int *value) {
    int count = 0;
    for (int number = 0; count < most && isdigit((unsigned char)**text); count++)
        *value = number = 10 * number + *(*text)++ - '0';
    return count;
}

static bool take_field(const char **text, const char *marks, int *value) {
    const char *digits = *text + strspn(*text, marks);
    if (digits == *text || !take_digits(&digits, 2, value))
        return false;
    *text = digits;
    return true;
}

/* Takes as much of a date as is there, and gives the number of its fields: 1 for a year, up to 7 with a fraction. */
static int take_date(cg_calendar calendar, const char **text, cg_date *d) {
    *d = (cg_date){.month = 1, .day = 1};
    const bool negative = **text == '-';
    *text += negative;
    int year = 0, fields = 1;
    const int digits = take_digits(text, 8, &year);
    if (digits == 8) { /* 19700101 */
        *d = (cg_date){.month = year / 100 % 100, .day = year % 100};
        year /= 10000, fields = 3;
    }
    d->year = negative && year ? lacks_year_zero(calendar) - year : year;
    int *const field[] = {&d->month, &d->day, &d->hour, &d->minute, &d->second};
    static const char *const marks[] = {"-", "-", "T _", ":", ":"};
    while (fields < 6 && take_field(text, marks[fields - 1], field[fields - 1]))
        fields++;
    if (fields == 6 && **text == '.') {
        ++*text, fields++;
        for (int count = take_digits(text, 6, &d->microsecond); count < 6; count++)
            d->microsecond *= 10;
        *text += strspn(*text, "0123456789");
    }
    return digits ? fields : 0;
}

bool cg_parse_period(cg_calendar calendar, const char *text, cg_instant bounds[2]) {
    static const int64_t length[] = {DAY, HOUR, MINUTE, SECOND, 1};
    cg_date d;
    const int fields = take_date(calendar, &text, &d);
    if (!fields || text[*text == 'Z'] || !cg_instant_at(calendar, &d, bounds))
        return false;
    bounds[1] = fields > 2 ? bounds[0] + length[fields - 3]
                           : day_number(calendar, months_of(&d) + (fields == 1 ? 12 : 1), 1) * DAY;
    return true;
}

/* What may follow a date: Z, UTC, +1, -06:00, +0530, or 0:00. */
static bool parse_zone(const char *text, int64_t *offset) {
    text += strspn(text, " ");
    text += strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0 ? 3 : *text == 'Z';
    text += strspn(text, " ");
    const int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    int hours = 0, minutes = 0;
    if (take_digits(&text, 4, &hours) > 2)
        minutes = hours % 100, hours /= 100;
    else
        take_field(&text, ":", &minutes);
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return hours < 24 && minutes < 60 && !text[strspn(text, " ")];
}

/* Whether a word is among those of a list, which has a space on each side of each. */
static bool is_among(const char *word, size_t length, const char *list) {
    char spaced[32];
    return length < sizeof spaced && cg_format(spaced, sizeof spaced, " %.*s ", (int)length, word) &&
           strcasestr(list, spaced);
}

static const char *const calendar_names[] = {" standard gregorian ",
                                             " proleptic_gregorian tai ",
                                             " julian ",
                                             " noleap 365_day no_leap 365 ",
                                             " all_leap 366_day 366 ",
                                             " 360_day 360 ",
                                             " utc "};

const char *cg_calendar_name(cg_calendar calendar) {
    static const char *const names[] = {"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day",
                                        "utc"};
    return names[calendar];
}

bool cg_is_time_units(const char *units) {
    return units && strcasestr(units, " since ");
}

const char *cg_parse_time_units(const char *units, const char *calendar, cg_time_units *out) {
    static const struct {
        const char *names;
        int64_t nanoseconds;
        int months;
    } steps[] = {{" nanoseconds nanosecond ns ", 1},
                 {" microseconds microsecond microsecs microsec usec us ", 1000},
                 {" milliseconds millisecond millisecs millisec msecs msec ms ", SECOND},
                 {" seconds second secs sec s ", 1000 * SECOND},
                 {" minutes minute mins min ", 1000 * MINUTE},
                 {" hours hour hrs hr h ", 1000 * HOUR},
                 {" days day d ", 1000 * DAY},
                 {" weeks week ", 7000 * DAY},
                 {" common_years common_year ", 365000 * DAY},
                 {" months month ", 0, 1},
                 {" years year yr ", 0, 12}};
    if (!cg_is_time_units(units))
        return "its units are not of the form 'days since DATE'";
    calendar = calendar ? calendar + strspn(calendar, " ") : "";
    int kind = 0, step = 0;
    while (*calendar && !is_among(calendar, strcspn(calendar, " "), calendar_names[kind]))
        if (++kind == CG_COUNT(calendar_names))
            return "its calendar is not one of CF's that have dates";
    const char *text = strcasestr(units, " since ") + strlen(" since ");
    units += strspn(units, " ");
    while (!is_among(units, strcspn(units, " "), steps[step].names))
        if (++step == CG_COUNT(steps))
            return "its unit of time is unknown";
    *out = (cg_time_units){(cg_calendar)kind, 0, steps[step].nanoseconds, steps[step].months};
    text += strspn(text, " ");
    cg_date date;
    int64_t zone;
    if (!take_date(out->calendar, &text, &date) || !parse_zone(text, &zone))
        return "the date in its units cannot be read";
    if (!cg_instant_at(out->calendar, &date, &out->epoch))
        return "the date in its units does not exist in its calendar";
    out->epoch -= zone;
    return NULL;
}

/* ---- Values ---- */

/* The leap seconds before an instant, as a span. With `counted`, the instant itself includes them. */
static int64_t leap_span(cg_calendar calendar, cg_instant instant, bool counted) {
    static const int first_month_after[] = {197207, 197301, 197401, 197501, 197601, 197701, 197801, 197901, 198001,
                                            198107, 198207, 198307, 198507, 198801, 199001, 199101, 199207, 199307,
                                            199407, 199601, 199707, 199901, 200601, 200901, 201207, 201507, 201701};
    int n = 0;
    for (; calendar == CG_UTC && n < CG_COUNT(first_month_after); n++) {
        const int months = first_month_after[n] / 100 * 12 + first_month_after[n] % 100 - 1;
        if (instant < day_number(calendar, months, 1) * DAY + (counted ? n * SECOND : 0))
            break;
    }
    return n * SECOND;
}

/* The epoch, so many months on. Its day stays within the month. */
static cg_instant months_on(const cg_time_units *u, int64_t months) {
    const cg_date d = cg_date_of(u->calendar, u->epoch);
    months += months_of(&d);
    const int64_t day = cg_min(day_number(u->calendar, months, d.day), day_number(u->calendar, months + 1, 1) - 1);
    return u->epoch + (day - floor_div(u->epoch, DAY)) * DAY;
}

bool cg_instant_of(const cg_time_units *u, long double value, cg_instant *instant) {
    const long double unit = u->months ? u->months * 31.0L * DAY : (long double)u->nanoseconds / 1000;
    const long double most = MOST_YEARS * 366.0L * DAY;
    long double span = value * unit;
    if (!(fabsl((long double)u->epoch + span) <= most))
        return false;
    const long double doubt = fmaxl(fabsl(span) * DBL_EPSILON, unit > 1 ? 1 : 0);
    cg_instant start = u->epoch + leap_span(u->calendar, u->epoch, false);
    if (u->months) {
        const int64_t whole = (int64_t)floorl(value * u->months);
        start = months_on(u, whole);
        span = (value * u->months - (long double)whole) * (long double)(months_on(u, whole + 1) - start);
    }
    const long double second = roundl(span / SECOND) * SECOND;
    *instant = start + (int64_t)(fabsl(span - second) <= doubt ? second : roundl(span));
    *instant -= u->months ? 0 : leap_span(u->calendar, *instant, true);
    return true;
}

long double cg_time_value(const cg_time_units *u, cg_instant instant) {
    if (!u->months) {
        const int64_t leaps = leap_span(u->calendar, instant, false) - leap_span(u->calendar, u->epoch, false);
        return (long double)(instant - u->epoch + leaps) * 1000 / (long double)u->nanoseconds;
    }
    const cg_date now = cg_date_of(u->calendar, instant), epoch = cg_date_of(u->calendar, u->epoch);
    int64_t whole = months_of(&now) - months_of(&epoch);
    whole -= instant < months_on(u, whole);
    const cg_instant start = months_on(u, whole);
    return ((long double)whole + (long double)(instant - start) / (long double)(months_on(u, whole + 1) - start)) /
           u->months;
}

long double cg_rebase_time(const cg_time_units *from, const cg_time_units *to, long double value) {
    cg_instant instant;
    if (from->months || to->months)
        return cg_instant_of(from, value, &instant) ? cg_time_value(to, instant) : NAN;
    /* Not by way of an instant, which would round nanoseconds away. */
    return cg_time_value(to, from->epoch) +
           (from->nanoseconds == to->nanoseconds
                ? value
                : value * (long double)from->nanoseconds / (long double)to->nanoseconds);
}

/* ---- Parts ---- */

bool cg_parse_part(const char *text, cg_part *part) {
    for (*part = 0; *part < CG_PARTS; ++*part)
        if (strcmp(text, cg_part_names[*part]) == 0)
            return true;
    return false;
}

int64_t cg_part_label(cg_calendar calendar, cg_instant instant, cg_part part) {
    const cg_date d = cg_date_of(calendar, instant);
    switch (part) {
    case CG_MONTH: return d.month;
    case CG_SEASON: return d.month % 12 / 3 + 1;
    case CG_DAY_OF_YEAR: /* the days that the reform left out count, so that each date keeps its usual number */
        calendar = calendar == CG_STANDARD && d.year == 1582 ? CG_JULIAN : calendar;
        return day_number(calendar, months_of(&d), d.day) - day_number(calendar, 12 * d.year, 1) + 1;
    case CG_HOUR: return d.hour;
    case CG_YEAR: return d.year;
    case CG_YEAR_MONTH: return months_of(&d);
    default: return 31 * months_of(&d) + d.day - 1;
    }
}

void cg_period_bounds(cg_calendar calendar, cg_part part, int64_t label, cg_instant bounds[2]) {
    assert(cg_is_period(part));
    const int64_t months = part == CG_YEAR ? 12 * label : part == CG_DATE ? floor_div(label, 31) : label;
    bounds[0] = day_number(calendar, months, part == CG_DATE ? (int)(label - 31 * months) + 1 : 1) * DAY;
    bounds[1] = part == CG_DATE ? bounds[0] + DAY : day_number(calendar, months + (part == CG_YEAR ? 12 : 1), 1) * DAY;
}
