/* CF calendars against known dates, and their round trips. tests/cli/test_selecting.py holds them to cftime. */
#include "base/calendar.h"
#include "tests/testing.h"

TEST(units_as_files_have_them) {
    static const struct {
        const char *units, *calendar;
        double value;
        const char *date;
    } cases[] = {
        {"days since 1850-01-01", NULL, 54786.5, "2000-01-01T12:00"},
        {"hours since 1-1-1 00:00:0.0", "gregorian", 17067072, "1948-01-01"},
        {"days since -4713-01-01 12:00", "standard", 2451545, "2000-01-01T12:00"},
        {"Days Since 1582-10-04", "", 1, "1582-10-15"},
        {"days since 1582-10-04", "proleptic_gregorian", 1, "1582-10-05"},
        {"days since 1900-02-28", "julian", 1, "1900-02-29"},
        {"days since 0001-01-01", "julian", -1, "-0001-12-31"},
        {"d since 2000-2-28", "365_day", 1, "2000-03-01"},
        {"days since 2001-02-28", "all_leap", 1, "2001-02-29"},
        {"days since 2001-02-30", "360_day", 361, "2002-03-01"},
        {"seconds since 1970-01-01T00:00:00Z", NULL, 1e9, "2001-09-09T01:46:40"},
        {"seconds since 1992-10-8 15:15:42.5 -6:00", NULL, 0, "1992-10-08T21:15:42.500000"},
        {" minutes  since  19700101 00:00:00 UTC ", NULL, -1, "1969-12-31T23:59"},
        {"hours since 2000-01-01 05:30+0530", NULL, 0, "2000-01-01"},
        {"nanoseconds since 1970", NULL, 1e18, "2001-09-09T01:46:40"},
        {"months since 1960-01-01", "360", 0.5, "1960-01-16"},
        {"months since 2000-01-31", NULL, 1, "2000-02-29"},
        {"years since 2000-01-01", "noleap", -2.5, "1997-07-01"},
        {"days since 0001-01-01", "noleap", 730000 + 1 / 24.0, "2001-01-01T01:00"},
        {"seconds since 2016-12-31 23:59:58", "utc", 4, "2017-01-01T00:00:01"},
    };
    for (int i = 0; i < CG_COUNT(cases); i++) {
        cg_time_units units;
        cg_instant instant;
        assert_null(cg_parse_time_units(cases[i].units, cases[i].calendar, &units));
        assert_true(cg_instant_of(&units, cases[i].value, &instant));
        const cg_text date = cg_instant_text(units.calendar, instant);
        assert_string_equal(date.text, cases[i].date);
        assert_true((double)cg_time_value(&units, instant) == cases[i].value);
        assert_false(cg_instant_of(&units, NAN, &instant) || cg_instant_of(&units, 1e30, &instant));
    }
    const char *const refused[] = {"days",
                                   "moons since 2000-01-01",
                                   "days since then",
                                   "days since 2001-02-29",
                                   "days since 1582-10-10",
                                   "days since 2000-01-01 noon",
                                   " since 2000"};
    cg_time_units units;
    for (int i = 0; i < CG_COUNT(refused); i++)
        assert_non_null(cg_parse_time_units(refused[i], NULL, &units));
    assert_non_null(cg_parse_time_units("days since 2000-01-01", "none", &units));
}

TEST(every_instant_lies_in_its_periods) {
    const int64_t day = INT64_C(86400000000);
    uint64_t counter = 0;
    for (int round = 0; round < 60000; round++) {
        const cg_calendar calendar = (cg_calendar)(round % 6);
        const int64_t days = round % 5 ? pick(&counter, -40000000, 40000000) : pick(&counter, 578000, 578200);
        const cg_instant instant = days * day + pick(&counter, 0, day - 1);
        const cg_date date = cg_date_of(calendar, instant);
        cg_instant back, bounds[2];
        assert_true(cg_instant_at(calendar, &date, &back) && back == instant);
        assert_true(cg_parse_period(calendar, cg_instant_text(calendar, instant).text, bounds) && bounds[0] == instant);
        for (cg_part part = CG_YEAR; part < CG_PARTS; part++) {
            const int64_t label = cg_part_label(calendar, instant, part);
            cg_period_bounds(calendar, part, label, bounds);
            assert_true(cg_part_label(calendar, bounds[0], part) == label &&
                        cg_part_label(calendar, bounds[0] - 1, part) < label &&
                        cg_part_label(calendar, bounds[1] - 1, part) == label &&
                        cg_part_label(calendar, bounds[1], part) > label);
        }
    }
}

TEST(rebasing_keeps_nanoseconds) {
    cg_time_units from, to;
    assert_null(cg_parse_time_units("ns since 2000-01-01", NULL, &from));
    assert_null(cg_parse_time_units("ns since 1970-01-01", NULL, &to));
    assert_true((int64_t)cg_rebase_time(&from, &to, 1) == INT64_C(946684800000000001));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(units_as_files_have_them),
                                       cmocka_unit_test(every_instant_lies_in_its_periods),
                                       cmocka_unit_test(rebasing_keeps_nanoseconds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
