#include "ops/reduce/piece.h"

static int64_t companion_size(const cgdist_array *companion, const cg_box *box) {
    if (!companion)
        return 0;
    const cg_box part = cg_companion_box(companion, box);
    return cg_box_size(&part);
}

static const cgdist_array *labels_of(const cg_reduction *of) {
    return of->groups ? of->groups->labels : NULL;
}

int64_t cg_piece_bytes(const cg_reduction *of, const cg_box *largest) {
    return 8 * companion_size(of->weights, largest) + 12 * companion_size(labels_of(of), largest);
}

cg_piece cg_piece_new(const cg_reduction *of, const cg_box *largest) {
    cg_piece piece = {of};
    if (of->weights)
        piece.weights = cg_job_host(of->job, 8 * companion_size(of->weights, largest));
    if (of->groups) {
        piece.groups = cg_job_host(of->job, 4 * companion_size(labels_of(of), largest));
        piece.room = cg_job_host(of->job, 8 * companion_size(labels_of(of), largest));
    }
    return piece;
}

/* What must be read for *held to go with the box. */
static cg_box renew(cg_box *held, const cgdist_array *companion, const cg_box *box) {
    const cg_box part = cg_companion_box(companion, box), both = cg_box_intersect(&part, held);
    if (cg_box_size(&part) == 0 || (cg_box_same_shape(&part, held) && cg_box_same_shape(&part, &both)))
        return cg_box_empty(box->axes);
    return *held = part;
}

static void read_weights(cg_piece *piece) {
    const cg_reduction *of = piece->of;
    const cg_box box = renew(&piece->weight_box, of->weights, &piece->box);
    cg_array_read(of->weights, &box, CGDIST_F64, piece->weights);
    const int64_t count = cg_ok(of->job->error) ? cg_box_size(&box) : 0;
    for (int64_t i = 0, index[CGDIST_MAX_AXES]; i < count; i++)
        if (piece->weights[i] < 0 || isinf(piece->weights[i])) {
            cg_box_index(&box, i, index);
            cg_fail(of->job->error,
                    "%s gives the cell at %s the weight %s, but a weight must be finite and not negative; if that "
                    "marks a missing one, give --fill-value",
                    of->weights->name, cg_index_text(box.axes, index).text, cg_real_text(piece->weights[i]).text);
            return;
        }
}

void cg_piece_move(cg_piece *piece, const cg_box *box, const cg_box *results) {
    const cg_reduction *of = piece->of;
    piece->box = *box;
    if (of->groups) {
        const cg_box fresh = renew(&piece->label_box, labels_of(of), box);
        cg_groups_read(of->groups, &fresh, piece->room, piece->groups);
        const int64_t first = cg_first_group(of, results), end = first + cg_group_count(of, results);
        int64_t left = cg_box_size(box) > 0 && cg_ok(of->job->error) ? cg_box_size(&piece->label_box) : 0;
        while (left > 0 && (piece->groups[left - 1] < first || piece->groups[left - 1] >= end))
            left--;
        if (left == 0)
            piece->box = cg_box_empty(box->axes);
    }
    if (of->weights)
        read_weights(piece);
}

cg_tiling cg_pieces_behind(const cg_reduction *of, const cg_box *results, const int64_t *tile) {
    const cg_box input = cg_input_of(of, results);
    int64_t lengths[CGDIST_MAX_AXES];
    for (int a = 0; a < input.axes; a++)
        lengths[a] = cg_is_reduced(of, a) ? tile[a] : of->a->whole.count[a];
    return cg_tiling_of(&input, lengths);
}

void cg_strides_of(const cg_box *box, int64_t *stride) {
    int64_t size = 1;
    for (int a = box->axes - 1; a >= 0; size *= box->count[a--])
        stride[a] = box->count[a] > 1 ? size : 0;
}
