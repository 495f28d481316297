#include "plot/ruler.h"

#include <stdlib.h>

enum { ROOM_DOWN = 48, ROOM_ACROSS = 80, ROOM_FOR_DATE = 130 }; /* pixels that a tick wants */

/* Points of a coordinate and where they lie. */
typedef struct {
    const double *values, *places;
    int count;
    double low, high;
} samples;

cg_text cg_tick_text(double value, double step, double size) {
    const int digits = step > 0 ? (int)fmin(3 + floor(log10(size)) - floor(log10(step)), 17) : 6;
    cg_text out;
    cg_format(out.text, sizeof out.text, "%.*g",
              size < 1e6 ? (int)cg_max(digits, (int64_t)log10(size + 1) + 1) : digits,
              fabs(value) < 1e-9 * step ? 0 : value);
    return out;
}

static void add_tick(cg_ruler *r, const samples *s, double value, cg_text label) {
    for (int i = 0; i + 1 < s->count && r->count < CG_MOST_TICKS; i++) {
        const double t = (value / 2 - s->values[i] / 2) / (s->values[i + 1] / 2 - s->values[i] / 2);
        if (t >= -1e-6 && t <= 1 + 1e-6) {
            r->ticks[r->count++] = (cg_tick){s->places[i] + t * (s->places[i + 1] - s->places[i]), label};
            return;
        }
    }
}

static int wanted_ticks(int pixels, int room) {
    return (int)cg_clamp(pixels / room, 3, CG_MOST_TICKS - 2);
}

/* The least of 1, 2 and 5 times a power of ten that is no less than `least`. */
static double round_step(double least) {
    const double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void tick_numbers(cg_ruler *r, const samples *s, int wanted, bool degrees) {
    const double least = s->high / wanted - s->low / wanted, size = fmax(fabs(s->low), fabs(s->high));
    const double step = degrees && least > 20 && least <= 90 ? 30 * ceil(least / 30) : round_step(least);
    for (int i = 0; i <= wanted && step > 0; i++) {
        const double value = (ceil(s->low / step - 1e-6) + i) * step;
        add_tick(r, s, value, cg_tick_text(value, step, size));
    }
}

/* Ticks at the starts of years, months, days, hours or minutes. A shorter span gets none. */
static void tick_dates(cg_ruler *r, const samples *s, const cg_time_units *units, int wanted) {
    static const struct {
        int months, minutes, cut; /* and the letters that its labels lack, after the year */
    } steps[] = {{0, 1},         {0, 5},        {0, 15},       {0, 30},        {0, 60},        {0, 180},
                 {0, 360},       {0, 720},      {0, 1440},     {0, 2 * 1440},  {0, 5 * 1440},  {0, 10 * 1440},
                 {0, 20 * 1440}, {1, 43830, 3}, {2, 87660, 3}, {3, 131490, 3}, {6, 262980, 3}, {12, 525960, 6}};
    const cg_instant minute = 60000000;
    cg_instant first, last;
    if (!cg_instant_of(units, s->low, &first) || !cg_instant_of(units, s->high, &last))
        return;
    const double least = ((double)last - (double)first) / (double)minute / wanted;
    int k = 0;
    while (k + 1 < CG_COUNT(steps) && steps[k].minutes < least)
        k++;
    const int64_t months = steps[k].months * (int64_t)round_step(fmax(least / steps[k].minutes, 1));
    const cg_date start = cg_date_of(units->calendar, first);
    for (int i = 0; i <= wanted + 1; i++) {
        cg_instant at = (first / (steps[k].minutes * minute) + i) * steps[k].minutes * minute;
        const int64_t month = months ? ((start.year * 12 + start.month - 1) / months + i) * months : 0;
        if (months &&
            (month < 0 || !cg_instant_at(units->calendar, &(cg_date){month / 12, (int)(month % 12) + 1, 1}, &at)))
            continue;
        cg_text label = cg_instant_text(units->calendar, at);
        label.text[strlen(label.text) - (size_t)steps[k].cut] = '\0';
        add_tick(r, s, (double)cg_time_value(units, at), label);
    }
}

/* The first point of each bin, and the last of all. A coordinate may be too long to hold. */
static bool read_samples(const cg_variable *v, int64_t block, int count, double *values, cg_error *error) {
    enum { STRIP = 1 << 18 };
    const int64_t length = v->whole.count[0];
    double *strip = cg_calloc(error, cg_min(length, STRIP), sizeof *strip);
    int64_t start = -STRIP;
    for (int i = 0; strip && i < count && cg_ok(error); i++) {
        const int64_t index = cg_min(i * block, length - 1);
        if (index >= start + STRIP) {
            start = index;
            cg_read_points(v, start, cg_min(STRIP, length - start), strip, error);
        }
        values[i] = strip[index - start];
    }
    free(strip);
    return cg_ok(error);
}

static bool is_monotonic(const samples *s) {
    const bool rising = s->values[s->count - 1] > s->values[0];
    for (int i = 0; i + 1 < s->count; i++)
        if (!(rising ? s->values[i + 1] >= s->values[i] : s->values[i + 1] <= s->values[i]))
            return false;
    return s->low < s->high && isfinite(s->low) && isfinite(s->high);
}

static void tick_coordinate(cg_ruler *r, const cg_variable *v, const cg_side *side, const double *values, int count) {
    const double ends[2] = {values[0], values[count - 1]};
    const samples s = {values, r->places, count, fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
    cg_time_units units;
    const bool dates = !cg_time_units_of(v, &units), monotonic = is_monotonic(&s);
    const int wanted = wanted_ticks(side->pixels, !side->across ? ROOM_DOWN : dates ? ROOM_FOR_DATE : ROOM_ACROSS);
    for (int i = 0; monotonic && side->to_scale && i < count; i++)
        r->places[i] = (values[i] / 2 - s.low / 2) / (s.high / 2 - s.low / 2);
    if (monotonic && dates)
        tick_dates(r, &s, &units, wanted);
    else if (monotonic)
        tick_numbers(r, &s, wanted, cg_is_of_kind(v, CG_LATITUDE) || cg_is_of_kind(v, CG_LONGITUDE));
    if (r->count < 2) { /* the points themselves, then */
        r->count = (int)cg_min(monotonic ? 2 : wanted, count);
        for (int i = 0; i < r->count; i++) {
            const int sample = i * (count - 1) / (r->count - 1);
            r->ticks[i] = (cg_tick){r->places[sample], cg_point_text(v, values[sample])};
        }
    }
    r->units = dates ? NULL : cg_units_of(v);
    r->marked = true;
}

void cg_rule_axis(const cgdist_array *a, int axis, const cg_side *side, cg_ruler *r) {
    const cg_variable *v = cg_coordinate_of(a, axis);
    const int64_t length = a->whole.count[axis];
    const int count = (int)cg_ceil_div(length, side->block) + 1;
    double values[CG_MOST_BINS + 1] = {0};
    assert(count > 1 && count <= CG_COUNT(values));
    *r = (cg_ruler){.count = 0};
    for (int i = 0; i < count; i++) {
        const double index = (double)cg_min(i * side->block, length - 1);
        r->places[i] = side->to_scale ? index / (double)(length - 1) : (index + 0.5) / (double)length;
    }
    if (cgdist_axis_name(a, axis))
        r->name = cg_axis_text(a, axis);
    if (v && v->type.form == CG_NUMBERS && read_samples(v, side->block, count, values, &a->context->error)) {
        tick_coordinate(r, v, side, values, count);
        return;
    }
    r->ticks[r->count++] = (cg_tick){side->flipped, {"0"}};
    r->ticks[r->count].place = !side->flipped;
    cg_format(r->ticks[r->count++].label.text, sizeof(cg_text), "%lld", (long long)length - 1);
}

void cg_rule_values(double low, double high, int pixels, cg_ruler *r) {
    *r = (cg_ruler){.marked = true};
    if (low < high)
        tick_numbers(r, &(samples){(double[]){low, high}, (double[]){1, 0}, 2, low, high},
                     wanted_ticks(pixels, ROOM_DOWN), false);
    if (r->count == 0)
        r->ticks[r->count++] = (cg_tick){0.5, cg_tick_text(low, 0, fabs(low))};
}
