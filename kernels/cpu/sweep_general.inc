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

/* The flags are constants in the caller, which leaves a plain vector loop. */
CG_INLINE void TYPED(uniform_run)(const cg_sweep_args *a, TYPED(run) r, int dims, const T *source, bool simple) {
    const cg_weights *w = &a->weights;
    const int place = 9 * r.place[0] + 3 * r.place[1] + r.place[2];
    const T w0 = (T)w->along[0][r.place[0] != 0], w1 = (T)w->along[1][r.place[1] != 0];
    const T w2 = (T)w->along[2][r.place[2] != 0], share = (T)w->source, constant = (T)a->constant;
    const T scale = (T)w->at[place].scale, offset = (T)w->at[place].offset, keep = (T)w->at[place].keep;
    const bool relax = a->omega != 1;
#pragma omp simd
    for (int k = 0; k < r.count; k++) {
        T sum = FMA(w0, r.next[0][k], share * (source ? source[k] : constant));
        if (dims == 3)
            sum = FMA(w1, r.next[2][k] + r.next[3][k], sum);
        sum = FMA(w0, r.next[1][k], FMA(w2, r.next[4][k] + r.next[5][k], sum));
        sum = FMA(scale, sum, offset);
        if (!simple) {
            const T old = r.centre[k], moved = FMA(keep, old, sum);
            sum = relax ? moved : sum;
            sum = (k & 1) != r.parity ? sum : old;
        }
        r.out[k] = sum;
    }
}

/* Gives the cells that are not free their values back. Looking at bytes would halve the vector loop's speed. */
static void TYPED(restore_held)(const uint8_t *state, const T *old, T *out, int count) {
    _Static_assert(CG_FREE == 0, "a word of free cells is 0");
    int k = 0;
    for (uint64_t word; k + 8 <= count; k += 8)
        for (memcpy(&word, state + k, 8); word != 0;) {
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
        r.out[k] = (T)(((k & 1) != r.parity) & (scale[k] != 0) ? sum : old);
    }
}

CG_INLINE void TYPED(any_run)(const cg_sweep_args *a, const TYPED(run) * r, int dims) {
    const bool simple = a->omega == 1 && a->colour == CG_EVERY_CELL;
    const T *source = a->source;
    if (a->rule == CG_LINKED_RULE)
        TYPED(linked_run)(a, *r, dims);
    else if (simple && source)
        TYPED(uniform_run)(a, *r, dims, source + r->at, true);
    else if (simple)
        TYPED(uniform_run)(a, *r, dims, NULL, true);
    else if (source)
        TYPED(uniform_run)(a, *r, dims, source + r->at, false);
    else
        TYPED(uniform_run)(a, *r, dims, NULL, false);
}

/* A line of a level, and where the fields have it. `values` is NULL outside the grid. */
typedef struct {
    const T *values; /* at column 0 */
    int64_t at;
    cg_spot row, line;
} TYPED(line);

CG_INLINE TYPED(line) TYPED(line_of)(const TYPED(levels) * v, int level, int64_t i, int64_t j) {
    const cg_sweep_args *a = v->args;
    TYPED(line) l = {NULL, 0, cg_spot_at(a, a->rule, 0, a->grid.first + i), cg_spot_at(a, a->rule, 1, j)};
    l.at = cg_stored_row(a, a->rule, i) * a->grid.plane + l.line.index * a->grid.pitch;
    if (l.row.exists && l.line.exists)
        l.values = level == 0 ? (const T *)a->from + l.at : TYPED(cell)(v, level, i, j, 0);
    return l;
}

/* The ring has the columns beyond a periodic face in their turn, but level 0 has each only once. */
static void TYPED(general_line)(const TYPED(levels) * v, int level, int64_t i, int64_t j, int64_t begin, int64_t end) {
    static const int link_of[] = {CG_LINK_0, CG_LINK_1, CG_LINK_2};
    const cg_sweep_args *a = v->args;
    const int64_t n = a->grid.n[2];
    const TYPED(line) own = TYPED(line_of)(v, level - 1, i, j);
    TYPED(line) beside[4];
    for (int f = 0; f < 4; f++)
        beside[f] = f < 2 ? TYPED(line_of)(v, level - 1, i + 2 * (int64_t)f - 1, j)
                          : TYPED(line_of)(v, level - 1, i, j + 2 * (int64_t)f - 5);
    TYPED(run) r = {.place = {own.row.place, own.line.place}};
    for (int64_t k = begin; k < end; k += r.count) {
        const cg_spot s = cg_spot_at(a, a->rule, 2, k);
        const int64_t column = level == 1 ? s.index : k;
        r.count = s.index == 0 || s.index == n - 1 ? 1 : (int)cg_min(end - k, n - 1 - s.index);
        r.centre = own.values + column;
        r.out = TYPED(cell)(v, level, i, j, k);
        if (!(own.row.free && own.line.free && s.free)) {
            memcpy(r.out, r.centre, (size_t)r.count * sizeof(T));
            continue;
        }
        const cg_spot sides[2] = {cg_spot_at(a, a->rule, 2, k - 1), cg_spot_at(a, a->rule, 2, k + 1)};
        for (int f = 0; f < 4; f++)
            r.next[f] = beside[f].values ? beside[f].values + column : (const T *)zeros;
        for (int side = 0; side < 2; side++)
            r.next[4 + side] = !sides[side].exists ? (const T *)zeros
                               : level == 1        ? own.values + sides[side].index
                                                   : r.centre + (side ? 1 : -1);
        r.at = own.at + s.index;
        r.place[2] = s.place;
        r.parity =
            a->colour == CG_EVERY_CELL ? -1 : (int)((own.row.index + own.line.index + s.index + a->colour + level) & 1);
        for (int f = 0; a->rule == CG_LINKED_RULE && f < 6; f += f == 1 && a->grid.dims == 2 ? 3 : 1) {
            const bool exists = f % 2 || (f < 4 ? beside[f].values != NULL : sides[0].exists);
            const int64_t at = f % 2 ? r.at : f < 4 ? beside[f].at + s.index : own.at + sides[0].index;
            r.link[f] = exists ? a->links[link_of[f / 2]] + at : zeros;
        }
        if (a->grid.dims == 2)
            TYPED(any_run)(a, &r, 2);
        else
            TYPED(any_run)(a, &r, 3);
        if (a->rule == CG_UNIFORM_RULE && a->state)
            TYPED(restore_held)(a->state + r.at, r.centre, r.out, r.count);
    }
}
