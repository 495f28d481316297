// Reductions along axes. A block works on one part of one bin. Its threads lie along the inner axis (x), the reduced
// one (y) and the outer one (z), in proportions that follow the shape, so that loads stay coalesced. The threads along
// y merge their records in a tree.
#include "kernels/cuda/batch.cuh"
#include "kernels/cuda/common.cuh"
#include "kernels/shared/axis.h"

#include <limits>

namespace cg {
namespace {

constexpr int threads = 256;

template <cg_record_kind KIND>
constexpr int words_of = KIND == CG_OF_SUM                ? 5
                         : KIND == CG_OF_MOMENTS          ? 10
                         : KIND == CG_OF_WEIGHTED_SUM     ? 10
                         : KIND == CG_OF_WEIGHTED_MOMENTS ? CG_RECORD_MOST
                                                          : 5;

template <cg_record_kind KIND> constexpr bool weighted = KIND == CG_OF_WEIGHTED_SUM || KIND == CG_OF_WEIGHTED_MOMENTS;

template <cg_record_kind KIND, class T> __device__ __forceinline__ void add_value(double *record, T x, double weight) {
    cg_record_add(record, KIND, dtype_of<T>, double(x), int64_t(x), weight);
}

// Makes NaN 0, with its weights if there are any, and gives how many values are left.
template <class T, int N, class... W> __device__ __forceinline__ int drop_missing(T (&x)[N], W (&...w)[N]) {
    bool any = false;
#pragma unroll
    for (int i = 0; i < N; i += 2)
        any |= (x[i] != x[i]) | (x[i + 1] != x[i + 1]);
    if (!any)
        return N;
    int valid = N;
#pragma unroll
    for (int i = 0; i < N; i++) {
        const bool missing = x[i] != x[i];
        valid -= missing;
        x[i] = missing ? 0 : x[i];
        ((w[i] = missing ? 0 : w[i]), ...);
    }
    return valid;
}

// Adds the two parts of a cut sum to the expansion at `first`. They nearly always fit in its first TERMS.
template <int TERMS>
__device__ __forceinline__ void absorb_cut(double *record, int first, int terms, const CutSum &sum) {
    double *term = record + first;
    const double upper = cg_two_sum(&term[1], cg_two_sum(&term[0], sum.upper()));
    double lower = cg_two_sum(&term[1], sum.low);
    if (TERMS > 2)
        lower = cg_two_sum(&term[2], lower);
    if (upper != 0 || lower != 0) {
        cg_record_absorb(record, first, terms, upper);
        cg_record_absorb(record, first + 1, terms - 1, lower);
    }
}

// Adds N weighted values to a record's sums with a quarter of the usual work. Gives false, and does nothing, unless
// their exponents are tame and close together.
template <class T, int N>
__device__ __forceinline__ bool add_products(double *record, const T (&x)[N], const double (&w)[N]) {
    const Exponents values = exponents_of(x), weights = exponents_of_weights(w);
    const int top = values.high + weights.high, span = top - values.low - weights.low;
    if (span > CutSum::bits - 53 || !values.within(sizeof(T) == 4 ? 126 : 449) || !weights.within(449))
        return false;
    const int terms = cg_sum_terms(CG_OF_WEIGHTED_SUM);
    CutSum products(top), errors(top - 53), weight(weights.high);
    if (sizeof(T) == 4 && span <= CutSum::bits - 75) { // a float times a double has 77 bits, of which two are in `span`
#pragma unroll
        for (int i = 0; i < N; i++)
            products.add(double(x[i]), w[i]);
    } else {
#pragma unroll
        for (int i = 0; i < N; i++) {
            const double product = double(x[i]) * w[i];
            products.add(product);
            errors.add(fma(double(x[i]), w[i], -product));
        }
        absorb_cut<3>(record, CG_RECORD_SUM + 1, terms - 1, errors);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        weight.add(w[i]);
    absorb_cut<sizeof(T) == 4 ? 2 : 3>(record, CG_RECORD_SUM, terms, products);
    absorb_cut<2>(record, cg_weights_at(CG_OF_WEIGHTED_SUM), CG_WEIGHT_TERMS, weight);
    return true;
}

// One thread's values: every `step`th place of a range, which with an ORDER is a range of that list.
template <class T, bool ORDER> struct Walk {
    const T *data;
    const double *weights;
    const int32_t *order;
    int stride, weight_stride; // from one of this thread's values to the next; with an ORDER, for one place
    int step, left;

    __device__ __forceinline__ int64_t offset(int i, int apart) const {
        return ORDER ? __ldg(order + int64_t(i) * step) * apart : int64_t(i) * apart;
    }
    __device__ __forceinline__ T value(int i) const { return __ldg(data + offset(i, stride)); }
    __device__ __forceinline__ double weight(int i) const { return __ldg(weights + offset(i, weight_stride)); }

    __device__ __forceinline__ Walk after(int count) const {
        Walk next = *this;
        next.left -= count;
        if (ORDER) {
            next.order += int64_t(count) * step;
        } else {
            next.data += int64_t(count) * stride;
            next.weights += int64_t(count) * weight_stride;
        }
        return next;
    }

    // Sets each x[i] to get(i), or past the end to `rest`.
    template <class X, int N, class Get> __device__ __forceinline__ void load(X (&x)[N], X rest, Get get) const {
        if (left >= N) {
#pragma unroll
            for (int i = 0; i < N; i++)
                x[i] = get(i);
        } else {
#pragma unroll
            for (int i = 0; i < N; i++)
                x[i] = i < left ? get(i) : rest;
        }
    }
};

// A value that changes nothing in a record, but for the count of integers.
template <class T, cg_record_kind KIND>
constexpr T padding = std::is_floating_point_v<T> ? std::numeric_limits<T>::quiet_NaN()
                      : KIND == CG_OF_MIN         ? std::numeric_limits<T>::max()
                      : KIND == CG_OF_MAX         ? std::numeric_limits<T>::min()
                                                  : 0;

// Adds the next values of a walk, which are in x, and gives true; or gives false if they must go one by one.
template <cg_record_kind KIND, class T, bool ORDER, int N>
__device__ __forceinline__ bool add_batch(double *record, const Walk<T, ORDER> &walk, T (&x)[N]) {
    if constexpr (KIND == CG_OF_WEIGHTED_SUM && std::is_floating_point_v<T>) {
        double w[N];
        walk.load(w, 0.0, [&](int i) { return walk.weight(i); });
        const int valid = drop_missing(x, w);
        if (!add_products(record, x, w))
            return false;
        record[CG_RECORD_VALID] += valid;
    } else if constexpr (KIND == CG_OF_SUM && std::is_same_v<T, float>) {
        const int valid = drop_missing(x);
        double total;
        if (!sum_without_rounding(x, total))
            return false;
        record[CG_RECORD_VALID] += valid;
        cg_record_absorb(record, CG_RECORD_SUM, cg_sum_terms(KIND), total);
    } else if constexpr (!weighted<KIND>) {
#pragma unroll
        for (int i = 0; i < N; i++)
            add_value<KIND>(record, x[i], 1);
        if (std::is_integral_v<T>)
            record[CG_RECORD_VALID] -= max(N - walk.left, 0);
    }
    return !weighted<KIND> || (KIND == CG_OF_WEIGHTED_SUM && std::is_floating_point_v<T>);
}

template <cg_record_kind KIND, int N, class T, bool ORDER>
__device__ __forceinline__ void add_values(double *record, Walk<T, ORDER> walk) {
    // Hiding how the pointers were made keeps the compiler from doing so again for every load.
    asm("" : "+l"(walk.data), "+l"(walk.order));
    for (; walk.left > 0; walk = walk.after(N)) {
        T x[N];
        walk.load(x, padding<T, KIND>, [&](int i) { return walk.value(i); });
        if (add_batch<KIND>(record, walk, x))
            continue;
#pragma unroll 1
        for (int i = 0; i < min(walk.left, N); i++)
            add_value<KIND>(record, walk.value(i), weighted<KIND> ? walk.weight(i) : 1);
    }
}

// How the blocks are numbered, fastest first.
struct Blocks {
    unsigned across, bins, parts;
};

// A thread loads N values at a time, and a multiprocessor must hold RESIDENT blocks.
template <class T, cg_record_kind KIND, bool ORDER, int N, int RESIDENT>
__global__ void __launch_bounds__(threads, RESIDENT) axis_kernel(const cg_axis_args p, const Blocks blocks) {
    constexpr int words = words_of<KIND>;
    __shared__ double posted[words][threads];
    const cg_binned &in = p.in;
    const unsigned line = blockIdx.x / blocks.across, layer = ORDER ? line / blocks.bins : line;
    const unsigned bin = ORDER ? line % blocks.bins : 0, part = layer % blocks.parts;
    const int64_t inner = int64_t(blockIdx.x % blocks.across) * blockDim.x + threadIdx.x;
    const int64_t outer = int64_t(layer / blocks.parts) * blockDim.z + threadIdx.z;
    const int64_t start = ORDER ? in.starts[bin] : 0, count = ORDER ? in.starts[bin + 1] - start : in.length;
    const int64_t begin = start + cg_part_start(count, part, p.parts), first = begin + threadIdx.y;
    const int64_t end = start + cg_part_start(count, part + 1, p.parts);
    if (begin == end)
        return;
    const bool exists = inner < in.inner && outer < in.outer;
    const int64_t home = ((part * in.outer + outer) * in.bins + bin) * in.inner + inner;
    double record[words] = {};
    if (exists) {
        const int64_t *stride = in.weight_stride, skipped = ORDER ? 0 : first, step = ORDER ? 1 : blockDim.y;
        const Walk<T, ORDER> walk = {static_cast<const T *>(in.data) + (outer * in.length + skipped) * in.inner + inner,
                                     in.weights + outer * stride[0] + skipped * stride[1] + inner * stride[2],
                                     in.order + first,
                                     int(step * in.inner),
                                     int(step * stride[1]),
                                     int(blockDim.y),
                                     int((end - first + blockDim.y - 1) >> (__ffs(blockDim.y) - 1))};
        add_values<KIND, N>(record, walk);
    }
    const int me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    double other[words] = {};
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
#pragma unroll
        for (int w = 0; w < words; w++)
            if (threadIdx.y >= half && threadIdx.y < 2 * half)
                posted[w][me] = record[w];
        __syncthreads();
        if (threadIdx.y < half) {
#pragma unroll
            for (int w = 0; w < words; w++)
                other[w] = posted[w][me + half * blockDim.x];
            cg_record_merge(record, other, KIND);
        }
    }
    if (!exists || threadIdx.y != 0)
        return;
#pragma unroll
    for (int w = 0; w < cg_record_words(KIND); w++)
        other[w] = p.records[w * cg_record_count(&p) + home];
    cg_record_merge(record, other, KIND);
#pragma unroll
    for (int w = 0; w < cg_record_words(KIND); w++)
        p.records[w * cg_record_count(&p) + home] = record[w];
}

// The least power of two that is at least `wanted`, up to `most`.
unsigned power_of_two(int64_t wanted, unsigned most) {
    unsigned power = 1;
    while (power < wanted && power < most)
        power *= 2;
    return power;
}

using Kernel = void (*)(cg_axis_args, Blocks);

template <class T, bool ORDER> Kernel kernel_for(cg_record_kind kind) {
    switch (kind) {
    case CG_OF_SUM: return axis_kernel<T, CG_OF_SUM, ORDER, 64 / sizeof(T), 4>;
    case CG_OF_MOMENTS: return axis_kernel<T, CG_OF_MOMENTS, ORDER, 8, 0>;
    case CG_OF_WEIGHTED_SUM: return axis_kernel<T, CG_OF_WEIGHTED_SUM, ORDER, 16, 2>;
    case CG_OF_WEIGHTED_MOMENTS: return axis_kernel<T, CG_OF_WEIGHTED_MOMENTS, ORDER, 8, 0>;
    case CG_OF_MIN: return axis_kernel<T, CG_OF_MIN, ORDER, 8, 0>;
    default: return axis_kernel<T, CG_OF_MAX, ORDER, 8, 0>;
    }
}

} // namespace

void axis(cg_device *device, cg_stream stream, const cg_axis_args *p) {
    // Along the reduced axis: enough threads to fill a sector and then the card, while each keeps some work. A thread
    // should have a few kilobytes, against the cost of merging its record, but no more, so that blocks are short.
    const cg_binned &in = p->in;
    const int64_t card = int64_t(device->multiprocessors) * 2048;
    dim3 block(power_of_two(in.inner, 32));
    const int64_t depth = in.length / in.bins / p->parts;
    const int64_t lanes = cg_clamp(depth * cg_size_of(in.type) / (cg_keeps_weights(p->kind) ? 4096 : 2048), 8, 64);
    const int64_t wanted = cg_max(cg_max(lanes / block.x, card / cg_record_count(p)), depth >= 1024 ? 2 : 1);
    block.y = power_of_two(cg_min(wanted, depth / 8), threads / block.x);
    block.z = power_of_two(in.outer, cg_min(64, threads / (block.x * block.y)));
    block.x = power_of_two(in.inner, threads / (block.y * block.z));
    const int64_t across = cg_ceil_div(in.inner, block.x);
    with_type(in.type, [&](auto zero) {
        using T = decltype(zero);
        launch(device, stream, {"axis reduction", across * in.bins * p->parts * cg_ceil_div(in.outer, block.z), block},
               in.order ? kernel_for<T, true>(p->kind) : kernel_for<T, false>(p->kind), *p,
               Blocks{unsigned(across), unsigned(in.bins), unsigned(p->parts)});
    });
}

} // namespace cg
