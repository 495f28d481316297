// How the tiles of C are dealt out to blocks.
//
// A last wave of tiles that does not fill the card would leave most of it idle. So the steps of the last two waves are
// shared out evenly among one wave of blocks. A block first starts the tile that the next block will finish, and last
// finishes the one that the block before started. The sums thus keep their order, and nobody waits long.
#ifndef CG_CUDA_MATMUL_CUH
#define CG_CUDA_MATMUL_CUH

#include "kernels/cuda/matmul_tilings.cuh"

namespace cg {

// Tiles that follow each other cover a squarish patch of C, to share A and B in L2.
template <int BM, int BN>
__device__ __forceinline__ Piece piece_of(unsigned tile, unsigned down, unsigned across, int first, int last) {
    constexpr unsigned band = 16;
    const unsigned top = tile / (band * across) * band, within = tile % (band * across), height = min(band, down - top);
    return {int64_t(top + within % height) * BM, int64_t(within / height) * BN, first, last};
}

template <class G, class Ring> __device__ __forceinline__ void run_pieces(const Gemm &g) {
    Ring ring;
    const unsigned sharer = blockIdx.x - g.whole;
    unsigned tile = blockIdx.x;
    int last = g.steps, left = g.steps;
    if (blockIdx.x >= g.whole) {
        const uint64_t sharers = gridDim.x - g.whole, total = uint64_t(g.shared) * g.steps;
        const uint64_t begin = total * sharer / sharers, end = total * (sharer + 1) / sharers;
        tile = g.whole + unsigned((end - 1) / g.steps);
        last = int((end - 1) % g.steps) + 1;
        left = int(end - begin);
    }
    for (;; tile--, last = g.steps) {
        const Piece at = piece_of<G::bm, G::bn>(tile, g.down, g.across, max(last - left, 0), last);
        if (at.first > 0) { // blocks start in order, so the one before is running or done
            if (threadIdx.x == 0) {
                while (atomicExch(g.handed + sharer - 1, 0) == 0) {
                }
                __threadfence();
            }
            __syncthreads();
        }
        ring.start(g, at);
        G::run(g, at, ring);
        left -= last;
        if (left <= 0)
            return;
        __syncthreads();
        if (last < g.steps && threadIdx.x == 0) {
            __threadfence();
            atomicExch(g.handed + sharer, 1);
        }
    }
}

template <class G, class Ring>
__global__ void __launch_bounds__(G::threads, G::blocks) gemm(const __grid_constant__ Gemm g) {
#if __CUDA_ARCH__ < 900
    if constexpr (Ring::bulk)
        __trap();
    else
#endif
        run_pieces<G, Ring>(g);
}

enum { least_shared_depth = 256 }; // with fewer terms, handing a tile on costs more than it gains

int *handover_flags(cg_device *device, cg_stream stream);

template <class G, class Ring> void launch_gemm(cg_device *device, cg_stream stream, const cg_matmul_args &p) {
    Gemm g = {{}, {}, p, unsigned(cg_ceil_div(p.m, G::bm)), unsigned(cg_ceil_div(p.n, G::bn))};
    const int64_t tiles = int64_t(g.down) * g.across;
    const int64_t wave = resident_blocks(device, gemm<G, Ring>, G::threads, Ring::bytes);
    const bool shares = p.k >= least_shared_depth && tiles > wave && cg_ok(device->error) && tiles % wave != 0;
    g.steps = unsigned(cg_ceil_div(p.k, G::bk));
    g.shared = shares ? unsigned(wave + tiles % wave) : 0;
    g.whole = unsigned(tiles - g.shared);
    g.handed = shares ? handover_flags(device, stream) : nullptr;
    if (Ring::bulk) {
        g.a_map = matrix_map(device, p.type, p.a, p.m, p.k, p.lda, G::bm, G::a_pitch);
        g.b_map = matrix_map(device, p.type, p.b, p.k, p.n, p.ldb, G::bk, G::b_pitch);
    }
    launch(device, stream, {"tiled matmul", shares ? tiles - tiles % wave : tiles, G::threads, Ring::bytes},
           gemm<G, Ring>, g);
}

} // namespace cg
#endif
