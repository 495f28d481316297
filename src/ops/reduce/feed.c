#include "ops/reduce/feed.h"
#include "stream/pipeline.h"

#include <float.h>

/* Which of outer, length and inner an axis belongs to. */
static int third_of(const cg_reduction *of, int axis) {
    return (axis >= of->first) + (axis > of->last);
}

/* What of a piece's form depends on its lengths alone. */
typedef struct {
    int64_t length[3], between; /* the last is the size of the kept axes among the reduced ones */
    bool binned;
    cg_box weights; /* as the kernels want them: whole in each third along which they vary at all */
    bool varies[3];
} form;

static form form_of(const cg_reduction *of, const cg_box *box) {
    form f = {{1, 1, 1}, 1, .weights = cg_box_of(box->axes, box->count)};
    for (int a = 0; a < box->axes; a++) {
        f.length[third_of(of, a)] *= box->count[a];
        f.between *= third_of(of, a) == 1 && !cg_is_reduced(of, a) ? box->count[a] : 1;
        f.varies[third_of(of, a)] |= of->weights && of->weights->whole.count[a] > 1;
    }
    for (int a = 0; a < box->axes; a++)
        f.weights.count[a] = f.varies[third_of(of, a)] ? box->count[a] : 1;
    f.binned = of->groups || f.between > 1;
    return f;
}

static int slot_count(const cg_reduction *of) {
    return of->job->context->gpu ? 2 : 1;
}

int64_t cg_feed_side_bytes(const cg_reduction *of, const cg_box *largest, int64_t groups) {
    const form f = form_of(of, largest);
    return (f.binned ? 4 * (f.length[1] + groups * f.between + 2) : 0) +
           (of->weights ? 8 * cg_box_size(&f.weights) : 0);
}

int64_t cg_feed_bytes(const cg_reduction *of, const cg_box *largest, int64_t groups) {
    const int64_t slot = cg_box_size(largest) * cg_size_of(of->rules.type) + cg_feed_side_bytes(of, largest, groups);
    return slot * slot_count(of) * cg_mirror_copies(of->job) + cg_piece_bytes(of, largest);
}

void cg_feed_open(cg_feed *feed, const cg_reduction *of, const cg_box *largest, int64_t groups) {
    const form f = form_of(of, largest);
    *feed = (cg_feed){cg_piece_new(of, largest), .value_bytes = cg_box_size(largest) * cg_size_of(of->rules.type)};
    for (cg_feed_slot *slot = feed->slot; slot < feed->slot + slot_count(of); slot++) {
        if (f.binned) {
            slot->starts = cg_job_mirror(of->job, 4 * (groups * f.between + 2));
            slot->order = cg_job_mirror(of->job, 4 * f.length[1]);
        }
        if (of->weights)
            slot->weights = cg_job_mirror(of->job, 8 * cg_box_size(&f.weights));
    }
}

/* Steps an index on the axes from `first` up to `end` of a box, and with it two offsets. False after the last. */
static bool step(const cg_box *box, int first, int end, int64_t *index, const int64_t *const stride[2], int64_t at[2]) {
    for (int a = end - 1; a >= first; a--) {
        const int64_t change = index[a] + 1 < box->count[a] ? 1 : -index[a];
        index[a] += change;
        for (int i = 0; i < 2; i++)
            at[i] += change * stride[i][a];
        if (change == 1)
            return true;
    }
    return false;
}

/* A counting sort of the middle axis by bin. The counts are kept two places on, so that they end as the starts. */
static void sort_places(const cg_piece *piece, const form *f, cg_feed_slot *slot) {
    const cg_reduction *of = piece->of;
    const int64_t bins = slot->group_count * f->between, run = piece->box.count[of->last];
    int32_t *starts = slot->starts.host, *order = slot->order.host;
    int64_t by_label[CGDIST_MAX_AXES] = {0}, by_bin[CGDIST_MAX_AXES];
    cg_box between = piece->box;
    for (int a = 0; a < between.axes; a++)
        between.count[a] = third_of(of, a) == 1 && !cg_is_reduced(of, a) ? between.count[a] : 1;
    cg_strides_of(&between, by_bin);
    if (of->groups)
        cg_strides_of(&piece->label_box, by_label);
    memset(starts, 0, (size_t)(bins + 2) * sizeof *starts);
    for (int placing = 0; placing < 2; placing++) {
        int64_t index[CGDIST_MAX_AXES] = {0}, at[2] = {0, 0};
        int32_t place = 0;
        do {
            for (int64_t i = 0; i < run; i++, place++) {
                const int64_t group =
                    of->groups ? piece->groups[at[0] + i * by_label[of->last]] - slot->first_group : 0;
                if (group < 0 || group >= slot->group_count)
                    continue;
                if (placing)
                    order[starts[group * f->between + at[1] + 1]++] = place;
                else
                    starts[group * f->between + at[1] + 2]++;
            }
        } while (step(&piece->box, of->first, of->last, index, (const int64_t *const[]){by_label, by_bin}, at));
        for (int64_t bin = 0; !placing && bin < bins; bin++)
            starts[bin + 2] += starts[bin + 1];
    }
    cg_copy(of->job->device, CG_MAIN, slot->starts.device, starts, 4 * (bins + 1));
    cg_copy(of->job->device, CG_MAIN, slot->order.device, order, 4 * (int64_t)starts[bins]);
}

/* The least normal weight spoils a record as a subnormal one would, and the serial path has the true one. */
static double for_kernels(double weight) {
    return weight > 0 && weight < DBL_MIN ? DBL_MIN : fabs(weight);
}

static void spread_weights(const cg_piece *piece, const form *f, cg_feed_slot *slot) {
    const int last = f->weights.axes - 1;
    int64_t index[CGDIST_MAX_AXES] = {0}, at[2] = {0, 0}, from[CGDIST_MAX_AXES], to[CGDIST_MAX_AXES];
    double *out = slot->weights.host;
    cg_strides_of(&piece->weight_box, from);
    cg_strides_of(&f->weights, to);
    do {
        for (int64_t i = 0; i < f->weights.count[last]; i++)
            out[at[1] + i] = for_kernels(piece->weights[at[0] + i * from[last]]);
    } while (step(&f->weights, 0, last, index, (const int64_t *const[]){from, to}, at));
    cg_copy(piece->of->job->device, CG_MAIN, slot->weights.device, out, 8 * cg_box_size(&f->weights));
}

static bool same_box(const cg_box *a, const cg_box *b) {
    return cg_box_same_shape(a, b) && memcmp(a->start, b->start, (size_t)a->axes * sizeof a->start[0]) == 0;
}

static void prepare(cg_feed *feed, const cg_box *results) {
    const cg_piece *piece = &feed->piece;
    const cg_reduction *of = piece->of;
    const form f = form_of(of, &piece->box);
    const int64_t first = cg_first_group(of, results), groups = cg_group_count(of, results);
    cg_feed_slot *slot = &feed->slot[feed->current];
    const bool same_shape = cg_box_same_shape(&slot->shape, &piece->box);
    const bool same_bins = same_shape && same_box(&slot->label_box, &piece->label_box) && slot->first_group == first &&
                           slot->group_count == groups;
    slot->first_group = first;
    slot->group_count = groups;
    if (f.binned && !same_bins)
        sort_places(piece, &f, slot);
    if (of->weights && !(same_shape && same_box(&slot->weight_box, &piece->weight_box)))
        spread_weights(piece, &f, slot);
    slot->shape = piece->box;
    slot->label_box = piece->label_box;
    slot->weight_box = piece->weight_box;
    cg_binned in = {of->rules.type, f.length[0], f.length[1], f.length[2], groups * f.between};
    for (int64_t third = 2, size = 1; third >= 0; size *= f.varies[third] ? f.length[third] : 1, third--)
        in.weight_stride[third] = f.varies[third] ? size : 0;
    for (int side = 0; side < 2; side++) {
        in.data = side ? slot->values.device : slot->values.host;
        in.starts = !f.binned ? NULL : side ? slot->starts.device : slot->starts.host;
        in.order = !f.binned ? NULL : side ? slot->order.device : slot->order.host;
        in.weights = side ? slot->weights.device : slot->weights.host;
        *(side ? &feed->on_device : &feed->on_host) = in;
    }
}

static void await(cg_feed *feed, int slot) {
    if (feed->slot[slot].busy)
        cg_stream_await(feed->piece.of->job, slot);
    feed->slot[slot].busy = false;
}

static cg_mirror room_for_values(cg_feed *feed, bool on_host, bool on_device) {
    cg_job *job = feed->piece.of->job;
    cg_mirror *values = &feed->slot[feed->current].values;
    const bool one_side = job->device->backend->host_memory;
    if (!values->host && (on_host || (on_device && one_side)))
        values->host = cg_job_pinned(job, feed->value_bytes);
    if (!values->device && on_device)
        values->device = one_side ? values->host : cg_job_device(job, feed->value_bytes);
    return *values;
}

bool cg_feed_next(cg_feed *feed, const cg_box *box, const cg_box *results, bool to_host, bool to_device) {
    cg_piece *piece = &feed->piece;
    const cg_reduction *of = piece->of;
    feed->current = (feed->current + 1) % slot_count(of);
    await(feed, feed->current);
    const cg_phase before = cg_job_phase(of->job, CG_READ);
    cg_piece_move(piece, box, results);
    const bool resident = !to_host && cg_array_is_resident(of->a, &piece->box, of->rules.type);
    const void *in_place = resident ? cg_array_in_place(of->a, &piece->box, of->rules.type) : NULL;
    const cg_mirror values = room_for_values(feed, !resident, !in_place);
    const cg_strided buffer = cg_strided_in(values.device, &piece->box, &piece->box, cg_element_of(of->rules.type));
    if (!resident)
        cg_array_read(of->a, &piece->box, of->rules.type, values.host);
    else if (!in_place)
        cg_array_copy_on_device(of->a, &piece->box, &buffer, of->rules.type, CG_MAIN);
    cg_job_phase(of->job, before);
    piece->values = resident ? NULL : values.host;
    if (cg_box_size(&piece->box) == 0 || !cg_ok(of->job->error))
        return false;
    if (!resident && to_device)
        cg_copy(of->job->device, CG_MAIN, values.device, values.host,
                cg_box_size(&piece->box) * cg_size_of(of->rules.type));
    prepare(feed, results);
    feed->on_device.data = in_place ? in_place : feed->on_device.data;
    return true;
}

void cg_feed_mark(cg_feed *feed, bool start) {
    cg_job *job = feed->piece.of->job;
    cg_stream_mark(job, CG_MAIN, feed->current, start);
    if (!start)
        cg_stream_mark_done(job, CG_MAIN, feed->current);
    feed->slot[feed->current].busy = !start;
}

void cg_feed_drain(cg_feed *feed) {
    await(feed, 0);
    await(feed, 1);
}
