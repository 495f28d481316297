/* The cycle and the iteration on the finest level, four cells at a time: one load on a GPU, and one vector on a CPU. */
#ifndef CG_SHARED_MULTIGRID_QUADS_H
#define CG_SHARED_MULTIGRID_QUADS_H

#include "kernels/shared/multigrid/stencil.h"

#define CG_EACH_LANE(l) CG_UNROLL for (int l = 0; (l) < CG_QUAD_CELLS; (l)++)

typedef struct __attribute__((aligned(16))) {
    float of[CG_QUAD_CELLS];
} cg_quad;
typedef struct __attribute__((aligned(8))) {
    cg_short_real of[CG_QUAD_CELLS];
} cg_short_quad;
typedef struct __attribute__((aligned(16))) {
    uint32_t of[CG_QUAD_CELLS];
} cg_parent_quad;
typedef struct __attribute__((aligned(16))) {
    double of[CG_QUAD_CELLS];
} cg_wide_quad;

CG_INLINE cg_quad cg_load_quad(const float *values) {
    return *(const cg_quad *)values;
}

CG_INLINE cg_quad cg_load_links(const cg_short_real *values) {
    const cg_short_quad stored = *(const cg_short_quad *)values;
    cg_quad links;
    CG_EACH_LANE(l) links.of[l] = cg_widen(stored.of[l]);
    return links;
}

/* Where a quad and its neighbours are. */
typedef struct {
    int64_t at, step[5]; /* through each face but the last */
    int last;            /* the lane that ends a line which wraps, or -1 */
} cg_quad_place;

CG_INLINE cg_quad_place cg_place_quad(const cg_stencil *s, int64_t at) {
    const cg_grid *grid = &s->grid;
    cg_quad_place p = {at, {-grid->plane, grid->plane, -grid->pitch, grid->pitch, -1}, -1};
    if (s->wraps[0] || s->wraps[1] || s->wraps[2]) {
        const int64_t row = at / grid->plane, rest = at - row * grid->plane, line = rest / grid->pitch;
        const int64_t index[3] = {row, line, rest - line * grid->pitch};
        CG_UNROLL
        for (int f = 0; f < 5; f++)
            p.step[f] = cg_stencil_step(s, f / 2, index[f / 2], f % 2);
        if (s->wraps[2] && index[2] + CG_QUAD_CELLS >= grid->n[2])
            p.last = (int)(grid->n[2] - 1 - index[2]);
    }
    return p;
}

/* A quad's conductances, by face. */
typedef struct {
    cg_quad link[6], ground, diagonal;
    bool any;
} cg_quad_ties;

CG_INLINE cg_quad_ties cg_quad_ties_at(const cg_stencil *s, const cg_quad_place *p) {
    const cg_quad none = {{0, 0, 0, 0}};
    cg_quad_ties t;
    t.diagonal = t.ground = cg_load_links(s->ground + p->at);
    CG_UNROLL
    for (int f = 0; f < 4; f++)
        t.link[f] =
            cg_has_axis(&s->grid, f / 2) ? cg_load_links(s->link[f / 2] + p->at + (f % 2 ? 0 : p->step[f])) : none;
    t.link[5] = cg_load_links(s->link[2] + p->at);
    const float before = cg_widen(s->link[2][p->at + p->step[4]]);
    CG_EACH_LANE(l) t.link[4].of[l] = l ? t.link[5].of[(l + 3) % 4] : before;
    CG_UNROLL
    for (int f = 0; f < 6; f++)
        CG_EACH_LANE(l) t.diagonal.of[l] += t.link[f].of[l];
    t.any = (t.diagonal.of[0] + t.diagonal.of[1]) + (t.diagonal.of[2] + t.diagonal.of[3]) > 0;
    return t;
}

/* How far a field falls from a quad, which holds `centre`, through one face. */
CG_INLINE cg_quad cg_fall(const cg_stencil *s, const cg_quad_place *p, const float *x, cg_quad centre, int face) {
    cg_quad beyond = centre;
    if (face == 5) {
        const float after = x[p->at + CG_QUAD_CELLS];
        CG_EACH_LANE(l) beyond.of[l] = l < 3 ? centre.of[(l + 1) % 4] : after;
        if (p->last >= 0) {
            const float first = x[p->at + p->last + 1 - s->grid.n[2]];
            CG_EACH_LANE(l) beyond.of[l] = l == p->last ? first : beyond.of[l];
        }
    } else if (face == 4) {
        const float before = x[p->at + p->step[4]];
        CG_EACH_LANE(l) beyond.of[l] = l ? centre.of[(l + 3) % 4] : before;
    } else if (cg_has_axis(&s->grid, face / 2)) {
        beyond = cg_load_quad(x + p->at + p->step[face]);
    }
    CG_EACH_LANE(l) centre.of[l] -= beyond.of[l];
    return centre;
}

/* d B x */
CG_INLINE cg_quad cg_quad_outflow(const cg_stencil *s, const cg_quad_place *p, const cg_quad_ties *t, const float *x) {
    const cg_quad centre = cg_load_quad(x + p->at);
    cg_quad flow;
    CG_EACH_LANE(l) flow.of[l] = t->ground.of[l] * centre.of[l];
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const cg_quad fall = cg_fall(s, p, x, centre, f);
        CG_EACH_LANE(l) flow.of[l] += t->link[f].of[l] * fall.of[l];
    }
    return flow;
}

/* For a value that is 0 wherever the diagonal is. */
CG_INLINE cg_quad cg_quad_per_diagonal(cg_quad x, const cg_quad_ties *t) {
    CG_EACH_LANE(l) x.of[l] *= 1 / (t->diagonal.of[l] + 0x1p-120F);
    return x;
}

/* Quads without conductances are passed over, here and below: they start as zeros in every vector, and stay so. */
CG_INLINE void cg_smooth_quads_item(const cg_smooth_quads_args *a, int64_t i) {
    const cg_quad_place p = cg_place_quad(&a->stencil, i * CG_QUAD_CELLS);
    const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
    if (!t.any)
        return;
    const cg_smoothing *step = &a->step;
    const cg_quad y = cg_load_quad(step->y + p.at);
    cg_quad x = cg_load_quad(step->x + p.at);
    const cg_quad applied = cg_quad_per_diagonal(cg_quad_outflow(&a->stencil, &p, &t, step->x), &t);
    CG_EACH_LANE(l) x.of[l] = step->keep * x.of[l] + step->omega * (y.of[l] - step->scale * applied.of[l]);
    *(cg_quad *)(step->out + p.at) = x;
}

CG_INLINE void cg_divide_quads_item(const cg_divide_quads_args *a, int64_t i) {
    const cg_quad_place p = cg_place_quad(&a->stencil, i * CG_QUAD_CELLS);
    const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
    cg_quad values = cg_load_quad(a->values + p.at);
    CG_EACH_LANE(l) values.of[l] = t.diagonal.of[l] > 0 ? values.of[l] : 0;
    *(cg_quad *)(a->values + p.at) = cg_quad_per_diagonal(values, &t);
}

/* Four quads are two blocks side by side. A block's nodes have consecutive numbers. */
CG_INLINE void cg_restrict_quads_item(const cg_restrict_quads_args *a, int64_t i) {
    const cg_grid *grid = &a->stencil.grid;
    const uint32_t across = (uint32_t)(grid->pitch / CG_QUAD_CELLS), pairs = (uint32_t)(grid->n[1] + 1) / 2;
    const uint32_t pair = (uint32_t)i / across;
    const int64_t row = 2 * (int64_t)(pair / pairs), line = 2 * (int64_t)(pair % pairs);
    const int64_t corner = row * grid->plane + line * grid->pitch + (int64_t)((uint32_t)i % across) * CG_QUAD_CELLS;
    cg_quad residual[4];
    cg_parent_quad parent[4];
    CG_UNROLL
    for (int q = 0; q < 4; q++) {
        CG_EACH_LANE(l) residual[q].of[l] = 0, parent[q].of[l] = 0;
        if (row + q / 2 >= grid->rows || line + q % 2 >= grid->n[1])
            continue;
        const cg_quad_place p = cg_place_quad(&a->stencil, corner + q / 2 * grid->plane + q % 2 * grid->pitch);
        const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
        if (!t.any)
            continue;
        const cg_quad y = cg_load_quad(a->y + p.at), flow = cg_quad_outflow(&a->stencil, &p, &t, a->x);
        parent[q] = *(const cg_parent_quad *)(a->parent + p.at);
        CG_EACH_LANE(l) residual[q].of[l] = t.diagonal.of[l] * y.of[l] - flow.of[l];
    }
    CG_UNROLL
    for (int block = 0; block < 2; block++) {
        uint32_t before = UINT32_MAX, last = 0;
        CG_UNROLL
        for (int c = 0; c < 8; c++) {
            const uint32_t node = parent[c / 2].of[2 * block + c % 2];
            before = node - 1 < before ? node - 1 : before;
            last = node > last ? node : last;
        }
        for (; before < last; before++) {
            float sum = 0;
            CG_UNROLL
            for (int c = 0; c < 8; c++)
                sum += parent[c / 2].of[2 * block + c % 2] == before + 1 ? residual[c / 2].of[2 * block + c % 2] : 0;
            a->coarse_y[before + 1] = sum * a->coarse_per_diagonal[before + 1];
        }
    }
}

CG_INLINE void cg_prolong_item(const cg_prolong_args *a, int64_t i) {
    const cg_parent_quad parent = ((const cg_parent_quad *)a->parent)[i];
    if ((parent.of[0] | parent.of[1] | parent.of[2] | parent.of[3]) == 0)
        return;
    cg_quad x = ((const cg_quad *)a->x)[i];
    CG_EACH_LANE(l) x.of[l] += a->weight[0] * a->coarse[0][parent.of[l]] + a->weight[1] * a->coarse[1][parent.of[l]];
    ((cg_quad *)a->x)[i] = x;
}

/* Products with A are sums over links of c times two differences, in which nothing cancels. */
CG_INLINE void cg_products_cell(const cg_products_args *a, cg_form form, const cg_cell *cell, double *terms) {
    (void)form;
    const cg_quad_place at = cg_place_quad(&a->stencil, cell->at * CG_QUAD_CELLS);
    const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &at);
    if (!t.any)
        return;
    const cg_quad z = cg_load_quad(a->z + at.at), p = cg_load_quad(a->p + at.at), y = cg_load_quad(a->y + at.at);
    cg_quad sum[CG_PRODUCTS];
    CG_EACH_LANE(l) {
        sum[CG_Z_A_Z].of[l] = t.ground.of[l] * z.of[l] * z.of[l];
        sum[CG_Z_A_P].of[l] = t.ground.of[l] * z.of[l] * p.of[l];
        sum[CG_P_A_P].of[l] = t.ground.of[l] * p.of[l] * p.of[l];
        sum[CG_Z_R].of[l] = t.diagonal.of[l] * y.of[l] * z.of[l];
        sum[CG_P_R].of[l] = t.diagonal.of[l] * y.of[l] * p.of[l];
    }
    CG_UNROLL
    for (int f = 1; f < 6; f += 2) {
        const cg_quad dz = cg_fall(&a->stencil, &at, a->z, z, f), dp = cg_fall(&a->stencil, &at, a->p, p, f);
        CG_EACH_LANE(l) {
            sum[CG_Z_A_Z].of[l] += t.link[f].of[l] * dz.of[l] * dz.of[l];
            sum[CG_Z_A_P].of[l] += t.link[f].of[l] * dz.of[l] * dp.of[l];
            sum[CG_P_A_P].of[l] += t.link[f].of[l] * dp.of[l] * dp.of[l];
        }
    }
    CG_UNROLL
    for (int n = 0; n < CG_PRODUCTS; n++)
        terms[n] = (sum[n].of[0] + sum[n].of[1]) + (sum[n].of[2] + sum[n].of[3]);
}

CG_INLINE void cg_descend_item(const cg_descend_args *a, int64_t i) {
    const cg_quad z = ((const cg_quad *)a->z)[i];
    cg_quad p = ((const cg_quad *)a->p)[i];
    bool any = false;
    CG_EACH_LANE(l) any |= z.of[l] != 0 || p.of[l] != 0;
    if (!any)
        return;
    cg_wide_quad u = ((const cg_wide_quad *)a->u)[i];
    CG_EACH_LANE(l) {
        p.of[l] = a->of_z * z.of[l] + a->of_p * p.of[l];
        u.of[l] = p.of[l] != 0 ? u.of[l] + a->unit * p.of[l] : u.of[l]; /* a fixed -0 stays so */
    }
    ((cg_quad *)a->p)[i] = p;
    ((cg_wide_quad *)a->u)[i] = u;
}

#endif
