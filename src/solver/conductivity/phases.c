#include "solver/conductivity/phases.h"
#include "array/source.h"

#include <stdlib.h>

/* The slot that has a label, or the empty one where it belongs. Small labels are their own hash. */
static inline int slot_of(const cg_label_table *table, int64_t label) {
    uint64_t slot = (uint64_t)label < CG_LABEL_SLOTS ? (uint64_t)label : cg_mix((uint64_t)label) % CG_LABEL_SLOTS;
    while (table->slots[slot].label != label && table->slots[slot].used)
        slot = (slot + 1) % CG_LABEL_SLOTS;
    return (int)slot;
}

/* Counts cells of a label, and gives its k. */
static inline double count_label(cg_label_table *table, int64_t label, int64_t cells) {
    const int slot = slot_of(table, label);
    if (!table->slots[slot].used) {
        table->overflowed |= table->count == CGDIST_MOST_LABELS;
        if (table->overflowed)
            return 0;
        table->slots[slot].used = true;
        table->slots[slot].label = label;
        table->count++;
    }
    table->slots[slot].cells += cells;
    return table->slots[slot].k;
}

static void merge_counts(cg_label_table *table, const cg_label_table *other) {
    for (int slot = 0; slot < CG_LABEL_SLOTS; slot++)
        if (other->slots[slot].used)
            count_label(table, other->slots[slot].label, other->slots[slot].cells);
    table->overflowed |= other->overflowed;
}

static void refuse_label(const cgdist_array *a, const cg_box *box, int64_t at, double value) {
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(box, at, index);
    cg_fail(&a->context->error,
            "%s has %s at %s, but with --phase each cell needs a label, which is a whole number; leave --phase out if "
            "the values are k",
            a->name, isnan(value) ? "NaN (or a missing value; see --raw)" : cg_real_text(value).text,
            cg_index_text(box->axes, index).text);
}

/* Labels are read as wide as k, which then takes their place. */
static void map_box(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_phase_map *map = (const cg_phase_map *)a;
    const bool reals = cg_is_float(map->image->type);
    union {
        int64_t label;
        double real;
    } *cells = out;
    cg_array_read(map->image, box, reals ? CGDIST_F64 : CGDIST_I64, out);
    const int64_t size = cg_ok(&a->context->error) ? cg_box_size(box) : 0;
    int64_t bad = INT64_MAX;
#pragma omp parallel num_threads(a->context->device.threads) if (size > 16384) reduction(min : bad)
    {
        cg_label_table mine = map->listed;
#pragma omp for nowait
        for (int64_t at = 0; at < size; at++)
            if (reals && !(fabs(cells[at].real) < 0x1p63 && (double)(int64_t)cells[at].real == cells[at].real))
                bad = cg_min(bad, at);
            else
                cells[at].real = count_label(&mine, reals ? (int64_t)cells[at].real : cells[at].label, 1);
#pragma omp critical(cg_phases)
        if (map->seen)
            merge_counts(map->seen, &mine);
    }
    if (bad < size)
        refuse_label(a, box, bad, cells[bad].real);
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(a, map_box, CGDIST_F64, box, type, out);
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    cg_array_visit_files(((const cg_phase_map *)a)->image, visit, user);
}

bool cg_map_phases(cg_phase_map *map, const cgdist_array *image, const cgdist_phase *phases, int count) {
    static const cg_source source = {.read = read_box, .visit_files = visit_files};
    cg_error *error = &image->context->error;
    *map = (cg_phase_map){cg_array_shaped_like(&source, image, CGDIST_F64), .image = image};
    for (const cgdist_phase *phase = phases; phase < phases + count; phase++) {
        if (!(phase->k >= 0) || isinf(phase->k))
            return cg_fail(error, "--phase gives label %lld a k of %s, but k must be finite and not negative",
                           (long long)phase->label, cg_real_text(phase->k).text);
        count_label(&map->listed, phase->label, 0);
        if (map->listed.overflowed)
            return cg_fail(error, "--phase lists more than %d labels", CGDIST_MOST_LABELS);
        const int slot = slot_of(&map->listed, phase->label);
        map->listed.slots[slot].k = phase->k;
        map->listed.slots[slot].listed = true;
    }
    return true;
}

/* Up a tree to rank 0, and from there to all. */
static void combine_counts(cg_team *team, cg_label_table *table) {
    for (int step = 1; step < team->size && team->rank % step == 0; step *= 2) {
        cg_label_table other = {0};
        if (team->rank % (2 * step) != 0)
            cg_transfer(team, &(cg_message){team->rank - step, 0, true, table, sizeof *table}, 1);
        else if (team->rank + step < team->size)
            cg_transfer(team, &(cg_message){team->rank + step, 0, false, &other, sizeof other}, 1);
        merge_counts(table, &other);
    }
    cg_broadcast(team, 0, table, sizeof *table);
}

static int by_label(const void *x, const void *y) {
    const int64_t a = ((const cgdist_label_share *)x)->label, b = ((const cgdist_label_share *)y)->label;
    return (a > b) - (a < b);
}

/* Which labels found room in a table that overflowed depends on the ranks, so then only the listed ones are given. */
void cg_report_labels(cg_phase_map *map, cg_job *job) {
    const cg_label_table *seen = map->seen;
    cgdist_label_share *labels = job->report->conductivity.labels;
    int count = 0;
    combine_counts(job->team, map->seen);
    map->seen = NULL;
    for (int slot = 0; slot < CG_LABEL_SLOTS; slot++)
        if (seen->overflowed ? seen->slots[slot].listed : seen->slots[slot].used)
            labels[count++] =
                (cgdist_label_share){seen->slots[slot].label, seen->slots[slot].k,
                                     (double)seen->slots[slot].cells / (double)cg_box_size(&map->array.whole)};
    qsort(labels, (size_t)count, sizeof *labels, by_label);
    job->report->conductivity.label_count = count;
    for (int i = 0; i < count; i++)
        if (labels[i].share == 0)
            cg_say(job->context, CGDIST_WARNING, "--phase lists label %lld, but no cell of %s has it",
                   (long long)labels[i].label, map->array.name);
    if (seen->overflowed)
        cg_say(job->context, CGDIST_WARNING,
               "%s has over %d labels, so only the shares of the listed ones are given; is it segmented?",
               map->array.name, CGDIST_MOST_LABELS);
}
