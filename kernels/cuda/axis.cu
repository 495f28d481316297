// Reductions along axes. A block works on one part of one bin. Its threads lie along the inner axis (x), the reduced
// one (y) and the outer one (z), in proportions that follow the shape, so that loads stay coalesced. The threads along
// y merge their records in a tree.
#include "kernels/cuda/batch.cuh"
#include "kernels/cuda/common.cuh"
#include "kernels/shared/axis.h"

namespace cg {
namespace {

constexpr int threads = 256;

template <cg_record_kind KIND>
constexpr int words_of = KIND == CG_OF_SUM                ? 5
                         : KIND == CG_OF_MOMENTS          ? 10
                         : KIND == CG_OF_WEIGHTED_SUM     ? 10
                         : KIND == CG_OF_WEIGHTED_MOMENTS ? CG_RECORD_MOST
                                                          : 5;

// Adds N weighted values to a record with a third of the usual work. Gives false, and does nothing, unless their
// exponents are tame and close together.
template <class T, int N> __device__ __forceinline__ bool add_products(double *record, T (&x)[N], double (&w)[N]) {
    constexpr cg_record_kind kind = CG_OF_WEIGHTED_SUM;
    constexpr bool narrow = sizeof(T) == 4; // then a product's error has 24 bits, and those add up in one double
    Exponents<T> values;
    Exponents<double> weights;
    int valid = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
        const bool missing = x[i] != x[i];
        valid += !missing;
        x[i] = missing ? 0 : x[i];
        w[i] = missing ? 0 : w[i];
        values.see(x[i]);
        weights.see(w[i]);
    }
    const int top = values.high() + weights.high(), limit = narrow ? 126 : 449;
    if (top - values.low() - weights.low() > (narrow ? 26 : 44) || max(values.high(), -values.low()) > limit ||
        max(weights.high(), -weights.low()) > 449)
        return false;
    CutSum products(top), errors(top - 53), weight(weights.high());
#pragma unroll
    for (int i = 0; i < N; i++) {
        const double product = double(x[i]) * w[i], error = fma(double(x[i]), w[i], -product);
        products.add(product);
        weight.add(w[i]);
        if (narrow)
            errors.low += error;
        else
            errors.add(error);
    }
    const int terms = cg_sum_terms(kind);
    record[CG_RECORD_VALID] += valid;
    cg_record_absorb(record, CG_RECORD_SUM, terms, products.upper());
    cg_record_absorb(record, CG_RECORD_SUM + 1, terms - 1, products.low);
    cg_record_absorb(record, CG_RECORD_SUM + 1, terms - 1, narrow ? errors.low : errors.upper());
    if (!narrow)
        cg_record_absorb(record, CG_RECORD_SUM + 2, terms - 2, errors.low);
    cg_record_absorb(record, cg_weights_at(kind), CG_WEIGHT_TERMS, weight.upper());
    cg_record_absorb(record, cg_weights_at(kind) + 1, CG_WEIGHT_TERMS - 1, weight.low);
    return true;
}

// One thread's values: every `step`th place of a range, which with an ORDER is a range of that list.
template <class T, bool ORDER> struct Walk {
    const T *data;
    const double *weights;
    const int32_t *order;
    int64_t stride, weight_stride; // from one of this thread's values to the next; with an ORDER, for one place
    int step;

    __device__ __forceinline__ int64_t place(int i) const { return ORDER ? order[i * step] : i; }
    __device__ __forceinline__ T value(int64_t place) const { return data[place * stride]; }
    __device__ __forceinline__ double weight(int64_t place) const { return weights[place * weight_stride]; }
    __device__ __forceinline__ void advance(int count) {
        if (ORDER) {
            order += count * step;
        } else {
            data += count * stride;
            weights += count * weight_stride;
        }
    }
};

template <class T, cg_record_kind KIND, bool ORDER, int N>
__device__ __forceinline__ void add_values(double *record, Walk<T, ORDER> walk, int64_t left) {
    constexpr bool weighted = KIND == CG_OF_WEIGHTED_SUM || KIND == CG_OF_WEIGHTED_MOMENTS;
    auto add = [&](T x, double w) { cg_record_add(record, KIND, dtype_of<T>, double(x), int64_t(x), w); };
    auto add_singly = [&](int count) {
#pragma unroll 1
        for (int i = 0; i < count; i++)
            add(walk.value(walk.place(i)), weighted ? walk.weight(walk.place(i)) : 1);
    };
    if constexpr (weighted) {
        for (; left > 0; left -= N, walk.advance(N)) {
            if constexpr (KIND == CG_OF_WEIGHTED_SUM && std::is_floating_point_v<T>) {
                T x[N];
                double w[N];
                auto load = [&](int count) {
#pragma unroll
                    for (int i = 0; i < N; i++) {
                        const int64_t place = i < count ? walk.place(i) : 0;
                        x[i] = i < count ? walk.value(place) : T(NAN);
                        w[i] = i < count ? walk.weight(place) : 0;
                    }
                };
                if (left >= N)
                    load(N);
                else
                    load(int(left));
                if (add_products(record, x, w))
                    continue;
            }
            add_singly(int(cg_min(left, N)));
        }
    } else {
        for (; left >= N; left -= N, walk.advance(N)) {
            T x[N];
#pragma unroll
            for (int i = 0; i < N; i++)
                x[i] = walk.value(walk.place(i));
            if constexpr (std::is_same_v<T, float> && KIND == CG_OF_SUM) {
                double total;
                if (sum_without_rounding(x, total)) {
                    record[CG_RECORD_VALID] += N;
                    cg_record_absorb(record, CG_RECORD_SUM, cg_sum_terms(KIND), total);
                    continue;
                }
            }
#pragma unroll
            for (int i = 0; i < N; i++)
                add(x[i], 1);
        }
        add_singly(int(left));
    }
}

// How the blocks are numbered, fastest first.
struct Blocks {
    unsigned across, bins, parts;
};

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
                                     step * in.inner,
                                     step * stride[1],
                                     int(blockDim.y)};
        add_values<T, KIND, ORDER, N>(record, walk, (end - first + blockDim.y - 1) >> (__ffs(blockDim.y) - 1));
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
    case CG_OF_SUM: return axis_kernel<T, CG_OF_SUM, ORDER, 8, 0>;
    case CG_OF_MOMENTS: return axis_kernel<T, CG_OF_MOMENTS, ORDER, 8, 0>;
    case CG_OF_WEIGHTED_SUM: return axis_kernel<T, CG_OF_WEIGHTED_SUM, ORDER, 16, 2>;
    case CG_OF_WEIGHTED_MOMENTS: return axis_kernel<T, CG_OF_WEIGHTED_MOMENTS, ORDER, 8, 0>;
    case CG_OF_MIN: return axis_kernel<T, CG_OF_MIN, ORDER, 8, 0>;
    default: return axis_kernel<T, CG_OF_MAX, ORDER, 8, 0>;
    }
}

} // namespace

void axis(cg_device *device, cg_stream stream, const cg_axis_args *p) {
    // Along the reduced axis: enough threads to fill a warp and then the card, while each keeps some work.
    const cg_binned &in = p->in;
    const int64_t card = int64_t(device->multiprocessors) * 2048;
    dim3 block(power_of_two(in.inner, 32));
    int64_t wanted = cg_max(32 / block.x, card / cg_record_count(p));
    block.y = power_of_two(cg_min(wanted, in.length / in.bins / p->parts / 8), threads / block.x);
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
