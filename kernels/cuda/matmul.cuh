// Tiled matrix products. Every kernel here adds a cell's products in the order of k, one FMA each, as the CPU does.
// Tiles of A and B reach shared memory through a ring of asynchronous copies, padded with zeros at ragged edges.
#ifndef CG_CUDA_MATMUL_CUH
#define CG_CUDA_MATMUL_CUH

#include "kernels/cuda/common.cuh"

namespace cg {

// The corner of this block's tile. Blocks that run together cover a squarish patch of C, to share A and B in L2.
template <int BM, int BN> __device__ __forceinline__ void tile_corner(const cg_matmul_args &p, int64_t &i, int64_t &j) {
    constexpr unsigned band = 16;
    const unsigned down = unsigned(cg_ceil_div(p.m, BM)), across = unsigned(cg_ceil_div(p.n, BN));
    const unsigned first = blockIdx.x / (band * across) * band, within = blockIdx.x % (band * across);
    const unsigned height = min(band, down - first);
    i = int64_t(first + within % height) * BM;
    j = int64_t(within / height) * BN;
}

// Starts copying a ROWS x COLUMNS tile, of which `rows` x `columns` exist, in pieces of BYTES. With TRANSPOSE, element
// (r, c) lands at c * PITCH + r.
template <class T, int ROWS, int COLUMNS, int PITCH, int THREADS, bool TRANSPOSE = false>
__device__ __forceinline__ void fetch_tile(T *tile, const T *from, int64_t ld, int64_t rows, int64_t columns) {
    constexpr int width = TRANSPOSE ? 1 : 16 / sizeof(T), bytes = width * sizeof(T);
    constexpr int per_row = TRANSPOSE ? 8 : COLUMNS / width, row_step = THREADS / per_row;
    static_assert(THREADS % per_row == 0 && ROWS % row_step == 0);
    const int r0 = threadIdx.x / per_row, c0 = threadIdx.x % per_row * width;
    const T *mine = from + r0 * ld + c0;
    tile += TRANSPOSE ? c0 * PITCH + r0 : r0 * PITCH + c0;
    auto each = [&](auto copy) {
#pragma unroll
        for (int r = 0; r < ROWS; r += row_step)
#pragma unroll
            for (int c = 0; c < COLUMNS; c += per_row * width)
                copy(tile + (TRANSPOSE ? c * PITCH + r : r * PITCH + c), mine + r * ld + c, r0 + r, c0 + c);
    };
    if (rows >= ROWS && columns >= COLUMNS)
        each([&](T *to, const T *at, int, int) { copy_async<bytes>(to, at, bytes); });
    else
        each([&](T *to, const T *at, int r, int c) {
            int valid = r < rows ? int(cg_clamp(columns - c, 0, width)) * int(sizeof(T)) : 0;
            copy_async<bytes>(to, valid ? at : from, valid);
        });
}

// Runs `multiply` on the tiles of each step of k in turn, with STAGES - 1 steps in flight behind it.
template <class G, class Multiply>
__device__ __forceinline__ void for_each_step(const cg_matmul_args &p, int64_t i, int64_t j, Multiply multiply) {
    using T = typename G::Element;
    extern __shared__ uint4 memory[];
    T *ring = reinterpret_cast<T *>(memory);
    const int steps = int(cg_ceil_div(p.k, G::bk));
    auto fetch = [&](int step, int stage) {
        if (step < steps) {
            const int64_t l = int64_t(step) * G::bk;
            T *tiles = ring + stage * (G::a_size + G::b_size);
            fetch_tile<T, G::bm, G::bk, G::a_pitch, G::threads, G::transpose_a>(
                tiles, static_cast<const T *>(p.a) + i * p.lda + l, p.lda, p.m - i, p.k - l);
            fetch_tile<T, G::bk, G::bn, G::b_pitch, G::threads>(
                tiles + G::a_size, static_cast<const T *>(p.b) + l * p.ldb + j, p.ldb, p.k - l, p.n - j);
        }
        commit_copies();
    };
    for (int step = 0; step < G::stages - 1; step++)
        fetch(step, step);
    for (int step = 0, stage = 0, spare = G::stages - 1; step < steps; step++) {
        await_copies<G::stages - 2>();
        __syncthreads();
        const T *tiles = ring + stage * (G::a_size + G::b_size);
        multiply(tiles, tiles + G::a_size, [&] { fetch(step + G::stages - 1, spare); });
        spare = stage;
        stage = stage + 1 < G::stages ? stage + 1 : 0;
    }
}

// Moves a pack of C, cut off at the matrix's edges, into or out of registers.
template <bool STORE, class T, int N>
__device__ __forceinline__ void move_c(const cg_matmul_args &p, int64_t i, int64_t j, T *x) {
    T *c = static_cast<T *>(p.c) + i * p.ldc + j;
    Pack<T, N> pack = {};
    if (!STORE && p.accumulate && i < p.m && j < p.n) // a row's padding makes the whole pack readable
        pack = *reinterpret_cast<const Pack<T, N> *>(c);
#pragma unroll
    for (int e = 0; e < N; e++) {
        if (STORE)
            pack.v[e] = x[e] + T(0);
        else
            x[e] = pack.v[e];
    }
    if (STORE && i < p.m && j < p.n)
        *reinterpret_cast<Pack<T, N> *>(c) = pack;
}

// f32: each thread keeps TM x TN cells in 4 x 4 squares, and a warp is 4 x 8 threads.
template <int BM, int BN, int BK, int TM, int TN, int STAGES, int BLOCKS> struct FloatGemm {
    using Element = float;
    static constexpr bool transpose_a = true;
    static constexpr int bm = BM, bn = BN, bk = BK, stages = STAGES, blocks = BLOCKS, threads = BM * BN / (TM * TN);
    static constexpr int a_pitch = BM + 4, b_pitch = BN, a_size = BK * a_pitch, b_size = BK * b_pitch;

    static __device__ __forceinline__ void run(const cg_matmul_args &p) {
        constexpr int warps_across = BN / (8 * TN);
        const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        const int row = warp / warps_across * 4 * TM + (lane / 16 * 2 + lane % 2) * 4;
        const int column = warp % warps_across * 8 * TN + lane / 2 % 8 * 4;
        int64_t i, j;
        tile_corner<BM, BN>(p, i, j);
        float c[TM][TN];
        auto move = [&](auto store) {
#pragma unroll
            for (int y = 0; y < TM; y++)
#pragma unroll
                for (int x = 0; x < TN; x += 4)
                    move_c<store.value, float, 4>(p, i + row + y / 4 * 16 + y % 4, j + column + x * 8, &c[y][x]);
        };
        move(std::false_type());
        for_each_step<FloatGemm>(p, i, j, [&](const float *a, const float *b, auto fetch_next) {
            Pack<float> av[2][TM / 4], bv[2][TN / 4];
            auto load = [&](int l) {
#pragma unroll
                for (int y = 0; y < TM / 4; y++)
                    av[l & 1][y] = *reinterpret_cast<const Pack<float> *>(a + l * a_pitch + row + y * 16);
#pragma unroll
                for (int x = 0; x < TN / 4; x++)
                    bv[l & 1][x] = *reinterpret_cast<const Pack<float> *>(b + l * b_pitch + column + x * 32);
            };
            load(0);
            fetch_next();
#pragma unroll
            for (int l = 0; l < BK; l++) {
                if (l + 1 < BK)
                    load(l + 1);
#pragma unroll
                for (int y = 0; y < TM; y++)
#pragma unroll
                    for (int s = 0; s < TN; s++) {
                        const int x = y % 2 ? TN - 1 - s : s; // to and fro, so that an operand is always reused
                        c[y][x] = fmaf(av[l & 1][y / 4].v[y % 4], bv[l & 1][x / 4].v[x % 4], c[y][x]);
                    }
            }
        });
        move(std::true_type());
    }
};

// c += a b for a 16 x 8 tile and 8 values of k, on the matrix unit. Lane 4 g + t holds a[g + 8 h][t + 4 q] as
// a[2 q + h], b[t + 4 q][g] as b[q], and c[g + 8 h][2 t + e] as c[2 h + e].
__device__ __forceinline__ void mma(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int q = 0; q < 2; q++)
#pragma unroll
        for (int h = 0; h < 2; h++)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(c[2 * h]), "+d"(c[2 * h + 1])
                : "d"(a[2 * q + h]), "d"(b[q]));
#endif
}

// f64: each warp keeps WM x WN cells. The pitches put the 16 lanes of a half-warp in different banks.
template <int BM, int BN, int BK, int WM, int WN, int STAGES, int BLOCKS> struct DoubleGemm {
    using Element = double;
    static constexpr bool transpose_a = false;
    static constexpr int bm = BM, bn = BN, bk = BK, stages = STAGES, blocks = BLOCKS,
                         threads = BM * BN / (WM * WN) * 32;
    static constexpr int a_pitch = BK + 4, b_pitch = BN + 4, a_size = BM * a_pitch, b_size = BK * b_pitch;

    static __device__ __forceinline__ void run(const cg_matmul_args &p) {
        const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
        const int row = warp / (BN / WN) * WM + g, column = warp % (BN / WN) * WN;
        int64_t i, j;
        tile_corner<BM, BN>(p, i, j);
        double c[WM / 16][WN / 8][4];
        auto move = [&](auto store) {
#pragma unroll
            for (int y = 0; y < WM / 8; y++)
#pragma unroll
                for (int x = 0; x < WN / 8; x++)
                    move_c<store.value, double, 2>(p, i + row + y * 8, j + column + x * 8 + 2 * t,
                                                   &c[y / 2][x][y % 2 * 2]);
        };
        move(std::false_type());
        for_each_step<DoubleGemm>(p, i, j, [&](const double *a, const double *b, auto fetch_next) {
#pragma unroll
            for (int l = 0; l < BK; l += 8) {
                double av[WM / 16][4], bv[WN / 8][2];
#pragma unroll
                for (int q = 0; q < 2; q++) {
#pragma unroll
                    for (int y = 0; y < WM / 8; y++)
                        av[y / 2][2 * q + y % 2] = a[(row + y * 8) * a_pitch + l + t + 4 * q];
#pragma unroll
                    for (int x = 0; x < WN / 8; x++)
                        bv[x][q] = b[(l + t + 4 * q) * b_pitch + column + x * 8 + g];
                }
#pragma unroll
                for (int y = 0; y < WM / 16; y++)
#pragma unroll
                    for (int x = 0; x < WN / 8; x++)
                        mma(c[y][x], av[y], bv[x]);
                if (l == 0)
                    fetch_next();
            }
        });
        move(std::true_type());
    }
};

template <class G>
__global__ void __launch_bounds__(G::threads, G::blocks) gemm(const __grid_constant__ cg_matmul_args p) {
    G::run(p);
}

template <class G> constexpr size_t gemm_shared = G::stages *(G::a_size + G::b_size) * sizeof(typename G::Element);

// Gives false, and does nothing, on a card with too little shared memory.
template <class G> bool try_gemm(cg_device *device, cg_stream stream, const cg_matmul_args &p) {
    if (int64_t(gemm_shared<G>) > device->max_shared_memory)
        return false;
    int64_t blocks = cg_ceil_div(p.m, G::bm) * cg_ceil_div(p.n, G::bn);
    launch(device, stream, {"tiled matmul", blocks, G::threads, gemm_shared<G>}, gemm<G>, p);
    return true;
}

} // namespace cg
#endif
