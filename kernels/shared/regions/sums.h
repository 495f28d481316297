/* An exact sum for each piece, in just those words of a cg_exact that the terms reach. */
#ifndef CG_SHARED_REGIONS_SUMS_H
#define CG_SHARED_REGIONS_SUMS_H

#include "kernels/shared/regions/labels.h"

enum { CG_MOST_SUM_WORDS = 70 }; /* all that doubles reach, and one for carries */
#define CG_WORD_BASE ((int64_t)1 << 32)

/* What a cell's source and its Neumann faces bring in, or the sum of their magnitudes. */
CG_INLINE double cg_inflow_at(const cg_operator *op, const cg_cell *cell, double source, bool magnitude) {
    double sum = (magnitude ? fabs(source) : source) * cg_share(op, cell, -1);
    CG_UNROLL
    for (int f = 0; f < 6; f++)
        if (op->face[f / 2][f % 2].kind == CGDIST_BC_NEUMANN && cg_at_end(&op->grid, cell, f / 2, f % 2)) {
            const double inflow = op->face[f / 2][f % 2].value * cg_share(op, cell, f / 2);
            sum += magnitude ? fabs(inflow) : inflow;
        }
    return sum;
}

CG_INLINE double cg_term_at(const cg_terms *terms, const cg_operator *op, cgdist_dtype type, const cg_cell *cell) {
    if (terms->kind == CG_TERM_ONE)
        return 1;
    const double value = cg_rhs_at(&terms->field, type, cell->at);
    if (terms->kind >= CG_TERM_STORAGE) {
        const cg_balance stored = cg_stored(op, cell, value);
        return terms->kind == CG_TERM_STORAGE ? stored.diagonal : stored.residual;
    }
    return terms->kind == CG_TERM_VALUE ? value : cg_inflow_at(op, cell, value, terms->kind == CG_TERM_GROSS);
}

CG_INLINE void cg_reach_of_terms_cell(const cg_reach_of_terms_args *a, cg_form form, const cg_cell *cell) {
    const cg_operator *op = &a->cells.op;
    const double x = cg_state_of(op, form, cell) == CG_FREE ? cg_term_at(&a->terms, op, a->cells.type, cell) : 0;
    if (x == 0)
        return;
    int64_t parts[3];
    const int word = cg_term_pieces(cg_term_of_real(x), parts);
    cg_atomic_raise(&a->reach[0], (uint32_t)(CG_EXACT_WORDS - word));
    cg_atomic_raise(&a->reach[1], (uint32_t)(word + 3));
}

/* Brings every word but the last below 2^32 in magnitude. Zeros stay so, whatever the sign. */
CG_INLINE void cg_carry_words(int64_t *words, int count) {
    for (int w = 0; w < count - 1; w++) {
        words[w + 1] += words[w] / CG_WORD_BASE;
        words[w] %= CG_WORD_BASE;
    }
}

CG_INLINE int64_t *cg_words_of(const cg_piece_sums *sums, int64_t piece) {
    return sums->words + (piece - sums->pieces.begin) * sums->count;
}

CG_INLINE void cg_hand_in(const cg_piece_sums *sums, int64_t piece, int64_t *words) {
    cg_carry_words(words, sums->count);
    for (int w = 0; w < sums->count; w++) {
        if (words[w] != 0)
            cg_atomic_add_wide(&cg_words_of(sums, piece)[w], words[w]);
        words[w] = 0;
    }
}

CG_INLINE void cg_add_terms_item(const cg_add_terms_args *a, int64_t item) {
    const cg_grid *grid = &a->op.grid;
    int64_t words[CG_MOST_SUM_WORDS], held = a->sums.pieces.begin;
    for (int w = 0; w < a->sums.count; w++)
        words[w] = 0;
    const int64_t first = item / a->lanes * a->lines, lane = item % a->lanes;
    for (int64_t line = first; line < cg_min(first + a->lines, grid->rows * grid->n[1]); line++) {
        const int64_t i = grid->first + line / grid->n[1], j = line % grid->n[1];
        for (int64_t k = lane; k < grid->n[2]; k += a->lanes) {
            const cg_cell cell = cg_cell_at(grid, i, j, k);
            if (a->op.state[cell.at] != CG_FREE)
                continue;
            const int64_t piece = cg_piece_at(a->labels, cell.at);
            const double x = cg_term_at(&a->terms, &a->op, a->type, &cell);
            if (x == 0 || piece < a->sums.pieces.begin || piece >= a->sums.pieces.end)
                continue;
            if (piece != held)
                cg_hand_in(&a->sums, held, words);
            held = piece;
            int64_t parts[3];
            int64_t *word = words + (cg_term_pieces(cg_term_of_real(x), parts) - a->sums.first);
            word[0] += parts[0];
            word[1] += parts[1];
            word[2] += parts[2];
        }
    }
    cg_hand_in(&a->sums, held, words);
}

/* Rounds as cg_exact_round does. A sum of doubles that is subnormal is exact, so scaling never rounds a second time. */
CG_INLINE void cg_round_sums_item(const cg_round_sums_args *a, int64_t piece) {
    int64_t *words = cg_words_of(&a->sums, piece);
    cg_carry_words(words, a->sums.count);
    int top = a->sums.count - 1;
    while (top > 0 && words[top] == 0)
        top--;
    const int64_t sign = words[top] < 0 ? -1 : 1;
    for (int w = 0, borrow = 0; w <= top; w++) {
        words[w] = sign * words[w] - borrow;
        borrow = words[w] < 0;
        words[w] += borrow * CG_WORD_BASE;
    }
    uint64_t head = (uint64_t)words[top];
    int exponent = 32 * (a->sums.first + top) - CG_EXACT_POINT;
    for (int w = top - 1; w >= 0; w--) {
        uint64_t rest = (uint64_t)words[w];
        for (int left = 32; left > 0 && head >> 56 == 0; exponent -= 8) {
            left -= 8;
            head = head << 8 | rest >> left;
            rest &= (UINT64_C(1) << left) - 1;
        }
        head |= rest != 0; /* the lowest bit stands for all that follows */
    }
    a->rounded[piece] = (double)sign * ldexp((double)head, exponent);
}

#endif
