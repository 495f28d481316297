/* The cycle and the iteration on the finest level, four cells at a time. */
#ifndef CG_SHARED_MULTIGRID_QUADS_H
#define CG_SHARED_MULTIGRID_QUADS_H

#include "kernels/shared/multigrid/quad.h"

typedef struct __attribute__((aligned(16))) {
    uint32_t of[CG_QUAD_CELLS];
} cg_parent_quad;
typedef struct __attribute__((aligned(16))) {
    double of[CG_QUAD_CELLS];
} cg_wide_quad;

/* Where a quad and its neighbours are. */
typedef struct {
    int64_t at, step[5]; /* through each face but the last */
    int last;            /* the lane that ends a line which wraps, or -1 */
} cg_quad_place;

CG_INLINE cg_quad_place cg_place_quad(const cg_stencil *s, int64_t at) {
    const cg_grid *grid = &s->grid;
    cg_quad_place p = {at, {-grid->plane, grid->plane, -grid->pitch, grid->pitch, -1}, -1};
    /* With ||, GCC stores the three apart and loads them as one word, which stalls a CPU at every quad. */
    if (s->wraps[0] + s->wraps[1] + s->wraps[2] > 0) {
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
    const cg_quad none = {0, 0, 0, 0}, along = cg_load_links(s->link[2] + p->at);
    const cg_quad back = {cg_widen(s->link[2][p->at + p->step[4]]), along[0], along[1], along[2]};
    cg_quad_ties t;
    t.diagonal = t.ground = cg_load_links(s->ground + p->at);
    CG_UNROLL
    for (int f = 0; f < 4; f++)
        t.link[f] =
            cg_has_axis(&s->grid, f / 2) ? cg_load_links(s->link[f / 2] + p->at + (f % 2 ? 0 : p->step[f])) : none;
    t.link[4] = back;
    t.link[5] = along;
    CG_UNROLL
    for (int f = 0; f < 6; f++)
        t.diagonal = t.diagonal + t.link[f];
    t.any = cg_quad_sum(t.diagonal) > 0;
    return t;
}

/* How far a field falls from a quad, which holds `centre`, through one face. */
CG_INLINE cg_quad cg_fall(const cg_stencil *s, const cg_quad_place *p, const float *x, cg_quad centre, int face) {
    if (face < 4)
        return centre - (cg_has_axis(&s->grid, face / 2) ? cg_load_quad(x + p->at + p->step[face]) : centre);
    if (face == 4) {
        const cg_quad back = {x[p->at + p->step[4]], centre[0], centre[1], centre[2]};
        return centre - back;
    }
    cg_quad on = {centre[1], centre[2], centre[3], x[p->at + CG_QUAD_CELLS]};
    if (p->last >= 0) {
        const float first = x[p->at + p->last + 1 - s->grid.n[2]];
        CG_EACH_LANE (l)
            on[l] = l == p->last ? first : on[l];
    }
    return centre - on;
}

/* d B x */
CG_INLINE cg_quad cg_quad_outflow(const cg_stencil *s, const cg_quad_place *p, const cg_quad_ties *t, const float *x) {
    const cg_quad centre = cg_load_quad(x + p->at);
    cg_quad flow = t->ground * centre;
    CG_UNROLL
    for (int f = 0; f < 6; f++)
        flow = flow + t->link[f] * cg_fall(s, p, x, centre, f);
    return flow;
}

/* For a value that is 0 wherever the diagonal is. */
CG_INLINE cg_quad cg_quad_per_diagonal(cg_quad x, const cg_quad_ties *t) {
    return x * (1.0F / (0x1p-120F + t->diagonal));
}

/* Quads without conductances are passed over, here and below: they start as zeros in every vector, and stay so. */
CG_INLINE void cg_smooth_quads_item(const cg_smooth_quads_args *a, int64_t i) {
    const cg_quad_place p = cg_place_quad(&a->stencil, i * CG_QUAD_CELLS);
    const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
    if (!t.any)
        return;
    const cg_smoothing *step = &a->step;
    const cg_quad x = cg_load_quad(step->x + p.at), y = cg_load_quad(step->y + p.at);
    const cg_quad applied = cg_quad_per_diagonal(cg_quad_outflow(&a->stencil, &p, &t, step->x), &t);
    *(cg_quad *)(step->out + p.at) = step->keep * x + step->omega * (y - step->scale * applied);
}

CG_INLINE void cg_divide_quads_item(const cg_divide_quads_args *a, int64_t i) {
    const cg_quad_place p = cg_place_quad(&a->stencil, i * CG_QUAD_CELLS);
    const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
    if (t.any)
        *(cg_quad *)(a->values + p.at) = cg_quad_per_diagonal(cg_load_quad(a->values + p.at), &t);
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
    memset(residual, 0, sizeof residual);
    memset(parent, 0, sizeof parent);
    CG_UNROLL
    for (int q = 0; q < 4; q++) {
        if (row + q / 2 >= grid->rows || line + q % 2 >= grid->n[1])
            continue;
        const cg_quad_place p = cg_place_quad(&a->stencil, corner + q / 2 * grid->plane + q % 2 * grid->pitch);
        const cg_quad_ties t = cg_quad_ties_at(&a->stencil, &p);
        if (!t.any)
            continue;
        const cg_quad y = cg_load_quad(a->y + p.at), flow = cg_quad_outflow(&a->stencil, &p, &t, a->x);
        parent[q] = *(const cg_parent_quad *)(a->parent + p.at);
        residual[q] = t.diagonal * y - flow;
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
                sum += parent[c / 2].of[2 * block + c % 2] == before + 1 ? residual[c / 2][2 * block + c % 2] : 0;
            a->coarse_y[before + 1] = sum * a->coarse_per_diagonal[before + 1];
        }
    }
}

CG_INLINE void cg_prolong_item(const cg_prolong_args *a, int64_t i) {
    const cg_parent_quad parent = ((const cg_parent_quad *)a->parent)[i];
    if ((parent.of[0] | parent.of[1] | parent.of[2] | parent.of[3]) == 0)
        return;
    cg_quad x = ((const cg_quad *)a->x)[i];
    CG_EACH_LANE (l)
        x[l] += a->weight[0] * a->coarse[0][parent.of[l]] + a->weight[1] * a->coarse[1][parent.of[l]];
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
    const cg_quad residual = t.diagonal * y;
    cg_quad z_a_z = t.ground * z * z, z_a_p = t.ground * z * p, p_a_p = t.ground * p * p;
    CG_UNROLL
    for (int f = 1; f < 6; f += 2) {
        const cg_quad dz = cg_fall(&a->stencil, &at, a->z, z, f), dp = cg_fall(&a->stencil, &at, a->p, p, f);
        z_a_z = z_a_z + t.link[f] * dz * dz;
        z_a_p = z_a_p + t.link[f] * dz * dp;
        p_a_p = p_a_p + t.link[f] * dp * dp;
    }
    terms[CG_Z_A_Z] = cg_quad_sum(z_a_z);
    terms[CG_Z_A_P] = cg_quad_sum(z_a_p);
    terms[CG_P_A_P] = cg_quad_sum(p_a_p);
    terms[CG_Z_R] = cg_quad_sum(residual * z);
    terms[CG_P_R] = cg_quad_sum(residual * p);
}

CG_INLINE void cg_descend_item(const cg_descend_args *a, int64_t i) {
    const cg_quad z = ((const cg_quad *)a->z)[i];
    cg_quad p = ((const cg_quad *)a->p)[i];
    bool any = false;
    CG_EACH_LANE (l)
        any |= z[l] != 0 || p[l] != 0;
    if (!any)
        return;
    cg_wide_quad u = ((const cg_wide_quad *)a->u)[i];
    p = a->of_z * z + a->of_p * p;
    CG_EACH_LANE (l)
        u.of[l] = p[l] != 0 ? u.of[l] + a->unit * p[l] : u.of[l]; /* a fixed -0 stays so */
    ((cg_quad *)a->p)[i] = p;
    ((cg_wide_quad *)a->u)[i] = u;
}

#endif
