// Which kernel runs which product. The plain one serves integers, cards with little shared memory, and any card whose
// f64 matrix unit does not round as a chain of FMAs does.
#include "kernels/cuda/matmul.cuh"
#include "kernels/shared/elementwise.h"

namespace cg {
namespace {

constexpr int side = 16;

template <class T> __global__ void plain_gemm(const cg_matmul_args p) {
    __shared__ T a[side][side], b[side][side];
    const Piece at =
        piece_of<side, side>(blockIdx.x, unsigned(cg_ceil_div(p.m, side)), unsigned(cg_ceil_div(p.n, side)), 0, 0);
    const int64_t i = at.i + threadIdx.y, j = at.j + threadIdx.x;
    const bool exists = i < p.m && j < p.n;
    T *c = static_cast<T *>(p.c) + i * p.ldc + j, sum = exists && p.accumulate ? *c : T(0);
    bool fits = true;
    for (int64_t l = 0; l < p.k; l += side) {
        a[threadIdx.y][threadIdx.x] =
            i < p.m && l + threadIdx.x < p.k ? static_cast<const T *>(p.a)[i * p.lda + l + threadIdx.x] : T(0);
        b[threadIdx.y][threadIdx.x] =
            j < p.n && l + threadIdx.y < p.k ? static_cast<const T *>(p.b)[(l + threadIdx.y) * p.ldb + j] : T(0);
        __syncthreads();
        for (int s = 0; s < side; s++) {
            if constexpr (std::is_integral_v<T>) {
                int64_t term;
                fits &= cg_apply_i64(CGDIST_MUL, a[threadIdx.y][s], b[s][threadIdx.x], &term);
                fits &= cg_apply_i64(CGDIST_ADD, sum, term, &sum);
            } else {
                sum = fma(a[threadIdx.y][s], b[s][threadIdx.x], sum);
            }
        }
        __syncthreads();
    }
    if (exists)
        *c = sum + T(0);
    if (!fits)
        atomic_max(p.overflow, 1);
}

__device__ int mma_mismatches;

__device__ double sample(int matrix, int row, int column, int trial) {
    const uint64_t bits = cg_random_bits(uint64_t(trial), uint64_t(matrix << 16 | row << 8 | column));
    return ldexp(double(int64_t(bits)), trial % 4 == 0 ? (matrix == 2 ? -1130 : -595) : int(bits & 7) - 66);
}

// One warp tries the matrix unit on values whose products round, and on some that underflow.
__global__ void try_mma() {
    const int g = threadIdx.x / 4, t = threadIdx.x % 4, trial = blockIdx.x;
    double a[4], b[2], c[4], expected[4];
    for (int e = 0; e < 4; e++) {
        a[e] = sample(0, g + 8 * (e % 2), t + 4 * (e / 2), trial);
        b[e / 2] = sample(1, t + 4 * (e / 2), g, trial);
        expected[e] = c[e] = sample(2, g + 8 * (e / 2), 2 * t + e % 2, trial);
        for (int l = 0; l < 8; l++)
            expected[e] = fma(sample(0, g + 8 * (e / 2), l, trial), sample(1, l, 2 * t + e % 2, trial), expected[e]);
    }
    mma(c, a, b);
    for (int e = 0; e < 4; e++)
        if (c[e] != expected[e])
            atomicAdd(&mma_mismatches, 1);
}

bool mma_in_order(cg_device *device, cg_stream stream) {
    Gpu &gpu = gpu_of(device);
    if (gpu.mma_in_order < 0) {
        int mismatches = 1;
        launch(device, stream, {"trial of the matrix unit", 16, 32}, try_mma);
        check(device, cudaStreamSynchronize(gpu.stream[stream]), "a kernel or a copy");
        check(device, cudaMemcpyFromSymbol(&mismatches, mma_mismatches, sizeof mismatches), "a copy");
        gpu.mma_in_order = mismatches == 0;
    }
    return gpu.mma_in_order;
}

struct Candidate {
    cgdist_dtype type;
    int bm, bn, bk, stages, blocks;
    bool bulk;
    size_t shared;
    double speed; // FMAs a nanosecond, of a multiprocessor that is full of such blocks
    double alone; // nanoseconds that a block takes for a term at the least
    void (*launch)(cg_device *, cg_stream, const cg_matmul_args &);
};

template <template <class> class Ring, class G> constexpr Candidate candidate(double speed, double alone) {
    return {dtype_of<typename G::Element>,
            G::bm,
            G::bn,
            G::bk,
            G::stages,
            G::blocks,
            Ring<G>::bulk,
            Ring<G>::bytes,
            speed,
            alone,
            launch_gemm<G, Ring<G>>};
}

// The figures are an H100's. Thin and small products need small tiles to fill the card, and deep ones to keep enough
// loads in flight.
constexpr Candidate candidates[] = {candidate<BulkRing, FloatTiling<128, 256, 64, 8, 16, 8, 2, 1>>(210, 155),
                                    candidate<ThreadRing, FloatTiling<128, 128, 32, 8, 16, 8, 2, 2>>(185, 110),
                                    candidate<ThreadRing, FloatTiling<64, 128, 16, 8, 8, 8, 3, 3>>(160, 65),
                                    candidate<ThreadRing, FloatTiling<32, 64, 32, 4, 4, 8, 4, 4>>(135, 25),
                                    candidate<ThreadRing, FloatTiling<128, 16, 16, 4, 4, 4, 2, 4>>(100, 40),
                                    candidate<ThreadRing, FloatTiling<16, 32, 64, 4, 1, 32, 6, 1>>(60, 11),
                                    candidate<ThreadRing, FloatTiling<32, 16, 64, 1, 4, 4, 6, 1>>(47, 11),
                                    candidate<ThreadRing, FloatTiling<32, 4, 128, 1, 1, 4, 4, 1>>(20, 5),
                                    candidate<BulkRing, DoubleTiling<128, 128, 32, 64, 32, 3, 1>>(225, 73),
                                    candidate<ThreadRing, DoubleTiling<128, 64, 16, 64, 32, 3, 2>>(195, 65),
                                    candidate<ThreadRing, DoubleTiling<64, 64, 16, 32, 32, 3, 3>>(165, 45),
                                    candidate<ThreadRing, DoubleTiling<32, 32, 32, 16, 16, 4, 2>>(110, 14),
                                    candidate<ThreadRing, DoubleTiling<16, 16, 64, 16, 8, 4, 1>>(38, 7)};

// Filling the ring counts as so many more terms.
double nanoseconds(const cg_device *device, const Candidate &c, const cg_matmul_args &p) {
    const double load = double(cg_ceil_div(p.m, c.bm) * cg_ceil_div(p.n, c.bn)) / device->multiprocessors;
    const double tiles = p.k >= least_shared_depth && load > c.blocks ? load : ceil(load);
    return double(cg_round_up(p.k, c.bk) + c.stages * c.bk) * fmax(tiles * c.bm * c.bn / c.speed, c.alone);
}

const Candidate *quickest(cg_device *device, const cg_matmul_args &p) {
    const bool bulk = gpu_of(device).since_hopper && cg_max(p.m, p.n) <= INT32_MAX; // the engine's coordinates are ints
    const Candidate *best = nullptr;
    for (const Candidate &c : candidates)
        if (c.type == p.type && int64_t(c.shared) <= device->max_shared_memory && (bulk || !c.bulk) &&
            p.k <= INT32_MAX && (!best || nanoseconds(device, c, p) < nanoseconds(device, *best, p)))
            best = &c;
    return best;
}

// A few rows or columns beyond the last whole tile would cost as much as a tile, so they may become a product of their
// own, with a tiling to suit.
void multiply(cg_device *device, cg_stream stream, const cg_matmul_args &p) {
    constexpr double launch_time = 10000;
    auto least_time = [&](const cg_matmul_args &part) { return nanoseconds(device, *quickest(device, part), part); };
    const Candidate &best = *quickest(device, p);
    const int64_t m = p.m / best.bm * best.bm, n = p.n / best.bn * best.bn;
    const cg_matmul_args cuts[][2] = {
        {cg_matmul_part(&p, 0, m, 0, p.n, 0, p.k), cg_matmul_part(&p, m, p.m, 0, p.n, 0, p.k)},
        {cg_matmul_part(&p, 0, p.m, 0, n, 0, p.k), cg_matmul_part(&p, 0, p.m, n, p.n, 0, p.k)}};
    for (const auto &[body, edge] : cuts)
        if (body.m * body.n > 0 && edge.m * edge.n > 0 &&
            least_time(body) + least_time(edge) + launch_time < nanoseconds(device, best, p)) {
            multiply(device, stream, body);
            return multiply(device, stream, edge);
        }
    best.launch(device, stream, p);
}

} // namespace

// Zeros, which each kernel leaves as it found them.
int *handover_flags(cg_device *device, cg_stream stream) {
    constexpr size_t most_blocks = 32; // on a multiprocessor
    const size_t bytes = most_blocks * size_t(device->multiprocessors) * sizeof(int);
    Gpu &gpu = gpu_of(device);
    if (!gpu.handed[stream] && check(device, cudaMalloc(&gpu.handed[stream], bytes), "allocating memory"))
        check(device, cudaMemsetAsync(gpu.handed[stream], 0, bytes, gpu.stream[stream]), "clearing memory");
    return gpu.handed[stream];
}

void matmul(cg_device *device, cg_stream stream, const cg_matmul_args *args) {
    const cg_matmul_args &p = *args;
    if (p.blas)
        return blas_matmul(device, stream, args);
    if (quickest(device, p) && (p.type == CGDIST_F32 || mma_in_order(device, stream)))
        return multiply(device, stream, p);
    launch(device, stream, {"plain matmul", cg_ceil_div(p.m, side) * cg_ceil_div(p.n, side), dim3(side, side)},
           p.type == CGDIST_F32   ? plain_gemm<float>
           : p.type == CGDIST_F64 ? plain_gemm<double>
                                  : plain_gemm<int64_t>,
           p);
}

} // namespace cg
