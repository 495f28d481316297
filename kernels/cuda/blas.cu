// Products through cuBLAS. The library is opened on first use: it takes long to load, and few runs need it.
#include "kernels/cuda/common.cuh"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <new>

#define CG_QUOTE(x) #x
#define CG_TEXT(x) CG_QUOTE(x)

namespace cg {
namespace {

// The header has two functions of this name.
using GemmEx = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *,
                                  const void *, cudaDataType, int, const void *, cudaDataType, int, const void *,
                                  void *, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(sizeof(static_cast<GemmEx>(&cublasGemmEx)) > 0, "one of them has this type");

struct Blas {
    cublasHandle_t handle = nullptr;
    decltype(&cublasDestroy_v2) destroy = nullptr;
    decltype(&cublasSetStream_v2) set_stream = nullptr;
    decltype(&cublasSgemm_v2) sgemm = nullptr;
    decltype(&cublasDgemm_v2) dgemm = nullptr;
    GemmEx gemm_ex = nullptr;
};

bool check_blas(cg_device *device, cublasStatus_t status, const char *what) {
    return status == CUBLAS_STATUS_SUCCESS ||
           cg_fail(device->error, "cuBLAS failed to %s (status %d); use --kernel tiled", what, int(status));
}

void *open_library() {
    void *library = dlopen(CG_CUBLAS_PATH, RTLD_NOW);
    return library ? library : dlopen("libcublas.so." CG_TEXT(CUBLAS_VER_MAJOR), RTLD_NOW);
}

Blas *open_blas(cg_device *device) {
    void *library = open_library();
    auto find = [&](auto &function, const char *name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
        return function != nullptr;
    };
    Blas blas;
    decltype(&cublasCreate_v2) create = nullptr;
    if (!library || !find(create, "cublasCreate_v2") || !find(blas.destroy, "cublasDestroy_v2") ||
        !find(blas.set_stream, "cublasSetStream_v2") || !find(blas.sgemm, "cublasSgemm_v2") ||
        !find(blas.dgemm, "cublasDgemm_v2") || !find(blas.gemm_ex, "cublasGemmEx")) {
        cg_fail(device->error, "cannot load cuBLAS (%s); add it to LD_LIBRARY_PATH or use --kernel tiled", dlerror());
        return nullptr;
    }
    if (!check_blas(device, create(&blas.handle), "start"))
        return nullptr;
    Blas *kept = new (std::nothrow) Blas(blas);
    if (!kept)
        cg_fail(device->error, "out of host memory");
    return kept;
}

// cuBLAS is column-major, so it is asked for the transpose: B' A'.
template <class T, class Gemm> cublasStatus_t call(Gemm gemm, cublasHandle_t handle, const cg_matmul_args &p) {
    const T one = 1, beta = p.accumulate ? 1 : 0;
    return gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, int(p.n), int(p.m), int(p.k), &one, static_cast<const T *>(p.b),
                int(p.ldb), static_cast<const T *>(p.a), int(p.lda), &beta, static_cast<T *>(p.c), int(p.ldc));
}

Blas *blas_on(cg_device *device, cg_stream stream) {
    Gpu &gpu = gpu_of(device);
    if (!gpu.blas)
        gpu.blas = open_blas(device);
    Blas *blas = static_cast<Blas *>(gpu.blas);
    return blas && check_blas(device, blas->set_stream(blas->handle, gpu.stream[stream]), "take a stream") ? blas
                                                                                                           : nullptr;
}

} // namespace

bool has_blas() {
    return open_library() != nullptr;
}

// With k running along the rows of both factors, cuBLAS uses the tensor cores. On much larger parts it is slower.
void byte_product(cg_device *device, cg_stream stream, const cg_byte_product_args *args) {
    constexpr int64_t side = 8448;
    const cg_byte_product_args &p = *args;
    const Blas *blas = blas_on(device, stream);
    const int32_t one = 1, beta = p.accumulate ? 1 : 0;
    // Equal parts, so that none is a sliver.
    auto part_of = [](int64_t length) { return cg_round_up(cg_ceil_div(length, cg_ceil_div(length, side)), 256); };
    const int64_t rows = part_of(p.m), columns = part_of(p.n);
    for (int64_t plane = 0; blas && plane < p.planes; plane++)
        for (int64_t i = 0; i < p.m; i += rows)
            for (int64_t j = 0; j < p.n && cg_ok(device->error); j += columns)
                check_blas(device,
                           blas->gemm_ex(blas->handle, CUBLAS_OP_T, CUBLAS_OP_N, int(cg_min(columns, p.n - j)),
                                         int(cg_min(rows, p.m - i)), int(p.k), &one, p.b + (plane * p.n + j) * p.k,
                                         CUDA_R_8I, int(p.k), p.a + (plane * p.m + i) * p.k, CUDA_R_8I, int(p.k), &beta,
                                         p.c + (plane * p.m + i) * p.n + j, CUDA_R_32I, int(p.n), CUBLAS_COMPUTE_32I,
                                         CUBLAS_GEMM_DEFAULT),
                           "multiply bytes");
}

void blas_matmul(cg_device *device, cg_stream stream, const cg_matmul_args *args) {
    const Blas *blas = blas_on(device, stream);
    if (!blas)
        return;
    cg_note_launch(device, "cuBLAS matmul", "chosen by the library");
    check_blas(device,
               args->type == CGDIST_F32 ? call<float>(blas->sgemm, blas->handle, *args)
                                        : call<double>(blas->dgemm, blas->handle, *args),
               "multiply");
}

void blas_close(cg_device *device) {
    Blas *blas = static_cast<Blas *>(gpu_of(device).blas);
    if (blas)
        check_blas(device, blas->destroy(blas->handle), "stop");
    delete blas;
}

} // namespace cg
