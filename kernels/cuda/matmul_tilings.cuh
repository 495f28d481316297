// How a block multiplies a tile of C. Each way adds a cell's products in the order of k, one FMA each, as the CPU does.
// A tiling has BM x BN cells, steps of BK terms and a ring of STAGES; a multiprocessor has registers for BLOCKS blocks.
#ifndef CG_CUDA_MATMUL_TILINGS_CUH
#define CG_CUDA_MATMUL_TILINGS_CUH

#include "kernels/cuda/matmul_rings.cuh"

namespace cg {

// Moves a pack of C, cut off at the matrix's edges, into or out of registers. Adding 0 on the way in as well frees the
// compiler to keep the cells in other registers than the load's.
template <bool STORE, int N, class T>
__device__ __forceinline__ void move_c(const cg_matmul_args &p, const Piece &at, int row, int column, T *x) {
    const int64_t i = at.i + row, j = at.j + column;
    T *c = static_cast<T *>(p.c) + i * p.ldc + j;
    Pack<T, N> pack = {};
    if (!STORE && (p.accumulate || at.first > 0) && i < p.m && j < p.n) // a row's padding makes the whole pack readable
        pack = *reinterpret_cast<const Pack<T, N> *>(c);
#pragma unroll
    for (int e = 0; e < N; e++) {
        if (STORE)
            pack.v[e] = x[e] + T(0);
        else
            x[e] = pack.v[e] + T(0);
    }
    if (!STORE || i >= p.m || j >= p.n)
        return;
    if constexpr (N * sizeof(T) == 16) { // a plain assignment would be split into a store for each element
        uint4 bits;
        memcpy(&bits, &pack, sizeof bits);
        __stwb(reinterpret_cast<uint4 *>(c), bits);
    } else {
        *reinterpret_cast<Pack<T, N> *>(c) = pack;
    }
}

// A warp whose cells all lie beyond C's edges only keeps the ring turning. Gives whether this is one.
template <class Ring>
__device__ __forceinline__ bool stand_by(const Gemm &g, const Piece &at, Ring &ring, int top, int left) {
    if (at.i + top < g.p.m && at.j + left < g.p.n)
        return false;
    for (int step = at.first; step < at.last; step++) {
        ring.next(at, step);
        ring.refill(g, at, step);
    }
    return true;
}

// f32: each thread keeps TM x TN cells, and a warp is LX threads wide.
template <int BM, int BN, int BK, int TM, int TN, int LX, int STAGES, int BLOCKS> struct FloatTiling {
    using Element = float;
    static constexpr int bm = BM, bn = BN, bk = BK, stages = STAGES, blocks = BLOCKS, threads = BM * BN / (TM * TN);
    static constexpr int a_pitch = BK + 4, b_pitch = BN;

    // With many cells, the assembler mixes the FMAs of different terms, and loses a sixth of the speed to clashes of
    // register banks. So each term is `fenced` in by a branch, and its loads are volatile to stay a term ahead.
    static constexpr bool fenced = TM * TN >= 64;
    static constexpr int unrolled = fenced ? 8 : BK, LY = 32 / LX;
    static constexpr int a_width = TM * TN == 64 ? 2 : 4, b_width = TN < 4 ? TN : 4;

    template <int N> static __device__ __forceinline__ Pack<float, N> load(const float *from) {
        Pack<float, N> x;
        const unsigned at = unsigned(__cvta_generic_to_shared(from));
        if constexpr (!fenced)
            x = *reinterpret_cast<const Pack<float, N> *>(from);
        else if constexpr (N == 2)
            asm volatile("ld.volatile.shared.v2.f32 {%0,%1}, [%2];" : "=f"(x.v[0]), "=f"(x.v[1]) : "r"(at));
        else
            asm volatile("ld.volatile.shared.v4.f32 {%0,%1,%2,%3}, [%4];"
                         : "=f"(x.v[0]), "=f"(x.v[1]), "=f"(x.v[2]), "=f"(x.v[3])
                         : "r"(at));
        return x;
    }

    // Takes `depth` terms of one step, or more; `a` and `b` are at the thread's first row and column.
    static __device__ __forceinline__ void multiply(float (&c)[TM][TN], const float *a, const float *b, int depth) {
        Pack<float, a_width> av[2][TM];
        Pack<float, b_width> bv[2][TN / b_width];
        auto load_term = [&](int base, int l) {
#pragma unroll
            for (int y = 0; y < TM; y++)
                if (l % a_width == 0)
                    av[l / a_width % 2][y] = load<a_width>(a + y * LY * a_pitch + base + l);
#pragma unroll
            for (int x = 0; x < TN; x += b_width)
                bv[l % 2][x / b_width] = load<b_width>(b + (base + l) * b_pitch + x * LX);
        };
        load_term(0, 0);
#pragma unroll 1
        for (int base = 0; depth > 0; base += unrolled, depth -= unrolled)
#pragma unroll
            for (int l = 0; l < unrolled; l++) {
                if (l + 1 < unrolled)
                    load_term(base, l + 1);
                else if (unrolled < BK)
                    load_term((base + unrolled) % BK, 0);
#pragma unroll
                for (int e = 0; e < TM * TN; e++) { // to and fro, so that an operand is always reused
                    const int y = e / TN, x = y % 2 ? TN - 1 - e % TN : e % TN;
                    c[y][x] =
                        fmaf(av[l / a_width % 2][y].v[l % a_width], bv[l % 2][x / b_width].v[x % b_width], c[y][x]);
                }
                if constexpr (TM * TN == 1)
                    asm volatile(""); // without it, the loop over l is not unrolled
                if (fenced && l + 1 < unrolled && depth == l + 1)
                    return;
            }
    }

    template <class Ring> static __device__ __forceinline__ void run(const Gemm &g, const Piece &at, Ring &ring) {
        constexpr int warps_down = BM / (LY * TM);
        const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        const int top = warp % warps_down * LY * TM, left = warp / warps_down * LX * TN;
        const int row = top + (LX == 8 ? lane / 16 * 2 + lane % 2 : lane / LX);
        const int column = left + (LX == 8 ? lane / 2 % 8 : lane % LX) * b_width;
        if (stand_by(g, at, ring, top, left))
            return;
        float c[TM][TN];
        auto move = [&](auto store) {
#pragma unroll
            for (int y = 0; y < TM; y++)
#pragma unroll
                for (int x = 0; x < TN; x += b_width)
                    move_c<store.value, b_width>(g.p, at, row + y * LY, column + x * LX, &c[y][x]);
        };
        move(std::false_type());
        for (int step = at.first; step < at.last; step++) {
            const float *tiles = ring.next(at, step);
            ring.refill(g, at, step);
            // Branches on a value that might differ between threads take fewer instructions.
            const int depth = min(min(int(g.p.k) - step * BK, BK), 1024 + int(threadIdx.x));
            multiply(c, tiles + row * a_pitch, tiles + a_size<FloatTiling> + column, fenced ? depth : BK);
        }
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
template <int BM, int BN, int BK, int WM, int WN, int STAGES, int BLOCKS> struct DoubleTiling {
    using Element = double;
    static constexpr int bm = BM, bn = BN, bk = BK, stages = STAGES, blocks = BLOCKS;
    static constexpr int threads = BM * BN / (WM * WN) * 32, a_pitch = BK + 4, b_pitch = BN + 4;

    // A strip is 16 rows and 8 terms. Each is loaded while the one before is multiplied, from step to step as well.
    static constexpr int down = WM / 16, strips = down * BK / 8;

    template <class Ring> static __device__ __forceinline__ void run(const Gemm &gemm, const Piece &at, Ring &ring) {
        const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
        const int top = warp / (BN / WN) * WM, left = warp % (BN / WN) * WN;
        if (stand_by(gemm, at, ring, top, left))
            return;
        double c[down][WN / 8][4], a[2][4], b[2][WN / 8][2];
        auto move = [&](auto store) {
#pragma unroll
            for (int y = 0; y < WM / 8; y++)
#pragma unroll
                for (int x = 0; x < WN / 8; x++)
                    move_c<store.value, 2>(gemm.p, at, top + g + y * 8, left + x * 8 + 2 * t, &c[y / 2][x][y % 2 * 2]);
        };
        auto load = [&](const double *tiles, int strip) {
            const int y = strip % down, l = strip / down * 8;
#pragma unroll
            for (int e = 0; e < 4; e++)
                a[strip % 2][e] = tiles[(top + g + 16 * y + e % 2 * 8) * a_pitch + l + t + e / 2 * 4];
#pragma unroll
            for (int e = 0; e < WN / 4; e++)
                if (y == 0)
                    b[l / 8 % 2][e / 2][e % 2] =
                        tiles[a_size<DoubleTiling> + (l + t + e % 2 * 4) * b_pitch + left + e / 2 * 8 + g];
        };
        move(std::false_type());
        const double *tiles = ring.next(at, at.first);
        load(tiles, 0);
        for (int step = at.first; step < at.last; step++) {
#pragma unroll
            for (int strip = 0; strip < strips; strip++) {
                if (strip + 1 == strips && step + 1 < at.last)
                    tiles = ring.next(at, step + 1);
                load(tiles, (strip + 1) % strips);
#pragma unroll
                for (int x = 0; x < WN / 8; x++)
                    mma(c[strip % down][x], a[strip % 2], b[strip / down % 2][x]);
                if (strip == 0)
                    ring.refill(gemm, at, step);
            }
        }
        move(std::true_type());
    }
};

} // namespace cg
#endif
