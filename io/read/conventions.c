#include "io/read/conventions.h"
#include "io/read/format.h"
#include "metadata/metadata.h"

#include <strings.h>

typedef struct {
    cg_dataset *dataset;
    const cg_attribute_source *source;
    cg_error *error;
    cg_kind stored; /* before any change of sign */
} reader;

static cg_numbers numbers_of(const reader *r, const char *name, int least, int most) {
    cg_numbers numbers = r->source->numbers(r->source->from, name);
    if (numbers.count != 0 && (numbers.count < least || numbers.count > most)) {
        cg_fail(r->error, "%s: its attribute %s does not hold %s; --raw reads the stored values without it",
                r->dataset->name, name,
                most == 1    ? "one number"
                : least == 2 ? "two numbers"
                             : "a few numbers");
        numbers.count = 0;
    }
    return numbers;
}

static cg_text text_of(const reader *r, const char *name) {
    cg_text value = {""};
    r->source->text(r->source->from, name, value.text, sizeof value.text);
    return value;
}

static long double span_of(cg_kind kind) {
    return ldexpl(1, 8 * (int)cg_kind_size(kind));
}
static long double least_of(cg_kind kind) {
    return cg_kind_is_unsigned(kind) ? 0 : -span_of(kind) / 2;
}
static long double most_of(cg_kind kind) {
    return least_of(kind) + span_of(kind) - 1;
}
static bool holds(cg_kind integers, long double x) {
    return x == floorl(x) && x >= least_of(integers) && x <= most_of(integers);
}

/* The integer of a kind that has the same bits as one of the other sign. */
static long double wrapped(cg_kind kind, long double x) {
    return x < least_of(kind) ? x + span_of(kind) : x > most_of(kind) ? x - span_of(kind) : x;
}

static long double rounded(cg_kind kind, long double x) {
    if (kind == CG_F16 && isfinite(x) && x != 0) {
        int place = (int)cg_max(ilogbl(x) - 10, -24);
        return ldexpl(nearbyintl(ldexpl(x, -place)), place);
    }
    return kind == CG_F32 && !isinf((float)x) ? (float)x : kind == CG_F64 ? (double)x : x;
}

static bool same_width(cg_kind kind, const cg_numbers *numbers) {
    return cg_kind_is_integer(kind) && numbers->is_integer && numbers->size == cg_kind_size(kind);
}

/* An integer of the same width, or one that was meant for the stored sign, is taken bit for bit. */
static void add_missing(const reader *r, const cg_numbers *numbers) {
    cg_decoding *decoding = &r->dataset->decoding;
    const cg_kind kind = decoding->kind;
    for (int i = 0; i < numbers->count; i++) {
        const long double x = numbers->value[i];
        const bool by_bits = same_width(kind, numbers) || (kind != r->stored && holds(r->stored, x));
        if (!isnan(x) || cg_kind_is_integer(kind))
            decoding->missing[decoding->missing_count++] = by_bits ? wrapped(kind, x) : rounded(kind, x);
    }
}

long double cg_default_fill(cg_kind kind) {
    static const long double fills[CG_QUAD + 1] = {[CG_I8] = -127,
                                                   [CG_U8] = 255,
                                                   [CG_I16] = -32767,
                                                   [CG_U16] = 65535,
                                                   [CG_I32] = -2147483647,
                                                   [CG_U32] = 4294967295.0L,
                                                   [CG_I64] = -9223372036854775806.0L,
                                                   [CG_U64] = 18446744073709551614.0L,
                                                   [CG_F32] = 0x1.ep122L,
                                                   [CG_F64] = 0x1.ep122L};
    return fills[kind];
}

/* Values that stand for a missing cell although no attribute names them. */
static void add_implied_missing(const reader *r, bool has_fill) {
    const cg_kind kind = r->stored;
    const bool applies = r->source->padded || (r->source->netcdf && cg_kind_size(kind) > 1);
    if (!has_fill && applies && cg_default_fill(kind) != 0)
        add_missing(r, &(cg_numbers){1, {cg_default_fill(kind)}, cg_kind_is_integer(kind), cg_kind_size(kind)});
    const cg_text units = text_of(r, "units");
    if (r->dataset->decoding.kind == CG_I64 && /* NumPy's NaT, which xarray writes as it is */
        (cg_date_unit_length(units.text) > 0 ||
         cg_is_among(units.text, "days hours minutes seconds milliseconds microseconds nanoseconds") ||
         cg_is_among(text_of(r, "dtype").text, "timedelta64* datetime64*")))
        add_missing(r, &(cg_numbers){1, {(long double)INT64_MIN}, true, 8});
}

/* The lower and the upper limit; each is absent or one number. */
typedef struct {
    cg_numbers end[2];
} limits;

static limits limits_of(const reader *r) {
    limits l = {{numbers_of(r, "valid_min", 1, 1), numbers_of(r, "valid_max", 1, 1)}};
    const cg_numbers range = numbers_of(r, "valid_range", 2, 2);
    for (int i = 0; i < range.count; i++)
        l.end[i] = (cg_numbers){1, {range.value[i]}, range.is_integer, range.size};
    for (int i = 0; i < 2; i++)
        if (l.end[i].count == 0)
            l.end[i].value[0] = i ? INFINITY : -INFINITY;
    return l;
}

/* Besides _Unsigned, netCDF lets the limits of bytes say which sign is meant. */
static void take_sign(const reader *r, const limits *l) {
    cg_kind *kind = &r->dataset->decoding.kind;
    const cg_text is_unsigned = text_of(r, "_Unsigned");
    const long double least = l->end[0].value[0], most = l->end[1].value[0];
    if (!cg_kind_is_integer(*kind))
        return;
    if (strcasecmp(is_unsigned.text, "true") == 0)
        *kind = (cg_kind)(*kind | 1);
    else if (strcasecmp(is_unsigned.text, "false") == 0)
        *kind = (cg_kind)(*kind & ~1U);
    else if (*kind == CG_I8 && l->end[1].is_integer && most > INT8_MAX && most <= UINT8_MAX &&
             (least >= 0 || l->end[0].count == 0))
        *kind = CG_U8;
}

/* Limits count by their values. Those of the same width and the other sign are taken bit for bit where _Unsigned asks
 * for it, and where they would else leave nothing. */
static void mend_signs(const reader *r, limits *l) {
    const cg_kind kind = r->dataset->decoding.kind;
    const bool leaves_nothing = l->end[1].value[0] < least_of(kind) || l->end[0].value[0] > most_of(kind);
    for (int i = 0; i < 2; i++)
        if (same_width(kind, &l->end[i]) && (leaves_nothing || kind != r->stored))
            l->end[i].value[0] = wrapped(kind, l->end[i].value[0]);
}

/* netCDF's rule: limits are in unpacked units if they have the type of the packing attributes, and that is wider than
 * the stored one. Floats that no stored value could equal can only be meant so too. */
static bool is_unpacked(const reader *r, const cg_numbers *limit, const cg_numbers *packing) {
    const cg_decoding *d = &r->dataset->decoding;
    if (!d->packed || !cg_kind_is_integer(d->kind) || limit->count == 0)
        return false;
    const bool alike = limit->is_integer == packing->is_integer && limit->size == packing->size;
    return limit->is_integer ? alike && limit->size > cg_kind_size(d->kind) : alike || !holds(d->kind, limit->value[0]);
}

/* Whether some stored value unpacks to one between the limits. */
static bool can_be_met(const cg_decoding *d, const limits *l) {
    const long double a = least_of(d->kind) * d->scale + d->offset, b = most_of(d->kind) * d->scale + d->offset;
    return fmaxl(a, b) >= l->end[0].value[0] && fminl(a, b) <= l->end[1].value[0];
}

static void take_limits(const reader *r, limits l, const cg_numbers *packing) {
    cg_dataset *dataset = r->dataset;
    cg_decoding *d = &dataset->decoding;
    if (l.end[0].count == 0 && l.end[1].count == 0)
        return;
    const bool is_float = (l.end[0].count && !l.end[0].is_integer) || (l.end[1].count && !l.end[1].is_integer);
    const bool unpacked =
        (is_unpacked(r, &l.end[0], packing) || is_unpacked(r, &l.end[1], packing)) && can_be_met(d, &l);
    mend_signs(r, &l);
    const long double least = l.end[0].value[0], most = l.end[1].value[0];
    cg_format(dataset->range, sizeof dataset->range, "%s to %s", cg_real_text((double)least).text,
              cg_real_text((double)most).text);
    if (least > most) {
        cg_remark(dataset, CGDIST_WARNING, "its valid range, %s, is inverted, and is ignored", dataset->range);
        return;
    }
    dataset->doubts |= CG_MAY_BE_HIDDEN;
    if (unpacked) {
        const double slack = fabs(d->scale) / 2; /* the limits were rounded when the values were packed */
        d->unpacked_least = (double)least - slack;
        d->unpacked_most = (double)most + slack;
        return;
    }
    if (is_float && d->packed && cg_kind_is_integer(d->kind))
        cg_remark(dataset, CGDIST_NOTE, "its valid range, %s, is taken to be in packed units", dataset->range);
    d->ranged = true;
    d->least = rounded(d->kind, least);
    d->most = rounded(d->kind, most);
}

/* Gives the one of the two attributes that has the wider type. */
static cg_numbers take_packing(const reader *r) {
    cg_decoding *d = &r->dataset->decoding;
    const cg_numbers scale = numbers_of(r, "scale_factor", 1, 1), offset = numbers_of(r, "add_offset", 1, 1);
    d->packed = scale.count || offset.count;
    d->scale = scale.count ? (double)scale.value[0] : 1;
    d->offset = offset.count ? (double)offset.value[0] : -0.0;
    d->unpacked_least = -INFINITY;
    d->unpacked_most = INFINITY;
    if (!isfinite(d->scale) || !isfinite(d->offset))
        cg_fail(r->error, "%s: its scale_factor or add_offset is not finite; --raw reads the stored values",
                r->dataset->name);
    const bool wider = scale.is_integer == offset.is_integer ? offset.size > scale.size : scale.is_integer;
    return !scale.count || (offset.count && wider) ? offset : scale;
}

/* Integers that can have missing cells are f64. Where those are only implied, or f64 might round, that depends on the
 * values, so the rules are put aside. */
static void put_aside(cg_dataset *d, bool declared) {
    const cg_decoding all = d->decoding;
    if (!cg_kind_is_integer(all.kind) || all.packed || !(all.missing_count || all.ranged) ||
        (declared && cg_kind_size(all.kind) < 8))
        return;
    d->masked = all;
    d->decoding = (cg_decoding){.kind = all.kind};
    d->doubts |= CG_MAY_BE_MISSING | (declared ? CG_REAL_IF_EXACT : 0);
}

void cg_dataset_mask(cg_dataset *d) {
    if (d->doubts & CG_MAY_BE_MISSING)
        d->decoding = d->masked;
    d->doubts &= ~(unsigned)(CG_MAY_BE_MISSING | CG_REAL_IF_EXACT);
}

void cg_add_missing(cg_dataset *d, const cg_numbers *values) {
    const cg_kind kind = d->decoding.kind;
    for (int i = 0; i < values->count; i++) {
        if (cg_kind_is_integer(kind) ? !holds(kind, values->value[i]) : isnan(values->value[i]))
            continue;
        cg_dataset_mask(d);
        assert(d->decoding.missing_count < CG_MOST_MISSING);
        d->decoding.missing[d->decoding.missing_count++] = rounded(kind, values->value[i]);
        put_aside(d, true);
    }
}

static void apply_cf(const reader *r) {
    const limits l = limits_of(r);
    take_sign(r, &l);
    const cg_numbers packing = take_packing(r);
    take_limits(r, l, &packing);
    const cg_numbers fill = numbers_of(r, "_FillValue", 1, 1);
    const cg_numbers missing = numbers_of(r, "missing_value", 1, CG_MOST_NUMBERS);
    add_missing(r, &fill);
    add_missing(r, &missing);
    const bool declared = r->dataset->decoding.missing_count || r->dataset->decoding.ranged;
    add_implied_missing(r, fill.count > 0);
    put_aside(r->dataset, declared);
}

bool cg_apply_conventions(cg_dataset *d, const cg_attribute_source *source, bool raw, cg_error *error) {
    char units[1024];
    if (!raw)
        apply_cf(&(reader){d, source, error, d->decoding.kind});
    /* The units of packed data are those of the unpacked values. */
    const bool still_packed = raw && (source->numbers(source->from, "scale_factor").count ||
                                      source->numbers(source->from, "add_offset").count);
    if (!still_packed && source->text(source->from, "units", units, sizeof units))
        d->units = cg_strdup(error, units);
    return cg_ok(error);
}
