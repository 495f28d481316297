// How tiles of A and B reach shared memory: through a ring of stages, one for each step of k, padded with zeros at
// ragged edges. All threads of a block call start() for a piece, and then next() and refill() in turn for each step.
// next() gives up the stage before, and waits for the step's own; refill() starts a copy into the stage given up.
#ifndef CG_CUDA_MATMUL_RINGS_CUH
#define CG_CUDA_MATMUL_RINGS_CUH

#include "kernels/cuda/bulk.cuh"

namespace cg {

struct Gemm {
    CUtensorMap a_map, b_map; // for BulkRing
    cg_matmul_args p;
    unsigned down, across, steps; // tiles of C, and steps of k
    unsigned whole, shared;       // tiles that have a block each, and the rest
    int *handed;                  // for each block that shares, whether the next may carry its tile on
};

// Steps first..last-1 of the tile whose corner is (i, j).
struct Piece {
    int64_t i, j;
    int first, last;
};

// Of a tiling G, in elements. The copy engine wants tiles to start on multiples of 128 bytes.
template <class G> constexpr int a_size = (G::bm * G::a_pitch + 31) / 32 * 32;
template <class G> constexpr int stage_size = a_size<G> + (G::bk * G::b_pitch + 31) / 32 * 32;

extern __shared__ __align__(128) char ring_memory[];

template <class G> __device__ __forceinline__ typename G::Element *stage_at(int stage) {
    return reinterpret_cast<typename G::Element *>(ring_memory) + stage * stage_size<G>;
}

// Starts copying a ROWS x COLUMNS tile, of which `rows` x `columns` exist.
template <int ROWS, int COLUMNS, int PITCH, int THREADS, class T>
__device__ __forceinline__ void fetch_tile(T *tile, const T *from, int64_t ld, int64_t rows, int64_t columns) {
    constexpr int width = Pack<T>::size, per_row = COLUMNS / width, row_step = THREADS / per_row;
    static_assert(THREADS % per_row == 0 && (ROWS % row_step == 0 || ROWS < row_step));
    const int row = threadIdx.x / per_row, column = threadIdx.x % per_row * width;
    if (ROWS < row_step && row >= ROWS)
        return;
    const T *mine = from + row * ld + column;
    tile += row * PITCH + column;
    if (rows >= ROWS && columns >= COLUMNS) {
#pragma unroll
        for (int r = 0; r < ROWS; r += row_step)
            copy_async<16>(tile + r * PITCH, mine + r * ld, 16);
        return;
    }
    const int bytes = int(cg_clamp(columns - column, 0, width) * sizeof(T));
    const int below = bytes ? int(cg_min(rows, ROWS)) - row : 0;
#pragma unroll
    for (int r = 0; r < ROWS; r += row_step)
        copy_async<16>(tile + r * PITCH, r < below ? mine + r * ld : from, r < below ? bytes : 0);
}

// Every thread copies its share. This works on any card, and starts soonest.
template <class G> struct ThreadRing {
    using T = typename G::Element;
    static constexpr bool bulk = false;
    static constexpr size_t bytes = G::stages * stage_size<G> * sizeof(T);
    int stage;

    static __device__ __forceinline__ void fetch(const cg_matmul_args &p, const Piece &at, int step, int stage) {
        if (step < at.last) {
            const int64_t l = int64_t(step) * G::bk;
            fetch_tile<G::bm, G::bk, G::a_pitch, G::threads>(
                stage_at<G>(stage), static_cast<const T *>(p.a) + at.i * p.lda + l, p.lda, p.m - at.i, p.k - l);
            fetch_tile<G::bk, G::bn, G::b_pitch, G::threads>(stage_at<G>(stage) + a_size<G>,
                                                             static_cast<const T *>(p.b) + l * p.ldb + at.j, p.ldb,
                                                             p.k - l, p.n - at.j);
        }
        commit_copies();
    }

    __device__ __forceinline__ void start(const Gemm &g, const Piece &at) {
#pragma unroll 1
        for (int s = 0; s < G::stages - 1; s++)
            fetch(g.p, at, at.first + s, s);
        stage = G::stages - 1;
    }

    // Unlike __syncthreads(), this barrier may be reached from different places by different warps.
    __device__ __forceinline__ const T *next(const Piece &, int) {
        await_copies<G::stages - 2>();
        asm volatile("barrier.sync 0;" ::: "memory");
        stage = stage + 1 < G::stages ? stage + 1 : 0;
        return stage_at<G>(stage);
    }

    __device__ __forceinline__ void refill(const Gemm &g, const Piece &at, int step) {
        fetch(g.p, at, step + G::stages - 1, stage > 0 ? stage - 1 : G::stages - 1);
    }
};

// The copy engine of compute capability 9.0 copies whole tiles, and their padding with them. Warps do not wait for each
// other: the last to give a stage up has it refilled.
template <class G> struct BulkRing {
    using T = typename G::Element;
    static constexpr bool bulk = true;
    static constexpr size_t bytes = ThreadRing<G>::bytes + G::stages * 16; // with a barrier and a count for each stage
    static constexpr unsigned other_warps = G::threads / 32 - 1;
    int stage = G::stages - 1, phase = 1;
    unsigned left_before; // warps that gave up the stage before this one did

    static __device__ __forceinline__ unsigned address(int stage) { return shared_address(stage_at<G>(stage)); }
    static __device__ __forceinline__ unsigned barrier(int stage) { return address(G::stages) + 16 * stage; }

    __device__ __forceinline__ BulkRing() {
        if (threadIdx.x < G::stages)
            asm volatile("mbarrier.init.shared.b64 [%0], 1; st.shared.u32 [%0+8], 0; fence.proxy.async;" ::"r"(
                             barrier(threadIdx.x))
                         : "memory");
        __syncthreads();
    }

    static __device__ __forceinline__ void fetch(const Gemm &g, const Piece &at, int step, int stage) {
        auto copy = [&](unsigned to, const CUtensorMap *map, int row, int column) {
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                         "[%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                         "l"(map), "r"(column), "r"(row), "r"(barrier(stage))
                         : "memory");
        };
        constexpr int copied = (G::bm * G::a_pitch + G::bk * G::b_pitch) * sizeof(T);
        Barrier{barrier(stage)}.arrive(copied);
        copy(address(stage), &g.a_map, int(at.i), step * G::bk);
        copy(address(stage) + a_size<G> * sizeof(T), &g.b_map, step * G::bk, int(at.j));
    }

    __device__ __forceinline__ void start(const Gemm &g, const Piece &at) {
#pragma unroll 1
        for (int s = 0; threadIdx.x == 0 && s < min(G::stages, at.last - at.first); s++)
            fetch(g, at, at.first + s, (stage + 1 + s) % G::stages);
    }

    __device__ __forceinline__ const T *next(const Piece &at, int step) {
        left_before = 0;
        __syncwarp();
        if (threadIdx.x % 32 == 0 && step > at.first && step - 1 + G::stages < at.last)
            asm volatile("atom.acq_rel.cta.shared.inc.u32 %0, [%1+8], %2;"
                         : "=r"(left_before)
                         : "r"(barrier(stage)), "n"(other_warps)
                         : "memory");
        if (++stage == G::stages)
            stage = 0, phase ^= 1;
        Barrier{barrier(stage)}.await(phase);
        return stage_at<G>(stage);
    }

    __device__ __forceinline__ void refill(const Gemm &g, const Piece &at, int step) {
        if (left_before == other_warps)
            fetch(g, at, step - 1 + G::stages, stage > 0 ? stage - 1 : G::stages - 1);
        __syncwarp();
    }
};

} // namespace cg
#endif
