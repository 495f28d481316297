/* Four floats that are loaded, stored and reckoned with as one: a vector on a CPU, and a struct on a GPU. */
#ifndef CG_SHARED_MULTIGRID_QUAD_H
#define CG_SHARED_MULTIGRID_QUAD_H

#include "kernels/shared/multigrid/stencil.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared
#define CG_EACH_LANE(l) CG_UNROLL for (int l = 0; (l) < CG_QUAD_CELLS; (l)++)

#ifdef __CUDACC__

struct alignas(16) cg_quad {
    float lane[CG_QUAD_CELLS];
    __host__ __device__ float &operator[](int l) { return lane[l]; }
    __host__ __device__ float operator[](int l) const { return lane[l]; }
};

#define CG_QUAD_OPERATOR(op)                                               \
    CG_INLINE cg_quad operator op(cg_quad a, cg_quad b) {                  \
        return {{a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]}}; \
    }                                                                      \
    CG_INLINE cg_quad operator op(float a, cg_quad b) {                    \
        return cg_quad {                                                   \
            { a, a, a, a }                                                 \
        }                                                                  \
        op b;                                                              \
    }
CG_QUAD_OPERATOR(+)
CG_QUAD_OPERATOR(-)
CG_QUAD_OPERATOR(*)
CG_QUAD_OPERATOR(/)

CG_INLINE cg_quad cg_load_links(const cg_short_real *links) {
    const uint2 pairs = *(const uint2 *)links;
    return {{cg_widen(pairs.x & 0xffff), cg_widen(pairs.x >> 16), cg_widen(pairs.y & 0xffff), cg_widen(pairs.y >> 16)}};
}

#else

typedef float cg_quad __attribute__((vector_size(16)));

CG_INLINE cg_quad cg_load_links(const cg_short_real *links) {
    typedef cg_short_real shorts __attribute__((vector_size(8)));
    typedef uint32_t words __attribute__((vector_size(16)));
    return (cg_quad)(__builtin_convertvector(*(const shorts *)links, words) << 16);
}

#endif

CG_INLINE cg_quad cg_load_quad(const float *values) {
    return *(const cg_quad *)values;
}

CG_INLINE float cg_quad_sum(cg_quad x) {
    return (x[0] + x[1]) + (x[2] + x[3]);
}

#endif
