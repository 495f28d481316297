// What the sweep kernels share: their kinds, the steps of each rule's update, and the cut of the rows into segments.
#ifndef CG_CUDA_SWEEP_COMMON_CUH
#define CG_CUDA_SWEEP_COMMON_CUH

#include "kernels/cuda/common.cuh"
#include "kernels/shared/sixth.h"
#include "kernels/shared/spot.h"

#include <cmath>

namespace cg {

enum class Source { none, constant, array };

// What a kernel is compiled for. RELAX is for an omega other than 1; a uniform 3D tile then takes 1 too.
// With RED_BLACK, the cells of the other colour cost nothing, and without it they are worked out and dropped. MASKED
// can follow the cells' states.
template <class T, cg_rule RULE, Source SOURCE, bool RELAX, bool RED_BLACK = false, bool MASKED = false> struct Kind {
    using Stored = T;
    using Work = std::conditional_t<RULE == CG_LINKED_RULE, double, T>;
    static constexpr cg_rule rule = RULE;
    static constexpr Source source = SOURCE;
    static constexpr bool plain = RULE == CG_PLAIN_RULE, uniform = RULE == CG_UNIFORM_RULE,
                          linked = RULE == CG_LINKED_RULE;
    static constexpr bool relax = RELAX, red_black = RED_BLACK, masked = MASKED;
};
template <class T, Source SOURCE, bool RELAX, bool RED_BLACK = false>
using Plain = Kind<T, CG_PLAIN_RULE, SOURCE, RELAX, RED_BLACK>;
template <class T, Source SOURCE, bool RELAX, bool RED_BLACK, bool MASKED>
using Uniform = Kind<T, CG_UNIFORM_RULE, SOURCE, RELAX, RED_BLACK, MASKED>;
template <class T, bool RELAX> using Linked = Kind<T, CG_LINKED_RULE, Source::none, RELAX>;

__device__ __forceinline__ float sixth(float s) {
    return fmaf(s, CG_SIXTH_HEAD_F32, s * CG_SIXTH_TAIL_F32);
}
__device__ __forceinline__ double sixth(double s) {
    return fma(s, CG_SIXTH_HEAD_F64, s * CG_SIXTH_TAIL_F64);
}

template <class T> __device__ __forceinline__ T relaxed(T old, T average, T omega) {
    return fma(omega, average - old, old);
}

// Makes x fma(a, b, c), or leaves it. Only a jump gives one predicated instruction; anything else becomes three.
__device__ __forceinline__ void fma_if(unsigned wanted, double &x, double a, double b, double c) {
    asm("{ .reg .pred p; setp.eq.b32 p, %1, 0; @p bra SKIP; fma.rn.f64 %0, %2, %3, %4; SKIP: }"
        : "+d"(x)
        : "r"(wanted), "d"(a), "d"(b), "d"(c));
}
__device__ __forceinline__ void fma_if(unsigned wanted, float &x, float a, float b, float c) {
    x = wanted ? fmaf(a, b, c) : x;
}

// The weights of the uniform rule in the field's type. Converting them takes long, so the host does it.
template <class T> struct Weights {
    struct alignas(4 * sizeof(T)) Correction {
        T scale, offset, keep;
    };
    T along[3][2], source, constant; // the last is already weighted
    unsigned relaxes;
    Correction at[CG_PLACES];

    explicit Weights(const cg_sweep_args &a)
        : source(T(a.weights.source)), constant(source * T(a.constant)), relaxes(a.omega != 1) {
        for (int i = 0; i < 6; i++)
            along[i / 2][i % 2] = T(a.weights.along[i / 2][i % 2]);
        for (int i = 0; i < CG_PLACES; i++)
            at[i] = {T(a.weights.at[i].scale), T(a.weights.at[i].offset), T(a.weights.at[i].keep)};
    }

    __device__ __forceinline__ T weight(int axis, bool corrected) const {
        return corrected ? along[axis][1] : along[axis][0];
    }

    // Lanes that differ in their place would take turns at a kernel's parameters. A barrier must follow.
    __device__ __forceinline__ void share(Correction *shared) const {
        if (threadIdx.x < CG_PLACES)
            shared[threadIdx.x] = at[threadIdx.x];
    }

    // The steps after the weighted sum. Without CORRECTED, the cell's place is 0.
    template <bool CORRECTED, bool RELAX>
    __device__ __forceinline__ T finish(const Correction *table, int place, T sum, T old) const {
        if (CORRECTED)
            sum = fma(table[place].scale, sum, table[place].offset);
        if (RELAX)
            fma_if(relaxes, sum, CORRECTED ? table[place].keep : at[0].keep, old, sum);
        return sum;
    }
};

// What the other rules' kernels are given in its place.
struct NoWeights {
    explicit NoWeights(const cg_sweep_args &) {}
};
template <class K> using WeightsOf = std::conditional_t<K::uniform, Weights<typename K::Stored>, NoWeights>;
template <class K>
constexpr size_t table_bytes = K::uniform ? CG_PLACES * sizeof(typename Weights<typename K::Stored>::Correction) : 0;

// The last steps of the linked rule. The scale is tested as an integer, which spares the f64 units.
template <class K>
__device__ __forceinline__ double linked_value(bool changes, double sum, double scale, double old, double keep) {
    const long long bits = __double_as_longlong(scale);
    const double value = K::relax ? fma(bits < 0 ? 0 : keep, old, fabs(scale) * sum) : scale * sum;
    return changes && bits != 0 ? typename K::Stored(value) : old;
}

// `wanted ? a : b`. Left to itself, the compiler makes that a predicated instruction and several moves.
__device__ __forceinline__ float select(unsigned wanted, float a, float b) {
    asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; selp.f32 %0, %0, %2, p; }" : "+f"(a) : "r"(wanted), "f"(b));
    return a;
}
__device__ __forceinline__ double select(unsigned wanted, double a, double b) {
    asm("{ .reg .pred p; .reg .b32 a0, a1, b0, b1; setp.ne.b32 p, %1, 0; mov.b64 {a0, a1}, %0; mov.b64 {b0, b1}, %2;"
        "selp.b32 a0, a0, b0, p; selp.b32 a1, a1, b1, p; mov.b64 %0, {a0, a1}; }"
        : "+d"(a)
        : "r"(wanted), "d"(b));
    return a;
}

// Hides a value that never changes from the compiler, which would otherwise work out all that follows from it before
// the loop, and run out of registers.
template <class Word> __device__ __forceinline__ Word afresh(Word x) {
    asm volatile("" : "+r"(x));
    return x;
}

// A bit for each of the four states in a word, set if the cell is free.
__device__ __forceinline__ unsigned free_bits(unsigned states) {
    static_assert(CG_FREE == 0 && CG_INERT == 3);
    return (~(states | states >> 1) & 0x01010101U) * 0x01020408U >> 24;
}

// The index after one that a spot gave.
__device__ __forceinline__ int64_t next_index(const cg_sweep_args &a, int axis, int64_t index) {
    return a.periodic[axis] && index + 1 == a.grid.n[axis] ? 0 : index + 1;
}

// Which of some cells a half-sweep changes, given those whose indices in their row have an odd sum.
__device__ __forceinline__ unsigned of_colour(const cg_sweep_args &a, int level, unsigned row_parity, unsigned odd) {
    return a.colour == CG_EVERY_CELL ? ~0U : (a.colour + level + row_parity) & 1 ? odd : ~odd;
}

// A store without a branch, which would keep the compiler from interleaving the work on either side of it.
template <class Piece> __device__ __forceinline__ void store_if(bool wanted, void *to, const Piece &piece) {
    if constexpr (sizeof piece == 16) {
        uint4 x;
        memcpy(&x, &piece, sizeof x);
        asm volatile(
            "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(int(wanted)),
            "l"(to), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w));
    } else if (wanted) {
        *static_cast<Piece *>(to) = piece;
    }
}

// The slab's rows, halo included, that exist and that a pass may depend on.
struct RowRange {
    int64_t begin, end;
    __device__ __forceinline__ bool has(int64_t row) const { return row >= begin && row < end; }
};

__host__ __device__ __forceinline__ RowRange readable_rows(const cg_sweep_args &a, int64_t begin, int64_t end) {
    if (a.periodic[0])
        return {begin - a.sweeps, end + a.sweeps};
    return {cg_max(begin - a.sweeps, -a.grid.first), cg_min(end + a.sweeps, a.grid.n[0] - a.grid.first)};
}

// A block streams down one segment of one column of tiles, and spends `lead` rows on filling its pipeline. Gives the
// segment height, up to `most`, that finishes first when `resident` blocks run at once.
inline int64_t segment_height(int64_t rows, double columns, int resident, int lead, int64_t most) {
    auto waves_of = [&](int64_t segments) { return int64_t(std::ceil(double(segments) * columns / resident)); };
    const int64_t fewest = cg_ceil_div(rows, most);
    int64_t best = most, least = INT64_MAX;
    for (int64_t waves = waves_of(fewest); waves < waves_of(fewest) + 24; waves++) {
        const int64_t height = cg_ceil_div(rows, cg_max(fewest, int64_t(double(waves * resident) / columns)));
        const int64_t cost = waves_of(cg_ceil_div(rows, height)) * (height + lead);
        if (cost < least) {
            least = cost;
            best = height;
        }
    }
    return best;
}

// One way to run a pass.
struct SweepKernel {
    int depth;
    size_t shared;
    void (*run)(cg_device *device, cg_stream stream, const cg_sweep_args &args);
};

inline bool fits(const cg_device *device, const SweepKernel &kernel) {
    return int64_t(kernel.shared) <= device->max_shared_memory;
}

inline Source source_of(const cg_sweep_args &a) {
    return a.source ? Source::array : a.constant == 0 && std::signbit(a.constant) ? Source::none : Source::constant;
}

// The best fused kernel that needs no more shared memory than the card has, or the least demanding one.
template <class T> SweepKernel plain_2d(const cg_device *device, const cg_sweep_args &a);
template <class T> SweepKernel plain_3d(const cg_device *device, const cg_sweep_args &a);
template <class T> SweepKernel general_2d(const cg_device *device, const cg_sweep_args &a);
template <class T> SweepKernel general_3d(const cg_device *device, const cg_sweep_args &a);

// The kernel that uses the copy engine. Its depth is 0 if the card or the problem has none.
template <class T> SweepKernel plain_bulk(const cg_device *device, const cg_sweep_args &a);

} // namespace cg
#endif
