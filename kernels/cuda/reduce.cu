// Exact sums with minimum, maximum and count, at the speed of memory.
//
// Floats go to a BlockSum. For integers and squares, a thread keeps a short expansion in registers, and what that
// cannot hold goes to the block's long accumulator in shared memory. In the end the other sums go there too, and each
// block adds its accumulator to the grid's. Those are integer additions, so no order matters.
#include "kernels/cuda/block_sum.cuh"
#include "kernels/shared/expansion.h"

namespace cg {
namespace {

constexpr int threads = 256, sum_terms = 3, square_terms = 5;
constexpr int float_terms = 6; // enough for the whole range of f32

__device__ __noinline__ void spill(cg_exact *sum, double x) {
    deposit(sum, cg_term_of_real(x));
}

// For the values that an expansion must not see: infinite, or so large or small that a sum or square leaves the range.
__device__ __noinline__ void add_directly(cg_stats *stats, cg_term term, bool squares) {
    deposit(&stats->sum, term);
    cg_term square[2];
    cg_term_square(term, square);
    for (int i = 0; squares && i < 2; i++)
        deposit(&stats->squares, square[i]);
}

template <int TERMS> struct Expansion {
    double term[TERMS] = {};

    __device__ __forceinline__ void add(double x, cg_exact *overflow) {
        x = cg_absorb(term, TERMS, x);
        if (x != 0)
            spill(overflow, x);
    }

    // Gathers the warp's expansions in lane 0, and from there in `sum`.
    __device__ __forceinline__ void finish(cg_exact *sum) {
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int distance = 16; distance > 0; distance /= 2) {
            double other[TERMS];
#pragma unroll
            for (int t = 0; t < TERMS; t++)
                other[t] = __shfl_down_sync(whole_warp, term[t], distance);
#pragma unroll
            for (int t = 0; t < TERMS; t++)
                if (lane < distance)
                    add(other[t], sum);
        }
#pragma unroll
        for (int t = 0; t < TERMS; t++)
            if (lane == 0 && term[t] != 0)
                spill(sum, term[t]);
    }
};

template <class T, bool SQUARES, bool = std::is_floating_point_v<T> && !SQUARES> struct Gatherer {
    static constexpr int in_flight = 4, most_values = INT32_MAX; // packs of a thread, and values of a block
    // A signed integer of T's size that orders as T does.
    using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    static constexpr Key top = sizeof(T) == 4 ? Key(INT32_MAX) : Key(INT64_MAX);
    static constexpr bool is_float = std::is_floating_point_v<T>;

    cg_stats *block;
    Expansion<std::is_same_v<T, float> ? float_terms : sum_terms> sum;
    Expansion<square_terms> squares;
    Key least = top, most = -top - 1;
    int nans = 0;

    __device__ __forceinline__ explicit Gatherer(cg_stats *stats) : block(stats) {}

    template <class To, class From> static __device__ __forceinline__ To flip(From x) {
        Key bits;
        memcpy(&bits, &x, sizeof bits);
        if (is_float)
            bits ^= bits >> (8 * sizeof bits - 1) & top;
        To to;
        memcpy(&to, &bits, sizeof to);
        return to;
    }

    static __device__ __forceinline__ bool is_tame(T x) {
        if constexpr (!is_float)
            return sizeof(T) == 4 || !SQUARES || (int64_t(x) > -(int64_t(1) << 53) && int64_t(x) < int64_t(1) << 53);
        else if constexpr (sizeof(T) == 4)
            return fabsf(x) < INFINITY;
        else
            return SQUARES ? cg_square_is_tame(x) : fabs(x) < 0x1p960;
    }

    __device__ __forceinline__ void add(T x) {
        const bool tame = is_tame(x);
        if (!tame && x != x) {
            nans++;
            return;
        }
        least = min(least, flip<Key>(x));
        most = max(most, flip<Key>(x));
        const double real = double(x);
        if (!tame) {
            if (isinf(real))
                atomic_add(&block->infinities[real > 0], 1);
            else
                add_directly(block, is_float ? cg_term_of_real(real) : cg_term_of_integer(int64_t(x)), SQUARES);
        } else if constexpr (std::is_same_v<T, int64_t> && !SQUARES) {
            sum.add(double(x - (x & 0xffffffff)), &block->sum);
            sum.add(double(x & 0xffffffff), &block->sum);
        } else {
            sum.add(real, &block->sum);
            if (SQUARES)
                squares.add(real * real, &block->squares);
            if (SQUARES && !std::is_same_v<T, float>)
                squares.add(fma(real, real, -(real * real)), &block->squares);
        }
    }

    template <int N> __device__ __forceinline__ void add(const T (&x)[N]) {
#pragma unroll
        for (int i = 0; i < N; i++)
            add(x[i]);
    }

    static __device__ uint64_t wide_key(Key key) {
        return is_float ? cg_key_of_real(double(flip<T>(key))) : cg_key_of_integer(key);
    }

    __device__ __forceinline__ void finish() {
        __syncwarp();
        sum.finish(&block->sum);
        if (SQUARES)
            squares.finish(&block->squares);
        for (int distance = 16; distance > 0; distance /= 2) {
            least = min(least, __shfl_down_sync(whole_warp, least, distance));
            most = max(most, __shfl_down_sync(whole_warp, most, distance));
            nans += __shfl_down_sync(whole_warp, nans, distance);
        }
        if (threadIdx.x % 32 != 0)
            return;
        atomic_add(&block->nans, nans);
        if (least <= most) {
            atomic_max(&block->extreme[0], ~wide_key(least));
            atomic_max(&block->extreme[1], wide_key(most));
        }
    }
};

template <class T> struct Gatherer<T, false, true> {
    using Sum = BlockSum<T, threads>;
    static constexpr int in_flight = 8, most_values = Sum::most_values;

    cg_stats *block;
    T least = INFINITY, most = -INFINITY;
    int nans = 0, infinities[2] = {};

    static __device__ __forceinline__ Sum &sum() {
        __shared__ Sum shared;
        return shared;
    }

    __device__ __forceinline__ explicit Gatherer(cg_stats *stats) : block(stats) { sum().clear(); }

    template <int N> __device__ __forceinline__ void add(T (&x)[N]) {
        bool finite = true;
#pragma unroll
        for (int i = 0; i < N; i++) {
            least = fmin(least, x[i]); // on a GPU these two put -0 below +0
            most = fmax(most, x[i]);
            finite &= isfinite(x[i]);
        }
        if (!finite) {
#pragma unroll
            for (int i = 0; i < N; i++) {
                nans += x[i] != x[i];
                infinities[0] += x[i] == -T(INFINITY);
                infinities[1] += x[i] == T(INFINITY);
                x[i] = isfinite(x[i]) ? x[i] : 0;
            }
        }
#pragma unroll
        for (int i = 0; i < N; i++)
            sum().add(x[i]);
    }

    __device__ __forceinline__ void finish() {
        __syncthreads();
        sum().finish(&block->sum);
        for (int distance = 16; distance > 0; distance /= 2) {
            least = fmin(least, __shfl_down_sync(whole_warp, least, distance));
            most = fmax(most, __shfl_down_sync(whole_warp, most, distance));
            nans += __shfl_down_sync(whole_warp, nans, distance);
            for (int &count : infinities)
                count += __shfl_down_sync(whole_warp, count, distance);
        }
        if (threadIdx.x % 32 != 0)
            return;
        atomic_add(&block->nans, nans);
        for (int side = 0; side < 2; side++)
            atomic_add(&block->infinities[side], infinities[side]);
        if (least <= most) {
            atomic_max(&block->extreme[0], ~cg_key_of_real(least));
            atomic_max(&block->extreme[1], cg_key_of_real(most));
        }
    }
};

template <class T, bool SQUARES> __global__ void __launch_bounds__(threads) reduce_kernel(const cg_reduce_args p) {
    __shared__ cg_stats block;
    int64_t *words = reinterpret_cast<int64_t *>(&block);
    for (int w = threadIdx.x; w < int(sizeof block / sizeof *words); w += threads)
        words[w] = 0;
    Gatherer<T, SQUARES> mine(&block);
    __syncthreads();

    const T *data = static_cast<const T *>(p.data);
    constexpr int in_flight = Gatherer<T, SQUARES>::in_flight, batch = threads * in_flight * Pack<T>::size;
    const int batches = int(p.count / batch);
    for (int b = blockIdx.x; b < batches; b += gridDim.x) {
        T x[in_flight * Pack<T>::size];
#pragma unroll
        for (int i = 0; i < in_flight; i++) {
            Pack<T> pack = reinterpret_cast<const Pack<T> *>(data + int64_t(b) * batch)[i * threads + threadIdx.x];
#pragma unroll
            for (int e = 0; e < Pack<T>::size; e++)
                x[i * Pack<T>::size + e] = pack.v[e];
        }
        mine.add(x);
    }
    if (blockIdx.x == gridDim.x - 1)
        for (int64_t i = int64_t(batches) * batch + threadIdx.x; i < p.count; i += threads) {
            T x[] = {data[i]};
            mine.add(x);
        }
    mine.finish();
    __syncthreads();

    for (int w = threadIdx.x; w < CG_STATS_SUMS; w += threads)
        atomic_add(reinterpret_cast<int64_t *>(p.stats) + w, words[w]);
    if (threadIdx.x < 2)
        atomic_max(&p.stats->extreme[threadIdx.x], block.extreme[threadIdx.x]);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        atomic_add(&p.stats->cells, p.count);
}

template <class T, bool SQUARES> void launch_reduce(cg_device *device, cg_stream stream, const cg_reduce_args &p) {
    const auto kernel = reduce_kernel<T, SQUARES>;
    const int64_t batches = cg_ceil_div(p.count, threads * Gatherer<T, SQUARES>::in_flight * Pack<T>::size);
    const int64_t blocks = cg_round_up(cg_ceil_div(p.count, Gatherer<T, SQUARES>::most_values),
                                       resident_blocks(device, kernel, threads, 0));
    launch(device, stream, {"reduce", cg_min(batches, blocks), threads}, kernel, p);
}

} // namespace

void reduce(cg_device *device, cg_stream stream, const cg_reduce_args *args) {
    with_type(args->type, [&](auto zero) {
        using T = decltype(zero);
        (args->squares ? launch_reduce<T, true> : launch_reduce<T, false>)(device, stream, *args);
    });
}

} // namespace cg
