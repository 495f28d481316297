/* The part of sweep.inc for the uniform and the linked rule. A line is cut into runs whose cells follow each other in
 * memory and are all alike, so each end of the grid is a run of one cell. */

/* Each pointer is to what the run's first cell needs. Neighbours and links are by 2 * axis + side. */
typedef struct {
    const T *centre, *next[6];
    const double *link[6];
    T *out;
    int64_t at;
    int count, place[3];
    int parity; /* of the cells that keep their values, or -1 */
} TYPED(run);

/* Most flags are constants in the caller, which leaves a plain vector loop. */
CG_INLINE void TYPED(uniform_run)(const cg_sweep_args *a, TYPED(run) r, int dims, const T *source, bool relax,
                                  bool coloured) {
    const cg_weights *w = &a->weights;
    const int place = 9 * r.place[0] + 3 * r.place[1] + r.place[2];
    const T w0 = (T)w->along[0][r.place[0] != 0], w1 = (T)w->along[1][r.place[1] != 0];
    const T w2 = (T)w->along[2][r.place[2] != 0], share = (T)w->source, constant = (T)a->constant;
    const T scale = (T)w->at[place].scale, offset = (T)w->at[place].offset, keep = (T)w->at[place].keep;
#pragma omp simd
    for (int k = 0; k < r.count; k++) {
        T sum = FMA(w0, r.next[0][k], share * (source ? source[k] : constant));
        if (dims == 3)
            sum = FMA(w1, r.next[2][k] + r.next[3][k], sum);
        sum = FMA(w0, r.next[1][k], FMA(w2, r.next[4][k] + r.next[5][k], sum));
        sum = FMA(scale, sum, offset);
        const T old = r.centre[k], moved = FMA(keep, old, sum);
        sum = relax ? moved : sum;
        r.out[k] = coloured && (k & 1) == r.parity ? old : sum;
    }
}

/* Gives the cells that are not free their values back. Looking at bytes would halve the vector loop's speed. */
static void TYPED(restore_held)(const uint8_t *state, const T *old, T *out, int count, int parity) {
    _Static_assert(CG_FREE == 0, "a word of free cells is 0");
    const uint64_t odd = CG_BIG_ENDIAN ? 0x00ff00ff00ff00ffU : 0xff00ff00ff00ff00U;
    const uint64_t changed = parity < 0 ? UINT64_MAX : parity ? ~odd : odd;
    int k = 0;
    for (uint64_t word; k + 8 <= count; k += 8)
        for (memcpy(&word, state + k, 8), word &= changed; word != 0;) {
            const int byte = __builtin_ctzll(word) / 8, cell = k + (CG_BIG_ENDIAN ? 7 - byte : byte);
            out[cell] = old[cell];
            word &= ~(UINT64_C(0xff) << 8 * byte);
        }
    for (; k < count; k++)
        out[k] = state[k] == CG_FREE ? out[k] : old[k];
}

CG_INLINE void TYPED(linked_run)(const cg_sweep_args *a, TYPED(run) r, int dims) {
    const double *scale = a->links[CG_LINK_SCALE] + r.at, *inflow = a->links[CG_LINK_INFLOW] + r.at;
    const double keep = 1 - a->omega;
    const bool relax = a->omega != 1;
#pragma omp simd
    for (int k = 0; k < r.count; k++) {
        double sum = (inflow[k] + r.link[0][k] * r.next[0][k]) + r.link[4][k] * r.next[4][k];
        sum = fma(r.link[5][k], r.next[5][k], sum);
        if (dims == 3)
            sum = fma(r.link[3][k], r.next[3][k], fma(r.link[2][k], r.next[2][k], sum));
        sum = fabs(scale[k]) * fma(r.link[1][k], r.next[1][k], sum);
        const double old = r.centre[k], moved = fma(scale[k] < 0 ? 0 : keep, old, sum);
        sum = relax ? moved : sum;
        r.out[k] = (T)((((k & 1) != r.parity) & (scale[k] != 0)) ? sum : old);
    }
}

CG_INLINE void TYPED(any_run)(const cg_sweep_args *a, cg_rule rule, TYPED(run) r, int dims) {
    const T *source = a->source;
    if (rule == CG_LINKED_RULE)
        TYPED(linked_run)(a, r, dims);
    else if (source && a->omega == 1 && a->colour == CG_EVERY_CELL)
        TYPED(uniform_run)(a, r, dims, source + r.at, false, false);
    else if (source)
        TYPED(uniform_run)(a, r, dims, source + r.at, a->omega != 1, true);
    else if (a->omega != 1)
        TYPED(uniform_run)(a, r, dims, NULL, true, true);
    else if (a->colour != CG_EVERY_CELL)
        TYPED(uniform_run)(a, r, dims, NULL, false, true);
    else
        TYPED(uniform_run)(a, r, dims, NULL, false, false);
    if (rule == CG_UNIFORM_RULE && a->state)
        TYPED(restore_held)(a->state + r.at, r.centre, r.out, r.count, r.parity);
}

/* A line of a level, and where the fields have it. `values` is NULL outside the grid. */
typedef struct {
    const T *values; /* at column 0 */
    int64_t at;
} TYPED(line);

CG_INLINE TYPED(line) TYPED(line_of)(const TYPED(levels) * v, cg_rule rule, int level, int64_t i, int64_t j) {
    const cg_sweep_args *a = v->args;
    const cg_spot row = cg_spot_at(a, rule, 0, a->grid.first + i), line = cg_spot_at(a, rule, 1, j);
    TYPED(line) l = {NULL, cg_stored_row(a, rule, i) * a->grid.plane + line.index * a->grid.pitch};
    if (row.exists && line.exists)
        l.values = level == 0 ? (const T *)a->from + l.at : TYPED(cell)(v, level, i, j, 0);
    return l;
}

/* What the runs of a line share. */
typedef struct {
    TYPED(line) own, beside[4];
    cg_spot row, line;
    T *out; /* at column 0 */
    int level;
} TYPED(around);

/* `count` cells from column k, whose spot is s; an `inner` run has no cell at an end of the grid. The ring has the
 * columns beyond a periodic face in their turn, but level 0 has each only once. */
CG_INLINE void TYPED(run_from)(const cg_sweep_args *a, cg_rule rule, int dims, const TYPED(around) * l, int64_t k,
                               cg_spot s, int count, bool inner) {
    static const int link_of[] = {CG_LINK_0, CG_LINK_1, CG_LINK_2};
    const int64_t column = l->level == 1 ? s.index : k;
    TYPED(run) r;
    r.count = count;
    r.centre = l->own.values + column;
    r.out = l->out + k;
    if (!(l->row.free && l->line.free && s.free)) {
        memcpy(r.out, r.centre, (size_t)count * sizeof(T));
        return;
    }
    cg_spot sides[2];
    for (int side = 0; side < 2; side++) {
        const int step = 2 * side - 1;
        sides[side] = inner ? (cg_spot){s.index + step, .exists = true} : cg_spot_at(a, rule, 2, k + step);
        r.next[4 + side] = !sides[side].exists ? (const T *)zeros
                           : l->level == 1     ? l->own.values + sides[side].index
                                               : r.centre + step;
    }
    for (int f = 0; f < 2 * dims - 2; f++)
        r.next[f] = l->beside[f].values ? l->beside[f].values + column : (const T *)zeros;
    r.at = l->own.at + s.index;
    r.place[0] = l->row.place;
    r.place[1] = l->line.place;
    r.place[2] = s.place;
    r.parity =
        a->colour == CG_EVERY_CELL ? -1 : (int)((l->row.index + l->line.index + s.index + a->colour + l->level) & 1);
    for (int f = 0; rule == CG_LINKED_RULE && f < 6; f += f == 1 && dims == 2 ? 3 : 1) {
        const bool exists = f % 2 || (f < 4 ? l->beside[f].values != NULL : sides[0].exists);
        const int64_t at = f % 2 ? r.at : f < 4 ? l->beside[f].at + s.index : l->own.at + sides[0].index;
        r.link[f] = exists ? a->links[link_of[f / 2]] + at : zeros;
    }
    TYPED(any_run)(a, rule, r, dims);
}

CG_INLINE void TYPED(line_by_rule)(const TYPED(levels) * v, cg_rule rule, int dims, int level, int64_t i, int64_t j,
                                   int64_t begin, int64_t end) {
    const cg_sweep_args *a = v->args;
    const int64_t n = a->grid.n[2];
    TYPED(around) l;
    l.level = level;
    l.out = TYPED(cell)(v, level, i, j, 0);
    l.row = cg_spot_at(a, rule, 0, a->grid.first + i);
    l.line = cg_spot_at(a, rule, 1, j);
    l.own = TYPED(line_of)(v, rule, level - 1, i, j);
    for (int side = 0; side < 2; side++) {
        const int step = 2 * side - 1;
        l.beside[side] = TYPED(line_of)(v, rule, level - 1, i + step, j);
        if (dims == 3)
            l.beside[2 + side] = TYPED(line_of)(v, rule, level - 1, i, j + step);
    }
    for (int64_t k = begin; k < end;) {
        const cg_spot s = cg_spot_at(a, rule, 2, k);
        if (s.index == 0 || s.index == n - 1) {
            TYPED(run_from)(a, rule, dims, &l, k++, s, 1, false);
        } else {
            const int count = (int)cg_min(end - k, n - 1 - s.index);
            TYPED(run_from)(a, rule, dims, &l, k, s, count, true);
            k += count;
        }
    }
}

static void TYPED(general_line)(const TYPED(levels) * v, int level, int64_t i, int64_t j, int64_t begin, int64_t end) {
    const bool linked = v->args->rule == CG_LINKED_RULE, flat = v->args->grid.dims == 2;
    if (linked && flat)
        TYPED(line_by_rule)(v, CG_LINKED_RULE, 2, level, i, j, begin, end);
    else if (linked)
        TYPED(line_by_rule)(v, CG_LINKED_RULE, 3, level, i, j, begin, end);
    else if (flat)
        TYPED(line_by_rule)(v, CG_UNIFORM_RULE, 2, level, i, j, begin, end);
    else
        TYPED(line_by_rule)(v, CG_UNIFORM_RULE, 3, level, i, j, begin, end);
}
