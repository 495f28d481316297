#include "ops/reduce/groups.h"

#include <stdlib.h>

#define FREE_GROUPS CG_MIB /* so many are held whatever the memory, as a coordinate is */

static cgdist_dtype type_of(const cgdist_array *labels) {
    return cg_is_float(labels->type) ? CGDIST_F64 : CGDIST_I64;
}

/* Gives false for a missing label, and for one that is no whole number. */
static bool label_at(const void *values, cgdist_dtype type, int64_t i, int64_t *label) {
    const double real = type == CGDIST_F64 ? ((const double *)values)[i] : 0;
    if (!(real >= -0x1p63 && real < 0x1p63))
        return false;
    *label = type == CGDIST_F64 ? (int64_t)real : ((const int64_t *)values)[i];
    return type != CGDIST_F64 || (double)*label == real;
}

/* The place of a label among sorted groups, or -1. Neighbours often share one, so `guess` is tried first. */
static int64_t find(const cg_group *group, int64_t count, int64_t label, int64_t guess) {
    if (guess >= 0 && group[guess].label == label)
        return guess;
    int64_t first = 0;
    for (int64_t left = count; left > 1; left -= left / 2)
        first += group[first + left / 2].label <= label ? left / 2 : 0;
    return count > 0 && group[first].label == label ? first : -1;
}

static void join(cg_group *group, const cg_group *other) {
    group->size += other->size;
    group->from = cg_min(group->from, other->from);
    group->to = cg_max(group->to, other->to);
}

static int by_label(const void *a, const void *b) {
    const int64_t x = ((const cg_group *)a)->label, y = ((const cg_group *)b)->label;
    return (x > y) - (x < y);
}

/* The list grows at its end, after the `count` groups that are sorted. */
typedef struct {
    cg_job *job;
    cg_groups *groups;
    int64_t filled, capacity, latest;
} search;

static void sort(search *s) {
    cg_group *group = s->groups->group;
    int64_t count = 0;
    qsort(group, (size_t)s->filled, sizeof *group, by_label);
    for (int64_t i = 0; i < s->filled; i++)
        if (count > 0 && group[count - 1].label == group[i].label)
            join(&group[count - 1], &group[i]);
        else
            group[count++] = group[i];
    s->groups->count = s->filled = count;
    s->latest = -1;
}

static bool make_room(search *s) {
    const int64_t size = sizeof(cg_group), most = cg_clamp(cg_job_memory(s->job) / 16 / size, FREE_GROUPS, CG_GIB);
    sort(s);
    if (s->filled > most)
        return cg_fail(s->job->error, "%s has over %lld different labels, which is too many to hold; raise --memory",
                       s->groups->labels->name, (long long)most);
    if (2 * s->filled <= s->capacity)
        return true;
    cg_group *larger = cg_job_host(s->job, (s->capacity *= 2) * size);
    if (larger)
        memcpy(larger, s->groups->group, (size_t)(s->filled * size));
    cg_owner_release(&s->job->scratch, s->groups->group);
    s->groups->group = larger;
    return larger;
}

static void see_labels(search *s, const cg_box *box, const void *values) {
    const cgdist_array *labels = s->groups->labels;
    const int lead = cg_split_axis(&labels->whole);
    const int64_t count = cg_box_size(box), row = count / box->count[lead];
    for (int64_t i = 0, index[CGDIST_MAX_AXES]; i < count; i++) {
        cg_group one = {.size = 1, .from = box->start[lead] + i / row, .to = box->start[lead] + i / row + 1};
        if (!label_at(values, type_of(labels), i, &one.label)) {
            const double real = ((const double *)values)[i];
            if (isnan(real))
                continue;
            cg_box_index(box, i, index);
            cg_fail(s->job->error, "%s holds %s for the cell at %s, but --by needs whole numbers; round them with calc",
                    labels->name, cg_real_text(real).text, cg_index_text(box->axes, index).text);
            return;
        }
        s->latest = find(s->groups->group, s->groups->count, one.label, s->latest);
        if (s->latest >= 0)
            join(&s->groups->group[s->latest], &one);
        else if (s->filled < s->capacity || make_room(s))
            s->groups->group[s->latest = s->filled++] = one;
        else
            return;
    }
}

bool cg_groups_find(cg_job *job, const cgdist_array *labels, cg_groups *groups) {
    search s = {job, groups, .capacity = 64, .latest = -1};
    *groups = (cg_groups){labels, cg_job_host(job, s.capacity * (int64_t)sizeof(cg_group))};
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t most = cg_clamp(cg_job_memory(job) / 16, 1, cg_min(CG_MIB, cg_box_size(&labels->whole)));
    cg_tile_shape(&labels->whole, cg_array_chunk(labels), most, tile);
    const cg_tiling tiling = cg_tiling_of(&labels->whole, tile);
    void *values = cg_job_host(job, 8 * most);
    const cg_phase before = cg_job_phase(job, CG_READ);
    for (int64_t t = 0; t < tiling.count && cg_job_step(job, -1); t++) {
        const cg_box box = cg_tile_at(&tiling, t);
        cg_array_read(labels, &box, type_of(labels), values);
        if (cg_ok(job->error))
            see_labels(&s, &box, values);
    }
    cg_job_phase(job, before);
    cg_owner_release(&job->scratch, values);
    if (!cg_agree(job->team))
        return false;
    sort(&s);
    const int64_t rows = labels->whole.count[cg_split_axis(&labels->whole)];
    int64_t spanned = 0;
    for (int64_t g = 0; g < groups->count; g++)
        spanned += groups->group[g].to - groups->group[g].from;
    groups->along_one_axis = rows == cg_box_size(&labels->whole);
    groups->consecutive = groups->along_one_axis && spanned <= rows;
    for (int64_t g = 2; g < groups->count; g++)
        groups->consecutive &=
            (groups->group[g].from > groups->group[g - 1].from) == (groups->group[1].from > groups->group[0].from);
    return groups->count > 0 ||
           cg_fail(job->error, "every label of %s is missing, so there are no groups; --raw takes its values as stored",
                   labels->name);
}

void cg_groups_read(const cg_groups *groups, const cg_box *box, void *room, int32_t *out) {
    const cgdist_dtype type = type_of(groups->labels);
    cg_array_read(groups->labels, box, type, room);
    const int64_t count = cg_ok(&groups->labels->context->error) ? cg_box_size(box) : 0;
    for (int64_t i = 0, latest = -1, label = 0; i < count; i++) {
        latest = label_at(room, type, i, &label) ? find(groups->group, groups->count, label, latest) : -1;
        out[i] = (int32_t)latest;
    }
}
