// Expressions. A thread runs the program on a few 16-byte packs at once, which spreads the cost of each dispatch. The
// value of the last instruction stays in registers. The slots are in shared memory, which can be indexed at run time,
// and which takes all the inputs by asynchronous copies that need no registers while they are in flight. No thread
// reads another's part of it, so there are no barriers.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/calc.h"

namespace cg {
namespace {

constexpr int lanes = 32, most_warps = 4, packs = 3, blocks = 8; // the last are those on a multiprocessor
static_assert(sizeof(cg_calc_args) <= 4096);

// One copy of these serves all elements and both types, which keeps the kernel small and its registers few.
__device__ __noinline__ double long_operation(cg_op op, double x, double y) {
#define APPLY(name) \
    case CG_OP_##name: return cg_calc_f64(CG_OP_##name, x, y);
    switch (op) {
        CG_LONG_FOR_ANY_TYPE(APPLY);
        CG_LONG_FOR_FLOATS(APPLY);
    default: return x;
    }
#undef APPLY
}

struct Checked {
    int64_t value;
    bool fits;
};

__device__ __noinline__ Checked long_integer_operation(cg_op op, int64_t x, int64_t y) {
    Checked result;
    result.fits = op == CG_OP_POWER ? cg_calc_i64(CG_OP_POWER, x, y, &result.value)
                                    : cg_calc_i64(CG_OP_MODULO, x, y, &result.value);
    return result;
}

// Word holds a value of any of the program's types; one of four bytes is in its low half.
template <class Word> struct Machine {
    static constexpr int per_pack = Pack<Word>::size, size = packs * per_pack, per_warp = lanes * size;
    static constexpr bool wide = sizeof(Word) == 8;
    using Values = Pack<Word>[packs];

    const cg_calc_args &p;
    Pack<Word> *slots; // this thread's first pack of slot 0
    uint32_t first;    // its first element
    bool full;         // the whole warp is within the array
    Values x, y;

    template <class T> static __device__ __forceinline__ T as(Word word) {
        T value;
        memcpy(&value, &word, sizeof value);
        return value;
    }

    template <class T> static __device__ __forceinline__ Word word_of(T value) {
        Word word = 0;
        memcpy(&word, &value, sizeof value);
        return word;
    }

    static __device__ __forceinline__ Word &at(Values &values, int e) { return values[e / per_pack].v[e % per_pack]; }

    __device__ __forceinline__ Pack<Word> &pack_of(int slot, int k) const { return slots[(slot * packs + k) * lanes]; }

    __device__ __forceinline__ uint32_t element(int e) const {
        return first + e / per_pack * lanes * per_pack + e % per_pack;
    }

    // Where the warp's elements are narrow, or not one aligned run of the input.
    template <class T> __device__ __forceinline__ void gather(int input) const {
#pragma unroll 1
        for (int k = 0; k < packs; k++) {
            const T *data = static_cast<const T *>(p.in[input].data);
            if (element(k * per_pack) >= p.count)
                return;
            cg_stretch_of_input found = cg_find_in_input(&p, p.in[input].repeats, element(k * per_pack));
            if (sizeof(T) == sizeof(Word) && found.step && found.count >= per_pack &&
                uintptr_t(data + found.offset) % 16 == 0) {
                copy_async<16>(&pack_of(input, k), data + found.offset, 16);
                continue;
            }
            for (int e = 0; e < per_pack; e++, found.count--, found.offset += found.step) {
                const uint32_t index = element(k * per_pack) + e;
                if (index >= p.count)
                    return;
                if (found.count == 0)
                    found = cg_find_in_input(&p, p.in[input].repeats, index);
                copy_async<sizeof(T)>(&pack_of(input, k).v[e], data + found.offset, sizeof(T));
            }
        }
    }

    __device__ __forceinline__ void load(int input) const {
        const cg_calc_input &in = p.in[input];
        if (wide && cg_size_of(in.type) == 4)
            return gather<uint32_t>(input);
        const uint32_t before = threadIdx.x % lanes * per_pack;
        const cg_stretch_of_input found = cg_find_in_input(&p, in.repeats, first - before);
        const Word *from = static_cast<const Word *>(in.data) + found.offset + before;
        if (!full || !found.step || found.count < per_warp || uintptr_t(from) % 16)
            return gather<Word>(input);
#pragma unroll
        for (int k = 0; k < packs; k++)
            copy_async<16>(&pack_of(input, k), from + k * lanes * per_pack, 16);
    }

    template <class T> __device__ __forceinline__ void store(void *data) {
        T *out = static_cast<T *>(data) + first;
        if (full && uintptr_t(data) % 16 == 0) {
#pragma unroll
            for (int k = 0; k < packs; k++) {
                Pack<T, per_pack> pack;
#pragma unroll
                for (int e = 0; e < per_pack; e++)
                    pack.v[e] = T(x[k].v[e]);
                reinterpret_cast<Pack<T, per_pack> *>(out)[k * lanes] = pack;
            }
            return;
        }
#pragma unroll
        for (int e = 0; e < size; e++)
            if (element(e) < p.count)
                out[element(e) - first] = T(at(x, e));
    }

    __device__ __forceinline__ void fetch(Values &to, int operand) const {
        if (operand < CG_MOST_SLOTS) {
#pragma unroll
            for (int k = 0; k < packs; k++)
                to[k] = pack_of(operand, k);
        } else if (operand >= CG_CONSTANT) {
#pragma unroll
            for (int e = 0; e < size; e++)
                at(to, e) = Word(p.constant[operand - CG_CONSTANT].bits);
        }
    }

    __device__ __forceinline__ Pack<Word> truth(int operand, int k) const {
        if (operand < CG_CONSTANT)
            return pack_of(operand, k);
        Pack<Word> same;
#pragma unroll
        for (int e = 0; e < per_pack; e++)
            same.v[e] = Word(p.constant[operand - CG_CONSTANT].bits);
        return same;
    }

    template <class T, class Function> __device__ __forceinline__ void map(Function function) {
#pragma unroll
        for (int e = 0; e < size; e++)
            at(x, e) = word_of(function(as<T>(at(x, e)), as<T>(at(y, e))));
    }

    // `misfits` has a bit for each of the thread's elements, the last one lowest.
    __device__ __forceinline__ void report(unsigned misfits, int guard, int step) const {
#pragma unroll 1
        for (int e = 0; e < size; e++) {
            const Word counts = guard < CG_CONSTANT ? pack_of(guard, e / per_pack).v[e % per_pack]
                                                    : Word(p.constant[guard - CG_CONSTANT].bits);
            if (misfits >> (size - 1 - e) & 1 && element(e) < p.count && uint32_t(counts))
                return atomic_max(p.overflow, cg_overflow_at(element(e), step));
        }
    }

    template <class T, cg_op op> __device__ __forceinline__ void apply(unsigned &misfits) {
        map<T>([&](T a, T b) {
            if constexpr (std::is_same_v<T, float>)
                a = cg_calc_f32(op, a, b);
            else if constexpr (std::is_same_v<T, double>)
                a = cg_calc_f64(op, a, b);
            else if constexpr (sizeof(T) == 4)
                misfits = 2 * misfits + !cg_calc_i32(op, a, b, &a);
            else
                misfits = 2 * misfits + !cg_calc_i64(op, a, b, &a);
            return a;
        });
    }

    template <class T> __device__ __forceinline__ void convert(int gives) {
        if (std::is_same_v<T, int32_t> && gives == CGDIST_F32) {
            map<T>([](T a, T) { return float(a); });
        } else if constexpr (wide) {
            if (std::is_same_v<T, int32_t> && gives == CGDIST_I64)
                map<T>([](T a, T) { return int64_t(a); });
            else
                map<T>([](T a, T) { return double(a); });
        }
    }

    template <class T> __device__ __forceinline__ void calculate(cg_instruction in, int step) {
        constexpr bool real = std::is_floating_point_v<T>;
        unsigned misfits = 0;
#define APPLY(name)                      \
    case CG_OP_##name:                   \
        apply<T, CG_OP_##name>(misfits); \
        break;
#define APPLY_TO_FLOATS(name)                \
    case CG_OP_##name:                       \
        if constexpr (real)                  \
            apply<T, CG_OP_##name>(misfits); \
        break;
#define COMPARE(name) \
    case CG_OP_##name: map<T>([](T a, T b) { return int32_t(CG_COMPARE(CG_OP_##name, a, b)); }); break;
        switch (in.op) {
            CG_FOR_ANY_TYPE(APPLY);
            CG_FOR_FLOATS(APPLY_TO_FLOATS);
            CG_COMPARISONS(COMPARE);
        case CG_OP_CONVERT: convert<T>(in.gives); break;
        default:
            map<T>([&](T a, T b) {
                if constexpr (real) {
                    return T(long_operation(cg_op(in.op), a, b));
                } else {
                    const Checked result = long_integer_operation(cg_op(in.op), a, b);
                    misfits = 2 * misfits + (!result.fits || T(result.value) != result.value);
                    return T(result.value);
                }
            });
        }
        if (misfits)
            report(misfits, in.c, step);
    }

    __device__ __forceinline__ void choose(int condition) {
#pragma unroll
        for (int k = 0; k < packs; k++) {
            const Pack<Word> holds = truth(condition, k);
#pragma unroll
            for (int e = 0; e < per_pack; e++)
                x[k].v[e] = uint32_t(holds.v[e]) ? x[k].v[e] : y[k].v[e];
        }
    }

    __device__ __forceinline__ void execute(cg_instruction in, int step) {
        if (in.b == CG_PREVIOUS) {
#pragma unroll
            for (int k = 0; k < packs; k++)
                y[k] = x[k];
        } else {
            fetch(y, in.b);
        }
        fetch(x, in.a);
        if (in.op == CG_OP_STORE) {
            if (in.type == CGDIST_F32)
                map<float>([](float a, float) { return cg_stored_f32(a); });
            if constexpr (wide)
                if (in.type == CGDIST_F64)
                    map<double>([](double a, double) { return cg_stored_f64(a); });
            return wide && cg_size_of(cgdist_dtype(in.type)) == 4 ? store<uint32_t>(p.out[in.to])
                                                                  : store<Word>(p.out[in.to]);
        }
        if (in.op == CG_OP_WHERE) {
            choose(in.c);
        } else if (in.type == CGDIST_F32) {
            calculate<float>(in, step);
        } else if (!wide || in.type == CGDIST_I32) {
            calculate<int32_t>(in, step);
        } else if constexpr (wide) {
            if (in.type == CGDIST_F64)
                calculate<double>(in, step);
            else
                calculate<int64_t>(in, step);
        }
        if (in.to != CG_NOWHERE) {
#pragma unroll
            for (int k = 0; k < packs; k++)
                pack_of(in.to, k) = x[k];
        }
    }
};

template <class Word>
__global__ void __launch_bounds__(most_warps *lanes, blocks) calc_kernel(const __grid_constant__ cg_calc_args p) {
    extern __shared__ Pack<uint32_t> shared[];
    using M = Machine<Word>;
    const unsigned warp = threadIdx.x / lanes, lane = threadIdx.x % lanes;
    const uint32_t start = (blockIdx.x * (blockDim.x / lanes) + warp) * M::per_warp;
    M m = {p, reinterpret_cast<Pack<Word> *>(shared) + warp * p.slots * packs * lanes + lane,
           start + lane * M::per_pack, start + M::per_warp <= p.count};
    for (int i = 0; i < p.inputs; i++)
        m.load(i);
    commit_copies();
    await_copies<0>();
    for (int step = 0; step < p.instructions; step++)
        m.execute(p.instruction[step], step);
}

template <class Word> void launch_calc(cg_device *device, cg_stream stream, const cg_calc_args &p) {
    const int64_t bytes = int64_t(p.slots) * packs * lanes * 16; // of a warp
    const int warps = int(cg_clamp(device->max_shared_memory / 4 / cg_max(bytes, 1), 1, most_warps));
    resident_blocks(device, calc_kernel<Word>, lanes,
                    size_t(device->max_shared_memory)); // later programs may need it all
    launch(device, stream,
           {"calc", cg_ceil_div(p.count, warps * Machine<Word>::per_warp), warps * lanes, size_t(warps * bytes)},
           calc_kernel<Word>, p);
}

} // namespace

void calc(cg_device *device, cg_stream stream, const cg_calc_args *args) {
    if (args->wide)
        launch_calc<uint64_t>(device, stream, *args);
    else
        launch_calc<uint32_t>(device, stream, *args);
}

} // namespace cg
